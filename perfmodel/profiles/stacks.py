"""Call stacks with their weights, in bounded memory.

A stack is a tuple of frame numbers, the running function first and its callers after it. Equal
stacks are added up as they arrive. A long recording can still hold millions of different ones, so
they are packed into arrays in batches, and every full batch is kept in a temporary file.
"""

from __future__ import annotations

import itertools
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from cochange.common.errors import CochangeError
from perfmodel.profiles.frames import Frame

Stack = tuple[int, ...]

MAX_FRAMES = 1_000_000
"""The most different functions and lines that a profile may name."""

BATCH_ENTRIES = 1_000_000


class FrameNumbers(dict[Frame, int]):
    """Gives each frame a number when it is first looked up."""

    def __missing__(self, frame: Frame) -> int:
        if len(self) >= MAX_FRAMES:
            raise CochangeError(
                f"The profile names over {MAX_FRAMES:,} functions and lines, which is the limit."
            )
        self[frame] = len(self)
        return self[frame]


class Batch(NamedTuple):
    """Some stacks, laid end to end."""

    frames: np.ndarray  # the frame numbers of all of them
    depths: np.ndarray  # how many frames each has; never 0
    weights: np.ndarray
    samples: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        """Where in ``frames`` each stack's running function is."""
        return np.cumsum(self.depths) - self.depths

    @property
    def stack_of_entry(self) -> np.ndarray:
        """For each entry of ``frames``, the number of its stack."""
        return np.repeat(np.arange(len(self.depths)), self.depths)

    def only(self, is_kept: np.ndarray) -> Batch:
        """The stacks that a mask marks."""
        frames = self.frames[np.repeat(is_kept, self.depths)]
        return Batch(frames, self.depths[is_kept], self.weights[is_kept], self.samples[is_kept])

    def with_entries(self, is_kept: np.ndarray) -> Batch:
        """The stacks with only the entries that a mask marks. Each must keep one."""
        depths = np.add.reduceat(is_kept, self.starts, dtype=np.int64)
        return self._replace(frames=self.frames[is_kept], depths=depths)

    def merged(self) -> Batch:
        """The batch with equal stacks added up. They are compared as strings of bytes."""
        offsets = np.append(0, np.cumsum(self.depths)) * self.frames.itemsize
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.frames)]
        stacks = pa.Array.from_buffers(pa.large_binary(), len(self.depths), buffers)
        kind = stacks.dictionary_encode().indices.to_numpy()  # numbered as they first appear
        is_first = np.diff(np.maximum.accumulate(kind), prepend=-1) > 0
        return self.only(is_first)._replace(
            weights=np.bincount(kind, self.weights), samples=np.bincount(kind, self.samples)
        )


class Stacks:
    """Collects stacks, and gives them back in batches."""

    def __init__(self) -> None:
        self.weight = 0.0
        self.samples = 0.0
        self.deepest = 0
        self._sums: dict[Stack, list[float]] = {}
        self._entries = 0
        self._file: IO[bytes] | None = None
        self._offsets: list[int] = []  # of each batch in the file

    def add(self, stack: Stack, weight: float, samples: float = 1) -> None:
        """Count a stack."""
        self.weight += weight
        self.samples += samples
        sums = self._sums.get(stack)
        if sums is not None:
            sums[0] += weight
            sums[1] += samples
            return
        self._sums[stack] = [weight, samples]
        self._entries += len(stack)
        self.deepest = max(self.deepest, len(stack))
        if self._entries >= BATCH_ENTRIES:
            self._write_out(self._pack())
            self._sums = {}
            self._entries = 0

    def add_batch(self, batch: Batch) -> None:
        """Count many stacks."""
        self.weight += float(batch.weights.sum())
        self.samples += float(batch.samples.sum())
        self.deepest = max(self.deepest, int(batch.depths.max()))
        self._write_out(batch.merged())

    def replaced(self, runs: Mapping[int, Sequence[int]]) -> Stacks:
        """The stacks with a run of frames in place of each of some frames."""
        stacks = Stacks()
        for batch in self:
            each = np.split(batch.frames, batch.starts[1:])
            for frames, weight, samples in zip(each, batch.weights, batch.samples, strict=True):
                stack = tuple(new for old in frames.tolist() for new in runs.get(old, (old,)))
                stacks.add(stack, float(weight), float(samples))
        return stacks

    def __iter__(self) -> Iterator[Batch]:
        if self._file is not None:
            for offset in self._offsets:
                self._file.seek(offset)
                yield Batch(*(np.load(self._file) for _ in Batch._fields))
        if self._sums:
            yield self._pack()

    def _pack(self) -> Batch:
        frames = np.fromiter(itertools.chain.from_iterable(self._sums), np.int32, self._entries)
        depths = np.fromiter(map(len, self._sums), np.int64, len(self._sums))
        weights, samples = np.array(list(self._sums.values()), dtype=float).T
        return Batch(frames, depths, weights, samples)

    def _write_out(self, batch: Batch) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
                weakref.finalize(self, self._file.close)
            self._offsets.append(self._file.seek(0, 2))
            for array in batch:
                np.save(self._file, array)
        except OSError as error:
            raise CochangeError(
                f"A profile of this size needs room in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to another folder."
            ) from None
