"""A log's calls under its roofs."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from cochange.common.figures.colours import COLOURS, GREY, INK, MUTED
from cochange.common.figures.labels import fitted
from cochange.common.figures.sheet import SMALL, TINY, Key, Pen, Sheet
from cochange.common.wording import counted
from perfmodel.plot.drawings.parts import (
    GIGA,
    NO_RATES,
    Frame,
    draw_ceiling,
    frame_around,
    roof_lines,
)
from perfmodel.roofline import Roofline
from perfmodel.roofline.descriptions import best_text
from perfmodel.roofline.drawn import main_ceilings
from perfmodel.roofline.workload import PATH, numbered
from perfmodel.units import duration

_NUMBERS = ["seconds", "flops", "bytes", "m", "intensity", "efficiency", "seconds_lost", "one_off"]
_MAX_POINTS = 4000  # beyond this, only every n-th call is drawn
_POINTS_OF_A_RARE_PATH = 200  # a path is not thinned much below this
_NAMED_PATHS = 6
_SPECKS = 0.01  # the briefest shapes that hold this share of the time may be off the scale
_MARKERS = "osD^vP"
_ROOF_COLOURS = (INK, MUTED, GREY)
_ROOF_MARGIN = 1.8  # a path's roof runs on beyond its calls, by this factor in intensity

Keys = list[Key]


def draw_roofline(assessed: pd.DataFrame, roof: Roofline, sheet: Sheet) -> None:
    """See `perfmodel.plot.roofline`."""
    aspect = 1.1 if sheet.is_narrow else 0.62
    # Each selection below copies every column, and text is slow to copy.
    points = assessed[[*_NUMBERS, *PATH]].astype(dict.fromkeys(PATH, "category"))
    points = points[(points["intensity"] > 0) & (points["seconds"] > 0)]
    if points.empty:
        sheet.nothing(aspect, NO_RATES)
        return
    points = points.assign(
        rate=points["flops"].astype(float) / points["seconds"] / GIGA,
        warm_up=points["one_off"],  # loading is drawn like warm-up, and sets no axis either
    )
    in_use = points[["device", "dtype"]].drop_duplicates().astype("str")
    ceilings = main_ceilings(roof).merge(in_use).head(len(_ROOF_COLOURS))

    frame = frame_around(_main_points(points), ceilings["peak_flops"].max())
    sheet.chart(aspect, *frame.axes())
    keys = _draw_ceilings(sheet, frame, ceilings)
    _mark_widest_gap(sheet, frame, points)
    keys += _draw_paths(sheet, frame, points, roof.groups)
    if (points["warm_up"] & points["rate"].between(*frame.y)).any():
        keys.append(("Warm-up call", Pen(GREY, "o", width=1, is_hollow=True)))
    sheet.legend(keys)
    _tell_hidden(sheet, frame, points[~frame.holds(points)], len(assessed) - len(points))


def _main_points(points: pd.DataFrame) -> pd.DataFrame:
    """The recurring calls of the shapes that hold nearly all the time, which set the axes."""
    recurring = points[~points["warm_up"]]
    if recurring.empty:
        return points
    shape, _ = numbered(recurring, ["flops", "bytes"])
    spent = np.bincount(shape, recurring["seconds"])
    briefest_first = np.argsort(spent, kind="stable")
    specks = briefest_first[np.cumsum(spent[briefest_first]) < _SPECKS * spent.sum()]
    return recurring[~np.isin(shape, specks)]


def _draw_ceilings(sheet: Sheet, frame: Frame, ceilings: pd.DataFrame) -> Keys:
    keys = []
    for (_, ceiling), colour in zip(ceilings.iterrows(), _ROOF_COLOURS, strict=False):
        name = f"Best {ceiling['dtype']}"
        if ceilings["device"].nunique() > 1:
            name += f" on {ceiling['device']}"
        if pens := draw_ceiling(sheet, frame, ceiling, colour):
            keys.append((f"{name}: {best_text(ceiling, '≥ ')}", pens[0]))
        if len(ceilings) > 1 and ceiling["peak_flops"] > 0:
            x, y, size = frame.x[1], ceiling["peak_flops"] / GIGA, TINY * sheet.points
            dtype, above = ceiling["dtype"], (0, 0.7 * size)
            sheet.text(x, y, dtype, size=size, colour=colour, align="right", offset=above)
    return keys


def _mark_widest_gap(sheet: Sheet, frame: Frame, points: pd.DataFrame) -> None:
    """If calls of one path and intensity hold most of the loss, draw their way up to the roof."""
    steady = points[~points["warm_up"]]
    if not steady["seconds_lost"].sum() > 0:
        return
    octave = np.round(np.log2(steady["intensity"].to_numpy()))
    lost = steady["seconds_lost"].groupby([numbered(steady, PATH)[0], octave]).transform("sum")
    worst = steady[(lost == lost.max()).to_numpy()]
    factor = 1 / worst["efficiency"].median()
    holds_most = lost.max() > 0.5 * points["seconds_lost"].sum()
    if not (holds_most and 2 < factor < 1e3):
        return
    x, y = worst["intensity"].median(), worst["rate"].median()
    if frame.x[0] <= x <= frame.x[1] and frame.y[0] <= y * factor <= frame.y[1]:
        sheet.arrow(x, worst["rate"].max() * 1.08, y * factor)
        lines = (f"{factor:.1f}× under the roof:", f"{duration(lost.max())} lost")
        size = SMALL * sheet.points
        sheet.text(x, y * factor**0.6, *lines, size=size, align="left", offset=(5, 0))


def _draw_paths(sheet: Sheet, frame: Frame, points: pd.DataFrame, groups: pd.DataFrame) -> Keys:
    """The code paths with most time each get a colour and a roof, and the rest are grey."""
    path = numbered(points, PATH)[0]
    seen = points["rate"].between(*frame.y).to_numpy()
    spent = np.bincount(path, points["seconds"].to_numpy() * seen)
    named = np.argsort(-spent, kind="stable")[: min(_NAMED_PATHS, np.count_nonzero(spent))]
    stride = math.ceil(len(points) / _MAX_POINTS)
    several_dtypes = points["dtype"].nunique() > 1

    keys = []
    for number, colour, marker in zip(named, COLOURS, _MARKERS, strict=False):
        rows, pen = points[path == number], Pen(colour, marker, width=0, opacity=0.6)
        keys.append((_path_name(rows, with_dtype=several_dtypes), pen))
        is_this_path = (groups[PATH] == rows.iloc[0][PATH]).all(axis=1)
        for _, fit in groups[is_this_path].iterrows():
            _draw_path_roof(sheet, rows["intensity"], fit, colour)
        _scatter(sheet, frame, rows, pen, stride)
    others = ~np.isin(path, named) & seen
    if others.any():
        pen = Pen(GREY, ".", width=0, opacity=0.6)
        keys.append((counted(len(np.unique(path[others])), "other path"), pen))
        _scatter(sheet, frame, points[others], pen, stride)
    return keys


def _path_name(rows: pd.DataFrame, *, with_dtype: bool) -> str:
    first = rows.iloc[0]
    name = fitted(str(first["code_path"]), 20)
    if with_dtype:
        name += f", {first['dtype']}"
    if rows["m"].notna().all() and rows["m"].nunique() == 1:
        name += f", m={first['m']}"
    return f"{name} ({duration(rows['seconds'].sum())})"


def _scatter(sheet: Sheet, frame: Frame, rows: pd.DataFrame, pen: Pen, stride: int) -> None:
    """Every ``stride``-th call as a point, which is hollow for a warm-up call."""
    rows = rows.iloc[:: min(stride, math.ceil(len(rows) / _POINTS_OF_A_RARE_PATH))]
    rows = rows.loc[frame.holds(rows), ["intensity", "rate", "warm_up"]]
    hollow = pen._replace(width=0.6, opacity=1, is_hollow=True)
    for some, its_pen in [(rows[~rows["warm_up"]], pen), (rows[rows["warm_up"]], hollow)]:
        sheet.dots(some["intensity"], some["rate"], 1.6 * sheet.points, its_pen)


def _draw_path_roof(sheet: Sheet, intensities: pd.Series, fit: pd.Series, colour: str) -> None:
    """A path's own roof, around its calls.

    A peak that the path never reached is left out. The slope then ends where the calls do, if it
    would otherwise cross the best roof.
    """
    near_the_best = fit["peak_flops_low"] > fit["best_peak_flops"] / _ROOF_MARGIN
    reach = 1.08 if near_the_best and not fit["peak_reached"] else _ROOF_MARGIN
    ends = (intensities.min() / _ROOF_MARGIN, intensities.max() * reach)
    for x, y, _ in roof_lines(ends, fit["bandwidth"], fit["peak_flops"]):
        sheet.line(x, y, Pen(colour, width=0.7))


def _tell_hidden(sheet: Sheet, frame: Frame, outside: pd.DataFrame, without_rate: int) -> None:
    """A call beyond the axes is a small cross on their edge. A corner counts the hidden."""
    marked = outside.head(_MAX_POINTS)
    cross = Pen(MUTED, "x", width=0.6, is_hollow=True)
    sheet.dots(marked["intensity"].clip(*frame.x), marked["rate"].clip(*frame.y), 9, cross)
    hidden = {"off the scale": len(outside), "with no FLOP rate": without_rate}
    text = ", ".join(f"{counted(count, 'call')} {why}" for why, count in hidden.items() if count)
    if text:
        corner, size = (frame.x[1], frame.y[0]), TINY * sheet.points
        inwards = (-size, 1.3 * size)
        sheet.text(*corner, text, size=size, colour=MUTED, align="right", offset=inwards)
