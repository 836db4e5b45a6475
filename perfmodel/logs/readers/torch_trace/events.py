"""The events of a PyTorch trace, collected as columns of numbers.

A trace repeats a few operators and inputs many times. Each distinct one is decoded and costed once,
as a `Signature`, and an event on the host keeps only that signature's number.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import msgspec
import numpy as np
from msgspec import Raw, field

from perfmodel.cost.values import MISFIT
from perfmodel.logs.readers.torch_trace.context import BACKWARD_EVENT, MODULE_EVENT, NO_ID, Context
from perfmodel.logs.readers.torch_trace.kernel_names import kernel_name
from perfmodel.logs.readers.torch_trace.times import NO_TIME, nanoseconds
from perfmodel.logs.readers.torch_trace.work import Evidence, Inputs, Operator, traced_operator
from perfmodel.logs.readers.trace_events import NULL, leave_out, values_of
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work

_IGNORED, _HOST, _RUNTIME, _KERNEL, _MOVE, _ANNOTATION, _FUNCTION = range(7)
_ROLES = {
    **dict.fromkeys(["cpu_op", "operator", ""], _HOST),
    **dict.fromkeys(["cuda_runtime", "cuda_driver", "runtime", "xpu_runtime"], _RUNTIME),
    **dict.fromkeys(["gpu_memcpy", "gpu_memset", "memcpy", "memset"], _MOVE),
    "kernel": _KERNEL,
    "user_annotation": _ANNOTATION,
    "python_function": _FUNCTION,
}
_OPERATOR = re.compile(
    r"(?!autograd::|torch::|profiler::)\w+::[\w.]+$|triton_|(?:graph_\d+_)?cpp_fused"
)
# The kernels that torch.compile generates for a CPU have no events: their time is this one's own.
COMPILED = re.compile(r"Torch-Compiled Region|CompiledFunction(?:Backward)?$")
_COMPILED_CODE = Work("torch.compile", "unknown", dtype="", shape="", library="pytorch")
_MALFORMED = -1
_RECORDED_INPUTS = attrgetter("dims", "old_dims", "types", "values", "strides")

Id: TypeAlias = int | float | str | None
"""Only ever compared with others, so a column holds its hash. That of an integer is itself."""


class _Args(msgspec.Struct, gc=False, frozen=True, omit_defaults=True):
    external_id: Id = field(default=None, name="External id")
    sequence: Id = field(default=None, name="Sequence number")
    values: Raw = field(default=NULL, name="Concrete Inputs")
    types: Raw = field(default=NULL, name="Input type")
    strides: Raw = field(default=NULL, name="Input Strides")
    dims: Raw = field(default=NULL, name="Input Dims")
    hierarchy: str | None = field(default=None, name="Module Hierarchy")
    correlation: Id = None
    old_external_id: Id = field(default=None, name="external id")
    old_dims: Raw = field(default=NULL, name="Input dims")

    @property
    def operator_id(self) -> Id:
        return self.old_external_id if self.external_id is None else self.external_id


class TraceEvent(msgspec.Struct, gc=False, kw_only=True, omit_defaults=True):
    """What is wanted of an event in the file."""

    ph: str | None = None
    cat: str | None = ""
    name: str
    pid: Id = None
    tid: Id = None
    ts: Raw = NULL
    dur: Raw = NULL
    args: _Args = _Args()


class Signature(NamedTuple):
    """What events of one name and inputs share. ``work`` is None unless they are operators."""

    work: Work | None = None
    operator: Operator | None = None  # what its work was worked out from
    is_runtime_call: bool = False  # into CUDA or the like; its time stays with its operator
    launches: bool = False  # whether it starts work on a device
    launches_kernel: bool = False
    is_forward: bool = False  # whether it can be what a backward call differentiates
    is_backward: bool = False
    hierarchy: str | None = None  # of TorchScript's modules


class HostEvents(NamedTuple):
    """The events on the host, as columns. Times are in nanoseconds."""

    signatures: np.ndarray
    threads: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    ids: np.ndarray  # a runtime call's correlation, or else the external id
    sequences: np.ndarray


class Kernel(NamedTuple):
    """A run of a kernel on a device."""

    nanoseconds: int
    name: str
    start: int
    only_moves: bool  # a memset or a memcpy


class DeviceEvent(NamedTuple):
    """``external_id`` ties it to an operator, and ``correlation`` to the call that launched it."""

    external_id: Id
    correlation: Id
    stream: tuple[Id, Id]
    kernel: Kernel


@functools.lru_cache(maxsize=256)
def _role(category: str | None) -> int:
    return _ROLES.get(str(category).lower(), _IGNORED)


class Trace:
    """All the events so far."""

    def __init__(self) -> None:
        self.context = Context()
        self.signatures: list[Signature] = []
        # In order, and each once: the same kernel cannot run twice at the same instant.
        self.device_events: dict[DeviceEvent, None] = {}
        self._signature_number = functools.cache(self._new_signature)
        self._thread_number = functools.cache(self.context.thread_number)
        self._batches = [HostEvents(*np.zeros((len(HostEvents._fields), 0), np.int32))]

    def add(self, batch: list[TraceEvent], records: Records) -> None:
        """Keep the events that have a duration. Malformed ones are noted in ``records``."""
        role_of = {category: _role(category) for category in {event.cat for event in batch}}
        events = [event for event in batch if event.ph == "X" and role_of[event.cat]]
        if not events:
            return
        roles = np.frombuffer(bytes([role_of[event.cat] for event in events]), np.uint8)
        starts = nanoseconds([event.ts for event in events])
        lengths = nanoseconds([event.dur for event in events])
        ends = starts + lengths
        is_sound = (starts != NO_TIME) & (lengths >= 0)

        def timed(chosen: np.ndarray) -> Iterator[tuple[TraceEvent, int, int]]:
            chosen = chosen & is_sound
            each = itertools.compress(events, chosen.tolist())
            return zip(each, starts[chosen].tolist(), ends[chosen].tolist(), strict=True)

        for event, start, end in timed((roles == _KERNEL) | (roles == _MOVE)):
            self._add_device_event(event, start, end)
        for event, start, end in timed(roles == _ANNOTATION):
            self.context.add_annotation(event.name, self._thread(event), start, end)
        for event, start, end in timed(roles == _FUNCTION):
            if event.name.startswith(MODULE_EVENT):
                self.context.add_module(event.name, self._thread(event), start, end)

        on_host = is_sound & ((roles == _HOST) | (roles == _RUNTIME))
        hosted = list(itertools.compress(events, on_host.tolist()))
        is_sound[on_host] = self._add_host_events(
            hosted, starts[on_host], ends[on_host], is_runtime_call=roles[on_host] == _RUNTIME
        )
        for place in np.flatnonzero(~is_sound):
            leave_out(events[place], records)

    def _thread(self, event: TraceEvent) -> int:
        return self._thread_number(event.pid, event.tid)

    def _add_device_event(self, event: TraceEvent, start: int, end: int) -> None:
        kernel = Kernel(end - start, kernel_name(event.name), start, _role(event.cat) == _MOVE)
        args, stream = event.args, (event.pid, event.tid)
        self.device_events[DeviceEvent(args.operator_id, args.correlation, stream, kernel)] = None

    def _add_host_events(
        self,
        events: list[TraceEvent],
        starts: np.ndarray,
        ends: np.ndarray,
        *,
        is_runtime_call: np.ndarray,
    ) -> np.ndarray:
        """Returns which of them are sound. Maps keep the work on each event out of Python."""
        args = [event.args for event in events]
        inputs = map(b",".join, map(_RECORDED_INPUTS, args))
        categories, names = [event.cat for event in events], [event.name for event in events]
        hierarchies = [one.hierarchy for one in args]
        signatures = map(self._signature_number, categories, names, inputs, hierarchies)
        pids, tids = [event.pid for event in events], [event.tid for event in events]
        ids = [one.operator_id for one in args]
        for place in np.flatnonzero(is_runtime_call).tolist():
            ids[place] = args[place].correlation
        columns = HostEvents(
            signatures=np.fromiter(signatures, np.int32),
            threads=np.fromiter(map(self._thread_number, pids, tids), np.int32),
            starts=starts,
            ends=ends,
            ids=np.fromiter(map(hash, ids), np.int64),
            sequences=np.array([hash(one.sequence) for one in args], np.int64),
        )
        is_sound = columns.signatures != _MALFORMED
        self._batches.append(HostEvents(*(column[is_sound] for column in columns)))
        return is_sound

    def _new_signature(self, category: str, name: str, inputs: bytes, hierarchy: str | None) -> int:
        if _role(category) == _RUNTIME:
            signature = Signature(
                is_runtime_call=True,
                launches="Launch" in name or "Memcpy" in name or "Memset" in name,
                launches_kernel="LaunchKernel" in name,
            )
        else:
            try:
                operator = _operator(name, inputs) if _OPERATOR.match(name) else None
            except (*MISFIT, AttributeError, ArithmeticError, RecursionError):
                return _MALFORMED
            is_backward = name.startswith(BACKWARD_EVENT)
            compiled = _COMPILED_CODE if COMPILED.match(name) else None
            signature = Signature(
                work=operator.work if operator else compiled,
                operator=operator,
                is_forward=not is_backward and "Backward" not in name,
                is_backward=is_backward,
                hierarchy=hierarchy,
            )
        self.signatures.append(signature)
        return len(self.signatures) - 1

    def which(self, events: HostEvents, test: Callable[[Signature], object]) -> np.ndarray:
        """For each event, whether its signature passes the test."""
        return np.array([bool(test(one)) for one in self.signatures], bool)[events.signatures]

    def finish(self) -> HostEvents:
        """The events on the host in the order of the file. The context learns what they tell."""
        events = HostEvents(*map(np.concatenate, zip(*self._batches, strict=True)))
        self._batches.clear()
        del self._signature_number  # a cycle, which would keep all this until a collection

        def rows(chosen: np.ndarray, *columns: np.ndarray) -> Iterator[tuple[int, ...]]:
            return zip(*(column[chosen].tolist() for column in columns), strict=True)

        spans = (events.threads, events.starts, events.ends)
        is_scripted = self.which(events, lambda one: one.hierarchy)
        for number, *span in rows(is_scripted, events.signatures, *spans):
            self.context.add_scripted(self.signatures[number].hierarchy or "", *span)
        for row in rows(self.which(events, lambda one: one.is_backward), events.sequences, *spans):
            self.context.add_backward(*row)
        is_forward = self.which(events, lambda one: one.is_forward) & (events.sequences != NO_ID)
        self.context.add_forward(rows(is_forward, events.sequences, events.threads, events.starts))
        return events


def _operator(name: str, inputs: bytes) -> Operator:
    dims, old_dims, *others = values_of(inputs)
    return traced_operator(name, Inputs(old_dims if dims is None else dims, *others), Evidence())
