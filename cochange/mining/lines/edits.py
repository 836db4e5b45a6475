"""What each row does to a version of a file. A version is an array of line numbers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cochange.common.compiling import compiled, loop
from cochange.mining.lines.versions import NONE


class Hunks(NamedTuple):
    """The hunks of all rows. A ``first_`` array has one more value, for the end of the last."""

    first_hunks: np.ndarray  # by row
    starts: np.ndarray  # by hunk: how many old lines come before it
    first_removed: np.ndarray  # by hunk: how many lines the earlier hunks remove
    first_lines: np.ndarray  # by hunk: the first line that it adds


class Descent(NamedTuple):
    """Which version each row starts from."""

    first_rows: np.ndarray  # by commit, and then the end
    makes_version: np.ndarray  # by row
    sides: np.ndarray  # the versions in the first parent and in the others
    last_uses: np.ndarray  # the last commit that needs its version


@loop
def copy_to(source: np.ndarray, target: np.ndarray, at: int) -> int:
    """Copy to this place, and return the place after. A slice assignment compiles for seconds."""
    part = target[at : at + len(source)]
    for offset in range(len(part)):
        part[offset] = source[offset]
    return at + len(part)


@loop
def end_of(hunks: Hunks, hunk: int) -> int:
    """How many old lines come before the hunk, or are removed by it."""
    return hunks.starts[hunk] + hunks.first_removed[hunk + 1] - hunks.first_removed[hunk]


@loop
def patched(old: np.ndarray, hunks: Hunks, row: int) -> np.ndarray:
    """The version that the row makes of the old one."""
    first, end = hunks.first_hunks[row], hunks.first_hunks[row + 1]
    added = hunks.first_lines[end] - hunks.first_lines[first]
    removed = hunks.first_removed[end] - hunks.first_removed[first]
    new = np.empty(len(old) + added - removed, np.int32)
    read = written = np.int64(0)
    for hunk in range(first, end):
        written = copy_to(old[read : hunks.starts[hunk]], new, written)
        for line in range(hunks.first_lines[hunk], hunks.first_lines[hunk + 1]):
            new[written] = line
            written += 1
        read = end_of(hunks, hunk)
    copy_to(old[read:], new, written)
    return new


@loop
def no_versions(descent: Descent) -> list[np.ndarray]:
    """A place for each row's version. The last stays empty, and stands for NONE."""
    nothing = np.empty(0, np.int32)
    return [nothing for _ in range(len(descent.sides) + 1)]


@loop
def free_versions(versions: list[np.ndarray], descent: Descent, commit: int) -> None:
    """Drop the versions that nothing after this commit needs."""
    for row in range(descent.first_rows[commit], descent.first_rows[commit + 1]):
        if descent.last_uses[row] == commit:
            versions[row] = versions[NONE]
        for version in descent.sides[row]:
            if version != NONE and descent.last_uses[version] == commit:
                versions[version] = versions[NONE]


@compiled
def fit_hunks(hunks: Hunks, removals: np.ndarray, bases: np.ndarray) -> None:
    """Cut each hunk to the version that it applies to, and fill in ``first_removed``."""
    sizes = np.zeros(len(bases) + 1, np.int64)  # the last stands for NONE
    for row in range(len(bases)):
        sizes[row] = old_size = sizes[bases[row]]
        end = 0
        for hunk in range(hunks.first_hunks[row], hunks.first_hunks[row + 1]):
            start = hunks.starts[hunk] = min(max(hunks.starts[hunk], end), old_size)
            end = min(start + removals[hunk], old_size)
            hunks.first_removed[hunk + 1] = hunks.first_removed[hunk] + end - start
            sizes[row] += hunks.first_lines[hunk + 1] - hunks.first_lines[hunk] - (end - start)


@compiled
def version_after(row: int, hunks: Hunks, bases: np.ndarray) -> np.ndarray:
    """One version by itself, from the rows that lead up to it."""
    chain = [np.int64(row)]
    while bases[chain[-1]] != NONE:
        chain.append(np.int64(bases[chain[-1]]))
    version = np.empty(0, np.int32)
    while len(chain):
        version = patched(version, hunks, chain.pop())
    return version
