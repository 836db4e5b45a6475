"""Paths shortened to fit a figure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence


def short_names(paths: Sequence[str]) -> list[str]:
    """Each path's last part, with as many folders as it takes to tell it from the others."""
    uses: Counter[str] = Counter()
    for path in paths:
        uses.update(_endings(path))
    return [_shortest_unique_ending(path, uses) for path in paths]


def _endings(path: str) -> list[str]:
    """``a/b/c`` ends in ``c``, ``b/c`` and ``a/b/c``."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def _shortest_unique_ending(path: str, uses: Counter[str]) -> str:
    for ending in _endings(path):
        if uses[ending] == 1:
            return ending
    return path
