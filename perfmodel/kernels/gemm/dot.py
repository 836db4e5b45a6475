"""The inner loop of the dot path: a few rows of A against a few rows of weights stored n×k.

The rows of A are first *interleaved* into a panel: a short run of words from each row in turn, so
that a few vectors hold the same run of every row. A run of a weight row is then broadcast against
those vectors. So each weight is loaded once, and memory is read at an even pace.

A *lone row* needs no interleaving, and may be read where it lies. It is then widened again and
again, but takes less of L1: a panel that has to come from L2 slows the weights by up to a tenth.

Widening a run takes as long as widening a whole vector. So narrow weights that are broadcast in
short runs are first widened a cache line at a time, into a *stage* on the stack.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.dtypes import DType
from perfmodel.kernels.codegen.instructions import Instruction
from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Vector
from perfmodel.kernels.codegen.words import WordReader, in_order, multiply_add
from perfmodel.kernels.gemm.packing import Rows
from perfmodel.kernels.gemm.plan import run_length

_UNROLLED_STAGED_RUNS = 4
_BANDED_HEIGHTS = (5, 7)  # these fill no vectors, so their last row is a band of its own


class Dots(NamedTuple, Generic[Field]):
    """A panel of A, a few rows of the weights, and where their dot products go."""

    panel: Field
    panel_row: Field  # the bytes that each row has there
    weights: Field
    weights_row: Field
    c: Field
    c_row: Field
    c_column: Field
    depth: Field
    rows: Field
    columns: Field
    add: Field  # unless this is 0, the products are added to C


def _bands(height: int) -> list[range]:
    """The rows of a panel that are interleaved with one another."""
    if height in _BANDED_HEIGHTS:
        return [range(height - 1), range(height - 1, height)]
    return [range(height)]


@micro_kernel(Rows)
def interleave(
    code: Code, given: Rows[Int], *, instruction: Instruction, source: DType, height: int
) -> None:
    """Pack up to ``height`` rows of A into a panel, with zeros past their depth."""
    reader = WordReader(code, instruction, source)
    for band in _bands(height):
        _interleave_band(code, given, reader, band)


def _interleave_band(code: Code, given: Rows[Int], reader: WordReader, band: range) -> None:
    height = len(band)
    run = run_length(code.lanes, height)
    step = run * reader.instruction.group
    panel = given.panel + given.panel_row * band.start

    def copy_run(row: Int, k: Int, count: Int | None = None) -> None:
        a_row = given.a + (row + band.start).at_most(given.rows - 1) * given.a_row
        words = reader.along(a_row + k * reader.dtype.bytes, words=run, count=count)
        code.store(panel + (k * height + row * step) * reader.instruction.operand.bytes, words)

    whole_runs = given.depth.rounded_down(step)
    with code.loop(0, whole_runs, step) as k:
        for row in range(height):
            copy_run(code.integer(row), k)
    with code.when(whole_runs.compare("<", given.depth)), code.loop(0, height) as last_row:
        copy_run(last_row, whole_runs, count=given.depth - whole_runs)


class DotForm(NamedTuple):
    """What is fixed when the code of the dot products is written."""

    instruction: Instruction
    source: DType  # the type of the weights
    height: int
    width: int
    ahead: int  # the bytes by which the middle stream of weights is prefetched, or 0 for none
    stagger: int  # and by which that grows from one stream to the next
    level: int = 1  # of the cache that is prefetched into
    lone_row: DType | None = None  # the type of A, if the panel is its one row where it lies

    def __str__(self) -> str:
        return "_".join(map(str, self))


@micro_kernel(Dots)
def multiply_rows(code: Code, dots: Dots[Int], *, form: DotForm) -> None:
    """The dot product of each row of a panel with each of up to ``width`` rows of the weights."""
    last_column = dots.columns - 1
    streams = [dots.weights + last_column.at_most(i) * dots.weights_row for i in range(form.width)]
    bands = [_Band(code, dots, form, streams, rows) for rows in _bands(form.height)]
    line = LINE_BYTES // form.source.bytes
    whole_lines = dots.depth.rounded_down(line)
    with code.loop(0, whole_lines, line) as k:
        for band in bands:
            if band.reader.repeats_quickly(band.run):
                band.multiply_line(k)
            else:
                band.multiply_staged_line(k)
    for band in bands:
        band.multiply_rest(whole_lines)
        band.store_sums()


class _Band:
    """The sums of a band of a panel with some streams of weights, and the ways to add to them."""

    def __init__(
        self, code: Code, dots: Dots[Int], form: DotForm, streams: list[Int], rows: range
    ) -> None:
        self.code = code
        self.dots = dots
        self.form = form
        self.streams = streams
        self.top = rows.start
        self.height = height = len(rows)
        self.panel = dots.panel + dots.panel_row * rows.start
        self.reader = reader = WordReader(code, form.instruction, form.source, is_weights=True)
        self.item = form.source.bytes
        self.run = run_length(code.lanes, height)
        self.step = self.run * reader.instruction.group  # the elements in a run
        self.offsets = range(0, height * self.run * code.dtype.bytes, code.isa.vector_bytes)
        self.sums = [[code.variable() for _ in self.offsets] for _ in streams]
        nearest = form.ahead - (form.width - 1) * form.stagger // 2
        prefetched = streams if form.ahead and not rows.start else []  # by the first band alone
        self.upcoming = [at + (nearest + i * form.stagger) for i, at in enumerate(prefetched)]

    def multiply_line(self, k: Int) -> None:
        """Each stream is prefetched in one of the line's steps."""
        steps = LINE_BYTES // self.item // self.step
        for index in range(steps):
            self._prefetch(self.upcoming[index::steps], k)
            self._multiply_in_place(k + index * self.step)

    def multiply_rest(self, start: Int) -> None:
        """What is left after the last whole line."""
        code, depth = self.code, self.dots.depth
        whole_runs = depth.rounded_down(self.step)
        with code.loop(start, whole_runs, self.step) as k:
            self._multiply_in_place(k)
        with code.when(whole_runs.compare("<", depth)):
            self._multiply_in_place(whole_runs, count=depth - whole_runs)

    def _multiply_in_place(self, k: Int, count: Int | None = None) -> None:
        places = [stream + k * self.item for stream in self.streams]
        runs = (self.reader.repeated(at, words=self.run, count=count) for at in places)
        self._multiply(self._words_of_a(k, count), runs)

    def multiply_staged_line(self, k: Int) -> None:
        code, instruction = self.code, self.reader.instruction
        line = LINE_BYTES // self.item
        in_a_vector = code.lanes * instruction.group
        wide = instruction.operand.bytes
        stages = [code.stack(line // in_a_vector) for _ in self.streams]
        self._prefetch(self.upcoming, k)
        for stream, stage in zip(self.streams, stages, strict=True):
            for into in range(0, line, in_a_vector):
                code.store(stage + into * wide, self.reader.along(stream + (k + into) * self.item))
        unrolled = min(_UNROLLED_STAGED_RUNS * self.step, line // 2)  # a loop keeps it in memory
        with code.loop(0, line, unrolled) as start:
            for offset in range(0, unrolled, self.step):
                places = [stage + (start + offset) * wide for stage in stages]
                runs = (code.repeated(code.load(at, lanes=self.run)) for at in places)
                self._multiply(self._words_of_a(k + start + offset), runs, keeps_order=True)

    def _prefetch(self, starts: list[Int], k: Int) -> None:
        for start in starts:
            self.code.prefetch(start + k * self.item, self.form.level)

    def _words_of_a(self, k: Int, count: Int | None = None) -> list[Vector]:
        """A run of each row. A panel is padded, but a lone row has only ``count`` elements left."""
        code, form = self.code, self.form
        if form.lone_row:
            reader = WordReader(code, form.instruction, form.lone_row)
            return [reader.along(self.panel + k * form.lone_row.bytes, count=count)]
        panel = self.panel + k * (self.height * form.instruction.operand.bytes)
        return [code.load(panel + offset) for offset in self.offsets]

    def _multiply(
        self, vectors: list[Vector], runs: Iterator[Vector], *, keeps_order: bool = False
    ) -> None:
        """``runs`` repeats a run of each stream just when it is needed, which spares registers.

        LLVM would load runs from the stage so early that it spills, unless told to keep the order.
        """
        code, instruction = self.code, self.reader.instruction
        for totals, weights in zip(self.sums, runs, strict=True):
            for total, vector in zip(totals, vectors, strict=True):
                total.value = multiply_add(code, instruction, vector, weights, total.value)
            if keeps_order:
                totals[-1].value = in_order(code, totals[-1].value)

    def store_sums(self) -> None:
        """Add up the lanes of each run, which make one element of C."""
        code, dots, run = self.code, self.dots, self.run
        sums = [total for totals in self.sums for total in totals]
        spilled = code.stack(len(sums))
        for index, total in enumerate(sums):
            code.store(spilled + index * code.isa.vector_bytes, total.value)
        rows = (dots.rows - self.top).at_most(self.height)
        with code.loop(0, dots.columns) as column, code.loop(0, rows) as row:
            start = spilled + (column * self.height + row) * (run * code.dtype.bytes)
            total = code.variable(code.lane_sum(code.load(start, lanes=run)))
            place = dots.c + (row + self.top) * dots.c_row + column * dots.c_column
            with code.when(dots.add.compare("!=", 0)):
                total.value = code.add(total.value, code.load(place, lanes=1))
            code.store(place, total.value)
