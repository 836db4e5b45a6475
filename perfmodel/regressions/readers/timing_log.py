"""A timing log or trace that `perfmodel.read_calls` reads, with its commit's hash in its name.

Each operator, type and shape is one benchmark, and its time is the median of its calls.
"""

from __future__ import annotations

import io

from cochange.common.errors import CochangeError
from perfmodel.logs.formats import LogFile
from perfmodel.logs.readers.torch_trace import reader as torch_trace
from perfmodel.logs.reading import read_calls
from perfmodel.regressions.readers.contract import NO_COMMIT, Contents, ResultFile, Run


def is_trace(file: ResultFile) -> bool:
    """Whether the file is a log that is one JSON object, as most files of results are too."""
    if not file.head.startswith("{"):
        return False
    head = LogFile(io.StringIO(file.head), path=file.path, name=file.path.name)
    return torch_trace.READER.recognises(head)


def recognises(file: ResultFile) -> bool:
    return file.commit_in_name() is not None


def read(file: ResultFile) -> Contents:
    commit = file.commit_in_name()
    if commit is None:
        raise CochangeError(NO_COMMIT)
    calls = read_calls(file.path)
    work = calls.groupby(["device", "operator", "dtype", "shape"], dropna=False)
    contents = Contents()
    for (device, operator, dtype, shape), seconds in work["seconds"].median().items():
        known = [part for part in (dtype, shape) if isinstance(part, str) and part]
        name = f"{operator}({', '.join(known)})" if known else operator
        contents.add(Run(commit, device), name, seconds)
    return contents
