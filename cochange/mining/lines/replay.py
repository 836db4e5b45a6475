"""Applying every patch in order, to find the earlier line that each added line continues."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cochange.common.compiling import compiled, loop
from cochange.mining.lines.edits import (
    Descent,
    Hunks,
    copy_to,
    end_of,
    free_versions,
    no_versions,
    patched,
)
from cochange.mining.lines.links import COPIED, LEAST_COPIED, LEAST_MOVED, MOVED, NO_LINE
from cochange.mining.lines.matching import (
    Lines,
    link_merged,
    link_moves,
    link_rewrites,
    unexplained,
)


class Surroundings(NamedTuple):
    """The lines that each hunk removes, and the two that it lies between."""

    removed: np.ndarray
    neighbours: np.ndarray


@loop
def _note_surroundings(hunks: Hunks, row: int, old: np.ndarray, around: Surroundings) -> None:
    for hunk in range(hunks.first_hunks[row], hunks.first_hunks[row + 1]):
        start, end = hunks.starts[hunk], end_of(hunks, hunk)
        copy_to(old[start:end], around.removed, hunks.first_removed[hunk])
        around.neighbours[hunk, 0] = old[start - 1] if start else NO_LINE
        around.neighbours[hunk, 1] = old[end] if end < len(old) else NO_LINE


@loop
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
    pool = np.zeros(size, np.int32)
    for version in sides:  # from the end: of equal matches, git takes the last file's
        size -= len(versions[version]) + 1
        copy_to(versions[version], pool, size)
    link_moves(lines, seeds, pool, least, link)


@loop
def _lines_of(hunks: Hunks, first_row: int, end_row: int) -> range:
    first_lines, first_hunks = hunks.first_lines, hunks.first_hunks
    return range(first_lines[first_hunks[first_row]], first_lines[first_hunks[end_row]])


@compiled
def replay(
    hunks: Hunks,
    descent: Descent,
    lines: Lines,
    around: Surroundings,
    tips: np.ndarray,
    is_own: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in ``lines`` and ``around``. Returns the lines of the ``tips``, and each one's start.

    No commit needs another's links, so threads share the work: each fills in its own commits.
    """
    moved = np.int64(LEAST_MOVED), np.int64(MOVED)  # as plain numbers, so as to compile once
    copied = np.int64(LEAST_COPIED), np.int64(COPIED)
    versions = no_versions(descent)
    for commit in range(len(descent.first_rows) - 1):
        first, end = descent.first_rows[commit], descent.first_rows[commit + 1]
        for row in range(first, end):
            if descent.makes_version[row]:
                versions[row] = patched(versions[descent.sides[row, 0]], hunks, row)
        if not is_own[commit]:
            free_versions(versions, descent, commit)
            continue
        for row in range(first, end):
            if not descent.makes_version[row]:
                continue
            old = versions[descent.sides[row, 0]]
            _note_surroundings(hunks, row, old, around)
            span = _lines_of(hunks, row, row + 1)
            for theirs in descent.sides[row, 1:]:
                if len(versions[theirs]) and len(span):
                    link_merged(lines, versions[theirs], versions[row], span.start)
            if len(old) or len(versions[descent.sides[row, 1]]):
                _link_moves(lines, span, versions, descent.sides[row], *moved)
        if end - first > 1:
            sources = descent.sides[first:end].reshape(-1)
            _link_moves(lines, _lines_of(hunks, first, end), versions, sources, *copied)
        for hunk in range(hunks.first_hunks[first], hunks.first_hunks[end]):
            removed = around.removed[hunks.first_removed[hunk] : hunks.first_removed[hunk + 1]]
            if len(removed):
                link_rewrites(lines, hunks.first_lines[hunk], hunks.first_lines[hunk + 1], removed)
        free_versions(versions, descent, commit)

    starts = np.zeros(len(tips) + 1, np.int64)
    for number in range(len(tips)):
        starts[number + 1] = starts[number] + len(versions[tips[number]])
    standing = np.empty(starts[-1], np.int32)
    for number in range(len(tips)):
        copy_to(versions[tips[number]], standing, starts[number])
    return standing, starts
