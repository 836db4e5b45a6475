"""One commit's raw diff → its changes.

With ``--raw -z``, git prints for each file a header ``:old_mode new_mode old_blob new_blob status``
and its path, or two paths for a rename. With ``--numstat``, the line counts of all files follow.
Every field ends with a NUL.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from cochange.common.errors import counted
from cochange.mining.git.repository import Objects
from cochange.mining.records import Change

RENAME_LIMIT = 3000
KINDS = {b"120000": "symlink", b"160000": "submodule"}

_STATUSES = {ord("A"): "A", ord("D"): "D", ord("R"): "R"}  # anything else is an edit
_BLOBS = re.compile(rb":(\d{6}) (\d{6}) ([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [A-Z]\d*\0")
_MODES_WITH_BLOBS = (b"10", b"12")  # files and links

# status, path, old path, kind, old blob, new blob. A plain tuple, as there is one for each change.
_Entry = tuple[str, bytes, bytes | None, str, bytes, bytes]


def blobs_in(diff: bytes) -> Iterator[bytes]:
    """Every blob that a diff compares."""
    for old_mode, new_mode, old, new in _BLOBS.findall(diff):
        if old_mode.startswith(_MODES_WITH_BLOBS):
            yield old
        if new_mode.startswith(_MODES_WITH_BLOBS):
            yield new


def listed_changes(diff: bytes) -> list[Change]:
    """A diff's changes as git lists them, without line counts."""
    entries, _ = _split(diff)
    return _without_counts(entries)


def _split(diff: bytes) -> tuple[list[_Entry], list[bytes]]:
    """The raw entries, and the fields that follow them."""
    fields = diff.lstrip(b"\n").split(b"\0")
    entries: list[_Entry] = []
    at = 0
    while fields[at][:1] == b":":
        old_mode, new_mode, old, new, letters = fields[at][1:].split(b" ")
        status = _STATUSES.get(letters[0], "M")
        kind = KINDS.get(old_mode if status == "D" else new_mode, "text")
        if status == "R":
            entries.append((status, fields[at + 2], fields[at + 1], kind, old, new))
            at += 3
        else:
            entries.append((status, fields[at + 1], None, kind, old, new))
            at += 2
    return entries, fields[at:]


def _without_counts(entries: list[_Entry]) -> list[Change]:
    return [
        Change(status, path, old_path, kind, old != new)
        for status, path, old_path, kind, old, new in entries
    ]


class DiffParser:
    """Parses the diffs of ordinary commits, and keeps count of what they leave unknown."""

    def __init__(self, objects: Objects, *, lines: bool) -> None:
        self._objects = objects
        self._lines = lines
        self._uncounted_changes = 0
        self._commits_lacking_contents = 0
        self._commits_over_limit = 0

    def changes(self, diff: bytes) -> list[Change]:
        """One commit's changes."""
        entries, counts = _split(diff)
        changes = self._with_counts(entries, counts) if self._lines else _without_counts(entries)
        if len(entries) < 2:
            return changes
        gone = {path: old for status, path, _, _, old, _ in entries if status == "D"}
        if not gone:
            return changes
        come = {path: new for status, path, _, _, _, new in entries if status == "A"}
        if not come:
            return changes
        if len(gone) * len(come) > RENAME_LIMIT**2:
            self._commits_over_limit += 1
        if not self._objects.missing.isdisjoint([*gone.values(), *come.values()]):
            self._commits_lacking_contents += 1
        empty = self._objects.empty_blob
        return _with_moved_empties(
            changes,
            gone={path for path, blob in gone.items() if blob == empty},
            come={path for path, blob in come.items() if blob == empty},
        )

    def _with_counts(self, entries: list[_Entry], counts: list[bytes]) -> list[Change]:
        missing = self._objects.missing
        changes = []
        at = 0
        for status, path, old_path, kind, old, new in entries:
            plus, minus, counted_path = (counts[at] or b"\t\t\t").split(b"\t", 2)
            if old_path and not counted_path:
                at += 3  # a rename's two paths follow as fields of their own
            elif not old_path and counted_path == path:
                at += 1
            else:  # git gives no counts where a stand-in makes both sides equal
                plus = minus = b"0"
            added = deleted = None
            if missing and old != new and (old in missing or new in missing):
                self._uncounted_changes += 1
            elif kind == "text" and plus == b"-":
                kind = "binary"
            elif kind == "text":
                added, deleted = int(plus), int(minus)
            edited = old != new
            changes.append(Change(status, path, old_path, kind, edited, added, deleted, new, old))
        return changes

    def notes(self) -> list[str]:
        """A sentence for each kind of thing that could not be read."""
        lacking = "the clone lacks the contents (it is partial or damaged)"
        too_many = f"over {RENAME_LIMIT:,} × {RENAME_LIMIT:,} files were added and deleted"
        notes = []
        if self._uncounted_changes:
            changes = counted(self._uncounted_changes, "change")
            notes.append(f"Line counts are unknown for {changes}: {lacking}.")
        for count, reason in [
            (self._commits_lacking_contents, lacking),
            (self._commits_over_limit, too_many),
        ]:
            if count:
                commits = counted(count, "commit")
                notes.append(f"In {commits}, a rename with edits may be missed: {reason}.")
        return notes


def _moved_folders(changes: list[Change]) -> set[tuple[bytes, bytes]]:
    """(old, new) for each folder that a rename may have moved. A folder is "" or ends in "/"."""
    moves = set()
    for change in changes:
        old, new = change.old_path, change.path
        while old and new:
            old, old_slash, old_name = old.rpartition(b"/")
            new, new_slash, new_name = new.rpartition(b"/")
            if old_name != new_name:
                break
            moves.add((old + old_slash, new + new_slash))
    return moves


def _with_moved_empties(
    changes: list[Change], *, gone: set[bytes], come: set[bytes]
) -> list[Change]:
    """An empty file, such as ``__init__.py``, is renamed only if a folder above it moves too."""
    if not gone or not come:
        return changes
    old_paths: dict[bytes, bytes] = {}
    for old_folder, new_folder in sorted(_moved_folders(changes), reverse=True):
        for path in sorted(gone):
            moved = new_folder + path.removeprefix(old_folder)
            if path.startswith(old_folder) and moved in come and moved not in old_paths:
                old_paths[moved] = path
                gone.remove(path)
    departed = set(old_paths.values())
    return [
        change._replace(status="R", old_path=old_paths[change.path], edited=False)
        if change.path in old_paths
        else change
        for change in changes
        if change.path not in departed
    ]
