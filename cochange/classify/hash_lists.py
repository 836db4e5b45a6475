"""Commits that a user lists by hash, as a tracker exports them."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.textfiles import split_table, trimmed

HASH = re.compile(r"[0-9a-f]{7,64}")
_HEADER = re.compile(r"(?:(?:fix|git|commit)_)*(?:hash|sha1?|commit|revision)(?:_id|e?s)?")


def read_hashes(text: str, name: str) -> list[str]:
    """The hashes in a table's one column of commits, or in a bare list. A cell may be a link."""
    header, rows = split_table(text, lambda cells: any(map(_HEADER.fullmatch, cells)))
    columns = [column for column, key in enumerate(header) if _HEADER.fullmatch(key)]
    if len(columns) > 1:
        both = " and ".join(header[column] for column in columns)
        raise CochangeError(f"{name} has the columns {both}. Keep only that of the fixes.")
    cells = [(line, row[columns[0]]) for line, row in rows]
    if not header:
        cells = list(enumerate(map(trimmed, text.splitlines()), 1))
    hashes = []
    for line, cell in cells:
        for word in re.findall(r'[^\s,;"]+', cell.lower()):
            hashes.append(word.rpartition("/")[2])
            if not HASH.fullmatch(hashes[-1]):
                advice = "" if header else " Call the column of the fixes 'commit'."
                raise CochangeError(
                    f"Line {line} of {name} has {word!r}, which is no hash.{advice}"
                )
    if not hashes:
        raise CochangeError(f"{name} lists no commit. Export it again.")
    return hashes


def starts_with_any(hashes: pd.Series, listed: Collection[str]) -> np.ndarray:
    """Whether each hash is listed, whole or by its first digits."""
    found = np.zeros(len(hashes), bool)
    for length in set(map(len, listed)):
        found |= hashes.str[:length].isin(listed).to_numpy(bool)
    return found
