"""The types that tracing leaves off a module's parameters, as far as their use tells them."""

from __future__ import annotations

from contextlib import suppress

from perfmodel.cost.aten import convolutions
from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.arguments import Arguments
from perfmodel.cost.aten.products import GATES, LINEAR, WITH_ADDEND, product_kind
from perfmodel.cost.formulas import Shape, Sizes
from perfmodel.cost.values import MISFIT, Value, known, tensors, times

_MAX_RECURRENT_WEIGHTS = 4096


def _complete(value: Value, shape: Sizes, like: Value) -> None:
    """Give an untyped tensor the shape that its use implies, and the element type of ``like``."""
    if value.form == "tensor" and value.shape is None:
        value.shape, value.dtype = tuple(shape), value.dtype or like.dtype


def _type_recurrent_weights(name: str, args: Arguments) -> None:
    """Each layer and direction has two matrices, and perhaps two biases."""
    source, weights = args[0], args[2]
    states = [state.shape for state in tensors(args[1:2])]
    state = known(states[0])
    directions = 2 if args[7].constant else 1
    per_direction = 4 if args[3].constant else 2
    count = known(times(state[0], per_direction))
    has_projection = len(set(states)) > 1
    if weights.items is None and 0 < count <= _MAX_RECURRENT_WEIGHTS and not has_projection:
        weights.items = tuple(Value() for _ in range(count))  # frozen, they print as [<Tensors>]
    if not weights.items or len(weights.items) != count:
        return
    hidden = state[-1]
    rows = times(GATES[name], hidden)
    for position, weight in enumerate(weights.items):
        is_first_layer = position < directions * per_direction
        width = known(source.shape)[-1] if is_first_layer else times(directions, hidden)
        shapes = [(rows, width), (rows, hidden), (rows,), (rows,)]
        _complete(weight, shapes[position % per_direction], source)


def _window(before: int, after: int, axis: convolutions.Axis, *, transposed: bool) -> int | None:
    """The window that turns one size into the other. None if the stride leaves several."""
    if transposed:
        longest = after + 2 * axis.padding - (before - 1) * axis.stride - axis.output_padding
        shortest = longest
    else:
        longest = before + 2 * axis.padding - (after - 1) * axis.stride
        shortest = max(1, longest - axis.stride + 1)
    fewest_taps = -((1 - shortest) // axis.dilation) + 1
    most_taps = (longest - 1) // axis.dilation + 1
    return most_taps if fewest_taps == most_taps else None


def _type_convolution_weights(name: str, args: Arguments, result: Shape) -> None:
    source = known(args[0].shape)
    rank = int(name[-2]) if name[-2].isdigit() else len(result) - 2
    transposed = convolutions.is_transposed(name, args)
    window: list[int | None] = [None] * rank
    for position, axis in enumerate(convolutions.spatial_axes(name, args, rank)):
        before, after = known(source[position - rank]), known(result[position - rank])
        window[position] = _window(before, after, axis, transposed=transposed)
    channels_in, channels_out = source[-rank - 1], result[-rank - 1]
    whole, grouped = (channels_in, channels_out) if transposed else (channels_out, channels_in)
    groups = known(convolutions.group_count(name, args))
    _complete(args[1], (whole, known(grouped) // groups, *window), args[0])
    bias = convolutions.CONVOLUTIONS[name].bias
    if bias is not None:
        _complete(args[bias], (channels_out,), args[0])


def _type_product_weights(name: str, args: Arguments, result: Shape | None) -> None:
    """Type the weights from the operator's input and result, where those leave one possibility."""
    first = 1 if name in WITH_ADDEND else 0
    source = args[first]
    if source.shape and name in GATES:
        _type_recurrent_weights(name, args)
    if not source.shape or not result:
        return
    keeps_rank = len(source.shape) == len(result)
    if name in LINEAR and keeps_rank:
        _complete(args[1], (result[-1], source.shape[-1]), source)
        _complete(args[2], result[-1:], source)
    elif name in ("mm", "addmm", "matmul") and keeps_rank:
        _complete(args[first + 1], (source.shape[-1], result[-1]), source)
        _complete(args[0], result[-1:], source)
    elif name in convolutions.CONVOLUTIONS and args[1].shape is None:
        _type_convolution_weights(name, args, result)


def type_weights(name: str, args: Arguments, results: Arguments) -> None:
    """Fill in the types that tracing leaves off a module's parameters, where this use tells."""
    with suppress(*MISFIT):
        source = args[0]
        if product_kind(name):
            _type_product_weights(name, args, results[0].shape)
        elif name in ("layer_norm", "native_layer_norm", "rms_norm") and args[1].integers:
            for weight in args[2:4]:
                _complete(weight, args[1].integers, source)
        elif (name in ops.BATCH_NORMS or name == "group_norm") and source.shape:
            for weight in args[1:5]:
                _complete(weight, source.shape[1:2], source)
        elif name == "embedding" and results[0].shape:
            _complete(source, (None, results[0].shape[-1]), results[0])
