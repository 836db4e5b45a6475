"""Walking back from groups of lines, to all the edits that shaped each group.

A group grows by the earlier lines that its lines continue, and by whatever was removed from between
two of its lines. So a commit that only removed lines belongs to its past too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from cochange.common.compiling import compiled
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.links import COPIED, MERGED, MOVED, NO_LINE, REWRITTEN
from cochange.mining.sorting import among

_SHORTEST_MOVE = 3  # lines; fewer are alike by chance
_wide = cast(Callable[[object], int], np.int64)  # a compiled list holds one width of number


class Edits(NamedTuple):
    """For each group and each row of its past: how many of its lines the row added and deleted."""

    groups: np.ndarray
    rows: np.ndarray
    added: np.ndarray
    deleted: np.ndarray


class _Graph(NamedTuple):
    line_hunks: np.ndarray
    hunk_rows: np.ndarray
    first_removed: np.ndarray
    removed: np.ndarray
    neighbours: np.ndarray
    earlier: np.ndarray  # by line: the one to go on with, or NO_LINE


def continued(lines: LineHistory, *, across_files: bool) -> np.ndarray:
    """By line: the one that it took the place of, or NO_LINE. A copy takes no line's place."""
    goes_on = (lines.links == MERGED) | (lines.links == REWRITTEN)
    moved = np.flatnonzero((lines.links == MOVED) | (across_files & (lines.links == COPIED)))
    runs = np.cumsum(~lines.moves_along[moved])
    moved = moved[np.bincount(runs)[runs] >= _SHORTEST_MOVE]
    commits = lines.row_commits[lines.line_rows[moved]].astype("int64")
    keys = commits << 32 | lines.earlier[moved]
    goes_on[moved] = among(keys, np.sort(_removals(lines, commits, whole_files=across_files)))
    return np.where(goes_on, lines.earlier, np.int32(NO_LINE))


def _removals(lines: LineHistory, commits: np.ndarray, *, whole_files: bool) -> np.ndarray:
    """A key of commit and line for each line that these commits remove."""
    counts = np.diff(lines.first_removed[lines.first_hunks])
    row_commits = lines.row_commits.astype("int64")
    is_wanted = np.isin(row_commits, commits)
    removed = lines.removed[np.repeat(is_wanted, counts)]
    keys = [np.repeat(row_commits[is_wanted], counts[is_wanted]) << 32 | removed]
    if whole_files:  # a deletion has no hunks, and nothing comes of it
        is_idle = is_wanted & (np.diff(lines.first_hunks) == 0) & (lines.row_bases >= 0)
        is_idle[lines.row_bases[lines.row_bases >= 0]] = False
        for row in np.flatnonzero(is_idle & ~np.isin(lines.row_paths, lines.standing_paths)):
            keys.append(row_commits[row] << 32 | lines.lines_after(lines.row_bases[row]))
    return np.concatenate(keys)


def edits_of(
    lines: LineHistory,
    groups: Sequence[np.ndarray],
    earlier: np.ndarray,
    end_rows: Sequence[int] | None = None,
) -> Edits:
    """The past of each group along ``earlier``, and before its end row. It is sorted."""
    rows, hunks = len(lines.row_commits), len(lines.starts)
    graph = _Graph(
        np.repeat(np.arange(-1, hunks, dtype="int32"), np.diff(lines.first_lines, prepend=0)),
        np.repeat(np.arange(rows, dtype="int32"), np.diff(lines.first_hunks)),
        lines.first_removed,
        lines.removed,
        lines.neighbours,
        earlier,
    )
    members = np.concatenate([np.zeros(0, "int64"), *groups])
    bounds = np.cumsum([0, *map(len, groups)])
    ends = np.array([rows] * len(groups) if end_rows is None else end_rows, "int64")
    owners, touched, added, deleted = np.reshape(_walk(graph, members, bounds, ends), (-1, 4)).T
    keys, places = np.unique(
        owners.astype("int64") << 32 | graph.hunk_rows[touched.astype("int64")], return_inverse=True
    )
    sums = (np.bincount(places, counts).astype("int64") for counts in (added, deleted))
    return Edits(keys >> 32, keys & 0xFFFFFFFF, *sums)


@compiled
def _walk(graph: _Graph, members: np.ndarray, bounds: np.ndarray, ends: np.ndarray) -> list[int]:
    """Group, hunk, added and deleted, for each hunk of each group's past."""
    # Each line has a chain of the removals beside it. A link is twice the hunk, plus the side.
    first_link = np.full(len(graph.earlier), -1, np.int32)
    next_link = np.empty(2 * len(graph.hunk_rows), np.int32)
    for link in range(len(next_link)):
        hunk, line = link // 2, graph.neighbours[link // 2, link % 2]
        if graph.first_removed[hunk + 1] > graph.first_removed[hunk]:
            next_link[link], first_link[line] = first_link[line], link

    owner = np.full(len(graph.earlier), -1, np.int32)  # the last group that reached the line
    until = np.empty(len(graph.earlier), np.int32)  # the row at which it left that group
    added = np.full(len(graph.hunk_rows), -1, np.int32)  # -1 unless the group has the hunk
    found = [_wide(0)][:0]
    for group in range(len(ends)):
        hunks = [_wide(0)][:0]
        stack = [(line, ends[group]) for line in members[bounds[group] : bounds[group + 1]]]
        while len(stack):
            line, end = stack.pop()
            if line == NO_LINE or owner[line] == group:
                continue
            owner[line], until[line] = group, end
            hunk = _wide(graph.line_hunks[line])
            if added[hunk] < 0:
                hunks.append(hunk)
            added[hunk] = max(added[hunk], 0) + 1
            stack.append((_wide(graph.earlier[line]), _wide(graph.hunk_rows[hunk])))
            link = first_link[line]
            while link >= 0:
                hunk, other = _wide(link // 2), graph.neighbours[link // 2, 1 - link % 2]
                row = _wide(graph.hunk_rows[hunk])
                if owner[other] == group and row < min(end, until[other]):
                    if added[hunk] < 0:
                        hunks.append(hunk)
                        added[hunk] = 0
                    for place in range(graph.first_removed[hunk], graph.first_removed[hunk + 1]):
                        stack.append((_wide(graph.removed[place]), row))
                link = next_link[link]
        for hunk in hunks:
            deleted = 0
            for place in range(graph.first_removed[hunk], graph.first_removed[hunk + 1]):
                deleted += owner[graph.removed[place]] == group
            for number in (_wide(group), hunk, _wide(added[hunk]), _wide(deleted)):
                found.append(number)
            added[hunk] = -1
    return found
