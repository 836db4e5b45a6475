"""The events of a Chrome trace, one at a time, so that a large or cut-off file can be read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias

from cochange.common.notes import warn
from perfmodel.logs.records import Records

Json: TypeAlias = Any
"""A value straight from the file, which may be of any type whatever its key."""

MAX_EVENT_CHARACTERS = 2**22
_LIST_START = re.compile(r'"traceEvents"\s*:\s*\[|\[(?=\s*\{\s*"(?:ph|name|cat|args|pid|ts)"\s*:)')
_NOT_A_SEPARATOR = re.compile(r"[^\s,]")
_EVENT_START = re.compile(r'\{\s*"(?:ph|name|cat|args)"\s*:')
_DEVICE = re.compile(r'"deviceProperties"\s*:\s*\[\s*\{[^{}]*?"name"\s*:\s*"([^"]{1,200})"')
_MULTIPROCESSORS = re.compile(r'[^{}]*?"numSms"\s*:\s*(\d{1,5})\b')
_OVERLAP = 2**16  # characters searched again, in case a piece ends within what is sought
_NEAR_THE_END = 64
_QUOTED_CHARACTERS = 300

# Times stay exact decimals: as floats, microseconds since 1970 lose the digits that nest events.
_decode = json.JSONDecoder(parse_float=Decimal, strict=False).raw_decode


class _Window:
    """The part of a text that is in memory, and the place ``at`` up to which it has been read."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self.text = ""
        self.at = 0

    def extend(self) -> bool:
        """Drop what has been read and add the next piece. False if there is none."""
        piece = next(self._pieces, None)
        if piece is None:
            return False
        self.text = self.text[self.at :] + piece
        self.at = 0
        return True


def trace_events(pieces: Iterable[str], records: Records) -> Iterator[dict[str, Json]]:
    """Each event of each list of events in the text. What is damaged is noted in ``records``."""
    window = _Window(pieces)
    while _enter_next_list(window, records):
        yield from _events_of_list(window, records)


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


def _events_of_list(window: _Window, records: Records) -> Iterator[dict[str, Json]]:
    while True:
        following = _NOT_A_SEPARATOR.search(window.text, window.at)
        if following is None:
            window.at = len(window.text)
            if window.extend():
                continue
            warn(
                "The trace is cut off, so its last operators may be missing or hold their "
                "children's time."
            )
            return
        window.at = following.start()
        if following[0] == "]":
            return
        try:
            event, window.at = _decode(window.text, window.at)
        except (ValueError, RecursionError) as error:
            if not (_may_go_on(window, error) and window.extend()):
                _skip_damage(window, records)
            continue
        if isinstance(event, dict):
            yield event


def _may_go_on(window: _Window, error: Exception) -> bool:
    """Whether an event may have failed to parse only because the window ends within it."""
    if len(window.text) - window.at >= MAX_EVENT_CHARACTERS:
        return False
    failed_at = getattr(error, "pos", 0)
    return failed_at >= len(window.text) - _NEAR_THE_END or "Unterminated" in str(error)


def _skip_damage(window: _Window, records: Records) -> None:
    damaged = window.text[window.at : window.at + _QUOTED_CHARACTERS]
    if damaged.startswith("{"):
        records.unreadable(" ".join(damaged.split()))
    following = _EVENT_START.search(window.text, window.at + 1)
    window.at = following.start() if following else len(window.text)
