"""PyTorch profiler traces: one call for each operator event, with its self time, or on a GPU its kernels' time.

Events nest (``linear`` → ``addmm``), and the work is counted once: at the innermost event that does it, which is also
where its time lies. The events around that one keep their self time, as calls of the kind ``dispatch``.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cochange.common.errors import counted
from perfmodel.cost.aten.names import aten_name
from perfmodel.cost.values import MATRIX_KINDS, MISFIT
from perfmodel.logs.readers.torch_trace.events import trace_events
from perfmodel.logs.readers.torch_trace.work import COMPOSITES, DELEGATES, traced_work
from perfmodel.logs.records import Records, Work
from perfmodel.units import duration

_HOST = {"cpu_op", "operator", ""}
_LAUNCH = {"cuda_runtime", "cuda_driver", "runtime", "xpu_runtime"}
_DEVICE = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}
_OPERATOR = re.compile(r"(?!autograd::|torch::|profiler::)\w+::[\w.]+$|triton_")
_MOVING = {"copy", "gather", "fill"}
_NO_WORK: dict[str, Any] = {"batch": None, "m": None, "n": None, "k": None, "code_path": ""}
_UNKNOWN: dict[str, Any] = {"matrix_flops": None, "flops": None, "bytes": None}


@dataclass(slots=True, eq=False)
class _Event:
    """An event on the host, in nanoseconds. ``work`` is None unless it is an operator."""

    start: int
    end: int
    work: Work | None = None
    is_launch: bool = False
    own: int = 0
    parent: _Event | None = None
    launches: bool = False
    kernels: list[tuple[int, str]] = field(default_factory=list)
    carriers: tuple[_Event, ...] = ()  # the first two of the innermost matrix operators under it
    moved: dict[str, int] | None = None  # the bytes that the operators under it move, by kind


def recognises(head: str) -> bool:
    """Whether a file that starts like this is a profiler trace."""
    return '"traceEvents"' in head or bool(
        re.search(r'"ph"\s*:\s*"X"', head) and re.search(r'"name"\s*:\s*"aten::', head)
    )


@dataclass
class _Trace:
    threads: dict[str, list[_Event]] = field(default_factory=lambda: defaultdict(list))
    by_id: dict[Any, _Event] = field(default_factory=dict)
    by_correlation: dict[Any, _Event] = field(default_factory=dict)
    kernels: list[tuple[Any, Any, int, int, str]] = field(default_factory=list)
    works: dict[str, Work] = field(default_factory=dict)
    lacks_shapes: bool = False

    def add(self, raw: dict[str, Any]) -> None:
        category = str(raw.get("cat", "")).lower()
        if category not in _HOST and category not in _LAUNCH and category not in _DEVICE:
            return
        name, args = str(raw["name"]), raw.get("args") or {}
        start, length = (
            round(1000 * (float(raw[key]) if isinstance(raw[key], str) else raw[key]))
            for key in ("ts", "dur")
        )
        if length < 0:
            raise ValueError(length)
        identity = args.get("External id", args.get("external id"))
        if category in _DEVICE:
            hash((identity, args.get("correlation")))
            self.kernels.append((identity, args.get("correlation"), start, length, name))
            return
        event = _Event(start, start + length, own=length, is_launch=category in _LAUNCH)
        if event.is_launch:
            event.launches = "Launch" in name or "Memcpy" in name or "Memset" in name
            self.by_correlation[args.get("correlation")] = event
        else:
            self.by_id[identity] = event
            if _OPERATOR.match(name):
                dims = args.get("Input Dims", args.get("Input dims"))
                inputs = (
                    name,
                    dims,
                    args.get("Input type"),
                    args.get("Concrete Inputs"),
                    args.get("Input Strides"),
                )
                event.work = self.works.get(key := repr(inputs)) or self.works.setdefault(
                    key, traced_work(*inputs)
                )
                self.lacks_shapes |= dims is None and event.work.kind not in ("view", "unknown")
        self.threads[f"{raw.get('pid')} {raw.get('tid')}"].append(event)


def _nest(events: list[_Event]) -> None:
    """Sort one thread's events, give each its parent, and take its time off that parent's own."""
    events.sort(key=lambda event: (event.start, event.is_launch, -event.end))
    stack: list[_Event] = []
    for event in events:
        # Rounding can push a child's end past its parent's, or a sibling's start before it: the middle decides.
        while stack and event.start + event.end >= 2 * stack[-1].end:
            stack.pop()
        if stack:
            event.parent = stack[-1]
            event.parent.own -= (
                0 if event.is_launch else min(event.end, event.parent.end) - event.start
            )
        if not event.is_launch:
            stack.append(event)


def _as_dispatch(work: Work) -> Work:
    return work._replace(kind="dispatch", matrix_flops=0, flops=0, bytes=0, **_NO_WORK)


def _settle(event: _Event, work: Work) -> Work:
    """The part of an operator's work that the operators under it have not been given."""
    if work.kind in MATRIX_KINDS and event.carriers:
        inner = event.carriers[0].work
        if (
            len(event.carriers) == 1
            and inner
            and inner.matrix_flops is None
            and inner.kind == work.kind
        ):
            event.carriers[0].work = work._replace(operator=inner.operator, code_path="")
        return _as_dispatch(work)
    if work.operator.startswith("aten::") and aten_name(work.operator) in DELEGATES:
        return _as_dispatch(work) if event.moved or work.kind not in MATRIX_KINDS else work
    if work.kind in MATRIX_KINDS or work.kind == "unknown" or event.kernels or not event.moved:
        return work
    # relu calls clamp_min, which is the same work. layer_norm may call copy_, which is other work.
    alike = [
        moved
        for kind, moved in event.moved.items()
        if kind == work.kind or {kind, work.kind} <= _MOVING
    ]
    handed_on = alike and 2 * sum(alike) >= (work.bytes or 0)
    return _as_dispatch(work) if handed_on or aten_name(work.operator) in COMPOSITES else work


def _count_once(events: list[_Event]) -> None:
    for event in reversed(events):  # children first
        if event.work:
            event.work = work = _settle(event, event.work)
            if work.kind in MATRIX_KINDS:
                event.carriers = (event,)
            if work.kind not in ("view", "dispatch"):
                event.moved = _added(event.moved, {work.kind: work.bytes or 0})
        if parent := event.parent:
            parent.carriers = (*parent.carriers, *event.carriers)[:2]
            parent.moved = _added(parent.moved, event.moved)
            parent.launches |= event.launches or bool(event.kernels)


def _added(first: dict[str, int] | None, second: dict[str, int] | None) -> dict[str, int] | None:
    if first and second:
        return first | {kind: first.get(kind, 0) + moved for kind, moved in second.items()}
    return first or second


def _kernel_name(name: str) -> str:
    return (
        re.split(r"[<(]", name.removeprefix("void ").replace("(anonymous namespace)::", ""))[
            0
        ].strip()
        or name
    )


def _attach_kernels(trace: _Trace) -> list[tuple[int, Work, int]]:
    """Give each kernel to the operator that launched it. The rest become calls of their own."""
    orphans = []
    for identity, correlation, start, length, name in trace.kernels:
        launch = trace.by_correlation.get(correlation) if correlation is not None else None
        # The launch's place in time comes first: some versions give a kernel an External id that is not its operator's.
        owner = (launch and launch.parent) or (trace.by_id.get(identity) if identity else None)
        if owner and owner.work:
            owner.kernels.append((length, _kernel_name(name)))
        else:
            work = Work(
                _kernel_name(name),
                "unknown",
                "",
                "",
                _kernel_name(name),
                library="pytorch",
                device="gpu",
            )
            orphans.append((start, work, length))
    return orphans


def _on_device(event: _Event, work: Work) -> tuple[int, Work, int]:
    if work.kind in ("dispatch", "view"):  # it launched something that its shapes do not explain
        work = work._replace(kind="unknown", **_UNKNOWN)
    work = work._replace(implementation=max(event.kernels)[1], code_path="", device="gpu")
    return event.start, work, sum(length for length, _ in event.kernels)


def _is_too_fast(calls: list[tuple[int, Work, int]]) -> bool:
    """Whether the float32 products ran faster than a CPU can, at over 10 TFLOP/s."""
    products = [
        (work.matrix_flops, time)
        for _, work, time in calls
        if work.matrix_flops and work.dtype == "float32"
    ]
    return sum(flops for flops, _ in products) > 10_000 * sum(
        nanoseconds for _, nanoseconds in products
    )


def read(chunks: Iterable[str], records: Records) -> None:
    """Add the calls of a trace, given as pieces of its text."""
    trace = _Trace()
    for raw in trace_events(chunks, records):
        if raw.get("ph") == "X":
            try:
                trace.add(raw)
            except (*MISFIT, AttributeError, ArithmeticError):
                records.unreadable(repr(raw))
    for events in trace.threads.values():
        _nest(events)
    calls = _attach_kernels(trace)
    outside = on_host = lost = 0
    for events in trace.threads.values():
        _count_once(events)
        for event in events:
            if event.work is None:
                outside += 0 if event.is_launch else max(event.own, 0)
            elif event.kernels:
                calls.append(_on_device(event, event.work))
            elif not trace.kernels or not (
                event.launches or event.work.kind in ("view", "dispatch")
            ):
                if (
                    event.launches and not trace.kernels
                ):  # the work was done on a device, in a time that is not here
                    event.work, lost = event.work._replace(**_UNKNOWN), lost + 1
                calls.append((event.start, event.work, max(event.own, 0)))
                continue
            on_host += max(event.own, 0) if event.work else 0
    for _, work, nanoseconds in sorted(calls, key=lambda call: call[0]):
        records.add(work, nanoseconds / 1e9)
    if trace.kernels:
        records.note(
            f"GPU calls have their kernels' time. The {duration(on_host / 1e9)} of host time for them is left out."
        )
    elif outside:
        records.note(
            f"{duration(outside / 1e9)} in autograd and other events that are not operators is left out."
        )
    if lost:
        records.note(
            f"{counted(lost, 'operator')} launched GPU kernels that the trace does not hold. Profile CUDA activity too."
        )
    if not trace.kernels and not lost and (records.hardware or _is_too_fast(calls)):
        records.hardware = ""
        records.note(
            "The trace holds no GPU kernels. If the model ran on a GPU, these times are only those of launching "
            "its work: profile CUDA activity too."
        )
    if trace.lacks_shapes:
        records.note(
            "The trace has operators without shapes, whose cost is unknown. Profile with record_shapes=True."
        )
