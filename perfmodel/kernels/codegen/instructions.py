"""Which multiply-add instruction a product uses. Plain data, which the time model shares.

Every kernel works on *words*. A word is one lane of a vector of sums. As an operand it holds a
*group* of elements that follow one another along k. The instruction multiplies two words element
by element, and adds all the products to a sum. So one generator serves every type: the types
differ only in how elements become words, and in this instruction.
"""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.kernels.codegen.dtypes import (
    BFLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    DType,
    Precision,
)
from perfmodel.kernels.codegen.tiles import Isa


class Instruction(NamedTuple):
    """A multiply-add, under its x86 name."""

    name: str
    operand: DType  # elements are widened to this type first
    sums: DType
    weight_offset: int = 0  # added to each weight, if the instruction wants weights unsigned

    @property
    def group(self) -> int:
        """How many elements a word holds."""
        return self.sums.bytes // self.operand.bytes

    def takes_as_it_is(self, dtype: DType) -> bool:
        """Whether a matrix of this type already consists of words."""
        return dtype == self.sums

    def __str__(self) -> str:
        return self.name


FMA_FLOAT32 = Instruction("vfmaddps", operand=FLOAT32, sums=FLOAT32)
FMA_FLOAT64 = Instruction("vfmaddpd", operand=FLOAT64, sums=FLOAT64)
BFLOAT16_PAIRS = Instruction("vdpbf16ps", operand=BFLOAT16, sums=FLOAT32)
INT8_QUADS = Instruction("vpdpbusd", operand=INT8, sums=INT32, weight_offset=128)
# AVX2's own 8-bit instruction, vpmaddubsw, saturates at 16 bits. This one is exact.
INT16_PAIRS = Instruction("vpmaddwd", operand=INT16, sums=INT32)


def instruction_for(precision: Precision, isa: Isa) -> Instruction:
    """The processor's own dot product if it has one for these types, else a wider multiply-add."""
    if precision.sums == INT32:
        return INT8_QUADS if "vnni" in isa.extensions else INT16_PAIRS
    if precision.b == BFLOAT16 and "bf16" in isa.extensions:
        return BFLOAT16_PAIRS
    return FMA_FLOAT64 if precision.sums == FLOAT64 else FMA_FLOAT32
