"""The work of one matrix product, with whatever the library fused onto it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.cost.complex_numbers import product_factor
from perfmodel.cost.dtypes import dtype_name
from perfmodel.cost.formulas import Shape, elements, matmul_flops, matmul_sizes, tensor_bytes, total
from perfmodel.cost.values import shape_text, times
from perfmodel.logs.work import Work, matmul_shape


class Fused(NamedTuple):
    """A bias or a post-op: one operation for each result element, and its own operand's bytes."""

    name: str
    bytes: int | None = 0


def known_dtype(spelling: str) -> str:
    """The usual name of an element type, or the log's own spelling if there is none."""
    return dtype_name(spelling) or spelling


def spelled(*shapes: Shape) -> str:
    """Shapes as oneDNN prints them, with ``?`` for an unknown size: ``8x64:64x?``."""
    return ":".join(map(shape_text, shapes))


def with_fused(work: Work, results: int | None, fused: Sequence[Fused]) -> Work:
    """``work`` with the names and costs of what is applied to each of its ``results`` elements."""
    return work._replace(
        shape=work.shape + "".join(f" +{step.name}" for step in fused),
        flops=total([work.flops, *(results for _ in fused)]),
        bytes=total([work.bytes, *(step.bytes for step in fused)]),
    )


def product(
    operator: str, left: Shape, right: Shape, dtypes: Sequence[str], fused: Sequence[Fused] = ()
) -> Work:
    """The work of ``left @ right``. ``dtypes`` are those of the two inputs and the result."""
    batch, m, n, k = matmul_sizes(left, right)
    is_broadcast = elements(left[:-2]) != elements(right[:-2])
    if batch is None or m is None or n is None or k is None or is_broadcast:
        shape = spelled(left, right)
    else:
        shape = matmul_shape(batch, m, n, k)
    tensors = zip([left, right, (batch, m, n)], dtypes, strict=True)
    flops = times(matmul_flops(batch, m, n, k), product_factor(dtypes[:2]))
    work = Work(
        operator=operator,
        kind="matmul",
        dtype=known_dtype(dtypes[0]),
        weight_dtype=known_dtype(dtypes[1]),
        shape=shape,
        batch=batch,
        m=m,
        n=n,
        k=k,
        matrix_flops=flops,
        flops=flops,
        bytes=total(tensor_bytes(*tensor) for tensor in tensors),
    )
    return with_fused(work, elements((batch, m, n)), fused)


def grouped_product(
    operator: str, left: Shape, right: Shape, dtypes: Sequence[str], fused: Sequence[Fused] = ()
) -> Work:
    """A mixture of experts: each row of ``left`` meets one of the matrices in ``right``.

    With fewer rows than matrices, no more matrices than rows are read.
    """
    rows, (groups, *matrix) = left[0], right
    work = product(operator, left, tuple(matrix), dtypes)
    used = None if rows is None or groups is None else min(rows, groups)
    further_weights = tensor_bytes((used and used - 1, *matrix), dtypes[1])
    work = work._replace(shape=spelled(left, right), bytes=total([work.bytes, further_weights]))
    work = with_fused(work, elements((rows, work.n)), fused)
    return work._replace(shape=f"{work.shape} grouped")


def operands(
    m: int | None, n: int | None, k: int | None, left: int | None = 1, right: int | None = 1
) -> list[Shape]:
    """The two input shapes of a product whose inputs hold ``left`` and ``right`` matrices."""
    return [(m, k), (k, n)] if left == right == 1 else [(left, m, k), (right, k, n)]
