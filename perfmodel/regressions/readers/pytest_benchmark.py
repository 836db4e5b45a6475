"""The JSON that pytest-benchmark saves. Each file is one run, and we take each test's median."""

from __future__ import annotations

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import (
    Input,
    JsonObject,
    Reader,
)
from perfmodel.regressions.hashes import is_hash
from perfmodel.regressions.readers.contents import (
    NO_COMMIT,
    Contents,
    Run,
    commit_in_name,
    parse_time,
)


def _recognises(file: Input) -> bool:
    return "benchmarks" in file.document and "machine_info" in file.document


def _read(file: Input) -> Contents:
    document = file.document
    about_commit = document.get("commit_info") or {}
    commit = str(about_commit.get("id"))
    if not is_hash(commit):  # outside a repository it is "unversioned"
        commit = commit_in_name(file.path) or ""
    if not commit:
        raise CochangeError(NO_COMMIT)
    run = Run(
        commit=commit,
        environment=_environment(document["machine_info"]),
        time=parse_time(about_commit.get("time") or document.get("datetime") or ""),
    )
    contents = Contents()
    if about_commit.get("dirty"):
        note("Some runs were made with uncommitted changes in the working tree.")
    for benchmark in document["benchmarks"]:
        name = benchmark.get("fullname") or benchmark["name"]
        contents.add(run, name, benchmark["stats"]["median"])
    return contents


def _environment(machine: JsonObject) -> str:
    """The processor and the Python. The host's name is left out, since CI changes it every run."""
    processor = (machine.get("cpu") or {}).get("brand_raw") or machine.get("machine")
    major_and_minor = ".".join(machine.get("python_version", "").split(".")[:2])
    python = f"{machine.get('python_implementation', '')} {major_and_minor}".strip()
    return "/".join(part for part in (processor, machine.get("system"), python) if part)


READER = Reader(
    name="pytest-benchmark's JSON",
    recognises=_recognises,
    read=_read,
    how_to_record="pytest --benchmark-autosave",
)
