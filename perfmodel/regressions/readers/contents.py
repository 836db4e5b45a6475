"""What a reader of benchmark results gives back, and what those readers share."""

from __future__ import annotations

import functools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from perfmodel.regressions.hashes import HASH

FAILED = "failed"
SKIPPED = "were skipped by the benchmark"
NOT_A_TIME = "measure something other than time"
UNREADABLE = "have no readable time above zero"
NO_COMMIT = "it names no commit; put the commit's hash in the file's name"
COMMIT_KEYS = ("commit", "commit_hash", "commit_id", "hash", "sha", "revision", "rev")

_HASH_AS_A_WORD = re.compile(rf"(?<![0-9a-z]){HASH.pattern}(?![0-9a-z])")
_DAY = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_OTHER_DATES = (  # 2024/01/31 and 31.01.2024
    (re.compile(r"^(\d{4})/(\d\d)/(\d\d)"), r"\1-\2-\3"),
    (re.compile(r"^(\d\d)\.(\d\d)\.(\d{4})"), r"\3-\2-\1"),
)


def commit_in_name(path: Path) -> str | None:
    """The commit hash in the file's name or else its folder's, as in ``run-3f2a9c1.json``."""
    for name in (path.name, path.absolute().parent.name):
        words = _HASH_AS_A_WORD.findall(name.lower())
        hashes = [word for word in words if not _DAY.fullmatch(word)]
        if hashes:
            return hashes[-1]
    return None


@functools.lru_cache(maxsize=1024)
def parse_time(text: str) -> float:
    """A date as seconds since 1970, taken as UTC if it names no zone.

    NaN if it is none, or of a form such as 01/02/2024, which can be read in two ways.
    """
    text = text.strip()
    for pattern, iso in _OTHER_DATES:
        text = pattern.sub(iso, text)
    try:
        moment = datetime.fromisoformat(text)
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

    def add(self, run: Run, benchmark: str, seconds: float, version: str = "") -> None:
        """Keep one value, or count it if it cannot be a time."""
        if 0 < seconds < math.inf:
            self.measurements.append(Measurement(run, (benchmark,), (seconds,), version))
        else:
            self.left_out[UNREADABLE] += 1
