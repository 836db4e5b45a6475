"""Spearman's rank correlation, raw or with controls held fixed, and a valid permutation test.

To hold the controls fixed, the ranks of both sides are regressed on the ranks of the controls.
With x and y the two residuals,

    rho = Σ xy / √(Σ x² · Σ y²)

Without controls the regression only takes out the mean, and rho is Spearman's.

Two things make the textbook test of this reject too often when one variable drives both sides.
Ranks bend near their ends, so a straight line leaves some of the driver in both residuals: we fit
a curve (`basis_of`). And both residuals are then small for the same units, which no shuffle
reproduces: we studentize the statistic, so that what is compared with the shuffles is

    t = |Σ xy| / √(Σ x²y²)
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts on first use

from cochange.common.defaults import ALPHA

POWER = 0.8

_UNITS_FOR_A_TERM = 4
_CELLS_AT_ONCE = 2**21  # shuffles are made in batches of about this many numbers
_POWER_ITERATIONS = 20
_TIE = 1e-12  # values that differ by less than this part are equal but for rounding
_NEGLIGIBLE = 1e-9
_NEARLY_ONE = 1 - 1e-12  # Fisher's z is infinite at 1


class RankTest(NamedTuple):
    """A correlation, its 95% interval and its p-value. All are NaN if either side does not vary."""

    rho: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def basis_of(controls: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span a constant and a curve in each column of ``controls``.

    The curve's terms are the ranks, their normal scores and their squares. The last two are used
    only when there are enough units for them.
    """
    units, count = controls.shape
    ranks = np.reshape([_ranks(column) for column in controls.T], (count, units)).T
    terms = [ranks, scipy.special.ndtri(ranks + 0.5), ranks**2]
    affordable = units // (_UNITS_FOR_A_TERM * max(count, 1)) - 1
    design = np.column_stack([np.ones(units), *terms[: max(1, affordable)]])
    vectors, singular_values, _ = np.linalg.svd(design, full_matrices=False)
    return vectors[:, singular_values > _NEGLIGIBLE * singular_values[0]]


def fitted_terms(basis: np.ndarray) -> int:
    """How many terms a basis holds fixed, apart from the constant."""
    return basis.shape[1] - 1


def rank_test(
    x: np.ndarray, y: np.ndarray, basis: np.ndarray, *, permutations: int, seed: int
) -> RankTest:
    """The correlation of what ``basis`` leaves of the ranks, with a two-sided permutation test."""
    x = _residuals(_ranks(x), basis)
    y = _residuals(_ranks(y), basis)
    if min(x @ x, y @ y) < _NEGLIGIBLE:
        return RankTest()
    rho = float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -1, 1))
    p_value = _permutation_p_value(x, y, basis, permutations=permutations, seed=seed)
    low, high = _interval(rho, units=len(y), terms=fitted_terms(basis))
    return RankTest(rho, low, high, p_value)


def detectable(units: int, terms: int, tests: int) -> float:
    """The weakest correlation, in one of ``tests`` measures, found with probability `POWER`.

    It solves atanh(rho) = (z of the corrected level + z of the power) × standard error. The
    standard error depends a little on rho, so the equation is iterated.
    """
    standard_errors = scipy.special.ndtri(1 - ALPHA / 2 / tests) + scipy.special.ndtri(POWER)
    rho = 0.5
    for _ in range(_POWER_ITERATIONS):
        rho = float(np.tanh(standard_errors * _standard_error(rho, units, terms)))
    return rho


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks between -0.5 and 0.5. Unlike SciPy's, values equal but for rounding share theirs."""
    ordered = np.sort(values)
    slack = np.where(np.isfinite(values), _TIE * np.abs(values), 0)
    below = np.searchsorted(ordered, values - slack)
    up_to = np.searchsorted(ordered, values + slack, side="right")
    return (below + up_to) / (2 * len(values)) - 0.5


def _residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What a least-squares fit to the basis leaves of a vector, or of each row of a matrix."""
    return values - (values @ basis) @ basis.T


def _studentized(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The statistic t, for ``y`` or for each of its rows."""
    variance = np.maximum(y**2 @ x**2, np.finfo(float).tiny)
    return np.abs(y @ x) / np.sqrt(variance)


def _permutation_p_value(
    x: np.ndarray, y: np.ndarray, basis: np.ndarray, *, permutations: int, seed: int
) -> float:
    """The share of shuffles, the observed order among them, whose t is at least the observed one.

    The residuals ``y`` are shuffled and the controls taken out again, as Freedman and Lane do.
    """
    random = np.random.default_rng(seed)
    observed = _studentized(x, y) * (1 - _NEGLIGIBLE)  # so that rounding cannot hide a tie
    batch = max(1, _CELLS_AT_ONCE // len(y))
    as_large = 0
    for done in range(0, permutations, batch):
        copies = np.broadcast_to(y, (min(batch, permutations - done), len(y)))
        shuffled = _residuals(random.permuted(copies, axis=1), basis)
        as_large += int((_studentized(x, shuffled) >= observed).sum())
    return (as_large + 1) / (permutations + 1)


def _interval(rho: float, *, units: int, terms: int) -> tuple[float, float]:
    """The 95% interval, from Fisher's z = atanh(rho)."""
    z = np.arctanh(np.clip(rho, -_NEARLY_ONE, _NEARLY_ONE))
    margin = scipy.special.ndtri(1 - ALPHA / 2) * _standard_error(rho, units, terms)
    low, high = np.tanh(z + np.array([-margin, margin]))
    return min(float(low), rho), max(float(high), rho)


def _standard_error(rho: float, units: int, terms: int) -> float:
    """That of Fisher's z: Bonett and Wright's form, less a unit for each term held fixed."""
    return float(np.sqrt((1 + rho**2 / 2) / (units - 3 - terms)))
