"""What fusing a graph gains on a machine: predicted from its roofs, and measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cochange.common.errors import CochangeError
from cochange.common.notes import notes_of, warn
from perfmodel.cost.values import tensors
from perfmodel.ir.costing import cost_graph
from perfmodel.ir.graph import Graph
from perfmodel.machine import Machine


class Roof(NamedTuple):
    """Bytes and FLOPs a second."""

    bandwidth: float
    peak_flops: float


class Run(NamedTuple):
    """One way to run the whole graph."""

    name: str  # "unfused" or "fused"
    intensity: float  # FLOP/byte
    predicted: float  # seconds
    measured: float | None


class FusionGain(NamedTuple):
    """A graph's two runs, and the roofs that they are predicted from."""

    flops: float
    dtype: str
    runs: tuple[Run, Run]
    roof: Roof
    one_thread_roof: Roof | None  # only if the unfused run is predicted for one thread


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


def fusion_gain(
    graph: Graph,
    machine: Machine,
    *,
    inputs: Sequence[ArrayLike] = (),
    measured: Mapping[str, float] | None = None,
) -> FusionGain:
    """Predict both runs, and time them on ``inputs`` unless their ``measured`` seconds are given.

    The measured unfused run is NumPy's, so its prediction is then for one thread.
    """
    costs = _known_costs(graph, machine)
    if measured is None:
        measured = measure_fusion(graph, inputs)
    _require_times(measured)

    flops = float(costs["flops"].sum())
    dtype = str(costs.groupby("dtype")["flops"].sum().idxmax())
    if not machine.peak_flops(dtype):
        dtype = "float32"
    unfused_costs, one_thread_roof = costs, None
    if "unfused" in measured and machine.threads > 1:
        unfused_costs = cost_graph(graph, machine=_OneThread(machine))
        one_thread_roof = _roof(_OneThread(machine), dtype)

    unfused = Run(
        "unfused",
        intensity=flops / unfused_costs["bytes"].sum(),
        predicted=unfused_costs["seconds"].sum(),
        measured=measured.get("unfused"),
    )
    fused = Run(
        "fused",
        intensity=flops / costs["fused_bytes"].sum(),
        predicted=costs["fused_seconds"].sum(),
        measured=measured.get("fused"),
    )
    return FusionGain(flops, dtype, (unfused, fused), _roof(machine, dtype), one_thread_roof)


def measure_fusion(graph: Graph, inputs: Sequence[ArrayLike] = ()) -> Mapping[str, float]:
    """Seconds ``"unfused"`` and ``"fused"``; or none, with a warning, if it cannot be compiled."""
    from perfmodel.kernels.fused.compiling import compile_graph  # loads numba

    costed = [value.shape for value in tensors(graph.inputs)]
    given = [np.shape(array) for array in inputs if np.ndim(array)]
    if inputs and given != [shape for shape in costed if shape]:
        raise CochangeError(
            f"The graph is costed for inputs of shapes {costed}. Measure it on those."
        )
    try:
        kernel = compile_graph(graph)
    except CochangeError as error:
        warn(f"Only predictions are shown. {error}")
        return {}
    return kernel.measure(*inputs)


def _known_costs(graph: Graph, machine: Machine) -> pd.DataFrame:
    costs = cost_graph(graph, machine=machine)
    has_unknowns = costs[["flops", "bytes", "fused_seconds"]].isna().any(axis=None)
    if not graph.whole or has_unknowns or not costs["flops"].sum():
        raise CochangeError(
            f"A roofline needs a known cost of more than 0 FLOPs. {' '.join(notes_of(costs))}"
        )
    return costs


def _require_times(measured: Mapping[str, float]) -> None:
    are_runs = set(measured) <= {"unfused", "fused"}
    if not are_runs or not all(0 < seconds < np.inf for seconds in measured.values()):
        raise CochangeError(
            f"measured must hold seconds above 0 for 'unfused' and 'fused', not {dict(measured)}."
        )


def _roof(machine: Machine | _OneThread, dtype: str) -> Roof:
    return Roof(machine.bandwidth(), machine.peak_flops(dtype) or np.nan)
