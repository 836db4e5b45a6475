"""The loops around the micro-kernels of ``C = A @ B``, where A is m×k and B, the weights, is k×n.

A product is cut up twice:

- C is cut into *blocks*. A block is what one thread takes at a time, from a shared counter, until
  none is left. It is summed in *slices* of k, each so shallow that its operands stay in the cache.
- A block is cut into *tiles*. A tile is what a micro-kernel holds in registers. The rows of A that
  one row of tiles needs are a *strip*.

There are three drivers, because what limits a product depends on its shape. With many rows,
arithmetic is the limit, and it pays to copy B into the order in which the tiles read it
(`packed_product`). With few rows, reading B from memory is the limit, so B is read once, where it
lies: along its rows (`streamed_product`) or along its columns (`dot_product`). `plan` chooses the
driver and the sizes.

No thread waits for another, and each element is summed in an order that does not depend on who
takes which block. The drivers see only addresses and strides in bytes, so numba compiles each of
them once for all types.
"""

from __future__ import annotations

from typing import NamedTuple

from numba.extending import register_jitable

from perfmodel.kernels.codegen.native import call, fetch_add, read_record
from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.gemm.activation import Gated
from perfmodel.kernels.gemm.dot import Dots, Rows
from perfmodel.kernels.gemm.packing import Packing
from perfmodel.kernels.gemm.tile import Tile


class Job(NamedTuple):
    """One batched product, as the threads read it. The rows of A and C are contiguous."""

    taken: int = 0  # the counter of blocks: it must come first
    # The addresses, which differ from call to call.
    a: int = 0
    b: int = 0
    c: int = 0
    offsets: int = 0  # one `Offsets` for each product of a batch; 0 for a single product
    factor: int = 0  # laid out like C; 0 without SiLU·multiply
    scratch: int = 0
    # The sizes in elements, and the strides in bytes.
    batch: int = 0
    m: int = 0
    n: int = 0
    k: int = 0
    item: int = 0
    a_row: int = 0
    b_row: int = 0
    b_column: int = 0
    # The plan.
    block_rows: int = 0
    block_columns: int = 0
    block_depth: int = 0
    tile_rows: int = 0
    tile_columns: int = 0
    scratch_bytes: int = 0  # for each thread
    ahead: int = 0  # the bytes by which the streamed path prefetches
    # The addresses of the micro-kernels.
    multiply: int = 0
    pack: int = 0
    activate: int = 0


ADDRESSES = slice(Job._fields.index("a"), Job._fields.index("scratch") + 1)


class Offsets(NamedTuple):
    """Where one product of a batch finds its operands."""

    a: int
    b: int


_OFFSETS_BYTES = 8 * len(Offsets._fields)


class Block(NamedTuple):
    """A block of C, and where its rows of A and its columns of B start."""

    a: int
    b: int
    c: int
    c_row: int
    rows: int
    columns: int


@register_jitable
def _parts(size: int, part: int) -> int:
    return (size + part - 1) // part


@register_jitable
def _next_block(address: int) -> Block:
    """A block that no other thread has. It has no rows if none is left."""
    job = read_record(address, Job)
    across = _parts(job.n, job.block_columns)
    down = _parts(job.m, job.block_rows)
    product, number = divmod(fetch_add(address, 1), across * down)
    if product >= job.batch:
        return Block(a=0, b=0, c=0, c_row=0, rows=0, columns=0)
    top = number // across * job.block_rows
    left = number % across * job.block_columns
    offsets = Offsets(a=0, b=0)
    if job.offsets:
        offsets = read_record(job.offsets + _OFFSETS_BYTES * product, Offsets)
    c_row = job.n * job.item
    return Block(
        a=job.a + offsets.a + top * job.a_row,
        b=job.b + offsets.b + left * job.b_column,
        c=job.c + (product * job.m + top) * c_row + left * job.item,
        c_row=c_row,
        rows=min(job.block_rows, job.m - top),
        columns=min(job.block_columns, job.n - left),
    )


@register_jitable
def _activate(job: Job, block: Block, top: int, rows: int) -> None:
    """Apply SiLU·multiply, if the job has it, to some finished rows of a block."""
    if job.factor:
        c = block.c + top * block.c_row
        factor = job.factor + (c - job.c)
        gated = Gated(c=c, factor=factor, row_step=block.c_row, rows=rows, columns=block.columns)
        call(job.activate, gated)


@register_jitable
def _copy_into(job: Job, block: Block, source: int, row_step: int, column_step: int) -> None:
    """Fill a block of C. Panels that lie side by side are a plain matrix."""
    packing = Packing(
        source=source,
        source_row=row_step,
        source_column=column_step,
        rows=block.rows,
        columns=block.columns,
        panels=block.c,
        panel_row=block.c_row,
        panel_step=job.tile_columns * job.item,
    )
    call(job.pack, packing)


def packed_product(address: int, thread: int) -> None:
    """Many rows: pack a slice of B to stay in this core's L2, and pass every strip of A over it."""
    job = read_record(address, Job)
    panels = job.scratch + thread * job.scratch_bytes
    panel_row = job.tile_columns * job.item
    block = _next_block(address)
    while block.rows:
        for k in range(0, job.k, job.block_depth):
            depth = min(job.block_depth, job.k - k)
            packing = Packing(
                source=block.b + k * job.b_row,
                source_row=job.b_row,
                source_column=job.b_column,
                rows=depth,
                columns=block.columns,
                panels=panels,
                panel_row=panel_row,
                panel_step=depth * panel_row,
            )
            call(job.pack, packing)
            for top in range(0, block.rows, job.tile_rows):
                _multiply_strip(job, block, packing, top, k)
        block = _next_block(address)


@register_jitable
def _multiply_strip(job: Job, block: Block, packed: Packing[int], top: int, k: int) -> None:
    """One strip of A by every panel of the packed slice that starts at ``k``."""
    height = min(job.tile_rows, block.rows - top)
    strip = block.a + top * job.a_row + k * job.item
    next_strip = strip + job.tile_rows * job.a_row
    for panel in range(_parts(block.columns, job.tile_columns)):
        left = panel * job.tile_columns
        tile = Tile(
            a=strip,
            a_row=job.a_row,
            b=packed.panels + panel * packed.panel_step,
            b_row=packed.panel_row,
            c=block.c + top * block.c_row + left * job.item,
            c_row=block.c_row,
            depth=packed.rows,
            rows=height,
            columns=min(job.tile_columns, block.columns - left),
            add=k,
            upcoming=next_strip + min(panel, job.tile_rows - 1) * job.a_row,  # a row for each tile
        )
        call(job.multiply, tile)
    if k + packed.rows == job.k:
        _activate(job, block, top, height)


def streamed_product(address: int, thread: int) -> None:
    """Few rows, and B stored k×n: sweep along a few rows of B at a time, where they lie."""
    job = read_record(address, Job)
    sums = job.scratch + thread * job.scratch_bytes
    sums_row = job.block_columns * job.item + LINE_BYTES
    block = _next_block(address)
    while block.rows:
        if job.block_depth >= job.k:
            _sweep(job, block, 0, block.c, block.c_row)
        else:
            # The sums stay in scratch. In C, the cores' prefetchers would take each other's lines.
            for k in range(0, job.k, job.block_depth):
                _sweep(job, block, k, sums, sums_row)
            _copy_into(job, block, sums, sums_row, job.item)
        _activate(job, block, 0, block.rows)
        block = _next_block(address)


@register_jitable
def _sweep(job: Job, block: Block, k: int, sums: int, sums_row: int) -> None:
    """Add the slice that starts at ``k`` to the sums of a block, from left to right."""
    depth = min(job.block_depth, job.k - k)
    row_bytes = block.columns * job.item
    for left in range(0, block.columns, job.tile_columns):
        b = block.b + k * job.b_row + left * job.item
        upcoming = b + job.ahead
        if left * job.item + job.ahead >= row_bytes:  # on into the next sweep
            upcoming += depth * job.b_row - row_bytes
        for top in range(0, block.rows, job.tile_rows):
            tile = Tile(
                a=block.a + top * job.a_row + k * job.item,
                a_row=job.a_row,
                b=b,
                b_row=job.b_row,
                c=sums + top * sums_row + left * job.item,
                c_row=sums_row,
                depth=depth,
                rows=min(job.tile_rows, block.rows - top),
                columns=min(job.tile_columns, block.columns - left),
                add=k,
                upcoming=upcoming,
            )
            call(job.multiply, tile)


def dot_product(address: int, thread: int) -> None:
    """Few rows, and weights stored n×k: pack A, and read the weights once, where they lie."""
    job = read_record(address, Job)
    panels = job.scratch + thread * job.scratch_bytes
    packed_from = 0
    block = _next_block(address)
    while block.rows:
        for k in range(0, job.k, job.block_depth):
            if packed_from != block.a or job.block_depth < job.k:
                packed_from = block.a
                _interleave_slice(job, block, k, panels)
            _dot_slice(job, block, k, panels)
        _activate(job, block, 0, block.rows)
        block = _next_block(address)


@register_jitable
def _interleave_slice(job: Job, block: Block, k: int, panels: int) -> None:
    for top in range(0, block.rows, job.tile_rows):
        rows = Rows(
            a=block.a + top * job.a_row + k * job.item,
            a_row=job.a_row,
            rows=min(job.tile_rows, block.rows - top),
            depth=min(job.block_depth, job.k - k),
            panel=panels + top * job.block_depth * job.item,
        )
        call(job.pack, rows)


@register_jitable
def _dot_slice(job: Job, block: Block, k: int, panels: int) -> None:
    # A tile's columns lie far apart, so that the next tile continues each stream where it ended.
    apart = _parts(block.columns, job.tile_columns)
    for first in range(apart):
        for top in range(0, block.rows, job.tile_rows):
            dots = Dots(
                panel=panels + top * job.block_depth * job.item,
                weights=block.b + first * job.b_column + k * job.item,
                weights_row=apart * job.b_column,
                c=block.c + top * block.c_row + first * job.item,
                c_row=block.c_row,
                c_column=apart * job.item,
                depth=min(job.block_depth, job.k - k),
                rows=min(job.tile_rows, block.rows - top),
                columns=_parts(block.columns - first, apart),
                add=k,
            )
            call(job.multiply, dots)


def copy_matrix(address: int, thread: int) -> None:
    """``C = B``, for a B of any strides with m rows.

    The job's A has the address 0 and the row stride of B, so a block's A is its offset down B.
    """
    job = read_record(address, Job)
    block = _next_block(address)
    while block.rows:
        _copy_into(job, block, block.b + block.a, job.b_row, job.b_column)
        block = _next_block(address)
