"""Figures and tables on predicting co-change, from what measure_prediction.py recorded."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd
from matplotlib.axes import Axes

import cochange as cc
from cochange.common.sources import data_folder


def _recorded(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder() / f"prediction.{name}.csv")


def _pooled_calibration() -> Axes:
    table = _recorded("calibration")
    by_threshold = table.assign(right=table["came_true"] * table["warnings"]).groupby("threshold")
    pooled = by_threshold[["caught", "false_alarms"]].mean()
    pooled["came_true"] = by_threshold["right"].sum() / by_threshold["warnings"].sum()
    return cc.plot.calibration(pooled.reset_index())


def _methods() -> pd.DataFrame:
    table = _recorded("backtests")
    ours = table[table["method"] == "cochange"].set_index("repository")
    scores = table.pivot(index="repository", columns="method", values="map_at_10")
    scores = scores[table["method"].unique()]
    about = _recorded("repositories").set_index("name")[["language"]]
    joined = ours[["queries"]].join([about, scores, ours[["vs_tarmaq", "hit_at_3"]]])
    return joined.astype({"queries": int}).reset_index(names="repository")


def _warnings() -> pd.DataFrame:
    table = _recorded("calibration").query("threshold == 0.8").reset_index(drop=True)
    return table[["repository", "warnings", "came_true", "caught", "false_alarms"]]


FIGURES: dict[str, Callable[[], Axes]] = {
    "prediction-methods": lambda: cc.plot.backtest(_recorded("backtests")),
    "prediction-warnings": _pooled_calibration,
}
TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "prediction-methods": _methods,
    "prediction-warnings": _warnings,
}
