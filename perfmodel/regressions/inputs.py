"""What the functions on benchmark results take: a table, or whatever that table is made from."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TypeAlias

import pandas as pd

import perfmodel as pm
from cochange.common.errors import CochangeError
from cochange.common.sources import SourceName
from cochange.history import HistorySource
from perfmodel.regressions.tables import RESULTS

ResultsSource: TypeAlias = pd.DataFrame | SourceName | Iterable[SourceName]


def as_table(source: ResultsSource) -> pd.DataFrame:
    """One of our tables as it is, or the results that a source names."""
    if isinstance(source, pd.DataFrame):
        has_other_columns = "commit" in source and not set(source) <= set(RESULTS)
        return pm.read_results(source) if has_other_columns else source
    if not isinstance(source, os.PathLike | Iterable):
        raise CochangeError(
            "Give benchmark results first, or the steps that find_regressions returns, "
            f"not a {type(source).__name__}."
        )
    return pm.read_results(source)


def as_steps(source: ResultsSource, history: HistorySource | None = None) -> pd.DataFrame:
    """A table of steps as it is, or the steps in results."""
    table = as_table(source)
    return pm.find_regressions(table, history) if "seconds" in table else table
