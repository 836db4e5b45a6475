"""The noise of each series, learnt from the series itself.

Benchmark noise is not normal. It has far outliers, and often a second mode that an unlucky
alignment in memory brings about. So its density is the smoothed histogram of the distances to a
running median, mixed with a Cauchy density that leaves room for outliers that were never seen::

    density(d) = sum over values of bump(d - distance) + UNSEEN_OUTLIERS * cauchy(d)

A few values in a familiar second mode then prove nothing, while a few values where the series has
never been do. Three things keep a step from passing itself off as noise, and noise as a step:

- The running median never crosses a *cliff*, where three values lie clear of the three before them,
  or four of four if lone slow ones are passed over. Otherwise a fresh step, or several close
  together, would be learnt as the series' habit.
- A short series may look calm by luck, so its scale is taken to be larger than it looks.
- Noise that drifts makes neighbouring values say the same thing twice. With a correlation r between
  neighbours, each value counts as (1 - r) / (1 + r) of one: its density is raised to that power.

Values are counted in *cells*, of a third of the noise's scale. Rows have no gaps here, and end
with NaN.
"""

from __future__ import annotations

import functools
import math

import numpy as np
from scipy import ndimage

from perfmodel.regressions.levels.gaps import row_medians

MIN_LEVEL_RUNS = 3
LEAST_SCALE = 0.003  # wobbles under this share of the time are not worth a level of their own
MAD_TO_SCALE = 1.4826
DOUBT_OF_SCALE = 6.0  # the scale of n values is raised by this many n-ths
CELLS_PER_SCALE = 3.0
MAX_CELLS = 4000  # between the lowest and the highest value of a series
CLIFF = 0.5  # its gap in scales is this plus ln(values), since more values hold higher ones by luck
NOISE_REACH = 10  # values on each side, for the running median from which noise is measured
DRIFT_REACH = 20  # the same for drift
DRIFT_CLIP = 3.0  # in scales
LEAST_INDEPENDENCE = 0.1
UNSEEN_OUTLIERS = 2.0  # the weight of the Cauchy density, counted in values
NARROWEST_BUMP = 0.6  # in scales: how far each distance is smoothed in the histogram
BUMP_GROWTH = 0.15  # a far outlier is smoothed further, by this share of its distance
FAR = 6.0  # in scales
_VALUES_AT_A_TIME = 30_000  # so many fit the processor's cache


def noise_scales(values: np.ndarray) -> np.ndarray:
    """The noise's standard deviation in each row, from the median distance between neighbours."""
    seen = MAD_TO_SCALE * row_medians(np.abs(np.diff(values))) / math.sqrt(2)
    counts = (~np.isnan(values)).sum(axis=1)
    return np.maximum(seen * (1 + DOUBT_OF_SCALE / counts), LEAST_SCALE)


def _without_spikes(cells: np.ndarray) -> np.ndarray:
    """No value is left above both of its neighbours."""
    lowered = cells.copy()
    lowered[:, 1:-1] = np.fmin(cells[:, 1:-1], np.maximum(cells[:, :-2], cells[:, 2:]))
    return np.where(np.isnan(cells), np.nan, lowered)


def _cliffs(cells: np.ndarray, run: int) -> np.ndarray:
    """Whether each value starts its row, or follows a cliff with ``run`` values on each side."""
    shifted = [cells[:, at : cells.shape[1] - run + 1 + at] for at in range(run)]
    low, high = functools.reduce(np.minimum, shifted), functools.reduce(np.maximum, shifted)
    gap = np.maximum(low[:, run:] - high[:, :-run], low[:, :-run] - high[:, run:])
    starts = np.zeros(cells.shape, dtype=bool)
    starts[:, 0] = True
    counts = (~np.isnan(cells)).sum(axis=1, keepdims=True)
    starts[:, run : 1 - run] = gap > (CLIFF + np.log(counts)) * CELLS_PER_SCALE
    return starts


def running_median(values: np.ndarray, starts: np.ndarray, reach: int) -> np.ndarray:
    """The median of the values within an even ``reach``, and between the same two ``starts``."""
    has_value = ~np.isnan(values)
    stretch = np.cumsum(starts[has_value])
    places = np.arange(len(stretch)) + reach * stretch
    # All stretches go in one line. What parts them is low and high in turn, and so moves no median.
    line = np.empty(places[-1] + 1 + reach)
    is_filler = np.ones(len(line), dtype=bool)
    is_filler[places] = False
    line[is_filler] = np.tile([-1e9, 1e9], is_filler.sum() // 2)
    line[places] = values[has_value]
    medians = np.full(values.shape, np.nan)
    medians[has_value] = ndimage.median_filter(line, 2 * reach + 1)[places]
    return medians


@functools.cache
def _bins() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bin of each distance, the Cauchy density by bin, and the bump that each bin spreads.

    Bins widen with the distance, as the bumps do.
    """
    narrowest = NARROWEST_BUMP * CELLS_PER_SCALE
    near = narrowest / BUMP_GROWTH
    distances = np.arange(-MAX_CELLS - 1, MAX_CELLS + 2)
    size = np.abs(distances)
    warped = np.minimum(size, near) + near * np.log(np.maximum(size, near) / near)
    bin_of = np.unique(np.sign(distances) * warped.round(), return_inverse=True)[1]
    centres = np.bincount(bin_of, distances) / np.bincount(bin_of)
    cauchy = 1 / (math.pi * CELLS_PER_SCALE * (1 + (centres / CELLS_PER_SCALE) ** 2))
    radius = 3 * np.maximum(narrowest, BUMP_GROWTH * np.abs(centres))[:, None]
    triweight = (1 - ((centres - centres[:, None]) / radius) ** 2).clip(min=0) ** 3
    return bin_of, cauchy, triweight * 35 / (32 * radius)


def _histograms(distances: np.ndarray) -> np.ndarray:
    """By row and bin. A burst of far values counts once, or a brief level would look usual."""
    bin_of, cauchy, _ = _bins()
    is_far = np.abs(distances) > FAR * CELLS_PER_SCALE
    is_like_the_last = np.abs(np.diff(distances, prepend=0)) < 2 * BUMP_GROWTH * np.abs(distances)
    is_counted = ~np.isnan(distances) & ~(is_far & is_like_the_last)
    bins = bin_of[distances[is_counted].astype(np.intp) + MAX_CELLS + 1]
    places = np.nonzero(is_counted)[0] * len(cauchy) + bins
    return np.bincount(places, minlength=len(distances) * len(cauchy)).reshape(len(distances), -1)


def _independence(distances: np.ndarray) -> np.ndarray:
    """(1 - r) / (1 + r). Distances are clipped, so that one large excursion is not drift."""
    counts = (~np.isnan(distances)).sum(axis=1)
    clipped = np.nan_to_num((distances / CELLS_PER_SCALE).clip(-DRIFT_CLIP, DRIFT_CLIP))
    neighbours = (clipped[:, 1:] * clipped[:, :-1]).sum(axis=1)
    correlation = neighbours / np.maximum((clipped**2).sum(axis=1), counts)
    beyond_chance = (correlation - 1 / np.sqrt(counts)).clip(min=0)
    return ((1 - beyond_chance) / (1 + beyond_chance)).clip(min=LEAST_INDEPENDENCE)


def _densities(cells: np.ndarray) -> np.ndarray:
    """By row and bin."""
    _, cauchy, bumps = _bins()
    starts = _cliffs(cells, MIN_LEVEL_RUNS) | _cliffs(_without_spikes(cells), MIN_LEVEL_RUNS + 1)
    seen = _histograms(cells - running_median(cells, starts, NOISE_REACH))
    independence = _independence(cells - running_median(cells, starts, DRIFT_REACH))
    density = np.einsum("rb,bc->rc", seen.astype(float), bumps) + UNSEEN_OUTLIERS * cauchy
    return density ** independence[:, None]


class Noise:
    """The density of each row's noise, up to a factor."""

    def __init__(self, cells: np.ndarray) -> None:
        blocks = np.array_split(cells, min(1 + cells.size // _VALUES_AT_A_TIME, len(cells)))
        self._by_bin = np.concatenate([_densities(block) for block in blocks])

    def density(self, rows: np.ndarray, span: int) -> np.ndarray:
        """For some rows, at each distance from ``-span`` to ``span`` cells."""
        middle = MAX_CELLS + 1
        return self._by_bin[rows][:, _bins()[0][middle - span : middle + span + 1]]
