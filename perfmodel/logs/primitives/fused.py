"""What is fused on to a primitive: its bias and its post-ops."""

from __future__ import annotations

import re

from perfmodel.cost.formulas import Shape, tensor_bytes
from perfmodel.logs.primitives.fields import Primitive, Tensor, tensor_of
from perfmodel.logs.products import Fused

_POST_OPS = re.compile(r"post[-_]ops:'?([^ ']*)")


def _masked(result: Shape, mask: int) -> Shape:
    """The shape of an operand that has those axes of the result whose bits are set."""
    return tuple(size for axis, size in enumerate(result) if mask & (1 << axis))


def _post_op(step: str, result: Shape, result_dtype: str) -> Fused:
    """A post-op such as ``eltwise_relu``, ``sum`` or ``binary_add:f32:2`` (a type and a mask)."""
    name, *options = step.split(":")
    operand_bytes: int | None = 0
    if name == "sum":
        operand_bytes = tensor_bytes(result, result_dtype)
    elif name.startswith("binary") and options:
        has_mask = len(options) > 1 and options[1].isdecimal()
        mask = int(options[1][:4]) if has_mask else 0
        operand_bytes = tensor_bytes(_masked(result, mask), options[0])
    elif name == "prelu":  # its weights are float32, and its option is their mask
        mask = int(options[0][:4]) if options and options[0].isdecimal() else 0
        operand_bytes = tensor_bytes(_masked(result, mask), "f32")
    return Fused(name.removeprefix("eltwise_").removeprefix("binary_"), operand_bytes)


def bias_and_post_ops(
    primitive: Primitive, tensors: list[Tensor], *, result: Shape, channels: int | None
) -> list[Fused]:
    """The bias and the post-ops."""
    fused = []
    bias = tensor_of(tensors, "bia")
    if bias.role:
        mask = re.search(r"_mask(\d{1,4})", bias.layout)
        shape = _masked(result, int(mask[1])) if mask else (channels,)
        fused.append(Fused("bias", tensor_bytes(shape, bias.dtype)))
    return fused + post_ops(primitive, tensors, result)


def post_ops(primitive: Primitive, tensors: list[Tensor], result: Shape) -> list[Fused]:
    """The steps that are fused on after the primitive's own work."""
    listed = _POST_OPS.search(primitive.attributes)
    steps = re.split(r"\+(?=[a-z])|;", listed[1]) if listed else []
    return [_post_op(step, result, tensor_of(tensors, "dst").dtype) for step in steps if step]
