"""PyTorch's matrix products, attention and recurrent layers: their shapes and their FLOPs."""

from __future__ import annotations

import functools

from perfmodel.cost.aten import convolutions, quantized
from perfmodel.cost.aten.arguments import Arguments, Product
from perfmodel.cost.aten.einsum import einsum
from perfmodel.cost.formulas import (
    Shape,
    broadcast_shapes,
    elements,
    matmul_flops,
    matmul_sizes,
    total,
)
from perfmodel.cost.values import all_known, known, names, tensors, times

_PLAIN = names("mm bmm matmul linalg_matmul mv dot vdot _int_mm _scaled_mm")
WITH_ADDEND = names("addmm baddbmm addbmm addmv _addmm_activation")
LINEAR = names("linear mkldnn_linear")
GROUPED = names("_grouped_mm _scaled_grouped_mm")
_COMPILED_LINEAR = names("_linear_pointwise _mkl_linear")
_MATMULS = names("einsum tensordot inner").union(
    _PLAIN, WITH_ADDEND, LINEAR, GROUPED, _COMPILED_LINEAR, quantized.LINEAR
)
_CONVOLUTION_WORDS = ("convolution", "conv1d", "conv2d", "conv3d", "conv_")
_ATTENTION = {  # the position of is_causal, forward and backward
    "scaled_dot_product_attention": (5, None),
    "_scaled_dot_product_attention_math": (None, None),  # it multiplies all pairs, and then masks
    "_scaled_dot_product_flash_attention": (4, 11),
    "_scaled_dot_product_flash_attention_for_cpu": (4, 7),
    "_scaled_dot_product_efficient_attention": (6, 11),
    "_scaled_dot_product_cudnn_attention": (6, 14),
    "_scaled_dot_product_fused_attention_overrideable": (5, 13),
}
_ATTENTION_LAYER = "_native_multi_head_attention"
_ENCODER_LAYER = "_transformer_encoder_layer_fwd"
GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}
_FLOPS_PER_SCORE = 6  # scaling and softmax
_FLOPS_PER_SCORE_BACKWARD = 9
_FLOPS_PER_GATE = 3


@functools.lru_cache(maxsize=4096)
def product_kind(name: str) -> str | None:
    """The kind of a matrix operator, even if no rule gives its cost. None for other operators."""
    if name in _MATMULS:
        return "matmul"
    if any(word in name for word in _CONVOLUTION_WORDS):
        return "convolution"
    if "attention" in name or name == _ENCODER_LAYER:
        return "attention"
    return "recurrent" if name in GATES or "_rnn" in name else None


def _matmul(left: Shape | None, right: Shape | None, result: Shape | None) -> Product:
    """From the operands' shapes, or failing that from the result's and one operand's."""
    sizes = matmul_sizes(left, right)
    batch, m, n, k = sizes
    if left and right:
        leading = broadcast_shapes(left[:-2], right[:-2])
        if len(left) > 2 and len(right) == 2:  # one weight for all the batch: one tall product
            sizes = (1, times(batch, m), n, k)
        flops = matmul_flops(*sizes)
        if leading is not None and (flops is not None or elements(result) is None):
            columns = right[-1:] if len(right) > 1 else ()
            return Product([(*leading, *left[-2:-1], *columns)], flops, 0, sizes)
    elif left:
        k = left[-1]
    elif right:
        k = right[-2] if len(right) > 1 else right[0]
    return Product([result], times(2, elements(result), k))


def _linear(args: Arguments, result: Shape | None) -> Product:
    weight = args[1].shape
    found = _matmul(args[0].shape, weight and weight[::-1], result)
    has_bias = len(args) > 2 and args[2].form == "tensor"
    return found._replace(other_flops=elements(found.shapes[0]) if has_bias else 0)


def _compiled_linear(name: str, args: Arguments, result: Shape | None) -> Product:
    """MKL's has packed weights before the plain ones, and oneDNN's binary form an addend."""
    has_another_tensor = name == "_mkl_linear" or len(args) == 5
    return _linear([args[0], *args[2:]] if has_another_tensor else args, result)


def _grouped(args: Arguments) -> Product:
    """An operand with two axes is divided among the groups, so each part meets one matrix."""
    left, right = known(args[0].shape), known(args[1].shape)
    if len(left) == len(right) == 3:
        return _matmul(left, right, None)
    sizes = (1, left[-2], right[-1], left[-1])
    shape: Shape = (left[-2], right[-1])
    if len(left) == len(right):  # the depth is divided, and each group has a result
        offsets = next(arg for arg in args[2:] if arg.dtype == "int32")
        shape = (offsets.size, *shape)
    return Product([shape], matmul_flops(*sizes), 0, sizes)


def _with_addend(name: str, args: Arguments, result: Shape | None) -> Product:
    sums_the_batch = name == "addbmm"
    found = _matmul(args[1].shape, args[2].shape, None if sums_the_batch else result)
    shape = found.shapes[0]
    if shape and sums_the_batch:
        shape = shape[1:]
    return found._replace(shapes=[shape], other_flops=elements(shape))


def _without_axes(shape: Shape, axes: list[int]) -> list[int | None]:
    dropped = {axis % len(shape) for axis in axes}
    return [size for axis, size in enumerate(shape) if axis not in dropped]


def _tensordot(name: str, args: Arguments) -> Product:
    left, right = args[0].shape or (), args[1].shape or ()
    left_axes = right_axes = [-1]
    if name == "tensordot":
        left_axes, right_axes = all_known(args[2].integers), all_known(args[3].integers)
    rows, columns = _without_axes(left, left_axes), _without_axes(right, right_axes)
    sizes = (1, elements(rows), elements(columns), elements([left[axis] for axis in left_axes]))
    return Product([(*rows, *columns)], matmul_flops(*sizes), 0, sizes)


def _causal_pairs(queries: int | None, keys: int | None) -> int | None:
    """The first query sees one key, and each further one sees one more."""
    if queries is None or keys is None:
        return None
    side = min(queries, keys)
    return side * (side + 1) // 2 + (queries - side) * keys


def _attention(name: str, args: Arguments) -> Product:
    """Two products forward; backward four, and a fifth that makes the scores again.

    Kernels skip what ``is_causal`` hides. A mask that is a tensor saves nothing.
    """
    backward = name.endswith("_backward")
    operands = args[1:4] if backward else args[:3]
    query, key, value = (known(operand.shape) for operand in operands)
    flag = _ATTENTION[name.removesuffix("_backward")][backward]
    is_causal = flag is not None and flag < len(args) and args[flag].constant
    pairs = (_causal_pairs if is_causal else times)(query[-2], key[-2])
    scores = times(*query[:-2], pairs)
    with_keys, with_values = times(2, scores, query[-1]), times(2, scores, value[-1])
    if backward:
        flops = total([times(3, with_keys), times(2, with_values)])
        return Product([query, key, value], flops, times(_FLOPS_PER_SCORE_BACKWARD, scores))
    flops = total([with_keys, with_values])
    return Product([(*query[:-1], value[-1])], flops, times(_FLOPS_PER_SCORE, scores))


def _layer(args: Arguments, *, encoder: bool) -> Product:
    """The fast paths of ``MultiheadAttention`` and ``TransformerEncoderLayer``: self-attention."""
    batch, length, width = known(args[0].shape)
    tokens = times(batch, length)
    heads = args[2 if encoder else 4].integer
    projections = times(8, width, width)
    attention = times(4, length, width)
    feed_forward = times(4, args[14].size) if encoder else 0
    softmax = times(_FLOPS_PER_SCORE, length, heads)
    biases_and_norms = times(24 if encoder else 4, width)
    return Product(
        shapes=[args[0].shape],
        matrix_flops=times(tokens, total([projections, attention, feed_forward])),
        other_flops=times(tokens, total([softmax, biases_and_norms])),
    )


def _recurrent(name: str, args: Arguments, result: Shape | None) -> Product:
    """Each weight matrix meets one vector for each step of each sequence."""
    source = args[0].shape
    if not source or (name in GATES and args[2].form != "sequence"):
        raise ValueError("not known")
    if name in GATES:
        weights = [known(weight.shape) for weight in tensors(args[2:3])]
        states = [state.shape for state in tensors(args[1:2])]
        directions = 2 if args[7].constant else 1
        width = times(states[0][-1], directions) if states[0] else None
    else:  # one layer of oneDNN's
        weights = [known(weight.shape) for weight in args[1:3]]
        states, width = [], weights[1][1]
    matrices = [shape for shape in weights if len(shape) == 2]
    steps = times(*source[:-1])
    if elements(result) is None:
        result = (*source[:-1], width or None)
    return Product(
        shapes=[result, *states],
        matrix_flops=times(2, steps, total(map(elements, matrices))),
        other_flops=times(_FLOPS_PER_GATE, steps, total(matrix[0] for matrix in matrices)),
    )


def _recurrent_gradient(args: Arguments) -> Product:
    forward = _recurrent("mkldnn_rnn_layer", args, None)
    shapes = [arg.shape for arg in args[:7]]
    return Product(shapes, times(2, forward.matrix_flops), times(2, forward.other_flops))


def product(name: str, args: Arguments, result: Shape | None = None) -> Product:
    """The product that ``name`` computes. ``result`` is its first result's declared shape."""
    if name in _PLAIN:
        return _matmul(args[0].shape, args[1].shape, result)
    if name in LINEAR:
        return _linear(args, result)
    if name in WITH_ADDEND:
        return _with_addend(name, args, result)
    if name in quantized.LINEAR:
        return quantized.linear(name, args, result)
    if name in _COMPILED_LINEAR:
        return _compiled_linear(name, args, result)
    if name in GROUPED:
        return _grouped(args)
    if name == "einsum":
        path = all_known(args[2].integers) if len(args) > 2 and args[2].form == "sequence" else []
        return einsum(str(args[0].constant), list(tensors(args[1:2])), path)
    if name in ("tensordot", "inner"):
        return _tensordot(name, args)
    if name in convolutions.CONVOLUTIONS:
        return convolutions.convolution(name, args, result)
    if name in convolutions.GRADIENTS:
        return convolutions.convolution_gradient(name, args)
    if name.removesuffix("_backward") in _ATTENTION:
        return _attention(name, args)
    if name in (_ATTENTION_LAYER, _ENCODER_LAYER):
        return _layer(args, encoder=name == _ENCODER_LAYER)
    if name in GATES or name == "mkldnn_rnn_layer":
        return _recurrent(name, args, result)
    if name == "mkldnn_rnn_layer_backward":
        return _recurrent_gradient(args)
    raise KeyError(name)
