"""The traits of commits, each judged from the commits before it alone."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

import cochange as cc
from cochange.common.progress import progress
from cochange.common.schemas import make_table

TRAITS = ("hotspot", "fragmented", "unfamiliar", "missing_partner")
COLUMNS = {"commit": "int64", "lines": "int64", "files": "int64", **dict.fromkeys(TRAITS, "bool")}

_SWEEP = 30  # files; a larger commit adds nothing to their past
_ENOUGH_COMMITS = 5
_HOT_DAYS = 365
_HOT_QUANTILE = 0.9
_MAIN_AUTHOR_SHARE = 1 / 3
_FAMILIAR_SHARE = 0.05
_PARTNER_SHARE = 0.5


class _Past:
    """Who has edited each file so far, and with which others."""

    def __init__(self) -> None:
        self.edits: Counter[int] = Counter()
        self.authors: dict[int, Counter[str]] = defaultdict(Counter)
        self.partners: dict[int, Counter[int]] = defaultdict(Counter)
        self.deleted: set[int] = set()

    def add(self, author: str, files: list[int]) -> None:
        for file in files:
            self.edits[file] += 1
            self.authors[file][author] += 1
            self.partners[file].update(files)

    def is_fragmented(self, file: int) -> bool:
        return max(self.authors[file].values()) < _MAIN_AUTHOR_SHARE * self.edits[file]

    def is_unfamiliar(self, file: int, author: str) -> bool:
        return self.authors[file][author] < _FAMILIAR_SHARE * self.edits[file]

    def lacks_partner(self, file: int, changed: set[int]) -> bool:
        least = max(_ENOUGH_COMMITS, _PARTNER_SHARE * self.edits[file])
        usual = {partner for partner, shared in self.partners[file].items() if shared >= least}
        return bool(usual - changed - self.deleted)


class _Hotspots:
    """The code files with the most commits in the year before a commit."""

    def __init__(self, history: cc.History, code_edits: pd.DataFrame) -> None:
        times = history.commits["time"].ffill().bfill()
        self._days = (times - times.min()).dt.total_seconds().fillna(0).to_numpy() / 86_400
        self._commits = code_edits["commit"].to_numpy()
        self._files = code_edits["file"].to_numpy()
        self._edit_days = self._days[self._commits]
        self._latest_day_so_far = np.maximum.accumulate(self._edit_days)

    def before(self, commit: int) -> set[int]:
        since = self._days[commit] - _HOT_DAYS
        first = np.searchsorted(self._latest_day_so_far, since)
        earlier = slice(first, np.searchsorted(self._commits, commit))
        counts = np.bincount(self._files[earlier][self._edit_days[earlier] >= since])
        if not counts.any():
            return set()
        # Files that tie at the edge are all left out, so that a quiet year has no hotspots.
        edge = np.quantile(counts[counts > 0], _HOT_QUANTILE)
        return set(np.flatnonzero(counts > edge).tolist())


def commit_traits(history: cc.History, commits: Collection[int]) -> pd.DataFrame:
    """A row for each of the commits that edits code: its size in code, and its `TRAITS`."""
    roles = cc.files(history, deleted=True)
    changes = history.changes
    is_code = changes["file"].isin(roles["file"][roles["role"] == "code"]) & changes["edited"]
    is_sweep = history.commits["size"].to_numpy() > _SWEEP
    hotspots = _Hotspots(history, changes[is_code & ~is_sweep[changes["commit"]]])

    files = changes["file"].to_numpy()
    code = is_code.to_numpy(bool)
    edited = changes["edited"].to_numpy(bool)
    deleted = (changes["status"] == "D").to_numpy(bool)
    lines = (changes["added"] + changes["deleted"]).fillna(0).to_numpy(np.int64)
    authors = history.commits["author"].tolist()
    starts = np.searchsorted(changes["commit"], np.arange(len(authors) + 1))

    wanted = set(commits)
    past = _Past()
    rows = []
    all_earlier = range(max(wanted, default=-1) + 1)
    for commit in progress(all_earlier, what="Replaying", unit="commits"):
        own = slice(starts[commit], starts[commit + 1])
        changed = set(files[own].tolist())
        code_files = files[own][code[own]].tolist()
        if commit in wanted and code_files:
            known = [file for file in code_files if past.edits[file] >= _ENOUGH_COMMITS]
            traits = (
                not hotspots.before(commit).isdisjoint(code_files),
                any(past.is_fragmented(file) for file in known),
                any(past.is_unfamiliar(file, authors[commit]) for file in known),
                any(past.lacks_partner(file, changed) for file in known),
            )
            rows.append((commit, lines[own][code[own]].sum(), len(code_files), *traits))
        if not is_sweep[commit]:
            past.add(authors[commit], files[own][edited[own]].tolist())
        past.deleted -= changed
        past.deleted.update(files[own][deleted[own]].tolist())
    return make_table(COLUMNS, pd.DataFrame(rows, columns=list(COLUMNS)))
