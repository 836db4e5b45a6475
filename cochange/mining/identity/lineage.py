"""Which changes belong to the same file. Identity follows the commit graph, not the names.

Names alone mislead: a path can be used again by an unrelated file, and one branch can edit a file
that another has already renamed. So we replay the history, and keep for each commit a *tree* that
says which file lies at each path.

- An ordinary commit takes its parent's tree and applies its adds, deletes and renames. An edit
  then finds its file, whatever other branches have done. A translation counts as a rename.
- A merge takes its first parent's tree and brings in the other parents' files. Where two parents
  hold different files at one path, the later arrival stays.
- A file that two branches both added at one path, as a cherry-pick does, is a pair of *twins*.
  They become one file at the end, unless both are still alive.
- A path that a merge has and none of its parents has is an *orphan*. It belongs to a project that
  was merged into a folder (a subtree), or the merge itself renamed it.

One rule holds throughout: two files that live side by side are never one. Where two branches give
a file different names and the merge keeps both, one of them is a new file, a *fork* of the other.
If only the fork lives to the end, it was the real file all along, and gets the earlier changes.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cochange.common.union_find import leader
from cochange.git.graph import reached_from
from cochange.mining.columns import NO_PATH, Commits
from cochange.mining.identity.placements import NO_FILE, Placements, Tree
from cochange.mining.identity.translations import translations

Renames = Callable[[int, int], Mapping[bytes, bytes]]


class Fork(NamedTuple):
    """A file that came to lie at two paths, and so became two."""

    heir: int
    source: int
    position: int  # of the commit


@dataclass(frozen=True)
class Lineage:
    """The files of a history, numbered from 0 in no particular order."""

    files: list[int]  # by row of `Commits.changes`
    last_paths: list[bytes]  # by file
    alive: set[int]
    forks: list[Fork]
    translations: dict[int, int]  # the row that adds one → the row that deletes its source


def trace(commits: Commits, renames: Renames) -> Lineage:
    """Give each change its file. The last of the commits is the revision.

    ``renames(merge, parent)`` takes two positions, and maps new paths to old ones. It is called
    only for the rare merge that has a path which none of its parents has.
    """
    tracer = _Tracer(commits, renames)
    empty = tree = tracer.placements.empty_tree()
    last_child = commits.last_children
    first_rows = commits.changes_and_moves.first_rows(len(commits)).tolist()
    trees: dict[int, Tree] = {}
    for position, parents in enumerate(commits.parents):
        tracer.position = position
        rows = slice(first_rows[position], first_rows[position + 1])
        if len(parents) > 1:
            tree = tracer.merge(rows, [trees[parent] for parent in parents])
        else:
            tree = tracer.apply(rows, trees[parents[0]] if parents else empty)
        trees[position] = tree
        for parent in parents:
            if last_child[parent] == position:
                trees.pop(parent, None)
    return tracer.lineage(tree)


class _Tracer:
    """Makes each commit's tree from its parents', and notes the file of each change."""

    def __init__(self, commits: Commits, renames: Renames) -> None:
        self.parents = commits.parents
        self.renames = renames
        self.placements = Placements(commits)
        changes = commits.changes_and_moves
        paths_before = np.where(changes.old_path == NO_PATH, changes.path, changes.old_path)
        self.translations = translations(commits)
        own_rows = np.flatnonzero(commits.parent_counts[changes.positions] < 2)
        new, old = own_rows[list(self.translations)], own_rows[list(self.translations.values())]
        statuses = changes.status.copy()
        # The deletion becomes a last edit, so that the file does not die.
        statuses[new], statuses[old], paths_before[new] = b"R", b"M", changes.path[old]
        self.statuses = statuses.tobytes().decode()  # a letter for each change
        self.paths: list[int] = self.placements.renumbered[changes.path].tolist()
        self.paths_before: list[int] = self.placements.renumbered[paths_before].tolist()
        self.position = 0  # of the commit at hand
        self.files: list[int] = []  # by change
        self.twins: dict[tuple[int, int], None] = {}  # an ordered set of pairs of files
        self.deaths: dict[int, list[int]] = {}  # by file: the commits that deleted it
        self.forks: list[tuple[Fork, int]] = []  # each with the number of changes before it

    def apply(self, rows: slice, parent: Tree) -> Tree:
        """The tree of a commit that is no merge, given the rows of its changes."""
        only_edits = not self.statuses[rows].strip("M")
        if only_edits:
            edited = self.placements.files_at(parent, self.paths[rows])
            if NO_FILE not in edited:
                self.files += edited
                return parent  # most commits are like this, and share their parent's tree
        return self._rearrange(rows, parent.copy())

    def _rearrange(self, rows: slice, tree: Tree) -> Tree:
        """Apply a commit that adds, deletes or renames files."""
        statuses, sources = self.statuses[rows], self.paths_before[rows]
        found = [
            None if status == "A" else self.placements.file_at(tree, source)
            for status, source in zip(statuses, sources, strict=True)
        ]
        # Every departure comes before any arrival, so that two files can swap names.
        for status, source in zip(statuses, sources, strict=True):
            if status in "DR":
                tree.vacate(source)
        for status, path, file in zip(statuses, self.paths[rows], found, strict=True):
            if file is None or status == "R":
                file = self._arrive(tree, path, file)
            elif status == "D":
                self.deaths.setdefault(file, []).append(self.position)
            self.files.append(file)
        return tree

    def _arrive(self, tree: Tree, path: int, file: int | None) -> int:
        """Put the file at the path; or a new file, if this one still lies elsewhere."""
        if file is not None and self.placements.lies_elsewhere(tree, file, path):
            return self._fork(tree, path, file)
        return self.placements.place(tree, path, file)

    def _fork(self, tree: Tree, path: int, source: int) -> int:
        heir = self.placements.place(tree, path)
        self.forks.append((Fork(heir, source, self.position), len(self.files)))
        return heir

    def merge(self, rows: slice, parents: list[Tree]) -> Tree:
        """The tree of a merge."""
        tree, sides = parents[0].copy(), parents[1:]
        arrived, orphans = [], []
        for status, path in zip(self.statuses[rows], self.paths[rows], strict=True):
            if status == "D":
                tree.vacate(path)
                continue
            newest = max(side[path] for side in sides)
            if newest > 0:
                tree[path] = newest
                arrived.append(path)
            else:
                orphans.append(path)
        if orphans:
            self._adopt(parents, tree, orphans)
        for side in sides:
            arrived += self._reconcile(tree, side)
        for path in [*orphans, *arrived]:
            self._separate(tree, path)
        return tree if tree.written else parents[0]

    def _separate(self, tree: Tree, path: int) -> None:
        """Where a merge kept a file under two names, make this one a new file."""
        placements = self.placements
        file = placements.file_of[tree[path]]
        if len(placements.homes[file]) > 1 and placements.lies_elsewhere(tree, file, path):
            self._fork(tree, path, file)

    def _adopt(self, parents: list[Tree], tree: Tree, orphans: list[int]) -> None:
        """Find each orphan's file in a subtree, or among the merge's renames. The rest are new."""
        placements = self.placements
        for path in orphans:
            placements.place(tree, path)
        unclaimed = {placements.names[path] for path in orphans}

        def claim(old_names: Mapping[bytes, bytes], parent: Tree) -> None:
            for name in sorted(unclaimed & old_names.keys()):
                if placements.holds(parent, old_names[name]):
                    file = placements.file_at(parent, placements.path_of[old_names[name]])
                    placements.place(tree, placements.path_of[name], file)
                    unclaimed.remove(name)

        for side in parents[1:]:
            if folder := self._subtree_folder(tree, side, unclaimed):
                inside = [name for name in unclaimed if name.startswith(folder)]
                claim({name: name.removeprefix(folder) for name in inside}, side)
        for position, parent in zip(self.parents[self.position], parents, strict=True):
            if unclaimed:
                claim(self.renames(self.position, position), parent)

    def _subtree_folder(self, tree: Tree, side: Tree, hints: set[bytes]) -> bytes:
        """The folder above one of the hints that holds most of the side's paths, or else b""."""
        placements = self.placements
        folders = {
            folder
            for name in hints
            for folder in _folders_above(name)
            if placements.holds(side, name.removeprefix(folder))
        }
        if not folders:
            return b""
        names = [placements.names[path] for path in side.living()]

        def held_under(folder: bytes) -> int:
            return sum(placements.holds(tree, folder + name) for name in names)

        best = max([*sorted(folders), b""], key=held_under)
        return best if 2 * held_under(best) > len(names) else b""

    def _reconcile(self, tree: Tree, side: Tree) -> list[int]:
        """Settle each path where the two hold different files; return those that the side won."""
        placements = self.placements
        won, twins = [], []
        for path, ours, theirs in placements.disputes(tree, side):
            if placements.came_after(ours, theirs):
                continue
            our_file, their_file = placements.file_of[ours], placements.file_of[theirs]
            replaced = placements.came_after(theirs, ours)
            side_wins = replaced or placements.lies_elsewhere(tree, our_file, path)
            if not side_wins and (our_file, their_file) not in self.twins:
                ours_gone, theirs_gone = self._was_deleted(our_file), self._was_deleted(their_file)
                if ours_gone != theirs_gone:
                    side_wins = ours_gone
                elif not placements.lies_elsewhere(tree, their_file, path):
                    twins.append((our_file, their_file))
            if side_wins:
                tree[path] = theirs
                won.append(path)
        if twins and not self._is_subtree(tree, side):
            self.twins |= dict.fromkeys(twins)
        return won

    def _was_deleted(self, file: int) -> bool:
        """Whether an ancestor of the commit at hand deleted the file."""
        deaths = self.deaths.get(file)
        if not deaths:
            return False
        ancestors = reached_from(self.position, self.parents, oldest=deaths[0]) - {self.position}
        return not ancestors.isdisjoint(deaths)

    def _is_subtree(self, tree: Tree, side: Tree) -> bool:
        """Whether the side is another project in a folder. Then its README is no twin of ours."""
        placements = self.placements
        names = placements.names
        moved_down = {
            names[home]
            for path in side.living()
            for home in placements.homes[placements.file_of[side[path]]]
            if home != path and tree[home] > 0 and names[home].endswith(b"/" + names[path])
        }
        return bool(self._subtree_folder(tree, side, moved_down))

    def lineage(self, last_tree: Tree) -> Lineage:
        """The result, once every commit has been replayed."""
        placements = self.placements
        living = {placements.file_of[last_tree[path]]: path for path in last_tree.living()}
        leaders = self._twins_joined(living)
        last_paths = [
            placements.names[living.get(file, homes[-1])]
            for file, homes in enumerate(placements.homes)
        ]
        files = [leaders[file] for file in self.files]
        forks = [
            (Fork(leaders[heir], leaders[source], position), changes_before)
            for (heir, source, position), changes_before in self.forks
            if leaders[heir] != leaders[source]
        ]
        settled = _favour_survivors(files, forks, living)
        return Lineage(files, last_paths, set(living), settled, self.translations)

    def _twins_joined(self, living: Mapping[int, int]) -> list[int]:
        """For each file, the one that stands for it and its twins: the living one, if any."""
        leaders = list(range(len(self.placements.homes)))
        for pair in self.twins:
            both = (leader(leaders, file) for file in pair)
            first, second = sorted(both, key=lambda file: file not in living)
            if second not in living:
                leaders[second] = first
        return [leader(leaders, file) for file in range(len(leaders))]


def _favour_survivors(
    files: list[int], forks: list[tuple[Fork, int]], living: Container[int]
) -> list[Fork]:
    """Where a fork outlives its source, give it the changes before it, and turn the fork round."""
    successors: dict[int, tuple[int, int]] = {}  # by source: its heir, and the changes before
    settled = []
    for (heir, source, position), changes_before in forks:
        if heir in living and source not in living and source not in successors:
            successors[source] = heir, changes_before
            heir, source = source, heir
        settled.append(Fork(heir, source, position))
    if not successors:
        return settled
    for change, file in enumerate(files):
        if file in successors and change < successors[file][1]:
            files[change] = successors[file][0]
    # An earlier fork of the same source now descends from its successor.
    turned_at = {fork.heir: fork for fork in settled if fork.heir in successors}
    return [
        fork._replace(source=turned_at[fork.source].source)
        if fork.source in turned_at and fork.position <= turned_at[fork.source].position
        else fork
        for fork in settled
    ]


def _folders_above(name: bytes) -> Iterator[bytes]:
    """``a/`` and ``a/b/`` for ``a/b/c``."""
    folder = b""
    for part in name.split(b"/")[:-1]:
        folder += part + b"/"
        yield folder
