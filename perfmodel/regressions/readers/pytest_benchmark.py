"""The JSON that pytest-benchmark saves. Each is one run, and we take each test's median."""

from __future__ import annotations

from cochange.common.readers import Input, JsonObject, Reader
from perfmodel.regressions.hashes import is_hash
from perfmodel.regressions.readers.contents import (
    DIRTY,
    Contents,
    Run,
    described,
    documents,
    first_document,
    parse_time,
)


def _recognises(file: Input) -> bool:
    return {"benchmarks", "machine_info"} <= first_document(file).keys()


def _read(file: Input) -> Contents:
    contents = Contents()
    for document in documents(file):
        run = _run(document)
        for benchmark in document["benchmarks"]:
            stats = benchmark["stats"]
            harness = described(benchmark.get("options") or {}, ("timer", "disable_gc", "warmup"))
            contents.add(
                run._replace(harness=harness),
                benchmark.get("fullname") or benchmark["name"],
                stats["median"],
                traits=(benchmark.get("group") or "",),
                samples=stats.get("rounds"),
                deviation=stats.get("stddev"),
                loops=stats.get("iterations"),
            )
    return contents


def _run(document: JsonObject) -> Run:
    """The host's name is left out, since CI changes it every run."""
    about_commit = document.get("commit_info") or {}
    commit = str(about_commit.get("id"))
    machine = document["machine_info"]
    cpu = machine.get("cpu") or {}
    processor = cpu.get("brand_raw") or machine.get("machine")
    major_and_minor = ".".join(machine.get("python_version", "").split(".")[:2])
    python = f"{machine.get('python_implementation', '')} {major_and_minor}".strip()
    return Run(
        commit=commit if is_hash(commit) else "",  # outside a repository it is "unversioned"
        environment="/".join(part for part in (processor, machine.get("system"), python) if part),
        time=parse_time(about_commit.get("time") or document.get("datetime") or ""),
        machine=described({"cpu": cpu.get("brand") or processor, "num_cpu": cpu.get("count")}),
        software=described(machine, ("python_version", "python_compiler", "release")),
        second_best=DIRTY if about_commit.get("dirty") else "",
    )


READER = Reader(
    name="pytest-benchmark's JSON",
    recognises=_recognises,
    read=_read,
    how_to_record="pytest --benchmark-autosave",
)
