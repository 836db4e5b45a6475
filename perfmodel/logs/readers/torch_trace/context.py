"""Where in the model each call of a trace lies: its phase and its module.

The phase is the innermost ``record_function`` of the user's around the call. Without one, it is
what PyTorch's own events show (backward, optimizer, data, compile), or what follows from them: the
calls that lead up to a backward pass are ``forward``, and in text generation the embedding of a
prompt starts ``prefill`` and that of one token ``decode``.

The module is the chain of ``nn.Module`` events that ``with_stack=True`` records. A backward call
gets the module of the forward call that it differentiates, by their common sequence number.
`record` marks each module itself, with its whole name.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from perfmodel.logs.work import Work

NAMED_MODULE = "perfmodel module: "
MODULE_EVENT = "nn.Module: "
BACKWARD_EVENT = "autograd::engine::evaluate_function"
NO_ID = hash(None)
_PYTORCH_PHASES = {
    "optimizer": re.compile(r"Optimizer\.\w+#"),
    "data": re.compile(r"enumerate\(DataLoader\)"),
    "compile": re.compile(r".*\(dynamo_timed\)$"),
}
_NOT_A_PHASE = re.compile(
    r"ProfilerStep#|Torch-Compiled Region|## Call |Pregraph bytecode|AOTDispatcher|FSDP::"
    r"|(?:nccl|gloo|xccl):|(?:Fully[Ss]harded|Distributed)DataParallel\."
)
_SCRIPTED_MODULE = re.compile(r"(\w+)\([\w.]+\)::\w+")
_LOOKUP = re.compile(r"(\d{1,9})x\d+:\d+x(\d{1,9})")
_MAX_MODULE_DEPTH = 100
# The first labels, whose numbers are known.
_LABELS = ("", "forward", "backward", "optimizer", "prefill", "decode")
_NONE, _FORWARD, _BACKWARD, _OPTIMIZER, _PREFILL, _DECODE = range(len(_LABELS))


class Origins(NamedTuple):
    """On which thread, and at which nanosecond, the host issued each call."""

    threads: np.ndarray
    times: np.ndarray


class _Span(NamedTuple):
    start: int
    end: int
    label: str


class _Timeline:
    """The label at any time, of spans that nest: the innermost's, or all of them joined."""

    def __init__(self, spans: Iterable[_Span], *, joined: bool = False) -> None:
        self._times: list[int] = []
        self._labels: list[str] = []
        open_spans: list[_Span] = []
        for span in sorted(spans, key=lambda span: (span.start, -span.end)):
            self._close(open_spans, until=span.start)
            if open_spans:
                outer = open_spans[-1]
                label = span.label
                if joined and len(open_spans) < _MAX_MODULE_DEPTH:
                    label = f"{outer.label}.{label}"
                span = _Span(span.start, min(span.end, outer.end), label)
            open_spans.append(span)
            self._times.append(span.start)
            self._labels.append(span.label)
        if open_spans:
            self._close(open_spans, until=open_spans[0].end)

    def _close(self, open_spans: list[_Span], *, until: int) -> None:
        while open_spans and open_spans[-1].end <= until:
            self._times.append(open_spans.pop().end)
            self._labels.append(open_spans[-1].label if open_spans else "")

    def at(self, times: np.ndarray, numbers: dict[str, int]) -> np.ndarray:
        """The number of the label at each time."""
        labels = np.array([_NONE, *(numbers[label] for label in self._labels)], np.int32)
        return labels[np.searchsorted(self._times, times, side="right")]


_SpansByThread = dict[int, list[_Span]]


def _either(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.where(first != _NONE, first, second)


def _carried_on(labels: np.ndarray) -> np.ndarray:
    """For each place, the last label up to it."""
    return labels[np.maximum.accumulate(np.where(labels != _NONE, np.arange(len(labels)), 0))]


def _with_training(phases: np.ndarray) -> np.ndarray:
    """Give each unnamed call the phase that it leads up to."""
    following = _carried_on(phases[::-1])[::-1]
    led_up_to = np.select([following == _BACKWARD, following == _OPTIMIZER], [_FORWARD, _OPTIMIZER])
    return _either(phases, led_up_to)


def _tokens_embedded(works: Sequence[Work]) -> np.ndarray:
    """For each work, the length of the sequences whose tokens it looks up, or 0.

    The largest table is that of the words. Others are of positions, or of their distances.
    """
    sizes = np.zeros((len(works), 2), int)
    for place, work in enumerate(works):
        if work.operator == "aten::embedding" and (found := _LOOKUP.fullmatch(work.shape)):
            sizes[place] = found.groups()
    rows, tokens = sizes.T
    return np.where(rows == rows.max(initial=0), tokens, 0)


def _with_generation(phases: np.ndarray, works: Sequence[Work], calls: np.ndarray) -> np.ndarray:
    tokens = _tokens_embedded(works)[calls]
    begun = np.full(len(calls), _NONE, np.int8)
    decoded = 0  # without a cache, each pass of a decoder has one token more
    for place in np.flatnonzero(tokens).tolist():
        decoded = tokens[place] if tokens[place] in (1, decoded + 1) else 0
        begun[place] = _DECODE if decoded else _PREFILL
    passes = begun[begun != _NONE].tobytes()
    generates = bytes([_PREFILL, _DECODE, _DECODE]) in passes  # a batch may just be of one token
    return _either(phases, _carried_on(begun)) if generates else phases


class Context:
    """The events that are no calls, and tell where calls lie.

    Threads and labels go by numbers. Times are in nanoseconds.
    """

    def __init__(self) -> None:
        self._threads: list[tuple[str, str]] = []  # the process, and the thread's own name
        self._thread_numbers: dict[tuple[str, str], int] = {}
        self._label_numbers: dict[str, int] = defaultdict(itertools.count(len(_LABELS)).__next__)
        self._label_numbers.update(zip(_LABELS, itertools.count()))
        self._named: _SpansByThread = defaultdict(list)
        self._own_phases: _SpansByThread = defaultdict(list)
        self._modules: _SpansByThread = defaultdict(list)
        self._named_modules: _SpansByThread = defaultdict(list)
        self._scripted_modules: _SpansByThread = defaultdict(list)
        self._forward_of: dict[tuple[str, int], tuple[str, int, int]] = {}
        self._gradients: list[tuple[int, int, int, int]] = []

    @property
    def labels(self) -> list[str]:
        """The phases and modules so far, by their numbers."""
        return list(self._label_numbers)

    def thread_number(self, process: object, thread: object) -> int:
        """The number of a thread."""
        names = (str(process), str(thread))
        if names not in self._thread_numbers:
            self._thread_numbers[names] = len(self._threads)
            self._threads.append(names)
        return self._thread_numbers[names]

    def add_annotation(self, name: str, thread: int, start: int, end: int) -> None:
        """Keep a ``record_function`` event."""
        if name.startswith(NAMED_MODULE):
            self._named_modules[thread].append(_Span(start, end, name.removeprefix(NAMED_MODULE)))
            return
        for phase, pattern in _PYTORCH_PHASES.items():
            if pattern.match(name):
                self._own_phases[thread].append(_Span(start, end, phase))
                return
        if not _NOT_A_PHASE.match(name):
            self._named[thread].append(_Span(start, end, name))

    def add_module(self, name: str, thread: int, start: int, end: int) -> None:
        """Keep the Python event of a module's call."""
        self._modules[thread].append(_Span(start, end, name.removeprefix(MODULE_EVENT)))

    def add_scripted(self, hierarchy: str, thread: int, start: int, end: int) -> None:
        """Keep the modules that an operator of TorchScript's names."""
        path = [part for part in _SCRIPTED_MODULE.findall(hierarchy) if part != "SELF"]
        self._scripted_modules[thread].append(_Span(start, end, ".".join(path)))

    def add_backward(self, sequence: int, thread: int, start: int, end: int) -> None:
        """Keep a `BACKWARD_EVENT`."""
        self._own_phases[thread].append(_Span(start, end, "backward"))
        self._gradients.append((sequence, thread, start, end))

    def add_forward(self, events: Iterable[tuple[int, ...]]) -> None:
        """Keep the sequence number, thread and start of forward events. Add these last."""
        if not (self._gradients and (self._named_modules or self._modules)):
            return
        for sequence, thread, start in events:
            # The number moves on when an operator makes its gradient's node, so the last one did.
            process, name = self._threads[thread]
            key, origin = (process, sequence), (name, start, thread)
            self._forward_of[key] = max(origin, self._forward_of.get(key, origin))

    def _at(self, spans: _SpansByThread, origins: Origins, *, joined: bool = False) -> np.ndarray:
        labels = np.zeros(len(origins.times), np.int32)
        for thread, each in spans.items():
            on_it = origins.threads == thread
            timeline = _Timeline(each, joined=joined)
            labels[on_it] = timeline.at(origins.times[on_it], self._label_numbers)
        return labels

    def modules(self, origins: Origins) -> np.ndarray:
        """The module of each call."""
        modules, joined = self._named_modules or self._modules, not self._named_modules
        if not modules:
            return self._at(self._scripted_modules, origins)
        gradients, sources = [], []
        for sequence, thread, start, end in self._gradients:
            if source := self._forward_of.get((self._threads[thread][0], sequence)):
                gradients.append((thread, start, end))
                sources.append(source[1:])
        times, threads = np.array(sources, np.int64).reshape(-1, 2).T
        both = Origins(np.append(threads, origins.threads), np.append(times, origins.times))
        forward, direct = np.split(self._at(modules, both, joined=joined), [len(sources)])
        labels = self.labels
        spans: _SpansByThread = defaultdict(list)
        for (thread, start, end), module in zip(gradients, forward.tolist(), strict=True):
            spans[thread].append(_Span(start, end, labels[module]))
        return _either(direct, self._at(spans, origins))

    def _user_names(self, origins: Origins, phases: np.ndarray) -> np.ndarray:
        """A GPU's backward pass has a thread of its own, while the user's waits in its block."""
        names = self._at(self._named, origins)
        processes = np.array([process for process, _ in self._threads])
        for thread, spans in self._named.items():
            in_process = (processes == processes[thread])[origins.threads]
            waits = in_process & (phases == _BACKWARD) & (names == _NONE)
            names[waits] = _Timeline(spans).at(origins.times[waits], self._label_numbers)
        return names

    def phases(self, origins: Origins, works: Sequence[Work], calls: np.ndarray) -> np.ndarray:
        """The phase of each call. ``calls`` index ``works``, in the order of their issue."""
        phases = self._at(self._own_phases, origins)
        names = self._user_names(origins, phases)
        if self._gradients:
            phases = _with_training(phases)
        phases = _with_generation(phases, works, calls)
        if np.count_nonzero(np.bincount(phases)[1:]) > 1 and (names == names[0]).all():
            # One name around everything tells less than what was inferred.
            return _either(phases, names)
        return _either(names, phases)
