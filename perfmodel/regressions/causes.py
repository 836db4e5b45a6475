"""Why a benchmark stepped, as far as the results tell. `edits` adds what the commits tell.

A step is the code's unless something speaks against that, and only evidence excuses it.

*Nearly all* means three quarters of the benchmark functions. A benchmark that moves far more than
the rest is judged by itself. With what ``edits`` and ``endings`` add, the causes are:

- ``unclear``: Nearly all move, with no evidence for the environment. Or only some move where the
  recorded setup changed. Or the range edits only build files and dependencies, or both the source
  and what no version of a benchmark follows. Or it edits only a release's version number. Or it
  edits no code, but a range beside it does. Or, with a repository, the step is over 10,000-fold,
  so the benchmark probably did no work before.
- ``broken``: A benchmark fails up to the newest run, over twice as long as it lately did or
  over ten times. Or, outside asv, it is missing from three runs or more, though no new name
  appeared and the range edits no benchmarks.
- ``environment``: Nearly all move, and the recorded machine or software changed or another
  environment stayed flat. Or the range changes only docs, comments, tests and the settings of CI.
- ``harness``: The range edits only the benchmarks, a version number aside. Or the calls in each
  timing changed five times more than the step explains; twice, where two other functions show
  that. Or nearly all move with those or the tool's settings. Or ten parameters of a benchmark
  trade their times, as when their list shifts.
- ``noise``: The series has two other steps of about this size in each direction, and no other
  environment saw it. Each build lays compiled code out anew, and some benchmarks flip with the
  layout.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import ndimage

from perfmodel.regressions.detection import MIN_FUNCTIONS, MIN_LEVEL_RUNS, Detection, groups_of
from perfmodel.regressions.levels.gaps import row_medians
from perfmodel.regressions.names import function_of
from perfmodel.regressions.series import Suite

CODE = "code"
UNCLEAR = "unclear"  # the code or its surroundings
BROKEN = "broken"
ENVIRONMENT = "environment"
HARNESS = "harness"
NOISE = "noise"
BLAMING = (CODE, UNCLEAR)  # a commit may have changed the time
FAILING = (*BLAMING, BROKEN)  # in the order in which their events are told
MISSING = "it is missing from every run since"
UNRECORDED = "with no recorded change of the machine"
NEW_LOOPS = "the calls in each timing went from"

NEARLY_ALL = 0.75
RUNS_COMPARED = 8  # on each side of a run, to see how far each benchmark moved there
OUTLYING_SPREADS = 6.0
FEWEST_TRADED = 10
LEAST_TRADED_MOVE = np.log(1.5)
LEAST_CHANGE_OF_LOOPS = np.log(5)
LEAST_SHARED_CHANGE_OF_LOOPS = np.log(2)  # at a run where others prove a new harness
HABIT_STEPS_EACH_WAY = 2
ALIKE = (2 / 3, 3)  # the sizes of the other steps that make one unremarkable, as parts of its own


def find_causes(steps: pd.DataFrame, suite: Suite, found: Detection, threshold: float) -> None:
    """Give the steps of one environment the causes that its own results show."""
    _blame_the_machine(steps, suite, found, threshold)
    _blame_changed_loops(steps, suite)
    _blame_shifted_parameters(steps)
    _blame_restless_series(steps)


def excuse_what_others_did_not_see(steps: pd.DataFrame) -> None:
    """Where nearly everything moved in one environment and another stayed flat, it is the cause."""
    wide = steps[steps["is_wide"] & (steps["cause"] == UNCLEAR)]
    is_alone = (wide["environments_flat"] > 0).groupby([wide["environment"], wide["column"]])
    why = "nearly all benchmarks moved, while another environment stayed flat"
    _blame(steps, wide.index[is_alone.transform("mean") > 1 / 2], ENVIRONMENT, why)


def _blame(steps: pd.DataFrame, chosen: pd.Index | pd.Series, cause: str, reason: str) -> None:
    steps.loc[chosen, "cause"] = cause
    steps.loc[chosen, "reason"] = reason


def _blame_the_machine(
    steps: pd.DataFrame, suite: Suite, found: Detection, threshold: float
) -> None:
    """Judge the runs at which nearly every benchmark moved, or the recorded setup changed.

    Both together make the cause `environment`, and either alone `unclear`. A step far larger than
    the others' at that run is not explained by them.
    """
    functions = groups_of(suite.functions)
    is_time = suite.is_time[steps["row"]]
    times = steps[is_time]
    stepping = pd.Series(functions[times["row"]]).groupby(times["column"].to_numpy()).nunique()
    for column in stepping.index:
        change, cause = _recorded_change(suite, column)
        if not change and stepping[column] < MIN_FUNCTIONS // 2:
            continue
        spans_it = is_time & (steps["first"] < column) & (column <= steps["column"])
        if change:
            _blame(steps, spans_it, UNCLEAR, f"{change} there, yet most benchmarks moved otherwise")
        moves = _moves_at(found.values, column, functions, suite.is_time)
        if len(moves) < (1 if change else MIN_FUNCTIONS):
            continue
        common = float(np.median(moves))
        same_way = int((moves * np.sign(common) >= threshold / 2).sum())
        is_measured = suite.is_time & ~np.isnan(found.values[:, column])
        measured = max(len(moves), len(set(functions[is_measured])))
        if same_way >= NEARLY_ALL * len(moves) and abs(common) >= threshold:
            usual = max(OUTLYING_SPREADS * np.median(np.abs(moves - common)), 2 * abs(common))
            chosen = spans_it & ((steps["size"] - common).abs() <= usual)
            how = f"{same_way:,} of {len(moves):,} benchmark functions moved"
            # The runs that were compared may reach past the next step.
            has_most = stepping[column] > len(moves) / 2
            typical = steps["size"][spans_it].median() if has_most else common
            how += f", typically by {np.expm1(typical):+.0%}"
        elif stepping[column] >= NEARLY_ALL * measured:
            chosen = spans_it
            how = f"{stepping[column]:,} of {measured:,} benchmark functions moved, up or down"
        else:
            continue
        steps.loc[spans_it, "common"] = common
        steps.loc[chosen, "is_wide"] = True
        if change:
            _blame(steps, chosen, cause, f"{how}, and {change}")
        else:
            _blame(steps, chosen, UNCLEAR, f"{how}, {UNRECORDED}")


def _recorded_change(suite: Suite, column: int) -> tuple[str, str]:
    """What the results say changed at a run, if anything, and the cause that this would be."""
    for what, cause in {
        "machine": ENVIRONMENT,
        "software": ENVIRONMENT,
        "harness": HARNESS,
    }.items():
        if change := suite.change_of(what, column, lasting=MIN_LEVEL_RUNS):
            return change, cause
    return "", ""


def _blame_changed_loops(steps: pd.DataFrame, suite: Suite) -> None:
    """Give the cause `harness` where the calls in one timing changed more than the step explains.

    A harness fits that number to the time of a call, so a slowdown alone lowers it in proportion.
    """
    if suite.loops is None:
        return
    before = suite.loops[steps["row"], steps["first"]]
    after = suite.loops[steps["row"], steps["column"]]
    moved = np.log(after / before)
    unexplained = (moved + steps["size"].to_numpy()) * np.sign(moved)
    change = np.minimum(np.abs(moved), unexplained)
    proving = steps["benchmark"].map(function_of).where(change > LEAST_CHANGE_OF_LOOPS)
    proofs = proving.groupby([steps["column"], moved > 0]).transform("nunique")
    least = np.where(proofs > 1, LEAST_SHARED_CHANGE_OF_LOOPS, LEAST_CHANGE_OF_LOOPS)
    for at in np.flatnonzero(change > least):
        why = f"{NEW_LOOPS} {before[at]:,.0f} to {after[at]:,.0f}"
        _blame(steps, steps.index[[at]], HARNESS, why)
    is_of_most = (steps["cause"] == HARNESS).groupby(steps["column"]).transform("mean") > 1 / 2
    why = "nearly all benchmarks moved, and the calls in each timing changed for most"
    _blame(steps, is_of_most & steps["is_wide"] & (steps["cause"] == UNCLEAR), HARNESS, why)


def _moves_at(
    values: np.ndarray, column: int, functions: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """How far each function's median moved from the runs before ``column`` to those from it on."""
    before = row_medians(values[:, max(column - RUNS_COMPARED, 0) : column])
    after = row_medians(values[:, column : column + RUNS_COMPARED])
    is_known = counts & ~np.isnan(after - before)
    if not is_known.any():
        return np.array([])
    measured = functions[is_known]
    return ndimage.median((after - before)[is_known], labels=measured, index=np.unique(measured))


def _blame_shifted_parameters(steps: pd.DataFrame) -> None:
    """Give the cause `harness` to the steps of a function whose parameters traded times.

    A benchmark may take its list of parameters from the measured code, while its results are
    labelled from another version's list. Each time then moves far, but the set of times stays.
    """
    before = np.log(steps["before"].to_numpy())
    after = np.log(steps["after"].to_numpy())
    functions = steps["benchmark"].map(function_of)
    for rows in steps.groupby([functions, "column"]).indices.values():
        if len(rows) < FEWEST_TRADED:
            continue
        each_moved = np.abs(after[rows] - before[rows]).mean()
        set_moved = np.abs(np.sort(after[rows]) - np.sort(before[rows])).mean()
        if each_moved >= LEAST_TRADED_MOVE and set_moved <= each_moved / 2:
            why = "one benchmark's parameters traded their times, as when its list of them shifts"
            _blame(steps, steps.index[rows], HARNESS, why)


def _blame_restless_series(steps: pd.DataFrame) -> None:
    """Give the cause `noise` to a step that is one of many alike, up and down, in its series.

    Compiled code has such habits: each build lays it out anew, and the layout decides the speed.
    """
    of_the_code = steps[steps["cause"] == CODE]
    all_sizes = np.log(of_the_code["ratio"].to_numpy())
    is_habit = np.zeros(len(of_the_code), dtype=bool)
    for rows in of_the_code.groupby("row").indices.values():
        if len(rows) <= 2 * HABIT_STEPS_EACH_WAY:
            continue
        sizes = all_sizes[rows]
        other_to_own = np.abs(sizes[None, :] / sizes[:, None])
        is_alike = (other_to_own >= ALIKE[0]) & (other_to_own <= ALIKE[1])
        np.fill_diagonal(is_alike, False)
        rises = (is_alike & (sizes > 0)).sum(axis=1)
        falls = (is_alike & (sizes < 0)).sum(axis=1)
        is_habit[rows] = np.minimum(rises, falls) >= HABIT_STEPS_EACH_WAY
    why = "these benchmarks often move up and down by as much"
    _blame(steps, of_the_code.index[is_habit], NOISE, why)
