"""A table of shapes and times in a Parquet file."""

from __future__ import annotations

import pandas as pd

from cochange.common.errors import CochangeError
from perfmodel.logs.formats import Format, LogFile
from perfmodel.logs.readers.tables.rows import read_frame
from perfmodel.logs.records import Records


def _recognises(log: LogFile) -> bool:
    return log.raw_head.startswith("PAR1")


def _read(log: LogFile, records: Records) -> None:
    try:
        frame = pd.read_parquet(log.path)
    except (ValueError, OSError):
        message = f"{log.name} is a cut-off or damaged Parquet file. Copy it again."
        raise CochangeError(message) from None
    read_frame(frame, records, log.name)


READER = Format(recognises=_recognises, read=_read)
