"""The JSON of pyperf and pyperformance.

Each benchmark runs in many processes. One process's values share its luck, so their mean is one
sample. Metadata stands at the highest level that shares it.
"""

from __future__ import annotations

from statistics import fmean

from cochange.common.readers import Input, JsonObject, Reader
from perfmodel.regressions.readers.contents import (
    Contents,
    Run,
    commit_in,
    described,
    documents,
    first_document,
    parse_time,
)


def _recognises(file: Input) -> bool:
    benchmarks = first_document(file).get("benchmarks")
    has_some = isinstance(benchmarks, list) and benchmarks and isinstance(benchmarks[0], dict)
    return bool(has_some) and "runs" in benchmarks[0]  # type: ignore[index]


def _run(about: JsonObject) -> Run:
    commit = commit_in(about)
    measures_python = "performance_version" in about and bool(commit)
    python = ".".join(about.get("python_version", "").split(".")[:2])
    names = [about.get("cpu_model_name"), about.get("python_implementation")]
    return Run(
        commit=commit,
        environment="/".join(filter(None, [*names, "" if measures_python else python])),
        time=parse_time(about.get("commit_date") or about.get("date", "")),
        harness=described(about, ("perf_version", "performance_version", "timer")),
        machine=described(about, ("cpu_model_name", "cpu_count")),
        software=described(
            about, ("platform", "python_compiler", "" if measures_python else "python_version")
        ),
    )


def _read(file: Input) -> Contents:
    contents = Contents()
    for document in documents(file):
        for benchmark in document["benchmarks"]:
            own = benchmark.get("metadata") or benchmark.get("common_metadata") or {}
            shared = (document.get("metadata") or {}) | own
            processes = [
                one for one in benchmark["runs"] if one.get("values") or one.get("samples")
            ]
            each = [shared | one.get("metadata", {}) for one in processes]
            about = each[0] if each else shared
            run, name, unit = _run(about), about["name"], about.get("unit", "second")
            means = [fmean(one.get("values") or one["samples"]) for one in processes]
            traits = (about.get("python_config_args", ""), about.get("python_cflags", ""))
            loops = about.get("loops", 1) * about.get("inner_loops", 1)
            contents.add_samples(run, name, means, unit, traits=traits, loops=loops)
            peaks = [one.get("command_max_rss") or one.get("mem_max_rss") for one in each]
            if unit == "second" and peaks and all(peaks):
                contents.add_samples(run, f"{name}[bytes]", peaks, "bytes", traits=traits)
    return contents


READER = Reader(name="pyperf's JSON", recognises=_recognises, read=_read, how_to_record="-o FILE")
