"""How change crosses modules: as a matrix, and over time."""

from __future__ import annotations

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import PercentFormatter

from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import LETTER, axes_for, canvas, label, styled


@styled
def structure_matrix(matrix: pd.DataFrame, *, top: int = 14, ax: Axes | None = None) -> Axes:
    """The busiest modules of `cochange.structure_matrix`: the share of a row's commits that also edit the column."""
    narrow = mpl.rcParams["figure.figsize"][0] < 5
    busiest = np.sort(np.argsort(-np.diag(matrix), kind="stable")[:top])
    counts = matrix.to_numpy()[np.ix_(busiest, busiest)]
    ax = axes_for(ax, aspect=(0.06 + 0.029 * max(len(counts), 4)) * (1.7 if narrow else 1))
    width, height = canvas(ax)
    points = mpl.rcParams["font.size"] * 0.8
    if not len(counts):
        return ax
    letters = 20 if narrow else 36
    names = [
        f"{label(name, letters)}  {number:2}"
        for number, name in enumerate(matrix.index[busiest], 1)
    ]
    left, head = (max(map(len, names)) + 1) * points * LETTER, 3.4 * points
    xs = np.linspace(left, min(width - 1, left + 7 * points * len(counts)), len(counts) + 1)
    ys = np.linspace(head, height - 1, len(counts) + 1)
    shares = counts / np.diag(counts)[:, None]
    colours = mpl.colormaps["Blues"].with_extremes(bad="#E8EAED")
    ax.pcolormesh(
        xs,
        ys,
        np.where(np.eye(len(counts)), np.nan, shares),
        cmap=colours,
        vmin=0,
        vmax=0.9,
        ec="white",
        lw=0.6,
    )
    xs, ys = (xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2
    centred: dict[str, Any] = {"size": points, "ha": "center", "va": "center"}
    flush: dict[str, Any] = centred | {"ha": "right"}
    ax.text(xs[-1], 0.9 * points, "% of the row's commits that also edit the column", **flush)
    for at, name in enumerate(names):
        ax.text(left - 3, ys[at], name, **flush)
        ax.text(xs[at], head - 0.8 * points, str(at + 1), **centred)
    for row, column in zip(
        *np.nonzero((shares >= 0.095) & ~np.eye(len(counts), dtype=bool)), strict=True
    ):
        share = shares[row, column]
        ax.text(
            xs[column],
            ys[row],
            f"{100 * share:.0f}",
            color="white" if share > 0.5 else INK,
            **centred,
        )
    return ax


@styled
def timeline(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The share of commits that cross modules in each period of `cochange.timeline`. A larger dot has more commits."""
    ax = axes_for(ax, aspect=0.62 if mpl.rcParams["figure.figsize"][0] < 5 else 0.28)
    ax.set(
        ylabel="Commits that cross modules",
        ylim=(0, min(1.05, max([0.1, *table["crossing"]]) * 1.2)),
    )
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(axis="y")
    if table.empty:
        return ax
    starts = table["start"].dt.tz_localize(None).to_numpy()
    ax.plot(starts, table["crossing"], color=GREY, lw=1)
    sizes = mpl.rcParams["font.size"] ** 2 * (
        0.05 + 1.2 * table["commits"] / table["commits"].max()
    )
    ax.scatter(starts, table["crossing"], s=sizes, color=COLOURS[0], zorder=3, clip_on=False)
    ax.xaxis.set_major_locator(locator := AutoDateLocator(tz="UTC", minticks=3, maxticks=9))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz="UTC"))
    return ax
