"""The inner loop of the dot path: a few rows of A against a few rows of weights stored n×k.

The rows of A are first *interleaved* into a panel: a short run of words from each row in turn, so
that a few vectors hold the same run of every row. A run of a weight row is then broadcast against
those vectors. So each weight is loaded once, and memory is read at an even pace.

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
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Variable, Vector
from perfmodel.kernels.codegen.words import WordReader, in_order, multiply_add
from perfmodel.kernels.gemm.packing import Rows
from perfmodel.kernels.gemm.plan import run_length

_UNROLLED_STAGED_RUNS = 4


class Dots(NamedTuple, Generic[Field]):
    """A panel of A, a few rows of the weights, and where their dot products go."""

    panel: Field
    weights: Field
    weights_row: Field
    c: Field
    c_row: Field
    c_column: Field
    depth: Field
    rows: Field
    columns: Field
    add: Field  # unless this is 0, the products are added to C


@micro_kernel(Rows)
def interleave(
    code: Code, given: Rows[Int], *, instruction: Instruction, source: DType, height: int
) -> None:
    """Pack up to ``height`` rows of A into a panel, with zeros past their depth."""
    reader = WordReader(code, instruction, source)
    run = run_length(code.lanes, height)
    step = run * instruction.group

    def copy_run(row: Int, k: Int, count: Int | None = None) -> None:
        a_row = given.a + row.at_most(given.rows - 1) * given.a_row
        words = reader.along(a_row + k * source.bytes, words=run, count=count)
        code.store(given.panel + (k * height + row * step) * instruction.operand.bytes, words)

    whole_runs = given.depth.rounded_down(step)
    with code.loop(0, whole_runs, step) as k:
        for row in range(height):
            copy_run(code.integer(row), k)
    with code.when(whole_runs.compare("<", given.depth)), code.loop(0, height) as last_row:
        copy_run(last_row, whole_runs, count=given.depth - whole_runs)


@micro_kernel(Dots)
def multiply_rows(
    code: Code,
    dots: Dots[Int],
    *,
    instruction: Instruction,
    source: DType,
    height: int,
    width: int,
    ahead: int,
) -> None:
    """The dot product of each row of a panel with each of up to ``width`` rows of the weights.

    The weights are prefetched ``ahead`` bytes on, unless that is 0.
    """
    last_column = dots.columns - 1
    streams = [dots.weights + last_column.at_most(i) * dots.weights_row for i in range(width)]
    reader = WordReader(code, instruction, source, is_weights=True)
    loop = _Loop(code, dots.panel, streams, reader, height=height, ahead=ahead)
    line = LINE_BYTES // source.bytes
    whole_lines = dots.depth.rounded_down(line)
    is_staged = not reader.repeats_quickly(loop.run)
    with code.loop(0, whole_lines, line) as k:
        if is_staged:
            loop.multiply_staged_line(k)
        else:
            loop.multiply_line(k)
    whole_runs = dots.depth.rounded_down(loop.step)
    with code.loop(whole_lines, whole_runs, loop.step) as k:
        loop.multiply_in_place(k)
    with code.when(whole_runs.compare("<", dots.depth)):
        loop.multiply_in_place(whole_runs, count=dots.depth - whole_runs)
    _store_sums(code, dots, [total for totals in loop.sums for total in totals], height)


class _Loop:
    """The sums of a panel with some streams of weights, and the ways to add to them."""

    def __init__(
        self,
        code: Code,
        panel: Int,
        streams: list[Int],
        reader: WordReader,
        *,
        height: int,
        ahead: int,
    ) -> None:
        self.code = code
        self.panel = panel
        self.streams = streams
        self.reader = reader
        self.height = height
        self.ahead = ahead
        self.item = reader.dtype.bytes
        self.run = run_length(code.lanes, height)
        self.step = self.run * reader.instruction.group  # the elements in a run
        self.offsets = range(0, height * self.run * code.dtype.bytes, code.isa.vector_bytes)
        self.sums = [[code.variable() for _ in self.offsets] for _ in streams]

    def multiply_line(self, k: Int) -> None:
        """Each stream is prefetched in one of the line's steps."""
        steps = LINE_BYTES // self.item // self.step
        for index in range(steps):
            self._prefetch(self.streams[index::steps], k)
            self.multiply_in_place(k + index * self.step)

    def multiply_in_place(self, k: Int, count: Int | None = None) -> None:
        places = [stream + k * self.item for stream in self.streams]
        self._multiply(k, (self.reader.repeated(at, words=self.run, count=count) for at in places))

    def multiply_staged_line(self, k: Int) -> None:
        code, instruction = self.code, self.reader.instruction
        line = LINE_BYTES // self.item
        in_a_vector = code.lanes * instruction.group
        wide = instruction.operand.bytes
        stages = [code.stack(line // in_a_vector) for _ in self.streams]
        self._prefetch(self.streams, k)
        for stream, stage in zip(self.streams, stages, strict=True):
            for into in range(0, line, in_a_vector):
                code.store(stage + into * wide, self.reader.along(stream + (k + into) * self.item))
        unrolled = min(_UNROLLED_STAGED_RUNS * self.step, line // 2)  # a loop keeps it in memory
        with code.loop(0, line, unrolled) as start:
            for offset in range(0, unrolled, self.step):
                places = [stage + (start + offset) * wide for stage in stages]
                runs = (code.repeated(code.load(at, lanes=self.run)) for at in places)
                self._multiply(k + start + offset, runs, keeps_order=True)

    def _prefetch(self, streams: list[Int], k: Int) -> None:
        if self.ahead:
            for stream in streams:
                self.code.prefetch(stream + k * self.item + self.ahead)

    def _multiply(self, k: Int, runs: Iterator[Vector], *, keeps_order: bool = False) -> None:
        """``runs`` repeats a run of each stream just when it is needed, which spares registers.

        LLVM would load runs from the stage so early that it spills, unless told to keep the order.
        """
        code, instruction = self.code, self.reader.instruction
        panel = self.panel + k * (self.height * instruction.operand.bytes)
        vectors = [code.load(panel + offset) for offset in self.offsets]
        for totals, weights in zip(self.sums, runs, strict=True):
            for total, vector in zip(totals, vectors, strict=True):
                total.value = multiply_add(code, instruction, vector, weights, total.value)
            if keeps_order:
                totals[-1].value = in_order(code, totals[-1].value)


def _store_sums(code: Code, dots: Dots[Int], sums: list[Variable], height: int) -> None:
    """Add up the lanes of each run, which make one element of C."""
    run = run_length(code.lanes, height)
    spilled = code.stack(len(sums))
    for index, total in enumerate(sums):
        code.store(spilled + index * code.isa.vector_bytes, total.value)
    with code.loop(0, dots.columns) as column, code.loop(0, dots.rows) as row:
        lanes = code.load(spilled + (column * height + row) * (run * code.dtype.bytes), lanes=run)
        total = code.variable(code.lane_sum(lanes))
        place = dots.c + row * dots.c_row + column * dots.c_column
        with code.when(dots.add.compare("!=", 0)):
            total.value = code.add(total.value, code.load(place, lanes=1))
        code.store(place, total.value)
