"""A timing log or trace that `perfmodel.read_calls` reads, with its commit's hash in its name.

Each operator, type and shape is one benchmark, and its time is the median of its calls.
"""

from __future__ import annotations

from cochange.common.notes import collected
from cochange.common.readers import (
    PIECE_CHARACTERS,
    Input,
    Reader,
    choose,
    pass_on_about,
)
from cochange.common.sources import Place
from perfmodel.logs.readers import READERS
from perfmodel.logs.readers.tables import json_records
from perfmodel.logs.readers.torch_trace import reader as torch_trace
from perfmodel.logs.reading import read_log
from perfmodel.regressions.hashes import hashes_in
from perfmodel.regressions.readers.contents import Contents, Run


def _is_trace(file: Input) -> bool:
    """Whether the file is a log that is one JSON object, as most files of results are too."""
    return file.head.lstrip().startswith("{") and torch_trace.READER.recognises(file)


def _recognises(file: Input) -> bool:
    return choose(READERS, file) not in (None, json_records.READER)  # which takes any JSON list


def _may_be_a_log(file: Input) -> bool:
    """Whether the file is named for a commit, and could hold calls that its head does not show."""
    is_long = len(file.raw_head) >= PIECE_CHARACTERS
    return bool(hashes_in(file.name)) and (is_long or json_records.READER.recognises(file))


def _read(file: Input) -> Contents:
    with collected() as notes:  # most are about costs, which are no part of results
        calls = read_log(Place(file.path, file.given, file.name))
    pass_on_about(file.name, (one for one in notes if one.is_warning))
    work = calls.groupby(["device", "operator", "dtype", "shape"], dropna=False)
    contents = Contents()
    for (device, operator, dtype, shape), seconds in work["seconds"]:
        known = [part for part in (dtype, shape) if isinstance(part, str) and part]
        name = f"{operator}({', '.join(known)})" if known else operator
        contents.add_samples(Run(environment=device), name, seconds.to_numpy())
    return contents


READER = Reader(name="timing logs", recognises=_recognises, read=_read)
TRACE_READER = Reader(name=READER.name, recognises=_is_trace, read=_read)
LAST_READER = Reader(name=READER.name, recognises=_may_be_a_log, read=_read)
