"""Operands for the tests of `gemm`, and the activation that it fuses."""

import numpy as np


def matrix(shape, dtype, layout="rows", seed=0):
    """Small whole numbers, whose products and sums are exact in any order."""
    values = np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)
    if layout == "columns":
        return np.ascontiguousarray(values.mT).mT
    if layout == "reversed":
        return np.ascontiguousarray(np.flip(values))[(slice(None, None, -1),) * len(shape)]
    if layout == "repeated":
        return np.broadcast_to(values[..., :1, :], shape)
    if layout == "unaligned":
        return np.frombuffer(b"\0" + values.tobytes(), dtype, offset=1).reshape(shape)
    if layout in ("gaps", "padded"):  # what lies between the elements must never reach the result
        room = np.full((*shape[:-2], 2 * shape[-2], 3 * shape[-1]), np.nan, dtype)
        view = room[..., ::2, ::3] if layout == "gaps" else room[..., ::2, : shape[-1]]
        view[...] = values
        return view
    return values


def silu(x):
    with np.errstate(all="ignore"):
        return x / (1 + np.exp(-x))
