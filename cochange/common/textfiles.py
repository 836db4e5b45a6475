"""Text files as people save them.

They may be gzipped, in UTF-16, marked with a BOM, have any line ending, or come from a spreadsheet.
"""

from __future__ import annotations

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from cochange.common.errors import CochangeError
from cochange.common.sources import mark_as_read

MAX_TEXT_CHARACTERS = 512 * 2**20
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SAMPLE_BYTES = 4 * 2**20  # from which the encoding is told
_UNDECODABLE = "backslashreplace"  # a stray byte stays visible, as \xe9
_HEADER_SEARCH_ROWS = 50
_DELIMITERS = ",;\t|"

NumberedRow = tuple[int, list[str]]


def _encoding(sample: bytes) -> str:
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=_SAMPLE_BYTES)
    encoding = found["encoding"] or "ascii"
    return "utf-8" if encoding == "ascii" else encoding  # other letters may follow the sample


def to_text(content: bytes) -> str:
    """The text of a file, or of a program's output. Line ends stay as they are."""
    return content.decode(_encoding(content), _UNDECODABLE)


def mixed_lines(stream: io.TextIOWrapper) -> Iterator[str]:
    """The lines of an unread stream that many people wrote, each in an encoding of its own.

    git passes names on as it got them, so one old name in a log says nothing of the others.
    """
    if stream.encoding.lower().startswith(("utf-16", "utf-32")):
        return stream
    stream.reconfigure(encoding="latin-1")  # which keeps every byte
    return (line if line.isascii() else to_text(line.encode("latin-1")) for line in stream)


def mixed_text(content: bytes) -> str:
    """As `to_text`, but line by line: see `mixed_lines`."""
    stream = io.TextIOWrapper(io.BytesIO(content), _encoding(content), _UNDECODABLE, newline="")
    return "".join(mixed_lines(stream))


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[io.TextIOWrapper]:
    """Stream a file or a pipe as text with ``\\n`` line ends."""
    mark_as_read(path)
    with ExitStack() as stack:
        try:
            stream: io.BufferedReader[io.FileIO | gzip.GzipFile]
            stream = stack.enter_context(io.BufferedReader(io.FileIO(path), _SAMPLE_BYTES))
        except OSError as error:
            raise CochangeError(
                f"Cannot read {os.fspath(path)}: {error.strerror}. Check the path."
            ) from None
        try:
            if stream.peek(2)[:2] == b"\x1f\x8b":
                unpacked = stack.enter_context(gzip.GzipFile(fileobj=stream))
                stream = io.BufferedReader(unpacked, _SAMPLE_BYTES)
            yield io.TextIOWrapper(stream, _encoding(stream.peek()), _UNDECODABLE)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise CochangeError(
                f"{os.fspath(path)} is a cut-off or damaged gzip file. Copy it again."
            ) from None


def read_text(path: str | os.PathLike[str], *, limit: int = MAX_TEXT_CHARACTERS) -> str:
    """A whole file, decoded as by `open_text`."""
    with open_text(path) as stream:
        text = stream.read(limit + 1)
    if len(text) > limit:
        raise CochangeError(
            f"{os.fspath(path)} holds over {limit:,} characters, the limit for this kind of file."
        )
    return text


def trimmed(text: str) -> str:
    """Without the space around it, and the invisible marks that pasting or joining files leaves."""
    return text.strip().strip("\ufeff\u200b").strip()


def header_key(cell: str) -> str:
    """A header cell in lower case, with ``_`` between its words: ``Time (ms)`` → ``time_ms``."""
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def split_table(
    text: str, is_header: Callable[[list[str]], bool]
) -> tuple[list[str], list[NumberedRow]]:
    """Find a delimited table: its header, as `header_key` spells it, and its numbered rows.

    The delimiter (comma, semicolon, tab or bar) is the one under which ``is_header`` first accepts
    a row, so titles above the header are passed over. Cells are trimmed; empty rows, Markdown
    fences and repeats of the header are dropped; short rows are padded. The header is empty if no
    row is accepted.
    """
    rows = table_rows(text, is_header)
    if not rows:
        return [], []
    header = [header_key(cell) for cell in rows[0][1]]
    return header, _body(iter(rows[1:]), header)


def table_rows(text: str, is_header: Callable[[list[str]], bool]) -> list[NumberedRow]:
    """The rows of the table that `split_table` finds, as they are written, from its header on."""
    text = text.replace("\0", "")
    for delimiter in _DELIMITERS:
        rows = _filled_rows(text, delimiter)
        header = _find_header(rows, is_header)
        if header:
            return [header, *rows]
    return []


def _filled_rows(text: str, delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in reader:
            cells = [trimmed(cell) for cell in raw]
            if any(cells) and not _is_markdown_fence(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise CochangeError(
            f"Line {reader.line_num} is not a table row: {error}. Check its quotes."
        ) from None


def _is_markdown_fence(cells: list[str]) -> bool:
    return cells[0].startswith("```") and not any(cells[1:])


def _find_header(
    rows: Iterator[NumberedRow], is_header: Callable[[list[str]], bool]
) -> NumberedRow | None:
    """Take rows up to and including the header, which is returned."""
    with suppress(CochangeError):  # broken quotes above any header: this is not the delimiter
        for line, cells in rows:
            if is_header([header_key(cell) for cell in cells]):
                return line, cells
            if line > _HEADER_SEARCH_ROWS:
                break
    return None


def _body(rows: Iterator[NumberedRow], header: list[str]) -> list[NumberedRow]:
    body = []
    for line, cells in rows:
        starts_like_header = header_key(cells[0]) == header[0]
        if starts_like_header and [header_key(cell) for cell in cells] == header:
            continue
        padding = [""] * (len(header) - len(cells))
        body.append((line, cells + padding))
    return body
