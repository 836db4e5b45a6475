"""Requests and duplicates, as a History's table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cochange.common.schemas import make_table
from cochange.history import GROUPING, History
from cochange.mining.grouping.branches import NOBODY, branches_of
from cochange.mining.grouping.duplicates import originals
from cochange.mining.grouping.requests import request_heads
from cochange.mining.sorting import distinct


def with_grouping(history: History, patches: Sequence[np.ndarray] = ()) -> History:
    """The History with its ``grouping``. ``patches`` is from `patch_numbers`."""
    commits = history.commits
    if commits.empty or history.provenance.grouped:
        return history
    branches = branches_of(history)
    heads = request_heads(commits, branches)
    original = originals(history, branches, heads, patches)

    edits = history.changes[history.changes["edited"]]
    edits = edits[original[edits["commit"]] == NOBODY]
    edited = distinct(heads[edits["commit"]] << 32 | edits["file"].to_numpy())
    sizes = np.bincount(edited >> 32, minlength=len(commits))
    rows = np.flatnonzero((np.bincount(heads)[heads] > 1) | (original != NOBODY))
    hashes = commits["hash"].array
    table = {
        "commit": rows,
        "change": hashes.take(heads[rows]),
        "size": sizes[heads[rows]],
        "duplicate_of": hashes.take(original[rows], allow_fill=True),
    }
    return replace(history, grouping=make_table(GROUPING, table))
