"""What ``go test -bench`` prints, also with ``-json``.

A result is a line of a name, a count of loops, and pairs of a value and a unit. Lines of
``key: value`` describe the results below them.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from cochange.common.readers import Input, Reader
from perfmodel.regressions.readers.contents import (
    RESTATED,
    Contents,
    Run,
    commit_in,
    described,
    documents,
    parse_time,
)
from perfmodel.text_cleanup import clean_text

_NAME = r"Benchmark(?![a-z])\S*"
_METRIC = re.compile(r"([-+]?(?:[\d.]+(?:e[-+]?\d+)?|NaN|nan|Inf))[ \t]+(\S+)")
_RESULT = re.compile(rf"[ \t]*(?:({_NAME})[ \t]+)?(\d+)((?:[ \t]+{_METRIC.pattern})+)\s*")
_STARTED = re.compile(rf"[ \t]*({_NAME})")
_FAILED = re.compile(rf"--- FAIL: ({_NAME})")
_SETTING = re.compile(r"[ \t]*([a-z][\w-]*):[ \t]+(.*\S)\s*")
_TELLING = re.compile(rf"^[ \t]*(?:{_NAME}[ \t]+\d+[ \t]+[\d.]+ \S|goos: \w+\s+goarch: )", re.M)
_PROCS = re.compile(r"-\d+$")

Metrics = dict[str, float]  # by unit


def metrics_in(text: str) -> Metrics:
    return {unit: float(value) for value, unit in _METRIC.findall(text)}


def series_in(
    name: str, lines: list[Metrics], contents: Contents
) -> Iterator[tuple[str, str, list[float]]]:
    """The name, unit and samples of each metric in the repetitions of one benchmark."""
    units = dict.fromkeys(unit for line in lines for unit in line)
    for unit in units:
        values = [line[unit] for line in lines if unit in line]
        if unit == "MB/s" and "ns/op" in units:
            contents.left_out[RESTATED] += len(values)
        else:
            yield name if unit == "ns/op" else f"{name}[{unit}]", unit, values


def _is_json(file: Input) -> bool:
    return "Action" in file.document


def _text(file: Input) -> str:
    if not _is_json(file):
        return clean_text(file.text())
    by_package = defaultdict(list)
    for event in documents(file):
        by_package[event.get("Package")].append(event.get("Output", ""))
    return "".join(piece for pieces in by_package.values() for piece in pieces)


def _run(settings: dict[str, str]) -> Run:
    return Run(
        commit=commit_in(settings),
        environment="/".join(settings[key] for key in ("goos", "goarch") if key in settings),
        time=parse_time(settings.get("commit-time") or settings.get("date", "")),
        machine=described(settings, ("cpu",)),
        software=described(settings, ("go", "go-version", "toolchain")),
    )


def _read(file: Input) -> Contents:
    settings: dict[str, str] = {}
    found: dict[tuple[Run, str, str], list[tuple[int, Metrics]]] = defaultdict(list)
    failed = []
    started = ""  # a benchmark that prints something has its result on a later line
    for line in _text(file).splitlines():
        if start := _STARTED.match(line):
            started = start[1]
        if failure := _FAILED.search(line):
            failed.append((_run(settings), settings.get("pkg", ""), failure[1]))
        elif (result := _RESULT.fullmatch(line)) and started and (result[1] or "/op" in line):
            key = (_run(settings), settings.get("pkg", ""), started)
            found[key].append((int(result[2]), metrics_in(result[3])))
            started = ""
        elif setting := _SETTING.fullmatch(line):
            settings[setting[1]] = setting[2]

    # Go appends the number of processors to each name, unless it is 1.
    endings = {"".join(_PROCS.findall(name)) for _, _, name in found}
    procs = endings.pop() if len(endings) == 1 else ""
    contents = Contents()
    for (run, package, name), repetitions in found.items():
        run = run._replace(
            machine=", ".join(filter(None, [run.machine, procs and f"procs={procs[1:]}"]))
        )
        loops, lines = zip(*repetitions, strict=True)
        for series, unit, values in series_in(name.removesuffix(procs), list(lines), contents):
            contents.add_samples(run, series, values, unit, traits=(package,), loops=loops[0])
    for run, package, name in dict.fromkeys(failed):
        contents.add_failure(run, name.removesuffix(procs), traits=(package,))
    return contents


READER = Reader(
    name="Go's test output",
    recognises=lambda file: _is_json(file) or bool(_TELLING.search(clean_text(file.head))),
    read=_read,
    how_to_record="go test -bench .",
)
