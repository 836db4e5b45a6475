"""What the readers of long texts of stacks share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from cochange.common.errors import CochangeError
from cochange.common.readers import Input

T = TypeVar("T")

MAX_RECORD_CHARACTERS = 16 * 2**20
"""The longest sample or line."""

_BLOCK_CHARACTERS = 8 * 2**20
_REMEMBERED_CHARACTERS = 32 * 2**20
_ENTRY_OVERHEAD = 150  # about what a dictionary spends on an entry, in bytes


def blocks(file: Input, separator: str) -> Iterator[str]:
    """The text in large blocks that each end in ``separator``; then what follows the last.

    Blocks start small, since a reader learns from the first ones.
    """
    rest = ""
    for piece in file.pieces(_BLOCK_CHARACTERS):
        whole, found, rest = (rest + piece).rpartition(separator)
        if found:
            yield whole + separator
        elif len(rest) > MAX_RECORD_CHARACTERS:
            raise CochangeError(
                f"One of its stacks is over {MAX_RECORD_CHARACTERS:,} characters long, "
                "which is the limit."
            )
    if rest.strip():
        yield rest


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
