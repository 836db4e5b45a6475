"""Spearman's rank correlation, raw or with other variables held fixed, and a permutation test that stays valid then.

Two things make the textbook partial Spearman test reject too often when one variable drives both sides. Ranks bend
near their ends, so a straight line leaves some of the driver in both residuals: we fit a curve. And both residuals are
then small for the same units, which no shuffle reproduces: we studentize the statistic.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from cochange.common.defaults import ALPHA

POWER = 0.8
_UNITS_FOR_A_TERM = 4
_NOTHING_LEFT = 1e-9
_CELLS_AT_ONCE = 2**21


class RankTest(NamedTuple):
    """All NaN if either side does not vary."""

    rho: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks between -0.5 and 0.5. Values that are equal but for rounding share theirs."""
    ordered, slack = np.sort(values), np.where(np.isfinite(values), 1e-12 * np.abs(values), 0)
    below, up_to = (
        np.searchsorted(ordered, values - slack),
        np.searchsorted(ordered, values + slack, "right"),
    )
    return (below + up_to) / (2 * len(values)) - 0.5


def basis_of(controls: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span a constant and a curve in each control, with more terms for more units."""
    units, count = controls.shape
    ranks = np.reshape([_ranks(column) for column in controls.T], (count, units)).T
    terms = [ranks, special.ndtri(ranks + 0.5), ranks**2][
        : max(1, units // (_UNITS_FOR_A_TERM * max(count, 1)) - 1)
    ]
    vectors, sizes, _ = np.linalg.svd(
        np.column_stack([np.ones(units), *terms]), full_matrices=False
    )
    return vectors[:, sizes > 1e-9 * sizes[0]]


def _standard_error(rho: float, units: int, terms: int) -> float:
    """Of Fisher's z for a rank correlation: Bonett and Wright's form, less a unit for each term held fixed."""
    return float(np.sqrt((1 + rho**2 / 2) / (units - 3 - terms)))


def rank_test(
    x: np.ndarray, y: np.ndarray, basis: np.ndarray, *, permutations: int, seed: int
) -> RankTest:
    """The correlation of what ``basis`` leaves of the ranks, its 95% interval, and a two-sided permutation p-value.

    The residuals of ``y`` are shuffled and the controls taken out again each time, as Freedman and Lane do.
    """

    def left(values: np.ndarray) -> np.ndarray:
        return values - (values @ basis) @ basis.T

    def studentized(values: np.ndarray) -> np.ndarray:
        return np.abs(values @ x) / np.sqrt(np.maximum(values**2 @ x**2, np.finfo(float).tiny))

    x, y = left(_ranks(x)), left(_ranks(y))
    if min(x @ x, y @ y) < _NOTHING_LEFT:
        return RankTest()
    rho = float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -1, 1))
    random, observed, as_large = np.random.default_rng(seed), studentized(y) * (1 - 1e-9), 0
    step = max(1, _CELLS_AT_ONCE // len(y))
    for done in range(0, permutations, step):
        shuffled = random.permuted(
            np.broadcast_to(y, (min(step, permutations - done), len(y))), axis=1
        )
        as_large += int((studentized(left(shuffled)) >= observed).sum())
    reach = special.ndtri(1 - ALPHA / 2) * _standard_error(rho, len(y), basis.shape[1] - 1)
    low, high = np.tanh(np.arctanh(np.clip(rho, -1 + 1e-12, 1 - 1e-12)) + np.array([-reach, reach]))
    return RankTest(
        rho, min(float(low), rho), max(float(high), rho), (as_large + 1) / (permutations + 1)
    )


def detectable(units: int, terms: int, tests: int) -> float:
    """The weakest correlation, in one of ``tests`` measures, that is found with probability `POWER`."""
    needed = special.ndtri(1 - ALPHA / 2 / tests) + special.ndtri(POWER)
    rho = 0.5
    for _ in range(20):
        rho = float(np.tanh(needed * _standard_error(rho, units, terms)))
    return rho
