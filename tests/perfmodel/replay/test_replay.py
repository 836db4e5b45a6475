import json
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from experiments import repacking
from experiments.machine import saved_study
from experiments.validation import corrected_errors, unseen_products

import perfmodel as pm
from cochange.common.errors import CochangeError, CochangeWarning
from cochange.common.notes import notes_of
from perfmodel.logs.products import Fused, product
from perfmodel.logs.records import Records
from perfmodel.machine.model import Product, predict_seconds
from perfmodel.replay import timing
from perfmodel.replay.validation import prediction_errors, with_correction

SMALL = {"memory": 4e6, "repeats": 1, "threads": 1}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(timing, "_PAUSE_SECONDS", 0)
    yield
    plt.close("all")


@pytest.fixture
def calls():
    """A synthetic log."""
    records, single = Records(), ["float32"] * 3
    for seconds in 1, 2, 9:
        records.add(
            product("mm", (8, 128), (128, 64), single)._replace(code_path="x transb"), seconds
        )
    records.add(product("mm", (8, 128), (128, 64), single, [Fused("swish"), Fused("mul")]), 5)
    records.add(product("bmm", (3, 5, 7), (1, 7, 9), ["float64"] * 3, [Fused("bias")]), 4)
    records.add(product("mm", (1, 9000), (9000, 9000), single), 3)
    records.add(product("mm", (8, 8), (8, 8), ["complex64"] * 3), 0.5)
    records.add(product("mm", (None, 8), (8, 8), single), 0.25)
    return records.table()


def test_each_distinct_product_is_replayed_and_the_rest_is_counted(calls):
    table = pm.replay_calls(calls, "example:reference", **SMALL)
    assert table[
        ["batch", "m", "n", "k", "layout", "fused", "calls", "logged_seconds"]
    ].to_numpy().tolist() == [
        [1, 8, 64, 128, "nk", False, 3, 2.0],
        [1, 8, 64, 128, "kn", True, 1, 5.0],
        [3, 5, 9, 7, "kn", False, 1, 4.0],
    ]
    assert table[["predicted_seconds", "numba_seconds", "numpy_seconds"]].notna().all(axis=None)
    notes = " ".join(notes_of(table))
    for told in (
        "(500 ms in the log): in a type that gemm lacks (complex64)",
        "(250 ms in the log): of unknown",
        "(3 s in the log): too large",
    ):
        assert told in notes
    assert "bias" in notes and "shared an operand" in notes and "flattered" in notes


def test_each_call_is_replayed_in_its_own_types(samples, monkeypatch):
    records = Records()
    logged = [("bf16", "bf16"), ("f16", "f16"), ("u8", "s8"), ("bf16", "s8"), ("bf16", "s4")]
    for order, dtypes in enumerate(logged):
        work = product("mm", (8, 128), (128, 64), [*dtypes, "f32"])
        records.add(work._replace(code_path="x transb"), 9 - order)
    ran = {}

    def spy(a, b, **options):
        ran[a.dtype.name, b.dtype.name] = pm.gemm(a, b, **options).astype(float)

    monkeypatch.setattr(timing, "gemm", spy)
    table = pm.replay_calls(records.table(), samples.parent / "formats/machine-v2.json", **SMALL)
    expected = [("bfloat16",) * 2, ("float16",) * 2, ("int8",) * 2, ("bfloat16", "int8")]
    assert list(ran) == list(zip(table["dtype"], table["weight_dtype"], strict=True)) == expected
    assert all(np.isfinite(result).all() and result.any() for result in ran.values())
    assert table["bytes"].tolist() == [19456, 19456, 11264, 11264]
    assert table["predicted_seconds"].notna().all() and table["numpy_seconds"].isna().all()
    notes = " ".join(notes_of(table))
    assert "lacks (bfloat16*int4)" in notes and "1 call had a uint8 operand" in notes
    labels = [text.get_text() for text in pm.plot.replay(table).get_yticklabels()]
    assert "8×64×128 bfloat16*int8" in labels

    old = pm.replay_calls(records.table(), "example:reference", **SMALL)
    assert old["predicted_seconds"].isna().all() and "no rates" in " ".join(notes_of(old))


def test_savings_are_checked_with_the_measured_ratios(cli, samples, tmp_path, monkeypatch):
    def same_time_for_any_rows(run, work, space):
        return [work.weight_bytes]

    monkeypatch.setattr(timing, "_take_turn", same_time_for_any_rows)
    (tmp_path / "log.csv").write_text("m,n,k,dtype,seconds\n1,512,512,f32,8\n")
    options = ["--machine", samples.parent / "formats/machine-v2.json", "--memory", "4MB"]
    done = cli(
        "perfmodel", "replay", tmp_path / "log.csv", "--savings", *options, "--format", "json"
    )
    rows = json.loads(done.out)
    assert {row["change"]: row["replayed_saved_seconds"] for row in rows} == {
        "bfloat16": 4,
        "int8 weights": 6,
        "int8": 6,
        "4 requests at once": 6,
        "16 requests at once": 7.5,
    }
    for row in rows:
        error = abs(row["saved_seconds"] / row["replayed_saved_seconds"] - 1)
        assert row["error"] == pytest.approx(error, abs=1e-4)


def test_another_machines_file_is_named(calls, samples):
    table = pm.replay_calls(
        calls, samples.parent / "formats" / "machine-v1.json", shapes=1, **SMALL
    )
    assert table["predicted_for"].tolist() == ["Synthetic CPU, 1 thread"]
    assert any("not what ran the replay" in note for note in notes_of(table))
    legend = [text.get_text() for text in pm.plot.replay(table).get_legend().get_texts()]
    assert {"Logged: the log's machine", "Predicted: Synthetic CPU, 1 thread"} < set(legend)
    legend = [
        text.get_text()
        for text in pm.plot.roofs("example:reference", table).get_legend().get_texts()
    ]
    assert legend[-1].startswith("numba on ")


def test_the_memory_budget_holds(calls):
    pm.replay_calls(calls, "example:reference", **SMALL)  # compiles
    tracemalloc.start()
    pm.replay_calls(calls, "example:reference", **SMALL | {"memory": 2e7})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1.9e7 < peak < 2.1e7


def test_weights_rotate_and_both_libraries_do_the_same_work():
    work = Product("float64", 2, 5, 33, 70, "nk", fused=True)
    space = timing.Workspace([work], 10**6, 1)
    turns = [space.operands(work) for _ in range(20)]
    assert not any(np.shares_memory(turns[0].b, later.b) for later in turns[1:])
    a, b, factor, out, _ = turns[-1]
    for run in timing.with_numpy, timing.with_numba(1):
        out[...] = np.nan
        run(turns[-1])
        np.testing.assert_allclose(out, a @ b / (1 + np.exp(-(a @ b))) * factor, atol=1e-15)


def test_the_command_on_a_real_log(cli, samples):
    options = [
        "--machine",
        "example:reference",
        "--memory",
        "1.5MB",
        "--repeats",
        1,
        "--threads",
        1,
    ]
    done = cli("perfmodel", "replay", samples / "mkl_verbose.log", *options, "--format", "json")
    rows = json.loads(done.out)
    assert {(row["dtype"], row["calls"]) for row in rows if row["shape"] == "128x128:128x128"} == {
        ("float32", 5),
        ("float64", 5),
    }
    assert "raise --memory" in done.err


@pytest.mark.parametrize(
    "options", [["--memory", "12"], ["--memory", "0GB"], ["--memory", "1kB"], ["--repeats", "0"]]
)
def test_bad_options_are_refused(cli, options):
    done = cli("perfmodel", "replay", "example:zendnn", "--machine", "example:reference", *options)
    assert (done.status, done.out) == (2, "")
    assert options[0] in done.err


def test_without_a_profile_this_machine_is_measured_within_the_budget(calls, monkeypatch):

    monkeypatch.setattr("perfmodel.machine.measuring._FEWEST_ROUNDS", 1)
    with pytest.warns(CochangeWarning) as caught:
        table = pm.replay_calls(calls, **SMALL)
    assert any("Only 3 MiB" in str(warning.message) for warning in caught)
    assert table["predicted_for"].equals(table["measured_on"])


def test_a_log_without_products_is_refused(calls):
    with pytest.raises(CochangeError, match=r"Nothing in this log can be replayed.*8 calls"):
        pm.replay_calls(calls.assign(kind="reorder"))


def test_every_way_to_repack_gives_the_product():
    work = Product("float32", 1, 1, 192, 301)
    operands = timing.Workspace([work], 10**6, 1).operands(work)
    for run in repacking.contenders(192 * 301, 1).values():
        operands.out[...] = np.nan
        run(operands)
        np.testing.assert_allclose(operands.out, operands.a @ operands.b, atol=1e-6)


def test_the_logs_own_ratios_come_out():
    logged = repacking.repacking_ratios(saved_study().repacking, saved_study().replay)["logged"]
    assert (logged.count(), round(logged.min(), 1), round(logged.max(), 1)) == (4, 2.3, 3.9)


def test_the_stored_predictions_come_from_the_stored_machine_alone():
    machine = pm.read_machine("example:reference")
    predicted = [predict_seconds(machine, product) for product in unseen_products()]
    np.testing.assert_allclose(saved_study().shapes["predicted_seconds"], predicted, rtol=1e-3)


def test_the_learned_correction_removes_a_bias_and_cannot_learn_noise():
    timings = saved_study().shapes.assign(numba_seconds=1.0)
    assert corrected_errors(timings.assign(predicted_seconds=1.5)).max() < 1e-9
    noisy = timings.assign(
        predicted_seconds=np.random.default_rng(0).lognormal(0, 0.2, len(timings))
    )
    assert corrected_errors(noisy).mean() > 0.9 * prediction_errors(noisy).mean()
    assert with_correction(noisy)["corrected_seconds"].isna().all()
    biased = with_correction(timings.assign(predicted_seconds=1.5))
    assert np.allclose(biased["corrected_seconds"], biased["numba_seconds"])


def test_the_experiment_times_each_way_and_refuses_odd_weights(monkeypatch):
    monkeypatch.setattr(repacking, "memory_budget", lambda: 10**6)
    table = repacking.time_repacking([(64, 100), (128, 70)], threads=1, repeats=1)
    assert table.filter(like="seconds").count().to_dict() == {
        f"{way}_seconds": 2 for way in ("direct", "repack_whole", "repack_blocks", "prefill")
    }
    for weights in [(65, 100)], [(6400, 6400)], []:
        with pytest.raises(CochangeError):
            repacking.time_repacking(weights)
