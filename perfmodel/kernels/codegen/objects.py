"""Reading Python objects from compiled code, by their addresses, which are their ids.

numba's own way to take an array costs more than a small product does. These functions rely on
what C extensions rely on: the head of an object, and the first fields of a NumPy array.
"""

from __future__ import annotations

from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Context
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

from perfmodel.kernels.codegen.native import Lowering, inlined, lowering, read_record
from perfmodel.kernels.codegen.vectors import I64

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


@intrinsic
def new_reference(_: Context, address: types.Type) -> Lowering:
    """Count one more reference to an object, and give its address. This needs the GIL."""

    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        _call_python(builder, "Py_IncRef", ir.VoidType(), address)
        return address

    return lowering(types.int64(types.int64), emit)


@intrinsic
def call_object(_: Context, function: types.Type, arguments: types.Type) -> Lowering:
    """A new reference to ``function(*arguments)``, or 0 if that raised. This needs the GIL."""

    def emit(builder: ir.IRBuilder, function: ir.Value, arguments: ir.Value) -> ir.Value:
        result = _call_python(
            builder, "PyObject_CallObject", cgutils.voidptr_t, function, arguments
        )
        return builder.ptrtoint(result, I64)

    return lowering(types.int64(types.int64, types.int64), emit)


def _call_python(builder: ir.IRBuilder, name: str, result: ir.Type, *objects: ir.Value) -> ir.Value:
    pointers = [builder.inttoptr(address, cgutils.voidptr_t) for address in objects]
    kind = ir.FunctionType(result, [pointer.type for pointer in pointers])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), pointers)
