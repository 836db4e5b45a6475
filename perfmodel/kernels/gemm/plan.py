"""Which path a product takes, and how it is cut into blocks. Plain arithmetic, which the time model shares."""

from __future__ import annotations

from typing import Literal, NamedTuple

from perfmodel.kernels.codegen.tiles import ITEM_BYTES, LINE_BYTES, Isa

Path = Literal["packed", "streamed", "dot"]
Layout = Literal["kn", "nk", "strided"]
"""How the right operand lies in memory: with contiguous rows, with contiguous columns, or with neither."""

_WORK_FOR_A_THREAD = 2**18  # multiply-adds; less is done sooner than a thread starts
_ROWS_WORTH_A_LOAD = 8  # a product of fewer rows takes as long as one of this many, waiting for B
_MOST_DOT_ROWS = 32
_DEPTH_FOR_A_DOT_ROW = (
    8  # in a shallower product, summing across the lanes would be most of the work
)
_MOST_STREAMED_ROWS = 48
_TALLEST_DOT_PANEL = 16
_DOT_BLOCK_WEIGHTS = 2**17


class Plan(NamedTuple):
    """A block is what one thread takes at a time; a tile is what a micro-kernel holds in registers."""

    path: Path
    threads: int
    block_rows: int
    block_columns: int
    block_depth: int
    tile_rows: int
    tile_columns: int
    scratch_bytes: int


def parts(size: int, part: int) -> int:
    """How many parts of this size cover ``size``."""
    return -(-size // part)


def rounded_up(size: int, step: int) -> int:
    """The smallest multiple of ``step`` that is not under ``size``."""
    return parts(size, step) * step


def _even(size: int, most: int, step: int, count_step: int = 1) -> int:
    """A multiple of ``step``, near ``most``, that cuts ``size`` evenly into a multiple of ``count_step`` blocks."""
    count = rounded_up(parts(size, max(most // step, 1) * step), count_step)
    return rounded_up(parts(size, count), step)


def is_better_transposed(m: int, n: int, k: int, a_by_rows: bool = True) -> bool:
    """Whether to compute ``(B.T @ A.T).T``: the skinny paths want the short side on the left."""
    skinny = n < m if n <= 16 else n <= _MOST_DOT_ROWS and 4 * n <= m
    return skinny and (k >= _DEPTH_FOR_A_DOT_ROW * n or not a_by_rows)


def plan_product(
    batch: int,
    m: int,
    n: int,
    k: int,
    layout: Layout,
    dtype: str,
    isa: Isa,
    threads: int,
    l2_bytes: int,
) -> Plan:
    """The plan for ``batch`` products of m×k by k×n, none of them 0, on at most ``threads`` threads."""
    item = ITEM_BYTES[dtype]
    lanes, line = isa.vector_bytes // item, LINE_BYTES // item
    width = isa.tile_vectors * lanes
    threads = max(1, min(threads, batch * max(m, _ROWS_WORTH_A_LOAD) * n * k // _WORK_FOR_A_THREAD))
    sharing = (
        1 if batch >= 4 * threads or batch % threads == 0 else threads
    )  # the threads that share one product
    room = min(l2_bytes, 2**21) // 2 // item  # elements that stay in L2 while others pass through

    if layout == "nk" and m <= _MOST_DOT_ROWS and k >= _DEPTH_FOR_A_DOT_ROW * m:
        height = min(1 << (m - 1).bit_length(), 2 * lanes, _TALLEST_DOT_PANEL)
        padded = rounded_up(m, height)
        depth = _even(k, room // padded, line)
        columns = _even(
            n, max(_DOT_BLOCK_WEIGHTS // k, 256 if depth < k else 48), isa.dot_columns, sharing
        )
        return Plan(
            "dot", threads, m, columns, depth, height, isa.dot_columns, padded * depth * item
        )

    if layout == "kn" and k * n * item <= 2**15:
        rows = _even(m, m + isa.tile_rows, isa.tile_rows, sharing)
        return Plan(
            "streamed", threads, min(rows, 16 * isa.tile_rows), n, k, isa.tile_rows, width, 0
        )
    if layout == "kn" and m <= _MOST_STREAMED_ROWS:
        columns = _even(n, room // 2 // m, width, sharing)
        return Plan(
            "streamed",
            threads,
            m,
            columns,
            16 if m <= 8 else 32,
            isa.tile_rows,
            width,
            m * (columns * item + LINE_BYTES),
        )

    depth = _even(k, 384 if l2_bytes >= 2**20 else 256, 16)
    # Threads that split the rows each pack the same B, and threads that split the columns each read the same A.
    splits = [count for count in range(1, sharing + 1) if sharing % count == 0]
    across = min(
        splits, key=lambda count: 2 * sharing / count / m + count / n + (n < count * width)
    )
    columns = _even(n, min(room // depth, 2048), width, across)
    rows = _even(m, m + isa.tile_rows, isa.tile_rows, sharing // across)
    return Plan(
        "packed", threads, rows, columns, depth, isa.tile_rows, width, depth * columns * item
    )
