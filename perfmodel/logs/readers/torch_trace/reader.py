"""PyTorch profiler traces: one call for each operator event.

A call's time is its self time, or on a GPU the time of its kernels. The steps are: collect the
events (`events`), nest them by thread, fill in what the profiler left out (`evidence`), give each
kernel to its operator, count each piece of work once (`nesting`), find each call's phase and module
(`context`), and list the calls in the order in which they were issued.

Autograd's own events are left out, and a note gives their time. On a GPU, the host's time overlaps
the kernels' and is left out. A kernel with no operator is a call of unknown cost. An operator whose
kernel is missing, or a product that shows only a memset or a copy, has an unknown time: it gets no
row, and a note names it. The code that ``torch.compile`` generates for a CPU has no events, so its
time is one call of unknown cost.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cochange.common.notes import note
from cochange.common.process.collector import without_collection
from cochange.common.readers import Input, Reader
from cochange.common.wording import counted
from perfmodel.cost.values import MATRIX_KINDS, MISFIT
from perfmodel.logs.readers.torch_trace.context import Context, Origin
from perfmodel.logs.readers.torch_trace.events import Trace
from perfmodel.logs.readers.torch_trace.evidence import complete
from perfmodel.logs.readers.torch_trace.nesting import (
    IDLE_KINDS,
    Event,
    Kernel,
    count_work_once,
    nest,
)
from perfmodel.logs.readers.trace_events import trace_events
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work
from perfmodel.units import duration

_MOST_CPU_FLOPS_A_NANOSECOND = 10_000  # 10 TFLOP/s
_NAMED_OPERATORS = 5


class _Call(NamedTuple):
    """On a device, a call's ``start`` is later than its ``origin`` on the host."""

    origin: Origin
    start: int
    work: Work
    nanoseconds: int


@dataclass
class _LeftOut:
    """What is in no call, for the notes."""

    outside_operators: int = 0  # nanoseconds
    host_time_of_gpu_calls: int = 0
    calls_without_kernels: int = 0
    untimed: Counter[str] = field(default_factory=Counter)  # operators that lack a kernel


def _kernel_call(kernel: Kernel, origin: Origin) -> _Call:
    """A kernel as a call of its own, whose work is not known."""
    work = Work(
        operator=kernel.name.partition("<")[0],
        kind="unknown",
        dtype="",
        shape="",
        implementation=kernel.name,
        library="pytorch",
        device="gpu",
    )
    return _Call(origin, kernel.start, work, kernel.nanoseconds)


def _attach_kernels(trace: Trace) -> list[_Call]:
    """Give each kernel to the operator that launched it. The rest become calls of their own."""
    thread_of = {
        event: thread
        for thread, events in trace.threads.items()
        for event in events
        if event.is_runtime_call
    }
    orphans = []
    for device_event in trace.device_events:
        kernel = device_event.kernel
        launcher = trace.launcher_of(device_event)
        if launcher and launcher.operator:
            launcher.kernels.append(kernel)
        elif launch := trace.by_correlation.get(device_event.correlation):
            orphans.append(_kernel_call(kernel, Origin(*thread_of[launch], launch.start)))
        else:
            orphans.append(_kernel_call(kernel, Origin("", "", kernel.start)))
    recorded = {device_event.correlation for device_event in trace.device_events}
    if recorded - {None}:
        for correlation, launch in trace.kernel_launches.items():
            if launch.parent and launch.parent.operator and correlation not in recorded:
                launch.parent.lacks_kernel = True
    return orphans


def _without_cost(work: Work) -> Work:
    return work._replace(matrix_flops=None, flops=None, bytes=None)


def _device_call(event: Event, work: Work, origin: Origin) -> _Call:
    if work.kind in IDLE_KINDS:  # it launched something that its shapes do not explain
        work = _without_cost(work)._replace(kind="unknown")
    longest = max(event.kernels)
    return _Call(
        origin=origin,
        start=min(kernel.start for kernel in event.kernels),
        work=work._replace(implementation=longest.name, code_path="", device="gpu"),
        nanoseconds=sum(kernel.nanoseconds for kernel in event.kernels),
    )


def _has_unknown_time(event: Event, work: Work) -> bool:
    """Whether a kernel of the operator is missing. No memset or memcpy computes a product."""
    if event.lacks_kernel:
        return True
    only_moves = bool(event.kernels) and all(kernel.only_moves for kernel in event.kernels)
    return only_moves and work.kind in MATRIX_KINDS and work.matrix_flops != 0


def _thread_calls(trace: Trace, thread: tuple[str, str], left_out: _LeftOut) -> list[_Call]:
    calls = []
    for event in trace.threads[thread]:
        work = event.work
        self_time = max(event.self_time, 0)
        if work is None:
            if not event.is_runtime_call:
                left_out.outside_operators += self_time
            continue
        origin = Origin(*thread, event.start)
        is_host_side = work.kind in IDLE_KINDS or event.operator is None
        if _has_unknown_time(event, work):
            calls += [_kernel_call(kernel, origin) for kernel in event.kernels]
            left_out.untimed[work.operator] += 1
            left_out.host_time_of_gpu_calls += self_time
        elif event.kernels:
            calls.append(_device_call(event, work, origin))
            left_out.host_time_of_gpu_calls += self_time
        elif trace.device_events and (event.launches or is_host_side):
            left_out.host_time_of_gpu_calls += self_time
        elif event.launches:  # the work was done on a device, in a time that is not here
            calls.append(_Call(origin, event.start, _without_cost(work), self_time))
            left_out.calls_without_kernels += 1
        else:
            calls.append(_Call(origin, event.start, work, self_time))
    return calls


def _add_calls(records: Records, calls: list[_Call], context: Context) -> None:
    calls.sort(key=lambda call: call.origin.time)
    origins = [call.origin for call in calls]
    phases = context.phases(origins, [call.work for call in calls])
    records.has_own_phases = any(phases)
    first_start = min((call.start for call in calls), default=0)
    for call, phase, module in zip(calls, phases, context.modules(origins), strict=True):
        work = call.work._replace(phase=phase, module=module) if phase or module else call.work
        records.add(work, call.nanoseconds / 1e9, (call.start - first_start) / 1e9)


def _is_too_fast_for_a_cpu(calls: list[_Call]) -> bool:
    flops = nanoseconds = 0
    for call in calls:
        if call.work.matrix_flops and call.work.dtype == "float32":
            flops += call.work.matrix_flops
            nanoseconds += call.nanoseconds
    return flops > _MOST_CPU_FLOPS_A_NANOSECOND * nanoseconds


def _add_notes(records: Records, trace: Trace, calls: list[_Call], left_out: _LeftOut) -> None:
    if trace.device_events:
        spent = duration(left_out.host_time_of_gpu_calls / 1e9)
        note(f"GPU calls have their kernels' time. The {spent} of host time for them is left out.")
    elif left_out.outside_operators:
        spent = duration(left_out.outside_operators / 1e9)
        note(f"{spent} in autograd and other events that are not operators is left out.")
    if left_out.untimed:
        named = ", ".join(name for name, _ in left_out.untimed.most_common(_NAMED_OPERATORS))
        note(
            f"A kernel is missing from the trace for {counted(left_out.untimed.total(), 'call')} "
            f"({named}), whose time is therefore unknown and in no row or total. Record it again, "
            "with torch.cuda.synchronize() before the profiler stops."
        )
    if left_out.calls_without_kernels:
        note(
            f"{counted(left_out.calls_without_kernels, 'operator')} launched GPU kernels that the "
            "trace does not hold. Profile CUDA activity too."
        )
    elif not trace.device_events and (records.hardware or _is_too_fast_for_a_cpu(calls)):
        records.hardware, records.size = "", {}
        note(
            "The trace holds no GPU kernels. If the model ran on a GPU, these times are only "
            "those of launching its work: profile CUDA activity too."
        )
    all_work = [operator.work for operator in trace.operators.values()]
    if any(work.kind == "convolution" and "quantized::" in work.operator for work in all_work):
        note(
            "A trace does not record the window of a quantised convolution, so its cost is "
            "unknown. oneDNN's log does: set torch.backends.quantized.engine = 'onednn' and "
            "ONEDNN_VERBOSE=1."
        )
    if trace.lacks_shapes:
        note(
            "The trace has operators without shapes, whose cost is unknown. Profile with "
            "record_shapes=True."
        )


def read(pieces: Iterable[str], records: Records) -> None:
    """Add the calls of a trace, given as pieces of its text."""
    trace = Trace()
    for raw in trace_events(pieces, records):
        if raw.get("ph") == "X":
            try:
                trace.add(raw)
            except (*MISFIT, AttributeError, ArithmeticError):
                records.unreadable(repr(raw))
    for events in trace.threads.values():
        nest(events)
        complete(events)
    calls = _attach_kernels(trace)
    left_out = _LeftOut()
    for thread, events in trace.threads.items():
        count_work_once(events)
        calls += _thread_calls(trace, thread, left_out)
    _add_calls(records, calls, trace.context)
    _add_notes(records, trace, calls, left_out)


def _recognises(log: Input) -> bool:
    if '"traceEvents"' in log.head:
        return True
    has_events = re.search(r'"ph"\s*:\s*"X"', log.head)
    return bool(has_events and re.search(r'"name"\s*:\s*"aten::', log.head))


def _read_file(log: Input, records: Records) -> None:
    with without_collection():
        read(log.pieces(), records)


READER = Reader(
    name="a PyTorch trace",
    recognises=_recognises,
    read=_read_file,
    how_to_record="export_chrome_trace",
)
