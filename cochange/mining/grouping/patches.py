"""A number for each commit's patch: a sum over what it adds, less what it removes.

So the same patch has the same number wherever it applies, and its reverse has the negative.
Sums wrap around, and 0 stands for an unknown patch.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from cochange.mining.columns import Commits
    from cochange.mining.lines.history import LineHistory


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(numbers).view("int64")


def sums_by_commit(
    commits: np.ndarray, files: np.ndarray, values: np.ndarray | int, count: int
) -> np.ndarray:
    """The sum of each commit's values, each weighted so that it matters which file has it."""
    sums = np.zeros(count, "int64")
    np.add.at(sums, commits, values * (_scrambled(files.astype("int64") + 1) | 1))
    return sums


def _sums_between(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(bounds) - 1, "int64")
    filled = np.flatnonzero(np.diff(bounds))
    if len(filled):
        sums[filled] = np.add.reduceat(values[: bounds[-1]], bounds[filled])
    return sums


def _by_contents(commits: Commits) -> np.ndarray:
    """From the files' versions before and after, which are known even without the lines."""
    changes = commits.changes
    new, old = (
        _scrambled(blobs.astype("S8").view("int64")) for blobs in (changes.blob, changes.old_blob)
    )
    return sums_by_commit(changes.positions, changes.path, new - old, len(commits))


def _by_lines(lines: LineHistory) -> np.ndarray:
    """From the lines, whatever their place and white space."""
    added = _sums_between(lines.tokens, lines.first_lines[lines.first_hunks])
    removed = _sums_between(lines.tokens[lines.removed], lines.first_removed[lines.first_hunks])
    return sums_by_commit(lines.row_commits, lines.row_paths, added - removed, len(lines.hashes))


def patch_numbers(commits: Commits, lines: LineHistory | None) -> list[np.ndarray]:
    """Each commit's number, in each of the ways that are at hand."""
    return [_by_contents(commits), *([] if lines is None else [_by_lines(lines)])]
