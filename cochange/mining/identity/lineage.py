"""Which changes belong to the same file. Identity follows the commit graph, not the names.

Each commit has a tree that says which file lies at each path. A commit takes its parent's tree and applies its adds,
deletes and renames, so an edit on one branch finds its file whatever another branch has renamed. A merge takes its
first parent's tree and brings in the other parents' files.

A tree's entry is a *placement*: the arrival of a file at a path. A placement remembers the one that it followed at that
path, which tells a merge which side is the newer without a search for the merge base.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from cochange.mining.records import Commit

Renames = Callable[[Commit, Commit], Mapping[bytes, bytes]]
_SHIFT = 7
_MASK = (1 << _SHIFT) - 1


@dataclass(frozen=True)
class Lineage:
    """Files are numbered from 0, in no particular order."""

    files: list[int]  # for each change of each commit that is not a merge, in order
    last_paths: list[bytes]
    alive: set[int]


class _Tree:
    """Path number → placement; 0 if never used, and minus the last placement if vacant. Copies share their blocks."""

    __slots__ = ("blocks", "own")

    def __init__(self, blocks: list[list[int]]) -> None:
        self.blocks = blocks[:]
        self.own: set[int] = set()

    def __getitem__(self, path: int) -> int:
        return self.blocks[path >> _SHIFT][path & _MASK]

    def __setitem__(self, path: int, placement: int) -> None:
        block = path >> _SHIFT
        if block not in self.own:
            self.own.add(block)
            self.blocks[block] = self.blocks[block][:]
        self.blocks[block][path & _MASK] = placement

    def living(self) -> Iterator[int]:
        for number, block in enumerate(self.blocks):
            yield from (
                (number << _SHIFT) + at for at, placement in enumerate(block) if placement > 0
            )


class _Tracer:
    def __init__(self, commits: list[Commit], renames: Renames) -> None:
        self.commits, self.renames = commits, renames
        arrivals = Counter(
            c.path
            for one in commits
            if len(one.parents) < 2
            for c in one.changes
            if c.status in "AR"
        )
        # Only at a path where files arrived more than once can two parents disagree. Those paths get the first blocks.
        contested = [path for path, count in arrivals.items() if count > 1]
        others = (
            path for one in commits for c in one.changes for path in (c.path, c.old_path) if path
        )
        self.paths = list(dict.fromkeys([*contested, *others]))
        self.number = {path: number for number, path in enumerate(self.paths)}
        self.contested_blocks = (len(contested) + _MASK) >> _SHIFT
        self.file_of, self.follows = [-1], [0]  # by placement
        self.homes: list[list[int]] = []  # by file: every path that it has had, the latest last
        self.twins: dict[
            tuple[int, int], None
        ] = {}  # added at one path on two branches that then merged
        self.deaths: dict[int, list[int]] = {}  # by file: the commits that deleted it
        self.files: list[int] = []
        self.now = 0  # the commit at hand

    def place(self, tree: _Tree, path: int, file: int | None = None) -> int:
        if file is None:
            file = len(self.homes)
            self.homes.append([])
        self.homes[file].append(path)
        self.file_of.append(file)
        self.follows.append(abs(tree[path]))
        tree[path] = len(self.follows) - 1
        return file

    def file_at(self, tree: _Tree, path: int) -> int:
        """A log knows no branches, so it can edit a path that is vacant: that is the file which last lay there."""
        placement = tree[path]
        return self.file_of[abs(placement)] if placement else self.place(tree, path)

    def lies_elsewhere(self, tree: _Tree, file: int, path: int) -> bool:
        return any(
            home != path and tree[home] > 0 and self.file_of[tree[home]] == file
            for home in self.homes[file]
        )

    def came_after(self, later: int, earlier: int) -> bool:
        while later > earlier:
            later = self.follows[later]
        return later == earlier

    def was_deleted(self, file: int) -> bool:
        """Whether an ancestor of the commit at hand deleted the file."""
        deaths = self.deaths.get(file, [self.now])
        ancestors: set[int] = set()
        pending = [self.now]
        while pending:
            fresh = {
                parent for parent in self.commits[pending.pop()].parents if parent >= deaths[0]
            } - ancestors
            ancestors |= fresh
            pending += fresh
        return not ancestors.isdisjoint(deaths)

    def apply(self, commit: Commit, tree: _Tree) -> _Tree:
        number, changes = self.number, commit.changes
        edited = [
            self.file_of[abs(tree[number[change.path]])] if change.status == "M" else -1
            for change in changes
        ]
        if -1 not in edited:
            self.files += edited
            return tree
        tree = _Tree(tree.blocks)
        found = [
            None if c.status == "A" else self.file_at(tree, number[c.old_path or c.path])
            for c in changes
        ]
        for (
            change
        ) in changes:  # every departure comes before any arrival, so that two files can swap names
            if change.status in "DR":
                path = number[change.old_path or change.path]
                tree[path] = -abs(tree[path])
        for change, file in zip(changes, found, strict=True):
            if file is None or change.status == "R":
                path = number[change.path]
                file = self.place(
                    tree,
                    path,
                    None if file is None or self.lies_elsewhere(tree, file, path) else file,
                )
            elif change.status == "D":
                self.deaths.setdefault(file, []).append(self.now)
            self.files.append(file)
        return tree

    def merge(self, commit: Commit, parents: list[_Tree]) -> _Tree:
        tree, sides = _Tree(parents[0].blocks), parents[1:]
        arrived, orphans = [], []
        for change in commit.changes:
            path = self.number[change.path]
            if change.status == "D":
                tree[path] = -abs(tree[path])
            elif (placement := max(side[path] for side in sides)) > 0:
                tree[path] = placement
                arrived.append(path)
            else:
                orphans.append(path)
        if orphans:
            self.adopt(commit, parents, tree, orphans)
        for side in sides:
            arrived += self.reconcile(tree, side)
        for path in [*orphans, *arrived]:
            if len(self.homes[file := self.file_of[tree[path]]]) > 1 and self.lies_elsewhere(
                tree, file, path
            ):
                self.place(
                    tree, path
                )  # the merge kept both names, and two living files are never one
        return tree if tree.own else parents[0]

    def adopt(self, commit: Commit, parents: list[_Tree], tree: _Tree, orphans: list[int]) -> None:
        """Place the files that lie at a path which no parent has: a subtree's, or those that the merge renamed."""
        for path in orphans:
            self.place(tree, path)
        left = {self.paths[path] for path in orphans}

        def inherit(origins: Mapping[bytes, bytes], parent: _Tree) -> None:
            for new in sorted(left & origins.keys()):
                if (
                    origins[new] in self.number
                    and (placement := parent[self.number[origins[new]]]) > 0
                ):
                    self.place(tree, self.number[new], self.file_of[placement])
                    left.remove(new)

        for side in parents[1:]:
            if prefix := self.mount(tree, side, left):
                inherit(
                    {path: path[len(prefix) :] for path in left if path.startswith(prefix)}, side
                )
        for position, parent in zip(commit.parents, parents, strict=True):
            if left:
                inherit(self.renames(commit, self.commits[position]), parent)

    def mount(self, tree: _Tree, side: _Tree, hints: set[bytes]) -> bytes:
        """The folder, above one of the hints, where the tree holds more of the side's paths than at the top."""
        prefixes = {
            path[: at + 1]
            for path in hints
            for at, byte in enumerate(path)
            if byte == 47
            and path[at + 1 :] in self.number
            and side[self.number[path[at + 1 :]]] > 0
        }
        paths = [self.paths[path] for path in side.living()] if prefixes else []

        def held(prefix: bytes) -> int:
            return sum(
                prefix + path in self.number and tree[self.number[prefix + path]] > 0
                for path in paths
            )

        best = max([*sorted(prefixes), b""], key=held)
        return best if 2 * held(best) > len(paths) else b""

    def reconcile(self, tree: _Tree, side: _Tree) -> list[int]:
        """Settle each path at which the two sides hold different files, and return those that the side won."""
        file_of = self.file_of
        disputes = [
            ((block << _SHIFT) + at, ours, theirs)
            for block in range(self.contested_blocks)
            if tree.blocks[block] != side.blocks[block]
            for at, (ours, theirs) in enumerate(
                zip(tree.blocks[block], side.blocks[block], strict=True)
            )
            if ours != theirs and ours > 0 < theirs and file_of[ours] != file_of[theirs]
        ]
        won, twins = [], []
        for path, ours, theirs in disputes:
            if self.came_after(ours, theirs):
                continue
            if self.came_after(theirs, ours) or self.lies_elsewhere(tree, file_of[ours], path):
                tree[path] = theirs
                won.append(path)
            elif (pair := (file_of[ours], file_of[theirs])) not in self.twins:
                ours_gone, theirs_gone = map(self.was_deleted, pair)
                if ours_gone and not theirs_gone:
                    tree[path] = theirs
                    won.append(path)
                elif ours_gone == theirs_gone and not self.lies_elsewhere(tree, pair[1], path):
                    twins.append(pair)
        if twins and not self.is_subtree(tree, side):
            self.twins |= dict.fromkeys(twins)
        return won

    def is_subtree(self, tree: _Tree, side: _Tree) -> bool:
        """Whether the side is another project, kept in a folder: then its README is not ours, whatever the name."""
        moved = {
            self.paths[home]
            for path in side.living()
            for home in self.homes[self.file_of[side[path]]]
            if home != path
            and tree[home] > 0
            and self.paths[home].endswith(b"/" + self.paths[path])
        }
        return bool(self.mount(tree, side, moved))


def trace(commits: list[Commit], renames: Renames) -> Lineage:
    """Give each change its file. ``commits`` come parents first, and the last is the revision.

    ``renames(merge, parent)`` maps new paths to old ones. It is called only for the rare merge that has a path which
    none of its parents has.
    """
    tracer = _Tracer(commits, renames)
    empty = tree = _Tree([[0] * (_MASK + 1)] * ((len(tracer.paths) >> _SHIFT) + 1))
    children = Counter(parent for commit in commits for parent in commit.parents)
    trees: dict[int, _Tree] = {}
    for position, commit in enumerate(commits):
        tracer.now = position
        if len(commit.parents) > 1:
            tree = tracer.merge(commit, [trees[parent] for parent in commit.parents])
        else:
            tree = tracer.apply(commit, trees[commit.parents[0]] if commit.parents else empty)
        trees[position] = tree
        for parent in commit.parents:
            children[parent] -= 1
            if not children[parent]:
                del trees[parent]
    return _join_twins(tracer, {tracer.file_of[tree[path]]: path for path in tree.living()})


def _join_twins(tracer: _Tracer, living: dict[int, int]) -> Lineage:
    leaders = list(range(len(tracer.homes)))

    def leader(file: int) -> int:
        while leaders[file] != file:
            leaders[file] = leaders[leaders[file]]
            file = leaders[file]
        return file

    for pair in tracer.twins:
        first, second = sorted(map(leader, pair), key=lambda file: file not in living)
        if second not in living:
            leaders[second] = first
    leaders = [leader(file) for file in range(len(leaders))]
    last = [tracer.paths[living.get(file, homes[-1])] for file, homes in enumerate(tracer.homes)]
    return Lineage([leaders[file] for file in tracer.files], last, set(living))
