"""A table as text or as a file. Only the ``table`` format rounds or shortens."""

from __future__ import annotations

import functools
import json
import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cochange.common.errors import CochangeError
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


def printable(text: str) -> str:
    """``text`` with control characters spelled out, so that it cannot break a line or drive a terminal."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda m: ascii(m[0])[1:-1], text
    )


def markdown_text(text: str) -> str:
    """``text`` escaped so that Markdown shows it as it is, in a sentence or a table cell."""
    return re.sub(r"[\\`*\[\]<>|$~&@#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _iso(times: pd.Series) -> pd.Series:
    import numpy as np
    import pandas as pd

    spelled = np.datetime_as_string(times.to_numpy("datetime64[s]"), timezone="UTC")
    return pd.Series(spelled, times.index, object).where(times.notna())


def _columns(table: pd.DataFrame) -> list[list[Any]]:
    """Columns of plain Python values, with None for a missing one and ISO text for a time."""
    columns = []
    for _, column in table.items():
        values = _iso(column) if column.dtype.kind == "M" else column
        columns.append(values.astype(object).where(column.notna(), None).tolist())
    return columns


def _records(table: pd.DataFrame) -> list[list[Any]]:
    return [list(row) for row in zip(*_columns(table), strict=True)]


def _rounded(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return printable(str(value))


def _by_day(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(
        **{name: c.dt.strftime("%Y-%m-%d") for name, c in table.items() if c.dtype.kind == "M"}
    )


def _aligned(table: pd.DataFrame) -> str:
    shown = functools.lru_cache(maxsize=None, typed=True)(_rounded)  # paths and counts recur
    columns = []
    for (name, column), values in zip(table.items(), _columns(_by_day(table)), strict=True):
        cells = [printable(str(name)), *map(_rounded if column.dtype == object else shown, values)]
        pad, width = str.rjust if column.dtype.kind in "iuf" else str.ljust, max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _markdown(table: pd.DataFrame) -> str:
    rule = ["---:" if dtype.kind in "iuf" else "---" for dtype in table.dtypes]
    head, *body = (
        ["" if value is None else markdown_text(str(value)) for value in row]
        for row in [list(table.columns), *_records(table)]
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *body])


def _json(table: pd.DataFrame) -> str:
    rows = (
        [None if isinstance(v, float) and not math.isfinite(v) else v for v in row]
        for row in _records(table)
    )
    lines = [
        json.dumps(dict(zip(table.columns, row, strict=True)), ensure_ascii=False, default=str)
        for row in rows
    ]
    return "[\n" + ",\n".join(lines) + "\n]\n" if lines else "[]\n"


def _defused(value: Any) -> Any:
    return (
        "'" + value
        if isinstance(value, str) and re.match(r" *[=+\-@\t\r\n](?s:.)", value)
        else value
    )


def undefused(cell: str) -> str:
    """A cell of our CSV without the apostrophe that kept it from being run as a formula."""
    return re.sub(r"^'(?=[=+@-])", "", cell)


def _defused_column(column: pd.Series) -> pd.Series:
    return (
        column.map(_defused)
        if any(_defused(value) is not value for value in column.unique().tolist())
        else column
    )


def _delimited(table: pd.DataFrame, delimiter: str) -> str:
    if (
        delimiter == ","
    ):  # CSV is what spreadsheets open, and they run a cell that starts like a formula
        texts = [name for name, dtype in table.dtypes.items() if dtype.kind in "OUT"]
        table = table.assign(**{name: _defused_column(table[name]) for name in texts}).rename(
            columns=_defused
        )
    table = table.assign(
        **{name: _iso(column) for name, column in table.items() if column.dtype.kind == "M"}
    )
    return table.to_csv(sep=delimiter, index=False, lineterminator="\n")


_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, LaTeX would read [ and * as its options
    "*": "{*}",
    "×": r"$\times$",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "ρ": r"$\rho$",
    "µ": r"$\mu$",
    "→": r"$\to$",
}


def latex_table(table: pd.DataFrame) -> str:
    """A ``tabular`` with booktabs' rules, rounded as on the screen."""

    def cell(value: Any) -> str:
        text = "--" if value is None else _rounded(value).translate(str.maketrans(_LATEX))
        if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
            text = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text).replace(",", "{,}")
            return f"${text}$"
        return text

    head, *body = (
        " & ".join(map(cell, row)) + r" \\"
        for row in [list(map(str, table.columns)), *_records(_by_day(table))]
    )
    columns = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def render_table(table: pd.DataFrame, format: Format) -> str:
    """The table in a text format."""
    match format:
        case "table":
            return _aligned(table)
        case "csv" | "tsv":
            return _delimited(table, "," if format == "csv" else "\t")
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
    """Write the table atomically, in ``format``, else the format that the suffix names, else ``fallback``."""
    format = format or BY_SUFFIX.get(Path(path).suffix.lower(), fallback)
    with atomic_file(path) as partial:
        if format == "parquet":
            plain = table.copy(deep=False)
            plain.attrs = {}
            plain.to_parquet(partial, index=False)
        else:
            partial.write_text(render_table(table, format), encoding="utf-8", newline="\n")
