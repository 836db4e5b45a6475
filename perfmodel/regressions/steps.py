"""The table of steps: where each benchmark got lastingly slower or faster, and why."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, option
from cochange.history import HistorySource, as_history
from perfmodel.regressions import causes, gate
from perfmodel.regressions.defaults import MAX_Q, THRESHOLD
from perfmodel.regressions.detection import MIN_LEVEL_RUNS, MIN_RUNS, Detection, detect
from perfmodel.regressions.events import number_events
from perfmodel.regressions.inputs import ResultsSource, as_table
from perfmodel.regressions.ordering import Timeline, line_up
from perfmodel.regressions.recovery import recovered
from perfmodel.regressions.series import Suite, suite_of
from perfmodel.regressions.tables import STEPS

_ROUNDING = 1e-9  # levels that differ by less are the same


@public
def find_regressions(
    results: ResultsSource,
    history: HistorySource | None = None,
    *,
    since: str | None = None,
    threshold: float = THRESHOLD,
    max_q: float = MAX_Q,
) -> pd.DataFrame:
    """Find where benchmarks got lastingly slower or faster.

    Parameters
    ----------
    results
        What `read_results` takes or returns, or any table of ``commit``, ``benchmark`` and
        ``seconds``.
    history
        The measured project, or its whole History. It orders the commits and tells which ranges
        change no code. Without it, commits follow their dates, or else the order of the rows.
    since
        Only the steps after this revision. ``attrs["fails"]`` then says whether the code caused a
        slowdown there that has not recovered.
    threshold
        The smallest change worth a row: 0.02 is 2%.
    max_q
        The share of all rows that may be expected to be false.

    Returns
    -------
    DataFrame
        One row for each step, the costliest event first. ``benchmark``, ``environment`` and
        ``version`` name the series. ``before_commit`` and ``after_commit`` are the measured commits
        on either side, and ``commits`` counts those between them, merges aside. ``before`` and
        ``after`` are the levels in seconds, and a ``ratio`` above 1 is slower. ``q_value`` is the
        expected share of false steps among those at least as probable, and ``located`` the
        probability that the step lies in exactly this range. ``cause`` is ``code`` or
        ``environment``, with its ``reason``. Steps with the same range and cause share an
        ``event``. ``recovered`` says whether later steps undid this one, and is missing if the
        series ended too early to tell.
        ``suite_share`` is the weight of the series in its environment's geometric mean.

    Examples
    --------
    >>> import pandas as pd
    >>> import perfmodel as pm
    >>> seconds = [1.00, 1.01, 0.99, 1.00, 1.02, 1.50, 1.49, 1.52, 1.50, 1.51]
    >>> synthetic = pd.DataFrame(dict(commit=list("abcdefghij"), benchmark="sort", seconds=seconds))
    >>> pm.find_regressions(synthetic)[["before_commit", "after_commit", "ratio"]].round(2)
      before_commit after_commit  ratio
    0             e            f    1.5
    """
    if not 0 <= threshold < np.inf:
        raise CochangeError(f"{option('threshold')} must be 0 or more, not {threshold}.")
    if not 0 < max_q <= 1:
        raise CochangeError(f"{option('max_q')} must be above 0 and at most 1, not {max_q}.")
    results = as_table(results)
    timeline = line_up(results, None if history is None else as_history(history, lines=False))
    earlier = set() if since is None else gate.commits_before(since, timeline)
    steps = steps_along(timeline, threshold=threshold, max_q=max_q)
    if since is not None:
        steps = gate.steps_since(since, earlier, steps, timeline)
    if steps.empty and (judged := steps.attrs["series_judged"]):
        where = "" if since is None else f" after {since}"
        note(f"No lasting step was found{where} in {counted(judged, 'series', 'series')}.")
    return steps


def steps_along(
    timeline: Timeline, *, threshold: float = THRESHOLD, max_q: float = MAX_Q
) -> pd.DataFrame:
    """`find_regressions` of results that are already lined up."""
    tally: Counter[str] = Counter()
    tables = []
    environments = [environment for environment, line in timeline.lines.items() if line]
    for environment in progress(environments, what="Finding steps", unit="environments"):
        suite = suite_of(timeline, environment)
        tables += _steps_of_suite(suite, np.log1p(threshold), tally)
    steps = make_table(STEPS)
    if tables:
        steps = _significant(pd.concat(tables, ignore_index=True), max_q)
        if timeline.history is not None:
            causes.look_into_ranges(steps, timeline.history)
        steps = make_table(STEPS, number_events(steps))
    steps.attrs = timeline.results.attrs | {"series_judged": tally["judged"]}
    _note_what_was_not_judged(tally)
    return steps


def _steps_of_suite(suite: Suite, threshold: float, tally: Counter[str]) -> list[pd.DataFrame]:
    is_long_enough = (~np.isnan(suite.log_seconds)).sum(axis=1) >= MIN_RUNS
    tally["judged"] += int(is_long_enough.sum())
    tally["too short"] += int((~is_long_enough).sum())
    tally["other versions"] += len(suite.benchmarks) - len(set(suite.benchmarks))
    if not is_long_enough.any():
        return []
    suite = suite.only(is_long_enough)
    found = detect(suite)
    tally["just slower"] += _count_just_slower(found, threshold)

    # Steps that are too small or too doubtful for a row still tell of causes and of recovery.
    least = min(threshold, np.log1p(THRESHOLD))
    steps = _at_least(_table_of(suite, found), least)
    causes.blame_the_machine(steps, suite, found, least)
    causes.blame_shifted_parameters(steps)
    causes.blame_restless_series(steps)
    steps["recovered"] = recovered(steps)
    return [_at_least(steps, threshold)]


def _at_least(steps: pd.DataFrame, log_ratio: float) -> pd.DataFrame:
    sizes = np.log(steps["ratio"]).abs()
    return steps[sizes >= max(log_ratio, _ROUNDING)].reset_index(drop=True)


def _table_of(suite: Suite, found: Detection) -> pd.DataFrame:
    is_measured = ~np.isnan(found.values)
    all_columns = np.arange(len(suite.commits))
    last_measured = np.maximum.accumulate(np.where(is_measured, all_columns, 0), axis=1)
    rows, columns = np.nonzero(found.steps)
    firsts = last_measured[rows, columns - 1]
    before = np.exp(found.levels[rows, firsts])
    after = np.exp(found.levels[rows, columns])
    commits = np.array(suite.commits, dtype=object)
    return pd.DataFrame(
        {
            "benchmark": suite.benchmarks[rows],
            "environment": suite.environment,
            "version": suite.versions[rows],
            "before_commit": commits[firsts],
            "after_commit": commits[columns],
            "before": before,
            "after": after,
            "ratio": after / before,
            "probability": found.steps[rows, columns],
            "located": found.jumps[rows, columns].clip(max=1),
            "cause": causes.CODE,
            "reason": "",
            "machine_wide": False,
            "commits": pd.NA,
            "suite_share": 1 / len(set(suite.benchmarks)),
            "row": rows,
            "first": firsts,
            "column": columns,
            "still_measured": last_measured[rows, -1] >= len(commits) - MIN_LEVEL_RUNS,
        }
    )


def _significant(steps: pd.DataFrame, max_q: float) -> pd.DataFrame:
    """The likeliest steps, as many as keep the mean chance of being false under ``max_q``."""
    steps = steps.sort_values("probability", ascending=False, kind="stable")
    doubt = (1 - steps["probability"]).clip(lower=0)
    steps["q_value"] = doubt.expanding().mean()
    return steps[steps["q_value"] <= max_q].reset_index(drop=True)


def _count_just_slower(found: Detection, threshold: float) -> int:
    """The series whose newest value is slower than any noise before, but too new to be a level."""
    excess = np.nan_to_num(found.values - found.levels)
    earlier_worst = excess[:, : -MIN_LEVEL_RUNS + 1].max(axis=1)
    return int((excess[:, -1] > 2 * earlier_worst + threshold).sum())


def _note_what_was_not_judged(tally: Counter[str]) -> None:
    if tally["too short"]:
        short = counted(tally["too short"], "series", "series")
        note(
            f"Too short to judge, with under {MIN_RUNS} measured commits: {short} "
            f"of {tally['too short'] + tally['judged']:,}."
        )
    if tally["other versions"]:
        versions = counted(tally["other versions"], "further version")
        note(
            f"Benchmarks' own code changed, which gives {versions}. "
            "Each version is a series of its own, so no step is sought between two."
        )
    if tally["just slower"]:
        series = counted(tally["just slower"], "series", "series")
        note(
            f"Unusually slow in the newest run: {series}. To be told from noise, a new level "
            f"needs at least {MIN_LEVEL_RUNS} measured commits."
        )
