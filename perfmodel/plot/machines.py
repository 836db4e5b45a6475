"""A machine's measured roofs, and a replay's times."""

from __future__ import annotations

import os
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cochange.common.arguments import has_columns
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import axes_for, label, plain_ticks, styled
from perfmodel.cost import dtype_name
from perfmodel.machine.reading import read_machine
from perfmodel.machine.roofs import Machine, machine_label
from perfmodel.plot.axes import draw_roof, roofline_axes
from perfmodel.plot.drawings.parts import GIGA
from perfmodel.units import rate


class _Series(NamedTuple):
    """One kind of time in a replay's table."""

    name: str
    column: str
    machine_column: str  # names the machine that the time is of
    colour: str
    marker: str


_LOGGED = _Series("Logged", "logged_seconds", "logged_on", COLOURS[3], "D")
_NUMPY = _Series("NumPy", "numpy_seconds", "measured_on", COLOURS[1], "s")
_NUMBA = _Series("numba", "numba_seconds", "measured_on", COLOURS[0], "o")
_PREDICTED = _Series("Predicted", "predicted_seconds", "predicted_for", INK, "|")
_SERIES = (_LOGGED, _NUMPY, _NUMBA, _PREDICTED)

_CACHE_COLOURS = ("#C4C7CC", GREY, "#6B7075")
_MARGIN = 1.5  # the axes run on beyond the points by this factor


def require_timings(table: pd.DataFrame, *columns: str) -> None:
    """Refuse a table that is empty, or lacks one of these columns of a replay."""
    advice = "Pass what replay_calls returns."
    for column in columns:
        if not has_columns(table, column):
            raise CochangeError(f"The table has no column {column}. {advice}")
    if table.empty:
        raise CochangeError(f"The table is empty, so there is nothing to draw. {advice}")


@styled
def roofs(
    machine: Machine | str | os.PathLike[str],
    timings: pd.DataFrame | None = None,
    *,
    dtype: str = "float32",
    ax: Axes | None = None,
) -> Axes:
    """The machine's roof for each level of cache and for memory, on all threads.

    Parameters
    ----------
    machine
        A Machine, or its file.
    timings
        A table from `replay_calls`, which adds our kernels and NumPy. Logged times are another
        machine's, and are not drawn. Timings that were measured elsewhere say so in the legend.
    dtype
        The type whose roof and timings are drawn.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        GFLOP/s against FLOPs for each byte.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.plot.roofs("example:reference", dtype="float64").get_xscale()
    'log'
    """
    machine = read_machine(machine)
    peak = machine.peak_flops(dtype)
    if peak is None or not isinstance(dtype, str):
        raise CochangeError(
            f"This machine has no peak for {dtype}. Choose 'float32' or 'float64', or, on a "
            "machine that measured them, 'bfloat16', 'float16' or 'int8'."
        )
    intensities = pd.Series([], dtype=float)
    if timings is not None:
        measured = (_NUMBA.column, _NUMPY.column, "measured_on")
        require_timings(timings, "dtype", "flops", "bytes", *measured)
        timings = timings[timings["dtype"] == dtype_name(dtype)]
        intensities = timings["flops"] / timings["bytes"]

    ax = axes_for(ax, aspect=0.72)
    roofline_axes(ax)
    left = min([0.2, *intensities / _MARGIN])
    right = max([10 * peak / machine.bandwidth(), *intensities * _MARGIN])
    ax.set_xlim(left, right)
    peak_text = f"Peak for {dtype_name(dtype)}: {rate(peak, 'FLOP/s')}"
    ax.set_title(f"{label(machine.label, 60)}\n{peak_text}")
    _draw_levels(ax, machine, peak)
    lowest = left * machine.bandwidth() / GIGA
    if timings is not None:
        lowest = min(lowest, _draw_timings(ax, timings, machine) / _MARGIN)
    ax.set_ylim(lowest, peak / GIGA * 1.4)
    plain_ticks(ax.xaxis, ax.yaxis)
    ax.grid(True)
    ax.legend(loc="lower right")
    return ax


def _draw_levels(ax: Axes, machine: Machine, peak: float) -> None:
    for level, colour in zip(machine.caches, _CACHE_COLOURS, strict=False):
        bandwidth = machine.bandwidth(level)
        text = f"{level}, {rate(bandwidth, 'B/s')}"
        draw_roof(ax, bandwidth, peak, colour=colour, width=0.9, label=text)
    draw_roof(ax, machine.bandwidth(), peak, label=f"Memory, {rate(machine.bandwidth(), 'B/s')}")


def _draw_timings(ax: Axes, timings: pd.DataFrame, machine: Machine) -> float:
    """Draw NumPy's and numba's rates, and return the lowest, in GFLOP/s."""
    lowest = np.inf
    for series in (_NUMPY, _NUMBA):
        for where, rows in timings.dropna(subset=series.column).groupby(series.machine_column):
            text = series.name
            if where != machine_label(machine.cpu, machine.threads):
                text += f" on {label(where, 40)}"
            x = rows["flops"] / rows["bytes"]
            y = rows["flops"] / rows[series.column] / GIGA
            ax.plot(x, y, series.marker, color=series.colour, ms=4, mew=0, alpha=0.85, label=text)
            lowest = min(lowest, y.min())
    return lowest


@styled
def replay(table: pd.DataFrame, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The logged, predicted and measured time of each of the first ``top`` shapes.

    Parameters
    ----------
    table
        A table from `replay_calls`.
    top
        How many of its rows to draw.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The milliseconds of one call for each shape. The legend names each machine.

    Examples
    --------
    >>> import perfmodel as pm
    >>> table = pm.replay_calls("example:zendnn", "example:reference", shapes=1, repeats=1)
    >>> pm.plot.replay(table).get_xlabel()
    'Time of one call (ms)'
    """
    require_at_least(1, top=top)
    times = [series.column for series in _SERIES]
    machines = [series.machine_column for series in _SERIES]
    require_timings(table, "batch", "m", "n", "k", "dtype", "layout", "fused", *times, *machines)
    rows = table.head(top).sort_values(["dtype", "m", "n", "k", "fused"]).reset_index(drop=True)
    ax = axes_for(ax, aspect=0.3 + 0.035 * len(rows))
    for series in _SERIES:
        size, edge = (9, 1) if series is _PREDICTED else (5, 0)
        for where, own in rows.dropna(subset=series.column).groupby(series.machine_column):
            ax.plot(
                own[series.column] * 1e3,
                own.index,
                series.marker,
                color=series.colour,
                label=f"{series.name}: {label(where, 40)}",
                ms=size,
                mew=edge,
            )
    ax.set_yticks(rows.index, _shape_names(rows))
    ylabel = "m×n×k"
    if len(rows) < len(table):
        ylabel += f", {len(rows)} of {len(table)} shapes"
    ax.set(xscale="log", xlabel="Time of one call (ms)", ylabel=ylabel)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    plain_ticks(ax.xaxis)
    ax.grid(True)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    return ax


def _shape_names(rows: pd.DataFrame) -> list[str]:
    """Such as ``4 of 8×64×64 SiLU``, with the data type and layout only where they vary."""
    names = rows["m"].astype(str) + "×" + rows["n"].astype(str) + "×" + rows["k"].astype(str)
    names = (rows["batch"].astype(str) + " of ").where(rows["batch"] > 1, "") + names
    if "weight_dtype" in rows:
        differs = rows["weight_dtype"] != rows["dtype"]
        rows = rows.assign(dtype=rows["dtype"] + ("*" + rows["weight_dtype"]).where(differs, ""))
    for column in ("dtype", "layout"):
        if rows.loc[rows["k"] > 1, column].nunique() > 1:
            names += " " + rows[column]
    names += np.where(rows["fused"], " SiLU", "")
    return [label(name) for name in names]
