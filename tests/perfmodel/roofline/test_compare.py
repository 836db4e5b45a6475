import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import perfmodel as pm
from perfmodel.compare.calls import _is_costly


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


@pytest.mark.parametrize("runs", [(2, 3), (5, 4)])
def test_several_runs_of_one_shape_get_students_test_of_their_trimmed_means(synthetic, runs):
    sides = [
        [synthetic([(8, 512, 512)], 9, noise=0.1, seed=10 * count + run) for run in range(count)]
        for count in runs
    ]
    old, new = ([stats.trim_mean(np.log(run["seconds"]), 0.2) for run in side] for side in sides)
    test = stats.ttest_ind(new, old)
    row = pm.compare_calls(*sides).iloc[0]
    assert row["p_value"] == pytest.approx(test.pvalue)
    assert [row["ratio_low"], row["ratio_high"]] == pytest.approx(
        np.exp(test.confidence_interval())
    )
    assert row["calls_before"] == 9


def drifting_run(synthetic, grid, seed, *, drift, slowed=None):
    """Eight operators. The run as a whole drifts, and each shape by 2% of its own."""
    run = synthetic(grid, 10, seed=seed)
    own = np.tile(np.random.default_rng([seed, 1]).lognormal(0, 0.02, len(grid)), 10)
    operator = "op" + run["m"].astype(str)
    factor = drift * own * np.where(operator == slowed, 1.2, 1)
    return run.assign(operator=operator, seconds=run["seconds"] * factor)


@pytest.mark.parametrize("drifts", [([1], [1.08]), ([1, 1.3, 0.9], [1.25, 1.1, 0.95])])
def test_drift_is_no_change_and_hides_none(synthetic, grid, drifts):
    before = [drifting_run(synthetic, grid, seed, drift=d) for seed, d in enumerate(drifts[0])]
    after = [
        drifting_run(synthetic, grid, 9 + seed, drift=d, slowed="op64")
        for seed, d in enumerate(drifts[1])
    ]
    table = pm.compare_calls(before, after)
    planted, rest = table[table["operator"] == "op64"], table[table["operator"] != "op64"]
    assert set(planted["change"]) == {"slower"}
    assert planted["net_ratio"].median() == pytest.approx(1.2, rel=0.04)
    assert rest["change"].isin(["slower", "faster"]).mean() <= 0.05


def test_only_several_runs_show_that_everything_got_slower(cli, synthetic, grid, tmp_path):
    for side, drift in enumerate((1, 1.3)):
        (tmp_path / str(side)).mkdir()
        for run in range(3):
            calls = drifting_run(synthetic, grid, 3 * side + run, drift=drift * (1 + run / 100))
            calls.to_csv(tmp_path / str(side) / f"{run}.csv")
    several = cli("perfmodel", "compare", tmp_path / "0", tmp_path / "1" / "*.csv")
    assert "40 slower" in several.err and "the whole program changed" in several.err
    single = cli("perfmodel", "compare", tmp_path / "0" / "0.csv", tmp_path / "1" / "0.csv")
    assert "40 unclear" in single.err and "cannot tell that from a drift" in single.err


def test_a_shape_that_only_some_runs_have(synthetic, grid):
    before = [synthetic(grid[start:], 3, seed=start) for start in (0, 1, 2)]
    table = pm.compare_calls(before, synthetic(grid[:-1], 3, seed=5))
    assert table["change"].value_counts()["removed"] == 1 and table["ratio"].count() == 39


def test_two_real_runs_of_the_same_code(samples):
    table = pm.compare_calls(*(samples / "verdict" / f"aa_{run}.json.gz" for run in (1, 2)))
    assert table["change"].isin(["slower", "faster"]).mean() <= 0.05


def test_the_command_takes_two_profiles_but_not_one(cli, samples):
    stacks, flat = (samples / "profiles" / f"{name}.perf.txt" for name in ("stacks", "flat"))
    assert "function" in cli("perfmodel", "compare", stacks, flat).out
    mixed = cli("perfmodel", "compare", stacks, "example:zendnn")
    assert mixed.status == 2 and "one profile on each side" in mixed.err


def test_added_removed_and_single_calls():
    before = pd.DataFrame({"m": [1, 2], "n": 8, "k": 8, "ms": [1, 2], "impl": "old"})
    after = pd.DataFrame({"m": [2, 3], "n": 8, "k": 8, "ms": [6, 5], "impl": "new"})
    table = pm.compare_calls(before, after)
    assert table["change"].tolist() == ["added", "unclear", "removed"]
    assert table["seconds_change"].tolist() == pytest.approx([0.005, 0.004, -0.001])
    assert table.loc[1, ["code_path_before", "code_path_after"]].tolist() == ["old", "new"]
    assert table.loc[1, "ratio"] == pytest.approx(3) and np.isnan(table.loc[1, "ratio_low"])


def steps(rows, count=8):
    """Synthetic: each (operator, shape, dtype, ms) in every step, with 1% of noise."""
    calls = pd.DataFrame(rows * count, columns=["operator", "shape", "dtype", "ms"])
    return calls.assign(ms=calls["ms"] * np.random.default_rng(0).lognormal(0, 0.01, len(calls)))


def test_another_type_is_matched_and_leads_before_a_small_sure_change():
    small = [("copy", f"{size}x8", "float32", 0.1) for size in range(1, 7)]
    before = steps([*small, ("up", "64x512", "float32", 10), ("down", "64x128", "float32", 5)])
    small[0] = ("copy", "1x8", "float32", 0.05)
    after = steps([*small, ("up", "64x512", "bfloat16", 70), ("down", "64x128", "bfloat16", 20)])
    table = pm.compare_calls(before, after)
    assert table["change"].tolist() == ["slower"] * 2 + ["faster"] + ["same"] * 5
    assert table.loc[0, ["operator", "dtype_before", "dtype"]].tolist() == [
        "up",
        "float32",
        "bfloat16",
    ]
    assert table["ratio"][:2].tolist() == pytest.approx([7, 4], rel=0.01)
    assert table["total_change"].sum() == pytest.approx(
        (after["ms"] - before["ms"]).sum() / 1e3, rel=0.01
    )
    assert "more from bfloat16 in place of float32 (most of all in up" in table.attrs["notes"][0]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("batches", [(1, 4), (6, 4)])
def test_a_batch_size_is_not_taken_for_a_wider_layer(batches, dtype):
    def run(batch, dtype):
        sizes = [
            (1, batch, 512, 512),
            (1, batch, 2048, 512),
            (1, batch, 512, 2048),
            (batch, 9, 9, 64),
        ]
        products = pd.DataFrame(sizes * 4, columns=["batch", "m", "n", "k"])
        return products.assign(dtype=dtype, ms=(products["n"] + 2 * products["k"]) * batch**0.5)

    table = pm.compare_calls(run(batches[0], "float32"), run(batches[1], dtype))
    factor = batches[1] / batches[0]
    assert table["size_ratio"].tolist() == pytest.approx([factor] * 4)
    assert table["ratio"].tolist() == pytest.approx([factor**0.5] * 4)
    assert f"{factor**-0.5:.2f} times as long for the same work" in table.attrs["notes"][0]


def test_a_stall_is_not_put_down_to_the_new_type():
    before, after = (steps([("up", "64x512", dtype, 1)]) for dtype in ("float32", "bfloat16"))
    after.loc[4, "ms"] = 100
    table = pm.compare_calls(before, after)
    assert table.loc[0, "total_change"] == pytest.approx(0, abs=1e-4)
    assert "99 ms more from stalled or uneven calls." in table.attrs["notes"][0]


def test_more_calls_explain_a_longer_run():
    rows = [("norm", f"{size}x8", "float32", 1) for size in range(1, 7)]
    table = pm.compare_calls(steps(rows), steps(rows + rows[2:3] * 5))
    assert table.loc[0, "shape"] == "3x8"
    assert "more from the number of calls" in table.attrs["notes"][0]


def test_a_colder_start_is_no_regression():
    before, after = (
        pd.DataFrame({"m": 8, "n": 8, "k": 8, "ms": [first, 1, 1.01, 0.99]}) for first in (1, 300)
    )
    assert pm.compare_calls(before, after)["change"].tolist() == ["same"]


def test_an_operator_of_many_small_shapes_is_judged_at_its_costliest():
    names = ["operator", "shape"]
    keys = [("mm", "large"), *(("add", str(size)) for size in range(3)), ("relu", "0")]
    seconds = pd.Series([990, 3, 4, 2, 1], pd.MultiIndex.from_tuples(keys, names=names))
    assert _is_costly(seconds).tolist() == [True, False, True, False, False]
