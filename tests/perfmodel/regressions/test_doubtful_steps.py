"""Steps that are no plain slowdown of the code, and steps in other units. All is synthetic."""

import numpy as np
import pandas as pd
import pytest
from repos import Repo

import cochange as cc
import perfmodel as pm


def stepping(commits, ratio):
    """One benchmark that steps at the eleventh commit."""
    noise = np.random.default_rng(0).normal(1, 0.005, len(commits))
    seconds = 4e-7 * noise * np.where(np.arange(len(commits)) < 10, 1, ratio)
    return pd.DataFrame({"commit": commits, "benchmark": "read", "seconds": seconds})


@pytest.mark.parametrize(
    ("ratio", "edited", "cause", "reason"),
    [
        (50, [], "code", ""),
        (1e6, [], "unclear", "did no work"),
        (2, ["bench/basic.py", "bench/new.py", ".github/bench.yml"], "unclear", "bench/basic.py"),
    ],
)
def test_the_reason_to_doubt_a_step(tmp_path, ratio, edited, cause, reason):
    repo = Repo(tmp_path / "repo")
    others = {0: ["bench/basic.py", ".github/bench.yml"], 10: edited}
    commits = [
        repo.commit(files=dict.fromkeys(["src/tree.py", *others.get(n, [])], f"x = {n}\n"))
        for n in range(20)
    ]
    steps = pm.find_regressions(stepping(commits, ratio), cc.mine(repo.path))
    assert steps["cause"].tolist() == [cause]
    assert reason in steps["reason"][0]


def test_a_step_in_memory_is_drawn():
    results = stepping([f"run{n}" for n in range(20)], 2)
    results = results.assign(value=results["seconds"] * 1e12, seconds=np.nan, unit="bytes")
    ax = pm.plot.event(results, pm.find_regressions(results))
    assert np.asarray(ax.lines[0].get_ydata()) == pytest.approx([1] * 10 + [2] * 10, rel=0.03)
    assert "bytes" in ax.lines[0].get_label()
