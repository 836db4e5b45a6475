"""Taking one result as the next call's argument, or refusing it and naming the right one."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import cochange
from cochange.common.errors import CochangeError
from cochange.common.wording import option

if TYPE_CHECKING:
    import pandas as pd

Paths: TypeAlias = "str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | pd.DataFrame"

_PATH_COLUMNS = ("path", "file_a", "file_b", "file 1", "file 2")


def is_table(value: object) -> bool:
    """Whether it is a DataFrame. A command that has none is spared the loading of pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_column(value: object) -> bool:
    """Whether it is a Series: a table's column, or its row."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series)


def has_columns(value: Any, *names: str) -> bool:
    """Whether it is a table with all of these columns."""
    return is_table(value) and set(names) <= set(value.columns)


def described(value: object) -> str:
    """What a wrong argument is, for an error."""
    if is_table(value):
        return "a table"
    if type(value).__module__.startswith(("cochange.", "perfmodel.")):
        name = type(value).__name__
        return f"an {name}" if name[0] in "AEIOU" else f"a {name}"
    if isinstance(value, str | os.PathLike):
        return f"the name {os.fspath(value)[:60]!r}"
    return "None" if value is None else f"a value of type {type(value).__name__}"


def values_in(given: Any, what: str, *columns: str) -> list[Any]:
    """One value or several, or each that a table, a row or a column holds, once.

    A table holds them in any of ``columns``. ``what`` names them for an error.
    """
    if is_column(given):
        is_row = given.index.isin(columns).any()
        if not is_row:
            return given.dropna().unique().tolist()
        given = given.to_frame().T
    if is_table(given):
        table = given.reset_index() if set(given.index.names) & set(columns) else given
        held = [name for name in columns if name in table.columns]
        if not held:
            lacking = f"with no column {columns[0]}" if columns else "instead. Give one column"
            raise CochangeError(f"This wants {what}, and got a table {lacking}.")
        return list(dict.fromkeys(table[held].stack().dropna()))
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def texts_in(given: object, what: str, *columns: str) -> list[str]:
    """`values_in`, all of which must be text or paths."""
    values = values_in(given, what, *columns)
    for value in values:
        if not isinstance(value, str | os.PathLike):
            raise CochangeError(f"This wants {what}, and got {described(value)}.")
    return [os.fspath(value) for value in values]


def as_paths(given: Paths) -> list[str]:
    """One path or several, or those of a table, a row or a column. A pair gives both its files."""
    return texts_in(given, "paths", *_PATH_COLUMNS)


def holds_paths(given: Any) -> bool:
    """Whether it is a table, or a row or a column with a name that we give to paths."""
    if is_column(given):
        return given.name in _PATH_COLUMNS or given.index.isin(_PATH_COLUMNS).any()
    return is_table(given)


def one_path(given: Paths) -> str:
    """`as_paths`, where there must be just one."""
    return one_value(as_paths(given), "path")


def one_value(given: object, column: str) -> Any:
    """`values_in`, where there must be just one."""
    values = values_in(given, f"one {column}", column)
    if len(values) != 1:
        raise CochangeError(f"This wants one {column}, and got {len(values):,}.")
    return values[0]


def require_kind(kind: type, wanted: str, **arguments: object) -> None:
    """Refuse any of the named arguments that is not of this kind. None stands for "not given"."""
    for name, value in arguments.items():
        if value is not None and not isinstance(value, kind):
            raise CochangeError(f"{name} must be {wanted}, and not {described(value)}.")


def require_probability(**options: float | None) -> None:
    """Refuse any of the named options that is outside 0 to 1. None stands for "not given"."""
    for name, value in options.items():
        if value is not None and not 0 <= value <= 1:
            raise CochangeError(
                f"{option(name)} is a probability from 0 to 1, such as 0.8, not {value:g}."
            )


def as_table(value: object, maker: str, columns: Iterable[str] = ()) -> pd.DataFrame:
    """The table of ``cochange.<maker>``: the one given, or that of a source or a History."""
    import pandas as pd

    if not isinstance(value, pd.DataFrame):
        return getattr(cochange, maker)(value)
    for name in columns:
        if name not in value.columns:
            raise CochangeError(
                f"This function wants the table of {maker}, and got a table that has no column "
                f"{name}. Give the result of cochange.{maker}."
            )
    return value
