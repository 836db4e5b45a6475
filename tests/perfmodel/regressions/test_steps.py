"""Finding steps in synthetic series, whose true steps are known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from benchmark_results import as_results, benchmark_name, noise, places

import cochange as cc
import perfmodel as pm
from perfmodel.regressions.levels.jumps import forward_backward
from perfmodel.regressions.levels.noise import running_median


def find(log_seconds, **options):
    return pm.find_regressions(as_results(log_seconds), **options)


def notes(table):
    return " ".join(table.attrs["notes"])


@pytest.mark.parametrize("seed", range(5))
def test_the_probability_of_a_jump_equals_a_sum_over_all_paths(seed):
    random = np.random.default_rng(seed)
    fit = random.uniform(0.01, 1, (5, 3))
    prior = np.array([0, *random.uniform(0.01, 0.5, 4)])
    weights = {}
    for jumps in itertools.product([0, 1], repeat=4):
        starts = [0, *(np.flatnonzero(jumps) + 1)]
        stretches = np.split(fit, starts[1:])
        evidence = np.prod([stretch.prod(axis=0).mean() for stretch in stretches])
        weights[jumps] = evidence * np.where(jumps, prior[1:], 1 - prior[1:]).prod()
    expected = np.average(list(weights), axis=0, weights=list(weights.values()))

    found = forward_backward(lambda at: fit[at, :, None], prior[:, None], np.array([1 / 3]))
    assert found[1:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_running_median_is_that_of_pandas(seed):
    random = np.random.default_rng(seed)
    values, starts = random.normal(size=(1, 60)), random.random((1, 60)) < 0.1
    starts[0, 0] = True
    windows = pd.Series(values[0]).groupby(starts.cumsum()).rolling(9, center=True, min_periods=1)
    low, high = (windows.quantile(0.5, interpolation=side) for side in ("lower", "higher"))
    found = running_median(values, starts, 4)[0]
    assert ((found == low) | (found == high)).all()


@pytest.mark.parametrize("seed", range(5))
def test_planted_steps_are_found_at_their_run_with_their_size(seed):
    values = noise(seed=seed)
    values[:3, 30:] += np.log(1.3)
    values[9, 55:] += np.log(0.5)
    steps = find(values)
    assert places(steps) == {(0, 30), (1, 30), (2, 30), (9, 55)}
    assert steps["ratio"].tolist() == pytest.approx([1.3, 1.3, 1.3, 0.5], rel=0.02)
    assert steps["before_commit"].tolist() == ["run29"] * 3 + ["run54"]
    assert steps["event"].tolist() == [1, 1, 1, 2]
    assert (steps["cause"] == "code").all() and (steps["q_value"] < 0.01).all()

    slower, faster = pm.regression_events(steps).to_dict("records")
    assert (slower["benchmarks"], slower["still_slower"], faster["faster"]) == (3, 3, 1)
    assert slower["cost"] == pytest.approx(1.3 ** (3 / 40) - 1, rel=0.05)


def with_second_mode(values, random):
    return values + 0.3 * (random.random(values.shape) < 0.3)


def with_slow_runs(values, random):
    return values + 0.4 * (random.random(values.shape[1]) < 0.15)


def on_a_shared_runner(values, random):
    return values + random.normal(0, 0.15, values.shape[1])


def with_bursts_in_classes(values, random):
    bursts = 0.5 * (random.random((len(values) // 4, values.shape[1])) < 0.1)
    return values + bursts.repeat(4, axis=0)


def with_drift(values, random):
    for run in range(1, values.shape[1]):
        values[:, run] += 0.7 * values[:, run - 1]
    return values


@pytest.mark.parametrize(
    "spoil",
    [with_second_mode, with_slow_runs, on_a_shared_runner, with_bursts_in_classes, with_drift],
)
def test_noise_of_any_kind_gives_hardly_a_step(spoil):
    found = 0
    for seed in range(3):
        steps = find(spoil(noise(100, 150, seed=seed), np.random.default_rng(seed)))
        found += (steps["cause"] == "code").sum()
    assert found <= 3


def test_a_step_smaller_than_the_noise_of_whole_runs_is_found():
    values = on_a_shared_runner(noise(), np.random.default_rng(1))
    values[5, 40:] += np.log(1.1)
    assert places(find(values)) == {(5, 40)}


def test_a_noisy_benchmark_borrows_the_place_of_its_relatives_step():
    alone = together = 0
    for seed in range(10):
        values = noise(scale=0.003, seed=seed)
        values[3] *= 12
        values[3, 40:] += 0.06
        alone += (3, 40) in places(find(values))
        values[:3, 40:] += 0.06
        together += (3, 40) in places(find(values))
    assert together >= 9 and alone <= 6


def test_a_step_of_everything_is_unclear_and_hides_no_step_of_the_code():
    values = noise()
    values[:, 40:] += np.log(1.12)
    values[7, 40:] += np.log(2)
    values[20, 60:] += np.log(1.2)
    steps = find(values)
    assert places(steps[steps["cause"] == "code"]) == {(7, 40), (20, 60)}
    machine = steps[steps["cause"] == "unclear"]
    assert len(machine) == 39 and machine["event"].unique().tolist() == [3]
    assert "typically by +12%" in machine["reason"].iloc[0]


def test_a_small_suite_that_slows_as_a_whole_is_not_blamed_on_the_machine():
    values = noise(4)
    values[:, 40:] += 0.2
    assert find(values)["cause"].tolist() == ["code"] * 4


def test_a_series_that_keeps_flipping_blames_no_commit_until_it_moves_far():
    values = noise(runs=200, scale=0.003)
    values[0] += 0.1 * (np.arange(200) // 25 % 2)
    values[0, 190:] += 0.7
    steps = find(values)
    assert len(steps) == 8 and places(steps[steps["cause"] == "code"]) == {(0, 190)}


def test_parameters_that_trade_their_times_blame_no_commit():
    levels = np.random.default_rng(0).normal(0, 2, 30)
    values = noise(30)
    values[:, :40] += levels[:, None]
    values[:, 40:] += np.roll(levels, 1)[:, None]
    results = as_results(values)
    results["benchmark"] = "time_ufunc(" + results["benchmark"] + ")"
    steps = pm.find_regressions(results)
    assert len(steps) > 25 and steps["reason"].str.contains("traded their times").all()


def test_a_mend_holds_on_a_slower_machine_and_a_series_that_ended_is_not_known():
    values = noise()
    values[0, 20:40] += 0.3
    values[4, 20:] += 0.3
    values[:, 60:] += 0.3
    values[8, 20:] += 0.3
    values[8, 50:] = np.nan
    steps = find(values).query("after_commit == 'run20'").set_index("benchmark")
    recovered = steps["recovered"][[benchmark_name(row) for row in (0, 4, 8)]]
    assert recovered.tolist() == [True, False, pd.NA]


def test_the_threshold_decides_neither_recovery_nor_cause():
    values = noise(scale=0.003)
    values[0, 20:] += 0.15  # mended in two parts, each under the threshold
    values[0, 35:] -= 0.075
    values[0, 50:] -= 0.075
    values[4, 20:] += 0.15
    steps = find(values, threshold=0.1).sort_values("benchmark")
    assert places(steps) == {(0, 20), (4, 20)}
    assert steps["recovered"].tolist() == [True, False]


def test_a_step_beside_failed_runs_spans_them():
    values = noise()
    values[0, 40:] += 0.3
    values[0, 38:43] = np.nan
    assert find(values)[["before_commit", "after_commit"]].values.tolist() == [["run37", "run43"]]


def test_versions_and_environments_are_never_compared():
    results = as_results(noise(4))
    is_late = results["commit"].str.removeprefix("run").astype(int) >= 40
    results.loc[is_late, "seconds"] *= 2
    assert len(pm.find_regressions(results)) == 4
    by_version = pm.find_regressions(results.assign(version=is_late.astype(str)))
    assert by_version.empty and "4 further versions" in notes(by_version)
    assert pm.find_regressions(results.assign(environment=is_late.astype(str))).empty


def test_series_without_noise_and_repeated_measurements():
    values = np.zeros((1, 12))
    assert find(values).empty
    values[0, 6:] = np.log(1.1)
    results = as_results(values)
    repeated = pd.concat([results, results, results.assign(seconds=100)])
    assert pm.find_regressions(repeated)["ratio"].tolist() == pytest.approx([1.1])


def test_what_is_too_short_or_too_new_is_said():
    short = find(noise(4, 5))
    assert short.empty and "Too short to judge, with under 6 measured commits: 4" in notes(short)
    assert short.dtypes.equals(find(noise()).dtypes) and pm.regression_events(short).empty

    values = noise()
    values[0, -1] += 0.7
    assert "the newest runs are unusually slow in 1 series" in notes(find(values))


def test_the_wrong_table_or_option_is_named():
    with pytest.raises(cc.CochangeError, match=r"read_results returns.*lacks commit"):
        pm.find_regressions(pd.DataFrame({"benchmark": [], "seconds": []}))
    with pytest.raises(cc.CochangeError, match="find_regressions returns, not a float"):
        pm.regression_events(1.5)
    with pytest.raises(cc.CochangeError, match=r"^threshold must"):
        find(noise(), threshold=-1)
