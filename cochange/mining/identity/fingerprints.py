"""Fingerprints of blobs: the sorted checksums of their lines, cached under the blob's name."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import numpy as np

from cochange.common.process.other_core import cores
from cochange.mining.git.cache import Store
from cochange.mining.git.repository import Objects, start_git
from cochange.mining.git.snapshot import CAT_BLOBS, read_blobs
from cochange.mining.identity import checksums

_TOPIC = "fingerprints2"  # the number changes whenever `checksums` does
_HASH = np.dtype("<u4")
_WORTH_A_PROCESS = 300  # blobs


def fingerprint(content: bytes) -> np.ndarray:
    """The checksums of the distinct lines after the preamble, sorted."""
    return np.frombuffer(checksums.checksums(content), _HASH)


def among(lines: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of the lines is one of the others, which are sorted."""
    if not len(others):
        return np.zeros(len(lines), bool)
    return others.take(others.searchsorted(lines), mode="clip") == lines


class Fingerprints:
    """The fingerprints of blobs, from the cache or else from git."""

    def __init__(self, objects: Objects, store: Store) -> None:
        self._objects = objects
        self._store = store
        self._known = store.answers(_TOPIC)
        self._ahead: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None

    @contextmanager
    def reading_ahead(self, blobs: Iterable[bytes]) -> Iterator[None]:
        """Start on these blobs on another core. Whatever fails there is left to `load`."""
        wanted = self._unknown(blobs)
        with ExitStack() as stack:
            if len(wanted) >= _WORTH_A_PROCESS and cores() > 1:
                with suppress(OSError):
                    self._ahead = self._start(wanted, stack)
            yield

    def _start(
        self, blobs: list[bytes], stack: ExitStack
    ) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
        """Pipe the blobs from git through `checksums` into a temporary file."""
        folder = self._objects.folder
        (folder / "blobs").write_bytes(b"\n".join(blobs) + b"\n")
        asked = stack.enter_context((folder / "blobs").open("rb"))
        output = stack.enter_context((folder / "checksums").open("w+b"))
        git = start_git(
            CAT_BLOBS,
            env=self._objects.env,
            stdin=asked,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        stack.enter_context(git)
        stack.callback(git.kill)
        program = [sys.executable, "-I", "-S", checksums.__file__]
        worker = subprocess.Popen(
            program, stdin=git.stdout, stdout=output, stderr=subprocess.DEVNULL
        )
        stack.enter_context(worker)
        stack.callback(worker.kill)
        return worker, output

    def _read_so_far(self) -> dict[bytes, bytes]:
        """Wait for what `reading_ahead` started, and take its fingerprints."""
        if self._ahead is None:
            return {}
        (worker, output), self._ahead = self._ahead, None
        if worker.wait() != 0:
            return {}
        output.seek(0)
        lines = (line.rstrip().partition(b" ") for line in output)
        return {blob: bytes.fromhex(digits.decode()) for blob, _, digits in lines}

    def _unknown(self, blobs: Iterable[bytes]) -> list[bytes]:
        return [blob for blob in dict.fromkeys(blobs) if blob and blob not in self._known]

    def load(self, blobs: Iterable[bytes]) -> None:
        """Make these blobs known. One that the clone lacks is added to ``objects.missing``."""
        fresh = self._read_so_far()
        wanted = [blob for blob in self._unknown(blobs) if blob not in fresh]
        if wanted:
            for blob, content, _ in read_blobs(self._objects, wanted):
                if self._objects.interrupted:
                    raise KeyboardInterrupt
                fresh[blob] = checksums.checksums(content)
        self._store.add(_TOPIC, fresh)
        self._known |= fresh
        self._objects.missing |= set(wanted) - fresh.keys()

    def __getitem__(self, blob: bytes) -> np.ndarray:
        """A loaded blob's fingerprint. Any other has no lines."""
        return np.frombuffer(self._known.get(blob, b""), _HASH)
