"""Hotspots as a treemap: area is size, and colour is how often a file changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
import squarify

from cochange.common.escaping import printable
from cochange.common.figures.colours import INK, REDS, shade
from cochange.common.figures.labels import breadth, fitted, letters_within
from cochange.common.figures.sheet import Box, Sheet, round_numbers
from cochange.reshape.components import Components, component_names

TILES_DRAWN = 120
_GAMMA = 0.6  # darkness rises quickly at first, since most files are far cooler than the hottest
_SHADES_IN_KEY = 64
_BOLD = 1.15  # how much wider bold text is
_ASPECT = 0.62


def _tiles(sizes: Mapping[Any, float], box: Box) -> Iterator[tuple[Any, Box]]:
    largest_first = sorted(sizes, key=lambda name: -sizes[name])
    areas = [sizes[name] for name in largest_first]
    cells = squarify.squarify(squarify.normalize_sizes(areas, *box[2:]), *box)
    return zip(largest_first, ((c["x"], c["y"], c["dx"], c["dy"]) for c in cells), strict=True)


def _last_break(name: str, letters: int) -> int:
    """The last place to break a line of ``letters``: before a dot or after ``_-:``. 0 if none."""
    before_a_dot = name.rfind(".", 2, letters + 1)
    after_a_mark = max(name.rfind(mark, 2, letters) for mark in "_-:") + 1
    return max(before_a_dot, after_a_mark)


def _wrapped(name: str, room: float, rows: int) -> list[str] | None:
    """The name in lines as wide as ``room``, or None if it does not fit."""
    lines: list[str] = []
    while len(name) > (letters := letters_within(name, room)) > 3:
        cut = _last_break(name, letters)
        if not cut and room < 9:  # short lines that break inside a word cannot be read
            return None
        cut = cut or letters
        lines.append(name[:cut])
        name = name[cut:]
    if len(name) > letters or len(lines) >= min(rows, 3):
        return None
    return [*lines, name]


def _draw_heading(sheet: Sheet, module: str, box: Box, points: float) -> Box:
    """Write the module's name if there is room, and return the box that is left for its files."""
    x, y, width, height = box
    head = 0.0
    room = (width - 5) / (points * _BOLD)
    if height > 3.5 * points and room > breadth(module[-10:]):
        head = 1.5 * points
        name = fitted(module, room)
        sheet.text(x + 2, y + 0.8 * points, name, size=points, align="left", is_bold=True)
    gap = min(1.5, width / 4, height / 4)
    return x + gap, y + gap + head, width - 2 * gap, height - 2 * gap - head


def _draw_name(sheet: Sheet, name: str, box: Box, points: float, ink: str) -> None:
    """Write the name in the first way that fits: as it is, smaller, or smaller and turned."""
    x, y, width, height = box
    middle = (x + width / 2, y + height / 2)
    ways = [
        (points, width, height, False),
        (0.85 * points, width, height, False),
        (0.85 * points, height, width, True),
    ]
    for size, along, across, is_turned in ways:
        lines = _wrapped(printable(name), (along - 3) / size, rows=int(across / (1.25 * size)))
        if lines:
            sheet.text(*middle, *lines, size=size, colour=ink, is_turned=is_turned)
            return


def _draw_key(
    sheet: Sheet, column: str, most: float, size: tuple[float, float], points: float
) -> None:
    width, height = size
    left, length, top = 0.62 * width, 0.34 * width, height + 0.6 * points
    parts = [step / _SHADES_IN_KEY for step in range(_SHADES_IN_KEY)]
    # Each shade runs on to the end, so that no seam shows between two.
    bands = [(left + length * part, top, length * (1 - part), 0.8 * points) for part in parts]
    sheet.boxes(bands, [shade(REDS, part) for part in parts], gap=0)
    for value in round_numbers(most, 3):
        if most < 2 or value.is_integer():
            x = left + length * (value / most) ** _GAMMA
            sheet.boxes([(x - 0.3, top + 0.8 * points, 0.6, 2)], [INK], gap=0)
            sheet.text(x, top + 1.8 * points, f"{value:g}", size=points)
    caption = f"Area: lines.  Colour: {column}"
    sheet.text(0.6 * width, height + points, caption, size=points, align="right")


def draw_hotspots(
    sheet: Sheet,
    table: pd.DataFrame,
    *,
    top: int = TILES_DRAWN,
    depth: int | None,
    components: Components | None,
    colour: str,
) -> None:
    """See `cochange.plot.hotspots`."""
    points = sheet.points * 0.8
    table = table[table["lines"].fillna(0) > 0].head(top).reset_index(drop=True)
    if table.empty:
        sheet.nothing(_ASPECT, "No file has a known size")
        return

    width, height = sheet.canvas(_ASPECT, below=3.4 * points)
    modules = pd.Index(component_names(table["path"], depth=depth, components=components))
    tiles: dict[int, Box] = {}
    members = table.groupby(modules).indices
    lines = table["lines"].to_numpy(float)
    totals = {module: lines[rows].sum() for module, rows in members.items()}
    for module, box in _tiles(totals, (0, 0, width, height)):
        inner = _draw_heading(sheet, str(module), box, points)
        tiles.update(_tiles({row: lines[row] for row in members[module]}, inner))
    most = float(table[colour].max() or 1)
    paths, darkness = table["path"].tolist(), (table[colour].to_numpy(float) / most) ** _GAMMA
    sheet.boxes(list(tiles.values()), [shade(REDS, darkness[row]) for row in tiles], gap=0.6)
    for row, box in tiles.items():
        ink = "white" if darkness[row] > 0.68 else INK
        _draw_name(sheet, paths[row].rpartition("/")[2], box, points, ink)
    _draw_key(sheet, colour, most, (width, height), points)
