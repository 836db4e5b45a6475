"""The files that ``python -m cProfile -o FILE`` writes.

cProfile keeps no stacks. For each function it has the self time and the total time, and the same
for each of its callers. Those are used as they are. For the rest, stacks are estimated: a
function's self time is split among its callers as recorded, and from there on as in `call_graph`.
"""

from __future__ import annotations

import marshal
import math
from collections.abc import Iterator
from typing import NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from perfmodel.profiles.frames import IMPORTLIB, Frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.readers.call_graph import Call, CallGraph
from perfmodel.profiles.stacks import FrameNumbers, Stack, Stacks

MAX_BYTES = 64 * 2**20

_BUILT_IN = "~"  # the file of a function that is written in C
_EXEC = "<built-in method builtins.exec>"
_IMPORTING = -1  # the number of no frame


class _Times(NamedTuple):
    own: float
    total: float


class _Function(NamedTuple):
    times: _Times
    callers: dict[int, _Times]  # its times when called from each frame


def _recognises(file: Input) -> bool:
    """Whether a file starts with marshal's codes for a dictionary whose first key is a triple."""
    codes = bytes(byte & 0x7F for byte in file.start[:3])  # the top bit only marks a shared object
    return codes in (b"{)\x03", b"{(\x03")


def _read(file: Input, numbers: FrameNumbers) -> Recording:
    content = file.content(MAX_BYTES)
    try:
        functions = _functions(content, numbers)
    except (EOFError, ValueError, TypeError, AttributeError, OverflowError, MemoryError):
        raise CochangeError(
            "It is a cut-off or damaged cProfile file. Record again, and let the program finish."
        ) from None
    whole = sum(function.times.own for function in functions.values())
    if not whole:
        raise CochangeError("It holds no time. Record for longer.")

    totals = {frame: function.times.total for frame, function in functions.items()}
    calls = {
        frame: [Call(caller, caller, times.total) for caller, times in function.callers.items()]
        for frame, function in functions.items()
    }
    graph = _graph(calls, totals, list(numbers), whole)
    stacks = Stacks()
    for frame, function in functions.items():
        for stack, seconds in _stacks_of(frame, function, graph):
            stacks.add(stack, seconds, samples=0)
    note(
        "cProfile keeps no stacks or lines. Functions' times are exact, but the total time of a "
        "file or a person is estimated from who called whom. py-spy records both."
    )
    return Recording(
        "cProfile",
        stacks,
        seconds_per_weight=1.0,
        is_sampled=False,
        has_lines=False,
        totals=totals,
    )


def _functions(content: bytes, numbers: FrameNumbers) -> dict[int, _Function]:
    functions = {}
    for key, (_, calls, own, total, callers) in marshal.loads(content).items():
        by_caller = {}
        for caller, entry in callers.items():
            if isinstance(entry, int):  # the profile module only counts each caller's calls
                times = _times(own * entry / max(calls, 1), total * entry / max(calls, 1))
            else:
                times = _times(*entry[2:])
            by_caller[numbers[_frame(*caller)]] = times
        functions[numbers[_frame(*key)]] = _Function(_times(own, total), by_caller)
    return functions


def _times(own: float, total: float) -> _Times:
    if not math.isfinite(own + total):
        raise ValueError("a time is not a number")
    return _Times(max(own, 0.0), max(total, 0.0))


def _frame(file: str, line: int, function: str) -> Frame:
    if file == _BUILT_IN:
        return Frame(str(function), file="<built-in>")
    return Frame(str(function), str(file), line if 0 < line < 2**31 else None)


def _graph(
    calls: dict[int, list[Call]], totals: dict[int, float], frames: list[Frame], whole: float
) -> CallGraph:
    """One ``exec`` runs the program and every import, so the graph gets a second for imports."""
    run = next((number for number in calls if frames[number].function == _EXEC), None)
    if run is None:
        return CallGraph(calls, totals, whole=whole)
    imports = [call for call in calls[run] if frames[call.frame].file.startswith(IMPORTLIB)]
    importing = sum(call.total for call in imports)
    calls = calls | {run: [call for call in calls[run] if call not in imports]}
    for function in calls:
        if totals[function] <= importing and not frames[function].file.startswith("<"):
            calls[function] = [
                call._replace(caller=_IMPORTING) if call.caller == run else call
                for call in calls[function]
            ]
    return CallGraph(calls | {_IMPORTING: imports}, totals | {_IMPORTING: importing}, whole=whole)


def _stacks_of(frame: int, function: _Function, graph: CallGraph) -> Iterator[tuple[Stack, float]]:
    """The stacks that a function's self time is estimated to have been spent in."""
    left = function.times.own
    for caller, times in function.callers.items():
        if caller != frame and (seconds := min(times.own, left)) > 0:
            yield from graph.stacks((frame, caller), graph.caller_at(frame, caller), seconds)
            left -= seconds
    if left > 0:  # spent in calls by itself, or by nobody
        yield from graph.stacks((frame,), frame, left)


READER = Reader(
    name="a cProfile file",
    recognises=_recognises,
    read=_read,
    how_to_record="python -m cProfile -o FILE",
)
