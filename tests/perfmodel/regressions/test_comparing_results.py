"""`compare` of benchmark results. All are synthetic."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cochange as cc
import perfmodel as pm


def run(seconds, **more):
    return pd.DataFrame(
        {"commit": "a", "benchmark": list(seconds), "seconds": seconds.values()} | more
    )


def changes(table):
    return dict(zip(table["benchmark"], table["change"], strict=True))


def test_two_files_that_name_no_commit(cli, tmp_path):
    for name, level in {"old": 1, "new": 2}.items():
        times = [level * one for one in (0.99, 1, 1.01)]
        (tmp_path / name).write_text(json.dumps({"results": [{"command": "a", "times": times}]}))
    out = tmp_path / "out.csv"
    assert cli("perfmodel", "compare", tmp_path / "old", tmp_path / "new", "-o", out).status == 0
    row = pd.read_csv(out).iloc[0]
    assert (row["change"], row["ratio"]) == ("slower", 2) and row["ratio_low"] < 2 < row[
        "ratio_high"
    ]
    (tmp_path / "new").write_text("Nothing")
    assert cli("perfmodel", "compare", tmp_path / "old", tmp_path / "new").status == 2


def test_several_runs_get_students_test():
    old, new = [1.0, 1.1, 0.95, 1.02], [1.3, 1.2, 1.25]
    sides = [pd.DataFrame({"commit": "a", "benchmark": "b", "seconds": one}) for one in (old, new)]
    row = pm.compare_results(*sides).iloc[0]
    test = stats.ttest_ind(np.log(new), np.log(old))
    assert row["q_value"] == pytest.approx(test.pvalue)
    assert [row["ratio_low"], row["ratio_high"]] == pytest.approx(
        np.exp(test.confidence_interval())
    )


def test_scattered_samples_hide_a_change_and_many_tight_ones_prove_no_small_one():
    about = {"samples": [5, 5, 10**6], "spread": [0.01, 0.5, 0.001]}
    old = run({"tight": 1, "loose": 1, "slight": 1}, **about)
    new = run({"tight": 1.3, "loose": 1.3, "slight": 1.06}, **about)
    assert changes(pm.compare_results(old, new)) == {
        "tight": "slower",
        "loose": "unclear",
        "slight": "unclear",
    }


@pytest.mark.parametrize(("factor", "change"), [(1.2, "unclear"), (2, "slower")])
def test_a_change_of_everything_may_be_the_machine_unless_it_is_large(factor, change):
    old, new = (run(dict.fromkeys("abcdef", level)) for level in (1, factor))
    assert set(pm.compare_results(old, new)["change"]) == {change}


def test_failures_counts_and_rewritten_benchmarks():
    old = run(dict.fromkeys(["breaks", "mends", "goes", "rewritten", "allocates"], 1.0))
    new = run(dict.fromkeys(["breaks", "mends", "comes", "rewritten", "allocates"], 2.0))
    units = ["seconds"] * 4 + ["allocations"]
    old = old.assign(failed=old["benchmark"] == "mends", unit=units, value=0)
    new = new.assign(failed=new["benchmark"] == "breaks", unit=units, value=1)
    assert changes(pm.compare_results(old, new.assign(version=["", "", "", "2", ""]))) == {
        "breaks": "broken",
        "mends": "mended",
        "goes": "removed",
        "comes": "added",
        "rewritten": "unclear",
        "allocates": "larger",
    }


def test_a_history_is_refused():
    history = run({"a": 1, "b": 1}, commit=["x", "y"])
    with pytest.raises(cc.CochangeError, match="2 commits"):
        pm.compare_results(history, history)
