"""What a reader of a file format is given (`Input`), what it is (`Reader`), and how to choose one.

A file's content tells its format, never its name. The file is opened once, so it may be a pipe.
"""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Concatenate, Generic, ParamSpec, TextIO, TypeVar, cast

from cochange.common.errors import CochangeError
from cochange.common.notes import Note, pass_on
from cochange.common.sources import Place
from cochange.common.textfiles import MAX_TEXT_CHARACTERS, open_text

PIECE_CHARACTERS = 2**20
_START_BYTES = 8

Context = ParamSpec("Context")
Result = TypeVar("Result")
SomeReader = TypeVar("SomeReader", bound="Reader[..., Any]")
JsonObject = dict[str, Any]


class Input:
    """An open file. Its head may be looked at freely. The rest is taken in pieces or whole.

    ``clean`` takes off what is no part of the format, such as colour codes. Only what is named
    ``raw`` comes without that. ``start`` is the first few bytes, which tell a binary format.
    """

    def __init__(
        self, place: Place, stream: TextIO, *, clean: Callable[[str], str] = str, start: bytes = b""
    ) -> None:
        self.path, self.given, self.name = place
        self.start = start
        self._stream = stream
        self._clean = clean
        self._text: str | None = None
        self._content: bytes | None = None

    def _piece(self, size: int) -> str:
        """Text up to a line end. Only a line of over ``size`` characters is split."""
        piece = self._stream.read(size)
        return piece if piece.endswith("\n") else piece + self._stream.readline(size)

    @cached_property
    def raw_head(self) -> str:
        return self._piece(PIECE_CHARACTERS)

    @cached_property
    def head(self) -> str:
        """About the first megabyte."""
        return self._clean(self.raw_head)

    def raw_pieces(self, largest: int = 0) -> Iterator[str]:
        """The head and then the rest, once. Pieces double in size until they are ``largest``."""
        piece, size = self.raw_head, PIECE_CHARACTERS
        while piece:
            yield piece
            piece = self._piece(size)
            size = max(size, min(2 * size, largest))

    def pieces(self, largest: int = 0) -> Iterator[str]:
        for piece in self.raw_pieces(largest):
            yield self.head if piece is self.raw_head else self._clean(piece)

    def raw_text(self, limit: int = MAX_TEXT_CHARACTERS) -> str:
        """The whole text, once, for a format that cannot be streamed."""
        text = self.raw_head + self._stream.read(max(limit + 1 - len(self.raw_head), 0))
        if len(text) > limit:
            raise self._too_large(f"{limit:,} characters")
        return text

    def text(self, limit: int = MAX_TEXT_CHARACTERS) -> str:
        """The whole text, as often as it is asked for."""
        if self._text is None:
            self._text = self._clean(self.raw_text(limit))
        return self._text

    def content(self, limit: int = -1) -> bytes:
        """All the bytes of a binary format. List its reader before any that looks at the head."""
        if self._content is None:
            self._content = self._stream.buffer.read(limit)
            if self._stream.buffer.read(1):
                raise self._too_large(f"{limit:,} bytes")
        return self._content

    def _too_large(self, limit: str) -> CochangeError:
        return CochangeError(f"{self.given} holds over {limit}, the limit for this kind of file.")

    @cached_property
    def document(self) -> JsonObject:
        """The JSON object that the file starts with; empty if there is none."""
        head = self.head.lstrip()
        if not head.startswith("{"):
            return {}
        first_line, line_end, _ = head.partition("\n")
        if line_end:  # a log with an object on each line need not be read to its end
            with suppress(CochangeError):
                return parse_json(first_line)
        return parse_json(self.text())


@contextmanager
def open_input(place: Place, *, clean: Callable[[str], str] = str) -> Iterator[Input]:
    """Open a file or a pipe, which may be gzipped."""
    with open_text(place.path) as stream:
        start = cast(io.BufferedReader, stream.buffer).peek()[:_START_BYTES]
        yield Input(place, stream, clean=clean, start=start)


def parse_json(text: str) -> Any:
    """The JSON value that ``text`` starts with."""
    try:
        value, _ = json.JSONDecoder().raw_decode(text.lstrip())
    except json.JSONDecodeError as error:
        raise CochangeError(f"its JSON is cut off or damaged at line {error.lineno}") from None
    except RecursionError:
        raise CochangeError("its JSON is nested too deeply") from None
    return value


@dataclass(frozen=True, kw_only=True)
class Reader(Generic[Context, Result]):
    """One format. Readers of one kind of input take the same context and give the same result."""

    name: str  # completes "Give …"
    recognises: Callable[[Input], bool]
    read: Callable[Concatenate[Input, Context], Result]
    how_to_record: str = ""  # a command, a setting or a call


def choose(readers: Iterable[SomeReader], file: Input) -> SomeReader | None:
    """The first reader that recognises the file."""
    return next((reader for reader in readers if reader.recognises(file)), None)


def refusal(problem: str, readers: Iterable[Reader[..., Any]]) -> CochangeError:
    """The error for an input that no reader can use. It names the formats that are read."""
    *formats, last = dict.fromkeys(
        f"{reader.name} ({reader.how_to_record})" if reader.how_to_record else reader.name
        for reader in readers
    )
    return CochangeError(f"{problem} Give {', '.join(formats)} or {last}.")


def pass_on_about(name: str, notes: Iterable[Note]) -> None:
    """Pass on the notes that were collected for one of several inputs, under its name."""
    pass_on(one._replace(text=f"{name}: {one.text}") for one in notes)
