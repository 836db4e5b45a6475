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

import bisect
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from perfmodel.logs.work import Work

NAMED_MODULE = "perfmodel module: "
_MODULE_EVENT = "nn.Module: "
_BACKWARD_EVENT = "autograd::engine::evaluate_function"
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
_MAX_MODULE_DEPTH = 100


class Origin(NamedTuple):
    """Where and when the host issued a call. The time is in nanoseconds."""

    process: str
    thread: str
    time: int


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

    def at(self, time: int) -> str:
        position = bisect.bisect_right(self._times, time)
        return self._labels[position - 1] if position else ""


_SpansByThread = dict[tuple[str, str], list[_Span]]


def _labels(spans: _SpansByThread, origins: Sequence[Origin], *, joined: bool = False) -> list[str]:
    timelines = {thread: _Timeline(each, joined=joined) for thread, each in spans.items()}
    nothing = _Timeline([])
    return [timelines.get(origin[:2], nothing).at(origin.time) for origin in origins]


def _fill_training(phases: list[str]) -> None:
    """Give each unnamed call the phase that it leads up to."""
    following = ""
    for position in reversed(range(len(phases))):
        if phases[position]:
            following = phases[position]
        elif following in ("backward", "optimizer"):
            phases[position] = "forward" if following == "backward" else following


def _tokens_embedded(work: Work) -> int | None:
    """The length of the sequences whose tokens the call looks up, if it does."""
    if work.operator != "aten::embedding":
        return None
    indices = work.shape.rpartition(":")[2].split("x")
    return int(indices[1]) if len(indices) == 2 and indices[1].isdecimal() else None


def _fill_generation(phases: list[str], work_of_calls: Sequence[Work]) -> None:
    lengths = [_tokens_embedded(work) for work in work_of_calls]
    seen = {length for length in lengths if length}
    if 1 not in seen or len(seen) < 2:
        return
    current = ""
    for position, length in enumerate(lengths):
        if length:
            current = "decode" if length == 1 else "prefill"
        phases[position] = phases[position] or current


class Context:
    """The events that are no calls, and tell where calls lie."""

    def __init__(self) -> None:
        self._named: _SpansByThread = defaultdict(list)
        self._own_phases: _SpansByThread = defaultdict(list)
        self._modules: _SpansByThread = defaultdict(list)
        self._named_modules: _SpansByThread = defaultdict(list)
        self._scripted_modules: _SpansByThread = defaultdict(list)
        self._forward_of: dict[tuple[str, Hashable], Origin] = {}
        self._gradients: list[tuple[Origin, int, Hashable]] = []

    def add_annotation(self, name: str, origin: Origin, end: int) -> None:
        """Keep a ``record_function`` event."""
        if name.startswith(NAMED_MODULE):
            module = name.removeprefix(NAMED_MODULE)
            self._named_modules[origin[:2]].append(_Span(origin.time, end, module))
            return
        for phase, pattern in _PYTORCH_PHASES.items():
            if pattern.match(name):
                self._own_phases[origin[:2]].append(_Span(origin.time, end, phase))
                return
        if not _NOT_A_PHASE.match(name):
            self._named[origin[:2]].append(_Span(origin.time, end, name))

    def add_function(self, name: str, origin: Origin, end: int) -> None:
        """Keep a Python function's event, if it is the call of a module."""
        if name.startswith(_MODULE_EVENT):
            module = name.removeprefix(_MODULE_EVENT)
            self._modules[origin[:2]].append(_Span(origin.time, end, module))

    def add_host_event(
        self, name: str, origin: Origin, end: int, *, sequence: Hashable, hierarchy: str | None
    ) -> None:
        """Keep what an operator's or autograd's event tells. ``hierarchy`` is TorchScript's."""
        if hierarchy:
            path = [part for part in _SCRIPTED_MODULE.findall(hierarchy) if part != "SELF"]
            self._scripted_modules[origin[:2]].append(_Span(origin.time, end, ".".join(path)))
        if name.startswith(_BACKWARD_EVENT):
            self._own_phases[origin[:2]].append(_Span(origin.time, end, "backward"))
            self._gradients.append((origin, end, sequence))
        elif sequence is not None and "Backward" not in name:
            # The number moves on when an operator makes its gradient's node, so the last one did.
            key = (origin.process, sequence)
            self._forward_of[key] = max(origin, self._forward_of.get(key, origin))

    def modules(self, origins: Sequence[Origin]) -> list[str]:
        """The module of each call."""
        modules, joined = self._named_modules or self._modules, not self._named_modules
        if not modules:
            return _labels(self._scripted_modules, origins)
        gradients = [
            (origin, end, self._forward_of[origin.process, sequence])
            for origin, end, sequence in self._gradients
            if (origin.process, sequence) in self._forward_of
        ]
        forward = _labels(modules, [source for _, _, source in gradients], joined=joined)
        spans: _SpansByThread = defaultdict(list)
        for (origin, end, _), module in zip(gradients, forward, strict=True):
            spans[origin[:2]].append(_Span(origin.time, end, module))
        direct = _labels(modules, origins, joined=joined)
        return [own or other for own, other in zip(direct, _labels(spans, origins), strict=True)]

    def _user_names(self, origins: Sequence[Origin], phases: Sequence[str]) -> list[str]:
        """A GPU's backward pass has a thread of its own, while the user's waits in its block."""
        names = _labels(self._named, origins)
        for thread, spans in self._named.items():
            timeline = _Timeline(spans)
            for position, origin in enumerate(origins):
                if phases[position] == "backward" and origin.process == thread[0]:
                    names[position] = names[position] or timeline.at(origin.time)
        return names

    def phases(self, origins: Sequence[Origin], work_of_calls: Sequence[Work]) -> list[str]:
        """The phase of each call. The calls are in the order in which they were issued."""
        phases = _labels(self._own_phases, origins)
        names = self._user_names(origins, phases)
        if self._gradients:
            _fill_training(phases)
        _fill_generation(phases, work_of_calls)
        if len(set(names)) == 1 and len(set(phases) - {""}) > 1:
            # One name around everything tells less than what was inferred.
            return [phase or name for name, phase in zip(names, phases, strict=True)]
        return [name or phase for name, phase in zip(names, phases, strict=True)]
