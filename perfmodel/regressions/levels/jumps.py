"""The probability that a noisy series changes its level, at each of its values.

The model
---------
A series of log times sits at one level, and now and then jumps to another::

    value[t] = level[t] + noise[t]
    level[t] = level[t - 1]      with probability 1 - prior[t]
             = any other level   with probability prior[t]

The new level is spread evenly over a width of `USUAL_JUMP`, and the noise has the density that
`noise` learns. With values and levels rounded to cells, this is a hidden Markov chain. The
forward-backward algorithm gives the exact probability of a jump at each value, summed over all
other jumps and levels, in time values × levels. Many series take each step of it together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from perfmodel.regressions.levels.gaps import Gaps
from perfmodel.regressions.levels.noise import CELLS_PER_SCALE, MAX_CELLS, Noise, noise_scales

USUAL_JUMP = 0.5  # in log seconds
USUAL_JUMP_IN_SCALES = 12.0  # the same for a noisy series, in which only large jumps can show
LARGEST_PRIOR = 0.8
_STATES_AT_A_TIME = 16_000  # series × levels; so many fit the processor's cache


def forward_backward(
    fit: Callable[[int], np.ndarray], prior: np.ndarray, per_level: np.ndarray
) -> np.ndarray:
    """The probability of a jump just before each value. It and ``prior`` are by time and series.

    ``fit(t)`` is the density of the values at ``t``, by level and series. It leaves out the series
    that have ended, which come last. ``per_level`` is the chance that a jump ends at one level.
    """
    stay, arrive = 1 - prior, prior * per_level
    likelihood = np.ones(prior.shape)  # of each value, given those before it
    belief = np.ones(fit(0).shape)
    for at in range(len(prior)):
        density = fit(at)
        going = density.shape[1]
        belief = belief[:, :going]
        belief *= stay[at, :going] / likelihood[at - 1, :going]
        belief += arrive[at, :going]
        belief *= density
        likelihood[at, :going] = belief.sum(axis=0)

    stay, arrive = stay / likelihood, arrive / likelihood
    jump = np.zeros(prior.shape)
    futures = np.ones(fit(0).shape)  # how well each level explains the values after this one
    for at in range(len(prior) - 1, 0, -1):
        density = fit(at)
        going = density.shape[1]
        future = futures[:, :going]
        future *= density
        jump[at, :going] = arrive[at, :going] * future.sum(axis=0)
        future *= stay[at, :going]
        future += jump[at, :going]
    return jump


def _possible_levels(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All rows' levels in one array, and how many each has.

    A level is possible at or next to the median of three neighbours. Anywhere else it would
    explain no run of values.
    """
    first, second, third = cells[:, :-2], cells[:, 1:-1], cells[:, 2:]
    medians = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    medians.sort()
    is_new = np.diff(medians, prepend=-1) > 0
    width = MAX_CELLS + 3
    keys = np.nonzero(is_new)[0] * width + medians[is_new].astype(np.intp)
    rows, levels = np.divmod(np.unique(keys[:, None] + np.arange(3)), width)
    return levels - 1, np.bincount(rows)


class Chains:
    """The model of each row of log times, which has three values or more and NaN in its gaps."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.gaps = Gaps(values)
        closed = self.gaps.closed(values)
        heights = closed - np.nanmin(closed, axis=1, keepdims=True)
        scales = noise_scales(closed)
        cell = np.maximum(scales / CELLS_PER_SCALE, np.nanmax(heights, axis=1) / MAX_CELLS)
        cells = np.round(heights / cell[:, None])
        self._per_level = cell / np.maximum(USUAL_JUMP, USUAL_JUMP_IN_SCALES * scales)
        self._noise = Noise(cells)
        self._levels, self._level_counts = _possible_levels(cells)
        self._cells = np.nan_to_num(cells).astype(np.intp)

    def jumps(self, prior: np.ndarray | float) -> np.ndarray:
        """The probability of a jump between each value and the one before it.

        The ``prior`` of a missing value passes to the next one, so that a jump in a gap shows at
        the gap's end.
        """
        summed = self.gaps.closed(np.broadcast_to(prior, self.values.shape).cumsum(axis=1))
        own_prior = np.nan_to_num(np.diff(summed, prepend=summed[:, :1])).clip(0, LARGEST_PRIOR)
        jumps = np.zeros(self.values.shape)
        for rows in self._batches():
            length = self.gaps.counts[rows[0]]
            by_time = own_prior[rows, :length].T.copy()
            found = forward_backward(self._fit(rows), by_time, self._per_level[rows])
            jumps[rows, :length] = found.T
        return self.gaps.opened(jumps, fill=0.0)

    def _batches(self) -> Iterator[np.ndarray]:
        """Rows with about as many levels as each other, the longest first."""
        left = np.argsort(-self._level_counts, kind="stable")
        while len(left):
            counts = self._level_counts[left[: _STATES_AT_A_TIME // self._level_counts[left[0]]]]
            rows, left = np.split(left, [(2 * counts >= counts[0]).sum()])
            yield rows[np.argsort(-self.gaps.counts[rows], kind="stable")]

    def _fit(self, rows: np.ndarray) -> Callable[[int], np.ndarray]:
        """What `forward_backward` takes: a look-up in the rows' densities, laid end to end."""
        cells = self._cells[rows]
        span = int(cells.max()) + 1
        densities = np.append(self._noise.density(rows, span), 0.0)
        places = (cells + span + (2 * span + 1) * np.arange(len(rows))[:, None]).T.copy()
        counts = self._level_counts[rows]
        nth = np.arange(counts.max())[:, None]
        own = self._levels.take(self._level_counts.cumsum()[rows] - counts + nth, mode="clip")
        levels = np.where(nth < counts, own, -len(densities))  # a level that is none finds the 0
        going = np.searchsorted(-self.gaps.counts[rows], -np.arange(len(places))).tolist()
        return lambda at: densities.take(
            places[at, : going[at]] - levels[:, : going[at]], mode="clip"
        )
