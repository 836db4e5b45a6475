"""The coupling graph around the files that lose time.

It has two columns: the files that lose time on the left, and their other partners on the right.
All lengths are in points from the top left.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange import History
from cochange.common.figures.colours import COLOURS, GREY, MUTED
from cochange.common.figures.labels import breadth, fitted, letters_within, short_names
from cochange.common.figures.sheet import SMALL, Pen, Sheet
from perfmodel.link.people import MIN_CONFIDENCE, partners
from perfmodel.link.ranking import by_file
from perfmodel.link.tables import RECURRING, UNMAPPED
from perfmodel.plot.drawings.parts import caveat_lines
from perfmodel.units import duration

FILES_DRAWN = 8
_PARTNERS_OF_A_FILE = 4
_WEAKEST = 0.1  # the least share of a file's commits that a partner is drawn for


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


def draw_lost_time(
    links: pd.DataFrame, history: History, sheet: Sheet, *, top: int = FILES_DRAWN
) -> None:
    """See `perfmodel.plot.lost_time_graph`."""
    files = by_file(links[links["path"] != UNMAPPED]).head(top)
    edges = partners(history, files["path"], least=_WEAKEST)
    edges = edges.groupby("path").head(_PARTNERS_OF_A_FILE)
    outer_edges = edges[~edges["partner"].isin(files["path"])]
    others = _in_order_of_their_files(outer_edges, files["path"])

    font = sheet.points
    caveat = caveat_lines(links, sheet)
    head = 2.2 * font
    foot = 1.2 * font * len(caveat)
    tall = head + foot + font * max(3.6 * len(files), 1.45 * len(others), 4)
    aspect = tall / 72 / sheet.inches
    if files.empty:
        sheet.nothing(aspect, "No time is tied to a file")
        return

    width, height = sheet.canvas(aspect)
    layout = _lay_out(sheet, list(files["path"]), others, width, head, height - head - foot)
    _draw_edges(sheet, edges, others, layout)
    _draw_files(sheet, files, layout)
    _draw_partners(sheet, outer_edges.groupby("partner")["confidence"].max()[others], layout)
    size = SMALL * font
    heading = "No regular partner" if edges.empty else "Changes with it"
    sheet.text(layout.left_text, font, "Time is lost in", size=size, align="right", is_bold=True)
    sheet.text(layout.right_text, font, heading, size=size, align="left", is_bold=True)
    sheet.text(2, height - foot / 2, *caveat, size=size, colour=MUTED, align="left")


def _in_order_of_their_files(edges: pd.DataFrame, paths: pd.Series) -> list[str]:
    """The partners, by the mean rank of the files that they change with, so few lines cross."""
    rank = pd.Series(np.arange(len(paths)), paths)
    ranks = edges["path"].map(rank).astype(float)
    means = ranks.groupby(edges["partner"], sort=False).mean()
    return list(means.sort_values(kind="stable").index)


def _lay_out(
    sheet: Sheet, files: list[str], others: list[str], width: float, top: float, span: float
) -> _Layout:
    left = (0.43 if sheet.is_narrow else 0.36) * width
    right = 0.6 * width
    place = {}
    for x, column in [(left, files), (right, others)]:
        for at, path in enumerate(column):
            place[path] = (x, top + span * (at + 0.5) / len(column))
    names = dict(zip(place, short_names(list(place)), strict=True))
    return _Layout(width=width, left=left, right=right, font=sheet.points, place=place, names=names)


def _draw_edges(sheet: Sheet, edges: pd.DataFrame, others: list[str], layout: _Layout) -> None:
    for edge in edges.itertuples():
        if edge.partner in others:
            bend = (layout.left + layout.right) / 2
        else:
            bend = layout.left + 0.35 * (layout.right - layout.left)
        start, end = layout.place[edge.path], layout.place[edge.partner]
        colour = COLOURS[0] if edge.confidence >= MIN_CONFIDENCE else GREY
        pen = Pen(colour, width=0.6 * layout.font * edge.confidence, opacity=0.6)
        xs, ys = [start[0], bend, bend, end[0]], [start[1], start[1], end[1], end[1]]
        sheet.line(xs, ys, pen, is_curved=True)


def _draw_files(sheet: Sheet, files: pd.DataFrame, layout: _Layout) -> None:
    lost = files[RECURRING].fillna(0).to_numpy()
    areas = (2.9 * layout.font) ** 2 * lost / (lost.max() or 1) + layout.font
    xs, ys = zip(*(layout.place[path] for path in files["path"]), strict=True)
    sheet.dots(xs, ys, areas, Pen(COLOURS[1], "o"))

    x, size = layout.left_text, SMALL * layout.font
    room = (x - 2) / size
    for file, y in zip(files.itertuples(), ys, strict=True):
        name = fitted(layout.names[file.path], room)
        sheet.text(x, y - 0.65 * size, name, size=size, align="right")
        ask = f"ask {file.ask}" if pd.notna(file.ask) else "nobody active"
        detail = f"{duration(file.seconds_lost_recurring)}, {ask}"
        if 0.9 * breadth(detail) > room:
            detail = detail[: letters_within(detail, room / 0.9 - 1)] + "…"
        sheet.text(x, y + 0.65 * size, detail, size=0.9 * size, colour=MUTED, align="right")


def _draw_partners(sheet: Sheet, confidences: pd.Series, layout: _Layout) -> None:
    size = SMALL * layout.font
    room = (layout.width - layout.right_text) / size - breadth(" 100%")
    for path, confidence in confidences.items():
        x, y = layout.place[path]
        sheet.dots(x, y, 1.6 * layout.font, Pen(MUTED, "o", width=0))
        text = f"{fitted(layout.names[path], room)} {confidence:.0%}"
        sheet.text(layout.right_text, y, text, size=size, align="left")
