"""The element types of the kernels. Plain data, so that a saved profile is read without numba.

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

    def __str__(self) -> str:
        return self.name


FLOAT32 = DType("float32", 4, fraction_bits=23, exponent_bias=127)
FLOAT64 = DType("float64", 8, fraction_bits=52, exponent_bias=1023)

DTYPES = {dtype.name: dtype for dtype in (FLOAT32, FLOAT64)}
