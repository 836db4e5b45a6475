"""What explains the change of a run's total time, in words."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.wording import listing
from perfmodel.units import duration

_SHARE_TOLD = 0.1  # of the change
_OPERATORS_NAMED = 2


def change_in_words(table: pd.DataFrame, change: float, *, paid_once: float) -> str:
    """The largest causes of a ``change`` in seconds, from the rows of `compare_calls`.

    ``paid_once`` is the change in the time of loading and warm-up.
    """
    parts = table.assign(cause=_causes(table))
    by_cause = parts.groupby("cause")["total_change"].sum()
    by_cause["loading and warm-up"] = paid_once
    by_cause["stalled or uneven calls"] = change - by_cause.sum()
    shares = (by_cause / change).sort_values(ascending=False, kind="stable")
    told = []
    for cause in shares.index[shares.abs() >= _SHARE_TOLD]:
        seconds = by_cause[cause]
        rows = parts[parts["cause"] == cause]
        own = (rows.groupby("operator")["total_change"].sum() / seconds).nlargest(_OPERATORS_NAMED)
        operators = list(own.index[own >= _SHARE_TOLD])
        where = f" (most of all in {listing(operators)})" if operators else ""
        told.append(f"{_more_or_less(seconds)} from {cause}{where}")
    return f"That is {_more_or_less(change)}: {'; '.join(told)}." if told else ""


def resizing_in_words(table: pd.DataFrame) -> str:
    """What a change of size did to the time for the same work, or "" if there was none."""
    resized = table[table["size_ratio"].fillna(1) != 1]
    if resized.empty:
        return ""
    factor = resized["size_ratio"].iloc[0]
    before, after = (
        (resized[f"seconds_{side}"] * resized["calls_after"]).sum() for side in ("before", "after")
    )
    return (
        f"Calls of {factor:.3g} times the size take {after / before:.2f} times as long, which is "
        f"{after / before / factor:.2f} times as long for the same work."
    )


def _more_or_less(seconds: float) -> str:
    return f"{duration(abs(seconds))} {'more' if seconds > 0 else 'less'}"


def _causes(table: pd.DataFrame) -> np.ndarray:
    of_count = (table["calls_after"] - table["calls_before"]) * table["seconds_before"]
    is_retyped = table["dtype"] != table["dtype_before"]
    retyping = table["dtype"] + " in place of " + table["dtype_before"]
    resizing = table["size_ratio"].map("calls of {:.3g} times the size".format).astype("str")
    causes = [
        (table["change"].isin(["added", "removed"]), "shapes that only one side has"),
        (table["size_ratio"] != 1, resizing.mask(is_retyped, resizing + ", in " + retyping)),
        (of_count.abs() > table["seconds_change"].abs(), "the number of calls"),
        (is_retyped, retyping),
    ]
    conditions, names = zip(*causes, strict=True)
    return np.select(conditions, names, default="the time of the same calls")
