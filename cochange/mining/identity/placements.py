"""The bookkeeping behind `cochange.mining.identity.lineage`: which file lies at which path.

Paths, files and placements are all small integers. A *placement* is one arrival of a file at a
path. It remembers the placement that it followed there, so each path has a chain of them, and a
merge can tell which side is the newer without a search for the merge base.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cochange.mining.columns import Commits

_BLOCK_BITS = 7
_BLOCK_SIZE = 1 << _BLOCK_BITS
_IN_BLOCK = _BLOCK_SIZE - 1

NO_FILE = -1


class Tree:
    """One commit's map from path to placement.

    The entry is 0 if the path was never used, and minus the last placement if it is vacant now.
    Entries lie in blocks, which a copy shares until it writes to them. So a commit costs as much
    as it changes, however large the repository is.
    """

    __slots__ = ("blocks", "written")

    def __init__(self, blocks: list[list[int]]) -> None:
        self.blocks = blocks[:]
        self.written: set[int] = set()  # the blocks that this tree shares with no earlier one

    def copy(self) -> Tree:
        return Tree(self.blocks)

    def __getitem__(self, path: int) -> int:
        return self.blocks[path >> _BLOCK_BITS][path & _IN_BLOCK]

    def __setitem__(self, path: int, placement: int) -> None:
        block = path >> _BLOCK_BITS
        if block not in self.written:
            self.written.add(block)
            self.blocks[block] = self.blocks[block][:]
        self.blocks[block][path & _IN_BLOCK] = placement

    def vacate(self, path: int) -> None:
        self[path] = -abs(self[path])

    def living(self) -> Iterator[int]:
        """The paths that hold a file."""
        for number, block in enumerate(self.blocks):
            for path, placement in enumerate(block, number * _BLOCK_SIZE):
                if placement > 0:
                    yield path


class Placements:
    """Every path of a history, and every arrival of a file at one."""

    def __init__(self, commits: Commits) -> None:
        # Two parents can disagree only where files arrived more than once. Those paths get the
        # first blocks, so that a merge need not compare the others.
        contested = _contested_paths(commits)
        self._contested_blocks = (len(contested) + _IN_BLOCK) // _BLOCK_SIZE
        others = np.setdiff1d(np.arange(len(commits.paths)), contested)
        order = np.concatenate([contested, others])
        self.renumbered = np.argsort(order)  # our number of each of the commits' paths
        self.names = [commits.paths[path] for path in order.tolist()]  # by path
        self.path_of = {name: path for path, name in enumerate(self.names)}
        self.file_of = [NO_FILE]  # by placement
        self._follows = [0]  # by placement: the one before it at the same path
        self.homes: list[list[int]] = []  # by file: every path that it has had, the latest last

    def empty_tree(self) -> Tree:
        block_count = len(self.names) // _BLOCK_SIZE + 1
        return Tree([[0] * _BLOCK_SIZE] * block_count)

    def place(self, tree: Tree, path: int, file: int | None = None) -> int:
        """Put the file, or else a new one, at the path, and return it."""
        if file is None:
            file = len(self.homes)
            self.homes.append([])
        self.homes[file].append(path)
        self.file_of.append(file)
        self._follows.append(abs(tree[path]))
        tree[path] = len(self._follows) - 1
        return file

    def file_at(self, tree: Tree, path: int) -> int:
        """The file that lies at the path or lay there last; a new one if there never was any.

        A saved log knows no branches, so it can edit a path that is vacant.
        """
        placement = tree[path]
        if not placement:
            return self.place(tree, path)
        return self.file_of[abs(placement)]

    def files_at(self, tree: Tree, paths: list[int]) -> list[int]:
        """The file that lies at each path or lay there last, or else `NO_FILE`."""
        blocks, file_of = tree.blocks, self.file_of
        return [file_of[abs(blocks[path >> _BLOCK_BITS][path & _IN_BLOCK])] for path in paths]

    def holds(self, tree: Tree, name: bytes) -> bool:
        """Whether a file of this name lies in the tree."""
        return name in self.path_of and tree[self.path_of[name]] > 0

    def lies_elsewhere(self, tree: Tree, file: int, path: int) -> bool:
        """Whether the tree holds the file at another path than this one."""
        return any(
            home != path and tree[home] > 0 and self.file_of[tree[home]] == file
            for home in self.homes[file]
        )

    def came_after(self, later: int, earlier: int) -> bool:
        """Whether one placement followed the other at its path, directly or not."""
        while later > earlier:
            later = self._follows[later]
        return later == earlier

    def disputes(self, tree: Tree, side: Tree) -> list[tuple[int, int, int]]:
        """(path, the tree's placement, the side's) wherever the two hold different files."""
        file_of = self.file_of
        found = []
        for block in range(self._contested_blocks):
            if tree.blocks[block] == side.blocks[block]:
                continue
            entries = zip(tree.blocks[block], side.blocks[block], strict=True)
            for path, (ours, theirs) in enumerate(entries, block * _BLOCK_SIZE):
                if ours != theirs and ours > 0 and theirs > 0 and file_of[ours] != file_of[theirs]:
                    found.append((path, ours, theirs))
        return found


def _contested_paths(commits: Commits) -> np.ndarray:
    """The paths at which a file arrived more than once, in the order of the first arrivals."""
    changes = commits.changes
    arrivals = changes.path[np.isin(changes.status, [b"A", b"R"])]
    _, first, counts = np.unique(arrivals, return_index=True, return_counts=True)
    return arrivals[np.sort(first[counts > 1])]
