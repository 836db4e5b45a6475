"""A hash table of lines' checksums, for compiled code."""

from __future__ import annotations

import numpy as np

from cochange.common.compiling import loop
from cochange.mining.lines.tokens import CHECKSUM

FREE = -1


@loop
def checksums_of(tokens: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The checksum of each line."""
    checksums = np.empty(len(lines), np.int64)
    for place in range(len(lines)):
        checksums[place] = tokens[np.uint64(lines[place])] & CHECKSUM
    return checksums


@loop
def slot_of(table: np.ndarray, checksum: int) -> int:
    """The checksum's place in the table, or the `FREE` place where it belongs."""
    slot = checksum & (len(table) - 1)
    while table[np.uint64(slot)] != FREE and table[np.uint64(slot)] != checksum:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@loop
def table_of(checksums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The table, and by slot how often its checksum occurs."""
    size = 256
    while size < 4 * len(checksums):
        size *= 2
    table, counts = np.full(size, FREE, np.int64), np.zeros(size, np.int32)
    for checksum in checksums:
        slot = slot_of(table, checksum)
        table[slot] = checksum
        counts[slot] += 1
    return table, counts
