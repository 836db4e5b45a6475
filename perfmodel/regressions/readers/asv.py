"""A result file of airspeed velocity (asv), in its format 1 or 2.

Each file is one run. A benchmark with parameters holds one value for each combination of them,
with null for a failure and NaN for a combination that it skips.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.readers import (
    Input,
    JsonObject,
    Reader,
    parse_json,
)
from cochange.common.textfiles import to_text
from perfmodel.regressions.readers.contents import (
    IQR_OF_A_NORMAL,
    SKIPPED,
    Contents,
    Run,
    described,
    documents,
)

SUITE_FILE = "benchmarks.json"
_COMPANIONS = (SUITE_FILE, "machine.json", "asv.conf.json")
_MEMORY = re.compile(r"(^|\.)((peak)?mem_|(Peak)?Mem[A-Z_])[^.]*$")
_TRACKED = re.compile(r"(^|\.)(track_|Track[A-Z_])[^.]*$")
_HARDWARE = ("cpu", "arch", "num_cpu")
_NO_SOFTWARE = (*_HARDWARE, "machine", "ram")  # one kind of machine reports many sizes of memory
_STATISTICS = ("number", "repeat", "q_25", "q_75")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_VERSION_DIGITS = 12
_MOST_COMBINATIONS = 100_000


class Entry(NamedTuple):
    """One benchmark in one run."""

    name: str
    values: list[float | None] | float | None
    parameters: Sequence[Sequence[str]]
    version: str = ""
    statistics: Sequence[Any] = ()  # each of `_STATISTICS`, for each combination


def _is_companion(file: Input) -> bool:
    """Whether this is one of asv's files that hold no results. Its settings may hold comments."""
    if file.path.name == "asv.conf.json":
        return True
    return file.path.name in _COMPANIONS and "version" in file.document


def _recognises(file: Input) -> bool:
    if _is_companion(file):
        return True
    return "commit_hash" in file.document and "results" in file.document


def _read(file: Input) -> Contents:
    contents = Contents()
    if _is_companion(file):
        return contents
    suite = _suite_beside(file.path)
    contents.benchmark_code = code_in(suite)
    for document in documents(file):
        settings = document.get("params") or {}
        versions = {key: value for key, value in settings.items() if key not in _NO_SOFTWARE}
        run = Run(
            commit=str(document["commit_hash"]),
            environment=_environment(document, file.path),
            time=(document.get("date") or math.nan) / 1000,
            machine=described(settings, _HARDWARE),
            software=described(versions | (document.get("requirements") or {})),
        )
        for entry in _entries(document):
            add_entry(contents, run, entry, suite)
    return contents


def _entries(document: JsonObject) -> Iterator[Entry]:
    version = document.get("version", 1)
    if version == 1:
        return _entries_of_format_1(document)
    if version == 2:
        return _entries_of_format_2(document)
    raise CochangeError(f"it is in asv's format {version}, and only 1 and 2 are known")


def _entries_of_format_1(document: JsonObject) -> Iterator[Entry]:
    versions = document.get("benchmark_version") or {}
    for name, stored in document["results"].items():
        version = versions.get(name) or ""
        if isinstance(stored, dict):
            each = [one or {} for one in stored.get("stats") or []]
            statistics = [[one.get(key) for one in each] for key in _STATISTICS]
            yield Entry(name, stored.get("result"), stored.get("params") or [], version, statistics)
        else:
            yield Entry(name, stored, [], version)


def _entries_of_format_2(document: JsonObject) -> Iterator[Entry]:
    for name, row in document["results"].items():
        stored = dict(zip(document["result_columns"], row, strict=False))  # rows may end early
        version = stored.get("version") or ""
        statistics = [stored.get(f"stats_{key}") for key in _STATISTICS]
        yield Entry(name, stored.get("result"), stored.get("params") or [], version, statistics)


def _environment(document: JsonObject, path: Path) -> str:
    settings = document.get("params") or {}
    machine = settings.get("machine") or path.absolute().parent.name
    name_after_hash = path.name.partition("-")[2].partition(".json")[0]
    return f"{machine}/{document.get('env_name') or name_after_hash}".rstrip("/")


def suite_file(path: Path) -> Path:
    """Where asv describes the benchmarks of a result file: one folder above it."""
    return path.absolute().parent.parent / SUITE_FILE


def _suite_beside(path: Path) -> JsonObject:
    with suppress(OSError, CochangeError, AttributeError):  # then a name tells what is measured
        return _parse_suite(suite_file(path).read_bytes())
    return {}


@functools.lru_cache(maxsize=1)
def _parse_suite(content: bytes) -> JsonObject:
    suite = parse_json(to_text(content))
    return {name: about for name, about in suite.items() if isinstance(about, dict)}


def code_in(suite: JsonObject) -> dict[str, str]:
    """The source of each benchmark."""
    return {name: about["code"] for name, about in suite.items() if about.get("code")}


def _unit(name: str, suite: JsonObject) -> str:
    by_name = "bytes" if _MEMORY.search(name) else "" if _TRACKED.search(name) else "seconds"
    return str(suite.get(name, {}).get("unit", by_name))


@functools.lru_cache(maxsize=2**14)
def _full_names(name: str, parameters: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """``name(a, b)`` for each combination. An object's address would differ in every run."""
    if not parameters:
        return (name,)
    cleaned = [[_ADDRESS.sub("", str(value)) for value in values] for values in parameters]
    names = [f"{name}({', '.join(chosen)})" for chosen in itertools.product(*cleaned)]
    return _told_apart(names)


def _told_apart(names: list[str]) -> tuple[str, ...]:
    """Number the names that repeat, as those of two lambdas do."""
    seen: dict[str, int] = {}
    distinct = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return tuple(distinct)


def add_entry(contents: Contents, run: Run, entry: Entry, suite: JsonObject) -> None:
    """Keep the values of one benchmark."""
    combinations = math.prod(len(values) for values in entry.parameters)
    values = entry.values if isinstance(entry.values, list) else [entry.values]
    if entry.values is None and combinations <= _MOST_COMBINATIONS:
        values = [None] * combinations
    if len(values) != combinations:
        contents.left_out["do not match their benchmark's parameters"] += len(values)
        return
    names = _full_names(entry.name, tuple(map(tuple, entry.parameters)))
    unit = _unit(entry.name, suite)
    version = str(entry.version)[:_VERSION_DIGITS]
    statistics = [
        one if isinstance(one, list) and len(one) == combinations else [None] * combinations
        for one in entry.statistics or _STATISTICS
    ]
    for name, value, loops, samples, low, high in zip(names, values, *statistics, strict=True):
        if value is None:
            contents.add_failure(run, name, unit, version=version)
        elif math.isnan(value):
            contents.left_out[SKIPPED] += 1
        else:
            deviation = (high - low) / IQR_OF_A_NORMAL if low and high else None
            contents.add(
                run,
                name,
                value,
                unit,
                version=version,
                loops=loops,
                samples=samples,
                deviation=deviation,
            )


READER = Reader(name="asv's results", recognises=_recognises, read=_read, how_to_record="asv run")
