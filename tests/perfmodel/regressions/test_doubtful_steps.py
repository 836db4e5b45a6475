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
        (2, ["setup.py"], "code", "the build or dependencies (setup.py)"),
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


@pytest.mark.parametrize(("edited", "cause"), [("README.md", "environment"), ("a.py", "unclear")])
def test_a_step_that_is_hard_to_place_is_excused_only_if_no_code_is_near(tmp_path, edited, cause):
    repo = Repo(tmp_path)
    paths = {10: "README.md", 11: edited}
    commits = [repo.commit(files={paths.get(n, "a.py"): f"x = {n}\n"}) for n in range(20)]
    seconds = np.array([1.0] * 10 + [1.106] + [1.2] * 9) + 0.01 * np.sin(np.arange(20) * 2.0)
    results = pd.DataFrame({"commit": commits, "benchmark": "read", "seconds": seconds})
    steps = pm.find_regressions(results, cc.mine(repo.path))
    assert steps["located"][0] < 0.9 and steps["cause"].tolist() == [cause]


@pytest.mark.parametrize(
    ("edited", "message", "cause", "reason"),
    [
        (["asv.conf.json", "a.py"], "Work", "unclear", "their settings (asv.conf.json)"),
        (["bench/basic.py", "a.py"], "Work", "code", "their settings (bench/basic.py)"),
        (["asv.conf.json"], "Work", "harness", "their settings (asv.conf.json)"),
        (["version.py"], "Release 1.2.0", "unclear", "only a release's version number"),
        (["version.py", "asv.conf.json"], "Release 1.2.0", "harness", "version number"),
        (["setup.py", "docs/conf.py"], "New theme", "unclear", "only the build or dependencies"),
    ],
)
def test_a_range_is_told_by_what_it_changes(tmp_path, edited, message, cause, reason):
    repo = Repo(tmp_path)
    first = dict.fromkeys(edited, 'version = "1.1.0"\n')
    commits = [repo.commit(files=first | {"b.py": f"x = {n}\n"}) for n in range(10)]
    text = 'version = "1.2.0"\n' if "Release" in message else "work(more)\n"
    commits.append(repo.commit(files=dict.fromkeys(edited, text), message=message))
    commits += [repo.commit("b.py") for _ in range(3)]
    steps = pm.find_regressions(stepping(commits, 2).assign(version="1"), cc.mine(repo.path))
    assert steps["cause"].tolist() == [cause] and reason in steps["reason"][0]


def test_a_count_that_rises_from_zero_fails_until_it_is_back(tmp_path):
    def allocating(*counts):
        values = np.repeat(counts, 10)
        commits = [f"run{n}" for n in range(len(values))]
        columns = {"benchmark": "read", "seconds": np.nan, "unit": "allocations"}
        return pd.DataFrame({"commit": commits, "value": values, **columns})

    steps = pm.find_regressions(allocating(0, 3), since="run2")
    assert steps[["before", "after", "ratio"]].values.tolist() == [[0, pytest.approx(3), np.inf]]
    assert steps.attrs["verdict"] == "fail" and "a rise from 0" in steps.attrs["notes"][0]
    assert pm.regression_events(steps)["cost"].tolist() == [1]
    assert "0 allocations became 3 allocations" in pm.report(allocating(0, 3), tmp_path).findings[1]
    dots = pm.plot.event(allocating(0, 3), steps).lines[0]
    assert np.asarray(dots.get_ydata()) == pytest.approx([0] * 10 + [1] * 10)
    steps = pm.find_regressions(allocating(0, 3, 0), since="run2")
    assert sorted(steps["ratio"]) == [0, np.inf] and steps.attrs["verdict"] == "pass"
    assert pm.find_regressions(allocating(0, 0), since="run2").attrs["verdict"] == "pass"


def test_a_step_in_memory_is_drawn():
    results = stepping([f"run{n}" for n in range(20)], 2)
    results = results.assign(value=results["seconds"] * 1e12, seconds=np.nan, unit="bytes")
    ax = pm.plot.event(results, pm.find_regressions(results))
    assert np.asarray(ax.lines[0].get_ydata()) == pytest.approx([1] * 10 + [2] * 10, rel=0.03)
    assert "bytes" in ax.lines[0].get_label()
