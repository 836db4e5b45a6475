# mypy: disable-error-code="operator, index, arg-type, union-attr, misc, call-overload"
"""The shape that an XLA operator gives, for IR with dynamic dimensions.

The rules compute with sizes as if all were known. One that meets an unknown raises, and the result stays unknown.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from perfmodel.cost.formulas import Shape, broadcast_shapes, elements, total
from perfmodel.cost.values import MISFIT, Value, names
from perfmodel.cost.xla.costs import ELEMENTWISE, Attributes

_SAME_SHAPE = names("""convert copy reverse sort scatter dynamic_update_slice select_and_scatter cholesky all_reduce
    batch_norm_inference batch_norm_training batch_norm_grad bitcast_convert constant_like""")


def _windows(sizes: Sequence[Any], window: Sequence[Any], attributes: Attributes) -> list[int]:
    def given(key: str, axis: int, default: int) -> int:
        return attributes[key][axis] if attributes.get(key) else default

    counts = []
    for axis, size in enumerate(sizes):
        padded = (
            (size - 1) * given("lhs_dilate", axis, 1)
            + 1
            + given("pad", 2 * axis, 0)
            + given("pad", 2 * axis + 1, 0)
        )
        counts.append(
            (padded - (window[axis] - 1) * given("rhs_dilate", axis, 1) - 1)
            // given("stride", axis, 1)
            + 1
        )
    return counts


def _convolved(source: Shape, kernel: Shape, attributes: Attributes) -> list[int | None]:
    ours, theirs, made = attributes["labels"]
    spatial = [str(axis) for axis in range(len(ours) - 2)]
    counts = _windows(
        [source[ours.index(a)] for a in spatial],
        [kernel[theirs.index(a)] for a in spatial],
        attributes,
    )
    sizes = dict(zip(spatial, counts, strict=True))
    sizes["b"] = source[ours.index("b")] // attributes.get("batch_group_count", [1])[0]
    return [kernel[theirs.index("o")] if label == "f" else sizes[label] for label in made]


def _shape(name: str, args: Sequence[Value], declared: Shape | None, attributes: Attributes) -> Any:
    if name in ELEMENTWISE:
        return broadcast_shapes(*(arg.shape for arg in args))
    if name in ("dynamic_broadcast", "dynamic_reshape", "dynamic_iota"):
        return [size for arg in args[name != "dynamic_iota" :] for size in arg.integers]
    source = args[0].shape
    if name in _SAME_SHAPE:
        return source
    axes = attributes.get("dimensions", [])
    match name:
        case "broadcast":
            return [
                source[axes.index(axis)] if axis in axes else None for axis in range(len(declared))
            ]
        case "reshape" if declared.count(None) == 1:
            return [
                elements(source) // elements([size for size in declared if size is not None])
            ] * len(declared)
        case "transpose":
            return [source[axis] for axis in axes]
        case "reduce":
            return [size for axis, size in enumerate(source) if axis not in axes]
        case "concatenate":
            joined = total(arg.shape[axes[0]] for arg in args)
            return [joined if axis == axes[0] else size for axis, size in enumerate(source)]
        case "dot":
            right, batch = args[1].shape, attributes.get("lhs_batch", [])
            ours = batch + [axis % len(source) for axis in attributes["lhs_contracting"]]
            theirs = attributes.get("rhs_batch", []) + attributes["rhs_contracting"]
            rows = [size for axis, size in enumerate(source) if axis not in ours]
            return [
                *(source[a] for a in batch),
                *rows,
                *(size for a, size in enumerate(right) if a not in theirs),
            ]
        case "convolution" if len(args) == 2:
            return _convolved(source, args[1].shape, attributes)
        case "reduce_window":
            return _windows(source, attributes["size"], attributes)
        case "real_dynamic_slice":
            return [
                len(range(*bounds))
                for bounds in zip(*(arg.integers for arg in args[1:]), strict=True)
            ]
        case "pad" | "dynamic_pad":
            given = [arg.integers for arg in args[2:]] or [
                attributes[key] for key in ("low", "high", "interior")
            ]
            amounts = zip(source, *given, strict=True)
            return [
                size + low + high + (size - 1) * between for size, low, high, between in amounts
            ]
        case "gather" | "dynamic_gather":
            offsets, vector = (
                attributes.get("offset_dims", []),
                attributes.get("index_vector_dim", [0])[0],
            )
            batch = [size for axis, size in enumerate(args[1].shape) if axis != vector]
            return [None if axis in offsets else batch.pop(0) for axis in range(len(declared))]
    return None


def xla_shape(
    name: str, args: Sequence[Value], declared: Shape | None, attributes: Attributes
) -> Shape | None:
    """The shape of each result, as far as the arguments tell it."""
    try:
        shape = _shape(name, args, declared, attributes)
    except (*MISFIT, AttributeError):
        return None
    return (
        None
        if shape is None
        else tuple(None if size is None or size < 0 else size for size in shape)
    )
