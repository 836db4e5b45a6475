"""Each trait's rate ratio in one cohort, for its real outcomes and for shuffled ones."""

from __future__ import annotations

import numpy as np

from cochange.common.progress import progress
from perfmodel.regressions.risk.ranges import Cohort
from perfmodel.regressions.risk.rates import fit_rates
from perfmodel.regressions.risk.traits import TRAITS

FEWEST = 10  # ranges with each outcome, and commits with and without a trait
_PERIODS = 3
_STRATA = 10
_RUNAWAY_ERROR = 10  # on the log scale: the likelihood has no peak


class Estimator:
    """The fits for one outcome, over the ranges in which it is known."""

    def __init__(self, cohort: Cohort, outcome: str) -> None:
        ranges = cohort.ranges[cohort.ranges[outcome].notna()]
        commits = cohort.commits[cohort.commits["range"].isin(ranges["range"])]
        self.outcomes = ranges[outcome].to_numpy(bool)
        self.traits = commits[list(TRAITS)].to_numpy(bool)
        self._starts = np.searchsorted(commits["range"], ranges["range"])
        position = np.searchsorted(ranges["range"], commits["range"])
        period = position * _PERIODS // max(len(ranges), 1)
        self._controls = np.column_stack(
            [
                np.ones(len(commits)),
                np.log1p(commits["lines"]),
                np.log(commits["files"]),
                np.log(ranges["benchmarks"].to_numpy()[position]),
                *(period == later for later in range(1, _PERIODS)),
            ]
        )

    @property
    def has_enough_outcomes(self) -> bool:
        """Whether any fit is worth making."""
        return min(self.outcomes.sum(), (~self.outcomes).sum()) >= FEWEST

    def estimates(self, outcomes: np.ndarray | None = None) -> np.ndarray:
        """Two rows, with a column for each trait: the log rate ratio, and its standard error."""
        outcomes = self.outcomes if outcomes is None else outcomes
        found = np.full((2, len(TRAITS)), np.nan)
        for column, trait in enumerate(self.traits.T):
            if not self.has_enough_outcomes or min(trait.sum(), (~trait).sum()) < FEWEST:
                continue
            design = np.column_stack([self._controls, trait])
            if np.linalg.matrix_rank(design) == np.linalg.matrix_rank(self._controls):
                continue  # the trait only repeats the controls
            fit = fit_rates(design, self._starts, outcomes)
            if fit.errors[-1] < _RUNAWAY_ERROR and abs(fit.coefficients[-1]) < _RUNAWAY_ERROR:
                found[:, column] = fit.coefficients[-1], fit.errors[-1]
        return found

    def shuffled(self, shuffles: int, random: np.random.Generator) -> np.ndarray:
        """`estimates` for each shuffle of the outcomes among ranges of like risk.

        That keeps what size explains, and breaks any tie to the traits.
        """
        found = np.full((shuffles, 2, len(TRAITS)), np.nan)
        if not self.has_enough_outcomes:
            return found
        risks = fit_rates(self._controls, self._starts, self.outcomes).range_rates
        strata = np.array_split(np.argsort(risks.round(9), kind="stable"), _STRATA)
        for shuffle in progress(range(shuffles), what="Shuffling", unit="rounds"):
            outcomes = self.outcomes.copy()
            for stratum in strata:
                outcomes[stratum] = random.permutation(outcomes[stratum])
            found[shuffle] = self.estimates(outcomes)
        return found
