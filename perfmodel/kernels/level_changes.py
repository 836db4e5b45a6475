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

Every function takes a matrix with one series a row, and NaN where a value is missing.
"""

from __future__ import annotations

import functools
import math

import numba
import numpy as np

from perfmodel.kernels.codegen.policy import cached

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

_step = numba.njit(fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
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
    window = np.empty(2 * reach + 2)
    medians = np.empty(count)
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
def _noise_scale(values: np.ndarray) -> float:
    """The noise's standard deviation, from the median distance between neighbours."""
    distances = np.empty(len(values) - 1)
    for at in range(len(distances)):
        distances[at] = abs(values[at + 1] - values[at])
    return MAD_TO_SCALE * np.median(distances) / math.sqrt(2)


@_step
def _noise_density(values: np.ndarray, cell: float, span: int) -> np.ndarray:
    """The density of the noise at each distance from -span to span cells."""
    medians = _running_median(values, NOISE_REACH)
    counts = np.zeros(2 * span + 1)
    previous = 0
    for at in range(len(values)):
        distance = round((values[at] - medians[at]) / cell)
        is_far = abs(distance) > FAR * CELLS_PER_SCALE
        continues_a_burst = is_far and abs(distance - previous) < 2 * BUMP_GROWTH * abs(distance)
        if not continues_a_burst:  # or a brief level would pass itself off as usual noise
            counts[span + distance] += 1
        previous = distance
    density = np.empty(2 * span + 1)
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
def _independence(values: np.ndarray, scale: float) -> float:
    """(1 - r) / (1 + r). Distances are clipped, so that one large excursion is not drift."""
    medians = _running_median(values, DRIFT_REACH)
    squares = 0.0
    neighbours = 0.0
    previous = 0.0
    for at in range(len(values)):
        distance = min(max((values[at] - medians[at]) / scale, -DRIFT_CLIP), DRIFT_CLIP)
        squares += distance**2
        neighbours += distance * previous
        previous = distance
    correlation = neighbours / max(squares, len(values))
    beyond_chance = max(correlation - 1 / math.sqrt(len(values)), 0.0)
    return max((1 - beyond_chance) / (1 + beyond_chance), LEAST_INDEPENDENCE)


@_step
def _possible_levels(cells: np.ndarray, span: int) -> np.ndarray:
    """The cells at or next to a value. A level elsewhere would explain none of them."""
    is_possible = np.zeros(span + 1, np.bool_)
    for cell in cells:
        for near in range(max(cell - 1, 0), min(cell + 1, span) + 1):
            is_possible[near] = True
    return np.flatnonzero(is_possible)


@_step
def _forward(fit: np.ndarray, prior: np.ndarray, per_level: float) -> np.ndarray:
    """How likely each value is, given those before it. ``fit`` is by value and level."""
    count, levels = fit.shape
    likelihood = np.empty(count)
    belief = np.full(levels, 1 / levels)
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
    future = np.ones(levels)  # how well each level explains the values after this one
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


@_step
def _jumps_in_series(values: np.ndarray, prior: np.ndarray, least_scale: float) -> np.ndarray:
    lowest = values.min()
    height = values.max() - lowest
    scale = max(_noise_scale(values), least_scale, CELLS_PER_SCALE * height / MAX_CELLS)
    cell = scale / CELLS_PER_SCALE
    span = int(height / cell) + 2
    cells = np.empty(len(values), np.int64)
    for at in range(len(values)):
        cells[at] = round((values[at] - lowest) / cell)
    density = _noise_density(values, cell, span)
    independence = _independence(values, scale)
    if independence < 1:
        for index in range(len(density)):
            density[index] **= independence
    levels = _possible_levels(cells, span)
    fit = np.empty((len(values), len(levels)))
    for at in range(len(values)):
        for level in range(len(levels)):
            fit[at, level] = density[np.uint64(span + cells[at] - levels[level])]
    per_level = cell / max(USUAL_JUMP, USUAL_JUMP_IN_SCALES * scale)
    return _backward(fit, prior, per_level, _forward(fit, prior, per_level))


def _jump_probabilities(values: np.ndarray, prior: np.ndarray, least_scale: float) -> np.ndarray:
    """The probability of a jump between each value and the one before it.

    ``least_scale`` is the noise that every series is taken to have at least. The prior of a missing
    value passes to the next one, so that a jump in a gap shows at the gap's end.
    """
    jumps = np.zeros(values.shape)
    for row in range(len(values)):
        columns = np.flatnonzero(~np.isnan(values[row]))
        present = np.empty(len(columns))
        own_prior = np.zeros(len(columns))
        for at, column in enumerate(columns):
            present[at] = values[row, column]
            if at > 0:
                own_prior[at] = prior[row, columns[at - 1] + 1 : column + 1].max()
        found = _jumps_in_series(present, own_prior, least_scale)
        for at, column in enumerate(columns):
            jumps[row, column] = found[at]
    return jumps


jump_probabilities = cached(_entry, _jump_probabilities)
