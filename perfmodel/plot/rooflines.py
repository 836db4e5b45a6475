"""A log's calls under its roofs, and its findings as bars."""

from __future__ import annotations

import textwrap
from typing import cast

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cochange.common.errors import CochangeError, counted, require_at_least
from cochange.common.figures.colours import COLOURS, GREY, INK, MUTED
from cochange.common.figures.paper import axes_for, label, styled
from perfmodel.logs.reading import read_calls
from perfmodel.roofline import Roofline, fit_roofline
from perfmodel.roofline.descriptions import best_text
from perfmodel.roofline.workload import PATH, numbered
from perfmodel.units import duration

_GIGA = 1e9
_MAX_POINTS = 4000
_NAMED_PATHS = 6
_MARKERS = "osD^vP"
_CAUSES = ("slow path", "slow shape", "reorder", "reference", "overhead", "warm-up", "outliers")


def draw_roof(
    ax: Axes,
    bandwidth: float,
    peak_flops: float,
    *,
    colour: str = INK,
    bandwidth_reached: bool = True,
    peak_reached: bool = True,
    label: str | None = None,
    width: float = 1.3,
) -> None:
    """Draw a roof across axes of FLOP/byte and GFLOP/s. A mere lower bound is dashed, and NaN is left out."""
    left, right = ax.get_xlim()
    ridge = (
        peak_flops / bandwidth
        if peak_flops > 0 and bandwidth > 0
        else right
        if bandwidth > 0
        else left
    )
    slope, flat = np.array([left, min(ridge, right)]), np.array([max(ridge, left), right])
    for x, y, reached in [
        (slope, slope * bandwidth, bandwidth_reached),
        (flat, [peak_flops] * 2, peak_reached),
    ]:
        if x[0] < x[1] and y[0] > 0:
            ax.plot(
                x,
                np.divide(y, _GIGA),
                color=colour,
                lw=width,
                ls="-" if reached else "--",
                label=label,
                zorder=2,
            )
            label = None


def _narrow(ax: Axes) -> bool:
    figure = ax.get_figure(root=True)
    return figure is not None and ax.get_position().width * figure.get_figwidth() < 4


def nothing(ax: Axes, text: str) -> Axes:
    """Say why the axes are empty."""
    ax.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=ax.transAxes)
    return ax


def frame(ax: Axes, points: pd.DataFrame, peak: float) -> int:
    """Scale the axes to the calls that hold nearly all of the time. Returns how many others fall outside."""
    by_rate = (
        points[~points["warm_up"]].sort_values("rate") if not points["warm_up"].all() else points
    )
    counts = by_rate[(by_rate["seconds"].cumsum() >= 1e-3 * by_rate["seconds"].sum())]
    ax.set(
        xscale="log",
        yscale="log",
        xlabel="Arithmetic intensity (FLOP/byte)",
        ylabel="Performance (GFLOP/s)",
    )
    ax.set_xlim(counts["intensity"].min() / 2.5, counts["intensity"].max() * 4)
    ax.set_ylim(counts["rate"].min() / 2, np.fmax(counts["rate"].max(), peak / _GIGA) * 2)
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
    ax.grid(True)
    return int(
        (
            ~points["rate"].between(*ax.get_ylim()) | ~points["intensity"].between(*ax.get_xlim())
        ).sum()
    )


@styled
def roofline(calls: pd.DataFrame, roof: Roofline | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot each call's rate against its intensity, by code path.

    The dark roof is the best that the log shows attainable, dashed where that is only a lower bound. The thin ones
    are what each path typically achieves. Hollow points are warm-up calls.
    """
    calls = read_calls(calls)
    roof = roof or fit_roofline(calls, resamples=0)
    ax = axes_for(ax, aspect=1.1 if mpl.rcParams["figure.figsize"][0] < 4 else 0.62)
    points = roof.assess(calls)
    points = points[(points["intensity"] > 0) & (points["seconds"] > 0)]
    if points.empty:
        return nothing(ax, "No call has known FLOPs, bytes and time")
    points = points.assign(rate=points["flops"].astype(float) / points["seconds"] / _GIGA)
    ceilings = roof.ceilings.merge(
        points[["device", "dtype"]].drop_duplicates().astype("str")
    ).head(3)
    outside = frame(ax, points, ceilings["peak_flops"].max())
    for (_, ceiling), colour in zip(ceilings.iterrows(), [INK, MUTED, GREY], strict=False):
        name = f"Best {ceiling['dtype']}" + f" on {ceiling['device']}" * (
            ceilings["device"].nunique() > 1
        )
        reached = ceiling[["bandwidth_reached", "peak_reached"]].to_dict()
        text = label(f"{name}: {best_text(ceiling, '≥ ')}")
        draw_roof(
            ax, ceiling["bandwidth"], ceiling["peak_flops"], colour=colour, label=text, **reached
        )
        if len(ceilings) > 1 and ceiling["peak_flops"] > 0:
            place = ax.get_xlim()[1], ceiling["peak_flops"] / _GIGA
            ax.text(
                *place,
                label(ceiling["dtype"]),
                ha="right",
                va="bottom",
                color=colour,
                size="x-small",
            )
    _mark_widest_gap(ax, points)
    _draw_paths(ax, points, roof.groups, several_dtypes=points["dtype"].nunique() > 1)
    handles = ax.get_legend_handles_labels()[0]
    if (points["warm_up"] & points["rate"].between(*ax.get_ylim())).any():
        handles.append(
            Line2D([], [], ls="", marker="o", ms=4, mfc="none", mec=GREY, label="Warm-up call")
        )
    below = -4.1 * mpl.rcParams["font.size"] / 72
    figure = ax.get_figure(root=True)
    assert figure is not None
    ax.legend(
        handles=handles,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=ax.transAxes
        + mpl.transforms.ScaledTranslation(0, below, figure.dpi_scale_trans),
        ncols=1 if _narrow(ax) else 2,
        borderaxespad=0,
        borderpad=0,
    )
    hidden = {"off the scale": outside, "with no FLOP rate": len(calls) - len(points)}
    if told := ", ".join(
        f"{counted(count, 'call')} {why}" for why, count in hidden.items() if count
    ):
        ax.text(
            0.99,
            0.015,
            told,
            ha="right",
            va="bottom",
            color=MUTED,
            size="x-small",
            transform=ax.transAxes,
        )
    return ax


def _mark_widest_gap(ax: Axes, points: pd.DataFrame) -> None:
    """Where calls of one path and intensity hold most of the loss, draw the way from them up to the roof."""
    steady = points[~points["warm_up"]]
    if not steady["seconds_lost"].sum() > 0:
        return
    place = [numbered(steady, PATH)[0], np.round(np.log2(steady["intensity"].to_numpy()))]
    lost = steady["seconds_lost"].groupby(place).transform("sum")
    worst = steady[(lost == lost.max()).to_numpy()]
    factor = 1 / worst["efficiency"].median()
    if lost.max() > 0.5 * points["seconds_lost"].sum() and 2 < factor < 1e3:
        x, y = worst["intensity"].median(), worst["rate"].median()
        arrow = {"arrowstyle": "->", "color": INK, "lw": 0.7, "shrinkA": 0}
        ax.annotate("", (x, y * factor), (x, worst["rate"].max() * 1.08), arrowprops=arrow)
        text = f"{factor:.1f}× under the roof:\n{duration(lost.max())} lost"
        ax.annotate(
            text,
            (x, y * factor**0.6),
            (5, 0),
            textcoords="offset points",
            va="center",
            size="small",
        )


def _draw_paths(
    ax: Axes, points: pd.DataFrame, groups: pd.DataFrame, *, several_dtypes: bool
) -> None:
    path = numbered(points, PATH)[0]
    seen = points["rate"].between(*ax.get_ylim()).to_numpy()
    spent = np.bincount(path, points["seconds"].to_numpy() * seen)
    named = np.argsort(-spent, kind="stable")[: min(_NAMED_PATHS, np.count_nonzero(spent))]
    size = 1.6 * mpl.rcParams["font.size"]
    stride = -(-len(points) // _MAX_POINTS)

    def scatter(rows: pd.DataFrame, colour: str, marker: str, name: str) -> None:
        rows = rows.iloc[:: min(stride, -(-len(rows) // 200))]
        steady, cold = rows[~rows["warm_up"]], rows[rows["warm_up"]]
        ax.scatter(
            steady["intensity"],
            steady["rate"],
            size,
            colour,
            marker=marker,
            alpha=0.6,
            lw=0,
            label=name,
            zorder=3,
        )
        ax.scatter(
            cold["intensity"],
            cold["rate"],
            size,
            "none",
            marker=marker,
            edgecolors=colour,
            lw=0.6,
            zorder=3,
        )

    for number, colour, marker in zip(named, COLOURS, _MARKERS, strict=False):
        rows = points[path == number]
        first = rows.iloc[0]
        name = label(first["code_path"], 36) + label(f", {first['dtype']}") * several_dtypes
        if rows["m"].notna().all() and rows["m"].nunique() == 1:
            name += f", m={first['m']}"
        scatter(rows, colour, marker, f"{name} ({duration(rows['seconds'].sum())})")
        for fit in groups[(groups[PATH] == first[PATH]).all(axis=1)].itertuples():
            # A roof that the path never reached is left out, so the other one ends where the path's calls do.
            limits = ax.get_xlim()
            reach = (
                1.08
                if not fit.peak_reached and fit.peak_flops_low > fit.best_peak_flops / 1.8
                else 1.8
            )
            ax.set_xlim(rows["intensity"].min() / 1.8, rows["intensity"].max() * reach)
            draw_roof(
                ax,
                cast(float, fit.bandwidth),
                cast(float, fit.peak_flops),
                colour=colour,
                width=0.7,
            )
            ax.set_xlim(limits)
    if (others := ~np.isin(path, named) & seen).any():
        scatter(points[others], GREY, ".", counted(len(np.unique(path[others])), "other path"))


@styled
def losses(findings: pd.DataFrame, *, top: int = 8, ax: Axes | None = None) -> Axes:
    """Plot the ``top`` rows of `find_losses` as bars of lost time, and the rest as one bar."""
    require_at_least(1, top=top)
    if not {"finding", "seconds_lost"} <= set(findings):
        raise CochangeError("plot.losses takes the table that find_losses returns.")
    bars = findings.head(top)
    titles, lost = bars["finding"].tolist(), bars["seconds_lost"].tolist()
    colours = [
        COLOURS[_CAUSES.index(cause)] if cause in _CAUSES else GREY
        for cause in bars.get("cause", titles)
    ]
    if len(findings) > top:
        titles.append(counted(len(findings) - top, "other finding"))
        lost.append(findings["seconds_lost"].iloc[top:].sum())
        colours.append(GREY)
    inches, points = mpl.rcParams["figure.figsize"][0], mpl.rcParams["font.size"]
    ax = axes_for(ax, aspect=(max(len(titles), 1) * 3.2 + 4.5) * points / 72 / inches)
    if not titles:
        return nothing(ax, "No time is lost")
    scale, unit = (1, "s") if max(lost) >= 10 else (1e3, "ms") if max(lost) >= 2e-3 else (1e6, "µs")
    drawn = ax.barh(range(len(titles)), np.multiply(lost, scale), color=colours, height=0.65)
    ax.bar_label(drawn, [duration(seconds) for seconds in lost], padding=3, fontsize="small")
    width = 28 if _narrow(ax) else 48
    wrapped = [
        "\n".join(map(label, textwrap.wrap(title, width, max_lines=2, placeholder=" …")))
        for title in titles
    ]
    ax.set_yticks(range(len(titles)), wrapped)
    ax.set(xlabel=f"Time lost ({unit})", ylim=(len(titles) - 0.5, -0.5))
    ax.set_xlim(0, (max(lost) * scale or 1) * (1.3 if _narrow(ax) else 1.12))
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x")
    return ax
