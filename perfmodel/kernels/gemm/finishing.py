"""What turns a block of sums into results, while the block is still in the cache."""

from __future__ import annotations

import math
from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.conversions import rounded, widened
from perfmodel.kernels.codegen.dtypes import FLOAT32, FLOAT64, DType
from perfmodel.kernels.codegen.instructions import Instruction
from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Vector
from perfmodel.kernels.codegen.words import WordReader, multiply_add

_LN2_HEAD = 0.693359375  # so few bits that its product with an exponent is exact
_LN2_TAIL = -2.1219444005469058e-4
_SERIES_DEGREE = {FLOAT32: 7, FLOAT64: 13}
_NEGLIGIBLE_EXPONENT = -50.0


class Sums(NamedTuple, Generic[Field]):
    """A block of sums, and the same block of C, which may be the same memory."""

    sums: Field
    sums_row: Field
    c: Field
    c_row: Field
    rows: Field
    columns: Field
    scales: Field  # one for each column, in the type of the sums
    factor: Field  # laid out like C
    a: Field  # the rows of A that gave these sums
    a_row: Field
    depth: Field


@micro_kernel(Sums)
def finish(
    code: Code,
    block: Sums[Int],
    *,
    instruction: Instruction,
    result: DType,
    scaled: bool,
    gated: bool,
) -> None:
    """``C = silu(sums * scales) * factor``, or as much of that as is asked for, rounded once."""
    builder = code.builder

    def finish_vector(row: Int, column: Int, excess: Vector | None, count: Int | None) -> None:
        into_c = row * block.c_row + column * result.bytes
        x = code.load(block.sums + row * block.sums_row + column * code.dtype.bytes, count=count)
        if excess is not None:
            x = builder.sub(x, excess)
        if scaled:
            x = builder.fmul(x, code.load(block.scales + column * code.dtype.bytes, count=count))
        if gated:
            factor = code.load(block.factor + into_c, dtype=result, count=count)
            x = builder.fmul(silu(code, x), widened(code, factor, result, code.dtype))
        code.store(block.c + into_c, rounded(code, x, result), count=count)

    whole = block.columns.rounded_down(code.lanes)
    with code.loop(0, block.rows) as row:
        excess = _excess(code, instruction, block, row) if instruction.weight_offset else None
        with code.loop(0, whole, code.lanes) as column:
            finish_vector(row, column, excess, count=None)
        with code.when(whole.compare("<", block.columns)):
            finish_vector(row, whole, excess, count=block.columns - whole)


def _excess(code: Code, instruction: Instruction, block: Sums[Int], row: Int) -> Vector:
    """What the offset of the weights added to each sum of a row: the offset × the row's sum of A.

    A sum may have wrapped around because of it. Taking it away wraps back, so the result is exact.
    """
    reader = WordReader(code, instruction, instruction.operand)
    word = bytes([instruction.weight_offset] * instruction.group)
    offsets = code.constant(int.from_bytes(word, signed=True))
    a = block.a + row * block.a_row
    step = code.lanes * instruction.group
    whole = block.depth.rounded_down(step)
    total = code.variable()
    with code.loop(0, whole, step) as k:
        total.value = multiply_add(code, instruction, reader.along(a + k), offsets, total.value)
    rest = reader.along(a + whole, count=block.depth - whole)
    return code.repeated(code.lane_sum(multiply_add(code, instruction, rest, offsets, total.value)))


def silu(code: Code, x: Vector) -> Vector:
    """``x / (1 + exp(-x))``."""
    return code.builder.fdiv(x, _one_plus_exp(code, code.builder.fneg(x)))


def _one_plus_exp(code: Code, x: Vector) -> Vector:
    """``1 + exp(x)``, as ``1 + 2**n * exp(r)`` with a whole n and a small r.

    It overflows to infinity, and is finite for NaN.
    """
    builder, constant, dtype = code.builder, code.constant, code.dtype
    lowest = constant(_NEGLIGIBLE_EXPONENT)
    highest = constant((dtype.exponent_bias + 2) * math.log(2))
    x = builder.select(builder.fcmp_ordered(">", x, lowest), x, lowest)
    x = builder.select(builder.fcmp_ordered("<", x, highest), x, highest)

    # A sum with this number has the nearest integer in its lowest bits.
    rounder = constant(1.5 * 2.0**dtype.fraction_bits)
    shifted = code.fma(x, constant(1 / math.log(2)), rounder)
    n = builder.fsub(shifted, rounder)
    r = code.fma(n, constant(-_LN2_HEAD), x)
    r = code.fma(n, constant(-_LN2_TAIL), r)

    # The factors are 4 exp(r) and 2**(n - 2), because 2**n itself may overflow.
    degree = _SERIES_DEGREE[dtype]
    series = constant(4 / math.factorial(degree))
    for power in reversed(range(degree)):
        series = code.fma(series, r, constant(4 / math.factorial(power)))
    integers = code.integers
    exponent = builder.add(builder.bitcast(shifted, integers), integers(dtype.exponent_bias - 2))
    scale = builder.bitcast(builder.shl(exponent, integers(dtype.fraction_bits)), x.type)
    return code.fma(series, scale, constant(1.0))
