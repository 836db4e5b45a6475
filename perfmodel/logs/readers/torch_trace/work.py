"""The work of one traced PyTorch operator, from the shapes and scalars that the profiler recorded for its inputs."""

from __future__ import annotations

import ast
from typing import Any

from perfmodel.cost.aten.costs import aten_cost
from perfmodel.cost.aten.names import aten_name
from perfmodel.cost.aten.products import product_kind
from perfmodel.cost.aten.shapes import aten_results
from perfmodel.cost.dtypes import dtype_name
from perfmodel.cost.values import (
    MISFIT,
    NONE,
    Cost,
    Value,
    names,
    number,
    shape_text,
    tensor,
    tensors,
    unknown_cost,
)
from perfmodel.logs.records import Work, matmul_shape, path_name

# These only ever call other operators. With no child they did nothing, as `to` does for a tensor that is already there.
DELEGATES = names("""to type_as contiguous dropout feature_dropout alpha_dropout cross_entropy_loss nll_loss nll_loss_nd
    embedding_backward pad einsum tensordot inner outer bilinear lstm gru rnn_tanh rnn_relu lstm_cell gru_cell
    _native_multi_head_attention _transformer_encoder_layer_fwd _scaled_dot_product_attention_math _safe_softmax
    scaled_dot_product_attention cosine_similarity pairwise_distance isfinite isclose allclose
    value_selecting_reduction_backward index_select_backward gather_backward slice_backward select_backward
    max_pool1d avg_pool1d instance_norm""")
# These have a kernel of their own on some devices, and on the others are made of operators of other kinds.
COMPOSITES = names(
    "rms_norm _fused_rms_norm logsumexp native_dropout native_dropout_backward l1_loss one_hot argsort"
)


def _scalar(text: Any) -> Value:
    try:
        constant = ast.literal_eval(text) if isinstance(text, str) and len(text) < 1000 else None
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        constant = None
    if isinstance(constant, list):
        return Value("", "sequence", "int64", items=tuple(_scalar(repr(item)) for item in constant))
    return number(constant if isinstance(constant, int | float) else None)


def _shape(dims: Any) -> tuple[int, ...] | None:
    """A tool that rewrites the JSON may have turned 12 into 12.0 or "12"."""
    sizes = [str(size).removesuffix(".0") for size in dims] if isinstance(dims, list) else ["?"]
    return tuple(map(int, sizes)) if all(size.isdecimal() for size in sizes) else None


def _argument(dims: Any, kind: Any, concrete: Any, strides: Any, usual: str | None) -> Value:
    if kind == "TensorList" or (
        dims and isinstance(dims[0], list)
    ):  # a list's element type is not recorded
        items = tuple(tensor(_shape(item), usual) for item in dims)
        return Value("", "sequence", items=items or None)
    if dtype := dtype_name(kind) if kind[:1].islower() else None:
        value = tensor(_shape(dims), dtype)
        if value.shape and (steps := _shape(strides)) and len(steps) == len(dims) and 0 in steps:
            value.span = tensor(
                [size for size, step in zip(value.shape, steps, strict=True) if step], dtype
            ).bytes
        return value
    if dims:
        return tensor(_shape(dims), None)
    if kind == "ScalarList" and not concrete:
        return Value("", "sequence", "int64")
    return (
        _scalar(concrete)
        if concrete or kind == "Scalar"
        else NONE
        if kind == ""
        else Value(form="other")
    )


def _is_transposed(strides: Any) -> bool:
    steps = _shape(strides)
    return bool(steps and len(steps) > 1 and steps[-2] == 1 < steps[-1])


def _cost(name: str, args: list[Value]) -> Cost:
    if name == "copy" and len(args) > 1:
        return aten_cost(name, args, [args[0]])
    return aten_cost(name, args, aten_results(name, args))


def traced_work(operator: str, dims: Any, kinds: Any, concrete: Any, strides: Any) -> Work:
    """What the operator does, taken alone. The lists are as the trace has them, and each may be None."""
    name, known = aten_name(operator), operator.startswith("aten::")
    try:
        blank = [""] * len(dims)
        usual = next((dtype_name(kind) for kind in kinds or () if kind[:1].islower()), None)
        columns = zip(dims, kinds or blank, concrete or blank, strides or blank, strict=True)
        args = [_argument(*column, usual) for column in columns]
    except MISFIT:
        args, strides = [Value(), Value(), Value()], None
    cost = _cost(name, args) if known else unknown_cost(args, ())
    inputs = [*tensors(args)]
    shape = ":".join(
        shape_text(value.shape) or "1" for value in inputs[:8] if value.shape is not None
    )
    shape += f" and {len(inputs) - 8} more" * (len(inputs) > 8)
    batch, m, n, k = cost.sizes
    path = ""
    if batch is not None and m is not None and n is not None and k is not None:
        biased = cost.flops != cost.matrix_flops
        shape = matmul_shape(batch, m, n, k) + " +bias" * biased
        if strides and name != "linear":
            left, right = strides[biased : biased + 2]
            path = path_name(operator, transa=_is_transposed(left), transb=_is_transposed(right))
    elif product_kind(name) and concrete:
        shape = " ".join([shape, *(str(text).replace(" ", "") for text in concrete if text)])
    dtype = next((value.dtype for value in inputs[name.startswith("addmm") :] if value.dtype), "")
    counts = (batch, m, n, k, cost.matrix_flops, cost.flops, cost.bytes)
    return Work(operator, cost.kind, dtype, shape, "", path, *counts, "pytorch")
