"""What has been measured so far, kept in the cache folder until the question is answered.

An answer depends on nothing but these times. So an interrupted search resumes by starting again,
and finding its earlier rounds here.

Rounds are used again only with the same repository, ends, commands, machine and environment
variables. The programs and the absolute paths that the commands name must be unchanged too, and so
must the packages installed for such a Python.
"""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.output import write_text
from perfmodel.running.checkouts import Reading

_VERSION = 3  # part of the folder's name, so that no other version's journal is ever read


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps([_VERSION, value]).encode()).hexdigest()[:24]


class Journal:
    """The rounds of each comparison, and why each skipped revision was skipped."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._rounds: dict[str, list[list[Reading]]] = {}
        self.skipped: dict[str, str] = {}
        if path is not None:
            with suppress(OSError, ValueError, TypeError):  # a damaged one starts afresh
                digest, stored = json.loads(path.read_bytes())
                if digest == _digest(stored):
                    self._rounds, self.skipped = stored

    @property
    def runs(self) -> int:
        """How many times are held."""
        return sum(len(times) for rounds in self._rounds.values() for times in rounds)

    def rounds(self, commits: Sequence[str]) -> list[list[Reading]]:
        """A reading for each of the commits, for each round in which just these ran."""
        return self._rounds.get(" ".join(commits), [])

    def add_round(self, commits: Sequence[str], readings: list[Reading]) -> None:
        """Record one more round."""
        self._rounds.setdefault(" ".join(commits), []).append(readings)
        self._save()

    def skip(self, commit: str, reason: str) -> None:
        """Record that a revision cannot be tested."""
        self.skipped[commit] = reason
        self._save()

    def _save(self) -> None:
        if self._path is not None:
            stored = [self._rounds, self.skipped]
            write_text(self._path, json.dumps([_digest(stored), stored]))


@contextmanager
def work_folder(question: object, surroundings: object, *, fresh: bool) -> Iterator[Path]:
    """The folder for a question's journal and builds. It stays if the block is interrupted.

    What the same question left in other surroundings is deleted.
    """
    home = cache_folder() / "rounds" / _digest(question)
    folder = home / _digest(surroundings)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home.with_suffix(".lock"), timeout=0))
            is_outdated = not folder.exists() and any(home.glob("*/journal.json"))
            if fresh or not folder.exists():
                shutil.rmtree(home, ignore_errors=True)
            folder.mkdir(parents=True, exist_ok=True)
        except Timeout:
            raise CochangeError("Another process is timing the same. Wait for it to end.") from None
        except OSError as error:
            raise CochangeError(
                f"Cannot make scratch clones in {home}: {error.strerror}. "
                "Set COCHANGE_CACHE to a folder that can be written."
            ) from None
        if is_outdated and not fresh:
            note(
                "An interrupted run is not resumed, since the machine, an environment variable "
                "or a file that the commands name has changed."
            )
        yield folder
        shutil.rmtree(home, ignore_errors=True)
