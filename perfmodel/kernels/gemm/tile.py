"""The inner loop of the packed and streamed paths: one register tile, by outer products.

A tile of C, a few rows by a few vectors, stays in registers. Each step loads one row of B, and
multiplies it by one element of each row of A.
"""

from __future__ import annotations

from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.codegen.vectors import Code, Field, Int

_UNROLL = 4
_STEPS_BETWEEN_PREFETCHES = 16
_SHORT_HEIGHTS = (4, 2, 1)


class Tile(NamedTuple, Generic[Field]):
    """At most one register tile of a product. The rows of A, B and C are contiguous."""

    a: Field
    a_row: Field
    b: Field
    b_row: Field
    c: Field
    c_row: Field
    depth: Field
    rows: Field
    columns: Field
    add: Field  # unless this is 0, the product is added to C
    upcoming: Field  # to prefetch meanwhile: a tile of B if B is streamed, else a row of A


@micro_kernel(Tile)
def multiply_tile(code: Code, tile: Tile[Int], *, stream_into: int) -> None:
    """``C = A @ B``, or ``C += A @ B``.

    ``stream_into`` is the level of cache into which B is prefetched, or 0 if B is packed.
    A short tile is done in parts whose heights are the binary digits of its own, and a narrow one
    vector by vector.
    """
    isa = code.isa
    width = isa.tile_columns(code.dtype)

    def multiply_rows(top: Int | int, height: int) -> None:
        with code.when(tile.columns.compare("==", width)):
            _Part(code, tile, stream_into, top=top, height=height).multiply()
        with code.loop(0, tile.columns % width, code.lanes) as left:
            _Part(code, tile, stream_into, top=top, height=height, left=left).multiply()

    with code.when(tile.rows.compare("==", isa.tile_rows)):
        multiply_rows(0, isa.tile_rows)
    spare_rows = tile.rows % isa.tile_rows
    for height in _SHORT_HEIGHTS:
        if height < isa.tile_rows:
            with code.when((spare_rows // height % 2).compare("==", 1)):
                multiply_rows(spare_rows.rounded_down(2 * height), height)


class _Part:
    """Some rows of a tile: at its full width, or the one vector that starts at column ``left``."""

    def __init__(
        self,
        code: Code,
        tile: Tile[Int],
        stream_into: int,
        *,
        top: Int | int,
        height: int,
        left: Int | None = None,
    ) -> None:
        self.code = code
        self.tile = tile
        self.stream_into = stream_into
        self.height = height
        self.count = None if left is None else tile.columns - left
        vectors = code.isa.tile_vectors if left is None else 1
        self.row_bytes = vectors * code.isa.vector_bytes
        self.offsets = range(0, self.row_bytes, code.isa.vector_bytes)
        self.indent = 0 if left is None else left * code.dtype.bytes
        self.a_rows = [tile.a + tile.a_row * top + tile.a_row * row for row in range(height)]
        self.corner = tile.c + tile.c_row * top + self.indent
        self.sums = [[code.variable() for _ in self.offsets] for _ in self.a_rows]

    def multiply(self) -> None:
        code = self.code
        done: Int | int = 0
        is_whole = self.height == code.isa.tile_rows and self.count is None
        if is_whole and not self.stream_into:
            done = self.tile.depth.rounded_down(_STEPS_BETWEEN_PREFETCHES)
            with code.loop(0, done, _STEPS_BETWEEN_PREFETCHES) as start:
                self._prefetch_a_and_c(start)
                with code.loop(start, start + _STEPS_BETWEEN_PREFETCHES, _UNROLL) as k:
                    for offset in range(_UNROLL):
                        self._step(k + offset)
        with code.loop(done, self.tile.depth) as k:
            self._step(k)
        self._store()

    def _step(self, k: Int) -> None:
        code, tile = self.code, self.tile
        into_b = k * tile.b_row + self.indent
        b_row = [code.load(tile.b + into_b + offset, count=self.count) for offset in self.offsets]
        if self.stream_into:
            for offset in range(0, self.row_bytes, LINE_BYTES):
                code.prefetch(tile.upcoming + into_b + offset, self.stream_into)
        for a_row, totals in zip(self.a_rows, self.sums, strict=True):
            element = code.repeated(code.load(a_row + k * code.dtype.bytes, lanes=1))
            for total, vector in zip(totals, b_row, strict=True):
                total.value = code.fma(element, vector, total.value)

    def _prefetch_a_and_c(self, k: Int) -> None:
        code, item = self.code, self.code.dtype.bytes
        # One row of C at a time: a burst of misses would hold up the loads of B.
        row = (k // _STEPS_BETWEEN_PREFETCHES).at_most(self.height - 1)
        for offset in [*range(0, self.row_bytes, LINE_BYTES), self.row_bytes - 1]:
            code.prefetch(self.corner + row * self.tile.c_row + offset)
        for offset in range(0, _STEPS_BETWEEN_PREFETCHES * item, LINE_BYTES):
            code.prefetch(self.tile.upcoming + k * item + offset, level=2)

    def _store(self) -> None:
        code = self.code
        places = [
            (self.corner + self.tile.c_row * row + offset, total)
            for row, totals in enumerate(self.sums)
            for offset, total in zip(self.offsets, totals, strict=True)
        ]
        with code.when(self.tile.add.compare("!=", 0)):
            for place, total in places:
                total.value = code.add(total.value, code.load(place, count=self.count))
        for place, total in places:
            code.store(place, total.value, count=self.count)
