"""Applying every patch in order, to find the earlier line that each added line continues.

A version is an array of line numbers. It is freed after the last commit that starts from it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from cochange.common.compiling import compiled
from cochange.mining.lines.links import COPIED, LEAST_COPIED, LEAST_MOVED, MOVED, NEW, NO_LINE, SAME, UNSURE
from cochange.mining.lines.matching import Lines, align, link_moves, link_rewrites, unexplained
from cochange.mining.lines.tokens import WEIGHT_SHIFT
from cochange.mining.lines.versions import NONE

_NEARBY = 3  # hunks with no more lines between them are aligned as one


class Edits(NamedTuple):
    """What each row does to the version that it starts from."""

    first_rows: np.ndarray  # by commit, and then the end
    makes_version: np.ndarray  # by row
    sides: np.ndarray
    last_uses: np.ndarray  # the last commit that needs its version
    follows_gap: np.ndarray  # whether the clone lacks the version before it
    first_hunks: np.ndarray  # by row, and then the end
    starts: np.ndarray  # by hunk: the old lines before it
    first_lines: np.ndarray  # by hunk, and then the end
    first_removed: np.ndarray  # the same, in `Surroundings.removed`


class Surroundings(NamedTuple):
    """The lines that each hunk removes, and the two that it lies between."""

    removed: np.ndarray
    neighbours: np.ndarray


@compiled
def fit_hunks(edits: Edits, removals: np.ndarray) -> None:
    """Cut each hunk to the version that it applies to, and fill in ``first_removed``."""
    sizes = np.zeros(len(edits.sides) + 1, np.int64)  # the last stands for NONE
    for row in range(len(edits.sides)):
        sizes[row] = old_size = sizes[edits.sides[row, 0]]
        end = 0
        for hunk in range(edits.first_hunks[row], edits.first_hunks[row + 1]):
            start = edits.starts[hunk] = min(max(edits.starts[hunk], end), old_size)
            end = min(start + removals[hunk], old_size)
            edits.first_removed[hunk + 1] = edits.first_removed[hunk] + end - start
            sizes[row] += edits.first_lines[hunk + 1] - edits.first_lines[hunk] - (end - start)


@njit
def _patched(
    old: np.ndarray,
    row: int,
    first_hunks: np.ndarray,
    starts: np.ndarray,
    first_lines: np.ndarray,
    first_removed: np.ndarray,
) -> np.ndarray:
    """The row's version."""
    first, end = first_hunks[row], first_hunks[row + 1]
    growth = first_lines[end] - first_lines[first] - (first_removed[end] - first_removed[first])
    new = np.empty(len(old) + growth, np.int32)
    read = written = np.int64(0)
    for hunk in range(first, end):
        written = _copy(old[read : starts[hunk]], new, written)
        for line in range(first_lines[hunk], first_lines[hunk + 1]):
            new[written] = line
            written += 1
        read = starts[hunk] + first_removed[hunk + 1] - first_removed[hunk]
    _copy(old[read:], new, written)
    return new


@njit
def _end_of(edits: Edits, hunk: int) -> int:
    """How many old lines come before the hunk, or are removed by it."""
    return edits.starts[hunk] + edits.first_removed[hunk + 1] - edits.first_removed[hunk]


@njit
def _note_surroundings(edits: Edits, row: int, old: np.ndarray, around: Surroundings) -> None:
    for hunk in range(edits.first_hunks[row], edits.first_hunks[row + 1]):
        start, end = edits.starts[hunk], _end_of(edits, hunk)
        _copy(old[start:end], around.removed, edits.first_removed[hunk])
        around.neighbours[hunk, 0] = old[start - 1] if start else NO_LINE
        around.neighbours[hunk, 1] = old[end] if end < len(old) else NO_LINE


@njit
def _copy(source: np.ndarray, target: np.ndarray, at: int) -> int:
    """Copy to this place, and return the place after. A slice assignment compiles for seconds."""
    part = target[at : at + len(source)]
    for offset in range(len(part)):
        part[offset] = source[offset]
    return at + len(part)


@njit
def _link_same(lines: Lines, old: np.ndarray, new: np.ndarray, first: int, least: int) -> None:
    """Link the lines from ``first`` on that an alignment finds, in runs of at least this weight."""
    matched = align(lines.tokens, old, new)
    start = weight = 0
    for end in range(len(new) + 1):
        if end < len(new) and matched[end] != NO_LINE:
            weight += lines.tokens[new[end]] >> WEIGHT_SHIFT if new[end] >= first else 0
            continue
        if weight >= least or end - start == len(new):
            for at in range(start, end):
                if new[at] >= first and lines.links[new[at]] == NEW:
                    lines.earlier[new[at]], lines.links[new[at]] = matched[at], SAME
        start, weight = end + 1, 0


@njit
def _link_respaced(edits: Edits, row: int, old: np.ndarray, new: np.ndarray, lines: Lines) -> None:
    """Link the lines in which only white space has changed."""
    hunk, last = edits.first_hunks[row], edits.first_hunks[row + 1]
    growth = 0
    while hunk < last:
        first, start, growth_before = hunk, edits.starts[hunk], growth
        end = start
        while hunk < last and edits.starts[hunk] <= end + _NEARBY:
            end = _end_of(edits, hunk)
            hunk += 1
        added = edits.first_lines[hunk] - edits.first_lines[first]
        removed = edits.first_removed[hunk] - edits.first_removed[first]
        growth += added - removed
        if added and removed:
            own = new[start + growth_before : end + growth]
            _link_same(lines, old[start:end], own, edits.first_lines[first], np.int64(1))


@njit
def _link_moves(
    lines: Lines, span: range, versions: list[np.ndarray], sides: np.ndarray, least: int, link: int
) -> None:
    """Link the lines of the span that moved, or were copied, from one of these versions."""
    seeds = unexplained(lines, span.start, span.stop, least)
    if not len(seeds):
        return
    size = 1
    for version in sides:
        size += len(versions[version]) + 1
    pool, size = np.zeros(size, np.int32), np.int64(1)
    for version in sides:
        size = _copy(versions[version], pool, size) + 1
    link_moves(lines, seeds, pool, least, link)


@njit
def _lines_of(edits: Edits, first_row: int, end_row: int) -> range:
    first_lines, first_hunks = edits.first_lines, edits.first_hunks
    return range(first_lines[first_hunks[first_row]], first_lines[first_hunks[end_row]])


@njit
def _replay_commit(
    edits: Edits, commit: int, versions: list[np.ndarray], lines: Lines, around: Surroundings
) -> None:
    first, end = edits.first_rows[commit], edits.first_rows[commit + 1]
    for row in range(first, end):
        if not edits.makes_version[row]:
            continue
        old, theirs = versions[edits.sides[row, 0]], versions[edits.sides[row, 1]]
        hunks = edits.first_hunks, edits.starts, edits.first_lines, edits.first_removed
        new = versions[row] = _patched(old, row, *hunks)
        _note_surroundings(edits, row, old, around)
        span = _lines_of(edits, row, row + 1)
        _link_respaced(edits, row, old, new, lines)
        if len(theirs) and len(span):
            _link_same(lines, theirs, new, span.start, np.int64(0))
        if len(old) or len(theirs):
            least, link = np.int64(LEAST_MOVED), np.int64(MOVED)
            _link_moves(lines, span, versions, edits.sides[row], least, link)
    if end - first > 1:
        sources, span = edits.sides[first:end].reshape(-1), _lines_of(edits, first, end)
        _link_moves(lines, span, versions, sources, np.int64(LEAST_COPIED), np.int64(COPIED))

    for row in range(first, end):
        for line in _lines_of(edits, row, row + edits.follows_gap[row]):
            if lines.links[line] == NEW:
                lines.links[line] = UNSURE
    for hunk in range(edits.first_hunks[first], edits.first_hunks[end]):
        removed = around.removed[edits.first_removed[hunk] : edits.first_removed[hunk + 1]]
        if len(removed):
            link_rewrites(lines, edits.first_lines[hunk], edits.first_lines[hunk + 1], removed)


@compiled
def replay(
    edits: Edits, lines: Lines, around: Surroundings, tips: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in ``lines`` and ``around``. Returns the lines of the versions ``tips``, and their ends."""
    nothing = np.empty(0, np.int32)
    versions = [nothing for _ in range(len(edits.sides) + 1)]  # the last stands for NONE
    for commit in range(len(edits.first_rows) - 1):
        _replay_commit(edits, commit, versions, lines, around)
        for row in range(edits.first_rows[commit], edits.first_rows[commit + 1]):
            for version in (np.int32(row), edits.sides[row, 0], edits.sides[row, 1]):
                if version != NONE and edits.last_uses[version] == commit:
                    versions[version] = nothing

    ends = np.zeros(len(tips) + 1, np.int64)
    for number in range(len(tips)):
        ends[number + 1] = ends[number] + len(versions[tips[number]])
    standing = np.empty(ends[-1], np.int32)
    for number in range(len(tips)):
        _copy(versions[tips[number]], standing, ends[number])
    return standing, ends


@compiled
def version_after(
    row: int,
    bases: np.ndarray,
    first_hunks: np.ndarray,
    starts: np.ndarray,
    first_lines: np.ndarray,
    first_removed: np.ndarray,
) -> np.ndarray:
    """One version again, from the arrays of a `LineHistory`."""
    chain = [np.int64(row)]
    while bases[chain[-1]] != NONE:
        chain.append(np.int64(bases[chain[-1]]))
    version = np.empty(0, np.int32)
    while len(chain):
        version = _patched(version, chain.pop(), first_hunks, starts, first_lines, first_removed)
    return version
