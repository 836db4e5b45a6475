"""The work of one traced PyTorch operator, from the shapes and scalars of its inputs."""

from __future__ import annotations

import ast
import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from cochange.common.wording import listing
from perfmodel.cost.aten.costs import aten_cost
from perfmodel.cost.aten.indexing import PUTS
from perfmodel.cost.aten.names import aten_name, is_in_place, rule_name
from perfmodel.cost.aten.outputs import split_outputs
from perfmodel.cost.aten.products import GROUPED, WITH_ADDEND, product_kind
from perfmodel.cost.aten.quantized import HIDDEN_WEIGHTS
from perfmodel.cost.aten.shapes import aten_results
from perfmodel.cost.dtypes import dtype_name
from perfmodel.cost.formulas import Shape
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
from perfmodel.logs.readers.trace_events import Json
from perfmodel.logs.work import Work, matmul_shape, path_name

# These only ever call other operators. With no child they did nothing, as `to` does for a tensor
# that is already there.
DELEGATES = names("""
    to type_as contiguous dropout feature_dropout alpha_dropout cross_entropy_loss nll_loss
    nll_loss_nd embedding_backward pad einsum tensordot inner outer bilinear lstm gru rnn_tanh
    rnn_relu lstm_cell gru_cell _native_multi_head_attention _transformer_encoder_layer_fwd
    _scaled_dot_product_attention_math _safe_softmax scaled_dot_product_attention cosine_similarity
    pairwise_distance isfinite isclose allclose value_selecting_reduction_backward
    index_select_backward gather_backward slice_backward select_backward max_pool1d avg_pool1d
    instance_norm diff
""")
# These have a kernel of their own on some devices, and on the others are made of operators of other
# kinds.
COMPOSITES = names("""
    rms_norm _fused_rms_norm logsumexp native_dropout native_dropout_backward l1_loss one_hot
    argsort multinomial
""")


_TAKES_OPAQUE = re.compile(r"mkl|onednn|conv")
_MAX_SCALAR_CHARACTERS = 1000
_SHAPES_SHOWN = 8
# Their inputs do not tell the shape that they give or, for a put, the shape that they update.
_LACK_RESULT = names("quantized_convolution index _unsafe_index").union(HIDDEN_WEIGHTS, PUTS)
# The position of the sizes in the operators that lay out a tensor.
_SIZES_AT = {"empty": 0, "_empty_affine_quantized": 0, "resize": 1, "as_strided": 1}


class Inputs(NamedTuple):
    """What the profiler recorded: lists with an entry for each input. Any of them may be None."""

    dims: Json
    types: Json
    values: Json
    strides: Json


class Evidence(NamedTuple):
    """What other events tell of an operator: see `evidence`."""

    result: Shape | None = None
    list_dtype: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Operator:
    """An operator with its inputs: its work, what that lacks, and what it can tell of others."""

    work: Work
    inputs: Inputs
    typed: list[Value]  # its inputs whose element type is known
    result: Value
    dtype_by_shape: dict[Shape | None, str | None]  # of those, and then of the result
    laid_out: Shape | None
    listed_shapes: list[Shape | None]  # of the tensors in lists, if their type is unknown
    lacks_result: bool

    @property
    def lacks_evidence(self) -> bool:
        """Whether other events can complete it."""
        return self.lacks_result or bool(self.listed_shapes)


@functools.lru_cache(maxsize=4096)
def _literal(text: str) -> Value:
    """No rule changes a value that is not a tensor, so operators can share it."""
    try:
        return _constant(ast.literal_eval(text))
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return number(None)


def _scalar(text: Json) -> Value:
    is_short_text = isinstance(text, str) and len(text) < _MAX_SCALAR_CHARACTERS
    return _literal(text) if is_short_text else number(None)


def _constant(constant: object) -> Value:
    if isinstance(constant, list):
        return Value("", "sequence", "int64", items=tuple(map(_constant, constant)))
    return number(constant if isinstance(constant, int | float) else None)


def _shape(dims: Json) -> tuple[int, ...] | None:
    try:
        return _shape_of(*dims) if isinstance(dims, list) else None
    except TypeError:  # a list of lists
        return None


@functools.lru_cache(maxsize=4096, typed=True)
def _shape_of(*dims: Json) -> tuple[int, ...] | None:
    """A tool that rewrites the JSON may have turned 12 into 12.0 or "12"."""
    sizes = [str(size).removesuffix(".0") for size in dims]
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


def _arguments(inputs: Inputs, list_dtype: str | None) -> list[Value]:
    blank = [""] * len(inputs.dims)
    # A list's element type is not recorded. Failing evidence, it is that of a tensor beside it.
    beside = (name for name, dims in zip(inputs.types or (), inputs.dims, strict=False) if dims)
    list_dtype = list_dtype or next(filter(None, map(_dtype, beside)), None)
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


def _takes_sparse(name: str, inputs: Inputs) -> bool:
    """Whether a tensor has sizes but no strides. So have oneDNN's own, which are dense."""
    if not isinstance(inputs.strides, list) or _TAKES_OPAQUE.search(name):
        return False
    pairs = zip(inputs.dims, inputs.strides, strict=False)
    return any(_lacks_strides(dims, strides) for dims, strides in pairs)


def _lacks_strides(dims: Json, strides: Json) -> bool:
    if dims and isinstance(dims[0], list):  # a list of tensors
        return isinstance(strides, list) and any(map(_lacks_strides, dims, strides))
    return bool(dims) and strides == []


def _cost(
    rule: str | None, args: list[Value], shown: Shape | None, *, in_place: bool
) -> tuple[Cost, Value]:
    """The cost and the first result. ``shown`` is the shape that the operator's children show."""
    if rule is None:
        return unknown_cost(args, ()), Value()
    results = aten_results(rule, args, in_place=in_place or rule == "copy")
    if shown is not None and rule in PUTS:
        values = tensor(shown, args[2].dtype)
        values.span = args[2].bytes
        args = [*args[:2], values, *args[3:]]
    elif shown is not None:
        results[0].shape = shown
    return aten_cost(rule, args, results, in_place=in_place), results[0]


def _listed_shapes(operands: list[Value]) -> str:
    shapes = [shape_text(value.shape) or "1" for value in operands if value.shape is not None]
    return listing(shapes, ":", limit=_SHAPES_SHOWN)


def _product_path(operator: str, strides: Json, *, has_bias: bool) -> str:
    name = aten_name(operator)
    if not strides or "linear" in name or "pack" in name:
        return ""
    left, right = strides[1:3] if has_bias else strides[:2]
    return path_name(operator, transa=_is_transposed(left), transb=_is_transposed(right))


def _described(
    operator: str, rule: str, operands: list[Value], inputs: Inputs, cost: Cost
) -> tuple[str, str]:
    """The call's shape and code path."""
    shape = _listed_shapes(operands)
    batch, m, n, k = cost.sizes
    if rule in GROUPED:
        return f"{_listed_shapes(operands[:2])} grouped", ""
    if batch is not None and m is not None and n is not None and k is not None:
        has_bias = cost.flops != cost.matrix_flops
        path = _product_path(operator, inputs.strides, has_bias=has_bias)
        return matmul_shape(batch, m, n, k) + (" +bias" if has_bias else ""), path
    if rule.startswith("quantized_"):  # its options are scales, which change no work
        return _listed_shapes([*operands, *(value for value, _ in cost.writes)]), ""
    if product_kind(rule) and inputs.values:  # a convolution's strides and padding are part of it
        options = (str(text).replace(" ", "") for text in inputs.values if text)
        return " ".join([shape, *options]), ""
    return shape, ""


def _work(operator: str, rule: str, args: list[Value], inputs: Inputs, cost: Cost) -> Work:
    operands = list(tensors(split_outputs(rule, args)[0]))
    shape, code_path = _described(operator, rule, operands, inputs, cost)
    if rule in WITH_ADDEND:
        operands = operands[1:]  # the first is the bias
    weight_dtype = cost.weight_dtype
    if weight_dtype is None and product_kind(rule) and len(operands) > 1:
        weight_dtype = operands[1].dtype
    batch, m, n, k = cost.sizes
    return Work(
        operator=operator,
        kind=cost.kind,
        dtype=next((value.dtype for value in operands if value.dtype), ""),
        weight_dtype=weight_dtype or "",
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


def _laid_out(rule: str, args: list[Value]) -> Shape | None:
    position = _SIZES_AT.get(rule, len(args))
    sizes = args[position].integers if position < len(args) else None
    return tuple(sizes) if sizes and all(sizes) else None


def traced_operator(name: str, inputs: Inputs, evidence: Evidence) -> Operator:
    """What the operator does, apart from the operators that it calls."""
    rule = rule_name(name.partition("::")[0], aten_name(name))
    try:
        args, is_sparse = _arguments(inputs, evidence.list_dtype), _takes_sparse(name, inputs)
    except MISFIT:
        args, is_sparse, inputs = [Value(), Value(), Value()], False, inputs._replace(strides=None)
    cost, result = _cost(rule, args, evidence.result, in_place=is_in_place(name))
    if is_sparse and cost.kind != "view":  # its work goes by the stored values, which are not told
        rule, cost = None, unknown_cost(args, ())
    typed = [value for value in tensors(args) if value.dtype]
    listed = [item for arg in args for item in arg.items or () if item.form == "tensor"]
    seen = [value for value in (*typed, result) if value.dtype and value.shape is not None]
    return Operator(
        work=_work(name, rule or "", args, inputs, cost),
        inputs=inputs,
        typed=typed,
        result=result,
        dtype_by_shape={value.shape: value.dtype for value in seen},
        laid_out=_laid_out(rule or "", args),
        listed_shapes=[item.shape for item in listed if item.dtype is None],
        lacks_result=rule in _LACK_RESULT,
    )
