"""Paths shortened to fit a figure."""

from __future__ import annotations

import functools
import re
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from cochange.common.escaping import printable

LETTER = 0.58
"""The mean width of a letter in a path, as a part of the font's size."""

_WORD_START = re.compile(r"(?<=[/_ -])|(?<=[a-z])(?=[A-Z])")


def shortened(text: object, limit: int | None) -> str:
    """Users' text, cut from the left to ``limit`` letters."""
    shown = printable(str(text))
    if limit is not None and len(shown) > limit:
        return "…" + shown[len(shown) - limit + 1 :]
    return shown


@functools.cache
def _letter_breadth(letter: str) -> float:
    if letter in "mMW@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    if letter in "ijlIJ .,/:'":
        return 0.32
    if letter in "frt-()":
        return 0.4
    return 0.74 if letter.isupper() or letter in "w=<>&+#×" else 0.63


def breadth(text: str) -> float:
    """About how wide text is in DejaVu Sans, in sizes of the font. Few fonts are wider."""
    return sum(map(_letter_breadth, printable(text)))


def letters_within(text: str, room: float) -> int:
    """How many of the text's first letters fit into this `breadth`."""
    return bisect(list(accumulate(map(_letter_breadth, text))), room)


def fitted(text: str, room: float) -> str:
    """Users' text, cut from the left to this `breadth`."""
    shown = printable(text)
    if breadth(shown) <= room:
        return shown
    return shortened(shown, letters_within(shown[::-1], room - breadth("…")) + 1)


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
