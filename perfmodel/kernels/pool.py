"""Running a compiled function on several threads.

A job has one share for each thread. The caller and its helpers claim shares until none is left, so
the caller never waits for a helper that has not started. ``prange`` does wait, spinning: where a
core is busy with other work, that turns a call of 0.2 ms into one of 8 ms.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba.extending import register_jitable

from perfmodel.kernels.codegen.native import (
    Share,
    Worker,
    aligned_bytes,
    ask,
    atomic_load,
    atomic_store,
    call,
    compiled_without_gil,
    fetch_add,
    inlined,
    worker_address,
)
from perfmodel.kernels.codegen.objects import call_object, drop_reference, release_gil, take_gil

# The board is the memory that all threads watch. These are the bytes at which its fields lie.
_UNCLAIMED = 0
_WORKER = 8
_JOB = 16
_UNFINISHED = 64  # in a cache line of its own
_AWAKE = 128  # how many helpers are watching
_ACQUIRE = 136  # the ids of the two methods of the lock that a leader holds
_RELEASE = 144
_CURRENT_CPU = 152  # the address of the function that tells it, or 0
_AVOIDED = 160  # the CPU that the helpers keep off, or -1
_BOARD_BYTES = 192

_LOOKS_BEFORE_YIELDING = 20_000  # some tens of microseconds
_YIELDS_BEFORE_SLEEPING = 3000  # a millisecond or two: the gap between two calls in a loop


@register_jitable
def _do_shares(board: int) -> bool:
    """Work until no share is unclaimed. Tells whether there was any."""
    worked = False
    while atomic_load(board + _UNCLAIMED) > 0:
        share = fetch_add(board + _UNCLAIMED, -1) - 1
        if share >= 0:  # the job cannot end, nor the board change, before this share is finished
            call(atomic_load(board + _WORKER), Share(atomic_load(board + _JOB), share))
            fetch_add(board + _UNFINISHED, -1)
            worked = True
    return worked


@inlined
def lead(board: int, yield_core: int, worker: int, job: int, shares: int) -> None:
    """Post a job, work on it, and return when all its shares are done. See `with_helpers`."""
    if shares == 1:
        call(worker, Share(job, 0))
        return
    atomic_store(board + _WORKER, worker)
    atomic_store(board + _JOB, job)
    atomic_store(board + _UNFINISHED, shares)
    atomic_store(board + _UNCLAIMED, shares)
    _do_shares(board)
    looks = 0
    while atomic_load(board + _UNFINISHED):
        looks += 1
        if looks > _LOOKS_BEFORE_YIELDING:
            call(yield_core, (0,))


@inlined
def lead_at_once(board: int, yield_core: int, no: int, worker: int, job: int, shares: int) -> bool:
    """`with_helpers` for compiled code that holds the GIL. ``no`` is the id of False.

    It does nothing, and tells so, unless enough helpers are awake, off this CPU and free.
    """
    if atomic_load(board + _AWAKE) < shares - 1:
        return False
    current_cpu = atomic_load(board + _CURRENT_CPU)
    if current_cpu and ask(current_cpu) != atomic_load(board + _AVOIDED):
        return False
    answer = call_object(atomic_load(board + _ACQUIRE), (no,))
    drop_reference(answer)
    if answer == no:
        return False
    state = release_gil()
    lead(board, yield_core, worker, job, shares)
    take_gil(state)
    drop_reference(call_object(atomic_load(board + _RELEASE), ()))
    return True


@inlined
def _watch(address: int) -> None:
    """Spin briefly for the next job. A system call would start it a microsecond late."""
    for _ in range(_LOOKS_BEFORE_YIELDING):
        if atomic_load(address) > 0:
            break


def _help(board: int, yield_core: int) -> None:
    fetch_add(board + _AWAKE, 1)
    idle = 0
    while idle < _YIELDS_BEFORE_SLEEPING:
        if _do_shares(board):
            idle = 0
            _watch(board + _UNCLAIMED)
        else:
            idle += 1
            call(yield_core, (0,))
    fetch_add(board + _AWAKE, -1)


def _lead_job(board: int, yield_core: int, worker: int, job: int, shares: int) -> None:
    lead(board, yield_core, worker, job, shares)


def _address(function: Any) -> int:
    """Of a C function, or 0 for None."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0


if sys.platform == "win32":
    _system_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield
_current_cpu = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None
YIELD_CORE = _address(_system_yield)
_memory = aligned_bytes(_BOARD_BYTES)
_board = _memory.data.cast("q")  # quicker to index than an array
BOARD = _memory.ctypes.data


class _Pool:
    """Helpers that start when first needed, and sleep on their own locks when there is no work."""

    def __init__(self) -> None:
        self.in_use = threading.Lock()
        self.locking = self.in_use.acquire, self.in_use.release
        _memory[...] = 0
        _board[_ACQUIRE // 8], _board[_RELEASE // 8] = map(id, self.locking)
        _board[_CURRENT_CPU // 8] = _address(_current_cpu)
        self.helpers: list[tuple[threading.Thread, threading.Lock]] = []
        self.closed = False

    def wake(self, count: int) -> None:
        while len(self.helpers) < count and not self.closed:
            compiled_without_gil(_help)
            alarm = threading.Lock()
            thread = threading.Thread(
                target=self._serve, args=(alarm,), name="perfmodel", daemon=True
            )
            try:
                thread.start()
            except RuntimeError:  # no more threads are allowed, so the others take its shares
                break
            self.helpers.append((thread, alarm))
            _board[_AVOIDED // 8] = -1
        if _current_cpu is not None:
            self._keep_off(_current_cpu())
        for _, alarm in self.helpers[:count]:
            if alarm.locked():
                alarm.release()

    def _keep_off(self, cpu: int) -> None:
        """Linux often wakes a thread on the waker's CPU, and parts them only after tens of ms."""
        if cpu == _board[_AVOIDED // 8]:
            return
        _board[_AVOIDED // 8] = cpu
        if sys.platform == "linux":
            with suppress(OSError):
                allowed = os.sched_getaffinity(0)
                for thread, _ in self.helpers:
                    if thread.native_id:
                        os.sched_setaffinity(thread.native_id, allowed - {cpu} or allowed)

    def _serve(self, alarm: threading.Lock) -> None:
        while alarm.acquire() and not self.closed:
            compiled_without_gil(_help)(BOARD, YIELD_CORE)

    def close(self) -> None:
        """End the helpers, which must not be in compiled code when the interpreter frees it."""
        with self.in_use:
            self.closed = True
            self.wake(len(self.helpers))
            for thread, _ in self.helpers:
                thread.join()


_pool = _Pool()


def _start_over() -> None:
    global _pool
    _pool = _Pool()


atexit.register(lambda: _pool.close())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_over)  # a child has none of its parent's threads


def with_helpers(threads: int, leader: Callable[..., None], *arguments: int) -> None:
    """Call the compiled ``leader(board, yield_core, *arguments)``, which calls `lead`."""
    with _pool.in_use:
        _pool.wake(threads - 1)
        leader(BOARD, YIELD_CORE, *arguments)


def run(function: Worker, job: np.ndarray, threads: int) -> None:
    """Run ``function(address of job, share)`` for each share, compiled and without the GIL."""
    leader = compiled_without_gil(_lead_job)
    worker = worker_address(function)
    if threads == 1:
        leader(0, 0, worker, job.ctypes.data, 1)
    else:
        with_helpers(threads, leader, worker, job.ctypes.data, threads)
