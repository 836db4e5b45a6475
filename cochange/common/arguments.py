"""Refusing the wrong kind of argument, with a message that names the right one."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import cochange
from cochange.common.errors import CochangeError
from cochange.common.wording import option

if TYPE_CHECKING:
    import pandas as pd


def _is_history(value: object) -> bool:
    return type(value).__name__ == "History" and hasattr(value, "provenance")


def _is_table(value: object) -> bool:
    import pandas as pd

    return isinstance(value, pd.DataFrame)


def described(value: object) -> str:
    """What a wrong argument is, for an error."""
    if _is_history(value):
        return "a History"
    if _is_table(value):
        return "a table"
    if isinstance(value, str | os.PathLike):
        return f"the name {os.fspath(value)[:60]!r}"
    return "None" if value is None else f"a value of type {type(value).__name__}"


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
