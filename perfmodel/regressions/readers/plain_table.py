"""A table of results as CSV, Parquet or JSON, so also whatever ``results`` writes.

This module finds the cells. `perfmodel.regressions.readers.columns` tells what they mean.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from operator import itemgetter

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.process.collector import without_collection
from cochange.common.readers import Input, Reader
from cochange.common.textfiles import header_key, table_rows, trimmed
from perfmodel.logs.readers.tables import parquet
from perfmodel.regressions.readers.columns import read_columns
from perfmodel.regressions.readers.contents import Contents, documents
from perfmodel.regressions.readers.headers import is_loose_header, is_plain_header

_HEAD_LINES = 50  # the header is sought in this many
_HEAD_CHARACTERS = 2**18
_BATCH_CELLS = 100_000
_FIRST_RECORD = re.compile(r"\s*\[?\s*\{([^{}]*)")
_KEY = re.compile(r'"([^"]+)"\s*:')

IsHeader = Callable[[list[str]], bool]


def _recognises_parquet(file: Input) -> bool:
    if not parquet.READER.recognises(file):
        return False
    import pyarrow.parquet

    try:
        names = pyarrow.parquet.read_schema(io.BytesIO(file.content())).names
    except (OSError, ValueError):
        raise CochangeError("it is a cut-off or damaged Parquet file") from None
    keys = [header_key(name) for name in names]
    return is_plain_header(keys) or is_loose_header(keys)


def _header(file: Input, is_header: IsHeader) -> tuple[int, list[str], str] | None:
    """The header's line, its cells and their delimiter."""
    lines = file.head[:_HEAD_CHARACTERS].replace("\0", "").split("\n")[:_HEAD_LINES]
    for number, line in enumerate(lines, 1):
        for _, cells in table_rows(line, is_header):
            width = len(cells)
            fitting = (one for one in ",;\t|" if len(next(_rows_in([line], one))) == width)
            return number, cells, next(fitting)
    return None


def _rows_in(lines: Iterator[str] | list[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _recognises(file: Input, is_header: IsHeader) -> bool:
    if record := _FIRST_RECORD.match(file.head):
        keys = [header_key(key) for key in _KEY.findall(record[1])]
        is_a_list = file.head.lstrip().startswith("[") or file.head[record.end() :].startswith("}")
        return is_a_list and is_header(keys)
    return _header(file, is_header) is not None


def _refuse_open_quotes(rows: list[list[str]], line: int, width: int, delimiter: str) -> None:
    """A quoted cell may span lines, but not lines that are rows themselves."""
    for row in rows:
        further = [text for cell in row for text in cell.split("\n")[1:]]
        like_rows = sum(text.count(delimiter) == width - 1 for text in further)
        if any(further) and (len(row) != width or 2 * like_rows >= len(further)):
            raise CochangeError(f"line {line} opens a quote that swallows the rows below it")
        line += 1 + len(further)


def _batches(file: Input, start: int, width: int, delimiter: str) -> Iterator[list[list[str]]]:
    """The rows below line ``start``, a few at a time."""
    lines = chain.from_iterable(io.StringIO(piece.replace("\0", "")) for piece in file.pieces())
    reader = csv.reader(islice(lines, start, None), delimiter=delimiter, skipinitialspace=True)
    while True:
        before = reader.line_num
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, _BATCH_CELLS // width + 1))
        except csv.Error:  # a cell has outgrown the limit
            rows.append(["\n?"] * (width + 1))
        if not rows:
            return
        if reader.line_num - before != len(rows) or len(rows[-1]) > width:
            _refuse_open_quotes(rows, start + before + 1, width, delimiter)
        yield rows


def _bare(cell: str) -> str:
    """A cell without space or a Markdown fence."""
    return trimmed(cell).strip("`")


def _read_text(file: Input, start: int, header: list[str], delimiter: str) -> Contents:
    """Cells go straight into Arrow's arrays, since as Python's strings they fill the memory."""
    import pyarrow as pa

    width, too_long = len(header), 0
    chunks: list[list[pa.Array]] = [[] for _ in header]
    recurs: list[bool] = []
    for rows in _batches(file, start, width, delimiter):
        if set(map(len, rows)) != {width}:
            fitting = [row for row in rows if not "".join(row[width:]).strip()]
            too_long += len(rows) - len(fitting)
            rows = [(row + [""] * width)[:width] for row in fitting]
        if {"", header[0]} & set(map(_bare, set(map(itemgetter(0), rows)))):
            rows = [row for row in rows if [*map(_bare, row)] not in (header, [""] * width)]
        if not rows:
            continue
        cells = pa.array(rows, pa.list_(pa.string())).flatten()
        columns = [cells.take(np.arange(at, len(cells), width)) for at in range(width)]
        recurs = recurs or [2 * len(column.unique()) < len(column) for column in columns]
        for at, column in enumerate(columns):
            chunks[at].append(column.dictionary_encode() if recurs[at] else column)
    if not recurs:
        raise CochangeError("it has no rows that fit its header")
    table = pd.DataFrame(
        {at: pa.chunked_array(chunks.pop(0)).to_pandas() for at in range(width)}, copy=False
    )
    table.columns = pd.Index(header)
    contents = read_columns(table)
    contents.left_out["stand in a row with more cells than the header"] += too_long
    return contents


def _read(file: Input) -> Contents:
    if _FIRST_RECORD.match(file.head):
        return read_columns(pd.DataFrame(list(documents(file))))
    found = _header(file, is_plain_header) or _header(file, is_loose_header)
    assert found
    with without_collection():
        return _read_text(file, *found)


READER = Reader(
    name="a table of commit, benchmark and seconds",
    recognises=lambda file: _recognises(file, is_plain_header),
    read=_read,
)
LOOSE_READER = Reader(
    name=READER.name, recognises=lambda file: _recognises(file, is_loose_header), read=_read
)
PARQUET_READER = Reader(
    name=READER.name,
    recognises=_recognises_parquet,
    read=lambda file: read_columns(parquet.table_in(file)),
)
