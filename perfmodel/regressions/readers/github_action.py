"""The ``data.js`` of github-action-benchmark, which holds every run of several suites.

Each suite becomes an environment. A rate becomes the seconds for one of what it counts, so that
higher always means slower.
"""

from __future__ import annotations

import math
import re

from cochange.common.readers import (
    Input,
    JsonObject,
    Reader,
    parse_json,
)
from perfmodel.regressions.readers.contents import (
    NOT_A_TIME,
    Contents,
    Run,
    parse_time,
)
from perfmodel.units import SECONDS_IN

_ASSIGNMENT = re.compile(r"\s*window\.BENCHMARK_DATA\s*=")
_PER = re.compile(r"\s*/\s*|\s+per\s+")
_RATES_OF_ONE_WORD = {"hz", "ops", "qps", "rps", "tps", "fps", "iops", "ips", "flops"}
_MULTIPLES = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_COUNT_WITH_MULTIPLE = re.compile(r"([kmgt]i?) ?(b|bytes?|ops?|flops?|elems?|items?|hz)")
_FURTHER_GO_METRICS = re.compile(r"\t.*")


def _recognises(file: Input) -> bool:
    if _ASSIGNMENT.match(file.head):
        return True
    return "entries" in file.document and "lastUpdate" in file.document


def _read(file: Input) -> Contents:
    document = parse_json(_ASSIGNMENT.sub("", file.text(), count=1))
    contents = Contents()
    for suite, entries in document["entries"].items():
        for entry in entries:
            _add_run(contents, suite, entry)
    return contents


def _add_run(contents: Contents, suite: str, entry: JsonObject) -> None:
    time = parse_time(entry["commit"].get("timestamp") or "")
    if math.isnan(time):
        time = entry.get("date", math.nan) / 1000
    run = Run(entry["commit"]["id"], suite, time)
    for benchmark in entry["benches"]:
        unit = _FURTHER_GO_METRICS.sub("", benchmark.get("unit", "")).strip().lower()
        value = math.nan if benchmark["value"] is None else float(benchmark["value"])
        seconds = _seconds(value, unit)
        if seconds is None:
            contents.left_out[NOT_A_TIME] += 1
        else:
            contents.add(run, benchmark["name"], seconds)


def _seconds(value: float, unit: str) -> float | None:
    """The seconds that ``value`` stands for; None if the unit is neither a time nor a rate."""
    counted, *per = _PER.split(unit)
    if counted in SECONDS_IN:
        return value * SECONDS_IN[counted]
    multiple = 1.0
    if found := _COUNT_WITH_MULTIPLE.fullmatch(counted):
        multiple = _MULTIPLES.get(found[1], 1.0)
        counted = found[2]
    if per and per[-1] in SECONDS_IN:
        period = SECONDS_IN[per[-1]]
    elif not per and counted in _RATES_OF_ONE_WORD:
        period = 1.0
    else:
        return None
    if value == 0:
        return math.nan
    return period / (value * multiple)


READER = Reader(name="github-action-benchmark's data.js", recognises=_recognises, read=_read)
