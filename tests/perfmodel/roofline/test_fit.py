import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import perfmodel as pm
from perfmodel.roofline import groups as fitting
from perfmodel.roofline.solver import Points, refine


@pytest.mark.parametrize("seed", range(5))
def test_known_roofs_come_back_despite_slow_outliers(synthetic, grid, seed):
    fit = pm.fit_roofline(
        synthetic(grid, 10, noise=0.05, outliers=0.1, seed=seed), resamples=0
    ).groups.iloc[0]
    assert fit[["overhead", "bandwidth", "peak_flops"]].tolist() == pytest.approx(
        [2e-5, 5e10, 8e11], rel=0.03
    )
    assert fit["bandwidth_reached"] and fit["peak_reached"]


def test_shapes_that_never_repeat(synthetic):
    shapes = np.exp(np.random.default_rng(1).uniform(0, 8.5, (600, 3))).astype(int)
    fit = pm.fit_roofline(synthetic(shapes, outliers=0.1), resamples=0).groups.iloc[0]
    assert fit[["overhead", "bandwidth", "peak_flops"]].tolist() == pytest.approx(
        [2e-5, 5e10, 8e11], rel=0.03
    )


def test_the_solver_agrees_with_scipy(synthetic, grid):
    calls = pm.read_calls(synthetic(grid, 3, noise=0.1, outliers=0.1))
    moved, flops, seconds = (calls[name].to_numpy(float) for name in ("bytes", "flops", "seconds"))
    start = np.array([1e-5, 3e-11, 1e-12])

    def errors(logs):
        overhead, per_byte, per_flop = np.exp(logs)
        return np.log(seconds / (overhead + np.maximum(per_byte * moved, per_flop * flops)))

    expected = np.exp(least_squares(errors, np.log(start), loss="cauchy", f_scale=0.15).x)
    points = Points(moved, flops, seconds, np.arange(len(calls)))
    found = refine(start[None], points, np.ones(len(calls)), 0.15, overhead=np.array([True]))
    np.testing.assert_allclose(found[0], expected, rtol=2e-3)


def test_intervals_are_narrow_and_usually_hold_the_truth(synthetic, grid):
    fits = pd.concat(
        pm.fit_roofline(synthetic(grid, 4, noise=0.08, seed=seed)).groups for seed in range(12)
    )
    for name, truth in [("overhead", 2e-5), ("bandwidth", 5e10), ("peak_flops", 8e11)]:
        assert ((fits[f"{name}_low"] <= truth) & (truth <= fits[f"{name}_high"])).sum() >= 9
        assert (fits[f"{name}_high"] / fits[f"{name}_low"]).max() < 1.2


@pytest.mark.parametrize(
    ("rows", "shown", "hidden", "truth"),
    [
        ((1, 2, 4), "bandwidth", "peak_flops", 8e11),
        ((512, 1024, 2048), "peak_flops", "bandwidth", 5e10),
    ],
)
def test_a_roof_that_is_never_reached_gets_a_lower_bound(synthetic, rows, shown, hidden, truth):
    roof = pm.fit_roofline(
        synthetic([(m, n, n) for m in rows for n in (512, 1024, 4096)], 5, outliers=0.1)
    )
    fit = roof.groups.iloc[0]
    assert fit[shown] > 0 and np.isnan(fit[hidden]) and 0 < fit[f"{hidden}_low"] < truth
    assert (fit["bandwidth_reached"], fit["peak_reached"]) == (
        shown == "bandwidth",
        shown != "bandwidth",
    )
    assert any("lower bound" in note for note in roof.notes)


def test_each_dtype_and_path_has_its_own_roofs(synthetic, grid):
    parts = [synthetic(grid, 3, impl="a"), synthetic(grid, 3, peak=2e11, impl="b")]
    double = synthetic(grid, 3, impl="a", dtype="f64")
    roof = pm.fit_roofline(pd.concat([*parts, double]), resamples=0)
    fits = roof.groups.set_index(["dtype", "code_path"]).sort_index()
    assert fits["peak_flops"].tolist() == pytest.approx([8e11, 2e11, 8e11], rel=0.03)
    assert fits["bandwidth"].tolist() == pytest.approx([5e10, 5e10, 1e11], rel=0.03)
    assert fits.loc[("float32", "b"), "best_peak_flops"] == pytest.approx(8e11, rel=0.1)


def test_the_example_shows_two_bandwidths_and_no_compute_roof(zendnn):
    roof = pm.fit_roofline(zendnn)
    slow, fast = roof.groups.iloc[0], roof.groups.iloc[1]
    assert (
        slow["bandwidth"] == pytest.approx(37.7e9, rel=0.05) and 120e9 < fast["bandwidth"] < 150e9
    )
    assert not roof.groups["peak_reached"].any() and roof.groups["peak_flops"].isna().all()
    assert fast["peak_flops_low"] == pytest.approx(600e9, rel=0.01)
    assert roof.ceilings.loc[0, "bandwidth"] == pytest.approx(150e9, rel=0.01)
    assert roof.assess(zendnn)["warm_up"].iloc[0]
    pd.testing.assert_frame_equal(roof.groups, pm.fit_roofline(zendnn).groups, check_exact=True)


def test_the_printed_fit_gives_a_bound_as_a_bound(cli):
    out = cli("perfmodel", "fit", "example:zendnn").out
    assert "37.2 GB/s (36.7 to 38.7)" in out and "150 GB/s, at least 597 GFLOP/s" in out


def test_a_shape_left_out_of_the_example_is_predicted_within_8_percent(zendnn):
    gemms = zendnn[zendnn["k"] > 1]
    errors = [
        pm.fit_roofline(gemms.drop(held.index), resamples=0).predict(held) / held["seconds"] - 1
        for _, held in gemms.groupby(["m", "n", "k"])
    ]
    assert pd.concat(errors).count() == 450 and pd.concat(errors).abs().median() <= 0.08


def test_leading_slow_calls_are_warm_up_and_later_ones_are_not():
    times = [50, 9, 1, 1, 1, 9, 1, 1]
    calls = pd.DataFrame({"m": 8, "n": 512, "k": 512, "ms": times})
    assert pm.fit_roofline(calls).assess(calls)["warm_up"].tolist() == [True, True] + [False] * 6


def test_a_small_call_from_cache_sets_no_ceiling_for_large_ones():
    calls = pd.DataFrame({"bytes": [1e6, 1e9], "flops": 0, "seconds": [1e6 / 4e11, 1e9 / 5e10]})
    assert not (pm.fit_roofline(calls).assess(calls)["seconds_lost"] > 0).any()


def test_one_mistimed_call_sets_no_ceiling(synthetic, grid):
    calls = pd.concat(
        [synthetic(grid, 3), pd.DataFrame({"m": [999], "n": 4096, "k": 4096, "seconds": 5e-6})]
    )
    best = pm.fit_roofline(calls, resamples=0).ceilings.iloc[0]
    assert best[["bandwidth", "peak_flops"]].tolist() == pytest.approx([5e10, 8e11], rel=0.1)


def test_an_unknown_cost_has_an_unknown_loss(samples):
    calls = pm.read_calls(samples / "mkl_verbose.log")
    assessed = pm.fit_roofline(calls, resamples=0).assess(calls)
    assert assessed["seconds_lost"].isna().equals(calls["bytes"].isna())
    assert assessed["efficiency"].dropna().between(0, 1).all()


@pytest.mark.parametrize(
    "rows", [[], [(1, 1, 1, 0)], [(8, 8, 8, 1)], [(0, 0, 0, 1), (0, 8, 8, 2)], [(8, 8, 8, 1)] * 5]
)
def test_too_little_data_shows_no_roof(zendnn, rows):
    calls = (
        pm.read_calls(pd.DataFrame(rows, columns=["m", "n", "k", "ms"])) if rows else zendnn.head(0)
    )
    roof = pm.fit_roofline(calls)
    assert not roof.groups[["bandwidth_reached", "peak_reached"]].any(axis=None)
    assert roof.groups.dtypes.equals(pm.fit_roofline(zendnn.head(9), resamples=0).groups.dtypes)
    assert pm.find_losses(calls, roof)["seconds_lost"].sum() <= calls["seconds"].sum()
    assert "Roofline" in roof._repr_html_()


def test_a_machine_file_raises_the_ceilings(cli, synthetic, grid, tmp_path):
    machine = pm.read_machine("example:reference")
    table = synthetic(
        grid, 3, bandwidth=machine.bandwidth() / 4, peak=machine.peak_flops() / 2, noise=0
    )
    table.to_csv(tmp_path / "times.csv")
    done = cli(
        "perfmodel",
        "fit",
        tmp_path / "times.csv",
        "--machine",
        "example:reference",
        "--format",
        "json",
    )
    (fit,) = json.loads(done.out)
    assert [fit["bandwidth_of_machine"], fit["peak_of_machine"]] == pytest.approx(
        [0.25, 0.5], rel=0.01
    )
    assert [fit["best_bandwidth"], fit["best_peak_flops"]] == [
        machine.bandwidth(),
        machine.peak_flops(),
    ]
    assert machine.label in done.err
    assert (
        "another machine"
        in cli("perfmodel", "fit", "example:zendnn", "--machine", "example:reference").err
    )


def test_two_cores_give_the_same_fit(samples, monkeypatch):
    calls = pm.read_calls(samples / "onednn_v1.log")
    alone = pm.fit_roofline(calls, resamples=20)
    monkeypatch.setattr(fitting, "_FEWEST_FOR_TWO_CORES", 2)
    monkeypatch.setattr(fitting.other_core, "in_a_copy", lambda call: lambda: call())
    assert len(alone.groups) > 2
    pd.testing.assert_frame_equal(pm.fit_roofline(calls, resamples=20).groups, alone.groups)
