"""Who holds the knowledge of the files that matter most."""

from __future__ import annotations

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import PercentFormatter

from cochange.common.figures.colours import COLOURS, MUTED
from cochange.common.figures.labels import short_names
from cochange.common.figures.paper import axes_for, label, styled

_OTHERS = "#C9CDD2"
_GONE = "////"


@styled
def ownership(
    owners: pd.DataFrame, paths: Sequence[str] | pd.Series | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each person's share of some files, from `cochange.owners`; hatched if they have not committed for a year.

    ``paths`` are by default the 15 files with the most commits.
    """
    if paths is None:
        paths = owners.groupby("path")["commits"].sum().nlargest(15).index.tolist()
    paths = list(paths)
    narrow = mpl.rcParams["figure.figsize"][0] < 5
    ax = axes_for(ax, aspect=(0.1 + 0.022 * max(len(paths), 8)) * (2.4 if narrow else 1))
    rows = owners[owners["path"].isin(paths)]
    named = rows.groupby("author")["share"].sum().nlargest(len(COLOURS) - 1).index.tolist()
    rank = pd.Index(named, dtype="str").get_indexer(rows["author"]) % (len(named) + 1)
    parts = (
        rows.assign(rank=rank, gone=~rows["active"])
        .groupby(["path", "gone", "rank"], as_index=False)["share"]
        .sum()
    )
    parts["left"] = parts.groupby("path")["share"].cumsum() - parts["share"]
    colours = np.array([*COLOURS[: len(named)], _OTHERS])
    for gone, some in parts.groupby("gone"):
        bars = [
            Rectangle((r.left, paths.index(r.path) - 0.38), r.share, 0.76)
            for r in some.itertuples()
        ]
        ax.add_collection(
            PatchCollection(bars, fc=colours[some["rank"]], ec="white", lw=0.4, hatch=_GONE * gone)
        )
    ax.set_yticks(
        range(len(paths)),
        [label(name, 22 if narrow else 36) for name in short_names(paths)],
        size="small",
    )
    ax.set(xlim=(0, 1), ylim=(max(len(paths), 1) - 0.5, -0.5), xlabel="Share of the file's commits")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    keys = [
        Patch(fc=colour, label=label(name, 24))
        for name, colour in zip(named, colours, strict=False)
    ]
    keys += [Patch(fc=_OTHERS, label="others")] * bool((rank == len(named)).any())
    keys += [Patch(fc=MUTED, ec="white", hatch=_GONE, label="no longer active")] * bool(
        parts["gone"].any()
    )
    if narrow:
        ax.legend(
            handles=keys,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=3,
            columnspacing=0.8,
            handlelength=1.2,
        )
    else:
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1))
    return ax
