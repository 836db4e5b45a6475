"""One reader for each format of benchmark results. The first that recognises a file reads it.

What each tool gives besides the time, and what makes its environment:

- asv: ``mem``, ``peakmem``, and ``track`` with a known unit; the machine and asv's environment.
- pytest-benchmark: the processor, system and Python.
- pyperf: peak memory; the processor and Python.
- Google Benchmark: instructions, cycles, allocations and peak memory; the number of CPUs and the
  largest cache.
- hyperfine: the first command's peak memory.
- Go: every metric per op; the system and architecture.
- JMH: bytes allocated, instructions and cycles.
"""

from pathlib import Path

from perfmodel.regressions.readers import (
    asv,
    asv_site,
    criterion,
    github_action,
    go,
    google_benchmark,
    hyperfine,
    jmh,
    plain_table,
    pyperf,
    pytest_benchmark,
    refused,
    timing_log,
)

READERS = (
    plain_table.PARQUET_READER,
    timing_log.TRACE_READER,  # the readers of JSON would parse all of a trace to rule it out
    asv.READER,
    asv_site.READER,
    pytest_benchmark.READER,
    google_benchmark.READER,
    pyperf.READER,
    hyperfine.READER,
    github_action.READER,
    jmh.READER,
    criterion.FOLDER_READER,
    criterion.MESSAGE_READER,
    plain_table.READER,
    go.READER,
    criterion.OUTPUT_READER,
    plain_table.LOOSE_READER,
    timing_log.READER,
)
ALL_READERS = (*READERS, *refused.REFUSED, timing_log.LAST_READER)
LOG_READERS = (timing_log.READER, timing_log.TRACE_READER, timing_log.LAST_READER)


def standing_for(folder: Path, subfolders: list[str]) -> list[Path] | None:
    """The files that stand for a whole folder, if a tool has laid it out."""
    if index := asv_site.index_of(folder):
        return [index]
    return criterion.baselines_in(folder, subfolders)


def files_behind(paths: list[Path]) -> list[Path]:
    """These files, and every other that a reader may open for them. The cache depends on it."""
    one_of_each_folder = {path.parent: path for path in paths}.values()
    others = {asv.suite_file(path) for path in one_of_each_folder}
    for path in one_of_each_folder:
        others.update(asv_site.series_beside(path))
    others.update(beside for path in paths for beside in criterion.data_beside(path))
    return [*paths, *sorted(path for path in others if path.is_file())]
