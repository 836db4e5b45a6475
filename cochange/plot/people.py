"""Who holds the knowledge of the files that matter most."""

from __future__ import annotations

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import PercentFormatter

from cochange.common.arguments import Paths, as_paths, as_table
from cochange.common.figures.colours import COLOURS, MUTED
from cochange.common.figures.labels import short_names
from cochange.common.figures.paper import axes_for, label, styled
from cochange.history import HistorySource

_OTHERS = "#C9CDD2"
_GONE = "////"


def _bar_parts(rows: pd.DataFrame, named: list[str]) -> pd.DataFrame:
    """path, gone, rank, share and left. All who are not named share the rank after the last."""
    position = pd.Index(named, dtype="str").get_indexer(rows["author"])
    rows = rows.assign(rank=np.where(position < 0, len(named), position), gone=~rows["active"])
    parts = rows.groupby(["path", "gone", "rank"], as_index=False)["share"].sum()
    parts["left"] = parts.groupby("path")["share"].cumsum() - parts["share"]
    return parts


def _draw_bars(ax: Axes, parts: pd.DataFrame, paths: list[str], colours: np.ndarray) -> None:
    for gone, some in parts.groupby("gone"):
        bars = [
            Rectangle((part.left, paths.index(part.path) - 0.38), part.share, 0.76)
            for part in some.itertuples()
        ]
        hatch = _GONE if gone else ""
        ax.add_collection(
            PatchCollection(bars, fc=colours[some["rank"]], ec="white", lw=0.4, hatch=hatch)
        )


def _draw_legend(ax: Axes, parts: pd.DataFrame, named: list[str], *, narrow: bool) -> None:
    keys = [Patch(fc=COLOURS[at], label=label(name, 24)) for at, name in enumerate(named)]
    if (parts["rank"] == len(named)).any():
        keys.append(Patch(fc=_OTHERS, label="others"))
    if parts["gone"].any():
        keys.append(Patch(fc=MUTED, ec="white", hatch=_GONE, label="no longer active"))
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


@styled
def ownership(
    owners: pd.DataFrame | HistorySource,
    paths: Paths | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each person's share of some files, hatched if they have not committed for a year.

    Parameters
    ----------
    owners
        From `cochange.owners`, or a source or History to make it from.
    paths
        The files to show; by default the 15 with the most commits.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.ownership(cc.owners(history))
    """
    owners = as_table(owners, "owners", ["path", "author", "commits", "share", "active"])
    if paths is None:
        paths = owners.groupby("path")["commits"].sum().nlargest(15).index.tolist()
    paths = as_paths(paths)
    narrow = mpl.rcParams["figure.figsize"][0] < 5
    ax = axes_for(ax, aspect=(0.1 + 0.022 * max(len(paths), 8)) * (2.4 if narrow else 1))
    rows = owners[owners["path"].isin(paths)]
    named = rows.groupby("author")["share"].sum().nlargest(len(COLOURS) - 1).index.tolist()
    parts = _bar_parts(rows, named)
    _draw_bars(ax, parts, paths, np.array([*COLOURS[: len(named)], _OTHERS]))

    names = [label(name, 22 if narrow else 36) for name in short_names(paths)]
    ax.set_yticks(range(len(paths)), names, size="small")
    ax.set(xlim=(0, 1), ylim=(max(len(paths), 1) - 0.5, -0.5), xlabel="Share of the file's commits")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    _draw_legend(ax, parts, named, narrow=narrow)
    return ax
