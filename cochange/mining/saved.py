"""A History as one file: a zip archive of a JSON manifest and one Parquet file for each table. Nothing is pickled."""

from __future__ import annotations

import io
import json
import os
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cochange.common.errors import CochangeError
from cochange.common.output import atomic_file
from cochange.common.schemas import make_table
from cochange.history import TABLES, History, Provenance, Source

FORMAT = "cochange-history"
VERSION = 1
_MANIFEST = "manifest.json"


def to_bytes(history: History, *, small: bool = True) -> bytes:
    """The file's contents. The same History gives the same bytes, wherever its repository lies."""
    sources = tuple(replace(source, location="") for source in history.provenance.sources)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "provenance": asdict(replace(history.provenance, sources=sources)),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for name in TABLES:
            table = pa.Table.from_pandas(
                getattr(history, name), preserve_index=False, nthreads=1
            ).replace_schema_metadata()
            member = io.BytesIO()
            pq.write_table(
                table.combine_chunks(),
                member,
                compression="zstd" if small else "lz4",
                write_statistics=False,
            )
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), member.getvalue())
    return buffer.getvalue()


def from_bytes(content: bytes, origin: str) -> History:
    """The History in a file's contents. ``origin`` names the file in messages."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if any(member.file_size > 100 * len(content) for member in archive.infolist()):
                raise ValueError("a member unpacks to over 100 times the file's size")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError("it is of another format")
            if manifest["version"] > VERSION:
                raise CochangeError(
                    f"{origin} is in format version {manifest['version']}, and this release reads up to {VERSION}. "
                    "Upgrade cochange."
                )
            tables = {
                name: make_table(
                    schema,
                    pq.ParquetFile(pa.BufferReader(archive.read(f"{name}.parquet")))
                    .read()
                    .to_pandas(),
                )
                for name, schema in TABLES.items()
            }
        facts = manifest["provenance"]
        facts["sources"] = [Source(**source | {"location": ""}) for source in facts["sources"]]
        facts = {
            key: tuple(value) if isinstance(value, list) else value for key, value in facts.items()
        }
        for table in tables.values():
            for key in {"commit", "file"} & set(table):
                if not table[key].between(0, len(tables[f"{key}s"]) - 1).all():
                    raise ValueError(f"a row names a {key} that it lacks")
        return History(**tables, provenance=Provenance(**facts))
    except CochangeError:
        raise
    except (
        zipfile.BadZipFile,
        pa.ArrowException,
        KeyError,
        TypeError,
        ValueError,
        OSError,
        RuntimeError,
        EOFError,
    ) as error:
        raise CochangeError(
            f"{origin} is not a whole saved history ({error}). Copy or mine it again."
        ) from None


def save(history: History, path: str | os.PathLike[str]) -> None:
    """Write a History to one file, which `cochange.mine` and every command take as a source."""
    with atomic_file(path) as partial:
        partial.write_bytes(to_bytes(history))


def load(path: Path) -> History:
    """The History that `save` wrote."""
    return from_bytes(path.read_bytes(), str(path))
