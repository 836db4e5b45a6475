"""The example graphs' costs, and what fusion gains, from the times of measure_fusion.py."""

from __future__ import annotations

import pandas as pd
from matplotlib.axes import Axes

import perfmodel as pm
from cochange.common.sources import data_folder

# Each graph, with the size of its dynamic dimension.
GRAPHS = {"options": None, "recurrent": 64, "transformer": None}


def fusion_roofline() -> Axes:
    times = pd.read_csv(data_folder() / "reference.fusion.csv")
    return pm.plot.fusion(
        "example:options",
        "example:reference",
        measured=dict(zip(times["run"], times["seconds"], strict=True)),
    )


def graph_costs() -> pd.DataFrame:
    machine = pm.read_machine("example:reference")
    graphs = [pm.read_graph(f"example:{name}", dims=dims) for name, dims in GRAPHS.items()]
    totals = pd.concat(
        [pm.cost_graph(graph, machine=machine, by="total") for graph in graphs], ignore_index=True
    )
    return pd.DataFrame(
        {
            "graph": list(GRAPHS),
            "format": [graph.format for graph in graphs],
            "operators": totals["operators"],
            "GFLOP": totals["flops"] / 1e9,
            "MB unfused": totals["bytes"] / 1e6,
            "MB fused": totals["fused_bytes"] / 1e6,
            "ms unfused": totals["seconds"] * 1e3,
            "ms fused": totals["fused_seconds"] * 1e3,
            "fused bound": totals["fused_bound"],
        }
    )


FIGURES = {"fusion-roofline": fusion_roofline}
TABLES = {"graph-costs": graph_costs}
