"""From any timing log to the calls table. The content tells the format, never the file's name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import pandas as pd

from cochange.common.arguments import described
from cochange.common.errors import CochangeError
from cochange.common.notes import collected, note, pass_on, texts_of, warn
from cochange.common.public import public
from cochange.common.readers import choose, open_input, pass_on_about, refusal
from cochange.common.sources import Place, locate
from cochange.common.wording import counted, listing
from perfmodel.logs.readers import READERS, read_libraries
from perfmodel.logs.readers.tables.rows import read_frame
from perfmodel.logs.records import MAX_SECONDS, Records
from perfmodel.schema import CALLS, DETAILS
from perfmodel.text_cleanup import clean_text

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@public
def read_calls(source: Source | Sequence[Source], *, compact: bool = False) -> pd.DataFrame:
    """Read a timing log into a table with one row for each call, in the order of the log.

    Parameters
    ----------
    source
        A ZenDNN, oneDNN or MKL log, a profile of PyTorch or ONNX Runtime, a CSV, Parquet file or
        DataFrame of shapes and times, or ``"example:zendnn"``. Several are joined in order, and a
        column ``log`` then tells them apart.
    compact
        Make one file's text columns categorical, as they always are above a million calls. That
        takes a third of the memory, and is quicker to group.

    Returns
    -------
    pandas.DataFrame
        ``operator``, ``kind``, ``implementation``, ``code_path``, ``dtype``, ``shape``, a product's
        ``batch``, ``m``, ``n`` and ``k``, ``matrix_flops``, ``flops``, ``bytes``, ``seconds``,
        ``library``, ``device`` and ``weight_dtype``. An unknown cost is missing, never 0. Where the
        log has them or they can be inferred, ``start`` is the seconds since the first call began,
        ``phase`` is such as ``prefill`` or ``backward``, and ``module`` is the part of the model.
        ``attrs`` holds ``notes`` on whatever was left out, ``sources``, ``hardware``, the
        ``revisions`` of the libraries that name theirs, and ``threads`` if the log tells.

    Notes
    -----
    Among a table's columns of time, ``seconds`` wins, then a median, then a plain time or mean. A
    rate or a count is never the time, and ``total_ms`` beside ``calls`` is divided by it. ``op``,
    ``name``, ``impl``, ``kernel``, ``a_type``, ``b_type`` and ``d_type`` are understood too. A
    second header is followed, and ``FLOPS`` that are a rate are ignored.

    TorchScript's modules need ``with_modules=True`` in the profiler. A quantised convolution's cost
    shows in oneDNN's log, with ``torch.backends.quantized.engine = "onednn"``.

    Examples
    --------
    >>> import perfmodel as pm
    >>> calls = pm.read_calls("example:zendnn")
    >>> len(calls), round(float(calls["seconds"].sum()), 3)
    (452, 1.016)
    """
    if isinstance(source, pd.DataFrame):
        if _is_calls_table(source):
            return _with_details(source)
        name = "the table"
        return _calls_table(lambda records: read_frame(source, records, name), name, name)
    if isinstance(source, str | os.PathLike):
        return read_log(locate(source, example=".calls.csv"), compact=compact)
    sources = list(source) if isinstance(source, Iterable) else []
    if not sources:
        given = f"This wants calls, and got {described(source)}"
        if source is None or isinstance(source, Iterable):
            given = "No log was given"
        raise CochangeError(f"{given}. Give a log's path, a table of calls or example:zendnn.")
    return read_calls(sources[0], compact=compact) if len(sources) == 1 else _joined(sources)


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


def read_log(place: Place, *, compact: bool = False) -> pd.DataFrame:
    """The calls in one file."""
    with open_input(place, clean=clean_text) as log:
        reader = choose(READERS, log)
        # Where no reader knows the head, a library's records may still start further on.
        read = reader.read if reader else read_libraries
        return _calls_table(lambda records: read(log, records), place.given, place.name, compact)


def _calls_table(
    fill: Callable[[Records], None], given: str, name: str, compact: bool = False
) -> pd.DataFrame:
    records = Records(compact=compact)
    with collected() as notes:
        fill(records)
    if records.recorded is not None and _is_calls_table(records.recorded):
        records.recorded.attrs["sources"] = (name,)
        return _with_details(records.recorded)
    unreadable = records.unreadable_note()
    if not len(records):
        sentences = [f"Found no timings in {given}.", unreadable, *texts_of(notes)]
        raise refusal(" ".join(filter(None, sentences)), READERS)
    if unreadable:
        warn(unreadable)
    pass_on(notes)
    table = records.table()
    table.attrs = {"sources": (name,), "hardware": records.hardware, "revisions": records.revisions}
    table.attrs |= records.size
    _note_unknown_costs(table)
    return table


def _note_unknown_costs(table: pd.DataFrame) -> None:
    unknown = table["bytes"].isna()
    if not unknown.any():
        return
    operators = table["operator"][unknown].unique().tolist()
    note(
        f"The log gives too little to cost {counted(int(unknown.sum()), 'call')} "
        f"({listing(operators)}): the time counts, and the cost is left empty."
    )


def _joined(sources: list[Source]) -> pd.DataFrame:
    """Several logs' calls as one table, with the column ``log``."""
    tables, notes_of_logs = [], []
    for source in sources:
        with collected() as notes:
            tables.append(read_calls(source))
        notes_of_logs.append(notes)
    names = _distinct_names(tables)
    parts = []
    for table, name, notes in zip(tables, names, notes_of_logs, strict=True):
        parts.append(table[[*CALLS, *DETAILS]].assign(log=name))
        pass_on_about(name, notes)
    if _name_different_processors(tables):
        note(
            "These logs name different processors, yet joined logs share their roofs. Fit each "
            "by itself."
        )
    processors = [table.attrs["hardware"] for table in tables if table.attrs.get("hardware")]
    joined = pd.concat(parts, ignore_index=True)
    joined.attrs = {"sources": tuple(names), "hardware": "; ".join(dict.fromkeys(processors))}
    joined.attrs["revisions"] = _agreed_revisions(tables)
    return joined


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
