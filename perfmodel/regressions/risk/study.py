"""The study of one project, from its benchmarks, its fixes or both."""

from __future__ import annotations

import pandas as pd

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note, warn
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.history import History, HistorySource, as_history
from perfmodel.regressions.inputs import ResultsSource, as_table
from perfmodel.regressions.risk.fixes import gather_fixes
from perfmodel.regressions.risk.likelihoods import FEWEST
from perfmodel.regressions.risk.measured import study_cohorts
from perfmodel.regressions.risk.ranges import gather_cohort
from perfmodel.regressions.risk.ratios import COLUMNS
from perfmodel.regressions.risk.traced import MAIN_OUTCOMES, study_fixes


@public
def regression_risk(
    results: ResultsSource | None = None,
    history: HistorySource | None = None,
    *,
    environment: str | None = None,
    shuffles: int = 200,
    sample: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """Test whether four traits of a commit go with a loss of speed, size and activity aside.

    The traits are editing a ``hotspot``, a file with ``fragmented`` ownership or one that is
    ``unfamiliar`` to the author, and a ``missing_partner`` file, as `cochange.commit_measures`
    gives them. The evidence is the project's fixes, and its benchmarks if you give any. The result
    shows association, and not cause.

    Parameters
    ----------
    results
        What `read_results` takes or returns, if the project has benchmark results.
    history
        The project, or its whole History with line counts.
    environment
        Whose results to study. By default, the one with the most measured commits.
    shuffles
        How often to repeat the fits on shuffled outcomes, to check the p-values; 0 for never.
    sample
        The most bug fixes to trace for comparison, and the most ordinary changes.
    seed
        Decides the shuffles and the samples.

    Returns
    -------
    outcome, trait
        From benchmarks: ``slower`` is a step of 10% or more, ``confirmed`` one that a second
        environment shows too, and ``faster`` a speed-up. ``unfiltered`` is ``slower`` with the
        ranges kept in which the environment caused some other step.

        From fixes: the commit caused a regression that was ``mended``, wrote code that was later
        ``sped_up``, or caused another ``bug``. ``edited`` traces ordinary changes, to show what
        tracing alone favours. Those that end in ``_named`` count only causes that a message names.
        ``mended/bug`` and the like divide one ratio by another.
    rate_ratio, low, high
        How many times as often a commit with the trait has the outcome, with a 95% interval.
        Missing where the data are too few.
    p_value, p_holm
        The second is corrected for the four traits.
    shuffled_alarms
        The share of shuffles with p under 0.05, which should be near 0.05 or below.
    commits, with_trait, ranges, with_outcome
        What the fit rests on. Only benchmarks have ranges.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> results = pm.read_results("example:numpy-bench")
    >>> history = cc.mine("example:numpy-bench")
    >>> pm.regression_risk(results, history, shuffles=0)["trait"].tolist()[:4]
    ['hotspot', 'fragmented', 'unfamiliar', 'missing_partner']
    """
    require_at_least(0, shuffles=shuffles, sample=sample, seed=seed)
    if history is None:
        raise CochangeError(
            "Name the project: regression_risk(history=PROJECT), or with benchmark results, "
            "regression_risk(RESULTS, PROJECT)."
        )
    if results is None and environment is not None:
        raise CochangeError("An environment is one of benchmark results, and none were given.")
    results = None if results is None else as_table(results)
    history = as_history(history)

    tables = []
    if results is not None:
        tables.append(_from_benchmarks(results, history, environment, shuffles, seed))
    can_trace = history.has_contents or (history.causes["evidence"] == "traced").any()
    if can_trace and not history.provenance.grouped:
        tables.append(_from_fixes(history, sample, shuffles, seed))
    elif results is not None:
        note("Fixes were not studied: that takes the repository, or a history saved with causes.")
    else:
        raise CochangeError(
            "The causes of this history's fixes cannot be traced. Give the repository itself, a "
            "history that was saved with its causes, or benchmark results."
        )
    return make_table(COLUMNS, pd.concat(tables))


def _from_benchmarks(
    results: pd.DataFrame, history: History, environment: str | None, shuffles: int, seed: int
) -> pd.DataFrame:
    cohort = gather_cohort(results, history, environment)
    table = study_cohorts({history.name: cohort}, shuffles=shuffles, seed=seed)
    if table["rate_ratio"][table["outcome"] == "slower"].isna().any():
        slower = cohort.ranges["slower"].dropna()
        warn(
            f"Some traits cannot be judged. That takes {FEWEST} ranges with a regression and "
            f"{FEWEST} without ({slower.sum():,} of {counted(len(slower), 'range')} have one), "
            f"and {FEWEST} commits with the trait and {FEWEST} without, in ranges of both kinds."
        )
    return table


def _from_fixes(history: History, sample: int, shuffles: int, seed: int) -> pd.DataFrame:
    commits = gather_fixes(history, sample=sample, seed=seed).commits
    table = study_fixes(commits, shuffles=shuffles, seed=seed)
    if table["rate_ratio"][table["outcome"].isin(MAIN_OUTCOMES)].isna().any():
        note(
            f"Some ratios are missing. Each takes {FEWEST} commits with the outcome "
            f"({commits['mended'].sum():,} were mended, and {commits['sped_up'].sum():,} sped up), "
            "some with the trait and some without."
        )
    return table
