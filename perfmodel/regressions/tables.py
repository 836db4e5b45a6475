"""The tables of results, steps and events, and the checks on those that users hand in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.wording import counted
from perfmodel.quantities import SECONDS

RESULTS = {  # text is categorical, since millions of rows share a few thousand names
    "commit": "category",
    "benchmark": "category",
    "environment": "category",
    "seconds": "float64",  # missing if the row failed, or measures something else
    "version": "category",  # of the benchmark's own code
    "time": "datetime64[s, UTC]",
    "value": "float64",  # in its unit, so that higher is worse; missing if the row failed
    "unit": "category",  # seconds, bytes, instructions and so on; a benchmark has only one
    "failed": "bool",  # the benchmark was run and gave no result: an error or a timeout
    "samples": "Int32",  # how many measurements the value sums up
    "spread": "float32",  # their standard deviation, as a share of the value
    "loops": "Int32",  # calls in one sample. Harnesses tune it, so it falls as a call slows
    "harness": "category",  # the measuring tool's other settings, as "name=value, …" or empty
    "machine": "category",  # the recorded hardware, likewise
    "software": "category",  # the recorded versions of the system, language and libraries
    "run_started": "datetime64[s, UTC]",  # which may be years after the commit's ``time``
}
"""Version 3 of the table. 2 ended at ``software``; 1 ended at ``time``, and held no failures."""
DATE_COLUMNS = ("time", "run_started")
STEPS = {
    "benchmark": "str",
    "environment": "str",
    "before_commit": "str",
    "after_commit": "str",
    "before": "float64",
    "after": "float64",
    "ratio": "float64",
    "q_value": "float64",
    "cause": "str",
    "event": "int32",
    "located": "float64",
    "recovered": "boolean",
    "commits": "Int32",
    "suite_share": "float64",
    "version": "str",
    "reason": "str",
    "ratio_today": "float64",
    "ends_a_dip": "bool",
    "environments_seen": "int32",
    "environments_flat": "int32",
    "accepted": "bool",
    "unit": "str",
    "run_before": "str",
    "run_after": "str",
}
EVENTS = {
    "event": "int32",
    "benchmarks": "int32",
    "ratio": "float64",
    "commits": "Int32",
    "recovered": "boolean",
    "cause": "str",
    "cost": "float64",
    "cost_today": "float64",
    "slower": "int32",
    "still_slower": "int32",
    "faster": "int32",
    "worst_benchmark": "str",
    "worst_ratio": "float64",
    "before_commit": "str",
    "after_commit": "str",
    "reason": "str",
    "environments_seen": "int32",
    "environments_flat": "int32",
    "accepted": "bool",
}


def or_zero(levels: Any, zeros: Any) -> Any:
    """Levels, with 0 for those that only stand for it. See `Suite.zeros`."""
    return levels * np.logical_not(levels < zeros * 1.5)


def bounded(ratios: pd.Series) -> pd.Series:
    """For sums and ranks, a step from 0 counts as a doubling, and one to 0 as a halving."""
    return ratios.replace({np.inf: 2.0, 0.0: 0.5})


def how_much(ratio: float, worse: str) -> str:
    """Such as ``84% slower``."""
    if np.isinf(ratio):
        return f"{worse}, up from 0"
    return f"{ratio - 1:,.0%} {worse}" if ratio < 100 else f"{ratio:,.0f} times {worse}"


def is_of_code(version: str) -> bool:
    """Whether a version follows the benchmark's code. A rate's, as "per items", is only a unit."""
    return bool(version) and not version.startswith("per ")


def require_columns(table: object, columns: Iterable[str], *, wanted: str) -> None:
    """Refuse anything but a table with these columns. ``wanted`` says what was expected."""
    if not isinstance(table, pd.DataFrame):
        raise CochangeError(f"Give {wanted}, not a {type(table).__name__}.")
    missing = [column for column in columns if column not in table]
    if missing:
        raise CochangeError(f"Give {wanted}. This table lacks {', '.join(missing)}.")


def require_steps(table: object) -> None:
    """Refuse anything but a table of steps."""
    require_columns(table, STEPS, wanted="the steps that find_regressions returns")


def as_category(column: pd.Series) -> pd.Series:
    """Text with sorted categories, all in use, and empty where it was missing."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("category")
    codes = column.cat.codes.to_numpy()
    names = pd.Series([*map(str, column.cat.categories), ""], dtype="str")  # the last is code -1
    is_used = np.zeros(len(names), bool)
    is_used[codes] = True
    new_codes, categories = pd.factorize(names.where(is_used), sort=True)
    texts = pd.Categorical.from_codes(new_codes.astype(np.int32)[codes], categories)
    return pd.Series(texts, column.index, copy=False)


def same_text(text: str, rows: int) -> pd.Categorical:
    """A column that holds one text throughout."""
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), pd.Index([text], dtype="str"))


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    """One column of `RESULTS` in its type; unknown throughout if the table lacks it."""
    kind = RESULTS[name]
    if name not in table:
        if kind == "category":
            return pd.Series(same_text(SECONDS if name == "unit" else "", len(table)), table.index)
        return pd.Series(False if kind == "bool" else None, table.index, dtype=kind)
    column = table[name]
    if kind == "category":
        return as_category(column)
    if column.dtype == kind:
        return column
    if kind == "bool":
        return column.astype("str").str.lower().isin(["true", "1", "1.0"])
    if name in DATE_COLUMNS:
        return pd.to_datetime(column, utc=True, errors="coerce", format="ISO8601").astype(kind)
    numbers = pd.to_numeric(column, errors="coerce").astype("float64")
    if kind == "Int32":
        numbers = numbers.round().where(numbers.between(1, np.iinfo(np.int32).max))
    return numbers.astype(kind)


def only_rows(results: pd.DataFrame, wanted: pd.Series | np.ndarray) -> pd.DataFrame:
    """Some of the results, without the names that only the others had."""
    if wanted.all():
        return results
    kept = results[wanted].reset_index(drop=True)
    texts = [name for name in kept if RESULTS.get(name) == "category"]
    return kept.assign(**{name: as_category(kept[name]) for name in texts})


def whole_results(table: pd.DataFrame) -> pd.DataFrame:
    """A table of commit, benchmark and seconds, in the form that `read_results` gives."""
    needed = ("commit", "benchmark", "seconds")
    require_columns(table, needed, wanted="the benchmark results that read_results returns")
    table = table.reset_index(drop=True)
    results = pd.DataFrame({name: _column(table, name) for name in RESULTS}, copy=False)
    results.attrs = dict(table.attrs)
    is_time, failed = results["unit"] == SECONDS, results["failed"]
    value = results["seconds"].where(is_time, results["value"]).mask(failed)  # users edit seconds
    results = results.assign(seconds=value.where(is_time), value=value)
    usable = failed | (np.isfinite(value) & ((value > 0) | (~is_time & (value == 0))))
    usable &= table["commit"].notna() & table["benchmark"].notna()
    if not usable.all():
        rows = counted(int((~usable).sum()), "row")
        note(f"Left out: {rows} with no commit, benchmark or time above zero.")
    return only_rows(results, usable)


def checked_results(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `whole_results` that can be followed: those with a ``value`` above zero."""
    results = whole_results(table)
    return only_rows(results, results["value"] > 0)
