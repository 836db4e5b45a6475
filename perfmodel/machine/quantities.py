"""What a profile measures, and the probes that measure each quantity."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from perfmodel.kernels import host, probes
from perfmodel.kernels.codegen.dtypes import DTYPES
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.gemm.launch import multiply_repacking
from perfmodel.kernels.gemm.matmul import gemm
from perfmodel.kernels.probes import Probe
from perfmodel.machine.profile import PATHS, Row

_TURN_SECONDS = 0.008
_CACHE_TRAFFIC = 2**25
_MIB = 2**20
_PACKED_SIDE = 2000


@dataclass
class Measurement:
    """One row of a profile, while it is sampled."""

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


def all_measurements(
    memory: np.ndarray, caches: dict[str, int], threads: int
) -> Iterator[Measurement]:
    """Every quantity on this many threads. ``memory`` holds the float32 numbers to read."""
    for dtype in DTYPES:
        peak = probes.peak_probe(dtype, threads)
        yield Measurement("peak", threads, [peak], unit="FLOP/s", dtype=dtype)
    yield from _cache_bandwidths(memory, caches, threads)
    yield from _memory_bandwidths(memory, threads)
    yield from _overheads(memory, threads)
    for path, dtype in itertools.product(PATHS, DTYPES):
        probe = _path_probe(path, dtype, threads)
        yield Measurement(path, threads, [probe], unit="FLOP/s", dtype=dtype)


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
            "triad": [probes.triad_probe(memory, threads, size, _CACHE_TRAFFIC)],
        }
        for name, ways in quantities.items():
            yield Measurement(name, threads, ways, "B/s", level=level, working_set=size * threads)


def _memory_bandwidths(memory: np.ndarray, threads: int) -> Iterator[Measurement]:
    reads, triad = probes.memory_probes(memory, threads)
    quantities = {
        "read": reads,
        "triad": [triad],
        "pack": [_pack_probe(memory, "kn", threads)],
        "transpose": [_pack_probe(memory, "nk", threads)],
    }
    for name, ways in quantities.items():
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


def _path_probe(path: str, dtype: str, threads: int) -> Probe:
    """One path of `gemm` with its operands in the cache: a batch that repeats one small product."""
    per_kib = 1024 // DTYPES[dtype].bytes
    repeats, m, n, k = {
        "packed": (1, 720, 2 * per_kib, 768),
        "streamed": (16, 24, 7 * per_kib // 4, 192),
        "dot": (32, 16, 48, 4 * per_kib),
    }[path]
    random = np.random.default_rng(0)
    a = random.standard_normal((m, k)).astype(dtype)
    b = random.standard_normal((k, n)).astype(dtype, order="F" if path == "dot" else "C")
    batch = np.broadcast_to(a, (repeats * threads, m, k))
    out = np.empty((repeats * threads, m, n), dtype)
    return Probe(lambda: gemm(batch, b, out=out, threads=threads), 2 * out.size * k)


def _pack_probe(memory: np.ndarray, layout: str, threads: int) -> Probe:
    """The packed path on one row, where packing the weights is nearly all the work."""
    side = min(_PACKED_SIDE, math.isqrt(memory.size))
    stack = memory[: memory.size // side**2 * side**2].reshape(-1, side, side)
    weights = itertools.cycle(stack if layout == "kn" else stack.mT)
    a = np.ones((1, side), np.float32)
    out = np.empty_like(a)
    return Probe(
        lambda: multiply_repacking(a, next(weights), out, threads, host_isa()), stack[0].nbytes
    )
