"""What a figure is drawn on, if a page should get it without loading matplotlib.

Such a figure is written once, against `Sheet`. ``paper.AxesSheet`` draws it with matplotlib, and
``svg.SvgSheet`` writes it as SVG in a twentieth of the time.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from cochange.common.figures.colours import INK

Box = tuple[float, float, float, float]  # x, y, width and height
Align = Literal["left", "center", "right"]

LETTER = 0.58
"""The mean width of a letter in a path, as a part of the font's size."""

INCHES_AND_POINTS = {"single": (3.4, 7), "double": (7.0, 8), "screen": (10.0, 10)}
"""For each style, a figure's width and the size of its text."""


class Shares(NamedTuple):
    """An axis in percent, from 0."""

    title: str
    most: float = 1.0


class Names(NamedTuple):
    """An upright axis with a name at each of 0, 1, 2 …, from the top."""

    names: Sequence[str]


class Dates(NamedTuple):
    """A level axis that reaches over these times."""

    times: np.ndarray


class Key(NamedTuple):
    """An entry of a legend."""

    name: str
    colour: str
    is_hatched: bool = False


class Sheet(Protocol):
    """Begin with `canvas` or `chart`, whose ``aspect`` is the figure's height over its width."""

    points: float  # the size of ordinary text
    is_narrow: bool

    def canvas(self, aspect: float, *, below: float = 0.0) -> tuple[float, float]:
        """A bare surface in points from its top left, with room ``below``. Returns its size."""

    def chart(
        self, aspect: float, x: Shares | Dates, y: Shares | Names, keys: Sequence[Key] = ()
    ) -> None:
        """A surface in the units of two axes."""

    def boxes(
        self,
        boxes: Sequence[Box],
        colours: Sequence[str],
        *,
        gap: float = 0.6,
        is_hatched: bool = False,
    ) -> None:
        """Filled rectangles, with a white line of ``gap`` points around each."""

    def curve(self, times: np.ndarray, heights: np.ndarray, areas: np.ndarray) -> None:
        """Dots of these areas in square points, joined by a line."""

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
        """Lines of text, never markup, whose middle is at ``y``."""


def round_numbers(most: float, steps: int) -> list[float]:
    """0 and the multiples of 1, 2 or 5 times a power of ten, in at most so many steps."""
    power = 10.0 ** math.floor(math.log10(most / (steps + 1)))
    step = next(power * times for times in (1, 2, 5, 10, 20) if most / (power * times) < steps + 1)
    return [step * count for count in range(int(most / step + 1e-9) + 1)]
