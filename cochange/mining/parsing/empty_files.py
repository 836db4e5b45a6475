"""Renames of empty files, which git is told not to look for: any two would pass for one.

An empty file, such as ``__init__.py``, is renamed only if a folder above it moves too.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cochange.mining.columns import Changes


def with_moved_empties(changes: Changes, paths: list[bytes], empty_blob: bytes) -> Changes:
    """The changes, with one rename for the deletion and the addition of each moved empty file."""
    is_gone = (changes.status == b"D") & (changes.old_blob == empty_blob)
    has_come = (changes.status == b"A") & (changes.blob == empty_blob)
    status, old_path, edited = changes.status.copy(), changes.old_path.copy(), changes.edited.copy()
    kept = np.ones(len(changes), bool)
    for position in np.intersect1d(changes.positions[is_gone], changes.positions[has_come]):
        rows = np.arange(*changes.positions.searchsorted([position, position + 1]))
        gone = {paths[changes.path[row]]: row for row in rows[is_gone[rows]]}
        come = {paths[changes.path[row]]: row for row in rows[has_come[rows]]}
        renames = [
            (paths[changes.old_path[row]], paths[changes.path[row]])
            for row in rows[changes.status[rows] == b"R"]
        ]
        for new, old in _old_paths(_moved_folders(renames), set(gone), set(come)).items():
            status[come[new]] = b"R"
            old_path[come[new]] = changes.path[gone[old]]
            edited[come[new]] = False
            kept[gone[old]] = False
    if kept.all():
        return changes
    return replace(changes, status=status, old_path=old_path, edited=edited).take(kept)


def _moved_folders(renames: Iterable[tuple[bytes, bytes]]) -> set[tuple[bytes, bytes]]:
    """(old, new) for each folder that a rename may have moved. A folder is "" or ends in "/"."""
    moves = set()
    for old, new in renames:
        while old and new:
            old, old_slash, old_name = old.rpartition(b"/")
            new, new_slash, new_name = new.rpartition(b"/")
            if old_name != new_name:
                break
            moves.add((old + old_slash, new + new_slash))
    return moves


def _old_paths(
    moves: set[tuple[bytes, bytes]], gone: set[bytes], come: set[bytes]
) -> dict[bytes, bytes]:
    """New path → old path, for the files that came with one of the folders."""
    old_paths: dict[bytes, bytes] = {}
    for old_folder, new_folder in sorted(moves, reverse=True):
        for path in sorted(gone):
            moved = new_folder + path.removeprefix(old_folder)
            if path.startswith(old_folder) and moved in come and moved not in old_paths:
                old_paths[moved] = path
                gone.remove(path)
    return old_paths
