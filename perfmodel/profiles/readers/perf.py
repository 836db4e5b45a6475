"""The text that ``perf script`` prints.

With call stacks, a sample is a heading, a line for each frame, and an empty line::

    demo 4242   979.858087:    2004008 cpu-clock:ppp:
                116f demo::Grid::sweep+0x35 (/opt/demo)
                119e main+0x19 (/opt/demo)

Without them, the one frame follows the heading on its line. With ``-F +srcline``, a line such as
``grid.cpp:6`` follows each frame. Most fields can be left out with ``-F``.

The same lines come again and again, so each is parsed once and then looked up. After the first
few thousand samples, plain blocks take a quicker way (`perf_columns`).
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from cochange.common.wording import counted
from perfmodel.profiles.frames import UNKNOWN, Frame, native_frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.readers.perf_columns import FlatSums, StackedBlocks
from perfmodel.profiles.readers.perf_events import Event, Events
from perfmodel.profiles.readers.streaming import Remembered, blocks
from perfmodel.profiles.stacks import FrameNumbers, Stack, Stacks

_NOT_A_FRAME = -1
_HEAD_CHARACTERS = 2**18  # the layout is told from this many
_LONGEST_HEADING = 120  # up to its event
_TIMED_SAMPLES = 5_000  # the rate of sampling is taken from this many, at the start

# What follows the time, or else the command and its thread: period, event, and perhaps a frame.
_AFTER_TIME = re.compile(r" *(?:(\d+) +(?=\S+:(?: |$)))?(?:(\S+):(?: +|$))?(.*)")
_TIME = re.compile(r"\.\d{6}(?:\d{3})?:(?: |$)")
_THREAD_AND_TIME = re.compile(r"(?:(\d+) +)?(?:\[(\d+)\] +)?(\d+\.\d{6,9}):")
_EVENT_WITHOUT_TIME = re.compile(  # of words that could be one the last, as a thread's name may
    r"(?P<number> *(?<!\S)\d+ +)?(?<!\S)(?P<event>[a-z][\w/=,.-]*(?::\w+)*:)(?!\S)"
)
_PERIOD_WIDTH = 10  # perf pads a period to this, and a thread's number to less
_LARGEST_THREAD = 2**22
_FRAME = re.compile(r"\s*[0-9a-f]{1,16}(?:\s+(.*)|$)")
_FRAME_AFTER_COMMAND = re.compile(r" ([0-9a-f]{6,16} .*)")
_INDENTED_FRAME = re.compile(
    r"^(?:\t *| {4,})(?=[a-f]*\d|f{8})[0-9a-f]{1,16} "  # an address, and no word such as "def"
    r"(?:\S+$|.*\+0x[0-9a-f]|.* \(\S*\)$|.*::)",
    re.MULTILINE,
)
_FLAT_FRAME = re.compile(
    r" [0-9a-f]{6,16} \S.*(?: \([/\[].*\)|\+0x[0-9a-f]+)$"
    r"|\.\d{6}:(?: +\d* *\S+: +[0-9a-f]{6,16}|  [ 0-9a-f]{15}[0-9a-f]) \S",  # with a bare symbol
    re.MULTILINE,
)
_HEADING_AND_FRAME = re.compile(r": *\n[ \t]*[0-9a-f]{3,16} \S.* \(\S*\)$", re.MULTILINE)
# With -F +addr, the address of the data and its symbol stand before those of the code.
_UP_TO_ADDRESS = re.compile(r"^(?:.*  |.* (?=\w{15})| ?)(?=[a-f]*\d)[0-9a-f]{4,16} (?=[^(])")
_INLINED = re.compile(r"->(?=L[\w/$]+;)")  # a chain of Java methods, from the caller on
_MODULE = re.compile(r"(?:^| )\(((?:[/\[]|[\w.+-]+\)$|[\w.-]+/).*)(?<=\))$")
_OFFSET = re.compile(r"\+0x[0-9a-f]+(?= |$)")
_SOURCE_LINE = re.compile(r"\s*(\S.*?):(\d{1,9})(?: \((?:inlined|discriminator \d+)\))*\s*")
_NO_SOURCE_LINE = re.compile(r"\s*(?:\S+\[[0-9a-f]+\]|\S*:[?0]|\S+\+\d+)(?: \(inlined\))?\s*")
_LOST = re.compile(r"PERF_RECORD_LOST\w*:? .*?(\d+)\s*$|\blost (\d+) chunks|\bLOST (\d+) events")


def _recognises(file: Input) -> bool:
    head = file.head[:_HEAD_CHARACTERS]
    return any(mark.search(head) for mark in (_INDENTED_FRAME, _FLAT_FRAME, _HEADING_AND_FRAME))


def _read(file: Input, numbers: FrameNumbers) -> Recording:
    head = file.head[:_HEAD_CHARACTERS]
    parser = _Parser(numbers, head)
    if _has_call_stacks(head):
        for block in blocks(file, "\n\n"):
            parser.add_stacked(block)
    else:
        for block in blocks(file, "\n"):
            parser.add_flat(block)
        parser.finish_flat()
    return parser.recording()


def _has_call_stacks(head: str) -> bool:
    """Whether frames have lines of their own, and samples are parted by empty lines."""
    if _HEADING_AND_FRAME.search(head):
        return True
    frames = _INDENTED_FRAME.finditer(head)
    lines = (head[found.start() : found.start() + 300].partition("\n")[0] for found in frames)
    return any(line.startswith("\t") or ("\n\n" in head and ": " not in line) for line in lines)


class _Parser:
    def __init__(self, numbers: FrameNumbers, head: str) -> None:
        self._numbers = numbers
        self._head = head
        self._events = Events()
        self._flat_sums = FlatSums()
        self._stacked_blocks = StackedBlocks(lambda text: numbers[self._symbol(text)])
        self._symbols = Remembered(_parse_symbol)
        self._frame_of_line = Remembered(self._number_of_line)
        self._frame_of_pair = Remembered(self._number_of_pair)
        self._stack_of_body = Remembered(self._parse_body)
        self._heading = Remembered(self._parse_heading)
        self._untimed = _TIMED_SAMPLES  # how many more samples' times are wanted
        self._waiting = ""  # a sample without stacks, whose source line may be in the next block
        self._has_source_lines = False
        self._is_cut_off = False
        self._unreadable = 0
        self._lost = 0

    def add_stacked(self, block: str) -> None:
        """Samples with call stacks."""
        if not block.endswith("\n\n") and not self._ends_whole(block):
            self._is_cut_off = True
            return
        batches = (
            None if self._untimed or self._has_source_lines else self._stacked_blocks.parse(block)
        )
        if batches is None:
            self._add_one_by_one(block)
            return
        for name, batch in batches.items():
            self._events[name].has_periods = True
            self._events[name].stacks.add_batch(batch)

    def _add_one_by_one(self, block: str) -> None:
        for sample in block.split("\n\n"):
            heading, _, body = sample.partition("\n")
            while body and _is_remark(heading):
                self._note_remark(heading)
                if body[0] == "\t":  # -F left out every field of the heading
                    heading = ""
                    break
                heading, _, body = body.partition("\n")
            if heading.startswith("\t"):
                heading, body = "", sample
            time = _TIME.search(heading)
            if not body and (not time or "PERF_RECORD" in heading):
                self._note_remark(heading)
                continue
            event, period, _ = self._heading[heading[time.end() :] if time else _untimed(heading)]
            event.stacks.add(self._stack_of_body[body], period)
            if self._untimed and time:
                self._note_time(event, heading)

    def _ends_whole(self, sample: str) -> bool:
        """Whether a last sample that lacks its empty line still reaches the root of the others.

        An editor or a shell often trims the end of a file, and that loses nothing.
        """
        sample = "".join(line for line in sample.splitlines(True) if not _is_remark(line.strip()))
        body = sample.strip("\n").partition("\n")[2]
        if not body:
            return not _TIME.search(sample)
        known = {stack[-1] for stack in self._stack_of_body.values()}
        if not known:
            return sample.endswith(("\n", ")"))
        return self._parse_body(body)[-1] in known

    def add_flat(self, block: str) -> None:
        """Samples of one line each, and perhaps a source line."""
        is_whole = block.endswith("\n")
        is_plain = is_whole and not self._untimed and not self._has_source_lines
        if is_plain and self._flat_sums.add(block):
            if self._flat_sums.is_full:
                self._count_flat_sums()
            return
        if not is_whole and not self._line_ends_whole(block.rstrip()):
            self._is_cut_off = not _SOURCE_LINE.fullmatch(block)
            if self._is_cut_off:
                return
        tails = [self._waiting] if self._waiting else []
        for line in block.split("\n"):
            time = _TIME.search(line)
            if time and "PERF_RECORD" not in line:
                tails.append(line[time.end() :])
                if self._untimed:
                    self._note_time(self._heading[tails[-1]][0], line)
            elif not line or time or line[0] in "#[":
                self._note_remark(line)
            elif frame := _FRAME_AFTER_COMMAND.search(f" {line}"):
                tails.append(_untimed(line) or frame[1])
            elif tails and _is_source_line(line):
                tails[-1] += "\n" + line
                self._has_source_lines = True
            else:
                self._note_remark(line)
        self._waiting = tails.pop() if tails else ""
        self._count_flat(tails)

    def _line_ends_whole(self, line: str) -> bool:
        """Whether a last line ends in its module, or like one before it."""
        last_word = _OFFSET.sub("", line).rpartition(" ")[2]
        ends_like_it = re.search(rf" {re.escape(last_word)}(?:\+0x\w+)?\n", self._head)
        return line.endswith(")") or "PERF_RECORD" in line or bool(last_word and ends_like_it)

    def finish_flat(self) -> None:
        """Count what is still waiting."""
        self._count_flat_sums()
        if self._waiting:
            self._count_flat([self._waiting])

    def _count_flat_sums(self) -> None:
        for name, frame, period, samples in self._flat_sums.take():
            event = self._events[name]
            event.has_periods = True
            event.stacks.add((self._numbers[self._symbol(frame)],), period, samples)

    def _count_flat(self, tails: list[str]) -> None:
        for tail, count in Counter(tails).items():
            heading, newline, source_line = tail.partition("\n")
            event, period, frame = self._parse_heading(heading)
            event.stacks.add(
                self._stack_of_body[frame + newline + source_line], period * count, count
            )

    def _parse_heading(self, tail: str) -> tuple[Event, int, str]:
        """The event, the period and the rest of the line."""
        fields = _AFTER_TIME.match(tail)
        assert fields is not None  # every part is optional
        period, name, rest = fields.groups("")
        event = self._events[name]
        if period:
            event.has_periods = True
        return event, int(period[:30] or 1), rest

    def _note_time(self, event: Event, heading: str) -> None:
        self._untimed -= 1
        if found := _THREAD_AND_TIME.search(heading):
            event.note_time(thread=found[1], cpu=found[2], time=float(found[3]))

    def _note_remark(self, line: str) -> None:
        """A line that is no sample: the file's header, a record of another kind, or a warning."""
        if lost := _LOST.search(line):
            self._lost += int(lost[1] or lost[2] or lost[3])
        elif line.startswith("#"):
            self._events.note_header(line)
        elif line.strip() and "PERF_RECORD" not in line and not line.startswith("```"):
            self._unreadable += 1

    def _parse_body(self, body: str) -> Stack:
        lines = body.split("\n")
        if not self._has_source_lines:
            stack = tuple(map(self._frame_of_line.__getitem__, lines))
            if _NOT_A_FRAME not in stack:
                return stack
        stack = self._with_source_lines(lines)
        return stack or (self._numbers[Frame(UNKNOWN)],)

    def _with_source_lines(self, lines: list[str]) -> Stack:
        stack = []
        previous = ""
        for line in lines:
            number = self._frame_of_line[line]
            if number != _NOT_A_FRAME:
                stack.append(number)
                previous = line
            elif previous and (number := self._frame_of_pair[f"{previous}\n{line}"]) >= 0:
                stack[-1] = number
                self._has_source_lines = True
            else:
                self._note_remark(line)
        return tuple(stack)

    def _frame(self, line: str) -> Frame | None:
        found = _FRAME.match(line)
        return self._symbol(found[1] or "") if found else None

    def _symbol(self, text: str) -> Frame:
        return self._symbols[_OFFSET.sub("", text)]

    def _number_of_line(self, line: str) -> int:
        frame = self._frame(line)
        return _NOT_A_FRAME if frame is None else self._numbers[frame]

    def _number_of_pair(self, pair: str) -> int:
        """The number for a frame's line and the source line under it."""
        line, _, source_line = pair.partition("\n")
        frame = self._frame(line)
        if frame is None or not _is_source_line(source_line):
            return _NOT_A_FRAME
        place = _SOURCE_LINE.fullmatch(source_line)
        if place and place[1] != "??":
            frame = frame._replace(file=place[1], line=int(place[2]) or None)
        return self._numbers[frame]

    def recording(self) -> Recording:
        """What was read, for the event that best stands for time."""
        event = self._events.choose()
        if event is None:
            raise CochangeError("It holds no whole sample. Record for longer, or copy it again.")
        if self._is_cut_off:
            note(
                "The file ends within a sample, so it is cut off and the rest of the run is "
                "missing. Let perf script finish, and check that the disk has room."
            )
        if self._lost:
            note(
                f"perf lost at least {counted(self._lost, 'sample')}, so busy moments count too "
                "little. Record with a larger buffer (-m 64M) or a lower rate (-F 99)."
            )
        if self._unreadable:
            note(f"Skipped {counted(self._unreadable, 'line')} that perf did not write.")
        seconds = event.seconds_per_weight()
        counts = event.name if seconds is None and (event.has_periods or not event.is_time) else ""
        return Recording("perf script", self._with_inlined(event.stacks), seconds, counts=counts)

    def _with_inlined(self, stacks: Stacks) -> Stacks:
        """The stacks with a frame for each method of an inlined chain."""
        chains = {
            number: [
                self._numbers[native_frame(method, frame.module)]
                for method in reversed(_INLINED.split(frame.function))
            ]
            for frame, number in list(self._numbers.items())
            if _INLINED.search(frame.function)
        }
        return stacks.replaced(chains) if chains else stacks


def _is_remark(heading: str) -> bool:
    """A line in brackets is perf's own message, unless it is a sample of a thread named so."""
    is_message = heading.startswith("[") and not _TIME.search(heading) and not _untimed(heading)
    return not heading or heading[0] == "#" or "PERF_RECORD" in heading or is_message


def _untimed(heading: str) -> str:
    """The period, event and frame of a heading that has no time."""
    words = list(_EVENT_WITHOUT_TIME.finditer(heading, 0, _LONGEST_HEADING))
    if not words:
        return ""
    found = words[-1]
    rest = heading[found.start("event") :]
    number = (found["number"] or "0").rstrip()
    is_period = len(number) >= _PERIOD_WIDTH or int(number) > _LARGEST_THREAD
    return f"{number} {rest}" if is_period else rest


def _is_source_line(line: str) -> bool:
    return bool(_SOURCE_LINE.fullmatch(line) or _NO_SOURCE_LINE.fullmatch(line))


def _parse_symbol(text: str) -> Frame:
    """The frame for ``symbol (/path/of/module)``."""
    symbol, module = _UP_TO_ADDRESS.sub("", text).rstrip(), ""
    if found := _MODULE.search(symbol):
        symbol = symbol[: found.start()]
        module = posixpath.basename(found[1][:-1].removesuffix(" (deleted)"))
    if module in ("inlined", UNKNOWN):
        module = ""
    if re.fullmatch(r"perf-\d+\.map|jitted-\d+-\d+\.so", module):
        module = "[jit]"  # the name holds a process number, which differs in every run
    if _INLINED.search(symbol):  # it is taken apart at the end
        return Frame(symbol, module=module)
    return native_frame(symbol, module)


READER = Reader(
    name="the output of perf script",
    recognises=_recognises,
    read=_read,
    how_to_record="after perf record -g",
)
