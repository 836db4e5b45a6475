"""Each environment as a witness of one history: what it saw, and what the others say to that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from perfmodel.regressions.detection import MIN_LEVEL_RUNS, Detection
from perfmodel.regressions.levels.gaps import row_medians
from perfmodel.regressions.levels.placing import REACH
from perfmodel.regressions.names import function_of
from perfmodel.regressions.series import Suite

FIRMLY_LOCATED = 0.9
PLACING = ("start", "end", "earliest", "latest", "located")
_LEAST_SILENCE = 10  # commits that only others measured, before an environment counts as retired
_ALIKE = 4  # the factor by which one step's size may differ between environments
_FLAT = 1 / 3  # of a step's size


@dataclass(frozen=True)
class Witness:
    """One environment's series and their levels.

    ``places`` gives each of the suite's columns its place among the commits of all environments.
    """

    suite: Suite
    found: Detection
    places: np.ndarray
    commits_after: int  # those that other environments measured after its last

    @property
    def machine(self) -> str:
        """Readers name an environment by its machine, and then by what runs on it."""
        return self.suite.environment.partition("/")[0]

    @cached_property
    def last_measured(self) -> np.ndarray:
        """For each row and column, the series' last column with a value up to there, or -1."""
        columns = np.arange(len(self.places), dtype=np.int32)
        return np.maximum.accumulate(np.where(np.isnan(self.suite.log_values), -1, columns), 1)

    @cached_property
    def first_measured(self) -> np.ndarray:
        """Each series' first column with a value."""
        return (self.last_measured >= 0).argmax(axis=1)

    @cached_property
    def is_retired(self) -> bool:
        """Whether it has been silent for far longer than it used to be."""
        longest_pause = np.diff(self.places).max(initial=0)
        return bool(self.commits_after > max(_LEAST_SILENCE, 2 * longest_pause))

    @cached_property
    def is_current(self) -> np.ndarray:
        """Whether each series is still being measured."""
        is_recent = self.last_measured[:, -1] >= max(len(self.places) - MIN_LEVEL_RUNS, 0)
        return is_recent & (not self.is_retired)

    def rows_spanning(
        self, benchmarks: np.ndarray, before: np.ndarray, after: np.ndarray
    ) -> np.ndarray:
        """The row of each benchmark's version that was measured from one column to another, or -1.

        Versions are not compared between environments, since asv's differ there for the same code.
        """
        own = pd.DataFrame({"benchmark": self.suite.benchmarks}).reset_index(names="row")
        pairs = pd.DataFrame({"benchmark": benchmarks}).reset_index(names="at").merge(own)
        at, row = pairs["at"].to_numpy(), pairs["row"].to_numpy()
        spans = (self.first_measured[row] <= before[at]) & (
            after[at] <= self.last_measured[row, -1]
        )
        rows = np.full(len(benchmarks), -1)
        rows[at[spans]] = row[spans]
        return rows

    def level_at(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The level of each series at its last run up to a place; before its first, at that."""
        columns = (np.searchsorted(self.places, places, side="right") - 1).clip(min=0)
        measured = np.maximum(self.last_measured[rows, columns], self.first_measured[rows])
        return self.found.levels[rows, measured]

    def runs_around(self, row: int, column: int) -> tuple[int, int]:
        """The nearest two runs between which the step just before ``column`` very probably lies."""
        runs = np.flatnonzero(~np.isnan(self.found.values[row]))
        jumps = self.found.jumps[row, runs]
        first = last = int(np.searchsorted(runs, column))
        ends = max(first - REACH, 1), min(last + REACH, len(runs) - 1)
        wanted = FIRMLY_LOCATED * self.found.steps[row, column]
        while jumps[first : last + 1].sum() < wanted and (first, last) != ends:
            earlier = jumps[ends[0] : first].max(initial=-1)
            if earlier > jumps[last + 1 : ends[1] + 1].max(initial=-1):
                first -= 1
            else:
                last += 1
        return runs[first - 1], runs[last]

    def table(
        self, rows: np.ndarray, firsts: np.ndarray, columns: np.ndarray, **more: object
    ) -> pd.DataFrame:
        """Changes of some series, each from the run in ``firsts`` to that in ``columns``."""
        commits = np.array(self.suite.commits, dtype=object)
        fixed = {
            "benchmark": self.suite.benchmarks[rows],
            "environment": self.suite.environment,
            "version": self.suite.versions[rows],
            "unit": self.suite.units[rows],
            "zero": self.suite.zeros[rows],
            "run_before": commits[firsts],
            "run_after": commits[columns],
            "row": rows,
            "first": firsts,
            "column": columns,
            "start": self.places[firsts],
            "end": self.places[columns],
            "earliest": self.places[firsts],  # with `latest`, the range that surely holds it
            "latest": self.places[columns],
            "suite_share": 1 / len(set(self.suite.benchmarks)),
            "probability": 1.0,
            "located": 1.0,
            "reason": "",
            "is_wide": False,  # nearly all benchmarks moved there
            "common": 0.0,  # and typically by so much
        }
        table = pd.DataFrame(fixed | more)
        table["ratio"] = table["after"] / table["before"]
        table["size"] = np.log(table["ratio"])
        return table


def count_flat(steps: pd.DataFrame, witnesses: Mapping[str, Witness]) -> np.ndarray:
    """For each step, how many other environments would have shown it, and stayed flat."""
    flat = np.zeros(len(steps), dtype=np.int32)
    for environment, own in steps.groupby("environment").indices.items():
        seeing = witnesses[str(environment)]
        for other in witnesses.values():
            overlaps = other.places[0] < seeing.places[-1] and seeing.places[0] < other.places[-1]
            if other is not seeing and overlaps:
                flat[own] += _stayed_flat(steps.iloc[own], seeing, other)
    return flat


def _stayed_flat(steps: pd.DataFrame, seeing: Witness, other: Witness) -> np.ndarray:
    last = len(other.places) - 1
    before = np.searchsorted(other.places, steps["start"], side="right") - 1
    after = np.searchsorted(other.places, steps["end"])
    rows = other.rows_spanning(steps["benchmark"].to_numpy(), before, after)
    runs = np.arange(MIN_LEVEL_RUNS)
    covers = (rows >= 0) & (before >= runs[-1]) & (after <= last - runs[-1])
    earlier = other.suite.log_values[rows[:, None], (before[:, None] - runs).clip(0, last)]
    later = other.suite.log_values[rows[:, None], (after[:, None] + runs).clip(0, last)]
    size = steps["size"].to_numpy()
    share_moved = (row_medians(later) - row_medians(earlier)) / size
    both = np.hstack([earlier, later])
    is_calm = row_medians(np.abs(both - row_medians(both)[:, None])) < _FLAT * np.abs(size)
    # A sparse witness misses what came and went between its runs.
    ends = [other.places[column.clip(0, last)] for column in (before - 1, after + 1)]
    level_before, level_after = (seeing.level_at(steps["row"].to_numpy(), end) for end in ends)
    lasted = (level_after - level_before) / size > 1 - _FLAT
    return covers & is_calm & lasted & (share_moved < _FLAT)


def place_by_the_densest(steps: pd.DataFrame) -> None:
    """Move each step into the narrowest range in which any environment saw the same one.

    It takes that range's `PLACING`, and the cause found there. A step that only
    a sparse environment saw goes where its fellows of that range went, if they agree.
    """
    if steps["environment"].nunique() < 2:
        return
    steps["range"] = steps.groupby(["environment", "start", "end"]).ngroup()
    firmness = steps.groupby("range")["located"].transform("mean")
    narrowest_first = np.lexsort([steps["range"], -firmness, steps["end"] - steps["start"]])
    ranked = steps.iloc[narrowest_first]
    guide = _guides(ranked)
    own = np.arange(len(ranked))
    has_guide = guide != own
    for name in ("cause", "reason"):
        steps.loc[ranked.index, name] = ranked[name].to_numpy()[guide]

    is_settled = has_guide | np.isin(own, guide[has_guide])
    ranges = ranked["range"].to_numpy()
    functions = pd.factorize(ranked["benchmark"].map(function_of))[0]
    for fellows in ([ranges, functions], [ranges]):
        went = pd.DataFrame({"range": ranges[guide], "guide": guide})
        by_fellows = went.where(pd.Series(is_settled), axis=0).groupby(fellows)
        follows = (by_fellows["range"].transform("nunique") == 1).to_numpy() & ~is_settled
        guide[follows] = by_fellows["guide"].transform("first")[follows]
        is_settled |= follows
    has_moved = ranges[guide] != ranges
    for name in PLACING:
        steps.loc[ranked.index[has_moved], name] = ranked[name].to_numpy()[guide[has_moved]]


def _guides(ranked: pd.DataFrame) -> np.ndarray:
    """For each step, the first row that is the same step: in another environment, or itself."""
    slack = (ranked["located"] < FIRMLY_LOCATED).to_numpy()
    starts, ends = ranked["start"].to_numpy() - slack, ranked["end"].to_numpy() + slack
    environments = pd.factorize(ranked["environment"])[0]
    sizes = ranked["size"].fillna(1e9).to_numpy()  # one failure is like another
    guide = np.arange(len(ranked))
    for rows in ranked.groupby("benchmark").indices.values():
        factor = sizes[rows, None] / sizes[rows]
        is_same = (starts[rows, None] < ends[rows]) & (starts[rows] < ends[rows, None])
        is_same &= (factor > 1 / _ALIKE) & (factor < _ALIKE)
        is_same &= environments[rows, None] != environments[rows]
        np.fill_diagonal(is_same, True)
        guide[rows] = rows[is_same.argmax(axis=1)]
    while (guide[guide] != guide).any():
        guide = guide[guide]
    return guide
