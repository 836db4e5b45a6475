"""Compiled functions that call one another by address, and the one parallel loop that starts them.

Micro-kernels are generated for an instruction set and a dtype, each on first use. The loops around them see only
addresses, so they compile once for all dtypes, and so does the parallel loop, which is the dearest to compile.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from perfmodel.kernels.policy import cached, launch_lock, threads_set
from perfmodel.kernels.tiles import LINE_BYTES, Isa
from perfmodel.kernels.vectors import I64, Code, Int

_ARGUMENTS = 11  # every native function takes this many integers, and ignores those that it has no use for


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """``call(address, (x, y, ...))`` runs a native function on a tuple of integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = [
            context.cast(builder, builder.extract_value(values[1], index), kind, types.int64)
            for index, kind in enumerate(arguments)
        ]
        function = builder.inttoptr(values[0], ir.FunctionType(ir.VoidType(), [I64] * _ARGUMENTS).as_pointer())
        builder.call(function, given + [I64(0)] * (_ARGUMENTS - len(given)))

    return types.void(types.int64, arguments), emit


@intrinsic
def read_record(_: Any, address: Any, record_class: Any) -> Any:
    """The NamedTuple of integers that lies at this address."""
    record = record_class.instance_class
    kind = types.NamedUniTuple(types.int64, len(record._fields), record)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], context.get_value_type(kind).as_pointer()))

    return kind(types.int64, record_class), emit


@intrinsic
def fetch_add(_: Any, address: Any, step: Any) -> Any:
    """Add to the integer at this address, atomically, and give what it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", builder.inttoptr(values[0], I64.as_pointer()), values[1], "monotonic")

    return types.int64(types.int64, types.int64), emit


def _entry(a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, i: int, j: int, k: int) -> None:
    _body((a, b, c, d, e, f, g, h, i, j, k))


_body: Any = None


def _worker_entry(a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, i: int, j: int, k: int) -> None:
    _body(a, b)


def _compiled(entry: Callable[..., None], body: Any, variant: str) -> Any:
    # The body goes in as a global. In a closure it would join numba's cache key, under a new id in each process.
    function = FunctionType(entry.__code__, {"__name__": __name__, "_body": body})
    return cached(functools.partial(numba.cfunc, types.void(*[types.int64] * _ARGUMENTS)), function, variant)


@functools.cache
def _generated(generator: Callable[..., None], isa: Isa, dtype: str, *options: int) -> Any:
    @intrinsic
    def body(_: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            wanted = len(inspect.signature(generator).parameters) - 1 - len(options)
            integers = [Int(builder, builder.extract_value(values[0], index)) for index in range(wanted)]
            generator(Code(builder, isa, dtype), *options, *integers)

        return types.void(arguments), emit

    return _compiled(_entry, body, "_".join(map(str, [generator.__name__, isa.name, dtype, *options])))


def micro_kernel(generator: Callable[..., None], isa: Isa, dtype: str, *options: int) -> int:
    """The address of the function that ``generator(code, *options, *run_time_integers)`` writes."""
    return _generated(generator, isa, dtype, *options).address


@functools.cache
def _worker(function: Callable[[int, int], None]) -> Any:
    return _compiled(_worker_entry, numba.njit(error_model="numpy")(function), function.__name__)


def _in_this_thread(worker: int, job: np.ndarray) -> None:
    call(worker, (job.ctypes.data, 0))


def _in_parallel(worker: int, job: np.ndarray, threads: int) -> None:
    for thread in numba.prange(threads):
        call(worker, (job.ctypes.data, thread))


_serial = cached(functools.partial(numba.njit, nogil=True), _in_this_thread)
_parallel = cached(functools.partial(numba.njit, nogil=True, parallel=True), _in_parallel)


def run(function: Callable[[int, int], None], job: np.ndarray, threads: int) -> None:
    """Run ``function(address of job, thread number)`` on each thread, compiled and without the GIL."""
    address = _worker(function).address
    if threads == 1:
        _serial(address, job)
    else:
        # Asking numba for its thread count takes microseconds, so the usual case leaves it as it is.
        with launch_lock() if threads == numba.config.NUMBA_NUM_THREADS else threads_set(threads):
            _parallel(address, job, threads)


def aligned_bytes(size: int, alignment: int = LINE_BYTES) -> np.ndarray:
    """Uninitialised memory that starts at a multiple of ``alignment``."""
    room = np.empty(size + alignment, np.uint8)
    start = -room.ctypes.data % alignment
    return room[start : start + size]
