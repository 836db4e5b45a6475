"""One reader for each timing log format.

To add a format, write a module here and name it in `MODULES`. The module sets ``READER`` to one of:

- a `perfmodel.logs.formats.Format`, if the format takes up a whole file, as JSON does;
- a subclass of `perfmodel.logs.lines.LineReader`, if a library prints its records among other
  lines. One log may hold several libraries' records, so all of these read it together.
"""

from __future__ import annotations

import importlib

from perfmodel.logs.formats import Format, LogFile
from perfmodel.logs.lines import LineReader, read_lines
from perfmodel.logs.readers import tables
from perfmodel.logs.readers.tables import read_frame
from perfmodel.logs.records import Records

__all__ = ["how_to_record", "read_file", "read_frame"]

# The first that recognises a file reads it, so the loosest tests come last.
MODULES = (
    "tables.parquet",
    "onednn",
    "mkl",
    "zendnn",
    "zendnnl",
    "onnxruntime.reader",
    "torch_trace.reader",
    "tables.json_records",
    "tables.delimited",
)

_READERS: list[Format | type[LineReader]] = [
    importlib.import_module(f"{__name__}.{module}").READER for module in MODULES
]
_LINE_READERS = [reader for reader in _READERS if not isinstance(reader, Format)]


def read_file(log: LogFile, records: Records) -> None:
    """Add the calls of a log in any format to ``records``."""
    reader = next((reader for reader in _READERS if reader.recognises(log)), None)
    if isinstance(reader, Format):
        reader.read(log, records)
    else:  # also when none recognises the head, since a library's records may start further on
        read_lines(log, records, _LINE_READERS)


def how_to_record() -> str:
    """A sentence on all the ways to get a log."""
    *ways, last_way = [reader.how_to_record for reader in _READERS if reader.how_to_record]
    return f"Record one with {', '.join(ways)} or {last_way}, or give {tables.EXAMPLE}."
