"""A timing log or trace that `perfmodel.read_calls` reads, with its commit's hash in its name.

Each operator, type and shape is one benchmark, and its time is the median of its calls.
"""

from __future__ import annotations

from cochange.common.errors import CochangeError
from cochange.common.notes import collected
from cochange.common.readers import (
    Input,
    Reader,
    pass_on_about,
)
from cochange.common.sources import Place
from perfmodel.logs.readers.torch_trace import reader as torch_trace
from perfmodel.logs.reading import read_log
from perfmodel.regressions.readers.contents import NO_COMMIT, Contents, Run, commit_in_name


def _is_trace(file: Input) -> bool:
    """Whether the file is a log that is one JSON object, as most files of results are too."""
    return file.head.lstrip().startswith("{") and torch_trace.READER.recognises(file)


def _recognises(file: Input) -> bool:
    return commit_in_name(file.path) is not None


def _read(file: Input) -> Contents:
    commit = commit_in_name(file.path)
    if commit is None:
        raise CochangeError(NO_COMMIT)
    with collected() as notes:  # most are about costs, which are no part of results
        calls = read_log(Place(file.path, file.given, file.name))
    pass_on_about(file.name, (one for one in notes if one.is_warning))
    work = calls.groupby(["device", "operator", "dtype", "shape"], dropna=False)
    contents = Contents()
    for (device, operator, dtype, shape), seconds in work["seconds"].median().items():
        known = [part for part in (dtype, shape) if isinstance(part, str) and part]
        name = f"{operator}({', '.join(known)})" if known else operator
        contents.add(Run(commit, device), name, seconds)
    return contents


READER = Reader(
    name="timing logs with a commit's hash in their names", recognises=_recognises, read=_read
)
TRACE_READER = Reader(name=READER.name, recognises=_is_trace, read=_read)
