"""What a unit measures, and how its values become ones of which more is worse."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple, TypeVar

import numpy as np

from perfmodel.units import SECONDS_IN

SECONDS, BYTES = "seconds", "bytes"
_SAYS_WHICH_WAY = re.compile(r"\W*(?:(higher|bigger|larger|more)|lower|smaller|less) is better\W*")
_PER = re.compile(r"\s*/\s*|\s+per\s+")
_PERIODS = SECONDS_IN | {"ps": 1e-12, "min": 60.0, "minutes": 60.0, "hr": 3600.0, "hours": 3600.0}
_MULTIPLES = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_MULTIPLES |= {"kilo": 1e3, "mega": 1e6, "giga": 1e9}
_CALLS = "calls"
_RATES = ("hz", "ops", "qps", "rps", "tps", "fps", "iops", "ips", "pps", "flops")
_SCORES = ("point", "points", "pts", "score")  # either way may be the better
_COSTS = {
    BYTES: ("b", "byte", "bytes"),
    "instructions": ("instruction", "instructions", "instr", "insns"),
    "cycles": ("cycle", "cycles"),
    "allocations": ("alloc", "allocs", "allocations"),
}
_WORK = {
    _CALLS: (
        *("op", "ops", "it", "iter", "iters", "iteration", "iterations", "call", "calls", "hz"),
        *("run", "runs", "req", "reqs", "request", "requests", "qps", "rps"),
    ),
    "items": ("item", "items", "elem", "elems", "elements"),
    "flops": ("flop", "flops"),
    "messages": ("msg", "msgs", "messages"),
    "tokens": ("tok", "tokens"),
    **{name: (name,) for name in ("rows", "events", "tps", "fps", "iops", "ips", "pps")},
}
_NOUNS = {word: noun for noun, words in (_COSTS | _WORK).items() for word in words}

Values = TypeVar("Values", float, np.ndarray)


class Quantity(NamedTuple):
    """A unit of ours, and the way to it from another."""

    unit: str
    factor: float = 1.0
    is_inverse: bool = False
    counted: str = ""  # what a rate counts, if not calls: two such rates are never compared

    @property
    def may_be_zero(self) -> bool:
        return self.unit != SECONDS and not self.is_inverse

    def of(self, value: Values) -> Values:
        return self.factor / value if self.is_inverse else self.factor * value


def _counted(word: str) -> tuple[str, float, str]:
    """``kreq`` is 1,000 calls. Only a known noun loses a prefix, so ``keys`` stay keys."""
    for prefix, multiple in {"": 1.0, **_MULTIPLES}.items():
        rest = word.removeprefix(prefix).strip()
        if word.startswith(prefix) and rest in _NOUNS:
            return _NOUNS[rest], multiple, rest
    return word, 1.0, word


@functools.lru_cache(maxsize=1024)
def quantity_of(unit: str, more_is_better: bool | None = None) -> Quantity | None:
    """None if neither the unit nor the tool (``more_is_better``) tells which way is worse.

    A rate becomes the seconds for one of what it counts.
    """
    if said := _SAYS_WHICH_WAY.search(unit := unit.lower()):
        unit, more_is_better = unit.replace(said[0], ""), bool(said[1])
    word, *per = _PER.split(unit.strip())
    noun, multiple, bare = _counted(word)
    period = _PERIODS.get(per[-1]) if per else 1.0 if bare in _RATES else None
    is_spent_by_a_call = per[-1:] in (["op"], ["iter"]) and noun not in _SCORES
    if word in _PERIODS and not period:
        amount = Quantity(SECONDS, _PERIODS[word])
    elif period and more_is_better is False:
        amount = Quantity(f"{noun}/s", multiple / period)
    elif period:
        return Quantity(SECONDS, period / multiple, True, "" if noun == _CALLS else f"per {noun}")
    elif more_is_better is not None or noun in _COSTS or is_spent_by_a_call:
        amount = Quantity(noun or "units", multiple)
    else:
        return None
    return Quantity(f"1/{amount.unit}", 1 / amount.factor, True) if more_is_better else amount
