"""The five-column co-commit table that Sokrates publishes, by its method.

That method counts a merge as a change to everything that it brings in, and divides a count from one period by totals
from all of history. It is here to reproduce published tables; `cochange.pairs` is the sound one.
"""

from __future__ import annotations

import os
import re

import numpy as np
import pandas as pd
from scipy import sparse

from cochange.analysis.coupling.graph import SOKRATES_COLUMNS
from cochange.analysis.incidence import count_pairs, emptied
from cochange.common.errors import CochangeError, require_at_least, with_notes
from cochange.common.examples import PREFIX, example_path
from cochange.common.schemas import make_table
from cochange.common.tables import undefused
from cochange.common.textfiles import header_key, open_text, read_text, split_table
from cochange.history import History
from cochange.reshape.selection import Moment, period_mask

_SCHEMA = dict(zip(SOKRATES_COLUMNS, ("str", "str", "int64", "int64", "int64"), strict=True))
_KEYS = [header_key(column) for column in SOKRATES_COLUMNS]


def cocommits(
    history: History,
    *,
    since: Moment = None,
    until: Moment = None,
    min_shared: int = 1,
    max_files: int = 0,
    merges: bool = True,
) -> pd.DataFrame:
    """file 1, file 2, # same commits, # commits file 1, # commits file 2; the most shared first.

    Every commit but a root counts, a merge by its diff against its first parent. Renames are not followed, and a
    deletion is no change. ``since`` limits only the shared commits, so pass it here and not to `select`. The History
    must have been mined with ``merges=True``, unless ``merges`` is false, which shows the table without them.
    """
    require_at_least(1, min_shared=min_shared)
    require_at_least(0, max_files=max_files)
    commits = history.commits
    if merges and not history.provenance.has_merges and (commits["parents"] > 1).any():
        raise CochangeError(
            "cocommits needs the merges' diffs, which this history lacks. Give the repository itself, or mine it with "
            "--merges (merges=True)."
        )
    paths = pd.Index(history.files["path"][history.files["alive"]].unique())
    rows = pd.concat(
        [table[["commit", "path", "status"]] for table in (history.changes, history.merge_changes)]
    )
    commit, file = rows["commit"].to_numpy(), paths.get_indexer(rows["path"])
    counts = (
        commits["parents"] > 0 if merges else commits["parents"] == 1
    ).to_numpy() & period_mask(commits["time"], until=until)
    if max_files:
        merged = np.bincount(history.merge_changes["commit"], minlength=len(commits))
        counts &= commits["size"].to_numpy() + merged <= max_files
    kept = (file >= 0) & (rows["status"] != "D").to_numpy() & counts[commit]
    totals = np.bincount(file[kept], minlength=len(paths))
    kept &= period_mask(commits["time"], since=since, until=until)[commit]
    matrix = sparse.csr_array(
        (np.ones(kept.sum(), "int32"), (file[kept], commit[kept])), (len(paths), len(commits))
    )
    a, b, shared = count_pairs(matrix, min_shared)
    order = np.lexsort((b, a, -shared))
    columns = (paths[a], paths[b], shared, totals[a], totals[b])
    table = make_table(
        _SCHEMA, {name: values[order] for name, values in zip(_SCHEMA, columns, strict=True)}
    )
    if merges and not all(source.revision for source in history.provenance.sources):
        with_notes(
            table,
            "A saved log holds no merges' diffs, so merges are not counted. The repository itself has them.",
        )
    return emptied(
        table, f"No two of these files share --min-shared {min_shared} commits in this period."
    )


def is_cocommits(path: str | os.PathLike[str]) -> bool:
    """Whether a file opens like a co-commit table."""
    with open_text(path) as stream:
        return bool(
            re.search(
                r"(?im)^\W*file[ _]1\b.*same[ _]commits|same[ _]commits.*file[ _]1",
                stream.read(4096),
            )
        )


def read_cocommits(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A table that `cocommits` or Sokrates wrote, with any of the usual delimiters; or ``example:flexflow``."""
    if os.fspath(path).startswith(PREFIX):
        path = example_path(os.fspath(path), "-cocommits.tsv")
    header, rows = split_table(read_text(path), lambda keys: set(_KEYS) <= set(keys))
    if not header:
        raise CochangeError(
            f"{os.fspath(path)} is no co-commit table: it needs the columns {', '.join(_SCHEMA)}."
        )
    places = [header.index(key) for key in _KEYS]
    records = []
    for number, cells in rows:
        first, second, *counts = (cells[place] for place in places)
        counts = [re.sub(r"[,.'\s](?=\d{3}\b)|[.,]0{1,2}$", "", count) for count in counts]
        if not (first and second and all(re.fullmatch(r"[0-9]{1,15}", count) for count in counts)):
            raise CochangeError(
                f"Line {number} of {os.fspath(path)} needs two paths and three whole numbers."
            )
        records.append((undefused(first), undefused(second), *map(int, counts)))
    return make_table(_SCHEMA, pd.DataFrame(records, columns=list(_SCHEMA)))
