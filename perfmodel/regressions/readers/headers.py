"""What the header of a column of results says about it. Names here are `header_key`'s."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from cochange.common.errors import CochangeError
from cochange.common.textfiles import header_key
from perfmodel.logs.readers.tables import columns as log_columns
from perfmodel.regressions.readers.contents import is_commit_key
from perfmodel.units import SECONDS_IN

BENCHMARKS = ("benchmark", "benchmark_name", "name", "test", "test_name", "bench", "command")
ENVIRONMENTS = ("environment", "env", "machine", "host", "hostname", "runner", "platform", "device")
SOFTWARE = ("os", "arch", "python", "python_version", "compiler", "compiler_version", "jdk")
DATES = ("commit_date", "commit_time", "date", "datetime", "timestamp", "created_at", "time")
UNITS = ("unit", "units", "time_unit")
STATUSES = ("status", "outcome")
PARAMETER = re.compile(r"(.+_)?(size|threads|workers|dtype)|n|batch|param(eter)?s?(_.+)?")
COUNTER = re.compile(
    r"(.+_)?(id|run|repeat|repetition|rep|trial|iteration|sample|round|attempt|index|number)s?"
    r"|seed|build|pr|loops|cnt|unnamed_\d+|"
)
"""Columns that number or count runs. They tell no series apart."""

RATE = re.compile(r"(^|_)(per_(s|sec|second)|[qrtf]ps|ops|throughput|speedup|score|g?flops)(_|$)")
_STATISTICS = (
    "median",
    "p50",
    "",
    "mean",
    "avg",
    "average",
    "min",
    "minimum",
    "best",
)  # best first
_DURATIONS = {"time", "duration", "elapsed", "runtime", "latency", "wall", "walltime", "real"}
_FILLERS = {"in", "per", "op", "iter", "iteration", "call", "clock", "value", "score", "result"}
_MEMORY = {"mem", "memory", "rss", "maxrss", "heap", "alloc", "allocated"}
_SIZES = {"b", "bytes", "kb", "mb", "gb", "kib", "mib", "gib"}
_COUNTS = {"instructions", "allocs", "allocations"}
_BESIDE = re.compile(
    r"(^|_)(std|stddev|stdev|sd|dev|deviation|sem?|var|variance|cv|mad|iqr|err|error|ci|range|"
    r"spread|limit|timeout|budget|threshold|target|baseline|previous|delta|diff|change|lower|upper|"
    r"low|high|q[13]|p(?!50)\d\d+|start|started|end|timestamp|epoch|date)(_|$)"
)
_HYPERFINE = {"mean", "stddev", "median", "user", "system"}  # beside the command


class Measure(NamedTuple):
    """A column of values."""

    column: str
    subject: str  # what it measures, if not simply the benchmark's time
    unit: str | None  # None if the header does not say
    rank: int  # among the statistics of one subject


def key_of(name: object) -> str:
    """`header_key`, under which ``ops/s`` stays a rate."""
    return header_key(str(name).replace("/", " per "))


def first_of(keys: Iterable[str], wanted: Iterable[str]) -> str | None:
    present = set(keys)
    return next((name for name in wanted if name in present), None)


def is_plain_header(keys: list[str]) -> bool:
    return any(map(is_commit_key, keys)) and first_of(keys, BENCHMARKS) is not None


def is_loose_header(keys: list[str]) -> bool:
    """Whether a table has a column for each benchmark, or is of one run and names no commit."""
    if log_columns.is_header([key for key in keys if key != "n"]):  # a table of shapes and times
        return False
    if any(map(is_commit_key, keys)):
        return len(keys) > 1
    has_values = any(one and (one.unit or not one.subject) for one in map(measure_in, keys))
    return first_of(keys, BENCHMARKS) is not None and has_values


def is_beside_a_value(key: str) -> bool:
    """Whether the column holds a spread, a limit or the like, whatever its unit."""
    return bool(_BESIDE.search(key)) or (
        "max" in key.split("_") and not _MEMORY & set(key.split("_"))
    )


def measure_in(key: str) -> Measure | None:
    """What a column measures, if it can be a value at all."""
    words = key.split("_")
    if not key or is_beside_a_value(key) or re.search(r"per_(s|sec|seconds?|ms)(_|$)", key):
        return None
    rank = min((_STATISTICS.index(word) for word in words if word in _STATISTICS), default=2)
    rest = [word for word in words if word not in (*_STATISTICS, *_FILLERS)]
    is_memory = bool(_MEMORY & set(words)) or "per_op" in key
    for unit in reversed(rest):
        subject = "_".join(word for word in rest if word != unit and word not in _DURATIONS)
        could_be_a_rate = unit in ("s", "sec") and subject and not _DURATIONS & set(words)
        if unit in SECONDS_IN and not could_be_a_rate:
            return Measure(key, subject, unit, rank)
        if unit in _COUNTS or (unit == "cycles" and len(words) > 1):  # alone, it may count rounds
            return Measure(key, "_".join(rest), unit, rank)
        if unit in _SIZES and is_memory:
            return Measure(key, subject or "bytes", unit, rank)
    return Measure(key, "_".join(word for word in rest if word not in _DURATIONS), None, rank)


def may_be_a_setting(key: str) -> bool:
    """Whether the column is no number of a run, no date and no other statistic of the time."""
    measure = measure_in(key)
    is_a_time = measure is not None and measure.subject in ("", "cpu", "user", "system", "sys")
    is_a_time &= key != "cpu"
    return not (is_a_time or COUNTER.fullmatch(key) or is_beside_a_value(key) or key in DATES)


def measures_in(keys: list[str]) -> list[Measure]:
    """The columns of values in a table with a row for each benchmark: the best of each subject."""
    if set(keys) >= _HYPERFINE:
        return [Measure("median", "", "s", 0)]
    found = [one for one in map(measure_in, keys) if one]
    chosen = [one for one in found if one.unit]
    if not any(one.subject == "" for one in chosen):
        chosen += [one for one in found if not one.unit and not one.subject]
    if any(one.subject == "" for one in chosen):  # other times are parts of it, or settings
        chosen = [one for one in chosen if not (one.subject and one.unit in SECONDS_IN)]
    best: dict[str, Measure] = {}
    for one in sorted(chosen, key=lambda one: one.rank):
        other = best.setdefault(one.subject, one)
        if other != one and other.rank == one.rank and other.column != "seconds":
            if one.column != "seconds":
                raise CochangeError(
                    f"both {other.column} and {one.column} could be the time; keep one of them"
                )
            best[one.subject] = one
    return list(best.values())
