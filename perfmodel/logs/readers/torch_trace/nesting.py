"""How one thread's events nest, and which of them does the work.

``linear`` calls ``addmm``, and both have the shapes of the same product. The work is counted once:
at the innermost event that does it, which is also where its time lies. The events around that one
keep their self time, as calls of the kind ``dispatch``.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodel.cost.aten.names import aten_name
from perfmodel.cost.values import MATRIX_KINDS
from perfmodel.logs.readers.torch_trace.work import COMPOSITES, DELEGATES, Operator
from perfmodel.logs.work import Work

IDLE_KINDS = ("view", "dispatch")
_MOVING_KINDS = {"copy", "gather", "fill"}

_BytesByKind = dict[str, int]


class Kernel(NamedTuple):
    """A run of a kernel on a device."""

    nanoseconds: int
    name: str
    start: int
    only_moves: bool  # a memset or a memcpy


@dataclass(slots=True, eq=False)
class Event:
    """An event on the host, in nanoseconds. ``work`` is None unless it is an operator."""

    start: int
    end: int
    self_time: int
    work: Work | None = None
    operator: Operator | None = None  # what its work was worked out from
    is_runtime_call: bool = False  # into CUDA or the like; its time stays with its operator
    launches: bool = False  # whether it, or an event under it, starts work on a device
    lacks_kernel: bool = False  # whether a kernel that it launched is missing from the trace
    parent: Event | None = None
    kernels: list[Kernel] = field(default_factory=list)
    inner_products: tuple[Event, ...] = ()  # the first two innermost matrix operators under it
    inner_bytes: _BytesByKind | None = None  # what the operators under it move


def nest(events: list[Event]) -> None:
    """Sort one thread's events, give each its parent, and take its time off that parent's own."""
    events.sort(key=lambda event: (event.start, event.is_runtime_call, -event.end))
    stack: list[Event] = []
    for event in events:
        # Rounding can push a child's end past its parent's, or a sibling's start before it: the
        # middle decides.
        while stack and event.start + event.end >= 2 * stack[-1].end:
            stack.pop()
        event.parent = stack[-1] if stack else None
        if event.is_runtime_call:
            continue
        if event.parent:
            event.parent.self_time -= min(event.end, event.parent.end) - event.start
        stack.append(event)


def count_work_once(events: list[Event]) -> None:
    """Take from each of a thread's nested events the work that an event under it does."""
    for event in reversed(events):  # children first
        if event.work:
            work = _own_work(event, event.work)
            event.work = work
            if work.kind in MATRIX_KINDS:
                event.inner_products = (event,)
            if work.kind not in IDLE_KINDS and event.operator:
                event.inner_bytes = _added(event.inner_bytes, {work.kind: work.bytes or 0})
        if parent := event.parent:
            parent.inner_products = (*parent.inner_products, *event.inner_products)[:2]
            parent.inner_bytes = _added(parent.inner_bytes, event.inner_bytes)
            parent.launches |= event.launches or bool(event.kernels)


def _own_work(event: Event, work: Work) -> Work:
    is_product = work.kind in MATRIX_KINDS
    if is_product and event.inner_products:
        if len(event.inner_products) == 1 and work.matrix_flops is not None:
            _lend_cost(work, event.inner_products[0])
        return _as_dispatch(work)
    if work.operator.startswith("aten::") and aten_name(work.operator) in DELEGATES:
        return work if is_product and not event.inner_bytes else _as_dispatch(work)
    if work.operator.startswith("aten::fft_") and event.inner_bytes:
        return _as_dispatch(work)
    if is_product or work.kind == "unknown" or event.kernels or not event.inner_bytes:
        return work
    if _is_handed_on(work, event.inner_bytes) or aten_name(work.operator) in COMPOSITES:
        return _as_dispatch(work)
    return work


def _lend_cost(outer: Work, inner: Event) -> None:
    """Give a product whose own shapes do not tell its cost that of the operator around it."""
    if inner.work and inner.work.matrix_flops is None and inner.work.kind == outer.kind:
        inner.work = outer._replace(operator=inner.work.operator, code_path="")


def _is_handed_on(work: Work, inner_bytes: _BytesByKind) -> bool:
    """``relu`` calls ``clamp_min`` for its work; the ``copy_`` in ``layer_norm`` is other work."""
    alike = [
        moved
        for kind, moved in inner_bytes.items()
        if kind == work.kind or {kind, work.kind} <= _MOVING_KINDS
    ]
    return bool(alike) and 2 * sum(alike) >= (work.bytes or 0)


def _as_dispatch(work: Work) -> Work:
    unsized = work._replace(batch=None, m=None, n=None, k=None, code_path="")
    return unsized._replace(kind="dispatch", matrix_flops=0, flops=0, bytes=0)


def _added(first: _BytesByKind | None, second: _BytesByKind | None) -> _BytesByKind | None:
    if first and second:
        return first | {kind: first.get(kind, 0) + moved for kind, moved in second.items()}
    return first or second
