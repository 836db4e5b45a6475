"""Reading a saved ``git log --numstat``: git's default form, and the two that code-maat reads."""

from __future__ import annotations

import codecs
import datetime as dt
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.textfiles import mixed_lines, open_text
from cochange.common.wording import counted

_HASH = "[0-9a-f]{4,64}"
_DAY = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?: ?[+-]\d\d:?\d\d|Z)?)?"
_DEFAULT = re.compile(rf"commit ({_HASH})((?: {_HASH})*)(?:\s+\S+)??(?: \(.*\))?")
_GRAPH_START = re.compile(rf"[|/\\_ ]*\*[-.|/\\_ ]* (?=commit {_HASH})")
_RAW_AUTHOR = re.compile(r"author (.*) <(.*)> (\d+ [+-]\d+)")
_COPY = re.compile(r" copy (.+) \(\d+%\)")
_GIT2 = re.compile(rf"'?--({_HASH})--({_DAY})--(.*?)(?:--(.*))?")
_GIT = re.compile(rf"'?\[({_HASH})\] (.*?) ({_DAY})(?: (.*))?")
_NUMSTAT = re.compile(r"(\d{1,9}|-)(?:\t| +)(\d{1,9}|-)(?:\t| +)(.+)")
_SUMMARY = re.compile(r" (create|delete) mode \d+ (.+)")
_OTHER = re.compile(  # what git may also print, and we have no use for
    r"\s*|(?:Commit|CommitDate|Notes.*|gpg|Reflog.*):.*| (?:rename|copy|rewrite|mode change) .*"
    r"|:+\d{6} .*| .* \| +(?:\d|Bin).*| \d+ files? changed.*|```.*|---"
    r"|(?:tree|committer|gpgsig|mergetag|encoding) .*"
)
_BRACED_RENAME = re.compile(r"(.*/|)\{(.*) => (.*)\}(/.*|)")  # src/{old => new}/file.py
_MOST_LINES_BEFORE_A_COMMIT = 1000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_GIT_DATES = ("%a %b %d %H:%M:%S %Y %z", "%a, %d %b %Y %H:%M:%S %z", "%a %b %d %H:%M:%S %Y")


@dataclass
class Entry:
    """One commit as a log shows it."""

    hash: str
    name: str = ""
    email: str = ""
    date: str = ""
    parents: list[str] = field(default_factory=list)  # as far as the log names them
    message: list[str] = field(default_factory=list)
    # Lines added, lines deleted, and the path as printed.
    files: list[tuple[int | None, int | None, str]] = field(default_factory=list)
    statuses: dict[str, str] = field(default_factory=dict)  # A, C (a copy) or D, by printed path

    @property
    def merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def moment(self) -> dt.datetime | None:
        """The date in the author's zone, or in UTC if the log gives none. None if unreadable."""
        moment = _parse_date(self.date)
        if moment is None or moment.tzinfo:
            return moment
        return moment.replace(tzinfo=dt.UTC)


def _parse_date(text: str) -> dt.datetime | None:
    with suppress(ValueError):
        return dt.datetime.fromisoformat(text)
    for form in _GIT_DATES:
        with suppress(ValueError):
            return dt.datetime.strptime(text, form)
    raw = re.fullmatch(r"(\d{9,11})(?: [+-]\d+)?", text)
    return dt.datetime.fromtimestamp(int(raw[1]), dt.UTC) if raw else None


def _start(line: str) -> Entry | None:
    """The entry that the line opens, if it opens one."""
    if found := _DEFAULT.fullmatch(line):
        return Entry(found[1], parents=found[2].split())
    if line.startswith("'"):  # cmd.exe passes the quotes on to git
        line = line.removesuffix("'")
    if found := _GIT2.fullmatch(line):
        return Entry(found[1], name=found[3], date=found[2], message=[found[4] or ""])
    if found := _GIT.fullmatch(line):
        return Entry(found[1], name=found[2], date=found[3], message=[found[4] or ""])
    return None


def _extend(entry: Entry, line: str) -> bool:
    """Add what the line says to the entry. Return whether the line was understood."""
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
        entry.parents = value.split()
    elif line.startswith("parent "):
        parent = line.removeprefix("parent ")
        if not any(parent.startswith(known) for known in entry.parents):
            entry.parents.append(parent)
    elif found := _RAW_AUTHOR.fullmatch(line):
        entry.name, entry.email, entry.date = found.groups()
    elif found := _COPY.fullmatch(line):
        entry.statuses[found[1]] = "C"
    elif found := _SUMMARY.fullmatch(line):
        entry.statuses[found[2]] = "A" if found[1] == "create" else "D"
    else:
        return bool(_OTHER.fullmatch(line))
    return True


def _plain_lines(stream: Iterable[str]) -> Iterator[str]:
    """Each line without colours, and without the drawing that ``--graph`` puts before it."""
    margin = 0  # git keeps it the same for all lines of a commit
    for raw in stream:
        line = (_COLOUR.sub("", raw) if "\x1b" in raw else raw).rstrip()
        # Without a drawing, an indented line is a message's, and may quote one.
        may_be_drawn = margin or not line.startswith(" ")
        if (
            may_be_drawn
            and (drawing := _GRAPH_START.match(line))
            and drawing[0].find("*") <= margin
        ):
            margin = drawing.end()
        elif margin and not line.strip("|/\\_ "):
            line = ""
        yield line[margin:]


def read_log(path: str | os.PathLike[str]) -> list[Entry]:
    """A log's commits in the log's order."""
    entries: list[Entry] = []
    unread = first_unread = 0
    in_patch = False  # `git log -p` prints one after a commit's counts
    with open_text(path) as stream:
        for number, line in enumerate(_plain_lines(mixed_lines(stream)), 1):
            if entry := _start(line):
                entries.append(entry)
                in_patch = False
                continue
            if in_patch or (entries and line.startswith("diff --")):
                in_patch = True
                continue
            understood = _extend(entries[-1], line) if entries else _OTHER.fullmatch(line)
            if not understood:
                unread += 1
                first_unread = first_unread or number
            if not entries and number > _MOST_LINES_BEFORE_A_COMMIT:
                break
    if not any(entry.files for entry in entries):
        lack = "lists no files" if entries else "is not a repository, a saved history or a git log"
        raise CochangeError(
            f"{os.fspath(path)} {lack}. Write a log with: git log --numstat --summary > history.log"
        )
    if unread:
        note(
            f"Passed over {counted(unread, 'line')} of the log that could not be read; "
            f"the first is line {first_unread}."
        )
    return entries


def unquoted(path: str) -> bytes:
    """A path's bytes. git prints an unusual one in quotes, with C's escapes."""
    if len(path) > 1 and path[0] == path[-1] == '"':
        try:
            return codecs.decode(path[1:-1].encode(), "unicode_escape").encode("latin-1")
        except UnicodeError:
            pass
    return path.encode()


def old_and_new(printed: str) -> tuple[bytes | None, bytes]:
    """The two paths of a printed rename, or else None and the one path."""
    if " => " not in printed:
        return None, unquoted(printed)
    if found := _BRACED_RENAME.fullmatch(printed):
        before, old, new, after = found.groups()
        old = f"{before}{old}{after}".replace("//", "/").lstrip("/")
        new = f"{before}{new}{after}".replace("//", "/").lstrip("/")
    else:
        old, new = printed.split(" => ", 1)
    return unquoted(old), unquoted(new)
