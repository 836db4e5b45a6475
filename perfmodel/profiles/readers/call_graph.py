"""Estimated stacks, for formats that keep only who called whom.

A function's cost is split among its callers in proportion to their calls' total costs, each
caller's part among *its* callers, and so on up to a root. Without recursion, that keeps every
function's total as it was recorded, but for parts too small to follow.
"""

from __future__ import annotations

import heapq
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from perfmodel.profiles.stacks import Stack

_SMALLEST_PART = 3e-5  # of the whole; a smaller part takes the main way to a root
_MAX_DEPTH = 200
_ROUNDING = 1e-3


class Call(NamedTuple):
    """All calls of one function from one place."""

    caller: int  # the function's number
    frame: int  # the place
    total: float


class CallGraph:
    """``calls`` are those *of* each function, and ``totals`` has every function."""

    def __init__(
        self, calls: Mapping[int, list[Call]], totals: Mapping[int, float], *, whole: float
    ) -> None:
        self._smallest = whole * _SMALLEST_PART
        self._calls: dict[int, list[Call]] = defaultdict(list)
        self._uncalled: dict[int, float] = defaultdict(float)  # a root may also have callers
        for function, total in totals.items():
            self._calls[function] = [
                call for call in calls.get(function, ()) if call.caller != function and call.total
            ]
            rest = total - sum(call.total for call in self._calls[function])
            if rest > _ROUNDING * total:
                self._uncalled[function] = rest
        self._chance = random.Random(0)
        self._main_ways = self._widest_ways()

    def caller_at(self, function: int, frame: int) -> int:
        """The function that calls this one from a frame, or else the frame's own number."""
        return next((call.caller for call in self._calls[function] if call.frame == frame), frame)

    def stacks(self, start: Stack, function: int, cost: float) -> Iterator[tuple[Stack, float]]:
        """The whole stacks that share the cost of ``start``, which ends in ``function``."""
        pending: list[tuple[Stack, tuple[int, ...], float]] = [(start, (function,), cost)]
        while pending:
            stack, functions, part = pending.pop()
            outermost = functions[-1]
            calls = []
            if part >= self._smallest and len(stack) < _MAX_DEPTH:
                calls = [call for call in self._calls[outermost] if call.caller not in functions]
            if not calls:
                yield stack + self._main_ways.get(outermost, ()), part
                continue
            uncalled = self._uncalled[outermost]
            scale = part / (uncalled + sum(call.total for call in calls))
            if uncalled:
                yield stack, uncalled * scale
            for call in self._pooled(calls, least=self._smallest / scale):
                way = (*stack, call.frame), (*functions, call.caller)
                pending.append((*way, call.total * scale))

    def _pooled(self, calls: list[Call], *, least: float) -> list[Call]:
        """The calls, with the small ones as one, which is drawn by its cost so that none gains."""
        small = [call for call in calls if call.total < least]
        if len(small) < 2:
            return calls
        costs = [call.total for call in small]
        (drawn,) = self._chance.choices(small, costs)
        return [call for call in calls if call.total >= least] + [drawn._replace(total=sum(costs))]

    def _widest_ways(self) -> dict[int, Stack]:
        """For each function, the callers up to a root by way of the costliest calls."""
        callees = defaultdict(list)
        for function, calls in self._calls.items():
            for call in calls:
                callees[call.caller].append((function, call))
        ways: dict[int, Stack] = {}
        waiting: list[tuple[float, int, Stack]] = sorted(
            (-cost, function, ()) for function, cost in self._uncalled.items()
        )
        while waiting:
            _, function, way = heapq.heappop(waiting)
            if function not in ways:
                ways[function] = way
                for callee, call in callees[function]:
                    heapq.heappush(waiting, (-call.total, callee, (call.frame, *way[-_MAX_DEPTH:])))
        return ways
