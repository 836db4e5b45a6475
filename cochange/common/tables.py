"""A table as text or as a file. Only the ``table`` format rounds or shortens."""

from __future__ import annotations

import itertools
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.escaping import latex_text, markdown_text, printable, with_formula_guard
from cochange.common.output import atomic_file

if TYPE_CHECKING:
    import numpy as np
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
_FEW_ROWS = 200  # writing each takes less time than looking for repeats


class _Cells(NamedTuple):
    """A column as text. Values recur, so each is written once."""

    texts: list[str]
    codes: np.ndarray  # for each row, its place in ``texts``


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
    cells = values.array.astype(object)
    cells[column.array.isna()] = None
    return cells.tolist()


def rounded(value: object) -> str:
    """A value as a screen shows it."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:z.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return printable(str(value))


def _with_times_as_days(column: pd.Series) -> pd.Series:
    return column.dt.strftime("%Y-%m-%d") if _holds_times(column) else column


def _distinct(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """A column's different values, and each row's place among them."""
    import numpy as np
    import pandas as pd

    rows = np.arange(len(column))
    if len(column) <= _FEW_ROWS:
        return column, rows
    # Objects may be unhashable, or equal and yet written differently, as 1 and True are.
    if column.dtype == object or getattr(column.dtype, "storage", "") == "python":
        return column, rows
    keys = column
    if column.dtype.kind == "f":  # so are 0.0 and -0.0
        keys = column.to_numpy("float64", na_value=np.nan).view("int64")
    codes, values = pd.factorize(keys, use_na_sentinel=False)
    examples = np.empty(len(values), int)
    examples[codes] = rows
    return column.iloc[examples], codes


def _cells(table: pd.DataFrame, write: Callable[[pd.Series], Iterable[str]]) -> list[_Cells]:
    """Each column, as ``write`` spells its different values."""
    table = table.copy(deep=False)
    table.attrs = {}  # which pandas would copy deeply for each column
    distinct = (_distinct(column) for _, column in table.items())
    return [_Cells(list(write(values)), codes) for values, codes in distinct]


def _joined(columns: Iterable[_Cells], separator: str) -> Iterator[str]:
    """The text of each row."""
    import numpy as np

    cells = (np.array(texts, object)[codes].tolist() for texts, codes in columns)
    return map(separator.join, zip(*cells, strict=True))


def _slices(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The table in parts. An empty table is one part."""
    starts = range(0, max(len(table), 1), ROWS_AT_A_TIME)
    return [table.iloc[start : start + ROWS_AT_A_TIME] for start in starts]


def _rounded_texts(values: pd.Series) -> Iterable[str]:
    return map(rounded, _plain_values(_with_times_as_days(values)))


def _aligned(table: pd.DataFrame) -> Iterator[str]:
    """Columns of one width throughout. A long table is rounded twice, so as not to be kept."""
    first, *others = _slices(table)
    start = _cells(first, _rounded_texts)

    def parts() -> Iterator[list[_Cells]]:
        return itertools.chain([start], (_cells(part, _rounded_texts) for part in others))

    names = [printable(str(name)) for name in table.columns]
    widths = list(map(len, names))
    for columns in parts():
        for at, cells in enumerate(columns):
            widths[at] = max([widths[at], *map(len, cells.texts)])
    pads = [str.rjust if _holds_numbers(column) else str.ljust for _, column in table.items()]

    def padded(at: int, cells: _Cells) -> _Cells:
        return _Cells([pads[at](text, widths[at]) for text in cells.texts], cells.codes)

    if names:
        heads = (pad(name, width) for name, pad, width in zip(names, pads, widths, strict=True))
        yield "  ".join(heads).rstrip() + "\n"
    for columns in parts():
        rows = _joined(itertools.starmap(padded, enumerate(columns)), "  ")
        yield "".join([row.rstrip() + "\n" for row in rows])


def _markdown_cell(value: object) -> str:
    return "" if value is None else markdown_text(str(value))


def _markdown(table: pd.DataFrame) -> Iterator[str]:
    head = [_markdown_cell(name) for name in table.columns]
    rule = ["---:" if _holds_numbers(column) else "---" for _, column in table.items()]
    yield f"| {' | '.join(head)} |\n| {' | '.join(rule)} |\n"
    for part in _slices(table):
        columns = _cells(part, lambda values: map(_markdown_cell, _plain_values(values)))
        yield "".join([f"| {row} |\n" for row in _joined(columns, " | ")])


def _json_members(values: pd.Series) -> Iterator[str]:
    """``"name": value``, for each value."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    name = encode(str(values.name))
    for value in _plain_values(values):
        is_infinite = isinstance(value, float) and not math.isfinite(value)
        yield f"{name}: {encode(None if is_infinite else value)}"


def _json(table: pd.DataFrame) -> Iterator[str]:
    if not len(table):
        yield "[]\n"
        return
    before = "[\n"
    for part in _slices(table):
        rows = _joined(_cells(part, _json_members), ", ")
        yield before + ",\n".join([f"{{{row}}}" for row in rows])
        before = ",\n"
    yield "\n]\n"


def _fields(values: pd.Series, delimiter: str) -> list[str]:
    """Values as pandas writes them. In a CSV, which spreadsheets open, none is a formula."""
    is_narrow_float = values.dtype.kind == "f" and values.dtype.itemsize < 8  # Python has none
    cells = _plain_values(values.astype("str") if is_narrow_float else values)
    if not _holds_text(values):
        return ["" if cell is None else str(cell) for cell in cells]
    if delimiter == ",":
        cells = list(map(with_formula_guard, cells))
    needs_quotes = re.compile(f'[{delimiter}"\r\n]').search
    texts = ("" if cell is None else str(cell) for cell in cells)
    return ['"' + text.replace('"', '""') + '"' if needs_quotes(text) else text for text in texts]


def _delimited(table: pd.DataFrame, delimiter: str) -> Iterator[str]:
    """What ``to_csv`` gives, but with a lone \\r quoted.

    That takes four times as long on a log's calls, and Arrow's writer spells values otherwise.
    """
    fields = partial(_fields, delimiter=delimiter)
    blank = '""' if len(table.columns) == 1 else ""  # readers pass over an empty line
    yield (delimiter.join(fields(table.columns.to_series())) or blank) + "\n"
    for part in _slices(table):
        yield "".join([(row or blank) + "\n" for row in _joined(_cells(part, fields), delimiter)])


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
    columns = [_plain_values(_with_times_as_days(column)) for _, column in table.items()]
    lines = [
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _latex_row(map(str, table.columns)),
        r"\midrule",
        *map(_latex_row, zip(*columns, strict=True)),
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
            return _delimited(table, ",")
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
    with atomic_file(path) as unfinished:
        if format == "parquet":
            plain = table.copy(deep=False)
            plain.attrs = {}
            plain.to_parquet(unfinished, index=False)
        else:
            with unfinished.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(table_in_pieces(table, format))
