"""From checked matrices to running threads: choose a plan, and write the job for its driver."""

from __future__ import annotations

import ctypes
import functools
import math
import threading
from typing import NamedTuple

import numpy as np

from perfmodel.kernels.codegen.dtypes import DTYPES, DType
from perfmodel.kernels.codegen.native import Worker, aligned_bytes
from perfmodel.kernels.codegen.tiles import Isa
from perfmodel.kernels.gemm import activation, dot, drivers, packing, tile
from perfmodel.kernels.gemm.plan import (
    Layout,
    Plan,
    Problem,
    is_better_transposed,
    plan_product,
    rounded_up,
)
from perfmodel.kernels.host import cache_size
from perfmodel.kernels.pool import run

KERNEL_DTYPES = {np.dtype(name): dtype for name, dtype in DTYPES.items()}

_DRIVERS = {
    "packed": drivers.packed_product,
    "streamed": drivers.streamed_product,
    "dot": drivers.dot_product,
}
_PAGE = 4096
_HUGE_PAGE = 2**21
_COPY_BLOCK = 256
_this_thread = threading.local()


class _Prepared(NamedTuple):
    """All that is the same for products of equal shapes and strides."""

    driver: Worker
    job: np.ndarray  # without its addresses
    threads: int
    scratch_bytes: int


def multiply(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, factor: np.ndarray | None, threads: int, isa: Isa
) -> None:
    """Fill the contiguous ``c`` from checked matrices, with the tiles of any instruction set."""
    k = a.shape[-1]
    if c.size == 0:
        return
    if k == 0:
        with np.errstate(invalid="ignore"):
            c[...] = 0 if factor is None else 0 * factor
        return
    shares_weights = a.ndim > 2 and math.prod(b.shape[:-2]) == 1
    if shares_weights and a.flags.c_contiguous:  # then the batch is one taller product
        a = a.reshape(-1, k)
        b = b.reshape(b.shape[-2:])
        c = c.reshape(-1, c.shape[-1])
        factor = None if factor is None else factor.reshape(c.shape)
    m, n = c.shape[-2:]
    if not is_better_transposed(m, n, k, a_by_rows=a.strides[-1] == a.itemsize):
        _run_product(a, b, c, factor, threads=threads, isa=isa)
        return
    flipped = c.reshape(c.mT.shape) if n == 1 else np.empty(c.mT.shape, c.dtype)
    factor = None if factor is None else factor.mT
    _run_product(b.mT, a.mT, flipped, factor, threads=threads, isa=isa)
    if n > 1:
        c[...] = flipped.mT


def multiply_repacking(a: np.ndarray, b: np.ndarray, c: np.ndarray, threads: int, isa: Isa) -> None:
    """`multiply`, but packing B even for a product so skinny that this cannot pay."""
    _run_product(a, b, c, None, threads=threads, isa=isa, repack=True)


def row_major(
    matrix: np.ndarray, *, out: np.ndarray | None = None, threads: int, isa: Isa
) -> np.ndarray:
    """A contiguous copy, by the packing kernel, which transposes in registers on all threads."""
    if out is None and matrix.size < _COPY_BLOCK**2:
        return np.ascontiguousarray(matrix)
    copy = np.empty(matrix.shape, matrix.dtype) if out is None else out
    dtype = KERNEL_DTYPES[matrix.dtype]
    m, n = matrix.shape[-2:]
    row_step, column_step = matrix.strides[-2:]
    offsets = _offsets(np.empty((0, 0)), matrix, matrix.shape[:-2])
    job = drivers.Job(
        b=_address(matrix),
        c=_address(copy),
        offsets=_address(offsets),
        batch=matrix.size // (m * n),
        m=m,
        n=n,
        item=dtype.bytes,
        a_row=row_step,
        b_row=row_step,
        b_column=column_step,
        block_rows=_COPY_BLOCK,
        block_columns=_COPY_BLOCK,
        tile_columns=isa.tile_columns(dtype),
        pack=packing.pack.address(isa, dtype),
    )
    run(drivers.copy_matrix, np.array(job, np.int64), threads)
    return copy


def _run_product(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    factor: np.ndarray | None,
    *,
    threads: int,
    isa: Isa,
    repack: bool = False,
) -> None:
    if a.shape[-1] > 1 and a.strides[-1] != a.itemsize:
        a = row_major(a, threads=threads, isa=isa)
    if factor is not None:
        factor = np.ascontiguousarray(factor)
    offsets = _offsets(a, b, c.shape[:-2])
    prepared = _prepare(
        c.shape,
        k=a.shape[-1],
        strides=(a.strides[-2], *b.strides[-2:]),
        dtype=KERNEL_DTYPES[c.dtype],
        fused=factor is not None,
        repack=repack,
        threads=threads,
        isa=isa,
    )
    job = prepared.job.copy()
    addresses = map(_address, (a, b, c, offsets, factor))
    job[drivers.ADDRESSES] = (*addresses, _scratch(prepared.scratch_bytes))
    run(prepared.driver, job, prepared.threads)


@functools.lru_cache(maxsize=1024)
def _prepare(
    shape: tuple[int, ...],
    *,
    k: int,
    strides: tuple[int, int, int],
    dtype: DType,
    fused: bool,
    repack: bool,
    threads: int,
    isa: Isa,
) -> _Prepared:
    batch = math.prod(shape[:-2])
    m, n = shape[-2:]
    a_row, b_row, b_column = strides
    layout = "strided" if repack else _layout(k, n, b_row, b_column, dtype)
    problem = Problem(batch=batch, m=m, n=n, k=k, layout=layout, dtype=dtype)
    plan = plan_product(problem, isa=isa, threads=threads, l2_bytes=cache_size("L2"))
    multiply, pack = _micro_kernels(plan, isa, dtype)
    job = drivers.Job(
        batch=batch,
        m=m,
        n=n,
        k=k,
        item=dtype.bytes,
        a_row=a_row,
        b_row=b_row,
        b_column=b_column,
        block_rows=plan.block_rows,
        block_columns=plan.block_columns,
        block_depth=plan.block_depth,
        tile_rows=plan.tile_rows,
        tile_columns=plan.tile_columns,
        scratch_bytes=rounded_up(plan.scratch_bytes, _PAGE),
        ahead=isa.sweep_ahead,
        multiply=multiply,
        pack=pack,
        activate=activation.silu_multiply.address(isa, dtype) if fused else 0,
    )
    return _Prepared(
        driver=_DRIVERS[plan.path],
        job=np.array(job, np.int64),
        threads=plan.threads,
        scratch_bytes=plan.threads * job.scratch_bytes,
    )


def _micro_kernels(plan: Plan, isa: Isa, dtype: DType) -> tuple[int, int]:
    """The addresses of the kernel that multiplies, and of the one that packs if one is needed."""
    if plan.path == "dot":
        multiply = dot.multiply_rows.address(isa, dtype, height=plan.tile_rows)
        return multiply, dot.interleave.address(isa, dtype, height=plan.tile_rows)
    level = isa.sweep_level if plan.path == "streamed" else 0
    multiply = tile.multiply_tile.address(isa, dtype, stream_into=level)
    return multiply, packing.pack.address(isa, dtype) if plan.scratch_bytes else 0


def _layout(k: int, n: int, row_step: int, column_step: int, dtype: DType) -> Layout:
    if n > 1 and column_step == dtype.bytes:
        return "kn"
    if k == 1 or row_step == dtype.bytes:
        return "nk"
    return "kn" if n == 1 else "strided"


def _address(array: np.ndarray | None) -> int:
    """Where the data starts, as NumPy's C macros read it: five times faster than ``ctypes``."""
    if array is None:
        return 0
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def _offsets(a: np.ndarray, b: np.ndarray, batch: tuple[int, ...]) -> np.ndarray | None:
    """For each product of a batch, how many bytes into ``a`` and ``b`` its matrices start."""
    if not batch:
        return None
    offsets = np.zeros((*batch, 2), np.int64)
    for side, array in enumerate((a, b)):
        for axis in range(-array.ndim, -2):
            steps = np.arange(array.shape[axis]) * array.strides[axis]
            later_axes = [1] * (-axis - 3)
            offsets[..., side] += steps.reshape(-1, *later_axes)
    return offsets


def _scratch(size: int) -> int:
    """The address of the calling thread's packing space.

    In huge pages it spreads evenly over the cache's sets.
    """
    if size > getattr(_this_thread, "size", -1):
        _this_thread.room = aligned_bytes(rounded_up(size + 1, _HUGE_PAGE), _HUGE_PAGE)
        _this_thread.size = _this_thread.room.size
        _this_thread.address = _address(_this_thread.room)
    return _this_thread.address
