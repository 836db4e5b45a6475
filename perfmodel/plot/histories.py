"""Benchmark results along a repository's history."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.figures.colours import COLOURS, INK
from cochange.common.figures.paper import axes_for, label, plain_ticks, styled
from perfmodel.plot.axes import draw_roof, roofline_axes
from perfmodel.plot.drawings.parts import GIGA
from perfmodel.quantities import SECONDS
from perfmodel.regressions.events import leading_steps
from perfmodel.regressions.hashes import as_measured, short
from perfmodel.regressions.inputs import ResultsSource, as_table
from perfmodel.regressions.products import products_in
from perfmodel.regressions.tables import checked_results, require_steps, whole_results
from perfmodel.units import duration, rate

if TYPE_CHECKING:
    from perfmodel.machine import Machine

_NAME_LETTERS = 90
_COMMIT_LETTERS = 14


def _runs(results: pd.DataFrame, environment: str) -> pd.DataFrame:
    """The environment's commits and their times, numbered in the order of the rows."""
    measured = results[results["environment"] == environment]
    if measured.empty:
        known = ", ".join(results["environment"].unique())
        raise CochangeError(f"The results have no environment {environment!r}. They have: {known}.")
    return measured.drop_duplicates("commit")[["commit", "time"]].reset_index(drop=True)


def _positions(runs: pd.DataFrame, commits: pd.Series) -> np.ndarray:
    """The number of each commit's run, or -1. A run's hash may be abbreviated."""
    number_of = {commit: number for number, commit in enumerate(runs["commit"])}
    positions = [number_of.get(name, -1) for name in as_measured(commits, number_of)]
    return np.array(positions, dtype=np.int64)


def _run_formatter(runs: pd.DataFrame) -> FuncFormatter:
    """Name a run by its commit's date, or else by its hash."""

    def name(position: float, _: object) -> str:
        if not 0 <= position < len(runs):
            return ""
        run = runs.iloc[int(position)]
        if pd.isna(run["time"]):
            return label(short(run["commit"]), _COMMIT_LETTERS)
        return f"{run['time']:%Y-%m-%d}"

    return FuncFormatter(name)


def _along_runs(ax: Axes, runs: pd.DataFrame) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter(_run_formatter(runs))
    ax.set_xlabel("Measured commits, in order")
    ax.grid(True, axis="y")


@styled
def event(
    results: ResultsSource,
    steps: pd.DataFrame,
    event: int = 1,
    *,
    top: int = 3,
    around: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """The series that moved most in one event, with all their steps drawn.

    Parameters
    ----------
    results
        What `read_results` returns, or its source. Read it with the History to follow the graph.
    steps
        What `find_regressions` returns.
    event
        The event's number.
    top
        How many series to draw. Each is of another benchmark function, as far as there are any.
    around
        How many measured commits to show on each side of the event.
    ax
        The Axes to draw in.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import perfmodel as pm
    >>> results = pm.read_results("example:numpy-bench")
    >>> ax = pm.plot.event(results, pm.find_regressions(results), 1)
    """
    require_steps(steps)
    require_at_least(1, top=top, around=around)
    results = whole_results(as_table(results))
    results = results[~results["failed"]]
    chosen = leading_steps(steps[steps["event"] == event], top)
    if chosen.empty:
        raise CochangeError(f"These steps have no event {event}.")
    if not chosen["benchmark"].isin(results["benchmark"]).all():
        raise CochangeError("These steps are of other results. Give those that they were found in.")
    environment = chosen["environment"].iloc[0]
    runs = _runs(results, environment)
    start, end = _positions(runs, chosen.iloc[0][["run_before", "run_after"]])
    window = (max(start - around, 0), min(end + around, len(runs) - 1))
    ax = axes_for(ax, aspect=0.4)
    base = "before" if (chosen["before"] > 0).all() else "higher"  # nothing is a multiple of 0
    chosen = chosen.assign(higher=chosen[["before", "after"]].max(axis=1).replace(0, 1))
    for number, (_, step) in enumerate(chosen.iterrows()):
        colour = COLOURS[number % len(COLOURS)]
        series = _same_series(results, step)
        series = series.assign(run=_positions(runs, series["commit"]))
        own_steps = _same_series(steps, step).dropna(subset="ratio")
        own_steps = own_steps.assign(run=_positions(runs, own_steps["run_after"]))
        shown = series[series["run"].between(*window)]
        _draw_series(ax, shown, step=step, unit=step[base], colour=colour)
        if len(own_steps):
            _draw_levels(ax, own_steps, series, unit=step[base], colour=colour)
    ax.axvspan(start, end, color=INK, alpha=0.15, lw=0, zorder=0)
    measure = "Time" if (chosen["unit"] == SECONDS).all() else "Value"
    level = "level before" if base == "before" else "higher level"
    ax.set(xlim=(window[0] - 1, window[1] + 1), ylabel=f"{measure} ÷ the {level}")
    _ratio_axis(ax)
    _along_runs(ax, runs)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize="small")
    return ax


def _same_series(table: pd.DataFrame, step: pd.Series) -> pd.DataFrame:
    table = table[table["benchmark"] == step["benchmark"]]
    return table[
        (table["environment"] == step["environment"]) & (table["version"] == step["version"])
    ]


def _amount(value: float, unit: str) -> str:
    if pd.isna(value):
        return "no result"
    return duration(value) if unit == SECONDS else f"{value:.3g} {label(unit)}"


def _draw_series(
    ax: Axes, series: pd.DataFrame, *, step: pd.Series, unit: float, colour: str
) -> None:
    change = " → ".join(_amount(step[side], step["unit"]) for side in ("before", "after"))
    name = f" {label(step['benchmark'], _NAME_LETTERS)}: {change}"  # a leading _ would hide it
    ax.plot(series["run"], series["value"] / unit, ".", color=colour, ms=4, alpha=0.7, label=name)


def _draw_levels(
    ax: Axes, own_steps: pd.DataFrame, series: pd.DataFrame, *, unit: float, colour: str
) -> None:
    in_order = list(own_steps.sort_values("run").itertuples())
    runs = [series["run"].min(), in_order[0].run - 0.5]
    levels = [in_order[0].before, in_order[0].after]
    for earlier, step in itertools.pairwise(in_order):
        if step.before != earlier.after:  # a step too small or too doubtful to be listed
            between = series[series["run"].between(earlier.run, step.run - 1)]
            runs.append(_first_run_at(step.before, between, coming_from=earlier.after) - 0.5)
            levels.append(step.before)
        runs.append(step.run - 0.5)
        levels.append(step.after)
    heights = np.array([*levels, levels[-1]]) / unit
    ends = [*runs, series["run"].max()]
    ax.plot(ends, heights, color=colour, lw=1, drawstyle="steps-post", scaley=False)


def _first_run_at(level: float, series: pd.DataFrame, *, coming_from: float) -> float:
    """The run at which a change between two levels fits the measurements best; NaN without any."""
    if series.empty:
        return np.nan
    values = series.groupby("run")["value"].median()
    misfit_of_staying = (values - coming_from).abs() - (values - level).abs()
    return misfit_of_staying.cumsum().shift(fill_value=0).idxmin()


def _ratio_axis(ax: Axes) -> None:
    low, high = _range_of_points(ax)
    if high > 4 * low > 0:
        ax.set_yscale("log")
        ax.set_ylim(low / 1.2, high * 1.2)
        plain_ticks(ax.yaxis)
    else:
        margin = 0.06 * (high - low)
        ax.set_ylim(low - margin, high + margin)


def _range_of_points(ax: Axes) -> tuple[float, float]:
    points = np.concatenate([line.get_ydata() for line in ax.lines if line.get_marker() == "."])
    return float(points.min()), float(points.max())


@styled
def gemm_path(
    results: ResultsSource,
    *,
    environment: str | None = None,
    dtype: str | None = None,
    machine: Machine | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The path of GEMM and GEMV benchmarks across the roofline: one line for each commit.

    Parameters
    ----------
    results
        What `read_results` returns, or its source. A name must give the routine, sizes and type, as
        ``time_gemm(400, 'd')`` and ``BM_sgemm/64/64/256`` do.
    environment, dtype
        Which to draw. By default, those with the most measurements.
    machine
        The measured machine, for its roofs. Without it, the best rates of all commits
        are drawn dashed, as lower bounds.
    ax
        The Axes to draw in.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pandas as pd
    >>> import perfmodel as pm
    >>> synthetic = dict(commit=["a", "b"], benchmark="sgemm/64", seconds=[2e-5, 1e-5])
    >>> ax = pm.plot.gemm_path(pd.DataFrame(synthetic))
    """
    results = checked_results(as_table(results))
    points = results.merge(products_in(results), on="benchmark")
    for column, wanted in {"environment": environment, "dtype": dtype}.items():
        if wanted is None and len(points):
            wanted = points[column].mode()[0]
        points = points[points[column] == wanted]
    if points.empty:
        raise CochangeError(
            "There is no such GEMM or GEMV benchmark. "
            "A name must give the sizes and the type, as time_gemm(400, 'd') does."
        )
    runs = _runs(results, points["environment"].iloc[0])
    points = points.assign(
        run=_positions(runs, points["commit"]),
        intensity=points["flops"] / points["bytes"],
        rate=points["flops"] / points["seconds"],
    )
    ax = axes_for(ax, aspect=0.5)
    colours = mpl.cm.ScalarMappable(mpl.colors.Normalize(0, max(len(runs) - 1, 1)), "viridis")
    for (run, _), line in points.sort_values("flops").groupby(["run", "routine"]):
        colour = colours.to_rgba(run)
        ax.plot(line["intensity"], line["rate"] / GIGA, ".-", color=colour, lw=0.6, ms=3)
    _frame_with_roof(ax, points, machine)
    ticks = MaxNLocator(4, integer=True)
    bar = ax.figure.colorbar(colours, ax=ax, ticks=ticks, format=_run_formatter(runs))
    bar.set_label("Measured commits, in order")
    ax.set_title(label(f"{points['dtype'].iloc[0]} on {points['environment'].iloc[0]}"))
    return ax


def _frame_with_roof(ax: Axes, points: pd.DataFrame, machine: Machine | None) -> None:
    bandwidth = (points["bytes"] / points["seconds"]).max()
    peak = points["rate"].max()
    roofline_axes(ax)
    ax.set_xlim(points["intensity"].min() / 2.5, points["intensity"].max() * 2.5)
    best = f"The best rates seen: {rate(bandwidth, 'B/s')} and {rate(peak, 'FLOP/s')}"
    draw_roof(ax, bandwidth, peak, bandwidth_reached=False, peak_reached=False, label=best)
    if machine is not None:
        real_dtype = np.finfo(points["dtype"].iloc[0]).dtype.name  # that of a complex one's parts
        own_peak = machine.peak_flops(real_dtype) or np.nan
        draw_roof(ax, machine.bandwidth(), own_peak, colour=COLOURS[1], label=label(machine.label))
        peak = np.fmax(peak, own_peak)
    ax.set_ylim(points["rate"].min() / GIGA / 2, peak / GIGA * 2)
    plain_ticks(ax.xaxis, ax.yaxis, fine_below=300)
    ax.grid(True)
    ax.legend(loc="lower right", frameon=False, fontsize="small")
