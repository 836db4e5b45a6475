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


def is_hash(name: str) -> bool:
    """Whether the name is a hash in lower case, in full or abbreviated."""
    return HASH.fullmatch(name) is not None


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
