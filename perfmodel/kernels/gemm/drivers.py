"""The loops around the micro-kernels. Each thread takes blocks of the result from a shared counter until none is left.

No thread waits for another, and each element is summed in an order that does not depend on who takes which block.
"""

from __future__ import annotations

from typing import NamedTuple

from numba.extending import register_jitable

from perfmodel.kernels.codegen.native import call, fetch_add, read_record
from perfmodel.kernels.codegen.tiles import LINE_BYTES


class Job(NamedTuple):
    """One batched product, as the threads read it. Strides are in bytes; the rows of A and C are contiguous."""

    taken: int  # the counter: it must come first
    a: int  # up to scratch, the addresses that differ from call to call
    b: int
    c: int
    offsets: int  # one Offsets for each product of a batch; 0 for a single product
    factor: int  # laid out like C; 0 without SiLU·multiply
    scratch: int
    batch: int
    m: int
    n: int
    k: int
    item: int
    a_row: int
    b_row: int
    b_column: int
    block_rows: int
    block_columns: int
    block_depth: int
    tile_rows: int
    tile_columns: int
    scratch_bytes: int  # for each thread
    ahead: int  # the bytes by which the streamed path prefetches
    multiply: int  # the addresses of three micro-kernels
    pack: int
    activate: int


class Offsets(NamedTuple):
    """Where one product of a batch finds its operands."""

    a: int
    b: int


@register_jitable
def _next_block(address: int) -> tuple[int, int, int, int, int]:
    """The addresses in A, B and C of a block that no other thread has, and its rows and columns: 0 if none is left."""
    job = read_record(address, Job)
    across, down = -(-job.n // job.block_columns), -(-job.m // job.block_rows)
    product, block = divmod(fetch_add(address, 1), across * down)
    if product >= job.batch:
        return 0, 0, 0, 0, 0
    top, left = block // across * job.block_rows, block % across * job.block_columns
    offsets = read_record(job.offsets + 16 * product, Offsets) if job.offsets else Offsets(0, 0)
    return (
        job.a + offsets.a + top * job.a_row,
        job.b + offsets.b + left * job.b_column,
        job.c + ((product * job.m + top) * job.n + left) * job.item,
        min(job.block_rows, job.m - top),
        min(job.block_columns, job.n - left),
    )


def packed_product(address: int, thread: int) -> None:
    """Large products: pack a block of B to stay in this core's L2, and pass every row of A over it."""
    job = read_record(address, Job)
    panels = job.scratch + thread * job.scratch_bytes
    c_row, panel_row = job.n * job.item, job.tile_columns * job.item
    while True:
        a, b, c, rows, columns = _next_block(address)
        if not rows:
            return
        for k in range(0, job.k, job.block_depth):
            depth = min(job.block_depth, job.k - k)
            block = b + k * job.b_row
            call(
                job.pack,
                (
                    block,
                    job.b_row,
                    job.b_column,
                    depth,
                    columns,
                    panels,
                    panel_row,
                    depth * panel_row,
                ),
            )
            for i in range(0, rows, job.tile_rows):
                height = min(job.tile_rows, rows - i)
                strip, result = a + i * job.a_row + k * job.item, c + i * c_row
                soon = (
                    strip + job.tile_rows * job.a_row
                )  # each tile fetches one row of the next strip
                for j in range(0, columns, job.tile_columns):
                    width = min(job.tile_columns, columns - j)
                    panel, corner = panels + j * depth * job.item, result + j * job.item
                    call(
                        job.multiply,
                        (
                            strip,
                            job.a_row,
                            panel,
                            panel_row,
                            corner,
                            c_row,
                            depth,
                            height,
                            width,
                            k,
                            soon,
                        ),
                    )
                    soon = min(soon + job.a_row, strip + (2 * job.tile_rows - 1) * job.a_row)
                if job.factor and k + depth == job.k:
                    call(
                        job.activate, (result, job.factor + result - job.c, c_row, height, columns)
                    )


def streamed_product(address: int, thread: int) -> None:
    """Few rows of A, and B stored k×n: sweep along a few rows of B at a time, where they lie."""
    job = read_record(address, Job)
    c_row = job.n * job.item
    while True:
        a, b, c, rows, columns = _next_block(address)
        if not rows:
            return
        # Over many sweeps the sums stay in scratch. In C, the cores' prefetchers would take each other's lines.
        sums, sums_row = c, c_row
        if job.block_depth < job.k:
            sums, sums_row = (
                job.scratch + thread * job.scratch_bytes,
                job.block_columns * job.item + LINE_BYTES,
            )
        for k in range(0, job.k, job.block_depth):
            depth = min(job.block_depth, job.k - k)
            for j in range(0, columns, job.tile_columns):
                width, panel = min(job.tile_columns, columns - j), b + k * job.b_row + j * job.item
                soon = panel + job.ahead
                if j * job.item + job.ahead >= columns * job.item:  # on into the next sweep
                    soon += depth * job.b_row - columns * job.item
                for i in range(0, rows, job.tile_rows):
                    height = min(job.tile_rows, rows - i)
                    strip, corner = (
                        a + i * job.a_row + k * job.item,
                        sums + i * sums_row + j * job.item,
                    )
                    call(
                        job.multiply,
                        (
                            strip,
                            job.a_row,
                            panel,
                            job.b_row,
                            corner,
                            sums_row,
                            depth,
                            height,
                            width,
                            k,
                            soon,
                        ),
                    )
        if sums != c:
            call(
                job.pack,
                (sums, sums_row, job.item, rows, columns, c, c_row, job.tile_columns * job.item),
            )
        if job.factor:
            call(job.activate, (c, job.factor + c - job.c, c_row, rows, columns))


def dot_product(address: int, thread: int) -> None:
    """Few rows of A, and weights stored n×k: pack A, and read the weights once, where they lie."""
    job = read_record(address, Job)
    panels = job.scratch + thread * job.scratch_bytes
    c_row, panel_row = job.n * job.item, job.block_depth * job.item
    packed_from = 0
    while True:
        a, b, c, rows, columns = _next_block(address)
        if not rows:
            return
        # A tile's rows of weights lie far apart, so that the next tile continues each stream where it ended.
        apart = -(-columns // job.tile_columns)
        w_row, c_column = apart * job.b_column, apart * job.item
        for k in range(0, job.k, job.block_depth):
            depth, block = min(job.block_depth, job.k - k), a + k * job.item
            if packed_from != block or job.block_depth < job.k:
                packed_from = block
                for i in range(0, rows, job.tile_rows):
                    height = min(job.tile_rows, rows - i)
                    call(
                        job.pack,
                        (block + i * job.a_row, job.a_row, height, depth, panels + i * panel_row),
                    )
            for j in range(apart):
                w, width = b + j * job.b_column + k * job.item, -(-(columns - j) // apart)
                for i in range(0, rows, job.tile_rows):
                    height, corner = min(job.tile_rows, rows - i), c + i * c_row + j * job.item
                    panel = panels + i * panel_row
                    call(
                        job.multiply,
                        (panel, w, w_row, corner, c_row, c_column, depth, height, width, k),
                    )
        if job.factor:
            call(job.activate, (c, job.factor + c - job.c, c_row, rows, columns))


def copy_b(address: int, thread: int) -> None:
    """``C = B``, for a B of any strides with m rows."""
    job = read_record(address, Job)
    while True:
        a, b, c, rows, columns = _next_block(address)
        if not rows:
            return
        source = b + a  # A stands for the row offset: its address is 0, and its stride is that of B
        call(
            job.pack,
            (
                source,
                job.b_row,
                job.b_column,
                rows,
                columns,
                c,
                job.n * job.item,
                job.tile_columns * job.item,
            ),
        )
