"""The time in a log's calls for which the process had no processor.

A scheduler's pause lasts as long whatever call it interrupts, while a call's own scatter grows with
its length. Short calls mostly escape, and so show how long and how frequent the pauses are. A call
that is longer than the time between two pauses never escapes, and looks like a slow shape. It is
taken to have waited for the same share of its time as the short ones.

It takes four pauses of 1 ms or more, in shapes of different lengths, that add 5% to the short
calls.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

_SHORTEST_PAUSE = 1e-3  # seconds
_FEWEST_CALLS = 3  # of a shape, to show its undisturbed time
_FEWEST_PAUSES = 4
_LEAST_SHARE = 0.05  # of the short calls' time
_MOST_GROWTH = 0.4  # of the log of a pause with the log of its call's time


def own_seconds(
    shapes: pd.DataFrame, shape_of_call: np.ndarray, seconds: np.ndarray, steady: np.ndarray
) -> np.ndarray:
    """Each call's seconds without its pauses. Only ``steady`` calls on a CPU can have any."""
    steady = steady & (shapes["device"] == "cpu").to_numpy()[shape_of_call] & (seconds > 0)
    counts = np.bincount(shape_of_call[steady], minlength=len(shapes))
    fastest = np.full(len(shapes), np.inf)
    np.minimum.at(fastest, shape_of_call[steady], seconds[steady])
    least = fastest[shape_of_call]
    paused = steady & (seconds > least + np.maximum(least, _SHORTEST_PAUSE))
    paused &= (counts >= _FEWEST_CALLS)[shape_of_call]
    pauses = seconds[paused] - least[paused]
    if not _are_a_schedulers(pauses, least[paused]):
        return seconds

    undisturbed = steady & ~paused
    usual = pd.Series(seconds[undisturbed]).groupby(shape_of_call[undisturbed]).median()
    own = seconds.copy()
    own[paused] = usual[shape_of_call[paused]].to_numpy()
    is_short = steady & (least < np.quantile(pauses, 0.25))
    count = int((paused & is_short).sum())
    running, waiting = own[is_short].sum(), (seconds - own)[is_short].sum()
    if count < _FEWEST_PAUSES or waiting < _LEAST_SHARE * running:
        return seconds

    # The share is uncertain, so it is taken on the high side, down to the short calls' best rates.
    stretch = 1 + waiting / running * (1 + 1 / np.sqrt(count))
    mean = np.bincount(shape_of_call[steady], seconds[steady], len(shapes)) / np.maximum(counts, 1)
    is_short_shape = np.bincount(shape_of_call[is_short], minlength=len(shapes)) > 0
    estimate = np.fmax(mean / stretch, _at_best_rates(shapes, usual, is_short_shape))
    never_escapes = steady & ~is_short & (estimate > running / count / 2)[shape_of_call]
    return np.where(never_escapes, np.minimum(own, estimate[shape_of_call]), own)


def _are_a_schedulers(pauses: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether the pauses are about as long in short calls as in longer ones."""
    if len(pauses) < _FEWEST_PAUSES or lengths.max() < 2 * lengths.min():
        return False
    return bool(np.polyfit(np.log(lengths), np.log(pauses), 1)[0] < _MOST_GROWTH)


def _at_best_rates(shapes: pd.DataFrame, usual: pd.Series, is_short: np.ndarray) -> np.ndarray:
    """Each shape's seconds at the best rates of the short shapes of its type."""
    costs = shapes[["flops", "bytes"]]
    rates = costs.div(usual.reindex(shapes.index).where(is_short), axis=0)
    best = rates.groupby(shapes["dtype"]).transform("max")
    return (costs / best.where(best > 0)).max(axis=1).to_numpy()
