"""A History as one file: a zip archive of a JSON manifest and a Parquet file for each table.

Nothing is pickled, so opening a stranger's file runs none of their code.

Version 1 lacks ``parents``, ``inherited`` and ``imports``, version 2 ``inherited.taken``, and
version 3 the other later tables. Without ``grouping``, changes are found from the graph and the
messages. Without ``diffs``, kinds go by subjects and files.
"""

from __future__ import annotations

import io
import json
import os
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cochange.common.errors import CochangeError
from cochange.common.output import atomic_file
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.sources import mark_as_read
from cochange.history import (
    ROW_NUMBERS,
    TABLES,
    History,
    HistorySource,
    Provenance,
    Source,
    as_history,
)
from cochange.mining.grouping.table import with_grouping

FORMAT = "cochange-history"
VERSION = 4
# What a file may lack, since it is older than these. Such a table is then empty, and such a column
# has this value. To add one, name it here and in `cochange.history.TABLES`.
_LATER_TABLES = {
    "parents",
    "inherited",
    "imports",
    "verdicts",
    "surviving",
    "reviews",
    "grouping",
    "diffs",
    "causes",
}
_LATER_COLUMNS: dict[str, dict[str, object]] = {"inherited": {"taken": 1.0}}
_MANIFEST = "manifest.json"
_LOCAL: dict = {"location": "", "cached": False, "mined_with": ()}  # true of this run only
_ZIP_SIGNATURE = b"PK\x03\x04"
_MOST_EXPANSION = 100
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    pa.ArrowException,
    KeyError,
    TypeError,
    ValueError,
    OSError,
    RuntimeError,
    EOFError,
)


def to_bytes(history: History, *, small: bool = True) -> bytes:
    """The file's contents. The same History gives the same bytes, wherever its repository lies."""
    sources = tuple(replace(source, **_LOCAL) for source in history.provenance.sources)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "provenance": asdict(replace(history.provenance, sources=sources)),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for name in TABLES:
            member = _to_parquet(getattr(history, name), "zstd" if small else "lz4")
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), member)
    return buffer.getvalue()


def _to_parquet(frame: pd.DataFrame, compression: str) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    table = table.replace_schema_metadata().combine_chunks()
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression=compression, write_statistics=False)
    return buffer.getvalue()


def from_bytes(content: bytes | memoryview, origin: str) -> History:
    """The History in a file's contents. ``origin`` names the file in messages."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            largest = max((member.file_size for member in archive.infolist()), default=0)
            if largest > _MOST_EXPANSION * len(content):
                raise ValueError(
                    f"a member unpacks to over {_MOST_EXPANSION} times the file's size"
                )
            manifest = _read_manifest(archive, origin)
            tables = {name: _read_table(archive, name) for name in TABLES}
            is_grouped = "grouping.parquet" in archive.namelist()
        _check_references(tables)
        history = History(**tables, provenance=_provenance(manifest["provenance"]))
        return history if is_grouped else with_grouping(history)
    except CochangeError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise CochangeError(
            f"{origin} is not a whole saved history ({error}). Copy or mine it again."
        ) from None


def _read_manifest(archive: zipfile.ZipFile, origin: str) -> dict:
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] != FORMAT:
        raise ValueError("it is of another format")
    if manifest["version"] > VERSION:
        raise CochangeError(
            f"{origin} is in format version {manifest['version']}, "
            f"and this release reads up to {VERSION}. Upgrade cochange."
        )
    return manifest


def _read_table(archive: zipfile.ZipFile, name: str) -> pd.DataFrame:
    member = f"{name}.parquet"
    if name in _LATER_TABLES and member not in archive.namelist():
        return make_table(TABLES[name])
    table = pq.ParquetFile(pa.BufferReader(archive.read(member))).read().to_pandas()
    for column, value in _LATER_COLUMNS.get(name, {}).items():
        if column not in table:
            table[column] = value
    return make_table(TABLES[name], table)


def _check_references(tables: dict[str, pd.DataFrame]) -> None:
    counts = {column: len(tables[name]) for column, name in ROW_NUMBERS.items()}
    for table in tables.values():
        for key, count in counts.items():
            if key in table and not table[key].between(0, count - 1).all():
                raise ValueError(f"a row names a {key} that it lacks")


def _provenance(facts: dict) -> Provenance:
    """A manifest's provenance. A file may not point at a folder on this disk."""
    sources = [Source(**source | _LOCAL) for source in facts["sources"]]
    fields: dict = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in (facts | {"sources": sources}).items()
    }
    return Provenance(**fields)


def is_saved_history(path: Path) -> bool:
    """Whether the file starts as `save` starts one. A pipe is not read, and counts as a log."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE


@public
def save(history: HistorySource, path: str | os.PathLike[str]) -> None:
    """Write a History to one file, which `cochange.mine` and every command take as a source.

    Parameters
    ----------
    history
        A History, or whatever `mine` takes.
    path
        The file to write. It appears whole or not at all.

    Examples
    --------
    >>> import tempfile
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cc.save(history, f"{folder}/flexflow.cochange")
    ...     cc.mine(f"{folder}/flexflow.cochange").changes.equals(history.changes)
    True
    """
    with atomic_file(path) as partial:
        partial.write_bytes(to_bytes(as_history(history)))


def load(path: Path) -> History:
    """The History that `save` wrote."""
    mark_as_read(path)
    return from_bytes(path.read_bytes(), str(path))
