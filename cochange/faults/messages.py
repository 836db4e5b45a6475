"""What a message says, with every reference to a commit or a request hidden."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

_REFERENCE = re.compile(
    r"""^(?:Fixes|Cc|[A-Z]\w*(?:-\w+)+):.*$  # a trailer
    | \(?(?:"[^"]{0,200}"|“[^”]{0,200}”)\)?  # what may be a quoted subject
    | \b(?=[a-f]*\d)[0-9a-f]{7,64}\b(?:[\s:,]*(?:\([^)]*\)|'[^']*')|.*)  # a hash, and its subject
    | https?://\S+ | (?:\#|gh-)\d+""",
    re.MULTILINE | re.VERBOSE,
)
_TRAILERS = re.compile(r"^[ \t]*Fixes\b:? +(?:commit )?[0-9a-f]{7}.*(?:\n.+)*", re.M | re.I)
_NAME = re.compile(r"[a-z_]\w{2,}", re.ASCII)
_PART = re.compile(r"[a-z][a-z0-9]+")
_STEM = 6
_LONGEST = 3000
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "the and for not with that this when from are was but can has have will which should fix "
        "fixes fixed patch commit use used there then also only all its being been would instead "
        "because is in to of on it be as by if an or we so no at do",
    )
)


def without_references(text: str) -> str:
    """The text in lower case, without trailers, hashes, quotations, links and requests' numbers."""
    return _REFERENCE.sub(" ", _TRAILERS.sub("", text[:_LONGEST])).lower()


def names_in(text: str) -> set[bytes]:
    """The words that could be names in code."""
    return {name.encode() for name in _NAME.findall(text) if name not in _COMMON}


def stems_in(text: str) -> frozenset[str]:
    """The beginnings of all words, and of the parts of names."""
    return frozenset(part[:_STEM] for part in _PART.findall(text) if part not in _COMMON)


def likeness(asked: frozenset[str], texts: Sequence[frozenset[str]]) -> list[float]:
    """How much each text shares with the asked one. A stem that few of them have weighs more."""
    shared = [asked & text for text in texts]
    counts = Counter(chain.from_iterable(shared))
    rarity = {stem: math.log((len(texts) + 2) / count) for stem, count in counts.items()}
    return [
        math.fsum(map(rarity.__getitem__, own)) / math.sqrt(len(text) + 3) if own else 0.0
        for own, text in zip(shared, texts, strict=True)
    ]
