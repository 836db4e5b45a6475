"""The primitives without a product, whose cost is mostly the bytes that they move."""

from __future__ import annotations

import re

from perfmodel.cost.formulas import Shape, broadcast_shapes, elements, tensor_bytes, total
from perfmodel.logs.primitives.fields import (
    KIND_OF,
    Primitive,
    Sizes,
    Tensor,
    listed_shapes,
    spatial,
    tensor_of,
)
from perfmodel.logs.primitives.fused import post_ops
from perfmodel.logs.products import known_dtype, with_fused
from perfmodel.logs.work import Work

_HIDE_PRODUCTS = ("rnn", "sdpa", "attention", "gated_mlp")
_ALGORITHM = re.compile(r"alg:(?:eltwise_|binary_|reduction_|pooling_)?(\w+)")
_FLOPS_PER_INPUT = {"reduction": 1, "softmax": 5, "normalization": 7}  # see docs/logs.md
_FLOPS_PER_INPUT_BACKWARD = {"softmax": 4, "normalization": 12}
_SIDE_TENSOR = re.compile("ws|stats|scale|shift|diff")


def _moved_shapes(primitive: Primitive, sizes: Sizes, *, sources: int) -> list[Shape]:
    """The shape of each tensor that a primitive without products touches. The result is last."""
    shapes = listed_shapes(primitive.problem)
    if not shapes and {"mb", "ic"} <= sizes.keys():
        inputs = spatial(sizes, "i")
        outputs = spatial(sizes, "o") or inputs
        shapes = [(sizes["mb"], sizes["ic"], *extent) for extent in (inputs, outputs)]
    if not shapes:
        return []
    lacks_result = len(shapes) == sources
    if primitive.name == "sum":
        shapes = [shapes[0] for _ in range(sources + 1)]
    elif primitive.name == "concat" and lacks_result:
        shapes.append((total(map(elements, shapes)),))
    elif primitive.name == "prelu" or (primitive.name == "binary" and lacks_result):
        shapes.append(broadcast_shapes(*shapes) or (None,))
    elif len(shapes) == 1:
        shapes.append(shapes[0])
    is_backward = primitive.propagation.startswith("backward")
    if is_backward and KIND_OF[primitive.name] not in ("pooling", "copy"):
        shapes.append(shapes[0])  # the forward data is read as well as the gradient
    return shapes


def _moved_bytes(shapes: list[Shape], tensors: list[Tensor]) -> int | None:
    """The inputs take the listed types in turn, and the first type once those run out."""
    main_tensors = [tensor for tensor in tensors if not _SIDE_TENSOR.search(tensor.role)]
    dtypes = [tensor.dtype for tensor in main_tensors or tensors]
    *inputs, result = shapes
    moved = [tensor_bytes(result, tensor_of(tensors, "dst", "out").dtype or dtypes[0])]
    for place, shape in enumerate(inputs):
        moved.append(tensor_bytes(shape, dtypes[place] if place < len(dtypes) else dtypes[0]))
    return total(moved)


def _operations(primitive: Primitive, shapes: list[Shape], sizes: Sizes) -> int | None:
    kind = KIND_OF[primitive.name]
    *inputs, result = shapes
    if kind in ("reorder", "copy"):
        return 0
    if kind == "elementwise":
        for_each_element = max(len(inputs) - 1, 1)
        return elements((*result, for_each_element))
    if kind == "pooling":
        window = spatial(sizes, "k")
        return elements((*result, *window)) if window else None
    if primitive.name == "lrn":
        return None
    is_backward = primitive.propagation.startswith("backward")
    per_input = _FLOPS_PER_INPUT_BACKWARD if is_backward else _FLOPS_PER_INPUT
    return elements((*shapes[0], per_input.get(kind)))


def other_work(primitive: Primitive, tensors: list[Tensor], sizes: Sizes) -> Work:
    """Any other primitive. Its cost is unknown unless its kind and its shapes are known."""
    kind = KIND_OF.get(primitive.name, "other")
    dtype = known_dtype(tensors[0].dtype) if tensors else ""
    shape = primitive.problem
    if algorithm := _ALGORITHM.search(primitive.auxiliary):
        shape += f" {algorithm[1]}"
    work = Work(operator=primitive.name, kind=kind, dtype=dtype, shape=shape)
    if primitive.name in _HIDE_PRODUCTS:
        return work
    work = work._replace(matrix_flops=0)
    if kind == "other" or not tensors:
        return work
    sources = sum(tensor.role.startswith("src") for tensor in tensors)
    shapes = _moved_shapes(primitive, sizes, sources=sources)
    if not shapes:
        return work
    flops = _operations(primitive, shapes, sizes)
    work = work._replace(flops=flops, bytes=_moved_bytes(shapes, tensors))
    return with_fused(work, elements(shapes[-1]), post_ops(primitive, tensors, shapes[-1]))
