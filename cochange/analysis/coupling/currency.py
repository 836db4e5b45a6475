"""Whether two files still change together. Chores are left out of this question."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.analysis.changes import by_change, changes_of
from cochange.analysis.incidence import Incidence, edits, incidence_of
from cochange.analysis.recency import RECENT_DAYS, ages, is_recent
from cochange.classify.kinds import is_chore
from cochange.common.defaults import ALPHA, FOCUSED_FILES, MIN_SHARED
from cochange.common.memos import memoized
from cochange.common.pair_tables import path_pairs
from cochange.history import History

_EDITS_AT_ONCE = 4_000_000
_FEWEST_RECENT = 2


def _meetings(
    seen: Incidence, a: np.ndarray, b: np.ndarray, *kinds: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For each pair its last shared column, or -1; and how many commits of each kind it shares.

    Pairs are taken in batches, to bound the memory.
    """
    last, counts = np.full(len(a), -1), np.zeros((len(a), len(kinds)), "int64")
    by_column = np.column_stack(kinds)[seen.commits].astype("int64")
    batch_of = np.cumsum(seen.activity[a] + seen.activity[b]) // _EDITS_AT_ONCE
    for batch in np.split(np.arange(len(a)), np.flatnonzero(np.diff(batch_of)) + 1):
        both = seen.matrix[a[batch]].multiply(seen.matrix[b[batch]]).tocsr()
        met = np.flatnonzero(np.diff(both.indptr))
        last[batch[met]] = np.maximum.reduceat(both.indices, both.indptr[met])
        counts[batch] = both @ by_column
    return last, *counts.T


def _edits_around(
    matrix: sparse.csr_array, files: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many edits each of the files has up to its column, and after it."""
    width = matrix.shape[1]
    cells = matrix.tocoo()
    keys = np.sort(cells.row.astype("int64") * width + cells.col)
    row_starts = files.astype("int64") * width
    first = np.searchsorted(keys, row_starts)
    middle = np.searchsorted(keys, row_starts + columns + 1)
    end = np.searchsorted(keys, row_starts + width)
    return middle - first, end - middle


def chance_of_silence(shared: np.ndarray, either: np.ndarray, since: np.ndarray) -> np.ndarray:
    """The chance that none of ``since`` changes edits both files, if nothing has changed.

    (1 − shared / either)^since, with one more change in ``either`` so that it is never 0.
    """
    return (1 - shared / (either + 1)) ** since


def currency(
    history: History, seen: Incidence, a: np.ndarray, b: np.ndarray, max_files: int
) -> dict[str, object]:
    """The columns last_shared, recent_shared, chore_shared, status and recent_changes."""
    chore, age = is_chore(history), ages(history)
    last, recent_shared, chore_shared = _meetings(seen, a, b, is_recent(history), chore)
    rows = edits(history, max_files=max_files)
    work = incidence_of(
        history, by_change(history, rows[~chore[rows["commit"]]], max_files=max_files)
    )
    last_real, real, recent = _meetings(work, a, b, np.ones_like(chore), age < RECENT_DAYS)
    a_before, a_since = _edits_around(work.matrix, a, last_real)
    b_before, b_since = _edits_around(work.matrix, b, last_real)
    chance = chance_of_silence(real, a_before + b_before - real, a_since + b_since)

    silent_days = np.where(last_real >= 0, age[work.commits[last_real]], np.inf)
    long_enough = min(RECENT_DAYS, age.max(initial=0) / 3)
    both_went_on = (a_since > 0) & (b_since > 0)
    stopped = (silent_days >= long_enough) & both_went_on & (chance < ALPHA)
    status = np.select([stopped, silent_days >= RECENT_DAYS], ["stopped", "dormant"], "current")
    return {
        "last_shared": history.commits["time"].array.take(seen.commits[last]),
        "recent_shared": recent_shared,
        "chore_shared": chore_shared,
        "status": pd.array(status, dtype="str"),
        "recent_changes": recent,
    }


@memoized
def focused_commits(history: History) -> dict[str, set[int]]:
    """For each path, its commits of the last year that are no duplicates and no wide sweeps."""
    rows = edits(history, max_files=FOCUSED_FILES)
    rows = rows[(is_recent(history) & ~changes_of(history).is_duplicate)[rows["commit"]]]
    paths = history.files["path"].take(rows["file"]).tolist()
    commits: dict[str, set[int]] = {}
    for path, commit in zip(paths, rows["commit"].tolist(), strict=True):
        commits.setdefault(path, set()).add(commit)
    return commits


def is_lively(pairs: pd.DataFrame, focused: Mapping[str, set[int]]) -> np.ndarray:
    """Whether each pair met in two changes of the last year, and in one of the `focused_commits`.

    A pair that is listed for its commits must also have the changes for that.
    """
    both = path_pairs(pairs)
    met_in_focus = [not focused.get(a, set()).isdisjoint(focused.get(b, ())) for a, b in both]
    has_enough = pairs["shared_changes"] >= pairs["shared"].clip(upper=MIN_SHARED)
    return (has_enough & (pairs["recent_changes"] >= _FEWEST_RECENT)).to_numpy() & np.array(
        met_in_focus, bool
    )
