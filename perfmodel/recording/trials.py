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
_MOST_ROUNDS = 21  # of a short step, whose small saving needs more to show
_SECONDS = 1.0  # of CPU time, after which a trial takes no further rounds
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
def _inference(modules: list[Module]) -> Iterator[None]:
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


def saved_by_inference(step: Step, modules: list[Module]) -> float:
    """The share of the CPU time that is saved without gradients and training mode."""
    ratios: list[float] = []
    deadline = time.thread_time() + _SECONDS
    while len(ratios) < (_MOST_ROUNDS if time.thread_time() < deadline else _ROUNDS):
        before = warm(step).cpu
        try:
            with _inference(modules):
                ratios.append(warm(step).cpu / before)
        except Exception:  # the function needs one of them after all
            return 0.0
    return max(0.0, float(1 - np.median(ratios)))


def _saved_on(step: Step, threads: int, count: int) -> float:
    """The share of wall time that ``count`` threads save. 0 unless they win all rounds but one."""
    saved, lost = [], 0
    for _ in range(_ROUNDS):
        torch.set_num_threads(threads)
        before = warm(step).wall
        torch.set_num_threads(count)
        after = warm(step).wall
        lost += after > (1 - _LEAST_SAVED_BY_THREADS) * before
        if lost > 1 or after > 2 * before:
            return 0.0
        saved.append(1 - after / before)
    return float(np.median(saved))


def best_threads(step: Step) -> tuple[int, float]:
    """The fastest of a few numbers of threads, and the share of the wall time that it saves."""
    threads = torch.get_num_threads()
    cores = min(usable_cpus(), psutil.cpu_count(logical=False) or 1)
    others = sorted({1, max(1, min(threads, cores) // 2), cores} - {threads})
    try:
        saved = {threads: 0.0} | {count: _saved_on(step, threads, count) for count in others}
    finally:
        torch.set_num_threads(threads)
    return max(saved.items(), key=lambda item: item[1])
