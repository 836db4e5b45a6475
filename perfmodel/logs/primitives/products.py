"""The primitives that multiply: matrix products and convolutions."""

from __future__ import annotations

import re

from perfmodel.cost.formulas import (
    Shape,
    broadcast_shapes,
    convolution_flops,
    elements,
    tensor_bytes,
    total,
)
from perfmodel.logs.primitives.fields import (
    Primitive,
    Sizes,
    Tensor,
    listed_shapes,
    spatial,
    tensor_of,
)
from perfmodel.logs.primitives.fused import bias_and_post_ops
from perfmodel.logs.products import grouped_product, known_dtype, operands, product, with_fused
from perfmodel.logs.work import Work, path_name

_SPARSE = re.compile(r"sparse:(?!grouped)")


def _order(tensor: Tensor) -> str:
    """``plain``, ``transposed`` in its last two axes, or ``packed`` in blocks."""
    tag = re.search(r"blocked:(\w{2,})", tensor.layout)
    if tag is None:
        return "plain"
    axes = tag[1]  # from the outermost in memory; a capital is an axis that is split in blocks
    if not axes.islower():
        return "packed"
    return "plain" if axes[-1] == max(axes) else "transposed"


def _is_inner_product(primitive: Primitive, sizes: Sizes) -> bool:
    return primitive.name == "inner_product" and {"mb", "ic", "oc"} <= sizes.keys()


def _matmul_shapes(primitive: Primitive, sizes: Sizes) -> list[Shape]:
    if _is_inner_product(primitive, sizes):
        depth = elements([sizes.get(axis, 1) for axis in ("ic", "id", "ih", "iw")])
        return operands(sizes["mb"], sizes["oc"], depth)
    if {"m", "n", "k"} <= sizes.keys():
        batch = sizes.get("b", 1)
        return operands(sizes["m"], sizes["n"], sizes["k"], left=batch, right=batch)
    return listed_shapes(primitive.problem)


def _matmul_route(source: Tensor, weights: Tensor, *, is_inner_product: bool) -> str:
    marks = []
    if _order(weights) == "packed":
        marks.append("packed")
    both_are_int8 = {source.dtype, weights.dtype} <= {"u8", "s8"}
    if weights.dtype != source.dtype and not both_are_int8:
        marks.append(f"{known_dtype(weights.dtype)}-weights")
    # An inner product's weights are outputs × inputs, so its plain ones are a transposed operand.
    transposed = "plain" if is_inner_product else "transposed"
    return path_name(
        *marks, transa=_order(source) == "transposed", transb=_order(weights) == transposed
    )


def matmul_work(primitive: Primitive, tensors: list[Tensor], sizes: Sizes) -> Work | None:
    """A matrix product, or None if its shapes do not fit together."""
    shapes = _matmul_shapes(primitive, sizes)
    if len(shapes) not in (2, 3) or min(map(len, shapes)) < 2:
        return None
    left, right = shapes[:2]
    batch = broadcast_shapes(left[:-2], right[:-2])
    known_depths = {left[-1], right[-2]} - {None}
    if batch is None or len(known_depths) > 1:
        return None
    source = tensor_of(tensors, "src", "src_a")
    weights = tensor_of(tensors, "wei", "src_b")
    dtypes = [source.dtype, weights.dtype, tensor_of(tensors, "dst").dtype]
    is_grouped = "grouped" in source.layout and len(left) == 2 and len(right) == 3
    result = (left[-2], right[-1]) if is_grouped else (*batch, left[-2], right[-1])
    fused = bias_and_post_ops(primitive, tensors, result=result, channels=right[-1])
    if is_grouped:
        work = grouped_product(primitive.name, left, right, dtypes, fused)
    else:
        work = product(primitive.name, left, right, dtypes, fused)
    if _SPARSE.search(primitive.tensors):  # the log does not tell how many entries it holds
        work = work._replace(matrix_flops=None, flops=None, bytes=None)
    route = _matmul_route(source, weights, is_inner_product=_is_inner_product(primitive, sizes))
    return work._replace(code_path=route)


def convolution_work(primitive: Primitive, tensors: list[Tensor], sizes: Sizes) -> Work | None:
    """A convolution or a deconvolution, or None if a size is missing."""
    inputs, outputs, kernel = (spatial(sizes, prefix) for prefix in "iok")
    if not ({"mb", "ic", "oc"} <= sizes.keys() and len(inputs) == len(outputs) == len(kernel) > 0):
        return None
    batch, ins, outs = sizes["mb"], sizes["ic"], sizes["oc"]
    groups = sizes.get("g") or 1
    ins_per_group = None if ins is None else ins // groups
    result = (batch, outs, *outputs)
    shapes = {
        "src": (batch, ins, *inputs),
        "wei": (outs, ins_per_group, *kernel),
        "dst": result,
    }
    swept = inputs if primitive.name == "deconvolution" else outputs
    flops = convolution_flops(batch, ins, outs, swept, kernel, groups)
    work = Work(
        operator=primitive.name,
        kind="convolution",
        dtype=known_dtype(tensor_of(tensors, "src").dtype),
        weight_dtype=known_dtype(tensor_of(tensors, "wei").dtype),
        shape=primitive.problem,
        batch=batch,
        matrix_flops=flops,
        flops=flops,
        bytes=total(
            tensor_bytes(shape, tensor_of(tensors, role).dtype) for role, shape in shapes.items()
        ),
    )
    if tensor_of(tensors, "src_fused").role or re.search(r"\bdw[:_]k", primitive.attributes):
        # A second convolution is fused on.
        work = work._replace(matrix_flops=None, flops=None, bytes=None)
    fused = bias_and_post_ops(primitive, tensors, result=result, channels=outs)
    return with_fused(work, elements(result), fused)
