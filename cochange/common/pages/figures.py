"""A figure on a page. matplotlib draws in the second process, where there is one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from cochange.common.figures.sheet import Sheet
from cochange.common.figures.svg import sheet_svg
from cochange.common.process import other_core

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Figure:
    """A figure that is saved as ``figures/NAME.svg``, and that a template has as ``figures.NAME``.

    Attributes
    ----------
    draw
        A ``functools.partial`` of a module's own function, so that it can be sent to another
        process. Name the plot only inside that function's body, as in ``plot.losses(table)``.
        The plot packages load a name on first use, so only the process that draws loads matplotlib.
    caption
        The words under it. A figure that is only saved needs none.
    is_narrow
        Whether it is drawn as wide as one column of a paper, and so can be read on a phone.
    """

    name: str
    draw: Callable[[], Axes]
    caption: str = ""
    is_narrow: bool = False

    def start(self) -> Drawing:
        """Begin to draw it."""
        return Drawing(self.name, self.caption, other_core.start(_svg, self.draw, self.is_narrow))


@dataclass(frozen=True)
class Sketch:
    """A `Figure` that a function draws on a `Sheet`, without matplotlib."""

    name: str
    draw: Callable[[Sheet], None]
    caption: str = ""

    def start(self) -> Drawing:
        """Draw it."""
        return Drawing(self.name, self.caption, partial(str, sheet_svg(self.draw)))


@dataclass(frozen=True)
class Drawing:
    """A figure that has been begun."""

    name: str
    caption: str
    wait_for_svg: Callable[[], str]


def _svg(draw: Callable[[], Axes], is_narrow: bool) -> str:
    from cochange.common.figures.paper import page_svg

    return page_svg(draw, "single" if is_narrow else "screen")
