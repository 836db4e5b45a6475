"""The coupling graph around the files that lose time.

It has two columns: the files that lose time on the left, and their other partners on the right.
All lengths are in points from the top left.
"""

from __future__ import annotations

from typing import NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from cochange.common.errors import require_at_least
from cochange.common.figures.colours import COLOURS, GREY, INK, MUTED
from cochange.common.figures.labels import short_names
from cochange.common.figures.paper import LETTER, axes_for, canvas, label, styled
from cochange.history import HistorySource
from perfmodel.link.people import MIN_CONFIDENCE, partners, require_files
from perfmodel.link.ranking import by_file
from perfmodel.link.tables import RECURRING, UNMAPPED, require_link_columns
from perfmodel.plot.axes import caveat_of, is_single_column
from perfmodel.units import duration

_PARTNERS_OF_A_FILE = 4
_WEAKEST = 0.1  # the least share of a file's commits that a partner is drawn for
_SMALL = 0.85  # the size of the names, as a part of the font's


class _Layout(NamedTuple):
    width: float
    left: float  # the x of each column
    right: float
    font: float
    place: dict[str, tuple[float, float]]  # of each path
    names: dict[str, str]  # each path, shortened

    @property
    def left_text(self) -> float:
        return self.left - 1.9 * self.font

    @property
    def right_text(self) -> float:
        return self.right + 0.6 * self.font


@styled
def lost_time_graph(
    links: pd.DataFrame, history: HistorySource, *, top: int = 8, ax: Axes | None = None
) -> Axes:
    """The ``top`` files by lost time, joined to the files that change with them beyond chance.

    A circle's area is the file's recurring loss. A line's width is the share of the file's commits
    that its partner is in, and the line is blue from a quarter up.

    Parameters
    ----------
    links
        A table from `link_owners`.
    history
        The History that it was linked to, or its source.
    top
        How many files to draw, besides their partners.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        A diagram, whose axes have no units.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> history = cc.mine("example:zendnn")
    >>> links = pm.link_owners(pm.read_calls("example:zendnn"), history)
    >>> ax = pm.plot.lost_time_graph(links, history)
    >>> any("Matmul.cpp" in text.get_text() for text in ax.texts)
    True
    """
    require_at_least(1, top=top)
    require_link_columns(links, "path")
    history = require_files(history)
    files = by_file(links[links["path"] != UNMAPPED]).head(top)
    edges = partners(history, files["path"], least=_WEAKEST)
    edges = edges.groupby("path").head(_PARTNERS_OF_A_FILE)
    outer_edges = edges[~edges["partner"].isin(files["path"])]
    others = _in_order_of_their_files(outer_edges, files["path"])

    font = mpl.rcParams["font.size"]
    caveat = caveat_of(links)
    head = 2.2 * font
    foot = 1.2 * font * len(caveat.splitlines())
    tall = head + foot + font * max(3.6 * len(files), 1.45 * len(others), 4)
    ax = axes_for(ax, aspect=tall / 72 / mpl.rcParams["figure.figsize"][0])
    width, height = canvas(ax)
    if files.empty:
        ax.text(width / 2, height / 2, "No time is tied to a file", ha="center", color=GREY)
        return ax

    layout = _lay_out(list(files["path"]), others, width=width, top=head, span=height - head - foot)
    _draw_edges(ax, edges, others, layout)
    _draw_files(ax, files, layout)
    _draw_partners(ax, outer_edges.groupby("partner")["confidence"].max()[others], layout)
    _draw_headings(ax, layout, has_partners=not edges.empty)
    ax.text(2, height - 1, caveat, va="bottom", size="small", color=MUTED)
    return ax


def _in_order_of_their_files(edges: pd.DataFrame, paths: pd.Series) -> list[str]:
    """The partners, by the mean rank of the files that they change with, so few lines cross."""
    rank = pd.Series(np.arange(len(paths)), paths)
    ranks = edges["path"].map(rank).astype(float)
    means = ranks.groupby(edges["partner"], sort=False).mean()
    return list(means.sort_values(kind="stable").index)


def _lay_out(
    files: list[str], others: list[str], *, width: float, top: float, span: float
) -> _Layout:
    left = (0.43 if is_single_column() else 0.36) * width
    right = 0.6 * width
    place = {}
    for x, column in [(left, files), (right, others)]:
        for at, path in enumerate(column):
            place[path] = (x, top + span * (at + 0.5) / len(column))
    names = dict(zip(place, short_names(list(place)), strict=True))
    font = mpl.rcParams["font.size"]
    return _Layout(width=width, left=left, right=right, font=font, place=place, names=names)


def _draw_edges(ax: Axes, edges: pd.DataFrame, others: list[str], layout: _Layout) -> None:
    for edge in edges.itertuples():
        if edge.partner in others:
            bend = (layout.left + layout.right) / 2
        else:
            bend = layout.left + 0.35 * (layout.right - layout.left)
        start, end = layout.place[edge.path], layout.place[edge.partner]
        corners = [start, (bend, start[1]), (bend, end[1]), end]
        curve = Path(corners, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
        colour = COLOURS[0] if edge.confidence >= MIN_CONFIDENCE else GREY
        width = 0.6 * layout.font * edge.confidence
        ax.add_patch(PathPatch(curve, fill=False, color=colour, alpha=0.6, lw=width))


def _draw_files(ax: Axes, files: pd.DataFrame, layout: _Layout) -> None:
    lost = files[RECURRING].fillna(0).to_numpy()
    areas = (2.9 * layout.font) ** 2 * lost / (lost.max() or 1) + layout.font
    xs, ys = zip(*(layout.place[path] for path in files["path"]), strict=True)
    ax.scatter(xs, ys, s=areas, c=COLOURS[1], ec="white", zorder=3)

    x, size = layout.left_text, _SMALL * layout.font
    letters = int(x / (LETTER * size))
    for file, y in zip(files.itertuples(), ys, strict=True):
        name = label(layout.names[file.path], letters)
        ax.text(x, y - 1, name, ha="right", va="bottom", size=size, color=INK)
        ask = f"ask {file.ask}" if pd.notna(file.ask) else "nobody active"
        detail = f"{duration(file.seconds_lost_recurring)}, {ask}"
        if len(detail) > letters + 2:
            detail = f"{detail[: letters + 1]}…"
        ax.text(x, y + 1, label(detail), ha="right", va="top", size=0.9 * size, color=MUTED)


def _draw_partners(ax: Axes, confidences: pd.Series, layout: _Layout) -> None:
    size = _SMALL * layout.font
    room = layout.width - layout.right - layout.font
    letters = int(room / (LETTER * size)) - 6  # the rest is for the percentage
    for path, confidence in confidences.items():
        x, y = layout.place[path]
        ax.scatter(x, y, s=1.6 * layout.font, c=MUTED, lw=0, zorder=3)
        text = f"{label(layout.names[path], letters)} {confidence:.0%}"
        ax.text(layout.right_text, y, text, va="center", size=size)


def _draw_headings(ax: Axes, layout: _Layout, *, has_partners: bool) -> None:
    size = _SMALL * layout.font
    ax.text(layout.left_text, 2, "Time is lost in", ha="right", va="top", size=size, weight="bold")
    heading = "Changes with it" if has_partners else "No regular partner"
    ax.text(layout.right_text, 2, heading, va="top", size=size, weight="bold")
