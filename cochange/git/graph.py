"""Which commits lead to which, in a History. Commits are rows of ``history.commits`` here."""

from __future__ import annotations

import bisect
import heapq
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from cochange.common.arguments import require_history
from cochange.common.errors import CochangeError
from cochange.history import History

_SHORTEST_HASH = 4
_known: WeakKeyDictionary[History, CommitGraph] = WeakKeyDictionary()


def graph_of(history: History) -> CommitGraph:
    """The History's graph, which is built only once."""
    require_history(history)
    if history not in _known:
        _known[history] = CommitGraph(history)
    return _known[history]


class CommitGraph:
    """The parents of every commit. A History lists each commit after its parents.

    A History that does not hold its parents is taken for one straight line (``is_exact`` is false).
    """

    def __init__(self, history: History) -> None:
        self.hashes: list[str] = history.commits["hash"].tolist()
        self.is_merge = history.commits["parents"].to_numpy() > 1
        self._row_of = {name: row for row, name in enumerate(self.hashes)}
        self._sorted_hashes = sorted(self.hashes)
        self.is_exact = len(history.parents) > 0 or len(self.hashes) < 2
        self.parents: list[list[int]] = [[] for _ in self.hashes]
        edges = history.parents.sort_values(["commit", "position"])
        for commit, parent in zip(edges["commit"].tolist(), edges["parent"].tolist(), strict=True):
            self.parents[commit].append(parent)
        if not self.is_exact:
            self.parents[1:] = [[row] for row in range(len(self.hashes) - 1)]

    def find(self, name: str) -> int | None:
        """The commit with this hash, or the only one whose hash starts with it."""
        if name in self._row_of:
            return self._row_of[name]
        if len(name) < _SHORTEST_HASH:
            return None
        name = name.lower()
        start = bisect.bisect_left(self._sorted_hashes, name)
        matches = [one for one in self._sorted_hashes[start : start + 2] if one.startswith(name)]
        return self._row_of[matches[0]] if len(matches) == 1 else None

    def require(self, name: str) -> int:
        """As `find`, but a commit that the History lacks is refused."""
        row = self.find(name)
        if row is None:
            raise CochangeError(f"The history has no commit {name}. Give the measured project's.")
        return row

    def ancestors(self, commit: int) -> set[str]:
        """The hashes of a commit and of all that lead to it."""
        reached = {commit}
        for row in range(commit, -1, -1):
            if row in reached:
                reached.update(self.parents[row])
        return {self.hashes[row] for row in reached}

    def longest_line(self, commits: Iterable[int]) -> list[int]:
        """As many of the commits as possible, such that each is an ancestor of the next."""
        wanted = set(commits)
        if not wanted:
            return []
        first = min(wanted)
        length: dict[int, int] = {}  # of the longest line that ends at or before each commit
        newest: dict[int, int | None] = {}  # the last commit of that line
        previous: dict[int, int | None] = {}
        for row in range(first, max(wanted) + 1):
            length[row] = 0
            newest[row] = None
            for parent in self.parents[row]:  # on a tie, the first parent's line stays
                if length.get(parent, 0) > length[row]:
                    length[row] = length[parent]
                    newest[row] = newest[parent]
            if row in wanted:
                previous[row] = newest[row]
                length[row] += 1
                newest[row] = row
        line = []
        end: int | None = max(wanted, key=lambda row: (length[row], row))
        while end is not None:
            line.append(end)
            end = previous[end]
        return line[::-1]

    def between(self, before: str, after: str) -> np.ndarray:
        """The commits of ``git rev-list --no-merges before..after``, oldest first."""
        is_new = {self.require(after): True, self.require(before): False}
        waiting = [-row for row in is_new]  # a heap that gives the newest commit first
        heapq.heapify(waiting)
        new_and_waiting = sum(is_new.values())
        found = []
        while new_and_waiting:
            row = -heapq.heappop(waiting)
            if is_new[row]:
                new_and_waiting -= 1
                found.append(row)
            for parent in self.parents[row]:
                if parent not in is_new:
                    is_new[parent] = is_new[row]
                    new_and_waiting += is_new[row]
                    heapq.heappush(waiting, -parent)
                elif is_new[parent] and not is_new[row]:
                    is_new[parent] = False
                    new_and_waiting -= 1
        rows = np.array(found[::-1], dtype=np.int64)
        return rows[~self.is_merge[rows]]
