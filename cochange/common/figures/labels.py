"""Paths shortened to fit a figure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence


def short_names(paths: Sequence[str]) -> list[str]:
    """Each path's last part, with as many folders as it takes to tell it from the others."""
    parts = [path.split("/") for path in paths]
    uses = Counter(tuple(own[start:]) for own in parts for start in range(len(own)))
    return [
        "/".join(
            own[next((s for s in reversed(range(len(own))) if uses[tuple(own[s:])] == 1), 0) :]
        )
        for own in parts
    ]
