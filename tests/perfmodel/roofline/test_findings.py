import json

import pandas as pd
import pytest

import perfmodel as pm
from perfmodel.findings import explain_calls

LARGE = [(m, size, size) for m in (1, 4, 16, 64, 256) for size in (1024, 1536, 2048, 3072)]


def top(calls):
    return pm.find_losses(calls).iloc[0]


def test_the_example_has_its_decode_anomaly_and_its_warm_up(cli):
    first, *rest = json.loads(
        cli("perfmodel", "findings", "example:zendnn", "--format", "json").out
    )
    assert "m=1 takes 2.3 to 3.9 times as long as m=8" in first["evidence"]
    assert 0.5 < first["seconds_lost"] < 0.7875 and first["calls"] == 226
    (warm_up,) = (finding for finding in rest if finding["cause"] == "warm-up")
    assert "bmm" in warm_up["evidence"] and "14.2 ms for 1,024 FLOPs" in warm_up["evidence"]
    assert "m=1 calls take longer than m=8" in cli("perfmodel", "findings", "example:zendnn").out


def test_the_anomaly_is_found_on_one_size_of_weights():
    calls = pd.DataFrame({"m": [1, 8] * 30, "n": 1024, "k": 1024, "time_ms": [0.9, 0.3] * 30})
    assert top(calls)["finding"] == "m=1 calls take longer than m=8 on the same weights"


def test_the_anomaly_is_found_from_shapes_and_times_alone(zendnn):
    bare = (
        zendnn[["m", "n", "k", "seconds"]]
        .assign(m=zendnn["m"] * 3)
        .iloc[1:]
        .sample(frac=1, random_state=0)
    )
    assert top(bare)["finding"] == "m=3 calls take longer than m=24 on the same weights"


@pytest.mark.parametrize(
    "log", ["onednn_v1.log", "mkl_verbose.log", "zendnn_new.log", "torch_trace.json"]
)
def test_findings_add_up_to_the_whole_loss(samples, log):
    calls = pm.read_calls(samples / log)
    roof = pm.fit_roofline(calls, resamples=0)
    losses, explained = pm.find_losses(calls, roof), explain_calls(calls, roof)
    assert losses["one_off"].is_monotonic_increasing and losses["finding"].is_unique
    leads = (losses["advice"] != "")[::-1].cummax()[::-1]  # advice, and any anomaly above it
    plain = losses[~leads & losses["seconds_saved"].isna()]
    assert plain.groupby("one_off")["seconds_lost"].is_monotonic_decreasing.all()
    near = explained[explained["finding"].str.contains("near the")]
    assert (near["efficiency"].dropna() >= 0.7).all()
    assert losses["seconds_lost"].sum() == pytest.approx(explained["seconds_lost"].sum())
    by_finding = explained.groupby("finding")["seconds_lost"].sum()
    held = losses[losses["calls"] > 0]
    assert by_finding[held["finding"]].tolist() == pytest.approx(held["seconds_lost"].tolist())
    assert 0 < losses["seconds_lost"].sum() < calls["seconds"].sum()
    assert not losses["evidence"].str.contains(r"\bnan\b|\binf\b|<NA>").any()


def test_a_healthy_run_has_only_scatter(synthetic):
    calls = synthetic(LARGE, 10, overhead=0)
    losses = pm.find_losses(calls)
    assert losses["cause"].tolist() == ["under roof"]
    assert losses["seconds_lost"].sum() < 0.08 * calls["seconds"].sum()


def test_reorders(samples):
    calls = explain_calls(samples / "onednn_v1.log")
    reorders = calls[calls["kind"] == "reorder"]
    own = reorders["seconds"] - reorders["seconds_waiting"]
    assert len(reorders) == 169 and reorders["seconds_lost"].tolist() == pytest.approx(own.tolist())
    recurring = reorders[~reorders["one_off"]]
    found = pm.find_losses(calls).set_index("cause").loc["reorder"]
    assert found["calls"] == len(recurring) > 100
    assert found["seconds_lost"] == pytest.approx(own[recurring.index].sum())


def test_a_reference_fallback_in_a_dtype_of_its_own(synthetic):
    slow = synthetic([(256, 1024, 1024)], 4, peak=8e9, impl="ref:any", dtype="bf16")
    found = top(pd.concat([synthetic(LARGE, 4, impl="brg:prefetch"), slow]))
    assert (found["cause"], found["calls"]) == ("reference", 4)
    assert found["seconds_lost"] == pytest.approx(0.99 * slow["seconds"].sum(), rel=0.01)


def test_a_slow_path(synthetic):
    shapes = [(m, n + 8, k) for m, n, k in LARGE]
    slow = synthetic(shapes, 3, bandwidth=1e10, peak=1.6e11, impl="gemm")
    found = top(pd.concat([synthetic(LARGE, 3, impl="brg"), slow]))
    assert found["finding"] == "Slow path: gemm (float32 matmul)"
    assert found["seconds_lost"] == pytest.approx(0.8 * slow["seconds"].sum(), rel=0.05)


@pytest.mark.parametrize("shape", [(250, 1999, 2001), (2, 4099, 4099)])
def test_a_shape_far_under_its_neighbours(synthetic, shape):
    slow = synthetic([shape], 5, bandwidth=1e10, peak=1.6e11)
    found = top(pd.concat([synthetic(LARGE, 5), slow]))
    assert found["cause"] == "slow shape" and f"{shape[0]}x{shape[2]}" in found["finding"]
    assert found["seconds_lost"] == pytest.approx(0.8 * slow["seconds"].sum(), rel=0.05)


def test_overhead_bound_calls(synthetic):
    small = synthetic([(1, 16, 16), (4, 32, 32)], 1000)
    found = top(pd.concat([synthetic(LARGE, 2), small]))
    assert (found["cause"], found["calls"]) == ("overhead", 2000)
    assert found["seconds_lost"] == pytest.approx(2000 * 2e-5, rel=0.02)


def test_outliers_are_not_taken_for_slow_shapes(synthetic):
    losses = pm.find_losses(synthetic(LARGE, 20, overhead=0, outliers=0.1))
    assert losses["cause"].iloc[0] == "outliers"
    assert set(losses["cause"]) <= {"outliers", "warm-up", "under roof"}
