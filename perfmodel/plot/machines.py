"""A machine's measured roofs, a replay's times, and the checks of the time model and of the repacking hypothesis."""

from __future__ import annotations

import os

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import axes_for, label, styled
from perfmodel.cost import dtype_name
from perfmodel.machine.profile import Machine, machine_label, read_machine
from perfmodel.plot.rooflines import draw_roof
from perfmodel.units import rate

_SERIES = {  # column: name, colour, marker, and the column that names its machine
    "logged_seconds": ("Logged", COLOURS[3], "D", "logged_on"),
    "numpy_seconds": ("NumPy", COLOURS[1], "s", "measured_on"),
    "numba_seconds": ("numba", COLOURS[0], "o", "measured_on"),
    "predicted_seconds": ("Predicted", INK, "|", "predicted_for"),
}


def _require_columns(table: pd.DataFrame, *columns: str) -> None:
    if missing := [column for column in columns if column not in table]:
        raise CochangeError(
            f"The table has no column {missing[0]}. Pass what replay_calls returns."
        )
    if table.empty:
        raise CochangeError(
            "The table is empty, so there is nothing to draw. Pass what replay_calls returns."
        )


def _plain_ticks(*axes: Axis) -> None:
    for axis in axes:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())


@styled
def roofs(
    machine: Machine | str | os.PathLike[str],
    timings: pd.DataFrame | None = None,
    *,
    dtype: str = "float32",
    ax: Axes | None = None,
) -> Axes:
    """The machine's roof for each level of cache and for memory, on all threads.

    ``timings``, as from `replay_calls`, adds our kernels and NumPy. Logged times are another machine's, and are not
    drawn; timings that were measured elsewhere say so in the legend.
    """
    machine = read_machine(machine)
    peak = machine.peak_flops(dtype)
    if peak is None or not isinstance(dtype, str):
        raise CochangeError(f"A profile has no peak for {dtype}. Choose 'float32' or 'float64'.")
    if timings is not None:
        _require_columns(
            timings, "dtype", "flops", "bytes", "numba_seconds", "numpy_seconds", "measured_on"
        )
        timings = timings[timings["dtype"] == dtype_name(dtype)]
    ax = axes_for(ax, aspect=0.72)
    intensity = (
        pd.Series([], dtype=float) if timings is None else timings["flops"] / timings["bytes"]
    )
    ax.set(
        xscale="log",
        yscale="log",
        xlabel="Arithmetic intensity (FLOP/byte)",
        ylabel="Performance (GFLOP/s)",
    )
    ax.set_xlim(
        min([0.2, *intensity / 1.5]), max([10 * peak / machine.bandwidth(), *intensity * 1.5])
    )
    ax.set_title(
        f"{label(machine.label, 60)}\nPeak for {dtype_name(dtype)}: {rate(peak, 'FLOP/s')}"
    )
    for level, shade in zip(machine.caches, ["#C4C7CC", GREY, "#6B7075"], strict=False):
        bandwidth = machine.bandwidth(level)
        draw_roof(
            ax, bandwidth, peak, colour=shade, width=0.9, label=f"{level}, {rate(bandwidth, 'B/s')}"
        )
    draw_roof(ax, machine.bandwidth(), peak, label=f"Memory, {rate(machine.bandwidth(), 'B/s')}")
    lowest = ax.get_xlim()[0] * machine.bandwidth() / 1e9
    for column in ("numpy_seconds", "numba_seconds") if timings is not None else ():
        assert timings is not None
        name, colour, marker, _ = _SERIES[column]
        for where, rows in timings.groupby("measured_on"):
            rates = rows["flops"] / rows[column] / 1e9
            text = (
                name
                if where == machine_label(machine.cpu, machine.threads)
                else f"{name} on {label(where, 40)}"
            )
            ax.plot(
                rows["flops"] / rows["bytes"],
                rates,
                marker,
                color=colour,
                ms=4,
                mew=0,
                alpha=0.85,
                label=text,
            )
            lowest = min(lowest, rates.min() / 1.5)
    ax.set_ylim(lowest, peak / 1e9 * 1.4)
    _plain_ticks(ax.xaxis, ax.yaxis)
    ax.grid(True)
    ax.legend(loc="lower right")
    return ax


@styled
def replay(table: pd.DataFrame, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The logged, predicted and measured time of each of the first ``top`` shapes. The legend names each machine."""
    require_at_least(1, top=top)
    _require_columns(
        table,
        "batch",
        "m",
        "n",
        "k",
        "dtype",
        "layout",
        "fused",
        *_SERIES,
        *(s[3] for s in _SERIES.values()),
    )
    rows = table.head(top).sort_values(["dtype", "m", "n", "k", "fused"]).reset_index(drop=True)
    ax = axes_for(ax, aspect=0.3 + 0.035 * len(rows))
    for column, (name, colour, marker, place) in _SERIES.items():
        for where, own in rows.groupby(place):
            look = {"ms": 9, "mew": 1} if marker == "|" else {"ms": 5, "mew": 0}
            text = f"{name}: {label(where, 40)}"
            ax.plot(own[column] * 1e3, own.index, marker, color=colour, label=text, **look)  # type: ignore[arg-type]
    names = rows["m"].astype(str) + "×" + rows["n"].astype(str) + "×" + rows["k"].astype(str)
    names = (rows["batch"].astype(str) + " of ").where(rows["batch"] > 1, "") + names
    for column in "dtype", "layout":
        if rows[column][rows["k"] > 1].nunique() > 1:
            names += " " + rows[column]
    ax.set_yticks(
        rows.index, [label(name) for name in names + np.where(rows["fused"], " SiLU", "")]
    )
    ylabel = "m×n×k" if len(rows) == len(table) else f"m×n×k, {len(rows)} of {len(table)} shapes"
    ax.set(
        xscale="log", xlabel="Time of one call (ms)", ylabel=ylabel, ylim=(len(rows) - 0.5, -0.5)
    )
    _plain_ticks(ax.xaxis)
    ax.grid(True)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    return ax


@styled
def predictions(timings: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each shape's predicted time over its measured time, against its arithmetic intensity."""
    _require_columns(timings, "dtype", "flops", "bytes", "predicted_seconds", "numba_seconds")
    ax = axes_for(ax, aspect=0.55)
    ax.axhspan(-10, 10, color="#E8EAED", lw=0, label="Within 10%")
    ax.axhline(0, color=GREY, lw=0.6)
    errors = 100 * (timings["predicted_seconds"] / timings["numba_seconds"] - 1)
    for (dtype, rows), colour, marker in zip(timings.groupby("dtype"), COLOURS, "os", strict=False):
        ax.plot(
            rows["flops"] / rows["bytes"],
            errors[rows.index],
            marker,
            color=colour,
            ms=4,
            mew=0,
            label=dtype,
        )
    reach = max(25.0, 1.5 * errors.abs().max())
    ax.set(
        xscale="log",
        xlabel="Arithmetic intensity (FLOP/byte)",
        ylabel="Prediction error (%)",
        ylim=(-reach, reach),
    )
    ax.set_title(f"{len(timings)} shapes, median error {errors.abs().median():.1f}%")
    _plain_ticks(ax.xaxis)
    ax.legend(loc="upper right", ncols=3, borderaxespad=0)
    return ax


@styled
def repacking(ratios: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """What repacking costs an m=1 call here, beside the log's ratio, from `repacking_ratios`."""
    bars = {
        "logged": ("The log's machine: m=1 over m=8", COLOURS[3]),
        "whole_over_prefill": ("Here: m=1 repacked whole, over m=8", COLOURS[0]),
        "whole_over_direct": ("Here: m=1 repacked whole, over direct", COLOURS[5]),
        "blocks_over_direct": ("Here: m=1 repacked by blocks, over direct", GREY),
    }
    ax, places = axes_for(ax, aspect=0.7), np.arange(len(ratios))
    for index, (column, (name, colour)) in enumerate(bars.items()):
        ax.bar(places + 0.2 * index - 0.3, ratios[column], 0.19, color=colour, label=name)
    ax.axhline(1, color=INK, lw=0.6)
    ax.set_xticks(places, ratios["n"].astype(str) + "\n×" + ratios["k"].astype(str))
    ax.set(xlabel="Weights, n×k", ylabel="Ratio of times")
    ax.grid(True, axis="y")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax
