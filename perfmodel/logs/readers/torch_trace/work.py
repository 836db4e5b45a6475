"""The work of one traced PyTorch operator, from the shapes and scalars of its inputs."""

from __future__ import annotations

import ast
from typing import NamedTuple

from perfmodel.cost.aten.costs import aten_cost
from perfmodel.cost.aten.names import aten_name
from perfmodel.cost.aten.products import WITH_ADDEND, product_kind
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
from perfmodel.logs.readers.torch_trace.events import Json
from perfmodel.logs.records import Work, matmul_shape, path_name

# These only ever call other operators. With no child they did nothing, as `to` does for a tensor
# that is already there.
DELEGATES = names("""
    to type_as contiguous dropout feature_dropout alpha_dropout cross_entropy_loss nll_loss
    nll_loss_nd embedding_backward pad einsum tensordot inner outer bilinear lstm gru rnn_tanh
    rnn_relu lstm_cell gru_cell _native_multi_head_attention _transformer_encoder_layer_fwd
    _scaled_dot_product_attention_math _safe_softmax scaled_dot_product_attention cosine_similarity
    pairwise_distance isfinite isclose allclose value_selecting_reduction_backward
    index_select_backward gather_backward slice_backward select_backward max_pool1d avg_pool1d
    instance_norm
""")
# These have a kernel of their own on some devices, and on the others are made of operators of other
# kinds.
COMPOSITES = names(
    "rms_norm _fused_rms_norm logsumexp native_dropout native_dropout_backward l1_loss one_hot "
    "argsort"
)


_MAX_SCALAR_CHARACTERS = 1000
_SHAPES_SHOWN = 8


class Inputs(NamedTuple):
    """What the profiler recorded: lists with an entry for each input. Any of them may be None."""

    dims: Json
    types: Json
    values: Json
    strides: Json


def _scalar(text: Json) -> Value:
    try:
        constant = (
            ast.literal_eval(text)
            if isinstance(text, str) and len(text) < _MAX_SCALAR_CHARACTERS
            else None
        )
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        constant = None
    if isinstance(constant, list):
        return Value("", "sequence", "int64", items=tuple(_scalar(repr(item)) for item in constant))
    return number(constant if isinstance(constant, int | float) else None)


def _shape(dims: Json) -> tuple[int, ...] | None:
    """A tool that rewrites the JSON may have turned 12 into 12.0 or "12"."""
    sizes = [str(size).removesuffix(".0") for size in dims] if isinstance(dims, list) else ["?"]
    return tuple(map(int, sizes)) if all(size.isdecimal() for size in sizes) else None


def _tensor_argument(dims: Json, dtype: str, strides: Json) -> Value:
    value = tensor(_shape(dims), dtype)
    steps = _shape(strides)
    if value.shape and steps and len(steps) == len(dims) and 0 in steps:
        # An axis with a stride of 0 is broadcast, and takes no memory.
        stored = [size for size, step in zip(value.shape, steps, strict=True) if step]
        value.span = tensor(stored, dtype).bytes
    return value


def _dtype(type_name: Json) -> str | None:
    """Element types are in lower case (``float``), and other types are not (``Scalar``)."""
    return dtype_name(type_name) if type_name[:1].islower() else None


def _argument(
    dims: Json, type_name: Json, text: Json, strides: Json, *, list_dtype: str | None
) -> Value:
    if type_name == "TensorList" or (dims and isinstance(dims[0], list)):
        items = tuple(tensor(_shape(item), list_dtype) for item in dims)
        return Value("", "sequence", items=items or None)
    if dtype := _dtype(type_name):
        return _tensor_argument(dims, dtype, strides)
    if dims:
        return tensor(_shape(dims), None)
    if text or type_name == "Scalar":
        return _scalar(text)
    if type_name == "ScalarList":
        return Value("", "sequence", "int64")
    return NONE if type_name == "" else Value(form="other")


def _arguments(inputs: Inputs) -> list[Value]:
    blank = [""] * len(inputs.dims)
    # A list's element type is not recorded, so it is given that of the first tensor.
    list_dtype = next((dtype_name(name) for name in inputs.types or () if name[:1].islower()), None)
    by_input = zip(
        inputs.dims,
        inputs.types or blank,
        inputs.values or blank,
        inputs.strides or blank,
        strict=True,
    )
    return [_argument(*recorded, list_dtype=list_dtype) for recorded in by_input]


def _is_transposed(strides: Json) -> bool:
    steps = _shape(strides)
    return bool(steps and len(steps) > 1 and steps[-2] == 1 < steps[-1])


def _cost(name: str, args: list[Value]) -> Cost:
    if name == "copy" and len(args) > 1:
        return aten_cost(name, args, [args[0]])
    return aten_cost(name, args, aten_results(name, args))


def _listed_shapes(operands: list[Value]) -> str:
    shown = [value.shape for value in operands[:_SHAPES_SHOWN] if value.shape is not None]
    text = ":".join(shape_text(shape) or "1" for shape in shown)
    if len(operands) > _SHAPES_SHOWN:
        text += f" and {len(operands) - _SHAPES_SHOWN} more"
    return text


def _product_path(operator: str, strides: Json, *, has_bias: bool) -> str:
    if not strides or aten_name(operator) == "linear":
        return ""
    left, right = strides[1:3] if has_bias else strides[:2]
    return path_name(operator, transa=_is_transposed(left), transb=_is_transposed(right))


def traced_work(operator: str, inputs: Inputs) -> Work:
    """What the operator does, taken alone."""
    name = aten_name(operator)
    strides = inputs.strides
    try:
        args = _arguments(inputs)
    except MISFIT:
        args, strides = [Value(), Value(), Value()], None
    cost = _cost(name, args) if operator.startswith("aten::") else unknown_cost(args, ())
    operands = list(tensors(args))
    shape = _listed_shapes(operands)
    code_path = ""
    batch, m, n, k = cost.sizes
    if batch is not None and m is not None and n is not None and k is not None:
        has_bias = cost.flops != cost.matrix_flops
        shape = matmul_shape(batch, m, n, k) + (" +bias" if has_bias else "")
        code_path = _product_path(operator, strides, has_bias=has_bias)
    elif product_kind(name) and inputs.values:  # a convolution's strides and padding are part of it
        shape = " ".join([shape, *(str(text).replace(" ", "") for text in inputs.values if text)])
    if name in WITH_ADDEND:
        operands = operands[1:]  # the first is the bias
    return Work(
        operator=operator,
        kind=cost.kind,
        dtype=next((value.dtype for value in operands if value.dtype), ""),
        weight_dtype=(operands[1].dtype or "") if product_kind(name) and operands[1:] else "",
        shape=shape,
        code_path=code_path,
        batch=batch,
        m=m,
        n=n,
        k=k,
        matrix_flops=cost.matrix_flops,
        flops=cost.flops,
        bytes=cost.bytes,
        library="pytorch",
    )
