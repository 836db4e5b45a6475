"""PyTorch profiler traces: one call for each operator event.

A call's time is its self time, or on a GPU the time of its kernels. The steps are: collect the
events (`_Trace`), nest them by thread, fill in what the profiler left out (`evidence`), give each
kernel to its operator, count each piece of work once (`nesting`), find each call's phase and module
(`context`), and list the calls in the order in which they were issued.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cochange.common.errors import counted
from cochange.common.process.collector import without_collection
from perfmodel.cost.values import MATRIX_KINDS, MISFIT
from perfmodel.logs.formats import Format, LogFile
from perfmodel.logs.readers.torch_trace.context import Context, Origin
from perfmodel.logs.readers.torch_trace.evidence import complete
from perfmodel.logs.readers.torch_trace.kernel_names import kernel_name
from perfmodel.logs.readers.torch_trace.nesting import (
    IDLE_KINDS,
    Event,
    Kernel,
    count_work_once,
    nest,
)
from perfmodel.logs.readers.torch_trace.work import Evidence, Inputs, Operator, traced_operator
from perfmodel.logs.readers.trace_events import Json, trace_events
from perfmodel.logs.records import Records, Work
from perfmodel.units import duration

_HOST = {"cpu_op", "operator", ""}
_RUNTIME = {"cuda_runtime", "cuda_driver", "runtime", "xpu_runtime"}
_DEVICE = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}
_CATEGORIES = _HOST | _RUNTIME | _DEVICE | {"user_annotation", "python_function"}
_OPERATOR = re.compile(
    r"(?!autograd::|torch::|profiler::)\w+::[\w.]+$|triton_|(?:graph_\d+_)?cpp_fused"
)
# The kernels that torch.compile generates for a CPU have no events: their time is this one's own.
_COMPILED = re.compile(r"Torch-Compiled Region|CompiledFunction(?:Backward)?$")
_COMPILED_CODE = Work("torch.compile", "unknown", dtype="", shape="", library="pytorch")
_MOST_CPU_FLOPS_A_NANOSECOND = 10_000  # 10 TFLOP/s
_NAMED_OPERATORS = 5


class _Call(NamedTuple):
    """On a device, a call's ``start`` is later than its ``origin`` on the host."""

    origin: Origin
    start: int
    work: Work
    nanoseconds: int


class _DeviceEvent(NamedTuple):
    """``external_id`` ties it to an operator, and ``correlation`` to the call that launched it."""

    external_id: Hashable
    correlation: Hashable
    stream: str
    kernel: Kernel


@dataclass
class _LeftOut:
    """What is in no call, for the notes."""

    outside_operators: int = 0  # nanoseconds
    host_time_of_gpu_calls: int = 0
    calls_without_kernels: int = 0
    untimed: Counter[str] = field(default_factory=Counter)  # operators that lack a kernel


@dataclass
class _Trace:
    threads: dict[tuple[str, str], list[Event]] = field(default_factory=lambda: defaultdict(list))
    context: Context = field(default_factory=Context)
    kernel_launches: dict[Hashable, Event] = field(default_factory=dict)
    by_external_id: dict[Hashable, Event] = field(default_factory=dict)
    by_correlation: dict[Hashable, Event] = field(default_factory=dict)
    # In order, and each once: the same kernel cannot run twice at the same instant.
    device_events: dict[_DeviceEvent, None] = field(default_factory=dict)
    operators: dict[str, Operator] = field(default_factory=dict)
    lacks_shapes: bool = False

    def add(self, raw: dict[str, Json]) -> None:
        """Keep a complete event. A malformed one raises whatever error it runs into."""
        category = str(raw.get("cat", "")).lower()
        if category not in _CATEGORIES:
            return
        name = str(raw["name"])
        args = raw.get("args") or {}
        start = _nanoseconds(raw["ts"])
        length = _nanoseconds(raw["dur"])
        if length < 0:
            raise ValueError(length)
        external_id = args.get("External id", args.get("external id"))
        if category in _DEVICE:
            kernel = Kernel(length, kernel_name(name), start, only_moves=category != "kernel")
            place = str((raw.get("pid"), raw.get("tid")))
            device_event = _DeviceEvent(external_id, args.get("correlation"), place, kernel)
            self.device_events[device_event] = None
            return
        origin = Origin(str(raw.get("pid")), str(raw.get("tid")), start)
        end = start + length
        if category == "user_annotation":
            self.context.add_annotation(name, origin, end)
            return
        if category == "python_function":
            self.context.add_function(name, origin, end)
            return
        event = Event(start, end, self_time=length)
        if category in _RUNTIME:
            event.is_runtime_call = True
            event.launches = "Launch" in name or "Memcpy" in name or "Memset" in name
            self.by_correlation[args.get("correlation")] = event
            if "LaunchKernel" in name:
                self.kernel_launches[args.get("correlation")] = event
        else:
            self.by_external_id[external_id] = event
            if _OPERATOR.match(name):
                event.operator = self._operator(name, args)
                event.work = event.operator.work
            elif _COMPILED.match(name):
                event.work = _COMPILED_CODE
            self.context.add_host_event(
                name,
                origin,
                end,
                sequence=args.get("Sequence number"),
                hierarchy=args.get("Module Hierarchy"),
            )
        self.threads[origin[:2]].append(event)

    def _operator(self, name: str, args: dict[str, Json]) -> Operator:
        inputs = Inputs(
            dims=args.get("Input Dims", args.get("Input dims")),
            types=args.get("Input type"),
            values=args.get("Concrete Inputs"),
            strides=args.get("Input Strides"),
        )
        key = repr((name, *inputs))
        if key not in self.operators:
            self.operators[key] = traced_operator(name, inputs, Evidence())
        operator = self.operators[key]
        if inputs.dims is None and operator.work.kind not in ("view", "unknown"):
            self.lacks_shapes = True
        return operator

    def launcher_of(self, device_event: _DeviceEvent) -> Event | None:
        """The launch's place in time comes first: some versions give a kernel a wrong id."""
        if device_event.correlation is not None:
            launch = self.by_correlation.get(device_event.correlation)
            if launch and launch.parent:
                return launch.parent
        if device_event.external_id:
            return self.by_external_id.get(device_event.external_id)
        return None


def _nanoseconds(microseconds: Json) -> int:
    if isinstance(microseconds, str):
        microseconds = float(microseconds)
    return round(1000 * microseconds)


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


def _attach_kernels(trace: _Trace) -> list[_Call]:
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


def _thread_calls(trace: _Trace, thread: tuple[str, str], left_out: _LeftOut) -> list[_Call]:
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


def _add_notes(records: Records, trace: _Trace, calls: list[_Call], left_out: _LeftOut) -> None:
    if trace.device_events:
        spent = duration(left_out.host_time_of_gpu_calls / 1e9)
        records.note(
            f"GPU calls have their kernels' time. The {spent} of host time for them is left out."
        )
    elif left_out.outside_operators:
        spent = duration(left_out.outside_operators / 1e9)
        records.note(f"{spent} in autograd and other events that are not operators is left out.")
    if left_out.untimed:
        named = ", ".join(name for name, _ in left_out.untimed.most_common(_NAMED_OPERATORS))
        records.note(
            f"A kernel is missing from the trace for {counted(left_out.untimed.total(), 'call')} "
            f"({named}), whose time is therefore unknown and in no row or total. Record it again, "
            "with torch.cuda.synchronize() before the profiler stops."
        )
    if left_out.calls_without_kernels:
        records.note(
            f"{counted(left_out.calls_without_kernels, 'operator')} launched GPU kernels that the "
            "trace does not hold. Profile CUDA activity too."
        )
    elif not trace.device_events and (records.hardware or _is_too_fast_for_a_cpu(calls)):
        records.hardware = ""
        records.note(
            "The trace holds no GPU kernels. If the model ran on a GPU, these times are only "
            "those of launching its work: profile CUDA activity too."
        )
    works = [operator.work for operator in trace.operators.values()]
    if any(work.kind == "convolution" and "quantized::" in work.operator for work in works):
        records.note(
            "A trace does not record the window of a quantised convolution, so its cost is "
            "unknown. oneDNN's log does: set torch.backends.quantized.engine = 'onednn' and "
            "ONEDNN_VERBOSE=1."
        )
    if trace.lacks_shapes:
        records.note(
            "The trace has operators without shapes, whose cost is unknown. Profile with "
            "record_shapes=True."
        )


def read(pieces: Iterable[str], records: Records) -> None:
    """Add the calls of a trace, given as pieces of its text."""
    trace = _Trace()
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


def _recognises(log: LogFile) -> bool:
    if '"traceEvents"' in log.head:
        return True
    has_events = re.search(r'"ph"\s*:\s*"X"', log.head)
    return bool(has_events and re.search(r'"name"\s*:\s*"aten::', log.head))


def _read_file(log: LogFile, records: Records) -> None:
    with without_collection():
        read(log.clean_pieces(), records)


READER = Format(
    recognises=_recognises, read=_read_file, how_to_record="PyTorch's export_chrome_trace"
)
