"""The roofline, coloured by who owns the code that each call runs through."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from cochange.common.figures.colours import COLOURS, GREY
from cochange.common.figures.labels import fitted
from cochange.common.figures.sheet import SMALL, Pen, Sheet
from cochange.common.wording import counted
from perfmodel.link.tables import UNMAPPED
from perfmodel.plot.drawings.parts import (
    GIGA,
    NO_RATES,
    Frame,
    caveat_lines,
    draw_ceiling,
    frame_around,
)
from perfmodel.roofline import Roofline
from perfmodel.roofline.drawn import main_ceilings
from perfmodel.units import duration

ROUTE = ["operator", "implementation", "dtype"]
_PEOPLE_NAMED = 6
_MAX_POINTS = 150
_MAX_ROOFS = 3
_SAME_LEVEL = 1.4  # peaks within this factor share a label
_OTHERS = "Others"
_NOBODY = "Nobody, or unmapped"
_LEGEND_TITLES = {"owner": "Time in files of", "ask": "Who to ask, and the time"}
PALE = "#DADCE0"


def draw_ownership(
    assessed: pd.DataFrame,
    links: pd.DataFrame,
    roof: Roofline,
    sheet: Sheet,
    *,
    by: str,
    draw_points: Callable[[pd.DataFrame], None] | None = None,
) -> None:
    """See `perfmodel.plot.ownership_roofline`. Without ``draw_points``, they are pies."""
    aspect = 0.85 if sheet.is_narrow else 0.55
    every_point = _points(assessed)
    if every_point.empty:
        sheet.nothing(aspect, NO_RATES)
        return
    points = every_point.head(_MAX_POINTS)
    sizes = 0.5 + 6 * points["seconds"] / points["seconds"].max()
    points = points.assign(area=sheet.points**2 * sizes)
    ceilings = (
        main_ceilings(roof).merge(points[["device", "dtype"]].drop_duplicates()).head(_MAX_ROOFS)
    )

    frame = frame_around(points, ceilings["peak_flops"].max())
    points = points[frame.holds(points)]
    title = "Area grows with time"
    if hidden := len(every_point) - len(points):
        title += f"; {counted(hidden, 'brief shape')} not shown"
    sheet.chart(aspect, *frame.axes(), title=title)
    _draw_roofs(sheet, frame, ceilings)
    if draw_points:
        draw_points(points)
    else:
        _draw_pies(sheet, points, links, by)
    sheet.footnote(caveat_lines(links, sheet))


def _points(calls: pd.DataFrame) -> pd.DataFrame:
    """The median rate of each operator and shape, the costliest first."""
    keys = [*ROUTE, "device", "code_path", "shape"]
    is_drawn = (calls["intensity"] > 0) & (calls["seconds"] > 0) & ~calls["one_off"]
    calls = calls[[*keys, "intensity", "flops", "seconds"]][is_drawn]
    calls = calls.assign(rate=calls["flops"].astype(float) / calls["seconds"] / GIGA)
    points = calls.groupby(keys, as_index=False).agg(
        intensity=("intensity", "median"), rate=("rate", "median"), seconds=("seconds", "sum")
    )
    return points.sort_values("seconds", ascending=False, kind="stable").assign(warm_up=False)


def _draw_roofs(sheet: Sheet, frame: Frame, ceilings: pd.DataFrame) -> None:
    names_by_level: dict[float, list[str]] = {}
    for _, roof in ceilings.sort_values("peak_flops", ascending=False).iterrows():
        draw_ceiling(sheet, frame, roof)
        if (peak := roof["peak_flops"]) > 0:
            name = roof["dtype"] + ("" if roof["peak_reached"] else " (at least)")
            close = [level for level in names_by_level if level < _SAME_LEVEL * peak]
            names_by_level.setdefault(close[0] if close else peak, []).append(name)
    size = SMALL * sheet.points
    for level, names in names_by_level.items():
        x, y, above = frame.x[1], level / GIGA, (0, 2 + 0.6 * size)
        sheet.text(x, y, ", ".join(names), size=size, align="right", offset=above)


def _draw_pies(sheet: Sheet, points: pd.DataFrame, links: pd.DataFrame, by: str) -> None:
    people, colours = _people_and_colours(points, links, by)
    slices = links.assign(person=people).groupby([*ROUTE, "person"])["seconds"].sum()
    seen: set[str] = set()
    for _, point in points.iterrows():
        route = tuple(point[ROUTE])
        parts = slices.loc[route] if route in slices.index else pd.Series({_NOBODY: 1.0})
        shares = [(part / parts.sum(), colours[person]) for person, part in parts.items() if part]
        sheet.pie(point["intensity"], point["rate"], point["area"], shares)
        seen.update(parts.index)

    totals = links.groupby(people)["seconds"].sum()
    keys = [
        (
            f"{fitted(str(person), 16)} ({duration(totals.get(person, 0))})",
            Pen(colour, "o", width=0),
        )
        for person, colour in colours.items()
        if person in seen
    ]
    sheet.legend(keys, inside=_LEGEND_TITLES.get(by, f"Time by {by}"))


def _people_and_colours(
    points: pd.DataFrame, links: pd.DataFrame, by: str
) -> tuple[pd.Series, dict[str, str]]:
    """Each link's person, and a colour for each. Only those with most time keep their names."""
    people = links[by].where(links["path"] != UNMAPPED)
    is_drawn = links.set_index(ROUTE).index.isin(points.set_index(ROUTE).index)
    spent = links["seconds"].where(is_drawn).groupby(people).sum()
    spent = spent.sort_values(ascending=False, kind="stable")
    named = spent.index[spent > 0][:_PEOPLE_NAMED]
    colours = dict(zip(named, COLOURS, strict=False))
    people = people.where(people.isin(named) | people.isna(), _OTHERS).fillna(_NOBODY)
    return people, colours | {_OTHERS: GREY, _NOBODY: PALE}
