"""Copying a block of a matrix, whatever its strides, into panels with contiguous rows."""

from __future__ import annotations

from perfmodel.kernels.codegen.vectors import Code, Int, Vector

_ROWS_AHEAD = 4


def _transposed(code: Code, vectors: list[Vector]) -> list[Vector]:
    """A square of vectors, transposed by swapping the off-diagonal blocks of each size in turn."""
    lanes, vectors = code.lanes, list(vectors)
    size = 1
    while size < lanes:
        low = [lanes + lane - size if lane & size else lane for lane in range(lanes)]
        high = [lanes + lane if lane & size else lane + size for lane in range(lanes)]
        for row in range(lanes):
            if not row & size:
                upper, lower = vectors[row], vectors[row + size]
                vectors[row], vectors[row + size] = (
                    code.shuffle(upper, low, lower),
                    code.shuffle(upper, high, lower),
                )
        size *= 2
    return vectors


def pack(
    code: Code,
    source: Int,
    row_step: Int,
    column_step: Int,
    rows: Int,
    columns: Int,
    packed: Int,
    packed_row: Int,
    packed_panel: Int,
) -> None:
    """Copy into panels one register tile wide, ``packed_panel`` bytes apart, with rows ``packed_row`` bytes apart."""
    lanes, item = code.lanes, code.item
    width = code.isa.tile_vectors * lanes
    whole_rows, whole_columns = rows.rounded_down(lanes), columns.rounded_down(lanes)

    def target(row: Int, column: Int) -> Int:
        return packed + column // width * packed_panel + row * packed_row + column % width * item

    def one_by_one(top: Int | int, left: Int | int, right: Int) -> None:
        with code.loop(top, rows) as row, code.loop(left, right) as column:
            code.store(
                target(row, column), code.load(source + row * row_step + column * column_step, 1)
            )

    with code.builder.if_else(column_step.compare("==", item)) as (by_rows, otherwise):
        with by_rows, code.loop(0, rows) as row, code.loop(0, whole_columns, lanes) as column:
            place = source + row * row_step + column * item
            code.prefetch(place + row_step * _ROWS_AHEAD, 2)
            code.store(target(row, column), code.load(place))
        with (
            otherwise,
            code.builder.if_else(row_step.compare("==", item)) as (by_columns, scattered),
        ):
            with by_columns:
                with (
                    code.loop(0, whole_columns, lanes) as column,
                    code.loop(0, whole_rows, lanes) as row,
                ):
                    places = [
                        source + (column + lane) * column_step + row * item for lane in range(lanes)
                    ]
                    for place in places:
                        code.prefetch(place + column_step * lanes, 2)
                    for lane, vector in enumerate(
                        _transposed(code, [code.load(place) for place in places])
                    ):
                        code.store(target(row + lane, column), vector)
                one_by_one(whole_rows, 0, whole_columns)
            with scattered:
                one_by_one(0, 0, whole_columns)
    one_by_one(0, whole_columns, columns)
