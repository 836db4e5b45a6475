"""From rows of text, the first of which is a header, to calls."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.escaping import without_formula_guard
from cochange.common.notes import note
from cochange.common.wording import counted
from perfmodel.cost.dtypes import dtype_name
from perfmodel.logs.readers.tables import numerals
from perfmodel.logs.readers.tables.columns import (
    COUNTS,
    PRODUCT_SIZES,
    REMEDY,
    Columns,
    Rows,
    find_columns,
    is_header,
    names_sizes,
)
from perfmodel.logs.readers.tables.summaries import ends_with_its_sum, is_summary
from perfmodel.logs.readers.tables.times import Time, column_key, split_unit
from perfmodel.logs.readers.tables.work import row_work
from perfmodel.logs.records import Records

_MISSING = ("", "-", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "?")
# A rule, a fence or a comment, but no error of a spreadsheet's such as #DIV/0!.
_DECORATION = re.compile(r"[-:=| ]*|```\w*|#(?![A-Z/0]+[!?]|N/A).*")
_NUMERIC = re.compile(r"[-+.,]?\d")
_RATE_SCALES = (1, 1e6, 1e9, 1e12)
_RATE_TOLERANCE = 0.1
_ROWS_SAMPLED = 1000
NAME = "a table with the columns m, n, k and time_ms"
MAX_CHARACTERS = 2**27
_LEAST_ROWS_WITH_A_TOTAL = 4  # of three, the third is often just twice the size
_NAMED = 20


def read_frame(frame: pd.DataFrame, records: Records, name: str) -> None:
    """Read a DataFrame with the same columns as a CSV file. Timedeltas need no unit."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    titles, columns = [], []
    for title, column in frame.items():
        if column.dtype.kind == "m":
            title = "start_s" if column_key(str(title)).startswith("start") else "seconds"
            column = column / pd.Timedelta(seconds=1)
        titles.append(str(title))
        columns.append(column.astype("str").fillna("").str.strip().tolist())
    rows = enumerate(zip(*columns, strict=True), start=1)
    read_rows([(0, titles), *rows], records, name=name, usual_mark=".")


def _starts_a_table(cells: Sequence[str]) -> bool:
    return not any(map(_NUMERIC.match, cells)) and names_sizes([*map(column_key, cells)])


def _tables(rows: Rows) -> Iterator[tuple[int, Sequence[str], Rows]]:
    """Each table's line, titles and padded rows. A repeat of the header starts no new table."""
    (line, titles), *rest = rows
    body: list[tuple[int, Sequence[str]]] = []
    for number, cells in rest:
        if not _starts_a_table(cells):
            body.append((number, [*cells, *[""] * (len(titles) - len(cells))]))
        elif list(cells) != list(titles):
            yield line, titles, body
            line, titles, body = number, cells, []
    yield line, titles, body


def read_rows(rows: Rows, records: Records, *, name: str, usual_mark: str) -> None:
    """Add a call for each row. ``usual_mark`` is the decimal mark that such a file mostly has."""
    for position, (line, titles, body) in enumerate(_tables(rows)):
        header = [column_key(title) for title in titles]
        if is_header(header):
            _Table(titles, body, records, name=name, usual_mark=usual_mark).read()
            if position:
                note(f"Line {line} starts another table, which is read by its own header.")
        elif position:
            note(
                f"Left out the table of {counted(len(body), 'row')} that starts in line {line}: "
                f"none of its columns ({', '.join(titles[:_NAMED])}) is a time."
            )
        else:
            listed = ", ".join(titles[:_NAMED]) or "(none)"
            raise CochangeError(f"{name} has the columns {listed}. {REMEDY}")


class _Table:
    """The rows under one header."""

    def __init__(
        self, titles: Sequence[str], rows: Rows, records: Records, *, name: str, usual_mark: str
    ) -> None:
        self._rows, self._records, self._name = rows, records, name
        self._columns = columns = find_columns(titles, rows, name)
        self._times = [split_unit(cells[columns.time_place]) for _, cells in rows]
        if rows and columns.time_unit is None and not any(time.unit for time in self._times):
            raise _no_unit(titles[columns.time_place], columns, name)
        self._mark = self._decimal_mark(usual_mark)
        self._work_number = functools.cache(self._uncached_work_number)
        self._settle_flops(titles)
        self._is_saved = columns.places.keys() >= {"kind", "matrix_flops", "flops", "bytes"}

    def _decimal_mark(self, usual: str) -> str:
        """The mark that the times show, else the counts, else any cell. A real doubt is refused."""
        sample = [cells for _, cells in self._rows[:_ROWS_SAMPLED]]
        places = [place for name, place in self._columns.places.items() if name in COUNTS]
        mark = (
            numerals.decimal_mark(time.number for time in self._times)
            or numerals.mark_from_counts(cells[place] for cells in sample for place in places)
            or numerals.decimal_mark(cell for cells in sample for cell in cells)
        )
        if mark:
            return mark
        for (line, _), time in zip(self._rows, self._times, strict=True):
            if not numerals.is_ambiguous(time.number):
                continue
            if usual in time.number:
                return usual
            raise CochangeError(
                f"In {self._name}, line {line}, the time {time.number} may have decimals or "
                "thousands, and no other number tells which. Save the times with a decimal point "
                "and no separator of thousands."
            )
        return "."

    def _number(self, cells: Sequence[str], place: int | None) -> float | None:
        value = None if place is None else numerals.number(cells[place], self._mark)
        return None if value is None else float(value)

    def _seconds(self, cells: Sequence[str], time: Time) -> float | None:
        value = numerals.number(time.number, self._mark)
        unit = time.unit or self._columns.time_unit
        if value is None or unit is None:
            return None
        if self._columns.runs_place is None:
            return float(value) * unit
        runs = self._number(cells, self._columns.runs_place)
        return float(value) * unit / runs if runs else None

    def _states_a_rate(self, cells: Sequence[str], time: Time) -> bool | None:
        """Whether the row's FLOPs are those of its product in a second. None if it cannot tell."""
        places = self._columns.places
        stated, seconds = self._number(cells, places["flops"]), self._seconds(cells, time)
        sizes = {name: cells[places[name]] for name in places.keys() - {"flops", "bytes"}}
        work = row_work(_filled(sizes), decimal_mark=self._mark, has_costs=False)
        if not (stated and seconds and work and work.matrix_flops):
            return None
        if math.isclose(stated, work.matrix_flops, rel_tol=_RATE_TOLERANCE):
            return False
        rate = work.matrix_flops / seconds
        return any(
            math.isclose(stated * scale, rate, rel_tol=_RATE_TOLERANCE) for scale in _RATE_SCALES
        )

    def _settle_flops(self, titles: Sequence[str]) -> None:
        """FLOPS is the name of a count and of a rate. The sizes tell which this column holds."""
        places = self._columns.places
        if "flops" not in places or "matrix_flops" in places:
            return
        title = titles[places["flops"]]
        sample = zip(self._rows[:_ROWS_SAMPLED], self._times, strict=False)
        verdicts = [self._states_a_rate(cells, time) for (_, cells), time in sample]
        if verdicts.count(True) > verdicts.count(False):
            del places["flops"]
            note(f"The column {title} holds a rate, so FLOPs come from the sizes.")
        elif title == "FLOPS" and False not in verdicts:
            note("The column FLOPS is taken as each call's count, not as a rate.")

    def _uncached_work_number(self, *cells: str) -> int | None:
        """The number of a row's work among the records. None if it cannot be read."""
        filled = _filled(dict(zip(self._columns.places, cells, strict=True)))
        work = row_work(filled, decimal_mark=self._mark, has_costs=self._is_saved)
        if work is None:
            return None
        if "dtype" not in filled and not self._is_saved:
            note(f"Calls for which {self._name} gives no dtype are taken as float32.")
        if work.kind == "matmul" and not dtype_name(work.dtype) and not self._is_saved:
            note(f"The dtype {work.dtype} is not known, so the bytes of its calls are unknown.")
        return self._records.number(work)

    def _summary_label(
        self, cells: Sequence[str], seconds: float | None, earlier: list[float]
    ) -> str | None:
        """What calls the row a summary: its first cell that is filled, or its operator."""
        places = self._columns.places
        labels = [next(filter(None, cells), "")]
        if "operator" in places:
            labels.append(cells[places["operator"]])
        is_product = all(name in places and cells[places[name]] for name in PRODUCT_SIZES)
        for label in labels:
            if label[:1].isdigit():
                continue
            if is_summary(label, seconds, earlier, can_be_operator=not is_product):
                return label
        return None

    def _ends_with_a_total(self) -> bool:
        """Whether the last row names no operator, and holds the sums of the times and sizes."""
        places = self._columns.places
        counts = [places[name] for name in (*PRODUCT_SIZES, "flops", "bytes") if name in places]
        if self._is_saved or not counts or len(self._rows) < _LEAST_ROWS_WITH_A_TOTAL:
            return False
        rows = [cells for _, cells in self._rows]
        if "operator" in places and rows[-1][places["operator"]]:
            return False
        columns = [map(self._seconds, rows, self._times)]
        columns += [map(self._number, rows, itertools.repeat(place)) for place in counts]
        return all(ends_with_its_sum(list(column)) for column in columns)

    def read(self) -> None:
        """Add each row's call, and the notes on the rest."""
        columns, records = self._columns, self._records
        records.has_own_phases |= "phase" in columns.places
        summaries = []
        earlier: list[float] = []
        line_of_total = self._rows[-1][0] if self._ends_with_a_total() else None
        for (line, cells), time in zip(self._rows, self._times, strict=True):
            seconds = self._seconds(cells, time)
            work = None
            if not any(cells[len(columns.header) :]):  # with more cells, they may have shifted
                work = self._work_number(*(cells[place] for place in columns.places.values()))
            is_sound = seconds is not None and work is not None
            label = None
            if not (is_sound and self._is_saved):
                label = self._summary_label(cells, seconds, earlier)
            if not label and line == line_of_total:
                label = "the sums"
            if label:
                summaries.append(f"{label} in line {line}")
            elif seconds is not None and work is not None:
                start = self._number(cells, columns.start_place)
                start = math.nan if start is None else start * columns.start_unit
                records.add_numbered(work, seconds, start)
                earlier.append(seconds)
            elif not _DECORATION.fullmatch("".join(cells)):
                records.unreadable(f"line {line}: {', '.join(cells)}")
        if summaries:
            count = counted(len(summaries), "summary row")
            note(f"Left out {count}: {', '.join(summaries[:_NAMED])}.")
        _note_columns(columns)


def _no_unit(title: str, columns: Columns, name: str) -> CochangeError:
    if columns.has_unreadable_unit:
        return CochangeError(
            f"The unit of the column {title} of {name} is unreadable. Name it time_ms, _us, _ns "
            "or _s."
        )
    key = columns.time_key
    return CochangeError(
        f"The column {key} of {name} has no unit. Name it {key}_ms, _us, _ns or _s."
    )


def _filled(cells: dict[str, str]) -> dict[str, str]:
    """The cells that hold a value, by column."""
    filled = {}
    for column, guarded in cells.items():
        cell = without_formula_guard(guarded)
        is_unknown_shape = column == "shape" and cell == "?"
        if cell.lower() not in _MISSING or is_unknown_shape:
            filled[column] = cell
    return filled


def _note_columns(columns: Columns) -> None:
    header, key = columns.header, columns.time_key
    if columns.runs_place is not None:
        note(f"Each row is one call, of {key} divided by {header[columns.runs_place]}.")
    used = {columns.time_place, columns.start_place, columns.runs_place, *columns.places.values()}
    ignored = [other for place, other in enumerate(header) if other and place not in used]
    if ignored:
        listed = ", ".join(ignored[:_NAMED])
        note(f"The time is {key}. Ignored {counted(len(ignored), 'column')}: {listed}.")
