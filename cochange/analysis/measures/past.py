"""What the earlier commits say of a commit's files, found by replaying the history."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from cochange.common.progress import progress
from cochange.history import History

COLUMNS = {
    "developers": "int64",
    "age_days": "float64",
    "last_changes": "int64",
    "recent_commits": "int64",
    **dict.fromkeys(
        ["established", "hotspot", "fragmented", "unfamiliar", "missing_partner"], "bool"
    ),
}

_SWEEP = 30  # files; a larger commit adds nothing to their past
_ENOUGH_COMMITS = 5
_HOT_DAYS = 365
_HOT_QUANTILE = 0.9
_MAIN_AUTHOR_SHARE = 1 / 3
_FAMILIAR_SHARE = 0.05
_PARTNER_SHARE = 0.5


class _File:
    """Who has edited a file so far, and with which others."""

    def __init__(self) -> None:
        self.commits: list[int] = []
        self.authors: Counter[str] = Counter()
        self.usual_partners: set[int] = set()
        self._shared: Counter[int] = Counter()

    def add(self, commit: int, author: str, files: list[int]) -> None:
        self.commits.append(commit)
        self.authors[author] += 1
        self._shared.update(files)
        least = max(_ENOUGH_COMMITS, _PARTNER_SHARE * len(self.commits))
        candidates = (*self.usual_partners, *files)  # no other file's share has risen
        self.usual_partners = {file for file in candidates if self._shared[file] >= least}

    def is_fragmented(self) -> bool:
        return max(self.authors.values()) < _MAIN_AUTHOR_SHARE * len(self.commits)

    def is_unfamiliar_to(self, author: str) -> bool:
        return self.authors[author] < _FAMILIAR_SHARE * len(self.commits)


class _Activity:
    """The commits to each code file in the year before a commit."""

    def __init__(self, code_edits: pd.DataFrame, days: np.ndarray, file_count: int) -> None:
        self._files = code_edits["file"].to_numpy(np.intp)
        self._file_count = file_count
        self._edit_days = days[code_edits["commit"]]
        self._since = days - _HOT_DAYS
        self._firsts = np.searchsorted(np.maximum.accumulate(self._edit_days), self._since)
        self._ends = np.searchsorted(code_edits["commit"], np.arange(len(days)))

    def busiest(self, commit: int, files: list[int]) -> tuple[int, bool]:
        """The most commits that one of the files had, and whether that makes it a hotspot."""
        earlier = slice(self._firsts[commit], self._ends[commit])
        recent = self._files[earlier][self._edit_days[earlier] >= self._since[commit]]
        counts = np.bincount(recent, minlength=self._file_count)
        most, active = counts[files].max(), counts[counts > 0]
        # Files that tie at the edge are all left out, so that a quiet year has no hotspots.
        quieter = np.count_nonzero(active < most)
        return most, bool(quieter > max(_HOT_QUANTILE * (len(active) - 1), 0))


def replay(history: History, is_code: np.ndarray, days: np.ndarray) -> pd.DataFrame:
    """`COLUMNS`, by each commit that edits code. ``is_code`` marks rows of ``history.changes``."""
    changes, authors = history.changes, history.commits["author"].tolist()
    is_sweep = history.commits["size"].to_numpy() > _SWEEP
    activity = _Activity(changes[is_code & ~is_sweep[changes["commit"]]], days, len(history.files))
    files, is_edit = changes["file"].to_numpy(), changes["edited"].to_numpy(bool)
    is_deletion = (changes["status"] == "D").to_numpy(bool)
    starts = np.searchsorted(changes["commit"], np.arange(len(authors) + 1)).tolist()

    pasts: dict[int, _File] = defaultdict(_File)
    deleted: set[int] = set()
    rows = {}
    for commit in progress(range(len(authors)), what="Replaying", unit="commits"):
        own, author = slice(starts[commit], starts[commit + 1]), authors[commit]
        changed = set(files[own].tolist())
        if code_files := files[own][is_code[own]].tolist():
            older = [pasts[file] for file in code_files if file in pasts]
            established = [past for past in older if len(past.commits) >= _ENOUGH_COMMITS]
            lasts = [past.commits[-1] for past in older]
            ages = [max(days[commit] - days[last], 0) for last in lasts]
            recent_commits, is_hot = activity.busiest(commit, code_files)
            rows[commit] = (
                len(set().union(*(past.authors for past in older))),
                sum(ages) / len(ages) if ages else np.nan,
                len(set(lasts)),
                recent_commits,
                bool(established),
                is_hot,
                any(past.is_fragmented() for past in established),
                any(past.is_unfamiliar_to(author) for past in established),
                any(past.usual_partners - changed - deleted for past in established),
            )
        if not is_sweep[commit]:
            edited = files[own][is_edit[own]].tolist()
            for file in edited:
                pasts[file].add(commit, author, edited)
        deleted -= changed
        deleted.update(files[own][is_deletion[own]].tolist())
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(COLUMNS))
