"""One reader for each timing log format. To add one, write its module and list it in `READERS`.

A library that prints its records among other lines has a `perfmodel.logs.lines.LineParser`. One log
may hold several libraries' records, so all of those parse it together.
"""

from __future__ import annotations

from cochange.common.readers import Input, Reader
from perfmodel.logs.lines import LineParser, read_lines
from perfmodel.logs.readers import mkl, onednn, zendnn, zendnnl
from perfmodel.logs.readers.onnxruntime import reader as onnxruntime
from perfmodel.logs.readers.tables import delimited, json_records, parquet
from perfmodel.logs.readers.torch_trace import reader as torch_trace
from perfmodel.logs.records import Records

_LIBRARIES: dict[type[LineParser], tuple[str, str]] = {  # the log's name, and how to record it
    onednn.Parser: ("a oneDNN log", "ONEDNN_VERBOSE=1"),
    mkl.Parser: ("an MKL log", "MKL_VERBOSE=1"),
    zendnn.Parser: (
        "a log of ZenDNN up to 5.1",
        "ZENDNN_LOG_OPTS=PROF:4 ZENDNN_PRIMITIVE_LOG_ENABLE=1",
    ),
    zendnnl.Parser: ("a later ZenDNN's", "ZENDNNL_ENABLE_PROFILER=1 ZENDNNL_PROFILE_LOG_LEVEL=4"),
}


def read_libraries(log: Input, records: Records) -> None:
    """Add the calls that any library printed."""
    read_lines(log, records, list(_LIBRARIES))


# The first that recognises a file reads it, so the loosest tests come last.
READERS: tuple[Reader[[Records], None], ...] = (
    parquet.READER,
    *(
        Reader(name=name, recognises=parser.recognises, read=read_libraries, how_to_record=how)
        for parser, (name, how) in _LIBRARIES.items()
    ),
    onnxruntime.READER,
    torch_trace.READER,
    json_records.READER,
    delimited.READER,
)
