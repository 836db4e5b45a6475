"""The events of a PyTorch trace, collected by thread and by what ties kernels to operators."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodel.logs.readers.torch_trace.context import Context, Origin
from perfmodel.logs.readers.torch_trace.kernel_names import kernel_name
from perfmodel.logs.readers.torch_trace.nesting import Event, Kernel
from perfmodel.logs.readers.torch_trace.work import Evidence, Inputs, Operator, traced_operator
from perfmodel.logs.readers.trace_events import Json
from perfmodel.logs.work import Work

_HOST = {"cpu_op", "operator", ""}
_RUNTIME = {"cuda_runtime", "cuda_driver", "runtime", "xpu_runtime"}
_DEVICE = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}
_CATEGORIES = _HOST | _RUNTIME | _DEVICE | {"user_annotation", "python_function"}
_OPERATOR = re.compile(
    r"(?!autograd::|torch::|profiler::)\w+::[\w.]+$|triton_|(?:graph_\d+_)?cpp_fused"
)
# The kernels that torch.compile generates for a CPU have no events: their time is this one's own.
COMPILED = re.compile(r"Torch-Compiled Region|CompiledFunction(?:Backward)?$")
_COMPILED_CODE = Work("torch.compile", "unknown", dtype="", shape="", library="pytorch")


class DeviceEvent(NamedTuple):
    """``external_id`` ties it to an operator, and ``correlation`` to the call that launched it."""

    external_id: Hashable
    correlation: Hashable
    stream: str
    kernel: Kernel


@dataclass
class Trace:
    """All the events so far."""

    threads: dict[tuple[str, str], list[Event]] = field(default_factory=lambda: defaultdict(list))
    context: Context = field(default_factory=Context)
    kernel_launches: dict[Hashable, Event] = field(default_factory=dict)
    by_external_id: dict[Hashable, Event] = field(default_factory=dict)
    by_correlation: dict[Hashable, Event] = field(default_factory=dict)
    # In order, and each once: the same kernel cannot run twice at the same instant.
    device_events: dict[DeviceEvent, None] = field(default_factory=dict)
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
            device_event = DeviceEvent(external_id, args.get("correlation"), place, kernel)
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
            elif COMPILED.match(name):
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

    def launcher_of(self, device_event: DeviceEvent) -> Event | None:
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
