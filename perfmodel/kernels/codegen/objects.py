"""Reading Python objects from compiled code, by their addresses, which are their ids.

numba's own way to take an array costs more than a small product does. These functions rely on
what C extensions rely on: the head of an object, and the first fields of a NumPy array.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Context
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

from perfmodel.kernels.codegen.native import Lowering, inlined, lowering, read_record
from perfmodel.kernels.codegen.vectors import I64, call_by_name

_HEAD_BYTES = object.__basicsize__  # the head ends with the object's type
_C_INT = 2**32 - 1


class _AnyObject(types.Opaque):
    """numba's type for an object that compiled code takes or returns just as it is."""


ANY_OBJECT = _AnyObject("any_object")
register_model(_AnyObject)(models.OpaqueModel)
unbox(_AnyObject)(lambda kind, value, context: NativeValue(value))
box(_AnyObject)(lambda kind, value, context: value)


class ArrayObject(NamedTuple):
    """What follows the head of an array. The shape and the strides are addresses."""

    data: int
    ndim: int
    shape: int
    strides: int
    base: int
    dtype: int
    flags: int


class _Word(NamedTuple):
    value: int


@inlined
def word_at(address: int) -> int:
    """The 64-bit integer at this address."""
    return read_record(address, _Word).value


@inlined
def type_of(address: int) -> int:
    """The address of an object's type."""
    return word_at(address + _HEAD_BYTES - 8)


@inlined
def array_at(address: int) -> ArrayObject:
    """The fields of an array. Two of them are C ints, with padding that may hold anything."""
    raw = read_record(address + _HEAD_BYTES, ArrayObject)
    return ArrayObject(
        data=raw.data,
        ndim=raw.ndim & _C_INT,
        shape=raw.shape,
        strides=raw.strides,
        base=raw.base,
        dtype=raw.dtype,
        flags=raw.flags & _C_INT,
    )


@intrinsic
def address_of(_: Context, value: types.Type) -> Lowering:
    """``id(value)``."""
    return lowering(types.int64(value), lambda builder, value: builder.ptrtoint(value, I64))


@intrinsic
def object_at(_: Context, address: types.Type) -> Lowering:
    """The object, to return to Python, which takes over one reference to it."""

    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        return builder.inttoptr(address, cgutils.voidptr_t)

    return lowering(ANY_OBJECT(types.int64), emit)


def _call_python(name: str, builder: ir.IRBuilder, address: ir.Value) -> None:
    call_by_name(builder, name, ir.VoidType(), [builder.inttoptr(address, cgutils.voidptr_t)])


@intrinsic
def new_reference(_: Context, address: types.Type) -> Lowering:
    """Count one more reference to an object, and give its address. This needs the GIL."""

    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        _call_python("Py_IncRef", builder, address)
        return address

    return lowering(types.int64(types.int64), emit)


@intrinsic
def drop_reference(_: Context, address: types.Type) -> Lowering:
    """Count one reference fewer. This needs the GIL."""
    return lowering(types.void(types.int64), partial(_call_python, "Py_DecRef"))


@intrinsic
def release_gil(_: Context) -> Lowering:
    """Let other threads run Python. It gives the state of this one, for `take_gil`."""

    def emit(builder: ir.IRBuilder) -> ir.Value:
        state = call_by_name(builder, "PyEval_SaveThread", cgutils.voidptr_t, [])
        return builder.ptrtoint(state, I64)

    return lowering(types.int64(), emit)


@intrinsic
def take_gil(_: Context, state: types.Type) -> Lowering:
    """Undo `release_gil`."""
    return lowering(types.void(types.int64), partial(_call_python, "PyEval_RestoreThread"))


@intrinsic
def call_object(_: Context, function: types.Type, arguments: types.BaseTuple) -> Lowering:
    """A new reference to ``function(*arguments)``, or 0 if that raised. This needs the GIL."""

    def emit(builder: ir.IRBuilder, function: ir.Value, values: ir.Value) -> ir.Value:
        kind = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t], var_arg=True)
        caller = cgutils.get_or_insert_function(
            builder.module, kind, "PyObject_CallFunctionObjArgs"
        )
        objects = [function, *cgutils.unpack_tuple(builder, values, len(arguments)), I64(0)]
        pointers = [builder.inttoptr(address, cgutils.voidptr_t) for address in objects]
        return builder.ptrtoint(builder.call(caller, pointers), I64)

    return lowering(types.int64(types.int64, arguments), emit)
