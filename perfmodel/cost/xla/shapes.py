"""The shape that an XLA operator gives, for IR with dynamic dimensions.

A rule that needs a size which is unknown raises, and the result then stays unknown.
"""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.cost.formulas import Shape, Sizes, broadcast_shapes, elements, total
from perfmodel.cost.values import MISFIT, Value, all_known, known, names
from perfmodel.cost.xla.costs import ELEMENTWISE, Attributes, free_sizes

_SAME_SHAPE = names("""
    convert copy reverse sort scatter dynamic_update_slice select_and_scatter cholesky all_reduce
    batch_norm_inference batch_norm_training batch_norm_grad bitcast_convert constant_like
""")


def _window_counts(sizes: Sizes, window: Sizes, attributes: Attributes) -> list[int | None]:
    """How many places a window takes along each axis."""

    def given(key: str, position: int, default: int) -> int:
        return attributes[key][position] if attributes.get(key) else default

    counts: list[int | None] = []
    for axis, size in enumerate(all_known(sizes)):
        dilated = (size - 1) * given("lhs_dilate", axis, 1) + 1
        padded = dilated + given("pad", 2 * axis, 0) + given("pad", 2 * axis + 1, 0)
        reach = (known(window[axis]) - 1) * given("rhs_dilate", axis, 1) + 1
        counts.append((padded - reach) // given("stride", axis, 1) + 1)
    return counts


def _convolved(source: Shape, kernel: Shape, attributes: Attributes) -> Sizes:
    source_labels, kernel_labels, result_labels = attributes["labels"]
    spatial = [str(axis) for axis in range(len(source_labels) - 2)]
    counts = _window_counts(
        [source[source_labels.index(label)] for label in spatial],
        [kernel[kernel_labels.index(label)] for label in spatial],
        attributes,
    )
    sizes = dict(zip(spatial, counts, strict=True))
    batch_groups = attributes.get("batch_group_count", [1])[0]
    sizes["b"] = known(source[source_labels.index("b")]) // batch_groups
    sizes["f"] = kernel[kernel_labels.index("o")]
    return [sizes[label] for label in result_labels]


def _dot(left: Shape, right: Shape, attributes: Attributes) -> Sizes:
    batch = [left[axis] for axis in attributes.get("lhs_batch", [])]
    return batch + free_sizes(left, "lhs", attributes) + free_sizes(right, "rhs", attributes)


def _padded(source: Shape, args: Sequence[Value], attributes: Attributes) -> Sizes:
    amounts = [all_known(arg.integers) for arg in args[2:]]
    if not amounts:
        amounts = [attributes[key] for key in ("low", "high", "interior")]
    axes = zip(all_known(source), *amounts, strict=True)
    return [size + low + high + (size - 1) * between for size, low, high, between in axes]


def _gathered(indices: Shape, rank: int, attributes: Attributes) -> Sizes:
    """The axes that come from the indices. Those of the slices are always declared."""
    offsets = attributes.get("offset_dims", [])
    index_axis = attributes.get("index_vector_dim", [0])[0]
    batch = [size for axis, size in enumerate(indices) if axis != index_axis]
    return [None if axis in offsets else batch.pop(0) for axis in range(rank)]


def _shape(
    name: str, args: Sequence[Value], declared: Shape | None, attributes: Attributes
) -> Sizes | None:
    if name in ELEMENTWISE:
        return broadcast_shapes(*(arg.shape for arg in args))
    if name in ("dynamic_broadcast", "dynamic_reshape", "dynamic_iota"):
        stated = args if name == "dynamic_iota" else args[1:]
        return [size for arg in stated for size in known(arg.integers)]
    if name == "real_dynamic_slice":
        bounds = zip(*(all_known(arg.integers) for arg in args[1:]), strict=True)
        return [len(range(*axis)) for axis in bounds]
    if name in ("gather", "dynamic_gather"):
        return _gathered(known(args[1].shape), len(known(declared)), attributes)
    source = known(args[0].shape)
    if name in _SAME_SHAPE:
        return source
    axes = attributes.get("dimensions", [])
    match name:
        case "broadcast":
            rank = len(known(declared))
            return [source[axes.index(axis)] if axis in axes else None for axis in range(rank)]
        case "reshape" if declared and declared.count(None) == 1:
            others = elements([size for size in declared if size is not None])
            rest = known(elements(source)) // known(others)
            return [rest if size is None else size for size in declared]
        case "transpose":
            return [source[axis] for axis in axes]
        case "reduce":
            return [size for axis, size in enumerate(source) if axis not in axes]
        case "concatenate":
            joined = total(known(arg.shape)[axes[0]] for arg in args)
            return [joined if axis == axes[0] else size for axis, size in enumerate(source)]
        case "dot":
            return _dot(source, known(args[1].shape), attributes)
        case "convolution" if len(args) == 2:
            return _convolved(source, known(args[1].shape), attributes)
        case "reduce_window":
            return _window_counts(source, attributes["size"], attributes)
        case "pad" | "dynamic_pad":
            return _padded(source, args, attributes)
    return None


def xla_shape(
    name: str, args: Sequence[Value], declared: Shape | None, attributes: Attributes
) -> Shape | None:
    """The shape of each result, as far as the arguments tell it."""
    try:
        shape = known(_shape(name, args, declared, attributes))
    except MISFIT:
        return None
    return tuple(None if size is None or size < 0 else size for size in shape)
