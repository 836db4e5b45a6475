"""Hotspots as a treemap: area is size, and colour is how often a file changes."""

from __future__ import annotations

from collections.abc import Iterator

import matplotlib as mpl
import pandas as pd
import squarify
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from cochange.common.defaults import DEPTH
from cochange.common.errors import require_at_least
from cochange.common.figures.colours import GREY, INK
from cochange.common.figures.paper import LETTER, axes_for, canvas, label, styled
from cochange.reshape.groups import Components, component_names

Box = tuple[float, float, float, float]


def _tiles(sizes: pd.Series, box: Box) -> Iterator[tuple[object, Box]]:
    sizes = sizes.sort_values(ascending=False, kind="stable")
    cells = squarify.squarify(squarify.normalize_sizes(sizes.tolist(), *box[2:]), *box)
    return zip(sizes.index, ((c["x"], c["y"], c["dx"], c["dy"]) for c in cells), strict=True)


def _wrapped(name: str, letters: int, rows: int) -> list[str] | None:
    """The name in lines of ``letters``, broken after punctuation where it can be. None if it does not fit."""
    lines: list[str] = []
    while len(name) > letters > 3:
        cut = max(name.rfind(mark, 2, letters + (mark == ".")) + (mark != ".") for mark in "_-.:")
        if cut < 2 and letters < 16:
            return None
        cut = cut if cut > 1 else letters
        lines, name = [*lines, name[:cut]], name[cut:]
    return [*lines, name] if len(name) <= letters and len(lines) < min(rows, 3) else None


@styled
def hotspots(
    table: pd.DataFrame,
    *,
    top: int = 120,
    depth: int = DEPTH,
    components: Components | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The ``top`` rows of `cochange.hotspots`, grouped by folder. A name is written wherever it fits."""
    require_at_least(1, top=top)
    ax = axes_for(ax)
    points = mpl.rcParams["font.size"] * 0.8
    width, height = canvas(ax, below=3.4 * points)
    table = table[table["lines"].fillna(0) > 0].head(top).reset_index(drop=True)
    if table.empty:
        ax.text(width / 2, height / 2, "No file has a known size", ha="center", color=GREY)
        return ax
    modules = pd.Index(component_names(table["path"], depth=depth, components=components))
    norm = PowerNorm(0.6, 0, table["commits"].max())
    tiles: dict[object, Box] = {}
    for module, (x, y, w, h) in _tiles(
        table["lines"].groupby(modules).sum(), (0, 0, width, height)
    ):
        head = (
            1.5 * points
            if h > 3.5 * points and w > min(len(str(module)), 10) * points * LETTER * 1.2
            else 0
        )
        if head:
            ax.text(
                x + 2,
                y + 0.3 * points,
                label(module, int(w / (points * LETTER * 1.2))),
                size=points,
                weight="bold",
                va="top",
            )
        gap = min(1.5, w / 4, h / 4)
        tiles.update(
            _tiles(
                table["lines"][modules == module],
                (x + gap, y + gap + head, w - 2 * gap, h - 2 * gap - head),
            )
        )
    for row, (x, y, w, h) in tiles.items():
        name = table.at[row, "path"].rpartition("/")[2]
        for size, along, across, turn in [
            (points, w, h, 0),
            (0.85 * points, w, h, 0),
            (0.85 * points, h, w, 90),
        ]:
            if lines := _wrapped(
                name, int((along - 3) / (size * LETTER)), int(across / (1.25 * size))
            ):
                ink = "white" if norm(table.at[row, "commits"]) > 0.68 else INK
                text = "\n".join(map(label, lines))
                ax.text(
                    x + w / 2,
                    y + h / 2,
                    text,
                    size=size,
                    color=ink,
                    rotation=turn,
                    ha="center",
                    va="center",
                )
                break
    patches = PatchCollection(
        [Rectangle(box[:2], *box[2:]) for box in tiles.values()],
        cmap="OrRd",
        norm=norm,
        ec="white",
        lw=0.6,
    )
    patches.set_array(table["commits"][list(tiles)].to_numpy())
    ax.add_collection(patches)
    scale = ax.inset_axes(
        (0.62 * width, height + 0.6 * points, 0.34 * width, 0.8 * points), transform=ax.transData
    )
    bar = ax.figure.colorbar(
        patches, cax=scale, orientation="horizontal", ticks=mpl.ticker.MaxNLocator(3, integer=True)
    )
    bar.ax.tick_params(labelsize=points, length=2, pad=1)
    bar.solids.set_rasterized(False)  # type: ignore[union-attr]
    ax.text(
        0.6 * width,
        height + points,
        "Area: lines.  Colour: commits",
        size=points,
        ha="right",
        va="center",
    )
    return ax
