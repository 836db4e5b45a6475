"""How change crosses modules: as a matrix, and over time."""

from __future__ import annotations

import functools
from typing import Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import PercentFormatter

from cochange.common.arguments import as_table
from cochange.common.errors import CochangeError
from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import LETTER, axes_for, canvas, label, styled
from cochange.history import HistorySource

_LEAST_SHARE_WRITTEN = 0.095  # what rounds to 10%


def _draw_cells(
    ax: Axes, counts: np.ndarray, x_edges: np.ndarray, y_edges: np.ndarray
) -> np.ndarray:
    """Colour the cells, and return their shares, which are NaN on the diagonal."""
    shares = counts / np.diag(counts)[:, None]
    np.fill_diagonal(shares, np.nan)
    colours = mpl.colormaps["Blues"].with_extremes(bad="#E8EAED")
    ax.pcolormesh(x_edges, y_edges, shares, cmap=colours, vmin=0, vmax=0.9, ec="white", lw=0.6)
    return shares


@styled
def structure_matrix(
    matrix: pd.DataFrame | HistorySource, *, top: int = 14, ax: Axes | None = None
) -> Axes:
    """For the busiest modules, the share of a row's commits that also edit the column.

    Parameters
    ----------
    matrix
        From `cochange.structure_matrix`, or a source or History to make it from.
    top
        The number of modules.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.structure_matrix(cc.structure_matrix(history))
    """
    matrix = as_table(matrix, "structure_matrix")
    matrix = as_table(matrix, "structure_matrix", matrix.index)  # each row is also a column
    narrow = mpl.rcParams["figure.figsize"][0] < 5
    busiest = np.sort(np.argsort(-np.diag(matrix), kind="stable")[:top])
    counts = matrix.to_numpy()[np.ix_(busiest, busiest)]
    ax = axes_for(ax, aspect=(0.06 + 0.029 * max(len(counts), 4)) * (1.7 if narrow else 1))
    width, height = canvas(ax)
    points = mpl.rcParams["font.size"] * 0.8
    if not len(counts):
        return ax
    names = [
        f"{label(name, 20 if narrow else 36)}  {number:2}"
        for number, name in enumerate(matrix.index[busiest], 1)
    ]
    left = (max(map(len, names)) + 1) * points * LETTER
    head = 3.4 * points
    x_edges = np.linspace(left, min(width - 1, left + 7 * points * len(counts)), len(counts) + 1)
    y_edges = np.linspace(head, height - 1, len(counts) + 1)
    shares = _draw_cells(ax, counts, x_edges, y_edges)

    xs = (x_edges[1:] + x_edges[:-1]) / 2
    ys = (y_edges[1:] + y_edges[:-1]) / 2
    write = functools.partial(ax.text, size=points, ha="center", va="center")
    write(xs[-1], 0.9 * points, "% of the row's commits that also edit the column", ha="right")
    for at, name in enumerate(names):
        write(left - 3, ys[at], name, ha="right")
        write(xs[at], head - 0.8 * points, str(at + 1))
    for row, column in np.argwhere(shares >= _LEAST_SHARE_WRITTEN):
        share = shares[row, column]
        write(xs[column], ys[row], f"{100 * share:.0f}", color="white" if share > 0.5 else INK)
    return ax


@styled
def timeline(
    table: pd.DataFrame | HistorySource,
    *,
    by: Literal["commits", "changes"] = "commits",
    ax: Axes | None = None,
) -> Axes:
    """The share of commits that cross modules in each period. A larger dot has more commits.

    Parameters
    ----------
    table
        From `cochange.timeline`, or a source or History to make it from.
    by
        What to count: commits, or changes, of which a pull request is one.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.timeline(cc.timeline(history))
    """
    if by not in ("commits", "changes"):
        raise CochangeError(f"A timeline counts 'commits' or 'changes', not {by!r}.")
    share = "crossing" if by == "commits" else "crossing_changes"
    table = as_table(table, "timeline", ["start", by, share]).dropna(subset=share)
    ax = axes_for(ax, aspect=0.62 if mpl.rcParams["figure.figsize"][0] < 5 else 0.28)
    ax.set(
        ylabel=f"{by.capitalize()} that cross modules",
        ylim=(0, min(1.05, max([0.1, *table[share]]) * 1.2)),
    )
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(axis="y")
    if table.empty:
        return ax
    starts = table["start"].dt.tz_localize(None).to_numpy()
    ax.plot(starts, table[share], color=GREY, lw=1)
    sizes = mpl.rcParams["font.size"] ** 2 * (0.05 + 1.2 * table[by] / table[by].max())
    ax.scatter(starts, table[share], s=sizes, color=COLOURS[0], zorder=3, clip_on=False)
    locator = AutoDateLocator(tz="UTC", minticks=3, maxticks=9)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz="UTC"))
    return ax
