"""One reader for each format of benchmark results. The first that recognises a file reads it."""

from pathlib import Path

from perfmodel.regressions.readers import (
    asv,
    asv_site,
    github_action,
    google_benchmark,
    plain_table,
    pytest_benchmark,
    timing_log,
)

READERS = (
    plain_table.PARQUET_READER,
    timing_log.TRACE_READER,  # the readers of JSON would parse all of a trace to rule it out
    asv.READER,
    asv_site.READER,
    pytest_benchmark.READER,
    google_benchmark.READER,
    github_action.READER,
    plain_table.READER,
    timing_log.READER,
)


def files_behind(paths: list[Path]) -> list[Path]:
    """These files, and every other that a reader may open for them. The cache depends on it."""
    one_of_each_folder = {path.parent: path for path in paths}.values()
    others = {asv.suite_file(path) for path in one_of_each_folder}
    for path in one_of_each_folder:
        others.update(asv_site.series_beside(path))
    return [*paths, *sorted(path for path in others if path.is_file())]
