"""Performance drawn over ownership: the roofline by owner, and the test of whether the two go together."""

from __future__ import annotations

import textwrap

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, NullFormatter

from cochange.common.errors import CochangeError, counted
from cochange.common.figures.colours import COLOURS, GREY, INK, MUTED
from cochange.common.figures.paper import axes_for, label, styled
from perfmodel.link.statistics.correlation import MEASURES, MIN_UNITS, Correlation
from perfmodel.link.tables import UNMAPPED
from perfmodel.logs.reading import read_calls
from perfmodel.plot.rooflines import draw_roof, frame, nothing
from perfmodel.roofline import Roofline, fit_roofline
from perfmodel.units import duration

_ROUTE = ["operator", "implementation", "dtype"]
_PEOPLE_NAMED = 6
_MAX_POINTS = 150
_OTHERS, _NOBODY = "Others", "Nobody, or unmapped"
_PALE = "#DADCE0"


def caveat_of(table: pd.DataFrame) -> str:
    """The note of the map behind this table, wrapped to stand under a figure, so that the two cannot be parted."""
    width = int(mpl.rcParams["figure.figsize"][0] * 110 / mpl.rcParams["font.size"])
    return "\n".join(map(label, textwrap.wrap(table.attrs.get("caveat", ""), width, max_lines=4)))


def _with_caveat(ax: Axes, table: pd.DataFrame) -> Axes:
    if text := caveat_of(table):
        below = ("figure fraction", ax.xaxis.label)
        ax.annotate(
            text, (0.01, 0), (0, -4), below, "offset points", va="top", size="small", color=MUTED
        )
    return ax


def _points(calls: pd.DataFrame, roof: Roofline) -> pd.DataFrame:
    """The median rate of each operator and shape, the costliest first."""
    calls = roof.assess(calls)
    calls = calls[(calls["intensity"] > 0) & (calls["seconds"] > 0) & ~calls["warm_up"]]
    calls = calls.assign(rate=calls["flops"].astype(float) / calls["seconds"] / 1e9)
    points = calls.groupby([*_ROUTE, "device", "code_path", "shape"], as_index=False).agg(
        intensity=("intensity", "median"), rate=("rate", "median"), seconds=("seconds", "sum")
    )
    return points.sort_values("seconds", ascending=False, kind="stable").assign(warm_up=False)


def _draw_roofs(ax: Axes, ceilings: pd.DataFrame) -> None:
    names: dict[float, list[str]] = {}  # roofs that nearly coincide share a label
    for roof in ceilings.sort_values("peak_flops", ascending=False).itertuples():
        reached = {"bandwidth_reached": roof.bandwidth_reached, "peak_reached": roof.peak_reached}
        draw_roof(ax, roof.bandwidth, roof.peak_flops, **reached)
        level = next((peak for peak in names if peak < 1.4 * roof.peak_flops), roof.peak_flops)
        names.setdefault(level, []).append(
            label(roof.dtype) + " (at least)" * (not roof.peak_reached)
        )
    for peak, texts in names.items():
        place = (ax.get_xlim()[1], peak / 1e9)
        ax.annotate(
            ", ".join(texts),
            place,
            (0, 2),
            textcoords="offset points",
            ha="right",
            va="bottom",
            size="small",
        )


def _draw_pies(ax: Axes, points: pd.DataFrame, links: pd.DataFrame, by: str) -> None:
    people = links[by].where(links["path"] != UNMAPPED)
    drawn = (
        links[_ROUTE].merge(points[_ROUTE].drop_duplicates(), how="left", indicator=True)["_merge"]
        == "both"
    )
    spent = (
        links["seconds"]
        .where(drawn.to_numpy())
        .groupby(people)
        .sum()
        .sort_values(ascending=False, kind="stable")
    )
    colours = dict(zip(spent.index[spent > 0][:_PEOPLE_NAMED], COLOURS, strict=False))
    people = people.where(people.isin(list(colours)) | people.isna(), _OTHERS).fillna(_NOBODY)
    colours |= {_OTHERS: GREY, _NOBODY: _PALE}
    slices = links.assign(person=people).groupby([*_ROUTE, "person"])["seconds"].sum()
    seen = set()
    for point in points.itertuples():
        key = (point.operator, point.implementation, point.dtype)
        parts = slices.loc[key] if key in slices.index else pd.Series({_NOBODY: 1.0})
        edges = 90 + 360 * np.cumsum([0, *parts / parts.sum()])
        for person, start, end in zip(parts.index, edges, edges[1:], strict=False):
            wedge = Path.wedge(start, end) if len(parts) > 1 else Path.unit_circle()
            corners = Path(
                [(-1, -1), (1, 1)], [Path.MOVETO] * 2
            )  # markers are scaled to their extent
            marker = Path.make_compound_path(wedge, corners)
            ax.scatter(
                point.intensity,
                point.rate,
                point.area,
                colours[person],
                marker=marker,
                lw=0.4,
                ec="white",
                zorder=3,
            )
            seen.add(person)
    totals = links.groupby(people)["seconds"].sum()
    handles = [
        Line2D(
            [],
            [],
            ls="",
            marker="o",
            color=colour,
            label=f"{label(person, 28)} ({duration(totals.get(person, 0))})",
        )
        for person, colour in colours.items()
        if person in seen
    ]
    title = "Time in files of" if by == "owner" else f"Time by {label(by)}"
    ax.legend(
        handles=handles, title=title, loc="lower right", alignment="left", title_fontsize="small"
    )


def _draw_shades(ax: Axes, points: pd.DataFrame, links: pd.DataFrame, by: str) -> None:
    known = links[links[by].notna()]
    sums = (
        known.assign(value=known[by].astype(float) * known["seconds"])
        .groupby(_ROUTE)[["value", "seconds"]]
        .sum()
    )
    values = points.join((sums["value"] / sums["seconds"]).rename("value"), on=_ROUTE)["value"]
    is_share = bool(values.dropna().between(0, 1).all())
    shades = ax.scatter(
        points["intensity"],
        points["rate"],
        points["area"],
        values,
        cmap=mpl.colormaps["viridis"].with_extremes(bad=_PALE),
        norm=mpl.colors.Normalize(0, 1 if is_share else None),
        plotnonfinite=True,
        lw=0.4,
        ec="white",
        zorder=3,
    )
    ax.figure.colorbar(shades, ax=ax, label=label(MEASURES.get(by, by).capitalize()), fraction=0.05)


@styled
def ownership_roofline(
    calls: pd.DataFrame,
    links: pd.DataFrame,
    roof: Roofline | None = None,
    *,
    by: str = "owner",
    ax: Axes | None = None,
) -> Axes:
    """The roofline, with one point for each operator and shape, sized by its time and coloured by ownership.

    ``by`` is a column of ``links``. For people (``owner``, ``ask``) a point is a pie of those whose files the calls run
    through. For a measure, such as ``fragmentation``, it is a shade.
    """
    if absent := [name for name in (by, *_ROUTE) if name not in links]:
        raise CochangeError(
            f"links has no column {absent[0]!r}. Give what link_owners returns for a timing log."
        )
    calls = read_calls(calls)
    roof = roof or fit_roofline(calls, resamples=0)
    ax = axes_for(ax, aspect=0.85 if mpl.rcParams["figure.figsize"][0] < 4 else 0.55)
    every = _points(calls, roof)
    if every.empty:
        return nothing(ax, "No call has known FLOPs, bytes and time")
    points = every.head(_MAX_POINTS)
    points = points.assign(
        area=mpl.rcParams["font.size"] ** 2
        * (0.5 + 6 * points["seconds"] / points["seconds"].max())
    )
    ceilings = roof.ceilings.merge(points[["device", "dtype"]].drop_duplicates()).head(3)
    frame(ax, points, ceilings["peak_flops"].max())
    points = points[
        points["rate"].between(*ax.get_ylim()) & points["intensity"].between(*ax.get_xlim())
    ]
    hidden = len(every) - len(points)
    _draw_roofs(ax, ceilings)
    (_draw_shades if links[by].dtype.kind in "iufb" else _draw_pies)(ax, points, links, by)
    title = "Area grows with time" + f"; {counted(hidden, 'brief shape')} not shown" * bool(hidden)
    ax.set_title(title, size="small", color=MUTED)
    return _with_caveat(ax, links)


def _describe_units(ax: Axes, result: Correlation) -> None:
    units = result.units.sort_values(result.outcome, ascending=False, kind="stable")
    shown = [name for name in (result.outcome, "owner_share") if name in units]
    for at, name in enumerate(shown):
        words = label(MEASURES.get(name, name).replace("_", " ").capitalize())
        bars = ax.barh(
            np.arange(len(units)) + 0.38 * (at - 0.5),
            units[name],
            0.38,
            color=COLOURS[at],
            label=words,
        )
        ax.bar_label(bars, fmt="%.2f", padding=2, size="x-small")
    files = [text.split(", ") for text in units["files"]]
    names = [
        label(one.rpartition("/")[2], 22) + f" +{len(more)}" * bool(more) for one, *more in files
    ]
    ax.set_yticks(range(len(units)), names)
    ax.set(ylim=(len(units) - 0.5, -0.5), xlabel=f"Ratio (not tested: under {MIN_UNITS} groups)")
    ax.margins(x=0.12)
    ax.tick_params(axis="y", length=0)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, handlelength=1)


def _draw_units(ax: Axes, result: Correlation, measure: str) -> None:
    units = result.units[result.units[result.outcome] > 0]
    dots = ax.scatter(
        units[measure],
        units[result.outcome],
        2.5 * mpl.rcParams["font.size"],
        units["lines"].clip(lower=1),
        norm="log",
        cmap="viridis",
        lw=0,
    )
    ax.figure.colorbar(dots, ax=ax, label="File size (lines)", fraction=0.05)
    ax.set(yscale="log", xlabel=label(MEASURES.get(measure, measure).capitalize()))
    ax.set_ylabel(label(result.outcome.replace("_", " ").capitalize()) + " (ratio)")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.grid(True)


@styled
def correlation(result: Correlation, *, measure: str | None = None, ax: Axes | None = None) -> Axes:
    """Rank correlations with their 95% intervals, raw and controlled; or the units against one ``measure``.

    If there were too few units to test, it shows each one's efficiency and ownership.
    """
    if measure is not None and measure not in result.units.select_dtypes("number"):
        raise CochangeError(
            f"There is no measure {measure!r}. Try {', '.join(result.units.columns[3:])}."
        )
    ax = axes_for(ax, aspect=0.7 if mpl.rcParams["figure.figsize"][0] < 4 else 0.42)
    if measure is not None and (result.units[result.outcome] > 0).any():
        _draw_units(ax, result, measure)
        return _with_caveat(ax, result.units)
    if result.units.empty:
        ax.set_axis_off()
        return nothing(ax, "No mapped operator has a known efficiency")
    if result.tests.empty:
        _describe_units(ax, result)
        return _with_caveat(ax, result.units)
    measures = list(dict.fromkeys(result.tests["measure"]))
    for controlled, shift, colour, name in [
        (False, -0.15, GREY, "Raw"),
        (True, 0.15, COLOURS[0], "Size and churn fixed"),
    ]:
        rows = result.tests[result.tests["controlled"] == controlled]
        y = np.arange(len(rows)) + shift
        ax.hlines(y, rows["low"], rows["high"], color=colour, lw=1.3, label=name)
        ax.scatter(
            rows["rho"], y, 22, np.where(rows["significant"], colour, "white"), ec=colour, zorder=3
        )
    filled = Line2D([], [], ls="", marker="o", ms=4, color=INK, label="q < 0.05")
    handles = [*ax.get_legend_handles_labels()[0], filled]
    ax.legend(
        handles=handles,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        borderaxespad=0,
        handlelength=1.2,
        columnspacing=1,
    )
    ax.axvline(0, color=INK, lw=0.6)
    ax.set_yticks(
        range(len(measures)), [label(MEASURES.get(name, name).capitalize()) for name in measures]
    )
    outcome = label(result.outcome.replace("_", " "))
    ax.set(
        xlim=(-1, 1),
        ylim=(len(measures) - 0.5, -0.5),
        xlabel=f"Spearman's ρ with {outcome} (n = {len(result.units)})",
    )
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x")
    return _with_caveat(ax, result.units)
