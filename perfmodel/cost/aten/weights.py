"""The types that tracing leaves off a module's parameters, as far as the operators that use them tell."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.products import (
    CONVOLUTIONS,
    GATES,
    LINEAR,
    WITH_ADDEND,
    Arguments,
    geometry,
    product_kind,
)
from perfmodel.cost.formulas import Shape
from perfmodel.cost.values import MISFIT, Value, tensors, times


def _complete(value: Value, shape: Sequence[int | None], like: Value) -> None:
    """Give an untyped tensor the shape that its use implies, and the element type of ``like``."""
    if value.form == "tensor" and value.shape is None:
        value.shape, value.dtype = tuple(shape), value.dtype or like.dtype


def _infer_recurrent_weights(name: str, args: Arguments) -> None:
    source, state = args[0], next(tensors(args[1:2])).shape
    sides, each = 2 if args[7].constant else 1, 4 if args[3].constant else 2
    count = times(state[0], each) if state else None
    if (
        args[2].items is None
        and count
        and count <= 4096
        and len({one.shape for one in tensors(args[1:2])}) == 1
    ):
        args[2].items = tuple(
            Value() for _ in range(count)
        )  # a frozen module prints no more than [<Tensors>]
    if source.shape and state and args[2].items and len(args[2].items) == count:  # no projections
        rows = times(GATES[name], state[-1])
        for position, weight in enumerate(args[2].items):
            width = source.shape[-1] if position < sides * each else times(sides, state[-1])
            _complete(
                weight,
                [(rows, width), (rows, state[-1]), (rows,), (rows,)][position % each],
                source,
            )


def _infer_product_weights(name: str, args: Arguments, result: Shape | None) -> None:
    """Type a traced module's weights from the operator's input and result, where those leave one possibility."""
    source = args[name in WITH_ADDEND]
    if source.shape and name in GATES:
        _infer_recurrent_weights(name, args)
    if not source.shape or not result:
        return
    if name in LINEAR and len(source.shape) == len(result):
        _complete(args[1], (result[-1], source.shape[-1]), source)
        _complete(args[2], result[-1:], source)
    elif name in ("mm", "addmm", "matmul") and len(source.shape) == len(result):
        _complete(args[1 + (name == "addmm")], (source.shape[-1], result[-1]), source)
        _complete(args[0], result[-1:], source)
    elif name in CONVOLUTIONS and args[1].shape is None:
        where = CONVOLUTIONS[name]
        rank = int(name[-2]) if name[-2].isdigit() else len(result) - 2
        transposed, axes = geometry(name, args, rank)
        kernel: list[int | None] = [None] * rank
        for axis, (stride, padding, dilation, extra) in enumerate(axes or ()):
            before, after = int(source.shape[axis - rank]), int(result[axis - rank])  # type: ignore[arg-type]
            longest = before + 2 * padding - (after - 1) * stride
            if transposed:
                longest = after + 2 * padding - (before - 1) * stride - extra
            shortest = longest if transposed else max(1, longest - stride + 1)
            fewest, most = -((1 - shortest) // dilation) + 1, (longest - 1) // dilation + 1
            kernel[axis] = most if fewest == most else None
        groups = args[where.groups].integer if where.groups else 1
        first, second = (source.shape[-rank - 1], result[-rank - 1])[:: 1 if transposed else -1]
        _complete(args[1], (first, second // groups, *kernel), source)  # type: ignore[operator]
        if where.bias is not None:
            _complete(args[where.bias], (result[-rank - 1],), source)


def type_weights(name: str, args: Arguments, results: Arguments) -> None:
    """Fill in the types that tracing leaves off a module's parameters, where this use of them tells."""
    with suppress(*MISFIT, StopIteration):
        source = args[0]
        if product_kind(name):
            _infer_product_weights(name, args, results[0].shape)
        elif name in ("layer_norm", "native_layer_norm", "rms_norm") and (
            shape := args[1].integers
        ):
            for weight in args[2:4]:
                _complete(weight, shape, source)
        elif (name in ops.BATCH_NORMS or name == "group_norm") and source.shape:
            for weight in args[1:5]:
                _complete(weight, source.shape[1:2], source)
        elif name == "embedding" and results[0].shape:
            _complete(source, (None, results[0].shape[-1]), results[0])
