"""Telling the steps that the code caused from those that its surroundings did."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import ndimage

import cochange as cc
from cochange.git.graph import graph_of
from perfmodel.kernels.gaps import row_medians
from perfmodel.regressions.detection import MIN_FUNCTIONS, Detection, groups_of
from perfmodel.regressions.names import function_of
from perfmodel.regressions.series import Suite

CODE = "code"
ENVIRONMENT = "environment"

NEARLY_ALL = 0.75
RUNS_COMPARED = 8  # on each side of a run, to see how far each benchmark moved there
OUTLYING_SPREADS = 6.0
FEWEST_TRADED = 10
LEAST_TRADED_MOVE = np.log(1.5)
HABIT_STEPS_EACH_WAY = 2
ALIKE = (2 / 3, 3)  # the sizes of the other steps that make one unremarkable, as parts of its own
NOT_CODE = ("docs", "test", "changelog", "translation")
_SETTINGS_OF_TOOLS = r"\.(?!gitmodules$|cargo/|bazel)|[^/]*\.ya?ml$|tox\.ini$|(tools/)?ci/"


def blame_the_machine(
    steps: pd.DataFrame, suite: Suite, found: Detection, threshold: float
) -> None:
    """Give the cause `environment` to the steps that nearly every benchmark takes at once.

    ``steps`` has the suite's columns on either side of each step in ``first`` and ``column``. A
    step far larger than the others' at that run stays the code's.
    """
    functions = groups_of([function_of(name) for name in suite.benchmarks])
    stepping = pd.Series(functions[steps["row"]]).groupby(steps["column"].to_numpy()).nunique()
    for column in stepping.index[stepping >= MIN_FUNCTIONS // 2]:
        moves = _moves_at(found.values, column, functions)
        if len(moves) < MIN_FUNCTIONS:
            continue
        common = float(np.median(moves))
        same_way = (moves * np.sign(common) >= threshold / 2).mean()
        either_way = stepping[column] / len(moves)
        is_common_move = same_way >= NEARLY_ALL and abs(common) >= threshold
        if not is_common_move and either_way < NEARLY_ALL:
            continue
        spread = np.median(np.abs(moves - common))
        usual = max(OUTLYING_SPREADS * spread, 2 * abs(common))
        is_usual = (np.log(steps["ratio"]) - common).abs() <= usual
        spans_it = (steps["first"] < column) & (column <= steps["column"])
        if is_common_move:
            how = f"{same_way:.0%} of the benchmarks moved, typically by {np.expm1(common):+.0%}"
        else:
            how = f"{either_way:.0%} of the benchmarks moved"
        chosen = spans_it & (is_usual | (not is_common_move))
        steps.loc[chosen, "machine_wide"] = True
        steps.loc[chosen, "cause"] = ENVIRONMENT
        steps.loc[chosen, "reason"] = f"{how}, as with a new machine, compiler or dependency"


def _moves_at(values: np.ndarray, column: int, functions: np.ndarray) -> np.ndarray:
    """How far each function's median moved from the runs before ``column`` to those from it on."""
    before = row_medians(values[:, max(column - RUNS_COMPARED, 0) : column])
    after = row_medians(values[:, column : column + RUNS_COMPARED])
    is_known = ~np.isnan(after - before)
    if not is_known.any():
        return np.array([])
    measured = functions[is_known]
    return ndimage.median((after - before)[is_known], labels=measured, index=np.unique(measured))


def blame_shifted_parameters(steps: pd.DataFrame) -> None:
    """Give the cause `environment` to the steps of a function whose parameters traded times.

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
            steps.loc[steps.index[rows], "cause"] = ENVIRONMENT
            steps.loc[steps.index[rows], "reason"] = (
                "one benchmark's parameters traded their times, as when its list of them shifts"
            )


def blame_restless_series(steps: pd.DataFrame) -> None:
    """Give the cause `environment` to a step that is one of many alike, up and down, in its series.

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
    chosen = of_the_code.index[is_habit]
    steps.loc[chosen, "cause"] = ENVIRONMENT
    steps.loc[chosen, "reason"] = "these benchmarks often move up and down by as much"


def commits_that_change_code(history: cc.History) -> np.ndarray:
    """Whether each commit changes anything but docs, comments, tests and the settings of tools."""
    files = cc.files(history, deleted=True)
    is_setting = files["path"].str.match(_SETTINGS_OF_TOOLS)
    harmless = files["file"][files["role"].isin(NOT_CODE) | is_setting]
    changes = history.changes
    changes_code = np.zeros(len(history.commits), dtype=bool)
    changes_code[changes["commit"][~changes["file"].isin(harmless)]] = True
    commits = cc.commits(history)
    changes_code[commits["commit"][commits["kind"] == "comments"]] = False
    return changes_code


def look_into_ranges(steps: pd.DataFrame, history: cc.History) -> None:
    """Count the commits of each step's range, and clear those ranges that change no code."""
    graph = graph_of(history)
    changes_code = commits_that_change_code(history)
    sizes = np.zeros(len(steps), dtype=np.int32)
    is_cleared = np.zeros(len(steps), dtype=bool)
    for (before, after), rows in steps.groupby(["before_commit", "after_commit"]).indices.items():
        commits = graph.between(before, after)
        sizes[rows] = len(commits)
        is_cleared[rows] = not changes_code[commits].any()
    steps["commits"] = sizes
    steps.loc[is_cleared, "cause"] = ENVIRONMENT
    steps.loc[is_cleared, "reason"] = "the commits in this range change no code"
