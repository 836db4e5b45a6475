"""From checked matrices to running threads."""

from __future__ import annotations

import functools
import math
import threading

import ml_dtypes  # noqa: F401 (it gives NumPy the name bfloat16)
import numpy as np

from perfmodel.kernels.codegen.dtypes import DTYPES, INT32, Precision
from perfmodel.kernels.codegen.instructions import instruction_for
from perfmodel.kernels.codegen.native import (
    aligned_bytes,
    compiled_without_gil,
    inlined,
    on_stack,
    read_record,
    worker_address,
)
from perfmodel.kernels.codegen.objects import array_at
from perfmodel.kernels.codegen.tiles import Isa
from perfmodel.kernels.gemm import drivers, packing
from perfmodel.kernels.gemm.jobs import Axis, Call, Job
from perfmodel.kernels.gemm.plan import is_better_transposed
from perfmodel.kernels.gemm.preparing import Request, write_job
from perfmodel.kernels.gemm.problem import Problem, rounded_up
from perfmodel.kernels.pool import lead, with_helpers

OPERAND_DTYPES = {np.dtype(name): dtype for name, dtype in DTYPES.items()}
_KERNEL_DTYPES = OPERAND_DTYPES | {np.dtype(np.int32): INT32}


_HUGE_PAGE = 2**21
_COPY_BLOCK = 256
_this_thread = threading.local()


@inlined
def _data(array_id: int) -> int:
    """Where an array's elements start. From Python, ``array.ctypes.data`` takes a microsecond."""
    return array_at(array_id).data if array_id else 0


def _start(
    board: int,
    yield_core: int,
    job_id: int,
    a_id: int,
    b_id: int,
    c_id: int,
    factor_id: int,
    scales_id: int,
    scratch_id: int,
) -> None:
    """Run a job on the arrays that have these ids. An id of 0 stands for no array."""
    call = Call(
        taken=0,
        job=_data(job_id),
        a=_data(a_id),
        b=_data(b_id),
        c=_data(c_id),
        factor=_data(factor_id),
        scales=_data(scales_id),
        scratch=_data(scratch_id),
    )
    job = read_record(call.job, Job)
    lead(board, yield_core, job.driver, on_stack(call), job.threads)


class Launcher:
    """A job, ready to run on any arrays with the types, shapes and strides it was made for."""

    def __init__(self, job: Job, axes: tuple[Axis, ...]) -> None:
        fields = [*job._replace(axes=len(axes)), *(field for axis in axes for field in axis)]
        self.record = np.array(fields, np.int64)
        self.job = job
        self._threads = job.threads
        self._scratch_bytes = job.threads * job.scratch_bytes
        self._start = compiled_without_gil(_start)

    def run(self, a_id: int, b_id: int, c_id: int, factor_id: int = 0, scales_id: int = 0) -> None:
        """Compute ``c``. The caller keeps the arrays that have these ids alive."""
        scratch_id = id(_scratch(self._scratch_bytes)) if self._scratch_bytes else 0
        job_id = id(self.record)
        if self._threads == 1:  # the same as below, but sooner
            self._start(0, 0, job_id, a_id, b_id, c_id, factor_id, scales_id, scratch_id)
        else:
            ids = job_id, a_id, b_id, c_id, factor_id, scales_id, scratch_id
            with_helpers(self._threads, self._start, *ids)

    def fill(
        self, a: np.ndarray, b: np.ndarray, c: np.ndarray, scales: np.ndarray | None
    ) -> np.ndarray:
        """Compute ``c`` with no factor, and return it."""
        self.run(id(a), id(b), id(c), 0, 0 if scales is None else id(scales))
        return c


def new_scratch(size: int) -> np.ndarray:
    """Packing space. In huge pages it spreads evenly over the cache's sets."""
    return aligned_bytes(rounded_up(size, _HUGE_PAGE), _HUGE_PAGE)


def _scratch(size: int) -> np.ndarray:
    """The calling thread's packing space."""
    room = getattr(_this_thread, "room", None)
    if room is None or room.size < size:
        room = _this_thread.room = new_scratch(size)
    return room


def multiply(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    factor: np.ndarray | None,
    threads: int,
    isa: Isa,
    *,
    scales: np.ndarray | None = None,
) -> Launcher | None:
    """Fill the contiguous ``c`` from checked matrices, with the tiles of any instruction set.

    ``factor`` has the type and shape of ``c``, and ``scales`` is contiguous, in the sums' type.
    Returns the launcher if it ran on these very arrays, and so can be used again for their like.
    """
    k = a.shape[-1]
    if c.size == 0:
        return None
    if k == 0:
        with np.errstate(invalid="ignore"):
            c[...] = 0 if factor is None else 0 * factor
        return None
    shares_weights = a.ndim > 2 and math.prod(b.shape[:-2]) == 1
    if shares_weights and a.flags.c_contiguous:  # then the batch is one taller product
        a = a.reshape(-1, k)
        b = b.reshape(b.shape[-2:])
        c = c.reshape(-1, c.shape[-1])
        factor = None if factor is None else factor.reshape(c.shape)
    m, n = c.shape[-2:]
    problem = Problem(batch=1, m=m, n=n, k=k, layout="strided", precision=_precision(a, b))
    if not is_better_transposed(problem, a_by_rows=has_contiguous_rows(a)):
        return _run_product(a, b, c, factor=factor, scales=scales, threads=threads, isa=isa)
    flipped = c.reshape(c.mT.shape) if n == 1 else np.empty(c.mT.shape, c.dtype)
    factor = None if factor is None else factor.mT
    _run_product(b.mT, a.mT, flipped, factor=factor, threads=threads, isa=isa)
    if n > 1:
        c[...] = flipped.mT
    return None


def multiply_repacking(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    threads: int,
    isa: Isa,
    *,
    scales: np.ndarray | None = None,
) -> None:
    """`multiply`, but packing B even for a product so skinny that this cannot pay."""
    _run_product(a, b, c, scales=scales, threads=threads, isa=isa, repack=True)


def has_contiguous_rows(a: np.ndarray) -> bool:
    """Whether the kernels can read this left operand where it lies."""
    return a.shape[-1] <= 1 or a.strides[-1] == a.itemsize


def _precision(a: np.ndarray, b: np.ndarray) -> Precision:
    return Precision(OPERAND_DTYPES[a.dtype], OPERAND_DTYPES[b.dtype])


def _run_product(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    *,
    factor: np.ndarray | None = None,
    scales: np.ndarray | None = None,
    threads: int,
    isa: Isa,
    repack: bool = False,
) -> Launcher | None:
    is_copied = not has_contiguous_rows(a)
    if is_copied:
        a = row_major(a, threads=threads, isa=isa)
    if factor is not None:
        factor = np.ascontiguousarray(factor)
    request = Request(
        precision=_precision(a, b),
        result=_KERNEL_DTYPES[c.dtype],
        shape=c.shape,
        k=a.shape[-1],
        a_row=a.strides[-2],
        b_row=b.strides[-2],
        b_column=b.strides[-1],
        gated=factor is not None,
        repack=repack,
        threads=threads,
        isa=isa,
    )
    launcher = _launcher(request, _batch_axes(a, b, c.shape))
    factor_id = 0 if factor is None else id(factor)
    scales_id = 0 if scales is None else id(scales)
    launcher.run(id(a), id(b), id(c), factor_id, scales_id)
    return None if is_copied else launcher


@functools.lru_cache(maxsize=1024)
def _launcher(request: Request, axes: tuple[Axis, ...]) -> Launcher:
    return Launcher(write_job(request), axes)


def _batch_axes(a: np.ndarray | None, b: np.ndarray, shape: tuple[int, ...]) -> tuple[Axis, ...]:
    """The batch axes of a result of this shape, the last first."""

    def step(array: np.ndarray | None, axis: int) -> int:
        if array is None or array.ndim < -axis or array.shape[axis] == 1:  # it is broadcast
            return 0
        return array.strides[axis]

    axes = range(-3, -len(shape) - 1, -1)
    return tuple(Axis(shape[axis], step(a, axis), step(b, axis)) for axis in axes)


def row_major(
    matrix: np.ndarray, *, out: np.ndarray | None = None, threads: int, isa: Isa
) -> np.ndarray:
    """A contiguous copy. The packing kernel makes large ones: it transposes in registers."""
    dtype = OPERAND_DTYPES[matrix.dtype]
    instruction = instruction_for(Precision(dtype, dtype), isa)
    copy = np.empty(matrix.shape, matrix.dtype) if out is None else out
    if matrix.size < _COPY_BLOCK**2 or not instruction.takes_as_it_is(dtype):
        copy[...] = matrix
        return copy
    m, n = matrix.shape[-2:]
    row_step, column_step = matrix.strides[-2:]
    job = Job(
        driver=worker_address(drivers.copy_matrix),
        threads=threads,
        batch=matrix.size // (m * n),
        m=m,
        n=n,
        a_row=row_step,
        b_row=row_step,
        b_column=column_step,
        c_item=dtype.bytes,
        word=dtype.bytes,
        block_rows=_COPY_BLOCK,
        block_columns=_COPY_BLOCK,
        tile_columns=isa.tile_columns(dtype),
        pack_b=packing.pack.address(isa, dtype, instruction=instruction, source=dtype),
    )
    Launcher(job, _batch_axes(None, matrix, matrix.shape)).run(0, id(matrix), id(copy))
    return copy
