"""Score tracing against the causes that fixes name, beside R-SZZ and PyDriller.

    python benchmarks/causes.py SAMPLE REPOSITORY...

cochange traces all such fixes, up to 1,000, with every reference hidden. All three are then scored
on a sample of them. R-SZZ takes the newest commit that `git blame -w` gives for the removed lines.
PyDriller gives a set, which is right if it holds the cause. Times are CPU seconds for one fix.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable

import numpy as np
import pandas as pd
from pydriller import Git

import cochange as cc
from cochange.faults.named import Names


def git(folder: str, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def r_szz(folder: str, fix: str) -> set[str]:
    blamed = []
    for patch in git(folder, "show", "-U0", "-M", "--format=", fix).split("diff --git ")[1:]:
        hunks = re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))? ", patch)
        ranges = [f"-L{start},+{count or 1}" for start, count in hunks if count != "0"]
        if ranges and (path := re.search(r"(?m)^--- a/(.*)", patch)):
            text = git(folder, "blame", "-w", "--line-porcelain", *ranges, f"{fix}^", "--", path[1])
            blamed += re.findall(r"(?ms)^([0-9a-f]{40}) .*?^committer-time (\d+)", text)
    return {max(blamed, key=lambda one: int(one[1]))[0]} if blamed else set()


def pydriller_szz(clone: Git, fix: str) -> set[str]:
    return set().union(*clone.get_commits_last_modified_lines(clone.get_commit(fix)).values())


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def score_peer(name: str, guess: Callable[[str], set[str]], truth: dict[str, set[str]]) -> None:
    start = cpu_seconds()
    guesses = {fix: guess(fix) for fix in truth}
    seconds = (cpu_seconds() - start) / len(truth)
    right = np.mean([bool(guesses[fix] & truth[fix]) for fix in truth])
    size = np.mean(list(map(len, guesses.values())))
    print(f"  {name}: right {right:.1%}, naming {size:.1f} commits, {seconds:.3f} s", flush=True)


def score(repository: str, sample: int) -> None:
    history = cc.mine(repository, checked_in=False)
    hashes, named = history.commits["hash"].tolist(), Names(history).for_learning()
    fixes = np.random.default_rng(0).permutation(list(named))[:1000].tolist()
    truth = {hashes[fix]: {hashes[cause] for cause in named[fix]} for fix in fixes}
    start = cpu_seconds()
    table = cc.causes(history, list(truth), candidates=3, ignore_named=True)
    seconds = (cpu_seconds() - start) / len(truth)
    table["right"] = [row.cause in truth[row.fix] for row in table.itertuples()]
    first = table.drop_duplicates("fix").set_index("fix")
    bands = pd.cut(first["probability"], [0, 0.4, 0.6, 0.8, 1.01], right=False)
    print(f"{repository}: {len(truth)} fixes, {seconds:.4f} s, first {first['right'].mean():.1%}")
    print(f"  top three {table.groupby('fix')['right'].any().mean():.1%}")
    print(first.groupby(bands)["right"].agg(["size", "mean"]).round(3).to_string(header=False))

    some = dict(list(truth.items())[:sample])
    print(f"  cochange on {len(some)}: right {first['right'][list(some)].mean():.1%}")
    with tempfile.TemporaryDirectory() as folder:  # PyDriller writes to what it opens
        git(folder, "clone", "--shared", "--no-checkout", os.path.abspath(repository), ".")
        score_peer("R-SZZ", lambda fix: r_szz(folder, fix), some)
        clone = Git(folder)
        score_peer("PyDriller", lambda fix: pydriller_szz(clone, fix), some)


if __name__ == "__main__":
    for one in sys.argv[2:]:
        score(one, int(sys.argv[1]))
