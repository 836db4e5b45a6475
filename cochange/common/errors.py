"""How the toolkit speaks up: an error for bad input, and notes for whatever was skipped or unknown."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class CochangeError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class CochangeWarning(UserWarning):
    """A result is empty or incomplete, and the message says why."""


def warn(message: str) -> None:
    """Show a note that a notebook user must not miss. Commands print it once, on stderr."""
    warnings.warn(message, CochangeWarning, stacklevel=3)


def with_notes(table: pd.DataFrame, *notes: str) -> pd.DataFrame:
    """Add notes to ``table.attrs["notes"]``, which commands and reports show, and return the table."""
    table.attrs["notes"] = tuple(dict.fromkeys([*notes_of(table), *filter(None, notes)]))
    return table


def notes_of(table: pd.DataFrame) -> tuple[str, ...]:
    """The notes that a table carries."""
    return tuple(table.attrs.get("notes", ()))


def require_at_least(minimum: float, **options: float | None) -> None:
    """Refuse any of the named options that is under ``minimum``. None stands for an option that was not given."""
    for name, value in options.items():
        if value is not None and not value >= minimum:
            raise CochangeError(
                f"{name} (--{name.replace('_', '-')}) must be {minimum} or more, not {value}."
            )


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """``"1 file"`` or ``"1,200 files"``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def no_such_file(path: str, known: list[str]) -> str:
    """A sentence that says that ``path`` is not among the ``known`` ones, and names the closest."""
    import difflib

    same_name = [other for other in known if other.rpartition("/")[2] == path.rpartition("/")[2]]
    close = list(dict.fromkeys([*same_name, *difflib.get_close_matches(path, known)]))[:3]
    advice = (
        f"The closest: {', '.join(close)}."
        if close
        else "Paths start at the top of the repository."
    )
    return f"There is no file {path} at this revision. {advice}"
