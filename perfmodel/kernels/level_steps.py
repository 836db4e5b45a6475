"""From the probability of a jump at each value to a list of steps, and the levels between them.

The probability of one jump is often spread over a few neighbouring values. A step stands at the
likeliest of them, and its probability is their sum. A level that lasts under `MIN_LEVEL_RUNS`
values cannot be told from a burst of noise, and is joined to the neighbour that it is nearest to.
"""

from __future__ import annotations

import functools

import numba
import numpy as np
from numba.extending import register_jitable

from perfmodel.kernels.codegen.policy import cached
from perfmodel.kernels.gaps import Gaps

MIN_LEVEL_RUNS = 3
WIDEST_SPREAD = 25  # values over which one step's probability is gathered
LEAST_PEAK = 0.03
LEAST_PROBABILITY = 0.5

_step = register_jitable(error_model="numpy")
_entry = functools.partial(numba.njit, nogil=True, error_model="numpy")


@_step
def _gather(unclaimed: np.ndarray, peak: int) -> float:
    """Take the probability of one step from around ``peak``, nearest values first."""
    total = 0.0
    for distance in range(WIDEST_SPREAD // 2 + 1):
        for at in (peak - distance, peak + distance):
            if 0 <= at < len(unclaimed):
                taken = min(unclaimed[at], 1 - total)
                unclaimed[at] -= taken
                total += taken
    return total


@_step
def _place_steps(unclaimed: np.ndarray, steps: np.ndarray) -> None:
    """Move the probabilities of jumps into ``steps``, each to the value at which it stands."""
    while True:
        peak = 0
        for at in range(len(unclaimed)):
            if unclaimed[at] > unclaimed[peak]:
                peak = at
        if not unclaimed[peak] >= LEAST_PEAK:
            return
        probability = _gather(unclaimed, peak)
        unclaimed[peak] = 0
        if probability >= LEAST_PROBABILITY:
            steps[peak] = probability


@_step
def _end_of_level(steps: np.ndarray, start: int) -> int:
    end = start + 1
    while end < len(steps) and steps[end] == 0:
        end += 1
    return end


@_step
def _measure_levels(values: np.ndarray, steps: np.ndarray, levels: np.ndarray) -> None:
    start = 0
    while start < len(values):
        end = _end_of_level(steps, start)
        levels[start:end] = np.median(values[start:end])
        start = end


@_step
def _join_a_brief_level(steps: np.ndarray, levels: np.ndarray) -> bool:
    """Remove a step that bounds a brief level. Returns whether there was one."""
    for start in range(len(steps)):
        if start > 0 and steps[start] == 0:
            continue
        end = _end_of_level(steps, start)
        if end - start >= min(MIN_LEVEL_RUNS, len(steps)):
            continue
        if start == 0:
            steps[end] = 0
            return True
        if end == len(steps):
            steps[start] = 0
            return True
        from_earlier = abs(levels[start] - levels[start - 1])
        from_later = abs(levels[start] - levels[end])
        is_burst = abs(levels[end] - levels[start - 1]) < min(from_earlier, from_later)
        if is_burst or from_earlier <= from_later:
            steps[start] = 0
        if is_burst or from_earlier > from_later:
            steps[end] = 0
        return True
    return False


def _steps_in_rows(
    values: np.ndarray, jumps: np.ndarray, counts: np.ndarray, steps: np.ndarray, levels: np.ndarray
) -> None:
    for row in range(len(values)):
        own_steps = steps[row, : counts[row]]
        own_levels = levels[row, : counts[row]]
        _place_steps(jumps[row, : counts[row]], own_steps)
        while True:
            _measure_levels(values[row, : counts[row]], own_steps, own_levels)
            if not _join_a_brief_level(own_steps, own_levels):
                break


_find_steps = cached(_entry, _steps_in_rows)


def steps_and_levels(values: np.ndarray, jumps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of the step just before each value (or 0), and the level at each value.

    ``values`` has a series in each row, and NaN where a value is missing.
    """
    gaps = Gaps(values)
    steps = np.zeros(values.shape)
    levels = np.zeros(values.shape)
    _find_steps(gaps.closed(values), gaps.closed(jumps), gaps.counts, steps, levels)
    return gaps.opened(steps, fill=0.0), gaps.opened(levels, fill=np.nan)
