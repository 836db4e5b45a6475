"""Converting vectors between the types in memory and the types in which kernels compute.

The 16-bit floats travel as 16-bit integers. Where the processor cannot convert them, LLVM would
call a library that numba does not link, so the conversions are spelled out in bits.
"""

from __future__ import annotations

from llvmlite import ir

from perfmodel.kernels.codegen.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT16, INT32, DType
from perfmodel.kernels.codegen.vectors import Code, Vector, vector_type

_HALF_SIGN = 0x8000
_HALF_INFINITY = 0x7C00
_HALF_NAN = 0x7E00
_BFLOAT_NAN = 0x7FC0
_FLOAT_INFINITY = 0x7F800000
_EXTRA_FRACTION = FLOAT32.fraction_bits - FLOAT16.fraction_bits
_EXTRA_BIAS = (FLOAT32.exponent_bias - FLOAT16.exponent_bias) << FLOAT32.fraction_bits
_SMALLEST_NORMAL_HALF = 2.0**-14
_SMALLEST_HALF = 2.0**-24
_HALF_OVERFLOW = 65520.0  # halfway between the largest float16 and the next power of two


def widened(code: Code, vector: Vector, source: DType, target: DType) -> Vector:
    """The same numbers in a type that holds them all exactly."""
    builder = code.builder
    lanes = vector.type.count
    wide = vector_type(target, lanes)
    if source == target:
        return vector
    if source == BFLOAT16:  # the upper half of a float32
        integers = vector_type(INT32, lanes)
        return builder.bitcast(builder.shl(builder.zext(vector, integers), integers(16)), wide)
    if source == FLOAT16:
        return _from_float16(code, vector)
    return builder.sitofp(vector, wide) if target.is_float else builder.sext(vector, wide)


def rounded(code: Code, vector: Vector, target: DType) -> Vector:
    """Sums as the nearest numbers of the result's type. Ties go to the even one."""
    if target == code.dtype:
        return vector
    return {BFLOAT16: _to_bfloat16, FLOAT16: _to_float16}[target](code, vector)


def _from_float16(code: Code, vector: Vector) -> Vector:
    builder = code.builder
    lanes = vector.type.count
    floats = vector_type(FLOAT32, lanes)
    if code.isa.has_natively("f16c"):
        return builder.fpext(builder.bitcast(vector, ir.VectorType(ir.HalfType(), lanes)), floats)

    integers = vector_type(INT32, lanes)
    bits = builder.zext(vector, integers)
    size = builder.and_(bits, integers(_HALF_SIGN - 1))
    normal = builder.add(builder.shl(size, integers(_EXTRA_FRACTION)), integers(_EXTRA_BIAS))
    special = builder.or_(normal, integers(_FLOAT_INFINITY))
    subnormal = builder.fmul(builder.sitofp(size, floats), floats(_SMALLEST_HALF))

    is_special = builder.icmp_signed(">=", size, integers(_HALF_INFINITY))
    is_subnormal = builder.icmp_signed("<", size, integers(1 << FLOAT16.fraction_bits))
    result = builder.select(is_special, special, normal)
    result = builder.select(is_subnormal, builder.bitcast(subnormal, integers), result)
    sign = builder.shl(builder.and_(bits, integers(_HALF_SIGN)), integers(16))
    return builder.bitcast(builder.or_(result, sign), floats)


def _without_low_bits(code: Code, bits: Vector, count: int) -> Vector:
    """``bits / 2**count``, to the nearest integer, and to the even one in a tie."""
    builder, integers = code.builder, bits.type
    is_odd = builder.and_(builder.lshr(bits, integers(count)), integers(1))
    nearly_half = integers(2 ** (count - 1) - 1)
    return builder.lshr(builder.add(builder.add(bits, nearly_half), is_odd), integers(count))


def _to_bfloat16(code: Code, vector: Vector) -> Vector:
    builder = code.builder
    lanes = vector.type.count
    integers = vector_type(INT32, lanes)
    bits = _without_low_bits(code, builder.bitcast(vector, integers), 16)
    is_nan = builder.fcmp_unordered("uno", vector, vector)
    bits = builder.select(is_nan, integers(_BFLOAT_NAN), bits)
    return builder.trunc(bits, vector_type(INT16, lanes))


def _to_float16(code: Code, vector: Vector) -> Vector:
    builder, floats = code.builder, vector.type
    halves = vector_type(INT16, floats.count)
    if code.isa.has_natively("f16c"):
        narrow = builder.fptrunc(vector, ir.VectorType(ir.HalfType(), floats.count))
        return builder.bitcast(narrow, halves)

    integers = vector_type(INT32, floats.count)
    bits = builder.bitcast(vector, integers)
    size_bits = builder.and_(bits, integers(2**31 - 1))
    size = builder.bitcast(size_bits, floats)
    result = _without_low_bits(code, builder.sub(size_bits, integers(_EXTRA_BIAS)), _EXTRA_FRACTION)
    # Near 0.5, float32 counts in steps of the smallest float16, so this sum does the rounding.
    half = floats(0.5)
    steps = builder.bitcast(builder.fadd(size, half), integers)
    subnormal = builder.sub(steps, builder.bitcast(half, integers))

    is_subnormal = builder.fcmp_ordered("<", size, floats(_SMALLEST_NORMAL_HALF))
    overflows = builder.fcmp_ordered(">=", size, floats(_HALF_OVERFLOW))
    result = builder.select(is_subnormal, subnormal, result)
    result = builder.select(overflows, integers(_HALF_INFINITY), result)
    result = builder.select(builder.fcmp_unordered("uno", size, size), integers(_HALF_NAN), result)
    sign = builder.and_(builder.lshr(bits, integers(16)), integers(_HALF_SIGN))
    return builder.trunc(builder.or_(result, sign), halves)
