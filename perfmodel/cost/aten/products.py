"""PyTorch's matrix products, convolutions, attention and recurrent layers: the shapes they give and their FLOPs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.cost.formulas import (
    Shape,
    broadcast_shapes,
    elements,
    matmul_flops,
    matmul_sizes,
    total,
)
from perfmodel.cost.values import NO_SIZES, ProductSizes, Value, names, tensors, times

Arguments = Sequence[Value]


class Product(NamedTuple):
    """What a product gives, its matrix FLOPs, and the other FLOPs that come with it."""

    shapes: list[Shape | None]
    matrix_flops: int | None
    other_flops: int | None = 0
    sizes: ProductSizes = NO_SIZES


class _Convolution(NamedTuple):
    """Where an operator has each of these among its arguments."""

    bias: int | None
    stride: int
    padding: int
    dilation: int | None = None
    groups: int | None = None
    transposed: int | bool = False
    output_padding: int | None = None


_PLAIN = names("mm bmm matmul linalg_matmul mv dot vdot _int_mm _scaled_mm")
WITH_ADDEND = names("addmm baddbmm addbmm addmv _addmm_activation")
LINEAR = names("linear mkldnn_linear")
CONVOLUTIONS = {
    **dict.fromkeys(names("conv1d conv2d conv3d _convolution_mode"), _Convolution(2, 3, 4, 5, 6)),
    **dict.fromkeys(
        names("cudnn_convolution_relu miopen_convolution_relu"), _Convolution(2, 3, 4, 5, 6)
    ),
    **dict.fromkeys(
        names("convolution _convolution convolution_overrideable"),
        _Convolution(2, 3, 4, 5, 8, 6, 7),
    ),
    **dict.fromkeys(
        [f"conv_transpose{rank}d" for rank in "123"], _Convolution(2, 3, 4, 7, 6, True, 5)
    ),
    **dict.fromkeys(
        names("mkldnn_convolution miopen_convolution _mps_convolution"), _Convolution(2, 4, 3, 5, 6)
    ),
    **dict.fromkeys(
        names("thnn_conv2d _slow_conv2d_forward slow_conv3d slow_conv3d_forward"),
        _Convolution(3, 4, 5),
    ),
    **dict.fromkeys(
        names("slow_conv_dilated2d slow_conv_dilated3d _conv_depthwise2d"), _Convolution(3, 4, 5, 6)
    ),
    **dict.fromkeys(
        names("slow_conv_transpose2d slow_conv_transpose3d"),
        _Convolution(3, 4, 5, 7, None, True, 6),
    ),
    "cudnn_convolution": _Convolution(None, 3, 2, 4, 5),
    "_nnpack_spatial_convolution": _Convolution(2, 4, 3),
}
_CONVOLUTION_GRADIENTS = names(
    "convolution_backward convolution_backward_overrideable _slow_conv2d_backward"
)
_ATTENTION = names("""scaled_dot_product_attention _scaled_dot_product_attention_math
    _scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu
    _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention
    _scaled_dot_product_fused_attention_overrideable""")
_LAYERS = ("_native_multi_head_attention", "_transformer_encoder_layer_fwd")
GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def product_kind(name: str) -> str | None:
    """The kind of a matrix operator, also of one whose cost no rule gives. None for any other operator."""
    if (
        name in _PLAIN
        or name in WITH_ADDEND
        or name in LINEAR
        or name in ("einsum", "tensordot", "inner")
    ):
        return "matmul"
    if "convolution" in name or any(f"conv{end}" in name for end in ("1d", "2d", "3d", "_")):
        return "convolution"
    if "attention" in name or name in _LAYERS:
        return "attention"
    return "recurrent" if name in GATES or "_rnn" in name else None


def per_axis(value: Value, rank: int) -> list[int]:
    """A stride, padding or window size for each spatial axis."""
    given = value.integers
    if not given or None in given or len(given) not in (1, rank):
        raise ValueError("not known")
    return [int(size or 0) for size in given] * (rank // len(given))


def _matmul(left: Shape | None, right: Shape | None, result: Shape | None) -> Product:
    batch, m, n, k = sizes = matmul_sizes(left, right)
    if left and right and (lead := broadcast_shapes(left[:-2], right[:-2])) is not None:
        if len(left) > 2 and len(right) == 2:  # one weight for all the batch: a single tall product
            sizes = (1, times(batch, m), n, k)
        shape = (*lead, *left[-2:-1], *(right[-1:] if len(right) > 1 else ()))
        if (flops := matmul_flops(*sizes)) is not None or elements(result) is None:
            return Product([shape], flops, 0, sizes)
    if not (left and right):
        k = left[-1] if left else right[-min(2, len(right))] if right else None
    return Product([result], times(2, elements(result), k))


def _einsum(equation: str, operands: list[Value]) -> Product:
    """Contract from left to right, as PyTorch does when it is given no path."""
    sources, arrow, target = equation.replace(" ", "").partition("->")
    sizes: dict[str, int | None] = {}
    terms = []
    for source, operand in zip(sources.split(","), operands, strict=True):
        before, dots, after = source.partition("...")
        shape = operand.shape or ()
        hidden = len(shape) - len(before) - len(after) if dots else 0
        labels = [*before, *(f".{axis:02}" for axis in range(hidden, 0, -1)), *after]
        for label, size in zip(labels, shape, strict=True):
            sizes[label] = size if sizes.get(label) in (None, 1) else sizes[label]
        terms.append({label for label, size in zip(labels, shape, strict=True) if size != 1})
    if not arrow:
        target = "..." + "".join(sorted(label for label in sizes if sources.count(label) == 1))
    before, dots, after = target.partition("...")
    kept = [
        *before,
        *sorted((label for label in sizes if dots and label[0] == "."), reverse=True),
        *after,
    ]

    def count(labels: set[str]) -> int | None:
        return elements([sizes[label] for label in labels])

    matrix: list[int | None] = []
    other: list[int | None] = []
    held = terms[0]
    for position, term in enumerate(terms[1:], 2):
        needed = set(kept).union(*terms[position:])
        other += [
            count(side) for side, rest in ((held, term), (term, held)) if side - rest - needed
        ]
        summed, held = (held & term) - needed, (held | term) & needed
        if summed:
            matrix.append(times(2, count(held | summed)))
        else:
            other.append(count(held))
    if len(terms) == 1 and held - set(kept):
        other.append(count(held))
    return Product([tuple(sizes[label] for label in kept)], total(matrix), total(other))


def geometry(
    name: str, args: Arguments, rank: int
) -> tuple[bool, list[tuple[int, int, int, int]] | None]:
    """Whether it is transposed; and each axis's stride, padding, dilation and output padding (None: ``same``)."""
    where = CONVOLUTIONS[name]
    transposed = (
        where.transposed if isinstance(where.transposed, bool) else args[where.transposed].constant
    )
    if transposed is None:
        raise ValueError("not known")
    if (mode := args[where.padding].constant) == "same":
        return False, None
    axes = zip(
        per_axis(args[where.stride], rank),
        [0] * rank if mode == "valid" else per_axis(args[where.padding], rank),
        per_axis(args[where.dilation], rank) if where.dilation else [1] * rank,
        per_axis(args[where.output_padding], rank)
        if transposed and where.output_padding
        else [0] * rank,
        strict=True,
    )
    return bool(transposed), list(axes)


def _convolution(name: str, args: Arguments, result: Shape | None) -> Product:
    source, weight = args[0].shape, args[1].shape
    if source is None or weight is None:
        raise ValueError("not known")
    rank, where = len(weight) - 2, CONVOLUTIONS[name]
    transposed, axes = geometry(name, args, rank)
    if elements(result) is None:
        spatial = list(source[-rank:])
        for axis, (stride, padding, dilation, extra) in enumerate(axes or ()):
            size, reach = spatial[axis], dilation * (weight[2 + axis] - 1) + 1  # type: ignore[operator]
            if size is not None and transposed:
                spatial[axis] = (size - 1) * stride - 2 * padding + reach + extra
            elif size is not None:
                spatial[axis] = (size + 2 * padding - reach) // stride + 1
        channels = (
            times(weight[1], args[where.groups].integer if where.groups else 1)
            if transposed
            else weight[0]
        )
        result = (*source[: -rank - 1], channels, *spatial)
    biased = where.bias is not None and args[where.bias].form == "tensor"
    flops = times(2, elements(source if transposed else result), *weight[1:])
    return Product([result], flops, elements(result) if biased else 0)


def _convolution_gradient(name: str, args: Arguments) -> Product:
    gradient, source, weight = args[:3]
    wanted = args[-1].integers
    transposed = False if name == "_slow_conv2d_backward" else args[-4].constant
    if not wanted or None in wanted or transposed is None or weight.shape is None:
        raise ValueError("not known")
    forward = times(2, (source if transposed else gradient).size, *weight.shape[1:])
    shapes = [source.shape, weight.shape, gradient.shape and gradient.shape[1:2]]
    made = [shape if want else (0,) for shape, want in zip(shapes, wanted, strict=True)]
    return Product(
        made, times(forward, bool(wanted[0]) + bool(wanted[1])), gradient.size if wanted[2] else 0
    )


def _attention(args: Arguments, *, backward: bool) -> Product:
    """Two products forward. Backward there are four, and a fifth that makes the scores again. A mask saves none."""
    query, key, value = (arg.shape for arg in args[backward : backward + 3])
    if not (query and key and value):
        raise ValueError("not known")
    scores = times(*query[:-1], key[-2])
    with_keys, with_values = times(2, scores, query[-1]), times(2, scores, value[-1])
    if backward:
        return Product(
            [query, key, value],
            total([times(3, with_keys), times(2, with_values)]),
            times(9, scores),
        )
    return Product([(*query[:-1], value[-1])], total([with_keys, with_values]), times(6, scores))


def _layer(args: Arguments, *, encoder: bool) -> Product:
    """The fast paths of ``MultiheadAttention`` and ``TransformerEncoderLayer``, which attend within one sequence."""
    batch, length, width = args[0].shape or ()
    tokens, heads = times(batch, length), args[2 if encoder else 4].integer
    inner = times(4, args[14].size) if encoder else 0
    flops = times(tokens, total([times(8, width, width), times(4, length, width), inner]))
    return Product(
        [args[0].shape],
        flops,
        total([times(6, tokens, length, heads), times(24 if encoder else 4, tokens, width)]),
    )


def _recurrent(name: str, args: Arguments, result: Shape | None) -> Product:
    """Each weight matrix meets one vector for each step of each sequence."""
    source = args[0].shape
    if not source or (name != "mkldnn_rnn_layer" and args[2].form != "sequence"):
        raise ValueError("not known")
    steps = times(*source[:-1])
    if name == "mkldnn_rnn_layer":
        weights, width = list(args[1:3]), args[2].shape and args[2].shape[1]
    else:
        weights = [*tensors(args[2:3])]
        state = next(tensors(args[1:2])).shape
        width = times(state[-1], 2 if args[7].constant else 1) if state else None
    if any(weight.shape is None for weight in weights):
        raise ValueError("not known")
    matrices = [weight.shape for weight in weights if weight.shape and len(weight.shape) == 2]
    gates = total(matrix[0] for matrix in matrices)
    shape = result if elements(result) is not None else (*source[:-1], width or None)
    states = [state.shape for state in tensors(args[1:2])] if name in GATES else []
    return Product(
        [shape, *states], times(2, steps, total(map(elements, matrices))), times(3, steps, gates)
    )


def product(name: str, args: Arguments, result: Shape | None = None) -> Product:
    """The product that ``name`` computes. ``result`` is its first result's shape, as far as that is declared."""
    if name in _PLAIN:
        return _matmul(args[0].shape, args[1].shape, result)
    if name in WITH_ADDEND or name in LINEAR:
        if name in LINEAR:
            found = _matmul(args[0].shape, args[1].shape and args[1].shape[::-1], result)
        else:
            found = _matmul(args[1].shape, args[2].shape, None if name == "addbmm" else result)
        shape = found.shapes[0] and found.shapes[0][name == "addbmm" :]
        biased = name in WITH_ADDEND or (len(args) > 2 and args[2].form == "tensor")
        return found._replace(shapes=[shape], other_flops=elements(shape) if biased else 0)
    if name == "einsum":
        return _einsum(str(args[0].constant), [*tensors(args[1:2])])
    if name in ("tensordot", "inner"):
        left, right = args[0].shape or (), args[1].shape or ()
        axes = [[-1], [-1]] if name == "inner" else [arg.integers for arg in args[2:4]]
        ours, theirs = (
            [axis % len(side) for axis in given]
            for given, side in zip(axes, (left, right), strict=True)
        )  # type: ignore[operator, union-attr]
        rows, columns = (
            [s for a, s in enumerate(side) if a not in gone]
            for side, gone in [(left, ours), (right, theirs)]
        )
        sizes = (1, elements(rows), elements(columns), elements([left[axis] for axis in ours]))
        return Product([(*rows, *columns)], matmul_flops(*sizes), 0, sizes)
    if name in CONVOLUTIONS:
        return _convolution(name, args, result)
    if name in _CONVOLUTION_GRADIENTS:
        return _convolution_gradient(name, args)
    if name.removesuffix("_backward") in _ATTENTION:
        return _attention(args, backward=name.endswith("_backward"))
    if name in _LAYERS:
        return _layer(args, encoder=name == _LAYERS[1])
    if name in GATES or name == "mkldnn_rnn_layer":
        return _recurrent(name, args, result)
    if name == "mkldnn_rnn_layer_backward":
        forward = _recurrent("mkldnn_rnn_layer", args, None)
        return Product(
            [arg.shape for arg in args[:7]],
            times(2, forward.matrix_flops),
            times(2, forward.other_flops),
        )
    raise KeyError(name)
