"""From a header and rows of text to calls."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import pandas as pd

from cochange.common.errors import CochangeError, counted
from cochange.common.escaping import without_formula_guard
from cochange.common.textfiles import header_key
from perfmodel.cost import dtype_name
from perfmodel.logs.readers.tables import numerals
from perfmodel.logs.readers.tables.columns import (
    COUNTS,
    REMEDY,
    Columns,
    Rows,
    find_columns,
    is_header,
)
from perfmodel.logs.readers.tables.work import row_work
from perfmodel.logs.records import Records
from perfmodel.units import SECONDS_IN

_MISSING = ("", "-", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "?")
_TOTALS = ("total", "totals", "grand total")
_WITH_UNIT = re.compile(r"(.*?[\d.,]) ?([a-zµμ]{1,12})")
# A rule, a fence or a comment, but no error of a spreadsheet's such as #DIV/0!.
_DECORATION = re.compile(r"[-:=| ]*|```\w*|#(?![A-Z/0]+[!?]|N/A).*")
_ROWS_SAMPLED = 1000
_NAMED_COLUMNS = 20


class _Time(NamedTuple):
    number: str
    unit: float | None  # in seconds, if the cell names it


def read_frame(frame: pd.DataFrame, records: Records, name: str) -> None:
    """Read a DataFrame with the same columns as a CSV file. Timedeltas need no unit."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header, columns = [], []
    for title, column in frame.items():
        if column.dtype.kind == "m":
            title = "start_s" if header_key(str(title)).startswith("start") else "seconds"
            column = column / pd.Timedelta(seconds=1)
        header.append(header_key(str(title)))
        columns.append(column.astype("str").fillna("").str.strip().tolist())
    if not is_header(header):
        listed = ", ".join(header[:_NAMED_COLUMNS]) or "(none)"
        raise CochangeError(f"{name} has the columns {listed}. {REMEDY}")
    rows = list(enumerate(zip(*columns, strict=True), start=1))
    read_rows(header, rows, records, name=name, usual_mark=".")


def read_rows(
    header: list[str], rows: Rows, records: Records, *, name: str, usual_mark: str
) -> None:
    """Add a call for each row. ``usual_mark`` is the decimal mark that such a file mostly has."""
    columns = find_columns(header, rows, name)
    times = [_split_unit(cells[columns.time_place]) for _, cells in rows]
    if rows and columns.time_unit is None and not any(time.unit for time in times):
        key = columns.time_key
        raise CochangeError(
            f"The column {key} of {name} has no unit. Name it {key}_ms, _us, _ns or _s."
        )
    mark = _decimal_mark(times, rows, columns, name=name, usual=usual_mark)
    records.has_own_phases = "phase" in columns.places

    @functools.cache
    def work_number(*cells: str) -> int | None:
        return _work_number(dict(zip(columns.places, cells, strict=True)), records, name, mark)

    for (line, cells), time in zip(rows, times, strict=True):
        value = numerals.number(time.number, mark)
        unit = time.unit or columns.time_unit
        work = None
        if not any(cells[len(header) :]):  # with more cells than columns, they may have shifted
            work = work_number(*(cells[place] for place in columns.places.values()))
        if value is not None and unit is not None and work is not None:
            records.add_numbered(work, float(value) * unit, _start(cells, columns, mark))
        elif not _DECORATION.fullmatch("".join(cells)):
            records.unreadable(f"line {line}: {', '.join(cells)}")
    _note_ignored_columns(header, columns, records)


def _start(cells: Sequence[str], columns: Columns, mark: str) -> float:
    if columns.start_place is None:
        return nan
    value = numerals.number(cells[columns.start_place], mark)
    return nan if value is None else float(value) * columns.start_unit


def _split_unit(cell: str) -> _Time:
    if cell[-1:].isalpha():
        parts = _WITH_UNIT.fullmatch(cell.lower())
        if parts and parts[2] in SECONDS_IN:
            return _Time(parts[1], SECONDS_IN[parts[2]])
    return _Time(cell, None)


def _decimal_mark(
    times: Sequence[_Time], rows: Rows, columns: Columns, *, name: str, usual: str
) -> str:
    """The mark that the times show, else the counts, else any cell. A real doubt is refused."""
    sample = [cells for _, cells in rows[:_ROWS_SAMPLED]]
    count_places = [columns.places[count] for count in COUNTS if count in columns.places]
    mark = (
        numerals.decimal_mark(time.number for time in times)
        or numerals.mark_from_counts(cells[place] for cells in sample for place in count_places)
        or numerals.decimal_mark(cell for cells in sample for cell in cells)
    )
    if mark:
        return mark
    for (line, _), time in zip(rows, times, strict=True):
        if not numerals.is_ambiguous(time.number):
            continue
        if usual in time.number:
            return usual
        raise CochangeError(
            f"In {name}, line {line}, the time {time.number} may have decimals or thousands, and "
            "no other number tells which. Save the times with a decimal point and no separator "
            "of thousands."
        )
    return "."


def _work_number(cells: dict[str, str], records: Records, name: str, mark: str) -> int | None:
    """The number of a row's work among the records. None for a total or an unreadable row."""
    has_costs = cells.keys() >= {"kind", "matrix_flops", "flops", "bytes"}
    filled = {}
    for column, guarded in cells.items():
        cell = without_formula_guard(guarded)
        is_unknown_shape = column == "shape" and cell == "?"
        if cell.lower() not in _MISSING or is_unknown_shape:
            filled[column] = cell
    if filled.get("operator", "").lower().rstrip(":") in _TOTALS:
        return None
    if "dtype" not in filled and not has_costs:
        records.note(f"Calls for which {name} gives no dtype are taken as float32.")
    work = row_work(filled, decimal_mark=mark, has_costs=has_costs)
    if work is None:
        return None
    if work.kind == "matmul" and not dtype_name(work.dtype) and not has_costs:
        records.note(f"The dtype {work.dtype} is not known, so the bytes of its calls are unknown.")
    return records.number(work)


def _note_ignored_columns(header: list[str], columns: Columns, records: Records) -> None:
    used = {columns.time_place, columns.start_place, *columns.places.values()}
    ignored = [key for place, key in enumerate(header) if key and place not in used]
    if ignored:
        listed = ", ".join(ignored[:_NAMED_COLUMNS])
        records.note(
            f"The time is {columns.time_key}. Ignored {counted(len(ignored), 'column')}: {listed}."
        )
