"""The files of valgrind's callgrind and cachegrind, which Xdebug and others write too.

Lines such as ``fn=(7) solve`` say where we are, and ``(7)`` alone repeats a name. Each other line
is a position and its costs. The one after ``calls=`` holds the total cost of those calls::

    fl=grid.c
    fn=solve
    16 20
    cfn=dot
    calls=3 50
    +1 400
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from perfmodel.profiles.frames import Frame, native_frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.readers.call_graph import Call, CallGraph
from perfmodel.profiles.readers.streaming import Remembered, blocks
from perfmodel.profiles.stacks import FrameNumbers, Stacks
from perfmodel.units import SECONDS_IN

_KIND_OF_NAME = {
    **dict.fromkeys(["fl", "fi", "fe", "cfi", "cfl", "jfi"], "file"),
    **dict.fromkeys(["fn", "cfn", "jfn"], "function"),
    **dict.fromkeys(["ob", "cob"], "object"),
}
_SETTING = re.compile(r"(\w+)([=:])\s*(?:\((\d+)\)\s*)?(.*)")
_CONTEXT = re.compile(r"(?<=[\w)\]}>])'.*")  # the depth of recursion, or the callers
_TIME_EVENT = re.compile(r"(?:Time_\()?(\d*)(\w+)\)?")
_NO_NAME = "???"


def _recognises(file: Input) -> bool:
    return all(re.search(mark, file.head) for mark in (r"(?m)^ *events:", r"\n *fn="))


def _read(file: Input, numbers: FrameNumbers) -> Recording:
    parser = _Parser(numbers)
    lines = (line for block in blocks(file, "\n") for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        try:
            parser.add(line.strip())
        except CochangeError:
            raise
        except (ValueError, LookupError):
            raise CochangeError(
                f"Line {number} is not in callgrind's format. Record or copy the file again."
            ) from None
    return parser.recording()


class _Parser:
    def __init__(self, numbers: FrameNumbers) -> None:
        self._numbers = numbers
        self._symbols = Remembered(lambda name: native_frame(_CONTEXT.sub("", name)).function)
        self._header = {"positions": "line"}
        self._positions = ["line"]
        self._names: dict[tuple[str, str], str] = {}
        self._now = dict.fromkeys(["ob", "fl", "fi", "fn"], "")
        self._line = 0
        self._functions: dict[tuple[str, str, str], int] = {}
        self._function = self._number("", "", "")
        self._callee: int | None = None
        self._own: Counter[tuple[int, int]] = Counter()  # by function and frame
        self._calls: Counter[tuple[int, int, int]] = Counter()  # by callee, caller and frame

    def add(self, line: str) -> None:
        """Raises ValueError or LookupError for a line that breaks the format."""
        if not line or line.startswith(("#", "```")):
            return
        if line[0] in "0123456789+-*":
            self._add_cost(line.split())
        elif setting := _SETTING.fullmatch(line):
            self._set(*setting.groups(""))
        else:
            raise ValueError(line)

    def _set(self, key: str, sign: str, short: str, value: str) -> None:
        now = self._now
        if sign == ":":
            if key == "events" and self._header.get(key, value).split()[0] != value.split()[0]:
                raise CochangeError("Its parts count different events. Give one part at a time.")
            self._header[key] = value
            self._positions = self._header["positions"].split()
        elif key == "calls":
            module = now.pop("cob", "") or now["ob"]
            file = now.pop("cfi", "") or now["fi"]
            self._callee = self._number(module, file, now["cfn"])
        elif key in _KIND_OF_NAME:
            if short and value:
                self._names[_KIND_OF_NAME[key], short] = value
            name = self._names[_KIND_OF_NAME[key], short] if short else value
            now[{"fe": "fi", "cfl": "cfi"}.get(key, key)] = name
            if key in ("fl", "fn"):
                now["fi"] = now["fl"]  # the file of the lines, which inlining changes
                self._function = self._number(now["ob"], now["fl"], now["fn"])

    def _number(self, module: str, file: str, function: str) -> int:
        return self._functions.setdefault((module, file, function), len(self._functions))

    def _add_cost(self, fields: list[str]) -> None:
        if "line" in self._positions:
            line = fields[self._positions.index("line")]
            if line[0] in "+-":
                self._line += int(line)
            elif line != "*":
                self._line = _number(line)
        costs = fields[len(self._positions) :]
        callee, self._callee = self._callee, None
        cost = _number(costs[0]) if costs else 0
        if cost and callee is None:
            self._own[self._function, self._frame()] += cost
        elif cost and callee is not None:
            self._calls[callee, self._function, self._frame()] += cost

    def _frame(self) -> int:
        file, module = (self._now[key].replace(_NO_NAME, "") for key in ("fi", "ob"))
        line = self._line if file and 0 < self._line < 2**31 else None
        function = self._symbols[self._now["fn"]]
        return self._numbers[Frame(function, file, line, module.rpartition("/")[2])]

    def recording(self) -> Recording:
        """What was read, for the file's first event."""
        whole = self._own.total()
        if not whole:
            raise CochangeError("It holds no cost. Record again, and let the program finish.")
        if self._header.get("creator", "").startswith("callgrind") and "totals" not in self._header:
            note("The file lacks its last line, so it is cut off, and some functions are missing.")
        if self._calls:
            note(
                "callgrind keeps no stacks. Self costs are exact, but total costs and the flame "
                "graph are estimated from who called whom."
            )
        event, *others = self._header["events"].split()
        if others:
            note(f"Kept the event {event}, and left out {', '.join(others)}.")
        time = _TIME_EVENT.fullmatch(event)
        if time and time[2] in SECONDS_IN:
            seconds = int(time[1] or 1) * SECONDS_IN[time[2]]
            return Recording("callgrind", self._stacks(whole), seconds, is_sampled=False)
        counts = "instructions" if event in ("Ir", "Instructions") else event
        return Recording("callgrind", self._stacks(whole), None, is_sampled=False, counts=counts)

    def _stacks(self, whole: float) -> Stacks:
        calls = defaultdict(list)
        totals = dict.fromkeys(self._functions.values(), 0.0)
        for (function, _), cost in self._own.items():
            totals[function] += cost
        for (callee, caller, frame), cost in self._calls.items():
            calls[callee].append(Call(caller, frame, cost))
            totals[caller] += cost if callee != caller else 0
        graph = CallGraph(calls, totals, whole=whole)
        stacks = Stacks()
        for (function, frame), cost in self._own.items():
            for stack, part in graph.stacks((frame,), function, cost):
                stacks.add(stack, part, samples=0)
        return stacks


def _number(text: str) -> int:
    """A decimal or hexadecimal number without a sign. cachegrind writes 0 as a dot."""
    if text[0] in "+-" or len(text) > 20:
        raise ValueError(text)
    return 0 if text == "." else int(text, 16 if text.startswith("0x") else 10)


READER = Reader(
    name="a callgrind file",
    recognises=_recognises,
    read=_read,
    how_to_record="valgrind --tool=callgrind",
)
