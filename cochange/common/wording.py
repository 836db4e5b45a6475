"""Wording a note or an error for its reader, who has typed a command or called a function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_in_command: ContextVar[bool] = ContextVar("in_command", default=False)


@contextmanager
def for_a_command() -> Iterator[None]:
    """Word what is said in this block for a terminal."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)


def worded(*, command: str, python: str) -> str:
    """Whichever of two wordings suits the reader."""
    return command if _in_command.get() else python


def option(name: str, value: object = None, *, flag: str | None = None) -> str:
    """A parameter as its reader writes it: ``--max-files 30``, or ``max_files=30``.

    ``flag`` is the command's name for it, where that is not the parameter's own.
    """
    flag = flag or "--" + name.replace("_", "-")
    if value is None:
        return worded(command=flag, python=name)
    typed = flag if isinstance(value, bool) else f"{flag} {value}"
    return worded(command=typed, python=f"{name}={value!r}")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """``"1 file"`` or ``"1,200 files"``."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def listing(names: Sequence[str], separator: str = ", ", *, limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    text = separator.join(names[:limit])
    if len(names) > limit:
        text += f" and {len(names) - limit:,} more"
    return text
