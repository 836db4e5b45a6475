"""The cache: what git answered before, filed under the question.

A question names objects by their hashes, so its answer can never go stale, whatever is rebased or
fetched. Answers are added in whole files that are never changed and that carry their checksum in
their name. A damaged file is deleted and its questions are asked again; two runs at once at worst
write the same answers twice.
"""

from __future__ import annotations

import hashlib
import json
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cochange import __version__
from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.notes import collected, warn
from cochange.common.output import atomic_file

if TYPE_CHECKING:
    from cochange.history import History

_LAYOUT = 5
_SIZES = struct.Struct("<IQ")
_MOST_FILES = 24
_RESULTS, _FACTS = "result", "fact"  # shelves: for what is large, and what is small
_MOST_ON = {_RESULTS: 8, _FACTS: 100}
_WRITE_BUFFER = 2**20


def digest(*parts: object) -> str:
    """A short name for everything that a cached thing depends on, this release included."""
    return hashlib.sha256(ascii((_LAYOUT, __version__, parts)).encode()).hexdigest()[:24]


def _checked(path: Path) -> bytes | None:
    """The file's contents if they match the checksum in its name. If not, it is deleted."""
    with suppress(OSError):
        content = path.read_bytes()
        if path.suffix == f".{zlib.crc32(content):08x}":
            return content
        path.unlink()
    return None


def _packed(answers: dict[bytes, bytes]) -> list[bytes]:
    parts: list[bytes] = []
    for question, answer in answers.items():
        parts += (_SIZES.pack(len(question), len(answer)), question, answer)
    return parts


def _unpacked(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    end = 0
    while end < len(content):
        question_size, answer_size = _SIZES.unpack_from(content, end)
        start = end + _SIZES.size
        middle = start + question_size
        end = middle + answer_size
        yield content[start:middle], content[middle:end]


class Store:
    """One repository's part of the cache. With no folder it remembers nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def _files(self, name: str) -> list[Path]:
        with suppress(OSError):
            return sorted(self.folder.glob(f"{name}-*.????????")) if self.folder else []
        return []

    def _latest_first(self, name: str) -> list[Path]:
        with suppress(OSError):  # another run may be deleting some
            return sorted(self._files(name), key=lambda path: path.stat().st_mtime, reverse=True)
        return []

    def _write(self, name: str, *parts: bytes | memoryview) -> Path | None:
        if self.folder is None:
            return None
        checksum = 0
        for part in parts:
            checksum = zlib.crc32(part, checksum)
        target = self.folder / f"{name}-{sum(map(len, parts))}.{checksum:08x}"
        try:
            with atomic_file(target) as partial, partial.open("wb", _WRITE_BUFFER) as stream:
                stream.writelines(parts)
        except CochangeError:
            warn(
                f"Cannot write to the cache in {self.folder.parent}, so the next run starts over. "
                "Set COCHANGE_CACHE."
            )
            self.folder = None
            return None
        return target

    def answers(self, topic: str) -> dict[bytes, bytes]:
        """Every question and answer that was added under ``topic``."""
        found: dict[bytes, bytes] = {}
        files = self._files(topic)
        for path in files:
            found.update(_unpacked(_checked(path) or b""))
        if len(files) > _MOST_FILES:
            self._compact(topic, found, files)
        return found

    def _compact(self, topic: str, answers: dict[bytes, bytes], files: list[Path]) -> None:
        """Put one file in the place of many."""
        merged = self.add(topic, answers)
        if merged is None:
            return
        for path in set(files) - {merged}:
            with suppress(OSError):
                path.unlink()

    def add(self, topic: str, answers: dict[bytes, bytes]) -> Path | None:
        """Remember more answers."""
        if not answers or self.folder is None:
            return None
        return self._write(topic, *_packed(answers))

    def result(self, key: str, *, shelf: str = _RESULTS) -> bytes | None:
        """What `keep` was last given for this key, or for any that goes on after a hyphen."""
        for path in self._latest_first(f"{shelf}-{key}"):
            if content := _checked(path):
                return content
        return None

    def keep(self, key: str, *parts: bytes | memoryview, shelf: str = _RESULTS) -> None:
        """Remember a whole result, which is these parts end to end. Only the latest few stay."""
        kept = self._write(f"{shelf}-{key}", *parts)
        with suppress(OSError):
            oldest = self._latest_first(shelf)[_MOST_ON[shelf] :]
            for path in {*oldest, *self._files(f"{shelf}-{key}")} - {kept}:
                path.unlink()


def store_of(git_folder: str, *, cache: bool) -> Store:
    """One repository's part of the cache; without ``cache``, a Store that remembers nothing."""
    return Store(cache_folder() / "repositories" / digest(git_folder) if cache else None)


def remembered(history: History, topic: str, asked: object, work: Callable[[], object]) -> Any:
    """What ``work`` finds in a History's repositories, as JSON gives it back.

    It may depend on the revisions and on ``asked`` alone, and other work needs another ``topic``.
    What an incomplete clone tells is kept only while it stays so, which the History's notes show.
    """
    sources = history.provenance.sources
    store = store_of(sources[0].location, cache=all(source.cached for source in sources))
    places = [(source.revision, source.subfolder, source.prefix) for source in sources]
    key = digest(topic, places, history.notes, asked)
    if not (answer := store.result(key, shelf=_FACTS)):
        with collected():  # or a first run would say more than a later one
            answer = json.dumps(work()).encode()
        store.keep(key, answer, shelf=_FACTS)
    return json.loads(answer)
