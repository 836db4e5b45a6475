"""Copying a block of a matrix, whatever its strides, into panels with contiguous rows."""

from __future__ import annotations

from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Vector

_ROWS_AHEAD = 4


class Packing(NamedTuple, Generic[Field]):
    """A block, and the panels that it goes into. A panel is one register tile wide."""

    source: Field
    source_row: Field
    source_column: Field
    rows: Field
    columns: Field
    panels: Field
    panel_row: Field  # the bytes from one row of a panel to the next
    panel_step: Field  # and from one panel to the next


@micro_kernel(Packing)
def pack(code: Code, block: Packing[Int]) -> None:
    """Copy whole vectors where the source's rows or columns are contiguous, and the rest singly."""
    item = code.dtype.bytes
    whole_columns = block.columns.rounded_down(code.lanes)
    has_contiguous_rows = block.source_column.compare("==", item)
    has_contiguous_columns = block.source_row.compare("==", item)
    with code.builder.if_else(has_contiguous_rows) as (by_rows, otherwise):
        with by_rows:
            _copy_rows(code, block, whole_columns)
        with otherwise, code.builder.if_else(has_contiguous_columns) as (by_columns, scattered):
            with by_columns:
                _copy_columns(code, block, whole_columns)
            with scattered:
                _copy_singly(code, block, top=0, left=0, right=whole_columns)
    _copy_singly(code, block, top=0, left=whole_columns, right=block.columns)


def _source(block: Packing[Int], row: Int, column: Int) -> Int:
    return block.source + row * block.source_row + column * block.source_column


def _target(code: Code, block: Packing[Int], row: Int, column: Int) -> Int:
    width = code.isa.tile_columns(code.dtype)
    panel = block.panels + column // width * block.panel_step
    return panel + row * block.panel_row + column % width * code.dtype.bytes


def _copy_singly(
    code: Code, block: Packing[Int], *, top: Int | int, left: Int | int, right: Int
) -> None:
    with code.loop(top, block.rows) as row, code.loop(left, right) as column:
        element = code.load(_source(block, row, column), lanes=1)
        code.store(_target(code, block, row, column), element)


def _copy_rows(code: Code, block: Packing[Int], columns: Int) -> None:
    with code.loop(0, block.rows) as row, code.loop(0, columns, code.lanes) as column:
        place = _source(block, row, column)
        code.prefetch(place + block.source_row * _ROWS_AHEAD, level=2)
        code.store(_target(code, block, row, column), code.load(place))


def _copy_columns(code: Code, block: Packing[Int], columns: Int) -> None:
    """Load a square of vectors down the columns, and transpose it in registers."""
    lanes = code.lanes
    whole_rows = block.rows.rounded_down(lanes)
    with code.loop(0, columns, lanes) as column, code.loop(0, whole_rows, lanes) as row:
        places = [_source(block, row, column + lane) for lane in range(lanes)]
        for place in places:
            code.prefetch(place + block.source_column * lanes, level=2)
        square = _transposed(code, [code.load(place) for place in places])
        for lane, vector in enumerate(square):
            code.store(_target(code, block, row + lane, column), vector)
    _copy_singly(code, block, top=whole_rows, left=0, right=columns)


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
