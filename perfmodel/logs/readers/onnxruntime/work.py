"""The work of one ONNX node, from the types of its inputs and results.

The profile has no attributes, and leaves out the weights that a kernel has packed in advance. A
product's weights follow from its input and its result. A convolution's do not.

``MatMulNBits``' weights are taken as 4 bits wide. A pooling counts one FLOP for each input, since
its window is not recorded.
"""

from __future__ import annotations

from collections.abc import Sequence

from cochange.common.notes import note
from perfmodel.cost.dtypes import dtype_name
from perfmodel.cost.formulas import elements, total
from perfmodel.cost.values import MISFIT, Value, known, names, shape_text, tensor, times
from perfmodel.logs.readers.trace_events import Json
from perfmodel.logs.work import Work, matmul_shape

_PRODUCTS = {  # the type of the weights, where it is not that of the input
    **dict.fromkeys(names("MatMul FusedMatMul Gemm FusedGemm")),
    **dict.fromkeys(names("MatMulInteger MatMulIntegerToFloat DynamicQuantizeMatMul"), "int8"),
    **dict.fromkeys(names("QLinearMatMul QGemm"), "int8"),
    "MatMulNBits": "int4",
}
_WITH_BIAS = names("Gemm FusedGemm")
_MAY_TRANSPOSE = names("Gemm FusedGemm QGemm FusedMatMul")
_CONVOLUTIONS = names("Conv FusedConv NhwcFusedConv ConvInteger QLinearConv ConvTranspose")
_VIEWS = names("Reshape Squeeze Unsqueeze Flatten Identity Shape Size Dropout")
_ELEMENTWISE = names("""
    Add Sub Mul Div Pow Mod Neg Abs Sign Sqrt Reciprocal Exp Log Erf Sin Cos Tan Tanh Floor Ceil
    Round Min Max Sum Mean Clip Where Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor Not
    IsNaN IsInf Relu LeakyRelu PRelu Elu Selu Celu Sigmoid HardSigmoid HardSwish Softplus Softsign
    Mish Gelu FastGelu QuickGelu BiasGelu Trilu QuantizeLinear DequantizeLinear
    DynamicQuantizeLinear QLinearAdd QLinearMul QLinearSigmoid QLinearLeakyRelu
""")
_SUMS = names("""
    ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ArgMax ArgMin CumSum
""")
_POOLS = names("""
    MaxPool AveragePool GlobalAveragePool GlobalMaxPool NhwcMaxPool QLinearGlobalAveragePool
""")
_NORMS = names("""
    LayerNormalization SkipLayerNormalization BatchNormalization InstanceNormalization
    GroupNormalization
""")
_RMS_NORMS = names("RMSNormalization SimplifiedLayerNormalization SkipSimplifiedLayerNormalization")
_PER_INPUT = {  # the kind, and the FLOPs for each element of the first input
    **dict.fromkeys(_SUMS, ("reduction", 1)),
    **dict.fromkeys(names("ReduceL1 ReduceL2 ReduceSumSquare"), ("reduction", 2)),
    **dict.fromkeys(_POOLS, ("pooling", 1)),
    **dict.fromkeys(names("Softmax LogSoftmax"), ("softmax", 5)),
    **dict.fromkeys(_NORMS, ("normalization", 7)),
    **dict.fromkeys(_RMS_NORMS, ("normalization", 4)),
    **dict.fromkeys(names("Cast Concat Split Transpose Pad Tile Expand"), ("copy", 0)),
    **dict.fromkeys(names("DepthToSpace SpaceToDepth"), ("copy", 0)),
    **dict.fromkeys(names("ScatterND ScatterElements"), ("scatter", 0)),
    **dict.fromkeys(names("ReorderInput ReorderOutput"), ("reorder", 0)),
    **dict.fromkeys(names("ConstantOfShape Range"), ("fill", 0)),
}
_PARTS = {"Slice": "copy", **dict.fromkeys(names("Gather GatherElements GatherND"), "gather")}
_SHAPES_SHOWN = 8


def _tensors(listed: Json) -> list[Value]:
    """The profile writes each as ``{"float": [2, 3]}``."""
    return [
        tensor(map(int, shape), dtype_name(dtype))
        for entry in listed or ()
        for dtype, shape in entry.items()
    ]


def _bytes(values: Sequence[Value]) -> int | None:
    return total(value.bytes for value in values)


def _depth(operator: str, source: Value, result: Value) -> int:
    """A source that may be transposed has the result's rows as one of its last two axes."""
    shape = known(source.shape)
    if operator in _MAY_TRANSPOSE and len(shape) > 1:
        rows = known(result.shape)[-2]
        if rows not in shape[-2:]:
            raise ValueError("not known")
        return known(shape[-1] if shape[-2] == rows else shape[-2])
    return known(shape[-1])


def _listed_weights(operator: str, others: Sequence[Value], n: int, k: int) -> Value | None:
    for value in others:
        shape = value.shape or ()
        is_in_blocks = operator == "MatMulNBits" and len(shape) == 3
        if is_in_blocks or (operator != "MatMulNBits" and shape[-2:] in ((k, n), (n, k))):
            return value
    return None


def _product(work: Work, inputs: Sequence[Value], result: Value) -> Work:
    operator, (source, *others) = work.operator, inputs
    k = _depth(operator, source, result)
    is_by_vector = operator == "MatMul" and [value.shape for value in others] == [(k,)]
    shape = (*known(result.shape), 1) if is_by_vector else known(result.shape)
    n = known(shape[-1])
    weights = others[0] if is_by_vector else _listed_weights(operator, others, n, k)
    if operator in _WITH_BIAS and weights and [value.shape for value in others] == [shape]:
        note(
            "A Gemm lists one more input, which has the shape of both its weights and its result. "
            "It is taken for the bias, since constant weights are packed and not listed."
        )
        weights = None
    dtype = _PRODUCTS[operator] or source.dtype
    hidden = [] if weights else [tensor((k, n), dtype)]
    is_batched = weights and operator != "MatMulNBits" and len(known(weights.shape)) > 2
    batch = known(elements(shape[:-2])) if is_batched else 1
    m = known(elements(shape[-2:-1] if is_batched else shape[:-1]))
    has_bias = operator in _WITH_BIAS and any(value is not weights for value in others)
    flops = 2 * batch * m * n * k
    return work._replace(
        weight_dtype=dtype or "",
        shape=matmul_shape(batch, m, n, k) + (" +bias" if has_bias else ""),
        batch=batch,
        m=m,
        n=n,
        k=k,
        matrix_flops=flops,
        flops=total([flops, result.size if has_bias else 0]),
        bytes=_bytes([*inputs, *hidden, result]),
    )


def _convolution(work: Work, inputs: Sequence[Value], result: Value) -> Work:
    source, *others = inputs
    rank = len(known(source.shape))
    # Packed weights are not listed, and a tensor that is added to the result has as many axes.
    candidates = others[2:3] if work.operator == "QLinearConv" else others[:1]
    weights = [value for value in candidates if len(known(value.shape)) == rank]
    if not weights:
        return work
    swept = source if work.operator == "ConvTranspose" else result
    flops = times(2, swept.size, *known(weights[0].shape)[1:])
    has_bias = any(len(known(value.shape)) == 1 for value in others[-1:])
    return work._replace(
        weight_dtype=weights[0].dtype or "",
        matrix_flops=flops,
        flops=total([flops, result.size if has_bias else 0]),
        bytes=_bytes([*inputs, result]),
    )


def without_padding(work: Work, reorder: dict[str, Json]) -> Work:
    """A blocked convolution's work, less the channels that the ``reorder`` of its result drops."""
    padded, real = (_tensors(reorder[f"{end}_type_shape"])[0].size for end in ("input", "output"))
    if not (work.flops and work.matrix_flops and padded and real):
        return work
    return work._replace(
        flops=work.flops * real // padded, matrix_flops=work.matrix_flops * real // padded
    )


def _without_products(work: Work, inputs: Sequence[Value], results: Sequence[Value]) -> Work:
    operator, read = work.operator, list(inputs)
    flops: int | None
    if operator in _ELEMENTWISE:
        kind, flops = "elementwise", results[0].size
    elif operator in _PARTS:  # it reads what it returns
        kind, flops = _PARTS[operator], 0
        read[0] = results[0]
    elif operator in _PER_INPUT:
        kind, per_input = _PER_INPUT[operator]
        flops = times(per_input, inputs[0].size)
    else:
        return work
    return work._replace(kind=kind, matrix_flops=0, flops=flops, bytes=_bytes([*read, *results]))


def _kind(operator: str) -> str:
    if operator in _PRODUCTS:
        return "matmul"
    if operator in _CONVOLUTIONS:
        return "convolution"
    if operator.endswith("Attention"):
        return "attention"
    return "recurrent" if operator.endswith(("LSTM", "GRU", "RNN")) else "unknown"


def node_work(operator: str, listed_inputs: Json, listed_results: Json) -> Work:
    """The node's work. Its cost is unknown unless a rule covers it and the types are listed."""
    inputs, results = _tensors(listed_inputs), _tensors(listed_results)
    shown = [shape_text(value.shape) or "1" for value in inputs[:_SHAPES_SHOWN]]
    made = [shape_text(value.shape) or "1" for value in results[:1]]
    work = Work(
        operator=operator,
        kind=_kind(operator),
        dtype=next((value.dtype for value in inputs if value.dtype), ""),
        shape=" to ".join([":".join(shown), *made]),
    )
    if operator in _VIEWS:
        return work._replace(kind="view", matrix_flops=0, flops=0, bytes=0)
    try:
        if work.kind == "matmul":
            return _product(work, inputs, results[0])
        if work.kind == "convolution":
            return _convolution(work, inputs, results[0])
        return _without_products(work, inputs, results)
    except MISFIT:
        return work
