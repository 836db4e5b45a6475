"""Recognising a product that recurs, with no step in Python.

An 8×8 product takes a tenth of a microsecond, and reading the operands' shapes from Python takes
several times that. After large weights have pushed the interpreter out of the cache, it takes three
microseconds. So a product that recurs gets an `_Entry` in a hash table, which compiled code
searches. That code reads the array objects as NumPy's C macros do, and makes the result. It holds
the GIL meanwhile, and entries are never removed, so it needs no lock. It runs a tiny job on this
thread, and a larger one with the helpers if they are ready. Any other goes back to its launcher.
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
    drop_reference,
    new_reference,
    object_at,
    type_of,
    word_at,
)
from perfmodel.kernels.codegen.policy import cached
from perfmodel.kernels.gemm.jobs import Call, Job
from perfmodel.kernels.gemm.launch import Launcher, new_scratch
from perfmodel.kernels.pool import BOARD, YIELD_CORE, lead_at_once

_MOST_TINY_WORK = 2**19  # multiply-adds, or some microseconds: other threads wait that long
_MOST_ENTRIES = 1024
_BUCKETS = 509
_TINY_SCRATCH_BYTES = 2**16
_SHARED_SCRATCH_BYTES = 2**22
_WRITEABLE = 0x400
_HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()


class _Table(NamedTuple):
    """What the compiled code needs. The address of each bucket's first entry follows in memory."""

    ndarray: int
    none: int
    no: int
    empty: int
    board: int
    yield_core: int
    tiny_scratch: int  # which the GIL guards
    shared_scratch: int  # which the pool's lock guards


class _Entry(NamedTuple):
    """One kind of product. The `_signature` of each of its arrays follows in memory."""

    next: int  # in the same bucket, or 0
    threads: int  # the object that was passed
    has_out: int
    has_scales: int
    job: int
    is_tiny: int
    launch: int  # the Python function that runs the job
    shape: int  # this and the next are the arguments of np.empty
    dtype: int
    # The bytes that the arrays span, from their first elements.
    a_low: int
    a_high: int
    b_low: int
    b_high: int
    scales_high: int
    c_high: int


_TABLE_BYTES = 8 * len(_Table._fields)
_ENTRY_BYTES = 8 * len(_Entry._fields)


def _signature(array: np.ndarray | None) -> list[int]:
    return [] if array is None else [id(array.dtype), array.ndim, *array.shape, *array.strides]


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
def _bucket(a_first: int, a_last: int, b_last: int) -> int:
    """By the sizes of three axes, so that a sequence that grows does not fill one bucket."""
    return (131 * (131 * a_first + a_last) + b_last) % _BUCKETS


@inlined
def _last_size(array: ArrayObject) -> int:
    return word_at(array.shape + 8 * (array.ndim - 1))


@inlined
def _find(table_address: int, a: int, b: int, scales: int, out: int, threads: int) -> int:
    """The address of the entry for these objects, or 0."""
    table = read_record(table_address, _Table)
    has_scales, has_out = scales != table.none, out != table.none
    if type_of(a) != table.ndarray or type_of(b) != table.ndarray:
        return 0
    if has_scales and type_of(scales) != table.ndarray:
        return 0
    if has_out and type_of(out) != table.ndarray:
        return 0
    left, right = array_at(a), array_at(b)
    if left.ndim == 0 or right.ndim == 0:
        return 0
    bucket = _bucket(word_at(left.shape), _last_size(left), _last_size(right))
    address = word_at(table_address + _TABLE_BYTES + 8 * bucket)
    while address:
        entry = read_record(address, _Entry)
        if entry.threads == threads and entry.has_out == has_out and entry.has_scales == has_scales:
            end = _after_signature(_after_signature(address + _ENTRY_BYTES, left), right)
            if has_scales:
                end = _after_signature(end, array_at(scales))
            if end and (not has_out or _after_signature(end, array_at(out))):
                return address
        address = entry.next
    return 0


@inlined
def _can_write(entry: _Entry, a: int, b: int, scales: int, out: ArrayObject) -> bool:
    end = out.data + entry.c_high
    apart_from_a = end <= a + entry.a_low or a + entry.a_high <= out.data
    apart_from_b = end <= b + entry.b_low or b + entry.b_high <= out.data
    apart_from_scales = end <= scales or scales + entry.scales_high <= out.data
    return apart_from_a and apart_from_b and apart_from_scales and out.flags & _WRITEABLE != 0


def _multiply(
    table_address: int, a: object, b: object, scales: object, out: object, threads: object
) -> object:
    table = read_record(table_address, _Table)
    a_id, b_id = address_of(a), address_of(b)
    scales_id, result = address_of(scales), address_of(out)
    found = _find(table_address, a_id, b_id, scales_id, result, address_of(threads))
    if not found:
        return object_at(new_reference(table.none))
    entry = read_record(found, _Entry)
    a_data, b_data = array_at(a_id).data, array_at(b_id).data
    scales_data = array_at(scales_id).data if entry.has_scales else 0
    if not entry.has_out:
        result = call_object(table.empty, (entry.shape, entry.dtype))
        if not result:
            return object_at(0)  # which raises the error of np.empty
    elif _can_write(entry, a_data, b_data, scales_data, array_at(result)):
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
        scales=scales_data,
        scratch=table.tiny_scratch if entry.is_tiny else table.shared_scratch,
    )
    if _runs_here(table, entry, on_stack(product)):
        return object_at(result)
    filled = call_object(entry.launch, (a_id, b_id, result, scales_id))
    drop_reference(result)
    return object_at(filled)


@inlined
def _runs_here(table: _Table, entry: _Entry, product: int) -> bool:
    """Run the `Call` at this address if that needs no Python, and tell whether it did."""
    job = read_record(entry.job, Job)
    if entry.is_tiny:
        call(job.driver, Share(product, 0))
        return True
    if job.threads == 1 or job.threads * job.scratch_bytes > _SHARED_SCRATCH_BYTES:
        return False
    return lead_at_once(table.board, table.yield_core, table.no, job.driver, product, job.threads)


def _span(array: np.ndarray) -> list[int]:
    start = array.ctypes.data
    return [bound - start for bound in np.lib.array_utils.byte_bounds(array)]


def _is_tiny(job: Job) -> bool:
    work = job.batch * job.m * job.n * job.k
    return work <= _MOST_TINY_WORK and job.scratch_bytes <= _TINY_SCRATCH_BYTES and job.threads == 1


class RecurringProducts:
    """The table. ``multiply(address, a, b, scales, out, threads)`` is None if it has no entry."""

    def __init__(self) -> None:
        self.multiply: Callable[..., np.ndarray | None] | None = None
        tiny_scratch = aligned_bytes(_TINY_SCRATCH_BYTES)
        shared_scratch = new_scratch(_SHARED_SCRATCH_BYTES)
        table = _Table(
            ndarray=id(np.ndarray),
            none=id(None),
            no=id(False),
            empty=id(np.empty),
            board=BOARD,
            yield_core=YIELD_CORE,
            tiny_scratch=tiny_scratch.ctypes.data,
            shared_scratch=shared_scratch.ctypes.data,
        )
        self._table = np.array([*table, *[0] * _BUCKETS], np.int64)
        self.address = self._table.ctypes.data
        self._kept: list[object] = [tiny_scratch, shared_scratch]  # whatever the table points to

    def compile(self) -> None:
        """Make `multiply`. A product's first call does this, since its second may be timed."""
        if self.multiply is None and _HAS_GIL:
            arguments = (types.int64, *[ANY_OBJECT] * 5)
            compiler = functools.partial(numba.njit, arguments, error_model="numpy")
            dispatcher = cached(compiler, _multiply)
            self._kept.append(dispatcher)  # which owns the code
            self.multiply = dispatcher.get_overload(arguments)

    def add(
        self,
        launcher: Launcher,
        a: np.ndarray,
        b: np.ndarray,
        result: np.ndarray,
        scales: np.ndarray | None,
        *,
        has_out: bool,
        threads: int | None,
    ) -> None:
        """Enter the product that ``launcher`` runs on these arrays, if there is room."""
        if len(self._kept) >= _MOST_ENTRIES:
            return
        shape, launch = result.shape, launcher.fill
        slot = len(_Table._fields) + _bucket(len(a), a.shape[-1], b.shape[-1])
        a_low, a_high = _span(a)
        b_low, b_high = _span(b)
        entry = _Entry(
            next=self._table[slot],
            threads=id(threads),
            has_out=has_out,
            has_scales=scales is not None,
            job=launcher.record.ctypes.data,
            is_tiny=_is_tiny(launcher.job),
            launch=id(launch),
            shape=id(shape),
            dtype=id(result.dtype),
            a_low=a_low,
            a_high=a_high,
            b_low=b_low,
            b_high=b_high,
            scales_high=0 if scales is None else scales.nbytes,
            c_high=result.nbytes,
        )
        arrays = a, b, scales, result
        record = np.array([*entry, *(word for one in arrays for word in _signature(one))], np.int64)
        dtypes = [one.dtype for one in arrays if one is not None]
        self._kept.append((record, launch, shape, threads, dtypes))
        self._table[slot] = record.ctypes.data
