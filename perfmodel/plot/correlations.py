"""The test of whether performance and ownership go together, as a figure."""

from __future__ import annotations

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from cochange.common.arguments import require_kind
from cochange.common.errors import CochangeError
from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import axes_for, is_single_column, label, styled
from perfmodel.link.statistics.correlation import MEASURES, MIN_UNITS, Correlation
from perfmodel.plot.axes import nothing, with_caveat

_BAR_HEIGHT = 0.38


@styled
def correlation(result: Correlation, *, measure: str | None = None, ax: Axes | None = None) -> Axes:
    """Rank correlations with their 95% intervals, raw and controlled.

    If there were too few units to test, it shows each one's efficiency and ownership.

    Parameters
    ----------
    result
        From `correlate`.
    measure
        A column of ``result.units``. If given, the units are plotted against it instead.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    The Axes.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> links = pm.link_owners(pm.read_calls("example:zendnn"), cc.mine("example:zendnn"))
    >>> pm.plot.correlation(pm.correlate(links), measure="owner_share").get_ylabel()
    'Efficiency (ratio)'
    """
    require_kind(Correlation, "the result of correlate", result=result)
    if measure is not None and measure not in result.units.select_dtypes("number"):
        raise CochangeError(
            f"There is no measure {measure!r}. Try {', '.join(result.units.columns[3:])}."
        )
    ax = axes_for(ax, aspect=0.7 if is_single_column() else 0.42)
    if result.units.empty:
        ax.set_axis_off()
        return nothing(ax, "No mapped operator has a known efficiency")
    if measure is not None and (result.units[result.outcome] > 0).any():
        _draw_against(ax, result, measure)
    elif result.tests.empty:
        _draw_bars(ax, result)
    else:
        _draw_tests(ax, result)
    return with_caveat(ax, result.units)


def _measure_label(measure: str) -> str:
    return label(MEASURES.get(measure, measure).capitalize())


def _draw_against(ax: Axes, result: Correlation, measure: str) -> None:
    """Each unit's outcome against one measure, shaded by its size."""
    units = result.units[result.units[result.outcome] > 0]
    dots = ax.scatter(
        units[measure],
        units[result.outcome],
        s=2.5 * mpl.rcParams["font.size"],
        c=units["lines"].clip(lower=1),
        norm="log",
        cmap="viridis",
        lw=0,
    )
    ax.figure.colorbar(dots, ax=ax, label="File size (lines)", fraction=0.05)
    ax.set(yscale="log", xlabel=_measure_label(measure))
    ax.set_ylabel(label(result.outcome.replace("_", " ").capitalize()) + " (ratio)")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.grid(True)


def _draw_bars(ax: Axes, result: Correlation) -> None:
    """Each unit's outcome and its owner's share, side by side."""
    units = result.units.sort_values(result.outcome, ascending=False, kind="stable")
    shown = [name for name in (result.outcome, "owner_share") if name in units]
    for at, name in enumerate(shown):
        words = label(MEASURES.get(name, name).replace("_", " ").capitalize())
        places = np.arange(len(units)) + _BAR_HEIGHT * (at - 0.5)
        bars = ax.barh(places, units[name], height=_BAR_HEIGHT, color=COLOURS[at], label=words)
        ax.bar_label(bars, fmt="%.2f", padding=2, size="x-small")
    ax.set_yticks(range(len(units)), [_unit_name(files) for files in units["files"]])
    ax.set(ylim=(len(units) - 0.5, -0.5), xlabel=f"Ratio (not tested: under {MIN_UNITS} groups)")
    ax.margins(x=0.12)
    ax.tick_params(axis="y", length=0)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, handlelength=1)


def _unit_name(files: str) -> str:
    """``a.c +1`` for ``src/a.c, src/b.c``."""
    first, *others = files.split(", ")
    name = label(first.rpartition("/")[2], 22)
    return f"{name} +{len(others)}" if others else name


def _draw_tests(ax: Axes, result: Correlation) -> None:
    tests = result.tests
    _draw_intervals(ax, tests[~tests["controlled"]], "Raw", colour=GREY, shift=-0.15)
    controlled = tests[tests["controlled"]]
    _draw_intervals(ax, controlled, "Size and churn fixed", colour=COLOURS[0], shift=0.15)
    filled = Line2D([], [], ls="", marker="o", ms=4, color=INK, label="q < 0.05")
    ax.legend(
        handles=[*ax.get_legend_handles_labels()[0], filled],
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        borderaxespad=0,
        handlelength=1.2,
        columnspacing=1,
    )
    ax.axvline(0, color=INK, lw=0.6)
    measures = tests["measure"].unique()
    ax.set_yticks(range(len(measures)), [_measure_label(name) for name in measures])
    outcome = label(result.outcome.replace("_", " "))
    ax.set(
        xlim=(-1, 1),
        ylim=(len(measures) - 0.5, -0.5),
        xlabel=f"Spearman's ρ with {outcome} (n = {len(result.units)})",
    )
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x")


def _draw_intervals(ax: Axes, tests: pd.DataFrame, name: str, *, colour: str, shift: float) -> None:
    y = np.arange(len(tests)) + shift
    ax.hlines(y, tests["low"], tests["high"], color=colour, lw=1.3, label=name)
    fills = np.where(tests["significant"], colour, "white")
    ax.scatter(tests["rho"], y, s=22, c=fills, ec=colour, zorder=3)
