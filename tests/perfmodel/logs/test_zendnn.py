import re

import pandas as pd
import pytest

import perfmodel as pm
from cochange.common.errors import CochangeWarning
from cochange.common.notes import notes_of

TENSORS = "src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0"


def execute(
    ms, shape="2x8:8x4:2x4", operator="plugin_op:mm,", impl="zendnn", attributes="", stamp=""
):
    fields = f"{stamp}cpu,{operator}matmul,{impl},undef,{TENSORS},{attributes},,{shape},{ms},ms"
    return f"[PROF:I][0.1] zendnn_primitive_execute,{fields}"


def detail(ms, algorithm=3, transa="CblasNoTrans", caching=" weight_caching=True"):
    return (
        f"[PROF:V0][0.1] zenMatMul_gemm auto_tuner=False Layout=CblasRowMajor, transa={transa}, "
        "transb=CblasTrans, m=2 k=8 n=4 lda=8 ldb=8 ldc=4 alpha=1 beta=0 "
        f"algo_type={algorithm}{caching} Time={ms}ms graph_exe_count=-1"
    )


def direct(ended, time, extra="Batch_A=1, Batch_B=1"):
    return (
        f"[PROF   ][verbose][{ended}]:LOWOHA matmul_direct: M=2, N=4, K=8, alpha=1, beta=0, "
        "transA=false, transB=true, input_dtype=bf16, weight_dtype=bf16, output_dtype=f32, "
        f"{extra}, kernel=aocl, weight_address=0x1, time={time}"
    )


def test_the_published_log_has_its_known_totals(outside):
    calls = pm.read_calls(outside / "zendnn-llm.log")
    assert len(calls) == 452
    assert calls["seconds"].sum() == pytest.approx(1.01603, abs=5e-6)
    assert calls["matrix_flops"].sum() == 126_152_082_560
    by_operator = calls["operator"].str.removeprefix("zentorch::zentorch_").value_counts().to_dict()
    assert by_operator == {"mm": 194, "attn_qkv_fusion": 192, "mm_silu_mul": 64, "bmm": 2}
    assert notes_of(calls) == ()


def test_the_example_is_the_published_log(outside):
    pd.testing.assert_frame_equal(
        pm.read_calls("example:zendnn"), pm.read_calls(outside / "zendnn-llm.log"), check_exact=True
    )


def test_nested_wrapping_and_create_lines_are_not_calls(read):
    calls = read(
        execute(9).replace("execute,", "create,cache_miss,"),
        detail(1.9, transa="CblasTrans"),
        execute(2),
        detail(0.9),
        execute(1),
        "[PROF:V0][0.2] zendnn_custom_op_execute,cpu,plugin_op:mm,num_ops:2,dims:,"
        "alg:mlp_parallel,3.1,ms",
    )
    assert calls["seconds"].tolist() == [0.002, 0.001]
    assert calls["code_path"].tolist() == ["zendnn algo=3 transa transb", "zendnn algo=3 transb"]
    assert calls.loc[0, ["m", "n", "k", "flops", "bytes"]].tolist() == [
        2,
        4,
        8,
        128,
        4 * (16 + 32 + 8),
    ]


@pytest.mark.parametrize(("mask", "operand"), [("3:ab", 8), ("2", 4), ("0", 1)])
def test_a_binary_post_op_adds_its_operand(read, mask, operand):
    call = read(
        execute(1, attributes=f"attr-post-ops:eltwise_swish:1+binary_mul:f32:{mask} ")
    ).iloc[0]
    assert (call["matrix_flops"], call["flops"], call["bytes"]) == (
        128,
        128 + 2 * 8,
        4 * (56 + operand),
    )
    assert call["shape"] == "2x8:8x4 +swish +mul"


def test_older_execute_lines(read):
    calls = read(
        execute(1, operator=""),
        execute(2, stamp=",1700000000000.123456"),
        execute(3) + ";IPC:1.5;LLC:0.1",
    )
    assert calls["operator"].tolist() == ["matmul", "mm", "mm"]
    assert calls["seconds"].tolist() == [0.001, 0.002, 0.003]


def test_4_2_prints_no_execute_line_for_algorithms_3_and_4(read):
    alone, wrapped = {"algorithm": 4, "caching": ""}, {"algorithm": 1, "caching": ""}
    calls = read(
        detail(5, **alone),
        detail(0.9, **wrapped),
        execute(1),
        detail(6, **alone),
        detail(7, **alone),
    )
    assert calls["seconds"].tolist() == [0.005, 0.001, 0.006, 0.007]
    assert calls["matrix_flops"].tolist() == [128] * 4


def test_4_2_counts_a_call_once_whichever_execute_line_goes_with_it(read):
    lines = [
        execute(0.9, impl="brg:avx512_core"),
        detail(1, caching=""),
        detail(1.9, caching=""),
        execute(2),
    ]
    assert read(*lines)["seconds"].tolist() == pytest.approx([0.0009, 0.002])


def test_detail_lines_alone_are_read_and_said_to_be(read):
    calls = read(detail(1), detail(2))
    assert calls["seconds"].tolist() == [0.001, 0.002]
    assert "ZENDNN_PRIMITIVE_LOG_ENABLE" in notes_of(calls)[0]


def test_a_cut_off_execute_line_is_not_replaced_by_its_detail_line(read):
    with pytest.warns(CochangeWarning, match="1 record"):
        assert len(read(detail(1), execute(1), detail(2), execute(2)[:-4])) == 1


def test_the_new_sample_matches_a_count_of_its_own(samples):
    text = (samples / "zendnn_new.log").read_text()
    calls = pm.read_calls(samples / "zendnn_new.log")
    assert (len(calls), calls["matrix_flops"].sum()) == (110, 37_625_528_320)
    assert calls["seconds"].tolist() == pytest.approx(
        [float(ms) / 1e3 for ms in re.findall(r"time=(\S+)ms", text)]
    )


def test_new_units_and_batches(read):
    batches = ["Batch_A=6, Batch_B=1", "Batch_A=1, Batch_B=6", "Batch_A=6, Batch_B=2"]
    calls = read(
        *(
            direct(10 * i, t, b)
            for i, t, b in zip([1, 2, 3], ["2ms", "3us", "1.5sec"], batches, strict=True)
        )
    )
    assert calls["seconds"].tolist() == pytest.approx([2e-3, 3e-6, 1.5])
    assert calls["matrix_flops"].tolist() == [6 * 128] * 3
    assert calls["bytes"].tolist() == [
        2 * (a * 16 + b * 32) + 4 * 48 for a, b in [(6, 1), (1, 6), (6, 2)]
    ]


def test_the_operator_style(read):
    tensors = "in[10,5]:f32:ab:,weights[5,4]:f32:ba:,bias[1,4]:f32:ab:,out[10,4]:f32:ab:"
    calls = read(
        f"[PROF   ][verbose][0.1]:MatMul operator create - mm,{tensors},time:9ms",
        f"[PROF   ][verbose][0.2]:MatMul operator execute - mm,kernel:reference,{tensors},alpha:1,"
        "beta:0,time:3ms",
        f"[PROF   ][info   ][0.3]:Operator execute - matmul_f32,{tensors},post-op:relu:binary_mul,"
        "time:4us",
        "[PROF   ][verbose][0.4]:Reorder operator execute - r,in[5,4]:f32:ab:,out[5,4]:bf16:ab:,"
        "time:1ms",
    )
    assert calls["matrix_flops"].tolist() == [400, 400, 0]
    assert calls["bytes"].tolist() == [4 * 114, 4 * 154, 120]
    assert calls["code_path"].tolist() == ["reference transb", "matmul transb", "reorder"]


def test_a_group_line_counts_only_where_it_wraps_no_other_call(read):
    group = (
        "[PROF   ][verbose][{}]:[GRP_MATMUL.CALL] num_ops=2 dtype=f32>f32>f32 "
        "M=[1,2](sum=3) time=5ms"
    )
    calls = read(direct(1.002, "2ms"), direct(1.004, "2ms"), group.format(1.005), group.format(2))
    assert calls["operator"].tolist() == ["matmul", "matmul", "group_matmul"]
    assert calls["matrix_flops"].isna().tolist() == [False, False, True]
