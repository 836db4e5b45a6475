"""Errors for bad input."""

from __future__ import annotations

import posixpath

from cochange.common.wording import option


class CochangeError(ValueError):
    """Bad input. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback through our code."""
        from cochange.common.escaping import printable

        return [printable(line) for line in f"{type(self).__name__}: {self}".split("\n")]


class CochangeWarning(UserWarning):
    """A result is empty or incomplete, and the message says why."""


def require_at_least(minimum: float, **options: float | None) -> None:
    """Refuse any of the named options that is under ``minimum``. None stands for "not given"."""
    for name, value in options.items():
        if value is None or value >= minimum:
            continue
        raise CochangeError(f"{option(name)} must be {minimum} or more, not {value}.")


def no_such_file(path: str, known: list[str]) -> str:
    """A sentence that says that ``path`` is not among the ``known`` ones, and names the closest."""
    import difflib

    name = posixpath.basename(path)
    same_name = [other for other in known if posixpath.basename(other) == name]
    spelled_alike = difflib.get_close_matches(path, known)
    closest = list(dict.fromkeys([*same_name, *spelled_alike]))[:3]
    advice = "Paths start at the top of the repository."
    if closest:
        advice = f"The closest: {', '.join(closest)}."
    return f"There is no file {path} at this revision. {advice}"
