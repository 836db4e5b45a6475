"""The element types of the kernels. Plain data, so that a machine file is read without numba.

A kernel is always told its type. Nothing is inferred from a width, which several types can share.
"""

from __future__ import annotations

from typing import NamedTuple


class DType(NamedTuple):
    """An element type, under NumPy's name for it."""

    name: str
    bytes: int
    fraction_bits: int = 0  # this and the next are 0 for an integer
    exponent_bias: int = 0

    @property
    def is_float(self) -> bool:
        """Whether it is a floating-point type."""
        return self.fraction_bits > 0

    def __str__(self) -> str:
        return self.name


FLOAT64 = DType("float64", 8, fraction_bits=52, exponent_bias=1023)
FLOAT32 = DType("float32", 4, fraction_bits=23, exponent_bias=127)
BFLOAT16 = DType("bfloat16", 2, fraction_bits=7, exponent_bias=127)
FLOAT16 = DType("float16", 2, fraction_bits=10, exponent_bias=15)
INT32 = DType("int32", 4)
INT16 = DType("int16", 2)
INT8 = DType("int8", 1)

DTYPES = {dtype.name: dtype for dtype in (FLOAT32, FLOAT64, BFLOAT16, FLOAT16, INT8)}
"""The types that an operand of a product can have."""


MOST_INT8_DEPTH = (2**31 - 1) // 128**2
"""The most products of two int8 whose sum is sure to fit an int32."""


class Precision(NamedTuple):
    """The types of a product's two operands, from which its other types follow."""

    a: DType
    b: DType

    @property
    def sums(self) -> DType:
        """The type in which products are added up."""
        if not self.a.is_float:
            return INT32
        return FLOAT64 if self.a == FLOAT64 else FLOAT32

    @property
    def result(self) -> DType:
        """The type of the result, unless the caller asks for the sums as they are."""
        return self.a if self.a.is_float else INT32

    @property
    def is_scaled(self) -> bool:
        """Whether the weights are integers that stand for floats, by a scale for each column."""
        return self.a.is_float and not self.b.is_float

    def __str__(self) -> str:
        return f"{self.a}*{self.b}" if self.is_scaled else self.a.name


PRECISIONS = {
    str(precision): precision
    for precision in (
        *(Precision(dtype, dtype) for dtype in DTYPES.values()),
        *(Precision(dtype, INT8) for dtype in DTYPES.values() if dtype.is_float),
    )
}
"""Every kind of product, by name: ``bfloat16``, or ``bfloat16*int8`` with int8 weights."""
