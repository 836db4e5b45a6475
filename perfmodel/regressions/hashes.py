"""Commits' hashes: telling one from another name, abbreviating it, and matching an abbreviation.

Results may also name a commit in other ways, such as ``v1.2`` or ``run-17``. This module loads no
library.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

HASH = re.compile("[0-9a-f]{7,64}")
"""A hash, in full or abbreviated."""

FULL_HASH = re.compile("[0-9a-f]{40,64}")
_SHOWN_DIGITS = 10
_HASH_AS_A_WORD = re.compile(rf"(?:(?<![0-9a-z])|(?<=\d-g))({HASH.pattern})(?![0-9a-z])")
_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DAY = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_MD5_DIGITS = 32


def is_hash(name: str) -> bool:
    """Whether the name is a hash in lower case, in full or abbreviated."""
    return HASH.fullmatch(name) is not None


def hashes_in(name: str) -> list[str]:
    """The words of a file's name that could be a commit's hash. Some may be mere numbers."""
    words = _HASH_AS_A_WORD.findall(_UUID.sub("", name.lower()))
    return [word for word in words if not _DAY.fullmatch(word) and len(word) != _MD5_DIGITS]


def short(name: str) -> str:
    """A full hash abbreviated, and any other name of a commit as it is."""
    return name[:_SHOWN_DIGITS] if FULL_HASH.fullmatch(name) else name


def as_measured(commits: Iterable[str], measured: Collection[str]) -> list[str | None]:
    """Each commit as ``measured`` spells it, which may be abbreviated; None if it is not there."""
    known = set(measured)
    lengths = sorted({len(name) for name in known if is_hash(name)}, reverse=True)
    spelled = []
    for commit in commits:
        spellings = [commit, *(commit[:length] for length in lengths)]
        spelled.append(next((name for name in spellings if name in known), None))
    return spelled
