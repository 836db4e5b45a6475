"""A `Plane` that writes SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cochange.common.figures.colours import GREY, GRID, INK, MUTED
from cochange.common.figures.sheet import INCHES_AND_POINTS, LETTER, Align, round_numbers
from cochange.common.figures.svg import SvgSheet
from perfmodel.plot.drawings.plane import (
    FINE_TICKS_BELOW,
    INTENSITY_LABEL,
    RATE_LABEL,
    SMALL,
    Frame,
    Pen,
    Range,
)

_CIRCLE = "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0 -2 0"
_MARKS = {  # as paths of radius 1
    "o": _CIRCLE,
    ".": "M-.5 0a.5 .5 0 1 0 1 0a.5 .5 0 1 0 -1 0",
    "s": "M-1 -1h2v2h-2z",
    "D": "M0 -1.4L1.4 0L0 1.4L-1.4 0z",
    "^": "M0 -1L1 1h-2z",
    "v": "M0 1L1 -1h-2z",
    "P": "M-.35 -1h.7v.65h.65v.7h-.65v.65h-.7v-.65h-.65v-.7h.65z",
    "x": "M-1 -1L1 1M-1 1L1 -1",
}
_MOST_DECADES_NAMED = 7
_THIN = Pen(width=0.6)
_GRID = Pen(GRID, width=0.6)


def _log_ticks(low: float, high: float) -> dict[float, str]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if high < FINE_TICKS_BELOW * low else (1,)
    stride = math.ceil((len(powers) - 2) / _MOST_DECADES_NAMED) or 1
    values = (step * 10.0**power for power in powers[::stride] for step in steps)
    return {value: f"{value:,.10g}" for value in values if low <= value <= high}


def _scale(ends: Range, start: float, end: float, warp: Callable = float) -> Callable:
    low, high = map(warp, ends)
    return lambda value: start + (warp(value) - low) / (high - low) * (end - start)


class SvgPlane(SvgSheet):
    """See `Plane`. The sheet stays in points, and the plane turns the axes' units into those."""

    def __init__(self, *, is_narrow: bool) -> None:
        super().__init__()
        self.is_narrow = is_narrow
        self.inches, self.points = INCHES_AND_POINTS["single" if is_narrow else "screen"]
        self._width = 72 * self.inches
        self._across: Callable = float
        self._up: Callable = float
        self._box = (0.0, 0.0, 0.0, 0.0)  # the left, top, right and bottom of the axes
        self._clip = ""

    def _axes(self, aspect: float, *, left: float, top: float, title: str) -> None:
        width, height = self.canvas(aspect)
        right, bottom = width - 1.5 * self.points, height - 3.8 * self.points
        self._box = (left, top, right, bottom)
        self.text((left + right) / 2, height - self.points, title, size=self.points)

    def _level_axis(self, ticks: Mapping[float, str]) -> None:
        left, top, right, bottom = self._box
        for value, name in ticks.items():
            x = self._across(value)
            self._stroke(f"M{x:.1f} {top:.1f}V{bottom:.1f}", _GRID)
            self._stroke(f"M{x:.1f} {bottom:.1f}v3.5", _THIN)
            self.text(x, bottom + 1.3 * self.points, name, size=self.points)
        self._stroke(f"M{left:.1f} {top:.1f}V{bottom:.1f}H{right:.1f}", _THIN)

    def _stroke(self, path: str, pen: Pen, more: str = "") -> None:
        dashes = f' stroke-dasharray="{3.7 * pen.width:.1f} {1.6 * pen.width:.1f}"'
        self._elements.append(
            f'<path d="{path}" fill="none" stroke="{pen.colour}" stroke-width="{pen.width:.2f}" '
            f'opacity="{pen.opacity:g}"{dashes * (pen.mark == "--")}{more}/>'
        )

    def _mark(self, x: float, y: float, area: float, pen: Pen, path: str = "") -> None:
        radius = math.sqrt(area) / 2
        fill, outline = ("none", pen.colour) if pen.is_hollow else (pen.colour, "white")
        self._elements.append(
            f'<path transform="translate({x:.1f} {y:.1f}) scale({radius:.2f})" '
            f'd="{path or _MARKS[pen.mark]}" fill="{fill}" stroke="{outline}" '
            f'stroke-width="{pen.width / radius:.2f}" opacity="{pen.opacity:g}"/>'
        )

    def roofline(self, aspect: float, frame: Frame, title: str = "") -> None:
        """See `Plane`."""
        points, rates = self.points, _log_ticks(*frame.y)
        left = (2.8 + 0.62 * max(map(len, rates.values()), default=0)) * points
        self._axes(aspect, left=left, top=(2 if title else 1) * points, title=INTENSITY_LABEL)
        _, top, right, bottom = self._box
        self._across = _scale(frame.x, left, right, math.log)
        self._up = _scale(frame.y, bottom, top, math.log)
        for value, name in rates.items():
            self._stroke(f"M{left:.1f} {self._up(value):.1f}H{right:.1f}", _GRID)
            self._stroke(f"M{left:.1f} {self._up(value):.1f}h-3.5", _THIN)
            self.text(left - 6, self._up(value), name, size=points, align="right")
        self._level_axis(_log_ticks(*frame.x))
        self.text(points, (top + bottom) / 2, RATE_LABEL, size=points, is_turned=True)
        self.text(left, top - points, title, size=SMALL * points, colour=MUTED, align="left")
        area = f"M{left:.1f} {top:.1f}V{bottom:.1f}H{right:.1f}V{top:.1f}z"
        self._elements.append(f'<clipPath id="axes"><path d="{area}"/></clipPath>')
        self._clip = ' clip-path="url(#axes)"'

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
        """See `Plane`."""
        letters = max(len(line) for name in names for line in name)
        self._axes(aspect, left=(letters * LETTER + 1) * self.points, top=3, title=title)
        left, top, right, bottom = self._box
        self._across = _scale((0, most), left, right)
        self._up = _scale((len(names) - 0.5, -0.5), bottom, top)
        self._level_axis({value: f"{value:,.10g}" for value in round_numbers(most, 4)})
        height = 0.65 * (bottom - top) / len(names)
        for at, (name, length, colour) in enumerate(zip(names, lengths, colours, strict=True)):
            box = (left, self._up(at) - height / 2, self._across(length) - left, height)
            self.boxes([box], [colour], gap=0)
            self.text(left - 4, self._up(at), *name, size=self.points, align="right")

    def nothing(self, aspect: float, why: str) -> None:
        """See `Plane`."""
        width, height = self.canvas(aspect)
        self.text(width / 2, height / 2, why, size=self.points, colour=GREY)

    def line(self, x: Sequence[float], y: Sequence[float], pen: Pen) -> None:
        """See `Plane`."""
        first, *rest = (
            f"{self._across(a):.1f} {self._up(b):.1f}" for a, b in zip(x, y, strict=True)
        )
        self._stroke(f"M{first}{'L' if len(rest) == 1 else 'C'}{' '.join(rest)}", pen, self._clip)

    def arrow(self, x: float, bottom: float, top: float) -> None:
        """See `Plane`."""
        shaft = f"M{self._across(x):.1f} {self._up(bottom):.1f}V{self._up(top) + 2:.1f}"
        self._stroke(f"{shaft}m-2 4l2 -4l2 4", Pen(width=0.7))

    def dots(self, x: ArrayLike, y: ArrayLike, areas: ArrayLike, pen: Pen) -> None:
        """See `Plane`."""
        for a, b, area in np.broadcast(x, y, areas):
            self._mark(self._across(a), self._up(b), area, pen)

    def pie(self, x: float, y: float, area: float, slices: Sequence[tuple[float, str]]) -> None:
        """See `Plane`."""
        angle = 0.0  # from the top, anticlockwise
        for share, colour in slices:
            turns = angle + math.tau * share * np.array([0, 0.5, 1])
            start, middle, end = (f"{-math.sin(at):.3f} {-math.cos(at):.3f}" for at in turns)
            wedge = f"M0 0L{start}A1 1 0 0 0 {middle}A1 1 0 0 0 {end}z"
            pen = Pen(colour, width=0.4)
            self._mark(self._across(x), self._up(y), area, pen, wedge if share < 1 else _CIRCLE)
            angle = turns[-1]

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
        """See `Plane`."""
        place = (self._across(x) + offset[0], self._up(y) - offset[1])
        self.text(*place, *lines, size=size, colour=colour, align=align)

    def legend(self, keys: Sequence[tuple[str, Pen]], *, inside: str = "") -> None:
        """See `Plane`."""
        left, _, right, bottom = self._box
        size = SMALL * self.points
        step, indent = 1.5 * size, 2.8 * size
        width = max((indent + len(name) * LETTER * size for name, _ in keys), default=0)
        if inside:
            rows = len(keys)
            left, top = right - max(width, len(inside) * LETTER * size), bottom - rows * step
            self.text(left, top - step, inside, size=size, align="left")
        else:
            rows = math.ceil(len(keys) / (2 if 2 * width < right - left else 1))
            top = self._height + size
            self._height += rows * step + size
        for at, (name, pen) in enumerate(keys):
            x, y = left + at // rows * (width + size), top + at % rows * step
            if pen.is_line:
                self._stroke(f"M{x:.1f} {y:.1f}h{2 * size:.1f}", pen)
            else:
                self._mark(x + size, y, (0.8 * size) ** 2, pen)
            self.text(x + indent, y, name, size=size, align="left")

    def footnote(self, lines: Sequence[str]) -> None:
        """See `Plane`."""
        size = SMALL * self.points
        height = 1.25 * size * len(lines)
        self.text(3, self._height + height / 2, *lines, size=size, colour=MUTED, align="left")
        self._height += height
