"""How change crosses modules: as a matrix, and over time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.common.figures.colours import BLUES, COLOURS, GREY, GRID, INK, shade
from cochange.common.figures.labels import breadth, fitted
from cochange.common.figures.sheet import PERCENT, Dates, Linear, Pen, Sheet

MODULES_DRAWN = 14
CROSSING = {"commits": "crossing", "changes": "crossing_changes"}  # the columns of a timeline
_LEAST_SHARE_WRITTEN = 0.095  # what rounds to 10%
_DARKEST_SHARE = 0.9


def draw_matrix(sheet: Sheet, matrix: pd.DataFrame, *, top: int = MODULES_DRAWN) -> None:
    """See `cochange.plot.structure_matrix`."""
    busiest = np.sort(np.argsort(-np.diag(matrix), kind="stable")[:top])
    counts = matrix.to_numpy()[np.ix_(busiest, busiest)]
    aspect = (0.06 + 0.029 * max(len(counts), 4)) * (1.7 if sheet.is_narrow else 1)
    width, height = sheet.canvas(aspect)
    points = sheet.points * 0.8
    if not len(counts):
        return
    names = [
        f"{fitted(str(name), 11 if sheet.is_narrow else 21)}  {number:2}"
        for number, name in enumerate(matrix.index[busiest], 1)
    ]
    left, head = (max(map(breadth, names)) + 1) * points, 3.4 * points
    across = min((width - 1 - left) / len(counts), 7 * points)
    down = (height - 1 - head) / len(counts)
    xs, ys = left + across * np.arange(len(counts)), head + down * np.arange(len(counts))
    shares = counts / np.diag(counts)[:, None]
    np.fill_diagonal(shares, np.nan)
    sheet.boxes(
        [(x, y, across, down) for y in ys for x in xs],
        [GRID if np.isnan(one) else shade(BLUES, one / _DARKEST_SHARE) for one in shares.flat],
        gap=0.6,
    )

    xs, ys = xs + across / 2, ys + down / 2
    title = "% of the row's commits that also edit the column"
    sheet.text(xs[-1], 0.9 * points, title, size=points, align="right")
    for at, name in enumerate(names):
        sheet.text(left - 3, ys[at], name, size=points, align="right")
        sheet.text(xs[at], head - 0.8 * points, str(at + 1), size=points)
    for row, column in np.argwhere(shares >= _LEAST_SHARE_WRITTEN):
        share = shares[row, column]
        colour = "white" if share > 0.5 else INK
        sheet.text(xs[column], ys[row], f"{100 * share:.0f}", size=points, colour=colour)


def draw_timeline(sheet: Sheet, table: pd.DataFrame, *, by: str) -> None:
    """See `cochange.plot.timeline`."""
    table = table.dropna(subset=CROSSING[by])
    starts, shares = table["start"].to_numpy("datetime64[s]"), table[CROSSING[by]].to_numpy(float)
    most = min(1.05, 1.2 * shares.max(initial=0.1))
    title = f"{by.capitalize()} that cross modules"
    sheet.chart(0.62 if sheet.is_narrow else 0.28, Dates(starts), Linear(title, most, PERCENT))
    if len(table):
        counts = table[by].to_numpy(float)
        areas = sheet.points**2 * (0.1 + 1.35 * counts / counts.max())
        sheet.line(starts, shares, Pen(GREY, width=1))
        sheet.dots(starts, shares, areas, Pen(COLOURS[0], "o", width=0))
