"""Gather the study of which commits cause regressions, and write data/regression-risk.*.

    python paper/measure_regression_risk.py CLONES

CLONES holds a clone of each repository in PROJECTS, under its name on GitHub. Nothing is timed, so
the same clones give the same figures. The tables hold only hashes, counts and flags.

The outcome ``unfiltered`` was added after the data was seen. On its 112 regressions, a missing
partner has a ratio of 2.6 (1.3 to 4.9). PyBaMM's five regressions give no estimate, and a second
machine confirms four of the five regressions that it covers.
"""

from __future__ import annotations

import sys
from pathlib import Path

import pandas as pd

import cochange as cc
import perfmodel as pm
from cochange.common.notes import listening
from cochange.common.sources import data_folder
from cochange.common.tables import write_table
from perfmodel.regressions.risk.measured import study_cohorts
from perfmodel.regressions.risk.ranges import Cohort, gather_cohort

PROJECTS = {  # the GitHub repositories of the code and of its results
    "NumPy": ("numpy/numpy", "pv/numpy-bench"),
    "SciPy": ("scipy/scipy", "pv/scipy-bench"),
    "numba": ("numba/numba", "numba/numba-benchmark"),
    "PyBaMM": ("pybamm-team/PyBaMM", "pybamm-team/pybamm-bench"),
}


def cohort_of(clones: Path, project: str) -> Cohort:
    code, recorded = (clones / name.partition("/")[2] for name in PROJECTS[project])
    history = cc.mine(code)
    results = pm.read_results(recorded / "results")
    with listening(lambda note: print(project, note.text)):
        return gather_cohort(results, history)


def save(cohorts: dict[str, Cohort]) -> None:
    for part in ("ranges", "commits"):
        tables = [getattr(cohort, part).assign(project=name) for name, cohort in cohorts.items()]
        path = data_folder() / f"regression-risk.{part}.parquet"
        write_table(pd.concat(tables, ignore_index=True), path)
    table = study_cohorts(cohorts).round(5)
    write_table(table, data_folder() / "regression-risk.estimates.csv")
    print(table.to_string(index=False))


def main(clones: str) -> None:
    save({project: cohort_of(Path(clones), project) for project in PROJECTS})


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
