"""Backtest the repositories that the ranker never saw, and write data/prediction.*.csv.

    python paper/measure_prediction.py [CLONES]

Repositories are read from CLONES/NAME if a folder is given, else from GitHub, at the revisions that
data/prediction.repositories.csv lists. Nothing is timed, so every run gives the same figures.
It takes ten minutes.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import cochange as cc
from cochange.common.sources import data_folder
from cochange.common.tables import write_table


def measure(source: str | Path, revision: str) -> dict[str, pd.DataFrame]:
    history = cc.mine(source, rev=revision, lines=False)
    print(f"Replaying {history.name}", flush=True)
    return {
        "backtests": cc.backtest(history),
        "history-alone": cc.backtest(history, contents=False).query("method == 'cochange'"),
        "calibration": cc.calibration(history),
    }


def source_of(repository: pd.Series, clones: str | None) -> str | Path:
    if clones:
        return Path(clones, repository["name"])
    return f"https://github.com/{repository['github']}"


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def print_against_targets(tables: dict[str, pd.DataFrame]) -> None:
    scores = tables["backtests"].pivot(index="repository", columns="method", values="map_at_10")
    ours = scores.pop("cochange")
    over_tarmaq = geometric_mean(ours / scores["tarmaq"])
    print(f"MAP@10 ÷ TARMAQ's, geometric mean: {over_tarmaq:.3f} (target ≥ 1.35)")
    history_alone = geometric_mean(tables["history-alone"]["vs_tarmaq"])
    print(f"The same from the history alone: {history_alone:.3f}")
    over_the_best = (ours / scores.max(axis=1)).min()
    print(f"MAP@10 ÷ the best baseline's, at worst: {over_the_best:.3f} (target ≥ 1)")
    came_true = tables["calibration"].query("threshold == 0.8")["came_true"].min()
    print(f"Warnings at 0.8 that came true, at worst: {came_true:.3f} (target ≥ 0.75)")


def main(clones: str | None = None) -> None:
    listed = pd.read_csv(data_folder() / "prediction.repositories.csv").query("role == 'reported'")
    measured = Parallel(n_jobs=-1)(
        delayed(measure)(source_of(row, clones), row["revision"]) for _, row in listed.iterrows()
    )
    tables = {}
    for name in measured[0]:
        parts = [results[name] for results in measured]
        table = pd.concat(parts, keys=list(listed["name"]), names=["repository"]).reset_index(0)
        write_table(table.round(4), data_folder() / f"prediction.{name}.csv")
        tables[name] = table
    print_against_targets(tables)


if __name__ == "__main__":
    main(*sys.argv[1:])
