"""The change is the unit of evidence: a pull request is one, and a duplicate is none."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.memos import memoized
from cochange.history import History


class Changes(NamedTuple):
    """For each commit, the change that it is part of."""

    lead: np.ndarray  # its latest commit with a new edit, which stands for it and dates it
    size: np.ndarray  # the files that it edits, as if it had been squashed
    is_duplicate: np.ndarray


def with_changes(history: History) -> pd.DataFrame:
    """``history.commits`` with the columns ``change`` and ``duplicate_of``."""
    commits = history.commits
    grouping = history.grouping.set_index("commit").reindex(commits.index)
    return commits.assign(
        change=grouping["change"].fillna(commits["hash"]), duplicate_of=grouping["duplicate_of"]
    )


@memoized
def changes_of(history: History) -> Changes:
    """The History's changes."""
    commits, grouping = history.commits, history.grouping
    lead, size = np.arange(len(commits)), commits["size"].to_numpy().copy()
    is_duplicate = np.zeros(len(commits), bool)
    rows = grouping["commit"].to_numpy()
    is_duplicate[rows] = grouping["duplicate_of"].notna()
    is_work = (size > 0) & ~is_duplicate
    size[rows] = np.maximum(size[rows], grouping["size"])
    times = commits["time"].array.asi8  # a missing one is the earliest
    order = np.lexsort((rows, times[rows], is_work[rows]))
    members = grouping.assign(repository=commits["repository"].array.take(rows)).take(order)
    groups = members.groupby(["repository", "change"], sort=False)
    lead[rows[order]] = groups["commit"].transform("last")
    return Changes(lead, size, is_duplicate)


def by_change(history: History, rows: pd.DataFrame, *, max_files: int = 0) -> pd.DataFrame:
    """Of some `edits`, one row for each change and file. ``commit`` is then the change's lead.

    A change of more than ``max_files`` is left out, as it would be if it had been squashed.
    """
    changes = changes_of(history)
    is_counted = ~changes.is_duplicate & (changes.size <= (max_files or np.inf))
    commits, files = rows["commit"].to_numpy(), rows["file"].to_numpy()
    leads, kept = changes.lead[commits], np.flatnonzero(is_counted[commits])
    kept = kept[~pd.Index((leads << 32 | files)[kept]).duplicated()]
    return rows.take(kept).assign(commit=leads[kept])
