"""A profile's stacks merged into a tree, as the boxes of a flame graph."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.link.profiled.places import UNPLACED
from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.profiles.frames import IMPORTLIB
from perfmodel.profiles.profile import Profile, paying_positions
from perfmodel.profiles.stacks import Batch

MAX_DEPTH = 400
IMPORT = "(import)"
"""Stands for each run of the frames by which Python or Node loads a module."""

_LOADERS = (IMPORTLIB, "<frozen zipimport", "node:internal/modules/")
_LOADERS_BUILT_INS = ("<built-in method builtins.exec>", "<built-in method builtins.__import__>")
_KEPT_OF_THE_NARROWEST = 0.01  # a batch's box is dropped under this part of what can be drawn

Branch = tuple[int, ...]  # the functions from the root to a box


class CallTree(NamedTuple):
    """The share of each branch, and the functions that the branches number."""

    functions: pd.DataFrame  # function, file, line, owner, share, total_share
    shares: dict[Branch, float]


def call_tree(linked: LinkedProfile, *, min_share: float) -> CallTree:
    """The branches with ``min_share`` or more.

    A function that calls itself is one box. With callers charged, a stack ends at its payer.
    """
    groups = linked.groups(linked.frames, "function")
    places = linked.frames.groupby(groups).first()
    is_elsewhere = places["path"].isin(UNPLACED) & (places["origin"] != "")
    files = places["origin"].where(is_elsewhere, places["path"])
    functions = pd.DataFrame(
        {"function": places["function"], "file": files, "line": places["first_line"]}
    )
    functions["owner"] = linked.people(groups)["owner"]
    functions = functions.join(linked.times(groups)[["share", "total_share"]])
    importing = len(functions)
    functions.loc[importing] = [IMPORT, "", pd.NA, None, 0.0, 0.0]
    is_loader = np.array([frame.file.startswith(_LOADERS) for frame in linked.profile.frames])
    is_built_in = linked.frames["function"].isin(_LOADERS_BUILT_INS).to_numpy()

    tree = _Tree(len(functions))
    for batch in linked.profile.batches():
        paying = paying_positions(batch, linked.payers)
        batch = batch.with_entries(np.arange(len(batch.frames)) >= paying[batch.stack_of_entry])
        loads = is_loader[batch.frames]
        loads |= is_built_in[batch.frames] & _of_caller(batch, loads, of_root=False)
        drawn = np.where(loads, importing, groups[batch.frames])
        batch = batch._replace(frames=drawn, weights=batch.weights / linked.profile.weight)
        batch = batch.with_entries(drawn != _of_caller(batch, drawn, of_root=-1))
        tree.add(batch, least=_KEPT_OF_THE_NARROWEST * min_share * batch.weights.sum())
    return CallTree(functions, tree.shares(min_share))


def flame_boxes(linked: LinkedProfile, *, min_share: float) -> pd.DataFrame:
    """depth, start, share, function, file and owner of each box of ``min_share`` or more.

    A function's callees stand on it in the order of their names.
    """
    functions, shares = call_tree(linked, min_share=min_share)
    names = functions["function"].to_dict()
    next_start: dict[Branch, float] = {(): 0.0}  # where each box's next callee goes
    rows = []
    for branch in sorted(shares, key=lambda branch: (len(branch), names[branch[-1]], branch)):
        start = next_start[branch] = next_start[branch[:-1]]
        next_start[branch[:-1]] += shares[branch]
        rows.append((branch[-1], len(branch) - 1, start, shares[branch]))
    boxes = pd.DataFrame(rows, columns=["group", "depth", "start", "share"])
    return boxes.join(functions[["function", "file", "owner"]], on="group").drop(columns="group")


def import_share(profile: Profile) -> float:
    """The share of the profile that Python spends importing."""
    imports = np.array([frame.file.startswith(IMPORTLIB) for frame in profile.frames])
    return float(profile.sums(imports.astype(int)).total[1:].sum()) / profile.weight


def _of_caller(batch: Batch, values: np.ndarray, *, of_root: int) -> np.ndarray:
    """For each entry of the stacks, its caller's value."""
    shifted = np.roll(values, -1)
    shifted[batch.starts + batch.depths - 1] = of_root
    return shifted


class _Tree:
    """Boxes, numbered from 1 as they are met. Most are too narrow ever to need their branch."""

    def __init__(self, functions: int) -> None:
        self._functions = functions
        self._numbers = {-1: 0}  # by a box's key: its parent's number × functions + its function
        self._shares = np.zeros(1)

    def add(self, batch: Batch, *, least: float) -> None:
        """Add a batch's boxes of ``least`` or more, one level at a time from the root."""
        roots = batch.starts + batch.depths - 1
        stacks = np.arange(len(batch.depths))  # those that reach this level
        parents = np.zeros(len(stacks), dtype=np.int64)
        known, met, added = self._numbers, [], []
        for depth in range(MAX_DEPTH):
            keys = parents * self._functions + batch.frames[roots[stacks] - depth]
            boxes, box_of_stack = np.unique(keys, return_inverse=True)
            weights = np.bincount(box_of_stack, batch.weights[stacks])
            kept, numbers = weights >= least, np.zeros(len(boxes), dtype=np.int64)
            numbers[kept] = [known.setdefault(key, len(known)) for key in boxes[kept].tolist()]
            met.append(numbers[kept])
            added.append(weights[kept])
            goes_on = kept[box_of_stack] & (batch.depths[stacks] > depth + 1)
            stacks, parents = stacks[goes_on], numbers[box_of_stack[goes_on]]
            if not len(stacks):
                break
        self._shares = np.pad(self._shares, (0, len(known) - len(self._shares)))
        self._shares[np.concatenate(met)] += np.concatenate(added)

    def shares(self, min_share: float) -> dict[Branch, float]:
        """The share of each branch with ``min_share`` or more."""
        keys = list(self._numbers)
        branches: dict[int, Branch] = {0: ()}
        for number in (np.flatnonzero(self._shares[1:] >= min_share) + 1).tolist():
            parent, function = divmod(keys[number], self._functions)
            branches[number] = (*branches[parent], function)
        return {branch: self._shares[number] for number, branch in branches.items() if branch}
