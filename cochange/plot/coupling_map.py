"""The coupling graph as a still figure."""

from __future__ import annotations

import textwrap

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle

from cochange.common.arguments import as_table
from cochange.common.errors import require_at_least
from cochange.common.figures.colours import COLOURS, GREY, MUTED
from cochange.common.figures.labels import LETTER, short_names, wrapped
from cochange.common.figures.paper import axes_for, canvas, label, styled
from cochange.common.pair_tables import commits_by_path
from cochange.history import HistorySource
from cochange.plot.layout import Map, Region, coupling_map

_LONGEST = 24  # letters in a line of a label
_ASPECT = 0.68
_FOOT_LETTERS = 120  # the most that the line at the foot takes
_AREA_PER_FILE = 85  # in squares of the font size


def _draw_region(ax: Axes, region: Region, colour: str, points: float) -> None:
    corner = (region.x + 1, region.y + 1)
    ax.add_patch(
        Rectangle(corner, region.width - 2, region.height - 2, color=colour, alpha=0.07, lw=0)
    )
    letters = max(4, int(region.width / (points * LETTER * 1.15)) - 1)
    name = label(region.name, letters)
    ax.text(region.x + 4, region.y + 4, name, size=points, weight="bold", color=colour, va="top")


def _draw_edges(ax: Axes, edges: pd.DataFrame, dots: np.ndarray, points: float) -> None:
    shared = edges["shared"].to_numpy()
    lines = np.stack([dots[edges["a"]], dots[edges["b"]]], axis=1)
    widths = points * (0.04 + 0.3 * shared / shared.max())
    ax.add_collection(LineCollection(list(lines), lw=widths, color=GREY, alpha=0.55))


def _draw_names(ax: Axes, found: Map, points: float) -> None:
    backing = {"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 0.5}
    for (x, y), name in zip(found.places, short_names(found.paths), strict=True):
        text = "\n".join(map(label, wrapped(name, _LONGEST)))
        ax.text(x, y + 0.15 * points, text, size=points, ha="center", va="top", bbox=backing)


def _left_out(found: Map, files: int) -> str:
    """What the figure does not show."""
    if len(found.paths) == files:
        return found.thinning
    return f"The {len(found.paths):,} of {files:,} files with the strongest pairs. {found.thinning}"


@styled
def coupling(
    pairs: pd.DataFrame | HistorySource, *, top: int | None = None, ax: Axes | None = None
) -> Axes:
    """The files of the strongest pairs, by cluster.

    A larger dot has more commits, and a thicker line more shared ones. A line at the foot says
    how many files and pairs are left out.

    Parameters
    ----------
    pairs
        From `cochange.pairs`, or a source or History to make it from.
    top
        The number of files; by default, as many as can be labelled. For more, the figure grows.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.coupling(cc.pairs(history), top=30)
    """
    pairs = as_table(pairs, "pairs", ["file_a", "file_b", "shared", "jaccard", "q_value"])
    require_at_least(2, top=top)
    commits = commits_by_path(pairs)
    points = mpl.rcParams["font.size"] * 0.8
    area_per_file = points**2 * _AREA_PER_FILE
    figure_width = mpl.rcParams["figure.figsize"][0] * 72
    needed = min(top or 0, len(commits)) * area_per_file / figure_width**2
    ax = axes_for(ax, aspect=max(_ASPECT, needed))
    width, height = canvas(ax)
    foot_letters = int(width / (points * LETTER))
    height -= 1.3 * points * (1 + _FOOT_LETTERS // foot_letters)
    found = coupling_map(
        pairs,
        files=top or max(8, int(width * height / area_per_file)),
        size=(width, height),
        letter=(points * LETTER, points),
        longest=_LONGEST,
        wrap=True,
    )
    if not found.paths:
        ax.text(width / 2, height / 2, "No files change together", ha="center", color=GREY)
        return ax

    colour_of = {}
    for at, region in enumerate(found.regions):
        colour_of[region.cluster] = COLOURS[at % len(COLOURS)] if region.cluster else MUTED
        _draw_region(ax, region, colour_of[region.cluster], points)
    dots = found.places - (0, 0.55 * points)
    _draw_edges(ax, found.edges, dots, points)
    on_map = np.array([commits[path] for path in found.paths])
    sizes = points**2 * (0.25 + 1.3 * on_map / on_map.max())
    colours = [colour_of[cluster] for cluster in found.clusters]
    ax.scatter(dots[:, 0], dots[:, 1], s=sizes, c=colours, edgecolors="white", lw=0.5, zorder=3)
    _draw_names(ax, found, points)
    foot = textwrap.fill(_left_out(found, len(commits)), foot_letters)
    ax.text(2, height + 1, foot, size=points, color=MUTED, va="top")
    return ax
