"""A figure on a page. It is drawn in the second process, where there is one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
        process. Name the plot only inside that function's body, as in ``plot.hotspots(table)``.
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
        return Drawing(self, wait_for_svg=other_core.start(_svg, self.draw, self.is_narrow))


@dataclass(frozen=True)
class Drawing:
    """A figure that has been begun."""

    figure: Figure
    wait_for_svg: Callable[[], str]


def _svg(draw: Callable[[], Axes], is_narrow: bool) -> str:
    from cochange.common.figures.paper import page_svg

    return page_svg(draw, "single" if is_narrow else "screen")
