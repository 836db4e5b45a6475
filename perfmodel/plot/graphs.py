"""A graph on a machine's roofline, unfused and fused."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter
from numpy.typing import ArrayLike

from cochange.common.figures.colours import COLOURS, GREY, INK
from cochange.common.figures.paper import axes_for, label, styled
from perfmodel.ir.graph import Graph
from perfmodel.ir.reading import read_graph
from perfmodel.machine import Machine, read_machine
from perfmodel.plot.axes import draw_roof
from perfmodel.plot.drawings.parts import GIGA, INTENSITY_LABEL
from perfmodel.replay.fusion import FusionGain, Run, fusion_gain
from perfmodel.units import duration

_COLOURS = {"unfused": COLOURS[1], "fused": COLOURS[0]}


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
        The roofs of the machine on which the times are measured.
    inputs
        What to time the graph on. By default, random numbers between 1 and 2.
    measured
        Seconds, ``"unfused"`` and ``"fused"``, as a kernel's ``measure`` gives them. By default
        they are measured first; ``{}`` shows predictions only. Unfused means NumPy, so that
        prediction is then for one thread.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    The Axes, in FLOP/byte and GFLOP/s.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.plot.fusion("example:options", "example:reference", measured={}).get_ylabel()
    'Speed (GFLOP/s)'
    """
    if not isinstance(graph, Graph):
        graph = read_graph(graph)
    machine = read_machine(machine)
    gain = fusion_gain(graph, machine, inputs=inputs, measured=measured)
    ax = axes_for(ax, aspect=0.7)
    _draw(ax, gain)
    ax.set_title(f"{label(graph.name, 30)}\n{label(machine.label, 55)}")
    return ax


def _draw(ax: Axes, gain: FusionGain) -> None:
    _fit_axes(ax, gain)
    draw_roof(ax, *gain.roof, colour=INK, label=f"{gain.dtype} roof")
    if gain.one_thread_roof is not None:
        draw_roof(ax, *gain.one_thread_roof, colour=GREY, label="on one thread")
    for run in gain.runs:
        _draw_run(ax, run, gain.flops)
    ax.legend(loc="lower right", labelspacing=0.3, markerscale=0.75)
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel=INTENSITY_LABEL, ylabel="Speed (GFLOP/s)")


def _fit_axes(ax: Axes, gain: FusionGain) -> None:
    ridge = gain.roof.peak_flops / gain.roof.bandwidth
    intensities = [ridge, *(run.intensity for run in gain.runs)]
    times = [run.predicted for run in gain.runs]
    times += [run.measured for run in gain.runs if run.measured is not None]
    rates = [gain.flops / seconds / GIGA for seconds in times]
    ax.set(xscale="log", yscale="log", xlim=(min(intensities) / 3, max(intensities) * 8))
    ax.set(ylim=(min(rates) / 8, max(*rates, gain.roof.peak_flops / GIGA) * 3))


def _draw_run(ax: Axes, run: Run, flops: float) -> None:
    """A hollow point for the prediction, joined to a full one for the measurement."""
    x, colour = run.intensity, _COLOURS[run.name]
    predicted = flops / run.predicted / GIGA
    text = f"{run.name}, predicted {duration(run.predicted)}"
    ax.plot(x, predicted, "o", color=colour, mfc="white", ms=8, zorder=4, label=text)
    if run.measured is not None:
        reached = flops / run.measured / GIGA
        text = f"{run.name}, measured {duration(run.measured)}"
        ax.plot([x, x], [predicted, reached], ":", color=colour)
        ax.plot(x, reached, "o", color=colour, ms=4.5, zorder=5, label=text)
