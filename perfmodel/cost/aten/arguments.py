"""What the rules for PyTorch's products take and give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.cost.formulas import Shape
from perfmodel.cost.values import NO_SIZES, ProductSizes, Value, all_known

Arguments = Sequence[Value]


class Product(NamedTuple):
    """What a product gives, its matrix FLOPs, and the other FLOPs that come with it."""

    shapes: list[Shape | None]
    matrix_flops: int | None
    other_flops: int | None = 0
    sizes: ProductSizes = NO_SIZES
    weight_dtype: str | None = None  # of packed weights
    hidden_weights: Value | None = None  # those that are no tensor among its arguments


def per_axis(value: Value, rank: int) -> list[int]:
    """A stride, padding or window size for each spatial axis. One number stands for all."""
    given = all_known(value.integers)
    if len(given) not in (1, rank):
        raise ValueError("not one for each axis")
    return given * (rank // len(given))
