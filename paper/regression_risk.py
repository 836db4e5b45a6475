"""Which commits cost speed, fitted anew to what measure_fixes.py and measure_regression_risk.py
recorded."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cochange.common.figures.colours import COLOURS, INK, MUTED
from cochange.common.sources import data_folder
from perfmodel.regressions.risk.measured import POOLED, study_cohorts
from perfmodel.regressions.risk.ranges import Cohort
from perfmodel.regressions.risk.traced import MAIN_OUTCOMES, study_fixes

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
_FIX_ROWS = {
    "mended": "Mended regressions",
    "sped_up": "Later speed-ups",
    "bug": "Ordinary bugs",
    "edited": "Any later change",
    "mended_named": "Named regressions",
    "bug_named": "Named bugs",
    "mended_numerical": "Numerical: mended",
    "sped_up_numerical": "Numerical: sped up",
    "slower": "Measured regressions",
}
_COLUMNS = ["trait", "row", "rate_ratio", "low", "high", "p_holm", "commits", "with_outcome"]


@functools.cache
def measured() -> pd.DataFrame:
    """Each project's rate ratios from its benchmarks, and the pooled ones."""
    ranges = pd.read_parquet(data_folder() / "regression-risk.ranges.parquet")
    commits = pd.read_parquet(data_folder() / "regression-risk.commits.parquet")
    cohorts = {
        project: Cohort(own, commits[commits["project"] == project])
        for project, own in ranges.groupby("project", sort=False)
    }
    return study_cohorts(cohorts, shuffles=0).round(6)


def recorded(name: str) -> pd.DataFrame:
    """Of the study of fixes: projects.csv, commits.parquet, links.parquet or estimates.csv."""
    path = data_folder() / f"regression-risk.fixes.{name}"
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


@functools.cache
def traced() -> pd.DataFrame:
    """The rate ratios from fixes: in all projects, and in the numerical ones."""
    commits, projects = recorded("commits.parquet"), recorded("projects.csv")
    is_numerical = commits["project"].isin(projects["project"][projects["numerical"]])
    numerical = study_fixes(commits[is_numerical], MAIN_OUTCOMES)
    numerical["outcome"] += "_numerical"
    return pd.concat([study_fixes(commits), numerical], ignore_index=True).round(6)


def _measured_rows() -> pd.DataFrame:
    """Slowdowns for each project and pooled, and the checks pooled."""
    table = measured()
    table = table[(table["outcome"] == "slower") | (table["project"] == POOLED)]
    row = table["outcome"].map(_CHECKS).fillna(table["project"])
    return table.assign(row=row, is_main=row == POOLED)


def _fix_rows() -> pd.DataFrame:
    """Each outcome of the study of fixes, and last the measured regressions."""
    table = pd.concat([traced(), measured().query("project == @POOLED")]).set_index("outcome")
    table = table.loc[list(_FIX_ROWS)].reset_index()
    return table.assign(
        row=table["outcome"].map(_FIX_ROWS), is_main=table["outcome"].isin(MAIN_OUTCOMES)
    )


def _panel(ax: Axes, rows: pd.DataFrame, limits: tuple[float, float]) -> None:
    ax.axvline(1, color=INK, linewidth=0.6)
    for place, row in enumerate(rows.itertuples()):
        if pd.isna(row.rate_ratio):
            box = {"fc": "white", "lw": 0, "pad": 0.5}
            style = {"va": "center", "fontsize": "small", "color": MUTED, "bbox": box}
            ax.text(limits[0] * 1.3, place, "no estimate", **style)
            continue
        colour = COLOURS[0] if row.is_main else MUTED
        ax.hlines(place, row.low, row.high, color=colour, linewidth=1.6 if row.is_main else 0.9)
        ax.plot(row.rate_ratio, place, "D" if row.is_main else "o", color=colour, ms=2.8)
        for goes_on, edge, arrow in zip(
            (row.low < limits[0], row.high > limits[1]), limits, "<>", strict=True
        ):
            if goes_on:
                ax.plot(edge, place, arrow, color=colour, ms=2.8, clip_on=False)
    ax.set(xscale="log", xlim=limits, ylim=(len(rows) - 0.5, -0.5))
    ax.set_yticks(range(len(rows)), rows["row"])
    ax.minorticks_off()


def _forest(table: pd.DataFrame, limits: tuple[float, float], ticks: Sequence[float]) -> Figure:
    """A panel for each trait. An arrow marks an interval that goes beyond the limits."""
    width = plt.rcParams["figure.figsize"][0]
    grid, height = ((1, 4), 2.2) if width > 5 else ((2, 2), 3.6)
    figure, axes = plt.subplots(*grid, sharex=True, sharey=True, figsize=(width, height))
    for ax, (trait, title) in zip(axes.flat, _TITLES.items(), strict=True):
        _panel(ax, table[table["trait"] == trait], limits)
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.set_title(title)
    figure.supxlabel("Rate with the trait ÷ rate without (95% interval)", fontsize="medium")
    return figure


def _fixes_forest() -> Figure:
    table = _fix_rows()
    # Some traits have no estimate in some of the projects with benchmarks, so counts can differ.
    counts = table.groupby("row")["with_outcome"].transform("max")
    return _forest(
        table.assign(row=table["row"] + counts.map(" ({:,})".format)), (0.4, 5), (0.5, 1, 2, 4)
    )


def _listed(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    table = table[_COLUMNS].rename(columns={"row": heading})
    return table.sort_values("trait", kind="stable", ignore_index=True)


FIGURES: dict[str, Callable[[], Figure]] = {
    "performance-fixes": _fixes_forest,
    "regression-risk": lambda: _forest(_measured_rows(), (0.05, 200), (0.1, 1, 10, 100)),
}
TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "performance-fixes": lambda: _listed(_fix_rows(), "outcome"),
    "regression-risk": lambda: _listed(_measured_rows(), "project"),
}
