"""Formats that we know and do not read. Each is refused by its name, with the way to convert it."""

from __future__ import annotations

import re

from cochange.common.errors import CochangeError
from cochange.common.readers import Input, Reader
from perfmodel.regressions.readers.contents import Contents

_TABLE = "write a CSV of commit, benchmark, value and unit"
_ACTION = "pass it through github-action-benchmark and give its data.js, or " + _TABLE
_FORMATS = (  # the name, what tells it, and what to do
    ("BenchmarkDotNet's JSON", r'"HostEnvironmentInfo"', _ACTION),
    ("BenchmarkDotNet's report", r"^\W{0,5}BenchmarkDotNet[ =]v", _TABLE),
    ("Catch2's output", r"^benchmark name +samples +iterations|<BenchmarkResults ", _ACTION),
    ("BenchmarkTools.jl's JSON", r'"BenchmarkTools" ?:', _ACTION),
    ("Benchmark.js's output", r" x [\d,.]+ ops/sec (±|\+-)", _ACTION),
    ("Luau's benchmark output", r"^SUCCESS: .{1,200} \+/- ", _ACTION),
    ("Vitest's JSON", r'"hz" ?:[^{}]{0,200}"period"', _TABLE),
    ("nanobench's JSON", r'"median\(elapsed\)"', _TABLE),
    ("Iai's output", r"^ +Instructions: +\d", f"{_TABLE}, with the unit instructions"),
    ("JMH's text", r"^Benchmark .{0,500}Mode +(Cnt|Samples) +Score", "run with -rf json"),
    (
        "Google Benchmark's text",
        r"^Benchmark +Time +CPU +Iterations",
        "run with --benchmark_out=FILE",
    ),
    ("pytest-benchmark's text", r"^Name \(time in \w+\) +M", "run with --benchmark-json=FILE"),
    ("hyperfine's text", r"Time \(mean ± σ\)|^\| Command \| Mean", "run with --export-json FILE"),
    ("pyperf's text", r"Mean \+- std dev: ", "run with -o FILE"),
    ("benchstat's table", r"│ +sec/op +│|^name +(old )?time/op", "give what go test printed"),
    ("a JUnit report", r"<testsuites?[ >]", _TABLE),
    ("an Excel workbook", r"\APK\x03\x04(?s:.*)xl/", "save the sheet as CSV"),
    ("a ZIP archive", r"\APK\x03\x04", "unpack it"),
)


def _refusing(name: str, telling: str, advice: str) -> Reader[[], Contents]:
    def refuse(_: Input) -> Contents:
        raise CochangeError(f"it is {name}, which is not read; {advice}")

    return Reader(
        name=name, recognises=lambda file: bool(re.search(telling, file.head, re.M)), read=refuse
    )


REFUSED = tuple(_refusing(*one) for one in _FORMATS)
