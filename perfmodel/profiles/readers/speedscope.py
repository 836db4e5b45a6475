"""speedscope's JSON, as py-spy and others write it.

The file lists its frames once, and has a profile for each thread. A *sampled* profile holds stacks
and their weights. An *evented* one holds the moments at which frames open and close.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from perfmodel.profiles.frames import UNKNOWN, Frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.readers.documents import Json, read_document, require_shallow
from perfmodel.profiles.readers.folded import located_frame, parse_frame
from perfmodel.profiles.readers.weights import UNNAMED, without_unit
from perfmodel.profiles.stacks import FrameNumbers, Stacks
from perfmodel.units import SECONDS_IN

_MARK = re.compile(r'speedscope\.app|"shared"\s*:\s*\{\s*"frames"|"type"\s*:\s*"(?:sampl|event)ed"')
_OWN_TIME = "[self]"  # pyinstrument shows a function's own time as a call of this
_ROUNDING = 1e-6  # seconds


def _recognises(file: Input) -> bool:
    return file.head.lstrip().startswith("{") and bool(_MARK.search(file.head))


def _recording(document: Json, numbers: FrameNumbers) -> Recording:
    entries = dict(enumerate(document["shared"]["frames"]))
    frames = {index: numbers[_frame(entry)] for index, entry in entries.items()}
    own_time = {index for index, entry in entries.items() if entry["name"] == _OWN_TIME}
    threads = document["profiles"]
    units = {thread.get("unit", "none") for thread in threads}
    is_time = units <= set(SECONDS_IN)
    if not is_time and len(units) > 1:
        raise CochangeError(f"Its profiles are in different units: {', '.join(sorted(units))}.")
    if other := {thread["type"] for thread in threads} - {"sampled", "evented"}:
        raise ValueError(f"the type {min(other)!r} is neither 'sampled' nor 'evented'")
    is_sampled = all(thread["type"] == "sampled" for thread in threads)

    if document.get("exporter") == "pyinstrument" and any(map(_has_gaps, threads)):
        raise CochangeError(
            "pyinstrument dropped every call that took under 1% of the run, so a function's own "
            "time cannot be told from that of its callees. Export it with --show-all, or with "
            "SpeedscopeRenderer(show_all=True)."
        )

    stacks = Stacks()
    weights = []
    for thread in threads:
        scale = SECONDS_IN[thread["unit"]] if is_time else 1.0
        spans = _samples(thread) if thread["type"] == "sampled" else _between_events(thread)
        for (from_the_root, weight), count in Counter(spans).items():
            if not math.isfinite(weight) or weight < 0:
                raise ValueError(f"a weight of {weight}")
            stack = tuple(frames[index] for index in from_the_root[::-1] if index not in own_time)
            weights += [weight] if weight else []
            samples = count * weight if units == {"none"} else count
            stacks.add(stack or (numbers[Frame(UNKNOWN)],), weight * count * scale, samples)
    if not stacks.weight:
        raise CochangeError("It holds no samples. Record for longer.")

    if units == {"none"} and is_sampled:
        return without_unit("speedscope", stacks, weights)
    recording = Recording("speedscope", stacks, 1.0, is_sampled=is_sampled, has_lines=is_sampled)
    if is_time:
        return recording
    counts = units.pop().replace("none", UNNAMED)
    return replace(recording, seconds_per_weight=None, is_sampled=False, counts=counts)


def _frame(entry: Json) -> Frame:
    if not entry.get("file"):
        return parse_frame(str(entry["name"]))
    line = int(entry.get("line") or 0)
    return located_frame(str(entry["name"]), str(entry["file"]), line if 0 < line < 2**31 else 0)


def _samples(thread: Json) -> Iterator[tuple[tuple[int, ...], float]]:
    return zip(map(tuple, thread["samples"]), thread["weights"], strict=True)


def _has_gaps(thread: Json) -> bool:
    """Whether time passes between a frame's callees, of which `_OWN_TIME` would be one."""
    return any(
        after["at"] - before["at"] > _ROUNDING
        for before, after in pairwise(thread.get("events", ()))
        if (before["type"], after["type"]) != ("O", "C")
    )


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
        require_shallow(stack)
    if stack and thread["endValue"] > since:
        note("Some frames never close, so they are taken to last until the profile ends.")
        yield tuple(stack), thread["endValue"] - since


READER = Reader(
    name="speedscope JSON",
    recognises=_recognises,
    read=lambda file, numbers: read_document(file, numbers, _recording, kind="speedscope"),
    how_to_record="py-spy record -f speedscope",
)
