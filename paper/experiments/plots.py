"""The figures of our own studies: the time model's errors, and the repacking experiment."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import axes_for, plain_ticks, styled
from perfmodel.plot.drawings.parts import INTENSITY_LABEL
from perfmodel.plot.machines import require_timings

_REPACKING_BARS = {
    "logged": ("The log's machine: m=1 over m=8", COLOURS[3]),
    "whole_over_prefill": ("Here: m=1 repacked whole, over m=8", COLOURS[0]),
    "whole_over_direct": ("Here: m=1 repacked whole, over direct", COLOURS[5]),
    "blocks_over_direct": ("Here: m=1 repacked by blocks, over direct", GREY),
}


@styled
def predictions(timings: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each shape's predicted time over its measured time, against its arithmetic intensity."""
    require_timings(timings, "dtype", "flops", "bytes", "predicted_seconds", "numba_seconds")
    ax = axes_for(ax, aspect=0.55)
    ax.axhspan(-10, 10, color="#E8EAED", lw=0, label="Within 10%")
    ax.axhline(0, color=GREY, lw=0.6)
    errors = 100 * (timings["predicted_seconds"] / timings["numba_seconds"] - 1)
    for (dtype, rows), colour, marker in zip(timings.groupby("dtype"), COLOURS, "os", strict=False):
        intensities = rows["flops"] / rows["bytes"]
        ax.plot(intensities, errors[rows.index], marker, color=colour, ms=4, mew=0, label=dtype)
    reach = max(25.0, 1.5 * errors.abs().max())
    ax.set(xscale="log", xlabel=INTENSITY_LABEL, ylabel="Prediction error (%)")
    ax.set_ylim(-reach, reach)
    ax.set_title(f"{len(timings)} shapes, median error {errors.abs().median():.1f}%")
    plain_ticks(ax.xaxis)
    ax.legend(loc="upper right", ncols=3, borderaxespad=0)
    return ax


@styled
def repacking(ratios: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """What repacking costs an m=1 call here, beside the log's ratio, from `repacking_ratios`."""
    ax = axes_for(ax, aspect=0.7)
    places = np.arange(len(ratios))
    for index, (column, (name, colour)) in enumerate(_REPACKING_BARS.items()):
        ax.bar(places + 0.2 * index - 0.3, ratios[column], width=0.19, color=colour, label=name)
    ax.axhline(1, color=INK, lw=0.6)
    ax.set_xticks(places, ratios["n"].astype(str) + "\n×" + ratios["k"].astype(str))
    ax.set(xlabel="Weights, n×k", ylabel="Ratio of times")
    ax.grid(True, axis="y")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax
