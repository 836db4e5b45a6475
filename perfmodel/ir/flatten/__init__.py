"""From a reader's blocks to one flat list of nodes, each of which knows how often it runs.

A reader gives *blocks* of *statements* that refer to each other by name. Flattening runs the
program on types and shapes in place of data:

- An operator becomes a node. Its results get their shapes from the file, or from its operands
  (`evaluation`).
- Tuples, constants and casts that change nothing only pass values on, and leave no node.
- A call is inlined: its callee is walked again for each call, with the caller's values (`walk`).
- A loop's body is walked once. When the walk is over, its nodes' runs are multiplied by the loop's
  trips, which are stated or follow from its counter (`trips`).
- Of a branch whose condition is known, only the chosen side is walked. Otherwise all sides are,
  and their runs are unknown.

`limits` refuses recursion and graphs that inlining would make too large.
"""

from __future__ import annotations

from typing import NamedTuple

from cochange.common.notes import note
from cochange.common.wording import listing
from perfmodel.cost.values import Value
from perfmodel.ir.flatten.evaluation import Evaluator
from perfmodel.ir.flatten.limits import require_small
from perfmodel.ir.flatten.trips import count_runs
from perfmodel.ir.flatten.walk import Walker
from perfmodel.ir.graph import Node
from perfmodel.ir.syntax import Block, Module


class FlatProgram(NamedTuple):
    """The nodes in program order. It is not ``whole`` if something that it uses is missing."""

    nodes: list[Node]
    outputs: list[Value]
    whole: bool


def flatten(
    module: Module,
    entry: Block,
    inputs: list[Value],
    *,
    given: dict[str, Value],
    trips: int | None,
) -> FlatProgram:
    """Flatten one entry of a module.

    ``given`` holds the types that the user gave for weights; those that are used are taken out of
    it. ``trips`` stands in for each loop count that the file does not tell.
    """
    require_small(module, entry)
    evaluator = Evaluator(given)
    walker = Walker(module, evaluator)
    outputs = walker.run(entry, inputs)
    count_runs(evaluator.nodes, walker.loops, walker.branches, assumed_trips=trips)
    if walker.missing:
        note(f"Used but never defined, or cut off: {listing(list(walker.missing))}.")
    return FlatProgram(evaluator.nodes, outputs, whole=not walker.missing)
