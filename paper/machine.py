"""The reference machine: its roofs, the time model's errors, the replay, and repacking."""

import pandas as pd
from experiments.machine import saved_study
from experiments.plots import predictions, repacking
from experiments.repacking import repacking_ratios

import perfmodel as pm


def ratios() -> pd.DataFrame:
    return repacking_ratios(saved_study().repacking, saved_study().replay)


def roofs_table() -> pd.DataFrame:
    table = pm.read_machine("example:reference").table
    table = table[table["quantity"].isin(["peak", "read", "triad", "overhead"])]
    scale = table["unit"].map({"FLOP/s": 1e-9, "B/s": 1e-9, "s": 1e6})
    return pd.DataFrame(
        {
            "Quantity": (table["quantity"] + " " + table["dtype"] + table["level"]).str.strip(),
            "Threads": table["threads"],
            "Best": (table["value"] * scale).round(1),
            "Median": (table["median"] * scale).round(1),
            "Unit": table["unit"].map({"FLOP/s": "GFLOP/s", "B/s": "GB/s", "s": "µs"}),
            "Spread (%)": (100 * table["spread"]).round(1),
        }
    )


def replay_table() -> pd.DataFrame:
    table = saved_study().replay
    names = {
        "logged": "Logged, other machine",
        "predicted": "Predicted",
        "numba": "numba",
        "numpy": "NumPy",
    }
    times = {
        f"{name} (ms)": (1e3 * table[f"{column}_seconds"]).round(3)
        for column, name in names.items()
    }
    return table[["m", "n", "k", "fused", "calls"]].assign(**times)


FIGURES = {
    "machine-roofs": lambda: pm.plot.roofs("example:reference", saved_study().shapes),
    "machine-predictions": lambda: predictions(saved_study().shapes),
    "machine-replay": lambda: pm.plot.replay(saved_study().replay.query("k > 1")),
    "machine-repacking": lambda: repacking(ratios()),
}
TABLES = {
    "machine-roofs": roofs_table,
    "machine-replay": replay_table,
    "machine-repacking": lambda: ratios().round(2),
}
