"""From any timing log to the calls table. The format is told from the content, never from the file's name."""

from __future__ import annotations

import io
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cochange.common.errors import CochangeError, counted, notes_of, warn, with_notes
from cochange.common.examples import PREFIX, example_path
from cochange.common.progress import progress
from cochange.common.textfiles import open_text
from perfmodel.logs.lines import LineReader, scan
from perfmodel.logs.readers import plain
from perfmodel.logs.readers.mkl import Mkl
from perfmodel.logs.readers.onednn import OneDnn
from perfmodel.logs.readers.torch_trace import reader as torch_trace
from perfmodel.logs.readers.zendnn import ZenDnn
from perfmodel.logs.readers.zendnnl import ZenDnnL
from perfmodel.logs.records import MAX_SECONDS, Records
from perfmodel.schema import CALLS
from perfmodel.text_cleanup import chunks, clean_characters, clean_text

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

MAX_TABLE_CHARACTERS = 2**27
_LINE_READERS = (ZenDnn, ZenDnnL, OneDnn, Mkl)
_RECORD_START = re.compile(r"\[PROF|(?:one|mkl)dnn_v|dnnl_v|MKL_V")
_HOW_TO_LOG = (
    "Record one with ONEDNN_VERBOSE=1, MKL_VERBOSE=1, ZENDNN_LOG_OPTS=PROF:4 ZENDNN_PRIMITIVE_LOG_ENABLE=1 (ZenDNN up "
    "to 5.1), ZENDNNL_ENABLE_PROFILER=1 ZENDNNL_PROFILE_LOG_LEVEL=4 (later) or PyTorch's export_chrome_trace, or give "
    "a CSV with the columns m, n, k and time_ms."
)


def read_calls(source: Source | Sequence[Source]) -> pd.DataFrame:
    """Read a timing log into a table with one row for each call, in the order of the log.

    Parameters
    ----------
    source
        A ZenDNN, oneDNN or MKL log, a PyTorch profiler trace, a CSV, Parquet file or DataFrame of shapes and times,
        or ``"example:zendnn"``. Several are joined in order, and a column ``log`` then tells them apart.

    Returns
    -------
    The columns of `perfmodel.schema.CALLS`, in seconds, bytes and FLOPs. An unknown cost is missing, never 0.
    ``attrs`` holds ``notes`` on whatever was left out, ``sources`` and ``hardware``.
    """
    if isinstance(source, pd.DataFrame) and _is_finished(source):
        return source.copy(deep=False)
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return _read_one(source)
    if not isinstance(source, Iterable) or not (tables := [read_calls(one) for one in source]):
        raise CochangeError("No log was given. Give a path, a DataFrame or example:zendnn.")
    return tables[0] if len(tables) == 1 else _joined(tables)


def _is_finished(table: pd.DataFrame) -> bool:
    return (
        table.columns.is_unique
        and all(
            name in table and table[name].dtype.name in (dtype, "category")
            for name, dtype in CALLS.items()
        )
        and not any(table[name].hasnans for name, dtype in CALLS.items() if dtype == "str")
        and bool(table["seconds"].between(0, MAX_SECONDS).all())
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    names = [", ".join(table.attrs.get("sources", ["table"])) for table in tables]
    names = [
        f"{name} ({place})" if names.count(name) > 1 else name
        for place, name in enumerate(names, start=1)
    ]
    parts = [table[list(CALLS)].assign(log=name) for table, name in zip(tables, names, strict=True)]
    joined = pd.concat(parts, ignore_index=True)
    machines = dict.fromkeys(filter(None, (table.attrs.get("hardware") for table in tables)))
    joined.attrs = {"sources": tuple(names), "hardware": "; ".join(machines)}
    notes = [
        f"{name}: {note}"
        for table, name in zip(tables, names, strict=True)
        for note in notes_of(table)
    ]
    named = {
        (table["library"].iloc[0], table.attrs["hardware"])
        for table in tables
        if len(table) and table.attrs.get("hardware")
    }
    if len(named) > len(dict(named)):  # each library has its own words for the same processor
        notes.append(
            "These logs name different processors, yet joined logs share their roofs. Fit each by itself."
        )
    return with_notes(joined, *notes)


def _read_one(source: Source) -> pd.DataFrame:
    records = Records()
    if isinstance(source, pd.DataFrame):
        name = short = "the table"
        plain.read_frame(source, records, name)
    else:
        name = os.fspath(source)
        is_example = name.startswith(PREFIX)
        short = name if is_example else Path(name).name
        _read_file(
            example_path(name, ".calls.csv") if is_example else Path(name).expanduser(),
            records,
            name,
        )
    if not len(records):
        raise CochangeError(
            " ".join([f"Found no timings in {name}.", *records.notes(), _HOW_TO_LOG])
        )
    if records.losses():
        warn(records.losses())
    table = records.table()
    table.attrs |= {"sources": (short,), "hardware": records.hardware}
    return with_notes(table, _unknown_costs(table))


def _unknown_costs(table: pd.DataFrame) -> str:
    unknown = table["bytes"].isna()
    if not unknown.any():
        return ""
    operators = table["operator"][unknown].unique().tolist()
    return (
        f"The log gives too little to cost {counted(int(unknown.sum()), 'call')} "
        f"({', '.join(operators[:5])}{', …' * (len(operators) > 5)}): the time counts, and the cost is left empty."
    )


def _read_file(path: Path, records: Records, name: str) -> None:
    with open_text(path) as stream:
        pieces = chunks(stream)
        first = next(pieces, "")
        head = clean_text(first)
        cleaned = itertools.chain([head], map(clean_text, pieces))
        if first.startswith("PAR1"):
            plain.read_frame(_parquet(path, name), records, name)
        elif any(reader.hint in head and reader.marker.search(head) for reader in _LINE_READERS):
            _read_lines(itertools.chain([first], pieces), records, name)
        elif torch_trace.recognises(head):
            torch_trace.read(cleaned, records)
        elif re.match(r'\s*\[\s*\{(?![^}]*"(?:log|message)")', head):
            plain.read_frame(_json_records(_whole(cleaned, name), name), records, name)
        elif header := plain.header_of(head):
            if header == plain.header_of(
                first
            ):  # with no prefix on the header, what looks like one on a row is data
                cleaned = itertools.chain([clean_characters(first)], map(clean_characters, pieces))
            plain.read_csv(_whole(cleaned, name), records, name)
        else:  # the records may start further on
            _read_lines(itertools.chain([first], pieces), records, name)


def _whole(pieces: Iterator[str], name: str) -> str:
    text = io.StringIO()
    for piece in pieces:
        text.write(piece)
        if text.tell() > MAX_TABLE_CHARACTERS:
            raise CochangeError(
                f"{name} is over {MAX_TABLE_CHARACTERS >> 20} MB, the limit for a table. Split it."
            )
    return text.getvalue()


def _parquet(path: Path, name: str) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (ValueError, OSError):
        raise CochangeError(
            f"{name} is a cut-off or damaged Parquet file. Copy it again."
        ) from None


def _json_records(text: str, name: str) -> pd.DataFrame:
    try:
        return pd.DataFrame(json.loads(text), dtype=object)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise CochangeError(f"{name} is not a whole JSON list of records. Save it again.") from None


def _read_lines(pieces: Iterable[str], records: Records, name: str) -> None:
    readers: list[LineReader] = [reader(records) for reader in _LINE_READERS]
    open_line = ""
    for piece in progress(pieces, what=f"Reading {Path(name).name}", unit="MB"):
        whole, end, open_line = (open_line[-100_000:] + clean_characters(piece)).rpartition("\n")
        scan(whole + end, readers)
    _read_open_line(open_line, readers, records)
    for reader in readers:
        reader.finish()


def _read_open_line(line: str, readers: list[LineReader], records: Records) -> None:
    """Read a last line that has no line end. oneDNN puts nothing after the time, so a cut in it hardly shows."""
    time = (
        re.search(r",([\d.]{1,30})$", line)
        if OneDnn.marker.search(line) and ",exec," in line
        else None
    )
    digits = len(time[1].replace(".", "").lstrip("0")) if time else 6
    if time and ("." not in time[1] or digits < 3):
        records.unreadable(line)
        return
    before = len(records), records.losses()
    scan(line, readers)
    if digits < 6 or (before == (len(records), records.losses()) and _RECORD_START.search(line)):
        records.note("The last line has no line end, so the log may be cut off there.")
