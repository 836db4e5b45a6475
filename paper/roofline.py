"""The example log's roofline, its losses and its decode anomaly."""

from __future__ import annotations

import functools

import pandas as pd
from matplotlib.axes import Axes

import perfmodel as pm


@functools.cache
def _fitted() -> tuple[pd.DataFrame, pm.Roofline]:
    calls = pm.read_calls("example:zendnn")
    return calls, pm.fit_roofline(calls)


def roofline() -> Axes:
    return pm.plot.roofline(*_fitted())


def losses() -> Axes:
    return pm.plot.losses(pm.find_losses(*_fitted()))


def fits() -> pd.DataFrame:
    groups = _fitted()[1].groups
    groups = groups[groups["bandwidth_reached"]]
    return pd.DataFrame(
        {
            "Code path": groups["code_path"],
            "Calls": groups["calls"],
            "Bandwidth (GB/s)": groups["bandwidth"] / 1e9,
            "95% low": groups["bandwidth_low"] / 1e9,
            "95% high": groups["bandwidth_high"] / 1e9,
            "Overhead (µs)": groups["overhead"] * 1e6,
            "Peak at least (GFLOP/s)": groups["peak_flops_low"] / 1e9,
        }
    ).round(1)


def anomaly() -> pd.DataFrame:
    calls = _fitted()[0]
    seconds = calls.pivot_table("seconds", index=["k", "n"], columns="m", aggfunc="median")
    medians = seconds[[8, 1]].dropna() * 1e3
    return pd.DataFrame(
        {
            "Weights (k × n)": [f"{k} × {n}" for k, n in medians.index],
            "m = 8 (ms)": medians[8].round(3).to_numpy(),
            "m = 1 (ms)": medians[1].round(3).to_numpy(),
            "Ratio": (medians[1] / medians[8]).round(2).to_numpy(),
        }
    )


FIGURES = {"zendnn-roofline": roofline, "zendnn-losses": losses}
TABLES = {"zendnn-fits": fits, "zendnn-anomaly": anomaly}
