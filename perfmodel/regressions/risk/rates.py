"""Fitting commits' rates to outcomes that are known only for whole ranges.

Commit i has the rate λ(i) = exp(x(i) · β). A range with the total rate Λ has an outcome with
probability p = 1 − exp(−Λ). With g = Σ λ(i) x(i) over the range's commits, and y for its outcome::

    score        (y − p) / p × g
    information  (1 − p) / p × g gᵀ

Fisher scoring climbs the likelihood with these. With one commit in each range, this is the ordinary
binomial regression with the complementary log-log link.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_MOST_ITERATIONS = 100
_MOST_HALVINGS = 30
_CONVERGED = 1e-9  # gain in log-likelihood
_LOG_RATE_LIMIT = 30  # keeps exp finite while a coefficient runs away
_BLOCK = 10  # neighbouring ranges, which may share a cause


class Fit(NamedTuple):
    """The coefficients, their standard errors, and each range's total rate."""

    coefficients: np.ndarray
    errors: np.ndarray
    range_rates: np.ndarray


class _Point(NamedTuple):
    log_likelihood: float
    range_rates: np.ndarray
    scores: np.ndarray  # a row for each range
    information: np.ndarray


def _evaluate(
    coefficients: np.ndarray, design: np.ndarray, starts: np.ndarray, outcomes: np.ndarray
) -> _Point:
    rates = np.exp((design @ coefficients).clip(-_LOG_RATE_LIMIT, _LOG_RATE_LIMIT))
    totals = np.add.reduceat(rates, starts)
    gradients = np.add.reduceat(rates[:, None] * design, starts)
    chances = -np.expm1(-totals)
    return _Point(
        log_likelihood=np.where(outcomes, np.log(chances), -totals).sum(),
        range_rates=totals,
        scores=((outcomes - chances) / chances)[:, None] * gradients,
        information=(gradients.T * (np.exp(-totals) / chances)) @ gradients,
    )


def fit_rates(design: np.ndarray, starts: np.ndarray, outcomes: np.ndarray) -> Fit:
    """The maximum-likelihood fit.

    ``design`` has a row for each commit, and ones in its first column. ``starts`` gives the row at
    which each range starts. An error is the larger of the model's own and a robust one.
    """
    coefficients = np.zeros(design.shape[1])
    coefficients[0] = np.log(outcomes.sum() / len(design))
    point = _evaluate(coefficients, design, starts, outcomes)
    for _ in range(_MOST_ITERATIONS):
        step = np.linalg.pinv(point.information, hermitian=True) @ point.scores.sum(axis=0)
        for _ in range(_MOST_HALVINGS):
            tried = _evaluate(coefficients + step, design, starts, outcomes)
            if tried.log_likelihood >= point.log_likelihood:
                break
            step /= 2
        gain = tried.log_likelihood - point.log_likelihood
        coefficients += step
        point = tried
        if gain < _CONVERGED:
            break

    covariance = np.linalg.pinv(point.information, hermitian=True)
    block_scores = np.add.reduceat(point.scores, np.arange(0, len(starts), _BLOCK))
    robust_variances = ((block_scores @ covariance) ** 2).sum(axis=0)
    errors = np.sqrt(np.maximum(np.diag(covariance), robust_variances))
    return Fit(coefficients, errors, point.range_rates)
