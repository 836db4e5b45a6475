"""A log's calls under its roofs, and its findings as bars."""

from __future__ import annotations

import math
import textwrap

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from cochange.common.arguments import has_columns
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.figures.colours import COLOURS, GREY, INK, MUTED
from cochange.common.figures.paper import axes_for, label, styled
from cochange.common.wording import counted
from perfmodel.logs.reading import Source, read_calls
from perfmodel.plot.axes import (
    GIGA,
    draw_roof,
    frame,
    in_view,
    is_narrow,
    is_single_column,
    nothing,
)
from perfmodel.roofline import Roofline
from perfmodel.roofline.descriptions import best_text
from perfmodel.roofline.drawn import main_ceilings
from perfmodel.roofline.fitted import roof_for
from perfmodel.roofline.workload import PATH, numbered
from perfmodel.units import duration

_MAX_POINTS = 4000  # beyond this, only every n-th call is drawn
_POINTS_OF_A_RARE_PATH = 200  # a path is not thinned much below this
_NAMED_PATHS = 6
_SPECKS = 0.01  # the briefest shapes that hold this share of the time may be off the scale
_MARKERS = "osD^vP"
_ROOF_COLOURS = (INK, MUTED, GREY)
_ROOF_MARGIN = 1.8  # a path's roof runs on beyond its calls, by this factor in intensity
_ONE_OFF = "Once: "


@styled
def roofline(calls: Source, roof: Roofline | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot each call's rate against its intensity, by code path.

    The dark roof is the best that the log shows attainable, dashed where that is only a lower
    bound. The thin ones are what each path typically achieves. Hollow points are paid once, and a
    cross on the edge is a call beyond the axes.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads.
    roof
        From `fit_roofline`. By default it is fitted to ``calls``.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        GFLOP/s against FLOPs for each byte.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.plot.roofline("example:zendnn").get_xscale()
    'log'
    """
    calls = read_calls(calls)
    roof = roof_for(calls, roof)
    ax = axes_for(ax, aspect=1.1 if is_single_column() else 0.62)
    points = roof.assess(calls)
    points = points[(points["intensity"] > 0) & (points["seconds"] > 0)]
    if points.empty:
        return nothing(ax, "No call has known FLOPs, bytes and time")
    points = points.assign(
        rate=points["flops"].astype(float) / points["seconds"] / GIGA,
        warm_up=points["one_off"],  # loading is drawn like warm-up, and sets no axis either
    )
    in_use = points[["device", "dtype"]].drop_duplicates().astype("str")
    ceilings = main_ceilings(roof).merge(in_use).head(len(_ROOF_COLOURS))

    frame(ax, _main_points(points), ceilings["peak_flops"].max())
    _draw_ceilings(ax, ceilings)
    _mark_widest_gap(ax, points)
    _draw_paths(ax, points, roof.groups)
    _mark_off_scale(ax, points)
    _legend_below(ax, points)
    _tell_hidden(ax, points, without_rate=len(calls) - len(points))
    return ax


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


def _mark_off_scale(ax: Axes, points: pd.DataFrame) -> None:
    """A call beyond the axes is a small cross on their edge."""
    outside = points[~in_view(ax, points)].head(_MAX_POINTS)
    x = outside["intensity"].clip(*ax.get_xlim())
    y = outside["rate"].clip(*ax.get_ylim())
    ax.plot(x, y, "x", color=MUTED, markersize=3, markeredgewidth=0.6, clip_on=False)


def _draw_ceilings(ax: Axes, ceilings: pd.DataFrame) -> None:
    for (_, ceiling), colour in zip(ceilings.iterrows(), _ROOF_COLOURS, strict=False):
        name = f"Best {ceiling['dtype']}"
        if ceilings["device"].nunique() > 1:
            name += f" on {ceiling['device']}"
        draw_roof(
            ax,
            ceiling["bandwidth"],
            ceiling["peak_flops"],
            colour=colour,
            label=label(f"{name}: {best_text(ceiling, '≥ ')}"),
            bandwidth_reached=ceiling["bandwidth_reached"],
            peak_reached=ceiling["peak_reached"],
        )
        if len(ceilings) > 1 and ceiling["peak_flops"] > 0:
            x, y = ax.get_xlim()[1], ceiling["peak_flops"] / GIGA
            text = label(ceiling["dtype"])
            ax.text(x, y, text, ha="right", va="bottom", color=colour, size="x-small")


def _mark_widest_gap(ax: Axes, points: pd.DataFrame) -> None:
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
    arrow = {"arrowstyle": "->", "color": INK, "lw": 0.7, "shrinkA": 0}
    ax.annotate("", xy=(x, y * factor), xytext=(x, worst["rate"].max() * 1.08), arrowprops=arrow)
    ax.annotate(
        f"{factor:.1f}× under the roof:\n{duration(lost.max())} lost",
        xy=(x, y * factor**0.6),
        xytext=(5, 0),
        textcoords="offset points",
        va="center",
        size="small",
    )


def _draw_paths(ax: Axes, points: pd.DataFrame, groups: pd.DataFrame) -> None:
    """The code paths with most time each get a colour and a roof, and the rest are grey."""
    path = numbered(points, PATH)[0]
    seen = points["rate"].between(*ax.get_ylim()).to_numpy()
    spent = np.bincount(path, points["seconds"].to_numpy() * seen)
    named = np.argsort(-spent, kind="stable")[: min(_NAMED_PATHS, np.count_nonzero(spent))]
    stride = math.ceil(len(points) / _MAX_POINTS)
    several_dtypes = points["dtype"].nunique() > 1

    for number, colour, marker in zip(named, COLOURS, _MARKERS, strict=False):
        rows = points[path == number]
        name = _path_name(rows, with_dtype=several_dtypes)
        _scatter(ax, rows, name, colour=colour, marker=marker, stride=stride)
        is_this_path = (groups[PATH] == rows.iloc[0][PATH]).all(axis=1)
        for _, fit in groups[is_this_path].iterrows():
            _draw_path_roof(ax, rows["intensity"], fit, colour)
    others = ~np.isin(path, named) & seen
    if others.any():
        name = counted(len(np.unique(path[others])), "other path")
        _scatter(ax, points[others], name, colour=GREY, marker=".", stride=stride)


def _path_name(rows: pd.DataFrame, *, with_dtype: bool) -> str:
    first = rows.iloc[0]
    name = label(first["code_path"], 36)
    if with_dtype:
        name += label(f", {first['dtype']}")
    if rows["m"].notna().all() and rows["m"].nunique() == 1:
        name += f", m={first['m']}"
    return f"{name} ({duration(rows['seconds'].sum())})"


def _scatter(
    ax: Axes, rows: pd.DataFrame, name: str, *, colour: str, marker: str, stride: int
) -> None:
    """Every ``stride``-th call as a point, which is hollow for a warm-up call."""
    rows = rows.iloc[:: min(stride, math.ceil(len(rows) / _POINTS_OF_A_RARE_PATH))]
    steady, cold = rows[~rows["warm_up"]], rows[rows["warm_up"]]
    look = {"s": 1.6 * mpl.rcParams["font.size"], "marker": marker, "zorder": 3}
    ax.scatter(steady["intensity"], steady["rate"], c=colour, alpha=0.6, lw=0, label=name, **look)
    ax.scatter(cold["intensity"], cold["rate"], c="none", edgecolors=colour, lw=0.6, **look)


def _draw_path_roof(ax: Axes, intensities: pd.Series, fit: pd.Series, colour: str) -> None:
    """A path's own roof, around its calls.

    A peak that the path never reached is left out. The slope then ends where the calls do, if it
    would otherwise cross the best roof.
    """
    near_the_best = fit["peak_flops_low"] > fit["best_peak_flops"] / _ROOF_MARGIN
    reach = 1.08 if near_the_best and not fit["peak_reached"] else _ROOF_MARGIN
    limits = ax.get_xlim()
    ax.set_xlim(intensities.min() / _ROOF_MARGIN, intensities.max() * reach)
    draw_roof(ax, fit["bandwidth"], fit["peak_flops"], colour=colour, width=0.7)
    ax.set_xlim(limits)


def _legend_below(ax: Axes, points: pd.DataFrame) -> None:
    handles = ax.get_legend_handles_labels()[0]
    if (points["warm_up"] & points["rate"].between(*ax.get_ylim())).any():
        hollow = Line2D([], [], ls="", marker="o", ms=4, mfc="none", mec=GREY, label="Warm-up call")
        handles.append(hollow)
    figure = ax.get_figure(root=True)
    assert figure is not None
    inches_below = 4.1 * mpl.rcParams["font.size"] / 72
    ax.legend(
        handles=handles,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -inches_below, figure.dpi_scale_trans),
        ncols=1 if is_narrow(ax) else 2,
        borderaxespad=0,
        borderpad=0,
    )


def _tell_hidden(ax: Axes, points: pd.DataFrame, *, without_rate: int) -> None:
    """Count in a corner the calls that are not drawn."""
    hidden = {
        "off the scale": int((~in_view(ax, points)).sum()),
        "with no FLOP rate": without_rate,
    }
    text = ", ".join(f"{counted(count, 'call')} {why}" for why, count in hidden.items() if count)
    if text:
        ax.text(
            x=0.99,
            y=0.015,
            s=text,
            ha="right",
            va="bottom",
            color=MUTED,
            size="x-small",
            transform=ax.transAxes,
        )


@styled
def losses(findings: pd.DataFrame, *, top: int = 8, ax: Axes | None = None) -> Axes:
    """Plot findings as bars of lost time. Those that are paid once are marked so.

    The first findings of the table have the colours that the report's roofline gives them.

    Parameters
    ----------
    findings
        A table from `find_losses`.
    top
        How many of the largest get a bar each. The rest share one, and those paid once another.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Time in the unit that the axis names.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.plot.losses(pm.find_losses("example:zendnn")).get_xlabel()
    'Time lost (ms)'
    """
    require_at_least(1, top=top)
    if not has_columns(findings, "finding", "seconds_lost"):
        raise CochangeError("plot.losses takes the table that find_losses returns.")
    titles, lost, colours = _bars(findings, top)
    inches, points = mpl.rcParams["figure.figsize"][0], mpl.rcParams["font.size"]
    lines_of_text = max(len(titles), 1) * 3.2 + 4.5
    ax = axes_for(ax, aspect=lines_of_text * points / 72 / inches)
    if not titles:
        return nothing(ax, "No loss is known")

    scale, unit = _time_unit(max(lost))
    drawn = ax.barh(range(len(titles)), np.multiply(lost, scale), color=colours, height=0.65)
    ax.bar_label(drawn, [duration(seconds) for seconds in lost], padding=3, fontsize="small")
    letters, room_for_labels = (28, 1.3) if is_narrow(ax) else (48, 1.12)
    ax.set_yticks(range(len(titles)), [_two_lines(title, letters) for title in titles])
    ax.set(xlabel=f"Time lost ({unit})", ylim=(len(titles) - 0.5, -0.5))
    ax.set_xlim(0, (max(lost) * scale or 1) * room_for_labels)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x")
    return ax


def _bars(findings: pd.DataFrame, top: int) -> tuple[list[str], list[float], list[str]]:
    """Each bar's title, lost seconds and colour."""
    findings = findings.reset_index(drop=True).dropna(subset="seconds_lost")
    findings = findings.assign(one_off=findings.get("one_off", False))
    is_shown = findings["seconds_lost"].rank(ascending=False, method="first") <= top
    is_shown |= (~is_shown).groupby(findings["one_off"]).transform("sum") == 1  # none to share with
    shown, rest = findings[is_shown], findings[~is_shown]
    titles = [_ONE_OFF * row.one_off + row.finding for row in shown.itertuples()]
    lost = shown["seconds_lost"].tolist()
    colours = [COLOURS[place] if place < len(COLOURS) else GREY for place in shown.index]
    for is_one_off, others in rest.groupby("one_off"):
        prefix = _ONE_OFF if is_one_off else ""
        titles.append(prefix + counted(len(others), "other finding"))
        lost.append(others["seconds_lost"].sum())
        colours.append(GREY)
    return titles, lost, colours


def _time_unit(longest: float) -> tuple[float, str]:
    """How many of the axis's unit make a second, and its name."""
    if longest >= 10:
        return 1, "s"
    if longest >= 2e-3:
        return 1e3, "ms"
    return 1e6, "µs"


def _two_lines(title: str, letters: int) -> str:
    lines = textwrap.wrap(title, letters, max_lines=2, placeholder=" …")
    return "\n".join(label(line) for line in lines)
