"""Backtest the repositories that the ranker never saw, and write data/prediction.*.csv.

    python paper/measure_prediction.py [CLONES]

Repositories are read from CLONES/NAME if a folder is given, else from GitHub, at the revisions that
data/prediction.repositories.csv lists. Nothing is timed, so every run gives the same figures. It takes ten minutes.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import cochange as cc
from cochange.common.examples import data_folder
from cochange.common.tables import write_table


def measure(source: str | Path, revision: str) -> dict[str, pd.DataFrame]:
    history = cc.mine(source, rev=revision, lines=False)
    print(f"Replaying {history.name}", flush=True)
    return {
        "backtests": cc.backtest(history),
        "history-alone": cc.backtest(history, contents=False).query("method == 'cochange'"),
        "calibration": cc.calibration(history),
    }


def main(clones: str | None = None) -> None:
    listed = pd.read_csv(data_folder() / "prediction.repositories.csv").query("role == 'reported'")
    measured = Parallel(n_jobs=-1)(
        delayed(measure)(
            Path(clones, row.name) if clones else f"https://github.com/{row.github}", row.revision
        )
        for row in listed.itertuples()
    )
    results = {
        name: dict(zip(listed["name"], (one[name] for one in measured), strict=True))
        for name in measured[0]
    }
    tables = {
        name: pd.concat(parts, names=["repository"]).reset_index(0)
        for name, parts in results.items()
    }
    for name, table in tables.items():
        write_table(table.round(4), data_folder() / f"prediction.{name}.csv")

    scores = tables["backtests"].pivot(index="repository", columns="method", values="map_at_10")
    ours = scores.pop("cochange")
    warned = tables["calibration"].query("threshold == 0.8")
    print(
        f"MAP@10 ÷ TARMAQ's, geometric mean: {np.exp(np.log(ours / scores['tarmaq']).mean()):.3f} (target ≥ 1.35)"
    )
    print(
        f"The same from the history alone: {np.exp(np.log(tables['history-alone']['vs_tarmaq']).mean()):.3f}"
    )
    print(
        f"MAP@10 ÷ the best baseline's, at worst: {(ours / scores.max(axis=1)).min():.3f} (target ≥ 1)"
    )
    print(
        f"Warnings at 0.8 that came true, at worst: {warned['came_true'].min():.3f} (target ≥ 0.75)"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
