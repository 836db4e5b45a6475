"""How often `compare` flags runs of the same code, and how often it finds a planted slowdown.

Usage: python benchmarks/compare_runs.py [FOLDER] [SEED]

It records ten real runs of two PyTorch models, or takes them from FOLDER. Each trial deals some of
a model's runs to two sides. It compares them as they are, and again with every call of one operator
made 20% slower on the second side. That operator is drawn from those with 1% of the time or more,
and is found if its costliest shape is called slower.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from record_traces import traces
from turns import verdict

import perfmodel as pm

RUNS = 10
TRIALS = 50  # for each model and each number of runs
SLOWDOWN = 1.2


def slowed(calls: pd.DataFrame, operator: str) -> pd.DataFrame:
    """A run in which one operator is slower."""
    factor = np.where(calls["operator"] == operator, SLOWDOWN, 1.0)
    return calls.assign(seconds=calls["seconds"] * factor)


def trial(
    runs: list[pd.DataFrame], each_side: int, random: np.random.Generator
) -> tuple[float, bool]:
    """The share of rows flagged with no change, and whether the planted change is found."""
    dealt = [runs[place] for place in random.permutation(len(runs))]
    before, after = dealt[:each_side], dealt[each_side : 2 * each_side]
    flagged = pm.compare_calls(before, after)["change"].isin(["slower", "faster"]).mean()

    seconds = before[0].groupby("operator")["seconds"].sum()
    operator = random.choice(seconds.index[seconds >= 0.01 * seconds.sum()])
    changes = pm.compare_calls(before, [slowed(run, operator) for run in after])
    rows = changes[changes["operator"] == operator]
    costliest = (rows["seconds_before"] * rows["calls_before"]).idxmax()
    return flagged, rows.at[costliest, "change"] == "slower"


def main() -> None:
    random = np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    with tempfile.TemporaryDirectory() as scratch:
        paths = traces(Path(sys.argv[1] if len(sys.argv) > 1 else scratch), RUNS)
        models = [[pm.read_calls(path) for path in runs] for runs in paths.values()]
    for each_side in (1, 3, 5):
        results = [trial(runs, each_side, random) for runs in models for _ in range(TRIALS)]
        flagged, found = np.mean(results, axis=0)
        verdict(
            f"{each_side} a side, share of rows flagged in the same code", flagged, at_most=0.05
        )
        verdict(f"{each_side} a side, share of slowdowns found", found, at_least=0.9)


if __name__ == "__main__":
    main()
