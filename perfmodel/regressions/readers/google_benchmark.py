"""The JSON of Google Benchmark. Each file is one run, and we take the real time of an iteration.

The format has no place for a commit, so it comes from ``--benchmark_context=commit=HASH`` or from
the file's name.
"""

from __future__ import annotations

import statistics
from collections import defaultdict

from cochange.common.errors import CochangeError
from cochange.common.readers import (
    Input,
    JsonObject,
    Reader,
)
from cochange.common.textfiles import header_key
from perfmodel.regressions.readers.contents import (
    COMMIT_KEYS,
    FAILED,
    NO_COMMIT,
    SKIPPED,
    Contents,
    Run,
    commit_in_name,
    parse_time,
)
from perfmodel.units import SECONDS_IN


def _recognises(file: Input) -> bool:
    return "benchmarks" in file.document and "context" in file.document


def _read(file: Input) -> Contents:
    context = file.document["context"]
    commit = _commit_in(context) or commit_in_name(file.path)
    if not commit:
        raise CochangeError(f"{NO_COMMIT}, or run with --benchmark_context=commit=HASH")
    run = Run(commit, _environment(context), parse_time(context.get("date", "")))
    contents = Contents()
    rows_of = defaultdict(list)
    for row in file.document["benchmarks"]:
        if row.get("error_occurred"):
            contents.left_out[FAILED] += 1
        elif row.get("skipped"):
            contents.left_out[SKIPPED] += 1
        else:
            rows_of[row.get("run_name") or row["name"]].append(row)
    for name, rows in rows_of.items():
        if times := _times(rows):
            contents.add(run, name, statistics.median(times))
    return contents


def _commit_in(context: JsonObject) -> str:
    for key, value in context.items():
        if header_key(key).removeprefix("git_") in COMMIT_KEYS:
            return str(value).strip()
    return ""


def _environment(context: JsonObject) -> str:
    """The kind of machine. The host's name is left out, since CI changes it every run."""
    parts = []
    if "num_cpus" in context:
        parts.append(f"{context['num_cpus']} CPUs")
    if caches := context.get("caches"):
        parts.append(f"{max(cache['size'] for cache in caches) // 1024} KiB cache")
    return "/".join(parts)


def _times(rows: list[JsonObject]) -> list[float]:
    """The repetitions' times; or, where only their summaries were kept, the median or the mean."""
    for wanted in (None, "median", "mean"):
        chosen = [row for row in rows if row.get("aggregate_name") == wanted]
        if chosen:
            return [row["real_time"] * SECONDS_IN[row.get("time_unit", "ns")] for row in chosen]
    return []


READER = Reader(
    name="Google Benchmark's JSON",
    recognises=_recognises,
    read=_read,
    how_to_record="--benchmark_out=FILE",
)
