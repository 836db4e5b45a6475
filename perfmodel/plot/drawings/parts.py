"""What several of the drawings share: the axes and roofs of a roofline, and small print."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.figures.colours import INK
from cochange.common.figures.sheet import Logarithmic, Pen, Sheet
from perfmodel.link.tables import caveats

GIGA = 1e9
INTENSITY_LABEL = "Arithmetic intensity (FLOP/byte)"
RATE_LABEL = "Performance (GFLOP/s)"
NO_RATES = "No call has known FLOPs, bytes and time"

_NEGLIGIBLE_TIME = 1e-3  # the slowest calls that hold this share of the time may be off the scale

Range = tuple[float, float]


class Frame(NamedTuple):
    """The ends of a roofline's axes, in FLOP/byte and GFLOP/s."""

    x: Range
    y: Range

    def axes(self) -> tuple[Logarithmic, Logarithmic]:
        """For `Sheet.chart`."""
        return Logarithmic(INTENSITY_LABEL, self.x), Logarithmic(RATE_LABEL, self.y)

    def holds(self, points: pd.DataFrame) -> pd.Series:
        """Whether each point's intensity and rate are within the axes."""
        return points["rate"].between(*self.y) & points["intensity"].between(*self.x)


def frame_around(points: pd.DataFrame, peak: float) -> Frame:
    """Axes that reach to the peak, and to the calls that hold nearly all of the time."""
    if not points["warm_up"].all():
        points = points[~points["warm_up"]].sort_values("rate")
    shown = points[points["seconds"].cumsum() >= _NEGLIGIBLE_TIME * points["seconds"].sum()]
    return Frame(
        x=(shown["intensity"].min() / 2.5, shown["intensity"].max() * 4),
        y=(shown["rate"].min() / 2, np.fmax(shown["rate"].max(), peak / GIGA) * 2),
    )


def roof_lines(
    ends: Range, bandwidth: float, peak_flops: float, reached: tuple[bool, bool] = (True, True)
) -> Iterator[tuple[Range, Range, str]]:
    """The x, y and mark of a roof's slope and flat. A lower bound is dashed; NaN is left out."""
    left, right = ends
    if peak_flops > 0 and bandwidth > 0:
        ridge = peak_flops / bandwidth
    elif bandwidth > 0:
        ridge = right
    else:
        ridge = left
    top = min(ridge, right)
    slope = ((left, top), (left * bandwidth / GIGA, top * bandwidth / GIGA))
    flat = ((max(ridge, left), right), (peak_flops / GIGA, peak_flops / GIGA))
    for (x, y), is_reached in zip((slope, flat), reached, strict=True):
        if x[0] < x[1] and y[0] > 0:
            yield x, y, "-" if is_reached else "--"


def draw_ceiling(sheet: Sheet, frame: Frame, ceiling: pd.Series, colour: str = INK) -> list[Pen]:
    """Draw a row of `Roofline.ceilings` across the axes. Returns the pen of each part."""
    reached = (ceiling["bandwidth_reached"], ceiling["peak_reached"])
    pens = []
    for x, y, mark in roof_lines(frame.x, ceiling["bandwidth"], ceiling["peak_flops"], reached):
        pens.append(Pen(colour, mark))
        sheet.line(x, y, pens[-1])
    return pens


def caveat_lines(table: pd.DataFrame, sheet: Sheet) -> list[str]:
    """The note of the map behind this table, wrapped to stand under a figure."""
    letters = int(sheet.inches * 110 / sheet.points)
    return textwrap.wrap(" ".join(caveats(table)), letters, max_lines=4)
