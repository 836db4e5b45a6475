"""What a reader is given (`LogFile`), and what it registers (`Format`)."""

from __future__ import annotations

import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from cochange.common.errors import CochangeError
from perfmodel.logs.records import Records
from perfmodel.text_cleanup import chunks, clean_text

MAX_TABLE_CHARACTERS = 2**27


class LogFile:
    """An open log. Its head may be looked at freely, and its pieces can be taken once.

    ``name`` is the file as the user gave it. ``raw_head`` is about the first megabyte, and ``head``
    is the same without colour codes, markup or line prefixes.
    """

    def __init__(self, stream: TextIO, *, path: Path, name: str) -> None:
        self.path = path
        self.name = name
        self._rest = chunks(stream)
        self.raw_head = next(self._rest, "")
        self.head = clean_text(self.raw_head)

    def raw_pieces(self) -> Iterator[str]:
        """The text as it was saved, in pieces that end at a line end."""
        return itertools.chain([self.raw_head], self._rest)

    def clean_pieces(self) -> Iterator[str]:
        """The same pieces, cleaned like the head."""
        return itertools.chain([self.head], map(clean_text, self._rest))

    def joined(self, pieces: Iterable[str]) -> str:
        """The whole text, for a format that cannot be streamed. Too large a one is refused."""
        text = io.StringIO()
        for piece in pieces:
            text.write(piece)
            if text.tell() > MAX_TABLE_CHARACTERS:
                raise CochangeError(
                    f"{self.name} is over {MAX_TABLE_CHARACTERS >> 20} MB, the limit for a table. "
                    "Split it."
                )
        return text.getvalue()


@dataclass(frozen=True, kw_only=True)
class Format:
    """A format that fills a whole file. For records among other lines, see `lines.LineReader`."""

    recognises: Callable[[LogFile], bool]
    """Whether the file is of this format, judged from its head."""

    read: Callable[[LogFile, Records], None]
    """Add the file's calls, and any notes on them, to the records."""

    how_to_record: str = ""
    """Completes "Record one with …", for a user whose file holds no timings."""
