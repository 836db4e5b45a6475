"""The results of each environment as a matrix, with a row a series and a column a commit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from perfmodel.regressions.ordering import Timeline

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


def suite_of(timeline: Timeline, environment: str) -> Suite:
    """The series of one environment, along its line."""
    line = timeline.lines[environment]
    columns = timeline.positions(environment)
    chosen = columns >= 0
    results = timeline.results
    versions = results["version"].cat
    version_count = len(versions.categories)
    benchmarks = results["benchmark"].cat
    benchmark_codes = benchmarks.codes.to_numpy()[chosen].astype(np.int64)
    series_keys = benchmark_codes * version_count + versions.codes.to_numpy()[chosen]
    rows, keys = pd.factorize(series_keys, sort=True)
    shape = (len(keys), len(line))
    if shape[0] * shape[1] > MAX_CELLS:
        raise CochangeError(
            f"{shape[0]:,} benchmarks over {shape[1]:,} commits pass the limit of "
            f"{MAX_CELLS:,} values for one environment. Give a part of the results."
        )
    cells = rows * len(line) + columns[chosen]
    return Suite(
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
