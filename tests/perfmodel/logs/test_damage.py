"""Damaged lines, and kinds of call that are easily miscounted. Lines are synthetic or samples."""

import random
import re
import warnings

import pandas as pd
import pytest

from cochange.common.notes import notes_of
from perfmodel.logs import bulk
from perfmodel.logs.readers.torch_trace.kernel_names import kernel_name

ONEDNN = "onednn_verbose,v1,primitive,exec,cpu"
PLAIN = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
UNARY = "src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
ZENDNN = [
    "[PROF:V0][0.001080] zenMatMul_gemm auto_tuner=False Layout=CblasRowMajor, transa=CblasNoTrans,"
    " transb=CblasTrans, m=8 k=64 n=32 algo_type=3 Time=1.125ms",
    "[PROF:I][0.014200] zendnn_primitive_execute,cpu,plugin_op:mm,matmul,zendnn,undef,"
    "src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,,,"
    "8x64:64x32:8x32,1.25,ms",
] * 2
OLD = [
    "mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_nchw out:f32_nChw8c,num:1,2x16x10x10,1.25",
    "mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_x out:f32_x,num:1,128,2",
    "mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_x out:f32_x,num:1,128,0.7500",
    f"{ONEDNN},eltwise,jit,forward_training,{UNARY},,alg:eltwise_elu alpha:0.5 beta:0,8x8,2.5e-05",
]
SAMPLES = ["onednn_v1.log", "onednn_v1_3.13_matmul.log", "mkl_verbose.log", "zendnn_new.log"]


@pytest.fixture(params=[*SAMPLES, ZENDNN, OLD], ids=[*SAMPLES, "zendnn", "mkldnn"])
def lines(request, samples):
    if isinstance(request.param, list):
        return request.param
    return (samples / request.param).read_text().splitlines()[:60]


def test_a_decimal_comma_reads_as_a_point(read, lines):
    decimal_point = r"(?<=[,:=\[ ])(\d+)\.(?=\d+(?:e-\d+)?(?:$|[\], ]|[mun]?s))"
    with_commas = [re.sub(decimal_point, r"\1,", line) for line in lines]
    assert with_commas != lines
    pd.testing.assert_frame_equal(read(*with_commas), read(*lines))


def test_joined_lines_are_both_read_or_noted(read, lines):
    clean = read(*lines)
    for position in range(0, len(lines) - 1, 3):
        joined = [*lines[:position], lines[position] + lines[position + 1], *lines[position + 2 :]]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            calls = read(*joined)
        if not any("Left out" in note for note in notes_of(calls)):
            pd.testing.assert_frame_equal(calls, clean)


def test_the_short_cut_reads_as_line_by_line_does(read, lines, monkeypatch):
    dice = random.Random(0)
    logs = [lines, [line.replace(",v1,", ",v1,1700000000000.25,") for line in lines], lines[1::2]]
    for _ in range(6):
        at = dice.randrange(len(lines))
        cut = dice.randrange(len(lines[at]))
        damaged = lines[at][:cut] + dice.choice(["", "x", ",", lines[at - 1]])
        logs.append([*lines[:at], damaged, *lines[at + 1 :]])

    def refuse(text, marker):
        raise bulk.Irregular

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fast = [read(*log) for log in logs]
        monkeypatch.setattr(bulk, "lines_with", refuse)
        for log, calls in zip(logs, fast, strict=True):
            slow = read(*log)
            pd.testing.assert_frame_equal(calls, slow, rtol=1e-12, atol=0)
            assert calls.attrs == slow.attrs


def test_two_onednn_calls_on_one_line(read):
    line = f"{ONEDNN},matmul,jit,undef,{PLAIN},,,8x64:64x32,"
    assert read(f"{line}7.5{line}2.5")["seconds"].tolist() == [0.0075, 0.0025]


def test_an_external_kernel_is_a_part_of_its_call(read):
    calls = read(
        "onednn_verbose,v1,info,oneDNN v3.12.0 (commit 80afa71049cd)",
        "onednn_verbose,v1,primitive,exec:external,CpuGemmKernel/a64_hybrid_fp32,0.101000",
        f"{ONEDNN},matmul,gemm:acl,undef,{PLAIN},,,8x64:64x32,0.125",
    )
    assert calls["seconds"].tolist() == [0.000125]
    assert "a part of the call" in notes_of(calls)[0]
    assert calls.attrs["revisions"] == {"onednn": "80afa71049cd"}


@pytest.mark.parametrize(
    ("signature", "name"),
    [
        ("void cutlass::Kernel<tile64>(tile64::Params)", "cutlass::Kernel<tile64>"),
        ("std::enable_if<!(false), void>::type demo::mv<float, 4>(float*)", "demo::mv<float, 4>"),
        (
            "void at::(anonymous namespace)::f<g(int)::{lambda()#1}>(int)",
            "at::f<g(int)::{lambda()#1}>",
        ),
        ("Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD"),
        ("ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"),
    ],
)
def test_kernel_names(signature, name):
    assert kernel_name(signature) == name


def test_long_kernel_names_stay_apart():
    assert len({kernel_name(f"void f<{'long, ' * 99}{tile}>(int)") for tile in (64, 128)}) == 2


GROUPED = "src:f32::sparse:grouped:0:8::f0 wei:f32::blocked:abc::f0 dst:f32::sparse:grouped:0:8::f0"
POST_OPS = "attr-post-ops:binary_add:f32:3:ab+eltwise_tanh"
EXPERTS = "[GRP_MATMUL.CALL] num_ops=3 dtype=f32>f32>f32 N[0]=32 K[0]=64 M=[60,0,40](sum=100)"


@pytest.mark.parametrize(
    ("line", "flops", "size"),
    [
        (f"{ONEDNN},matmul,ref,undef,{GROUPED},,,100x64:8x64x32,1.5", 409_600, 4 * 25_984),
        (f"{ONEDNN},matmul,ref,undef,{GROUPED},,,2x64:8x64x32,1.5", 8192, 4 * 4288),
        (f"[PROF]:{EXPERTS} fused=[none] sequential_chain=0 time=1ms", 409_600, 4 * 13_696),
        (
            f"{ONEDNN},binary,jit,undef,src:f32::blocked:ab::f0 {UNARY},{POST_OPS},alg:binary_mul,"
            "256x256:256x256,1.5",
            196_608,
            1_048_576,
        ),
        (f"{ONEDNN},softmax,jit,forward_inference,{UNARY},{POST_OPS},,8x16,1.5", 7 * 128, 12 * 128),
        (f"{ONEDNN},reorder,jit,undef,{UNARY},attr-post-ops:sum,,8x16,1.5", 128, 12 * 128),
        ("MKL_VERBOSE FFT(dcfo100x200*3,tLim:2,desc:0x55b1) 2ms", 5 * 60_000 * 15, 32 * 60_000),
    ],
)
def test_costs(read, line, flops, size):
    assert read(line)[["flops", "bytes"]].to_numpy().tolist() == [[flops, size]]


def test_a_sparse_product_has_no_dense_cost(read):
    tensors = PLAIN.replace("blocked:ab", "sparse:csr", 1)
    assert read(f"{ONEDNN},matmul,ref,undef,{tensors},,,8x64:64x32,1.5")["flops"].isna().all()
