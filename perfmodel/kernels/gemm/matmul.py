"""``gemm``: check the operands, and bring them to the form that `launch` takes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.gemm.launch import KERNEL_DTYPES, multiply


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
        Both float32 or both float64, with any strides: ``gemm(x, w.T)`` does not copy ``w``. As
        in `numpy.matmul`, leading axes are a batch and broadcast, and a vector is a row on the left
        and a column on the right.
    silu_mul
        If given, the result is ``silu(a @ b) * silu_mul``, in one pass. It must broadcast to the
        result's shape.
    out
        Write the result here. It must have the result's shape and dtype, and may overlap an
        operand.
    threads
        At most this many. By default, all that this process may use. The result does not depend
        on it.
    """
    left = _operand(a, "a")
    right = _operand(b, "b")
    _require_dtype(right, "b", left.dtype)
    shape = _result_shape(left, right)
    factor = None if silu_mul is None else _factor(silu_mul, shape, left.dtype)
    if out is not None:
        _check_out(out, shape, left.dtype)
    threads = thread_count(threads)

    in_place = out is not None and _can_hold_sums(out, left, right, factor)
    result = np.asarray(out) if in_place else np.empty(shape, left.dtype)
    _multiply_as_matrices(left, right, result, factor, threads)
    if out is None:
        return result if shape else result[()]
    if not in_place:
        out[...] = result
    return out


def _multiply_as_matrices(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, factor: np.ndarray | None, threads: int
) -> None:
    """A vector is a row on the left and a column on the right."""
    if b.ndim == 1:
        b = b[:, None]
        c = c[..., None]
    if a.ndim == 1:
        a = a[None, :]
        c = c[..., None, :]
    if factor is not None:
        factor = factor.reshape(c.shape)
    multiply(a, b, c, factor, threads, host_isa())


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
    if array.dtype not in KERNEL_DTYPES:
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
            f"Cannot multiply shapes {a.shape} and {b.shape}: a has {a.shape[-1]} columns "
            f"and b has {depth} rows. For weights stored n×k, pass w.T."
        )
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if b.ndim > 2 else a.shape[:-2]
    except ValueError:
        raise CochangeError(
            f"Cannot multiply shapes {a.shape} and {b.shape}: "
            "each batch axis must be equal in both, or 1 in one."
        ) from None
    rows = a.shape[-2:-1]
    columns = b.shape[-1:] if b.ndim > 1 else ()
    return batch + rows + columns


def _factor(value: ArrayLike, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    factor = np.asarray(value, dtype) if type(value) in (int, float) else _array(value, "silu_mul")
    _require_dtype(factor, "silu_mul", dtype)
    try:
        return factor if factor.shape == shape else np.broadcast_to(factor, shape)
    except ValueError:
        raise CochangeError(
            f"silu_mul has shape {factor.shape}. It must broadcast to the result's, {shape}."
        ) from None


def _can_hold_sums(out: np.ndarray, *operands: np.ndarray | None) -> bool:
    """Whether the kernels can write straight into ``out``."""
    for operand in operands:
        if operand is not None and np.may_share_memory(out, operand):
            return False
    return out.flags.c_contiguous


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
