"""Which commits lead to which, in a History. Commits are rows of ``history.commits`` here."""

from __future__ import annotations

import bisect
import datetime as dt
import heapq
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from cochange.common.ancestry import in_parent_order
from cochange.common.errors import CochangeError
from cochange.common.memos import memoized
from cochange.common.notes import warn
from cochange.git.repository import SHORTEST_HASH, resolve_from
from cochange.git.snapshot import objects_of
from cochange.history import History, Source


def reached_from(commit: int, parents: Sequence[Sequence[int]], *, oldest: int = 0) -> set[int]:
    """A commit and all that lead to it, as far back as the row ``oldest``."""
    reached, unvisited = {commit}, [commit]
    while unvisited:
        for parent in parents[unvisited.pop()]:
            if parent >= oldest and parent not in reached:
                reached.add(parent)
                unvisited.append(parent)
    return reached


@memoized
def graph_of(history: History) -> CommitGraph:
    """The History's graph, which is built only once."""
    return CommitGraph(history)


class CommitGraph:
    """The parents of every commit. A History lists each commit after its parents.

    After a selection, a commit's nearest kept ancestors stand in for a parent that is gone, and
    ``is_exact`` is false. Only where a repository has no links at all, as in a log without parents,
    does each commit follow the one before, and then ``is_guessed`` is true.
    """

    def __init__(self, history: History) -> None:
        self.hashes: list[str] = history.commits["hash"].tolist()
        self.is_merge = history.commits["parents"].to_numpy() > 1
        self._row_of = {name: row for row, name in enumerate(self.hashes)}
        self._sorted_hashes = sorted(self.hashes)
        self.parents: list[list[int]] = [[] for _ in self.hashes]
        edges = in_parent_order(history.parents)
        for commit, parent in zip(edges["commit"].tolist(), edges["parent"].tolist(), strict=True):
            self.parents[commit].append(parent)
        expected = history.commits["parents"].to_numpy()
        held = np.bincount(edges["commit"][edges["position"] >= 0], minlength=len(expected))
        self.is_exact = bool((held >= expected)[1:].all())
        self.is_guessed = False
        repositories = history.commits["repository"]
        for name in set(repositories.unique()) - set(repositories.take(edges["commit"]).unique()):
            for before, row in pairwise(np.flatnonzero(repositories == name).tolist()):
                if expected[row]:
                    self.parents[row].append(before)
                    self.is_guessed = True

    def find(self, name: str) -> int | None:
        """The commit with this hash, or the only one whose hash starts with it."""
        if name in self._row_of:
            return self._row_of[name]
        if len(name) < SHORTEST_HASH:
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
        return {self.hashes[row] for row in reached_from(commit, self.parents)}

    def leading_to(self, commit: int) -> np.ndarray:
        """Whether each commit is this one or its ancestor."""
        return np.isin(np.arange(len(self.hashes)), list(reached_from(commit, self.parents)))

    def main_line(self, tip: int) -> list[int]:
        """A commit and its first parents, oldest first."""
        line = [tip]
        while self.parents[line[-1]]:
            line.append(self.parents[line[-1]][0])
        return line[::-1]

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


def is_date(at: str) -> bool:
    """Whether it is a day such as 2021-01-24, and so names no revision."""
    with suppress(ValueError):
        return dt.date.fromisoformat(at).isoformat() == at
    return False


def commits_up_to(history: History, at: str) -> np.ndarray:
    """Whether each commit is ``at`` or its ancestor; for a date, whether it was written by then."""
    commits, sources = history.commits, history.provenance.sources
    if is_date(at):
        return (commits["time"].dt.floor("D") <= pd.Timestamp(at, tz="UTC")).to_numpy()
    if len(sources) == 1 and sources[0].location and Path(sources[0].location).is_dir():
        source = sources[0]
        revision = resolve_from(source.location, at, head=source.revision, name=source.name)
        return commits["hash"].isin(ancestors_in(source, revision)).to_numpy()
    graph = graph_of(history)
    row = graph.find(at)
    if row is None:
        raise CochangeError(
            f"Without one repository to ask, {at!r} must be a commit's hash "
            "or a date such as 2021-01-24."
        )
    is_foreign = (commits["repository"] != commits["repository"].iloc[row]).to_numpy()
    if is_foreign.any() or graph.is_guessed:
        warn(
            "This history does not hold every link between its commits, "
            f"so some are put before or after {at} by their order."
        )
    return np.where(is_foreign, np.arange(len(commits)) < row, graph.leading_to(row))


def ancestors_in(source: Source, revision: str) -> list[str]:
    """The hashes of a commit and its ancestors by git's word, which no selection has thinned."""
    with objects_of(source) as objects:
        return objects.run("rev-list", revision, "--").decode().split()


def last_landed(source: Source, revision: str, before: pd.Timestamp) -> tuple[str, str] | None:
    """The hash and day of a revision's last first parent by then, itself included.

    This goes by commit dates, since a commit may have been written years before it landed.
    """
    choice = ["-1", "--first-parent", f"--min-age={before.timestamp():.0f}", "--format=%cs"]
    with objects_of(source) as objects:
        words = objects.run("rev-list", *choice, revision, "--").decode().split()
    return (words[1], words[2]) if words else None
