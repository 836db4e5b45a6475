"""Where a value's axes lie among the output's.

A fused kernel never moves data. Broadcasts, transpositions and reshapes are traced back from the
output to the inputs, which are then read through views with other strides.
"""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.cost.values import Value, names
from perfmodel.ir.graph import Node

Axes = tuple[int | None, ...] | None
"""For each axis of a value, the output's axis counted from the end.

An entry is None for an axis of length 1 that lies nowhere. None for the whole says that the axes
line up from the right, as in NumPy.
"""

BROADCASTS = names("broadcast dynamic_broadcast")
TRANSPOSITIONS = names("transpose permute t T numpy_T mT swapaxes swapdims")
RESHAPES = names(
    "reshape dynamic_reshape bitcast view _unsafe_view squeeze unsqueeze flatten unflatten"
)
MOVES = BROADCASTS | TRANSPOSITIONS | RESHAPES


def _tidy(axes: Sequence[int | None]) -> Axes:
    lines_up = all(axis in (None, place) for place, axis in enumerate(axes, -len(axes)))
    return None if lines_up else tuple(axes)


def _shape(value: Value) -> tuple[int | None, ...]:
    if value.shape is None:
        raise NotImplementedError("on a tensor of unknown rank; give the inputs' shapes with dims")
    return value.shape


def spelled_out(axes: Axes, rank: int) -> tuple[int | None, ...]:
    """One entry for each of ``rank`` axes."""
    return tuple(range(-rank, 0)) if axes is None else axes


def aligned(operand: Value, axes: Axes) -> Axes:
    """The axes of an operand that is broadcast by NumPy's rule to a result with ``axes``."""
    if axes is None or operand.form != "tensor":
        return None
    return _tidy(axes[max(0, len(axes) - len(_shape(operand))) :])


def _order(node: Node, rank: int) -> Sequence[int | None]:
    """For each axis of a transposition's result, its axis in the operand."""
    if node.family == "xla":
        return node.attributes["dimensions"]
    if node.rule == "permute":
        return node.inputs[1].integers or []
    order = list(range(rank))
    if node.rule in ("t", "T", "numpy_T"):
        return order[::-1]
    if node.rule == "mT":
        first, second = -1, -2
    else:
        first, second = (value.constant for value in node.inputs[1:3])
    order[first], order[second] = order[second], order[first]
    return order


def moved(node: Node, axes: Axes) -> Axes:
    """The axes of the first operand of one of the `MOVES`, whose result has ``axes``."""
    before, after = _shape(node.inputs[0]), _shape(node.outputs[0])
    places = spelled_out(axes, len(after))
    if node.rule in BROADCASTS:
        return _tidy([places[axis] for axis in node.attributes.get("dimensions", [])])
    if node.rule in TRANSPOSITIONS:
        order = _order(node, len(before))
        sources = {
            axis % len(before): place  # type: ignore[operator]
            for axis, place in zip(order, places, strict=True)
        }
        return _tidy([sources[axis] for axis in range(len(before))])

    layout_before, layout_after = node.attributes.get("layouts", ((), ()))
    long_before = _long_axes(before, layout_before)
    long_after = _long_axes(after, layout_after)
    if [before[axis] for axis in long_before] != [after[axis] for axis in long_after]:
        raise NotImplementedError("that merges or splits axes")
    sources = {axis: places[other] for axis, other in zip(long_before, long_after, strict=True)}
    return _tidy([sources.get(axis) for axis in range(len(before))])


def _long_axes(shape: tuple[int | None, ...], minor_to_major: Sequence[int]) -> list[int]:
    """The axes that are not of length 1, outermost in memory first."""
    in_memory = minor_to_major[::-1] or range(len(shape))
    return [axis for axis in in_memory if shape[axis] != 1]
