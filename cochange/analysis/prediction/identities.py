"""Which file each change belongs to, decided commit by commit and without hindsight.

`History.files` will not do for a replay: its names, its order and what it takes for one file all
depend on later commits.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

GONE = -1
"""The name of a file that does not exist."""


class Identities(NamedTuple):
    """Files and names are numbers. A name is a position in ``paths``."""

    files: np.ndarray  # for each row of History.changes
    namings: np.ndarray  # rows of (commit, file, its name after that commit), in order of commit
    paths: list[str]


class _Change(NamedTuple):
    status: str
    name: int
    name_before: int  # the same, unless the file was renamed


def identify_in_order(changes: pd.DataFrame) -> Identities:
    """The identities that follow from what each commit itself says."""
    codes, paths = pd.factorize(pd.concat([changes["path"], changes["old_path"]]), sort=True)
    names, old_names = np.split(codes, 2)
    names_before = np.where(old_names < 0, names, old_names)
    commits = changes["commit"].to_numpy()
    order = np.lexsort((names, commits))
    columns = (changes["status"].to_numpy("U1"), names, names_before)
    rows = list(map(_Change, *(column[order].tolist() for column in columns)))
    commit_bounds = np.flatnonzero(np.diff(commits[order], prepend=-1, append=-1)).tolist()

    tracker = _Tracker()
    found: list[int] = []
    for start, stop in itertools.pairwise(commit_bounds):
        found += tracker.apply(int(commits[order[start]]), rows[start:stop])
    files = np.empty(len(changes), np.int64)
    files[order] = found
    return Identities(files, np.array(tracker.namings, np.int64).reshape(-1, 3), paths.tolist())


class _Tracker:
    """Follows files through commits.

    A path remembers its last file, since a branch may edit it there after a rename.
    """

    def __init__(self) -> None:
        self.last_file_at: dict[int, int] = {}
        self.name_of: list[int] = []
        self.namings: list[tuple[int, int, int]] = []

    def apply(self, commit: int, changes: list[_Change]) -> list[int]:
        """The file of each of one commit's changes."""
        earlier_files = [
            None if change.status == "A" else self.last_file_at.get(change.name_before)
            for change in changes
        ]
        pairs = list(zip(changes, earlier_files, strict=True))
        for change, file in pairs:  # departures come first, since files can swap names
            departs = change.status in ("D", "R")
            if departs and file is not None and self.name_of[file] == change.name_before:
                self._rename(commit, file, GONE)
        return [self._arrive(commit, change, file) for change, file in pairs]

    def _arrive(self, commit: int, change: _Change, file: int | None) -> int:
        if file is None:
            file = self._file_now_at(change.name)
        if file is None:
            file = len(self.name_of)
            self.name_of.append(GONE)
        appears = change.status != "D" and self.name_of[file] == GONE
        if appears or change.status == "R":
            displaced = self._file_now_at(change.name)
            if displaced is not None:
                self._rename(commit, displaced, GONE)
            self._rename(commit, file, change.name)
            self.last_file_at[change.name] = file
        return file

    def _rename(self, commit: int, file: int, name: int) -> None:
        self.name_of[file] = name
        self.namings.append((commit, file, name))

    def _file_now_at(self, name: int) -> int | None:
        file = self.last_file_at.get(name)
        if file is not None and self.name_of[file] == name:
            return file
        return None
