"""Feeding a compiled program with blocks of elements, on all threads, whatever the strides.

The program sees contiguous memory only. An input that is laid out like the output is read where it
lies. Any other is copied, a block at a time, into a buffer that stays in the first-level cache, and
only once if all its blocks are alike. This loop is the same for every graph, so it is compiled once
and cached.

The threads get the whole job as one array of 64-bit words::

    the fields of `_Job` | the shape | for each array: address, item size, mode, strides
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.extending import intrinsic

from perfmodel.kernels.codegen.native import aligned_bytes, fetch_add, read_record
from perfmodel.kernels.pool import run

_BLOCK = 512  # elements
_LONGEST_BLOCK = 2048
_TURNS = 16  # how often each thread comes back for work, so that a slow core holds up little
_WORD = 8  # bytes; no element is larger
_APART = 128  # bytes, so that the scratch of two threads shares no pair of cache lines
_BYTE = ir.IntType(8)

# The modes: how the program gets at an array.
_IN_PLACE = 0
_ALIKE = 1  # copied once, since every block is the same
_COPIED = 2
_OUTPUT = 3

# The positions in an array's record.
_ADDRESS = 0
_ITEM_SIZE = 1
_MODE = 2
_STRIDES = 3


class _Job(NamedTuple):
    taken: int  # the elements that threads have claimed so far
    claim: int  # how many a thread takes at once
    elements: int
    block: int
    lanes: int
    function: int
    rank: int
    arrays: int
    scratch: int  # for each thread: a buffer for each array, the table of addresses, an index
    scratch_bytes: int


_SHAPE = len(_Job._fields)  # where the shape starts

_Words = np.ndarray  # in fact a pointer to 64-bit integers, which is indexed in the same way
_Intrinsic = tuple[object, Callable[..., object]]  # numba's signature, and what emits the code


@intrinsic
def _words(_: object, address: types.Type) -> _Intrinsic:
    pointer = types.CPointer(types.int64)

    def emit(context: BaseContext, builder: ir.IRBuilder, _: object, values: list) -> ir.Value:
        return builder.inttoptr(values[0], context.get_value_type(pointer))

    return pointer(types.int64), emit


@intrinsic
def _copy(_: object, target: types.Type, source: types.Type, count: types.Type) -> _Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, _: object, values: list) -> None:
        *addresses, byte_count = values
        pointers = [builder.inttoptr(address, _BYTE.as_pointer()) for address in addresses]
        cgutils.raw_memcpy(builder, *pointers, byte_count, itemsize=1)

    return types.void(types.int64, types.int64, types.int64), emit


@intrinsic
def _compute(_: object, function: types.Type, table: types.Type, count: types.Type) -> _Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, _: object, values: list) -> None:
        address, *arguments = values
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)

    return types.void(types.int64, types.int64, types.int64), emit


@numba.njit(inline="always")
def _copy_spaced(target: int, source: int, count: int, stride: int, size: int) -> None:
    for position in range(count):
        _copy(target + position * size, source + position * stride, size)


@numba.njit(inline="always")
def _copy_row(target: int, source: int, count: int, stride: int, size: int) -> None:
    if stride == size:
        _copy(target, source, count * size)
    elif size == 8:  # with the size as a constant, each copy is one move
        _copy_spaced(target, source, count, stride, 8)
    elif size == 4:
        _copy_spaced(target, source, count, stride, 4)
    else:
        _copy_spaced(target, source, count, stride, size)


@numba.njit(error_model="numpy")
def _gather(
    target: int, words: _Words, record: int, rank: int, index: _Words, start: int, count: int
) -> None:
    """Copy an array's elements from ``start`` on, a row at a time."""
    source = words[record + _ADDRESS]
    size = words[record + _ITEM_SIZE]
    strides = record + _STRIDES
    last = rank - 1
    for axis in range(last, -1, -1):
        start, index[axis] = divmod(start, words[_SHAPE + axis])
        source += index[axis] * words[strides + axis]

    stride = words[strides + last]
    while count:
        row = min(count, words[_SHAPE + last] - index[last])
        _copy_row(target, source, row, stride, size)
        target += row * size
        source += row * stride
        count -= row
        index[last] += row
        axis = last
        while axis and index[axis] == words[_SHAPE + axis]:  # carry, as an odometer does
            source += words[strides + axis - 1] - index[axis] * words[strides + axis]
            index[axis] = 0
            axis -= 1
            index[axis] += 1


@numba.njit(inline="always")
def _record(rank: int, array: int) -> int:
    """Where an array's record starts."""
    return _SHAPE + rank + array * (_STRIDES + rank)


@numba.njit(inline="always")
def _element_address(words: _Words, record: int, element: int) -> int:
    return words[record + _ADDRESS] + element * words[record + _ITEM_SIZE]


@numba.njit(inline="always")
def _run_block(job: _Job, words: _Words, buffers: int, start: int, is_first: bool) -> None:
    table_address = buffers + job.arrays * job.block * _WORD
    table = _words(table_address)
    index = _words(table_address + job.arrays * _WORD)
    count = min(job.block, job.elements - start)
    # The program would run past the end of a ragged block, so all of it goes through the buffers.
    is_ragged = count % job.lanes != 0

    for array in range(job.arrays):
        record = _record(job.rank, array)
        mode = words[record + _MODE]
        is_contiguous = mode in (_IN_PLACE, _OUTPUT)
        if is_contiguous and not is_ragged:
            table[array] = _element_address(words, record, start)
            continue
        table[array] = buffers + array * job.block * _WORD
        if mode != _OUTPUT and (is_first or mode != _ALIKE):
            _gather(table[array], words, record, job.rank, index, start, count)

    _compute(job.function, table_address, count)

    if is_ragged:
        for array in range(job.arrays):
            record = _record(job.rank, array)
            if words[record + _MODE] == _OUTPUT:
                target = _element_address(words, record, start)
                _copy(target, table[array], count * words[record + _ITEM_SIZE])


def _feed_blocks(address: int, thread: int) -> None:
    """What each thread runs: claim some blocks and compute them, until none is left."""
    job = read_record(address, _Job)
    words = _words(address)
    buffers = job.scratch + thread * job.scratch_bytes
    is_first = True
    while True:
        claimed = fetch_add(address, job.claim)
        if claimed >= job.elements:
            return
        for start in range(claimed, min(claimed + job.claim, job.elements), job.block):
            _run_block(job, words, buffers, start, is_first)
            is_first = False


def _stride(array: np.ndarray, axis: int) -> int:
    """Along an axis that is counted from the end; 0 where the array is broadcast."""
    if array.ndim < -axis or array.shape[axis] == 1:
        return 0
    return array.strides[axis]


def _merged(
    shape: Sequence[int], arrays: Sequence[np.ndarray]
) -> tuple[list[int], list[list[int]]]:
    """The fewest axes that walk the elements in the same order, and each one's strides."""
    sizes: list[int] = []
    strides: list[list[int]] = []
    for axis, size in enumerate(shape, -len(shape)):
        if size == 1:
            continue
        axis_strides = [_stride(array, axis) for array in arrays]
        if sizes and strides[-1] == [stride * size for stride in axis_strides]:
            sizes[-1] *= size
            strides[-1] = axis_strides
        else:
            sizes.append(size)
            strides.append(axis_strides)
    if not sizes:
        return [1], [[0] * len(arrays)]
    return sizes, strides


def _block_length(lanes: int, row: int) -> int:
    """Whole vectors, and whole rows too if they are short: a broadcast row is then copied once."""
    period = math.lcm(lanes, row)
    if period > _LONGEST_BLOCK:
        return _BLOCK
    return period * max(1, _BLOCK // period)


def _input_mode(sizes: list[int], strides: list[int], item_size: int, block: int) -> int:
    contiguous = [item_size * math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    if strides == contiguous:
        return _IN_PLACE
    rows_differ = any(strides[:-1])
    blocks_start_mid_row = strides[-1] != 0 and block % sizes[-1] != 0
    return _COPIED if rows_differ or blocks_start_mid_row else _ALIKE


def run_blocks(
    function: int,
    lanes: int,
    inputs: Sequence[np.ndarray],
    outputs: Sequence[np.ndarray],
    threads: int,
) -> None:
    """Fill the outputs, which are contiguous and of one shape, from inputs that broadcast to it."""
    arrays = [*inputs, *outputs]
    elements = outputs[0].size
    sizes, strides_by_axis = _merged(outputs[0].shape, arrays)
    block = _block_length(lanes, row=sizes[-1])

    records = []
    for position, array in enumerate(arrays):
        strides = [axis_strides[position] for axis_strides in strides_by_axis]
        is_input = position < len(inputs)
        mode = _input_mode(sizes, strides, array.itemsize, block) if is_input else _OUTPUT
        records += [array.ctypes.data, array.itemsize, mode, *strides]

    scratch_words = len(arrays) * block + len(arrays) + len(sizes)
    scratch_bytes = math.ceil(scratch_words * _WORD / _APART) * _APART
    scratch = aligned_bytes(threads * scratch_bytes)
    job = _Job(
        taken=0,
        claim=block * max(1, elements // (block * threads * _TURNS)),
        elements=elements,
        block=block,
        lanes=lanes,
        function=function,
        rank=len(sizes),
        arrays=len(arrays),
        scratch=scratch.ctypes.data,
        scratch_bytes=scratch_bytes,
    )
    run(_feed_blocks, np.array([*job, *sizes, *records], np.int64), threads)
