"""pprof's protocol buffer, as Go and many other profilers write it. It is usually gzipped.

A sample has a value of each *sample type*, and a stack of locations. A location has a line for
each function that was inlined there, the innermost first. All texts are numbers into one table.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from perfmodel.profiles.frames import UNKNOWN, Frame, native_frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.stacks import FrameNumbers, Stack, Stacks
from perfmodel.units import SECONDS_IN

MAX_BYTES = 64 * 2**20

# The fields of the messages in profile.proto, by their numbers.
_PROFILE = {1: "types", 2: "samples", 3: "mappings", 4: "locations", 5: "functions", 6: "texts"}
_PROFILE |= {12: "period", 14: "default_type"}
_TYPE = {1: "name", 2: "unit"}
_SAMPLE = {1: "locations", 2: "values"}
_MAPPING = {1: "id", 5: "file"}
_LOCATION = {1: "id", 2: "mapping", 4: "lines"}
_LINE = {1: "function", 2: "line"}
_FUNCTION = {1: "id", 2: "name", 4: "file"}

# The format has no mark. Writers start with a type, the time of day, or the empty text.
_START = re.compile(rb"[\x0a\x5a][\x02-\x0f]\x08|\x48[\x80-\xff]{7}|\x32\x00\x32[^\x00]")
_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class _Message:
    """The named fields of one message. Damage raises ValueError or LookupError."""

    def __init__(self, content: bytes, names: dict[int, str]) -> None:
        self.fields: dict[str, list[Any]] = defaultdict(list)
        at = 0
        while at < len(content):
            key, at = _varint(content, at)
            value: int | bytes
            if key & 7 == _VARINT:
                value, at = _varint(content, at)
            else:
                size, at = (
                    _varint(content, at) if key & 7 == _BYTES else (_FIXED_SIZES[key & 7], at)
                )
                value, at = content[at : at + size], at + size
            if key >> 3 in names:
                self.fields[names[key >> 3]].append(value)
        if at > len(content):
            raise ValueError("cut off")

    def __getitem__(self, name: str) -> int:
        return self.fields[name][-1] if self.fields[name] else 0

    def messages(self, name: str, names: dict[int, str]) -> Iterator[_Message]:
        return (_Message(content, names) for content in self.fields[name])

    def numbers(self, name: str) -> Iterator[int]:
        """A repeated field, whose numbers may be packed together."""
        for value in self.fields[name]:
            if isinstance(value, int):
                yield value
                continue
            at = 0
            while at < len(value):
                number, at = _varint(value, at)
                yield number


def _varint(content: bytes, at: int) -> tuple[int, int]:
    """The number that starts here, and where it ends."""
    number = 0
    for shift in range(0, 70, 7):
        byte = content[at]
        at += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
    raise ValueError("too long a number")


def _read(file: Input, numbers: FrameNumbers) -> Recording:
    content = file.content(MAX_BYTES)
    try:
        return _recording(_Message(content, _PROFILE), numbers)
    except CochangeError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CochangeError(
            "It is a cut-off or damaged pprof file. Record again, and let the profiler finish."
        ) from None


def _recording(profile: _Message, numbers: FrameNumbers) -> Recording:
    texts = [text.decode(errors="backslashreplace") for text in profile.fields["texts"]]
    types = {texts[one["name"]]: texts[one["unit"]] for one in profile.messages("types", _TYPE)}
    names = list(types)
    chosen = texts[profile["default_type"]] or names[-1]  # as pprof itself chooses
    if types[chosen] not in SECONDS_IN:
        chosen = next((name for name in names if types[name] in SECONDS_IN), chosen)
    counter = next((name for name in names if name in ("samples", "sample")), None)

    frames = _frames_of_locations(profile, texts, numbers)
    stacks = Stacks()
    for sample in profile.messages("samples", _SAMPLE):
        values = dict(zip(names, sample.numbers("values"), strict=True))
        if values[chosen] >= 2**63:
            raise CochangeError("It has negative values, as a difference has. Give one profile.")
        if values[chosen]:
            stack = tuple(frame for at in sample.numbers("locations") for frame in frames[at])
            samples = values[counter] if counter else 0
            stacks.add(stack or (numbers[Frame(UNKNOWN)],), values[chosen], samples)
    if not stacks.weight:
        raise CochangeError(f"It holds no {chosen} samples. Record for longer.")

    if left_out := [name for name in names if name not in (chosen, counter)]:
        note(f"Kept {chosen}, and left out {', '.join(left_out)}.")
    seconds = SECONDS_IN.get(types[chosen])
    unit = chosen if types[chosen] == "count" else types[chosen]
    return Recording(
        "pprof",
        stacks,
        seconds,
        is_sampled=counter is not None,
        counts="" if seconds or chosen == counter else unit,
        largest_period=0 if counter else profile["period"],
    )


def _frames_of_locations(
    profile: _Message, texts: list[str], numbers: FrameNumbers
) -> dict[int, Stack]:
    modules = {
        mapping["id"]: texts[mapping["file"]].rpartition("/")[2]
        for mapping in profile.messages("mappings", _MAPPING)
    }
    functions = {
        one["id"]: (native_frame(texts[one["name"]]).function, texts[one["file"]])
        for one in profile.messages("functions", _FUNCTION)
    }
    frames = {}
    for location in profile.messages("locations", _LOCATION):
        module = modules.get(location["mapping"], "")
        inlined = []
        for line in location.messages("lines", _LINE):
            function, file = functions[line["function"]]
            number = line["line"] if 0 < line["line"] < 2**31 else None
            inlined.append(Frame(function, file, number, "" if file else module))
        inlined = inlined or [Frame(UNKNOWN, module=module)]
        frames[location["id"]] = tuple(numbers[frame] for frame in inlined)
    return frames


READER = Reader(
    name="a pprof file",
    recognises=lambda file: bool(_START.match(file.start)),
    read=_read,
    how_to_record="go test -cpuprofile FILE",
)
