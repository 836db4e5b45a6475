"""How often the search for sources is right, against the files that the operators were seen to run.

    python benchmarks/sources.py onednn=CLONE#REV numpy=CLONE#REV pytorch=CLONE#REV [--show PART]

source_truth.py made the truth. A hash of its name puts each operator in the part "tuning", which
may be looked at while changing the search, or in the part "held out", which is scored. An operator
is right if every file that it is mapped to ran for it; a header and its source file count as one.
"""

import argparse
import re
import zlib

import pandas as pd
from source_truth import ROUTE, TRUTH
from turns import verdict

import cochange as cc
import perfmodel as pm


def part_of(operator):
    name = f"{operator.operator} {operator.implementation}"
    return "held out" if zlib.crc32(name.encode()) % 2 else "tuning"


def units(paths):
    return [re.sub(r"\.(?:hpp|cpp)$", "", path) for path in paths]


def searched(truth, history):
    """The files that the search chooses for each of a library's operators."""
    calls = pm.read_calls(truth[["operator", "dtype"]].assign(flops=1, bytes=1, seconds=1.0))
    named = {column: truth[column].to_numpy() for column in ["library", *ROUTE]}
    calls = calls.assign(**named)
    chosen = [[] for _ in range(len(calls))]
    for rule in pm.map_operators(calls, history).rules:
        for row in rule.matches(calls).nonzero()[0]:
            chosen[row] += [target.path for target in rule.files]
    return chosen


def scored(library, source):
    truth = pd.read_csv(TRUTH, keep_default_na=False)
    truth = truth[truth["library"] == library]
    rows = []
    for operator, paths in zip(truth.itertuples(), searched(truth, cc.mine(source)), strict=True):
        ran = units(operator.files.split())
        rows.append(
            {
                "library": library,
                "part": part_of(operator),
                "operator": f"{operator.operator} {operator.implementation}",
                "mapped": bool(paths),
                "right": bool(paths) and set(units(paths)) <= set(ran),
                "hottest": ran[0] in units(paths),
                "chosen": " ".join(paths),
                "ran": " ".join(operator.files.split()[:4]),
            }
        )
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument(
        "--show", choices=["tuning", "held out"], help="list this part, and no other"
    )
    options = parser.parse_args()
    table = pd.concat(scored(*source.split("=", 1)) for source in options.sources)
    if options.show:
        table = table[table["part"] == options.show]
        print(table.drop(columns=["library", "part"]).to_csv(index=False))
    groups = table.assign(operators=1).groupby(["part", "library"])
    print(groups[["operators", "mapped", "right", "hottest"]].sum().to_string())
    held_out = table[table["part"] == "held out"]
    if len(held_out):
        right = held_out["right"].sum() / held_out["mapped"].sum()
        verdict("Right, of the held-out operators that are mapped", right, at_least=0.9)


if __name__ == "__main__":
    main()
