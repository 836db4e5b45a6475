"""From the probability of a jump at each value to a list of steps, and the levels between them.

The probability of one jump is often spread over a few neighbouring values. A step stands at the
likeliest of them, and its probability is their sum. A level that lasts under `MIN_LEVEL_RUNS`
values cannot be told from a burst of noise, and is joined to the neighbour that it is nearest to.
"""

from __future__ import annotations

import itertools

import numpy as np

from perfmodel.regressions.levels.gaps import Gaps, row_medians
from perfmodel.regressions.levels.noise import MIN_LEVEL_RUNS

REACH = 12  # values on each side, from which one step's probability is gathered
LEAST_PEAK = 0.03
LEAST_PROBABILITY = 0.5
_NEAREST_FIRST = np.array(sorted(range(-REACH, REACH + 1), key=abs))


def _placed(jumps: np.ndarray) -> np.ndarray:
    """The probabilities of the jumps, each moved to the value at which its step stands."""
    unclaimed = np.pad(np.nan_to_num(jumps), [(0, 0), (REACH, REACH)])
    steps = np.zeros(unclaimed.shape)
    rows = np.arange(len(jumps))
    while len(rows):
        peaks = unclaimed[rows].argmax(axis=1)
        has_peak = unclaimed[rows, peaks] >= LEAST_PEAK
        rows, peaks = rows[has_peak], peaks[has_peak]
        around = rows[:, None], peaks[:, None] + _NEAREST_FIRST
        gathered = unclaimed[around].cumsum(axis=1).clip(max=1)
        unclaimed[around] -= np.diff(gathered, prepend=0)
        unclaimed[rows, peaks] = 0
        steps[rows, peaks] = np.where(gathered[:, -1] >= LEAST_PROBABILITY, gathered[:, -1], 0)
    return steps[:, REACH:-REACH]


def _median(values: np.ndarray) -> float:
    ordered = np.sort(values)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _lasting(values: np.ndarray, bounds: list[int]) -> list[int]:
    """The bounds of a series' levels, from 0 to its length, once the brief levels are joined."""
    at = 0
    while at < len(bounds) - 1 and len(bounds) > 2:
        if bounds[at + 1] - bounds[at] >= MIN_LEVEL_RUNS:
            at += 1
        elif at == 0 or at == len(bounds) - 2:
            del bounds[max(at, 1)]
        else:
            earlier, own, later = (
                _median(values[bounds[one] : bounds[one + 1]]) for one in (at - 1, at, at + 1)
            )
            if abs(later - earlier) < min(abs(own - earlier), abs(own - later)):  # a burst
                del bounds[at : at + 2]
            else:
                del bounds[at if abs(own - earlier) <= abs(own - later) else at + 1]
    return bounds


def steps_and_levels(
    values: np.ndarray, jumps: np.ndarray, gaps: Gaps
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of the step just before each value (or 0), and the level at each value."""
    values = gaps.closed(values)
    placed = _placed(gaps.closed(jumps))
    steps = np.zeros(values.shape)
    levels = np.repeat(row_medians(values)[:, None], values.shape[1], axis=1)
    for row in np.flatnonzero(placed.any(axis=1)):
        bounds = _lasting(values[row], [0, *np.flatnonzero(placed[row]), gaps.counts[row]])
        steps[row, bounds[1:-1]] = placed[row, bounds[1:-1]]
        for start, end in itertools.pairwise(bounds):
            levels[row, start:end] = _median(values[row, start:end])
    return gaps.opened(steps, fill=0.0), gaps.opened(levels, fill=np.nan)
