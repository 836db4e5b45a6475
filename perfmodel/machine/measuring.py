"""Measuring this machine. The probes take turns, so each meets the same quiet and busy moments."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd
import psutil

from cochange.common.errors import CochangeError, require_at_least, warn
from cochange.common.progress import progress
from perfmodel.kernels import host
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.machine.profile import Machine, Row, measurements_table
from perfmodel.machine.quantities import Measurement, all_measurements

NOISY_SPREAD = 0.10
"""A machine is noisy when a quarter of its measurements spread more than this."""

_SHARED_CORES = 0.6  # all threads should compute at least this share of their cores' rate
_FEWEST_ROUNDS = 3
_MIB = 2**20
_PAGE = 4096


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
        The most bytes to read through. By default, enough to leave the caches, if half of what is
        free allows it.
    """
    if not 0 <= seconds < math.inf:
        raise CochangeError(f"seconds (--seconds) must be 0 or more, not {seconds}.")
    require_at_least(0, memory=memory)
    notes = []
    count = thread_count(threads)
    if threads is not None and count < threads:
        notes.append(f"Asked for {threads} threads, but this process may use only {count}.")
    caches = dict(host.cache_sizes())
    if not caches:
        caches = dict(host.ASSUMED_CACHES)
        notes.append(
            "The system does not tell its cache sizes, so usual ones were assumed: "
            "the levels may be wrong."
        )
    numbers = _numbers_to_read(count, memory)
    if numbers.nbytes < 4 * max(caches.values()):
        notes.append(
            f"Only {numbers.nbytes // _MIB} MiB could be used, "
            "so the memory bandwidth is partly that of the cache."
        )

    by_threads = [list(all_measurements(numbers, caches, each)) for each in sorted({1, count})]
    _sample([one for measurements in by_threads for one in measurements], seconds)
    rows = [one.row() for same_quantity in zip(*by_threads, strict=True) for one in same_quantity]
    notes += noise_notes(rows, cores=min(count, psutil.cpu_count(logical=False) or 1))
    for note in notes:
        warn(note)
    return Machine(
        cpu=host.cpu_name(),
        isa=host_isa().name,
        threads=count,
        caches=caches,
        table=measurements_table(rows, notes),
        notes=tuple(notes),
    )


def beyond_cache(threads: int) -> int:
    """So many bytes that reading them in a cycle finds next to none in a cache.

    It grows with the threads, because large chips have several L3s.
    """
    return min(max(8 * host.cache_size("L3"), 64 * _MIB * threads), 4096 * _MIB)


def _numbers_to_read(threads: int, most_bytes: float | None) -> np.ndarray:
    size = min(beyond_cache(threads), host.free_memory() // 2)
    if most_bytes is not None:
        size = int(min(size, most_bytes))
    if size < 2 * _MIB * threads:
        raise CochangeError(
            f"Measuring needs {2 * threads} MiB of memory at least. Free some, or raise --memory."
        )
    numbers = aligned_bytes(size // _MIB * _MIB, _PAGE).view(np.float32)
    numbers[...] = 1
    return numbers


def _sample(measurements: Sequence[Measurement], seconds: float) -> None:
    for measurement in measurements:
        measurement.ways[0].run()  # compiles
    start = time.perf_counter()
    rounds = 0
    with progress(what="Measuring", unit="s", total=math.ceil(seconds)) as bar:
        while rounds < _FEWEST_ROUNDS or time.perf_counter() - start < seconds:
            for measurement in measurements:
                measurement.take_turn()
            rounds += 1
            bar.update(min(int(time.perf_counter() - start), bar.total) - bar.n)


def noise_notes(rows: Sequence[Row], cores: int) -> list[str]:
    """What the measurements say against trusting them. All threads should have had ``cores``."""
    table = pd.DataFrame(rows)
    notes = []
    spread = table["spread"].quantile(0.75)
    if spread > NOISY_SPREAD:
        notes.append(
            "This machine is too noisy to trust: a quarter of the measurements spread by "
            f"{spread:.0%} or more. The roofs are the best moments, and predictions will be rough. "
            "Stop other work and measure again."
        )
    peaks = table.query("quantity == 'peak' and dtype == 'float32'").set_index("threads")["median"]
    threads = peaks.index.max()
    speed_up = peaks[threads] / peaks[1]
    if cores > 1 and speed_up < _SHARED_CORES * cores:
        notes.append(
            f"{threads} threads computed only {speed_up:.1f} times as fast as one, so they share "
            "cores, with each other or with other work. "
            "Measure when it is idle, or on fewer --threads."
        )
    return notes
