"""Gather the study of which commits need performance fixes, and write data/regression-risk.fixes.*.

    python paper/measure_fixes.py CLONES CORPUS

CLONES holds a clone of each repository in data/regression-risk.fixes.projects.csv, under its name
on GitHub. CORPUS is a folder to mine into. Each is read at the listed revision, and nothing is
timed, so the same code gives the same figures. The tables hold only hashes, counts and flags.
"""

from __future__ import annotations

import sys
from pathlib import Path

import pandas as pd

import cochange as cc
from cochange.common.sources import data_folder
from perfmodel.regressions.risk.fixes import Traced, gather_fixes
from perfmodel.regressions.risk.traced import MAIN_OUTCOMES, study_fixes

SAMPLE = 500
SHUFFLES = 50
_HASH_DIGITS = 12


def place(name: str) -> Path:
    return data_folder() / f"regression-risk.fixes.{name}"


def save(projects: dict[str, Traced]) -> None:
    """Write every studied commit, the cause of each performance fix, and the estimates."""
    commits = pd.concat(own.commits.assign(project=name) for name, own in projects.items())
    links = pd.concat(own.links.assign(project=name) for name, own in projects.items())
    links = links[links["outcome"].isin(MAIN_OUTCOMES)]
    links = links.assign(**{name: links[name].str[:_HASH_DIGITS] for name in ("fix", "cause")})
    options = {"index": False, "compression": "zstd", "compression_level": 19}
    for name, table in {"commits": commits.drop(columns="hash"), "links": links}.items():
        table.attrs = {}
        table.to_parquet(place(f"{name}.parquet"), **options)
    estimates = study_fixes(commits.reset_index(drop=True), shuffles=SHUFFLES)
    estimates.to_csv(place("estimates.csv"), index=False, float_format="%.5g")
    print(estimates.to_string(index=False))


def main(clones: str, corpus: str) -> None:
    sources = {
        row.project: f"{Path(clones, row.repository.partition('/')[2])}#{row.revision}"
        for row in pd.read_csv(place("projects.csv")).itertuples()
    }
    cc.mine_corpus(sources.values(), corpus, cache=True)
    save(
        {
            name: gather_fixes(cc.mine(source), sample=SAMPLE, seed=0)
            for name, source in sources.items()
        }
    )


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
