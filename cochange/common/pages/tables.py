"""A table on a page: which columns it shows, and how each value is written and sorted."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from cochange.common.escaping import printable
from cochange.common.pages.addresses import address
from cochange.common.wording import counted

# Of a longer table, a page holds the first rows and those at both ends of each column.
MOST_ROWS = 30_000
_ROWS_AT_EACH_END = 250


class Form(NamedTuple):
    """How a column's values are written, such as ``Form("{:.2f}".format)`` or ``Form(duration)``.

    Missing values, dates and booleans are written the same way in every form.

    Attributes
    ----------
    link
        If given, each value links to this followed by the value itself.
    unlinked
        The values that get no link.
    then
        If given, the link goes on with this text, and the row's value in the column of this name.
    """

    write: Callable[[Any], str]
    css_class: Literal["number", "path", "text"] = "number"
    link: str = ""
    unlinked: Collection[str] = ()
    then: tuple[str, str] | None = None


PATH = Form(str, "path")
TEXT = Form(str, "text")
DATE = Form(str)
COUNT = Form("{:,}".format)
PERCENT = Form("{:.0%}".format)
FINE_PERCENT = Form("{:.1%}".format)
TWO_DECIMALS = Form("{:.2f}".format)


class Cell(NamedTuple):
    """A value as it is shown."""

    text: str
    css_class: str
    address: str = ""


class Column(NamedTuple):
    """The column ``name`` of a DataFrame, as a page shows it.

    ``meaning`` explains a heading that a reader may not know. It stands under the table.
    """

    name: str
    heading: str
    form: Form
    meaning: str = ""

    def text(self, value: object) -> str:
        """A value that is not missing."""
        if isinstance(value, pd.Timestamp):
            return f"{value:%Y-%m-%d}"
        if isinstance(value, bool):
            return "yes" if value else "no"
        if self.form.css_class == "number":
            return self.form.write(value)
        return printable(self.form.write(value))

    def cell(self, row: Mapping[str, object]) -> Cell:
        """The column's value in a row."""
        form, value = self.form, row[self.name]
        if pd.isna(value):
            return Cell("–", form.css_class)
        text = self.text(value)
        if form.link and text not in form.unlinked:
            rest = address(form.then[0], str(row[form.then[1]])) if form.then else ""
            return Cell(text, form.css_class, address(form.link, text) + rest)
        return Cell(text, form.css_class)

    def data(self, values: pd.Series) -> dict[str, object]:
        """The ``texts`` of the distinct values in order, and each row's place in them, or -1."""
        ranks, distinct = _ranked(values)
        return {
            "class": self.form.css_class,
            "link": self.form.link,
            "unlinked": sorted(self.form.unlinked),
            "texts": [self.text(value) for value in distinct],
            "ranks": ranks.tolist(),
        }


def _ranked(values: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each value's rank, and the distinct values in order. Text is sorted without its case."""
    ranks, index = values.factorize(sort=True)
    distinct = index.tolist()
    if not distinct or not isinstance(distinct[0], str):
        return ranks, distinct
    order = sorted(range(len(distinct)), key=lambda at: distinct[at].casefold())
    new_ranks = np.append(np.argsort(order), -1)
    return new_ranks[ranks], [distinct[at] for at in order]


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

    rows_without_filter: ClassVar[int] = 10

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

    @property
    def explained(self) -> list[Column]:
        """The columns that have a meaning to tell."""
        return [column for column in self.columns if column.meaning]

    @property
    def has_utc_dates(self) -> bool:
        """Whether a column holds times in UTC, whose day may not be the reader's."""
        kind_of = dict(zip(self.rows.columns.tolist(), self.rows.dtypes, strict=True))
        kinds = [kind_of[column.name] for column in self.columns]
        return any(isinstance(kind, pd.DatetimeTZDtype) and str(kind.tz) == "UTC" for kind in kinds)

    @property
    def cut_in_words(self) -> str:
        """What the page says if it cannot hold all rows."""
        if len(self._held) == self.length:
            return ""
        return (
            f"Of {self.length:,} rows, this page holds the first {MOST_ROWS:,} and the "
            f"{_ROWS_AT_EACH_END} at both ends of each column. The file has all."
        )

    def count_in_words(self, limit: int) -> str:
        """How many of the rows are shown at first."""
        total = counted(self.length, "row")
        return f"The first {limit:,} of {total}." if self.length > limit else f"{total}."

    def data(self) -> list[dict[str, object]]:
        """What tables.js sorts and filters: `Column.data` of each column."""
        return self._data

    @cached_property
    def _data(self) -> list[dict[str, object]]:
        names = [column.name for column in self.columns]
        columns = [column.data(self._held[column.name]) for column in self.columns]
        for column, data in zip(self.columns, columns, strict=True):
            if then := column.form.then:
                data["then"] = (then[0], names.index(then[1]))
        return columns

    @cached_property
    def _held(self) -> pd.DataFrame:
        if self.length <= MOST_ROWS:
            return self.rows
        is_held = np.arange(self.length) < MOST_ROWS
        for column in self.columns:
            ranks, _ = _ranked(self.rows[column.name])
            known = np.flatnonzero(ranks >= 0)
            for direction in (1, -1):
                order = np.argsort(direction * ranks[known], kind="stable")
                is_held[known[order[:_ROWS_AT_EACH_END]]] = True
        return self.rows[is_held]

    def cells(self, limit: int) -> list[tuple[Cell, ...]]:
        """The cells of the first ``limit`` rows, row by row."""
        shown = self.rows.head(limit)
        values = {column.name: shown[column.name].tolist() for column in self.columns}
        rows = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
        return [tuple(column.cell(row) for column in self.columns) for row in rows]
