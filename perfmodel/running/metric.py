"""The time that a command prints."""

from __future__ import annotations

import math
import re

from perfmodel.quantities import quantity_of
from perfmodel.running.processes import LONGEST_QUOTE, RunFailed

_AMOUNT = re.compile(
    r"(?P<clock>(?:\d+h)?\d+m\d+(?:\.\d+)?s|\d+(?::\d\d){1,2}(?:\.\d+)?)"
    r"|(?P<number>(?<![\d,])\d{1,3}(?:,\d{3})+(?:\.\d+)?(?![\d,])"
    r"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?P<multiple>[kKMG]\b)?"
)
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_UNIT = re.compile(r"[ \t]*([^\W\d]+(?:(?: ?/ ?| per )[^\W\d]+)?)")
_NAMES_A_RATE = re.compile(r"(?i)(?:/s(?:ec)?|per[ _]sec(?:ond)?|\b[fqrt]ps|throughput|speed)\W*$")
_NUMBER = re.compile(r"[\d.,]+|\s+")


def printed_value(metric: str, output: str) -> float:
    """The last match. A time with a unit is given in seconds, and a rate as the seconds for one."""
    matches = list(re.finditer(metric, output, re.MULTILINE))
    if not matches:
        raise RunFailed("printed nothing that matches the metric")
    labels = {_NUMBER.sub("", label): label for label in map(_label, matches)}
    if len(labels) > 1:
        first, *_, last = labels.values()
        raise RunFailed(
            f"printed several results that match the metric, after {first!r} and {last!r}; make it "
            "match only one"
        )
    text = matches[-1][1] or ""
    start = matches[-1].start(1) + len(text) - len(text.lstrip())
    before = output[: max(start, 0)].rpartition("\n")[2]
    line = before + output[start:].partition("\n")[0]
    around = (one for one in _AMOUNT.finditer(line) if one.start() <= len(before) < one.end())
    amount = next(around, None) if text else None
    if amount is None or not 0 < (value := _value(amount)) < math.inf:
        raise RunFailed(f"printed {text[:LONGEST_QUOTE]!r}, which is no number above 0")
    return value


def _value(amount: re.Match[str]) -> float:
    """Of the whole amount, though the metric may have caught only a part of it."""
    if clock := amount["clock"]:
        parts = reversed(re.findall(r"[\d.]+", clock))
        return sum(float(part) * 60**place for place, part in enumerate(parts))
    number = float(amount["number"].replace(",", "")) * _MULTIPLES.get(amount["multiple"], 1)
    unit = _UNIT.match(amount.string, amount.end())
    if quantity := unit and quantity_of(unit[1]):
        return number and quantity.of(number)
    is_rate = _NAMES_A_RATE.search(amount.string, 0, amount.start())
    return 1 / number if is_rate and number else number


def _label(match: re.Match[str]) -> str:
    """The words that open the line of a match. Repeats of one result differ only in numbers."""
    line = match.string[match.string.rfind("\n", 0, match.start(1)) + 1 : match.start(1)]
    return "".join(line.split()[:1])[:LONGEST_QUOTE]
