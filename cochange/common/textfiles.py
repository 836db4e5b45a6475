"""Text files as people save them: gzipped, UTF-16, with a BOM, with any line ending, or exported by a spreadsheet."""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from cochange.common.errors import CochangeError

MAX_TEXT_CHARACTERS = 512 * 2**20
_HEADER_SEARCH_ROWS = 50


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cochange-cp1252", _as_windows_1252)


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) // 4 and min(even, odd) <= len(head) // 32:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Stream a file or a pipe as text with ``\\n`` line ends. Bytes that are not UTF-8 are read as Windows-1252."""
    with ExitStack() as stack:
        try:
            stream: Any = stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise CochangeError(
                f"Cannot read {os.fspath(path)}: {error.strerror}. Check the path."
            ) from None
        try:
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            encoding = _encoding(stream.peek(512)[:512])
            errors = "cochange-cp1252" if encoding == "utf-8-sig" else "replace"
            yield io.TextIOWrapper(stream, encoding=encoding, errors=errors)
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


def header_key(cell: str) -> str:
    """A header cell in lower case, with ``_`` for each run of spaces and punctuation: ``Time (ms)`` → ``time_ms``."""
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def split_table(
    text: str, is_header: Callable[[list[str]], bool]
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Find a delimited table in ``text``: its header, as `header_key` spells it, and its rows with their line numbers.

    The delimiter (comma, semicolon, tab or bar) is the one under which ``is_header`` first accepts a row, so titles
    above the header are passed over. Cells are trimmed; empty rows, Markdown fences and repeats of the header are
    dropped; short rows are padded. The header is empty if no row is accepted.
    """
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text.replace("\0", "")), delimiter=delimiter, skipinitialspace=True
        )
        header: list[str] = []
        rows = []
        try:
            for raw in reader:
                cells = [cell.strip().strip("\ufeff\u200b") for cell in raw]
                if not any(cells) or (cells[0].startswith("```") and not any(cells[1:])):
                    continue
                if not header:
                    keys = [header_key(cell) for cell in cells]
                    header = keys if is_header(keys) else []
                    if not header and reader.line_num > _HEADER_SEARCH_ROWS:
                        break
                elif (
                    header_key(cells[0]) != header[0]
                    or [header_key(cell) for cell in cells] != header
                ):
                    rows.append((reader.line_num, cells + [""] * (len(header) - len(cells))))
        except csv.Error as error:
            if header:
                raise CochangeError(
                    f"Line {reader.line_num} is not a table row: {error}. Check its quotes."
                ) from None
        if header:
            return header, rows
    return [], []
