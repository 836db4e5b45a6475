"""A result file of airspeed velocity (asv), in its format 1 or 2.

Each file is one run. A benchmark with parameters holds one value for each combination of them,
with null for a failure and NaN for a combination that it skips.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cochange.common.errors import CochangeError
from cochange.common.readers import (
    Input,
    JsonObject,
    Reader,
    parse_json,
)
from cochange.common.textfiles import to_text
from perfmodel.quantities import Quantity, quantity_of
from perfmodel.regressions.readers.contents import (
    IQR_OF_A_NORMAL,
    NO_DIRECTION,
    SKIPPED,
    UNREADABLE,
    Contents,
    Run,
    described,
    documents,
    first_document,
)

SUITE_FILE = "benchmarks.json"
_COMPANIONS = (SUITE_FILE, "machine.json", "asv.conf.json")
_MEMORY = re.compile(r"(^|\.)((peak)?mem_|(Peak)?Mem[A-Z_])[^.]*$")
_TRACKED = re.compile(r"(^|\.)(track_|Track[A-Z_])[^.]*$")
_SPEED = re.compile(r"_(speed|throughput|bandwidth)$")
_COST = re.compile(r"_(size|bytes|memory|time|duration|latency)$")
_TELLING_KEYS = ('"commit_hash":', '"env_name":', '"results": {')
_HARDWARE = ("cpu", "arch", "num_cpu")
_NO_SOFTWARE = (*_HARDWARE, "machine", "ram")  # one kind of machine reports many sizes of memory
_STATISTICS = ("number", "repeat", "q_25", "q_75")
_SEQUENCES = (list, tuple)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_VERSION_DIGITS = 12
_MOST_COMBINATIONS = 100_000


class Entry(NamedTuple):
    """One benchmark in one run."""

    name: str
    values: Sequence[float | None] | float | None
    parameters: Sequence[Sequence[str]]
    version: str = ""
    statistics: Sequence[Any] = ()  # each of `_STATISTICS`, for each combination


def _is_companion(file: Input) -> bool:
    """Whether this is one of asv's files that hold no results. Its settings may hold comments."""
    if file.path.name == "asv.conf.json":
        return True
    return file.path.name in _COMPANIONS and "version" in first_document(file)


def _recognises(file: Input) -> bool:
    if _is_companion(file) or all(key in file.head for key in _TELLING_KEYS):  # spares a parse
        return True
    return {"commit_hash", "results"} <= first_document(file).keys()


def _read(file: Input) -> Contents:
    if _is_companion(file):
        return Contents()
    suite = _suite_beside(file.path)
    entries = Entries(suite)
    for document in documents(file):
        settings = document.get("params") or {}
        versions = {key: value for key, value in settings.items() if key not in _NO_SOFTWARE}
        run = Run(
            commit=str(document["commit_hash"]),
            environment=_environment(document, file.path),
            time=(document.get("date") or math.nan) / 1000,
            machine=described(settings, _HARDWARE),
            software=described(versions | (document.get("requirements") or {})),
            run_started=_started(document),
        )
        for entry in _entries(document):
            entries.add(run, entry)
    return entries.contents()


def _started(document: JsonObject) -> float:
    """When the middle one of a file's benchmarks was run, since a few may be added later."""
    starts = list((document.get("started_at") or {}).values())
    if "started_at" in document.get("result_columns", ()):
        at = document["result_columns"].index("started_at")
        starts = [row[at] for row in document["results"].values() if len(row) > at]
    known = sorted(start for start in starts if isinstance(start, int | float))
    return known[len(known) // 2] / 1000 if known else math.nan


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
            each = [map((one or {}).get, _STATISTICS) for one in stored.get("stats") or []]
            statistics = list(zip(*each, strict=True))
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


@functools.lru_cache(maxsize=2**14)
def _quantity(name: str, unit: str | None) -> Quantity | None:
    """A name tells what is measured, and which way is better, where the unit does not."""
    if unit is None:
        unit = "bytes" if _MEMORY.search(name) else "" if _TRACKED.search(name) else "seconds"
    is_speed = True if _SPEED.search(name) else False if _COST.search(name) else None
    return quantity_of(str(unit)) or quantity_of(str(unit), is_speed)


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


class Entries:
    """The values of many benchmarks, gathered by column, since there may be millions."""

    def __init__(self, suite: JsonObject) -> None:
        self._suite = suite
        self._left_out: Counter[str] = Counter()
        self._kept: list[tuple[Run, Entry, Quantity, tuple[str, ...], list[Any]]] = []

    def add(self, run: Run, entry: Entry) -> None:
        """Keep the values of one benchmark."""
        combinations = math.prod(map(len, entry.parameters))
        values = entry.values if isinstance(entry.values, list) else [entry.values]
        if entry.values is None and combinations <= _MOST_COMBINATIONS:
            values = [None] * combinations
        quantity = _quantity(entry.name, self._suite.get(entry.name, {}).get("unit"))
        if len(values) != combinations:
            self._left_out["do not match their benchmark's parameters"] += len(values)
        elif quantity is None:
            self._left_out[NO_DIRECTION] += len(values)
        else:
            names = _full_names(entry.name, tuple(map(tuple, entry.parameters)))
            self._kept.append((run, entry, quantity, names, values))

    def contents(self) -> Contents:
        """All that was added."""
        code = {name: about["code"] for name, about in self._suite.items() if about.get("code")}
        return Contents(columns=self._columns(), left_out=self._left_out, benchmark_code=code)

    def _columns(self) -> dict[str, Any]:
        if not self._kept:
            return {}
        runs, entries, quantities, names, lists = zip(*self._kept, strict=True)
        counts = list(map(len, lists))
        stored = list(itertools.chain.from_iterable(lists))
        values = np.array(stored, dtype=float)
        of_entry = np.repeat(np.arange(len(counts)), counts)
        ways = [(one.factor, one.is_inverse, one.may_be_zero) for one in quantities]
        factor, is_inverse, may_be_zero = np.array(ways)[of_entry].T

        has_failed = np.array([value is None for value in stored], dtype=bool)
        is_skipped = np.isnan(values) & ~has_failed
        is_kept = has_failed | (values > 0) & (values < np.inf) | (values == 0) & (may_be_zero > 0)
        self._left_out[SKIPPED] += int(is_skipped.sum())
        self._left_out[UNREADABLE] += int((~is_kept & ~is_skipped).sum())

        statistics = _statistics(entries, counts)
        loops, samples, low, high = np.where(has_failed | (statistics == 0), np.nan, statistics)
        with np.errstate(all="ignore"):  # of values that are left out
            spread = (high - low) / IQR_OF_A_NORMAL / values
            numbers = {
                "value": np.where(is_inverse, factor / values, factor * values),
                "samples": samples,
                "spread": np.where((samples == 1) | (values == 0), np.nan, spread),
                "loops": loops,
            }
        by_entry = {
            "run": runs,
            "unit": [quantity.unit for quantity in quantities],
            "version": [
                str(entry.version)[:_VERSION_DIGITS] or quantity.counted
                for entry, quantity in zip(entries, quantities, strict=True)
            ],
        }
        kept = of_entry[is_kept].tolist()
        return {
            "benchmark": itertools.compress(itertools.chain.from_iterable(names), is_kept.tolist()),
            "traits": itertools.repeat((), len(kept)),
            **{name: map(own.__getitem__, kept) for name, own in by_entry.items()},
            **{name: own[is_kept] for name, own in numbers.items()},
        }


def _statistics(entries: Sequence[Entry], counts: list[int]) -> np.ndarray:
    """A row for each of `_STATISTICS`, with NaN where a value has none."""
    rows: list[list[Any]] = [[] for _ in _STATISTICS]
    for entry, count in zip(entries, counts, strict=True):
        unknown = [math.nan] * count
        for row, own in zip(rows, entry.statistics or _STATISTICS, strict=True):
            row += own if isinstance(own, _SEQUENCES) and len(own) == count else unknown
    return np.array(rows, dtype=float)


READER = Reader(name="asv's results", recognises=_recognises, read=_read, how_to_record="asv run")
