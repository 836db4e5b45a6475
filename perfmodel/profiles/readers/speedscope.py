"""speedscope's JSON, as py-spy and others write it.

The file lists its frames once, and has a profile for each thread. A *sampled* profile holds stacks
and their weights. An *evented* one holds the moments at which frames open and close.
"""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from perfmodel.profiles.frames import UNKNOWN, Frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.readers.folded import located_frame, parse_frame
from perfmodel.profiles.stacks import FrameNumbers, Stacks

Json = dict[str, Any]

MAX_CHARACTERS = 256 * 2**20
MAX_DEPTH = 10_000

_SECONDS = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}


def _recognises(file: Input) -> bool:
    marks = ("speedscope", '"shared"', '"sampled"', '"evented"')
    return file.head.lstrip().startswith("{") and any(mark in file.head for mark in marks)


def _read(file: Input, numbers: FrameNumbers) -> Recording:
    content = file.text(MAX_CHARACTERS)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise CochangeError(
            f"Its JSON is cut off or damaged ({error}). Record again, and let the profiler finish."
        ) from None
    try:
        return _recording(document, numbers)
    except CochangeError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise CochangeError(
            f"It is not a speedscope profile ({type(error).__name__}: {error}). Record it again."
        ) from None


def _recording(document: Json, numbers: FrameNumbers) -> Recording:
    frames = dict(enumerate(numbers[_frame(entry)] for entry in document["shared"]["frames"]))
    threads = document["profiles"]
    units = {thread.get("unit", "none") for thread in threads}
    is_time = units <= set(_SECONDS)
    if not is_time and len(units) > 1:
        raise CochangeError(f"Its profiles are in different units: {', '.join(sorted(units))}.")
    is_sampled = all(thread["type"] == "sampled" for thread in threads)

    stacks = Stacks()
    for thread in threads:
        scale = _SECONDS[thread["unit"]] if is_time else 1.0
        spans = _samples(thread) if thread["type"] == "sampled" else _between_events(thread)
        for (from_the_root, weight), count in Counter(spans).items():
            if not math.isfinite(weight) or weight < 0:
                raise ValueError(f"a weight of {weight}")
            stack = tuple(frames[index] for index in reversed(from_the_root))
            samples = count * weight if units == {"none"} else count
            stacks.add(stack or (numbers[Frame(UNKNOWN)],), weight * count * scale, samples)
    if not stacks.weight:
        raise CochangeError("It holds no samples. Record for longer.")

    if "bytes" in units:
        note("Its weights are bytes, so the shares are of memory.")
    return Recording(
        "speedscope",
        stacks,
        seconds_per_weight=1.0 if is_time else None,
        is_sampled=is_sampled,
        has_lines=is_sampled,
    )


def _frame(entry: Json) -> Frame:
    if not entry.get("file"):
        return parse_frame(str(entry["name"]))
    line = int(entry.get("line") or 0)
    return located_frame(str(entry["name"]), str(entry["file"]), line if 0 < line < 2**31 else 0)


def _samples(thread: Json) -> Iterator[tuple[tuple[int, ...], float]]:
    return zip(map(tuple, thread["samples"]), thread["weights"], strict=True)


def _between_events(thread: Json) -> Iterator[tuple[tuple[int, ...], float]]:
    """The stack between each two events, and how long it stood."""
    stack: list[int] = []
    since = 0.0
    for event in thread["events"]:
        if stack and event["at"] != since:
            yield tuple(stack), event["at"] - since
        since = event["at"]
        if event["type"] == "O":
            stack.append(event["frame"])
        elif stack.pop() != event["frame"]:
            raise ValueError("a frame closes before one that it called")
        if len(stack) > MAX_DEPTH:
            raise CochangeError(f"A stack is over {MAX_DEPTH:,} frames deep, which is the limit.")
    if stack and thread["endValue"] > since:
        yield tuple(stack), thread["endValue"] - since


READER = Reader(
    name="speedscope JSON",
    recognises=_recognises,
    read=_read,
    how_to_record="py-spy record -f speedscope",
)
