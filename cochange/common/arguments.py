"""Refusing the wrong kind of argument, with a message that names the right one."""

from __future__ import annotations

import os
from collections.abc import Iterable

from cochange.common.errors import CochangeError


def _is_history(value: object) -> bool:
    return type(value).__name__ == "History" and hasattr(value, "provenance")


def _is_table(value: object) -> bool:
    import pandas as pd

    return isinstance(value, pd.DataFrame)


def _described(value: object) -> str:
    if _is_history(value):
        return "a History"
    if _is_table(value):
        return "a table"
    if isinstance(value, str | os.PathLike):
        return f"the name {os.fspath(value)[:60]!r}"
    return "None" if value is None else f"a value of type {type(value).__name__}"


def require_history(value: object) -> None:
    """Refuse anything but a History."""
    if not _is_history(value):
        raise CochangeError(
            f"This function wants a History, and got {_described(value)}. "
            "Give the result of cochange.mine."
        )


def require_table(value: object, maker: str, columns: Iterable[str]) -> None:
    """Refuse anything but a table with these columns, such as ``cochange.<maker>`` returns."""
    got = _described(value)
    if _is_table(value):
        lacking = [name for name in columns if name not in getattr(value, "columns", ())]
        if not lacking:
            return
        got = f"a table that has no column {lacking[0]}"
    raise CochangeError(
        f"This function wants the table of {maker}, and got {got}. "
        f"Give the result of cochange.{maker}."
    )
