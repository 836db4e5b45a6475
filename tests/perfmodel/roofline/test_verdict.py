"""What could be judged, against what, and what recurs. The CSV samples are synthetic."""

import numpy as np
import pandas as pd
import pytest

import perfmodel as pm
from cochange import CochangeError
from perfmodel.link.attribution import attribute
from perfmodel.roofline.ceilings import _Leaders

LARGE = [(m, size, size) for m in (1, 4, 16, 64, 256) for size in (1024, 1536, 2048, 3072)]


def told(losses):
    return " ".join(losses.attrs["notes"])


def test_the_largest_shape_is_not_its_own_roof(samples):
    top = pm.find_losses(samples / "verdict" / "lm_head_20x_slow.csv").iloc[0]
    assert top["finding"] == "Slow shape: 1x4096:4096x32000 (float32)"
    assert top["seconds_lost"] == pytest.approx(10.05, rel=0.01) and "cache" in top["evidence"]


def test_a_slowdown_that_a_cache_could_explain_is_left_unjudged(synthetic):
    cached = synthetic([(1, 512, 512), (1, 400, 512), (2, 512, 512)], 5, overhead=0, bandwidth=2e11)
    calls = pd.concat([cached, synthetic([(1, 8192, 8192)], 5)])
    assert pm.find_losses(calls).attrs["judged_share"] < 0.01
    roof = pm.fit_roofline(calls, machine="example:reference", resamples=0)
    assert pm.find_losses(calls, roof).attrs["judged_share"] > 0.97


def test_a_lone_shape_gets_no_all_clear(cli, tmp_path):
    (tmp_path / "one.csv").write_text("m,n,k,ms\n" + "64,512,512,900\n" * 4)
    out = " ".join(cli("perfmodel", "findings", tmp_path / "one.csv").out.split())
    assert out.startswith("No part of the 3.6 s could be judged.")
    assert "needs a machine file" in out and "it is unknown" in out


def test_leaving_one_out_agrees_with_brute_force():
    random = np.random.default_rng(0)
    values, names = random.random(40), random.integers(1, 6, 40).astype(np.uint64)
    leaders = _Leaders(values, names)
    for start in range(41):
        without = np.arange(1, 7, dtype=np.uint64)
        expected = [max(values[start:][names[start:] != name], default=np.nan) for name in without]
        np.testing.assert_array_equal(leaders.best(start, without), expected)


def test_a_machine_bounds_a_dtype_that_it_did_not_measure(samples):
    calls = pm.read_calls(samples / "verdict" / "bf16_slow.csv")
    assert "needs a machine file" in told(pm.find_losses(calls))
    losses = pm.find_losses(calls, pm.fit_roofline(calls, machine="example:reference"))
    assert losses.loc[0, "seconds_lost"] == pytest.approx(60.7, rel=0.02)
    assert "bfloat16 is held against the float32 peak" in told(losses)


@pytest.mark.parametrize(("slow", "other"), [("float32", "float64"), ("float64", "float32")])
def test_a_slow_dtype_is_named(synthetic, slow, other):
    rates = {"float32": {}, "float64": {"bandwidth": 2.5e10, "peak": 4e11}}
    runs = {name: synthetic(LARGE, 4, overhead=0, dtype=name, **rates[name]) for name in rates}
    slowed = runs[slow].assign(seconds=5 * runs[slow]["seconds"])
    top = pm.find_losses(pd.concat([runs[other], slowed])).iloc[0]
    assert top["finding"].startswith(f"Slow dtype: {slow}")
    assert top["seconds_lost"] == pytest.approx(0.8 * slowed["seconds"].sum(), rel=0.05)


def test_time_without_a_cost_opens_the_verdict(synthetic):
    known = pm.read_calls(synthetic(LARGE, 3, noise=0))
    mystery = known.assign(operator="my::kernel", shape="?", seconds=3 * known["seconds"])
    mystery.loc[:, ["flops", "bytes"]] = pd.NA
    losses = pm.find_losses(pd.concat([known, mystery]))
    assert losses.attrs["judged_share"] == pytest.approx(0.25)
    assert losses.attrs["notes"][0].startswith("25% of") and "(75%) in my::kernel" in told(losses)


@pytest.mark.parametrize("knows_phases", [True, False])
def test_weights_reordered_at_load_do_not_lead(samples, knows_phases):
    calls = pm.read_calls(samples / "verdict" / "int8_onednn.log.gz")
    losses = pm.find_losses(calls if knows_phases else calls.assign(phase=""))
    load = losses[losses["cause"] == "load"].iloc[0]
    assert load["one_off"] and load["seconds_lost"] == pytest.approx(1.627, rel=0.01)
    assert not losses.loc[0, "one_off"] and "that recurs" in losses.attrs["notes"][0]


@pytest.mark.parametrize(("packed_in", "cause"), [([0], "load"), (range(6), "reorder")])
def test_weights_packed_at_first_use_or_in_every_step(packed_in, cause):
    rows = []
    for step in range(6):
        for n in (512, 1024):
            if step in packed_in:
                rows.append({"kind": "reorder", "shape": f"{n}x512", "bytes": 4096 * n, "ms": 9})
            rows.append({"kind": "matmul", "shape": f"1x512:512x{n}", "ms": n / 1e4})
    losses = pm.find_losses(pd.DataFrame(rows)).set_index("cause")
    assert losses.loc[cause, "calls"] == 2 * len(packed_in)


def test_findings_can_be_cut_by_phase_and_module(cli, zendnn):
    whole, by_phase = pm.find_losses(zendnn), pm.find_losses(zendnn, by="phase")
    assert by_phase["seconds_lost"].sum() == pytest.approx(whole["seconds_lost"].sum())
    decode = pm.find_losses(zendnn, phase="decode")
    of_decode = by_phase[by_phase["phase"] == "decode"]
    assert decode["seconds_lost"].tolist() == pytest.approx(of_decode["seconds_lost"].tolist())
    assert decode.loc[0, "seconds_lost"] > 0.5  # the prefill still sets the roof
    modules = zendnn.assign(module=np.where(zendnn["n"] == 14336, "net.mlp.up", "net.mlp2"))
    assert pm.find_losses(modules, module="mlp")["calls"].sum() == 128
    with pytest.raises(CochangeError, match="names no module"):
        pm.find_losses(zendnn, by="module")
    wrong = cli("perfmodel", "findings", "example:zendnn", "--phase", "decoding")
    assert wrong.status == 2 and "It has: prefill, decode" in wrong.err
    assert "[decode] m=1" in cli("perfmodel", "findings", "example:zendnn", "--by", "phase").out


def test_int8_arithmetic_sets_no_roof_for_float32(synthetic):
    plain = pm.read_calls(synthetic(LARGE, 3, overhead=0))
    quantised = pm.read_calls(synthetic(LARGE, 3, overhead=0, peak=3e12, op="linear_dynamic"))
    roof = pm.fit_roofline(pd.concat([plain, quantised.assign(weight_dtype="int8")]), resamples=0)
    assert roof.assess(plain)["efficiency"].min() > 0.8


def shared_core(milliseconds, pause):
    """Synthetic wall times of calls in a row, whose process waits after each 4 ms that it runs."""
    ends = np.cumsum(milliseconds)
    return milliseconds + pause * np.diff(ends // 4, prepend=0)


@pytest.mark.parametrize("pause", [0, 4, 12])
def test_long_calls_are_not_blamed_for_waiting(pause):
    rows = np.tile([310, 530, 710, 1320, 2110, 900], 8)
    work = rows / 100 * np.where(rows == 900, 3, 1)  # one shape loses 18 ms a call
    log = pd.DataFrame({"m": rows, "n": 1000, "k": 1000, "ms": shared_core(work, pause)})
    losses = pm.find_losses(log)
    assert losses.loc[0, "finding"].startswith("Slow shape: 900x")
    assert 0.5 * 0.144 < losses["seconds_lost"][~losses["one_off"]].sum() < 1.05 * 0.144
    assert ("a wait for a processor looks like work" in told(losses)) == (pause > 0)
    calls = pm.explain_calls(log).dropna(subset="attainable")
    parts = calls[["attainable", "seconds_lost", "seconds_waiting", "seconds_doubtful"]]
    assert parts.sum(axis=1).tolist() == pytest.approx(calls["seconds"].tolist())
    judged = calls[~calls["one_off"]][["attainable", "seconds_lost"]].sum().sum()
    assert attribute(calls, None, pm.read_map("example:zendnn"))["seconds_judged"].sum() == (
        pytest.approx(judged)
    )


@pytest.mark.parametrize("repeats", [1, 8], ids=["timed once", "all repeats wait alike"])
def test_a_loss_that_may_be_waiting_is_not_called_sure(repeats):
    rows = np.tile([310, 530, 710, 1320, 2110, 900], repeats)
    log = pd.DataFrame({"m": rows, "n": 1000, "k": 1000, "ms": rows / 100 + 20 * (rows == 900)})
    assert "unless calls waited for a processor: 100% of that loss" in told(pm.find_losses(log))
    assert "waited" not in told(pm.find_losses(log.assign(device="gpu")))
    assert "waited" not in told(pm.find_losses(log.assign(ms=log["ms"] / 100)))


def test_evidence_counts_no_call_that_went_to_the_stalled_ones():
    rows = np.tile([310, 530, 710, 1320, 2110, 900], 8)
    log = pd.DataFrame({"m": rows, "n": 100, "k": 100, "us": rows / 30 * (1 + (rows == 900))})
    log.loc[23, "us"] *= 9
    losses = pm.find_losses(log).set_index("cause")
    assert losses["calls"][["slow shape", "outliers"]].tolist() == [7, 1]
    assert "(7 calls)" in losses.loc["slow shape", "evidence"]


def test_a_machine_cannot_tell_a_wait_that_all_long_calls_share(synthetic, zendnn):
    calls = synthetic(LARGE[-4:], 3, peak=1e10)
    assert "unless calls waited" in told(pm.find_losses(calls, machine="example:reference"))
    assert "waited" not in told(pm.find_losses(zendnn, machine="example:reference"))
