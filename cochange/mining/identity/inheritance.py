"""What a file inherits, once it is known which files it was made from.

A fork, and a copy in a log, inherits each edit of its source that led up to the commit which made
it, and whatever the source had inherited by then. Edits on other branches stay behind. Where the
lines are known, `origins` hands down only the past of those that were taken.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from cochange.mining.columns import Commits
from cochange.mining.identity.lineage import Lineage


class Ledger:
    """All changes of the commits that are no merges, numbered in order as *rows*."""

    def __init__(self, commits: Commits, lineage: Lineage) -> None:
        self.commits = commits
        self.changes = commits.changes
        self.positions = self.changes.positions  # by row: its commit
        self.files = np.array(lineage.files, "int64")  # by row
        self.first_rows = self.changes.first_rows(len(commits))  # by commit
        self.by_file = np.argsort(self.files, kind="stable")  # the rows, file after file
        every_file = np.arange(len(lineage.last_paths) + 1)
        self.file_starts = self.files[self.by_file].searchsorted(every_file)  # in `by_file`

    def path(self, row: int) -> bytes:
        return self.commits.paths[self.changes.path[row]]

    def rows_of_file(self, file: int) -> np.ndarray:
        return self.by_file[self.file_starts[file] : self.file_starts[file + 1]]


class Ancestors:
    """The commits that lead up to one commit, without itself."""

    def __init__(self, bits: int) -> None:
        # All the early commits are usually ancestors. Only the bits after them are kept.
        self._first_gap = (~bits & (bits + 1)).bit_length() - 1
        self._later_bits = bits >> self._first_gap

    def include(self, positions: np.ndarray) -> np.ndarray:
        """Whether each of these commits is one of the ancestors."""
        included = positions < self._first_gap
        offsets = positions - self._first_gap
        for at in np.flatnonzero(~included & (offsets < self._later_bits.bit_length())):
            included[at] = (self._later_bits >> int(offsets[at])) & 1
        return included


def ancestors_of(commits: Commits, wanted: Collection[int]) -> dict[int, Ancestors]:
    """The ancestors of each wanted commit, from one pass over the graph."""
    last_child = commits.last_children
    reached: dict[int, int] = {}  # by commit: a bit for itself and for each ancestor
    found = {}
    for position in range(max(wanted, default=-1) + 1):
        parents = commits.parents[position]
        bits = reached[parents[0]] if parents else 0
        for parent in parents[1:]:
            bits |= reached[parent]
        for parent in parents:
            if last_child[parent] == position:
                reached.pop(parent, None)
        if position in wanted:
            found[position] = Ancestors(bits)
        reached[position] = bits | (1 << position)
    return found


class Origin(NamedTuple):
    """One file that another was forked or copied from."""

    heir: int
    source: int
    position: int  # of the commit that did it
    past: np.ndarray  # the source's rows that led up to that commit
    share: float = 1.0  # of the source's lines, those that the heir took


class Bequest(NamedTuple):
    """The rows that an heir gets from one origin."""

    heir: int
    position: int  # of the commit that made it one
    origin: bytes  # the source's path at the time
    rows: np.ndarray
    shares: np.ndarray  # by row: the part of its lines that counts for the heir


def past_of(ledger: Ledger, file: int, ancestors: Ancestors) -> np.ndarray:
    """The rows of a file that belong to these commits."""
    rows = ledger.rows_of_file(file)
    return rows[ancestors.include(ledger.positions[rows])]


def fork_origins(ledger: Ledger, lineage: Lineage) -> list[Origin]:
    """The origins that the commit graph itself shows, with no contents read."""
    ancestors = ancestors_of(ledger.commits, {fork.position for fork in lineage.forks})
    return [
        Origin(heir, source, position, past_of(ledger, source, ancestors[position]))
        for heir, source, position in lineage.forks
    ]


def bequests(
    ledger: Ledger, origins: Iterable[Origin], known: Iterable[Bequest] = ()
) -> list[Bequest]:
    """The known bequests, and what each origin hands down. A row can reach an heir in two ways."""
    received: dict[int, list[Bequest]] = {}  # by heir
    for bequest in known:
        received.setdefault(bequest.heir, []).append(bequest)
    for origin in sorted(origins, key=lambda origin: origin.position):
        earlier = [one for one in received.get(origin.source, []) if one.position < origin.position]
        rows = np.concatenate([origin.past, *(bequest.rows for bequest in earlier)])
        if not len(rows):
            continue
        shares = np.concatenate([np.ones(len(origin.past)), *(one.shares for one in earlier)])
        rows, first = np.unique(rows, return_index=True)
        path = ledger.path(rows[-1])
        bequest = Bequest(origin.heir, origin.position, path, rows, shares[first] * origin.share)
        received.setdefault(origin.heir, []).append(bequest)
    return [bequest for gifts in received.values() for bequest in gifts]
