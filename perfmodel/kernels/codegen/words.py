"""Loading elements of any type as words, and multiplying words. `instructions` explains words."""

from __future__ import annotations

import functools

from perfmodel.kernels.codegen.conversions import widened
from perfmodel.kernels.codegen.dtypes import DType
from perfmodel.kernels.codegen.instructions import (
    BFLOAT16_PAIRS,
    INT8_QUADS,
    INT16_PAIRS,
    Instruction,
)
from perfmodel.kernels.codegen.vectors import Code, Int, Vector, vector_type

_X86_INTRINSICS = {  # by instruction and bytes of a vector
    (INT16_PAIRS, 16): "llvm.x86.sse2.pmadd.wd",
    (INT16_PAIRS, 32): "llvm.x86.avx2.pmadd.wd",
    (INT16_PAIRS, 64): "llvm.x86.avx512.pmaddw.d.512",
    (INT8_QUADS, 32): "llvm.x86.avx512.vpdpbusd.256",
    (INT8_QUADS, 64): "llvm.x86.avx512.vpdpbusd.512",
    (BFLOAT16_PAIRS, 64): "llvm.x86.avx512bf16.dpbf16ps.512",
}
_EXTENSIONS = {INT16_PAIRS: "pmaddwd", INT8_QUADS: "vnni", BFLOAT16_PAIRS: "bf16"}


class WordReader:
    """Reads one operand of a product, whose elements have this ``dtype``, as vectors of words."""

    def __init__(
        self, code: Code, instruction: Instruction, dtype: DType, *, is_weights: bool = False
    ) -> None:
        self.code = code
        self.instruction = instruction
        self.dtype = dtype
        self.is_offset = is_weights and instruction.weight_offset > 0

    def along(self, address: Int, *, words: int | None = None, count: Int | None = None) -> Vector:
        """Words of contiguous elements. Only the first ``count`` elements are read."""
        return self._words(self._contiguous(address, words or self.code.lanes, count))

    def repeated(self, address: Int, *, words: int, count: Int | None = None) -> Vector:
        """`along`, repeated across a vector. The load repeats for free, so widening is last."""
        elements = self._contiguous(address, words, count)
        lanes = range(self.code.lanes * self.instruction.group)
        return self._words(self.code.shuffle(elements, [i % elements.type.count for i in lanes]))

    def across(
        self,
        address: Int,
        row_step: Int,
        *,
        words: int | None = None,
        columns: Int | None = None,
        rows: Int | None = None,
    ) -> Vector:
        """A word for each column of a group of rows, of which only ``rows``×``columns`` exist."""
        code, group = self.code, self.instruction.group
        words = words or code.lanes
        pieces = []
        for row in range(group):
            if rows is None or row == 0:
                place = address + row_step * row
                pieces.append(code.load(place, dtype=self.dtype, lanes=words, count=columns))
            else:
                place = address + row_step * (rows - 1).at_most(row)
                piece = code.load(place, dtype=self.dtype, lanes=words, count=columns)
                pieces.append(code.builder.select(rows.compare(">", row), piece, piece.type(None)))
        by_columns = [row * words + column for column in range(words) for row in range(group)]
        return self._words(code.shuffle(code.joined(pieces), by_columns))

    def _contiguous(self, address: Int, words: int, count: Int | None) -> Vector:
        lanes = words * self.instruction.group
        return self.code.load(address, dtype=self.dtype, lanes=lanes, count=count)

    def _words(self, elements: Vector) -> Vector:
        code, instruction = self.code, self.instruction
        operands = widened(code, elements, self.dtype, instruction.operand)
        if self.is_offset:
            operands = code.builder.xor(operands, operands.type(-instruction.weight_offset))
        words = operands.type.count // instruction.group
        return code.builder.bitcast(operands, vector_type(instruction.sums, words))


def multiply_add(
    code: Code, instruction: Instruction, a: Vector, weights: Vector, sums: Vector
) -> Vector:
    """``sums`` plus, in each lane, the dot product of a word of ``a`` and one of ``weights``."""
    if instruction.group == 1:
        return code.fma(a, weights, sums)
    if not code.isa.has_natively(_EXTENSIONS[instruction]):
        return _spelled_out(code, instruction, a, weights, sums)
    name = _X86_INTRINSICS[instruction, code.isa.vector_bytes]
    if instruction == INT16_PAIRS:
        operands = [_elements(code, instruction, words) for words in (a, weights)]
        return code.add(sums, code.intrinsic(name, sums.type, *operands))
    as_integers = functools.partial(code.builder.bitcast, typ=code.integers)
    return code.intrinsic(name, sums.type, sums, as_integers(weights), as_integers(a))


def _elements(code: Code, instruction: Instruction, words: Vector) -> Vector:
    lanes = words.type.count * instruction.group
    return code.builder.bitcast(words, vector_type(instruction.operand, lanes))


def _spelled_out(
    code: Code, instruction: Instruction, a: Vector, weights: Vector, sums: Vector
) -> Vector:
    """What a dot-product instruction computes, in operations that every processor has."""
    group = instruction.group
    a = _elements(code, instruction, a)
    weights = _elements(code, instruction, weights)
    for member in reversed(range(group)):
        lanes = range(member, a.type.count, group)
        x = widened(code, code.shuffle(a, lanes), instruction.operand, instruction.sums)
        y = code.shuffle(weights, lanes)
        if instruction.weight_offset:
            y = code.builder.zext(y, sums.type)
        else:
            y = widened(code, y, instruction.operand, instruction.sums)
        sums = code.fma(x, y, sums)
    return sums
