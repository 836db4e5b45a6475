"""What the readers of git and of logs hand over, before files and people are identified."""

from __future__ import annotations

from typing import NamedTuple


class Change(NamedTuple):
    """One path in one commit."""

    status: str  # A, M, D or R
    path: bytes
    old_path: bytes | None = None
    kind: str = "text"
    edited: bool = True
    added: int | None = None
    deleted: int | None = None
    blob: bytes = b""  # the contents after and before it, if it was read with line counts
    old_blob: bytes = b""


class Commit(NamedTuple):
    """One commit. A merge's changes are only its adds and deletes against its first parent."""

    hash: str
    parents: tuple[int, ...]  # positions in the list of commits, all earlier
    time: int | None
    name: str
    email: str
    message: str
    changes: list[Change]
    counts: bool = True  # false at a shallow clone's boundary, where changes only list the files

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


class Standing(NamedTuple):
    """A file at the revision."""

    kind: str = "text"
    lines: int | None = None
    marked: str = ""
