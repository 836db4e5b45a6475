"""How each file of the shortlist changed with the query's files.

All of it is read from ``edits``: a row for each commit of the `Evidence`, a column for each file of
the shortlist, and 1 where the commit edited the file. A weighting of the commits, multiplied by
that matrix, is a vote.
"""

from __future__ import annotations

import numpy as np

from cochange.analysis.prediction import names
from cochange.analysis.prediction.signals.evidence import (
    LATEST,
    TINY,
    Evidence,
    Signals,
    fading,
    log_scaled,
)
from cochange.analysis.prediction.timeline import HORIZONS, KnownBefore, Query

_DOUBT = 0.02
_NEVER = 3  # an age, on the log scale, beyond any real one


def co_change_signals(
    moment: KnownBefore, query: Query, evidence: Evidence, files: np.ndarray
) -> Signals:
    """The signals of the shortlisted ``files``."""
    edits = _edit_matrix(moment, evidence.steps, files)
    jaccard = evidence.overlap / (len(query.files) + evidence.others)
    usual_size = evidence.freshness @ evidence.sizes / (evidence.freshness.sum() + TINY)
    return {
        **_with_each_query_file(moment, evidence, edits, files),
        **_with_the_whole_query(moment, query, evidence, edits, jaccard),
        "reverse_lately": _recent_share_with_query(moment, evidence, edits, files),
        **_last_meeting(moment, evidence, edits, files, jaccard),
        "most_similar": (edits * jaccard[:, None]).max(axis=0, initial=0),
        "usual_size": log_scaled(usual_size),
        **_habits(moment, query, evidence, files),
    }


def _edit_matrix(moment: KnownBefore, steps: np.ndarray, files: np.ndarray) -> np.ndarray:
    spare_column = len(files)  # takes the edits of all other files
    column_of = np.full(moment.timeline.size, spare_column)
    column_of[files] = np.arange(len(files))
    rows, edited = moment.timeline.files_of(steps)
    edits = np.zeros((len(steps), len(files) + 1))
    edits[rows, column_of[edited]] = 1
    return edits[:, :spare_column]


def _with_each_query_file(
    moment: KnownBefore, evidence: Evidence, edits: np.ndarray, files: np.ndarray
) -> Signals:
    """Each query file votes on its own. The highest and the mean vote are the signals."""
    holds = evidence.holds
    shared = holds @ edits
    most_shared = shared.max(axis=0)
    signals: Signals = {
        "shared": log_scaled(most_shared),
        "partners": (shared > 0).mean(axis=0),
        "reverse": np.sqrt(most_shared / (moment.edits[files] + 1)),
    }
    weights_and_doubts = {
        "confidence": (holds, 0.5),
        "last_few": (0.7**evidence.later_edits, 0.3),
        "last_many": (0.95**evidence.later_edits * evidence.smallness, 0.5),
        "lately": (holds * evidence.freshness * evidence.smallness, 0.2),
    }
    for name, (weights, doubt) in weights_and_doubts.items():
        votes = weights @ edits / (weights.sum(axis=1, keepdims=True) + doubt)
        signals[f"{name}_most"] = votes.max(axis=0)
        signals[f"{name}_mean"] = np.sqrt(votes.mean(axis=0))
    confidence = shared / (holds.sum(axis=1, keepdims=True) + 0.5)
    signals["confidence_least"] = np.sqrt(confidence.min(axis=0))
    return signals


def _with_the_whole_query(
    moment: KnownBefore, query: Query, evidence: Evidence, edits: np.ndarray, jaccard: np.ndarray
) -> Signals:
    """Commits vote by how much they resemble the query.

    A commit that edited nothing else speaks for the query being complete. ``_alone`` is the weight
    of those, and ``_if_more`` the vote without them.
    """
    holds_all = evidence.overlap == len(query.files)
    weightings = {
        "whole": holds_all,
        "whole_lately": holds_all * evidence.freshness,
        "largest": evidence.overlap == evidence.overlap.max(initial=0),
        "similar": jaccard**2,
        "similar_lately": jaccard**2 * evidence.freshness,
        "similar_just_now": jaccard * fading(moment, evidence.steps, half_at=5),
    }
    weights = np.array(list(weightings.values()), float)
    for_file = weights @ edits
    total = weights.sum(axis=1)
    alone = weights @ (evidence.others == 0)
    signals: Signals = {}
    for row, name in enumerate(weightings):
        signals[name] = for_file[row] / (total[row] * (1 + _DOUBT) + _DOUBT)
        signals[f"{name}_if_more"] = np.sqrt(for_file[row] / (total[row] - alone[row] + _DOUBT))
        signals[f"{name}_weight"] = log_scaled(10 * total[row])
        signals[f"{name}_alone"] = alone[row] / (total[row] + _DOUBT)
    return signals


def _recent_share_with_query(
    moment: KnownBefore, evidence: Evidence, edits: np.ndarray, files: np.ndarray
) -> np.ndarray:
    """Of each file's own recent activity, the share that came with a query file."""
    _, _, horizon, _ = HORIZONS
    _, _, activity, _ = moment.activity
    weight_of_all_steps = horizon * -np.expm1(-max(moment.step, 1) / horizon)
    weights = np.exp((evidence.steps - moment.step) / horizon) / weight_of_all_steps
    return np.minimum(weights @ edits / (activity[files] + 1e-3), 1)


def _last_meeting(
    moment: KnownBefore,
    evidence: Evidence,
    edits: np.ndarray,
    files: np.ndarray,
    jaccard: np.ndarray,
) -> Signals:
    """The latest commit that each file shared with a query file."""
    numbered_from_one = np.arange(1, len(evidence.steps) + 1)[:, None]
    meeting = (edits * numbered_from_one).max(axis=0, initial=0).astype(int)
    has_met = meeting > 0

    def at_meeting(values: np.ndarray, if_never: int) -> np.ndarray:
        return np.append(if_never, values)[meeting]

    step = at_meeting(evidence.steps, if_never=-1)
    query_edits_since = np.minimum(evidence.later_edits.min(axis=0), LATEST)
    return {
        "shared_age": np.where(has_met, log_scaled(moment.step - step), _NEVER),
        "shared_last": has_met & (step == moment.last_step[files]),
        "shared_last_similar": at_meeting(jaccard, if_never=0),
        "since_shared": log_scaled(at_meeting(query_edits_since, if_never=LATEST)),
    }


def _habits(moment: KnownBefore, query: Query, evidence: Evidence, files: np.ndarray) -> Signals:
    """The habit of changing some file of a folder or suffix carries over to its other files."""
    spellings = moment.timeline.names
    is_other = moment.alive.copy()
    is_other[query.files] = False
    commit, edited = moment.timeline.files_of(evidence.steps)
    kept = is_other[edited]
    commit_weights = evidence.coverage * evidence.freshness / np.maximum(evidence.others, 1)
    weights = commit_weights[commit[kept]]

    signals: Signals = {}
    for name, column in [("folder", names.FOLDER), ("suffix", names.SUFFIX)]:
        edited_parts = spellings.rows[moment.name[edited[kept]], column]
        habit = np.bincount(edited_parts, weights, spellings.size)
        own_parts = spellings.rows[moment.name[files], column]
        signals[f"{name}_habit"] = np.sqrt(habit[own_parts] / (weights.sum() + _DOUBT))
    return signals
