"""A saved ``git log --numstat``: git's default form, and the two that code-maat reads.

A log shows no branches, so renames are followed in the log's order. Unless it was written with ``--summary``, it shows
no deletions either: a file counts as deleted when a change removes all the lines that it was seen to gain.
"""

from __future__ import annotations

import codecs
import datetime as dt
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from cochange.common.errors import CochangeError, counted
from cochange.common.textfiles import open_text
from cochange.mining.git.repository import decode
from cochange.mining.identity.lineage import trace
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.records import Change, Commit, Standing

if TYPE_CHECKING:
    from cochange.history import History

_HASH = "[0-9a-f]{4,64}"
_DAY = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?: ?[+-]\d\d:?\d\d|Z)?)?"
_DEFAULT = re.compile(rf"commit ({_HASH})(?: \(.*\))?")
_GIT2 = re.compile(rf"'?--({_HASH})--({_DAY})--(.*?)(?:--(.*))?")
_GIT = re.compile(rf"'?\[({_HASH})\] (.*?) ({_DAY})(?: (.*))?")
_NUMSTAT = re.compile(r"(\d{1,9}|-)(?:\t| +)(\d{1,9}|-)(?:\t| +)(.+)")
_SUMMARY = re.compile(r" (create|delete) mode \d+ (.+)")
_OTHER = re.compile(
    r"\s*|(?:Commit|CommitDate|Notes.*|gpg|Reflog.*):.*| (?:rename|copy|rewrite|mode change) .*|:\d{6} .*"
    r"| .* \| +(?:\d|Bin).*| \d+ files? changed.*|```.*"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_GIT_DATES = ("%a %b %d %H:%M:%S %Y %z", "%a, %d %b %Y %H:%M:%S %z", "%a %b %d %H:%M:%S %Y")


@dataclass
class Entry:
    """One commit as a log shows it."""

    hash: str
    name: str = ""
    email: str = ""
    date: str = ""
    merge: bool = False
    message: list[str] = field(default_factory=list)
    files: list[tuple[int | None, int | None, str]] = field(
        default_factory=list
    )  # added, deleted, path as printed
    statuses: dict[str, str] = field(default_factory=dict)

    @property
    def moment(self) -> dt.datetime | None:
        """The date in the author's zone, or in UTC if the log gives none. None if it cannot be read."""
        for form in (None, *_GIT_DATES):
            try:
                moment = (
                    dt.datetime.strptime(self.date, form)
                    if form
                    else dt.datetime.fromisoformat(self.date)
                )
                return moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)
            except ValueError:
                continue
        raw = re.fullmatch(r"(\d{9,11})(?: [+-]\d+)?", self.date)
        return dt.datetime.fromtimestamp(int(raw[1]), dt.UTC) if raw else None


def _start(line: str) -> Entry | None:
    if found := _DEFAULT.fullmatch(line):
        return Entry(found[1])
    line = (
        line.removesuffix("'") if line.startswith("'") else line
    )  # cmd.exe passes the quotes on to git
    if found := _GIT2.fullmatch(line):
        return Entry(found[1], name=found[3], date=found[2], message=[found[4] or ""])
    if found := _GIT.fullmatch(line):
        return Entry(found[1], name=found[2], date=found[3], message=[found[4] or ""])
    return None


def _extend(entry: Entry, line: str) -> bool:
    key, _, value = line.partition(":")
    if line.startswith("    "):
        entry.message.append(line[4:])
    elif found := _NUMSTAT.fullmatch(line):
        added, deleted = (None if count == "-" else int(count) for count in found.group(1, 2))
        entry.files.append((added, deleted, found[3]))
    elif key == "Author":
        name, _, email = value.partition("<")
        entry.name, entry.email = name.strip(), email.rstrip("> ")
    elif key in ("Date", "AuthorDate"):
        entry.date = value.strip()
    elif key == "Merge":
        entry.merge = True
    elif found := _SUMMARY.fullmatch(line):
        entry.statuses[found[2]] = "A" if found[1] == "create" else "D"
    else:
        return bool(_OTHER.fullmatch(line))
    return True


def read_log(path: str | os.PathLike[str]) -> tuple[list[Entry], list[str]]:
    """A log's commits in the log's order, and notes on what could not be read."""
    entries: list[Entry] = []
    unread, first = 0, 0
    with open_text(path) as stream:
        for number, raw in enumerate(stream, 1):
            line = (_COLOUR.sub("", raw) if "\x1b" in raw else raw).rstrip()
            if entry := _start(line):
                entries.append(entry)
            elif not (_extend(entries[-1], line) if entries else _OTHER.fullmatch(line)):
                unread, first = unread + 1, first or number
            if not entries and number > 1000:
                break
    if not any(entry.files for entry in entries):
        lack = "lists no files" if entries else "is not a repository, a saved history or a git log"
        raise CochangeError(
            f"{os.fspath(path)} {lack}. Write a log with: git log --numstat --summary > history.log"
        )
    note = f"Passed over {counted(unread, 'line')} of the log that could not be read; the first is line {first}."
    return entries, [note] if unread else []


def unquoted(path: str) -> bytes:
    """A path's bytes. git prints an unusual one in quotes, with C's escapes."""
    if len(path) > 1 and path[0] == path[-1] == '"':
        try:
            return codecs.decode(path[1:-1].encode(), "unicode_escape").encode("latin-1")
        except UnicodeError:
            pass
    return path.encode()


def _old_and_new(printed: str) -> tuple[bytes | None, bytes]:
    if " => " not in printed:
        return None, unquoted(printed)
    if found := re.fullmatch(r"(.*/|)\{(.*) => (.*)\}(/.*|)", printed):
        old, new = (
            f"{found[1]}{part}{found[4]}".replace("//", "/").lstrip("/")
            for part in found.group(2, 3)
        )
    else:
        old, new = printed.split(" => ", 1)
    return unquoted(old), unquoted(new)


def _commits(entries: list[Entry]) -> tuple[list[Commit], dict[bytes, int | None]]:
    """The entries as a straight line of commits, and each path's lines at the end, where they can be told."""
    summarised = any(entry.statuses for entry in entries)
    sizes: dict[bytes, int | None] = {}
    gone: set[bytes] = set()
    moved: dict[bytes, bytes] = {}
    commits: list[Commit] = []
    for entry in entries:
        changes = []
        for added, deleted, printed in [] if entry.merge else entry.files:
            old, path = _old_and_new(printed)
            fresh = (path not in sizes or path in gone) and not deleted
            status = (
                "R"
                if old
                else entry.statuses.get(printed, "M")
                if summarised
                else "A"
                if fresh
                else "M"
            )
            if old:
                sizes[path], moved[old] = sizes.get(old), path
                sizes.setdefault(old, None)
                gone.add(old)
            if status in "AR":
                gone.discard(path)
                moved.pop(path, None)
            home, hops = path, 0
            while home in moved and hops < len(
                moved
            ):  # an edit on a branch that had not seen the rename
                home, hops = moved[home], hops + 1
            before = 0 if status == "A" else sizes.get(home)
            sizes[home] = (
                None
                if before is None or added is None or deleted is None
                else before + added - deleted
            )
            if not summarised and status == "M" and deleted and not added and sizes[home] == 0:
                status = "D"
            if status == "D":
                gone.add(path)
            edited = bool(added or deleted) or status in "AD" or (added is None and not old)
            changes.append(
                Change(
                    status, path, old, "binary" if added is None else "text", edited, added, deleted
                )
            )
        moment = entry.moment
        time = None if moment is None else int(moment.timestamp())
        parents = (len(commits) - 1,) if commits else ()
        commits.append(
            Commit(
                entry.hash,
                parents,
                time,
                entry.name,
                entry.email,
                "\n".join(entry.message),
                changes,
            )
        )
    return commits, sizes


def log_history(path: Path, mailmap: Mailmap, *, merge_aliases: bool) -> History:
    """The History that a saved log tells."""
    from cochange.history import Provenance, Source
    from cochange.mining.assembly import assemble, with_files

    listed, notes = read_log(path)
    entries = list({entry.hash: entry for entry in listed}.values())
    if repeats := len(listed) - len(entries):
        notes.append(f"The log repeats {counted(repeats, 'commit')}; each counts once.")
    first, last = entries[0].moment, entries[-1].moment
    if not (first and last and first < last):  # git writes the newest first, unless told --reverse
        entries.reverse()
    commits, sizes = _commits(entries)
    binary = {
        change.path for commit in commits for change in commit.changes if change.kind == "binary"
    }
    standing = {
        name: Standing(
            "binary" if name in binary else "text", size if size is not None and size >= 0 else None
        )
        for name, size in sizes.items()
    }
    guessed = (
        "Sizes" if any(entry.statuses for entry in entries) else "Sizes, new files and deletions"
    )
    notes.append(
        f"{guessed} are inferred from the log's line counts, and renames are followed in the log's order."
    )
    name = decode(os.fsencode(path.name)).removesuffix(".gz").rsplit(".", 1)[0] or "log"
    history = assemble(
        commits,
        Provenance((Source(name),), tuple(notes)),
        mailmap=mailmap,
        merge_aliases=merge_aliases,
        merges={position for position, entry in enumerate(entries) if entry.merge},
    )
    return with_files(history, commits, trace(commits, lambda merge, parent: {}), standing)
