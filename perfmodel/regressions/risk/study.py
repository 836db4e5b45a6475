"""The study as one table, for one project or several."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cochange.common.errors import require_at_least
from cochange.common.notes import note, warn
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.history import HistorySource, as_history
from perfmodel.regressions.inputs import ResultsSource, as_table
from perfmodel.regressions.risk.estimates import FEWEST, Estimator
from perfmodel.regressions.risk.pooling import p_values, pool, ratio_columns
from perfmodel.regressions.risk.ranges import Cohort, gather_cohort
from perfmodel.regressions.risk.traits import TRAITS

OUTCOMES = ("slower", "confirmed", "faster", "unfiltered")
POOLED = "pooled"
COLUMNS = {
    "outcome": "str",
    "trait": "str",
    **dict.fromkeys(["rate_ratio", "low", "high", "p_value", "p_holm"], "float64"),
    "shuffled_alarms": "float64",
    **dict.fromkeys(["commits", "with_trait", "ranges", "with_outcome"], "int64"),
}
_COUNTS = list(COLUMNS)[-4:]
_ALPHA = 0.05


@public
def regression_risk(
    results: ResultsSource,
    history: HistorySource,
    *,
    environment: str | None = None,
    shuffles: int = 200,
    seed: int = 0,
) -> pd.DataFrame:
    """Test whether four traits of a commit go with causing a regression, size aside.

    The traits are editing a ``hotspot``, a file with ``fragmented`` ownership or one that is
    ``unfamiliar`` to the author, and a ``missing_partner`` file. Each is judged from earlier
    commits alone. The result shows association, and not cause.

    Parameters
    ----------
    results
        What `read_results` takes or returns.
    history
        The measured project, or its whole History with line counts.
    environment
        Whose results to study. By default, the one with the most measured commits.
    shuffles
        How often to repeat the fits on shuffled outcomes, to check the p-values; 0 for never.
    seed
        Decides the shuffles.

    Returns
    -------
    DataFrame
        A row for each ``outcome`` and ``trait``. The outcome ``slower`` is a step of 10% or more.
        ``confirmed`` counts only those that a second environment shows too, and ``faster`` counts
        speed-ups. ``unfiltered`` is ``slower`` with the ranges kept in which the environment caused
        some other step. ``rate_ratio`` is how many times as often a commit with the trait causes
        the outcome, with a 95% interval from ``low`` to ``high``. It is missing where the data are
        too few. ``p_holm`` corrects ``p_value`` for the four traits. ``shuffled_alarms`` is the
        share of shuffles with p under 0.05, and should be near 0.05. ``commits``, ``with_trait``,
        ``ranges`` and ``with_outcome`` count what the fit rests on.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> results = pm.read_results("example:numpy-bench")
    >>> history = cc.mine("example:numpy-bench")
    >>> pm.regression_risk(results, history, shuffles=0)["trait"].tolist()[:4]
    ['hotspot', 'fragmented', 'unfamiliar', 'missing_partner']
    """
    require_at_least(0, shuffles=shuffles, seed=seed)
    results, history = as_table(results), as_history(history)
    cohort = gather_cohort(results, history, environment)
    table = study_cohorts({history.name: cohort}, shuffles=shuffles, seed=seed)
    table = make_table(COLUMNS, table)
    if not history.provenance.has_lines:
        note("The history has no line counts, so size is judged by files alone.")
    if table["rate_ratio"][table["outcome"] == "slower"].isna().any():
        slower = cohort.ranges["slower"].dropna()
        warn(
            f"Some traits cannot be judged. That takes {FEWEST} ranges with a regression and "
            f"{FEWEST} without ({slower.sum():,} of {counted(len(slower), 'range')} have one), "
            f"and {FEWEST} commits with the trait and {FEWEST} without, in ranges of both kinds."
        )
    return table


class _Findings(NamedTuple):
    """For one outcome. The last axis of each array runs over the traits."""

    estimates: np.ndarray  # see Estimator.estimates
    shuffled: np.ndarray  # the same for each shuffle
    counts: np.ndarray  # a row for each of _COUNTS


def study_cohorts(
    cohorts: Mapping[str, Cohort], *, shuffles: int = 200, seed: int = 0
) -> pd.DataFrame:
    """The rows of `regression_risk` for each ``project``, and for `POOLED` if there are several."""
    random = np.random.default_rng(seed)
    tables = []
    for outcome in OUTCOMES:
        rounds = shuffles if outcome == "slower" else 0
        with threadpool_limits(1):  # the matrices are too small for threads to pay
            findings = {
                project: _findings(Estimator(cohort, outcome), rounds, random)
                for project, cohort in cohorts.items()
                if outcome == "slower" or cohort.ranges[outcome].notna().any()
            }
        if len(findings) > 1:
            findings[POOLED] = _pooled(list(findings.values()))
        tables += [_rows(project, outcome, found) for project, found in findings.items()]
    return make_table({"project": "str", **COLUMNS}, pd.concat(tables))


def _findings(estimator: Estimator, shuffles: int, random: np.random.Generator) -> _Findings:
    counts = np.broadcast_arrays(
        len(estimator.traits),
        estimator.traits.sum(axis=0),
        len(estimator.outcomes),
        estimator.outcomes.sum(),
    )
    return _Findings(estimator.estimates(), estimator.shuffled(shuffles, random), np.array(counts))


def _pooled_estimates(by_project: np.ndarray) -> np.ndarray:
    by_trait = by_project.transpose(2, 1, 0)
    return np.array([pool(log_ratios, errors) for log_ratios, errors in by_trait]).T


def _pooled(findings: list[_Findings]) -> _Findings:
    shuffles = np.stack([found.shuffled for found in findings], axis=1)
    return _Findings(
        estimates=_pooled_estimates(np.array([found.estimates for found in findings])),
        shuffled=np.array([_pooled_estimates(one) for one in shuffles]).reshape(-1, 2, len(TRAITS)),
        counts=np.sum([found.counts * ~np.isnan(found.estimates[0]) for found in findings], axis=0),
    )


def _rows(project: str, outcome: str, found: _Findings) -> pd.DataFrame:
    shuffled_p = pd.DataFrame(p_values(found.shuffled[:, 0], found.shuffled[:, 1]))
    return ratio_columns(*found.estimates).assign(
        project=project,
        outcome=outcome,
        trait=TRAITS,
        shuffled_alarms=(shuffled_p < _ALPHA).sum() / shuffled_p.count(),
        **dict(zip(_COUNTS, found.counts, strict=True)),
    )
