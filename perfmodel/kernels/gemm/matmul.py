"""``gemm``: check the operands, choose a plan, and hand addresses to the compiled loops."""

from __future__ import annotations

import ctypes
import functools
import math
import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.native import aligned_bytes, micro_kernel
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.codegen.tiles import Isa
from perfmodel.kernels.gemm import activation, drivers, micro, packing
from perfmodel.kernels.gemm.plan import Layout, Plan, is_better_transposed, plan_product, rounded_up
from perfmodel.kernels.host import cache_size
from perfmodel.kernels.pool import run

_DTYPES = {np.dtype(name): name for name in ("float32", "float64")}
_DRIVERS = {
    "packed": drivers.packed_product,
    "streamed": drivers.streamed_product,
    "dot": drivers.dot_product,
}
_HUGE_PAGE = 2**21
_COPY_BLOCK = 256
_EMPTY_JOB = drivers.Job(*[0] * len(drivers.Job._fields))
_own = threading.local()


def gemm(
    a: ArrayLike,
    b: ArrayLike,
    *,
    silu_mul: ArrayLike | None = None,
    out: np.ndarray | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """``a @ b``, by numba kernels that call no BLAS.

    Parameters
    ----------
    a, b
        Both float32 or both float64, with any strides: ``gemm(x, w.T)`` does not copy ``w``. As in `numpy.matmul`,
        leading axes are a batch and broadcast, and a vector is a row on the left and a column on the right.
    silu_mul
        If given, the result is ``silu(a @ b) * silu_mul``, in one pass. It must broadcast to the result's shape.
    out
        Write the result here. It must have the result's shape and dtype, and may overlap an operand.
    threads
        At most this many. By default, all that this process may use. The result does not depend on it.
    """
    left, right = _operand(a, "a"), _operand(b, "b")
    _require_dtype(right, "b", left.dtype)
    shape = _result_shape(left, right)
    factor = None if silu_mul is None else _factor(silu_mul, shape, left.dtype)
    if out is not None:
        _check_out(out, shape, left.dtype)
    threads = thread_count(threads)

    in_place = (
        out is not None and out.flags.c_contiguous and not _overlaps(out, left, right, factor)
    )
    result = np.asarray(out) if in_place else np.empty(shape, left.dtype)
    if left.ndim == 1 or right.ndim == 1:
        left, right = (
            left[None, :] if left.ndim == 1 else left,
            right[:, None] if right.ndim == 1 else right,
        )
        matrices = (
            *np.broadcast_shapes(left.shape[:-2], right.shape[:-2]),
            left.shape[-2],
            right.shape[-1],
        )
        factor = None if factor is None else factor.reshape(matrices)
        multiply(left, right, result.reshape(matrices), factor, threads, host_isa())
    else:
        multiply(left, right, result, factor, threads, host_isa())
    if out is None:
        return result if shape else result[()]
    if not in_place:
        out[...] = result
    return out


def _array(value: ArrayLike, name: str) -> np.ndarray:
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray):
        raise CochangeError(
            f"{name} is a masked array, whose mask gemm would ignore. Pass {name}.filled(0)."
        )
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise CochangeError(
            f"{name} is not an array of numbers ({error}). Pass a NumPy array."
        ) from None


def _operand(value: ArrayLike, name: str) -> np.ndarray:
    array = _array(value, name)
    if array.dtype not in _DTYPES:
        raise CochangeError(
            f"gemm takes float32 or float64, but {name} is {array.dtype}. Convert it with astype."
        )
    if array.ndim == 0:
        raise CochangeError(
            f"{name} is a scalar, and gemm takes vectors and matrices. Use * to scale."
        )
    return array


def _require_dtype(array: np.ndarray, name: str, dtype: np.dtype) -> None:
    if array.dtype != dtype:
        raise CochangeError(
            f"a is {dtype} but {name} is {array.dtype}. Convert one of them with astype."
        )


def _result_shape(a: np.ndarray, b: np.ndarray) -> tuple[int, ...]:
    depth = b.shape[-2] if b.ndim > 1 else b.shape[0]
    if a.shape[-1] != depth:
        raise CochangeError(
            f"Cannot multiply shapes {a.shape} and {b.shape}: a has {a.shape[-1]} columns and b has {depth} rows. "
            "For weights stored n×k, pass w.T."
        )
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if b.ndim > 2 else a.shape[:-2]
    except ValueError:
        raise CochangeError(
            f"Cannot multiply shapes {a.shape} and {b.shape}: each batch axis must be equal in both, or 1 in one."
        ) from None
    return batch + a.shape[-2:-1] + (b.shape[-1:] if b.ndim > 1 else ())


def _factor(value: ArrayLike, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    factor = np.asarray(value, dtype) if type(value) in (int, float) else _array(value, "silu_mul")
    _require_dtype(factor, "silu_mul", dtype)
    try:
        return factor if factor.shape == shape else np.broadcast_to(factor, shape)
    except ValueError:
        raise CochangeError(
            f"silu_mul has shape {factor.shape}. It must broadcast to the result's, {shape}."
        ) from None


def _overlaps(out: np.ndarray, a: np.ndarray, b: np.ndarray, factor: np.ndarray | None) -> bool:
    shares = np.may_share_memory
    return shares(out, a) or shares(out, b) or (factor is not None and shares(out, factor))


def _check_out(out: np.ndarray, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if (
        not isinstance(out, np.ndarray)
        or out.shape != shape
        or out.dtype != dtype
        or not out.flags.writeable
    ):
        raise CochangeError(
            f"out must be a writeable {dtype} array of shape {shape}. Pass one, or leave it out."
        )


def multiply(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, factor: np.ndarray | None, threads: int, isa: Isa
) -> None:
    """Fill the contiguous ``c`` from checked matrices, with the tiles of any instruction set."""
    if c.size == 0:
        return
    if a.shape[-1] == 0:
        with np.errstate(invalid="ignore"):
            c[...] = 0 if factor is None else 0 * factor
        return
    if (
        a.ndim > 2 and math.prod(b.shape[:-2]) == 1 and a.flags.c_contiguous
    ):  # shared weights: one taller product
        a, b, c = a.reshape(-1, a.shape[-1]), b.reshape(b.shape[-2:]), c.reshape(-1, c.shape[-1])
        factor = None if factor is None else factor.reshape(c.shape)
    m, n = c.shape[-2:]
    if not is_better_transposed(m, n, a.shape[-1], a.strides[-1] == a.itemsize):
        _product(a, b, c, factor, threads, isa)
        return
    flipped = c.reshape(c.mT.shape) if n == 1 else np.empty(c.mT.shape, c.dtype)
    _product(b.mT, a.mT, flipped, None if factor is None else factor.mT, threads, isa)
    if n > 1:
        c[...] = flipped.mT


def multiply_repacking(a: np.ndarray, b: np.ndarray, c: np.ndarray, threads: int, isa: Isa) -> None:
    """`multiply`, but packing B block by block even for a product so skinny that this cannot pay."""
    _product(a, b, c, None, threads, isa, repack=True)


def _layout(k: int, n: int, row_step: int, column_step: int, item: int) -> Layout:
    if n > 1 and column_step == item:
        return "kn"
    return "nk" if row_step == item or k == 1 else "kn" if n == 1 else "strided"


def _address(array: np.ndarray | None) -> int:
    """Where the data starts, read as NumPy's C macros read it. ``array.ctypes.data`` takes five times as long."""
    return (
        0 if array is None else ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value
    )


def _offsets(a: np.ndarray, b: np.ndarray, batch: tuple[int, ...]) -> np.ndarray | None:
    """For each product of a batch, how many bytes into ``a`` and ``b`` its matrices start."""
    if not batch:
        return None
    offsets = np.zeros((*batch, 2), np.int64)
    for side, array in enumerate((a, b)):
        for after, (size, stride) in enumerate(
            zip(array.shape[-3::-1], array.strides[-3::-1], strict=True)
        ):
            offsets[..., side] += (np.arange(size) * stride).reshape(-1, *[1] * after)
    return offsets


def _scratch(size: int) -> int:
    """The address of the calling thread's packing space. In huge pages it spreads evenly over the cache's sets."""
    if size > getattr(_own, "size", -1):
        _own.room = aligned_bytes(rounded_up(size + 1, _HUGE_PAGE), _HUGE_PAGE)
        _own.size, _own.address = _own.room.size, _address(_own.room)
    return _own.address


def _kernels(plan: Plan, fused: bool, isa: Isa, dtype: str) -> tuple[int, int, int]:
    activate = micro_kernel(activation.silu_multiply, isa, dtype) if fused else 0
    if plan.path == "dot":
        multiply, pack = (
            micro_kernel(kernel, isa, dtype, plan.tile_rows)
            for kernel in (micro.dot, micro.interleave)
        )
    else:
        multiply = micro_kernel(
            micro.tile, isa, dtype, isa.sweep_level if plan.path == "streamed" else 0
        )
        needs_copies = plan.scratch_bytes > 0
        pack = micro_kernel(packing.pack, isa, dtype) if needs_copies else 0
    return multiply, pack, activate


@functools.lru_cache(maxsize=1024)
def _prepared(
    shape: tuple[int, ...],
    k: int,
    strides: tuple[int, int, int],
    item: int,
    fused: bool,
    repack: bool,
    threads: int,
    isa: Isa,
) -> tuple[Callable[[int, int], None], np.ndarray, int, int]:
    """All that is the same for equal shapes: the driver, its job without addresses, threads and bytes of scratch."""
    batch, (m, n), dtype = math.prod(shape[:-2]), shape[-2:], f"float{8 * item}"
    layout = "strided" if repack else _layout(k, n, *strides[1:], item)
    plan = plan_product(batch, m, n, k, layout, dtype, isa, threads, cache_size("L2"))
    scratch_bytes = rounded_up(plan.scratch_bytes, 4096)
    multiply, pack, activate = _kernels(plan, fused, isa, dtype)
    job = _EMPTY_JOB._replace(
        batch=batch,
        m=m,
        n=n,
        k=k,
        item=item,
        a_row=strides[0],
        b_row=strides[1],
        b_column=strides[2],
        block_rows=plan.block_rows,
        block_columns=plan.block_columns,
        block_depth=plan.block_depth,
        tile_rows=plan.tile_rows,
        tile_columns=plan.tile_columns,
        scratch_bytes=scratch_bytes,
        ahead=isa.sweep_ahead,
        multiply=multiply,
        pack=pack,
        activate=activate,
    )
    return _DRIVERS[plan.path], np.array(job, np.int64), plan.threads, plan.threads * scratch_bytes


def _product(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    factor: np.ndarray | None,
    threads: int,
    isa: Isa,
    repack: bool = False,
) -> None:
    k, item = a.shape[-1], c.itemsize
    if k > 1 and a.strides[-1] != item:
        a = row_major(a, threads=threads, isa=isa)
    factor = None if factor is None else np.ascontiguousarray(factor)
    offsets = _offsets(a, b, c.shape[:-2])
    strides = a.strides[-2], b.strides[-2], b.strides[-1]
    driver, blank, threads, room = _prepared(
        c.shape, k, strides, item, factor is not None, repack, threads, isa
    )
    job = blank.copy()
    job[1:7] = (
        _address(a),
        _address(b),
        _address(c),
        _address(offsets),
        _address(factor),
        _scratch(room),
    )
    run(driver, job, threads)


def row_major(
    matrix: np.ndarray, *, out: np.ndarray | None = None, threads: int, isa: Isa
) -> np.ndarray:
    """A contiguous copy, made by the packing kernel, which transposes in registers and on all threads."""
    if out is None and matrix.size < _COPY_BLOCK**2:
        return np.ascontiguousarray(matrix)
    copy = np.empty(matrix.shape, matrix.dtype) if out is None else out
    (m, n), (row_step, column_step) = matrix.shape[-2:], matrix.strides[-2:]
    offsets = _offsets(copy[(0,) * (copy.ndim - 2)], matrix, matrix.shape[:-2])
    job = _EMPTY_JOB._replace(
        batch=matrix.size // (m * n),
        m=m,
        n=n,
        item=matrix.itemsize,
        a_row=row_step,
        b=_address(matrix),
        b_row=row_step,
        b_column=column_step,
        c=_address(copy),
        offsets=_address(offsets),
        block_rows=_COPY_BLOCK,
        block_columns=_COPY_BLOCK,
        tile_columns=isa.tile_vectors * isa.vector_bytes // matrix.itemsize,
        pack=micro_kernel(packing.pack, isa, _DTYPES[matrix.dtype]),
    )
    run(drivers.copy_b, np.array(job, np.int64), threads)
    return copy
