"""The inner loop of the packed and streamed paths: one register tile, by outer products.

A tile of C, a few rows by a few vectors, stays in registers. Each step loads one row of words of
B, and multiplies it by one word of each row of A.
"""

from __future__ import annotations

from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.dtypes import DType
from perfmodel.kernels.codegen.instructions import Instruction
from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Variable, Vector
from perfmodel.kernels.codegen.words import WordReader, multiply_add

_UNROLL = 4
_STEPS_BETWEEN_PREFETCHES = 16
_SHORT_HEIGHTS = (4, 2, 1)


class Tile(NamedTuple, Generic[Field]):
    """At most one register tile of a product. A holds words, and all rows are contiguous."""

    a: Field
    a_row: Field
    b: Field
    b_row: Field
    c: Field
    c_row: Field
    depth: Field  # in elements
    rows: Field
    columns: Field
    add: Field  # unless this is 0, the product is added to C
    upcoming: Field  # to prefetch meanwhile: a tile of B if streamed, else every second row of A


class TileForm(NamedTuple):
    """What is fixed when the code of a tile is written."""

    instruction: Instruction
    height: int
    vectors: int
    source: DType | None = None  # the type of B where it lies, or None if B is packed into words
    stream_into: int = 0  # the level of cache into which B is prefetched, or 0 for none

    def __str__(self) -> str:
        return "_".join(map(str, self))


@micro_kernel(Tile)
def multiply_tile(code: Code, tile: Tile[Int], *, form: TileForm) -> None:
    """``C = A @ B``, or ``C += A @ B``.

    A short tile is done in parts whose heights are the binary digits of its own, and a narrow one
    vector by vector. One vector has too few sums to keep the multipliers busy, so a packed tile
    first takes half its width at once if it can.
    """
    width = form.vectors * code.lanes

    def multiply_rows(top: Int, height: int) -> None:
        with code.when(tile.columns.compare("==", width)):
            _Part(code, tile, form, top=top, height=height).multiply()
        narrow = tile.columns % width
        done: Int | int = 0
        if form.source is None and height == form.height and form.vectors > 2:
            half = form._replace(vectors=form.vectors // 2)
            done = narrow.rounded_down(width // 2)
            with code.when(done.compare("!=", 0)):
                _Part(code, tile, half, top=top, height=height).multiply()
        with code.loop(done, narrow, code.lanes) as left:
            _Part(code, tile, form, top=top, height=height, left=left).multiply()

    with code.when(tile.rows.compare("==", form.height)):
        multiply_rows(code.integer(0), form.height)
    spare_rows = tile.rows % form.height
    for height in _SHORT_HEIGHTS:
        if height < form.height:
            with code.when((spare_rows // height % 2).compare("==", 1)):
                multiply_rows(spare_rows.rounded_down(2 * height), height)


class _Part:
    """Some rows of a tile: at its full width, or the one vector that starts at column ``left``."""

    def __init__(
        self,
        code: Code,
        tile: Tile[Int],
        form: TileForm,
        *,
        top: Int,
        height: int,
        left: Int | None = None,
    ) -> None:
        self.code = code
        self.tile = tile
        self.form = form
        self.height = height
        self.left = code.integer(0) if left is None else left
        self.count = None if left is None else tile.columns - left
        vectors = form.vectors if left is None else 1
        self.columns = range(0, vectors * code.lanes, code.lanes)
        self.a_rows = [tile.a + (top + row) * tile.a_row for row in range(height)]
        self.corner = tile.c + top * tile.c_row + self.left * code.dtype.bytes
        self.sums = [[code.variable() for _ in self.columns] for _ in self.a_rows]

    def multiply(self) -> None:
        code, form, depth = self.code, self.form, self.tile.depth
        group = form.instruction.group
        is_packed = form.source is None
        steps = (depth + (group - 1)) // group if is_packed else depth // group
        done: Int | int = 0
        if self.height == form.height and self.count is None and not form.stream_into:
            done = steps.rounded_down(_STEPS_BETWEEN_PREFETCHES)
            with code.loop(0, done, _STEPS_BETWEEN_PREFETCHES) as start:
                if is_packed:
                    self._prefetch_a_and_c(start)
                with code.loop(start, start + _STEPS_BETWEEN_PREFETCHES, _UNROLL) as step:
                    for offset in range(_UNROLL):
                        self._step(step + offset)
        with code.loop(done, steps) as step:
            self._step(step)
        if group > 1 and not is_packed:
            with code.when((depth % group).compare("!=", 0)):
                self._step(steps, rows=depth % group)
        self._store()

    def _step(self, step: Int, rows: Int | None = None) -> None:
        code = self.code
        b_row = self._words_of_b(step, rows)
        for a_row, totals in zip(self.a_rows, self.sums, strict=True):
            word = code.repeated(code.load(a_row + step * code.dtype.bytes, lanes=1))
            for total, vector in zip(totals, b_row, strict=True):
                total.value = multiply_add(code, self.form.instruction, word, vector, total.value)

    def _words_of_b(self, step: Int, rows: Int | None) -> list[Vector]:
        """One row of words. If B is not packed, its last group may have only ``rows`` rows."""
        code, tile, form = self.code, self.tile, self.form
        if form.source is None:
            word = code.dtype.bytes
            start = tile.b + step * tile.b_row + self.left * word
            return [code.load(start + column * word, count=self.count) for column in self.columns]

        item, group = form.source.bytes, form.instruction.group
        into_b = step * group * tile.b_row + self.left * item
        if form.stream_into:
            for row in range(group):
                for offset in range(0, self.columns.stop * item, LINE_BYTES):
                    line = tile.upcoming + into_b + tile.b_row * row + offset
                    code.prefetch(line, form.stream_into)
        reader = WordReader(code, form.instruction, form.source, is_weights=True)
        places = [tile.b + into_b + column * item for column in self.columns]
        return [reader.across(place, tile.b_row, columns=self.count, rows=rows) for place in places]

    def _prefetch_a_and_c(self, step: Int) -> None:
        code, word = self.code, self.code.dtype.bytes
        row_bytes = self.columns.stop * word
        # One row of C at a time: a burst of misses would hold up the loads of B.
        row = (step // _STEPS_BETWEEN_PREFETCHES).at_most(self.height - 1)
        for offset in [*range(0, row_bytes, LINE_BYTES), row_bytes - 1]:
            code.prefetch(self.corner + row * self.tile.c_row + offset)
        for a_row in range(0, self.height, 2):
            upcoming = self.tile.upcoming + self.tile.a_row * a_row + step * word
            for offset in range(0, _STEPS_BETWEEN_PREFETCHES * word, LINE_BYTES):
                code.prefetch(upcoming + offset, level=2)

    def _store(self) -> None:
        code = self.code
        places = [
            (self.corner + self.tile.c_row * row + column * code.dtype.bytes, total)
            for row, totals in enumerate(self.sums)
            for column, total in zip(self.columns, totals, strict=True)
        ]
        with code.when(self.tile.add.compare("!=", 0)):
            for place, total in places:
                total.value = code.add(total.value, code.load(place, count=self.count))
        if self.count is None:
            self._write(places, count=None)
            return
        is_whole = self.count.compare(">=", code.lanes)  # a masked store is slow on some processors
        with code.builder.if_else(is_whole) as (whole, partial):
            with whole:
                self._write(places, count=None)
            with partial:
                self._write(places, count=self.count)

    def _write(self, places: list[tuple[Int, Variable]], count: Int | None) -> None:
        for place, total in places:
            self.code.store(place, total.value, count=count)
