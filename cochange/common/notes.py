"""The one way to say what was skipped, assumed or unknown.

Code at any depth calls `note`. The note rises through each public function that is at work, and
stays on that function's result (see `cochange.common.public`). At the top, a command prints it, a
report puts it on its page, and a notebook shows it under the cell.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from cochange.common.errors import CochangeWarning
from cochange.common.notebook import shell, tell_under_the_cell


class Note(NamedTuple):
    """A sentence for the user, and how it is to be told."""

    text: str
    is_warning: bool = False  # the result is empty or incomplete
    is_first: bool = False  # it sums the result up
    is_repeat: bool = False  # it came with an input, and was shown when that was made


Listener = Callable[[Note], None]


def _tell_python_user(one: Note) -> None:
    """What becomes of a note that has risen to the top. A script finds the rest on the result."""
    if one.is_warning:
        _warn_at_users_line(one.text)
    elif not one.is_repeat:
        tell_under_the_cell(one.text)


def _warn_at_users_line(text: str) -> None:
    """The warning points at the line that called the toolkit."""
    level, frame = 1, sys._getframe()
    ours = ("cochange.", "perfmodel.", "contextlib")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(ours):
        level, frame = level + 1, frame.f_back
    if (running := shell()) and frame.f_globals is running.user_ns:  # its file is a temporary one
        warnings.warn_explicit(text, CochangeWarning, "cell", frame.f_lineno, module="__main__")
    else:
        warnings.warn(text, CochangeWarning, stacklevel=level)


_listener: ContextVar[Listener] = ContextVar("listener", default=_tell_python_user)


def note(*texts: str, first: bool = False) -> None:
    """Say something of the result being made. An empty text says nothing."""
    pass_on(Note(text, is_first=first) for text in texts if text)


def warn(text: str) -> None:
    """Note why a result is empty or incomplete. Python also gets it as a `CochangeWarning`."""
    pass_on([Note(text, is_warning=True)])


def pass_on(notes: Iterable[Note]) -> None:
    """Give notes to whoever is listening, such as those that were `collected` elsewhere."""
    for one in notes:
        _listener.get()(one)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the notes of this block to ``listener``, and no further."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def collected() -> Iterator[list[Note]]:
    """Hold back the notes of this block, to `pass_on` later or from another process.

    Drop them only where the block asks a side question, whose notes would be untrue of the result.
    """
    notes: list[Note] = []
    with listening(notes.append):
        yield notes


@contextmanager
def overheard() -> Iterator[list[Note]]:
    """Gather the notes of this block, and pass each on once when it ends."""
    try:
        with collected() as notes:
            yield notes
    finally:
        pass_on(dict.fromkeys(notes))


def texts_of(notes: Iterable[Note]) -> tuple[str, ...]:
    """Each text once: what sums the result up, then what is new, then what came with the input."""
    ordered = sorted(notes, key=lambda one: (not one.is_first, one.is_repeat))
    return tuple(dict.fromkeys(one.text for one in ordered))


def notes_of(result: object) -> tuple[str, ...]:
    """The notes that a result carries: a table in ``attrs``, and any other in ``notes``."""
    attrs = getattr(result, "attrs", None)
    notes = attrs.get("notes") if isinstance(attrs, dict) else getattr(result, "notes", None)
    if not isinstance(notes, tuple | list):  # a user's model may have notes of another kind
        return ()
    return tuple(text for text in notes if isinstance(text, str))
