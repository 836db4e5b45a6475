"""The inner loop of the dot path: a few rows of A against a few rows of weights stored n×k.

The rows of A are first *interleaved* into a panel: a short run of each row in turn, so that one
or two vectors hold the same run of every row. A run of a weight row is then broadcast against
those vectors. So each weight is loaded once, where it lies, and memory is read at an even pace.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Generic, NamedTuple

from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.codegen.vectors import Code, Field, Int, Variable

_AHEAD_BYTES = 1024
_FEWEST_ROWS_TO_PREFETCH = 4  # with fewer, the hardware's prefetcher does better alone


class Rows(NamedTuple, Generic[Field]):
    """A few contiguous rows of A, and where their panel goes."""

    a: Field
    a_row: Field
    rows: Field
    depth: Field
    panel: Field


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


def _run_length(code: Code, height: int) -> int:
    """How many consecutive elements of each of a panel's rows share a vector."""
    return min(code.lanes, 2 * code.lanes // height)


@micro_kernel(Rows)
def interleave(code: Code, given: Rows[Int], *, height: int) -> None:
    """Pack up to ``height`` rows of A into a panel, with zeros past their depth."""
    run = _run_length(code, height)
    item = code.dtype.bytes
    last_row = given.rows - 1
    sources = [given.a + last_row.at_most(row) * given.a_row for row in range(height)]

    def copy_runs(k: Int, count: Int | None = None) -> None:
        for row, source in enumerate(sources):
            elements = code.load(source + k * item, lanes=run, count=count)
            code.store(given.panel + (k * height + row * run) * item, elements)

    whole_runs = given.depth.rounded_down(run)
    with code.loop(0, whole_runs, run) as k:
        copy_runs(k)
    with code.when(whole_runs.compare("<", given.depth)):
        copy_runs(whole_runs, count=given.depth - whole_runs)


@micro_kernel(Dots)
def multiply_rows(code: Code, dots: Dots[Int], *, height: int) -> None:
    """The dot product of each row of a panel with each of a few rows of the weights."""
    run = _run_length(code, height)
    item = code.dtype.bytes
    panel_offsets = range(0, height * run * item, code.isa.vector_bytes)
    last_column = dots.columns - 1
    streams = [
        dots.weights + last_column.at_most(column) * dots.weights_row
        for column in range(code.isa.dot_columns)
    ]
    sums = [[code.variable() for _ in panel_offsets] for _ in streams]

    def step(k: Int, count: Int | None = None, prefetched: Container[int] = ()) -> None:
        runs = [code.load(dots.panel + k * (height * item) + offset) for offset in panel_offsets]
        for column, stream in enumerate(streams):
            if column in prefetched and height >= _FEWEST_ROWS_TO_PREFETCH:
                code.prefetch(stream + k * item + _AHEAD_BYTES)
            weights = code.repeated(code.load(stream + k * item, lanes=run, count=count))
            for total, vector in zip(sums[column], runs, strict=True):
                total.value = code.fma(vector, weights, total.value)

    line = LINE_BYTES // item
    steps_in_a_line = line // run
    whole_lines = dots.depth.rounded_down(line)
    whole_runs = dots.depth.rounded_down(run)
    with code.loop(0, whole_lines, line) as k:
        for index in range(steps_in_a_line):  # each stream is prefetched in one of the steps
            step(k + index * run, prefetched=range(index, len(streams), steps_in_a_line))
    with code.loop(whole_lines, whole_runs, run) as k:
        step(k)
    with code.when(whole_runs.compare("<", dots.depth)):
        step(whole_runs, count=dots.depth - whole_runs)
    _store_sums(code, dots, [total for totals in sums for total in totals], height)


def _store_sums(code: Code, dots: Dots[Int], sums: list[Variable], height: int) -> None:
    """Add up the lanes of each run, which make one element of C."""
    run = _run_length(code, height)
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
