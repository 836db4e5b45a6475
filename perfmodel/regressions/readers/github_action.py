"""The ``data.js`` of github-action-benchmark, which holds every run of several suites.

Each suite becomes an environment. The action copies rows out of other tools' output as they come,
so summaries, repetitions and namesakes stand side by side in it.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from cochange.common.readers import Input, JsonObject, Reader
from perfmodel.regressions.readers.contents import RESTATED, Contents, Run, documents, parse_time
from perfmodel.regressions.readers.go import Metrics, metrics_in, series_in
from perfmodel.regressions.readers.google_benchmark import AGGREGATE

_ASSIGNMENT = re.compile(r"\s*window\.BENCHMARK_DATA\s*=")
_MORE_IS_BETTER = {"customBiggerIsBetter": True, "customSmallerIsBetter": False}
_THREADS = re.compile(r"^(\d+ procs|threads: \d+)$", re.MULTILINE)


class _Series(NamedTuple):
    name: str
    threads: str
    unit: str
    samples: list[float]
    package: str = ""  # its last part alone, which outlasts a new name of the module


def _recognises(file: Input) -> bool:
    if _ASSIGNMENT.match(file.head):
        return True
    return "entries" in file.document and "lastUpdate" in file.document


def _read(file: Input) -> Contents:
    assignment = _ASSIGNMENT.match(file.head)
    contents = Contents()
    for document in documents(file, assignment.end() if assignment else 0):
        for suite, entries in document["entries"].items():
            for entry in entries:
                _add_run(contents, suite, entry)
    return contents


def _value(row: JsonObject) -> float:
    try:
        return float(row["value"])
    except (KeyError, TypeError, ValueError):
        return math.nan


def _threads(row: JsonObject) -> str:
    return "".join(_THREADS.findall(str(row.get("extra"))))


def _of_go(rows: list[JsonObject]) -> Iterator[tuple[str, str, Metrics]]:
    """Each line of Go's output once. The action keeps it whole, and then again metric by metric."""
    whole: Metrics = {}
    for row in rows:
        unit = row["unit"]
        name = row["name"].removesuffix(f" - {unit}")
        if name == row["name"]:
            whole = metrics_in(f"{_value(row)} {unit}")
            yield name, _threads(row), whole
        elif whole.get(unit) != _value(row):
            yield name, _threads(row), {unit: _value(row)}


def _of_google(rows: list[JsonObject], contents: Contents) -> Iterator[JsonObject]:
    """The repetitions; or, where only their summaries were kept, the median or else the mean."""
    names = {row["name"] for row in rows}
    for row in rows:
        name, kind = found.groups() if (found := AGGREGATE.fullmatch(row["name"])) else ("", "")
        if not (kind in ("BigO", "RMS") or (kind and f"{name}_stddev" in names)):
            yield row
        elif name not in names and kind == ("median" if f"{name}_median" in names else "mean"):
            yield row | {"name": name}
        else:
            contents.left_out[RESTATED] += 1


def _series(entry: JsonObject, contents: Contents) -> Iterator[_Series]:
    """Repetitions are always neighbours."""
    tool, rows = entry.get("tool"), entry["benches"]
    if tool == "go":
        for (name, threads), lines in groupby(_of_go(rows), lambda line: line[:2]):
            bare, _, package = name.removesuffix(")").rpartition(" (")  # newer actions add it
            bare, package = (bare, package.rpartition("/")[2]) if bare else (name, "")
            for series, unit, values in series_in(bare, [line[2] for line in lines], contents):
                yield _Series(series, threads, unit, values, package)
        return
    groups = [[row] for row in rows]
    if tool == "googlecpp":
        groups = [[*same] for _, same in groupby(_of_google(rows, contents), itemgetter("name"))]
    for first, *others in groups:
        unit = (first.get("unit") or "").partition("\t")[0]
        yield _Series(first["name"], _threads(first), unit, list(map(_value, (first, *others))))


def _add_run(contents: Contents, suite: str, entry: JsonObject) -> None:
    time = parse_time(entry["commit"].get("timestamp") or "")
    ran = (entry.get("date") or math.nan) / 1000
    run = Run(entry["commit"]["id"], suite, ran if math.isnan(time) else time, run_started=ran)
    seen: Counter[tuple[str, str, str]] = Counter()
    found = list(_series(entry, contents))
    packages = Counter(name for name, _ in {(one.name, one.package) for one in found})
    for name, threads, unit, values, package in found:
        seen[name, threads, package] += 1
        number = seen[name, threads, package]
        contents.add_samples(
            run._replace(machine=threads if "procs" in threads else ""),
            name,
            values,
            unit,
            more_is_better=_MORE_IS_BETTER.get(entry.get("tool", "")),
            traits=(
                threads,
                package if packages[name] > 1 else "",
                f"#{number}" if number > 1 else "",
            ),
        )


READER = Reader(name="github-action-benchmark's data.js", recognises=_recognises, read=_read)
