"""What the performance plots share: logarithmic axes, roofs, and a figure's small print."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from cochange.common.figures.colours import GREY, INK, MUTED
from cochange.common.figures.paper import AxesSheet, axes_for, label
from cochange.common.figures.sheet import Align
from perfmodel.plot.drawings.plane import (
    FINE_TICKS_BELOW,
    RATE_LABEL,
    Frame,
    Pen,
    caveat_lines,
    roof_lines,
)
from perfmodel.plot.drawings.plane import GIGA as GIGA
from perfmodel.plot.drawings.plane import INTENSITY_LABEL as INTENSITY_LABEL

_NARROW_INCHES = 4


def is_single_column() -> bool:
    """Whether the current style is as narrow as one column of a paper."""
    return bool(mpl.rcParams["figure.figsize"][0] < _NARROW_INCHES)


def plain_ticks(*axes: Axis, fine_below: float = 100) -> None:
    """Label logarithmic axes with plain numbers.

    An axis whose ends differ by a factor under ``fine_below`` also gets ticks at 2 and 5.
    """
    for axis in axes:
        low, high = axis.get_view_interval()
        steps = (1, 2, 5) if high < fine_below * low else (1,)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())


def roofline_axes(ax: Axes) -> None:
    """Make both axes logarithmic, in FLOP/byte and GFLOP/s."""
    ax.set(xscale="log", yscale="log", xlabel=INTENSITY_LABEL, ylabel=RATE_LABEL)


def draw_roof(
    ax: Axes,
    bandwidth: float,
    peak_flops: float,
    *,
    colour: str = INK,
    bandwidth_reached: bool = True,
    peak_reached: bool = True,
    label: str | None = None,
    width: float = 1.3,
) -> None:
    """Draw a roof across a roofline's axes. A mere lower bound is dashed, and NaN is left out."""
    reached = (bandwidth_reached, peak_reached)
    for x, y, dashes in roof_lines(ax.get_xlim(), bandwidth, peak_flops, reached):
        ax.plot(x, y, color=colour, lw=width, ls=dashes, label=label, zorder=2)
        label = None  # one entry in the legend for both parts


def nothing(ax: Axes, text: str) -> Axes:
    """Say why the axes are empty."""
    ax.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=ax.transAxes)
    return ax


def with_caveat(ax: Axes, table: pd.DataFrame) -> Axes:
    """Write the table's caveat under the figure, so that the two cannot be parted."""
    plane = AxesPlane(ax)
    plane.footnote(caveat_lines(table, plane))
    return ax


def _labels(lines: Sequence[str]) -> str:
    return "\n".join(map(label, lines))


def _handle(name: str, pen: Pen) -> Line2D:
    handle = Line2D([], [], color=pen.colour, alpha=pen.opacity, lw=pen.width, label=label(name))
    if pen.is_line:
        handle.set(ls=pen.mark)
    else:
        face = "none" if pen.is_hollow else pen.colour
        size = 0.7 * mpl.rcParams["font.size"]
        handle.set(ls="", marker=pen.mark, ms=size, mfc=face, mew=pen.width)
    return handle


class AxesPlane(AxesSheet):
    """A `Plane` on these Axes, or on new ones in the current style."""

    def __init__(self, ax: Axes | None) -> None:
        super().__init__(ax)
        self.inches: float = mpl.rcParams["figure.figsize"][0]
        if ax is not None and (figure := ax.get_figure(root=True)):
            self.ax = ax
            self.is_narrow = ax.get_position().width * figure.get_figwidth() < _NARROW_INCHES

    def roofline(self, aspect: float, frame: Frame, title: str = "") -> None:
        """See `Plane`."""
        ax = self.ax = axes_for(self._given, aspect=aspect)
        roofline_axes(ax)
        ax.set(xlim=frame.x, ylim=frame.y)
        plain_ticks(ax.xaxis, ax.yaxis, fine_below=FINE_TICKS_BELOW)
        ax.grid(True)
        if title:
            ax.set_title(title, size="small", color=MUTED)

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
        ax = self.ax = axes_for(self._given, aspect=aspect)
        ax.barh(range(len(names)), lengths, color=colours, height=0.65)
        ax.set_yticks(range(len(names)), list(map(_labels, names)))
        ax.set(xlabel=title, xlim=(0, most), ylim=(len(names) - 0.5, -0.5))
        ax.tick_params(axis="y", length=0)
        ax.grid(axis="x")

    def nothing(self, aspect: float, why: str) -> None:
        """See `Plane`."""
        self.ax = nothing(axes_for(self._given, aspect=aspect), why)

    def line(self, x: Sequence[float], y: Sequence[float], pen: Pen) -> None:
        """See `Plane`."""
        look: dict[str, Any] = {"color": pen.colour, "lw": pen.width, "alpha": pen.opacity}
        if len(x) == 2:
            self.ax.plot(x, y, ls=pen.mark, **look)
        else:
            curve = Path(np.column_stack([x, y]), [Path.MOVETO, *[Path.CURVE4] * 3])
            self.ax.add_patch(PathPatch(curve, fill=False, **look))

    def arrow(self, x: float, bottom: float, top: float) -> None:
        """See `Plane`."""
        arrow = {"arrowstyle": "->", "color": INK, "lw": 0.7, "shrinkA": 0}
        self.ax.annotate("", xy=(x, top), xytext=(x, bottom), arrowprops=arrow)

    def dots(self, x: ArrayLike, y: ArrayLike, areas: ArrayLike, pen: Pen) -> None:
        """See `Plane`."""
        look: dict[str, Any] = {"marker": pen.mark, "lw": pen.width, "alpha": pen.opacity}
        if pen.mark == "x":  # it has no face
            look |= {"c": pen.colour}
        elif pen.is_hollow:
            look |= {"c": "none", "edgecolors": pen.colour}
        else:
            look |= {"c": pen.colour, "edgecolors": "white"}
        self.ax.scatter(x, y, s=areas, zorder=3, clip_on=False, **look).set_in_layout(False)

    def pie(self, x: float, y: float, area: float, slices: Sequence[tuple[float, str]]) -> None:
        """See `Plane`."""
        # A marker is scaled to its own extent, so each wedge carries two corners of the whole pie.
        corners = Path([(-1, -1), (1, 1)], [Path.MOVETO, Path.MOVETO])
        start = 90.0
        for share, colour in slices:
            wedge = Path.wedge(start, start + 360 * share) if share < 1 else Path.unit_circle()
            marker = Path.make_compound_path(wedge, corners)
            self.ax.scatter(x, y, s=area, c=colour, marker=marker, lw=0.4, ec="white", zorder=3)
            start += 360 * share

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
        look: dict[str, Any] = {"size": size, "color": colour, "ha": align, "va": "center"}
        self.ax.annotate(
            _labels(lines),
            (x, y),
            offset,
            textcoords="offset points",
            annotation_clip=False,
            **look,
        )

    def legend(self, keys: Sequence[tuple[str, Pen]], *, inside: str = "") -> None:
        """See `Plane`."""
        ax, handles = self.ax, [_handle(*key) for key in keys]
        if inside:
            title: dict[str, Any] = {"title": label(inside), "title_fontsize": "small"}
            ax.legend(handles=handles, loc="lower right", alignment="left", **title)
            return
        below = ScaledTranslation(0, -4.1 * self.points / 72, ax.figure.dpi_scale_trans)
        ax.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=ax.transAxes + below,
            ncols=1 if self.is_narrow else 2,
            borderaxespad=0,
            borderpad=0,
        )

    def footnote(self, lines: Sequence[str]) -> None:
        """See `Plane`."""
        if lines:
            self.ax.annotate(
                _labels(lines),
                xy=(0.01, 0),
                xycoords=("figure fraction", self.ax.xaxis.label),
                xytext=(0, -4),
                textcoords="offset points",
                va="top",
                size="small",
                color=MUTED,
            )
