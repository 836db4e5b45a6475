"""The strongly connected components of a graph, by Kosaraju's method.

SciPy has them, but its csgraph loads all of linalg, which takes longer than judging most projects.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np


def first_of_each_tangle(nodes: int, starts: list[int], ends: list[int]) -> np.ndarray:
    """For each node, the lowest of those that it both reaches and is reached by, or itself."""
    forward = _searches(range(nodes), _steps(nodes, starts, ends))
    left_in_order = [node for reached in forward for node in reached]
    first = np.arange(nodes)
    for tangle in _searches(reversed(left_in_order), _steps(nodes, ends, starts)):
        first[tangle] = min(tangle)
    return first


def _steps(nodes: int, starts: list[int], ends: list[int]) -> list[list[int]]:
    steps: list[list[int]] = [[] for _ in range(nodes)]
    for start, end in zip(starts, ends, strict=True):
        steps[start].append(end)
    return steps


def _searches(roots: Iterable[int], steps: list[list[int]]) -> Iterator[list[int]]:
    """The new nodes that each root reaches, as a depth-first search leaves them. Uses up steps."""
    seen: set[int] = set()
    for root in roots:
        if root in seen:
            continue
        seen.add(root)
        way, left = [root], []
        while way:
            if not steps[way[-1]]:
                left.append(way.pop())
            elif (node := steps[way[-1]].pop()) not in seen:
                seen.add(node)
                way.append(node)
        yield left
