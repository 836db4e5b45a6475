"""Compiled functions that call one another by address.

A *micro-kernel* is written in explicit vectors, for one instruction set and one type, on first
use. A *worker* is an ordinary numba function that loops around micro-kernels. It sees only their
addresses, so it compiles once for all types.

Each takes one argument: the address of a *record*, which is a NamedTuple of 64-bit integers.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.ccallback import CFunc
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, register_jitable

from perfmodel.kernels.codegen.dtypes import DType
from perfmodel.kernels.codegen.policy import cached
from perfmodel.kernels.codegen.tiles import LINE_BYTES, Isa
from perfmodel.kernels.codegen.vectors import I32, I64, Code, Int

Worker = Callable[[int, int], None]
"""A function of a job's address and the number of a share, in the Python that numba compiles."""

Emitter = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value | None]
Lowering = tuple[Signature, Emitter]
"""What numba wants of an intrinsic: its signature, and a function that emits its instructions."""


inlined = register_jitable(forceinline=True)
"""Decorates a function that workers call, so that its records stay in registers."""

_NATIVE_FUNCTION = ir.FunctionType(ir.VoidType(), [I64])
_dispatchers: list[object] = []  # they own the code of `compiled_without_gil`


def lowering(signature: Signature, emit: Callable[..., ir.Value | None]) -> Lowering:
    """An intrinsic whose instructions come from ``emit(builder, *arguments)``."""
    return signature, lambda context, builder, signature, values: emit(builder, *values)


def _integer_at(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return builder.inttoptr(address, I64.as_pointer())


@intrinsic
def call(_: Context, address: types.Type, record: types.BaseTuple) -> Lowering:
    """``call(address, record)`` runs a native function."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> None:
        fields = [
            context.cast(builder, builder.extract_value(values[1], index), kind, types.int64)
            for index, kind in enumerate(record)
        ]
        copy = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, fields))
        function = builder.inttoptr(values[0], _NATIVE_FUNCTION.as_pointer())
        builder.call(function, [builder.ptrtoint(copy, I64)])

    return types.void(types.int64, record), emit


@intrinsic
def ask(_: Context, address: types.Type) -> Lowering:
    """What a C function gives that takes nothing and returns an int."""

    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        return builder.call(builder.inttoptr(address, ir.FunctionType(I32, []).as_pointer()), [])

    return lowering(types.int32(types.int64), emit)


@intrinsic
def read_record(_: Context, address: types.Type, record_class: types.NamedTupleClass) -> Lowering:
    """The record that lies at this address."""
    size = len(record_class.instance_class._fields)
    kind = types.NamedUniTuple(types.int64, size, record_class.instance_class)

    def emit(builder: ir.IRBuilder, address: ir.Value, _: ir.Value) -> ir.Value:
        return builder.load(builder.inttoptr(address, ir.ArrayType(I64, size).as_pointer()))

    return lowering(kind(types.int64, record_class), emit)


@intrinsic
def fetch_add(_: Context, address: types.Type, step: types.Type) -> Lowering:
    """Add to the integer at this address, atomically, and give what it was."""

    def emit(builder: ir.IRBuilder, address: ir.Value, step: ir.Value) -> ir.Value:
        return builder.atomic_rmw("add", _integer_at(builder, address), step, "seq_cst")

    return lowering(types.int64(types.int64, types.int64), emit)


@intrinsic
def atomic_load(_: Context, address: types.Type) -> Lowering:
    """The integer at this address, which another thread may be writing."""

    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        return builder.load_atomic(_integer_at(builder, address), "seq_cst", align=8)

    return lowering(types.int64(types.int64), emit)


@intrinsic
def atomic_store(_: Context, address: types.Type, value: types.Type) -> Lowering:
    """Write an integer that another thread may be reading."""

    def emit(builder: ir.IRBuilder, address: ir.Value, value: ir.Value) -> None:
        builder.store_atomic(value, _integer_at(builder, address), "seq_cst", align=8)

    return lowering(types.void(types.int64, types.int64), emit)


@intrinsic
def on_stack(_: Context, record: types.BaseTuple) -> Lowering:
    """The address of a copy of the record, which lasts until the calling function returns."""

    def emit(builder: ir.IRBuilder, record: ir.Value) -> ir.Value:
        return builder.ptrtoint(cgutils.alloca_once_value(builder, record), I64)

    return lowering(types.int64(record), emit)


@functools.cache
def compiled_without_gil(function: Callable[..., None]) -> Callable[..., None]:
    """A function of integers, to call from Python. It skips numba's dispatch on argument types."""
    arguments = (types.int64,) * function.__code__.co_argcount
    compiler = functools.partial(numba.njit, arguments, nogil=True, error_model="numpy")
    dispatcher = cached(compiler, function)
    _dispatchers.append(dispatcher)
    return dispatcher.get_overload(arguments)


class Share(NamedTuple):
    """The record of a worker: one thread's part of a job."""

    job: int
    number: int


def _body(*arguments: int) -> None:
    """What an entry point calls. `_compile` gives each copy of an entry point its own."""


def _kernel_entry(record: int) -> None:
    _body(record)


def _worker_entry(record: int) -> None:
    share = read_record(record, Share)
    _body(share.job, share.number)


def _compile(
    entry: Callable[[int], None],
    body: Callable[..., None],
    *,
    variant: str,
    source: Callable[..., None],
) -> CFunc:
    # The body goes in as a global. In a closure it would join numba's cache key, under a new id
    # in each process.
    function = FunctionType(entry.__code__, {**globals(), "_body": body})
    compiler = functools.partial(numba.cfunc, types.void(types.int64))
    return cached(compiler, function, variant=variant, source=source)


@dataclass(frozen=True)
class MicroKernel:
    """A generator of code, and the record that the code takes. `micro_kernel` makes one."""

    generator: Callable[..., None]
    record: type[NamedTuple]

    def address(self, isa: Isa, dtype: DType, **options: Hashable) -> int:
        """Where the code for this instruction set, type and options starts."""
        return _generated(self, isa, dtype, **options).address

    def emit(self, code: Code, record_address: ir.Value, **options: Hashable) -> None:
        """Write the body of the function."""
        start = Int(code.builder, record_address)
        fields = [code.load_int(start + 8 * index) for index in range(len(self.record._fields))]
        self.generator(code, self.record._make(fields), **options)


def micro_kernel(record: type[NamedTuple]) -> Callable[[Callable[..., None]], MicroKernel]:
    """Decorate ``generator(code, record, **options)``.

    The record's fields are known only at run time. The options are known when the code is written.
    """
    return lambda generator: MicroKernel(generator, record)


@functools.cache
def _generated(kernel: MicroKernel, isa: Isa, dtype: DType, **options: Hashable) -> CFunc:
    def emit(builder: ir.IRBuilder, record: ir.Value) -> None:
        kernel.emit(Code(builder, isa, dtype), record, **options)

    @intrinsic
    def body(_: Context, record: types.Type) -> Lowering:
        return lowering(types.void(types.int64), emit)

    words = [kernel.generator.__name__, isa, dtype, *options.values()]
    variant = "_".join(map(str, words))
    return _compile(_kernel_entry, body, variant=variant, source=kernel.generator)


@functools.cache
def _compiled_worker(worker: Worker) -> CFunc:
    body = numba.njit(error_model="numpy")(worker)
    return _compile(_worker_entry, body, variant=worker.__name__, source=worker)


def worker_address(worker: Worker) -> int:
    """Where the compiled worker starts. It takes a `Share`."""
    return _compiled_worker(worker).address


def aligned_bytes(size: int, alignment: int = LINE_BYTES) -> np.ndarray:
    """Uninitialised memory that starts at a multiple of ``alignment``."""
    room = np.empty(size + alignment, np.uint8)
    start = -room.ctypes.data % alignment
    return room[start : start + size]
