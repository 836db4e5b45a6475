"""Files that change together.

Merges and pure renames count for nothing, and deleted files are hidden. The commits describe a
pair, and the changes judge it.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.analysis.changes import with_changes
from cochange.analysis.coupling.chance import FEWEST_TESTED, pair_q_values
from cochange.analysis.coupling.currency import currency
from cochange.analysis.incidence import (
    Incidence,
    change_edits,
    count_pairs,
    count_shared,
    edits,
    emptied,
    file_number,
    incidence,
    incidence_of,
    note_cap,
    note_cap_on_changes,
)
from cochange.classify.kinds import kinds
from cochange.classify.settings import settings_of
from cochange.common.defaults import ALPHA, MAX_FILES, MIN_SHARED
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.memos import memoized
from cochange.common.notes import warn
from cochange.common.public import public
from cochange.common.wording import counted, option
from cochange.history import History, HistorySource, as_history

MAX_ROWS = 5_000_000


class _Tested(NamedTuple):
    """The files ``a`` and ``b`` of each pair, their shared commits and changes, and its q-value."""

    seen: Incidence
    changes: Incidence
    a: np.ndarray
    b: np.ndarray
    shared: np.ndarray
    shared_changes: np.ndarray
    q: np.ndarray


def _tested_pairs(
    history: History, min_shared: int, max_files: int, of: int | None = None
) -> _Tested:
    require_at_least(1, min_shared=min_shared)
    seen = incidence(history, max_files=max_files)
    a, b, shared = count_pairs(seen.matrix, min(min_shared, FEWEST_TESTED))
    kept = shared >= min_shared
    if of is not None:
        kept &= (a == of) | (b == of)
    if kept.sum() > MAX_ROWS:
        raise CochangeError(
            f"{kept.sum():,} pairs are too many for memory (the limit is {MAX_ROWS:,}). "
            f"Raise {option('min_shared')}, or set a lower cap with {option('max_files')}."
        )
    changes = incidence_of(history, change_edits(history, max_files=max_files))
    shared_changes = count_shared(changes.matrix, a, b)
    q = pair_q_values(history, changes, a, b, np.minimum(shared, shared_changes))
    if of is not None:
        a, b = np.where(b == of, (b, a), (a, b))
    return _Tested(seen, changes, *(column[kept] for column in (a, b, shared, shared_changes, q)))


_all_tested_pairs = memoized(_tested_pairs)


def significant_pairs(history: History, *, min_shared: int, max_files: int) -> pd.DataFrame:
    """file_a and file_b of the `pairs` that beat chance. It is quick, since it reads no diff."""
    tested = _all_tested_pairs(history, min_shared, max_files)
    beats_chance = tested.q < ALPHA
    paths = history.files["path"].array
    files = {"file_a": tested.a[beats_chance], "file_b": tested.b[beats_chance]}
    return pd.DataFrame({column: paths.take(rows) for column, rows in files.items()})


@public
def pairs(
    history: HistorySource,
    *,
    of: str | None = None,
    min_shared: int = MIN_SHARED,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """One row for each two files that change together, the most shared commits first.

    Parameters
    ----------
    history
        A source, or a History from `mine` or a reshape such as `select`.
    of
        A path: list only its partners, with that file as file_a.
    min_shared
        The fewest shared commits that make a pair.
    max_files
        Commits and changes of more files are left out; 0 lifts the cap.

    Returns
    -------
    file_a, file_b
        The paths at the revision, with file_a < file_b unless ``of`` is given.
    shared, commits_a, commits_b
        The commits that edit both, and each.
    confidence_ab, confidence_ba
        shared / commits_a, and shared / commits_b.
    jaccard
        shared / the commits that edit either.
    lift
        shared / (commits_a · commits_b / all commits counted).
    q_value
        The false discovery rate at which the pair beats chance, given both files' activity and
        lifetimes, and the changes' sizes. It counts changes, as ``status`` does.
    last_shared
        When they last changed together.
    recent_shared, chore_shared
        The shared commits of the history's last 365 days that are no chores; and those of any time
        that are.
    status
        ``stopped`` if both files still change, and too often apart for chance. Otherwise
        ``current``, or ``dormant`` after a year without a shared change.
    accepted
        Whether the settings list the pair as known.
    shared_changes, changes_a, changes_b, recent_changes
        The changes that edit both files, and each; and both in the last 365 days, without chores.
        A pull request is one change, and a cherry-pick, a backport or a revert is none.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.pairs(cc.mine("example:flexflow")).loc[0, ["file_a", "file_b"]].tolist()
    ['include/model.h', 'src/runtime/model.cc']
    """
    history = as_history(history)
    file = None if of is None else file_number(history, of)
    test = _all_tested_pairs if file is None else partial(_tested_pairs, of=file)
    seen, changes, a, b, shared, shared_changes, q = test(history, min_shared, max_files)
    of_a, of_b = seen.activity[a], seen.activity[b]
    jaccard = shared / (of_a + of_b - shared)
    paths = history.files["path"].array
    table = pd.DataFrame(
        {
            "file_a": paths.take(a),
            "file_b": paths.take(b),
            "shared": shared,
            "commits_a": of_a,
            "commits_b": of_b,
            "confidence_ab": shared / of_a,
            "confidence_ba": shared / of_b,
            "jaccard": jaccard,
            "lift": shared * np.count_nonzero(seen.sizes) / (of_a * of_b),
            "q_value": q,
            **currency(history, seen, a, b, max_files),
        }
    )
    table["accepted"] = settings_of(history).accepted(table["file_a"], table["file_b"])
    table = table.assign(
        shared_changes=shared_changes,
        changes_a=changes.activity[a],
        changes_b=changes.activity[b],
        recent_changes=table.pop("recent_changes"),
    )
    table = table.take(np.lexsort((b, a, -jaccard, -shared))).reset_index(drop=True)
    note_cap(history, max_files)
    note_cap_on_changes(history, max_files)
    if table.empty and of is not None:
        unit = history.provenance.unit
        warn(f"No {unit} reaches {option('min_shared', min_shared)} with {of}.")
    elif table.empty:
        warn(_why_empty(history, seen, min_shared, max_files))
    return table


def _why_empty(history: History, seen: Incidence, min_shared: int, max_files: int) -> str:
    unit = history.provenance.unit
    _, _, shared = count_pairs(seen.matrix, 1)
    if len(shared):
        return (
            f"No pair reaches {option('min_shared', min_shared)}: the most that two {unit}s "
            f"share is {counted(int(shared.max()), 'commit')}."
        )
    if edits(history)["commit"].duplicated().any():
        return (
            f"No pair is left: each commit that edits two {unit}s is over "
            f"{option('max_files', max_files)}. Raise it."
        )
    return f"There are no pairs: no commit edits two of these {unit}s."


@public
def evidence(
    history: HistorySource, file_a: str, file_b: str, *, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """The commits behind a row of `pairs`, newest first.

    Parameters
    ----------
    history, max_files
        As in `pairs`.
    file_a, file_b
        The two paths at the revision.

    Returns
    -------
    hash, time, author, subject, kind
    files
        How many files the commit edits.
    change, duplicate_of
        As in `commits`.

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> len(cc.evidence(history, "include/model.h", "src/runtime/model.cc")) > 50
    True
    """
    history = as_history(history)
    rows = edits(history, max_files=max_files)
    of_a = rows["commit"][rows["file"] == file_number(history, file_a)]
    of_b = rows["commit"][rows["file"] == file_number(history, file_b)]
    commits = with_changes(history).assign(kind=kinds(history)).take(np.intersect1d(of_a, of_b))
    commits = commits.sort_values(["time", "commit"], ascending=False, ignore_index=True)
    table = commits[["hash", "time", "author", "size", "subject", "kind", "change", "duplicate_of"]]
    table = table.rename(columns={"size": "files"}).astype({"kind": "str"})
    cap = f" of at most {max_files} files ({option('max_files')})" if max_files else ""
    return emptied(table, f"No commit{cap} edits both {file_a} and {file_b}.")
