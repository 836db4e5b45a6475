"""A `Sheet` that draws with matplotlib."""

from __future__ import annotations

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform
from numpy.typing import ArrayLike

from cochange.common.figures.colours import INK, MUTED
from cochange.common.figures.paper import (
    NARROW_INCHES,
    Settings,
    axes_for,
    canvas,
    is_single_column,
    label,
    plain_ticks,
)
from cochange.common.figures.sheet import (
    FINE_TICKS_BELOW,
    HATCHED,
    SWATCH,
    Align,
    Axis,
    Box,
    Dates,
    Key,
    Linear,
    Names,
    Pen,
    Sheet,
)

_HATCH = "////"


def _labels(lines: Sequence[str]) -> str:
    return "\n".join(map(label, lines))


def _handle(name: str, pen: Pen) -> Line2D | Patch:
    if pen.mark in (SWATCH, HATCHED):
        hatch = _HATCH * (pen.mark == HATCHED)
        return Patch(fc=pen.colour, ec="white", hatch=hatch, label=label(name))
    handle = Line2D([], [], color=pen.colour, alpha=pen.opacity, lw=pen.width, label=label(name))
    if pen.is_line:
        handle.set(ls=pen.mark)
    else:
        face = "none" if pen.is_hollow else pen.colour
        size = 0.7 * mpl.rcParams["font.size"]
        handle.set(ls="", marker=pen.mark, ms=size, mfc=face, mew=pen.width)
    return handle


def _set_axis(ax: Axes, side: str, axis: Axis) -> None:
    """``side`` is x or y."""
    line = ax.xaxis if side == "x" else ax.yaxis
    if isinstance(axis, Names):
        ax.set_yticks(range(len(axis.names)), list(map(_labels, axis.names)), size=axis.size)
        ax.set_ylim(axis.ends)
        ax.tick_params(axis="y", length=0)
    elif isinstance(axis, Dates):
        if len(axis.times):
            locator = AutoDateLocator(tz="UTC", minticks=3, maxticks=9)
            line.set_major_locator(locator)
            line.set_major_formatter(ConciseDateFormatter(locator, tz="UTC"))
    else:
        line.set_label_text(axis.title)
        line.grid(True)
        if isinstance(axis, Linear):
            ax.set(**{f"{side}lim": (0, axis.most)})
            line.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
            line.set_major_formatter(lambda value, _: axis.form.format(x=value))
        else:
            ax.set(**{f"{side}scale": "log", f"{side}lim": axis.ends})
            plain_ticks(line, fine_below=FINE_TICKS_BELOW)


class AxesSheet(Sheet):
    """On these Axes, or on new ones in the current style."""

    ax: Axes

    def __init__(self, ax: Axes | None) -> None:
        self._given = ax
        self.inches, self.points = mpl.rcParams["figure.figsize"][0], mpl.rcParams["font.size"]
        self.is_narrow = is_single_column()
        if ax is not None and (figure := ax.get_figure(root=True)):
            self.ax = ax
            self.is_narrow = ax.get_position().width * figure.get_figwidth() < NARROW_INCHES

    def canvas(self, aspect: float, *, below: float = 0.0) -> tuple[float, float]:
        self.ax = axes_for(self._given, aspect=aspect)
        return canvas(self.ax, below=below)

    def chart(
        self, aspect: float, x: Axis, y: Axis, *, title: str = "", keys: Sequence[Key] = ()
    ) -> None:
        ax = self.ax = axes_for(self._given, aspect=aspect)
        _set_axis(ax, "x", x)
        _set_axis(ax, "y", y)
        if title:
            ax.set_title(title, size="small", color=MUTED)
        handles = [_handle(*key) for key in keys]
        if handles and self.is_narrow:
            tight: Settings = {"ncols": 2, "columnspacing": 0.8, "handlelength": 1.2}
            ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), **tight)
        elif handles:
            ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1))

    def boxes(
        self, boxes: Sequence[Box], colours: Sequence[str], *, gap: float, is_hatched: bool = False
    ) -> None:
        x, y, widths, heights = np.reshape(boxes, (-1, 4)).T
        look: Settings = {"color": colours, "ec": "white", "lw": gap, "hatch": _HATCH * is_hatched}
        is_clipped = self.ax.axison  # a canvas has room below
        self.ax.barh(y, widths, heights, x, align="edge", clip_on=is_clipped, **look)

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen, *, is_curved: bool = False) -> None:
        look: Settings = {"color": pen.colour, "lw": pen.width, "alpha": pen.opacity}
        if is_curved:
            curve = Path(np.column_stack([x, y]), [Path.MOVETO, *[Path.CURVE4] * 3])
            self.ax.add_patch(PathPatch(curve, fill=False, **look))
        else:
            self.ax.plot(x, y, ls=pen.mark, **look)

    def arrow(self, x: float, bottom: float, top: float) -> None:
        arrow = {"arrowstyle": "->", "color": INK, "lw": 0.7, "shrinkA": 0}
        self.ax.annotate("", xy=(x, top), xytext=(x, bottom), arrowprops=arrow)

    def dots(self, x: ArrayLike, y: ArrayLike, areas: ArrayLike, pen: Pen) -> None:
        look: Settings = {"marker": pen.mark, "lw": pen.width, "alpha": pen.opacity}
        if pen.mark == "x":  # it has no face
            look |= {"c": pen.colour}
        elif pen.is_hollow:
            look |= {"c": "none", "edgecolors": pen.colour}
        else:
            look |= {"c": pen.colour, "edgecolors": "white"}
        self.ax.scatter(x, y, s=areas, zorder=3, clip_on=False, **look).set_in_layout(False)

    def pie(self, x: float, y: float, area: float, slices: Sequence[tuple[float, str]]) -> None:
        # A marker is scaled to its own extent, so each wedge carries two corners of the whole pie.
        corners = Path([(-1, -1), (1, 1)], [Path.MOVETO, Path.MOVETO])
        start = 90.0
        for share, colour in slices:
            wedge = Path.wedge(start, start + 360 * share) if share < 1 else Path.unit_circle()
            marker = Path.make_compound_path(wedge, corners)
            self.ax.scatter(x, y, s=area, c=colour, marker=marker, lw=0.4, ec="white", zorder=3)
            start += 360 * share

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
        look: Settings = {"weight": "bold" if is_bold else "normal", "rotation": 90 * is_turned}
        look["transform"] = self.ax.transData + self._moved(*offset)
        self.ax.text(x, y, _labels(lines), size=size, color=colour, ha=align, va="center", **look)

    def legend(self, keys: Sequence[Key], *, inside: str = "") -> None:
        ax, handles = self.ax, [_handle(*key) for key in keys]
        if inside:
            title: Settings = {"title": label(inside), "title_fontsize": "small"}
            ax.legend(handles=handles, loc="lower right", alignment="left", **title)
            return
        ax.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=ax.transAxes + self._moved(0, -4.1 * self.points),
            ncols=1 if self.is_narrow else 2,
            borderaxespad=0,
            borderpad=0,
        )

    def footnote(self, lines: Sequence[str]) -> None:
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

    def _moved(self, right: float, up: float) -> Transform:
        return ScaledTranslation(right / 72, up / 72, self.ax.figure.dpi_scale_trans)
