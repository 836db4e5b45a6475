"""How busy, idle and old the files are, and how large the query and the history."""

from __future__ import annotations

import numpy as np

from cochange.analysis.prediction.signals.evidence import Signals, log_scaled
from cochange.analysis.prediction.timeline import HORIZONS, KnownBefore, Query

_LONG_AGO = 10_000  # commits; also stands in where the query has no known file
_MANY_FILES = 3000


def standing_signals(moment: KnownBefore, query: Query, files: np.ndarray) -> Signals:
    """The signals of the shortlisted ``files``, and then those of the query."""
    born = moment.timeline.first_commit
    idle = moment.step - moment.last_step
    query_idle = idle[query.files]
    query_edits = moment.edits[query.files]

    def gap_to_query(values: np.ndarray) -> np.ndarray:
        gaps = np.abs(values[query.files][:, None] - values[files])
        return gaps.min(axis=0, initial=_LONG_AGO)

    signals: Signals = {
        f"activity_{horizon}": np.sqrt(activity)
        for horizon, activity in zip(HORIZONS, moment.activity[:, files], strict=True)
    }
    return signals | {
        "edits": log_scaled(moment.edits[files]),
        "idle": log_scaled(idle[files]),
        "age": log_scaled(moment.commit - born[files]),
        "born_apart": log_scaled(gap_to_query(born)),
        "idle_apart": log_scaled(gap_to_query(idle)),
        "idle_least": log_scaled(query_idle.min(initial=_LONG_AGO)),
        "idle_mean": log_scaled(query_idle).sum() / max(len(query.files), 1),
        "edits_least": log_scaled(query_edits.min() if len(query_edits) else 0),
        "edits_most": log_scaled(query_edits.max(initial=0)),
        "size": log_scaled(len(query.paths)),
        "is_one": len(query.paths) == 1,
        "new": 1 - len(query.files) / len(query.paths),
        "history": log_scaled(min(moment.step, _LONG_AGO)),
        "files": log_scaled(min(len(moment.living), _MANY_FILES)),
    }
