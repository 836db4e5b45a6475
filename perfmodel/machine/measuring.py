"""Measuring this machine. The probes take turns, so that each meets the same quiet and busy moments."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil

from cochange.common.errors import CochangeError, require_at_least, warn
from cochange.common.progress import progress
from perfmodel.kernels import host, probes
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.codegen.tiles import ITEM_BYTES
from perfmodel.kernels.gemm.matmul import gemm, multiply_repacking
from perfmodel.kernels.probes import Probe
from perfmodel.machine.profile import PATHS, Machine, measurements_table

NOISY_SPREAD = 0.10
"""A machine is noisy when a quarter of its measurements spread more than this."""

_FEWEST_ROUNDS = 3
_TURN_SECONDS = 0.008
_CACHE_TRAFFIC = 2**25
_MIB = 2**20


@dataclass
class _Measurement:
    quantity: str
    threads: int
    ways: list[Probe]  # of doing the same thing: the fastest counts
    unit: str
    dtype: str = ""
    level: str = ""
    working_set: int = 0
    seconds: dict[int, list[float]] = field(default_factory=dict)

    def take_turn(self) -> None:
        for index, way in enumerate(self.ways):
            way.run()  # fills the cache and wakes the threads
            deadline = time.perf_counter() + _TURN_SECONDS / len(self.ways)
            while True:
                way.prepare()
                start = time.perf_counter()
                way.run()
                end = time.perf_counter()
                self.seconds.setdefault(index, []).append(end - start)
                if end > deadline:
                    break

    def row(self) -> dict[str, Any]:
        typical = min(self.seconds.values(), key=lambda seconds: float(np.median(seconds)))
        seconds = np.array(
            [min(map(min, self.seconds.values())), *np.quantile(typical, [0.25, 0.5, 0.75])]
        )
        best, fast, median, slow = seconds if self.unit == "s" else self.ways[0].amount / seconds
        figures = {"value": best, "median": median, "spread": abs(fast - slow) / median}
        return vars(self) | {name: float(f"{value:.4g}") for name, value in figures.items()}


def _cache_share(level: str, caches: dict[str, int], threads: int) -> int:
    """The bytes for each thread that fit this level, and overflow the one before."""
    if level != "L3":
        return min(caches[level] // 2, _MIB * 2)
    inner = caches.get("L2", _MIB)
    return max(2 * inner, min(4 * inner, caches[level] // 2 // threads))


def _bandwidths(memory: np.ndarray, caches: dict[str, int], threads: int) -> Iterator[_Measurement]:
    for level in caches:
        size = min(_cache_share(level, caches, threads), memory.nbytes // threads)
        ways = {
            "read": probes.read_probes(
                memory, threads, size, _CACHE_TRAFFIC * (4 if level == "L1" else 1)
            ),
            "triad": [probes.triad_probe(memory, threads, size, _CACHE_TRAFFIC)],
        }
        for kind, found in ways.items():
            yield _Measurement(kind, threads, found, "B/s", level=level, working_set=size * threads)
    reads, triad = probes.memory_probes(memory, threads)
    ways = {
        "read": reads,
        "triad": [triad],
        "pack": [_pack_probe(memory, "kn", threads)],
        "transpose": [_pack_probe(memory, "nk", threads)],
    }
    for kind, found in ways.items():
        yield _Measurement(kind, threads, found, "B/s", level="memory", working_set=memory.nbytes)


def _path_probe(path: str, dtype: str, threads: int) -> Probe:
    """One path of `gemm` with its operands in the cache: a batch that repeats one small product."""
    per_kib = 1024 // ITEM_BYTES[dtype]
    batch, m, n, k = {
        "packed": (1, 720, 2 * per_kib, 768),
        "streamed": (16, 24, 7 * per_kib // 4, 192),
        "dot": (32, 16, 48, 4 * per_kib),
    }[path]
    random = np.random.default_rng(0).standard_normal
    a, b = (
        random((m, k)).astype(dtype),
        random((k, n)).astype(dtype, order="F" if path == "dot" else "C"),
    )
    left, out = (
        np.broadcast_to(a, (batch * threads, m, k)),
        np.empty((batch * threads, m, n), dtype),
    )
    return Probe(lambda: gemm(left, b, out=out, threads=threads), 2 * out.size * k)


def _pack_probe(memory: np.ndarray, layout: str, threads: int) -> Probe:
    """The packed path on one row, where packing the weights is nearly all the work."""
    side = min(2000, math.isqrt(memory.size))
    stack = memory[: memory.size // side**2 * side**2].reshape(-1, side, side)
    weights = itertools.cycle(stack if layout == "kn" else stack.mT)
    a, out = np.ones((1, side), np.float32), np.empty((1, side), np.float32)
    return Probe(
        lambda: multiply_repacking(a, next(weights), out, threads, host_isa()), stack[0].nbytes
    )


def _overhead_probe(threads: int) -> Probe:
    one, out, idle = (
        np.ones((2, 2), np.float32),
        np.empty((2, 2), np.float32),
        probes.idle_probe(threads),
    )
    return Probe(lambda: (gemm(one, one, out=out), threads > 1 and idle.run()), 1)


def _measurements(
    memory: np.ndarray, caches: dict[str, int], threads: int
) -> Iterator[_Measurement]:
    for dtype in ITEM_BYTES:
        yield _Measurement("peak", threads, [probes.peak_probe(dtype, threads)], "FLOP/s", dtype)
    yield from _bandwidths(memory, caches, threads)
    overhead = _overhead_probe(threads)
    yield _Measurement("overhead", threads, [overhead], "s")
    # A product that streams its weights pushes the interpreter out of L2, and the next call pays for that.
    sweep = probes.read_probes(
        memory, threads, min(4 * host.cache_size("L2"), memory.nbytes // threads), 0
    )[0]
    yield _Measurement("cold_overhead", threads, [overhead._replace(prepare=sweep.run)], "s")
    for path in PATHS:
        for dtype in ITEM_BYTES:
            yield _Measurement(path, threads, [_path_probe(path, dtype, threads)], "FLOP/s", dtype)


def beyond_cache(threads: int) -> int:
    """So many bytes that reading them in a cycle finds next to none in a cache. Large chips have several L3s."""
    return min(max(8 * host.cache_size("L3"), 64 * _MIB * threads), 4096 * _MIB)


def noise_notes(rows: list[dict[str, Any]], cores: int) -> list[str]:
    """What the measurements themselves say against trusting them. All threads should have had ``cores`` cores."""
    spread = float(np.quantile([row["spread"] for row in rows], 0.75))
    notes = []
    if spread > NOISY_SPREAD:
        notes.append(
            f"This machine is too noisy to trust: a quarter of the measurements spread by {spread:.0%} or more. "
            "The roofs are the best moments, and predictions will be rough. Stop other work and measure again."
        )
    peaks = {
        row["threads"]: row["median"]
        for row in rows
        if (row["quantity"], row["dtype"]) == ("peak", "float32")
    }
    if cores > 1 and peaks[max(peaks)] < 0.6 * cores * peaks[1]:
        notes.append(
            f"{max(peaks)} threads computed only {peaks[max(peaks)] / peaks[1]:.1f} times as fast as one, so they "
            "share cores, with each other or with other work. Measure when it is idle, or on fewer --threads."
        )
    return notes


def measure_machine(
    *, threads: int | None = None, seconds: float = 25.0, memory: float | None = None
) -> Machine:
    """Measure peak FLOP/s, the bandwidth of each cache level and of memory, and call overhead.

    Parameters
    ----------
    threads
        Measure one thread and this many. By default, all that affinity and container limits allow.
    seconds
        How long to sample for, after compiling. Every probe gets at least three turns.
    memory
        The most bytes to read through. By default, enough to leave the caches, if half of what is free allows it.
    """
    if not 0 <= seconds < math.inf:
        raise CochangeError(f"seconds (--seconds) must be 0 or more, not {seconds}.")
    require_at_least(0, memory=memory)
    count, notes = thread_count(threads), []
    if threads is not None and count < threads:
        notes.append(f"Asked for {threads} threads, but this process may use only {count}.")
    caches = dict(host.cache_sizes())
    if not caches:
        caches = dict(host.ASSUMED_CACHES)
        notes.append(
            "The system does not tell its cache sizes, so usual ones were assumed: the levels may be wrong."
        )
    size = int(
        min(beyond_cache(count), host.free_memory() // 2, math.inf if memory is None else memory)
    )
    if size < 2 * _MIB * count:
        raise CochangeError(
            f"Measuring needs {2 * count} MiB of memory at least. Free some, or raise --memory."
        )
    if size < 4 * max(caches.values()):
        notes.append(
            f"Only {size // _MIB} MiB could be used, so the memory bandwidth is partly that of the cache."
        )
    numbers = aligned_bytes(size // _MIB * _MIB, 4096).view(np.float32)
    numbers[...] = 1

    measurements = [
        one for each in sorted({1, count}) for one in _measurements(numbers, caches, each)
    ]
    for measurement in measurements:
        measurement.ways[0].run()  # compiles
    start, rounds = time.perf_counter(), 0
    with progress(what="Measuring", unit="s", total=math.ceil(seconds)) as bar:
        while rounds < _FEWEST_ROUNDS or time.perf_counter() - start < seconds:
            for measurement in measurements:
                measurement.take_turn()
            rounds += 1
            bar.update(min(int(time.perf_counter() - start), bar.total) - bar.n)

    half = len(measurements) // len({1, count})
    rows = [one.row() for index in range(half) for one in measurements[index::half]]
    notes += noise_notes(rows, min(count, psutil.cpu_count(logical=False) or 1))
    for note in notes:
        warn(note)
    return Machine(
        host.cpu_name(),
        host_isa().name,
        count,
        caches,
        measurements_table(rows, tuple(notes)),
        tuple(notes),
    )
