"""The time that a command prints."""

from __future__ import annotations

import math
import re
from contextlib import suppress

from perfmodel.running.processes import LONGEST_QUOTE, RunFailed
from perfmodel.units import SECONDS_IN

_UNIT = re.compile(r"[ \t]*(?P<word>[^\W\d]*)(?P<per_second> ?(?:/|per )s(?:ec|econd)?\b)?")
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
    text, number = matches[-1][1] or "", math.nan
    with suppress(ValueError):
        number = float(text)
    if not 0 < number < math.inf:
        raise RunFailed(f"printed {text[:LONGEST_QUOTE]!r}, which is no number above 0")
    unit = _UNIT.match(output, matches[-1].end(1))
    assert unit
    return 1 / number if unit["per_second"] else number * SECONDS_IN.get(unit["word"], 1)


def _label(match: re.Match[str]) -> str:
    """The words that open the line of a match. Repeats of one result differ only in numbers."""
    line = match.string[match.string.rfind("\n", 0, match.start(1)) + 1 : match.start(1)]
    return "".join(line.split()[:1])[:LONGEST_QUOTE]
