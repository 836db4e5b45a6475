"""What a reader of profiles must provide, and what the readers of text share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TextIO, TypeVar

from cochange.common.errors import CochangeError
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.stacks import FrameNumbers

T = TypeVar("T")

MAX_RECORD_CHARACTERS = 16 * 2**20
"""The longest sample or line."""

_BLOCK_CHARACTERS = 8 * 2**20
_REMEMBERED_CHARACTERS = 32 * 2**20
_ENTRY_OVERHEAD = 150  # about what a dictionary spends on an entry, in bytes
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


class Text(NamedTuple):
    """A text file whose start has already been read, to recognise it. It may be a pipe."""

    head: str
    rest: TextIO

    def blocks(self, separator: str) -> Iterator[str]:
        """The text in large blocks that each end in ``separator``; then what follows the last."""
        text = self.head
        size = len(text)  # blocks start small, since a reader learns from the first ones
        while more := self.rest.read(min(size, _BLOCK_CHARACTERS)):
            text += more
            size *= 2
            whole, found, text = text.rpartition(separator)
            if found:
                yield without_colours(whole + separator)
            elif len(text) > MAX_RECORD_CHARACTERS:
                raise CochangeError(
                    f"One of its stacks is over {MAX_RECORD_CHARACTERS:,} characters long, "
                    "which is the limit."
                )
        whole, found, text = text.rpartition(separator)
        if found:
            yield without_colours(whole + separator)
        if text.strip():
            yield without_colours(text)


class Reader(NamedTuple):
    """A format of text: whether a file's start is of it, and how to read the file."""

    recognises: Callable[[str], bool]
    read: Callable[[Text, FrameNumbers], Recording]


class Remembered(dict[str, T]):
    """Parses a text when it is first looked up. It forgets all once it is large."""

    def __init__(self, parse: Callable[[str], T]) -> None:
        self._parse = parse
        self._size = 0

    def __missing__(self, text: str) -> T:
        self._size += len(text) + _ENTRY_OVERHEAD
        if self._size > _REMEMBERED_CHARACTERS:
            self.clear()
            self._size = 0
        parsed = self[text] = self._parse(text)
        return parsed


def without_colours(text: str) -> str:
    """The text without a terminal's colour codes."""
    return _COLOUR.sub("", text) if "\x1b" in text else text
