"""The tables of results, steps and events, and the checks on those that users hand in."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.schemas import make_table
from cochange.common.wording import counted

RESULTS = {  # text is categorical, since millions of rows share a few thousand names
    "commit": "category",
    "benchmark": "category",
    "environment": "category",
    "seconds": "float64",
    "version": "category",
    "time": "datetime64[s, UTC]",
}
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
}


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


def _as_category(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.hasnans:
        return column.cat.rename_categories(str).cat.remove_unused_categories()
    return column.astype("str").fillna("").astype("category")


def checked_results(table: pd.DataFrame) -> pd.DataFrame:
    """A table of commit, benchmark and seconds, in the form that `read_results` gives."""
    needed = ("commit", "benchmark", "seconds")
    require_columns(table, needed, wanted="the benchmark results that read_results returns")
    seconds = pd.to_numeric(table["seconds"], errors="coerce").astype("float64")
    usable = (seconds > 0) & np.isfinite(seconds)
    usable &= table["commit"].notna() & table["benchmark"].notna()
    kept = table if usable.all() else table[usable]
    nothing = pd.Categorical.from_codes(np.zeros(len(kept), np.int8), pd.Index([""], dtype="str"))
    columns = {"seconds": seconds[usable]}
    for name in ("commit", "benchmark", "environment", "version"):
        columns[name] = _as_category(kept[name]) if name in kept else nothing
    dates = kept.get("time", pd.Series(index=kept.index, dtype=RESULTS["time"]))
    if dates.dtype != RESULTS["time"]:
        dates = pd.to_datetime(dates, utc=True, errors="coerce", format="ISO8601")
    columns["time"] = dates
    results = make_table(RESULTS, columns)
    results.attrs = dict(table.attrs)
    if len(kept) < len(table):
        rows = counted(len(table) - len(kept), "row")
        note(f"Left out: {rows} with no commit, benchmark or time above zero.")
    return results
