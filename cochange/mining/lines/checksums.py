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
def empty_table(room: int) -> np.ndarray:
    """A table that is quick with so many checksums, and holds up to twice as many."""
    size = 256
    while size < 4 * room:
        size *= 2
    return np.full(size, FREE, np.int64)


@loop
def enter(table: np.ndarray, checksums: np.ndarray) -> np.ndarray:
    """Put the checksums into the table, and return the slot of each."""
    slots = np.empty(len(checksums), np.int32)
    for place in range(len(checksums)):
        slot = slots[place] = slot_of(table, checksums[place])
        table[np.uint64(slot)] = checksums[place]
    return slots


@loop
def table_of(tokens: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The table of these lines' checksums."""
    table = empty_table(len(lines))
    enter(table, checksums_of(tokens, lines))
    return table
