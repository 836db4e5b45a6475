"""From a product's types, shapes and strides to its job: the plan, the kernels and the scratch."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from cochange.common.compiling import notice_if_slow
from perfmodel.kernels.codegen.dtypes import DType, Precision
from perfmodel.kernels.codegen.instructions import instruction_for
from perfmodel.kernels.codegen.native import worker_address
from perfmodel.kernels.codegen.tiles import LINE_BYTES, Isa
from perfmodel.kernels.gemm import dot, drivers, finishing, packing, tile
from perfmodel.kernels.gemm.jobs import Job
from perfmodel.kernels.gemm.plan import Path, Plan, plan_product
from perfmodel.kernels.gemm.problem import Layout, Problem, parts, rounded_up
from perfmodel.kernels.host import cache_size

_DRIVERS = {
    "packed": drivers.packed_product,
    "streamed": drivers.streamed_product,
    "dot": drivers.dot_product,
}
_PAGE = 4096
_WORK_IN_A_CLAIM = 2**16  # multiply-adds; with less, threads would wait for the shared counter


class Request(NamedTuple):
    """All about a product that its job depends on. The rows of A are contiguous."""

    precision: Precision
    result: DType
    shape: tuple[int, ...]  # of the result
    k: int
    a_row: int
    b_row: int
    b_column: int
    gated: bool  # by SiLU·multiply
    repack: bool  # pack B even where that cannot pay
    threads: int
    isa: Isa


class _Variant(NamedTuple):
    """All that the code of a product depends on."""

    isa: Isa
    precision: Precision
    result: DType
    gated: bool
    path: Path
    tile_rows: int
    tile_columns: int
    dot_ahead: int
    dot_stagger: int
    prefetch_level: int
    has_lone_row: bool
    sweeps_memory: bool  # streamed, over more than one slice
    a_is_words: bool  # so that the tiles can read A where it lies


def write_job(request: Request) -> Job:
    """Plan the product, and compile whichever of its kernels are still missing."""
    m, n = request.shape[-2:]
    problem = Problem(
        batch=math.prod(request.shape[:-2]),
        m=m,
        n=n,
        k=request.k,
        layout=_layout(request),
        precision=request.precision,
    )
    isa = request.isa
    plan = plan_product(
        problem,
        isa=isa,
        threads=request.threads,
        l1_bytes=cache_size("L1"),
        l2_bytes=cache_size("L2"),
    )
    instruction = instruction_for(request.precision, isa)
    has_whole_words = request.k % instruction.group == 0
    variant = _Variant(
        isa=isa,
        precision=request.precision,
        result=request.result,
        gated=request.gated,
        path=plan.path,
        tile_rows=plan.tile_rows,
        tile_columns=plan.tile_columns,
        dot_ahead=plan.ahead if plan.path == "dot" else 0,
        dot_stagger=plan.stagger,
        prefetch_level=plan.level,
        has_lone_row=plan.has_lone_row,
        sweeps_memory=plan.path == "streamed" and plan.block_depth < request.k,
        a_is_words=request.precision.a == instruction.operand and has_whole_words,
    )
    block_work = plan.block_rows * plan.block_columns * request.k
    job = _with_kernels(variant)._replace(
        threads=plan.threads,
        batch=problem.batch,
        m=m,
        n=n,
        k=request.k,
        a_item=request.precision.a.bytes,
        a_row=request.a_row,
        b_row=request.b_row,
        b_column=request.b_column if n > 1 else request.precision.b.bytes,
        c_item=request.result.bytes,
        word=instruction.sums.bytes,
        group=instruction.group,
        block_rows=plan.fewest_rows,
        block_columns=plan.block_columns,
        block_depth=plan.block_depth,
        tile_rows=plan.tile_rows,
        tile_columns=plan.tile_columns,
        claim=parts(_WORK_IN_A_CLAIM, block_work),
        most_joined=plan.most_joined,
        ahead=plan.ahead,
    )
    return _with_scratch(job, plan, variant)


def _layout(request: Request) -> Layout:
    item = request.precision.b.bytes
    n = request.shape[-1]
    if request.repack:
        return "strided"
    if n > 1 and request.b_column == item:
        return "kn"
    if request.k == 1 or request.b_row == item:
        return "nk"
    return "kn" if n == 1 else "strided"


def _keeps_sums_apart(variant: _Variant) -> bool:
    """Whether the sums lie in scratch, and not in C.

    Over many sweeps they do even if C could hold them. There, the cores' prefetchers would take
    each other's lines.
    """
    return variant.result != variant.precision.sums or variant.sweeps_memory


def _with_scratch(job: Job, plan: Plan, variant: _Variant) -> Job:
    """Lay out each thread's scratch: the panels of B, then the words of A, then the sums."""
    slice_bytes = parts(plan.block_depth, job.group) * job.word  # of one row or column
    widest = plan.block_columns * min(plan.most_joined or 1, parts(job.n, plan.block_columns))
    panel_bytes = slice_bytes * widest if job.pack_b else 0
    words_row = rounded_up(slice_bytes, LINE_BYTES) if job.pack_a else 0
    if plan.path == "packed":
        rows_of_words = plan.tile_rows
    else:
        rows_of_words = rounded_up(plan.block_rows, plan.tile_rows)
    sums_row = 0
    if _keeps_sums_apart(variant):  # with a line to spare, so that rows fall in different sets
        sums_row = rounded_up(widest * job.word, LINE_BYTES) + LINE_BYTES
    sums_start = panel_bytes + rows_of_words * words_row
    return job._replace(
        words_start=panel_bytes,
        words_row=words_row,
        sums_start=sums_start,
        sums_row=sums_row,
        scratch_bytes=rounded_up(sums_start + plan.block_rows * sums_row, _PAGE),
    )


@functools.cache
def _with_kernels(variant: _Variant) -> Job:
    """A job that holds only the addresses of its code."""
    with notice_if_slow(f"kernels for {variant.precision} products of this size"):
        job = _dot_kernels(variant) if variant.path == "dot" else _tile_kernels(variant)
        return job._replace(
            driver=worker_address(_DRIVERS[variant.path]), finish=_finishing_kernel(variant)
        )


def _dot_kernels(variant: _Variant) -> Job:
    isa, precision, height = variant.isa, variant.precision, variant.tile_rows
    instruction = instruction_for(precision, isa)
    form = dot.DotForm(
        instruction=instruction,
        source=precision.b,
        height=height,
        width=variant.tile_columns,
        ahead=variant.dot_ahead,
        stagger=variant.dot_stagger,
        level=variant.prefetch_level,
        lone_row=precision.a if variant.has_lone_row else None,
    )
    multiply = dot.multiply_rows.address(isa, precision.sums, form=form)
    if form.lone_row:
        return Job(multiply=multiply)
    interleave = dot.interleave.address(
        isa, precision.sums, instruction=instruction, source=precision.a, height=height
    )
    return Job(multiply=multiply, pack_a=interleave)


def _tile_kernels(variant: _Variant) -> Job:
    isa, precision, sums = variant.isa, variant.precision, variant.precision.sums
    instruction = instruction_for(precision, isa)
    is_packed = variant.path == "packed"
    form = tile.TileForm(
        instruction=instruction,
        height=variant.tile_rows,
        vectors=variant.tile_columns // isa.lanes(sums),
        source=None if is_packed else precision.b,
        stream_into=variant.prefetch_level if variant.sweeps_memory else 0,
    )
    job = Job(multiply=tile.multiply_tile.address(isa, sums, form=form))
    if not variant.a_is_words:
        widen = packing.widen_rows.address(isa, sums, instruction=instruction, source=precision.a)
        job = job._replace(pack_a=widen)
    if is_packed:
        pack = packing.pack.address(isa, sums, instruction=instruction, source=precision.b)
        job = job._replace(pack_b=pack)
    return job


def _finishing_kernel(variant: _Variant) -> int:
    precision = variant.precision
    instruction = instruction_for(precision, variant.isa)
    changes_sums = variant.gated or precision.is_scaled or instruction.weight_offset
    if not changes_sums and not _keeps_sums_apart(variant):
        return 0
    return finishing.finish.address(
        variant.isa,
        precision.sums,
        instruction=instruction,
        result=variant.result,
        scaled=precision.is_scaled,
        gated=variant.gated,
    )
