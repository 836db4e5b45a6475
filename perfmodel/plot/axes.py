"""What the performance plots share: logarithmic axes, roofs, and a figure's small print."""

from __future__ import annotations

import textwrap

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cochange.common.figures.colours import GREY, INK, MUTED
from cochange.common.figures.paper import label
from perfmodel.link.tables import caveats

GIGA = 1e9
INTENSITY_LABEL = "Arithmetic intensity (FLOP/byte)"

_NARROW_INCHES = 4
_NEGLIGIBLE_TIME = 1e-3  # the slowest calls that hold this share of the time may be off the scale


def is_single_column() -> bool:
    """Whether the current style is as narrow as one column of a paper."""
    return bool(mpl.rcParams["figure.figsize"][0] < _NARROW_INCHES)


def is_narrow(ax: Axes) -> bool:
    """Whether these axes are as narrow as one column of a paper."""
    figure = ax.get_figure(root=True)
    return figure is not None and ax.get_position().width * figure.get_figwidth() < _NARROW_INCHES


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
    ax.set(xscale="log", yscale="log", xlabel=INTENSITY_LABEL, ylabel="Performance (GFLOP/s)")


def frame(ax: Axes, points: pd.DataFrame, peak: float) -> None:
    """Scale a roofline's axes to the peak, and to the calls that hold nearly all of the time."""
    if not points["warm_up"].all():
        points = points[~points["warm_up"]].sort_values("rate")
    shown = points[points["seconds"].cumsum() >= _NEGLIGIBLE_TIME * points["seconds"].sum()]
    roofline_axes(ax)
    ax.set_xlim(shown["intensity"].min() / 2.5, shown["intensity"].max() * 4)
    ax.set_ylim(shown["rate"].min() / 2, np.fmax(shown["rate"].max(), peak / GIGA) * 2)
    plain_ticks(ax.xaxis, ax.yaxis, fine_below=300)
    ax.grid(True)


def in_view(ax: Axes, points: pd.DataFrame) -> pd.Series:
    """Whether each point's intensity and rate are within the axes."""
    return points["rate"].between(*ax.get_ylim()) & points["intensity"].between(*ax.get_xlim())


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
    left, right = ax.get_xlim()
    if peak_flops > 0 and bandwidth > 0:
        ridge = peak_flops / bandwidth
    elif bandwidth > 0:
        ridge = right
    else:
        ridge = left
    slope = np.array([left, min(ridge, right)])
    flat = np.array([max(ridge, left), right])
    parts = [
        (slope, slope * bandwidth, bandwidth_reached),
        (flat, np.full(2, peak_flops), peak_reached),
    ]
    for x, y, reached in parts:
        if x[0] < x[1] and y[0] > 0:
            dashes = "-" if reached else "--"
            ax.plot(x, y / GIGA, color=colour, lw=width, ls=dashes, label=label, zorder=2)
            label = None  # one entry in the legend for both parts


def nothing(ax: Axes, text: str) -> Axes:
    """Say why the axes are empty."""
    ax.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=ax.transAxes)
    return ax


def caveat_of(table: pd.DataFrame) -> str:
    """The note of the map behind this table, wrapped to stand under a figure."""
    width = int(mpl.rcParams["figure.figsize"][0] * 110 / mpl.rcParams["font.size"])
    lines = textwrap.wrap(" ".join(caveats(table)), width, max_lines=4)
    return "\n".join(label(line) for line in lines)


def with_caveat(ax: Axes, table: pd.DataFrame) -> Axes:
    """Write the table's caveat under the figure, so that the two cannot be parted."""
    if text := caveat_of(table):
        ax.annotate(
            text,
            xy=(0.01, 0),
            xycoords=("figure fraction", ax.xaxis.label),
            xytext=(0, -4),
            textcoords="offset points",
            va="top",
            size="small",
            color=MUTED,
        )
    return ax
