"""Checking what `gemm` is given. Whatever is wrong is refused here, before any kernel runs."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.dtypes import INT8, MOST_INT8_DEPTH, PRECISIONS, Precision
from perfmodel.kernels.gemm.launch import OPERAND_DTYPES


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


def checked_operand(value: ArrayLike, name: str) -> np.ndarray:
    """A vector or matrices, of a type that the kernels know."""
    array = _array(value, name)
    if array.dtype not in OPERAND_DTYPES:
        raise CochangeError(
            "gemm takes float32 or float64, bfloat16 or float16, or int8, "
            f"but {name} is {array.dtype}. Convert it with astype."
        )
    if array.ndim == 0:
        raise CochangeError(
            f"{name} is a scalar, and gemm takes vectors and matrices. Use * to scale."
        )
    return array


def checked_precision(a: np.ndarray, b: np.ndarray) -> Precision:
    """The types of the two operands, if they go together."""
    precision = Precision(OPERAND_DTYPES[a.dtype], OPERAND_DTYPES[b.dtype])
    if precision not in PRECISIONS.values():
        raise CochangeError(f"a is {a.dtype} but b is {b.dtype}. Convert one of them with astype.")
    if precision.a == INT8 and a.shape[-1] > MOST_INT8_DEPTH:
        raise CochangeError(
            f"a has {a.shape[-1]:,} columns, and a sum of more than {MOST_INT8_DEPTH:,} int8 "
            "products may not fit an int32. Multiply in parts, and add them as int64."
        )
    return precision


def result_shape(a: np.ndarray, b: np.ndarray) -> tuple[int, ...]:
    """The shape of ``a @ b``."""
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


def checked_scales(value: ArrayLike | None, precision: Precision, n: int) -> np.ndarray | None:
    """One contiguous scale for each of the ``n`` columns, in the type of the sums."""
    if not precision.is_scaled:
        if value is not None:
            raise CochangeError(
                f"scales go with a float a and an int8 b, but a is {precision.a} and b is "
                f"{precision.b}. Multiply the result by them instead."
            )
        return None
    if value is None:
        raise CochangeError(
            f"a is {precision.a} but b is int8. Pass the weights' scales (scales=1 for none), "
            "or convert one of them with astype."
        )
    scales = _array(value, "scales")
    if not np.can_cast(scales.dtype, np.float64, "same_kind"):
        raise CochangeError(f"scales must be real numbers, not {scales.dtype}.")
    if scales.shape not in [(), (1,), (n,), (1, 1), (1, n)]:
        raise CochangeError(
            f"scales has shape {scales.shape}. Pass one number, or a vector with one for each of "
            f"the {n} columns of b."
        )
    contiguous = np.empty(n, precision.sums.name)
    contiguous[...] = scales
    return contiguous


def checked_factor(
    value: ArrayLike, precision: Precision, shape: tuple[int, ...], result: np.dtype
) -> np.ndarray:
    """``silu_mul``, with the shape and the type of the result."""
    if not precision.a.is_float:
        raise CochangeError("silu_mul needs a float result, and int8 by int8 gives int32.")
    factor = np.asarray(value, result) if type(value) in (int, float) else _array(value, "silu_mul")
    if factor.dtype not in (result, precision.a.name):
        raise CochangeError(
            f"a is {precision.a} but silu_mul is {factor.dtype}. Convert one of them with astype."
        )
    factor = factor.astype(result, copy=False)
    try:
        return factor if factor.shape == shape else np.broadcast_to(factor, shape)
    except ValueError:
        raise CochangeError(
            f"silu_mul has shape {factor.shape}. It must broadcast to the result's, {shape}."
        ) from None


def check_out(out: np.ndarray, precision: Precision, shape: tuple[int, ...]) -> None:
    """``out`` takes the result, or the sums before they are rounded."""
    dtypes = list(dict.fromkeys([precision.result.name, precision.sums.name]))
    fits = isinstance(out, np.ndarray) and out.shape == shape and out.dtype in dtypes
    if not fits or not out.flags.writeable:
        raise CochangeError(
            f"out must be a writeable {' or '.join(dtypes)} array of shape {shape}. "
            "Pass one, or leave it out."
        )
