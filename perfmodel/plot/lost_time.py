"""The coupling graph around the files that lose time."""

from __future__ import annotations

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from cochange import History
from cochange.common.errors import require_at_least
from cochange.common.figures.colours import COLOURS, GREY, INK, MUTED
from cochange.common.figures.labels import short_names
from cochange.common.figures.paper import LETTER, axes_for, canvas, label, styled
from perfmodel.link.people import MIN_CONFIDENCE, partners, require_files
from perfmodel.link.ranking import by_file
from perfmodel.link.tables import UNMAPPED
from perfmodel.plot.ownership import caveat_of
from perfmodel.units import duration

_PARTNERS_OF_A_FILE = 4
_WEAKEST = 0.1


def _edge(
    ax: Axes, start: tuple[float, float], end: tuple[float, float], bend: float, confidence: float
) -> None:
    curve = Path([start, (bend, start[1]), (bend, end[1]), end], [Path.MOVETO, *[Path.CURVE4] * 3])
    colour = COLOURS[0] if confidence >= MIN_CONFIDENCE else GREY
    ax.add_patch(
        PathPatch(
            curve,
            fill=False,
            color=colour,
            alpha=0.6,
            lw=0.6 * mpl.rcParams["font.size"] * confidence,
        )
    )


@styled
def lost_time_graph(
    links: pd.DataFrame, history: History, *, top: int = 8, ax: Axes | None = None
) -> Axes:
    """The ``top`` files by lost time, on the left, joined to the files that change with them more often than by chance.

    A circle's area is the time lost in the file. A line's width is the share of the file's commits that its partner is
    in, and the line is blue from a quarter up.
    """
    require_at_least(1, top=top)
    require_files(history)
    files = by_file(links[links["path"] != UNMAPPED]).head(top)
    edges = (
        partners(history, files["path"], least=_WEAKEST).groupby("path").head(_PARTNERS_OF_A_FILE)
    )
    rank = pd.Series(np.arange(len(files)), files["path"])
    outer = edges[~edges["partner"].isin(files["path"])]
    others = (
        outer["path"]
        .map(rank)
        .astype(float)
        .groupby(outer["partner"], sort=False)
        .mean()
        .sort_values(kind="stable")
        .index
    )
    points, inches = mpl.rcParams["font.size"], mpl.rcParams["figure.figsize"][0]
    caveat = caveat_of(links)
    head, foot = 2.2 * points, 1.2 * points * len(caveat.splitlines())
    tall = head + foot + points * max(3.6 * len(files), 1.45 * len(others), 4)
    ax = axes_for(ax, aspect=tall / 72 / inches)
    width, height = canvas(ax)
    if files.empty:
        ax.text(width / 2, height / 2, "No time is tied to a file", ha="center", color=GREY)
        return ax
    left, right, small = (0.43 if inches < 4 else 0.36) * width, 0.6 * width, 0.85 * points
    place = {
        path: (x, head + (height - head - foot) * (at + 0.5) / len(column))
        for x, column in [(left, files["path"]), (right, others)]
        for at, path in enumerate(column)
    }
    for row in edges.itertuples():
        bend = (left + right) / 2 if row.partner in others else left + 0.35 * (right - left)
        _edge(ax, place[row.path], place[row.partner], bend, row.confidence)
    names = dict(zip(place, short_names(list(place)), strict=True))
    lost = files["seconds_lost"].fillna(0).to_numpy()
    areas = (2.9 * points) ** 2 * lost / (lost.max() or 1) + points
    ax.scatter(
        [left] * len(files),
        [place[path][1] for path in files["path"]],
        areas,
        COLOURS[1],
        ec="white",
        zorder=3,
    )
    x = left - 1.9 * points
    room = int(x / (LETTER * small))
    for row in files.itertuples():
        y, ask = place[row.path][1], f"ask {row.ask}" if pd.notna(row.ask) else "nobody active"
        ax.text(
            x, y - 1, label(names[row.path], room), ha="right", va="bottom", size=small, color=INK
        )
        detail = f"{duration(row.seconds_lost)}, {ask}"
        detail = label(detail if len(detail) <= room + 2 else f"{detail[: room + 1]}…")
        ax.text(x, y + 1, detail, ha="right", va="top", size=0.9 * small, color=MUTED)
    surest = outer.groupby("partner")["confidence"].max()
    room = int((width - right - points) / (LETTER * small)) - 6
    for path in others:
        ax.scatter(*place[path], 1.6 * points, MUTED, lw=0, zorder=3)
        text = f"{label(names[path], room)} {surest[path]:.0%}"
        ax.text(right + 0.6 * points, place[path][1], text, va="center", size=small)
    ax.text(x, 2, "Time is lost in", ha="right", va="top", size=small, weight="bold")
    heading = "Changes with it" if len(edges) else "No regular partner"
    ax.text(right + 0.6 * points, 2, heading, va="top", size=small, weight="bold")
    ax.text(2, height - 1, caveat, va="bottom", size="small", color=MUTED)
    return ax
