"""Whether two files still change together. Chores are left out of this question."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.analysis.incidence import Incidence, edits
from cochange.analysis.recency import RECENT_DAYS, ages, is_recent
from cochange.classify.kinds import is_chore
from cochange.common.defaults import ALPHA
from cochange.common.pair_tables import path_pairs
from cochange.history import History

_EDITS_AT_ONCE = 4_000_000
_FEWEST_RECENT = 2
_FOCUSED_FILES = 10  # a larger commit may be a sweep, which touches files that are not related


class _Meetings(NamedTuple):
    """For each pair, its shared columns summed up."""

    last: np.ndarray
    last_real: np.ndarray  # the last that is no chore; -1 if there is none
    recent: np.ndarray
    chores: np.ndarray


def _meetings(
    seen: Incidence, a: np.ndarray, b: np.ndarray, chore: np.ndarray, recent: np.ndarray
) -> _Meetings:
    """Pairs are taken in batches, to bound the memory."""
    found = _Meetings(*np.zeros((4, len(a)), "int64"))
    if not len(a):
        return found
    batch_of = np.cumsum(seen.activity[a] + seen.activity[b]) // _EDITS_AT_ONCE
    for batch in np.split(np.arange(len(a)), np.flatnonzero(np.diff(batch_of)) + 1):
        both = seen.matrix[a[batch]].multiply(seen.matrix[b[batch]]).tocsr()
        columns, starts = both.indices, both.indptr[:-1]
        found.last[batch] = np.maximum.reduceat(columns, starts)
        found.last_real[batch] = np.maximum.reduceat(np.where(chore[columns], -1, columns), starts)
        found.recent[batch] = both @ recent.astype("int64")
        found.chores[batch] = both @ chore.astype("int64")
    return found


def _edits_around(
    matrix: sparse.csr_array, chore: np.ndarray, files: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many real edits each of the files has up to its column, and after it."""
    width = matrix.shape[1]
    cells = matrix.tocoo()
    keys = np.sort((cells.row.astype("int64") * width + cells.col)[~chore[cells.col]])
    row_starts = files.astype("int64") * width
    first = np.searchsorted(keys, row_starts)
    middle = np.searchsorted(keys, row_starts + columns + 1)
    end = np.searchsorted(keys, row_starts + width)
    return middle - first, end - middle


def chance_of_silence(shared: np.ndarray, either: np.ndarray, since: np.ndarray) -> np.ndarray:
    """The chance that none of ``since`` commits edits both files, if nothing has changed.

    (1 − shared / either)^since, with one more commit in ``either`` so that it is never 0.
    """
    return (1 - shared / (either + 1)) ** since


def currency(
    history: History, seen: Incidence, a: np.ndarray, b: np.ndarray, shared: np.ndarray
) -> dict[str, object]:
    """The columns last_shared, recent_shared, chore_shared and status of `pairs`."""
    chore = is_chore(history)[seen.commits]
    age = ages(history)[seen.commits]
    met = _meetings(seen, a, b, chore, is_recent(history)[seen.commits])
    a_before, a_since = _edits_around(seen.matrix, chore, a, met.last_real)
    b_before, b_since = _edits_around(seen.matrix, chore, b, met.last_real)
    real = shared - met.chores
    chance = chance_of_silence(real, a_before + b_before - real, a_since + b_since)

    silent_days = np.where(met.last_real >= 0, age[met.last_real], np.inf)
    long_enough = min(RECENT_DAYS, age.max(initial=0) / 3)
    both_went_on = (a_since > 0) & (b_since > 0)
    stopped = (silent_days >= long_enough) & both_went_on & (chance < ALPHA)
    status = np.select([stopped, silent_days >= RECENT_DAYS], ["stopped", "dormant"], "current")
    return {
        "last_shared": history.commits["time"].array.take(seen.commits[met.last]),
        "recent_shared": met.recent,
        "chore_shared": met.chores,
        "status": pd.array(status, dtype="str"),
    }


def focused_commits(history: History) -> dict[str, set[int]]:
    """For each path, its commits of the last year that are no sweeps through many files."""
    rows = edits(history, max_files=_FOCUSED_FILES)
    rows = rows[is_recent(history)[rows["commit"]]]
    paths = history.files["path"].take(rows["file"]).tolist()
    commits: dict[str, set[int]] = {}
    for path, commit in zip(paths, rows["commit"].tolist(), strict=True):
        commits.setdefault(path, set()).add(commit)
    return commits


def is_lively(pairs: pd.DataFrame, focused: Mapping[str, set[int]]) -> np.ndarray:
    """Whether each pair met twice in the last year, and once in one of the `focused_commits`."""
    both = path_pairs(pairs)
    met_in_focus = [not focused.get(a, set()).isdisjoint(focused.get(b, ())) for a, b in both]
    return (pairs["recent_shared"] >= _FEWEST_RECENT).to_numpy() & np.array(met_in_focus, bool)
