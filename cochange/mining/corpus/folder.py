"""A corpus on disk: a history for each repository, summary.csv, and a journal to resume from.

The journal is JSON lines: the format and the options, then one line for each outcome, added after
its history is in place. A line that an interruption cut off is passed over, and its repository is
mined again.
"""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.output import atomic_file, write_text
from cochange.common.schemas import make_table
from cochange.common.tables import write_table
from cochange.common.wording import worded
from cochange.git.remote import name_of
from cochange.history import TIME
from cochange.mining.corpus.job import Cells, Outcome

FORMAT = "cochange-corpus"
VERSION = 1
JOURNAL = ".cochange-corpus.jsonl"
SUMMARY = {
    "source": "str",
    "status": "str",  # ok or failed
    "commits": "Int64",
    "files": "Int64",
    "authors": "Int64",
    "first_commit": TIME,
    "last_commit": TIME,
    "revision": "str",
    "file": "str",  # the saved history, inside the folder
    "reason": "str",  # why it failed, or could not be brought up to date
    "notes": "str",  # what could not be read
}


def file_name(source: str) -> str:
    """A name that any file system takes, and that no other source has."""
    name = name_of(source.partition("#")[0].replace("\\", "/")).removesuffix(".cochange")
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:60] or "repository"
    checksum = hashlib.sha256(source.encode(errors="backslashreplace")).hexdigest()[:10]
    return f"{readable}-{checksum}.cochange"


def _entries(journal: Path) -> list[Cells]:
    entries = []
    for line in journal.read_bytes().splitlines():
        with suppress(ValueError):
            entries.append(json.loads(line))
    return [entry for entry in entries if isinstance(entry, dict)]


def _choice(name: str, value: bool) -> str:
    flag, is_given = ("--no-lines", not value) if name == "lines" else (f"--{name}", value)
    command = f"{'with' if is_given else 'without'} {flag}"
    return worded(command=command, python=f"with {name}={value}")


class CorpusFolder:
    """A new, an empty or an earlier corpus's folder.

    ``spared`` is a file that may lie in it, such as the list of sources.
    """

    def __init__(self, folder: Path, options: dict[str, bool], spared: Path | None) -> None:
        self.folder = folder
        self.kept = 0  # how many histories this run has left as they were
        self._journal = folder / JOURNAL
        self._check_place(spared)
        if not self._journal.exists():
            write_text(self._journal, json.dumps({"format": FORMAT, "version": VERSION, **options}))
        header, *entries = _entries(self._journal) or [{}]
        self._check_header(header, options)
        self._outcomes = {entry.get("source"): entry for entry in entries}

    def _check_place(self, spared: Path | None) -> None:
        """Refuse a place where the corpus would overwrite or mix with the user's files."""
        folder = self.folder
        if folder.exists() and not folder.is_dir():
            raise CochangeError(
                f"Cannot write a folder at {folder}: it is a file. Choose another place."
            )
        allowed = {spared.resolve()} if spared else set()
        if (folder / "summary.csv").resolve() in allowed:
            raise CochangeError(
                f"{spared} would be overwritten by the summary. Copy the list to another file."
            )
        if self._journal.exists():
            return
        present = {path.resolve() for path in folder.glob("*") if ".partial" not in path.suffixes}
        if present - allowed:
            raise CochangeError(
                f"{folder} holds files and is no corpus. Give a new or empty folder."
            )

    def _check_header(self, header: Cells, options: dict[str, bool]) -> None:
        if (header.get("format"), header.get("version")) != (FORMAT, VERSION):
            raise CochangeError(
                f"{self._journal} is damaged or of a later release. Give a new folder."
            )
        differing = [name for name, value in options.items() if header.get(name) != value]
        if differing:
            earlier = " and ".join(_choice(name, bool(header.get(name))) for name in differing)
            raise CochangeError(
                f"{self.folder} was mined {earlier}. Use the same options, or a new folder."
            )

    def kept_state(self, source: str) -> str | None:
        """The source's `state_of` when it was mined. None unless its file is still whole."""
        entry, path = self._outcomes.get(source, {}), self.folder / file_name(source)
        if (
            entry.get("status") == "ok"
            and path.is_file()
            and zlib.crc32(path.read_bytes()) == entry.get("crc32")
        ):
            # Without a state, the revision serves, unless a note may tell of an incomplete clone.
            return str(entry.get("state", "" if entry.get("notes") else entry.get("revision")))
        self._outcomes.pop(source, None)
        return None

    def record(self, source: str, outcome: Outcome) -> None:
        """Keep one repository's outcome."""
        cells, content = outcome
        if cells["status"] == "kept":
            self._outcomes[source] |= {"reason": cells.get("reason")}
            self.kept += 1
            return
        entry: Cells = {"source": source, **cells}
        if content:
            entry |= {"file": file_name(source), "crc32": zlib.crc32(content)}
            with atomic_file(self.folder / file_name(source)) as partial:
                partial.write_bytes(content)
        with self._journal.open("ab") as journal:
            journal.write(b"\n" + json.dumps(entry).encode())
        self._outcomes[source] = entry

    def summarise(self, sources: list[str]) -> pd.DataFrame:
        """Write and return the summary of the sources that have an outcome, in their order."""
        rows = [self._outcomes[source] for source in sources if source in self._outcomes]
        columns = {name: [row.get(name) for row in rows] for name in SUMMARY}
        for name in ("reason", "notes"):
            columns[name] = [text or "" for text in columns[name]]
        table = make_table(
            SUMMARY, {name: pd.array(columns[name], dtype=kind) for name, kind in SUMMARY.items()}
        )
        write_table(table, self.folder / "summary.csv")
        return table
