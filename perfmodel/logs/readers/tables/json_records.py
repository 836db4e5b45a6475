"""A table of shapes and times as a JSON list with an object for each row."""

from __future__ import annotations

import json
import re

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.readers import Input, Reader
from perfmodel.logs.readers.tables.rows import MAX_CHARACTERS, NAME, read_frame
from perfmodel.logs.records import Records

# Objects with a "log" or a "message" are a log collector's wrapping of some library's lines.
_LIST_OF_ROWS = re.compile(r'\s*\[\s*\{(?![^}]*"(?:log|message)")')


def _recognises(log: Input) -> bool:
    return _LIST_OF_ROWS.match(log.head) is not None


def _read(log: Input, records: Records) -> None:
    text = log.text(MAX_CHARACTERS)
    try:
        frame = pd.DataFrame(json.loads(text), dtype=object)
    except (ValueError, TypeError, AttributeError, RecursionError):
        message = f"{log.given} is not a whole JSON list of records. Save it again."
        raise CochangeError(message) from None
    read_frame(frame, records, log.given)


READER = Reader(name=NAME, recognises=_recognises, read=_read)
