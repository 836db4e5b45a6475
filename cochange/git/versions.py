"""A file's contents as of any commit, from git processes that stay open between the questions."""

from __future__ import annotations

import re
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress

from cochange.common.errors import CochangeError
from cochange.git.repository import start_git
from cochange.git.snapshot import objects_of
from cochange.history import Provenance, Source

MOST_BYTES = 2**20

Version = tuple[str, str]
"""A commit, or "" for the revision, and a path."""

_PIPE_BYTES = 4096  # the least that a pipe holds
_FOUND = re.compile(rb"([0-9a-f]{40,64}) (\w+) (\d+)\n")
_ESCAPE = re.compile(rb"\\x([89a-f][0-9a-f])")  # how a History spells a byte that is not UTF-8


def _stopped() -> CochangeError:
    return CochangeError(
        "git stopped while it read a file's contents. The clone may be damaged; run git fsck."
    )


def _batches(names: Sequence[bytes]) -> Iterator[bytes]:
    """The names as lines, so few at a time that writing them never waits for git's answers."""
    batch = b""
    for name in names:
        if batch and len(batch) + len(name) >= _PIPE_BYTES:
            yield batch
            batch = b""
        batch += name + b"\n"
    if batch:
        yield batch


def _lines(git: subprocess.Popen[bytes], names: Sequence[bytes]) -> Iterator[bytes]:
    """git's line about each object. Whatever follows a line must be read before the next."""
    assert git.stdin is not None and git.stdout is not None
    for batch in _batches(names):
        try:
            git.stdin.write(batch)
            git.stdin.flush()
        except OSError:
            raise _stopped() from None
        for _ in range(batch.count(b"\n")):
            if not (line := git.stdout.readline()):
                raise _stopped()
            yield line


def _body(git: subprocess.Popen[bytes], line: bytes) -> bytes:
    """The contents that follow git's line about a blob."""
    assert git.stdout is not None
    if found := _FOUND.fullmatch(line):
        body = git.stdout.read(int(found[3]))
        if git.stdout.read(1):
            return body
    raise _stopped()


def _names(source: Source, commit: str, path: str) -> list[bytes]:
    """What git may call a version: by its path, or with the escapes turned back into bytes."""
    inside = source.path_in_repository(path).encode()
    # git takes one name a line.
    if re.search("[\0\r\n]", path) or inside.partition(b"/")[0] in (b".", b".."):
        return []
    unescaped = _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()), inside)
    revision = (commit or source.revision).encode()
    return [revision + b":" + spelling for spelling in dict.fromkeys([inside, unescaped])]


class Versions:
    """The files of a History's sources. git starts at the first `read`, and again after `close`."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._provenance = Provenance(sources=tuple(sources))
        self._gits: dict[Source, list[subprocess.Popen[bytes]]] = {}
        self._open = ExitStack()
        self._lock = threading.Lock()

    def read(self, commit: str, path: str) -> bytes | None:
        """The contents at the commit, or at the revision for "". None if the clone lacks them.

        What is not a file, or holds over `MOST_BYTES`, reads as empty.
        """
        return self.read_all([(commit, path)])[0]

    def read_all(self, versions: Sequence[Version]) -> list[bytes | None]:
        """`read` for each. This waits for git twice in all, and not twice for each."""
        asked: dict[Source, list[tuple[int, bytes]]] = {}
        for at, (commit, path) in enumerate(versions):
            if source := self._provenance.source_of(path):
                for name in _names(source, commit, path):
                    asked.setdefault(source, []).append((at, name))
        contents: dict[int, bytes] = {}
        with self._lock:
            for source, names in asked.items():
                contents |= self._read_from(source, names)
        return [contents.get(at) for at in range(len(versions))]

    def _read_from(self, source: Source, names: list[tuple[int, bytes]]) -> dict[int, bytes]:
        """For each number, the contents under the first of its names that the clone has."""
        describe, show = self._gits.get(source) or self._start(source)
        contents: dict[int, bytes] = {}
        blobs: dict[int, bytes] = {}
        lines = _lines(describe, [name for _, name in names])
        for (at, _), found in zip(names, map(_FOUND.fullmatch, lines), strict=True):
            if found and at not in contents:
                contents[at] = b""
                if found[2] == b"blob" and 0 < int(found[3]) <= MOST_BYTES:
                    blobs[at] = found[1]
        for at, line in zip(blobs, _lines(show, list(blobs.values())), strict=True):
            contents[at] = _body(show, line)
        return contents

    def _start(self, source: Source) -> list[subprocess.Popen[bytes]]:
        env = self._open.enter_context(objects_of(source)).env
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._gits[source] = [
            self._open.enter_context(start_git(["cat-file", mode], env=env, **pipes))
            for mode in ("--batch-check", "--batch")
        ]
        return self._gits[source]

    def close(self) -> None:
        """End the git processes."""
        with self._lock, suppress(OSError):  # a git that died has been reported
            self._gits.clear()
            self._open.close()
