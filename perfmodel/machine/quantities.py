"""What is measured of a machine, and the probes that measure each quantity.

- ``peak``: Independent chains of multiply-adds in registers, with the instruction that ``gemm``
  uses for each type.
- ``read``: A sum over half of L1, half of L2, two to four times L2 (for L3), or at least eight
  times L3 (for memory). The fastest of five access patterns counts.
- ``triad``: ``a = b + s × c`` on the same sizes, counted as two reads and one write.
- ``overhead``, ``cold_overhead``: A 2×2 ``gemm`` plus a hand-over to the threads. Cold is after the
  interpreter was pushed out of L2.
- ``packed``, ``streamed``, ``dot``: Each path of ``gemm`` on a small product in the cache.
  ``streamed_row`` and ``dot_row`` have one row.
- ``pack``, ``transpose``: Packing weights from memory, stored k×n and n×k.
- ``dot_1``, ``packed_96`` and the like: The seconds of a whole product with that many rows, on
  2000×2000 weights in memory.
"""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from perfmodel.kernels import host, probes
from perfmodel.kernels.codegen.dtypes import DTYPES, PRECISIONS, Precision
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.gemm.launch import multiply_repacking
from perfmodel.kernels.gemm.matmul import gemm
from perfmodel.kernels.gemm.problem import rounded_up
from perfmodel.kernels.probes import Probe
from perfmodel.machine.roofs import (
    ANCHOR_ROWS,
    ANCHOR_SIDE,
    NARROW_TYPES,
    ONE_ROW_PATHS,
    PATHS,
    PROBED_ROWS,
    Row,
)

_TURN_SECONDS = 0.005
_CACHE_TRAFFIC = 2**25
_MIB = 2**20

_PATTERN_BYTES = 2**17


@dataclass
class Measurement:
    """One row of `Machine.table`, while it is sampled."""

    quantity: str
    threads: int
    ways: list[Probe]  # of doing the same thing: the fastest counts
    unit: str
    dtype: str = ""
    level: str = ""
    working_set: int = 0
    seconds: dict[int, list[float]] = field(default_factory=dict)  # the samples of each way

    def take_turn(self) -> None:
        """Sample each way for a few milliseconds."""
        for index, way in enumerate(self.ways):
            if self.level != "memory" or self.threads > 1:
                way.run()  # fills the cache and wakes the threads
            samples = self.seconds.setdefault(index, [])
            deadline = time.perf_counter() + _TURN_SECONDS / len(self.ways)
            end = -math.inf
            while end <= deadline:
                way.prepare()
                start = time.perf_counter()
                way.run()
                end = time.perf_counter()
                samples.append(end - start)

    def row(self) -> Row:
        """The best sample of all, and the median and spread of the way that is usually fastest."""
        shortest = min(min(samples) for samples in self.seconds.values())
        usual = min(self.seconds.values(), key=lambda samples: float(np.median(samples)))
        seconds = np.array([shortest, *np.quantile(usual, [0.25, 0.5, 0.75])])
        best, fast, median, slow = seconds if self.unit == "s" else self.ways[0].amount / seconds
        return Row(
            quantity=self.quantity,
            dtype=self.dtype,
            level=self.level,
            threads=self.threads,
            value=_four_digits(best),
            median=_four_digits(median),
            spread=_four_digits(abs(fast - slow) / median),
            unit=self.unit,
            working_set=self.working_set,
        )


def _four_digits(value: float) -> float:
    return float(f"{value:.4g}")


def fill_with_numbers(memory: np.ndarray) -> None:
    """Fill with bytes that are ordinary numbers in every type: at most 2, and never subnormal.

    Zeros would draw less power, and untouched pages are all one page. Either would flatter.
    """
    random = np.random.default_rng(0)
    target = memory.view(np.uint8)
    pattern = random.integers(0, 256, min(target.size, _PATTERN_BYTES), np.uint8)
    pattern[1::2] = pattern[1::2] & 0x80 | 0x3F  # every byte that can hold a sign and an exponent
    whole = target.size // pattern.size * pattern.size
    target[:whole].reshape(-1, pattern.size)[...] = pattern
    target[whole:] = pattern[: target.size - whole]


class _ColdWeights:
    """Square weights of any type, each time from the part of memory after the last."""

    def __init__(self, memory: np.ndarray) -> None:
        self.bytes = memory.view(np.uint8)
        self._position = 0

    def side(self, precision: Precision) -> int:
        """That of an anchor, if memory can hold it."""
        return min(ANCHOR_SIDE, math.isqrt(self.bytes.size // precision.b.bytes))

    def take(self, precision: Precision, layout: str) -> np.ndarray:
        side = self.side(precision)
        size = side**2 * precision.b.bytes
        start = self._position if self._position + size <= self.bytes.size else 0
        self._position = rounded_up(start + size, LINE_BYTES)
        weights = self.bytes[start : start + size].view(precision.b.name).reshape(side, side)
        return weights.T if layout == "nk" else weights


def all_measurements(
    memory: np.ndarray, caches: dict[str, int], threads: int, types: Sequence[str]
) -> Iterator[Measurement]:
    """Every quantity on this many threads. ``memory`` holds the float32 numbers to read."""
    for dtype in types:
        if dtype in DTYPES:
            peak = probes.peak_probe(dtype, threads)
            yield Measurement("peak", threads, [peak], unit="FLOP/s", dtype=dtype)
    yield from _cache_bandwidths(memory, caches, threads)
    yield from _memory_bandwidths(memory, threads)
    yield from _overheads(memory, threads)
    cold = _ColdWeights(memory)
    yield from _anchors(cold, threads, types)
    for path, dtype in itertools.product([*PATHS, *ONE_ROW_PATHS], types):
        probe = _path_probe(path, PRECISIONS[dtype], threads)
        yield Measurement(path, threads, [probe], unit="FLOP/s", dtype=dtype)
    for dtype in ["", *(dtype for dtype in types if dtype in NARROW_TYPES)]:
        for name, layout in ("pack", "kn"), ("transpose", "nk"):
            probe = _pack_probe(cold, layout, PRECISIONS[dtype or "float32"], threads)
            yield Measurement(
                name, threads, [probe], "B/s", dtype, level="memory", working_set=memory.nbytes
            )


def _anchors(cold: _ColdWeights, threads: int, types: Sequence[str]) -> Iterator[Measurement]:
    for dtype, path in itertools.product(types, PATHS):
        if cold.side(PRECISIONS[dtype]) == ANCHOR_SIDE:
            for m in ANCHOR_ROWS[path]:
                probe = _anchor_probe(cold, path, m, PRECISIONS[dtype], threads)
                yield Measurement(
                    f"{path}_{m}", threads, [probe], "s", dtype, "memory", cold.bytes.size
                )


def _cache_share(level: str, caches: dict[str, int], threads: int) -> int:
    """The bytes for each thread that fit this level, and overflow the one before."""
    if level != "L3":
        return min(caches[level] // 2, 2 * _MIB)
    inner = caches.get("L2", _MIB)
    return max(2 * inner, min(4 * inner, caches[level] // 2 // threads))


def _cache_bandwidths(
    memory: np.ndarray, caches: dict[str, int], threads: int
) -> Iterator[Measurement]:
    for level in caches:
        size = min(_cache_share(level, caches, threads), memory.nbytes // threads)
        read_traffic = 4 * _CACHE_TRAFFIC if level == "L1" else _CACHE_TRAFFIC
        quantities = {
            "read": probes.read_probes(memory, threads, size, read_traffic),
            "triad": [probes.triad_probe(memory, threads, size, _CACHE_TRAFFIC, scalar=0)],
        }
        for name, ways in quantities.items():
            yield Measurement(name, threads, ways, "B/s", level=level, working_set=size * threads)


def _memory_bandwidths(memory: np.ndarray, threads: int) -> Iterator[Measurement]:
    reads, triad = probes.memory_probes(memory, threads)
    for name, ways in ("read", reads), ("triad", [triad]):
        yield Measurement(name, threads, ways, "B/s", level="memory", working_set=memory.nbytes)


def _overheads(memory: np.ndarray, threads: int) -> Iterator[Measurement]:
    ones = np.ones((2, 2), np.float32)
    out = np.empty_like(ones)
    idle = probes.idle_probe(threads)

    def least_call() -> None:
        gemm(ones, ones, out=out)
        if threads > 1:
            idle.run()

    yield Measurement("overhead", threads, [Probe(least_call, 1)], unit="s")
    # Streaming the weights pushes the interpreter out of L2, and the next call pays for that.
    size = min(4 * host.cache_size("L2"), memory.nbytes // threads)
    sweep = probes.read_probes(memory, threads, size, traffic=0)[0]
    yield Measurement("cold_overhead", threads, [Probe(least_call, 1, prepare=sweep.run)], unit="s")


def _matrix(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    matrix = aligned_bytes(math.prod(shape) * np.dtype(dtype).itemsize).view(dtype)
    fill_with_numbers(matrix)
    return matrix.reshape(shape)


def _scales(precision: Precision, n: int) -> np.ndarray | None:
    return np.ones(n, precision.sums.name) if precision.is_scaled else None


def _path_probe(path: str, precision: Precision, threads: int) -> Probe:
    """One path of `gemm` with its operands in the cache: a batch that repeats one small product."""
    sums_per_kib = 1024 // precision.sums.bytes
    weights_per_kib = 1024 // precision.b.bytes
    repeats, m, n, k = {
        "packed": (1, 720, 2 * sums_per_kib, 768),
        "streamed": (16, PROBED_ROWS["streamed"], 7 * sums_per_kib // 4, 192),
        "dot": (16, PROBED_ROWS["dot"], 48, 4 * weights_per_kib),
        "streamed_row": (128, 1, 7 * weights_per_kib // 4, 128),
        "dot_row": (128, 1, 48, 4 * weights_per_kib),
    }[path]
    a = _matrix((m, k), precision.a.name)
    is_stored_nk = path.startswith("dot")
    b = _matrix((n, k), precision.b.name).T if is_stored_nk else _matrix((k, n), precision.b.name)
    batch = np.broadcast_to(a, (repeats * threads, m, k))
    out = np.empty((repeats * threads, m, n), precision.result.name)
    scales = _scales(precision, n)
    return Probe(lambda: gemm(batch, b, scales=scales, out=out, threads=threads), 2 * out.size * k)


def _anchor_probe(
    cold: _ColdWeights, path: str, m: int, precision: Precision, threads: int
) -> Probe:
    layout = "kn" if path == "streamed" else "nk"
    a = _matrix((m, ANCHOR_SIDE), precision.a.name)
    out = np.empty((m, ANCHOR_SIDE), precision.result.name)
    scales = _scales(precision, ANCHOR_SIDE)

    def multiply() -> None:
        gemm(a, cold.take(precision, layout), scales=scales, out=out, threads=threads)

    return Probe(multiply, 1)


def _pack_probe(cold: _ColdWeights, layout: str, precision: Precision, threads: int) -> Probe:
    """The packed path on one row, where packing the weights is nearly all the work."""
    side = cold.side(precision)
    a = _matrix((1, side), precision.a.name)
    out = np.empty((1, side), precision.result.name)
    scales = _scales(precision, side)

    def repack() -> None:
        multiply_repacking(a, cold.take(precision, layout), out, threads, host_isa(), scales=scales)

    return Probe(repack, side**2 * precision.b.bytes)
