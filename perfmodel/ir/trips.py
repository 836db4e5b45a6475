"""How often a ``while`` loop runs, when it counts from a constant to a constant."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perfmodel.cost.values import Value
from perfmodel.ir.folding import COMPARISONS
from perfmodel.ir.graph import Node

_MIRRORED = {"LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE", "NE": "NE", "EQ": "EQ"}


@dataclass
class Loop:
    """A loop's nodes, as positions in the graph, and each carried value before, in and after one trip."""

    condition: range
    body: range
    trips: int | None
    test: Value | None = None
    initial: Sequence[Value] = ()
    carried: Sequence[Value] = ()
    updated: Sequence[Value] = ()


def _trips(start: int, stop: int, step: int, direction: str) -> int | None:
    if not COMPARISONS[direction.lower()](start, stop):
        return 0
    if direction == "EQ" or not step:
        return 1 if step else None
    distance = stop - start + {"LE": 1, "GE": -1}.get(direction, 0)
    if (distance > 0) != (step > 0) or (direction == "NE" and distance % step):
        return None
    return -(-distance // step)


class Counter:
    """Counts the trips of a graph's loops. Ask for outer loops first, so that their constants reach the inner ones."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._producers: Mapping[Value, Node] = {
            node.outputs[0]: node for node in nodes if node.outputs
        }
        self._same: dict[Value, Value] = {}

    def _origin(self, value: Value) -> Value:
        while True:
            node = self._producers.get(value)
            if value in self._same:
                value = self._same[value]
            elif node and node.rule in ("copy", "reshape", "bitcast") and node.inputs:
                value = node.inputs[0]
            else:
                return value

    def _step(self, counter: Value, updated: Value) -> int | None:
        node = self._producers.get(self._origin(updated))
        if node is None or node.rule not in ("add", "subtract") or len(node.inputs) != 2:
            return None
        left, right = map(self._origin, node.inputs)
        if left is counter and right.integer is not None:
            return right.integer if node.rule == "add" else -right.integer
        return left.integer if right is counter and node.rule == "add" else None

    def count(self, loop: Loop) -> int | None:
        """The loop's trips, or None if they depend on data."""
        moves = list(zip(loop.initial, loop.carried, loop.updated, strict=False))
        self._same |= {
            carried: initial
            for initial, carried, updated in moves
            if self._origin(updated) is carried
        }
        test = self._producers.get(self._origin(loop.test)) if loop.test else None
        if (
            loop.trips is not None
            or test is None
            or test.rule != "compare"
            or len(test.inputs) != 2
        ):
            return loop.trips
        left, right = map(self._origin, test.inputs)
        direction = test.attributes.get("direction")
        if direction not in _MIRRORED:
            return None
        for initial, carried, updated in moves:
            if carried in (left, right):
                start, stop = (
                    self._origin(initial).integer,
                    (right if carried is left else left).integer,
                )
                step = self._step(carried, updated)
                if start is not None and stop is not None and step is not None:
                    return _trips(
                        start, stop, step, direction if carried is left else _MIRRORED[direction]
                    )
        return None
