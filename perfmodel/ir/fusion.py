"""Which operators share a kernel, and the bytes that are left to move when they do.

Where the IR records its compiler's fusions, those are the kernels. Otherwise connected elementwise
operators and copies fuse, and a reduction may end such a kernel. Only what crosses a kernel's
boundary is read from or written to memory.
"""

from __future__ import annotations

from collections.abc import Sequence

from cochange.common.union_find import leader
from perfmodel.cost.formulas import total
from perfmodel.cost.values import Cost, Value, tensors
from perfmodel.ir.graph import Graph

_FEEDING = frozenset({"elementwise", "copy", "fill"})
_ENDING = _FEEDING | {"reduction"}


def _storage(value: Value) -> Value:
    """The tensor that owns the value's memory."""
    return value.base or value


def _recorded_kernels(graph: Graph) -> list[int]:
    first_of: dict[int, int] = {}
    return [
        position if node.fusion is None else first_of.setdefault(node.fusion, position)
        for position, node in enumerate(graph.nodes)
    ]


def _ideal_kernels(graph: Graph, costs: Sequence[Cost]) -> list[int]:
    """Join each node to those that feed it, with a union-find.

    A node's stage counts the kernel boundaries before it. Fusing only within a stage never makes a
    cycle of kernels.
    """
    leaders = list(range(len(costs)))
    producers: dict[Value, int] = {}
    stages = [0] * len(costs)
    for position, (node, cost) in enumerate(zip(graph.nodes, costs, strict=True)):
        if cost.kind == "view":
            continue
        joinable = []
        for value in tensors(node.inputs):
            if (source := producers.get(_storage(value))) is None:
                continue
            if joins := (
                cost.kind in _ENDING
                and costs[source].kind in _FEEDING
                and graph.nodes[source].region == node.region
            ):
                joinable.append(source)
            stages[position] = max(stages[position], stages[source] + (not joins))
        for source in joinable:
            if stages[source] == stages[position]:
                leaders[leader(leaders, position)] = leader(leaders, source)
        for value in tensors(node.outputs):
            producers[value] = position
    return [leader(leaders, position) for position in range(len(costs))]


def kernels(graph: Graph, costs: Sequence[Cost]) -> list[int]:
    """For each node, the position of one node of its kernel."""
    if any(node.fusion is not None for node in graph.nodes):
        return _recorded_kernels(graph)
    return _ideal_kernels(graph, costs)


class _Reads:
    """What the kernels have read. However many views of a tensor one takes, it reads it once."""

    def __init__(self) -> None:
        self._seen: set[tuple[int, Value, int | None]] = set()
        self._unread: dict[tuple[int, Value], int] = {}

    def new_bytes(self, kernel: int, value: Value, count: int | None) -> int | None:
        """The part of a read of ``count`` bytes that the kernel does not have yet."""
        if (kernel, value, count) in self._seen and count == value.bytes:
            return 0
        self._seen.add((kernel, value, count))
        storage = _storage(value)
        unread = self._unread.get((kernel, storage), storage.bytes)
        if count is not None and unread is not None:
            count = min(count, unread)
            self._unread[kernel, storage] = unread - count
        return count


def fused_bytes(graph: Graph, costs: Sequence[Cost], kernel_of: Sequence[int]) -> list[int | None]:
    """Each node's bytes in one run.

    A tensor counts for its first reader in a kernel, and for its writer if it leaves the kernel or
    if nothing reads it.
    """
    placed = list(zip(costs, kernel_of, strict=True))
    made_in = {value: kernel for cost, kernel in placed for value, _ in cost.writes}
    leaving = {_storage(value) for value in tensors(graph.outputs)}
    used = set()
    for cost, kernel in placed:
        for value, _ in cost.reads:
            storage = _storage(value)
            used.add(storage)
            if made_in.get(storage) != kernel:
                leaving.add(storage)

    reads = _Reads()
    result = []
    for cost, kernel in placed:
        counts = [count for value, count in cost.writes if value in leaving or value not in used]
        for value, count in cost.reads:
            if made_in.get(_storage(value)) != kernel:
                counts.append(reads.new_bytes(kernel, value, count))
        result.append(None if cost.kind == "unknown" else total(counts))
    return result
