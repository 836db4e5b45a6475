"""Files that change together.

Merges and pure renames count for nothing, deleted files are hidden, and every count comes from the same commits.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.analysis.coupling.chance import FEWEST_TESTED, pair_q_values
from cochange.analysis.incidence import (
    Incidence,
    cap_note,
    count_pairs,
    edits,
    emptied,
    file_number,
    incidence,
)
from cochange.common.defaults import MAX_FILES, MIN_SHARED
from cochange.common.errors import CochangeError, counted, require_at_least, with_notes
from cochange.history import History

MAX_ROWS = 5_000_000
_EDITS_AT_ONCE = 4_000_000


def pairs(
    history: History, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """One row for each two files that share at least ``min_shared`` commits, the most shared first.

    Commits of more than ``max_files`` files are left out; 0 lifts the cap.

    Returns
    -------
    file_a, file_b
        The paths at the revision, with file_a < file_b.
    shared, commits_a, commits_b
        The commits that edit both, and each.
    confidence_ab, confidence_ba
        shared / commits_a, and shared / commits_b.
    jaccard, lift
        shared / the commits that edit either; and shared / (commits_a · commits_b / all commits counted).
    q_value
        The false discovery rate at which the pair beats chance, given both files' activity and the commits' sizes.
    last_shared
        When they last changed together.
    """
    require_at_least(1, min_shared=min_shared)
    seen = incidence(history, max_files=max_files)
    a, b, shared = count_pairs(seen.matrix, min(min_shared, FEWEST_TESTED))
    kept = shared >= min_shared
    if kept.sum() > MAX_ROWS:
        raise CochangeError(
            f"{kept.sum():,} pairs are too many for memory (the limit is {MAX_ROWS:,}). "
            "Raise --min-shared, or set a lower cap with --max-files."
        )
    q = pair_q_values(seen, a, b, shared)[kept]
    a, b, shared = a[kept], b[kept], shared[kept]
    of_a, of_b = seen.activity[a], seen.activity[b]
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
            "jaccard": shared / (of_a + of_b - shared),
            "lift": shared * np.count_nonzero(seen.sizes) / (of_a * of_b),
            "q_value": q,
            "last_shared": history.commits["time"].array.take(
                seen.commits[_last_columns(seen, a, b)]
            ),
        }
    )
    table = table.take(np.lexsort((b, a, -table["jaccard"].to_numpy(), -shared))).reset_index(
        drop=True
    )
    with_notes(table, cap_note(history, max_files))
    return (
        emptied(table, _why_empty(history, seen, min_shared, max_files)) if table.empty else table
    )


def _last_columns(seen: Incidence, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    work = np.cumsum(seen.activity[a] + seen.activity[b]) // _EDITS_AT_ONCE
    last = np.zeros(len(a), int)
    for part in np.split(np.arange(len(a)), np.flatnonzero(np.diff(work)) + 1) if len(a) else []:
        both = seen.matrix[a[part]].multiply(seen.matrix[b[part]]).tocsr()
        last[part] = np.maximum.reduceat(both.indices, both.indptr[:-1])
    return last


def _why_empty(history: History, seen: Incidence, min_shared: int, max_files: int) -> str:
    unit = history.provenance.unit
    if most := int(count_pairs(seen.matrix, 1)[2].max(initial=0)):
        return f"No pair reaches --min-shared {min_shared}: the most that two {unit}s share is {counted(most, 'commit')}."
    if edits(history)["commit"].duplicated().any():
        return f"No pair is left: each commit that edits two {unit}s is over --max-files {max_files}. Raise it."
    return f"There are no pairs: no commit edits two of these {unit}s."


def evidence(
    history: History, file_a: str, file_b: str, *, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """The commits behind a row of `pairs`, newest first: hash, time, author, files (the commit's size), subject."""
    rows = edits(history, max_files=max_files)
    of_a, of_b = (
        rows["commit"][rows["file"] == file_number(history, path)] for path in (file_a, file_b)
    )
    commits = history.commits.take(np.intersect1d(of_a, of_b)).sort_values(
        ["time", "commit"], ascending=False
    )
    table = commits[["hash", "time", "author", "size", "subject"]].rename(columns={"size": "files"})
    cap = f" of at most {max_files} files (--max-files)" if max_files else ""
    return emptied(
        table.reset_index(drop=True), f"No commit{cap} edits both {file_a} and {file_b}."
    )
