"""The results of each environment as a matrix, with a row a series and a column a commit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from perfmodel.regressions.commit_graph import CommitGraph
from perfmodel.regressions.ordering import lined_up
from perfmodel.regressions.tables import checked_results

if TYPE_CHECKING:
    from cochange import History

MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Suite:
    """All series of one environment. A series is one version of one benchmark."""

    environment: str
    commits: list[str]
    benchmarks: np.ndarray
    versions: np.ndarray
    log_seconds: np.ndarray  # NaN where a series was not measured

    def only(self, rows: np.ndarray) -> Suite:
        """The suite of some of the series."""
        return Suite(
            environment=self.environment,
            commits=self.commits,
            benchmarks=self.benchmarks[rows],
            versions=self.versions[rows],
            log_seconds=self.log_seconds[rows],
        )


def measured_lines(results: pd.DataFrame, history: History | None = None) -> dict[str, list[str]]:
    """The commits that each environment measured, oldest first, each an ancestor of the next."""
    graph = None if history is None else CommitGraph(history)
    _, lines = lined_up(checked_results(results), graph)
    return lines


def suites(results: pd.DataFrame, lines: dict[str, list[str]]) -> Iterator[Suite]:
    """One Suite for each environment of the results that `lined_up` gave."""
    commits = results["commit"].cat
    commit_codes = commits.codes.to_numpy()
    versions = results["version"].cat
    version_count = len(versions.categories)
    benchmarks = results["benchmark"].cat
    series_keys = benchmarks.codes.to_numpy(np.int64) * version_count + versions.codes.to_numpy()
    for environment, line in lines.items():
        columns = pd.Index(line, dtype="str").get_indexer(commits.categories)[commit_codes]
        chosen = (results["environment"] == environment).to_numpy() & (columns >= 0)
        if not chosen.any():
            continue
        rows, keys = pd.factorize(series_keys[chosen], sort=True)
        shape = (len(keys), len(line))
        if shape[0] * shape[1] > MAX_CELLS:
            raise CochangeError(
                f"{shape[0]:,} benchmarks over {shape[1]:,} commits pass the limit of "
                f"{MAX_CELLS:,} values for one environment. Give a part of the results."
            )
        cells = rows * len(line) + columns[chosen]
        yield Suite(
            environment=environment,
            commits=line,
            benchmarks=benchmarks.categories.to_numpy()[keys // version_count],
            versions=versions.categories.to_numpy()[keys % version_count],
            log_seconds=_log_medians(cells, results["seconds"].to_numpy()[chosen], shape),
        )


def _log_medians(cells: np.ndarray, seconds: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Repeats at one commit share a build, so they count as one value: their median."""
    matrix = np.full(shape[0] * shape[1], np.nan)
    matrix[cells] = seconds
    is_repeated = np.bincount(cells)[cells] > 1
    if is_repeated.any():
        medians = pd.Series(seconds[is_repeated]).groupby(cells[is_repeated]).median()
        matrix[medians.index] = medians.to_numpy()
    return np.log(matrix).reshape(shape)
