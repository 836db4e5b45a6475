"""The commit graph, cut into the main line and the branches that were merged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochange.history import History

NOBODY = -1


@dataclass(frozen=True)
class Branches:
    """Each commit lies on one line of first parents: a main line, or the branch of one merge."""

    parents: list[list[int]]  # by commit; all are empty where the graph is unknown
    merge_of: np.ndarray  # by commit: the merge of its branch, or NOBODY on a main line
    arrival: np.ndarray  # by commit: the main line's first commit that has it
    base: np.ndarray  # by commit: the main line's last commit that it has, or NOBODY

    def are_parallel(self, earlier: int, later: int) -> bool:
        """Whether the later commit was made elsewhere, before the earlier had got there."""
        is_elsewhere = self.merge_of[earlier] != self.merge_of[later]
        return bool(is_elsewhere and self.base[later] < self.arrival[earlier])


def _parents(history: History) -> list[list[int]]:
    parents: list[list[int]] = [[] for _ in range(len(history.commits))]
    edges = history.parents
    if (edges["position"] >= 0).all():  # after a selection, branches can no longer be told
        for commit, parent, position in edges.to_numpy().tolist():
            if position == len(parents[commit]):  # a log can lack the first parent
                parents[commit].append(parent)
    return parents


def branches_of(history: History) -> Branches:
    """A commit belongs to the first merge that brings it in, so a merge of main brings none."""
    parents = _parents(history)
    merge_of, arrival = [NOBODY] * len(parents), [NOBODY] * len(parents)
    for tip in reversed(range(len(parents))):
        waiting = [(tip, NOBODY)]
        while waiting:
            commit, merge = waiting.pop()
            while commit != NOBODY and arrival[commit] == NOBODY:
                merge_of[commit] = merge
                arrival[commit] = commit if merge == NOBODY else arrival[merge]
                first, *others = parents[commit] or [NOBODY]
                waiting += [(other, commit) for other in others]  # the oldest ends on top
                commit = first
    base: list[int] = []
    for commit, own in enumerate(parents):
        on_main_line = merge_of[commit] == NOBODY
        base.append(
            commit
            if on_main_line
            else max((base[one] for one in own if one < commit), default=NOBODY)
        )
    return Branches(parents, *(np.array(rows, "int64") for rows in (merge_of, arrival, base)))
