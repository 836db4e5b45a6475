"""The lines that some commits removed and added."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cochange.git.repository import Objects, decode
from cochange.git.shards import diff_trees

_FLAGS = ("--patch", "--unified=0", "--no-renames", "--no-ext-diff", "--no-textconv")
_RAW_ENTRY = re.compile(rb":\d{6} \d{6} ([0-9a-f]+) ([0-9a-f]+) [A-Z]\d*\0([^\0]*)\0")
_REMOVED = re.compile(rb"\n-([^\n]*)")
_ADDED = re.compile(rb"\n\+([^\n]*)")


class Patch(NamedTuple):
    """What one commit did to one file. A binary file has no lines."""

    path: str
    old_blob: bytes
    new_blob: bytes
    removed: list[bytes]
    added: list[bytes]


def _patches(answer: bytes) -> list[Patch]:
    """A commit's patches; none if they cannot be paired with its files, as when a type changes."""
    listing, *diffs = re.split(rb"(?:\0|\n)diff --git ", answer)
    entries = _RAW_ENTRY.findall(listing + b"\0")
    if len(entries) != len(diffs):
        return []
    patches = []
    for (old_blob, new_blob, path), diff in zip(entries, diffs, strict=True):
        _, _, hunks = diff.partition(b"\n@@ ")
        removed, added = _REMOVED.findall(hunks), _ADDED.findall(hunks)
        patches.append(Patch(decode(path), old_blob, new_blob, removed, added))
    return patches


def read_patches(objects: Objects, commits: Sequence[bytes]) -> dict[bytes, list[Patch]]:
    """Each commit's patches. git stops at a blob that the clone lacks, so some may be absent."""
    answers, _ = diff_trees(objects, commits, _FLAGS)
    return {commit: _patches(answer) for commit, answer in answers.items()}
