"""The events of a Chrome trace in batches, so that a large or cut-off file can be read.

All the whole events in a piece of the text are decoded at once, into structs that hold only what
their reader wants. Where that fails, Python's more lenient parser takes them one at a time, and
skips what is damaged.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias, TypeVar

import msgspec

from cochange.common.notes import warn
from cochange.common.readers import Input
from perfmodel.logs.records import Records
from perfmodel.text_cleanup import clean_characters, without_prefixes

E = TypeVar("E", bound=msgspec.Struct)
Json: TypeAlias = Any
"""A value straight from the file, which may be of any type whatever its key."""

NULL = msgspec.Raw(b"null")
"""The default of a field that is kept as text, so as to decode each distinct value only once."""

MAX_EVENT_CHARACTERS = 2**22
_LIST_START = re.compile(r'"traceEvents"\s*:\s*\[|\[(?=\s*\{\s*"(?:ph|name|cat|args|pid|ts)"\s*:)')
_NOT_A_SEPARATOR = re.compile(r"[^\s,]")
_EVENT_START = re.compile(r'\{\s*"(?:ph|name|cat|args)"\s*:')
_WHOLE_EVENTS = re.compile(rf".*\}}(?=\s*,\s*{_EVENT_START.pattern})", re.DOTALL)
_DEVICE = re.compile(r'"deviceProperties"\s*:\s*\[\s*\{[^{}]*?"name"\s*:\s*"([^"]{1,200})"')
_MULTIPROCESSORS = re.compile(r'[^{}]*?"numSms"\s*:\s*(\d{1,5})\b')
_OVERLAP = 2**16  # characters searched again, in case a piece ends within what is sought
_NEAR_THE_END = 64
_QUOTED_CHARACTERS = 300

# Times stay exact decimals: as floats, microseconds since 1970 lose the digits that nest events.
_decode = json.JSONDecoder(parse_float=Decimal, strict=False).raw_decode
_encode = msgspec.json.Encoder(decimal_format="number").encode


class _Window:
    """The part of a text that is in memory, and the place ``at`` up to which it has been read."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self.text = next(self._pieces, "")
        self.at = 0
        self.is_new = True  # whether its events have yet to be tried all at once

    def extend(self) -> bool:
        """Drop what has been read and add the next piece. False if there is none."""
        piece = next(self._pieces, None)
        if piece is None:
            return False
        self.text = self.text[self.at :] + piece
        self.at = 0
        self.is_new = True
        return True

    def remove_prefixes(self) -> None:
        """Take a CI system's prefixes off the lines that are yet to be read."""
        self.text = without_prefixes(self.text[self.at :])
        self.at = 0


def trace_pieces(log: Input) -> Iterator[str]:
    """The text for `trace_events`, which looks for line prefixes only in what is not JSON."""
    for piece in log.raw_pieces():
        yield log.head if piece is log.raw_head else clean_characters(piece)


def trace_events(pieces: Iterable[str], records: Records, form: type[E]) -> Iterator[list[E]]:
    """Batches of the events of each list in the text. What is damaged is noted in ``records``."""
    window = _Window(pieces)
    while _enter_next_list(window, records):
        yield from _events_of_list(window, records, form)


def values_of(joined: bytes) -> list[Json]:
    """The values of some fields that were kept as text, and joined with commas."""
    return _decode(f"[{joined.decode()}]")[0]


def leave_out(event: msgspec.Struct, records: Records) -> None:
    """Count an event that makes no sense."""
    records.unreadable(" ".join(_encode(event).decode().split()))


def _enter_next_list(window: _Window, records: Records) -> bool:
    while True:
        if device := _DEVICE.search(window.text, window.at):
            records.hardware = device[1]
            if count := _MULTIPROCESSORS.match(window.text, device.end()):
                records.size["multiprocessors"] = int(count[1])
        start = _LIST_START.search(window.text, window.at)
        if start and start[0] == "[":  # a bare list counts only if no named one follows
            named = window.text.find('"traceEvents"', window.at)
            if named > 0:
                start = _LIST_START.search(window.text, named) or start
        if start:
            window.at = start.end()
            return True
        window.at = max(window.at, len(window.text) - _OVERLAP)
        if not window.extend():
            return False
        window.remove_prefixes()


def _events_of_list(window: _Window, records: Records, form: type[E]) -> Iterator[list[E]]:
    while True:
        if window.is_new:
            window.is_new = False
            events = _all_at_once(window, form)
            window.remove_prefixes()
            yield events or _all_at_once(window, form)
        events, error = _one_at_a_time(window, form)
        yield events
        if error:
            if not (_may_go_on(window, error) and window.extend()):
                _skip_damage(window, records)
        elif window.at < len(window.text):
            return
        elif not window.extend():
            warn(
                "The trace is cut off, so its last operators may be missing or hold their "
                "children's time."
            )
            return


def _all_at_once(window: _Window, form: type[E]) -> list[E]:
    """The events before the last one that starts in the window, or none if any is irregular."""
    first = _NOT_A_SEPARATOR.search(window.text, window.at)
    whole = first and _WHOLE_EVENTS.match(window.text, first.start())
    if not whole:
        return []
    try:
        events = msgspec.json.decode(f"[{whole[0]}]", type=list[form])  # type: ignore[valid-type]
    except (ValueError, RecursionError):
        return []
    window.at = whole.end()
    return events


def _one_at_a_time(window: _Window, form: type[E]) -> tuple[list[E], Exception | None]:
    """The events up to the end of the list or of the window, or else up to an error."""
    events: list[E] = []
    while following := _NOT_A_SEPARATOR.search(window.text, window.at):
        window.at = following.start()
        if following[0] == "]":
            return events, None
        try:
            event, end = _decode(window.text, window.at)
            if isinstance(event, dict) and event.get("ph", "X") == "X":  # one with a duration
                event["args"] = event.get("args") or {}
                events.append(msgspec.json.decode(_encode(event), type=form))
        except (ValueError, RecursionError) as error:
            return events, error
        window.at = end
    window.at = len(window.text)
    return events, None


def _may_go_on(window: _Window, error: Exception) -> bool:
    """Whether an event may have failed to parse only because the window ends within it."""
    if len(window.text) - window.at >= MAX_EVENT_CHARACTERS:
        return False
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.pos >= len(window.text) - _NEAR_THE_END or "Unterminated" in error.msg


def _skip_damage(window: _Window, records: Records) -> None:
    damaged = window.text[window.at : window.at + _QUOTED_CHARACTERS]
    if damaged.startswith("{"):
        records.unreadable(" ".join(damaged.split()))
    following = _EVENT_START.search(window.text, window.at + 1)
    window.at = following.start() if following else len(window.text)
