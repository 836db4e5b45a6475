"""Single commits and changes, as a log lists them."""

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
    """One commit."""

    hash: str
    parents: tuple[int, ...]  # positions in the list of commits, all earlier
    time: int | None
    name: str
    email: str
    message: str
    changes: list[Change]
