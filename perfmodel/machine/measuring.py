"""Measuring this machine. The probes take turns, so each meets the same quiet and busy moments.

Measuring warns when a quarter of the spreads are over 10%, when all threads compute at under 60% of
their cores' rate, or when too little memory is free to leave the cache.
"""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd
import psutil

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import warn
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.wording import option
from perfmodel.kernels import host
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.machine.quantities import all_measurements, fill_with_numbers
from perfmodel.machine.roofs import NARROW_TYPES, WIDE_TYPES, Machine, Row, measurements_table

NOISY_SPREAD = 0.10
"""A machine is noisy when a quarter of its measurements spread more than this."""

_SHARED_CORES = 0.6  # all threads should compute at least this share of their cores' rate
_FEWEST_ROUNDS = 3
_MIB = 2**20
_PAGE = 4096


@public
def measure_machine(
    *, threads: int | None = None, seconds: float = 25.0, memory: float | None = None
) -> Machine:
    """Measure each type's peak FLOP/s, the bandwidth of each cache and of memory, and overhead.

    Parameters
    ----------
    threads
        Measure one thread and this many. By default, all that affinity and container limits allow.
    seconds
        How long to take. Compiling, in the first run, may use up two thirds of it. Every probe
        gets at least three turns.
    memory
        The most bytes to read through. By default, enough to leave the caches, if half of what is
        free allows it.

    Returns
    -------
    Machine
        The roofs for float32, float64, bfloat16, float16 and int8, in FLOP/s and bytes per second.

    Examples
    --------
    A second and a little memory give only rough roofs. Leave both out for real ones.

    >>> import perfmodel as pm
    >>> pm.measure_machine(seconds=1, memory=2**26).peak_flops("float32") > 0
    True
    """
    if not 0 <= seconds < math.inf:
        raise CochangeError(f"{option('seconds')} must be 0 or more, not {seconds}.")
    require_at_least(0, memory=memory)
    start = time.perf_counter()
    numbers = _numbers_to_read(thread_count(threads), memory)
    sampler = Sampler(threads=threads, numbers=numbers, types=[*WIDE_TYPES, *NARROW_TYPES])
    left = max(seconds - (time.perf_counter() - start), seconds / 3)
    start = time.perf_counter()
    with progress(what="Measuring", unit="s", total=math.ceil(left)) as bar:
        while time.perf_counter() - start < left:
            sampler.take_part_of_a_round(0.25)
            bar.update(min(int(time.perf_counter() - start), bar.total) - bar.n)
    return sampler.machine()


class Sampler:
    """The probes of a machine's roofs, compiled. Other work can take turns with their rounds."""

    def __init__(self, *, threads: int | None, numbers: np.ndarray, types: Sequence[str]) -> None:
        self._notes = []
        self._turns = 0
        self._rounds = 0.0
        self._threads = thread_count(threads)
        if threads is not None and self._threads < threads:
            self._notes.append(
                f"Asked for {threads} threads, but this process may use only {self._threads}."
            )
        self._caches = dict(host.cache_sizes())
        if not self._caches:
            self._caches = dict(host.ASSUMED_CACHES)
            self._notes.append(
                "The system does not tell its cache sizes, so usual ones were assumed: "
                "the levels may be wrong."
            )
        _require_memory(numbers.nbytes, self._threads)
        if numbers.nbytes < 4 * max(self._caches.values()):
            self._notes.append(
                f"Only {numbers.nbytes // _MIB} MiB could be used, "
                "so the memory bandwidth is partly that of the cache."
            )
        self._by_threads = [
            list(all_measurements(numbers, self._caches, count, types))
            for count in sorted({1, self._threads})
        ]
        for measurement in progress(self._by_threads[-1], what="Compiling", unit="probes"):
            measurement.ways[0].run()

    def take_part_of_a_round(self, share: float) -> None:
        """Give the next probes a turn each. In a whole round, every probe gets one."""
        measurements = [one for each in self._by_threads for one in each]
        self._rounds += share
        while self._turns < round(self._rounds * len(measurements)):
            measurements[self._turns % len(measurements)].take_turn()
            self._turns += 1

    def machine(self) -> Machine:
        """The roofs, after any rounds that they still need. It warns of the machine's notes."""
        self.take_part_of_a_round(max(0.0, _FEWEST_ROUNDS - self._rounds))
        rows = [one.row() for alike in zip(*self._by_threads, strict=True) for one in alike]
        cores = min(self._threads, psutil.cpu_count(logical=False) or 1)
        notes = [*self._notes, *noise_notes(rows, cores)]
        for note in notes:
            warn(note)
        return Machine(
            cpu=host.cpu_name(),
            isa=host_isa().name,
            threads=self._threads,
            caches=self._caches,
            table=measurements_table(rows, notes),
            notes=tuple(notes),
            extensions=tuple(sorted(host_isa().extensions)),
        )


def beyond_cache(threads: int) -> int:
    """So many bytes that reading them in a cycle finds next to none in a cache.

    It grows with the threads, because large chips have several L3s.
    """
    return min(max(8 * host.cache_size("L3"), 64 * _MIB * threads), 4096 * _MIB)


def _require_memory(size: int, threads: int) -> None:
    if size < 2 * _MIB * threads:
        raise CochangeError(
            f"Measuring needs {2 * threads} MiB of memory at least. Free some, or allow it more."
        )


def _numbers_to_read(threads: int, most_bytes: float | None) -> np.ndarray:
    size = min(beyond_cache(threads), host.free_memory() // 2)
    if most_bytes is not None:
        size = int(min(size, most_bytes))
    _require_memory(size, threads)
    numbers = aligned_bytes(size // _MIB * _MIB, _PAGE).view(np.float32)
    fill_with_numbers(numbers)
    return numbers


def noise_notes(rows: Sequence[Row], cores: int) -> list[str]:
    """What the measurements say against trusting them. All threads should have had ``cores``."""
    table = pd.DataFrame(rows)
    notes = []
    spread = table["spread"].quantile(0.75)
    if spread > NOISY_SPREAD:
        notes.append(
            "The measured machine was too noisy to trust: a quarter of the measurements spread by "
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
            "Measure when it is idle, or on fewer threads."
        )
    return notes
