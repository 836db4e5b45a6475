"""Copying operands into the words, and the order, in which a register tile reads them."""

from __future__ import annotations

from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.dtypes import DType
from perfmodel.kernels.codegen.instructions import Instruction
from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Vector
from perfmodel.kernels.codegen.words import WordReader

_ROWS_AHEAD = 4


class Rows(NamedTuple, Generic[Field]):
    """A few contiguous rows of A, and where their words go."""

    a: Field
    a_row: Field
    rows: Field
    depth: Field
    panel: Field
    panel_row: Field  # the bytes that each row has there


@micro_kernel(Rows)
def widen_rows(code: Code, given: Rows[Int], *, instruction: Instruction, source: DType) -> None:
    """Turn each row into words, with zeros up to the end of its last vector."""
    reader = WordReader(code, instruction, source)
    step = code.lanes * instruction.group

    def copy_vector(row: Int, k: Int, count: Int | None = None) -> None:
        words = reader.along(given.a + row * given.a_row + k * source.bytes, count=count)
        code.store(given.panel + row * given.panel_row + k * instruction.operand.bytes, words)

    whole = given.depth.rounded_down(step)
    with code.loop(0, given.rows) as row:
        with code.loop(0, whole, step) as k:
            copy_vector(row, k)
        with code.when(whole.compare("<", given.depth)):
            copy_vector(row, whole, count=given.depth - whole)


class Packing(NamedTuple, Generic[Field]):
    """A block of B with any strides, and the panels that it goes into.

    A panel is one register tile wide, and has a row of words for each group of the block's rows.
    """

    source: Field
    source_row: Field
    source_column: Field
    rows: Field
    columns: Field
    panels: Field
    panel_row: Field  # the bytes from one row of a panel to the next
    panel_step: Field  # and from one panel to the next


@micro_kernel(Packing)
def pack(code: Code, block: Packing[Int], *, instruction: Instruction, source: DType) -> None:
    """Copy whole vectors where the source's rows or columns are contiguous, and the rest singly."""
    packer = _Packer(code, block, WordReader(code, instruction, source, is_weights=True))
    whole_columns = block.columns.rounded_down(code.lanes)
    has_contiguous_rows = block.source_column.compare("==", source.bytes)
    has_contiguous_columns = block.source_row.compare("==", source.bytes)
    with code.builder.if_else(has_contiguous_rows) as (by_rows, otherwise):
        with by_rows:
            packer.copy_rows(whole_columns)
        with otherwise, code.builder.if_else(has_contiguous_columns) as (by_columns, scattered):
            with by_columns:
                packer.copy_columns(whole_columns)
            with scattered:
                packer.copy_scattered(whole_columns)
    packer.copy_edge(top=0, left=whole_columns, right=block.columns)


class _Packer:
    """The ways to copy part of a block."""

    def __init__(self, code: Code, block: Packing[Int], reader: WordReader) -> None:
        self.code = code
        self.block = block
        self.reader = reader
        self.group = reader.instruction.group

    def copy_scattered(self, columns: Int) -> None:
        with (
            self.code.loop(0, self.block.rows, self.group) as row,
            self.code.loop(0, columns) as left,
        ):
            self._copy_word(row, left)

    def copy_edge(self, *, top: Int | int, left: Int | int, right: Int) -> None:
        """Go down the columns, where the next word's address is one addition away."""
        code = self.code
        with code.loop(left, right) as column, code.loop(top, self.block.rows, self.group) as row:
            self._copy_word(row, column)

    def _copy_word(self, row: Int, column: Int) -> None:
        block = self.block
        place = self._source(row, column)
        word = self.reader.across(place, block.source_row, words=1, rows=block.rows - row)
        self.code.store(self._target(row, column), word)

    def copy_rows(self, columns: Int) -> None:
        code, block = self.code, self.block
        whole_rows = block.rows.rounded_down(self.group)
        with code.loop(0, whole_rows, self.group) as row, code.loop(0, columns, code.lanes) as left:
            place = self._source(row, left)
            for member in range(self.group):
                rows_ahead = _ROWS_AHEAD * self.group + member
                code.prefetch(place + block.source_row * rows_ahead, level=2)
            code.store(self._target(row, left), self.reader.across(place, block.source_row))
        if self.group > 1:
            self.copy_edge(top=whole_rows, left=0, right=columns)

    def copy_columns(self, columns: Int) -> None:
        """Load a square of words down the columns, and transpose it in registers."""
        code, block = self.code, self.block
        step = code.lanes * self.group
        whole_rows = block.rows.rounded_down(step)
        with code.loop(0, columns, code.lanes) as left, code.loop(0, whole_rows, step) as row:
            places = [self._source(row, left + lane) for lane in range(code.lanes)]
            for place in places:
                code.prefetch(place + block.source_column * code.lanes, level=2)
            square = _transposed(code, [self.reader.along(place) for place in places])
            corner = self._target(row, left)
            for lane, vector in enumerate(square):
                code.store(corner + block.panel_row * lane, vector)
        self.copy_edge(top=whole_rows, left=0, right=columns)

    def _source(self, row: Int, column: Int) -> Int:
        return self.block.source + row * self.block.source_row + column * self.block.source_column

    def _target(self, row: Int, column: Int) -> Int:
        code, block = self.code, self.block
        width = code.isa.tile_columns(code.dtype)
        panel = block.panels + column // width * block.panel_step
        return panel + row // self.group * block.panel_row + column % width * code.dtype.bytes


def _transposed(code: Code, vectors: list[Vector]) -> list[Vector]:
    """A square of vectors, transposed by swapping the off-diagonal blocks of each size in turn."""
    lanes = code.lanes
    vectors = list(vectors)
    size = 1
    while size < lanes:
        low = [lanes + lane - size if lane & size else lane for lane in range(lanes)]
        high = [lanes + lane if lane & size else lane + size for lane in range(lanes)]
        for row in range(lanes):
            if not row & size:
                upper, lower = vectors[row], vectors[row + size]
                vectors[row] = code.shuffle(upper, low, lower)
                vectors[row + size] = code.shuffle(upper, high, lower)
        size *= 2
    return vectors
