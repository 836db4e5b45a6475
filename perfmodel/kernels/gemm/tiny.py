"""Tiny products in one native call, with no step in Python.

An 8×8 product takes a tenth of a microsecond, and reading the operands' shapes from Python takes
several times that. So a tiny product that recurs gets an `_Entry` in a hash table, which compiled
code searches. That code reads the array objects as NumPy's C macros do, makes the result, and runs
the job on this thread. It holds the GIL, and entries are never removed, so it needs no lock.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numba import types

from perfmodel.kernels.codegen.native import (
    Share,
    aligned_bytes,
    call,
    inlined,
    on_stack,
    read_record,
)
from perfmodel.kernels.codegen.objects import (
    ANY_OBJECT,
    ArrayObject,
    address_of,
    array_at,
    call_object,
    new_reference,
    object_at,
    type_of,
    word_at,
)
from perfmodel.kernels.codegen.policy import cached
from perfmodel.kernels.gemm.jobs import Call, Job
from perfmodel.kernels.gemm.launch import Launcher

_MOST_WORK = 2**19  # multiply-adds, which take some microseconds: other threads wait that long
_MOST_ENTRIES = 1024
_BUCKETS = 509
_SCRATCH_BYTES = 2**16
_WRITEABLE = 0x400
_HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()


class _Table(NamedTuple):
    """What the compiled code needs. The address of each bucket's first entry follows in memory."""

    ndarray: int
    none: int
    empty: int
    scratch: int


class _Entry(NamedTuple):
    """One kind of product. The `_signature` of each of its arrays follows in memory."""

    next: int  # in the same bucket, or 0
    threads: int  # the object that was passed
    has_out: int
    job: int
    shape_and_dtype: int  # the arguments of np.empty
    # The bytes that the arrays span, from their first elements.
    a_low: int
    a_high: int
    b_low: int
    b_high: int
    c_high: int


_TABLE_BYTES = 8 * len(_Table._fields)
_ENTRY_BYTES = 8 * len(_Entry._fields)


def _signature(array: np.ndarray) -> list[int]:
    return [id(array.dtype), array.ndim, *array.shape, *array.strides]


@inlined
def _after_signature(signature: int, array: ArrayObject) -> int:
    """Where the signature at this address ends, if it is this array's. Else 0."""
    if not signature or word_at(signature) != array.dtype or word_at(signature + 8) != array.ndim:
        return 0
    shape = signature + 16
    strides = shape + 8 * array.ndim
    for axis in range(array.ndim):
        if word_at(shape + 8 * axis) != word_at(array.shape + 8 * axis):
            return 0
        if word_at(strides + 8 * axis) != word_at(array.strides + 8 * axis):
            return 0
    return strides + 8 * array.ndim


@inlined
def _bucket(a_length: int, b_length: int) -> int:
    return (131 * a_length + b_length) % _BUCKETS


@inlined
def _find(table_address: int, a: int, b: int, out: int, threads: int) -> int:
    """The address of the entry for these objects, or 0."""
    table = read_record(table_address, _Table)
    has_out = out != table.none
    if type_of(a) != table.ndarray or type_of(b) != table.ndarray:
        return 0
    if has_out and type_of(out) != table.ndarray:
        return 0
    left, right = array_at(a), array_at(b)
    if left.ndim == 0 or right.ndim == 0:
        return 0
    bucket = _bucket(word_at(left.shape), word_at(right.shape))
    address = word_at(table_address + _TABLE_BYTES + 8 * bucket)
    while address:
        entry = read_record(address, _Entry)
        if entry.threads == threads and entry.has_out == has_out:
            end = _after_signature(_after_signature(address + _ENTRY_BYTES, left), right)
            if end and (not has_out or _after_signature(end, array_at(out))):
                return address
        address = entry.next
    return 0


@inlined
def _can_write(entry: _Entry, a: int, b: int, out: ArrayObject) -> bool:
    end = out.data + entry.c_high
    apart_from_a = end <= a + entry.a_low or a + entry.a_high <= out.data
    apart_from_b = end <= b + entry.b_low or b + entry.b_high <= out.data
    return apart_from_a and apart_from_b and out.flags & _WRITEABLE != 0


def _multiply(table_address: int, a: object, b: object, out: object, threads: object) -> object:
    table = read_record(table_address, _Table)
    result = address_of(out)
    found = _find(table_address, address_of(a), address_of(b), result, address_of(threads))
    if not found:
        return object_at(new_reference(table.none))
    entry = read_record(found, _Entry)
    a_data = array_at(address_of(a)).data
    b_data = array_at(address_of(b)).data
    if not entry.has_out:
        result = call_object(table.empty, entry.shape_and_dtype)
        if not result:
            return object_at(0)  # which raises the error of np.empty
    elif _can_write(entry, a_data, b_data, array_at(result)):
        result = new_reference(result)
    else:
        return object_at(new_reference(table.none))
    product = Call(
        taken=0,
        job=entry.job,
        a=a_data,
        b=b_data,
        c=array_at(result).data,
        factor=0,
        scales=0,
        scratch=table.scratch,
    )
    call(read_record(entry.job, Job).driver, Share(on_stack(product), 0))
    return object_at(result)


def _span(array: np.ndarray) -> list[int]:
    start = array.ctypes.data
    return [bound - start for bound in np.lib.array_utils.byte_bounds(array)]


def is_tiny(job: Job) -> bool:
    """Whether `TinyProducts` can run this job."""
    work = job.batch * job.m * job.n * job.k
    fits = work <= _MOST_WORK and job.scratch_bytes <= _SCRATCH_BYTES
    return fits and job.threads == 1 and _HAS_GIL


class TinyProducts:
    """The table. ``multiply(a, b, out, threads)`` gives the result, or None if it has no entry."""

    def __init__(self) -> None:
        self.multiply: Callable[..., np.ndarray | None] | None = None
        self._scratch = aligned_bytes(_SCRATCH_BYTES)
        table = _Table(
            ndarray=id(np.ndarray),
            none=id(None),
            empty=id(np.empty),
            scratch=self._scratch.ctypes.data,
        )
        self._table = np.array([*table, *[0] * _BUCKETS], np.int64)
        self._kept: list[object] = []  # whatever the entries point to

    def add(
        self,
        launcher: Launcher,
        a: np.ndarray,
        b: np.ndarray,
        result: np.ndarray,
        *,
        has_out: bool,
        threads: int | None,
    ) -> None:
        """Enter the product that ``launcher`` just ran on these arrays, if there is room."""
        if len(self._kept) >= _MOST_ENTRIES:
            return
        shape_and_dtype = (result.shape, result.dtype)
        slot = len(_Table._fields) + _bucket(len(a), len(b))
        a_low, a_high = _span(a)
        b_low, b_high = _span(b)
        entry = _Entry(
            next=self._table[slot],
            threads=id(threads),
            has_out=has_out,
            job=launcher.record.ctypes.data,
            shape_and_dtype=id(shape_and_dtype),
            a_low=a_low,
            a_high=a_high,
            b_low=b_low,
            b_high=b_high,
            c_high=result.nbytes,
        )
        record = np.array([*entry, *_signature(a), *_signature(b), *_signature(result)], np.int64)
        self._kept.append((record, launcher, shape_and_dtype, threads, a.dtype, b.dtype))
        self._table[slot] = record.ctypes.data
        if self.multiply is None:
            arguments = (types.int64, *[ANY_OBJECT] * 4)
            compiler = functools.partial(numba.njit, arguments, error_model="numpy")
            dispatcher = cached(compiler, _multiply)
            self._dispatcher = dispatcher  # which owns the code
            entry_point = dispatcher.get_overload(arguments)
            self.multiply = functools.partial(entry_point, self._table.ctypes.data)
