"""A CSV of commit, benchmark and seconds, with environment, version and date if it has them.

The same table is read as Parquet or JSON, so that whatever ``results`` writes can be read again.
"""

from __future__ import annotations

import io
import math

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.escaping import without_formula_guard
from cochange.common.notes import collected, note
from cochange.common.readers import (
    Input,
    Reader,
    parse_json,
)
from cochange.common.textfiles import header_key, split_table
from perfmodel.logs.readers.tables import numerals, parquet
from perfmodel.regressions.readers.contents import (
    COMMIT_KEYS,
    FAILED,
    Contents,
    Measurement,
    Run,
    parse_time,
)
from perfmodel.regressions.tables import checked_results
from perfmodel.units import SECONDS_IN

_HEADERS = {  # the first of each list that the table has is taken
    "commit": COMMIT_KEYS,
    "benchmark": ("benchmark", "benchmark_name", "name", "test"),
    "environment": ("environment", "env", "machine"),
    "version": ("version",),
    "date": ("date", "timestamp", "commit_date", "time"),
}
_HEAD_CHARACTERS = 2**16  # the header is sought in this many
_WORDS_FOR_DURATION = ("time", "duration", "elapsed", "runtime", "median", "mean")
_NO_RESULT = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "failed", "error"}


def _position(header: list[str], column: str) -> int | None:
    for name in _HEADERS[column]:
        if name in header:
            return header.index(name)
    return None


def _is_header(header: list[str]) -> bool:
    return _position(header, "commit") is not None and _position(header, "benchmark") is not None


def _recognises_parquet(file: Input) -> bool:
    if not parquet.READER.recognises(file):
        return False
    import pyarrow.parquet

    try:
        names = pyarrow.parquet.read_schema(io.BytesIO(file.content())).names
    except (OSError, ValueError):
        raise CochangeError("it is a cut-off or damaged Parquet file") from None
    return _is_header([header_key(name) for name in names])


def _is_json_list(file: Input) -> bool:
    head = file.head[:_HEAD_CHARACTERS].lstrip()
    return head.startswith("[") and '"commit"' in head and '"seconds"' in head


def _recognises(file: Input) -> bool:
    if _is_json_list(file):
        return True
    head = file.head[:_HEAD_CHARACTERS].lstrip()
    whole_lines = head.rpartition("\n")[0] or head
    try:
        header, _ = split_table(whole_lines, _is_header)
    except CochangeError:  # the head may end inside a quoted cell
        header, _ = split_table(whole_lines.partition("\n")[0], _is_header)
    return bool(header)


def _read(file: Input) -> Contents:
    if _is_json_list(file):
        return _read_typed(pd.DataFrame(parse_json(file.text())))
    return _read_text(file.text())


def _duration_column(header: list[str]) -> tuple[int, float]:
    """Where the times are, and the seconds in their unit."""
    for position, name in enumerate(header):
        first_word, _, unit = name.rpartition("_")
        names_a_duration = not first_word or first_word.split("_")[0] in _WORDS_FOR_DURATION
        if unit in SECONDS_IN and names_a_duration and "per" not in name.split("_"):
            return position, SECONDS_IN[unit]
    raise CochangeError("it has no column of times with a unit, such as seconds or time_ms")


def _read_text(text: str) -> Contents:
    header, rows = split_table(text, _is_header)
    duration_at, unit = _duration_column(header)
    positions = {column: _position(header, column) for column in _HEADERS}
    mark = numerals.decimal_mark(cells[duration_at] for _, cells in rows) or "."
    contents = Contents()
    unreadable_date = ""
    for _, cells in rows:
        row = {
            column: "" if at is None else without_formula_guard(cells[at])
            for column, at in positions.items()
        }
        if not row["commit"] or not row["benchmark"] or any(cells[len(header) :]):
            contents.left_out["lack a commit or a name, or have more cells than the header"] += 1
        elif cells[duration_at].casefold() in _NO_RESULT:
            contents.left_out[FAILED] += 1
        else:
            value = numerals.number(cells[duration_at], mark)
            seconds = math.nan if value is None else float(value) * unit
            run = Run(row["commit"], row["environment"], parse_time(row["date"]))
            contents.add(run, row["benchmark"], seconds, row["version"])
            if math.isnan(run.time):
                unreadable_date = unreadable_date or row["date"]
    if unreadable_date:
        note(
            f"Dates such as {unreadable_date!r} were ignored, so they order no commits. "
            "Write them as 2024-01-31."
        )
    return contents


def _read_typed(table: pd.DataFrame) -> Contents:
    given = table.rename(columns=lambda name: header_key(str(name)))
    with collected():  # what it leaves out is counted with the other files' values
        results = checked_results(given)
    contents = Contents(benchmark_code=dict(table.attrs.get("benchmark_code", {})))
    contents.left_out[FAILED] += len(given) - len(results)
    benchmarks = results["benchmark"].to_numpy()
    seconds = results["seconds"].to_numpy()
    times = (results["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    runs = results.groupby(["commit", "environment", "version"], observed=True).indices
    in_the_order_given = sorted(runs.items(), key=lambda run: run[1][0])
    for (commit, environment, version), rows in in_the_order_given:
        run = Run(commit, environment, times[rows[0]])
        measurement = Measurement(run, benchmarks[rows].tolist(), seconds[rows].tolist(), version)
        contents.measurements.append(measurement)
    return contents


READER = Reader(name="a table of commit, benchmark and seconds", recognises=_recognises, read=_read)
PARQUET_READER = Reader(
    name=READER.name,
    recognises=_recognises_parquet,
    read=lambda file: _read_typed(parquet.table_in(file)),
)
