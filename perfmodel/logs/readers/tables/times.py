"""Which column of a table holds a call's time, and in which unit. It is never a rate or a count."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cochange.common.textfiles import header_key
from perfmodel.units import SECONDS_IN

_TIME_WORDS = frozenset({"time", "duration", "latency", "elapsed", "runtime", "dur"})
_MEDIAN_WORDS = frozenset({"median", "p50"})
_PLAIN_WORDS = _TIME_WORDS | {"t", "mean", "avg"}
_SUM_WORDS = frozenset({"total", "sum", "cumulative"})
_RUN_COUNTS = ("calls", "count", "ncalls", "num_calls", "iterations", "iters", "runs", "repeats")
_PER_CALL = re.compile(r"_per_(?:call|it|iter|iteration|op|run)(?=_|$)")
_NOT_A_TIME = re.compile(
    r"(?:^|_)(?:per|[kmgt]?(?:b|ib|bytes|flops?|ops)|std\w*|var|err\w*|start|end|\w*stamp"
    r"|rate|throughput|speed\w*|bandwidth|count|num|steps|calls|percent|pct)(?:_|$)"
)
# What "tokens/s" and the like become once a program has made names of them.
_COUNTED_THINGS = re.compile(
    r"(?:^|_)(?:tok(?:en)?s?|samples?|im(?:a?ge?)s?|it(?:ers?|erations|ems)?|req(?:uest)?s?"
    r"|queries|frames|rows|words|seqs?|examples|batches|elements)_s(?:ec|econd)?$"
)
# The µ of µs lost to a wrong encoding, or a unit that is scaled.
_UNREADABLE_UNIT = re.compile(
    r"[?\ufffd□]+ ?s(?:ec)?\b|10\^|\b1e[-+]?\d|(?<![a-z])[x×*] ?10+\b", re.IGNORECASE
)
_WITH_UNIT = re.compile(r"(.*?[\d.,]) ?([a-zµμ]{1,12})")


class Time(NamedTuple):
    """A cell of the time column."""

    number: str
    unit: float | None  # in seconds, if the cell names it


def column_key(title: str) -> str:
    """A title as a key such as ``time_ms``. A slash is kept as ``per``."""
    return header_key(title.replace("/", " per ").replace("%", " percent "))


def unit_of(key: str) -> float | None:
    """The seconds in the unit that a key names."""
    return next((SECONDS_IN[word] for word in reversed(key.split("_")) if word in SECONDS_IN), None)


def has_unreadable_unit(title: str) -> bool:
    """Whether a title's unit is not what its key makes it seem."""
    return _UNREADABLE_UNIT.search(title) is not None


def split_unit(cell: str) -> Time:
    """``1.2 ms`` as its number and its unit."""
    if cell[-1:].isalpha():
        parts = _WITH_UNIT.fullmatch(cell.lower())
        if parts and parts[2] in SECONDS_IN:
            return Time(parts[1], SECONDS_IN[parts[2]])
    return Time(cell, None)


def _words(key: str) -> set[str]:
    # In "time/ms" the slash only sets the unit apart.
    key = re.sub(rf"^({'|'.join(sorted(_TIME_WORDS))}|t)_per_", r"\1_", _PER_CALL.sub("", key))
    return set(key.split("_"))


def _may_be_a_time(key: str) -> bool:
    words = _words(key)
    if _COUNTED_THINGS.search(key) or any(_NOT_A_TIME.search(word) for word in words):
        return False
    return unit_of(key) is not None or not _TIME_WORDS.isdisjoint(words)


def _rank(key: str, *, cells_have_units: bool) -> tuple[bool, int]:
    """Lower is likelier: one with a unit; then ``seconds``, a median, a plain time, any other."""
    words = _words(key) - SECONDS_IN.keys() - {"in"}
    if key == "s":  # as often the length of a sequence
        return True, 4
    if key == "seconds":
        preference = 0
    elif words & _MEDIAN_WORDS:
        preference = 1
    elif words <= _PLAIN_WORDS:
        preference = 2
    else:
        preference = 3
    return unit_of(key) is None and not cells_have_units, preference


def time_columns(header: Sequence[str], with_units: Collection[str] = ()) -> list[str]:
    """The likeliest column to hold a call's time. Several only if they are as likely.

    ``with_units`` are the keys of the columns whose cells name a unit.
    """
    ranks = {
        key: _rank(key, cells_have_units=key in with_units) for key in header if _may_be_a_time(key)
    }
    best = min(ranks.values(), default=None)
    return [key for key in header if key in ranks and ranks[key] == best]


def runs_column(header: Sequence[str], time_key: str) -> str | None:
    """The column that tells over how many runs a total time was added up."""
    if _SUM_WORDS.isdisjoint(time_key.split("_")):
        return None
    return next((key for key in _RUN_COUNTS if key in header), None)
