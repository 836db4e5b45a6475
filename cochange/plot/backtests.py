"""Figures of how well a history is predicted."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from cochange.common.arguments import as_table
from cochange.common.errors import CochangeError
from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import axes_for, label, styled
from cochange.common.notes import notes_of
from cochange.history import HistorySource


def _filled(table: pd.DataFrame | HistorySource, column: str, maker: str) -> pd.DataFrame:
    table = as_table(table, maker, [column])
    if table.empty:
        raise CochangeError(
            f"There is nothing to draw. {' '.join(notes_of(table)) or 'The table has no rows.'}"
        )
    return table


@styled
def backtest(table: pd.DataFrame | HistorySource, *, ax: Axes | None = None) -> Axes:
    """Each method's MAP@10 with its interval.

    Parameters
    ----------
    table
        From `cochange.backtest`. Several such tables in one, with a ``repository`` column, give a
        row for each repository and a mark for each method.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.backtest(cc.backtest(history, queries=30))
    """
    table = _filled(table, "map_at_10", "backtest")
    if "repository" in table:
        return _by_repository(table, ax)
    ax = axes_for(ax, aspect=0.36)
    values = table["map_at_10"].to_numpy()
    rows = np.arange(len(table))
    reach = np.abs([table["map_low"] - values, table["map_high"] - values])
    colours = [COLOURS[0] if method == "cochange" else GREY for method in table["method"]]
    ax.barh(
        rows, values, 0.65, color=colours, xerr=reach, error_kw={"ecolor": INK, "linewidth": 0.8}
    )
    for row, value, end in zip(rows, values, table["map_high"], strict=True):
        ax.annotate(f"{value:.2f}", (end, row), (4, 0), textcoords="offset points", va="center")
    ax.set_yticks(rows, [label(method) for method in table["method"]])
    ax.set_xlim(0, 1.14 * table["map_high"].max() or 1)
    ax.set_xlabel(f"MAP@10 over {table['queries'].iloc[0]:,} queries (95% interval)")
    return ax


def _by_repository(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ours = table[table["method"] == "cochange"].sort_values("map_at_10", kind="stable")
    ax = axes_for(ax, aspect=0.14 + 0.045 * len(ours))
    rows = {name: row for row, name in enumerate(ours["repository"])}
    ax.hlines(range(len(ours)), ours["map_low"], ours["map_high"], color=COLOURS[0], linewidth=1)
    looks = [
        ("cochange", "o", COLOURS[0]),
        ("tarmaq", "s", COLOURS[1]),
        ("pairwise", "^", COLOURS[2]),
        ("rose", "d", COLOURS[3]),
        ("popularity", "x", GREY),
    ]
    for method, marker, colour in looks:
        own = table[table["method"] == method]
        ax.plot(
            own["map_at_10"],
            own["repository"].map(rows),
            marker,
            color=colour,
            markersize=4,
            label=method,
        )
    ax.set_yticks(range(len(rows)), [label(name, 24) for name in rows])
    ax.set(xlim=(0, None), ylim=(-0.6, len(rows) - 0.4))
    ax.set_xlabel("MAP@10 (line: 95% interval)")
    ax.grid(axis="y")
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.45, 1),
        ncols=5,
        columnspacing=0.6,
        handletextpad=0,
        borderpad=0,
    )
    return ax


@styled
def calibration(table: pd.DataFrame | HistorySource, *, ax: Axes | None = None) -> Axes:
    """What each threshold for a warning gains and costs.

    Parameters
    ----------
    table
        From `cochange.calibration`, or a source or History to make it from.
    ax
        The axes to draw on; new ones by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> ax = cc.plot.calibration(cc.calibration(history, queries=30))
    """
    table = _filled(table, "came_true", "calibration")
    ax = axes_for(ax, aspect=0.55)
    thresholds = table["threshold"]
    if "true_low" in table:
        ax.fill_between(
            thresholds,
            table["true_low"],
            table["true_high"],
            color=COLOURS[0],
            alpha=0.15,
            linewidth=0,
        )
    for column, text, look, colour in [
        ("came_true", "warnings that come true", "o-", COLOURS[0]),
        ("caught", "incomplete commits caught", "s--", COLOURS[2]),
        ("false_alarms", "complete commits warned", "^:", COLOURS[1]),
    ]:
        ax.plot(
            thresholds,
            table[column],
            look,
            color=colour,
            markersize=4,
            linewidth=1.2,
            label=text,
            clip_on=False,
        )
    ax.set(xlabel="Lowest score that warns", ylabel="Share", ylim=(0, 1), xticks=thresholds)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=2, borderpad=0, columnspacing=1)
    return ax
