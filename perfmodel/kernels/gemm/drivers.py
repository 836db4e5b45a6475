"""The loops around the micro-kernels of ``C = A @ B``, where A is m×k and B, the weights, is k×n.

A product is cut up twice:

- C is cut into *blocks*. A block is what one thread takes at a time, from a shared counter, until
  none is left. It is summed in *slices* of k, each so shallow that its operands stay in the cache.
  Some plans have small blocks, of which a thread joins several into one while many are left.
- A block is cut into *tiles*. A tile is what a micro-kernel holds in registers. The rows of A that
  one row of tiles needs are a *strip*.

There are three drivers, because what limits a product depends on its shape. With many rows,
arithmetic is the limit, and it pays to copy B into the order in which the tiles read it
(`packed_product`). With few rows, reading B from memory is the limit, so B is read once, where it
lies: along its rows (`streamed_product`) or along its columns (`dot_product`). `plan` chooses the
driver and the sizes.

Operands of a narrow type are widened into words on the way (see `codegen.instructions`): A a few
rows at a time, and B while it is packed, or else in registers. When a block's sums are complete,
they are *finished*: scaled, activated and rounded into C.

No thread waits for another, and each element is summed in an order that does not depend on who
takes which block. The drivers see only addresses and strides in bytes, so numba compiles each of
them once for all types.
"""

from __future__ import annotations

from perfmodel.kernels.codegen.native import call, inlined
from perfmodel.kernels.gemm.dot import Dots
from perfmodel.kernels.gemm.finishing import Sums
from perfmodel.kernels.gemm.jobs import Block, Job, job_of, next_block, parts
from perfmodel.kernels.gemm.packing import Packing, Rows
from perfmodel.kernels.gemm.tile import Tile


@inlined
def _rows_as_words(job: Job, block: Block, top: int, rows: int, k: int) -> tuple[int, int]:
    """The address and row stride of some rows of A, in the slice that starts at ``k``."""
    a = block.a + top * job.a_row + k * job.a_item
    if not job.pack_a:
        return a, job.a_row
    depth = min(job.block_depth, job.k - k)
    given = Rows(
        a=a, a_row=job.a_row, rows=rows, depth=depth, panel=block.words, panel_row=job.words_row
    )
    call(job.pack_a, given)
    return block.words, job.words_row


@inlined
def _finish(job: Job, block: Block, top: int, rows: int) -> None:
    """Turn the complete sums of some rows of a block into results, unless they already are."""
    if job.finish:
        sums = Sums(
            sums=block.sums + top * block.sums_row,
            sums_row=block.sums_row,
            c=block.c + top * block.c_row,
            c_row=block.c_row,
            rows=rows,
            columns=block.columns,
            scales=block.scales,
            factor=block.factor + top * block.c_row,
            a=block.a + top * job.a_row,
            a_row=job.a_row,
            depth=job.k,
        )
        call(job.finish, sums)


def packed_product(address: int, thread: int) -> None:
    """Many rows: pack a slice of B to stay in this core's L2, and pass every strip of A over it."""
    job = job_of(address)
    panel_row = job.tile_columns * job.word
    block = next_block(address, thread, 0, 0)
    while block.rows:
        for k in range(0, job.k, job.block_depth):
            depth = min(job.block_depth, job.k - k)
            packing = Packing(
                source=block.b + k * job.b_row,
                source_row=job.b_row,
                source_column=job.b_column,
                rows=depth,
                columns=block.columns,
                panels=block.panels,
                panel_row=panel_row,
                panel_step=parts(depth, job.group) * panel_row,
            )
            call(job.pack_b, packing)
            for top in range(0, block.rows, job.tile_rows):
                _multiply_strip(job, block, packing, top, k)
        block = next_block(address, thread, block.following, block.claimed)


@inlined
def _multiply_strip(job: Job, block: Block, packed: Packing[int], top: int, k: int) -> None:
    """One strip of A by every panel of the packed slice that starts at ``k``."""
    height = min(job.tile_rows, block.rows - top)
    strip, strip_row = _rows_as_words(job, block, top, height, k)
    next_strip = block.a + (top + job.tile_rows) * job.a_row + k * job.a_item
    for panel in range(parts(block.columns, job.tile_columns)):
        left = panel * job.tile_columns
        tile = Tile(
            a=strip,
            a_row=strip_row,
            b=packed.panels + panel * packed.panel_step,
            b_row=packed.panel_row,
            c=block.sums + top * block.sums_row + left * job.word,
            c_row=block.sums_row,
            depth=packed.rows,
            rows=height,
            columns=min(job.tile_columns, block.columns - left),
            add=k,
            upcoming=next_strip + panel % 2 * job.a_row,  # its even rows, then its odd ones
        )
        call(job.multiply, tile)
    if k + packed.rows == job.k:
        _finish(job, block, top, height)


def streamed_product(address: int, thread: int) -> None:
    """Few rows, and B stored k×n: sweep along a few rows of B at a time, where they lie."""
    job = job_of(address)
    block = next_block(address, thread, 0, 0)
    while block.rows:
        k = 0
        while k < job.k:  # a range would divide to find its length, which tiny products feel
            _sweep(job, block, k)
            k += job.block_depth
        _finish(job, block, 0, block.rows)
        block = next_block(address, thread, block.following, block.claimed)


@inlined
def _sweep(job: Job, block: Block, k: int) -> None:
    """Add the slice that starts at ``k`` to the sums of a block, from left to right."""
    depth = min(job.block_depth, job.k - k)
    a, a_row = _rows_as_words(job, block, 0, block.rows, k)
    row_bytes = block.columns * job.b_column
    left = 0
    while left < block.columns:
        b = block.b + k * job.b_row + left * job.b_column
        upcoming = b + job.ahead
        if left * job.b_column + job.ahead >= row_bytes:  # on into the next sweep
            upcoming += depth * job.b_row - row_bytes
        top = 0
        while top < block.rows:
            tile = Tile(
                a=a + top * a_row,
                a_row=a_row,
                b=b,
                b_row=job.b_row,
                c=block.sums + top * block.sums_row + left * job.word,
                c_row=block.sums_row,
                depth=depth,
                rows=min(job.tile_rows, block.rows - top),
                columns=min(job.tile_columns, block.columns - left),
                add=k,
                upcoming=upcoming,
            )
            call(job.multiply, tile)
            top += job.tile_rows
        left += job.tile_columns


def dot_product(address: int, thread: int) -> None:
    """Few rows, and weights stored n×k: pack A, and read the weights once, where they lie."""
    job = job_of(address)
    packed_from = 0
    block = next_block(address, thread, 0, 0)
    while block.rows:
        for k in range(0, job.k, job.block_depth):
            if job.pack_a and (packed_from != block.a or job.block_depth < job.k):
                packed_from = block.a
                _interleave_slice(job, block, k)
            _dot_slice(job, block, k)
        _finish(job, block, 0, block.rows)
        block = next_block(address, thread, block.following, block.claimed)


@inlined
def _interleave_slice(job: Job, block: Block, k: int) -> None:
    for top in range(0, block.rows, job.tile_rows):
        rows = Rows(
            a=block.a + top * job.a_row + k * job.a_item,
            a_row=job.a_row,
            rows=min(job.tile_rows, block.rows - top),
            depth=min(job.block_depth, job.k - k),
            panel=block.words + top * job.words_row,
            panel_row=job.words_row,
        )
        call(job.pack_a, rows)


@inlined
def _dot_slice(job: Job, block: Block, k: int) -> None:
    # A tile's columns lie far apart, so that the next tile continues each stream where it ended.
    apart = parts(block.columns, job.tile_columns)
    panels = block.words if job.pack_a else block.a + k * job.a_item
    for first in range(apart):
        for top in range(0, block.rows, job.tile_rows):
            dots = Dots(
                panel=panels + top * job.words_row,
                panel_row=job.words_row,
                weights=block.b + first * job.b_column + k * job.b_row,
                weights_row=apart * job.b_column,
                c=block.sums + top * block.sums_row + first * job.word,
                c_row=block.sums_row,
                c_column=apart * job.word,
                depth=min(job.block_depth, job.k - k),
                rows=min(job.tile_rows, block.rows - top),
                columns=parts(block.columns - first, apart),
                add=k,
            )
            call(job.multiply, dots)


def copy_matrix(address: int, thread: int) -> None:
    """``C = B``, for a B of any strides with m rows. Panels side by side are a plain matrix.

    The job's A has the address 0 and the row stride of B, so a block's A is its offset down B.
    """
    job = job_of(address)
    block = next_block(address, thread, 0, 0)
    while block.rows:
        packing = Packing(
            source=block.b + block.a,
            source_row=job.b_row,
            source_column=job.b_column,
            rows=block.rows,
            columns=block.columns,
            panels=block.c,
            panel_row=block.c_row,
            panel_step=job.tile_columns * job.word,
        )
        call(job.pack_b, packing)
        block = next_block(address, thread, block.following, block.claimed)
