"""Which of the events that nest in an operator does the work.

``linear`` calls ``addmm``, and both have the shapes of the same product. The work is counted once:
at the innermost event that does it, which is also where its time lies. The events around that one
keep their self time, as calls of the kind ``dispatch``.
"""

from __future__ import annotations

from dataclasses import dataclass

from perfmodel.cost.aten.names import aten_name
from perfmodel.cost.values import MATRIX_KINDS
from perfmodel.logs.readers.torch_trace.work import COMPOSITES, DELEGATES, Operator
from perfmodel.logs.work import Work

IDLE_KINDS = ("view", "dispatch")
_MOVING_KINDS = {"copy", "gather", "fill"}

_BytesByKind = dict[str, int]


@dataclass(slots=True, eq=False)
class Event:
    """An event on the host, apart from its time. ``work`` is None unless it is an operator."""

    work: Work | None
    operator: Operator | None  # what its work was worked out from
    launches: bool  # whether it, or an event under it, starts work on a device
    has_kernels: bool
    parent: Event | None
    inner_products: tuple[Event, ...] = ()  # the first two innermost matrix operators under it
    inner_bytes: _BytesByKind | None = None  # what the operators under it move
    copied_bytes: int = 0  # by a ``copy_`` right under it


def count_work_once(events: list[Event]) -> None:
    """Take from each of some nested events the work that an event under it does."""
    for event in reversed(events):  # children first
        if event.work:
            work = _own_work(event, event.work)
            event.work = work
            if work.operator == "aten::copy_" and event.parent:
                event.parent.copied_bytes = work.bytes or 0
            if work.kind in MATRIX_KINDS:
                event.inner_products = (event,)
            if work.kind not in IDLE_KINDS and event.operator:
                event.inner_bytes = _added(event.inner_bytes, {work.kind: work.bytes or 0})
        if parent := event.parent:
            parent.inner_products = (*parent.inner_products, *event.inner_products)[:2]
            parent.inner_bytes = _added(parent.inner_bytes, event.inner_bytes)
            parent.launches |= event.launches or event.has_kernels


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
    if is_product or work.kind == "unknown" or event.has_kernels or not event.inner_bytes:
        return work
    only_copies = work.kind == "elementwise" and event.copied_bytes == work.bytes  # as x ** 1 does
    is_composite = aten_name(work.operator) in COMPOSITES
    if only_copies or is_composite or _is_handed_on(work, event.inner_bytes):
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
