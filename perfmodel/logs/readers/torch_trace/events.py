"""The events of a Chrome trace, one at a time, so that a large or cut-off file can be read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from perfmodel.logs.records import Records

MAX_EVENT_CHARACTERS = 2**22
_START = re.compile(r'"traceEvents"\s*:\s*\[|\[(?=\s*\{\s*"(?:ph|name|cat|args|pid|ts)"\s*:)')
_NEXT = re.compile(r"[\s,]*")
_EVENT = re.compile(r'\{\s*"(?:ph|name|cat|args)"\s*:')
_DEVICE = re.compile(r'"deviceProperties"\s*:\s*\[\s*\{[^{}]*?"name"\s*:\s*"([^"]{1,200})"')
_RECENT = 2**16


def trace_events(chunks: Iterable[str], records: Records) -> Iterator[dict[str, Any]]:
    """Each event. Times are exact decimals: as floats, microseconds since 1970 lose the digits that nest events."""
    decode = json.JSONDecoder(parse_float=Decimal, strict=False).raw_decode
    pieces = iter(chunks)
    text, at, inside, more = "", 0, False, True

    def refill() -> None:
        nonlocal text, at, more
        piece = next(pieces, None)
        text, at, more = text[at:] + (piece or ""), 0, piece is not None

    while True:
        if not inside:
            if device := _DEVICE.search(text, at):
                records.hardware = device[1]
            start = _START.search(text, at)
            if start and start[0] == "[" and (named := text.find('"traceEvents"', at)) > 0:
                start = _START.search(text, named) or start
            if start:
                at, inside = start.end(), True
            elif more:
                at = max(at, len(text) - _RECENT)
                refill()
            else:
                return
            continue
        at = _NEXT.match(text, at).end()  # type: ignore[union-attr]
        if at == len(text):
            if not more:
                records.note(
                    "The trace is cut off, so its last operators may be missing or hold their children's time."
                )
                return
            refill()
        elif text[at] == "]":
            inside = False
        else:
            try:
                event, at = decode(text, at)
            except (ValueError, RecursionError) as error:
                near_end = getattr(error, "pos", 0) >= len(text) - 64 or "Unterminated" in str(
                    error
                )
                if more and near_end and len(text) - at < MAX_EVENT_CHARACTERS:
                    refill()
                    continue
                if text[at] == "{":
                    records.unreadable(" ".join(text[at : at + 300].split()))
                following = _EVENT.search(text, at + 1)
                at = following.start() if following else len(text)
            else:
                if isinstance(event, dict):
                    yield event
