"""A `Sheet` that writes SVG, whose text the browser sets in any script."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from cochange.common.escaping import printable
from cochange.common.figures.colours import GRID, INK, MUTED
from cochange.common.figures.labels import breadth
from cochange.common.figures.sheet import (
    HATCHED,
    INCHES_AND_POINTS,
    SMALL,
    SWATCH,
    Align,
    Axis,
    Box,
    Dates,
    Key,
    Names,
    Pen,
    Sheet,
)
from cochange.common.figures.ticks import Convert, scale_of

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_HATCH = (
    '<pattern id="hatch" width="4" height="4" patternUnits="userSpaceOnUse" '
    'patternTransform="rotate(45)"><rect width="1" height="4" fill="white"/></pattern>'
)
_MARKS = {  # as paths of radius 1
    "o": "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0 -2 0",
    ".": "M-.5 0a.5 .5 0 1 0 1 0a.5 .5 0 1 0 -1 0",
    "s": "M-1 -1h2v2h-2z",
    "D": "M0 -1.4L1.4 0L0 1.4L-1.4 0z",
    "^": "M0 -1L1 1h-2z",
    "v": "M0 1L1 -1h-2z",
    "P": "M-.35 -1h.7v.65h.65v.7h-.65v.65h-.7v-.65h-.65v-.7h.65z",
    "x": "M-1 -1L1 1M-1 1L1 -1",
}
_THIN = Pen(width=0.6)
_GRID = Pen(GRID, width=0.6)
_KEY_STEP, _KEY_INDENT = 1.5, 2.8  # in sizes of a legend's text


def _widest(texts: Iterable[str]) -> float:
    return max(map(breadth, texts), default=0)


class SvgSheet(Sheet):
    """As wide as a screen, or as one column of a paper. Its private methods work in points."""

    def __init__(self, *, is_narrow: bool = False) -> None:
        self.is_narrow = is_narrow
        self.inches, self.points = INCHES_AND_POINTS["single" if is_narrow else "screen"]
        self._small = SMALL * self.points
        self._width = self._height = 72 * self.inches
        self._x: Convert = np.asarray  # from the surface's units to points
        self._y: Convert = np.asarray
        self._corners = (0.0, 0.0, 0.0)  # the left, right and bottom of the axes
        self._clip = ""
        self._elements: list[str] = []

    def __str__(self) -> str:
        width, height = f"{self._width:.0f}", f"{self._height:.0f}"
        start = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, sans-serif">'
            f'{_HATCH}<rect width="100%" height="100%" fill="white"/>'
        )
        return "\n".join([start, *self._elements, "</svg>\n"])

    def canvas(self, aspect: float, *, below: float = 0.0) -> tuple[float, float]:
        self._height = aspect * self._width
        return self._width, self._height - below

    def chart(
        self, aspect: float, x: Axis, y: Axis, *, title: str = "", keys: Sequence[Key] = ()
    ) -> None:
        width, height = self.canvas(aspect)
        points = self.points
        across, up = (scale_of(axis, steps=4 if self.is_narrow else 6) for axis in (x, y))
        size = y.size if isinstance(y, Names) else points
        names = size * _widest(line for name in up.ticks.values() for line in name)
        left = names + (3 if up.title else 1.4) * points
        right = width - (2 if keys else 1.5) * points - self._width_of(keys)
        top, bottom = (2 if title else 1) * points, height - (3.7 if across.title else 2.3) * points
        to_x, to_y = across.onto(left, right), up.onto(bottom, top)

        for value, name in up.ticks.items():
            self.text(left - 6, to_y(value), *name, size=size, align="right")
            if not isinstance(y, Names):
                self._stroke(f"M{left:.1f} {to_y(value):.1f}H{right:.1f}", _GRID)
                self._stroke(f"M{left:.1f} {to_y(value):.1f}h-3.5", _THIN)
        for value, name in across.ticks.items():
            self.text(to_x(value), bottom + 1.3 * points, *name, size=points)
            self._stroke(f"M{to_x(value):.1f} {bottom:.1f}v3.5", _THIN)
            if not isinstance(x, Dates):
                self._stroke(f"M{to_x(value):.1f} {top:.1f}V{bottom:.1f}", _GRID)
        spines = f"M{left:.1f} {top:.1f}V{bottom:.1f}H{right:.1f}"
        self._stroke(spines, _THIN)
        self.text((left + right) / 2, height - points, across.title, size=points)
        self.text(points, (top + bottom) / 2, up.title, size=points, is_turned=True)
        self.text(left, top - points, title, size=self._small, colour=MUTED, align="left")
        self._keys(keys, right + 1.4 * points, top + 0.8 * points)

        self._elements.append(f'<clipPath id="axes"><path d="{spines}V{top:.1f}z"/></clipPath>')
        self._clip = ' clip-path="url(#axes)"'
        self._x, self._y, self._corners = to_x, to_y, (left, right, bottom)

    def boxes(
        self, boxes: Sequence[Box], colours: Sequence[str], *, gap: float, is_hatched: bool = False
    ) -> None:
        self._elements.append(f'<g stroke="white" stroke-width="{gap}">')
        for (x, y, width, height), colour in zip(boxes, colours, strict=True):
            left, top = self._x(x), self._y(y)
            box = (left, top, self._x(x + width) - left, self._y(y + height) - top)
            self._rectangle(box, colour, is_hatched)
        self._elements.append("</g>")

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen, *, is_curved: bool = False) -> None:
        first, *rest = (f"{a:.1f} {b:.1f}" for a, b in zip(self._x(x), self._y(y), strict=True))
        self._stroke(f"M{first}{'C' if is_curved else ' '}{' '.join(rest)}", pen, self._clip)

    def arrow(self, x: float, bottom: float, top: float) -> None:
        shaft = f"M{self._x(x):.1f} {self._y(bottom):.1f}V{self._y(top) + 2:.1f}"
        self._stroke(f"{shaft}m-2 4l2 -4l2 4", Pen(width=0.7))

    def dots(self, x: ArrayLike, y: ArrayLike, areas: ArrayLike, pen: Pen) -> None:
        for a, b, area in np.broadcast(self._x(x), self._y(y), areas):
            self._mark(a, b, area, pen)

    def pie(self, x: float, y: float, area: float, slices: Sequence[tuple[float, str]]) -> None:
        angle = 0.0  # from the top, anticlockwise
        for share, colour in slices:
            turns = angle + math.tau * share * np.array([0, 0.5, 1])
            start, middle, end = (f"{-math.sin(at):.3f} {-math.cos(at):.3f}" for at in turns)
            wedge = f"M0 0L{start}A1 1 0 0 0 {middle}A1 1 0 0 0 {end}z"
            pen = Pen(colour, "o", width=0.4)
            self._mark(self._x(x), self._y(y), area, pen, wedge if share < 1 else "")
            angle = turns[-1]

    def text(
        self,
        x: float,
        y: float,
        *lines: str,
        size: float,
        colour: str = INK,
        align: Align = "center",
        offset: tuple[float, float] = (0, 0),
        is_bold: bool = False,
        is_turned: bool = False,
    ) -> None:
        place = f"translate({self._x(x) + offset[0]:.1f} {self._y(y) - offset[1]:.1f})"
        place += " rotate(-90)" * is_turned
        style = f"white-space: pre; font-size: {size:.3g}px" + "; font-weight: bold" * is_bold
        for at, line in enumerate(lines):
            base = size * (0.3 + 1.15 * (at - (len(lines) - 1) / 2))
            if words := escape(printable(line), quote=False):
                self._elements.append(
                    f'<text transform="{place}" y="{base:.1f}" text-anchor="{_ANCHORS[align]}" '
                    f'style="{style}" fill="{colour}">{words}</text>'
                )

    def legend(self, keys: Sequence[Key], *, inside: str = "") -> None:
        left, right, bottom = self._corners
        size, step, width = self._small, _KEY_STEP * self._small, self._width_of(keys)
        with self._in_points():
            if inside:
                left, top = right - max(width, size * breadth(inside)), bottom - len(keys) * step
                self.text(left, top - step, inside, size=size, align="left")
                self._keys(keys, left, top)
            else:
                rows = math.ceil(len(keys) / (2 if 2 * width < right - left else 1))
                self._keys(keys[:rows], left, self._height + size)
                self._keys(keys[rows:], left + width + size, self._height + size)
                self._height += rows * step + size

    def footnote(self, lines: Sequence[str]) -> None:
        height = 1.25 * self._small * len(lines)
        middle = self._height + height / 2
        with self._in_points():
            self.text(3, middle, *lines, size=self._small, colour=MUTED, align="left")
        self._height += height

    @contextmanager
    def _in_points(self) -> Iterator[None]:
        units, (self._x, self._y) = (self._x, self._y), (np.asarray, np.asarray)
        yield
        self._x, self._y = units

    def _width_of(self, keys: Sequence[Key]) -> float:
        return self._small * (_KEY_INDENT + _widest(name for name, _ in keys)) if keys else 0

    def _keys(self, keys: Sequence[Key], x: float, top: float) -> None:
        size = self._small
        for row, (name, pen) in enumerate(keys):
            y = top + row * _KEY_STEP * size
            if pen.is_line:
                self._stroke(f"M{x:.1f} {y:.1f}h{2 * size:.1f}", pen)
            elif pen.mark in (SWATCH, HATCHED):
                box = (x, y - 0.45 * size, 2 * size, 0.9 * size)
                self._rectangle(box, pen.colour, pen.mark == HATCHED)
            else:
                self._mark(x + size, y, (0.8 * size) ** 2, pen)
            self.text(x + _KEY_INDENT * size, y, name, size=size, align="left")

    def _rectangle(self, box: Box, colour: str, is_hatched: bool) -> None:
        place = 'x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}"'.format(*box)
        for fill in (colour, "url(#hatch)")[: 1 + is_hatched]:
            self._elements.append(f'<rect {place} fill="{fill}"/>')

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
