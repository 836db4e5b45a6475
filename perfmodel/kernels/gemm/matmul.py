"""``gemm``, the matrix product.

Checking and planning take some ten microseconds, which is longer than a small product takes. So
a call that ran straight on its arrays leaves a *shortcut*, and the next call whose arrays have
the same types, shapes and strides takes it. Later calls are recognised in compiled code: see
`recurring`.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.gemm import operands
from perfmodel.kernels.gemm.launch import Launcher, has_contiguous_rows, multiply
from perfmodel.kernels.gemm.recurring import RecurringProducts

_MOST_SHORTCUTS = 1024
_MOST_QUICKLY_COPIED = 2**13  # elements of an A whose rows are not contiguous


class _Shortcut(NamedTuple):
    launcher: Launcher
    shape: tuple[int, ...]
    dtype: np.dtype
    copies_a: bool


_shortcuts: dict[Hashable, _Shortcut] = {}
_recurring = RecurringProducts()


def gemm(
    a: ArrayLike,
    b: ArrayLike,
    *,
    scales: ArrayLike | None = None,
    silu_mul: ArrayLike | None = None,
    out: np.ndarray | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """``a @ b``, by numba kernels that call no BLAS.

    Parameters
    ----------
    a, b
        Both float32, float64, bfloat16, float16 or int8; or a float ``a`` and an int8 ``b`` with
        its ``scales``. Any strides will do: ``gemm(x, w.T)`` does not copy ``w``. As in
        `numpy.matmul`, leading axes are a batch and broadcast, and a vector is a row on the left
        and a column on the right.
    scales
        For a float ``a`` and an int8 ``b``: one number, or one for each column of ``b``. The
        result is ``(a @ b) * scales``.
    silu_mul
        If given, the result is ``silu(a @ b) * silu_mul``, in one pass. It must broadcast to the
        result's shape.
    out
        Write the result here. It must have the result's shape and dtype, and may overlap an
        operand. For a 16-bit ``a`` it may also be float32, and then gets the sums unrounded.
    threads
        At most this many. By default, all that this process may use. The result does not depend
        on it.

    Returns
    -------
    numpy.ndarray
        The product, in the type of ``a``. The 16-bit floats are summed in float32 and rounded
        once. int8 by int8 gives int32, exactly.

    Notes
    -----
    ``threads`` is capped by CPU affinity, the container's CPU quota and ``NUMBA_NUM_THREADS``, and
    never changes the result. ``gemm`` works in a forked child, and releases the GIL for all but
    products of a few microseconds. Its helper threads spin for a millisecond or two after a call,
    then sleep. On Linux they keep off the caller's CPU.

    With AVX-512 BF16, subnormal bfloat16 numbers count as zero.

    Examples
    --------
    >>> import perfmodel as pm
    >>> import numpy as np
    >>> weights = np.array([[127, -128], [-128, -128]], np.int8)
    >>> pm.gemm(weights, weights.T)
    array([[32513,   128],
           [  128, 32768]], dtype=int32)
    >>> pm.gemm(np.ones(2, np.float16), weights.T, scales=[0.5, 0.25])
    array([ -0.5, -64. ], dtype=float16)
    """
    if _recurring.multiply is not None and silu_mul is None:
        result = _recurring.multiply(_recurring.address, a, b, scales, out, threads)
        if result is not None:
            return result
    if type(a) is not np.ndarray or type(b) is not np.ndarray or silu_mul is not None:
        return _checked_gemm(a, b, scales, silu_mul, out, threads)
    if threads is not None and type(threads) is not int:  # in a key, True would pass for 1
        return _checked_gemm(a, b, scales, silu_mul, out, threads)
    key = (a.shape, a.strides, a.dtype, b.shape, b.strides, b.dtype, threads, scales is None)
    shortcut = _shortcuts.get(key)
    if shortcut is None:
        return _checked_gemm(a, b, scales, None, out, threads, key=key)

    launcher, shape, dtype, copies_a = shortcut
    out_fits = out is None or _is_plain_result(out, shape, dtype, a, b)
    if not out_fits or (scales is not None and not _are_plain_scales(scales, a, b, out)):
        return _checked_gemm(a, b, scales, None, out, threads)
    result = np.empty(shape, dtype) if out is None else out
    if copies_a:
        return launcher.fill(a.copy(), b, result, scales)
    _recurring.add(launcher, a, b, result, scales, has_out=out is not None, threads=threads)
    return launcher.fill(a, b, result, scales)


def _is_plain_result(
    out: np.ndarray, shape: tuple[int, ...], dtype: np.dtype, a: np.ndarray, b: np.ndarray
) -> bool:
    """Whether ``out`` is like the array that a shortcut would make."""
    if type(out) is not np.ndarray or out.shape != shape or out.dtype != dtype:
        return False
    if not out.flags.carray:  # contiguous and writeable
        return False
    if out.base is None and a.base is None and b.base is None:  # each has its own memory
        return out is not a and out is not b
    return not np.may_share_memory(out, a) and not np.may_share_memory(out, b)


def _are_plain_scales(
    scales: ArrayLike, a: np.ndarray, b: np.ndarray, out: np.ndarray | None
) -> TypeGuard[np.ndarray]:
    """Whether the kernels can read these scales where they lie."""
    if type(scales) is not np.ndarray or b.ndim == 1 or scales.shape != b.shape[-1:]:
        return False
    sums = np.float64 if a.dtype == np.float64 else np.float32
    is_apart = out is None or not np.may_share_memory(out, scales)
    return scales.dtype == sums and scales.flags.c_contiguous and is_apart


def _checked_gemm(
    a: ArrayLike,
    b: ArrayLike,
    scales: ArrayLike | None,
    silu_mul: ArrayLike | None,
    out: np.ndarray | None,
    threads: int | None,
    *,
    key: Hashable = None,
) -> np.ndarray:
    """`gemm` the long way. It leaves a shortcut under ``key``, if there is one to leave."""
    left = operands.checked_operand(a, "a")
    right = operands.checked_operand(b, "b")
    precision = operands.checked_precision(left, right)
    shape = operands.result_shape(left, right)
    scales = operands.checked_scales(scales, precision, n=shape[-1] if right.ndim > 1 else 1)
    if out is not None:
        operands.check_out(out, precision, shape)
    dtype = np.dtype(precision.result.name) if out is None else out.dtype
    factor = None
    if silu_mul is not None:
        factor = operands.checked_factor(silu_mul, precision, shape, dtype)
    threads = thread_count(threads)

    copies_a = left.size <= _MOST_QUICKLY_COPIED and not has_contiguous_rows(left)
    if copies_a:
        left = left.copy()
    in_place = out is not None and _can_write_into(out, left, right, factor)
    result = np.asarray(out) if in_place else np.empty(shape, dtype)
    launcher = _multiply_as_matrices(left, right, result, factor, scales, threads)
    if key is not None and launcher is not None and shape and dtype == precision.result.name:
        if len(_shortcuts) >= _MOST_SHORTCUTS:
            _shortcuts.clear()
        _shortcuts[key] = _Shortcut(launcher, shape, dtype, copies_a)
        _recurring.compile()
    if out is None:
        return result if shape else result[()]
    if not in_place:
        out[...] = result
    return out


def _can_write_into(out: np.ndarray, *inputs: np.ndarray | None) -> bool:
    for array in inputs:
        if array is not None and np.may_share_memory(out, array):
            return False
    return out.flags.c_contiguous


def _multiply_as_matrices(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    factor: np.ndarray | None,
    scales: np.ndarray | None,
    threads: int,
) -> Launcher | None:
    """A vector is a row on the left and a column on the right."""
    if b.ndim == 1:
        b = b[:, None]
        c = c[..., None]
    if a.ndim == 1:
        a = a[None, :]
        c = c[..., None, :]
    if factor is not None:
        factor = factor.reshape(c.shape)
    return multiply(a, b, c, factor, threads, host_isa(), scales=scales)
