"""Remake example:numpy-bench from your clones of the two repositories that README.md names.

python data/remake_results.py NUMPY_BENCH NUMPY
"""

import sys
from pathlib import Path

import pandas as pd
from remake_histories import renamed

import cochange as cc
import perfmodel as pm
from cochange.derived import subset
from cochange.git.graph import CommitGraph
from perfmodel.regressions.names import function_of
from perfmodel.regressions.ordering import line_up

ENVIRONMENT = "i7/virtualenv-py3.7-Cython0.29.21-six"
RUNS = 240
EARLIER_RUNS = 100  # the history starts this much earlier, to know who knows what
MOST_OF_ONE_FUNCTION = 3
SIGNIFICANT_DIGITS = 4
HERE = Path(__file__).parent


def sample_of(results: pd.DataFrame) -> pd.DataFrame:
    """A few series of every function, chosen by lot and not by what they show."""
    names = pd.Series(sorted(results["benchmark"].unique())).sample(frac=1, random_state=0)
    chosen = names.groupby(names.map(function_of)).head(MOST_OF_ONE_FUNCTION)
    sample = results[results["benchmark"].isin(chosen)]
    rounded = [float(f"{value:.{SIGNIFICANT_DIGITS}g}") for value in sample["seconds"]]
    sample = sample.assign(seconds=rounded, environment="i7").sort_values(
        "benchmark", kind="stable"
    )
    sample.attrs = {}  # they hold the benchmarks' code
    return sample.astype(dict.fromkeys(["commit", "benchmark", "version"], "str"))


def main(results_clone: str, code_clone: str) -> None:
    results = pm.read_results(Path(results_clone, "results", "i7"))
    line = line_up(results, cc.mine(code_clone, lines=False)).lines[ENVIRONMENT]
    is_wanted = (results["environment"] == ENVIRONMENT) & results["commit"].isin(line[-RUNS:])
    table = sample_of(results[is_wanted])
    table.to_parquet(HERE / "numpy-bench.results.parquet", index=False, compression="zstd")

    history = cc.mine(code_clone, rev=line[-1])
    graph = CommitGraph(history)
    older = graph.ancestors(graph.require(line[-RUNS - EARLIER_RUNS]))
    recent = subset(history, commits=~history.commits["hash"].isin(older).to_numpy())
    cc.save(cc.anonymize(renamed(recent, "numpy")), HERE / "numpy-bench.cochange")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
