"""The results of each environment as a matrix, with a row a series and a column a commit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.wording import listing
from perfmodel.quantities import SECONDS
from perfmodel.regressions.names import function_of
from perfmodel.regressions.ordering import Timeline

MAX_CELLS = 50_000_000
_SETUPS = ("machine", "software", "harness")
_COLUMNS = ["benchmark", "version", "value", "unit", "loops", "run_started", *_SETUPS]


@dataclass(frozen=True)
class Suite:
    """All series of one environment. A series is one version of one benchmark."""

    environment: str
    commits: list[str]
    benchmarks: np.ndarray
    versions: np.ndarray
    units: np.ndarray
    log_values: np.ndarray  # NaN where a series has no value
    zeros: np.ndarray  # what stands for 0 in each series: half its least other value; or NaN
    failed: np.ndarray  # where it was run and gave none
    loops: np.ndarray | None  # the calls in each timing, if any are recorded
    setups: dict[str, np.ndarray]  # what each run records of its machine, software and harness
    started: np.ndarray  # when each run was made, or NaT

    @property
    def is_time(self) -> np.ndarray:
        """Whether each series is of times, and not of a count such as bytes."""
        return self.units == SECONDS

    @cached_property
    def functions(self) -> np.ndarray:
        """Each series' benchmark, without its parameters."""
        return np.array([function_of(name) for name in self.benchmarks], object)

    def change_of(self, what: str, column: int, *, lasting: int) -> str:
        """How one of the `setups` changed at a run, in words; empty if it did not.

        It must hold for some runs on both sides, since one that always changes explains nothing.
        """
        earlier = set(self.setups[what][max(column - lasting, 0) : column])
        later = set(self.setups[what][column : column + lasting])
        if "" in earlier | later:
            return ""
        before, after = (
            set.intersection(*(set(setup.split(", ")) for setup in side))
            for side in (earlier, later)
        )
        came = after.difference(*(setup.split(", ") for setup in earlier))
        went = before.difference(*(setup.split(", ") for setup in later))
        if not came or not went:
            return ""
        old, new = (listing(sorted(facts), limit=2) for facts in (went, came))
        return f"the recorded {what} changed from {old} to {new}"


def suite_of(timeline: Timeline, environment: str) -> Suite:
    """The series of one environment, along its line."""
    line = timeline.lines[environment]
    positions = timeline.positions(environment)
    results = timeline.results[_COLUMNS]
    results.attrs = {}  # pandas would copy them in every operation
    results, columns = results[positions >= 0], positions[positions >= 0]
    benchmarks, versions = results["benchmark"].cat, results["version"].cat
    version_count = len(versions.categories)
    series_keys = benchmarks.codes.to_numpy(np.int64) * version_count + versions.codes.to_numpy()
    rows, keys = pd.factorize(series_keys, sort=True)
    shape = (len(keys), len(line))
    if shape[0] * shape[1] > MAX_CELLS:
        raise CochangeError(
            f"{shape[0]:,} benchmarks over {shape[1]:,} commits pass the limit of "
            f"{MAX_CELLS:,} values for one environment. Give a part of the results."
        )
    cells = rows * len(line) + columns
    names = benchmarks.categories.to_numpy()[keys // version_count]
    values = _medians(cells, results["value"].to_numpy(), shape)
    zeros = _replace_zeros(values)
    log_values = np.log(values)
    loops = results["loops"].to_numpy(float, na_value=np.nan)
    started = np.full(len(line), np.datetime64("NaT", "s"))
    started[columns] = results["run_started"].dt.tz_localize(None).to_numpy()
    return Suite(
        environment=environment,
        commits=line,
        benchmarks=names,
        versions=versions.categories.to_numpy()[keys % version_count],
        units=_texts(results["unit"], rows, len(keys)),
        log_values=log_values,
        zeros=zeros,
        failed=_failed(timeline, environment, names) & np.isnan(log_values),
        loops=None if np.isnan(loops).all() else _medians(cells, loops, shape),
        setups={what: _texts(results[what], columns, len(line)) for what in _SETUPS},
        started=started,
    )


def _medians(cells: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Repeats at one commit share a build, so they count as one value: their median."""
    matrix = np.full(shape[0] * shape[1], np.nan)
    matrix[cells] = values
    is_repeated = np.bincount(cells)[cells] > 1
    if is_repeated.any():
        medians = pd.Series(values[is_repeated]).groupby(cells[is_repeated]).median()
        matrix[medians.index] = medians.to_numpy()
    return matrix.reshape(shape)


def _replace_zeros(values: np.ndarray) -> np.ndarray:
    """Give a count of 0 a value that has a logarithm, and return each row's."""
    zeros = np.full(len(values), np.nan)
    for row in np.flatnonzero((values == 0).any(axis=1)):
        others = values[row, values[row] > 0]
        values[row, values[row] == 0] = zeros[row] = others.min() / 2 if len(others) else 1.0
    return zeros


def _texts(column: pd.Series, groups: np.ndarray, count: int) -> np.ndarray:
    """The last text of each numbered group; empty for a group with no rows."""
    codes = np.full(count, -1)
    codes[groups] = column.cat.codes.to_numpy()
    return np.array([*column.cat.categories, ""], dtype=object)[codes]


def _failed(timeline: Timeline, environment: str, benchmarks: np.ndarray) -> np.ndarray:
    """By series and run, whether the benchmark failed in any version."""
    line = pd.Index(timeline.lines[environment])
    series, names = pd.factorize(benchmarks)
    failures = timeline.failures[timeline.failures["environment"] == environment]
    failed = np.zeros((len(names) + 1, len(line) + 1), dtype=bool)  # the last are for the unknown
    rows = pd.Index(names).get_indexer(failures["benchmark"])
    failed[rows, line.get_indexer(failures["commit"])] = True
    return failed[series, :-1]
