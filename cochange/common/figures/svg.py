"""A `Sheet` that writes SVG, whose text the browser sets in any script."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from html import escape

import numpy as np

from cochange.common.escaping import printable
from cochange.common.figures.colours import COLOURS, GREY, GRID, INK
from cochange.common.figures.sheet import (
    INCHES_AND_POINTS,
    LETTER,
    Align,
    Box,
    Dates,
    Key,
    Names,
    Shares,
    Sheet,
    round_numbers,
)

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_HATCH = (
    '<pattern id="hatch" width="4" height="4" patternUnits="userSpaceOnUse" '
    'patternTransform="rotate(45)"><rect width="1" height="4" fill="white"/></pattern>'
)
_CALENDAR_STEPS = [(1, "D"), (7, "D"), (1, "M"), (3, "M"), (6, "M")]
_CALENDAR_STEPS += [(years, "Y") for years in (1, 2, 5, 10, 20, 100, 2000)]
_MOST_DATES = 9

Scale = tuple[float, float, dict[float, str]]  # the values at both ends, and those that are named


def _days(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[s]").astype("int64") / 86_400


def _calendar(times: np.ndarray) -> Scale:
    if not len(times):
        return 0, 1, {}
    margin = max((times.max() - times.min()) / 20, np.timedelta64(1, "D"))
    ends = np.array([times.min() - margin, times.max() + margin])
    for step, unit in _CALENDAR_STEPS:
        first, last = ends.astype(f"datetime64[{unit}]")
        marks = np.arange(first + 1, last + 1)
        marks = marks[(marks.astype("int64") + (1970 if unit == "Y" else 0)) % step == 0]
        if len(marks) <= _MOST_DATES:
            break
    low, high = _days(ends)
    return low, high, dict(zip(_days(marks), map(str, marks), strict=True))


def _scale(axis: Shares | Names | Dates) -> Scale:
    if isinstance(axis, Shares):
        return 0, axis.most, {share: f"{share:.0%}" for share in round_numbers(axis.most, 6)}
    if isinstance(axis, Names):
        return max(len(axis.names), 1) - 0.5, -0.5, dict(enumerate(axis.names))
    return _calendar(axis.times)


def _onto(scale: Scale, start: float, end: float) -> Callable[[float], float]:
    low, high, _ = scale
    return lambda value: start + (value - low) / (high - low) * (end - start)


class SvgSheet:
    """See `Sheet`. It is as wide as a screen."""

    is_narrow = False

    def __init__(self) -> None:
        inches, points = INCHES_AND_POINTS["screen"]
        self.points: float = points
        self._width = self._height = 72 * inches
        self._x: Callable[[float], float] = float  # from the surface's units to points
        self._y: Callable[[float], float] = float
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
        """See `Sheet`."""
        self._height = aspect * self._width
        return self._width, self._height - below

    def chart(
        self, aspect: float, x: Shares | Dates, y: Shares | Names, keys: Sequence[Key] = ()
    ) -> None:
        """See `Sheet`."""
        width, height = self.canvas(aspect)
        points, small = self.points, self.points / 1.2
        across, up = _scale(x), _scale(y)
        letters = max(map(len, up[2].values()), default=0)
        left = 5.5 * points if isinstance(y, Shares) else letters * small * LETTER + 2 * points
        legend = max((len(key.name) * small * LETTER + 4 * points for key in keys), default=0)
        right = width - legend - 1.5 * points
        top, bottom = points, height - (3.6 if isinstance(x, Shares) else 2.2) * points
        to_x, to_y = _onto(across, left, right), _onto(up, bottom, top)

        for value, name in up[2].items():
            size = points if isinstance(y, Shares) else small
            self.text(left - 5, to_y(value), name, size=size, align="right")
            if isinstance(y, Shares):
                self._line([(left, to_y(value)), (right, to_y(value))], GRID)
        if isinstance(y, Shares):
            self.text(points, (top + bottom) / 2, y.title, size=points, is_turned=True)
        self._line([(left, bottom), (right, bottom)], INK)
        for value, name in across[2].items():
            self._line([(to_x(value), bottom), (to_x(value), bottom + 3.5)], INK)
            self.text(to_x(value), bottom + 1.2 * points, name, size=points)
        if isinstance(x, Shares):
            self.text((left + right) / 2, height - points, x.title, size=points)
        for at, key in enumerate(keys):
            middle = top + (0.8 + 1.25 * at) * points
            swatch = (right + 1.4 * points, middle - small / 2, 1.7 * points, small)
            self.boxes([swatch], [key.colour], is_hatched=key.is_hatched)
            self.text(right + 3.7 * points, middle, key.name, size=small, align="left")
        self._x, self._y = to_x, to_y

    def boxes(
        self,
        boxes: Sequence[Box],
        colours: Sequence[str],
        *,
        gap: float = 0.6,
        is_hatched: bool = False,
    ) -> None:
        """See `Sheet`."""
        self._elements.append(f'<g stroke="white" stroke-width="{gap}">')
        for (x, y, width, height), colour in zip(boxes, colours, strict=True):
            left, top = self._x(x), self._y(y)
            size = f'width="{self._x(x + width) - left:.2f}" '
            size += f'height="{self._y(y + height) - top:.2f}"'
            for fill in (colour, "url(#hatch)")[: 1 + is_hatched]:
                self._elements.append(f'<rect x="{left:.2f}" y="{top:.2f}" {size} fill="{fill}"/>')
        self._elements.append("</g>")

    def curve(self, times: np.ndarray, heights: np.ndarray, areas: np.ndarray) -> None:
        """See `Sheet`."""
        places = list(zip(map(self._x, _days(times)), map(self._y, heights), strict=True))
        self._line(places, GREY, width=1)
        for (x, y), radius in zip(places, (np.sqrt(areas) + 1) / 2, strict=True):
            self._elements.append(
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{COLOURS[0]}"/>'
            )

    def text(
        self,
        x: float,
        y: float,
        *lines: str,
        size: float,
        colour: str = INK,
        align: Align = "center",
        is_bold: bool = False,
        is_turned: bool = False,
    ) -> None:
        """See `Sheet`."""
        place = f"translate({self._x(x):.1f} {self._y(y):.1f})" + " rotate(-90)" * is_turned
        style = f"white-space: pre; font-size: {size:.3g}px" + "; font-weight: bold" * is_bold
        for at, line in enumerate(lines):
            base = size * (0.3 + 1.15 * (at - (len(lines) - 1) / 2))
            self._elements.append(
                f'<text transform="{place}" y="{base:.1f}" text-anchor="{_ANCHORS[align]}" '
                f'style="{style}" fill="{colour}">{escape(printable(line), quote=False)}</text>'
            )

    def _line(self, places: Sequence[tuple[float, float]], colour: str, width: float = 0.6) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        self._elements.append(
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'
        )


def sheet_svg(draw: Callable[[Sheet], None]) -> str:
    """What a function draws on a new sheet."""
    sheet = SvgSheet()
    draw(sheet)
    return str(sheet)
