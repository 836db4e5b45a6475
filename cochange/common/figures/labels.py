"""Paths shortened to fit a figure."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from cochange.common.escaping import printable

_WORD_START = re.compile(r"(?<=[/_ -])|(?<=[a-z])(?=[A-Z])")


def shortened(text: object, limit: int | None) -> str:
    """Users' text, cut from the left to ``limit`` letters."""
    shown = printable(str(text))
    if limit is not None and len(shown) > limit:
        return "…" + shown[len(shown) - limit + 1 :]
    return shown


def short_names(paths: Sequence[str]) -> list[str]:
    """Each path's last part, with as many folders as it takes to tell it from the others."""
    uses: Counter[str] = Counter()
    for path in paths:
        uses.update(_endings(path))
    return [_shortest_unique_ending(path, uses) for path in paths]


def wrapped(name: str, letters: int) -> list[str]:
    """A whole name in lines of at most ``letters``, broken between its words where it has any."""
    lines = [""]
    for word in _WORD_START.split(name):
        if lines[-1] and len(lines[-1]) + len(word) > letters:
            lines.append("")
        lines[-1] += word
        while len(lines[-1]) > letters:
            lines[-1:] = [lines[-1][:letters], lines[-1][letters:]]
    return lines


def _endings(path: str) -> list[str]:
    """``a/b/c`` ends in ``c``, ``b/c`` and ``a/b/c``."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def _shortest_unique_ending(path: str, uses: Counter[str]) -> str:
    for ending in _endings(path):
        if uses[ending] == 1:
            return ending
    return path
