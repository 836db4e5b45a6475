import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import perfmodel as pm


def test_planted_changes_are_found_and_nothing_else(cli, synthetic, grid, tmp_path):
    before, after = (synthetic(grid, 12, outliers=0.05, seed=seed) for seed in (1, 2))
    after.loc[(after["m"] == 64) & (after["n"] == 4096), "seconds"] *= 1.5
    after.loc[(after["m"] == 1) & (after["n"] == 2048), "seconds"] /= 2
    before.to_csv(tmp_path / "a.csv")
    after.to_csv(tmp_path / "b.csv")
    done = cli("perfmodel", "compare", tmp_path / "a.csv", tmp_path / "b.csv", "--format", "json")
    slower, faster, *rest = json.loads(done.out)
    assert (slower["shape"], slower["change"]) == ("64x4096:4096x4096", "slower")
    assert (faster["shape"], faster["change"]) == ("1x2048:2048x2048", "faster")
    assert slower["ratio_low"] < 1.5 < slower["ratio_high"] < 1.7 and faster[
        "ratio"
    ] == pytest.approx(0.5, rel=0.05)
    assert {row["change"] for row in rest} <= {"same", "unclear"}


@pytest.mark.parametrize("counts", [(2, 3), (7, 11), (40, 25)])
def test_the_interval_is_yuens(synthetic, counts):
    before, after = (synthetic([(8, 512, 512)], count, noise=0.1, seed=count) for count in counts)
    test = stats.ttest_ind(
        np.log(after["seconds"]), np.log(before["seconds"]), equal_var=False, trim=0.2
    )
    row = pm.compare_calls(before, after).iloc[0]
    assert row["q_value"] == pytest.approx(test.pvalue)
    assert [row["ratio_low"], row["ratio_high"]] == pytest.approx(
        np.exp(test.confidence_interval())
    )


def test_added_removed_and_single_calls():
    before = pd.DataFrame({"m": [1, 2], "n": 8, "k": 8, "ms": [1, 2], "impl": "old"})
    after = pd.DataFrame({"m": [2, 3], "n": 8, "k": 8, "ms": [6, 5], "impl": "new"})
    table = pm.compare_calls(before, after)
    assert table["change"].tolist() == ["added", "removed", "unclear"]
    assert table["seconds_change"].tolist() == pytest.approx([0.005, -0.001, 0.004])
    assert table.loc[2, ["code_path_before", "code_path_after"]].tolist() == ["old", "new"]
    assert table.loc[2, "ratio"] == pytest.approx(3) and np.isnan(table.loc[2, "ratio_low"])


def test_a_colder_start_is_no_regression():
    before, after = (
        pd.DataFrame({"m": 8, "n": 8, "k": 8, "ms": [first, 1, 1.01, 0.99]}) for first in (1, 300)
    )
    assert pm.compare_calls(before, after)["change"].tolist() == ["same"]
