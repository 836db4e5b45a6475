"""A log's entries → changes, by following each path's size and fate, the oldest entry first.

A log shows no branches, so renames are followed in the log's order. Unless it was written with
``--summary``, it does not say which files were created, deleted or copied. Then a file counts as
deleted when a change removes all the lines that it was seen to gain, and ``a => b`` counts as a
copy when the same commit edits or renames ``a`` too.
"""

from __future__ import annotations

from typing import NamedTuple

from cochange.common.notes import note
from cochange.common.wording import counted
from cochange.mining.identity.copies import is_real_copy
from cochange.mining.logfile import Entry, old_and_new
from cochange.mining.records import Change
from cochange.mining.standing import Standing

Place = tuple[int, int]  # a commit's position, and a change's among those of the commit


class Copy(NamedTuple):
    """A copy that inherits from its source."""

    place: Place
    source_place: Place  # of an earlier change of the source
    share: float  # of the source's lines, those that the copy kept


class _Line(NamedTuple):
    """One line of ``--numstat``."""

    added: int | None
    deleted: int | None
    old_path: bytes | None
    path: bytes
    stated: str  # its status by ``--summary``, or ""


class _Known(NamedTuple):
    """What is known of the file at a path."""

    size: int | None = None  # in lines
    last_change: Place | None = None


class Replay:
    """Follows the paths and sizes of files through a log."""

    def __init__(self, *, summarised: bool) -> None:
        self.copies: list[Copy] = []
        self._summarised = summarised
        self._known: dict[bytes, _Known] = {}
        self._vacant: set[bytes] = set()
        self._moved_to: dict[bytes, bytes] = {}
        self._binary: set[bytes] = set()
        self._never_created: set[bytes] = set()
        self._edited_after_moving: set[bytes] = set()

    def changes(self, entry: Entry, position: int) -> list[Change]:
        """The changes of the next entry."""
        lines = [
            _Line(added, deleted, *old_and_new(printed), entry.statuses.get(printed, ""))
            for added, deleted, printed in entry.files
        ]
        # Each line describes a difference from the parent, so look at all sources before any moves.
        sources = {
            line.old_path: self._known.get(self._home(line.old_path), _Known())
            for line in lines
            if line.old_path
        }
        copies = self._copies_among(lines) if sources else set()
        for offset, line in enumerate(lines):
            if line.old_path and offset not in copies:
                self._known.setdefault(line.old_path, _Known())
                self._moved_to[line.old_path] = line.path
                self._vacant.add(line.old_path)
        changes = []
        for offset, line in enumerate(lines):
            place = (position, offset)
            if not line.old_path:
                change = self._plain(line, place)
            elif offset in copies:
                change = self._copy(line, line.old_path, sources[line.old_path], place)
            else:
                self._arrive(line.path, sources[line.old_path].size)
                self._resize(line, place)
                change = _change("R", line)
            if change.kind == "binary":
                self._binary.add(line.path)
            changes.append(change)
        return changes

    def _copies_among(self, lines: list[_Line]) -> set[int]:
        if self._summarised:
            return {offset for offset, line in enumerate(lines) if line.stated == "C"}
        edited = {line.path for line in lines if not line.old_path}
        last_use = {line.old_path: offset for offset, line in enumerate(lines)}
        return {
            offset
            for offset, line in enumerate(lines)
            if line.old_path and (line.old_path in edited or last_use[line.old_path] != offset)
        }

    def _plain(self, line: _Line, place: Place) -> Change:
        """A change that names one path."""
        path = line.path
        is_free = path not in self._known or path in self._vacant
        if self._summarised:
            status = line.stated or "M"
        else:
            status = "A" if is_free and not line.deleted else "M"
        if path in self._moved_to and not self._summarised:
            self._edited_after_moving.add(path)
        if status == "A":
            self._arrive(path, size=0)
        elif path not in self._known:
            self._never_created.add(path)
        size = self._resize(line, place)
        is_emptied = line.deleted and not line.added and size == 0
        if not self._summarised and status == "M" and is_emptied:
            status = "D"
        if status == "D":
            self._vacant.add(path)
        if status == "A" and not is_free:  # two branches added it, and it is one file
            return _change("M", line)._replace(edited=True)
        return _change(status, line)

    def _copy(self, line: _Line, source_path: bytes, source: _Known, place: Place) -> Change:
        """A new file, whose counts the log gives against its source."""
        self._arrive(line.path, source.size)
        size = self._resize(line, place)
        if source.size and source.last_change and line.deleted is not None:
            kept = source.size - line.deleted
            share = kept / source.size
            if is_real_copy(line.path, source_path, lines=kept, share=share):
                self.copies.append(Copy(place, source.last_change, share))
        change = _change("A", line._replace(old_path=None))
        if size is None or size < 0:
            return change._replace(added=None, deleted=None)
        return change._replace(added=size, deleted=0)

    def _arrive(self, path: bytes, size: int | None) -> None:
        self._vacant.discard(path)
        self._moved_to.pop(path, None)
        self._known[path] = _Known(size)

    def _home(self, path: bytes) -> bytes:
        """Where the file is now. An edit can be on a branch that had not seen a rename."""
        for _ in self._moved_to:
            if path not in self._moved_to:
                break
            path = self._moved_to[path]
        return path

    def _resize(self, line: _Line, place: Place) -> int | None:
        """Apply a line to the size of its file, and return the new size."""
        path = self._home(line.path)
        size = self._known.get(path, _Known()).size
        if size is None or line.added is None or line.deleted is None:
            size = None
        else:
            size += line.added - line.deleted
        self._known[path] = _Known(size, place)
        return size

    def standing(self) -> dict[bytes, Standing]:
        """What is known of each path after the entries so far."""
        return {
            path: Standing(
                kind="binary" if path in self._binary else "text",
                lines=None if size is None or size < 0 else size,
            )
            for path, (size, _) in self._known.items()
        }

    def note_guesses(self) -> None:
        """Say what had to be guessed."""
        guessed = "Sizes" if self._summarised else "Sizes, new files and deletions"
        note(
            f"{guessed} are inferred from the log's line counts, and renames are followed in the "
            "log's order. A log does not show that a file was split from another."
        )
        if self._never_created:
            note(
                f"The log changes {counted(len(self._never_created), 'file')} that it never "
                "creates, so it may hold only part of the history. Their sizes are unknown."
            )
        if self._edited_after_moving:
            note(
                f"The log uses the old name of {counted(len(self._edited_after_moving), 'file')} "
                "after a rename. Write it with git log --summary, which tells renames from copies."
            )


def _change(status: str, line: _Line) -> Change:
    is_binary = line.added is None
    edited = bool(line.added or line.deleted) or status in "AD" or (is_binary and status != "R")
    return Change(
        status=status,
        path=line.path,
        old_path=line.old_path,
        kind="binary" if is_binary else "text",
        edited=edited,
        added=line.added,
        deleted=line.deleted,
    )
