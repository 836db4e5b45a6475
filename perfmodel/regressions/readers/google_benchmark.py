"""The JSON of Google Benchmark. Each is one run, and we take the real time of an iteration.

The format has no place for a commit, so it comes from ``--benchmark_context=commit=HASH`` or from
the file's name.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from pathlib import PureWindowsPath

from cochange.common.readers import Input, JsonObject, Reader
from perfmodel.regressions.readers.contents import (
    RESTATED,
    SKIPPED,
    Contents,
    Run,
    commit_in,
    described,
    documents,
    first_document,
    parse_time,
)
from perfmodel.units import SECONDS_IN

AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")
"""The name of a row that sums up others."""

_COUNTERS = {  # of --benchmark_perf_counters, and of a memory manager
    "INSTRUCTIONS": "instructions",
    "CYCLES": "cycles",
    "allocs_per_iter": "allocations",
    "max_bytes_used": "bytes",
}


def _recognises(file: Input) -> bool:
    return {"benchmarks", "context"} <= first_document(file).keys()


def _read(file: Input) -> Contents:
    contents = Contents()
    for document in documents(file):
        _add_run(contents, document)
    return contents


def _add_run(contents: Contents, document: JsonObject) -> None:
    context = document["context"]
    machine = _machine(context)
    run = Run(
        commit=commit_in(context),
        environment=machine,
        time=parse_time(context.get("date", "")),
        harness=described(context, ("library_version", "library_build_type")),
        machine=machine,
    )
    program = PureWindowsPath(context.get("executable", ""))  # which splits at either slash
    rows_of = defaultdict(list)
    for row in document["benchmarks"]:
        name, aggregate = row.get("run_name") or row["name"], row.get("aggregate_name")
        if "run_name" not in row and (old := AGGREGATE.fullmatch(name)):
            name, aggregate = old.groups()
        rows_of[name, row.get("family_index")].append(row | {"aggregate_name": aggregate})
    seen: Counter[str] = Counter()
    for (name, _), rows in rows_of.items():
        seen[name] += 1  # two families may be registered under one name
        number = f"#{seen[name]}" if seen[name] > 1 else ""
        traits = (program.stem, program.parent.as_posix(), number)
        if any(row.get("error_occurred") for row in rows):
            contents.add_failure(run, name, traits=traits)
        elif any(row.get("skipped") for row in rows):
            contents.left_out[SKIPPED] += 1
        else:
            _add_benchmark(contents, run, name, rows, traits)


def _machine(context: JsonObject) -> str:
    """The kind of machine. The host's name is left out, since CI changes it every run."""
    parts = []
    if "num_cpus" in context:
        parts.append(f"{context['num_cpus']} CPUs")
    if caches := context.get("caches"):
        parts.append(f"{max(cache['size'] for cache in caches) // 1024} KiB cache")
    return "/".join(parts)


def _seconds(row: JsonObject) -> float:
    return (row["real_time"] or 0) * SECONDS_IN[row.get("time_unit", "ns")]


def _add_benchmark(
    contents: Contents, run: Run, name: str, rows: list[JsonObject], traits: tuple[str, ...]
) -> None:
    """The median of the repetitions; or, where only their summaries were kept, what those say."""
    repetitions = [row for row in rows if not row["aggregate_name"]]
    summaries = {row["aggregate_name"]: row for row in rows}
    if repetitions:
        loops = repetitions[0].get("iterations")
        contents.add_samples(run, name, [*map(_seconds, repetitions)], traits=traits, loops=loops)
    elif typical := summaries.get("median") or summaries.get("mean"):
        repetitions = [typical]
        deviation = _seconds(summaries["stddev"]) if "stddev" in summaries else None
        samples = typical.get("repetitions")
        contents.add(
            run, name, _seconds(typical), traits=traits, samples=samples, deviation=deviation
        )
    else:
        contents.left_out[RESTATED] += len(rows)
    for counter, unit in _COUNTERS.items():
        if values := [row[counter] for row in repetitions if counter in row]:
            contents.add_samples(run, f"{name}[{unit}]", values, unit, traits=traits)


READER = Reader(
    name="Google Benchmark's JSON",
    recognises=_recognises,
    read=_read,
    how_to_record="--benchmark_out=FILE",
)
