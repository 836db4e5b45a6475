"""A profile's stacks merged into a tree, as the boxes of a flame graph."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import pandas as pd

from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.profiles.stacks import Batch

MAX_DEPTH = 60

_KEPT_OF_THE_NARROWEST = 0.01  # a batch's box is dropped under this part of what can be drawn

Branch = tuple[int, ...]  # the functions from the root to a box


def flame_boxes(linked: LinkedProfile, *, min_share: float) -> pd.DataFrame:
    """depth, start, share, function, path and owner of each box of ``min_share`` or more.

    A function's callees stand on it in the order of their names.
    """
    groups = linked.groups(linked.frames, "function")
    functions = linked.frames.groupby(groups)[["function", "path"]].first()
    functions = functions.join(linked.people(groups)["owner"])

    shares: dict[Branch, float] = defaultdict(float)
    for batch in linked.profile.batches():
        batch = batch._replace(
            frames=groups[batch.frames], weights=batch.weights / linked.profile.weight
        )
        least = _KEPT_OF_THE_NARROWEST * min_share * batch.weights.sum()
        _add_branches(shares, batch, least=least)

    names = functions["function"].to_dict()
    branches = [branch for branch, share in shares.items() if share >= min_share]
    branches.sort(key=lambda branch: (len(branch), names[branch[-1]], branch))
    next_start: dict[Branch, float] = {(): 0.0}  # where each box's next callee goes
    rows = []
    for branch in branches:
        start = next_start[branch] = next_start[branch[:-1]]
        next_start[branch[:-1]] += shares[branch]
        rows.append((branch[-1], len(branch) - 1, start, shares[branch]))
    boxes = pd.DataFrame(rows, columns=["group", "depth", "start", "share"])
    return boxes.join(functions, on="group").drop(columns="group")


def _add_branches(shares: dict[Branch, float], batch: Batch, *, least: float) -> None:
    """Add a batch to the tree, one level at a time from the root."""
    roots = batch.starts + batch.depths - 1
    functions = int(batch.frames.max()) + 1
    stacks = np.arange(len(batch.depths))  # those that reach this level
    parents = np.zeros(len(stacks), dtype=np.int64)
    branches: dict[int, Branch] = {0: ()}
    for depth in range(MAX_DEPTH):
        keys = parents * functions + batch.frames[roots[stacks] - depth]
        boxes, box_of_stack = np.unique(keys, return_inverse=True)
        weights = np.bincount(box_of_stack, batch.weights[stacks])
        below, branches = branches, {}
        for box in np.flatnonzero(weights >= least).tolist():
            parent, function = divmod(int(boxes[box]), functions)
            branches[box] = (*below[parent], function)
            shares[branches[box]] += weights[box]
        goes_on = (weights >= least)[box_of_stack] & (batch.depths[stacks] > depth + 1)
        stacks, parents = stacks[goes_on], box_of_stack[goes_on]
        if not len(stacks):
            break
