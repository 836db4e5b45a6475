"""The coupling graph as a still figure."""

from __future__ import annotations

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle

from cochange.common.errors import require_at_least
from cochange.common.figures.colours import COLOURS, GREY, MUTED
from cochange.common.figures.labels import short_names
from cochange.common.figures.paper import LETTER, axes_for, canvas, label, styled
from cochange.common.pair_tables import both_ways
from cochange.plot.layout import Map, Region, coupling_map

_LONGEST = 24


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
        text = label(name, _LONGEST)
        ax.text(x, y + 0.15 * points, text, size=points, ha="center", va="top", bbox=backing)


@styled
def coupling(pairs: pd.DataFrame, *, top: int | None = None, ax: Axes | None = None) -> Axes:
    """The files of the strongest pairs, by cluster.

    A larger dot has more commits, and a thicker line more shared ones.

    Parameters
    ----------
    pairs
        From `cochange.pairs`.
    top
        The number of files; by default, as many as can be labelled.
    ax
        The axes to draw on; new ones by default.
    """
    require_at_least(2, top=top)
    ax = axes_for(ax, aspect=0.68)
    width, height = canvas(ax)
    points = mpl.rcParams["font.size"] * 0.8
    files = top or max(8, int(width * height / (points**2 * _AREA_PER_FILE)))
    found = coupling_map(
        pairs, files=files, size=(width, height), letter=(points * LETTER, points), longest=_LONGEST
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
    commits = both_ways(pairs).groupby("path")["commits"].first().reindex(found.paths).to_numpy()
    sizes = points**2 * (0.25 + 1.3 * commits / commits.max())
    colours = [colour_of[cluster] for cluster in found.clusters]
    ax.scatter(dots[:, 0], dots[:, 1], s=sizes, c=colours, edgecolors="white", lw=0.5, zorder=3)
    _draw_names(ax, found, points)
    return ax
