"""Taking commits out of a table of parents, so that the rest still lead to each other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd


class _Past(NamedTuple):
    """The kept commits that lead to a commit, which may itself be one of them."""

    nearest: tuple[int, ...] = ()  # those that lead to no other of them; the first parent's first
    bits: int = 0  # all of them, each as the bit of its row

    def joined(self, other: _Past) -> _Past:
        own = [row for row in self.nearest if row in other.nearest or not other.bits >> row & 1]
        new = [row for row in other.nearest if not self.bits >> row & 1]
        return _Past((*own, *new), self.bits | other.bits)


def in_parent_order(edges: pd.DataFrame) -> pd.DataFrame:
    """The edges by commit, with the first parent, or what stands in for it, first."""
    position = edges["position"].to_numpy()
    return edges.take(np.lexsort((np.maximum(position, ~position), edges["commit"].to_numpy())))


def bridged(edges: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    """``History.parents`` with each removed parent replaced by its nearest kept ancestors."""
    if not (kept[edges["parent"]] & ~kept[edges["commit"]]).any():
        return edges  # no kept commit leads to a removed one
    rows = in_parent_order(edges).to_numpy().tolist()
    last_child = {parent: commit for commit, parent, _ in rows}
    parents_of: list[list[tuple[int, int]]] = [[] for _ in kept]
    for commit, parent, position in rows:
        parents_of[commit].append((parent, position))

    pasts: dict[int, _Past] = {}
    found = []
    for commit, parents in enumerate(parents_of):
        past = pasts[parents[0][0]] if parents else _Past()
        for parent, _ in parents[1:]:
            past = past.joined(pasts[parent])
        if kept[commit]:
            positions = {parent: position for parent, position in parents if kept[parent]}
            for parent, position in parents:
                for ancestor in pasts[parent].nearest:
                    positions.setdefault(ancestor, min(position, ~position))
            found += [(commit, parent, position) for parent, position in positions.items()]
            past = _Past((commit,), past.bits | 1 << commit)
        pasts[commit] = past
        for parent, _ in parents:
            if last_child[parent] == commit:
                pasts.pop(parent, None)
    return pd.DataFrame(found, columns=edges.columns).astype(edges.dtypes)
