"""The real CPU trace, and synthetic traces in the profiler's format for what needs a GPU."""

import gzip
import json

import pandas as pd
import pytest

import perfmodel as pm
from cochange import CochangeWarning
from cochange.common.notes import note, notes_of
from cochange.common.public import public
from perfmodel.logs.readers.torch_trace import reader as torch_trace
from perfmodel.logs.records import Records


def event(name, start, length, cat="cpu_op", tid=1, **args):
    return {
        "ph": "X",
        "cat": cat,
        "name": name,
        "pid": "main",
        "tid": tid,
        "ts": start,
        "dur": length,
        "args": args,
    }


def operator(name, start, length, *dims, number=0, concrete=None, **rest):
    args = {
        "Input Dims": dims,
        "Input type": ["float" if shape else "" for shape in dims],
        "External id": number,
    }
    return event(
        f"aten::{name}",
        start,
        length,
        **args,
        **({"Concrete Inputs": concrete} if concrete else {}),
        **rest,
    )


@public
def read(events, piece=10**9):
    text, records = (
        events if isinstance(events, str) else json.dumps({"traceEvents": events}),
        Records(),
    )
    torch_trace.read((text[at : at + piece] for at in range(0, len(text), piece)), records)
    note(records.unreadable_note())
    return records.table()


@pytest.fixture(scope="module")
def sample(samples):
    return pm.read_calls(samples / "torch_trace.json")


def test_the_sample_is_exact(sample):
    assert (len(sample), sample["operator"].nunique(), sample["matrix_flops"].sum()) == (
        553,
        90,
        338_786_304,
    )
    assert sample["seconds"].sum() == pytest.approx(45.505e-3, abs=1e-6)
    assert sample["matrix_flops"].notna().all()


def test_work_lies_with_the_operator_that_does_it(sample):
    flops = (
        sample.groupby("operator")["flops"].sum().rename(lambda name: name.removeprefix("aten::"))
    )
    assert not flops[
        ["linear", "matmul", "conv2d", "convolution", "relu", "layer_norm", "softmax", "mean"]
    ].any()
    assert flops[
        ["addmm", "bmm", "mkldnn_convolution", "clamp_min", "native_layer_norm", "_softmax", "sum"]
    ].all()


def test_gzip_and_any_chunking_read_the_same(samples, sample, tmp_path):
    text = (samples / "torch_trace.json").read_text()
    (tmp_path / "trace.json.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    pd.testing.assert_frame_equal(pm.read_calls(tmp_path / "trace.json.gz"), sample)
    pd.testing.assert_frame_equal(read(text, piece=997), sample)


def test_cut_off_and_interrupted_traces_say_so(samples):
    text = (samples / "torch_trace.json").read_text()
    with pytest.warns(CochangeWarning, match="cut off"):
        half = read(text[: len(text) // 2])
    assert 0 < len(half) < 553 and "cut off" in " ".join(notes_of(half))
    damaged = read(text.replace('"name": "aten::gelu",', '"name": "aten::gelu", Epoch 3', 1))
    assert len(damaged) == 552 and "Left out 1 record" in " ".join(notes_of(damaged))


def test_threads_nest_apart_at_full_precision():
    since_1970 = 1_700_000_000_000_000
    events = [
        operator("mm", "A", 0.1, [2, 3], [3, 4]),
        operator("matmul", since_1970, 0.12, [2, 3], [3, 4]),
        operator("mm", since_1970, 5, [2, 3], [3, 4], tid=2),
    ]
    calls = read(json.dumps(events).replace('"A"', f"{since_1970}.010"))
    assert sorted(zip(calls["seconds"], calls["matrix_flops"], strict=True)) == [
        (2e-8, 0),
        (1e-7, 48),
        (5e-6, 48),
    ]


def test_gpu_calls_take_their_kernels_time():
    calls = read(
        [
            operator("linear", 0, 50, [8, 16], [32, 16], [32], number=1),
            operator("t", 1, 2, [32, 16], number=2),
            operator("addmm", 5, 40, [32], [8, 16], [16, 32], [], [], number=3),
            event("cudaLaunchKernel", 10, 5, "cuda_runtime", correlation=70),
            event(
                "void sgemm<128>(float*)",
                100,
                7,
                "kernel",
                tid=7,
                correlation=70,
                **{"External id": 3},
            ),
            event("reduce", 108, 2, "kernel", tid=7, **{"External id": 3}),
            operator("relu", 60, 9, [8, 32], number=4),
            event("cudaLaunchKernel", 62, 5, "cuda_runtime", correlation=71),
            event("elementwise", 120, 3, "kernel", tid=7, correlation=71, **{"External id": 2}),
            operator(
                "mm", 70, 9, [8, 8], [8, 8], number=5
            ),  # its kernel ran after the profiler stopped
            event("cudaLaunchKernel", 72, 5, "cuda_runtime", correlation=72),
            operator("sin", 80, 4, [5], number=6),
            event("ncclAllReduce", 130, 11, "kernel", tid=8, correlation=99),
        ]
    )
    assert calls["operator"].tolist() == ["aten::addmm", "aten::relu", "aten::sin", "ncclAllReduce"]
    assert calls["device"].tolist() == ["gpu", "gpu", "cpu", "gpu"]
    assert calls["seconds"].tolist() == [9e-6, 3e-6, 4e-6, 11e-6]
    assert calls["matrix_flops"].tolist() == [2 * 8 * 16 * 32, 0, 0, pd.NA]
    assert calls["implementation"][0] == "sgemm<128>"


def test_a_convolution_is_costed_once_even_by_a_backend_without_a_rule():
    concrete = ["", "", "", "[2, 2]", "[1, 1]", "[1, 1]", "2"]
    shapes = [[1, 4, 8, 8], [6, 2, 3, 3], [], [], [], [], []]
    calls = read(
        [
            operator("conv2d", 0, 9, *shapes, concrete=concrete),
            operator("new_convolution", 1, 7, *shapes[:2]),
        ]
    )
    assert calls["matrix_flops"].tolist() == [0, 2 * 6 * 4 * 4 * 2 * 9]


def test_launch_times_are_not_passed_off_as_a_cpus():
    assert "no GPU kernels" in " ".join(
        notes_of(read([operator("mm", 0, 20, [4096, 4096], [4096, 4096])]))
    )
    assert notes_of(read([operator("mm", 0, 20, [64, 64], [64, 64])])) == ()


def test_without_shapes_costs_are_unknown():
    calls = read(
        [event("aten::linear", 0, 9), event("aten::addmm", 1, 7), event("aten::tanh", 10, 1)]
    )
    assert calls["flops"].tolist() == [0, pd.NA, pd.NA]
    assert "record_shapes=True" in " ".join(notes_of(calls))


def test_generated_kernels_keep_their_time_and_get_no_cost():
    calls = read(
        [
            event("Torch-Compiled Region: 0/0", 0, 100),
            operator("mm", 10, 30, [2, 3], [3, 4]),
            event("triton_poi_fused_add_0", 50, 20, **{"Input Dims": [[8], [8]]}),
        ]
    )
    assert calls["seconds"].tolist() == [50e-6, 30e-6, 20e-6]
    assert calls["flops"].isna().tolist() == [True, False, True]


def test_events_read_one_at_a_time_are_the_same(samples, sample):
    text = (samples / "torch_trace.json").read_text()
    not_quite_json = text.replace('"Ev Idx"', '"rate": NaN, "Ev Idx"', 1)
    pd.testing.assert_frame_equal(read(not_quite_json), sample)


def test_prefixes_beyond_the_head_are_taken_off(samples, sample, tmp_path):
    start, events = (samples / "torch_trace.json").read_text().split('"traceEvents": [')
    lines = (start + '"traceEvents": [' + f"{' ' * 999}\n" * 1100 + events).splitlines(True)
    (tmp_path / "job.log").write_text("".join(f"[rank0]: {line}" for line in lines))
    pd.testing.assert_frame_equal(pm.read_calls(tmp_path / "job.log"), sample)


@pytest.mark.parametrize("start", [None, "soon", [1], 1e30])
def test_an_event_with_no_time_is_counted(start):
    calls = read([event("aten::abs", start, 1), event("aten::neg", 5, "2.5"), event("x", 9, 1)])
    assert calls[["operator", "seconds"]].to_numpy().tolist() == [["aten::neg", 2.5e-6]]
    assert "Left out 1 record" in notes_of(calls)[-1] and "aten::abs" in notes_of(calls)[-1]


def test_a_repeated_operator_takes_its_lists_type_from_what_came_before():
    events = []
    for step, dtype in enumerate(["float", "double", "float"]):
        made = {"Input Dims": [[4]], "Input type": [dtype]}
        joined = {"Input Dims": [[[4], [4]], []], "Input type": ["TensorList", "Scalar"]}
        events.append(event("aten::neg", 10 * step, 1, **made))
        events.append(event("aten::cat", 10 * step + 5, 1, **joined))
    assert read(events)["dtype"][1::2].tolist() == ["float32", "float64", "float32"]
