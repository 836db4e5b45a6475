"""SiLU·multiply, applied to a block of the result while it is still in the cache."""

from __future__ import annotations

import math

from llvmlite import ir

from perfmodel.kernels.codegen.vectors import Code, Int, Vector

_LN2_HEAD = 0.693359375  # so few bits that its product with an exponent is exact
_LN2_TAIL = -2.1219444005469058e-4
_FORMATS = {
    4: (23, 127, 7),
    8: (52, 1023, 13),
}  # bytes: fraction bits, exponent bias, degree of the series


def _one_plus_exp(code: Code, x: Vector) -> Vector:
    """``1 + exp(x)`` as ``1 + 2**n * exp(r)`` with a small r. It overflows to infinity, and is finite for NaN."""
    builder, constant = code.builder, code.constant
    fraction_bits, bias, degree = _FORMATS[code.item]
    for operator, bound in (">", constant(-50.0)), ("<", constant((bias + 2) * math.log(2))):
        x = builder.select(builder.fcmp_ordered(operator, x, bound), x, bound)
    rounder = constant(
        1.5 * 2.0**fraction_bits
    )  # a sum with this has the nearest integer in its lowest bits
    shifted = code.fma(x, constant(1 / math.log(2)), rounder)
    n = builder.fsub(shifted, rounder)
    r = code.fma(n, constant(-_LN2_TAIL), code.fma(n, constant(-_LN2_HEAD), x))
    series = constant(
        4 / math.factorial(degree)
    )  # 4 exp(r) and 2**(n - 2), because 2**n itself may overflow
    for power in reversed(range(degree)):
        series = code.fma(series, r, constant(4 / math.factorial(power)))
    integers = ir.VectorType(ir.IntType(8 * code.item), code.lanes)
    exponent = builder.add(builder.bitcast(shifted, integers), integers(bias - 2))
    scale = builder.bitcast(builder.shl(exponent, integers(fraction_bits)), x.type)
    return code.fma(series, scale, constant(1.0))


def silu_multiply(code: Code, c: Int, factor: Int, row_step: Int, rows: Int, columns: Int) -> None:
    """``C = C / (1 + exp(-C)) * factor`` on a block. Both matrices have the same layout."""
    builder, whole = code.builder, columns.rounded_down(code.lanes)

    def apply(offset: Int, mask: Vector | None) -> None:
        x = code.load(c + offset, mask=mask)
        silu = builder.fdiv(x, _one_plus_exp(code, builder.fneg(x)))
        code.store(c + offset, builder.fmul(silu, code.load(factor + offset, mask=mask)), mask)

    with code.loop(0, rows) as row:
        with code.loop(0, whole, code.lanes) as column:
            apply(row * row_step + column * code.item, None)
        with code.when(whole.compare("<", columns)):
            apply(row * row_step + whole * code.item, code.first(columns - whole))
