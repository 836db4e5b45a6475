"""A product's sizes, and the resources that a plan for it can use."""

from __future__ import annotations

from typing import Literal, NamedTuple

from perfmodel.kernels.codegen.dtypes import Precision
from perfmodel.kernels.codegen.instructions import Instruction
from perfmodel.kernels.codegen.tiles import LINE_BYTES, Isa

Layout = Literal["kn", "nk", "strided"]
"""How the right operand lies in memory: with contiguous rows, contiguous columns, or neither."""

_MOST_L2_BYTES = 2**21


class Problem(NamedTuple):
    """``batch`` products of m×k by k×n, with no size 0."""

    batch: int
    m: int
    n: int
    k: int
    layout: Layout
    precision: Precision

    @property
    def weight_bytes(self) -> int:
        """Of all right operands."""
        return self.batch * self.n * self.k * self.precision.b.bytes


class Resources(NamedTuple):
    """What the processor offers one product."""

    isa: Isa
    instruction: Instruction
    threads: int
    sharing: int  # the threads that share one product
    l1_bytes: int
    l2_bytes: int

    @property
    def room(self) -> int:
        """The words that stay in L2 while others pass through."""
        return min(self.l2_bytes, _MOST_L2_BYTES) // 2 // self.instruction.sums.bytes

    @property
    def is_late_zen(self) -> bool:
        """Zen 4 or later. The caches tell them apart, even if the kernels are held to AVX2."""
        return self.isa.is_zen and self.l2_bytes >= 2**20

    @property
    def is_like_zen5(self) -> bool:
        """Its L1 is larger than Zen 4's."""
        return self.is_late_zen and self.l1_bytes >= 48 * 2**10

    @property
    def is_like_zen4(self) -> bool:
        """A late Zen with the smaller L1."""
        return self.is_late_zen and not self.is_like_zen5

    @property
    def has_short_vectors(self) -> bool:
        """Whether arithmetic, and not only memory, can limit a product of a few rows."""
        return self.isa.vector_bytes < LINE_BYTES

    @property
    def tile_columns(self) -> int:
        """The width of a register tile."""
        return self.isa.tile_columns(self.instruction.sums)


def is_busy_widening(problem: Problem, resources: Resources) -> bool:
    """Whether turning bytes into floats keeps even one row from waiting for memory, as on Zen 4."""
    widens_bytes = problem.precision.b.bytes == 1 and resources.instruction.group == 1
    return widens_bytes and resources.is_like_zen4


def parts(size: int, part: int) -> int:
    """How many parts of this size cover ``size``."""
    return -(-size // part)


def rounded_up(size: int, step: int) -> int:
    """The smallest multiple of ``step`` that is not under ``size``."""
    return parts(size, step) * step
