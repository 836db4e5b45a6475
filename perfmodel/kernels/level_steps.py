"""From the probability of a jump at each value to a list of steps, and the levels between them.

The probability of one jump is often spread over a few neighbouring values. A step stands at the
likeliest of them, and its probability is their sum. A level that lasts under `MIN_LEVEL_RUNS`
values cannot be told from a burst of noise, and is joined to the neighbour that it is nearest to.
"""

from __future__ import annotations

import functools

import numba
import numpy as np

from perfmodel.kernels.codegen.policy import cached

MIN_LEVEL_RUNS = 3
WIDEST_SPREAD = 25  # values over which one step's probability is gathered
LEAST_PEAK = 0.03
LEAST_PROBABILITY = 0.5

_step = numba.njit(error_model="numpy")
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
def _steps_in_series(jumps: np.ndarray) -> np.ndarray:
    """The probability of the step that stands at each value; 0 where none does."""
    unclaimed = jumps.copy()
    steps = np.zeros(len(jumps))
    while True:
        peak = np.argmax(unclaimed)
        if unclaimed[peak] < LEAST_PEAK:
            return steps
        probability = _gather(unclaimed, peak)
        unclaimed[peak] = 0
        if probability >= LEAST_PROBABILITY:
            steps[peak] = probability


@_step
def _level_bounds(steps: np.ndarray) -> np.ndarray:
    """Where each level starts, and where the last one ends."""
    is_bound = np.ones(len(steps) + 1, np.bool_)
    for at in range(1, len(steps)):
        is_bound[at] = steps[at] > 0
    return np.flatnonzero(is_bound)


@_step
def _join_a_brief_level(values: np.ndarray, steps: np.ndarray) -> bool:
    """Remove one step that bounds a brief level. Returns whether there was one."""
    bounds = _level_bounds(steps)
    last = len(bounds) - 2
    if last == 0:
        return False
    for level in range(last + 1):
        start = bounds[level]
        end = bounds[level + 1]
        if end - start >= MIN_LEVEL_RUNS:
            continue
        joins_earlier = level == last
        if 0 < level < last:
            own = np.median(values[start:end])
            earlier = np.median(values[bounds[level - 1] : start])
            later = np.median(values[end : bounds[level + 2]])
            joins_earlier = abs(own - earlier) <= abs(own - later)
            is_burst = abs(later - earlier) < min(abs(own - earlier), abs(own - later))
            if is_burst:  # both of its steps go
                steps[end if joins_earlier else start] = 0
        steps[start if joins_earlier else end] = 0
        return True
    return False


def _steps_and_levels(values: np.ndarray, jumps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of the step just before each value (or 0), and the level at each value."""
    all_steps = np.zeros(values.shape)
    levels = np.full(values.shape, np.nan)
    for row in range(len(values)):
        columns = np.flatnonzero(~np.isnan(values[row]))
        present = values[row][columns]
        steps = _steps_in_series(jumps[row][columns])
        while _join_a_brief_level(present, steps):
            pass
        bounds = _level_bounds(steps)
        for level in range(len(bounds) - 1):
            median = np.median(present[bounds[level] : bounds[level + 1]])
            for at in range(bounds[level], bounds[level + 1]):
                levels[row, columns[at]] = median
                all_steps[row, columns[at]] = steps[at]
    return all_steps, levels


steps_and_levels = cached(_entry, _steps_and_levels)
