"""A graph on a machine's roofline, unfused and fused."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter
from numpy.typing import ArrayLike

from cochange.common.errors import CochangeError, notes_of, warn
from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import axes_for, label, styled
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
    from perfmodel.kernels.fused.compiling import compile_graph

    costed = [value.shape for value in tensors(graph.inputs)]
    if inputs and [np.shape(array) for array in inputs if np.ndim(array)] != [
        shape for shape in costed if shape
    ]:
        raise CochangeError(
            f"The graph is costed for inputs of shapes {costed}. Measure it on those."
        )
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
    if (
        not graph.whole
        or not flops
        or table[["flops", "bytes", "fused_seconds"]].isna().any(axis=None)
    ):
        raise CochangeError(
            f"A roofline needs a known cost of more than 0 FLOPs. {' '.join(notes_of(table))}"
        )
    measured = _measure(graph, inputs) if measured is None else measured
    if not set(measured) <= {"unfused", "fused"} or not all(
        0 < seconds < np.inf for seconds in measured.values()
    ):
        raise CochangeError(
            f"measured must hold seconds above 0 for 'unfused' and 'fused', not {dict(measured)}."
        )
    alone = "unfused" in measured and machine.threads > 1
    unfused = cost_graph(graph, machine=_OneThread(machine)) if alone else table
    points = {
        "unfused": (flops / unfused["bytes"].sum(), unfused["seconds"].sum(), COLOURS[1]),
        "fused": (flops / table["fused_bytes"].sum(), table["fused_seconds"].sum(), COLOURS[0]),
    }
    dtype = str(table.groupby("dtype")["flops"].sum().idxmax())
    dtype = dtype if machine.peak_flops(dtype) else "float32"
    peak = machine.peak_flops(dtype) or np.nan

    ax = axes_for(ax, aspect=0.7)
    intensities = [peak / machine.bandwidth(), *(point[0] for point in points.values())]
    rates = [
        flops / seconds / 1e9
        for seconds in (*measured.values(), *(point[1] for point in points.values()))
    ]
    ax.set(xscale="log", yscale="log", xlim=(min(intensities) / 3, max(intensities) * 8))
    ax.set(ylim=(min(rates) / 8, max(*rates, peak / 1e9) * 3))
    draw_roof(ax, machine.bandwidth(), peak, colour=INK, label=f"{dtype} roof")
    if alone:
        one = _OneThread(machine)
        draw_roof(
            ax, one.bandwidth(), one.peak_flops(dtype) or np.nan, colour=GREY, label="on one thread"
        )
    for name, (intensity, predicted, colour) in points.items():
        speed = flops / predicted / 1e9
        text = f"{name}, predicted {duration(predicted)}"
        ax.plot(
            intensity,
            speed,
            "o",
            color=colour,
            markerfacecolor="white",
            markersize=8,
            zorder=4,
            label=text,
        )
        if name in measured:
            reached = flops / measured[name] / 1e9
            ax.plot([intensity] * 2, [speed, reached], ":", color=colour)
            ax.plot(
                intensity,
                reached,
                "o",
                color=colour,
                markersize=4.5,
                zorder=5,
                label=f"{name}, measured {duration(measured[name])}",
            )
    ax.legend(loc="lower right", labelspacing=0.3, markerscale=0.75)
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel="Arithmetic intensity (FLOP/byte)", ylabel="Speed (GFLOP/s)")
    ax.set_title(f"{label(graph.name, 30)}\n{label(machine.label, 55)}")
    return ax
