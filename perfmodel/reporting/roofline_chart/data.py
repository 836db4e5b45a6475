"""What chart.js draws: the calls, summed over everything that its filters can tell apart."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.escaping import printable
from perfmodel.roofline import Roofline
from perfmodel.roofline.descriptions import best_text
from perfmodel.roofline.workload import numbered

MOST_GROUPS = 20_000
"""Of more groups than this, the page holds those with the most time."""

_TEXTS = ["operator", "code_path", "dtype", "device", "shape", "phase", "module"]
_DIGITS = 6


def chart_data(explained: pd.DataFrame, losses: pd.DataFrame, roof: Roofline) -> dict[str, object]:
    """JSON for the calls of `explain_calls` and their findings.

    ``texts`` and ``numbers`` hold columns with an entry for each group of calls. A text column is
    its distinct ``names`` and each group's place among them. ``finding`` is a number from 1, or 0
    for none. ``flops`` and ``bytes`` are of one call, and ``seconds`` and ``lost`` of all.
    """
    group, firsts = numbered(explained, [*_TEXTS, "finding", "one_off", "flops", "bytes"])
    groups = explained.iloc[firsts].reset_index(drop=True)
    number_of = {title: place for place, title in enumerate(losses["finding"], start=1)}
    groups = groups.assign(
        calls=np.bincount(group),
        seconds=np.bincount(group, explained["seconds"]),
        lost=np.bincount(group, explained["seconds_lost"]),
        finding=groups["finding"].map(number_of).fillna(0),
    )
    kept = groups.nlargest(MOST_GROUPS, "seconds")
    numbers = ["finding", "one_off", "calls", "seconds", "lost", "flops", "bytes"]
    return {
        "texts": {name: _text_column(kept[name]) for name in _TEXTS},
        "numbers": {
            name: [_number(value) for value in kept[name].astype(float)] for name in numbers
        },
        "findings": [printable(title) for title in losses["finding"]],
        "roofs": [_roof(ceiling) for _, ceiling in roof.ceilings.iterrows()],
        "callsLeftOut": int(len(explained) - kept["calls"].sum()),
    }


def _text_column(column: pd.Series) -> dict[str, object]:
    places, names = pd.factorize(column)
    return {"names": [printable(name) for name in names], "places": places.tolist()}


def _number(value: float) -> float | None:
    """Whole numbers stay exact. What is unknown is null."""
    if not np.isfinite(value):
        return None
    return int(value) if value == int(value) else float(f"{value:.{_DIGITS}g}")


def _roof(ceiling: pd.Series) -> dict[str, object]:
    return {
        "device": printable(ceiling["device"]),
        "dtype": printable(ceiling["dtype"]),
        "bandwidth": _number(ceiling["bandwidth"]),
        "peak": _number(ceiling["peak_flops"]),
        "bandwidthReached": bool(ceiling["bandwidth_reached"]),
        "peakReached": bool(ceiling["peak_reached"]),
        "words": best_text(ceiling),
    }
