"""What the readers of git and of saved logs hand over, before files have identities and people have names."""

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


class Commit(NamedTuple):
    """One commit. A merge's changes are only the paths that it adds and deletes against its first parent."""

    hash: str
    parents: tuple[int, ...]  # positions in the list of commits, all earlier
    time: int | None
    name: str
    email: str
    message: str
    changes: list[Change]
    counts: bool = (
        True  # false where the changes only say which files exist: at a shallow clone's boundary
    )


class Standing(NamedTuple):
    """A file at the revision."""

    kind: str = "text"
    lines: int | None = None
    marked: str = ""
