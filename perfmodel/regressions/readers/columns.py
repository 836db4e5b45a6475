"""Turning a table that someone else laid out into results.

It has a row for each benchmark, or else a column for each. No column is passed over in silence.
"""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.textfiles import trimmed
from cochange.common.wording import listing
from perfmodel.quantities import Quantity, quantity_of
from perfmodel.regressions.readers import headers
from perfmodel.regressions.readers.cells import cleaned_texts, dates_in, numbers_in
from perfmodel.regressions.readers.contents import (
    COMMIT_KEYS,
    NO_DIRECTION,
    RESTATED,
    SKIPPED,
    UNREADABLE,
    Contents,
    parse_time,
)
from perfmodel.regressions.readers.headers import Measure, first_of
from perfmodel.regressions.readers.namesakes import suffixed, tells_apart
from perfmodel.regressions.tables import DATE_COLUMNS, RESULTS, as_category, only_rows, same_text

_FAILED = ("failed", "fail", "failure", "error", "timeout", "timed out", "crash", "crashed", "oom")
_TOTALS = ("total", "totals", "grand total", "average")
_THOUSANDS = re.compile(r"[.,\s](?=\d{3}\b)")
_SKIPPED = ("skip", "skipped")
_WITH_A_UNIT = r"^\s*([\d.,]+(?:[eE][-+]?\d+)?)\s*([^\W\d][\w/ ]*?)?\s*$"
_UNIT_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_SAVED = {"commit", "benchmark", "environment", "seconds", "version", "time"}
_FEW_COMMITS = 5
_NO_VALUES = (
    "it has no column of times with a unit, such as seconds or time_ms, nor the columns value and "
    "unit"
)


def _labelled(name: str, cells: pd.Series) -> pd.Series:
    return as_category(cells.map(lambda cell: cell and f"{name}={cell}"))


def _joined(columns: list[pd.Series], separator: str) -> pd.Series:
    if len(columns) == 1:
        return columns[0]
    codes, distinct = pd.MultiIndex.from_arrays(columns).factorize()
    texts = pd.Series([separator.join(filter(None, cells)) for cells in distinct], dtype="category")
    return pd.Series(texts.array.take(codes))


def read_columns(table: pd.DataFrame) -> Contents:
    """The results in a table of cells. Its columns are used up, to free their memory."""
    contents = Contents(benchmark_code=dict(table.attrs.get("benchmark_code", {})))
    table.attrs = {}
    table.index = pd.RangeIndex(len(table))
    names = [trimmed(str(name)) for name in table]
    keys = [headers.key_of(name).removeprefix("git_") for name in names]
    if twice := [
        key for key in keys if key and keys.count(key) > 1 and key in (*RESULTS, *COMMIT_KEYS)
    ]:
        raise CochangeError(f"it has two columns called {twice[0]}; keep one of them")
    keys = [f"{key}_{at}" if key in keys[:at] else key for at, key in enumerate(keys)]
    table.columns = pd.Index(keys)
    spelled = dict(zip(keys, names, strict=True))
    if set(keys) >= _SAVED:
        _read_saved(table, contents, spelled)
        return contents
    about = pd.DataFrame(index=table.index)
    if commit := first_of(table, COMMIT_KEYS):
        about["commit"] = cleaned_texts(table.pop(commit))
    if benchmark := first_of(table, headers.BENCHMARKS):
        about["benchmark"] = cleaned_texts(table.pop(benchmark))
    _take_the_run(table, about)
    if benchmark:
        _read_long(table, about, contents, spelled)
    else:
        _read_wide(table, about, contents, spelled)
    return contents


def _read_saved(table: pd.DataFrame, contents: Contents, spelled: dict[str, str]) -> None:
    """A table that ``results`` wrote, in any version. Someone may have added columns."""
    results = pd.DataFrame(index=table.index)
    for name in [name for name in RESULTS if name in table]:
        cells = table.pop(name)
        if name in DATE_COLUMNS:
            results[name] = dates_in(cells)
        elif RESULTS[name] in ("category", "bool"):
            results[name] = cleaned_texts(cells)
        elif RESULTS[name] == "Int32":
            results[name] = cleaned_texts(cells).map(lambda cell: _THOUSANDS.sub("", cell))
        else:
            results[name] = numbers_in(cells)
    for suffix in _suffixes(table, results, spelled):
        results["benchmark"] = suffixed(results["benchmark"], suffix)
    contents.tables.append(only_rows(results, ~_is_a_total(results, contents)))


def _is_a_total(about: pd.DataFrame, contents: Contents) -> np.ndarray:
    """Whether each row is one that a spreadsheet's user added below the others."""
    names = about["commit" if "commit" in about else "benchmark"]
    totals = [name for name in names.cat.categories if name.lower().rstrip(":") in _TOTALS]
    is_a_total = names.isin(totals).to_numpy()
    contents.left_out[RESTATED] += int(is_a_total.sum())
    return is_a_total


def _take_the_run(table: pd.DataFrame, about: pd.DataFrame) -> None:
    """Move the date, environment and version from ``table`` to ``about``."""
    commits = about["commit"].nunique() if "commit" in about else 1
    dates = [name for name in headers.DATES if name in table]
    if "time" in dates and not any(parse_time(str(cell)) > 0 for cell in table["time"][:1000]):
        dates.remove("time")  # it is a duration
    if dates:
        about["time"] = dates_in(table.pop(dates[0]))
    places = [name for name in headers.ENVIRONMENTS if name in table]
    # CI gives every run a host of a new name.
    places = [
        name
        for name in places
        if name in ("environment", "env")
        or table[name].nunique() <= max(_FEW_COMMITS, commits / 2)
        or commits == 1
    ]
    if places:
        about["environment"] = _joined([cleaned_texts(table.pop(name)) for name in places], "/")
    if versions := [
        _labelled(name, cleaned_texts(table[name])) for name in headers.SOFTWARE if name in table
    ]:
        about["software"] = _joined(versions, ", ")
    if "benchmark_version" in table:
        about["version"] = cleaned_texts(table.pop("benchmark_version"))
    elif "version" in table and "commit" in about:
        versions_at_once = table["version"].groupby(about["commit"], observed=True).nunique()
        if (versions_at_once > 1).any():  # or else it is the project's own release
            about["version"] = cleaned_texts(table.pop("version"))


def _suffixes(table: pd.DataFrame, about: pd.DataFrame, spelled: dict[str, str]) -> list[pd.Series]:
    """What the remaining columns add to the benchmarks' names. The rest are named in a note."""
    suffixes, unused = [], []
    rows = about.assign(benchmark=about.get("benchmark", same_text("", len(about))))
    for name in table:
        is_parted = np.zeros(len(rows), bool)
        if headers.PARAMETER.fullmatch(name) and not _is_measured(table[name], rows):
            is_parted = ~is_parted
        elif headers.may_be_a_setting(name):
            is_parted = tells_apart(rows, table[name])
        if is_parted.any():
            label = re.sub(r"^param(eter)?_", "", name)
            suffixes.append(_labelled(label, cleaned_texts(table[name])).where(is_parted))
            rows["benchmark"] = suffixed(rows["benchmark"], suffixes[-1])
        elif spelled[name] and name not in headers.SOFTWARE:
            unused.append(spelled[name])
    if unused:
        note(f"Columns that were not used: {listing(unused, limit=10)}.")
    return suffixes


def _is_measured(cells: pd.Series, rows: pd.DataFrame) -> bool:
    """Whether a column such as ``output_size`` is new at most commits, as no setting is."""
    commits = rows["commit"].nunique() if "commit" in rows else 1
    values = cells.groupby(rows["benchmark"], observed=True).nunique().median()
    return bool(values > max(_FEW_COMMITS, commits / 2)) and not tells_apart(rows, cells).any()


def _read_long(
    table: pd.DataFrame, about: pd.DataFrame, contents: Contents, spelled: dict[str, str]
) -> None:
    measures = headers.measures_in(list(table))
    unit_column = first_of(table, headers.UNITS)
    units = cleaned_texts(table.pop(unit_column)) if unit_column else None
    status = first_of(table, headers.STATUSES)
    statuses = cleaned_texts(table.pop(status)).map(str.lower) if status else None
    found = []
    for measure in measures:
        cells, own_units = table[measure.column], units
        repeats_its_unit = cells[:1].astype("str").str.extract(_WITH_A_UNIT)[1].notna().any()
        if measure.unit and not repeats_its_unit:
            own_units = pd.Series(same_text(measure.unit, len(table)))
        elif measure.unit or units is None:
            parts = cells.astype("str").str.extract(_WITH_A_UNIT)
            if parts[1].isna().all():
                continue
            cells = parts[0].fillna(cells.astype("str"))
            own_units = as_category(parts[1].fillna(measure.unit or ""))
        found.append((measure.subject, cells, own_units))
        del table[measure.column]
    if not found:
        raise CochangeError(_NO_VALUES)
    for suffix in _suffixes(table, about, spelled):
        about["benchmark"] = suffixed(about["benchmark"], suffix)
    while found:
        subject, cells, own_units = found.pop(0)
        named = as_category(
            about["benchmark"].map(
                lambda name, end=subject: f"{name}[{end}]" if name and end else name
            )
        )
        _add(contents, about.assign(benchmark=named), cells, own_units, statuses)


def _read_wide(
    table: pd.DataFrame, about: pd.DataFrame, contents: Contents, spelled: dict[str, str]
) -> None:
    unit_column = first_of(table, headers.UNITS)
    units = cleaned_texts(table.pop(unit_column)) if unit_column else None
    found = [_of_a_wide_table(key, spelled[key]) for key in table if _holds_values(key, table[key])]
    found = [one for one in found if one.unit or not headers.RATE.search(one.column)]
    if not found:
        raise CochangeError(f"{_NO_VALUES}, nor a column of numbers for each benchmark")
    columns = [table.pop(one.column) for one in found]
    suffixes = _suffixes(table, about, spelled)
    for measure, cells in zip(found, columns, strict=True):
        names = pd.Series(same_text(measure.subject, len(cells)))
        for suffix in suffixes:
            names = suffixed(names, suffix)
        own_units = pd.Series(same_text(measure.unit or "units/op", len(cells)))
        _add(
            contents,
            about.assign(benchmark=names),
            cells,
            own_units if measure.unit or units is None else units,
        )
    if units is None and (bare := [one.subject for one in found if not one.unit]):
        note(
            f"No unit is given for {listing(bare)}, so more is taken to be worse. "
            f"Name it as in '{bare[0]} (ms)' or '{bare[0]} (ops/s)'."
        )


def _holds_values(key: str, cells: pd.Series) -> bool:
    is_setting = headers.PARAMETER.fullmatch(key) or key in (
        *headers.SOFTWARE,
        *headers.DATES,
        *headers.ENVIRONMENTS,
        "version",
    )
    if is_setting or headers.COUNTER.fullmatch(key) or headers.is_beside_a_value(key):
        return False
    filled = cells[cells.notna() & (cells.astype("str").str.strip() != "")]
    return 2 * np.isfinite(numbers_in(filled)).sum() > len(filled)


def _of_a_wide_table(key: str, name: str) -> Measure:
    if (parts := _UNIT_IN_BRACKETS.fullmatch(name)) and quantity_of(parts[2]):
        return Measure(key, parts[1], parts[2], 0)
    measure = headers.measure_in(key)
    return Measure(key, name, measure.unit if measure else None, 0)


def _add(
    contents: Contents,
    about: pd.DataFrame,
    cells: pd.Series,
    units: pd.Series,
    statuses: pd.Series | None = None,
) -> None:
    """Keep one column of values, and count those that cannot be kept."""
    values = numbers_in(cells).copy()
    failed = np.isnan(values)
    failed[failed] = cells[failed].astype("str").str.strip().str.lower().isin(_FAILED)
    skipped = np.zeros(len(values), bool)
    if statuses is not None:
        failed |= statuses.isin(_FAILED).to_numpy()
        skipped = statuses.isin(_SKIPPED).to_numpy()
    quantities = [quantity_of(unit) for unit in units.cat.categories]
    codes = units.cat.codes.to_numpy()
    is_readable = failed.copy()
    for code, quantity in enumerate(quantities):
        if quantity:
            rows = (codes == code) & np.isfinite(values)
            rows &= values >= 0 if quantity.may_be_zero else values > 0
            values[rows] = quantity.of(values[rows])
            is_readable |= rows
    ours = [one or Quantity("seconds") for one in quantities]
    results = about.assign(seconds=values, value=values, failed=failed)
    results["unit"] = pd.Categorical([one.unit for one in ours]).take(codes)
    if "version" not in results:
        results["version"] = pd.Categorical([one.counted for one in ours]).take(codes)
    is_kept = ~_is_a_total(about, contents)
    for why, rows in {
        "lack a commit or a name": (about.filter(["commit", "benchmark"]) == "")
        .any(axis=1)
        .to_numpy(),
        SKIPPED: skipped,
        NO_DIRECTION: np.array([one is None for one in quantities])[codes]
        & np.isfinite(values)
        & ~failed,
        UNREADABLE: ~is_readable,
    }.items():
        contents.left_out[why] += int((rows & is_kept).sum())
        is_kept &= ~rows
    contents.tables.append(only_rows(results, is_kept))
