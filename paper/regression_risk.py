"""Which commits cause regressions, fitted anew to what measure_regression_risk.py recorded."""

from __future__ import annotations

import functools
from collections.abc import Callable

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cochange.common.figures.colours import COLOURS, INK
from cochange.common.sources import data_folder
from perfmodel.regressions.risk.measured import POOLED, study_cohorts
from perfmodel.regressions.risk.ranges import Cohort

_TITLES = {
    "hotspot": "Hotspot",
    "fragmented": "Fragmented",
    "unfamiliar": "Unfamiliar",
    "missing_partner": "Missing partner",
}
_CHECKS = {
    "confirmed": "check: second machine",
    "faster": "check: speed-ups",
    "unfiltered": "unplanned: more ranges",
}
_TICKS = {0.1: "0.1", 1: "1", 10: "10", 100: "100"}
_LIMITS = (0.05, 200)
_IN_PLACE_OF_A_LINE = {
    "va": "center",
    "fontsize": "small",
    "color": "grey",
    "bbox": {"fc": "white", "lw": 0, "pad": 0.5},
}


@functools.cache
def measured() -> pd.DataFrame:
    """Each project's rate ratios, and the pooled ones."""
    ranges = pd.read_parquet(data_folder() / "regression-risk.ranges.parquet")
    commits = pd.read_parquet(data_folder() / "regression-risk.commits.parquet")
    cohorts = {
        project: Cohort(own, commits[commits["project"] == project])
        for project, own in ranges.groupby("project", sort=False)
    }
    return study_cohorts(cohorts, shuffles=0).round(6)


def _shown() -> pd.DataFrame:
    """Slowdowns for each project and pooled, and the checks pooled."""
    table = measured()
    table = table[(table["outcome"] == "slower") | (table["project"] == POOLED)]
    return table.assign(row=table["outcome"].map(_CHECKS).fillna(table["project"]))


def _panel(ax: Axes, rows: pd.DataFrame) -> None:
    ax.axvline(1, color=INK, linewidth=0.6)
    for place, row in enumerate(rows.itertuples()):
        if pd.isna(row.rate_ratio):
            ax.text(_LIMITS[0] * 1.3, place, "no estimate", **_IN_PLACE_OF_A_LINE)
            continue
        is_main = row.row == POOLED
        colour = COLOURS[0] if row.outcome == "slower" else "grey"
        ax.hlines(place, row.low, row.high, color=colour, linewidth=2 if is_main else 1)
        ax.plot(row.rate_ratio, place, "D" if row.project == POOLED else "o", color=colour, ms=3.5)
    ax.set(xscale="log", xlim=_LIMITS, ylim=(len(rows) - 0.5, -0.5))
    ax.set_xticks(list(_TICKS), list(_TICKS.values()))
    ax.set_yticks(range(len(rows)), rows["row"])
    ax.minorticks_off()


def _forest() -> Figure:
    width = plt.rcParams["figure.figsize"][0]
    grid, height = ((1, 4), 2.1) if width > 5 else ((2, 2), 3.2)
    figure, axes = plt.subplots(*grid, sharex=True, sharey=True, figsize=(width, height))
    table = _shown()
    for ax, (trait, title) in zip(axes.flat, _TITLES.items(), strict=True):
        _panel(ax, table[table["trait"] == trait])
        ax.set_title(title)
    figure.supxlabel("Rate with the trait ÷ rate without (95% interval)", fontsize="medium")
    return figure


def _table() -> pd.DataFrame:
    columns = ["trait", "row", "rate_ratio", "low", "high", "p_holm", "commits", "with_outcome"]
    table = _shown()[columns].rename(columns={"row": "project"})
    return table.sort_values("trait", kind="stable", ignore_index=True)


FIGURES: dict[str, Callable[[], Figure]] = {"regression-risk": _forest}
TABLES: dict[str, Callable[[], pd.DataFrame]] = {"regression-risk": _table}
