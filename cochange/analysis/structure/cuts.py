"""The lightest set of edges whose removal leaves a graph without cycles.

Put the nodes in a row, and cut the edges that point backwards. The best row is found by trying
every subset of a few nodes. The problem is NP-hard, so a longer row is only improved step by step.
"""

from __future__ import annotations

import numpy as np

MOST_EXACT = 12
_STARTS = 20
_MOST_MOVES = 4000  # over all starts, each of which moves every node at least once
_TOLERANCE = 1e-9


def _best_order(weights: np.ndarray) -> list[int]:
    size = len(weights)
    subsets, bits = np.arange(2**size), 1 << np.arange(size)
    holds = (subsets[:, None] & bits) > 0
    backwards = holds @ weights.T  # by subset and node: the cost of putting the node after it
    cost, last = np.zeros(2**size), np.zeros(2**size, int)
    for count in range(1, size + 1):
        chosen = subsets[holds.sum(axis=1) == count]
        options = np.where(holds[chosen], cost[chosen[:, None] ^ bits] + backwards[chosen], np.inf)
        cost[chosen], last[chosen] = options.min(axis=1), options.argmin(axis=1)
    order, subset = [], 2**size - 1
    while subset:
        order.append(int(last[subset]))
        subset ^= 1 << order[-1]
    return order[::-1]


def _improved(order: list[int], weights: np.ndarray) -> list[int]:
    """Move each node to its best place, until no move helps."""
    gains = weights - weights.T
    has_moved = True
    while has_moved:
        has_moved = False
        for node in list(order):
            place = order.index(node)
            order.pop(place)
            costs = np.append(0, gains[node, order].cumsum())
            if costs.min() < costs[place] - _TOLERANCE:
                place, has_moved = int(costs.argmin()), True
            order.insert(place, node)
    return order


def _good_order(weights: np.ndarray) -> list[int]:
    size, random = len(weights), np.random.default_rng(0)
    starts = [np.argsort(weights.sum(axis=0) - weights.sum(axis=1), kind="stable")]
    starts += [random.permutation(size) for _ in range(min(_STARTS, _MOST_MOVES // size))]
    orders = [_improved(start.tolist(), weights) for start in starts]
    return min(orders, key=lambda order: np.tril(weights[np.ix_(order, order)]).sum())


def edges_to_cut(sources: np.ndarray, targets: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Whether to cut each edge. Nodes have any names, and two may have several edges."""
    names, nodes = np.unique(np.concatenate([sources, targets]), return_inverse=True)
    starts, ends = np.split(nodes, 2)
    weights = np.zeros((len(names), len(names)))
    np.add.at(weights, (starts, ends), costs)
    place = np.argsort(_best_order(weights) if len(names) <= MOST_EXACT else _good_order(weights))
    return place[starts] > place[ends]
