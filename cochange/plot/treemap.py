"""Hotspots as a treemap: area is size, and colour is how often a file changes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import matplotlib as mpl
import pandas as pd
import squarify
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from cochange.common.arguments import as_table
from cochange.common.errors import require_at_least
from cochange.common.figures.colours import GREY, INK
from cochange.common.figures.paper import LETTER, axes_for, canvas, label, styled
from cochange.history import HistorySource
from cochange.reshape.groups import Components, component_names

Box = tuple[float, float, float, float]


def _tiles(sizes: pd.Series, box: Box) -> Iterator[tuple[object, Box]]:
    sizes = sizes.sort_values(ascending=False, kind="stable")
    cells = squarify.squarify(squarify.normalize_sizes(sizes.tolist(), *box[2:]), *box)
    return zip(sizes.index, ((c["x"], c["y"], c["dx"], c["dy"]) for c in cells), strict=True)


def _last_break(name: str, letters: int) -> int:
    """The last place to break a line of ``letters``: before a dot or after ``_-:``. 0 if none."""
    before_a_dot = name.rfind(".", 2, letters + 1)
    after_a_mark = max(name.rfind(mark, 2, letters) for mark in "_-:") + 1
    return max(before_a_dot, after_a_mark)


def _wrapped(name: str, letters: int, rows: int) -> list[str] | None:
    """The name in lines of ``letters``, or None if it does not fit."""
    lines: list[str] = []
    while len(name) > letters > 3:
        cut = _last_break(name, letters)
        if not cut and letters < 16:  # short lines that break inside a word cannot be read
            return None
        cut = cut or letters
        lines.append(name[:cut])
        name = name[cut:]
    if len(name) > letters or len(lines) >= min(rows, 3):
        return None
    return [*lines, name]


def _draw_heading(ax: Axes, module: str, box: Box, points: float) -> Box:
    """Write the module's name if there is room, and return the box that is left for its files."""
    x, y, width, height = box
    head = 0.0
    if height > 3.5 * points and width > min(len(module), 10) * points * LETTER * 1.2:
        head = 1.5 * points
        name = label(module, int(width / (points * LETTER * 1.2)))
        ax.text(x + 2, y + 0.3 * points, name, size=points, weight="bold", va="top")
    gap = min(1.5, width / 4, height / 4)
    return x + gap, y + gap + head, width - 2 * gap, height - 2 * gap - head


def _draw_name(ax: Axes, name: str, box: Box, points: float, ink: str) -> None:
    """Write the name in the first way that fits: as it is, smaller, or smaller and turned."""
    x, y, width, height = box
    middle = (x + width / 2, y + height / 2)
    ways = [
        (points, width, height, 0),
        (0.85 * points, width, height, 0),
        (0.85 * points, height, width, 90),
    ]
    for size, along, across, turn in ways:
        letters = int((along - 3) / (size * LETTER))
        lines = _wrapped(name, letters, rows=int(across / (1.25 * size)))
        if lines:
            text = "\n".join(map(label, lines))
            ax.text(*middle, text, size=size, color=ink, rotation=turn, ha="center", va="center")
            return


def _draw_key(
    ax: Axes, patches: PatchCollection, colour: str, size: tuple[float, float], points: float
) -> None:
    width, height = size
    box = (0.62 * width, height + 0.6 * points, 0.34 * width, 0.8 * points)
    scale = ax.inset_axes(box, transform=ax.transData)
    ticks = mpl.ticker.MaxNLocator(3, integer=True)
    bar = ax.figure.colorbar(patches, cax=scale, orientation="horizontal", ticks=ticks)
    bar.ax.tick_params(labelsize=points, length=2, pad=1)
    if bar.solids is not None:
        bar.solids.set_rasterized(False)
    caption = f"Area: lines.  Colour: {colour}"
    ax.text(0.6 * width, height + points, caption, size=points, ha="right", va="center")


@styled
def hotspots(
    table: pd.DataFrame | HistorySource,
    *,
    top: int = 120,
    depth: int | None = None,
    components: Components | None = None,
    colour: Literal["commits", "heat"] = "commits",
    ax: Axes | None = None,
) -> Axes:
    """A treemap of the hotspots, grouped by module. A name is written wherever it fits.

    Parameters
    ----------
    table
        From `cochange.hotspots`, or a source or History to make it from.
    top
        The number of files.
    depth, components
        What a module is, as in `cochange.by_component`.
    colour
        The column that the colour shows.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.hotspots(cc.hotspots(history), top=40)
    """
    table = as_table(table, "hotspots", ["path", "lines", colour])
    require_at_least(1, top=top)
    ax = axes_for(ax)
    points = mpl.rcParams["font.size"] * 0.8
    width, height = canvas(ax, below=3.4 * points)
    table = table[table["lines"].fillna(0) > 0].head(top).reset_index(drop=True)
    if table.empty:
        ax.text(width / 2, height / 2, "No file has a known size", ha="center", color=GREY)
        return ax

    modules = pd.Index(component_names(table["path"], depth=depth, components=components))
    tiles: dict[object, Box] = {}
    for module, box in _tiles(table["lines"].groupby(modules).sum(), (0, 0, width, height)):
        inner = _draw_heading(ax, str(module), box, points)
        tiles.update(_tiles(table["lines"][modules == module], inner))
    norm = PowerNorm(0.6, 0, table[colour].max() or 1)
    for row, box in tiles.items():
        name = table.at[row, "path"].rpartition("/")[2]
        is_dark = norm(table.at[row, colour]) > 0.68
        _draw_name(ax, name, box, points, ink="white" if is_dark else INK)
    rectangles = [Rectangle(box[:2], *box[2:]) for box in tiles.values()]
    patches = PatchCollection(rectangles, cmap="OrRd", norm=norm, ec="white", lw=0.6)
    patches.set_array(table[colour][list(tiles)].to_numpy())
    ax.add_collection(patches)
    _draw_key(ax, patches, colour, (width, height), points)
    return ax
