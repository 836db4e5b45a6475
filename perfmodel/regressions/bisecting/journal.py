"""What a bisection has measured so far, kept in the cache folder until it ends.

The search depends on nothing but these times. So an interrupted one resumes by starting again, and
finding its earlier rounds here.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.output import write_text

_VERSION = 1  # part of the folder's name, so that no other version's journal is ever read


class Journal:
    """The rounds of each comparison, and why each skipped revision was skipped."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._rounds: dict[str, list[list[float]]] = {}
        self.skipped: dict[str, str] = {}
        if path is not None:
            with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged one starts afresh
                stored = json.loads(path.read_text(encoding="utf-8"))
                self._rounds, self.skipped = dict(stored["rounds"]), dict(stored["skipped"])

    @property
    def runs(self) -> int:
        """How many times are held."""
        return sum(len(times) for rounds in self._rounds.values() for times in rounds)

    def rounds(self, commits: Sequence[str]) -> list[list[float]]:
        """A time for each of the commits, for each round in which just these ran."""
        return self._rounds.get(" ".join(commits), [])

    def add_round(self, commits: Sequence[str], times: list[float]) -> None:
        """Record one more round."""
        self._rounds.setdefault(" ".join(commits), []).append(times)
        self._save()

    def skip(self, commit: str, reason: str) -> None:
        """Record that a revision cannot be tested."""
        self.skipped[commit] = reason
        self._save()

    def _save(self) -> None:
        if self._path is not None:
            write_text(self._path, json.dumps({"rounds": self._rounds, "skipped": self.skipped}))


def _identity_of(process_id: int) -> str:
    """A living process's number and start time, since numbers are reused; else nothing."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(process_id)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{process_id} {process.create_time():.0f}"
    return ""


def _refuse_if_running(owner: Path) -> None:
    try:
        identity = owner.read_text(encoding="utf-8")
        process_id = int(identity.split()[0])
    except (OSError, ValueError, IndexError):
        return
    if identity == _identity_of(process_id):
        raise CochangeError(f"Process {process_id} is running this bisection. Wait for it to end.")


@contextmanager
def work_folder(question: Sequence[object], *, fresh: bool) -> Iterator[Path]:
    """The folder of the bisection that ``question`` identifies. It stays unless the block ends."""
    name = hashlib.sha256(json.dumps([_VERSION, *question]).encode()).hexdigest()[:16]
    folder = cache_folder() / "bisect" / name
    owner = folder / "owner"
    _refuse_if_running(owner)
    if fresh:
        shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        owner.write_text(_identity_of(os.getpid()), encoding="utf-8")
    except OSError as error:
        raise CochangeError(
            f"Cannot make scratch clones in {folder}: {error.strerror}. "
            "Set COCHANGE_CACHE to a folder that can be written."
        ) from None
    try:
        yield folder
    finally:
        owner.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
