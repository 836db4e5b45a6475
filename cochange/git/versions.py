"""A file's contents as of any commit, from git processes that stay open between the questions."""

from __future__ import annotations

import re
import subprocess
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from cochange.common.errors import CochangeError
from cochange.git.repository import start_git
from cochange.git.snapshot import objects_of
from cochange.history import Provenance, Source

MOST_BYTES = 2**20

_FOUND = re.compile(rb"([0-9a-f]{40,64}) (\w+) (\d+)\n")
_ESCAPE = re.compile(rb"\\x([89a-f][0-9a-f])")  # how a History spells a byte that is not UTF-8


def _ask(git: subprocess.Popen[bytes], name: bytes, *, body: int = 0) -> bytes:
    """git's line about an object, or the ``body`` bytes that follow it."""
    assert git.stdin is not None and git.stdout is not None
    try:
        git.stdin.write(name + b"\n")
        git.stdin.flush()
        line = git.stdout.readline()
        answer = git.stdout.read(body + 1) if body else line
    except OSError:
        answer = b""
    if len(answer) <= body:
        raise CochangeError(
            "git stopped while it read a file's contents. The clone may be damaged; run git fsck."
        )
    return answer[:body] if body else answer


def _spellings(path: bytes) -> list[bytes]:
    """The path as it is, and with its escapes turned back into the bytes that they stand for."""
    unescaped = _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()), path)
    return [path] if unescaped == path else [path, unescaped]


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
        source = self._provenance.source_of(path)
        if source is None or re.search("[\0\r\n]", path):  # git takes one name a line
            return None
        inside = source.path_in_repository(path).encode()
        if inside.partition(b"/")[0] in (b".", b".."):
            return None
        with self._lock:
            describe, show = self._gits.get(source) or self._start(source)
            revision = (commit or source.revision).encode()
            for name in _spellings(inside):
                found = _FOUND.fullmatch(_ask(describe, revision + b":" + name))
                if not found:
                    continue
                blob, kind, size = found[1], found[2], int(found[3])
                if kind != b"blob" or not 0 < size <= MOST_BYTES:
                    return b""
                return _ask(show, blob, body=size)
        return None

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
