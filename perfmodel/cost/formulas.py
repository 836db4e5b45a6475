"""The counting rules: 2 FLOPs for each multiply-add, and each tensor's bytes once.

A size that is None or negative is unknown, and so is every count that needs it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from perfmodel.cost.dtypes import dtype_bits

Shape = tuple[int | None, ...]
Sizes = Sequence[int | None]
MAX_COUNT = 2**63 - 1  # the most that a column of a table holds


def elements(shape: Sizes | None) -> int | None:
    """The product of the sizes."""
    if shape is None:
        return None
    count = 1
    for size in shape:
        if size is None or size < 0:
            return None
        count *= size
    return count


def total(counts: Iterable[int | None]) -> int | None:
    """The sum, or None if any part is unknown."""
    result = 0
    for count in counts:
        if count is None:
            return None
        result += count
    return result


def tensor_bytes(shape: Sizes | None, dtype: str | None) -> int | None:
    """The bytes of a dense tensor whose element type has any spelling that `dtype_name` knows."""
    count, bits = elements(shape), dtype_bits(dtype)
    return None if count is None or bits is None else (count * bits + 7) // 8


def broadcast_shapes(*shapes: Sizes | None) -> Shape | None:
    """NumPy's broadcasting, with unknown sizes. None if a shape is unknown or they do not fit."""
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    result: list[int | None] = []
    for axis in range(-max(map(len, known), default=0), 0):
        sizes = {shape[axis] for shape in known if len(shape) >= -axis} - {1}
        fixed = sizes - {None}
        if len(fixed) > 1:
            return None
        if fixed:
            result.append(fixed.pop())
        else:
            result.append(None if sizes else 1)
    return tuple(result)


def matmul_sizes(
    left: Sizes | None, right: Sizes | None
) -> tuple[int | None, int | None, int | None, int | None]:
    """``(batch, m, n, k)`` of ``left @ right`` by NumPy's rules.

    Batch axes broadcast one by one, and either side can be a vector.
    All four are None if the shapes do not fit.
    """
    if not left or not right:
        return None, None, None, None
    m, k = (1, left[0]) if len(left) == 1 else left[-2:]
    depth, n = (right[0], 1) if len(right) == 1 else right[-2:]
    batch = broadcast_shapes(left[:-2], right[:-2])
    if batch is None or (k is not None and depth is not None and k != depth):
        return None, None, None, None
    return elements(batch), m, n, depth if k is None else k


def matmul_flops(batch: int | None, m: int | None, n: int | None, k: int | None) -> int | None:
    """2·batch·m·n·k."""
    return elements((2, batch, m, n, k))


def convolution_flops(
    batch: int | None,
    in_channels: int | None,
    out_channels: int | None,
    output: Sizes,
    kernel: Sizes,
    groups: int = 1,
) -> int | None:
    """2·batch·in·out·∏output·∏kernel / groups, with channels as totals over all groups.

    ``output`` and ``kernel`` are the spatial sizes. Padding counts. A transposed convolution takes
    its *input's* sizes for ``output``.
    """
    count = elements((2, batch, in_channels, out_channels, *output, *kernel))
    return None if count is None or groups < 1 else count // groups


def halvings(length: int | None) -> int | None:
    """⌈log₂ length⌉, and at least 1."""
    return None if length is None else math.ceil(math.log2(max(length, 2)))


def fft_flops(points: int | None, length: int | None) -> int | None:
    """5·points·⌈log₂ length⌉, for transforms of ``length`` points each and ``points`` in all."""
    return elements((5, points, halvings(length)))
