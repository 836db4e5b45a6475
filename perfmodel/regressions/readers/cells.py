"""A column of someone's table as texts, numbers or dates."""

from __future__ import annotations

import math
import re

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.escaping import without_formula_guard
from cochange.common.notes import note
from cochange.common.textfiles import trimmed
from perfmodel.logs.readers.tables import numerals
from perfmodel.regressions.readers.contents import (
    parse_time,
)
from perfmodel.regressions.readers.gathering import as_dates
from perfmodel.regressions.tables import as_category

_SLASHED = re.compile(r"\s*(\d\d?)/(\d\d?)/(\d{4})(.*)")
_PLAIN_NUMBER = r"(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"


def cleaned_texts(column: pd.Series) -> pd.Series:
    cleaned = as_category(column).map(lambda cell: without_formula_guard(trimmed(cell)))
    return as_category(cleaned)


def _among_hundreds(cells: pd.Series) -> str:
    """A number such as 1.269, if others such as 840 have no decimals and so may be its peers."""
    dotted = cells[cells.str.contains(".", regex=False)]
    return dotted.iloc[0] if len(dotted) and cells.str.fullmatch(r"\d{3}").any() else ""


def numbers_in(column: pd.Series) -> np.ndarray:
    """NaN where a cell holds no number."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.append(numbers_in(column.cat.categories.to_series()), np.nan)[column.cat.codes]
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    cells = column.astype("str").fillna("")
    is_plain = cells.str.fullmatch(_PLAIN_NUMBER).to_numpy(bool)
    mark = numerals.decimal_mark(cell for cell in cells[:100_000].str.strip())
    odd = cells[~is_plain].unique()
    if mark is None and (unclear := [one for one in odd if numerals.is_ambiguous(one)]):
        raise CochangeError(f"{unclear[0]} can be read in two ways; write it without a comma")
    if mark is None and (dotted := _among_hundreds(cells[:100_000])):
        raise CochangeError(f"{dotted} can be read in two ways; write no point between thousands")
    is_plain = is_plain & (mark != ",")
    numbers = (
        cells.where(is_plain).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan, copy=True)
    )
    codes, others = pd.factorize(cells[~is_plain])
    values = (numerals.number(trimmed(cell), mark or ".") for cell in others)
    numbers[~is_plain] = np.array([math.nan if one is None else float(one) for one in values])[
        codes
    ]
    return numbers


def _with_years_first(dates: list[str]) -> list[str]:
    """Dates such as 01/02/2024 in ISO's order, if some day above 12 shows which part is the day."""
    found = [_SLASHED.fullmatch(date) for date in dates]
    days = [part for part in (1, 2) if any(one and int(one[part]) > 12 for one in found)]
    if len(days) != 1:
        return dates
    return [
        f"{one[3]}-{one[3 - days[0]]:0>2}-{one[days[0]]:0>2}{one[4]}" if one else date
        for one, date in zip(found, dates, strict=True)
    ]


def dates_in(column: pd.Series) -> pd.api.extensions.ExtensionArray:
    cells = as_category(column).cat
    seconds = [parse_time(cell) for cell in _with_years_first(cells.categories.tolist())]
    unread = [
        cell
        for cell, one in zip(cells.categories, seconds, strict=True)
        if cell.strip() and math.isnan(one)
    ]
    if unread:
        note(
            f"Dates such as {unread[0]!r} were ignored, so they order no commits. "
            "Write them as 2024-01-31."
        )
    return as_dates(seconds).take(cells.codes)
