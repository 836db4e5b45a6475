"""A table on a page: which columns it shows, and how each value is written and sorted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from cochange.common.escaping import printable


class Form(NamedTuple):
    """How a column's values are written, such as ``Form("{:.2f}".format)`` or ``Form(duration)``.

    Missing values, dates and booleans are written the same way in every form.
    """

    write: Callable[[Any], str]
    css_class: Literal["number", "path", "text"] = "number"


PATH = Form(str, "path")
TEXT = Form(str, "text")
DATE = Form(str)
COUNT = Form("{:,}".format)
PERCENT = Form("{:.0%}".format)
FINE_PERCENT = Form("{:.1%}".format)
TWO_DECIMALS = Form("{:.2f}".format)


class Cell(NamedTuple):
    """A value as it is shown. A number also keeps its exact value, by which the page sorts."""

    text: str
    css_class: str
    number: float | None = None


class Column(NamedTuple):
    """The column ``name`` of a DataFrame, as a page shows it."""

    name: str
    heading: str
    form: Form

    def cell(self, value: Any) -> Cell:
        """One of the column's values."""
        css_class = self.form.css_class
        if pd.isna(value):
            return Cell("–", css_class)
        if isinstance(value, pd.Timestamp):
            return Cell(f"{value:%Y-%m-%d}", css_class)
        if isinstance(value, bool):
            return Cell("yes" if value else "no", css_class)
        if css_class == "number":
            return Cell(self.form.write(value), css_class, number=value)
        return Cell(printable(self.form.write(value)), css_class)


@dataclass(frozen=True)
class Table:
    """A table that is saved as ``tables/NAME.csv``, and that a template has as ``tables.NAME``.

    Attributes
    ----------
    rows
        All rows and columns. The file gets them all.
    columns
        The columns for the page. A table that is only saved needs none.
    if_empty
        What the page says in place of a table with no rows.
    limit
        The most rows to show, if not the page's ``top``.
    saved
        False for another view of what is saved elsewhere.
    link_to
        The name of the saved table that the caption links to, if not this one.
    """

    name: str
    rows: pd.DataFrame
    columns: Sequence[Column] = ()
    _: KW_ONLY
    if_empty: str = "None."
    limit: int | None = None
    saved: bool = True
    link_to: str | None = None

    @property
    def length(self) -> int:
        """The number of rows, shown or not."""
        return len(self.rows)

    @property
    def file(self) -> str | None:
        """The name of the file that the caption links to, if any."""
        if self.link_to is not None:
            return f"{self.link_to}.csv"
        return f"{self.name}.csv" if self.saved else None

    def cells(self, limit: int) -> list[tuple[Cell, ...]]:
        """The cells of the first ``limit`` rows, row by row."""
        shown = self.rows.head(limit)
        by_column = []
        for column in self.columns:
            by_column.append([column.cell(value) for value in shown[column.name].tolist()])
        return list(zip(*by_column, strict=True))
