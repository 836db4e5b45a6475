"""The History that a saved log tells.

A log shows no branches, so renames are followed in the log's order. Unless it was written with
``--summary``, it shows no deletions either: a file counts as deleted when a change removes all the
lines that it was seen to gain.
"""

from __future__ import annotations

import os
from pathlib import Path

from cochange.common.errors import counted
from cochange.history import History, Provenance, Source
from cochange.mining.assembly import assemble, with_files
from cochange.mining.git.repository import decode
from cochange.mining.identity.lineage import trace
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.logfile import Entry, old_and_new, read_log
from cochange.mining.records import Change, Commit, Standing


class _Replay:
    """Follows the paths and sizes of files through a log's entries, the oldest first."""

    def __init__(self, *, summarised: bool) -> None:
        self._summarised = summarised  # the log says which files were created and deleted
        self._sizes: dict[bytes, int | None] = {}  # in lines; None where it cannot be told
        self._vacant: set[bytes] = set()
        self._moved_to: dict[bytes, bytes] = {}
        self._binary: set[bytes] = set()

    def changes(self, entry: Entry) -> list[Change]:
        """The changes of the next entry."""
        if entry.merge:
            return []
        return [self._change(entry, *file) for file in entry.files]

    def _change(self, entry: Entry, added: int | None, deleted: int | None, printed: str) -> Change:
        old_path, path = old_and_new(printed)
        if old_path:
            status = "R"
            self._move(old_path, path)
        elif self._summarised:
            status = entry.statuses.get(printed, "M")
        else:
            is_free = path not in self._sizes or path in self._vacant
            status = "A" if is_free and not deleted else "M"
        if status in "AR":
            self._vacant.discard(path)
            self._moved_to.pop(path, None)
        if status == "A":
            self._sizes[path] = 0
        size = self._resize(path, added, deleted)
        emptied = deleted and not added and size == 0
        if not self._summarised and status == "M" and emptied:
            status = "D"
        if status == "D":
            self._vacant.add(path)
        is_binary = added is None
        if is_binary:
            self._binary.add(path)
        edited = bool(added or deleted) or status in "AD" or (is_binary and not old_path)
        kind = "binary" if is_binary else "text"
        return Change(status, path, old_path, kind, edited=edited, added=added, deleted=deleted)

    def _move(self, old_path: bytes, path: bytes) -> None:
        self._sizes[path] = self._sizes.setdefault(old_path, None)
        self._moved_to[old_path] = path
        self._vacant.add(old_path)

    def _resize(self, path: bytes, added: int | None, deleted: int | None) -> int | None:
        """Apply an edit to the size of the file, and return the new size."""
        for _ in self._moved_to:  # the edit may be on a branch that had not seen a rename
            if path not in self._moved_to:
                break
            path = self._moved_to[path]
        size = self._sizes.get(path)
        if size is None or added is None or deleted is None:
            self._sizes[path] = None
        else:
            self._sizes[path] = size + added - deleted
        return self._sizes[path]

    def standing(self) -> dict[bytes, Standing]:
        """What is known of each path after the entries so far."""
        return {
            path: Standing(
                kind="binary" if path in self._binary else "text",
                lines=None if size is None or size < 0 else size,
            )
            for path, size in self._sizes.items()
        }


def _oldest_first(entries: list[Entry]) -> list[Entry]:
    """git writes the newest first, unless it was told --reverse."""
    first, last = entries[0].moment, entries[-1].moment
    return entries if first and last and first < last else entries[::-1]


def _commit(entry: Entry, position: int, changes: list[Change]) -> Commit:
    moment = entry.moment
    return Commit(
        hash=entry.hash,
        parents=(position - 1,) if position else (),
        time=None if moment is None else int(moment.timestamp()),
        name=entry.name,
        email=entry.email,
        message="\n".join(entry.message),
        changes=changes,
    )


def log_history(path: Path, mailmap: Mailmap, *, merge_aliases: bool) -> History:
    """The History that a saved log tells."""
    listed, notes = read_log(path)
    entries = _oldest_first(list({entry.hash: entry for entry in listed}.values()))
    if repeats := len(listed) - len(entries):
        notes.append(f"The log repeats {counted(repeats, 'commit')}; each counts once.")
    summarised = any(entry.statuses for entry in entries)
    guessed = "Sizes" if summarised else "Sizes, new files and deletions"
    notes.append(
        f"{guessed} are inferred from the log's line counts, "
        "and renames are followed in the log's order."
    )
    replay = _Replay(summarised=summarised)
    commits = [
        _commit(entry, position, replay.changes(entry)) for position, entry in enumerate(entries)
    ]
    name = decode(os.fsencode(path.name)).removesuffix(".gz").rsplit(".", 1)[0] or "log"
    history = assemble(
        commits,
        Provenance((Source(name),), tuple(notes)),
        mailmap=mailmap,
        merge_aliases=merge_aliases,
        merges={position for position, entry in enumerate(entries) if entry.merge},
    )
    lineage = trace(commits, renames=lambda merge, parent: {})
    return with_files(history, commits, lineage, replay.standing())
