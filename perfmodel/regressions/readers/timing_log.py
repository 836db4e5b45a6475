"""A timing log or trace that `perfmodel.read_calls` reads, with its commit's hash in its name.

Each operator, type and shape is one benchmark, and its time is the median of its calls.
"""

from __future__ import annotations

from perfmodel.regressions.readers.contract import Contents, ResultFile, Run


def recognises(file: ResultFile) -> bool:
    return file.commit_in_name() is not None


def read(file: ResultFile) -> Contents:
    from perfmodel.logs.reading import read_calls

    calls = read_calls(file.path)
    work = calls.groupby(["device", "operator", "dtype", "shape"], dropna=False)
    commit = file.commit_in_name() or ""
    contents = Contents()
    for (device, operator, dtype, shape), seconds in work["seconds"].median().items():
        known = [part for part in (dtype, shape) if isinstance(part, str) and part]
        name = f"{operator}({', '.join(known)})" if known else operator
        contents.add(Run(commit, device), name, seconds)
    return contents
