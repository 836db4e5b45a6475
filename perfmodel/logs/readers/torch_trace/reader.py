"""PyTorch profiler traces: one call for each operator event.

A call's time is its self time, or on a GPU the time of its kernels. The steps are: collect the
events (`events`), nest them by thread (`nesting`), give each kernel to its operator (`launches`),
fill in what the profiler left out (`evidence`), count each piece of work once (`counting`), find
each call's phase and module (`context`), and list the calls in the order in which they were issued.

Autograd's own events are left out, and a note gives their time. On a GPU, the host's time overlaps
the kernels' and is left out. A kernel with no operator is a call of unknown cost. An operator whose
kernel is missing, or a product that shows only a memset or a copy, has an unknown time: it gets no
row, and a note names it. The code that ``torch.compile`` generates for a CPU has no events, so its
time is one call of unknown cost.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.notes import note
from cochange.common.process.collector import without_collection
from cochange.common.readers import Input, Reader
from cochange.common.wording import counted
from perfmodel.cost.values import MATRIX_KINDS
from perfmodel.logs.readers.torch_trace.context import Context, Origins
from perfmodel.logs.readers.torch_trace.counting import IDLE_KINDS
from perfmodel.logs.readers.torch_trace.events import Kernel, Trace, TraceEvent
from perfmodel.logs.readers.torch_trace.launches import Launches, launches_in
from perfmodel.logs.readers.torch_trace.nesting import NO_WORK, Nesting, nest, own_work
from perfmodel.logs.readers.trace_events import trace_events, trace_pieces
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work
from perfmodel.units import duration

_MOST_CPU_FLOPS_A_NANOSECOND = 10_000  # 10 TFLOP/s
_NAMED_OPERATORS = 5
_LONGEST = 2**63 - 1  # nanoseconds


class _Calls(NamedTuple):
    """Calls as columns. On a device, a call starts later than the host ``issued`` it."""

    works: np.ndarray
    threads: np.ndarray
    issued: np.ndarray
    places: np.ndarray  # of their events, which order the calls of one instant
    starts: np.ndarray
    nanoseconds: np.ndarray


@dataclass
class _LeftOut:
    """What is in no call, for the notes."""

    outside_operators: int = 0  # nanoseconds
    host_time_of_gpu_calls: int = 0
    calls_without_kernels: int = 0
    untimed: Counter[str] = field(default_factory=Counter)  # operators that lack a kernel


def _kernel_work(name: str) -> Work:
    """Of a kernel that is a call of its own. It is not known."""
    return Work(
        operator=name.partition("<")[0],
        kind="unknown",
        dtype="",
        shape="",
        implementation=name,
        library="pytorch",
        device="gpu",
    )


def _without_cost(work: Work) -> Work:
    return work._replace(matrix_flops=None, flops=None, bytes=None)


def _device_work(work: Work, longest_kernel: str) -> Work:
    if work.kind in IDLE_KINDS:  # it launched something that its shapes do not explain
        work = _without_cost(work)._replace(kind="unknown")
    return work._replace(implementation=longest_kernel, code_path="", device="gpu")


def _only_moves(work: Work, kernels: list[Kernel]) -> bool:
    """Whether a product shows nothing but a memset or memcpy, and so lacks its kernel."""
    is_product = work.kind in MATRIX_KINDS and work.matrix_flops != 0
    return is_product and all(kernel.only_moves for kernel in kernels)


class _Lister:
    """Makes calls of a trace's events."""

    def __init__(self, trace: Trace) -> None:
        self.left_out = _LeftOut()
        self.numbers: dict[Work, int] = defaultdict(itertools.count().__next__)
        self._trace = trace

    def calls(self) -> _Calls:
        """All calls, in the order in which they were issued."""
        nesting = nest(self._trace)
        launches = launches_in(self._trace, nesting)
        on_device = np.zeros(len(nesting.parents), bool)
        on_device[list(launches.kernels_of)] = True
        works, is_launching = own_work(self._trace, nesting, on_device, self.numbers)
        on_device[list(launches.lacking)] = True
        of_device = self._device_calls(nesting, launches, works)
        of_host = self._host_calls(nesting, works, on_device, is_launching)
        calls = _Calls(*map(np.concatenate, zip(of_device, of_host, strict=True)))
        order = np.lexsort((calls.places, calls.issued))
        return _Calls(*(column[order] for column in calls))

    def _device_calls(self, nesting: Nesting, launches: Launches, works: np.ndarray) -> _Calls:
        threads, starts = nesting.events.threads.data, nesting.events.starts.data
        no_thread = self._trace.context.thread_number("", "")
        distinct = list(self.numbers)
        kernel_work, device_work = functools.cache(_kernel_work), functools.cache(_device_work)
        rows = []

        def add_kernel(kernel: Kernel, *origin: int) -> None:
            work = self.numbers[kernel_work(kernel.name)]
            rows.append((work, *origin, kernel.start, kernel.nanoseconds))

        for kernel, launch in launches.orphans:
            if launch is None:
                add_kernel(kernel, no_thread, kernel.start, -1)
            else:
                add_kernel(kernel, threads[launch], starts[launch], -1)
        for place in sorted(launches.kernels_of.keys() | launches.lacking):
            work, kernels = distinct[works[place]], launches.kernels_of[place]
            origin = (threads[place], starts[place], place)
            if place in launches.lacking or _only_moves(work, kernels):
                self.left_out.untimed[work.operator] += 1
                for kernel in kernels:
                    add_kernel(kernel, *origin)
            else:
                number = self.numbers[device_work(work, max(kernels).name)]
                lengths, _, kernel_starts, _ = zip(*kernels, strict=True)
                rows.append((number, *origin, min(kernel_starts), min(sum(lengths), _LONGEST)))
        return _Calls(*np.array(rows, np.int64).reshape(-1, len(_Calls._fields)).T)

    def _host_calls(
        self, nesting: Nesting, works: np.ndarray, on_device: np.ndarray, is_launching: np.ndarray
    ) -> _Calls:
        trace, events, self_times = self._trace, nesting.events, nesting.self_times
        distinct = list(self.numbers)
        is_call = works != NO_WORK
        is_outside = ~is_call & ~trace.which(events, lambda one: one.is_runtime_call)
        self.left_out.outside_operators = int(self_times[is_outside].sum())
        if trace.device_events:
            is_idle = np.array([*(work.kind in IDLE_KINDS for work in distinct), False])[works]
            is_host_side = is_idle | ~trace.which(events, lambda one: one.operator)
            serves_device = is_call & (on_device | is_launching | is_host_side)
            self.left_out.host_time_of_gpu_calls = int(self_times[serves_device].sum())
            is_call &= ~serves_device
        elif (elsewhere := is_call & is_launching).any():
            # The work was done on a device, in a time that is not here.
            uncosted = np.array([self.numbers[_without_cost(work)] for work in distinct])
            works = np.where(elsewhere, uncosted[works], works)
            self.left_out.calls_without_kernels = int(elsewhere.sum())
        places = np.flatnonzero(is_call)
        starts = events.starts[places]
        return _Calls(
            works[places], events.threads[places], starts, places, starts, self_times[places]
        )


def _add_calls(records: Records, calls: _Calls, works: list[Work], context: Context) -> None:
    origins = Origins(calls.threads, calls.issued)
    phases, modules = context.phases(origins, works, calls.works), context.modules(origins)
    records.has_own_phases = bool(phases.any())
    labels = context.labels
    sizes = (len(works), len(labels), len(labels))
    of_call, distinct = pd.factorize(np.ravel_multi_index((calls.works, phases, modules), sizes))
    numbers = [
        records.number(works[work]._replace(phase=labels[phase], module=labels[module]))
        for work, phase, module in np.transpose(np.unravel_index(distinct, sizes)).tolist()
    ]
    starts = (calls.starts - calls.starts.min()) / 1e9
    records.add_many(np.array(numbers)[of_call], calls.nanoseconds / 1e9, starts)


def _is_too_fast_for_a_cpu(calls: _Calls, works: list[Work]) -> bool:
    of_works = [work.matrix_flops or 0 if work.dtype == "float32" else 0 for work in works]
    flops = np.array(of_works, float)[calls.works]
    return flops.sum() > _MOST_CPU_FLOPS_A_NANOSECOND * calls.nanoseconds[flops > 0].sum(
        dtype=float
    )


def _add_notes(records: Records, trace: Trace, left_out: _LeftOut, *, is_too_fast: bool) -> None:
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
    elif not trace.device_events and (records.hardware or is_too_fast):
        records.hardware, records.size = "", {}
        note(
            "The trace holds no GPU kernels. If the model ran on a GPU, these times are only "
            "those of launching its work: profile CUDA activity too."
        )
    operators = [one.operator for one in trace.signatures if one.operator]
    all_work = [operator.work for operator in operators]
    if any(work.kind == "convolution" and "quantized::" in work.operator for work in all_work):
        note(
            "A trace does not record the window of a quantised convolution, so its cost is "
            "unknown. oneDNN's log does: set torch.backends.quantized.engine = 'onednn' and "
            "ONEDNN_VERBOSE=1."
        )
    if any(
        one.inputs.dims is None and one.work.kind not in ("view", "unknown") for one in operators
    ):
        note(
            "The trace has operators without shapes, whose cost is unknown. Profile with "
            "record_shapes=True."
        )


def read(pieces: Iterable[str], records: Records) -> None:
    """Add the calls of a trace, given as pieces of its text."""
    trace = Trace()
    for batch in trace_events(pieces, records, TraceEvent):
        trace.add(batch, records)
    lister = _Lister(trace)
    calls, works = lister.calls(), list(lister.numbers)
    if len(calls.works):
        _add_calls(records, calls, works, trace.context)
    _add_notes(records, trace, lister.left_out, is_too_fast=_is_too_fast_for_a_cpu(calls, works))


def _recognises(log: Input) -> bool:
    if '"traceEvents"' in log.head:
        return True
    has_events = re.search(r'"ph"\s*:\s*"X"', log.head)
    return bool(has_events and re.search(r'"name"\s*:\s*"aten::', log.head))


def _read_file(log: Input, records: Records) -> None:
    with without_collection():
        read(trace_pieces(log), records)


READER = Reader(
    name="a PyTorch trace",
    recognises=_recognises,
    read=_read_file,
    how_to_record="export_chrome_trace",
)
