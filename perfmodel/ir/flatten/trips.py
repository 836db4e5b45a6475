"""How often each node runs: the product of the trips of the loops around it.

A loop's trips are stated in the file, or follow from a counter that goes from a constant to a
constant in constant steps. Otherwise they are unknown, as are the runs in a branch on data.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cochange.common.notes import note
from cochange.common.wording import counted, option
from perfmodel.cost.values import Value, times
from perfmodel.ir.folding import COMPARISONS
from perfmodel.ir.graph import Node

_MIRRORED = {"LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE", "NE": "NE", "EQ": "EQ"}
_PAST_THE_BOUND = {"LE": 1, "GE": -1}


@dataclass(kw_only=True)
class Loop:
    """A loop's nodes, as positions in the graph, and its carried values.

    Those are ``initial`` before the loop, ``carried`` as a trip starts and ``updated`` as it ends.
    ``test`` is the condition's result.
    """

    condition: range
    body: range
    trips: int | None
    test: Value | None = None
    initial: Sequence[Value] = ()
    carried: Sequence[Value] = ()
    updated: Sequence[Value] = ()


def _trips(start: int, stop: int, step: int, direction: str) -> int | None:
    """The trips of ``for (i = start; i DIRECTION stop; i += step)``. None if it never ends."""
    if not COMPARISONS[direction.lower()](start, stop):
        return 0
    if step == 0:
        return None
    if direction == "EQ":
        return 1
    distance = stop - start + _PAST_THE_BOUND.get(direction, 0)
    moves_away = (distance > 0) != (step > 0)
    jumps_over = direction == "NE" and distance % step != 0
    if moves_away or jumps_over:
        return None
    return -(-distance // step)


class _TripCounter:
    """Ask for outer loops first, so that their constants reach the inner ones."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._producers = {node.outputs[0]: node for node in nodes if node.outputs}
        self._invariants: dict[Value, Value] = {}

    def _origin(self, value: Value) -> Value:
        """What the value is a copy of, through loops that carry it unchanged."""
        while True:
            node = self._producers.get(value)
            if value in self._invariants:
                value = self._invariants[value]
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
        variables = list(zip(loop.initial, loop.carried, loop.updated, strict=False))
        self._invariants |= {
            carried: initial
            for initial, carried, updated in variables
            if self._origin(updated) is carried
        }
        if loop.trips is not None or loop.test is None:
            return loop.trips
        test = self._producers.get(self._origin(loop.test))
        if test is None or test.rule != "compare" or len(test.inputs) != 2:
            return None
        direction = test.attributes.get("direction")
        if direction not in _MIRRORED:
            return None
        left, right = map(self._origin, test.inputs)
        for initial, carried, updated in variables:
            if carried is left:
                stop, comparison = right.integer, direction
            elif carried is right:
                stop, comparison = left.integer, _MIRRORED[direction]
            else:
                continue
            start, step = self._origin(initial).integer, self._step(carried, updated)
            if start is not None and stop is not None and step is not None:
                return _trips(start, stop, step, comparison)
        return None


def _multiply_runs(nodes: Sequence[Node], positions: range, factor: int | None) -> None:
    for node in nodes[positions.start : positions.stop]:
        node.runs = 0 if 0 in (factor, node.runs) else times(node.runs, factor)


def _count_loops(nodes: Sequence[Node], loops: Sequence[Loop], assumed_trips: int | None) -> int:
    """Multiply the runs in each loop, and tell how many loops have trips that depend on data."""
    counter = _TripCounter(nodes)
    uncounted = 0
    for loop in reversed(loops):  # a loop is listed after those inside it
        trips = counter.count(loop)
        if trips is None:
            uncounted += 1
            trips = assumed_trips
        _multiply_runs(nodes, loop.body, trips)
        _multiply_runs(nodes, loop.condition, None if trips is None else trips + 1)
    return uncounted


def count_runs(
    nodes: Sequence[Node],
    loops: Sequence[Loop],
    branches: Sequence[range],
    *,
    assumed_trips: int | None,
) -> None:
    """Set each node's ``runs``, and note those that depend on data."""
    uncounted = _count_loops(nodes, loops, assumed_trips) if loops else 0
    if uncounted:
        if assumed_trips is None:
            outcome = f"so their cost is unknown. Give the option {option('trips')}"
        else:
            outcome = f"taken as {assumed_trips:,}"
        note(f"The trips of {counted(uncounted, 'loop')} depend on data, {outcome}.")
    with_nodes = [positions for positions in branches if positions]
    for positions in with_nodes:
        _multiply_runs(nodes, positions, None)
    if with_nodes:
        count = counted(len(with_nodes), "branch", "branches")
        note(f"Data decides at {count}, so their cost is unknown.")
