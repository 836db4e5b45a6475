"""How the events on the host nest, and what each does once those around it are known.

A *tree* is an outermost operator with the events in it. A trace repeats a few trees many times, so
the rules of `evidence` and `counting` run once for each distinct one.
"""

from __future__ import annotations

import functools
from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.cost.formulas import Shape
from perfmodel.logs.readers.torch_trace.counting import Event, count_work_once
from perfmodel.logs.readers.torch_trace.events import HostEvents, Signature, Trace
from perfmodel.logs.readers.torch_trace.evidence import Dtypes, complete, with_evidence
from perfmodel.logs.work import Work

NO_PARENT = NO_WORK = -1
_NEVER = np.iinfo(np.int64).max
_ROW = np.dtype([("signature", np.int32), ("parent_before", np.int32), ("has_kernels", bool)])


class Nesting(NamedTuple):
    """The events by thread and start, which puts each before those in it."""

    events: HostEvents
    places_in_file: np.ndarray
    parents: np.ndarray
    self_times: np.ndarray


def nest(trace: Trace) -> Nesting:
    """Sort the events, give each its parent, and take its time off that parent's own."""
    events = trace.finish()
    is_leaf = trace.which(events, lambda one: one.is_runtime_call)
    order = np.lexsort((-events.ends, is_leaf, events.starts, pd.factorize(events.threads)[0]))
    events, is_leaf = HostEvents(*(column[order] for column in events)), is_leaf[order]
    self_times = events.ends - events.starts
    # Rounding can push a child's end past its parent's, or a sibling's start before it: the middle
    # decides.
    middles = events.starts + self_times // 2
    middles[np.diff(events.threads, prepend=-1) != 0] = _NEVER - 1  # in no other thread's event
    parents = _parents(middles, np.where(is_leaf, -_NEVER, events.ends))
    inner = np.flatnonzero((parents != NO_PARENT) & ~is_leaf)
    overlaps = np.minimum(events.ends[inner], events.ends[parents[inner]]) - events.starts[inner]
    np.subtract.at(self_times, parents[inner], overlaps)
    return Nesting(events, order, parents, np.maximum(self_times, 0))


def _parents(middles: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each event, the innermost earlier one that is still open at its middle."""
    end_of = np.append(ends, _NEVER).data  # the last is that of NO_PARENT
    parents = array("i")
    for innermost, middle in enumerate(middles.data, start=NO_PARENT):
        while middle >= end_of[innermost]:
            innermost = parents[innermost]
        parents.append(innermost)
    return np.frombuffer(parents, np.intc)


def _is_under(chosen: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """For each event, whether any around it is chosen. Each round looks twice as far up."""
    above = np.append(parents, NO_PARENT)
    found = np.append(chosen, False)[above]
    while (above != NO_PARENT).any():
        found |= found[above]
        above = above[above]
    return found[:-1]


class _Trees:
    """The rules for one tree, which is given as the bytes of a `_ROW` for each event."""

    def __init__(self, signatures: Sequence[Signature], works: dict[Work, int]) -> None:
        self._signatures = signatures
        self._works = works
        self._cost = functools.cache(with_evidence)

    def listed_shapes(self, tree: bytes) -> tuple[Shape | None, ...]:
        """The shapes whose type the tree may take from earlier events."""
        numbers = np.frombuffer(tree, _ROW)["signature"].tolist()
        operators = filter(None, (self._signatures[number].operator for number in numbers))
        return tuple({shape: None for operator in operators for shape in operator.listed_shapes})

    def settled(
        self, tree: bytes, shapes: tuple[Shape | None, ...], *dtypes: str | None
    ) -> tuple[array[int], Dtypes]:
        """Each event's work and whether it launches any, and the types that the tree leaves.

        ``dtypes`` are those that earlier events left for its listed ``shapes``.
        """
        events: list[Event] = []
        for number, parent_before, has_kernels in np.frombuffer(tree, _ROW).tolist():
            one = self._signatures[number]
            parent = events[-parent_before] if parent_before else None
            events.append(Event(one.work, one.operator, one.launches, has_kernels, parent))
        earlier = zip(shapes, dtypes, strict=True)
        latest: Dtypes = {shape: dtype for shape, dtype in earlier if dtype}
        complete(events, latest, self._cost)
        count_work_once(events)
        pairs = array("i")
        for event in events:
            pairs.extend((self._works[event.work] if event.work else NO_WORK, event.launches))
        return pairs, latest


def own_work(
    trace: Trace, nesting: Nesting, has_kernels: np.ndarray, works: dict[Work, int]
) -> tuple[np.ndarray, np.ndarray]:
    """For each event, the number of its own work, and whether it starts any on a device.

    ``works`` gives a number to any work that it is asked for.
    """
    events, parents = nesting.events, nesting.parents
    is_inner = _is_under(trace.which(events, lambda one: one.work), parents)
    rows = np.empty(len(parents), _ROW)
    rows["signature"], rows["has_kernels"] = events.signatures, has_kernels
    rows["parent_before"] = np.where(is_inner, np.arange(len(parents)) - parents, 0)
    packed, roots = rows.tobytes(), np.flatnonzero(~is_inner)
    edges = (np.append(roots, len(rows)) * _ROW.itemsize).data

    trees = _Trees(trace.signatures, works)
    # Kept on `trees`, these would make a cycle, and hold every signature until a collection.
    listed_shapes, settled = functools.cache(trees.listed_shapes), functools.cache(trees.settled)
    latest_on: dict[int, Dtypes] = defaultdict(dict)
    pairs = array("i")
    for thread, begin, end in zip(events.threads[roots].data, edges[:-1], edges[1:], strict=True):
        tree, latest = packed[begin:end], latest_on[thread]
        shapes = listed_shapes(tree)
        of_tree, dtypes = settled(tree, shapes, *map(latest.get, shapes))
        pairs += of_tree
        latest |= dtypes
    numbers, launches = np.frombuffer(pairs, np.intc).reshape(-1, 2).T
    return numbers, launches.astype(bool)
