"""FLOPs are operations on real numbers, so one on complex numbers counts as several.

As in LAPACK Working Note 41, an addition is 2 and a multiplication 6, so a multiply-add is 8.

A division is 11, and any other operation 2. A real factor halves a multiply-add, and MKL's
``GEMM3M`` takes 6. The FFT's formula is already that for complex numbers.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from perfmodel.cost.dtypes import is_complex
from perfmodel.cost.values import Cost, Value, tensors, times

_MULTIPLICATION = 6
_DIVISION = 11  # a multiplication by the conjugate, the squared modulus, and two real divisions
_MULTIPLICATIONS = ("mul", "multiply", "prod", "cumprod")
_DIVISIONS = ("div", "divide", "true_divide")


def product_factor(dtypes: Iterable[str | None]) -> int:
    """How many real multiply-adds one takes, on operands of these types: 1, 2 or 4."""
    return 2 ** min(sum(map(is_complex, dtypes)), 2)


def with_complex_arithmetic(cost: Cost, name: str, args: Sequence[Value]) -> Cost:
    """The cost of an operator, given that which it would have on real numbers."""
    if not cost.flops or cost.kind == "fft":  # an FFT's formula is for complex numbers
        return cost
    factor = product_factor([value.dtype for value in tensors(args)])
    if factor == 1:
        return cost
    matrix_flops = cost.matrix_flops or 0
    other_flops = (cost.flops - matrix_flops) * _other_factor(cost.kind, name, args)
    return cost._replace(
        matrix_flops=times(factor, cost.matrix_flops), flops=factor * matrix_flops + other_flops
    )


def _other_factor(kind: str, name: str, args: Sequence[Value]) -> int:
    """The real operations in one that is no part of a matrix product."""
    if kind == "solve":  # it consists of multiply-adds
        return 4
    name = name.removeprefix("_foreach_")
    operands = args[:1] if kind == "reduction" else args[:2]
    are_complex = [
        is_complex(arg.dtype) or any(is_complex(value.dtype) for value in tensors([arg]))
        for arg in operands
    ]
    if name in _MULTIPLICATIONS and all(are_complex):
        return _MULTIPLICATION
    if name in _DIVISIONS and are_complex[-1]:
        return _DIVISION
    return 2  # once for each part
