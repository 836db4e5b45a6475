"""The probability that a noisy series changes its level, at each of its values.

The model
---------
A series of log times sits at one level, and now and then jumps to another::

    value[t] = level[t] + noise[t]
    level[t] = level[t - 1]      with probability 1 - prior[t]
             = any other level   with probability prior[t]

Benchmark noise is not normal. It has far outliers, and often a second mode that an unlucky
alignment in memory brings about. So its density is learnt from the series itself: it is the
smoothed histogram of the distances to a running median, mixed with a Cauchy density that leaves
room for outliers that were never seen. A few values in a familiar second mode then prove nothing,
while a few values where the series has never been do.

Noise that drifts makes neighbouring values say the same thing twice. With a correlation r between
neighbours, each value counts as (1 - r) / (1 + r) of one, and its density is raised to that power.

Values and levels are rounded to a grid of a third of the noise's scale. The model is then a hidden
Markov chain over the grid, and the forward-backward algorithm gives the exact probability of a
jump at each value, summed over all other jumps and levels, in time values × levels.
"""

from __future__ import annotations

import functools
import math

import numba
import numpy as np
from numba.extending import register_jitable

from perfmodel.kernels.codegen.policy import cached
from perfmodel.kernels.gaps import Gaps, row_medians

CELLS_PER_SCALE = 3.0
MAX_CELLS = 4000  # between the lowest and the highest value of a series
NOISE_REACH = 10  # values on each side, for the running median from which noise is measured
DRIFT_REACH = 20  # the same for drift
DRIFT_CLIP = 3.0  # in scales
LEAST_INDEPENDENCE = 0.1
UNSEEN_OUTLIERS = 2.0  # the weight of the Cauchy density, counted in values
NARROWEST_BUMP = 0.6  # in scales: how far each distance is smoothed in the histogram
BUMP_GROWTH = 0.15  # a far outlier is smoothed further, by this share of its distance
FAR = 6.0  # in scales
USUAL_JUMP = 0.5  # the width, in log seconds, over which the next level is thought to be spread
USUAL_JUMP_IN_SCALES = 12.0  # the same for a noisy series, in which only large jumps can show
MAD_TO_SCALE = 1.4826
LARGEST_PRIOR = 0.8

_step = register_jitable(fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
_entry = functools.partial(numba.njit, nogil=True, error_model="numpy")


@_step
def _insert(ordered: np.ndarray, size: int, value: float) -> None:
    at = size
    while at > 0 and ordered[at - 1] > value:
        ordered[at] = ordered[at - 1]
        at -= 1
    ordered[at] = value


@_step
def _remove(ordered: np.ndarray, size: int, value: float) -> None:
    at = 0
    while ordered[at] != value:
        at += 1
    for later in range(at + 1, size):
        ordered[later - 1] = ordered[later]


@_step
def _running_median(values: np.ndarray, reach: int) -> np.ndarray:
    count = len(values)
    reach = max(1, min(reach, count // 3))
    window = np.zeros(2 * reach + 2)
    medians = np.zeros(count)
    size = 0
    for at in range(-reach, count):
        if at + reach < count:
            _insert(window, size, values[at + reach])
            size += 1
        if at - reach > 0:
            _remove(window, size, values[at - reach - 1])
            size -= 1
        if at >= 0:
            medians[at] = window[size // 2]
    return medians


@_step
def _noise_density(values: np.ndarray, span: int) -> np.ndarray:
    """The density of the noise at each distance from -span to span cells."""
    medians = _running_median(values, NOISE_REACH)
    counts = np.zeros(2 * span + 1)
    previous = 0
    for at in range(len(values)):
        distance = int(values[at] - medians[at])
        is_far = abs(distance) > FAR * CELLS_PER_SCALE
        continues_a_burst = is_far and abs(distance - previous) < 2 * BUMP_GROWTH * abs(distance)
        if not continues_a_burst:  # or a brief level would pass itself off as usual noise
            counts[span + distance] += 1
        previous = distance
    density = np.zeros(2 * span + 1)
    for index in range(len(density)):
        in_scales = (index - span) / CELLS_PER_SCALE
        density[index] = UNSEEN_OUTLIERS / (math.pi * CELLS_PER_SCALE * (1 + in_scales**2))
    for centre in range(len(counts)):
        if counts[centre] == 0:
            continue
        deviation = max(NARROWEST_BUMP * CELLS_PER_SCALE, BUMP_GROWTH * abs(centre - span))
        radius = 3 * deviation  # of the triweight bump that has this standard deviation
        height = counts[centre] * 35 / (32 * radius)
        first = max(0, centre - int(radius))
        last = min(2 * span, centre + int(radius))
        for index in range(first, last + 1):
            density[index] += height * (1 - ((index - centre) / radius) ** 2) ** 3
    return density


@_step
def _independence(values: np.ndarray) -> float:
    """(1 - r) / (1 + r). Distances are clipped, so that one large excursion is not drift."""
    medians = _running_median(values, DRIFT_REACH)
    squares = 0.0
    neighbours = 0.0
    previous = 0.0
    for at in range(len(values)):
        distance = min(max((values[at] - medians[at]) / CELLS_PER_SCALE, -DRIFT_CLIP), DRIFT_CLIP)
        squares += distance**2
        neighbours += distance * previous
        previous = distance
    correlation = neighbours / max(squares, float(len(values)))
    beyond_chance = max(correlation - 1 / math.sqrt(len(values)), 0.0)
    return max((1 - beyond_chance) / (1 + beyond_chance), LEAST_INDEPENDENCE)


@_step
def _fit(cells: np.ndarray, density: np.ndarray, span: int) -> np.ndarray:
    """The density of each value at each possible level.

    A level is possible at or next to a value. Anywhere else it would explain none of them.
    """
    is_possible = np.zeros(span + 3)
    for cell in cells:
        is_possible[int(cell) : int(cell) + 3] = 1
    levels = np.zeros(span + 1)
    count = 0
    for level in range(span + 1):
        if is_possible[level + 1]:
            levels[count] = level
            count += 1
    fit = np.empty((len(cells), count))
    for at in range(len(cells)):
        for level in range(count):
            fit[at, level] = density[int(span + cells[at] - levels[level])]
    return fit


@_step
def _forward(fit: np.ndarray, prior: np.ndarray, per_level: float) -> np.ndarray:
    """How likely each value is, given those before it. ``fit`` is by value and level."""
    count, levels = fit.shape
    likelihood = np.zeros(count)
    belief = np.zeros(levels)
    belief[:] = 1 / levels
    for at in range(count):
        stay = 1 - prior[at]
        arrive = prior[at] * per_level
        total = 0.0
        for level in range(levels):
            belief[level] = (stay * belief[level] + arrive) * fit[at, level]
            total += belief[level]
        for level in range(levels):
            belief[level] /= total
        likelihood[at] = total
    return likelihood


@_step
def _backward(
    fit: np.ndarray, prior: np.ndarray, per_level: float, likelihood: np.ndarray
) -> np.ndarray:
    """The probability of a jump just before each value, given all values."""
    count, levels = fit.shape
    jump = np.zeros(count)
    future = np.zeros(levels)  # how well each level explains the values after this one
    future[:] = 1
    for at in range(count - 1, 0, -1):
        total = 0.0
        for level in range(levels):
            future[level] *= fit[at, level]
            total += future[level]
        jump[at] = prior[at] * per_level * total / likelihood[at]
        stay = (1 - prior[at]) / likelihood[at]
        for level in range(levels):
            future[level] = stay * future[level] + jump[at]
    return jump


def _jumps_in_rows(
    cells: np.ndarray, prior: np.ndarray, counts: np.ndarray, widths: np.ndarray
) -> None:
    """Replace each row's ``prior`` by the probability of a jump.

    ``cells`` are the values as whole numbers from 0, and ``widths`` the width of a cell as a share
    of the range over which the next level is thought to be spread.
    """
    for row in range(len(cells)):
        own_cells = cells[row, : counts[row]]
        own_prior = prior[row, : counts[row]]
        span = 1
        for cell in own_cells:
            span = max(span, int(cell) + 1)
        density = _noise_density(own_cells, span)
        independence = _independence(own_cells)
        if independence < 1:
            for index in range(len(density)):
                density[index] **= independence
        fit = _fit(own_cells, density, span)
        likelihood = _forward(fit, own_prior, widths[row])
        jumps = _backward(fit, own_prior, widths[row], likelihood)
        for at in range(len(jumps)):
            own_prior[at] = jumps[at]


_find_jumps = cached(_entry, _jumps_in_rows)


def _noise_scales(values: np.ndarray) -> np.ndarray:
    """The noise's standard deviation in each row, from the median distance between neighbours."""
    return MAD_TO_SCALE * row_medians(np.abs(np.diff(values))) / math.sqrt(2)


def jump_probabilities(values: np.ndarray, prior: np.ndarray, least_scale: float) -> np.ndarray:
    """The probability of a jump between each value and the one before it.

    ``values`` has a series of two values or more in each row, and NaN where one is missing. The
    ``prior`` of a missing value passes to the next one, so that a jump in a gap shows at the gap's
    end. ``least_scale`` is the noise that every series is taken to have at least.
    """
    gaps = Gaps(values)
    values = gaps.closed(values)
    heights = values - np.nanmin(values, axis=1, keepdims=True)
    scales = np.maximum(_noise_scales(values), least_scale)
    cell = np.maximum(scales / CELLS_PER_SCALE, np.nanmax(heights, axis=1) / MAX_CELLS)
    spread = np.maximum(USUAL_JUMP, USUAL_JUMP_IN_SCALES * scales)

    summed = gaps.closed(prior.cumsum(axis=1))
    jumps = np.diff(summed, prepend=summed[:, :1]).clip(0, LARGEST_PRIOR)
    _find_jumps(np.round(heights / cell[:, None]), jumps, gaps.counts, cell / spread)
    return gaps.opened(jumps, fill=0.0)
