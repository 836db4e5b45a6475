"""Users' patterns: globs in gitignore style, and regular expressions. None can hang a run.

Globs of several stars run on RE2, whose time is linear. Expressions may hold look-arounds, which
RE2 lacks, so they run on the ``regex`` package against a deadline.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from pathspec import GitIgnoreSpec

from cochange.common.arguments import as_paths, holds_paths, texts_in
from cochange.common.errors import CochangeError

if TYPE_CHECKING:
    import regex

Globs = str | Iterable[str] | None

_SPARE_SECONDS = 3.0
_SECONDS_A_TEXT = 20e-6  # with the next, some ten times what a sound expression takes
_SECONDS_A_CHARACTER = 1e-6
_MOST_COPIES = 100_000
_REPEATED_GROUP = re.compile(r"[)\s](?:\+|\{(\d{1,12}))")
_COUNT = re.compile(r"(?<![)\s])\{(\d{1,12})")


def as_list(globs: Globs, *columns: str) -> list[str]:
    """One pattern, several or none, as a list. A table holds them in ``columns``."""
    return [] if globs is None else texts_in(globs, "names or patterns", *columns)


def as_globs(given: Any) -> list[str]:
    """`as_list` for patterns of files. A path from a table matches only itself."""
    if holds_paths(given):
        return ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in as_paths(given)]
    return as_list(given)


def matches(paths: Iterable[str], globs: Globs) -> np.ndarray:
    """Whether each path matches the gitignore-style patterns."""
    import re2

    lines = [re.sub(r"^\./", "/", glob) for glob in as_list(globs)]
    try:
        spec = GitIgnoreSpec.from_lines(lines, backend="simple")
        # pathspec's own RE2 backend ranks conflicting patterns differently, so swap the engine.
        for pattern in spec.patterns:
            if pattern.regex and str(pattern.pattern).count("*") > 1:
                pattern.regex = re2.compile(pattern.regex.pattern)
    except (ValueError, re.error, re2.error) as error:
        raise CochangeError(
            f"{error}. Patterns are in gitignore style, such as 'src/' or '*.py'."
        ) from None
    return np.array([spec.match_file(path) for path in paths], dtype=bool)


def _copies(pattern: str) -> int:
    """The most copies that compiling may make of one part, as if every repeated group nested."""
    of_groups = math.prod(int(least or 1) + 1 for least in _REPEATED_GROUP.findall(pattern))
    return of_groups * max(map(int, _COUNT.findall(pattern)), default=1)


def expression(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    """A user's regular expression, in Python's syntax, for a `Searcher`."""
    import regex

    if _copies(pattern) > _MOST_COPIES:
        raise CochangeError(f"The expression {pattern!r} has too many repeats. Simplify it.")
    try:
        return regex.compile(pattern, flags)
    except (regex.error, RecursionError, OverflowError) as error:
        raise CochangeError(f"{pattern!r} is no regular expression: {error}.") from None


class Searcher:
    """Runs expressions on one allowance of processor time, which grows with the texts."""

    def __init__(self) -> None:
        self._seconds = _SPARE_SECONDS

    def search(
        self, compiled: regex.Pattern[str], texts: Iterable[str]
    ) -> Iterator[regex.Match[str] | None]:
        """The first match in each text. An expression that runs out of time is refused."""
        for text in texts:
            self._seconds += _SECONDS_A_TEXT + _SECONDS_A_CHARACTER * len(text)
            started = time.thread_time()
            try:
                found = compiled.search(text, timeout=max(self._seconds, 0))
            except (TimeoutError, MemoryError):
                raise CochangeError(
                    f"The expression {compiled.pattern!r} takes too long. Simplify it: "
                    "a repeat inside a repeat, as in (a+)+, is the usual cause."
                ) from None
            self._seconds -= time.thread_time() - started
            yield found
