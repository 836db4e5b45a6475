"""Feeding a compiled program with blocks of elements, on all threads, whatever the inputs' strides.

The program sees contiguous memory only. An input that is laid out like the output is read where it lies. Any other is
copied, a block at a time, into a buffer that stays in the first-level cache, and only once if all its blocks are alike.
This loop is the same for every graph, so it is compiled once and cached.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from perfmodel.kernels.codegen.native import aligned_bytes, fetch_add, read_record
from perfmodel.kernels.pool import run

_BLOCK = 512  # elements
_LONGEST_BLOCK = 2048
_TURNS = 16  # how often each thread comes back for work, so that a slow core holds up little
_IN_PLACE, _ALIKE, _COPIED, _OUTPUT = range(4)
_BYTE = ir.IntType(8)


class _Job(NamedTuple):
    taken: int  # the elements that threads have claimed so far
    claim: int
    elements: int
    block: int
    lanes: int
    function: int
    rank: int
    operands: int
    scratch: int
    scratch_bytes: int


_HEADER = len(
    _Job._fields
)  # after it stand the shape, then each operand's address, item size, mode and strides


@intrinsic
def _words(_: Any, address: Any) -> Any:
    kind = types.CPointer(types.int64)
    return kind(types.int64), lambda context, builder, _, values: builder.inttoptr(
        values[0], context.get_value_type(kind)
    )


@intrinsic
def _copy(_: Any, target: Any, source: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cgutils.raw_memcpy(
            builder,
            *(builder.inttoptr(value, _BYTE.as_pointer()) for value in values[:2]),
            values[2],
            1,
        )

    return types.void(types.int64, types.int64, types.int64), emit


@intrinsic
def _compute(_: Any, function: Any, table: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values[1:]])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.void(types.int64, types.int64, types.int64), emit


@numba.njit(inline="always")
def _copy_spaced(target: int, source: int, count: int, stride: int, size: int) -> None:
    for position in range(count):
        _copy(target + position * size, source + position * stride, size)


@numba.njit(error_model="numpy")
def _gather(
    target: int, words: Any, record: int, rank: int, index: Any, start: int, count: int
) -> None:
    """Copy an operand's elements from ``start`` on, a row at a time."""
    source, size, strides, last = words[record], words[record + 1], record + 3, rank - 1
    for axis in range(last, -1, -1):
        start, index[axis] = divmod(start, words[_HEADER + axis])
        source += index[axis] * words[strides + axis]
    stride = words[strides + last]
    while count:
        row = min(count, words[_HEADER + last] - index[last])
        if stride == size:
            _copy(target, source, row * size)
        elif size == 8:  # with the size as a constant, each copy is one move
            _copy_spaced(target, source, row, stride, 8)
        elif size == 4:
            _copy_spaced(target, source, row, stride, 4)
        else:
            _copy_spaced(target, source, row, stride, size)
        target, count, axis = target + row * size, count - row, last
        source, index[last] = source + row * stride, index[last] + row
        while axis and index[axis] == words[_HEADER + axis]:
            source += words[strides + axis - 1] - index[axis] * words[strides + axis]
            index[axis], index[axis - 1], axis = 0, index[axis - 1] + 1, axis - 1


def _feed_blocks(address: int, thread: int) -> None:
    job, words = read_record(address, _Job), _words(address)
    buffers = job.scratch + thread * job.scratch_bytes
    table_address = buffers + job.operands * job.block * 8
    table, index = _words(table_address), _words(table_address + job.operands * 8)
    fresh = True
    while True:
        first = fetch_add(address, job.claim)
        if first >= job.elements:
            return
        for start in range(first, min(first + job.claim, job.elements), job.block):
            count = min(job.block, job.elements - start)
            ragged = (
                count % job.lanes != 0
            )  # the program would run past the end, so all goes through the buffers
            for operand in range(job.operands):
                record, buffer = (
                    _HEADER + job.rank + operand * (job.rank + 3),
                    buffers + operand * job.block * 8,
                )
                mode = words[record + 2]
                in_place = (mode == _IN_PLACE or mode == _OUTPUT) and not ragged  # noqa: SIM109
                table[operand] = words[record] + start * words[record + 1] if in_place else buffer
                if not in_place and mode != _OUTPUT and (fresh or mode != _ALIKE):
                    _gather(buffer, words, record, job.rank, index, start, count)
            fresh = False
            _compute(job.function, table_address, count)
            for operand in range(job.operands if ragged else 0):
                record = _HEADER + job.rank + operand * (job.rank + 3)
                if words[record + 2] == _OUTPUT:
                    _copy(
                        words[record] + start * words[record + 1],
                        table[operand],
                        count * words[record + 1],
                    )


def _merged(
    shape: Sequence[int], arrays: Sequence[np.ndarray]
) -> tuple[list[int], list[list[int]]]:
    """The fewest axes that walk the same elements in the same order, and each axis's stride in each array."""
    sizes: list[int] = []
    strides: list[list[int]] = []
    for axis, size in enumerate(shape, -len(shape)):
        if size != 1:
            steps = [
                a.strides[axis] if a.ndim >= -axis and a.shape[axis] != 1 else 0 for a in arrays
            ]
            if sizes and strides[-1] == [step * size for step in steps]:
                sizes[-1], strides[-1] = sizes[-1] * size, steps
            else:
                sizes.append(size)
                strides.append(steps)
    return sizes or [1], strides or [[0] * len(arrays)]


def run_blocks(
    function: int,
    lanes: int,
    inputs: Sequence[np.ndarray],
    outputs: Sequence[np.ndarray],
    threads: int,
) -> None:
    """Fill the outputs, which are contiguous and of one shape, from inputs that broadcast to it."""
    arrays, count = [*inputs, *outputs], outputs[0].size
    sizes, strides = _merged(outputs[0].shape, arrays)
    period = math.lcm(lanes, sizes[-1])
    block = period * max(1, _BLOCK // period) if period <= _LONGEST_BLOCK else _BLOCK
    dense = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    records = []
    for position, array in enumerate(arrays):
        steps = [row[position] for row in strides]
        if position >= len(inputs):
            mode = _OUTPUT
        elif steps == [elements * array.itemsize for elements in dense]:
            mode = _IN_PLACE
        else:
            mode = _COPIED if any(steps[:-1]) or (steps[-1] and block % sizes[-1]) else _ALIKE
        records += [array.ctypes.data, array.itemsize, mode, *steps]
    scratch_bytes = -(-8 * (len(arrays) * (block + 1) + len(sizes)) // 128) * 128
    scratch = aligned_bytes(threads * scratch_bytes)
    claim = block * max(1, count // (block * threads * _TURNS))
    job = _Job(
        0,
        claim,
        count,
        block,
        lanes,
        function,
        len(sizes),
        len(arrays),
        scratch.ctypes.data,
        scratch_bytes,
    )
    run(_feed_blocks, np.array([*job, *sizes, *records], np.int64), threads)
