"""The inner loop of the dot path: a few rows of A against a few rows of weights stored n×k.

The rows of A are first *interleaved* into a panel: a short run of words from each row in turn, so
that a few vectors hold the same run of every row. A run of a weight row is then broadcast against
those vectors. So each weight is loaded and widened once, and memory is read at an even pace.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.dtypes import DType
from perfmodel.kernels.codegen.instructions import Instruction
from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Variable
from perfmodel.kernels.codegen.words import WordReader, multiply_add
from perfmodel.kernels.gemm.packing import Rows
from perfmodel.kernels.gemm.plan import run_length

_MOST_UNROLLED_STEPS = 16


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
    reader = WordReader(code, instruction, source, is_weights=True)
    run = run_length(code.lanes, height)
    step = run * instruction.group
    panel_offsets = range(0, height * run * code.dtype.bytes, code.isa.vector_bytes)
    last_column = dots.columns - 1
    streams = [dots.weights + last_column.at_most(i) * dots.weights_row for i in range(width)]
    sums = [[code.variable() for _ in panel_offsets] for _ in streams]

    def multiply_run(k: Int, count: Int | None = None, prefetched: Container[int] = ()) -> None:
        panel = dots.panel + k * (height * instruction.operand.bytes)
        runs = [code.load(panel + offset) for offset in panel_offsets]
        for column, stream in enumerate(streams):
            place = stream + k * source.bytes
            if ahead and column in prefetched:
                code.prefetch(place + ahead)
            weights = reader.repeated(place, words=run, count=count)
            for total, vector in zip(sums[column], runs, strict=True):
                total.value = multiply_add(code, instruction, vector, weights, total.value)

    steps = min(LINE_BYTES // source.bytes // step, _MOST_UNROLLED_STEPS)
    unrolled = dots.depth.rounded_down(steps * step)
    whole_runs = dots.depth.rounded_down(step)
    with code.loop(0, unrolled, steps * step) as k:
        for index in range(steps):  # each stream is prefetched in one of the steps
            multiply_run(k + index * step, prefetched=range(index, width, steps))
    with code.loop(unrolled, whole_runs, step) as k:
        multiply_run(k)
    with code.when(whole_runs.compare("<", dots.depth)):
        multiply_run(whole_runs, count=dots.depth - whole_runs)
    _store_sums(code, dots, [total for totals in sums for total in totals], height)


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
