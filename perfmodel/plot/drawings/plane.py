"""What the performance figures are drawn on, and the parts that they share.

``plot.axes.AxesPlane`` draws with matplotlib, and `svg.SvgPlane` writes SVG for a page.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cochange.common.figures.colours import INK
from cochange.common.figures.sheet import Align, Sheet
from perfmodel.link.tables import caveats

GIGA = 1e9
INTENSITY_LABEL = "Arithmetic intensity (FLOP/byte)"
RATE_LABEL = "Performance (GFLOP/s)"
SMALL, TINY = 0.833, 0.694  # sizes of text, as parts of the ordinary one
FINE_TICKS_BELOW = 300  # a roofline's axis that spans less than this factor has ticks at 2 and 5
NO_RATES = "No call has known FLOPs, bytes and time"

_NEGLIGIBLE_TIME = 1e-3  # the slowest calls that hold this share of the time may be off the scale

Range = tuple[float, float]


class Frame(NamedTuple):
    """The ends of a roofline's axes, in FLOP/byte and GFLOP/s."""

    x: Range
    y: Range

    def holds(self, points: pd.DataFrame) -> pd.Series:
        """Whether each point's intensity and rate are within the axes."""
        return points["rate"].between(*self.y) & points["intensity"].between(*self.x)


class Pen(NamedTuple):
    """How a line or a dot looks. ``mark`` is ``-``, ``--``, or one of ``osD^vP.x``."""

    colour: str = INK
    mark: str = "-"
    width: float = 1.3  # of a line, or of a dot's outline
    opacity: float = 1.0
    is_hollow: bool = False

    @property
    def is_line(self) -> bool:
        return self.mark.startswith("-")


class Plane(Sheet, Protocol):
    """A `Sheet` that can also begin with `roofline`, `bars` or `nothing`. Areas are in points²."""

    inches: float  # the width of the style

    def roofline(self, aspect: float, frame: Frame, title: str = "") -> None:
        """A surface with two logarithmic axes."""

    def bars(
        self,
        aspect: float,
        names: Sequence[Sequence[str]],
        lengths: Sequence[float],
        colours: Sequence[str],
        *,
        title: str,
        most: float,
    ) -> None:
        """Level bars at 0, 1, 2 …, each with a name in lines, on an axis from 0 to ``most``."""

    def nothing(self, aspect: float, why: str) -> None:
        """An empty figure."""

    def line(self, x: Sequence[float], y: Sequence[float], pen: Pen) -> None:
        """A straight line between two points, or a Bézier curve from four."""

    def arrow(self, x: float, bottom: float, top: float) -> None:
        """An arrow that points up."""

    def dots(self, x: ArrayLike, y: ArrayLike, areas: ArrayLike, pen: Pen) -> None:
        """Markers."""

    def pie(self, x: float, y: float, area: float, slices: Sequence[tuple[float, str]]) -> None:
        """A marker made of slices, each with its share and colour."""

    def beside(
        self,
        x: float,
        y: float,
        offset: tuple[float, float],
        *lines: str,
        size: float,
        colour: str = INK,
        align: Align = "left",
    ) -> None:
        """`Sheet.text`, so many points to the right of a place and above it."""

    def legend(self, keys: Sequence[tuple[str, Pen]], *, inside: str = "") -> None:
        """A legend under the axes or, with the title ``inside``, in their lower right corner."""

    def footnote(self, lines: Sequence[str]) -> None:
        """Small print under the axes."""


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


def draw_ceiling(plane: Plane, frame: Frame, ceiling: pd.Series, colour: str = INK) -> list[Pen]:
    """Draw a row of `Roofline.ceilings` across the axes. Returns the pen of each part."""
    reached = (ceiling["bandwidth_reached"], ceiling["peak_reached"])
    pens = []
    for x, y, mark in roof_lines(frame.x, ceiling["bandwidth"], ceiling["peak_flops"], reached):
        pens.append(Pen(colour, mark))
        plane.line(x, y, pens[-1])
    return pens


def caveat_lines(table: pd.DataFrame, plane: Plane) -> list[str]:
    """The note of the map behind this table, wrapped to stand under a figure."""
    letters = int(plane.inches * 110 / plane.points)
    return textwrap.wrap(" ".join(caveats(table)), letters, max_lines=4)
