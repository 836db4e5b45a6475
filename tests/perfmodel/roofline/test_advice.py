"""Advice from a log alone, pauses, and the hardware that a log names. Most logs are synthetic."""

import json

import numpy as np
import pandas as pd
import pytest
from places import FORMATS

import perfmodel as pm

SHAPES = [(128, 512, 512), (128, 128, 512), (128, 1376, 512), (64, 256, 512), (128, 16000, 512)]


def told(findings):
    return " ".join(findings.attrs["notes"])


def test_a_descheduled_process_has_no_slow_shapes(samples):
    findings = pm.find_losses(samples / "verdict" / "preempted.csv")
    assert findings["cause"].tolist() == ["descheduled", "under roof"]
    assert findings.loc[0, "seconds_saved"] == pytest.approx(3.32, rel=0.02)
    assert findings["seconds_lost"].sum() < 0.02 and (findings["advice"] == "").all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("slowness", [1, 5])
def test_pauses_are_told_from_a_slow_shape(synthetic, seed, slowness):
    """A simulated scheduler lets the process run for 3 ms, and then makes it wait."""
    random = np.random.default_rng(seed)
    calls = synthetic([*SHAPES, (128, 12000, 512)], 20, overhead=0, peak=7e10, seed=seed)
    own = calls["seconds"] * np.where(calls["n"] == 16000, slowness, 1)
    pauses = np.diff(np.cumsum(own) // 3e-3, prepend=0).astype(int)
    waiting = np.array([random.uniform(4e-3, 12e-3, count).sum() for count in pauses])
    findings = pm.find_losses(calls.assign(seconds=own + waiting)).set_index("cause")
    planted = (own - calls["seconds"]).sum()
    assert findings.loc["descheduled", "seconds_saved"] == pytest.approx(waiting.sum(), rel=0.15)
    assert findings["seconds_lost"].sum() == pytest.approx(planted, abs=0.2 * own.sum())
    assert slowness > 1 or "slow shape" not in findings.index


def test_a_type_that_the_processor_lacks(cli, samples):
    log, machine = (samples / "verdict" / name for name in ("bf16.csv", "noisy_avx2.machine.json"))
    out = " ".join(cli("perfmodel", "findings", log, "--machine", machine).out.split())
    assert "This processor has no bfloat16 instructions Use float32" in out
    assert "too noisy to trust" in out and "int8" not in out and "no cause" not in out
    top = pm.find_losses(log, machine=machine).iloc[0]
    assert top["seconds_saved"] == pytest.approx(3.69 * 6 / 7, rel=0.05)  # it is 7 times slower


def onednn(tmp_path, isa, dtype, milliseconds, threads=8):
    tensors = " ".join(f"{name}:{dtype}::blocked:ab::f0" for name in ("src", "wei", "dst"))
    call = f"primitive,exec,cpu,matmul,gemm:jit,undef,{tensors},,,500x1000:1000x1000,{milliseconds}"
    lines = [f"info,cpu,runtime:OpenMP,nthr:{threads}", f"info,cpu,isa:{isa}", *[call] * 4]
    (tmp_path / "run.log").write_text("".join(f"onednn_verbose,v1,{line}\n" for line in lines))
    return tmp_path / "run.log"


def test_the_instruction_set_and_threads_bound_a_log_that_is_slow_throughout(tmp_path):
    findings = pm.find_losses(onednn(tmp_path, "Intel AVX2", "f32", 100.0))
    least = 1e9 / (4 * 16 * 2e9)  # four cores, 16 FLOPs a cycle, 2 GHz
    assert findings["seconds_lost"].sum() == pytest.approx(4 * (0.1 - least))
    assert "At least 369 ms" in told(findings) and "Intel AVX2 on 8 threads" in told(findings)


@pytest.mark.parametrize(
    ("isa", "lacks"), [("Intel AVX2", True), ("Intel AVX-512 with bfloat16 support", False)]
)
def test_the_log_tells_which_types_the_processor_lacks(tmp_path, isa, lacks):
    top = pm.find_losses(onednn(tmp_path, isa, "bf16", 100.0)).iloc[0]
    assert ("float32" in top["advice"]) == lacks


def test_a_log_is_held_against_as_many_threads_as_it_used(tmp_path):
    machine = pm.read_machine(FORMATS / "machine-v2.json")
    log = onednn(tmp_path, "Intel AVX2", "f32", 100.0, threads=1)
    roof = pm.fit_roofline(log, machine=machine, resamples=0)
    assert roof.ceilings.loc[0, "peak_flops"] == machine.peak_flops(threads=1)


def trace(tmp_path, operators, **more):
    """Each operator is a name, the shapes of its inputs, and microseconds."""
    events, now = [], 0
    for name, dims, length in operators:
        types = ["float", "long int"] if name == "embedding" else ["float"] * len(dims)
        facts = {"Input Dims": dims, "Input type": types, "External id": now + 1}
        event = {"ph": "X", "name": f"aten::{name}", "ts": now, "dur": length, "args": facts}
        events.append(event | {"cat": "cpu_op"})
        if more:
            events.append(event | {"cat": "kernel", "name": "kernel"})
        now += length + 1
    (tmp_path / "trace.json").write_text(json.dumps(more | {"traceEvents": events}))
    return tmp_path / "trace.json"


def test_the_size_of_a_gpu_bounds_its_calls(tmp_path):
    product = ("mm", [[1000, 1000], [1000, 1000]], 10_000)
    log = trace(tmp_path, [product] * 4, deviceProperties=[{"name": "Some GPU", "numSms": 100}])
    findings = pm.find_losses(log)
    assert findings["seconds_lost"].sum() == pytest.approx(4 * (0.01 - 2e9 / 12.8e12))
    assert "Some GPU with 100 multiprocessors" in told(findings)


def test_without_any_hardware_the_headline_gives_no_all_clear(synthetic):
    notes = told(pm.find_losses(synthetic(SHAPES, 4, peak=1e9)))
    assert "at least" in notes.lower() and "The hardware was not judged" in notes


def language_pass(tokens, head_rows, mask="tril"):
    return [
        ("embedding", [[9000, 256], [1, tokens]], 10),
        (mask, [[tokens, tokens]], 10),
        ("mm", [[tokens, 256], [256, 1024]], 10 * tokens),
        ("mm", [[head_rows, 256], [256, 9000]], 90 * head_rows + 400),
    ]


def passes(lengths, then=(("argmax", [[1, 9000]], 10),)):
    return [call for tokens in lengths for call in (*language_pass(tokens, 1), *then)]


@pytest.mark.parametrize(
    ("operators", "causes"),
    [
        (language_pass(64, 64), ["logits"]),
        (language_pass(64, 1), []),
        (language_pass(64, 64, mask="relu"), []),  # it fills in blanks
        ([*language_pass(64, 64), ("nll_loss_forward", [[64, 9000]], 10)], []),
        (passes([64, 65, 66]), ["no cache"]),
        (passes([64, 65, 66], then=()), []),  # no token is chosen
        (passes([60, 61, 62, 62, 65, 70]), []),  # prompts that are sorted by length
        (passes([64, 1, 1]), []),
    ],
)
def test_positions_that_a_language_model_does_not_need(tmp_path, operators, causes):
    findings = pm.find_losses(trace(tmp_path, operators))
    assert findings["cause"][findings["advice"] != ""].tolist() == causes


@pytest.mark.parametrize(
    ("lengths", "phases"),
    [((20, 1, 1), "PDD"), ((20, 1, 2, 3, 20), "PDDDP")],
    ids=["cache", "none"],
)
def test_an_encoders_pass_is_the_prefill_whatever_else_is_looked_up(tmp_path, lengths, phases):
    distances = ("embedding", [[32, 8], [1, 7]], 10)
    calls = pm.read_calls(trace(tmp_path, passes(lengths, then=[distances, ("relu", [[8]], 5)])))
    assert "".join(calls["phase"][calls["operator"] == "aten::relu"].str[0]).upper() == phases


def test_a_batch_of_one_token_is_no_decoding(tmp_path):
    assert (pm.read_calls(trace(tmp_path, passes([9, 1, 12, 1, 7])))["phase"] == "").all()


def cast(shape, length):
    return [("_to_copy", [shape], 1), ("copy_", [shape, shape], length)]


@pytest.mark.parametrize(
    ("rows", "then", "is_told"),
    [
        (64, [], True),
        (64, [("threshold_backward", [[64, 256]] * 2, 10)], False),  # training changes them
        (1024, [], False),  # the activations have that shape too
    ],
)
def test_only_weights_that_stay_the_same_can_be_converted_once(tmp_path, rows, then, is_told):
    step = [*cast([1024, 256], 100), ("mm", [[rows, 256], [256, 1024]], 900), *then]
    findings = pm.find_losses(trace(tmp_path, step * 5))
    assert findings["advice"].str.contains("weights once").any() == is_told


def test_calls_of_unknown_cost_show_no_pauses(tmp_path):
    """How long they take depends on their data."""
    step = [(f"own_{n}", [[9]], n * 10 + slow) for n in (1, 9, 30) for slow in (0, 0, 3000)]
    findings = pm.find_losses(trace(tmp_path, [*step, ("mm", [[99, 99]] * 2, 50)] * 5))
    assert "descheduled" not in told(findings) and "descheduled" not in set(findings["cause"])


def test_advice_gives_a_share_of_the_time_that_was_measured(tmp_path):
    steps = [
        (name, dims, int(length * (stretch if dims[-1][-1] == 9000 else 1)))
        for stretch in (1, 1.6, 1.3, 1.9, 1)
        for name, dims, length in language_pass(6400, 6400)
    ]
    calls = pm.read_calls(trace(tmp_path, steps))
    share = calls["seconds"][calls["n"] == 9000].sum() / calls["seconds"].sum()
    advice = pm.find_losses(calls).set_index("cause").loc["logits"]
    assert f"({share:.0%} of the time)" in advice["evidence"]


@pytest.mark.parametrize(
    ("ratios", "is_slow"),
    [
        ([5, 5, 5, 5], True),
        ([2] * 8, True),
        ([2, 2], False),  # a rare type runs cold
        ([20], False),  # one operator is a slow path
        ([0.5, 40], False),
    ],
)
def test_a_type_that_is_slow_in_every_operator_is_named(ratios, is_slow):
    rows = [
        {
            "op": f"op{n}",
            "kind": "elementwise",
            "dtype": dtype,
            "shape": "1",
            "bytes": 1e6,
            "ms": ms,
        }
        for n, ratio in enumerate(ratios)
        for dtype, ms in [("float32", 0.1), ("float16", 0.1 * ratio)]
    ]
    top = pm.find_losses(pd.DataFrame(rows * 4)).iloc[0]
    assert (top["finding"] == "Slow dtype: float16") == is_slow
    assert not is_slow or top["seconds_saved"] == pytest.approx(4e-4 * (sum(ratios) - len(ratios)))
    of_indices = pd.DataFrame(rows * 4).replace("float16", "int64")
    assert not pm.find_losses(of_indices)["advice"].any()


@pytest.mark.slow
def test_the_page_gives_the_advice(cli, tmp_path):
    cli("perfmodel", "report", trace(tmp_path, language_pass(64, 64)), "-o", tmp_path / "page")
    assert "on the last position alone" in (tmp_path / "page" / "index.html").read_text("utf-8")


def test_no_advice_promises_to_save_a_stall(samples):
    """One copy in this real trace stalls for 8 ms, and all the others take 4 ms together."""
    findings = pm.find_losses(samples / "torch_trace.json").set_index("finding")
    assert findings.loc["Stalled calls", "seconds_lost"] == pytest.approx(0.0081, rel=0.02)
    assert findings["seconds_saved"].fillna(0).max() < 0.0045
