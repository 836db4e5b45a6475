"""Each call's start, phase and module. All input is synthetic unless it is recorded here."""

import json

import pandas as pd
import pytest

import perfmodel as pm
from cochange.common.notes import notes_of
from perfmodel.schema import DETAILS

TENSORS = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
LAYER = [(64, 64), (64, 64), (64, 256), (256, 64)]


def line(primitive, problem, direction="undef", stamp=""):
    head = f"onednn_verbose,v1,{stamp}primitive,exec,cpu"
    return f"{head},{primitive},jit,{direction},{TENSORS},,,{problem},0.5"


def layers(rows, shapes=LAYER):
    return [line("matmul", f"{rows}x{k}:{k}x{n}") for k, n in shapes * 3]


def event(name, start, length, cat="cpu_op", tid=1, **args):
    return {
        "ph": "X",
        "cat": cat,
        "name": name,
        "pid": 1,
        "tid": tid,
        "ts": start,
        "dur": length,
        "args": args,
    }


def trace(read, *events):
    return read(json.dumps({"traceEvents": events}))


def test_the_example_is_a_prefill_and_a_decode():
    calls = pm.read_calls("example:zendnn")
    assert calls["phase"].tolist() == ["prefill"] * 226 + ["decode"] * 226
    assert calls["start"].iloc[1] == pytest.approx(0.015672 - 0.00112648 - 0.0142 + 0.0141607)


def test_load_prefill_decode_and_a_second_prompt(read):
    loading = [line("reorder", f"{k}x{n}") for k, n in LAYER * 2]
    calls = read(*loading, *layers(40), *layers(2), *layers(2), *layers(16), *layers(2))
    lengths = [("load", 8), ("prefill", 12), ("decode", 24), ("prefill", 12), ("decode", 12)]
    assert calls["phase"].tolist() == [phase for phase, count in lengths for _ in range(count)]


@pytest.mark.parametrize(
    "lines",
    [
        layers(1) + layers(64),  # a sweep upwards
        layers(64) + layers(32),  # a smaller last batch
        layers(64, [(784, 256), (256, 128), (128, 10)]) + layers(1, [(784, 256), (256, 128)]),
        [line("reorder", "8x64"), line("reorder", "64x64"), *layers(8)],
    ],
)
def test_other_logs_get_no_phase(read, lines):
    assert set(read(*lines)["phase"]) == {""}


def test_onednn_directions_and_timestamps(read):
    calls = read(
        line("inner_product", "mb8ic4oc4", "forward_training", "1700000000000.250000,"),
        line("inner_product", "mb8ic4oc4", "backward_data", "1700000000002.750000,"),
    )
    assert calls["phase"].tolist() == ["forward", "backward"]
    assert calls["start"].tolist() == pytest.approx([0, 0.0025], abs=1e-6)


def test_a_block_covers_the_backward_thread(read):
    calls = trace(
        read,
        event("ProfilerStep#1", 0, 100, "user_annotation"),
        event("aten::relu", 1, 2),
        event("outer", 10, 60, "user_annotation"),
        event("inner", 11, 5, "user_annotation"),
        event("aten::relu", 12, 2),
        event("autograd::engine::evaluate_function: ReluBackward0", 20, 10, tid=2),
        event("aten::mul", 21, 2, tid=2),
    )
    assert calls["phase"].tolist() == ["forward", "inner", "outer"]
    assert calls["start"].tolist() == [0, 11e-6, 20e-6]


@pytest.mark.parametrize("launch", ["cudaMemsetAsync", "cudaLaunchKernel"])
def test_a_product_without_its_kernel_has_no_time(read, launch):
    shapes = {"Input Dims": [[99, 99], [99, 99]], "Input type": ["float", "float"]}
    calls = trace(
        read,
        event("aten::mm", 0, 100, **shapes),
        event("cudaMemsetAsync", 10, 5, "cuda_runtime", correlation=1),
        event(launch, 20, 5, "cuda_runtime", correlation=2),
        event("Memset (Device)", 50, 2, "gpu_memset", tid=7, correlation=1),
    )
    assert calls["operator"].tolist() == ["Memset"]
    assert calls["flops"].isna().all()
    assert "1 call (aten::mm), whose time is therefore unknown" in " ".join(notes_of(calls))


def test_a_table_without_the_details_gets_them():
    calls = pm.read_calls("example:zendnn").drop(columns=list(DETAILS)).assign(mine=1)
    again = pm.read_calls(calls)
    pd.testing.assert_frame_equal(again[calls.columns], calls)
    assert again[list(DETAILS)].dtypes.astype(str).to_dict() == DETAILS


def test_a_recorded_training_step(tmp_path):
    torch = pytest.importorskip("torch")
    model = torch.nn.Sequential(torch.nn.Linear(32, 16), torch.nn.ReLU(), torch.nn.Linear(16, 4))
    optimizer = torch.optim.SGD(model.parameters())
    inputs = torch.randn(8, 32)
    profile = torch.profiler.profile(record_shapes=True, with_stack=True)
    with profile, torch.profiler.record_function("everything"):
        model(inputs).sum().backward()
        optimizer.step()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    calls = pm.read_calls(tmp_path / "trace.json")
    assert calls["phase"].unique().tolist() == ["forward", "backward", "optimizer"]
    products = calls[calls["kind"] == "matmul"]
    assert products.groupby(["phase", "module"])["matrix_flops"].sum().to_dict() == {
        ("forward", "Sequential_0.Linear_0"): 2 * 8 * 32 * 16,
        ("forward", "Sequential_0.Linear_1"): 2 * 8 * 16 * 4,
        ("backward", "Sequential_0.Linear_0"): 2 * 8 * 32 * 16,
        ("backward", "Sequential_0.Linear_1"): 4 * 8 * 16 * 4,
    }
