"""A table of shapes and times as a JSON list with an object for each row."""

from __future__ import annotations

import json
import re

import pandas as pd

from cochange.common.errors import CochangeError
from perfmodel.logs.formats import Format, LogFile
from perfmodel.logs.readers.tables.rows import read_frame
from perfmodel.logs.records import Records

# Objects with a "log" or a "message" are a log collector's wrapping of some library's lines.
_LIST_OF_ROWS = re.compile(r'\s*\[\s*\{(?![^}]*"(?:log|message)")')


def _recognises(log: LogFile) -> bool:
    return _LIST_OF_ROWS.match(log.head) is not None


def _read(log: LogFile, records: Records) -> None:
    text = log.joined(log.clean_pieces())
    try:
        frame = pd.DataFrame(json.loads(text), dtype=object)
    except (ValueError, TypeError, AttributeError, RecursionError):
        message = f"{log.name} is not a whole JSON list of records. Save it again."
        raise CochangeError(message) from None
    read_frame(frame, records, log.name)


READER = Format(recognises=_recognises, read=_read)
