"""What a figure is drawn on, if a page should get it without loading matplotlib.

Such a figure is written once, against `Sheet`. ``axes.AxesSheet`` draws it with matplotlib, and
``svg.SvgSheet`` writes it as SVG in a twentieth of the time.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cochange.common.figures.colours import GREY, INK

Box = tuple[float, float, float, float]  # x, y, width and height
Align = Literal["left", "center", "right"]

INCHES_AND_POINTS = {"single": (3.4, 7), "double": (7.0, 8), "screen": (10.0, 10)}
"""For each style, a figure's width and the size of its text."""

SMALL, TINY = 0.833, 0.694  # sizes of text, as parts of the ordinary one
FINE_TICKS_BELOW = 300  # a logarithmic axis that spans less than this factor has ticks at 2 and 5
PLAIN = "{x:,.10g}"
PERCENT = "{x:.0%}"


class Linear(NamedTuple):
    """An axis from 0, whose numbers are written in ``form``."""

    title: str
    most: float
    form: str = PLAIN


class Logarithmic(NamedTuple):
    """An axis between two positive numbers."""

    title: str
    ends: tuple[float, float]


class Names(NamedTuple):
    """An upright axis with a name, in lines, at each of 0, 1, 2 … from the top."""

    names: Sequence[Sequence[str]]
    size: float

    @property
    def ends(self) -> tuple[float, float]:
        return max(len(self.names), 1) - 0.5, -0.5


class Dates(NamedTuple):
    """A level axis that reaches over these times."""

    times: np.ndarray


Axis = Linear | Logarithmic | Names | Dates
SWATCH, HATCHED = "#", "/"


class Pen(NamedTuple):
    """How a line or a dot looks.

    ``mark`` is ``-`` or ``--``, one of ``osD^vP.x``, or in a legend `SWATCH` or `HATCHED`.
    """

    colour: str = INK
    mark: str = "-"
    width: float = 1.3  # of a line, or of a dot's outline
    opacity: float = 1.0
    is_hollow: bool = False

    @property
    def is_line(self) -> bool:
        return self.mark.startswith("-")


Key = tuple[str, Pen]  # an entry of a legend


class Sheet(ABC):
    """Begin with `canvas`, `chart` or `nothing`, whose ``aspect`` is height over width.

    Areas are in square points.
    """

    inches: float  # the width of the style
    points: float  # the size of ordinary text
    is_narrow: bool

    def nothing(self, aspect: float, why: str) -> None:
        """An empty figure."""
        width, height = self.canvas(aspect)
        self.text(width / 2, height / 2, why, size=self.points, colour=GREY)

    @abstractmethod
    def canvas(self, aspect: float, *, below: float = 0.0) -> tuple[float, float]:
        """A bare surface in points from its top left, with room ``below``. Returns its size."""

    @abstractmethod
    def chart(
        self, aspect: float, x: Axis, y: Axis, *, title: str = "", keys: Sequence[Key] = ()
    ) -> None:
        """A surface in the units of two axes, with a legend of ``keys`` beside it."""

    @abstractmethod
    def boxes(
        self, boxes: Sequence[Box], colours: Sequence[str], *, gap: float, is_hatched: bool = False
    ) -> None:
        """Filled rectangles, with a white line of ``gap`` points around each."""

    @abstractmethod
    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen, *, is_curved: bool = False) -> None:
        """A line through points, or the Bézier curve of four."""

    @abstractmethod
    def arrow(self, x: float, bottom: float, top: float) -> None:
        """An arrow that points up."""

    @abstractmethod
    def dots(self, x: ArrayLike, y: ArrayLike, areas: ArrayLike, pen: Pen) -> None:
        """Markers."""

    @abstractmethod
    def pie(self, x: float, y: float, area: float, slices: Sequence[tuple[float, str]]) -> None:
        """A marker made of slices, each with its share and colour."""

    @abstractmethod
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
        """Lines of text, never markup, with their middle at ``y``, moved right and up in points."""

    @abstractmethod
    def legend(self, keys: Sequence[Key], *, inside: str = "") -> None:
        """A legend under the axes or, with the title ``inside``, in their lower right corner."""

    @abstractmethod
    def footnote(self, lines: Sequence[str]) -> None:
        """Small print under the axes."""


def round_numbers(most: float, steps: int) -> list[float]:
    """0 and the multiples of 1, 2 or 5 times a power of ten, in at most so many steps."""
    power = 10.0 ** math.floor(math.log10(most / (steps + 1)))
    step = next(power * times for times in (1, 2, 5, 10, 20) if most / (power * times) < steps + 1)
    return [step * count for count in range(int(most / step + 1e-9) + 1)]


def log_steps(low: float, high: float, fine_below: float) -> tuple[int, ...]:
    """The multiples of each power of ten that a logarithmic axis names."""
    return (1, 2, 5) if high < fine_below * low else (1,)
