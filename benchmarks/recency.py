"""How well heat and experts foresee a repository's last year, against the all-time measures.

    python benchmarks/recency.py CLONE...

The clones are only read. Each target is judged on the ratio of the summed hits, and the median of
the repositories' own ratios is shown beside it.
"""

from __future__ import annotations

import sys

import pandas as pd
from turns import verdict

import cochange as cc

TARGETS = {"heat": 1.2, "experts": 1.3}


def main(*clones: str) -> None:
    tables = []
    for clone in clones:
        history = cc.mine(clone)
        revision = history.provenance.sources[0].revision[:12]
        tables.append(cc.backtest_recency(history).assign(clone=clone, revision=revision))
    table = pd.concat(tables)
    for check, target in TARGETS.items():
        rows = table[table["check"] == check]
        print(rows.to_string(index=False, float_format="{:.2f}".format))
        pooled = rows["hits"].sum() / rows["baseline_hits"].sum()
        median = rows["ratio"].median()
        verdict(f"{check} ÷ the all-time measure (median {median:.2f})", pooled, at_least=target)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
