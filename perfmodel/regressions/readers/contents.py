"""What a reader of benchmark results gives back, and what those readers share."""

from __future__ import annotations

import functools
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, JsonObject, parse_json
from cochange.common.textfiles import header_key
from perfmodel.quantities import SECONDS, quantity_of

SKIPPED = "were skipped by the benchmark"
UNREADABLE = "have no readable value above zero"
NO_DIRECTION = "are in a unit that does not say whether more is better"
RESTATED = "restate or sum up another value"
DIRTY = "come from uncommitted changes to a commit that was also run clean"
PUBLISHED = "asv's site repeats from its results"
COMMIT_KEYS = ("commit", "commit_hash", "commit_id", "commit_sha", "hash", "sha", "revision", "rev")
IQR_OF_A_NORMAL = 1.349

_BETWEEN_DOCUMENTS = re.compile(r"[\s;\ufeff]*")
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*(?=\{)")
_SINCE_1970 = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d*)?")  # in seconds, or thousandths and so on
_WITH_A_MONTH = re.compile(r"(Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)(?!.*GMT[+-]).*\d{4}")
_OTHER_DATES = (  # 2024/01/31 and 31.01.2024
    (re.compile(r"^(\d{4})/(\d\d)/(\d\d)"), r"\1-\2-\3"),
    (re.compile(r"^(\d\d)\.(\d\d)\.(\d{4})"), r"\3-\2-\1"),
)


@functools.lru_cache(maxsize=1024)
def parse_time(text: str) -> float:
    """A date as seconds since 1970, taken as UTC if it names no zone.

    NaN if it is none, or of a form such as 01/02/2024, which can be read in two ways.
    """
    text = text.strip()
    if _SINCE_1970.fullmatch(text):
        return float(text[:10])
    for pattern, iso in _OTHER_DATES:
        text = pattern.sub(iso, text)
    try:
        names_a_month = _WITH_A_MONTH.search(text)  # as git's own dates do
        moment = pd.Timestamp(text) if names_a_month else datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def first_document(file: Input) -> JsonObject:
    """The object that the file starts with, also within an array; empty if there is none."""
    array = _ARRAY_OF_OBJECTS.match(file.head)
    return parse_json(file.text()[array.end() :]) if array else file.document


def documents(file: Input, start: int = 0) -> Iterator[Any]:
    """Every JSON value in the file or its arrays, since runs are often appended or gathered."""
    text, decoder, count = file.text(), json.JSONDecoder(), 0
    while (start := _BETWEEN_DOCUMENTS.match(text, start).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, start = decoder.raw_decode(text, start)
        except RecursionError:
            raise CochangeError("its JSON is nested too deeply") from None
        except json.JSONDecodeError as error:
            fault = f"its JSON is cut off or damaged at line {error.lineno}"
            if not count:
                raise CochangeError(fault) from None
            note(f"{file.name} was not read to its end: {fault}.")
            return
        count += 1
        yield from document if isinstance(document, list) else [document]


def is_commit_key(name: str) -> bool:
    return header_key(name).removeprefix("git_") in COMMIT_KEYS


def commit_in(settings: Mapping[str, object]) -> str:
    """The value of a setting such as ``commit`` or ``git_sha``; empty if there is none."""
    return next((str(value).strip() for key, value in settings.items() if is_commit_key(key)), "")


def described(settings: Mapping[str, object], keys: Iterable[str] | None = None) -> str:
    """``name=value, …`` for those of the settings that are known."""
    chosen = sorted(settings) if keys is None else keys
    return ", ".join(
        f"{key}={settings[key]}" for key in chosen if settings.get(key) not in (None, "", [])
    )


class Run(NamedTuple):
    """One commit, measured in one environment."""

    commit: str = ""  # if the file records none, its name must
    environment: str = ""
    time: float = math.nan  # the commit's date, or else the run's, in seconds since 1970
    harness: str = ""
    machine: str = ""
    software: str = ""
    second_best: str = ""  # why its values give way to those of another run, if there is one
    run_started: float = math.nan


class Row(NamedTuple):
    """One benchmark in one run. See `perfmodel.regressions.tables.RESULTS`."""

    run: Run
    benchmark: str
    unit: str
    version: str
    traits: tuple[str, ...]  # what would tell it from a namesake, the most telling first
    value: float  # NaN if it failed
    samples: float
    spread: float
    loops: float


@dataclass
class Contents:
    """What a reader found in one file: rows, or whole columns or tables of them."""

    rows: list[Row] = field(default_factory=list)
    columns: dict[str, Iterable[Any]] = field(default_factory=dict)  # those of `Row`
    tables: list[pd.DataFrame] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # values, by the reason
    benchmark_code: dict[str, str] = field(default_factory=dict)

    def lacks_a_commit(self) -> bool:
        in_tables = any("commit" not in table for table in self.tables)
        return in_tables or not all(row.run.commit for row in self.rows)

    def add(
        self,
        run: Run,
        benchmark: str,
        value: float,
        unit: str = SECONDS,
        *,
        more_is_better: bool | None = None,
        version: str = "",
        traits: tuple[str, ...] = (),
        samples: float | None = None,
        deviation: float | None = None,
        loops: float | None = None,
    ) -> None:
        """Keep one value, or count why not. ``deviation`` is the samples', in the same unit."""
        quantity = quantity_of(unit, more_is_better)
        if quantity is None:
            self.left_out[NO_DIRECTION] += 1
        elif 0 < value < math.inf or (value == 0 and quantity.may_be_zero):
            spread = deviation / value if deviation is not None and value else math.nan
            self.rows.append(
                Row(
                    run,
                    str(benchmark),
                    quantity.unit,
                    version or quantity.counted,
                    traits,
                    quantity.of(value),
                    float(samples or math.nan),
                    math.nan if samples == 1 else spread,
                    float(loops or math.nan),
                )
            )
        else:
            self.left_out[UNREADABLE] += 1

    def add_samples(
        self, run: Run, benchmark: str, values: Sequence[float], unit: str = SECONDS, **about: Any
    ) -> None:
        """Keep the median of a benchmark's samples, with their number and spread."""
        if len(values) < 2:
            self.add(run, benchmark, values[0] if len(values) else math.nan, unit, **about)
            return
        median, deviation = float(np.median(values)), float(np.std(values, ddof=1))
        self.add(run, benchmark, median, unit, samples=len(values), deviation=deviation, **about)

    def add_failure(
        self,
        run: Run,
        benchmark: str,
        unit: str = SECONDS,
        *,
        version: str = "",
        traits: tuple[str, ...] = (),
    ) -> None:
        """Keep that a benchmark was run and gave no result."""
        if quantity := quantity_of(unit):
            version = version or quantity.counted
            row = Row(run, str(benchmark), quantity.unit, version, traits, *[math.nan] * 4)
            self.rows.append(row)
        else:
            self.left_out[NO_DIRECTION] += 1
