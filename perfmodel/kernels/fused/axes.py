"""Where a value's axes lie among the output's, traced back through broadcasts, transpositions and reshapes."""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.cost.values import Value, names
from perfmodel.ir.graph import Node

# For each axis of a value, the output's axis counted from the end, or None for an axis of length 1 that lies nowhere.
# None for the whole says that the axes line up from the right, as in NumPy.
Axes = tuple[int | None, ...] | None

BROADCASTS = names("broadcast dynamic_broadcast")
TRANSPOSITIONS = names("transpose permute t T numpy_T mT swapaxes swapdims")
RESHAPES = names(
    "reshape dynamic_reshape bitcast view _unsafe_view squeeze unsqueeze flatten unflatten"
)
MOVES = BROADCASTS | TRANSPOSITIONS | RESHAPES


def _tidy(axes: Sequence[int | None]) -> Axes:
    return (
        None if all(axis in (None, at) for at, axis in enumerate(axes, -len(axes))) else tuple(axes)
    )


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
    first, second = (
        (-1, -2) if node.rule == "mT" else (value.constant for value in node.inputs[1:3])
    )
    order[first], order[second] = order[second], order[first]
    return order


def moved(node: Node, axes: Axes) -> Axes:
    """The axes of the first operand of one of the `MOVES`, whose result has ``axes``."""
    before, after = _shape(node.inputs[0]), _shape(node.outputs[0])
    places = spelled_out(axes, len(after))
    if node.rule in BROADCASTS:
        return _tidy([places[axis] for axis in node.attributes.get("dimensions", [])])
    if node.rule in TRANSPOSITIONS:
        sources = {
            axis % len(before): place
            for axis, place in zip(_order(node, len(before)), places, strict=True)
        }  # type: ignore[operator]
        return _tidy([sources[axis] for axis in range(len(before))])
    layouts = node.attributes.get("layouts", ((), ()))
    ours, theirs = (
        [axis for axis in layout[::-1] or range(len(shape)) if shape[axis] != 1]
        for shape, layout in zip((before, after), layouts, strict=True)
    )
    if [before[axis] for axis in ours] != [after[axis] for axis in theirs]:
        raise NotImplementedError("that merges or splits axes")
    sources = {axis: places[other] for axis, other in zip(ours, theirs, strict=True)}
    return _tidy([sources.get(axis) for axis in range(len(before))])
