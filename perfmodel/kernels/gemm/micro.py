"""The two inner loops of a matrix product. Each keeps a block of the result in registers."""

from __future__ import annotations

from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.codegen.vectors import Code, Int, Vector

_UNROLL = 4
_STRIDE = 16  # steps of a tile between two rounds of prefetches
_AHEAD_BYTES = 1024


def tile(
    code: Code,
    streaming: int,
    a: Int,
    a_row: Int,
    b: Int,
    b_step: Int,
    c: Int,
    c_row: Int,
    depth: Int,
    rows: Int,
    columns: Int,
    add: Int,
    soon: Int,
) -> None:
    """``C = A @ B``, or ``C += A @ B``, for at most one register tile, by outer products.

    The rows of all three are contiguous. ``soon`` is what to bring into the cache meanwhile: a tile of B if that is
    ``streaming`` from memory (into the level that this names), else a row of A.
    """
    isa = code.isa
    width = isa.tile_vectors * code.lanes

    def block(top: Int, height: int, left: Int | int, vectors: int, mask: Vector | None) -> None:
        offsets = [isa.vector_bytes * vector for vector in range(vectors)]
        row_bytes = vectors * isa.vector_bytes
        sources = [a + (top + row) * a_row for row in range(height)]
        panel, corner = b + left * code.item, c + top * c_row + left * code.item
        sums = [[code.variable(code.constant(0)) for _ in offsets] for _ in sources]

        def step(k: Int) -> None:
            right = [code.load(panel + k * b_step + offset, mask=mask) for offset in offsets]
            if streaming:
                for offset in range(0, row_bytes, LINE_BYTES):
                    code.prefetch(soon + k * b_step + left * code.item + offset, streaming)
            for source, totals in zip(sources, sums, strict=True):
                element = code.repeated(code.load(source + k * code.item, 1))
                for total, vector in zip(totals, right, strict=True):
                    code.accumulate(total, element, vector)

        done: Int | int = 0
        if height == isa.tile_rows and mask is None and not streaming:
            done = depth.rounded_down(_STRIDE)
            with code.loop(0, done, _STRIDE) as start:
                # One row of C at a time: a burst of misses would hold up the loads of B.
                row = corner + (start // _STRIDE).at_most(height - 1) * c_row
                for offset in [*range(0, row_bytes, LINE_BYTES), row_bytes - 1]:
                    code.prefetch(row + offset)
                for offset in range(0, _STRIDE * code.item, LINE_BYTES):
                    code.prefetch(soon + start * code.item + offset, 2)
                with code.loop(start, start + _STRIDE, _UNROLL) as k:
                    for offset in range(_UNROLL):
                        step(k + offset)
        with code.loop(done, depth) as k:
            step(k)

        places = [
            (corner + c_row * row + offset, total)
            for row, totals in enumerate(sums)
            for offset, total in zip(offsets, totals, strict=True)
        ]
        with code.when(add.compare("!=", 0)):
            for place, total in places:
                code.builder.store(
                    code.builder.fadd(code.builder.load(total), code.load(place, mask=mask)), total
                )
        for place, total in places:
            code.store(place, code.builder.load(total), mask)

    # A short tile is done as blocks whose heights are the binary digits of its own, a narrow one vector by vector.
    for height in sorted({isa.tile_rows, 4, 2, 1}, reverse=True):
        if height == isa.tile_rows:
            needed, top = rows.compare("==", height), rows * 0
        else:
            rest = rows % isa.tile_rows
            needed, top = (rest // height % 2).compare("==", 1), rest.rounded_down(2 * height)
        with code.when(needed):
            with code.when(columns.compare("==", width)):
                block(top, height, 0, isa.tile_vectors, None)
            with code.loop(0, columns % width, code.lanes) as left:
                block(top, height, left, 1, code.first(columns - left))


def _run_length(code: Code, height: int) -> int:
    """How many consecutive elements of each of a panel's rows share a vector. A panel is one or two vectors wide."""
    return min(code.lanes, 2 * code.lanes // height)


def interleave(
    code: Code, height: int, a: Int, a_row: Int, rows: Int, depth: Int, packed: Int
) -> None:
    """Pack up to ``height`` rows of A for `dot`: a short run of each row in turn, with zeros past ``depth``."""
    run = _run_length(code, height)
    whole = depth.rounded_down(run)
    sources = [a + (rows - 1).at_most(row) * a_row for row in range(height)]

    def copy(k: Int, mask: Vector | None) -> None:
        for row, source in enumerate(sources):
            code.store(
                packed + (k * height + row * run) * code.item,
                code.load(source + k * code.item, run, mask),
            )

    with code.loop(0, whole, run) as k:
        copy(k, None)
    with code.when(whole.compare("<", depth)):
        copy(whole, code.first(depth - whole, run))


def dot(
    code: Code,
    height: int,
    packed: Int,
    w: Int,
    w_row: Int,
    c: Int,
    c_row: Int,
    c_column: Int,
    depth: Int,
    rows: Int,
    columns: Int,
    add: Int,
) -> None:
    """The dot products of a few interleaved rows of A with a few rows of the weights, which are read where they lie.

    A short run of a weight row is broadcast against the same run of every row of A. So each weight is loaded once,
    for two multiply-adds, and the weights stream from memory at an even pace.
    """
    isa, run = code.isa, _run_length(code, height)
    vectors = height * run // code.lanes
    streams = [w + (columns - 1).at_most(column) * w_row for column in range(isa.dot_columns)]
    sums = [[code.variable(code.constant(0)) for _ in range(vectors)] for _ in streams]

    def step(k: Int, mask: Vector | None = None, prefetched: range = range(0)) -> None:
        left = [
            code.load(packed + k * (height * code.item) + isa.vector_bytes * index)
            for index in range(vectors)
        ]
        for column, (stream, totals) in enumerate(zip(streams, sums, strict=True)):
            if (
                column in prefetched and height >= 4
            ):  # with fewer rows, the hardware's prefetcher does better alone
                code.prefetch(stream + k * code.item + _AHEAD_BYTES)
            weights = code.repeated(code.load(stream + k * code.item, run, mask))
            for total, vector in zip(totals, left, strict=True):
                code.accumulate(total, vector, weights)

    line = LINE_BYTES // code.item
    lines, runs = depth.rounded_down(line), depth.rounded_down(run)
    with code.loop(0, lines, line) as k:
        for index, offset in enumerate(range(0, line, run)):
            step(k + offset, prefetched=range(index, len(streams), line // run))
    with code.loop(lines, runs, run) as k:
        step(k)
    with code.when(runs.compare("<", depth)):
        step(runs, code.first(depth - runs, run))

    spilled = code.stack(len(streams) * vectors)
    for index, total in enumerate(total for totals in sums for total in totals):
        code.store(spilled + index * isa.vector_bytes, code.builder.load(total))
    with code.loop(0, columns) as column, code.loop(0, rows) as row:
        place = c + row * c_row + column * c_column
        total = code.variable(
            code.lane_sum(code.load(spilled + (column * height + row) * (run * code.item), run))
        )
        with code.when(add.compare("!=", 0)):
            code.builder.store(
                code.builder.fadd(code.builder.load(total), code.load(place, 1)), total
            )
        code.store(place, code.builder.load(total))
