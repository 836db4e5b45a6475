"""ONNX Runtime 1.32's profiles of two runs of the network in the FX samples; synthetic nodes."""

import json

import pytest

import perfmodel as pm
from cochange.common.notes import notes_of


def node(operator, inputs, result, provider="CPUExecutionProvider"):
    args = {
        "op_name": operator,
        "provider": provider,
        "input_type_shape": [{"float": shape} for shape in inputs],
        "output_type_shape": [{"float": result}],
    }
    return {"cat": "Node", "ph": "X", "ts": 5, "dur": 10, "name": "n_kernel_time", "args": args}


@pytest.mark.parametrize(("name", "weights"), [("net", "float32"), ("net_int8", "int8")])
def test_the_samples_have_the_flops_of_their_network(samples, name, weights):
    path = samples / f"onnxruntime_{name}.json"
    calls = pm.read_calls(path)
    nodes = [event for event in json.loads(path.read_text()) if event["cat"] == "Node"]
    assert calls["seconds"].tolist() == [event["dur"] / 1e6 for event in nodes]
    assert calls["bytes"].notna().all()
    once = pm.cost_graph(samples / "export_net.txt")["matrix_flops"].sum()
    assert calls["matrix_flops"].sum() == 2 * once
    head = calls[calls["module"] == "head"].iloc[-1]
    assert (head["shape"], head["weight_dtype"]) == ("2x16:16x10", weights)


@pytest.mark.parametrize(
    ("operator", "inputs", "result", "flops", "elements"),
    [
        ("MatMul", [[2, 3, 4]], [2, 3, 5], 240, 24 + 20 + 30),  # its weights were packed
        ("MatMul", [[3, 4], [4]], [3], 24, 12 + 4 + 3),
        ("Gemm", [[4, 3], [5, 4], [5]], [3, 5], 135, 12 + 20 + 5 + 15),  # both are transposed
        ("Gemm", [[4, 4], [4, 2]], [4, 2], 72, 16 + 8 + 8 + 8),  # packed weights, and a bias
        ("Gemm", [[3, 4], [4, 2]], [3, 2], 48, 12 + 8 + 6),
        ("Gather", [[1000, 8], []], [8], 0, 8 + 1 + 8),
    ],
)
def test_costs(read, operator, inputs, result, flops, elements):
    calls = read(json.dumps([node(operator, inputs, result)]))
    assert calls[["flops", "bytes"]].to_numpy().tolist() == [[flops, 4 * elements]]


def test_the_padding_of_a_blocked_convolution_is_no_work(read):
    conv = node("Conv", [[1, 3, 32, 32], [16, 3, 3, 3], [16]], [1, 16, 32, 32])
    reorder = node("ReorderOutput", [[1, 16, 32, 32]], [1, 10, 32, 32])
    calls = read(json.dumps([conv | {"name": "y_nchwc_kernel_time"}, reorder] * 2))
    assert calls["matrix_flops"].tolist() == [2 * 10 * 32 * 32 * 27, 0] * 2
    assert "pads a blocked convolution's channels" in " ".join(notes_of(calls))


def test_what_the_profile_does_not_tell_is_unknown(read):
    events = [
        node("Conv", [[1, 3, 8, 8], [4]], [1, 4, 8, 8]),
        node("MyOperator", [[8]], [8]),
        node("MatMul", [[3, 4]], [3, 5], "CUDAExecutionProvider"),
        node("Loop", [[]], [8]),
    ]
    calls = read(json.dumps(events))
    assert calls["flops"].isna().tolist() == [True] * 3
    assert "Left out 1 run of If, Loop" in " ".join(notes_of(calls))
