"""Trying the whole run with a setting changed, in turns with the run as it is.

Only settings are tried that can be put back exactly.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

import numpy as np
import psutil
import torch
from torch.nn import Module

from perfmodel.kernels.host import usable_cpus

Step = Callable[[], object]
_ROUNDS = 7
_MOST_ROUNDS = 41  # of a short step, whose small saving needs more to show
_SECONDS = 2.5  # of CPU time, after which a trial takes no further rounds
_PRECISION = 0.07  # the standard error, as a share of the saving, at which a trial has enough
_LEAST_SAVED_BY_THREADS = 0.15  # the wall clock is the noisier one


class Times(NamedTuple):
    """Of one run, in seconds."""

    wall: float
    cpu: float  # of the calling thread


def timed(step: Step) -> Times:
    """Run the step once."""
    wall, cpu = time.perf_counter(), time.thread_time()
    step()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return Times(time.perf_counter() - wall, time.thread_time() - cpu)


def eagerly(is_compiled: bool) -> AbstractContextManager[object]:
    """A block in which compiled functions run their Python, and nothing is compiled."""
    return torch.compiler.set_stance("force_eager") if is_compiled else nullcontext()


@contextmanager
def inference(modules: list[Module]) -> Iterator[None]:
    """A block without gradients and training mode."""
    training = [module for module in modules if module.training]
    try:
        for module in training:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True


def warm(step: Step) -> Times:
    """The second of two runs. Other work leaves caches and the allocator cold for the first."""
    step()
    return timed(step)


def _standard_error(shares: list[float]) -> float:
    """Of their median, from their quartiles."""
    low, high = np.quantile(shares, [0.25, 0.75])
    return float(0.93 * (high - low) / np.sqrt(len(shares)))


class Trials:
    """A step, and every time that it took as it is. A machine's pace drifts, so all count."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._times: list[Times] = []

    def as_it_is(self) -> Times:
        """Time the step once more."""
        self._times.append(warm(self._step))
        return self._times[-1]

    @property
    def usual(self) -> Times:
        """The medians so far."""
        return Times(*map(float, np.median(self._times, axis=0)))

    def saved_within(self, change: Callable[[], AbstractContextManager[object]]) -> float:
        """The share of the CPU time that is saved in such a block. NaN if the step fails there."""
        saved: list[float] = []
        deadline = time.thread_time() + _SECONDS
        while len(saved) < (_MOST_ROUNDS if time.thread_time() < deadline else _ROUNDS):
            try:
                with change():
                    after = warm(self._step).cpu
            except Exception:  # the function needs things as they were
                self.as_it_is()  # so that a cell's variables are of a whole, unchanged run
                return np.nan
            saved.append(1 - after / self.as_it_is().cpu)
            size = abs(np.median(saved))
            if len(saved) >= _ROUNDS and _standard_error(saved) < _PRECISION * size:
                break
        return float(np.median(saved)) if size > 2 * _standard_error(saved) else 0.0

    def _saved_on(self, threads: int, count: int) -> float:
        """The share of wall time that ``count`` threads save. 0 if they lose two rounds."""
        saved, lost = [], 0
        for _ in range(_ROUNDS):
            torch.set_num_threads(count)
            after = warm(self._step).wall
            torch.set_num_threads(threads)
            before = self.as_it_is().wall
            lost += after > (1 - _LEAST_SAVED_BY_THREADS) * before
            if lost > 1 or after > 2 * before:
                return 0.0
            saved.append(1 - after / before)
        return float(np.median(saved))

    def best_threads(self) -> tuple[int, float]:
        """The fastest of a few numbers of threads, and the share of the wall time that it saves."""
        threads = torch.get_num_threads()
        cores = min(usable_cpus(), psutil.cpu_count(logical=False) or 1)
        others = sorted({1, max(1, min(threads, cores) // 2), cores} - {threads})
        try:
            saved = {threads: 0.0} | {count: self._saved_on(threads, count) for count in others}
        finally:
            torch.set_num_threads(threads)
        return max(saved.items(), key=lambda item: item[1])
