"""PyTorch's convolutions and their gradients: the shapes they give and their FLOPs."""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.cost.aten.arguments import Arguments, Product, per_axis
from perfmodel.cost.formulas import Shape, elements
from perfmodel.cost.values import all_known, known, names, times


class Positions(NamedTuple):
    """Where an operator has each of these among its arguments. None if it has no such argument."""

    bias: int | None
    stride: int
    padding: int
    dilation: int | None = None
    groups: int | None = None
    transposed: int | None = None
    output_padding: int | None = None


class Axis(NamedTuple):
    """How a window moves along one spatial axis."""

    stride: int
    padding: int
    dilation: int
    output_padding: int


_POSITIONS = {
    "conv1d conv2d conv3d _convolution_mode cudnn_convolution_relu miopen_convolution_relu": (
        Positions(bias=2, stride=3, padding=4, dilation=5, groups=6)
    ),
    "convolution _convolution convolution_overrideable": (
        Positions(bias=2, stride=3, padding=4, dilation=5, transposed=6, output_padding=7, groups=8)
    ),
    "conv_transpose1d conv_transpose2d conv_transpose3d": (
        Positions(bias=2, stride=3, padding=4, output_padding=5, groups=6, dilation=7)
    ),
    "mkldnn_convolution _convolution_pointwise miopen_convolution _mps_convolution": (
        Positions(bias=2, padding=3, stride=4, dilation=5, groups=6)
    ),
    "thnn_conv2d _slow_conv2d_forward slow_conv3d slow_conv3d_forward": (
        Positions(bias=3, stride=4, padding=5)
    ),
    "slow_conv_dilated2d slow_conv_dilated3d _conv_depthwise2d": (
        Positions(bias=3, stride=4, padding=5, dilation=6)
    ),
    "slow_conv_transpose2d slow_conv_transpose3d": (
        Positions(bias=3, stride=4, padding=5, output_padding=6, dilation=7)
    ),
    "cudnn_convolution": Positions(bias=None, padding=2, stride=3, dilation=4, groups=5),
    "_nnpack_spatial_convolution": Positions(bias=2, padding=3, stride=4),
}
CONVOLUTIONS = {name: where for group, where in _POSITIONS.items() for name in group.split()}
GRADIENTS = names("convolution_backward convolution_backward_overrideable _slow_conv2d_backward")


def is_transposed(name: str, args: Arguments) -> bool:
    """Whether each input spreads over a window of the output."""
    position = CONVOLUTIONS[name].transposed
    return "transpose" in name if position is None else bool(known(args[position].constant))


def group_count(name: str, args: Arguments) -> int | None:
    """Into how many groups the channels are divided."""
    position = CONVOLUTIONS[name].groups
    return args[position].integer if position else 1


def spatial_axes(name: str, args: Arguments, rank: int) -> list[Axis]:
    """Each spatial axis. There are none for the padding ``same``, which keeps the sizes."""
    where = CONVOLUTIONS[name]
    mode = args[where.padding].constant
    if mode == "same":
        return []
    strides = per_axis(args[where.stride], rank)
    paddings = [0] * rank if mode == "valid" else per_axis(args[where.padding], rank)
    dilations = per_axis(args[where.dilation], rank) if where.dilation else [1] * rank
    extras = [0] * rank
    if where.output_padding and is_transposed(name, args):
        extras = per_axis(args[where.output_padding], rank)
    return list(map(Axis, strides, paddings, dilations, extras))


def _has_addend_first(name: str, args: Arguments) -> bool:
    """The binary forms of oneDNN's fused convolution have another tensor before the weights."""
    return name == "_convolution_pointwise" and args[3].form != "sequence"


def _result_shape(name: str, args: Arguments) -> Shape:
    source, weight = known(args[0].shape), known(args[1].shape)
    rank = len(weight) - 2
    transposed = is_transposed(name, args)
    spatial = list(source[-rank:])
    for position, axis in enumerate(spatial_axes(name, args, rank)):
        size = spatial[position]
        reach = axis.dilation * (known(weight[2 + position]) - 1) + 1
        if size is None:
            continue
        if transposed:
            spread = (size - 1) * axis.stride + reach
            spatial[position] = spread - 2 * axis.padding + axis.output_padding
        else:
            spatial[position] = (size + 2 * axis.padding - reach) // axis.stride + 1
    channels = times(weight[1], group_count(name, args)) if transposed else weight[0]
    return (*source[: -rank - 1], channels, *spatial)


def convolution(name: str, args: Arguments, result: Shape | None) -> Product:
    """Each output (if transposed, each input) meets one filter."""
    if _has_addend_first(name, args):
        args = [args[0], *args[2:]]
    source, weight = known(args[0].shape), known(args[1].shape)
    if elements(result) is None:
        result = _result_shape(name, args)
    positions = elements(source if is_transposed(name, args) else result)
    bias = CONVOLUTIONS[name].bias
    has_bias = bias is not None and args[bias].form == "tensor"
    return Product([result], times(2, positions, *weight[1:]), elements(result) if has_bias else 0)


def convolution_gradient(name: str, args: Arguments) -> Product:
    """The gradients of the input and of the weights each cost as much as the convolution."""
    gradient, source, weight = args[:3]
    wanted = all_known(args[-1].integers)
    of_source, of_weight, of_bias = wanted
    transposed = name != "_slow_conv2d_backward" and known(args[-4].constant)
    positions = source.size if transposed else gradient.size
    forward = times(2, positions, *known(weight.shape)[1:])
    shapes = [source.shape, weight.shape, gradient.shape and gradient.shape[1:2]]
    return Product(
        shapes=[shape if want else (0,) for shape, want in zip(shapes, wanted, strict=True)],
        matrix_flops=times(forward, bool(of_source) + bool(of_weight)),
        other_flops=gradient.size if of_bias else 0,
    )
