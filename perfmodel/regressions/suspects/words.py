"""The words by which a benchmark is matched with paths, messages and changed lines."""

from __future__ import annotations

import functools
import re

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SHORTEST = 2
_LONGEST = 60
_SHORTEST_STEM = 4
_ENDINGS = ("ing", "ed", "s")
_EMPTY = frozenset(
    re.findall(
        r"\w+",
        """time timing track mem peakmem bench benchmark bm test suite setup teardown param self
        def class return for in if else elif not and or is of to the with as an on at by it be from
        import pass try except raise none true false range len name py""",
    )
)


def _stem(word: str) -> str:
    """Enough to let "sorting", "sorted" and "sorts" meet "sort"."""
    for ending in _ENDINGS:
        stem = word.removesuffix(ending)
        if stem != word and len(stem) >= _SHORTEST_STEM and not word.endswith("ss"):
            return stem
    return word


@functools.lru_cache(maxsize=2**17)
def _words_of_identifier(identifier: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _PART.findall(identifier)]
    parts = [part for part in parts if part not in _EMPTY and _stem(part) not in _EMPTY]
    words = [_stem(part) for part in parts if len(part) >= _SHORTEST]
    if len(parts) > 1:
        words.append("_".join(parts))
    return tuple(words)


def words_of(text: str) -> frozenset[str]:
    """Each identifier's parts, and the whole: ``time_countNonzero`` gives ``count``, ``nonzero``
    and ``count_nonzero``."""
    identifiers = (one for one in set(_IDENTIFIER.findall(text)) if len(one) <= _LONGEST)
    return frozenset(word for one in identifiers for word in _words_of_identifier(one))
