"""One run under PyTorch's profiler, with each module marked and the thread's CPU clock read."""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch.nn import Module

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from perfmodel.logs.readers.torch_trace.context import NAMED_MODULE
from perfmodel.logs.readers.torch_trace.events import COMPILED
from perfmodel.logs.readers.torch_trace.reader import read
from perfmodel.logs.records import Records
from perfmodel.recording.modules import Modules, watching

_STDERR = 2
_STATUS_LINES = (b"USDT:", b"STAGE:")

Event = dict[str, Any]  # of the trace, with its "start" and "end" on the clock of the calls


class Profiled(NamedTuple):
    """The calls of a run, and the trace's events of operators in order of their start.

    ``marks`` are the moments at which a module began or ended, and ``cpu`` the thread's CPU clock
    at each.
    """

    calls: pd.DataFrame
    events: list[Event]
    marks: np.ndarray
    cpu: np.ndarray

    @property
    def is_compiled(self) -> bool:
        """Whether code of ``torch.compile``'s ran."""
        return bool((self.calls["operator"] == "torch.compile").any())

    def does_the_work_of(self, other: Profiled) -> bool:
        """Whether both runs made the same calls."""
        work = ["operator", "shape"]
        return self.calls[work].equals(other.calls[work])


class _Marker:
    """Leaves an annotation in the trace around the whole run, and around each module's call."""

    def __init__(self, modules: Modules | None) -> None:
        self.cpu: list[float] = []
        self._modules = modules
        self._open: list[tuple[str, Any]] = []

    def enter(self, module: Module | None) -> None:
        name = self._modules.name_of(module) if self._modules and module is not None else ""
        if name is None:
            name = self._open[-1][0]
        self._open.append((name, torch.profiler.record_function(NAMED_MODULE + name).__enter__()))
        self.cpu.append(time.thread_time())

    def leave(self, _: Module | None) -> None:
        self.cpu.append(time.thread_time())
        self._open.pop()[1].__exit__(None, None, None)


@contextmanager
def _without_status_lines() -> Iterator[None]:
    """Pass on what C++ code prints to stderr in this block, less the profiler's status lines."""
    with tempfile.TemporaryFile() as caught, open(os.dup(_STDERR), "wb") as stderr:
        os.dup2(caught.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), _STDERR)
            caught.seek(0)
            stderr.writelines(line for line in caught if not line.startswith(_STATUS_LINES))


@contextmanager
def _profiling() -> Iterator[torch.profiler.profile]:
    profiler = torch.profiler.profile(record_shapes=True)
    with _without_status_lines():
        profiler.start()
    try:
        yield profiler
    finally:
        with _without_status_lines():
            profiler.stop()


def profiled(step: Callable[[], object], modules: Modules | None = None) -> Profiled:
    """Run the step once. Without ``modules``, no hook is set."""
    marker = _Marker(modules)
    hooks = watching(marker.enter, marker.leave) if modules else nullcontext()
    with hooks, _profiling() as profiler:
        marker.enter(None)
        try:
            step()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
        finally:
            marker.leave(None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        profiler.export_chrome_trace(str(path))
        text = path.read_text(encoding="utf-8", errors="replace")

    records = Records()
    read([text], records)
    if not len(records):
        raise CochangeError(
            "The function ran no PyTorch operator on its own thread. Give record the model and its "
            "inputs, or a function that calls the model."
        )
    note(records.unreadable_note())
    calls = records.table()
    calls.attrs = {"sources": ("the recording",), "hardware": records.hardware} | records.size
    events = [one for one in json.loads(text, strict=False)["traceEvents"] if one.get("ph") == "X"]
    operators = [event for event in events if event.get("cat") == "cpu_op"]
    operators.sort(key=lambda event: (event["ts"], -event["dur"]))
    marked = [event for event in events if event["name"].startswith(NAMED_MODULE)]
    names = set(calls["operator"])
    zero = next((event["ts"] for event in operators if _is_a_call(event["name"], names)), 0)
    for event in (*operators, *marked):
        event["start"] = (event["ts"] - zero) / 1e6
        event["end"] = event["start"] + event["dur"] / 1e6
    marks = np.sort([event[edge] for event in marked for edge in ("start", "end")])
    return Profiled(calls, operators, marks, np.array(marker.cpu))


def _is_a_call(name: str, operators: set[str]) -> bool:
    return name in operators or bool(COMPILED.match(name))


def rows_in(starts: np.ndarray, event: Event) -> slice:
    """The calls that an event is made of, itself included, given when each call starts."""
    rounding = 5e-9
    first, end = np.searchsorted(starts, [event["start"] - rounding, event["end"] - rounding])
    return slice(int(first), int(end))
