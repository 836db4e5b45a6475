"""Where an axis of plain SVG begins and ends, and which of its values are named."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cochange.common.figures.sheet import (
    FINE_TICKS_BELOW,
    PLAIN,
    Axis,
    Dates,
    Linear,
    Names,
    log_steps,
    round_numbers,
)

_CALENDAR_STEPS = [(1, "D"), (7, "D"), (1, "M"), (3, "M"), (6, "M")]
_CALENDAR_STEPS += [(years, "Y") for years in (1, 2, 5, 10, 20, 100, 2000)]
_MOST_DATES = 9
_MOST_DECADES_NAMED = 7

Convert = Callable[[Any], Any]  # a number or an array to another


class Scale(NamedTuple):
    """An axis, with a name in lines for each tick. ``warp`` makes its values evenly spaced."""

    ends: Sequence[Any]
    ticks: Mapping[Any, Sequence[str]]
    title: str = ""
    warp: Convert = np.asarray

    def onto(self, start: float, end: float) -> Convert:
        """From the axis's units to points."""
        low, high = map(self.warp, self.ends)
        return lambda value: start + (self.warp(value) - low) / (high - low) * (end - start)


def scale_of(axis: Axis, *, steps: int) -> Scale:
    """``steps`` is the most that a linear axis has."""
    if isinstance(axis, Names):
        return Scale(axis.ends, dict(enumerate(axis.names)))
    if isinstance(axis, Dates):
        return _calendar(axis.times)
    if isinstance(axis, Linear):
        ticks = {x: [axis.form.format(x=x)] for x in round_numbers(axis.most, steps)}
        return Scale((0, axis.most), ticks, axis.title)
    low, high = axis.ends
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    stride = math.ceil((len(powers) - 2) / _MOST_DECADES_NAMED) or 1
    multiples = log_steps(low, high, FINE_TICKS_BELOW)
    values = (times * 10.0**power for power in powers[::stride] for times in multiples)
    ticks = {x: [PLAIN.format(x=x)] for x in values if low <= x <= high}
    return Scale(axis.ends, ticks, axis.title, np.log)


def _calendar(times: np.ndarray) -> Scale:
    if not len(times):
        return Scale((0, 1), {})
    margin = max((times.max() - times.min()) / 20, np.timedelta64(1, "D"))
    ends = np.array([times.min() - margin, times.max() + margin])
    for step, unit in _CALENDAR_STEPS:
        first, last = ends.astype(f"datetime64[{unit}]")
        marks = np.arange(first + 1, last + 1)
        marks = marks[(marks.astype("int64") + (1970 if unit == "Y" else 0)) % step == 0]
        if len(marks) <= _MOST_DATES:
            break
    return Scale(list(ends), {mark: [str(mark)] for mark in marks}, warp=_seconds)


def _seconds(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[s]").astype("int64")
