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
from cochange.plot.layout import coupling_map

_LONGEST = 24


@styled
def coupling(pairs: pd.DataFrame, *, top: int | None = None, ax: Axes | None = None) -> Axes:
    """The files of the strongest pairs, by cluster. A larger dot has more commits, and a thicker line more shared ones.

    ``top`` is the number of files; by default, as many as can be labelled.
    """
    require_at_least(2, top=top)
    ax = axes_for(ax, aspect=0.68)
    width, height = canvas(ax)
    points = mpl.rcParams["font.size"] * 0.8
    files = top or max(8, int(width * height / (points**2 * 85)))
    found = coupling_map(
        pairs, files=files, size=(width, height), letter=(points * LETTER, points), longest=_LONGEST
    )
    if not found.paths:
        ax.text(width / 2, height / 2, "No files change together", ha="center", color=GREY)
        return ax
    colour = {
        r.cluster: COLOURS[at % len(COLOURS)] if r.cluster else MUTED
        for at, r in enumerate(found.regions)
    }
    for r in found.regions:
        ax.add_patch(
            Rectangle(
                (r.x + 1, r.y + 1),
                r.width - 2,
                r.height - 2,
                color=colour[r.cluster],
                alpha=0.07,
                lw=0,
            )
        )
        name = label(r.name, max(4, int(r.width / (points * LETTER * 1.15)) - 1))
        ax.text(
            r.x + 4, r.y + 4, name, size=points, weight="bold", color=colour[r.cluster], va="top"
        )
    dots = found.places - (0, 0.55 * points)
    shared = found.edges["shared"].to_numpy()
    lines = np.stack([dots[found.edges["a"]], dots[found.edges["b"]]], axis=1)
    ax.add_collection(
        LineCollection(
            list(lines), lw=points * (0.04 + 0.3 * shared / shared.max()), color=GREY, alpha=0.55
        )
    )
    commits = both_ways(pairs).groupby("path")["commits"].first().reindex(found.paths).to_numpy()
    sizes = points**2 * (0.25 + 1.3 * commits / commits.max())
    ax.scatter(
        dots[:, 0],
        dots[:, 1],
        s=sizes,
        c=[colour[cluster] for cluster in found.clusters],
        edgecolors="white",
        lw=0.5,
        zorder=3,
    )
    backing = {"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 0.5}
    for (x, y), name in zip(found.places, short_names(found.paths), strict=True):
        ax.text(
            x,
            y + 0.15 * points,
            label(name, _LONGEST),
            size=points,
            ha="center",
            va="top",
            bbox=backing,
        )
    return ax
