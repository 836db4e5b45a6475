"""SiLU·multiply, applied to a block of the result while it is still in the cache."""

from __future__ import annotations

import math
from typing import Generic, NamedTuple

from llvmlite import ir

from perfmodel.kernels.codegen.dtypes import FLOAT32, FLOAT64
from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Vector

_LN2_HEAD = 0.693359375  # so few bits that its product with an exponent is exact
_LN2_TAIL = -2.1219444005469058e-4
_SERIES_DEGREE = {FLOAT32: 7, FLOAT64: 13}
_NEGLIGIBLE_EXPONENT = -50.0


class Gated(NamedTuple, Generic[Field]):
    """A block of C, and the same block of the factor, which is laid out like C."""

    c: Field
    factor: Field
    row_step: Field
    rows: Field
    columns: Field


@micro_kernel(Gated)
def silu_multiply(code: Code, block: Gated[Int]) -> None:
    """``C = silu(C) * factor``."""

    def apply(row: Int, column: Int, count: Int | None = None) -> None:
        offset = row * block.row_step + column * code.dtype.bytes
        x = code.load(block.c + offset, count=count)
        factor = code.load(block.factor + offset, count=count)
        code.store(block.c + offset, code.builder.fmul(silu(code, x), factor), count=count)

    whole = block.columns.rounded_down(code.lanes)
    with code.loop(0, block.rows) as row:
        with code.loop(0, whole, code.lanes) as column:
            apply(row, column)
        with code.when(whole.compare("<", block.columns)):
            apply(row, whole, count=block.columns - whole)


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
    integers = ir.VectorType(ir.IntType(8 * dtype.bytes), code.lanes)
    exponent = builder.add(builder.bitcast(shifted, integers), integers(dtype.exponent_bias - 2))
    scale = builder.bitcast(builder.shl(exponent, integers(dtype.fraction_bits)), x.type)
    return code.fma(series, scale, constant(1.0))
