"""A CSV of commit, benchmark and seconds, with environment, version and date if it has them.

The same table is read as Parquet or JSON, so that whatever ``results`` writes can be read again.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from cochange.common.errors import CochangeError
from cochange.common.escaping import without_formula_guard
from cochange.common.textfiles import header_key, split_table
from perfmodel.logs.readers.tables import numerals
from perfmodel.regressions.readers.contract import (
    COMMIT_KEYS,
    FAILED,
    Contents,
    Measurement,
    ResultFile,
    Run,
    parse_json,
    parse_time,
)
from perfmodel.units import SECONDS_IN

if TYPE_CHECKING:
    import pandas as pd

_HEADERS = {  # the first of each list that the table has is taken
    "commit": COMMIT_KEYS,
    "benchmark": ("benchmark", "benchmark_name", "name", "test"),
    "environment": ("environment", "env", "machine"),
    "version": ("version",),
    "date": ("date", "timestamp", "commit_date", "time"),
}
_WORDS_FOR_DURATION = ("time", "duration", "elapsed", "runtime", "median", "mean")
_NO_RESULT = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "failed", "error"}


def _position(header: list[str], column: str) -> int | None:
    for name in _HEADERS[column]:
        if name in header:
            return header.index(name)
    return None


def _is_header(header: list[str]) -> bool:
    return _position(header, "commit") is not None and _position(header, "benchmark") is not None


def _is_parquet(file: ResultFile) -> bool:
    return file.head.startswith("PAR1")


def _parquet_header(file: ResultFile) -> list[str]:
    import pyarrow.parquet

    try:
        return [header_key(name) for name in pyarrow.parquet.read_schema(file.path).names]
    except (OSError, ValueError):
        raise CochangeError("it is a cut-off or damaged Parquet file") from None


def _is_json_list(file: ResultFile) -> bool:
    return file.head.startswith("[") and '"commit"' in file.head and '"seconds"' in file.head


def recognises(file: ResultFile) -> bool:
    if _is_parquet(file):
        return _is_header(_parquet_header(file))
    if _is_json_list(file):
        return True
    whole_lines = file.head.rpartition("\n")[0] or file.head
    try:
        header, _ = split_table(whole_lines, _is_header)
    except CochangeError:  # the head may end inside a quoted cell
        header, _ = split_table(whole_lines.partition("\n")[0], _is_header)
    return bool(header)


def read(file: ResultFile) -> Contents:
    import pandas as pd

    if _is_parquet(file):
        return _read_typed(pd.read_parquet(file.path))
    if _is_json_list(file):
        return _read_typed(pd.DataFrame(parse_json(file.text)))
    return _read_text(file.text)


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
            if row["date"] and math.isnan(run.time) and not contents.notes:
                contents.notes.append(
                    f"Dates such as {row['date']!r} were ignored, so they order no commits. "
                    "Write them as 2024-01-31."
                )
    return contents


def _read_typed(table: pd.DataFrame) -> Contents:
    import pandas as pd

    from perfmodel.regressions.tables import checked_results

    given = table.rename(columns=lambda name: header_key(str(name)))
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
