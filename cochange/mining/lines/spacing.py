"""From git's plain patches, which give the line counts, to those of ``git diff -w``.

The two differ only where a patch adds a line that it also removes, but for white space. Such a
file's versions are compared again by their checksums, which is much quicker than asking git twice.
"""

from __future__ import annotations

import numpy as np

from cochange.common.compiling import compiled, loop
from cochange.mining.lines.checksums import FREE, checksums_of, slot_of, table_of
from cochange.mining.lines.diffing import differences
from cochange.mining.lines.edits import Descent, Hunks, end_of, free_versions, no_versions, patched
from cochange.mining.lines.links import NO_LINE
from cochange.mining.lines.tokens import CHECKSUM

_TAIL = 14  # git leaves out the end that two versions share, but for about so many lines


@loop
def _adds_what_it_removes(tokens: np.ndarray, hunks: Hunks, row: int, old: np.ndarray) -> bool:
    first, end = hunks.first_hunks[row], hunks.first_hunks[row + 1]
    if hunks.first_removed[end] == hunks.first_removed[first]:
        return False
    added = np.empty(hunks.first_lines[end] - hunks.first_lines[first], np.int32)
    for place in range(len(added)):
        added[place] = hunks.first_lines[first] + place
    table = table_of(tokens, added)
    for hunk in range(first, end):
        for line in old[hunks.starts[hunk] : end_of(hunks, hunk)]:
            if table[slot_of(table, tokens[line] & CHECKSUM)] != FREE:
                return True
    return False


@loop
def _compared_again(
    tokens: np.ndarray, hunks: Hunks, row: int, old: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    first, end = hunks.first_hunks[row], hunks.first_hunks[row + 1]
    tail = max(len(old) - end_of(hunks, end - 1) - _TAIL, 0)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    was_removed, was_added = np.zeros(len(old), np.bool_), np.zeros(len(new), np.bool_)
    for hunk in range(first, end):
        was_removed[hunks.starts[hunk] : end_of(hunks, hunk)] = True
    for place in range(len(new)):
        was_added[place] = new[place] >= hunks.first_lines[first]
    return differences(checksums_of(tokens, old), checksums_of(tokens, new), was_removed, was_added)


@compiled
def without_spacing(
    tokens: np.ndarray, hunks: Hunks, descent: Descent, is_own: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each line that the new hunks add, its number so far; and then the fields of `Hunks`.

    The rows of a commit that is not this thread's own get no hunks.
    """
    lines = [np.int32(NO_LINE)]
    first_hunks, starts, first_removed, first_lines = [0], [0], [0], [1]
    starts.pop()
    versions = no_versions(descent)
    for commit in range(len(descent.first_rows) - 1):
        for row in range(descent.first_rows[commit], descent.first_rows[commit + 1]):
            old = versions[descent.sides[row, 0]]
            if descent.makes_version[row]:
                versions[row] = patched(old, hunks, row)
            if is_own[commit] and _adds_what_it_removes(tokens, hunks, row, old):
                removed, added = _compared_again(tokens, hunks, row, old, versions[row])
                x = y = 0
                while x < len(removed) or y < len(added):
                    start = x
                    while x < len(removed) and removed[x]:
                        x += 1
                    while y < len(added) and added[y]:
                        lines.append(versions[row][y])
                        y += 1
                    if x > start or len(lines) > first_lines[-1]:
                        starts.append(start)
                        first_removed.append(first_removed[-1] + x - start)
                        first_lines.append(len(lines))
                    x, y = x + 1, y + 1
            elif is_own[commit]:
                for hunk in range(hunks.first_hunks[row], hunks.first_hunks[row + 1]):
                    for line in range(hunks.first_lines[hunk], hunks.first_lines[hunk + 1]):
                        lines.append(np.int32(line))
                    starts.append(hunks.starts[hunk])
                    first_removed.append(first_removed[-1] + end_of(hunks, hunk) - starts[-1])
                    first_lines.append(len(lines))
            first_hunks.append(len(starts))
        free_versions(versions, descent, commit)
    return (
        np.array(lines),
        np.array(first_hunks),
        np.array(starts, np.int64),
        np.array(first_removed),
        np.array(first_lines),
    )
