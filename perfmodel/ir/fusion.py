"""Which operators share a kernel, and the bytes that are left to move when they do.

Where the IR records its compiler's fusions, those are the kernels. Otherwise connected elementwise operators and copies
fuse, and a reduction may end such a kernel. Only what crosses a kernel's boundary is read from or written to memory.
"""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.cost.formulas import total
from perfmodel.cost.values import Cost, Value, tensors
from perfmodel.ir.graph import Graph

_FEEDING = frozenset({"elementwise", "copy", "fill"})
_ENDING = _FEEDING | {"reduction"}


def kernels(graph: Graph, costs: Sequence[Cost]) -> list[int]:
    """For each node, the position of one node of its kernel."""
    leaders = list(range(len(costs)))
    if any(node.fusion is not None for node in graph.nodes):
        first: dict[int, int] = {}
        return [
            n if node.fusion is None else first.setdefault(node.fusion, n)
            for n, node in enumerate(graph.nodes)
        ]

    def leader(position: int) -> int:
        while leaders[position] != position:
            leaders[position] = position = leaders[leaders[position]]
        return position

    # A node's stage counts the kernel boundaries before it. Fusing only within a stage never makes a cycle.
    producers: dict[Value, int] = {}
    stages = [0] * len(costs)
    for position, (node, cost) in enumerate(zip(graph.nodes, costs, strict=True)):
        if cost.kind == "view":
            continue
        sources = {
            producers[key]
            for value in tensors(node.inputs)
            if (key := value.base or value) in producers
        }
        joinable = {
            source
            for source in sources
            if cost.kind in _ENDING
            and costs[source].kind in _FEEDING
            and graph.nodes[source].region == node.region
        }
        stages[position] = max(
            (stages[source] + (source not in joinable) for source in sources), default=0
        )
        for source in joinable:
            if stages[source] == stages[position]:
                leaders[leader(position)] = leader(source)
        producers |= dict.fromkeys(tensors(node.outputs), position)
    return [leader(position) for position in range(len(costs))]


def fused_bytes(graph: Graph, costs: Sequence[Cost], kernel_of: Sequence[int]) -> list[int | None]:
    """Each node's bytes in one run. A tensor counts for its first reader in a kernel, and its writer if it leaves."""
    made_in = {
        value: kernel
        for cost, kernel in zip(costs, kernel_of, strict=True)
        for value, _ in cost.writes
    }
    stored = {value.base or value for value in tensors(graph.outputs)}
    for cost, kernel in zip(costs, kernel_of, strict=True):
        stored.update(
            key for value, _ in cost.reads if made_in.get(key := value.base or value) != kernel
        )
    used = {value.base or value for cost in costs for value, _ in cost.reads}
    seen: set[tuple[int, Value, int | None]] = set()
    left: dict[tuple[int, Value], int] = {}
    result = []
    for cost, kernel in zip(costs, kernel_of, strict=True):
        counts = [count for value, count in cost.writes if value in stored or value not in used]
        for value, count in cost.reads:
            base = value.base or value
            if made_in.get(base) == kernel or (
                (kernel, value, count) in seen and count == value.bytes
            ):
                continue
            seen.add((kernel, value, count))
            if count is not None and (room := left.get((kernel, base), base.bytes)) is not None:
                count = min(
                    count, room
                )  # however many views of a tensor a kernel reads, it reads it once
                left[kernel, base] = room - count
            counts.append(count)
        result.append(None if cost.kind == "unknown" else total(counts))
    return result
