"""From any timing log to the calls table. The content tells the format, never the file's name."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cochange.common.errors import CochangeError, with_notes
from cochange.common.notes import notes_of, warn
from cochange.common.sources import PREFIX, example_path
from cochange.common.textfiles import open_text
from cochange.common.wording import counted
from perfmodel.logs import readers
from perfmodel.logs.formats import LogFile
from perfmodel.logs.records import MAX_SECONDS, Records
from perfmodel.schema import CALLS, DETAILS

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_NAMED_OPERATORS = 5


def read_calls(source: Source | Sequence[Source]) -> pd.DataFrame:
    """Read a timing log into a table with one row for each call, in the order of the log.

    Parameters
    ----------
    source
        A ZenDNN, oneDNN or MKL log, a profile of PyTorch or ONNX Runtime, a CSV, Parquet file or
        DataFrame of shapes and times, or ``"example:zendnn"``. Several are joined in order, and a
        column ``log`` then tells them apart.

    Returns
    -------
    pandas.DataFrame
        ``operator``, ``kind``, ``implementation``, ``code_path``, ``dtype``, ``shape``, a product's
        ``batch``, ``m``, ``n`` and ``k``, ``matrix_flops``, ``flops``, ``bytes``, ``seconds``,
        ``library``, ``device`` and ``weight_dtype``. An unknown cost is missing, never 0. Where the
        log has them or they can be inferred, ``start`` is the seconds since the first call began,
        ``phase`` is such as ``prefill`` or ``backward``, and ``module`` is the part of the model.
        ``attrs`` holds ``notes`` on whatever was left out, ``sources``, ``hardware``, and the
        ``revisions`` of the libraries that name theirs.

    Examples
    --------
    >>> import perfmodel as pm
    >>> calls = pm.read_calls("example:zendnn")
    >>> len(calls), round(float(calls["seconds"].sum()), 3)
    (452, 1.016)
    """
    if isinstance(source, pd.DataFrame):
        return _with_details(source) if _is_calls_table(source) else _read_frame(source)
    if isinstance(source, str | os.PathLike):
        return _read_path(os.fspath(source))
    tables = [read_calls(one) for one in source] if isinstance(source, Iterable) else []
    if not tables:
        raise CochangeError("No log was given. Give a path, a DataFrame or example:zendnn.")
    return tables[0] if len(tables) == 1 else _joined(tables)


def _is_calls_table(table: pd.DataFrame) -> bool:
    """Whether the table needs no reading, having the right columns, types and values."""
    if not table.columns.is_unique:
        return False
    for name, dtype in CALLS.items():
        if name not in table or table[name].dtype.name not in (dtype, "category"):
            return False
        if dtype == "str" and table[name].hasnans:
            return False
    return bool(table["seconds"].between(0, MAX_SECONDS).all())


def _with_details(calls: pd.DataFrame) -> pd.DataFrame:
    """A calls table that lacks some of the details, such as the phase, gets them as unknown."""
    calls = calls.copy(deep=False)
    if "start" not in calls:
        calls["start"] = float("nan")
    for name in ("weight_dtype", "phase", "module"):
        if name not in calls:
            calls[name] = pd.Series("", index=calls.index, dtype="str")
        elif calls[name].hasnans:
            calls[name] = calls[name].astype("str").fillna("")
    return calls


def _read_frame(frame: pd.DataFrame) -> pd.DataFrame:
    records = Records()
    readers.read_frame(frame, records, "the table")
    return _calls_table(records, name="the table", short_name="the table")


def _read_path(name: str) -> pd.DataFrame:
    if name.startswith(PREFIX):
        path, short_name = example_path(name, ".calls.csv"), name
    else:
        path, short_name = Path(name).expanduser(), Path(name).name
    records = Records()
    with open_text(path) as stream:
        readers.read_file(LogFile(stream, path=path, name=name), records)
    return _calls_table(records, name=name, short_name=short_name)


def _calls_table(records: Records, *, name: str, short_name: str) -> pd.DataFrame:
    if not len(records):
        sentences = [f"Found no timings in {name}.", *records.notes(), readers.how_to_record()]
        raise CochangeError(" ".join(sentences))
    if records.unreadable_note():
        warn(records.unreadable_note())
    table = records.table()
    table.attrs |= {"sources": (short_name,), "hardware": records.hardware}
    table.attrs["revisions"] = records.revisions
    return with_notes(table, _unknown_costs_note(table))


def _unknown_costs_note(table: pd.DataFrame) -> str:
    unknown = table["bytes"].isna()
    if not unknown.any():
        return ""
    operators = table["operator"][unknown].unique().tolist()
    if len(operators) > _NAMED_OPERATORS:
        operators = [*operators[:_NAMED_OPERATORS], "…"]
    return (
        f"The log gives too little to cost {counted(int(unknown.sum()), 'call')} "
        f"({', '.join(operators)}): the time counts, and the cost is left empty."
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Several logs' calls as one table, with the column ``log``."""
    names = _distinct_names(tables)
    parts, notes = [], []
    for table, name in zip(tables, names, strict=True):
        parts.append(table[[*CALLS, *DETAILS]].assign(log=name))
        notes += [f"{name}: {note}" for note in notes_of(table)]
    if _name_different_processors(tables):
        notes.append(
            "These logs name different processors, yet joined logs share their roofs. Fit each "
            "by itself."
        )
    processors = [table.attrs["hardware"] for table in tables if table.attrs.get("hardware")]
    joined = pd.concat(parts, ignore_index=True)
    joined.attrs = {"sources": tuple(names), "hardware": "; ".join(dict.fromkeys(processors))}
    joined.attrs["revisions"] = _agreed_revisions(tables)
    return with_notes(joined, *notes)


def _agreed_revisions(tables: list[pd.DataFrame]) -> dict[str, str]:
    """Each library's revision, unless two logs name different ones."""
    named: dict[str, set[str]] = {}
    for table in tables:
        for library, revision in table.attrs.get("revisions", {}).items():
            named.setdefault(library, set()).add(revision)
    return {library: revisions.pop() for library, revisions in named.items() if len(revisions) == 1}


def _distinct_names(tables: list[pd.DataFrame]) -> list[str]:
    names = [", ".join(table.attrs.get("sources", ["table"])) for table in tables]
    return [
        f"{name} ({place})" if names.count(name) > 1 else name
        for place, name in enumerate(names, start=1)
    ]


def _name_different_processors(tables: list[pd.DataFrame]) -> bool:
    """Each library has its own words for a processor, so only one library's logs are compared."""
    processor_of: dict[str, str] = {}
    for table in tables:
        processor = table.attrs.get("hardware")
        if len(table) and processor:
            library = table["library"].iloc[0]
            if processor_of.setdefault(library, processor) != processor:
                return True
    return False
