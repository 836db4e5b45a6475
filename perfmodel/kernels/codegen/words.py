"""Loading elements of any type as words, and multiplying words. `instructions` explains words."""

from __future__ import annotations

import functools

from llvmlite import ir

from perfmodel.kernels.codegen.conversions import widened
from perfmodel.kernels.codegen.dtypes import BFLOAT16, DType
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
        lanes = (words or self.code.lanes) * self.instruction.group
        return self._words(self.code.load(address, dtype=self.dtype, lanes=lanes, count=count))

    def repeats_quickly(self, words: int) -> bool:
        """Whether `repeated` costs at most one quick instruction beside the load."""
        is_whole = words == self.code.lanes or self.dtype == self.instruction.operand
        return is_whole or self._unpacks(words)

    def repeated(self, address: Int, *, words: int, count: Int | None = None) -> Vector:
        """`along`, repeated across a vector."""
        code = self.code
        if count is None and self.is_offset and code.isa.has_natively("vnni"):
            copies = code.repeated(code.load(address, lanes=words))  # which the load does for free
            copies = _hidden(code, copies, pinned=False)
            return self._words(_elements(code, self.instruction, copies))
        if count is not None or not self._unpacks(words):
            return code.repeated(self.along(address, words=words, count=count))
        halves = 2 * code.lanes
        run = code.load(address, dtype=self.dtype, lanes=words)
        copies = code.shuffle(run, [lane % words for lane in range(halves)])
        copies = _hidden(code, copies, pinned=False)  # or LLVM would widen first, and repeat after
        low_quarters = [lane // 4 * 8 + lane % 4 for lane in range(code.lanes)]
        zeros_between = [index for lane in low_quarters for index in (lane, halves + lane)]
        floats = code.shuffle(copies.type(None), zeros_between, copies)
        return code.builder.bitcast(floats, vector_type(code.dtype, code.lanes))

    def _unpacks(self, words: int) -> bool:
        """On x86, a load repeats 4 or 8 bytes for free, and one unpack widens them as bfloat16."""
        is_widened = self.dtype == BFLOAT16 and self.instruction.group == 1
        return is_widened and words in (2, 4) and self.code.isa.has_natively("pmaddwd")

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
        products = code.intrinsic(name, sums.type, *operands)
        # LLVM may reorder integer sums, and would keep so many products alive that it spills.
        return in_order(code, code.add(sums, products))
    as_integers = functools.partial(code.builder.bitcast, typ=code.integers)
    return code.intrinsic(name, sums.type, sums, as_integers(weights), as_integers(a))


def in_order(code: Code, vector: Vector) -> Vector:
    """The same vector. On x86, LLVM then finishes it before it starts on the code that follows."""
    is_x86 = code.isa.has_natively("pmaddwd")
    return _hidden(code, vector, pinned=True) if is_x86 else vector


def _hidden(code: Code, vector: Vector, *, pinned: bool) -> Vector:
    """An x86 vector, behind empty assembly that LLVM cannot see through or, if pinned, move."""
    kind = ir.FunctionType(vector.type, [vector.type])
    return code.builder.asm(kind, "", "=v,0", [vector], side_effect=pinned)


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
