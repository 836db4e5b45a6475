"""Time the NumPy study's operators on one thread, and write data/studies/numpy.operators.csv.

    python paper/measure_numpy.py [--machine FILE] [--repo NUMPY_CLONE]

PROFILE must be this machine's (`python -m perfmodel machine`); without it the roofs are measured
first. With a clone of numpy/numpy, the study's map and history are remade too, at the tag of the
NumPy that is installed.
"""

import argparse
import math
import time
from dataclasses import replace

import numba
import numpy as np
import pandas as pd
from numpy_operators import OPERATORS, Operator
from threadpoolctl import threadpool_limits

import cochange as cc
import perfmodel as pm
from cochange.common.tables import write_table
from cochange.derived import subset
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.sources.rules import Rule, Target
from perfmodel.link.studies import FOLDER

ROUNDS = 15
BURST_SECONDS = 0.002


def compiled(operator: Operator):
    """The numba kernel for the same job, once it is seen to give NumPy's answer."""
    kernel = numba.njit(
        operator.numba or operator.numpy, fastmath={"reassoc", "contract"}, error_model="numpy"
    )
    ours, theirs = (operator.agree(run(*operator.inputs)) for run in (kernel, operator.numpy))
    np.testing.assert_allclose(
        ours, theirs, rtol=1e-4, atol=1e-6 if theirs.dtype == "f4" else 1e-12, err_msg=operator.name
    )
    return kernel


def burst(run, inputs) -> float:
    """Seconds for one call, over a short burst that follows a call to fill the cache."""
    run(*inputs)
    calls, start = 0, time.perf_counter()
    while (spent := time.perf_counter() - start) < BURST_SECONDS:
        run(*inputs)
        calls += 1
    return spent / max(calls, 1)


def cost(operator: Operator, machine: pm.Machine) -> dict:
    """The least work that the job needs, and the time that the machine's roofs allow for it."""
    first = operator.inputs[0]
    arrays = (*operator.inputs, operator.numpy(*operator.inputs))
    size = sum(np.asarray(array).nbytes for array in arrays)
    steps = math.log2(operator.inputs[-1].size) if operator.kind == "sort" else 1
    flops = operator.flops or round(first.size * steps)
    caches = [name for name in ("L1", "L2", "L3") if size <= machine.caches.get(name, 0)]
    level = caches[0] if caches else "memory"
    # Integers are held to the peak of a vector of lanes as wide as theirs.
    peak = machine.peak_flops("float64", threads=1) * 8 / min(first.itemsize, 8)
    bandwidth = max(machine.bandwidth(level, kind=kind, threads=1) for kind in ("read", "triad"))
    roof = max(flops / peak, size / bandwidth)
    return {
        "dtype": first.dtype.name,
        "flops": flops,
        "bytes": size,
        "level": level,
        "roof_seconds": roof,
    }


def measure(machine: pm.Machine) -> pd.DataFrame:
    """Time all operators and kernels in turns, so that a busy moment spoils only one round."""
    runs = [
        (run, operator.inputs)
        for operator in OPERATORS
        for run in (operator.numpy, compiled(operator))
    ]
    with threadpool_limits(1):
        seconds = np.array([[burst(*run) for run in runs] for _ in range(ROUNDS)])
    best = seconds.min(axis=0)
    table = pd.DataFrame(
        {"operator": one.name, "kind": one.kind, "work": one.work, **cost(one, machine)}
        for one in OPERATORS
    )
    table = table.assign(
        seconds=best[0::2],
        numba_seconds=best[1::2],
        spread=(np.median(seconds, axis=0) / best)[0::2] - 1,
    )
    for name in table.select_dtypes(float):
        table[name] = table[name].map(lambda value: float(f"{value:.4g}"))
    return table.assign(numpy=np.__version__, numba=numba.__version__, cpu=machine.cpu)


def commits_to_keep(history: cc.History) -> np.ndarray:
    """The files' commits, the newest of all, and each author's last, which tells who is active."""
    commits = history.commits.set_index("commit")
    authors = pd.concat([commits["author"], history.credits.set_index("commit")["author"]])
    seen = authors.to_frame().join(commits["time"])
    last_of_each = seen.dropna().groupby("author")["time"].idxmax()
    people = seen.loc[history.changes["commit"].unique(), "author"].unique()
    last_of_people = last_of_each[last_of_each.index.isin(people)]
    newest = commits["time"].idxmax()
    return commits.index.isin([*history.changes["commit"], *last_of_people, newest])


def remake_history(clone: str) -> None:
    """Save the history of the operators' files, and the map that leads to them."""
    history = cc.mine(clone, rev=f"v{np.__version__}")
    source = replace(history.provenance.sources[0], name="numpy")
    history = replace(
        history,
        commits=history.commits.assign(repository="numpy", hash=history.commits["hash"].str[:12]),
        provenance=replace(history.provenance, sources=(source,)),
    )
    is_studied = history.files["path"].isin([operator.path for operator in OPERATORS])
    history = subset(history, files=(history.files["alive"] & is_studied).to_numpy())
    kept = commits_to_keep(history)
    step = "Kept the study's files, their commits, and the last commit of each of their authors."
    cc.save(cc.anonymize(subset(history, commits=kept, step=step)), FOLDER / "numpy.cochange")
    rules = (
        Rule({"operator": (one.name,)}, (Target(one.path, one.function),)) for one in OPERATORS
    )
    OperatorMap(tuple(rules), revisions={"numpy": source.revision}).save(FOLDER / "numpy.map.toml")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--machine")
    parser.add_argument("--repo")
    options = parser.parse_args()
    if options.repo:
        remake_history(options.repo)
    machine = pm.read_machine(options.machine) if options.machine else pm.measure_machine(threads=1)
    write_table(measure(machine), FOLDER / "numpy.operators.csv")


if __name__ == "__main__":
    main()
