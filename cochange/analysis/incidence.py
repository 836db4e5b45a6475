"""Which commit edited which file: the sparse matrix that every count of co-changes starts from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.analysis.changes import by_change, changes_of
from cochange.common.arguments import Paths, one_path
from cochange.common.errors import CochangeError, no_such_file, require_at_least
from cochange.common.memos import memoized
from cochange.common.notes import note, warn
from cochange.common.wording import counted, option
from cochange.history import History

if TYPE_CHECKING:
    from scipy import sparse

MAX_PAIRS = 40_000_000
"""Counting takes about 40 bytes for each pair of files that ever met."""


_EDIT_COLUMNS = ["commit", "file", "status", "added", "deleted"]


def _counted(history: History, rows: pd.DataFrame, max_files: int) -> np.ndarray:
    """Whether each row is of a living file, in a commit that is small enough."""
    require_at_least(0, max_files=max_files)
    kept = history.files["alive"].to_numpy()[rows["file"]]
    if max_files:
        kept &= history.commits["size"].to_numpy()[rows["commit"]] <= max_files
    return kept


@memoized
def edits(history: History, *, max_files: int = 0, inherited: bool = False) -> pd.DataFrame:
    """The changes that edit a living file, in commits of at most ``max_files`` (0 for any).

    With ``inherited``, a file also gets the edits of the files that it was split or copied from,
    and the column ``inherited`` marks those. ``taken`` is the part of the edit in its lines, and
    1 for an own edit. They suit what is said of one file. They do not suit pairs or totals, since
    two heirs of one edit did not change together.
    """
    changes = history.changes
    kept = changes["edited"].to_numpy() & _counted(history, changes, max_files)
    own = changes.loc[kept, _EDIT_COLUMNS]
    if not inherited:
        return own
    is_counted = _counted(history, history.inherited, max_files)
    past = history.inherited.loc[is_counted, [*_EDIT_COLUMNS, "taken"]]
    both = pd.concat([own.assign(taken=1.0, inherited=False), past.assign(inherited=True)])
    return both.sort_values(["commit", "file"], ignore_index=True)


@memoized
def change_edits(history: History, *, max_files: int = 0, inherited: bool = False) -> pd.DataFrame:
    """`edits`, with one row for each change and file, and with the cap on a change's size."""
    rows = edits(history, max_files=max_files, inherited=inherited)
    return by_change(history, rows, max_files=max_files)


@memoized
def inheritance(history: History, *, max_files: int = 0) -> pd.DataFrame:
    """``inherited_commits`` and ``inherited_from``, indexed by each living file that inherits.

    Several origins are joined by commas, the one that hands down most commits first.
    """
    rows = history.inherited[_counted(history, history.inherited, max_files)]
    counts = rows.groupby(["file", "origin"]).size().sort_values(ascending=False, kind="stable")
    paths = history.files["path"].tolist()
    origins: dict[int, list[str]] = {}
    for file, origin in counts.index:
        is_namesake = origin == paths[file]
        origins.setdefault(file, []).append(f"an earlier {origin}" if is_namesake else origin)
    table = rows.groupby("file").size().to_frame("inherited_commits")
    names = [", ".join(origins[file]) for file in table.index]
    return table.assign(inherited_from=pd.array(names, dtype="str"))


def note_cap(history: History, max_files: int) -> None:
    """Say how many commits the cap leaves out, if any."""
    sizes = history.commits["size"]
    too_large = int((sizes > max_files).sum())
    if max_files and too_large:
        note(
            f"Left out {counted(too_large, 'commit')} of over {max_files} files "
            f"({option('max_files')}); the largest has {sizes.max():,}."
        )


def note_cap_on_changes(history: History, max_files: int) -> None:
    """Say how many changes the cap leaves out, though some of their commits are under it."""
    changes = changes_of(history)
    is_small = history.commits["size"].between(1, max_files).to_numpy() & ~changes.is_duplicate
    if too_large := len(np.unique(changes.lead[is_small & (changes.size > max_files)])):
        note(
            f"Counts of changes leave out {counted(too_large, 'pull request')} of over "
            f"{max_files} files in all ({option('max_files')})."
        )


@dataclass(frozen=True)
class Incidence:
    """Files × commits, 1 where the commit edited the file. Columns go by date, the oldest first."""

    matrix: sparse.csr_array
    commits: np.ndarray  # each column's commit

    @property
    def activity(self) -> np.ndarray:
        """The commits of each file."""
        return np.diff(self.matrix.indptr).astype("int64")

    @property
    def sizes(self) -> np.ndarray:
        """The files of each column."""
        return np.bincount(self.matrix.indices, minlength=self.matrix.shape[1])


def incidence(history: History, *, max_files: int) -> Incidence:
    """The matrix of `edits`."""
    return incidence_of(history, edits(history, max_files=max_files))


@memoized
def _by_date(history: History) -> tuple[np.ndarray, np.ndarray]:
    """The commits, the oldest first; and each one's place among them."""
    by_date = history.commits["time"].sort_values(kind="stable", na_position="first")
    commits = by_date.index.to_numpy()
    return commits, np.argsort(commits).astype("int32")


def incidence_of(history: History, rows: pd.DataFrame) -> Incidence:
    """The matrix of some `edits`. Of `change_edits`, each change is in the column of its lead."""
    from scipy import sparse  # which the commands on single files can spare

    commits, column_of = _by_date(history)
    cells = (rows["file"].to_numpy(), column_of[rows["commit"]])
    shape = (len(history.files), len(commits))
    return Incidence(sparse.csr_array((np.ones(len(rows), "int32"), cells), shape=shape), commits)


def _refuse_too_many_pairs(matrix: sparse.csr_array) -> None:
    sizes = np.bincount(matrix.indices, minlength=1).astype("int64")
    files = int(np.count_nonzero(np.diff(matrix.indptr)))
    meetings = int((sizes * (sizes - 1) // 2).sum())
    most = min(meetings, files * (files - 1) // 2)
    if most > MAX_PAIRS:
        raise CochangeError(
            f"These commits make up to {most:,} pairs, too many for memory (the limit is "
            f"{MAX_PAIRS:,}); the largest has {sizes.max():,} files. Set a lower cap with "
            f"{option('max_files')}, or narrow the files with {option('include')}."
        )


def count_pairs(
    matrix: sparse.csr_array, at_least: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(a, b, shared) for each two rows a < b that have ``at_least`` columns in common."""
    _refuse_too_many_pairs(matrix)
    shared = (matrix @ matrix.T).tocoo()
    kept = (shared.data >= at_least) & (shared.row < shared.col)
    return shared.row[kept], shared.col[kept], shared.data[kept].astype("int64")


def count_shared(matrix: sparse.csr_array, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How many columns each two rows (a, b) have in common."""
    if not len(a):
        return np.zeros(0, "int64")
    _refuse_too_many_pairs(matrix)
    shared = matrix @ matrix.T
    shared.sort_indices()
    return shared[a, b].astype("int64")


def file_number(history: History, path: Paths) -> int:
    """The living file at ``path``. An unknown path is refused, with the closest ones."""
    path = one_path(path)
    living = history.files[history.files["alive"]]
    found = living["file"][living["path"] == path.removeprefix("./")]
    if not len(found):
        raise CochangeError(no_such_file(path, living["path"].tolist()))
    return int(found.iloc[0])


def emptied(table: pd.DataFrame, reason: str) -> pd.DataFrame:
    """The table, with ``reason`` as a warning if it has no rows."""
    if table.empty:
        warn(reason)
    return table
