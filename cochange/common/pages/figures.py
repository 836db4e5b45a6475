"""A figure on a page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from cochange.common.figures.svg import SvgSheet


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
    draw
        Draws on the `Sheet` that it is given.
    caption
        The words under it. A figure that is only saved needs none.
    is_narrow
        Whether it is drawn as wide as one column of a paper, and so can be read on a phone.
    needs_matplotlib
        Whether ``draw`` takes nothing instead, and returns Axes. Only it should load matplotlib.
    """

    name: str
    draw: Callable[..., Any]
    caption: str = ""
    is_narrow: bool = False
    needs_matplotlib: bool = False

    def drawn(self) -> Drawing:
        """Draw it."""
        return Drawing(self.name, self.caption, self._svg())

    def _svg(self) -> str:
        if self.needs_matplotlib:
            from cochange.common.figures.paper import page_svg

            return page_svg(self.draw, "single" if self.is_narrow else "screen")
        sheet = SvgSheet(is_narrow=self.is_narrow)
        self.draw(sheet)
        return str(sheet)
