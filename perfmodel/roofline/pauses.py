"""The time in a log's calls for which the process had no processor.

A scheduler's pause lasts as long whatever call it interrupts, while a call's own scatter grows with
its length. Short calls mostly escape, and so show how long and how frequent the pauses are. A call
that is longer than the time between two pauses never escapes, and looks like a slow shape. It is
taken to have waited for the same share of its time as the short ones.

It takes four pauses of 1 ms or more, in shapes of different lengths, that add 5% to the short
calls.

A log with under 20 ms of short calls can show neither such pauses nor that there were none. There
a long call is known to take only what its fastest repeat took. If repeats differ by a pause, even
that one may have waited, so it is slow only as far as it is slower than other calls that are too
long to escape. The rest of its time is in doubt: it may be work, or waiting.

A call that was timed once, or whose repeats all waited alike, leaves the same log as a slow one. No
rule can tell the two apart, so its loss counts, and the verdict says that it may be waiting.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy

SHORTEST_PAUSE = 1e-3  # seconds
_FEWEST_CALLS = 3  # of a shape, to show its undisturbed time
_FEWEST_PAUSES = 4
_LEAST_SHARE = 0.05  # of the short calls' time
_MOST_GROWTH = 0.4  # of the log of a pause with the log of its call's time
_SHORTEST_TURN = 2e-3  # seconds for which a scheduler lets a process run
_SEVERAL_TURNS = 0.01
_NEVER_ESCAPES = 0.05  # seconds: all longer calls wait for the same share of their time
_SLOW_REPEAT = 0.9  # a quantile, so that a rare stall says nothing of the other calls
_ENOUGH_TO_SHOW_PAUSES = 0.02  # seconds in short calls


class Times(NamedTuple):
    """Each call's seconds, in parts that add up to the logged ones."""

    own: np.ndarray
    waiting: np.ndarray
    doubtful: np.ndarray | None = None  # None if the log can show waiting


def split_times(
    shapes: pd.DataFrame, shape_of_call: np.ndarray, seconds: np.ndarray, steady: np.ndarray
) -> Times:
    """Take the waiting out of the times of the ``steady`` calls on a CPU.

    Calls of unknown cost may differ in their work though they look alike, so they show none.
    """
    can_show = (shapes["device"] == "cpu") & shapes[["flops", "bytes"]].notna().any(axis=1)
    steady = steady & can_show.to_numpy()[shape_of_call] & (seconds > 0)
    counts = np.bincount(shape_of_call[steady], minlength=len(shapes))
    fastest = np.full(len(shapes), np.inf)
    np.minimum.at(fastest, shape_of_call[steady], seconds[steady])
    least = fastest[shape_of_call]
    paused = steady & (seconds > least + np.maximum(least, SHORTEST_PAUSE))
    paused &= (counts >= _FEWEST_CALLS)[shape_of_call]
    own = _without_pauses(shapes, shape_of_call, seconds, steady, paused, least, counts)
    if own is not None:
        return Times(own, seconds - own)

    no_waiting = np.zeros(len(seconds))
    is_long = steady & (least >= SHORTEST_PAUSE)
    witnesses = steady & ~is_long & (counts >= _FEWEST_CALLS)[shape_of_call]
    running = seconds[witnesses & ~paused].sum()
    was_quiet = seconds[witnesses & paused].sum() < _LEAST_SHARE * running
    if not is_long.any() or (was_quiet and running >= _ENOUGH_TO_SHOW_PAUSES):
        return Times(seconds, no_waiting)
    supported = _supported(shapes, pd.Series(seconds[steady]).groupby(shape_of_call[steady]))
    own = np.where(is_long, supported[shape_of_call], seconds)
    return Times(own, no_waiting, seconds - own)


def _supported(shapes: pd.DataFrame, repeats: SeriesGroupBy) -> np.ndarray:
    """Each shape's fastest repeat, less the stretch that waiting may have given to all of them."""
    fastest = repeats.min().sort_values(kind="stable")
    lengths, rows = fastest.to_numpy(), fastest.index.to_numpy()
    at_best = _at_best_rates(shapes, fastest, shapes.index.isin(rows))[rows]
    per_second = np.divide(1, at_best, out=np.full(len(rows), np.inf), where=at_best > 0)
    as_exposed = np.searchsorted(lengths, np.minimum(lengths / 2, _NEVER_ESCAPES))
    shared = _least_of_others(repeats.median()[rows].to_numpy() * per_second, as_exposed)
    slow = repeats.quantile(_SLOW_REPEAT, interpolation="higher")[rows].to_numpy()
    if len(rows) > 1 and lengths[-2] >= _SEVERAL_TURNS:  # the longest may have no other peer
        shared[-1] = min(shared[-1], slow[-2] * per_second[-2])

    pauses = slow - lengths
    longest_pause = -_least_of_others(-pauses, np.zeros(len(rows), int))
    possible = 1 + np.where(longest_pause >= SHORTEST_PAUSE, longest_pause, 0) / _SHORTEST_TURN
    supported = np.full(len(shapes), np.nan)
    supported[rows] = lengths / np.min([lengths * per_second, shared, possible], axis=0).clip(min=1)
    return supported


def _least_of_others(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each place, the least value at the other places from its start on. Infinite if none."""
    least = np.minimum.accumulate(values[::-1])[::-1]
    second = np.minimum.accumulate(np.maximum(values, np.append(least[1:], np.inf))[::-1])[::-1]
    return np.where(values == least[starts], second[starts], least[starts])


def _without_pauses(
    shapes: pd.DataFrame,
    shape_of_call: np.ndarray,
    seconds: np.ndarray,
    steady: np.ndarray,
    paused: np.ndarray,
    least: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray | None:
    """Each call's own seconds, or None if the short calls show no scheduler's pauses."""
    pauses = seconds[paused] - least[paused]
    if not _are_a_schedulers(pauses, least[paused]):
        return None

    undisturbed = steady & ~paused
    usual = pd.Series(seconds[undisturbed]).groupby(shape_of_call[undisturbed]).median()
    own = seconds.copy()
    own[paused] = usual[shape_of_call[paused]].to_numpy()
    is_short = steady & (least < np.quantile(pauses, 0.25))
    count = int((paused & is_short).sum())
    running, waiting = own[is_short].sum(), (seconds - own)[is_short].sum()
    if count < _FEWEST_PAUSES or waiting < _LEAST_SHARE * running:
        return None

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
