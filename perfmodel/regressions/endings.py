"""How series end: with runs too few to be a level, or with no results at all."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from cochange.common.wording import counted
from perfmodel.regressions.causes import BROKEN, CODE, MISSING
from perfmodel.regressions.defaults import THRESHOLD
from perfmodel.regressions.detection import MIN_LEVEL_RUNS, MIN_RUNS
from perfmodel.regressions.levels.gaps import Gaps, row_medians
from perfmodel.regressions.levels.noise import noise_scales
from perfmodel.regressions.tables import is_of_code
from perfmodel.regressions.witnesses import Witness

_BEYOND_THE_RECORD = 2.0  # times the series' worst earlier excursion of as many runs
_LEAST_SCALES = {1: 8.0, 2: 5.0}  # by the number of slow runs
# How many times as slow a streak of so many runs must be. A longer one is proved as a level.
_STREAKS = {3: 2.0} | dict.fromkeys(range(4, 8), 1.3) | dict.fromkeys(range(8, 13), 1.2)
_FEWEST_BEFORE_A_STREAK, _MOST_BEFORE_A_STREAK = 4, 20
_STREAK_MEMORY = 100  # runs
_MOST_FLAKY_RUNS = 10  # more failures in a row are always a break
_FLAKY_MEMORY = 30  # runs; an older spell of failures counts as a single one


def unconfirmed(witnesses: Collection[Witness], steps: pd.DataFrame) -> pd.DataFrame:
    """The series whose last few runs are far slower than their noise has ever made them.

    Those runs are not new if their machine has since measured the benchmark often enough to tell,
    or if one of the ``steps`` began them.
    """
    tables = []
    for witness in witnesses:
        slow = _slow_at_the_end(witness)
        for other in (one for one in witnesses if one.machine == witness.machine):
            later = other.suite.log_values[:, other.places > witness.places[-1]]
            has_told = (~np.isnan(later)).sum(axis=1) >= MIN_LEVEL_RUNS
            slow = slow[~slow["benchmark"].isin(other.suite.benchmarks[has_told])]
        tables.append(slow)
    table = pd.concat(tables, ignore_index=True)
    last_steps = steps.groupby(["environment", "row"])["column"].max()
    last_step = last_steps.reindex(pd.MultiIndex.from_frame(table[["environment", "row"]]))
    is_told = last_step.to_numpy(float) >= table["column"] - MIN_LEVEL_RUNS
    return table[~(is_told & (table["runs"] >= MIN_LEVEL_RUNS))]


def _slow_at_the_end(witness: Witness) -> pd.DataFrame:
    """The runs are judged twice.

    As measured, since a commit that slows everything looks like a slow run, and also less the
    slowness of the runs, which hides one benchmark's on a shared machine.
    """
    levels = witness.found.levels
    rows = np.flatnonzero(~np.isnan(levels[:, -1]) & (not witness.is_retired))
    slow_runs = np.zeros(len(rows), dtype=np.intp)
    measured = witness.suite.log_values[rows]
    if len(rows):
        for values in (measured, witness.found.values[rows]):
            slow_runs = np.maximum(slow_runs, _slow_runs(values - levels[rows]))
        slow_runs = np.where(slow_runs > 0, slow_runs, _slow_streaks(measured))
    rows, slow_runs = rows[slow_runs > 0], slow_runs[slow_runs > 0]
    columns, usual, slow = np.zeros(len(rows), np.intp), levels[rows, -1], np.zeros(len(rows))
    for at, values in enumerate(witness.suite.log_values[rows]):
        runs = np.flatnonzero(~np.isnan(values))
        earlier, newest = np.split(runs, [-slow_runs[at]])
        columns[at], slow[at] = newest[0], values[newest].min()
        if len(newest) >= MIN_LEVEL_RUNS:  # they have raised the level themselves
            usual[at] = np.median(values[earlier[-_MOST_BEFORE_A_STREAK:]])
    return witness.table(
        rows,
        witness.last_measured[rows, columns - 1],
        columns,
        before=np.exp(usual),
        after=np.exp(slow),
        cause=CODE,
        runs=slow_runs,
    )


def _newest_first(values: np.ndarray) -> np.ndarray:
    """Each row's measured values, from its last run back."""
    backwards = values[:, ::-1]
    return Gaps(backwards).closed(backwards)


def _slow_runs(excess: np.ndarray) -> np.ndarray:
    """For each row, how many of its newest runs are slow beyond its noise."""
    newest_first = _newest_first(excess)
    scales = noise_scales(newest_first[:, 2:])
    slow_runs = np.zeros(len(excess), dtype=np.intp)
    in_pairs = np.minimum(newest_first[:, 1:], newest_first[:, :-1])
    for runs, lasting in ((1, newest_first), (2, in_pairs)):
        record = np.nanmax(lasting[:, 2:], axis=1, initial=0)
        bar = np.maximum(_BEYOND_THE_RECORD * record + THRESHOLD, _LEAST_SCALES[runs] * scales)
        slow_runs[lasting[:, 0] > bar] = runs
    return slow_runs


def _slow_streaks(values: np.ndarray) -> np.ndarray:
    """For each row, the length of an end that is far slower than any three runs before it.

    Single runs that were as slow can keep it from being proved as a level.
    """
    newest_first = _newest_first(values)[:, :_STREAK_MEMORY]
    streaks, weights = np.zeros(len(values), dtype=np.intp), np.zeros(len(values))
    lengths = (~np.isnan(newest_first)).sum(axis=1)
    in_threes = sliding_window_view(newest_first, MIN_LEVEL_RUNS, axis=1).min(axis=2)
    for runs, least in _STREAKS.items():
        rows = np.flatnonzero(lengths >= runs + _FEWEST_BEFORE_A_STREAK)
        if not len(rows):
            break
        usual = row_medians(newest_first[rows, runs : runs + _MOST_BEFORE_A_STREAK])
        record = np.nanmax(in_threes[rows, runs:], axis=1) - usual
        bar = np.maximum(_BEYOND_THE_RECORD * record, np.log(least))
        margin = newest_first[rows, :runs].min(axis=1) - usual
        is_best = (margin > bar) & (runs * margin > weights[rows])
        streaks[rows[is_best]], weights[rows[is_best]] = runs, runs * margin[is_best]
    return streaks


def broken(witness: Witness) -> pd.DataFrame:
    """The benchmarks that gave results, and give none now in any version.

    A flaky one must have failed over twice as long as it lately did. Most tools leave a failure
    out of their results, so one that is missing counts too, unless it may be renamed.
    """
    suite, last = witness.suite, witness.last_measured[:, -1]
    runs = len(witness.places)
    benchmarks = pd.Series(last).groupby(suite.benchmarks)
    found = []
    for benchmark, row in benchmarks.idxmax().items():
        if not 0 <= last[row] < runs - 1:
            continue
        failures = np.flatnonzero(suite.failed[benchmarks.indices[benchmark]].any(axis=0))
        since = failures[failures > last[row]]
        if len(since):
            earlier = failures[(failures > witness.first_measured[row]) & (failures < last[row])]
            lately = earlier[earlier > last[row] - _FLAKY_MEMORY]
            # Failures with no result between them share their last measured run.
            longest = np.bincount(witness.last_measured[row, lately]).max(initial=len(earlier) > 0)
            is_lasting = len(since) > min(2 * longest, _MOST_FLAKY_RUNS)
            if is_lasting and since[-1] >= runs - MIN_LEVEL_RUNS:
                later = counted(int(runs - 1 - last[row]), "later run")
                found.append((row, since[0], f"it failed in {len(since):,} of {later}"))
        elif _went_missing(witness, row):
            found.append((row, last[row] + 1, MISSING))
    table = pd.DataFrame(found, columns=["row", "column", "reason"])
    rows, columns = (table[name].to_numpy(np.intp) for name in ("row", "column"))
    recent = (last[rows, None] - np.arange(MIN_LEVEL_RUNS)).clip(min=0)
    return witness.table(
        rows,
        last[rows],
        columns,
        before=np.exp(row_medians(suite.log_values[rows[:, None], recent])),
        after=np.nan,
        cause=BROKEN,
        reason=table["reason"].to_numpy(),
    )


def _went_missing(witness: Witness, row: int) -> bool:
    measured = np.flatnonzero(~np.isnan(witness.suite.log_values[row]))
    records_failures = is_of_code(witness.suite.versions[row])  # as asv does, which gives them
    if records_failures or len(measured) < MIN_RUNS:
        return False
    absence = len(witness.places) - 1 - measured[-1]
    has_successor = (witness.first_measured == measured[-1] + 1).any()
    return absence >= max(MIN_LEVEL_RUNS, 2 * np.diff(measured).max()) and not has_successor
