"""What a reader of benchmark results is given, and what it gives back."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from cochange.common.errors import CochangeError
from cochange.common.textfiles import open_text, read_text
from perfmodel.regressions.hashes import HASH

FAILED = "failed"
SKIPPED = "were skipped by the benchmark"
NOT_A_TIME = "measure something other than time"
UNREADABLE = "have no readable time above zero"
NO_COMMIT = "it names no commit; put the commit's hash in the file's name"
COMMIT_KEYS = ("commit", "commit_hash", "commit_id", "hash", "sha", "revision", "rev")

_HEAD_CHARACTERS = 2**16
_HASH_AS_A_WORD = re.compile(rf"(?<![0-9a-z]){HASH.pattern}(?![0-9a-z])")
_DAY = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")

JsonObject = dict[str, Any]


class ResultFile:
    """A file that may hold results. It is read and parsed at most once, when a reader asks."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def head(self) -> str:
        """The start of the text, without leading space."""
        if not self.path.is_file():  # a pipe can be read only once
            return self.text[:_HEAD_CHARACTERS].lstrip()
        with open_text(self.path) as stream:
            return stream.read(_HEAD_CHARACTERS).lstrip()

    @cached_property
    def document(self) -> JsonObject:
        """The JSON object that the file starts with; empty if there is none."""
        if not self.head.startswith("{"):
            return {}
        first_line, line_end, _ = self.head.partition("\n")
        if line_end:  # a log with an object on each line need not be read to its end
            with suppress(CochangeError):
                return parse_json(first_line)
        return parse_json(self.text)

    def commit_in_name(self) -> str | None:
        """The commit hash in the file's name or else its folder's, as in ``run-3f2a9c1.json``."""
        for name in (self.path.name, self.path.absolute().parent.name):
            words = _HASH_AS_A_WORD.findall(name.lower())
            hashes = [word for word in words if not _DAY.fullmatch(word)]
            if hashes:
                return hashes[-1]
        return None


def parse_json(text: str) -> Any:
    """The JSON value that ``text`` starts with."""
    try:
        value, _ = json.JSONDecoder().raw_decode(text.lstrip())
    except json.JSONDecodeError as error:
        raise CochangeError(f"its JSON is cut off or damaged at line {error.lineno}") from None
    except RecursionError:
        raise CochangeError("its JSON is nested too deeply") from None
    return value


def parse_time(text: str) -> float:
    """An ISO date as seconds since 1970, taken as UTC if it names no zone; NaN if it is none."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


@dataclass(frozen=True, slots=True)
class Run:
    """One commit, measured in one environment."""

    commit: str
    environment: str = ""
    time: float = math.nan  # the commit's date, or else the run's, in seconds since 1970


@dataclass(frozen=True, slots=True)
class Measurement:
    """The times of some benchmarks in one run."""

    run: Run
    benchmarks: Sequence[str]
    seconds: Sequence[float]
    version: str = ""  # of the benchmark's own code: different versions are never compared


@dataclass
class Contents:
    """What a reader found in one file."""

    measurements: list[Measurement] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # values, by the reason
    benchmark_code: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, run: Run, benchmark: str, seconds: float, version: str = "") -> None:
        """Keep one value, or count it if it cannot be a time."""
        if 0 < seconds < math.inf:
            self.measurements.append(Measurement(run, (benchmark,), (seconds,), version))
        else:
            self.left_out[UNREADABLE] += 1


class Reader(Protocol):
    """A module that knows one format."""

    def recognises(self, file: ResultFile) -> bool: ...

    def read(self, file: ResultFile) -> Contents: ...
