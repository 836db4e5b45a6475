"""The five-column co-commit table that Sokrates publishes, by its method.

That method counts a merge as a change to everything that it brings in, and divides a count from
one period by totals from all of history. It is here to reproduce published tables;
`cochange.pairs` is the sound one.
"""

from __future__ import annotations

import os
import re

import numpy as np
import pandas as pd
from scipy import sparse

import cochange
from cochange.analysis.coupling.graph import SOKRATES_COLUMNS
from cochange.analysis.incidence import count_pairs, emptied
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.escaping import without_formula_guard
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.sources import locate
from cochange.common.textfiles import header_key, open_text, read_text, split_table
from cochange.common.wording import option
from cochange.history import History, HistorySource
from cochange.reshape.selection import DateLike, period_mask

_SCHEMA = dict(zip(SOKRATES_COLUMNS, ("str", "str", "int64", "int64", "int64"), strict=True))
_KEYS = [header_key(column) for column in SOKRATES_COLUMNS]


_HEADER = re.compile(r"(?im)^\W*file[ _]1\b.*same[ _]commits|same[ _]commits.*file[ _]1")
_NUMBER_FORMATTING = re.compile(r"[,.'\s](?=\d{3}\b)|[.,]0{1,2}$")  # as in 1,200 or 12.00
_COUNT = re.compile(r"[0-9]{1,15}")


def _counted_commits(history: History, *, merges: bool, max_files: int) -> np.ndarray:
    commits = history.commits
    parents = commits["parents"].to_numpy()
    counts = parents > 0 if merges else parents == 1
    if max_files:
        merged = np.bincount(history.merge_changes["commit"], minlength=len(commits))
        counts &= commits["size"].to_numpy() + merged <= max_files
    return counts


def _changes_by_path(history: History, paths: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """(commit, position in ``paths``) of each change under one of these names, but deletions."""
    columns = ["commit", "path", "status"]
    rows = pd.concat([history.changes[columns], history.merge_changes[columns]])
    file = paths.get_indexer(rows["path"])
    kept = (file >= 0) & (rows["status"] != "D").to_numpy()
    return rows["commit"].to_numpy()[kept], file[kept]


@public
def cocommits(
    history: HistorySource,
    *,
    since: DateLike = None,
    until: DateLike = None,
    min_shared: int = 1,
    max_files: int = 0,
    merges: bool = True,
) -> pd.DataFrame:
    """The co-commit table by Sokrates' method, the most shared commits first.

    Every commit but a root counts, a merge by its diff against its first parent. Renames are not
    followed, and a deletion is no change.

    Parameters
    ----------
    history
        A source, or a History that was mined with ``merges=True``.
    since, until
        ``since`` limits only the shared commits, so pass it here and not to `select`.
    min_shared, max_files
        As in `pairs`, but by default nothing is left out.
    merges
        If false, the table without merges, for which any History will do.

    Returns
    -------
    file 1, file 2, # same commits, # commits file 1, # commits file 2

    Examples
    --------
    >>> import cochange as cc
    >>> cc.cocommits(cc.mine("example:flexflow"), merges=False).shape[1]
    5
    """
    if not isinstance(history, History):
        history = cochange.mine(history, lines=False, merges=merges)
    require_at_least(1, min_shared=min_shared)
    require_at_least(0, max_files=max_files)
    if until is not None:
        history = cochange.select(history, until=until)  # the files of then
    times = history.commits["time"]
    if merges and not history.provenance.has_merges and (history.commits["parents"] > 1).any():
        raise CochangeError(
            "cocommits needs the merges' diffs, which this history lacks. Give the repository "
            f"itself, or mine it with {option('merges', True)}."
        )
    paths = pd.Index(history.files["path"][history.files["alive"]].unique())
    commit, file = _changes_by_path(history, paths)
    counts = _counted_commits(history, merges=merges, max_files=max_files)
    in_totals = counts[commit]
    in_pairs = in_totals & period_mask(times, since=since, until=until)[commit]
    totals = np.bincount(file[in_totals], minlength=len(paths))
    cells = (file[in_pairs], commit[in_pairs])
    matrix = sparse.csr_array((np.ones(in_pairs.sum(), "int32"), cells), (len(paths), len(times)))

    a, b, shared = count_pairs(matrix, min_shared)
    order = np.lexsort((b, a, -shared))
    a, b, shared = a[order], b[order], shared[order]
    columns = (paths[a], paths[b], shared, totals[a], totals[b])
    table = make_table(_SCHEMA, dict(zip(_SCHEMA, columns, strict=True)))
    if merges and not all(source.revision for source in history.provenance.sources):
        note(
            "A saved log holds no merges' diffs, so merges are not counted. "
            "The repository itself has them.",
        )
    least = option("min_shared", min_shared)
    return emptied(table, f"No two of these files share {least} commits in this period.")


def is_cocommits(path: str | os.PathLike[str]) -> bool:
    """Whether a file opens like a co-commit table."""
    with open_text(path) as stream:
        return bool(_HEADER.search(stream.read(4096)))


@public
def read_cocommits(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a table that `cocommits` or Sokrates wrote.

    Parameters
    ----------
    path
        A file with any of the usual delimiters, or ``example:flexflow``.

    Returns
    -------
    file 1, file 2, # same commits, # commits file 1, # commits file 2

    Examples
    --------
    >>> import cochange as cc
    >>> cc.read_cocommits("example:flexflow").shape
    (1892, 5)
    """
    path = locate(path, example="-cocommits.tsv").path
    header, rows = split_table(read_text(path), lambda keys: set(_KEYS) <= set(keys))
    if not header:
        raise CochangeError(
            f"{os.fspath(path)} is no co-commit table: it needs the columns {', '.join(_SCHEMA)}."
        )
    places = [header.index(key) for key in _KEYS]
    records = []
    for number, cells in rows:
        first, second, *counts = (cells[place] for place in places)
        counts = [_NUMBER_FORMATTING.sub("", count) for count in counts]
        if not (first and second and all(map(_COUNT.fullmatch, counts))):
            raise CochangeError(
                f"Line {number} of {os.fspath(path)} needs two paths and three whole numbers."
            )
        paths = (without_formula_guard(first), without_formula_guard(second))
        records.append((*paths, *map(int, counts)))
    return make_table(_SCHEMA, pd.DataFrame(records, columns=list(_SCHEMA)))
