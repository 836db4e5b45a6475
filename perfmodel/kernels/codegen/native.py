"""Compiled functions that call one another by address.

Micro-kernels are generated for an instruction set and a dtype, each on first use. The loops around them see only
addresses, so they compile once for all dtypes.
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

from perfmodel.kernels.codegen.policy import cached
from perfmodel.kernels.codegen.tiles import LINE_BYTES, Isa
from perfmodel.kernels.codegen.vectors import I64, Code, Int

_ARGUMENTS = (
    11  # every native function takes this many integers, and ignores those that it has no use for
)


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """``call(address, (x, y, ...))`` runs a native function on a tuple of integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = [
            context.cast(builder, builder.extract_value(values[1], index), kind, types.int64)
            for index, kind in enumerate(arguments)
        ]
        function = builder.inttoptr(
            values[0], ir.FunctionType(ir.VoidType(), [I64] * _ARGUMENTS).as_pointer()
        )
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
        return builder.atomic_rmw(
            "add", builder.inttoptr(values[0], I64.as_pointer()), values[1], "seq_cst"
        )

    return types.int64(types.int64, types.int64), emit


@intrinsic
def atomic_load(_: Any, address: Any) -> Any:
    """The integer at this address, which another thread may be writing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(builder.inttoptr(values[0], I64.as_pointer()), "seq_cst", 8)

    return types.int64(types.int64), emit


@intrinsic
def atomic_store(_: Any, address: Any, value: Any) -> Any:
    """Write an integer that another thread may be reading."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[1], builder.inttoptr(values[0], I64.as_pointer()), "seq_cst", 8)

    return types.void(types.int64, types.int64), emit


def _entry(
    a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, i: int, j: int, k: int
) -> None:
    _body((a, b, c, d, e, f, g, h, i, j, k))


_body: Any = None


def _worker_entry(
    a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, i: int, j: int, k: int
) -> None:
    _body(a, b)


def _compiled(entry: Callable[..., None], body: Any, variant: str) -> Any:
    # The body goes in as a global. In a closure it would join numba's cache key, under a new id in each process.
    function = FunctionType(entry.__code__, {"__name__": __name__, "_body": body})
    return cached(
        functools.partial(numba.cfunc, types.void(*[types.int64] * _ARGUMENTS)), function, variant
    )


@functools.cache
def _generated(generator: Callable[..., None], isa: Isa, dtype: str, *options: int) -> Any:
    @intrinsic
    def body(_: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            wanted = len(inspect.signature(generator).parameters) - 1 - len(options)
            integers = [
                Int(builder, builder.extract_value(values[0], index)) for index in range(wanted)
            ]
            generator(Code(builder, isa, dtype), *options, *integers)

        return types.void(arguments), emit

    return _compiled(
        _entry, body, "_".join(map(str, [generator.__name__, isa.name, dtype, *options]))
    )


def micro_kernel(generator: Callable[..., None], isa: Isa, dtype: str, *options: int) -> int:
    """The address of the function that ``generator(code, *options, *run_time_integers)`` writes."""
    return _generated(generator, isa, dtype, *options).address


@functools.cache
def _worker(function: Callable[[int, int], None]) -> Any:
    return _compiled(_worker_entry, numba.njit(error_model="numpy")(function), function.__name__)


def worker_address(function: Callable[[int, int], None]) -> int:
    """The address of a Python function of two integers, compiled."""
    return _worker(function).address


def aligned_bytes(size: int, alignment: int = LINE_BYTES) -> np.ndarray:
    """Uninitialised memory that starts at a multiple of ``alignment``."""
    room = np.empty(size + alignment, np.uint8)
    start = -room.ctypes.data % alignment
    return room[start : start + size]
