"""Fingerprints of blobs: the sorted checksums of their lines, cached under the blob's name."""

from __future__ import annotations

import binascii
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

import numpy as np

from cochange.common.process import other_core
from cochange.common.process.other_core import cores
from cochange.git.cache import Store
from cochange.git.repository import Objects
from cochange.git.snapshot import printing_blobs, read_blobs
from cochange.mining.identity import checksums

_TOPIC = "fingerprints2"  # the number changes whenever `checksums` does
_HASH = np.dtype("<u4")
_WORTH_A_PROCESS = 300  # blobs
_MOST_PROCESSES = 4
_PIPE_BYTES = 2**20
_RUN = 100  # neighbouring blobs, which git reads faster together


def fingerprint(content: bytes) -> np.ndarray:
    """The checksums of the distinct lines after the preamble, sorted."""
    return _sorted(checksums.checksums(content))


def _sorted(packed: bytes) -> np.ndarray:
    return np.sort(np.frombuffer(packed, _HASH))


def among(lines: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of the lines is one of the others, which are sorted."""
    if not len(others):
        return np.zeros(len(lines), bool)
    return others.take(others.searchsorted(lines), mode="clip") == lines


def _shares(blobs: list[bytes], count: int) -> list[list[bytes]]:
    """The blobs, dealt out in runs. Large files lie together, so halves would be uneven."""
    shares: list[list[bytes]] = [[] for _ in range(count)]
    for turn, start in enumerate(range(0, len(blobs), _RUN)):
        shares[turn % count] += blobs[start : start + _RUN]
    return shares


class _Worker(NamedTuple):
    """A process that runs `checksums`, and the file that it writes to."""

    process: subprocess.Popen[bytes]
    output: IO[bytes]


class Fingerprints:
    """The fingerprints of blobs, from the cache or else from git."""

    def __init__(self, objects: Objects, store: Store) -> None:
        self._objects = objects
        self._store = store
        self._known = store.answers(_TOPIC)
        self._workers: list[_Worker] = []

    @contextmanager
    def reading_ahead(self, blobs: Iterable[bytes]) -> Iterator[None]:
        """Start on these blobs in other processes. Whatever fails there is left to `load`."""
        wanted = self._unknown(blobs)
        processes = min(cores(), _MOST_PROCESSES, len(wanted) // _WORTH_A_PROCESS)
        with ExitStack() as stack:
            if processes and cores() > 1:
                with suppress(OSError):
                    for share in _shares(wanted, processes):
                        self._workers.append(self._start(share, stack))
            yield

    def _start(self, blobs: list[bytes], stack: ExitStack) -> _Worker:
        """Pipe the blobs from git through `checksums` into a temporary file."""
        output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        git = stack.enter_context(printing_blobs(self._objects, blobs, pipe_bytes=_PIPE_BYTES))
        stack.callback(git.kill)
        program = [sys.executable, "-I", "-S", checksums.__file__]
        process = subprocess.Popen(
            program, stdin=git.stdout, stdout=output, stderr=subprocess.DEVNULL
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return _Worker(process, output)

    def _collect(self) -> None:
        """Wait for what `reading_ahead` started, and take its fingerprints."""
        fresh = {}
        while self._workers:
            process, output = self._workers.pop()
            if process.wait() != 0:
                continue
            output.seek(0)
            for line in output:
                blob, _, digits = line.rstrip().partition(b" ")
                fresh[blob] = _sorted(binascii.unhexlify(digits)).tobytes()
        self._remember(fresh)

    def _remember(self, fresh: dict[bytes, bytes]) -> None:
        self._known |= fresh
        other_core.meanwhile(lambda: self._store.add(_TOPIC, fresh))

    def _unknown(self, blobs: Iterable[bytes]) -> list[bytes]:
        return [blob for blob in dict.fromkeys(blobs) if blob and blob not in self._known]

    def load(self, blobs: Iterable[bytes]) -> None:
        """Make these blobs known. One that the clone lacks is added to ``objects.missing``."""
        self._collect()
        wanted = self._unknown(blobs)
        with self.reading_ahead(wanted):
            self._collect()
        wanted = self._unknown(wanted)
        if not wanted:
            return
        fresh = {}
        for blob, content, _ in read_blobs(self._objects, wanted):
            if self._objects.interrupted:
                raise KeyboardInterrupt
            fresh[blob] = fingerprint(content).tobytes()
        self._remember(fresh)
        self._objects.missing |= set(wanted) - fresh.keys()

    def __getitem__(self, blob: bytes) -> np.ndarray:
        """A loaded blob's fingerprint. Any other has no lines."""
        return np.frombuffer(self._known.get(blob, b""), _HASH)
