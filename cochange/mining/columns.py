"""A history's commits and changes as columns, before files and people are identified.

A large repository has millions of changes, so they are never held as one Python object each.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pyarrow as pa

from cochange.mining.records import Commit

NO_PATH = NO_PATCH = -1
UNKNOWN = -1  # a count of lines
KINDS = ("text", "binary", "symlink", "submodule")


@dataclass(frozen=True, kw_only=True)
class Changes:
    """A row for each path in each commit, commit by commit."""

    positions: np.ndarray  # of the commits
    status: np.ndarray  # b"A", b"M", b"D" or b"R"
    path: np.ndarray  # numbers in `Commits.paths`
    old_path: np.ndarray  # the same, or `NO_PATH` unless it was renamed
    kind: np.ndarray  # numbers in `KINDS`
    edited: np.ndarray
    added: np.ndarray  # lines, or `UNKNOWN`
    deleted: np.ndarray
    blob: np.ndarray  # the contents after it and before it; a log knows neither
    old_blob: np.ndarray
    patch: np.ndarray  # its number in `lines.patches.Patches`, or `NO_PATCH`

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: np.ndarray) -> Changes:
        """These rows, given as numbers or as a mask."""
        return Changes(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def first_rows(self, commits: int) -> np.ndarray:
        """Where each commit's rows start, and then where the last one's end."""
        return self.positions.searchsorted(np.arange(commits + 1))


@dataclass(frozen=True, kw_only=True)
class Commits:
    """Commits by position, parents first."""

    hashes: list[str]
    parents: list[tuple[int, ...]]  # positions
    times: np.ndarray  # in seconds; NaT if unknown
    names: pa.Array
    emails: pa.Array
    messages: pa.Array
    counts: np.ndarray  # false at a shallow clone's boundary, where changes only list the files
    paths: list[bytes]  # each once, in the order of their first change
    all_changes: Changes  # a merge's are against its first parent; without lines, only A and D

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def parent_counts(self) -> np.ndarray:
        """By commit: its number of parents."""
        return np.fromiter(map(len, self.parents), "int64", len(self))

    @cached_property
    def last_children(self) -> list[int]:
        """By commit: the position of its last child, or its own if it has none."""
        last = list(range(len(self)))
        for position, parents in enumerate(self.parents):
            for parent in parents:
                last[parent] = position
        return last

    @cached_property
    def changes(self) -> Changes:
        """The changes of the commits that are no merges."""
        return self.all_changes.take(self.parent_counts[self.all_changes.positions] < 2)

    @cached_property
    def changes_and_moves(self) -> Changes:
        """Those, and the paths that each merge adds and deletes."""
        every = self.all_changes
        return every.take((self.parent_counts[every.positions] < 2) | (every.status != b"M"))


def numbered_paths(new: pa.Array, old: pa.Array) -> tuple[list[bytes], np.ndarray, np.ndarray]:
    """The distinct paths, and the number among them of each new and each old one."""
    coded = pa.concat_arrays([new, old]).dictionary_encode()
    numbers = coded.indices.fill_null(NO_PATH).to_numpy().copy()
    return coded.dictionary.to_pylist(), numbers[: len(new)], numbers[len(new) :]


def from_records(commits: Sequence[Commit]) -> Commits:
    """The columns of commits that were read one by one."""
    rows = [change for commit in commits for change in commit.changes]
    paths, new_paths, old_paths = numbered_paths(
        pa.array([row.path for row in rows], pa.large_binary()),
        pa.array([row.old_path for row in rows], pa.large_binary()),
    )
    sizes = np.array([len(commit.changes) for commit in commits], "int64")
    changes = Changes(
        positions=np.repeat(np.arange(len(commits)), sizes),
        status=np.array([row.status for row in rows], "S1"),
        path=new_paths,
        old_path=old_paths,
        kind=np.array([KINDS.index(row.kind) for row in rows], "int8"),
        edited=np.array([row.edited for row in rows], bool),
        added=_line_counts([row.added for row in rows]),
        deleted=_line_counts([row.deleted for row in rows]),
        blob=np.zeros(len(rows), "S1"),
        old_blob=np.zeros(len(rows), "S1"),
        patch=np.full(len(rows), NO_PATCH),
    )
    seconds = ["NaT" if commit.time is None else commit.time for commit in commits]
    return Commits(
        hashes=[commit.hash for commit in commits],
        parents=[commit.parents for commit in commits],
        times=np.array(seconds, "datetime64[s]"),
        names=pa.array([commit.name for commit in commits], pa.large_string()),
        emails=pa.array([commit.email for commit in commits], pa.large_string()),
        messages=pa.array([commit.message for commit in commits], pa.large_string()),
        counts=np.ones(len(commits), bool),
        paths=paths,
        all_changes=changes,
    )


def _line_counts(counts: list[int | None]) -> np.ndarray:
    return np.array([UNKNOWN if count is None else count for count in counts], "int64")
