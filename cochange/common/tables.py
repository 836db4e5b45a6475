"""A table as text or as a file. Only the ``table`` format rounds or shortens."""

from __future__ import annotations

import functools
import itertools
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cochange.common.errors import CochangeError
from cochange.common.escaping import latex_text, markdown_text, printable, with_formula_guard
from cochange.common.output import atomic_file

if TYPE_CHECKING:
    import pandas as pd

Format = Literal["table", "csv", "tsv", "json", "markdown", "parquet"]
BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".md": "markdown",
    ".parquet": "parquet",
    ".txt": "table",
}
ROWS_AT_A_TIME = 50_000
_QUOTED_OR_LINE_END = re.compile(r'(?P<quoted>"[^"]*")|\r\n')


def _holds_times(column: pd.Series) -> bool:
    return column.dtype.kind == "M"


def _holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _holds_text(column: pd.Series) -> bool:
    return column.dtype.kind in "OUT"


def _iso(times: pd.Series) -> pd.Series:
    import numpy as np
    import pandas as pd

    spelled = np.datetime_as_string(times.to_numpy("datetime64[s]"), timezone="UTC")
    return pd.Series(spelled, times.index, object).where(times.notna())


def _plain_values(column: pd.Series) -> list[object]:
    """Plain Python values, with None for a missing one and ISO text for a time."""
    values = _iso(column) if _holds_times(column) else column
    return values.astype(object).where(column.notna(), None).tolist()


def _rows(table: pd.DataFrame) -> list[tuple[object, ...]]:
    columns = [_plain_values(column) for _, column in table.items()]
    return list(zip(*columns, strict=True))


def rounded(value: object) -> str:
    """A value as a screen shows it."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return printable(str(value))


def _with_times_as_days(table: pd.DataFrame) -> pd.DataFrame:
    days = {
        name: column.dt.strftime("%Y-%m-%d")
        for name, column in table.items()
        if _holds_times(column)
    }
    return table.assign(**days)


def _rounded_cells(column: pd.Series) -> list[str]:
    write: Callable[[object], str] = rounded
    if column.dtype != object:  # paths and counts recur, and only objects may be unhashable
        write = functools.lru_cache(maxsize=None, typed=True)(rounded)
    return list(map(write, _plain_values(column)))


def _slices(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The table in parts. An empty table is one part."""
    starts = range(0, max(len(table), 1), ROWS_AT_A_TIME)
    return [table.iloc[start : start + ROWS_AT_A_TIME] for start in starts]


def _aligned(table: pd.DataFrame) -> Iterator[str]:
    """Columns of one width throughout. A long table is rounded twice, so as not to be kept."""

    def cells_of(part: pd.DataFrame) -> list[list[str]]:
        return [_rounded_cells(column) for _, column in _with_times_as_days(part).items()]

    first, *others = _slices(table)
    start = [
        [printable(str(name)), *cells]
        for name, cells in zip(table.columns, cells_of(first), strict=True)
    ]
    widths = [max(map(len, cells)) for cells in start]
    for part in others:
        for at, cells in enumerate(cells_of(part)):
            widths[at] = max(widths[at], *map(len, cells))
    pads = [str.rjust if _holds_numbers(column) else str.ljust for _, column in table.items()]

    for columns in itertools.chain([start], map(cells_of, others)):
        padded = []
        for cells, pad, width in zip(columns, pads, widths, strict=True):
            padded.append([pad(cell, width) for cell in cells])
        yield "".join("  ".join(row).rstrip() + "\n" for row in zip(*padded, strict=True))


def _markdown_cell(value: object) -> str:
    return "" if value is None else markdown_text(str(value))


def _markdown_lines(rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _markdown(table: pd.DataFrame) -> Iterator[str]:
    head = [_markdown_cell(name) for name in table.columns]
    rule = ["---:" if _holds_numbers(column) else "---" for _, column in table.items()]
    yield _markdown_lines([head, rule])
    for part in _slices(table):
        yield _markdown_lines(map(_markdown_cell, row) for row in _rows(part))


def _json_value(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _json(table: pd.DataFrame) -> Iterator[str]:
    if not len(table):
        yield "[]\n"
        return
    before = "[\n"
    for part in _slices(table):
        lines = []
        for row in _rows(part):
            record = dict(zip(table.columns, map(_json_value, row), strict=True))
            lines.append(json.dumps(record, ensure_ascii=False, default=str))
        yield before + ",\n".join(lines)
        before = ",\n"
    yield "\n]\n"


def _holds_a_formula(column: pd.Series) -> bool:
    if not _holds_text(column):
        return False
    return any(with_formula_guard(value) is not value for value in column.unique().tolist())


def _safe_for_spreadsheets(table: pd.DataFrame) -> pd.DataFrame:
    guarded = {
        name: column.map(with_formula_guard)
        for name, column in table.items()
        if _holds_a_formula(column)
    }
    return table.assign(**guarded).rename(columns=with_formula_guard)


def _delimited(table: pd.DataFrame, delimiter: str) -> Iterator[str]:
    for number, part in enumerate(_slices(table)):
        yield _delimited_part(part, delimiter, header=number == 0)


def _delimited_part(table: pd.DataFrame, delimiter: str, *, header: bool) -> str:
    times = {name: _iso(column) for name, column in table.items() if _holds_times(column)}
    table = table.assign(**times)
    text = table.to_csv(sep=delimiter, header=header, index=False, lineterminator="\n")
    if "\r" not in text:
        return text
    # The csv module quotes a carriage return only if lines end in one.
    text = table.to_csv(sep=delimiter, header=header, index=False, lineterminator="\r\n")
    return _QUOTED_OR_LINE_END.sub(lambda found: found["quoted"] or "\n", text)


def _latex_cell(value: object) -> str:
    if value is None:
        return "--"
    text = latex_text(rounded(value))
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        return text
    with_power_of_ten = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text)
    return "$" + with_power_of_ten.replace(",", "{,}") + "$"


def _latex_row(values: Iterable[object]) -> str:
    return " & ".join(map(_latex_cell, values)) + r" \\"


def latex_table(table: pd.DataFrame) -> str:
    """A ``tabular`` with booktabs' rules, rounded as on the screen."""
    alignments = "".join("r" if _holds_numbers(column) else "l" for _, column in table.items())
    lines = [
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _latex_row(map(str, table.columns)),
        r"\midrule",
        *map(_latex_row, _rows(_with_times_as_days(table))),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def render_table(table: pd.DataFrame, format: Format) -> str:
    """The table in a text format."""
    return "".join(table_in_pieces(table, format))


def table_in_pieces(table: pd.DataFrame, format: Format) -> Iterator[str]:
    """`render_table` a piece at a time. The whole text takes several times the table's memory."""
    match format:
        case "table":
            return _aligned(table)
        case "csv":
            return _delimited(_safe_for_spreadsheets(table), ",")
        case "tsv":
            return _delimited(table, "\t")
        case "json":
            return _json(table)
        case "markdown":
            return _markdown(table)
    raise CochangeError(f"The {format} format cannot be printed. Name a file with -o.")


def write_table(
    table: pd.DataFrame,
    path: str | os.PathLike[str],
    format: Format | None = None,
    *,
    fallback: Format = "csv",
) -> None:
    """Write the table atomically: in ``format``, or as the suffix says, or as ``fallback``."""
    format = format or BY_SUFFIX.get(Path(path).suffix.lower(), fallback)
    with atomic_file(path) as partial:
        if format == "parquet":
            plain = table.copy(deep=False)
            plain.attrs = {}
            plain.to_parquet(partial, index=False)
        else:
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(table_in_pieces(table, format))
