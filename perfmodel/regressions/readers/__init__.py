"""One reader for each format of benchmark results. The first that recognises a file reads it."""

from perfmodel.regressions.readers import (
    asv,
    asv_site,
    github_action,
    google_benchmark,
    plain_table,
    pytest_benchmark,
    timing_log,
)
from perfmodel.regressions.readers.contract import Reader, ResultFile

READERS: tuple[Reader, ...] = (
    asv,
    asv_site,
    pytest_benchmark,
    google_benchmark,
    github_action,
    plain_table,
    timing_log,
)


def reader_of(file: ResultFile) -> Reader | None:
    """The reader that knows the file's format, if any does."""
    if timing_log.is_trace(file):  # the readers of JSON would parse all of it to rule it out
        return timing_log
    return next((reader for reader in READERS if reader.recognises(file)), None)
