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
from perfmodel.regressions.readers.contract import Reader

READERS: tuple[Reader, ...] = (
    asv,
    asv_site,
    pytest_benchmark,
    google_benchmark,
    github_action,
    plain_table,
    timing_log,
)
