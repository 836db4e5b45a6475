"""A figure on a page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from cochange.common.figures.sheet import Sheet
from cochange.common.figures.svg import SvgSheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Drawing(NamedTuple):
    """A figure that has been drawn."""

    name: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Sketch:
    """A figure that is saved as ``figures/NAME.svg``, and that a template has as ``figures.NAME``.

    Attributes
    ----------
    caption
        The words under it. A figure that is only saved needs none.
    is_narrow
        Whether it is drawn as wide as one column of a paper, and so can be read on a phone.
    """

    name: str
    draw: Callable[[Sheet], None]
    caption: str = ""
    is_narrow: bool = False

    def drawn(self) -> Drawing:
        """Draw it."""
        sheet = SvgSheet(is_narrow=self.is_narrow)
        self.draw(sheet)
        return Drawing(self.name, self.caption, str(sheet))


@dataclass(frozen=True)
class Figure:
    """Like a `Sketch`, but it needs matplotlib, which only ``draw`` should load."""

    name: str
    draw: Callable[[], Axes]
    caption: str = ""
    is_narrow: bool = False

    def drawn(self) -> Drawing:
        """Draw it."""
        from cochange.common.figures.paper import page_svg

        svg = page_svg(self.draw, "single" if self.is_narrow else "screen")
        return Drawing(self.name, self.caption, svg)
