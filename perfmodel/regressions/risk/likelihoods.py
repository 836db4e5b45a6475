"""Two models of the rate at which commits have an outcome, for statsmodels to fit.

In both, commit i has the rate λ(i) = exp(x(i) · β), and the commits come sorted into groups.
"""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
from statsmodels.base.model import LikelihoodModel
from statsmodels.stats.sandwich_covariance import cov_cluster
from statsmodels.tools.sm_exceptions import ConvergenceWarning

FEWEST = 10  # units with and without an outcome, and commits with and without a trait
_LOG_RATE_LIMIT = 30  # keeps exp finite while a coefficient runs away
_RUNAWAY = 8  # a coefficient or an error beyond this: the likelihood has no peak


class Estimate(NamedTuple):
    """A trait's log rate ratio, its standard error, and the degrees of freedom of that."""

    log_ratio: float = np.nan
    error: float = np.nan
    freedom: float = np.inf


class _Point(NamedTuple):
    log_likelihood: float
    score: np.ndarray
    information: np.ndarray


class _Rates(LikelihoodModel):
    """``design`` has a row for each commit, and ``starts`` the row at which each group starts."""

    small_sample_correction: bool

    def __init__(self, outcomes: np.ndarray, design: np.ndarray, starts: np.ndarray) -> None:
        super().__init__(outcomes.astype(float))
        self.design, self.starts = design, starts
        self._last: tuple[bytes, _Point] | None = None

    def _evaluate(self, params: np.ndarray) -> _Point:
        raise NotImplementedError

    def score_obs(self, params: np.ndarray) -> np.ndarray:
        """Each outcome's part of the score."""
        raise NotImplementedError

    def _at(self, params: np.ndarray) -> _Point:
        if self._last is None or self._last[0] != params.tobytes():
            self._last = params.tobytes(), self._evaluate(params)
        return self._last[1]

    def loglike(self, params: np.ndarray) -> float:
        return self._at(params).log_likelihood

    def score(self, params: np.ndarray) -> np.ndarray:
        return self._at(params).score

    def hessian(self, params: np.ndarray) -> np.ndarray:
        return -self._at(params).information

    def rates(self, params: np.ndarray) -> np.ndarray:
        """Each commit's λ."""
        return np.exp((self.design @ params).clip(-_LOG_RATE_LIMIT, _LOG_RATE_LIMIT))

    def peak(self, start: np.ndarray) -> np.ndarray:
        """The likeliest β. A trust region copes with controls that are constant or run away."""
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            options = {"min_method": "trust-exact", "gtol": 1e-4 / len(self.endog)}
            return self.fit(start, "minimize", disp=False, skip_hessian=True, **options).params

    def estimate(self, start: np.ndarray, clusters: np.ndarray) -> Estimate:
        """The last coefficient. Its error is the larger of the model's own and a clustered one."""
        params = self.peak(start)
        information = -self.hessian(params)
        if np.linalg.matrix_rank(information) == np.linalg.matrix_rank(information[:-1, :-1]):
            return Estimate()  # the trait only repeats the controls
        own = np.linalg.pinv(information, hermitian=True)
        scores = self.score_obs(params)
        clustered = cov_cluster((scores, own), clusters, self.small_sample_correction)
        error = np.sqrt(max(own[-1, -1], clustered[-1, -1]))
        return Estimate(params[-1], error) if max(abs(params[-1]), error) < _RUNAWAY else Estimate()


class RangeRates(_Rates):
    """Outcomes that are known only for whole ranges of commits.

    A range with the total rate Λ has an outcome with probability p = 1 − exp(−Λ). With
    g = Σ λ(i) x(i) over the range's commits, and y for its outcome::

        score        (y − p) / p × g
        information  (1 − p) / p × g gᵀ

    With one commit in each range, this is binomial regression with the complementary log-log link.
    """

    small_sample_correction = False

    def _sums(self, params: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Λ, p and g."""
        rates = self.rates(params)
        totals = np.add.reduceat(rates, self.starts)
        return (
            totals,
            -np.expm1(-totals),
            np.add.reduceat(rates[:, None] * self.design, self.starts),
        )

    def _evaluate(self, params: np.ndarray) -> _Point:
        totals, chances, gradients = self._sums(params)
        return _Point(
            log_likelihood=np.where(self.endog, np.log(chances), -totals).sum(),
            score=(self.endog / chances - 1) @ gradients,
            information=(gradients.T * (np.exp(-totals) / chances)) @ gradients,
        )

    def score_obs(self, params: np.ndarray) -> np.ndarray:
        _, chances, gradients = self._sums(params)
        return (self.endog / chances - 1)[:, None] * gradients


class StratumRates(_Rates):
    """Conditional Poisson regression: a Poisson regression with a free level for each stratum.

    A stratum's outcomes fall on its commits in proportion to λ × exposure, which gives each the
    expected number μ. With d for x less its stratum's mean, weighted by μ::

        score        (y − μ) d
        information  μ d dᵀ

    statsmodels' own ``ConditionalPoisson`` has no clustered errors, and loops over the strata.
    """

    small_sample_correction = True

    def __init__(
        self, outcomes: np.ndarray, design: np.ndarray, starts: np.ndarray, exposure: np.ndarray
    ) -> None:
        super().__init__(outcomes, design, starts)
        self._exposure = exposure
        self._sizes = np.diff(starts, append=len(design))
        self._totals = np.add.reduceat(self.endog, starts)

    def expected(self, params: np.ndarray) -> np.ndarray:
        """Each commit's μ. Every stratum must have an outcome."""
        weights = self.rates(params) * self._exposure
        return weights * np.repeat(
            self._totals / np.add.reduceat(weights, self.starts), self._sizes
        )

    def _evaluate(self, params: np.ndarray) -> _Point:
        expected = self.expected(params)
        weighted = self.design * expected[:, None]
        sums = np.add.reduceat(weighted, self.starts)
        return _Point(
            log_likelihood=np.log(expected[self.endog > 0]).sum(),
            score=(self.endog - expected) @ self.design,
            information=weighted.T @ self.design - (sums.T / self._totals) @ sums,
        )

    def score_obs(self, params: np.ndarray) -> np.ndarray:
        expected = self.expected(params)
        means = (
            np.add.reduceat(self.design * expected[:, None], self.starts) / self._totals[:, None]
        )
        deviations = self.design - np.repeat(means, self._sizes, axis=0)
        return (self.endog - expected)[:, None] * deviations
