"""Folded stacks: on each line the frames from the root on, joined by ``;``, and then a count.

main (app/run.py:8);step (app/model.py:7) 60

Austin writes a line for each sample, which starts with its process and thread and ends in
microseconds.
"""

from __future__ import annotations

import re

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from cochange.common.wording import counted
from perfmodel.profiles.frames import SCRIPT_TAGS, UNKNOWN, Frame, native_frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.readers.streaming import Remembered, blocks
from perfmodel.profiles.readers.weights import without_unit
from perfmodel.profiles.stacks import FrameNumbers, Stacks

_COUNT = re.compile(r"\d{1,20}(?:\.\d+)?(?:e[+-]?\d{1,2})?", re.ASCII)
_FILE = r"(?:[^()]|\([^()]*\))*?"  # it may hold brackets, as in "Program Files (x86)"
_IN_A_FILE = (
    re.compile(rf"(?P<function>.+?) \((?P<file>{_FILE})(?::(?P<line>\d{{1,9}}))?\)"),  # py-spy
    re.compile(r"(?P<function>.+) - (?P<file>.+):(?P<line>\d{1,9})"),  # rbspy
    re.compile(r"(?P<file>.+\.py|<.+>):(?P<function>[^:]+)(?::(?P<line>\d{1,9}))?"),  # Austin
    re.compile(r"(?P<function>.+)[ :](?P<file>[^ :]+\.\w+):(?P<line>\d{1,9})"),  # from -F +srcline
)
_LIBRARY = re.compile(r".*\.(?:so[.\d]*|dylib|dll|pyd)")
_ANNOTATION = re.compile(r"_\[([kjiw01])\]$")  # kernel, just in time, inlined, waker, tier
_OFFSET = re.compile(r"\+0x[0-9a-f]+$")
_MAX_FRAME = 2000  # a longer frame is only a symbol
_LINES_SAMPLED = 200
_WEIGHTS_SAMPLED = 100_000
_AUSTINS_THREAD = re.compile(r"P\d+ *; *T(?:0x)?[\da-f:]+ *(?:;|$)", re.IGNORECASE)
_AUSTINS_SETTING = re.compile(r"^# (interval|mode): (\w{1,12})", re.MULTILINE)
_NO_MODULES = ("[await]", "[out-of-context]", UNKNOWN)


def _split(line: str) -> tuple[str, float] | None:
    """A line's stack and count, if it has both. An empty stack is a sample with no frames."""
    stack, space, count = line.rstrip().replace("\t", " ").rpartition(" ")
    if not space or not _COUNT.fullmatch(count):
        return None
    return stack.strip(), float(count)


def _is_remark(line: str) -> bool:
    return not line.strip() or line.startswith(("#", "```"))


def _first_lines(file: Input) -> tuple[list[str], list[str]]:
    """Some lines from the start, and the stacks of those that have one."""
    lines = [line for line in file.head.split("\n") if not _is_remark(line)][:_LINES_SAMPLED]
    return lines, [parts[0] for parts in map(_split, lines) if parts]


def _recognises(file: Input) -> bool:
    lines, stacks = _first_lines(file)
    if not stacks or 2 * len(stacks) < len(lines):
        return False
    are_names = all(not re.search(r"[ ,]", stack) or stack.endswith(")") for stack in stacks)
    return any(";" in stack for stack in stacks) or (are_names and len(stacks) == len(lines))


def _read(file: Input, numbers: FrameNumbers) -> Recording:
    _, first_stacks = _first_lines(file)
    if all(map(_split, first_stacks)):
        raise CochangeError(
            "Each line ends in two counts, as in a difference of two profiles, or else every "
            "function's name ends in a number. Give each profile in a file of its own."
        )
    is_austin = all(map(_AUSTINS_THREAD.match, first_stacks))
    settings = dict(_AUSTINS_SETTING.findall(file.head))
    interval = float(settings["interval"]) if settings.get("interval", "").isdecimal() else 0
    weights: list[float] = []
    number_of = Remembered(lambda name: numbers[parse_frame(name)])
    stacks = Stacks()
    skipped = 0
    is_cut_off = False
    for block in blocks(file, "\n"):
        for line in block.split("\n"):
            if _is_remark(line):
                continue
            parts = _split(line)
            if parts is None and not block.endswith("\n"):
                is_cut_off = True
            elif parts is None:
                skipped += 1
            elif parts[1]:
                text, weight = parts
                samples = weight
                if is_austin:  # a tool may have added up its lines
                    text = _AUSTINS_THREAD.sub("", text, count=1)
                    samples = max(weight // interval, 1) if interval else 1
                names = reversed(text.split(";"))
                stacks.add(tuple(map(number_of.__getitem__, names)), weight, samples)
                if len(weights) < _WEIGHTS_SAMPLED:
                    weights.append(weight)
    if not stacks.weight:
        raise CochangeError("All of its counts are 0. Record for longer.")

    if is_cut_off:
        note("The last line has no count, so the file is cut off. Fold the stacks again.")
    if skipped:
        note(f"Skipped {counted(skipped, 'line')} without a count at the end.")
    if not is_austin:
        return without_unit("folded stacks", stacks, weights)
    if settings.get("mode") == "memory":
        return Recording("Austin", stacks, None, is_sampled=False, counts="bytes")
    return Recording("Austin", stacks, seconds_per_weight=1e-6)


def parse_frame(name: str) -> Frame:
    """A frame from its text, which may name a file and a line, or a module, or neither."""
    name = name.strip()
    annotation = _ANNOTATION.search(name)
    module = ""
    if annotation:
        name = name[: annotation.start()]
        module = "[kernel.kallsyms]" if annotation[1] == "k" else ""
    if not name.startswith(("py::", *SCRIPT_TAGS)) and len(name) <= _MAX_FRAME:
        for pattern in _IN_A_FILE:
            found = pattern.fullmatch(name)
            if found and (found["line"] or re.search(r"\.\w+$|^<", found["file"])):
                return located_frame(found["function"], found["file"], int(found["line"] or 0))
    if "`" in name:  # DTrace writes module`function
        module, _, name = name.partition("`")
    if name.startswith("[") and name.endswith("]") and name not in _NO_MODULES:
        return Frame(UNKNOWN, module=name[1:-1])  # only the module is known
    return native_frame(_OFFSET.sub("", name), module)


def located_frame(function: str, file: str, line: int) -> Frame:
    """A frame with a file, which for compiled code without debug information is its library."""
    if _LIBRARY.fullmatch(file):
        return native_frame(function, module=re.split(r"[/\\]", file)[-1])
    if not file.endswith((".py", ">")):
        function = native_frame(function).function
    return Frame(function, file, line or None)


READER = Reader(
    name="folded stacks", recognises=_recognises, read=_read, how_to_record="py-spy record -f raw"
)
