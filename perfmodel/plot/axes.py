"""What the performance plots share: a roofline's axes, roofs, and a figure's small print."""

from __future__ import annotations

import pandas as pd
from matplotlib.axes import Axes

from cochange.common.figures.axes import AxesSheet
from cochange.common.figures.colours import GREY, INK
from perfmodel.plot.drawings.parts import INTENSITY_LABEL, RATE_LABEL, caveat_lines, roof_lines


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
    sheet = AxesSheet(ax)
    sheet.footnote(caveat_lines(table, sheet))
    return ax
