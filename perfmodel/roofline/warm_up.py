"""Which calls are slow only because they come first: threads start, code compiles, caches fill.

Those are a shape's leading calls, at over twice the median of its later ones; or a path's first
call, at five times what similar later calls imply.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

WARM_UP_FACTOR = 2.0
"""A shape's leading calls are warm-up while each takes this many times its later calls' median."""

LONE_WARM_UP_FACTOR = 5.0
"""The same for a path's first call whose shape never recurs, which other shapes are scaled to."""

_SHAPES_COMPARED = 3


def warm_up_calls(
    shapes: pd.DataFrame, shape_of_call: np.ndarray, seconds: np.ndarray
) -> np.ndarray:
    """For each call of one run, whether it is warm-up."""
    return _leading_slow_calls(shape_of_call, seconds) | _lone_first_calls(
        shapes, shape_of_call, seconds
    )


def _leading_slow_calls(shape_of_call: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    by_shape = np.argsort(shape_of_call, kind="stable")
    counts = np.bincount(shape_of_call)
    starts = np.cumsum(counts) - counts
    is_later = np.ones(len(shape_of_call), bool)
    is_later[by_shape[starts]] = False
    later_medians = pd.Series(seconds[is_later]).groupby(shape_of_call[is_later]).median()
    usual = later_medians.reindex(range(len(counts))).to_numpy()

    # Look at every shape's first call, then at the second of those whose first was slow, and so on.
    slow = np.zeros(len(shape_of_call), bool)
    still_cold = np.flatnonzero(usual > 0)
    step = 0
    while len(still_cold):
        still_cold = still_cold[step < counts[still_cold] // 2]
        calls = by_shape[starts[still_cold] + step]
        is_slow = seconds[calls] > WARM_UP_FACTOR * usual[still_cold]
        slow[calls[is_slow]] = True
        still_cold = still_cold[is_slow]
        step += 1
    return slow


def _lone_first_calls(
    shapes: pd.DataFrame, shape_of_call: np.ndarray, seconds: np.ndarray
) -> np.ndarray:
    """Paths' first calls that take far longer than later calls of other shapes imply."""
    times = pd.Series(seconds).groupby(shape_of_call).agg(["size", "median"])
    known = shapes.assign(size=times["size"], median=times["median"])[shapes["known"]]
    slow_shapes = []
    firsts = known.drop_duplicates("path")
    for number in firsts["path"][firsts["size"] == 1]:
        path = known[known["path"] == number]
        first, others = path.iloc[0], path.iloc[1:]
        if others.empty and path.index[0] == 0:
            # A library starts its threads in the first call of all, so any path may show it up.
            others = known[known["device"] == first["device"]].iloc[1:]
        others = others[others["median"] > 0]
        if others.empty:
            continue
        if first["median"] > LONE_WARM_UP_FACTOR * _implied_seconds(first, others):
            slow_shapes.append(path.index[0])
    return np.isin(shape_of_call, slow_shapes)


def _implied_seconds(shape: pd.Series, others: pd.DataFrame) -> float:
    """The time of the shapes nearest in cost, scaled up (never down) to this one's."""
    more_flops = (shape["flops"] + 1) / (others["flops"].to_numpy() + 1)
    more_bytes = (shape["bytes"] + 1) / (others["bytes"].to_numpy() + 1)
    scaled = others["median"].to_numpy() * np.maximum(np.maximum(more_flops, more_bytes), 1)
    distance = np.abs(np.log(more_flops)) + np.abs(np.log(more_bytes))
    nearest = np.argsort(distance, kind="stable")[:_SHAPES_COMPARED]
    return float(np.median(scaled[nearest]))
