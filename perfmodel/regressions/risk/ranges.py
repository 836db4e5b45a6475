"""The units of the study: the ranges between neighbouring measured commits, and their commits.

The unit is the *range* between two neighbouring measured commits, in the environment with the most
of them. It is ``slower`` if ``find_regressions`` finds a step there with the cause ``code``, a
ratio of 1.10 or more, and ``located`` of 0.5 or more, and ``faster`` for 1/1.10 or less. It is
``confirmed`` if the same benchmark function gets slower in a second environment, in a range that
shares a commit. A step that spans several ranges counts for none. Left out are ranges with no code
commit or over 30, and, except for ``unfiltered``, those with a step of another cause.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

import cochange as cc
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.wording import counted
from cochange.git.graph import CommitGraph, graph_of
from perfmodel.regressions.causes import CODE
from perfmodel.regressions.names import function_of
from perfmodel.regressions.ordering import line_up, with_skipped
from perfmodel.regressions.risk.ratios import TRAITS
from perfmodel.regressions.series import suite_of
from perfmodel.regressions.steps import judge

LEAST_RATIO = 1.10
_LEAST_LOCATED = 0.5
_MOST_COMMITS = 30


class Cohort(NamedTuple):
    """What the study is fitted to.

    ``ranges`` has ``range``, ``after_commit``, the ``benchmarks`` measured at both ends, and the
    outcomes. ``slower``, ``faster`` and ``confirmed`` are missing in a range with a step that the
    environment caused, and the last also where no second environment could tell. ``unfiltered`` is
    ``slower`` without that gap. ``commits`` has ``range``, ``lines``, ``files`` and the traits.
    """

    ranges: pd.DataFrame
    commits: pd.DataFrame


def gather_cohort(
    results: pd.DataFrame, history: cc.History, environment: str | None = None
) -> Cohort:
    """The ranges of one environment; by default, of the one with the most measured commits."""
    history = with_skipped(history)
    graph = graph_of(history)
    timeline = line_up(results, history)
    steps = judge(timeline).steps.dropna(subset="ratio")
    steps = steps.assign(before_commit=steps["run_before"], after_commit=steps["run_after"])
    lines = timeline.lines
    environment = _chosen(environment, lines)
    line = lines[environment]
    ends = list(itertools.pairwise(line))
    members = [graph.between(before, after) for before, after in ends]
    range_of = {commit: at for at, commits in enumerate(members) for commit in commits.tolist()}
    measures = cc.commit_measures(history)
    measures = measures[measures["commit"].isin(range_of)]
    commits = measures[["commit", "files", *TRAITS]]
    commits.insert(1, "lines", (measures["added"] + measures["deleted"]).fillna(0).astype("int64"))
    commits.insert(0, "range", commits.pop("commit").map(range_of).astype("int64"))

    steps.attrs = {}  # pandas would copy them in every operation
    own = _with_ranges(steps[steps["environment"] == environment], ends)
    located = own[(own["cause"] == CODE) & (own["located"] >= _LEAST_LOCATED)]
    slowdowns = located[located["ratio"] >= LEAST_RATIO]
    suite = suite_of(timeline, environment)
    is_measured = ~np.isnan(suite.log_values)
    numbers = np.arange(len(ends))
    ranges = pd.DataFrame(
        {
            "range": numbers,
            "after_commit": line[1:],
            "benchmarks": (is_measured[:, :-1] & is_measured[:, 1:]).sum(axis=0),
            "slower": np.isin(numbers, slowdowns["range"]),
            "faster": np.isin(numbers, located["range"][located["ratio"] <= 1 / LEAST_RATIO]),
        }
    )
    second = _second_environment(environment, lines, range_of, graph)
    ranges["confirmed"] = pd.Series(pd.NA, ranges.index, "boolean")
    if second is not None:
        witnessed = steps[steps["environment"] == second]
        covered = _covered(lines[second], range_of, graph)
        confirmed = _confirmed(slowdowns, witnessed, range_of, graph)
        ranges.loc[covered, "confirmed"] = np.isin(covered, confirmed)

    ranges = ranges.astype({"slower": "boolean", "faster": "boolean"})
    ranges["unfiltered"] = ranges["slower"]
    is_disturbed = np.isin(numbers, own["range"][own["cause"] != CODE])
    ranges.loc[is_disturbed, ["slower", "faster", "confirmed"]] = pd.NA

    sizes = np.bincount(commits["range"], minlength=len(ends))
    reasons = {
        "without code": sizes == 0,
        f"of over {_MOST_COMMITS} code commits": sizes > _MOST_COMMITS,
        "with no benchmark measured at both ends": ranges["benchmarks"].to_numpy() == 0,
    }
    kept, left_out = _apply(reasons)
    note(
        f"Studied {kept.sum():,} of the {counted(len(ends), 'range')} in "
        f"{environment or 'the results'}{left_out}."
    )
    if (kept & is_disturbed).any():
        note(
            f"Of those, {(kept & is_disturbed).sum():,} hold a step not clearly the code's, and "
            "count only for the outcome 'unfiltered'."
        )
    if second is not None:
        checked = ranges["confirmed"][kept & ranges["slower"].fillna(False)].dropna()
        regressions = counted(len(checked), "regression")
        note(f"Of {regressions} that {second} covers, it confirms {checked.sum():,}.")
    commits = commits[kept[commits["range"]]].sort_values("range", kind="stable")
    return Cohort(ranges[kept].reset_index(drop=True), commits.reset_index(drop=True))


def _chosen(environment: str | None, lines: dict[str, list[str]]) -> str:
    if not any(len(line) > 1 for line in lines.values()):
        raise CochangeError("The results cover fewer than two of the history's commits.")
    if environment is None:
        return max(sorted(lines), key=lambda name: len(lines[name]))
    if len(lines.get(environment, ())) < 2:
        known = ", ".join(repr(name) for name in sorted(lines) if len(lines[name]) > 1)
        raise CochangeError(f"There are no ranges in {environment!r}. Choose from {known}.")
    return environment


def _with_ranges(steps: pd.DataFrame, ends: list[tuple[str, str]]) -> pd.DataFrame:
    """The steps that lie in exactly one range, with its number."""
    numbered = pd.DataFrame(ends, columns=["before_commit", "after_commit"])
    return steps.merge(numbered.reset_index(names="range"))


def _apply(reasons: dict[str, np.ndarray]) -> tuple[np.ndarray, str]:
    """Which ranges no reason excludes, and a clause that counts the others by their first one."""
    kept = np.ones_like(next(iter(reasons.values())))
    counts = []
    for reason, applies in reasons.items():
        if (kept & applies).any():
            counts.append(f"{(kept & applies).sum():,} {reason}")
        kept &= ~applies
    return kept, f", leaving out {', '.join(counts)}" if counts else ""


def _covered(line: list[str], range_of: dict[int, int], graph: CommitGraph) -> list[int]:
    """The ranges whose commits all lie between the ends of another environment's line."""
    inside = set(graph.between(line[0], line[-1]).tolist()) if line else set()
    partly_outside = {number for commit, number in range_of.items() if commit not in inside}
    return sorted(set(range_of.values()) - partly_outside)


def _second_environment(
    first: str, lines: dict[str, list[str]], range_of: dict[int, int], graph: CommitGraph
) -> str | None:
    """The other environment that covers the most ranges; on another machine, if there is one.

    An environment's name starts with its machine's, up to a slash.
    """
    others = sorted(name for name in lines if name != first)
    coverage = {name: len(_covered(lines[name], range_of, graph)) for name in others}

    def merit(name: str) -> tuple[bool, int]:
        return name.partition("/")[0] != first.partition("/")[0], coverage[name]

    return max((name for name in others if coverage[name]), key=merit, default=None)


def _confirmed(
    slowdowns: pd.DataFrame, witnessed: pd.DataFrame, range_of: dict[int, int], graph: CommitGraph
) -> list[int]:
    """The ranges in which a function that got slower did so in the second environment too."""
    slower_there: dict[int, set[str]] = defaultdict(set)
    witnessed = witnessed[(witnessed["ratio"] > 1) & (witnessed["cause"] == CODE)]
    for (before, after), rows in witnessed.groupby(["before_commit", "after_commit"]):
        functions = set(map(function_of, rows["benchmark"]))
        commits = graph.between(str(before), str(after)).tolist()
        for number in {range_of[commit] for commit in commits if commit in range_of}:
            slower_there[number] |= functions
    return [
        number
        for number, benchmark in zip(slowdowns["range"], slowdowns["benchmark"], strict=True)
        if function_of(benchmark) in slower_there[number]
    ]
