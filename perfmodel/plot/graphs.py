"""A graph on a machine's roofline, unfused and fused."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from cochange.errors import CochangeError, notes_of, warn
from cochange.plot.paper import COLOURS, GREY, INK, axes_for, label, styled
from perfmodel.cost.values import tensors
from perfmodel.ir.costing import cost_graph
from perfmodel.ir.graph import Graph
from perfmodel.ir.reading import read_graph
from perfmodel.machine import Machine, read_machine
from perfmodel.plot.rooflines import draw_roof
from perfmodel.units import duration


@dataclass(frozen=True)
class _OneThread:
    """The roofs that NumPy's elementwise loops run under."""

    machine: Machine
    label: str = "one thread"

    def peak_flops(self, dtype: str = "float32") -> float | None:
        return self.machine.peak_flops(dtype, threads=1)

    def bandwidth(self) -> float:
        return self.machine.bandwidth(threads=1)

    def overhead(self) -> float:
        return self.machine.overhead(threads=1)


def _measure(graph: Graph, inputs: Sequence[ArrayLike]) -> Mapping[str, float]:
    from perfmodel.kernels.fused import compile_graph

    costed = [value.shape for value in tensors(graph.inputs)]
    if inputs and [np.shape(array) for array in inputs if np.ndim(array)] != [shape for shape in costed if shape]:
        raise CochangeError(f"The graph is costed for inputs of shapes {costed}. Measure it on those.")
    try:
        kernel = compile_graph(graph)
    except CochangeError as error:
        warn(f"Only predictions are shown. {error}")
        return {}
    return kernel.measure(*inputs)


@styled
def fusion(
    graph: Graph | str | os.PathLike[str],
    machine: Machine | str | os.PathLike[str],
    *,
    inputs: Sequence[ArrayLike] = (),
    measured: Mapping[str, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The whole graph under the machine's roofs, unfused and fused, predicted against measured.

    Parameters
    ----------
    graph
        From `read_graph`, or a source for it.
    machine
        The profile of the machine on which the times are measured.
    inputs
        What to time the graph on. By default, random numbers between 1 and 2.
    measured
        Seconds, ``"unfused"`` and ``"fused"``, as a kernel's ``measure`` gives them. By default they are measured now;
        ``{}`` shows predictions only. Unfused means NumPy, so that prediction is then for one thread.
    """
    graph, machine = graph if isinstance(graph, Graph) else read_graph(graph), read_machine(machine)
    table = cost_graph(graph, machine=machine)
    flops = float(table["flops"].sum())
    if not graph.whole or not flops or table[["flops", "bytes", "fused_seconds"]].isna().any(axis=None):
        raise CochangeError(f"A roofline needs a known cost of more than 0 FLOPs. {' '.join(notes_of(table))}")
    measured = _measure(graph, inputs) if measured is None else measured
    if not set(measured) <= {"unfused", "fused"} or not all(0 < seconds < np.inf for seconds in measured.values()):
        raise CochangeError(f"measured must hold seconds above 0 for 'unfused' and 'fused', not {dict(measured)}.")
    alone = "unfused" in measured and machine.threads > 1
    unfused = cost_graph(graph, machine=_OneThread(machine)) if alone else table
    points = {
        "unfused": (flops / unfused["bytes"].sum(), unfused["seconds"].sum(), COLOURS[1]),
        "fused": (flops / table["fused_bytes"].sum(), table["fused_seconds"].sum(), COLOURS[0]),
    }
    dtype = str(table.groupby("dtype")["flops"].sum().idxmax())
    dtype = dtype if machine.peak_flops(dtype) else "float32"
    peak = machine.peak_flops(dtype) or np.nan

    ax = axes_for(ax)
    intensities = [peak / machine.bandwidth(), *(point[0] for point in points.values())]
    rates = [flops / seconds / 1e9 for seconds in (*measured.values(), *(point[1] for point in points.values()))]
    ax.set(xscale="log", yscale="log", xlim=(min(intensities) / 3, max(intensities) * 12))
    ax.set(ylim=(min(rates) / 3, max(*rates, peak / 1e9) * 3))
    draw_roof(ax, machine.bandwidth(), peak, colour=INK, label=f"{dtype} roof")
    if alone:
        one = _OneThread(machine)
        draw_roof(ax, one.bandwidth(), one.peak_flops(dtype) or np.nan, colour=GREY, label="on one thread")
    for name, (intensity, predicted, colour) in points.items():
        ax.plot(intensity, flops / predicted / 1e9, "o", color=colour, markerfacecolor="white", zorder=4)
        text, lowest = f"{name}\n{duration(predicted)} predicted", predicted
        if name in measured:
            ax.plot([intensity] * 2, [flops / predicted / 1e9, flops / measured[name] / 1e9], ":", color=colour)
            ax.plot(intensity, flops / measured[name] / 1e9, "o", color=colour, zorder=5)
            text, lowest = f"{text}\n{duration(measured[name])} measured", max(predicted, measured[name])
        above = name == "fused" and intensity < 4 * points["unfused"][0]  # the other label takes the room below
        ax.annotate(
            text,
            (intensity, flops / (predicted if above else lowest) / 1e9),
            xytext=(-6, 6) if above else (7, 2),
            textcoords="offset points",
            ha="right" if above else "left",
            va="bottom" if above else "top",
            color=colour,
            fontsize="small",
        )
    marks = [Line2D([], [], marker="o", linestyle="", color=INK, markerfacecolor="white", label="predicted")]
    marks += [Line2D([], [], marker="o", linestyle="", color=INK, label="measured")] * bool(measured)
    ax.legend(handles=[*ax.get_legend_handles_labels()[0], *marks], loc="lower right")
    ax.set(xlabel="Arithmetic intensity (FLOP/byte)", ylabel="Speed (GFLOP/s)")
    ax.set_title(f"{label(graph.name, 30)}\n{label(machine.label, 55)}")
    return ax
