"""Which version of a file each change starts from. A version is named by the row that made it.

A blob cannot tell, since one that returns, as after a revert, has another past. So the commit graph
is followed, with the version at each path of each open branch. As for git blame, a merge that takes
a file whole from a parent passes that parent's version on.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cochange.common.compiling import compiled, loop

NONE = -1
MOST_SIDES = 4  # the versions of one file that a merge of many parents is compared with


class Rows(NamedTuple):
    """The changes of all commits against their first parents, and the commit graph."""

    path: np.ndarray  # by row; NONE for a deletion
    path_before: np.ndarray  # NONE for an addition
    blob: np.ndarray  # a number that is the same for the same contents
    first_rows: np.ndarray  # by commit, and then the end
    parents: np.ndarray  # of all commits, in order
    first_parents: np.ndarray  # by commit: where its own start in `parents`; and then the end
    last_children: np.ndarray  # by commit
    paths: int


@loop
def _find(tree: np.ndarray, values: np.ndarray, wanted: int) -> int:
    """A version in the tree that has the wanted value."""
    for version in tree:
        if version != NONE and values[version] == wanted:
            return version
    return NONE


@loop
def _merge(
    rows: Rows, row: int, trees: list[np.ndarray], family: np.ndarray, sides: np.ndarray
) -> int:
    """The version that a merge's row passes on; or the row itself, with its ``sides`` filled in."""
    path = rows.path[row]
    for tree in trees[1:]:
        if tree[path] != NONE and rows.blob[tree[path]] == rows.blob[row]:
            return tree[path]
    for tree in trees:  # the merge itself may have moved it, as into a subtree
        version = _find(tree, rows.blob, rows.blob[row]) if tree[path] == NONE else NONE
        if version != NONE:
            return version
    ours = sides[row, 0] = trees[0][path]
    count = 1
    for tree in trees[1:]:
        is_known = tree[path] == NONE
        for side in range(count):
            is_known |= tree[path] == sides[row, side]
        if not is_known and count < sides.shape[1]:
            sides[row, count] = tree[path]
            count += 1
    theirs = sides[row, 1]
    if ours == NONE and theirs != NONE:  # one side has renamed it
        ours = _find(trees[0], family, family[theirs])
    elif ours != NONE and trees[1][path] == NONE and theirs == NONE:
        theirs = _find(trees[1], family, family[ours])
    sides[row, 0], sides[row, 1] = ours, theirs
    return row


@compiled
def trace_versions(rows: Rows, versions: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Fill in each row's version and ``sides``. Returns by path the version after the last commit.

    The sides are the versions in the first parent and in the others. A deletion has no version.
    """
    family = np.empty(len(rows.path), np.int64)  # shared by a file's versions, through renames
    freed = np.empty(0, np.int32)
    tree = np.full(rows.paths, NONE, np.int32)
    trees = [freed]
    trees.pop()
    for commit in range(len(rows.last_children)):
        parents = rows.parents[rows.first_parents[commit] : rows.first_parents[commit + 1]]
        own_rows = range(rows.first_rows[commit], rows.first_rows[commit + 1])
        before = [trees[parent] for parent in parents]
        for row in own_rows:
            if len(parents) > 1 and rows.path[row] != NONE:
                versions[row] = _merge(rows, row, before, family, sides)
            else:
                versions[row] = NONE if rows.path[row] == NONE else row
                if len(parents) and rows.path_before[row] != NONE:
                    sides[row, 0] = before[0][rows.path_before[row]]
            forerunner = sides[row, 0] if sides[row, 0] != NONE else sides[row, 1]
            family[row] = row if forerunner == NONE else family[forerunner]

        if not len(parents):
            tree = np.full(rows.paths, NONE, np.int32)
        else:
            tree = before[0] if rows.last_children[parents[0]] == commit else before[0].copy()
        for row in own_rows:
            if rows.path_before[row] != NONE:
                tree[rows.path_before[row]] = NONE
        for row in own_rows:
            if rows.path[row] != NONE:
                tree[rows.path[row]] = versions[row]
        trees.append(tree)
        for parent in parents:
            if rows.last_children[parent] == commit:
                trees[parent] = freed
    return tree
