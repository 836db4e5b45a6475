"""Each trait's rate ratio for being the cause of a later fix.

The model is a conditional Poisson regression. Commits are compared only within their project and
half-year, so that they have had a like time to be found out, with the days from each to the end of
the history as its exposure. The controls for size are the logarithms of the code lines added and
deleted and of the code files, the squares of the first and last, the logarithm of the files'
length, and the share of new files. Those for activity are the logarithm of the busiest file's
commits in the last 365 days, and whether any file has five earlier commits. ``hotspot`` is itself
activity, and is fitted without those two.

A standard error is the larger of the model's own and one clustered by project, or by month with
under ten projects. Intervals use Student's t on the clusters with an outcome. A quotient such as
``sped_up/bug`` treats its two ratios as independent.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cochange.common.progress import progress
from cochange.common.schemas import make_table
from perfmodel.regressions.risk.fixes import OUTCOMES
from perfmodel.regressions.risk.likelihoods import FEWEST, Estimate, StratumRates
from perfmodel.regressions.risk.ratios import (
    COLUMNS,
    RISK_BANDS,
    TRAITS,
    alarm_share,
    ratio_rows,
    shuffled,
)

MAIN_OUTCOMES = ("mended", "sped_up")
_BASELINES = ("bug", "edited")
_STRATUM_MONTHS = 6
_PROJECTS_TO_CLUSTER = 10  # with fewer, errors are clustered by month


def _controls(commits: pd.DataFrame, trait: str) -> np.ndarray:
    """Size, and activity unless that is the trait."""
    logged = ["added", "deleted", "lines_before", "recent_commits"]
    added, deleted, length, recent = np.log1p(commits[logged].fillna(0).to_numpy(float)).T
    files = np.log(commits["files"].to_numpy(float))
    columns = [added, added**2, deleted, files, files**2, length]
    columns.append(commits["new_files"] / commits["files"])
    if trait != "hotspot":
        columns += [recent, commits["established"]]
    return np.array(columns, float).T


def _fit(
    commits: pd.DataFrame, outcome: str, trait: str, shuffles: int, random: np.random.Generator
) -> tuple[Estimate, list[Estimate]]:
    """The estimate, and one for each shuffle. The commits are sorted by ``stratum``."""
    outcomes, has_trait = commits[outcome].to_numpy(bool), commits[trait].to_numpy(bool)
    strata, clusters = commits["stratum"].to_numpy(), commits["cluster"].to_numpy()
    freedom = len(np.unique(clusters[outcomes])) - 1
    fewest = min(flags.sum() for flags in (has_trait, ~has_trait, outcomes, ~outcomes))
    if fewest < FEWEST or freedom < 1:
        return Estimate(), []
    starts, exposure = np.unique(strata, return_index=True)[1], commits["days"].to_numpy(float)
    controls = _controls(commits, trait)
    controls -= controls.mean(axis=0)
    without_trait = StratumRates(outcomes, controls, starts, exposure)
    params = without_trait.peak(np.zeros(controls.shape[1]))
    design = np.asfortranarray(np.column_stack([controls, has_trait]))

    def estimate(outcomes: np.ndarray) -> Estimate:
        model = StratumRates(outcomes, design, starts, exposure)
        return model.estimate(np.append(params, 0), clusters)._replace(freedom=freedom)

    ranks = pd.Series(without_trait.expected(params)).groupby(strata).rank(pct=True).to_numpy()
    bands = strata * RISK_BANDS + np.ceil(ranks * RISK_BANDS)
    rounds = progress(range(shuffles), what="Shuffling", unit="rounds")
    return estimate(outcomes), [estimate(shuffled(outcomes, bands, random)) for _ in rounds]


def _quotient(above: Estimate, below: Estimate) -> Estimate:
    """One ratio divided by another, taken to be independent."""
    error = np.hypot(above.error, below.error)
    return Estimate(above.log_ratio - below.log_ratio, error, min(above.freedom, below.freedom))


def study_fixes(
    commits: pd.DataFrame, outcomes: Sequence[str] = OUTCOMES, *, shuffles: int = 0, seed: int = 0
) -> pd.DataFrame:
    """The rows of `regression_risk` for ``Traced.commits``, of one project or of many."""
    by_project = commits["project"].nunique() >= _PROJECTS_TO_CLUSTER
    commits = commits.assign(
        stratum=commits.groupby(["project", commits["month"] // _STRATUM_MONTHS]).ngroup(),
        cluster=commits.groupby(["project"] if by_project else ["project", "month"]).ngroup(),
    ).sort_values("stratum", kind="stable")
    random = np.random.default_rng(seed)
    estimates, tables = {}, []
    for outcome in outcomes:
        # A stratum without an outcome says nothing of who gets one.
        own = commits[commits.groupby("stratum")[outcome].transform("any")]
        rounds = shuffles if outcome in MAIN_OUTCOMES else 0
        with threadpool_limits(1):  # the matrices are too narrow for threads to pay
            fits = [_fit(own, outcome, trait, rounds, random) for trait in TRAITS]
        estimates[outcome] = [estimate for estimate, _ in fits]
        rows = ratio_rows(outcome, estimates[outcome]).assign(
            shuffled_alarms=[alarm_share(others) for _, others in fits],
            commits=len(own),
            with_trait=own[list(TRAITS)].sum().to_numpy(),
            with_outcome=own[outcome].sum(),
        )
        tables.append(rows)
    for baseline in filter(estimates.__contains__, _BASELINES):
        for outcome in filter(estimates.__contains__, MAIN_OUTCOMES):
            quotients = list(map(_quotient, estimates[outcome], estimates[baseline]))
            tables.append(ratio_rows(f"{outcome}/{baseline}", quotients))
    return make_table(COLUMNS, pd.concat(tables).reindex(columns=list(COLUMNS)))
