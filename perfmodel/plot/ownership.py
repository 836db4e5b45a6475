"""The roofline, coloured by who owns the code that each call runs through."""

from __future__ import annotations

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path

from cochange.common.figures.colours import COLOURS, GREY, MUTED
from cochange.common.figures.paper import axes_for, label, styled
from cochange.common.wording import counted
from perfmodel.link.statistics.correlation import MEASURES
from perfmodel.link.tables import UNMAPPED, require_link_columns
from perfmodel.logs.reading import Source, read_calls
from perfmodel.plot.axes import (
    GIGA,
    draw_roof,
    frame,
    in_view,
    is_single_column,
    nothing,
    with_caveat,
)
from perfmodel.roofline import Roofline
from perfmodel.roofline.drawn import main_ceilings
from perfmodel.roofline.fitted import roof_for
from perfmodel.units import duration

_ROUTE = ["operator", "implementation", "dtype"]
_PEOPLE_NAMED = 6
_MAX_POINTS = 150
_MAX_ROOFS = 3
_SAME_LEVEL = 1.4  # peaks within this factor share a label
_OTHERS = "Others"
_NOBODY = "Nobody, or unmapped"
_LEGEND_TITLES = {"owner": "Time in files of", "ask": "Who to ask, and the time"}
_PALE = "#DADCE0"


@styled
def ownership_roofline(
    calls: Source,
    links: pd.DataFrame,
    roof: Roofline | None = None,
    *,
    by: str = "owner",
    ax: Axes | None = None,
) -> Axes:
    """The roofline, with a point for each operator and shape: sized by time, coloured by ownership.

    Parameters
    ----------
    calls
        From `read_calls`.
    links
        From `link_owners` for these calls.
    roof
        By default, the one fitted to the calls.
    by
        A column of ``links``. For people (``owner``, ``ask``) a point is a pie of those whose files
        the calls run through. For a measure, such as ``fragmentation``, it is a shade.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    The Axes, in FLOP/byte and GFLOP/s.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> calls = pm.read_calls("example:zendnn")
    >>> links = pm.link_owners(calls, cc.mine("example:zendnn"))
    >>> pm.plot.ownership_roofline(calls, links).get_legend().get_title().get_text()
    'Time in files of'
    """
    require_link_columns(links, by, *_ROUTE)
    calls = read_calls(calls)
    roof = roof_for(calls, roof)
    ax = axes_for(ax, aspect=0.85 if is_single_column() else 0.55)
    every_point = _points(calls, roof)
    if every_point.empty:
        return nothing(ax, "No call has known FLOPs, bytes and time")
    points = every_point.head(_MAX_POINTS)
    sizes = 0.5 + 6 * points["seconds"] / points["seconds"].max()
    points = points.assign(area=mpl.rcParams["font.size"] ** 2 * sizes)
    ceilings = (
        main_ceilings(roof).merge(points[["device", "dtype"]].drop_duplicates()).head(_MAX_ROOFS)
    )

    frame(ax, points, ceilings["peak_flops"].max())
    points = points[in_view(ax, points)]
    _draw_roofs(ax, ceilings)
    if links[by].dtype.kind in "iufb":
        _draw_shades(ax, points, links, by)
    else:
        _draw_pies(ax, points, links, by)
    title = "Area grows with time"
    if hidden := len(every_point) - len(points):
        title += f"; {counted(hidden, 'brief shape')} not shown"
    ax.set_title(title, size="small", color=MUTED)
    return with_caveat(ax, links)


def _points(calls: pd.DataFrame, roof: Roofline) -> pd.DataFrame:
    """The median rate of each operator and shape, the costliest first."""
    calls = roof.assess(calls)
    calls = calls[(calls["intensity"] > 0) & (calls["seconds"] > 0) & ~calls["one_off"]]
    calls = calls.assign(rate=calls["flops"].astype(float) / calls["seconds"] / GIGA)
    points = calls.groupby([*_ROUTE, "device", "code_path", "shape"], as_index=False).agg(
        intensity=("intensity", "median"), rate=("rate", "median"), seconds=("seconds", "sum")
    )
    return points.sort_values("seconds", ascending=False, kind="stable").assign(warm_up=False)


def _draw_roofs(ax: Axes, ceilings: pd.DataFrame) -> None:
    names_by_level: dict[float, list[str]] = {}
    for roof in ceilings.sort_values("peak_flops", ascending=False).itertuples():
        draw_roof(
            ax,
            roof.bandwidth,
            roof.peak_flops,
            bandwidth_reached=roof.bandwidth_reached,
            peak_reached=roof.peak_reached,
        )
        name = label(roof.dtype)
        if not roof.peak_reached:
            name += " (at least)"
        close = [level for level in names_by_level if level < _SAME_LEVEL * roof.peak_flops]
        level = close[0] if close else roof.peak_flops
        names_by_level.setdefault(level, []).append(name)
    for level, names in names_by_level.items():
        ax.annotate(
            ", ".join(names),
            xy=(ax.get_xlim()[1], level / GIGA),
            xytext=(0, 2),
            textcoords="offset points",
            ha="right",
            va="bottom",
            size="small",
        )


def _draw_pies(ax: Axes, points: pd.DataFrame, links: pd.DataFrame, by: str) -> None:
    people, colours = _people_and_colours(points, links, by)
    slices = links.assign(person=people).groupby([*_ROUTE, "person"])["seconds"].sum()
    seen: set[str] = set()
    for _, point in points.iterrows():
        route = tuple(point[_ROUTE])
        parts = slices.loc[route] if route in slices.index else pd.Series({_NOBODY: 1.0})
        _draw_pie(ax, point, parts, colours)
        seen.update(parts.index)

    totals = links.groupby(people)["seconds"].sum()
    handles = []
    for person, colour in colours.items():
        if person in seen:
            text = f"{label(person, 28)} ({duration(totals.get(person, 0))})"
            handles.append(Line2D([], [], ls="", marker="o", color=colour, label=text))
    title = _LEGEND_TITLES.get(by, f"Time by {label(by)}")
    ax.legend(
        handles=handles, title=title, loc="lower right", alignment="left", title_fontsize="small"
    )


def _people_and_colours(
    points: pd.DataFrame, links: pd.DataFrame, by: str
) -> tuple[pd.Series, dict[str, str]]:
    """Each link's person, and a colour for each. Only those with most time keep their names."""
    people = links[by].where(links["path"] != UNMAPPED)
    is_drawn = links.set_index(_ROUTE).index.isin(points.set_index(_ROUTE).index)
    spent = links["seconds"].where(is_drawn).groupby(people).sum()
    spent = spent.sort_values(ascending=False, kind="stable")
    named = spent.index[spent > 0][:_PEOPLE_NAMED]
    colours = dict(zip(named, COLOURS, strict=False))
    people = people.where(people.isin(named) | people.isna(), _OTHERS).fillna(_NOBODY)
    return people, colours | {_OTHERS: GREY, _NOBODY: _PALE}


def _draw_pie(ax: Axes, point: pd.Series, parts: pd.Series, colours: dict[str, str]) -> None:
    # A marker is scaled to its own extent, so each wedge carries two corners of the whole pie.
    corners = Path([(-1, -1), (1, 1)], [Path.MOVETO, Path.MOVETO])
    angles = 90 + 360 * np.cumsum([0, *parts / parts.sum()])
    for person, start, end in zip(parts.index, angles, angles[1:], strict=False):
        wedge = Path.wedge(start, end) if len(parts) > 1 else Path.unit_circle()
        ax.scatter(
            point["intensity"],
            point["rate"],
            s=point["area"],
            c=colours[person],
            marker=Path.make_compound_path(wedge, corners),
            lw=0.4,
            ec="white",
            zorder=3,
        )


def _draw_shades(ax: Axes, points: pd.DataFrame, links: pd.DataFrame, by: str) -> None:
    """Shade each point by the mean measure of its files, weighted by their time."""
    known = links[links[by].notna()]
    known = known.assign(weighted=known[by].astype(float) * known["seconds"])
    sums = known.groupby(_ROUTE)[["weighted", "seconds"]].sum()
    means = (sums["weighted"] / sums["seconds"]).rename("value")
    values = points.join(means, on=_ROUTE)["value"]
    is_share = bool(values.dropna().between(0, 1).all())
    shades = ax.scatter(
        points["intensity"],
        points["rate"],
        s=points["area"],
        c=values,
        cmap=mpl.colormaps["viridis"].with_extremes(bad=_PALE),
        norm=mpl.colors.Normalize(0, 1 if is_share else None),
        plotnonfinite=True,
        lw=0.4,
        ec="white",
        zorder=3,
    )
    ax.figure.colorbar(shades, ax=ax, label=label(MEASURES.get(by, by).capitalize()), fraction=0.05)
