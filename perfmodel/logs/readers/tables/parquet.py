"""A table of shapes and times in a Parquet file."""

from __future__ import annotations

import io

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.readers import Input, Reader
from perfmodel.logs.readers.tables.rows import NAME, read_frame
from perfmodel.logs.records import Records


def _recognises(log: Input) -> bool:
    return log.start.startswith(b"PAR1")


def table_in(file: Input) -> pd.DataFrame:
    """The table that a Parquet file holds."""
    try:
        return pd.read_parquet(io.BytesIO(file.content()))
    except (ValueError, OSError):
        message = f"{file.given} is a cut-off or damaged Parquet file. Copy it again."
        raise CochangeError(message) from None


def _read(log: Input, records: Records) -> None:
    table = table_in(log)
    if "recording" in table.attrs:
        records.recorded = table
    read_frame(table, records, log.given)


READER = Reader(name=NAME, recognises=_recognises, read=_read)
