"""Which path a product takes, and how it is cut up. Plain arithmetic, which the time model shares.

`drivers` explains the paths, and what blocks, slices and tiles are.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from perfmodel.kernels.codegen.dtypes import Precision
from perfmodel.kernels.codegen.instructions import instruction_for
from perfmodel.kernels.codegen.tiles import LINE_BYTES, Isa
from perfmodel.kernels.gemm.prefetching import FEWEST_DOT_STREAMS, dot_prefetch, sweep_prefetch
from perfmodel.kernels.gemm.problem import Problem, Resources, is_busy_widening, parts, rounded_up

Path = Literal["packed", "streamed", "dot"]

_WORK_FOR_A_THREAD = 2**18  # multiply-adds; less is done sooner than a thread starts
_ROWS_WORTH_A_LOAD = 8  # a product of fewer rows takes as long as one of this many, waiting for B
_SMALL_WORK = 2**18  # multiply-adds; up to here, the steps in Python cost more than a poor path

_MOST_DOT_ROWS = 32
_DEPTH_FOR_A_DOT_ROW = 8  # in a shallower product, summing across lanes would be most of the work
_TALLEST_DOT_PANEL = 16
_DOT_HEIGHTS = (16, 12, 8, 6, 4, 3, 2, 1)
_DOT_BLOCK_WEIGHTS = 2**17
_MOST_JOINED_BLOCKS = 16
_ZEN_CACHED_BYTES = 2**24  # half of L3; smaller weights may well lie there

_MOST_STREAMED_ROWS = 48
_SMALL_WEIGHT_BYTES = 2**15  # these stay in L1, so packing them gains nothing
_STRIPS_IN_A_SMALL_BLOCK = 16
_TALL_TILE_ROWS = 8

_MOST_PACKED_COLUMNS = 2048
_CUTS = 8  # of the last blocks, across their rows: whole ones could leave a thread idle for long
_FEWEST_CUT_ROWS = 64  # each cut packs B again
_MOST_ROWS_OF_SUMS = 1536  # of a packed block whose sums are wider than C, and so lie in scratch


class Plan(NamedTuple):
    """A path, and the sizes of its blocks and tiles."""

    path: Path
    threads: int
    block_rows: int
    block_columns: int
    block_depth: int
    tile_rows: int
    tile_columns: int
    ahead: int = 0  # the bytes by which each stream of weights is prefetched
    stagger: int = 0  # and by which that differs from one stream to the next
    level: int = 1  # of the cache into which they are
    has_lone_row: bool = False  # whether the dot path reads its one row of A where it lies
    most_joined: int = 0  # how many blocks side by side a thread may join; 0 if it joins none
    cut_rows: int = 0  # the rows into which the last of such blocks are cut; 0 if they are not

    @property
    def fewest_rows(self) -> int:
        """The height of the smallest block that a thread may take."""
        return self.cut_rows or self.block_rows


def _even_cut(size: int, *, near: int, step: int, among: int = 1) -> int:
    """A multiple of ``step`` that cuts ``size`` into even parts, as many for each of ``among``."""
    largest = max(near // step, 1) * step
    count = rounded_up(parts(size, largest), among)
    return rounded_up(parts(size, count), step)


def run_length(lanes: int, height: int) -> int:
    """How many consecutive words of each row share a vector, in a dot panel of this height.

    The panel is then three vectors wide if its height is a multiple of 3, and else two at most.
    """
    vectors = 3 if height % 3 == 0 else 2
    return min(lanes, vectors * lanes // height)


def is_better_transposed(problem: Problem, *, a_by_rows: bool = True) -> bool:
    """Whether to compute ``(B.T @ A.T).T``: the skinny paths want the short side on the left."""
    _, m, n, k, _, precision = problem
    if precision.is_scaled or (n >= _ROWS_WORTH_A_LOAD and m * n * k <= _SMALL_WORK):
        return False
    is_skinny = (n <= _TALLEST_DOT_PANEL and n < m) or (n <= _MOST_DOT_ROWS and 4 * n <= m)
    return is_skinny and (k >= _DEPTH_FOR_A_DOT_ROW * n or not a_by_rows)


def plan_product(problem: Problem, *, isa: Isa, threads: int, l1_bytes: int, l2_bytes: int) -> Plan:
    """The plan for a product on at most ``threads`` threads."""
    batch, m, n, k, layout, precision = problem
    work = batch * max(m, _ROWS_WORTH_A_LOAD) * n * k
    threads = max(1, min(threads, work // _WORK_FOR_A_THREAD))
    batch_splits_well = batch >= 4 * threads or batch % threads == 0
    resources = Resources(
        isa=isa,
        instruction=instruction_for(precision, isa),
        threads=threads,
        sharing=1 if batch_splits_well else threads,
        l1_bytes=l1_bytes,
        l2_bytes=l2_bytes,
    )
    if layout == "nk" and m <= _MOST_DOT_ROWS and k >= _DEPTH_FOR_A_DOT_ROW * m:
        return _dot_plan(problem, resources)
    if layout == "kn" and k * n * precision.sums.bytes <= _SMALL_WEIGHT_BYTES:
        return _small_plan(problem, resources)
    if layout == "kn" and m <= _MOST_STREAMED_ROWS:
        return _streamed_plan(problem, resources)
    return _packed_plan(problem, resources)


def _may_join(problem: Problem, resources: Resources) -> bool:
    """Whether blocks may be small, for the threads to join."""
    return resources.is_late_zen and problem.batch == 1


def _dot_tile(problem: Problem, resources: Resources) -> tuple[int, int]:
    """The height of a panel, and how many rows of the weights meet it at once."""
    isa, m = resources.isa, problem.m
    lanes = isa.lanes(problem.precision.sums)
    tallest = min(2 * lanes, _TALLEST_DOT_PANEL)
    is_wide = problem.precision.b == problem.precision.sums
    next_power_of_two = 1 << (m - 1).bit_length()  # where memory is the limit, padding is free
    padded = min(next_power_of_two, tallest), isa.dot_columns
    if is_wide and not resources.is_late_zen:
        return padded
    if is_wide and resources.has_short_vectors and 3 <= m < min(tallest, 8):
        # Padded to four, three rows are up to 8% faster from memory, but a fifth slower in cache.
        if problem.weight_bytes < _ZEN_CACHED_BYTES:
            return m, 4
        if resources.is_like_zen5:
            return max(m, 4), 4
        return (6, 4) if m <= 6 else padded  # on Zen 4 even three rows are fastest as six
    shortest = min(m, tallest // 2)
    heights = [height for height in _DOT_HEIGHTS if shortest <= height <= tallest]
    height = min(heights, key=lambda height: rounded_up(m, height))
    vectors = height * run_length(lanes, height) // lanes
    spare = 1 if is_wide else 2  # registers, for the weights and for widening them
    width = min(isa.dot_columns, (isa.registers - vectors - spare) // vectors)
    if resources.is_like_zen5:  # few streams read faster, but they share each line of the panel
        panel_lines = height * resources.instruction.operand.bytes // problem.precision.b.bytes
        width = min(width, max(panel_lines, FEWEST_DOT_STREAMS))
    elif resources.is_like_zen4 and height == 1:
        width = FEWEST_DOT_STREAMS * (2 if is_busy_widening(problem, resources) else 1)
    return height, width


def _dot_plan(problem: Problem, resources: Resources) -> Plan:
    """The panels of A stay in the cache."""
    _, m, n, k, _, precision = problem
    height, width = _dot_tile(problem, resources)
    ahead, stagger, level = dot_prefetch(problem, resources, height, width)
    group = resources.instruction.group
    most_words = int(2 * resources.isa.dot_panel_l2s * resources.room) // rounded_up(m, height)
    line = LINE_BYTES // resources.instruction.operand.bytes
    depth = _even_cut(k, near=most_words * group, step=line)
    fewest_columns = 256 if depth < k else 48  # with several slices, each block packs A again
    columns = max(_DOT_BLOCK_WEIGHTS // k, fewest_columns)
    columns *= precision.sums.bytes // precision.b.bytes  # so that streams are as long in bytes
    narrow = columns // 4  # if blocks are joined, only the last ones are this narrow
    joins = _may_join(problem, resources) and depth >= k and n > narrow
    is_busy = resources.has_short_vectors or is_busy_widening(problem, resources)
    return Plan(
        path="dot",
        threads=resources.threads,
        block_rows=m,
        block_columns=_even_cut(
            n, near=narrow if joins else columns, step=width, among=resources.sharing
        ),
        block_depth=depth,
        tile_rows=height,
        tile_columns=width,
        ahead=ahead,
        stagger=stagger,
        level=level,
        has_lone_row=resources.is_late_zen and m == 1 and not is_busy,
        most_joined=_MOST_JOINED_BLOCKS if joins else 0,
    )


def _small_tile(problem: Problem, isa: Isa) -> tuple[int, int]:
    """A tile that is no wider than B, and taller if that leaves the registers for it."""
    lanes = isa.lanes(problem.precision.sums)
    vectors = min(isa.tile_vectors, parts(problem.n, lanes))
    registers_if_tall = _TALL_TILE_ROWS * vectors + vectors + 1
    height = _TALL_TILE_ROWS if registers_if_tall <= isa.registers else isa.tile_rows
    return height, vectors * lanes


def _small_plan(problem: Problem, resources: Resources) -> Plan:
    """One sweep takes in all of B."""
    _, m, n, k, _, _ = problem
    height, width = _small_tile(problem, resources.isa)
    rows = _even_cut(m, near=m + height, step=height, among=resources.sharing)
    return Plan(
        path="streamed",
        threads=resources.threads,
        block_rows=min(rows, _STRIPS_IN_A_SMALL_BLOCK * height),
        block_columns=n,
        block_depth=k,
        tile_rows=height,
        tile_columns=width,
    )


def _streamed_plan(problem: Problem, resources: Resources) -> Plan:
    """The sums of a block stay in L2."""
    _, m, n, _, _, precision = problem
    height, width = resources.isa.tile_rows, resources.tile_columns
    if precision.b != precision.sums:  # each strip widens B again, so the strips are few and even
        height = parts(m, parts(m, height))
        width *= {1: 4, 2: 2}.get(height, 1)
    most_columns = resources.room // 2 // m
    columns = _even_cut(n, near=most_columns, step=width, among=resources.sharing)
    ahead, level = sweep_prefetch(problem, resources, height, columns)
    return Plan(
        path="streamed",
        threads=resources.threads,
        block_rows=m,
        block_columns=columns,
        block_depth=16 if m <= _ROWS_WORTH_A_LOAD else 32,
        tile_rows=height,
        tile_columns=width,
        ahead=ahead,
        level=level,
    )


def _packed_plan(problem: Problem, resources: Resources) -> Plan:
    """A packed slice of B stays in L2."""
    _, m, n, k, _, precision = problem
    height, width = resources.isa.tile_rows, resources.tile_columns
    group = resources.instruction.group
    words = _even_cut(parts(k, group), near=_slice_words(precision, resources), step=16)
    across = _threads_across(m, n, width, resources.sharing)
    down = resources.sharing // across
    most_columns = min(resources.room // words, _MOST_PACKED_COLUMNS)
    most_rows = m + height if precision.result == precision.sums else _MOST_ROWS_OF_SUMS
    rows = _even_cut(m, near=most_rows, step=height, among=down)
    columns = _even_cut(n, near=most_columns, step=width, among=across)
    is_shared = resources.threads > 1 and rows >= m
    joins = _may_join(problem, resources) and is_shared and precision.b == precision.sums
    return Plan(
        path="packed",
        threads=resources.threads,
        block_rows=rows,
        block_columns=width if joins else columns,
        most_joined=max(most_columns // width, 1) if joins else 0,
        cut_rows=_even_cut(m, near=max(m // _CUTS, _FEWEST_CUT_ROWS), step=height) if joins else 0,
        block_depth=words * group,
        tile_rows=height,
        tile_columns=width,
    )


def _slice_words(precision: Precision, resources: Resources) -> int:
    """About how deep a packed slice is. The figures are the fastest that were measured."""
    if resources.l2_bytes < 2**20:
        return 256
    if precision.b != precision.sums:
        return 512
    return 4096 // precision.sums.bytes if resources.is_late_zen else 384


def _threads_across(m: int, n: int, width: int, threads: int) -> int:
    """Into how many parts the threads split the columns. The rest of them split the rows."""

    def repeated_work(across: int) -> float:
        packing_b = 2 * threads / across / m  # threads that split the rows each pack the same B
        reading_a = across / n  # and those that split the columns each read the same A
        idle = 1 if n < across * width else 0
        return packing_b + reading_a + idle

    divisors = [count for count in range(1, threads + 1) if threads % count == 0]
    return min(divisors, key=repeated_work)
