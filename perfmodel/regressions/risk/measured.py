"""Each trait's rate ratio for the steps that benchmarks saw, in one project or pooled.

Nobody knows which commit of a range caused its regression, so a range escapes only if all of its
commits do: it has one with the probability 1 - exp(-the sum of its commits' rates).

The controls are the logarithms of the code lines changed (plus one), of the code files and of the
benchmarks measured at both ends, and a level for each third of the ranges in time. Errors are
clustered by ten neighbouring ranges where that makes them larger. Projects are pooled with
DerSimonian and Laird's random effects.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from statsmodels.stats.meta_analysis import combine_effects
from threadpoolctl import threadpool_limits

from cochange.common.progress import progress
from cochange.common.schemas import make_table
from perfmodel.regressions.risk.likelihoods import FEWEST, Estimate, RangeRates
from perfmodel.regressions.risk.ranges import Cohort
from perfmodel.regressions.risk.ratios import (
    COLUMNS,
    RISK_BANDS,
    TRAITS,
    alarm_share,
    ratio_rows,
    shuffled,
)

OUTCOMES = ("slower", "confirmed", "faster", "unfiltered")
POOLED = "pooled"
_COUNTS = ("commits", "with_trait", "ranges", "with_outcome")
_PERIODS = 3
_BLOCK = 10  # neighbouring ranges, which may share a cause


class _Findings(NamedTuple):
    """For one outcome and one trait."""

    estimate: Estimate
    shuffled: list[Estimate]
    counts: np.ndarray  # see _COUNTS


class _Fits:
    """The fits for one outcome, over the ranges in which it is known."""

    def __init__(self, cohort: Cohort, outcome: str) -> None:
        ranges = cohort.ranges[cohort.ranges[outcome].notna()]
        self._commits = commits = cohort.commits[cohort.commits["range"].isin(ranges["range"])]
        self._outcomes = ranges[outcome].to_numpy(bool)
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

    @cached_property
    def _without_trait(self) -> tuple[np.ndarray, np.ndarray]:
        """The controls' own coefficients, and each range's band of risk under them."""
        model = RangeRates(self._outcomes, self._controls, self._starts)
        start = np.zeros(self._controls.shape[1])
        start[0] = np.log(self._outcomes.sum() / len(self._controls))
        params = model.peak(start)
        risks = pd.Series(np.add.reduceat(model.rates(params), self._starts)).round(9)
        return params, (risks.rank(method="first").to_numpy() - 1) * RISK_BANDS // len(risks)

    def findings(self, trait: str, shuffles: int, random: np.random.Generator) -> _Findings:
        has_trait, outcomes = self._commits[trait].to_numpy(bool), self._outcomes
        counts = np.array([len(has_trait), has_trait.sum(), len(outcomes), outcomes.sum()])
        if min(flags.sum() for flags in (has_trait, ~has_trait, outcomes, ~outcomes)) < FEWEST:
            return _Findings(Estimate(), [Estimate()] * shuffles, counts)
        params, bands = self._without_trait
        design = np.column_stack([self._controls, has_trait])
        start, blocks = np.append(params, 0), np.arange(len(outcomes)) // _BLOCK

        def estimate(outcomes: np.ndarray) -> Estimate:
            return RangeRates(outcomes, design, self._starts).estimate(start, blocks)

        rounds = progress(range(shuffles), what="Shuffling", unit="rounds")
        others = [estimate(shuffled(outcomes, bands, random)) for _ in rounds]
        return _Findings(estimate(outcomes), others, counts)


def pool(estimates: Sequence[Estimate]) -> Estimate:
    """DerSimonian and Laird's random-effects mean. Missing estimates are left out."""
    known = [estimate for estimate in estimates if not np.isnan(estimate.log_ratio)]
    if len(known) < 2:
        return known[0] if known else Estimate()
    log_ratios, errors, _ = np.transpose(known)
    with np.errstate(all="ignore"):  # statsmodels lets the variance between projects go below 0
        pooled = combine_effects(log_ratios, errors**2, method_re="dl")
    if pooled.tau2 > 0:
        return Estimate(pooled.mean_effect_re, pooled.sd_eff_w_re)
    return Estimate(pooled.mean_effect_fe, pooled.sd_eff_w_fe)


def _pooled(projects: Sequence[_Findings]) -> _Findings:
    estimates, shuffles, _ = zip(*projects, strict=True)
    counts = [found.counts * ~np.isnan(found.estimate.log_ratio) for found in projects]
    others = [pool(one) for one in zip(*shuffles, strict=True)]
    return _Findings(pool(estimates), others, np.sum(counts, axis=0))


def _rows(project: str, outcome: str, by_trait: Sequence[_Findings]) -> pd.DataFrame:
    estimates, shuffles, counts = zip(*by_trait, strict=True)
    return ratio_rows(outcome, estimates).assign(
        project=project,
        shuffled_alarms=list(map(alarm_share, shuffles)),
        **dict(zip(_COUNTS, np.transpose(counts), strict=True)),
    )


def study_cohorts(
    cohorts: Mapping[str, Cohort], *, shuffles: int = 200, seed: int = 0
) -> pd.DataFrame:
    """The rows of `regression_risk` for each ``project``, and for `POOLED` if there are several."""
    random = np.random.default_rng(seed)
    tables = []
    for outcome in OUTCOMES:
        rounds = shuffles if outcome == "slower" else 0
        fits = {
            project: _Fits(cohort, outcome)
            for project, cohort in cohorts.items()
            if outcome == "slower" or cohort.ranges[outcome].notna().any()
        }
        with threadpool_limits(1):  # the matrices are too small for threads to pay
            found = {
                project: [own.findings(trait, rounds, random) for trait in TRAITS]
                for project, own in fits.items()
            }
        if len(found) > 1:
            found[POOLED] = [_pooled(projects) for projects in zip(*found.values(), strict=True)]
        tables += [_rows(project, outcome, by_trait) for project, by_trait in found.items()]
    return make_table({"project": "str", **COLUMNS}, pd.concat(tables))
