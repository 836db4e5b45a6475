import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from cochange.common.notes import notes_of

OLD = "src_f32::blocked:ab:f0 wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0"
NEW = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
DATA = "data_f32::blocked:abcd:f0 diff_undef::undef::f0"
IN_OUT = "src:f32::blocked:ab::f0 dst:bf16::blocked:ab::f0"
TWO_IN = "src:f32::blocked:ab::f0 src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"


def line(primitive, problem, tensors=NEW, propagation="undef"):
    fields = f"{primitive},jit:avx2,{propagation},{tensors},,,{problem}"
    return f"onednn_verbose,v1,primitive,exec,cpu,{fields},0.5"


def test_the_samples_have_their_known_totals(samples):
    calls = pm.read_calls(samples / "onednn_v1.log")
    counts = calls["operator"].value_counts().to_dict()
    assert counts == {"reorder": 169, "inner_product": 85, "matmul": 80, "convolution": 40}
    assert calls["matrix_flops"].sum() == 85_184_798_720
    assert (
        calls["bytes"].notna().all()
        and notes_of(calls) == ()
        and calls.attrs["hardware"] == "Intel AVX2"
    )
    calls = pm.read_calls(samples / "onednn_v1_3.13_matmul.log")
    assert (len(calls), calls["matrix_flops"].sum(), (calls["seconds"] == 0).sum()) == (
        140,
        40_939_069_440,
        1,
    )


@pytest.mark.parametrize(
    "text",
    [
        "mkldnn_verbose,exec,inner_product,gemm:blas,forward_inference,fsrc:nc fwei:oi "
        "fbia:undef fdst:nc,,mb2ic8oc4",
        f"mkldnn_verbose,exec,cpu,inner_product,gemm:jit,forward_inference,{OLD},,mb2ic2ih2iw2oc4",
        f"dnnl_verbose,exec,cpu,matmul,gemm:jit,undef,{OLD},,,m2n4k8",
        f"dnnl_verbose,exec,cpu,matmul,gemm:jit,undef,{OLD},,,b1m2n4k8",
        f"dnnl_verbose,1607393146348.667969,exec,cpu,matmul,gemm:jit,undef,{OLD},,,2x8:8x4:2x4",
        f"onednn_verbose,exec,cpu,gemm_api,,undef,{OLD},,2x8:8x4",
        "onednn_verbose,1693533460193.346924,primitive,exec,gpu:0,matmul,jit:gemm:any,undef,"
        f"{OLD},,,2x8:8x4",
        f"onednn_verbose,v1,1693533460193.346924,primitive,exec,cpu,matmul,brg:avx2,undef,{NEW},,,"
        "2x8:8x4",
    ],
)
def test_every_generation_gives_the_same_product(read, text):
    call = read(text + ",1.5e-02").iloc[0]
    assert call[["m", "n", "k", "matrix_flops", "bytes", "dtype"]].tolist() == [
        2,
        4,
        8,
        128,
        224,
        "float32",
    ]
    assert call["seconds"] == pytest.approx(1.5e-5)
    assert call["device"] == ("gpu" if "gpu" in text else "cpu")


def test_only_exec_is_a_call(read):
    calls = read(
        "dnnl_verbose,info,prim_template:operation,engine,primitive",
        line("matmul", "2x8:8x4").replace("exec", "create:cache_miss"),
        "onednn_verbose,primitive,exec:check,primitive,bad argument,"
        "src/common/primitive_exec_types.cpp:84",
        "onednn_verbose,create:dispatch,matmul,unsupported isa,"
        "src/cpu/x64/matmul/brgemm_matmul.cpp:101",
        line("matmul", "2x8:8x4"),
    )
    assert len(calls) == 1 and notes_of(calls) == ()


@pytest.mark.parametrize("problem", ["m-9223372036854775808n4k8", "m*n4k8", "*x8:8x4:*x4"])
def test_a_run_time_size_leaves_the_cost_unknown(read, problem):
    calls = read(line("matmul", problem))
    assert calls[["matrix_flops", "flops", "bytes"]].isna().all(axis=None)
    assert calls["seconds"].tolist() == [5e-4] and "too little to cost 1 call" in notes_of(calls)[0]


@given(
    st.lists(st.tuples(st.integers(1, 4), st.sampled_from(["left", "right", "both"])), max_size=3),
    st.data(),
)
def test_broadcast_products_match_numpy(read, axes, data):
    m, n, k = (data.draw(st.integers(1, 5)) for _ in range(3))
    left = np.ones([1 if side == "right" else size for size, side in axes] + [m, k], "float32")
    right = np.ones([1 if side == "left" else size for size, side in axes] + [k, n], "float32")
    call = read(
        line("matmul", ":".join("x".join(map(str, array.shape)) for array in (left, right)))
    ).iloc[0]
    assert call["matrix_flops"] == 2 * (left @ right).sum()
    assert call["bytes"] == left.nbytes + right.nbytes + (left @ right).nbytes


@pytest.mark.parametrize(
    ("primitive", "problem", "factors", "elements"),
    [
        (
            "convolution",
            "g2mb3_ic4oc6_ih8oh4kh3sh2dh0ph1_iw8ow4kw3sw2dw0pw1",
            (3, 2, 6, 16, 9),
            768 + 108 + 288,
        ),
        (
            "convolution",
            "mb3_g2ic4oc6_ih8oh4kh3sh2dh0ph1_iw8ow4kw3sw2dw0pw1",
            (3, 2, 6, 16, 9),
            768 + 108 + 288,
        ),
        (
            "convolution",
            "mb1_ic2oc3_id4od4kd1sd1dd0pd0_ih2oh2kh1sh1dh0ph0_iw2ow2kw1sw1dw0pw0",
            (2, 3, 16),
            32 + 6 + 48,
        ),
        (
            "deconvolution",
            "mb1_ic2oc3_ih4oh8kh2sh2dh0ph0_iw4ow8kw2sw2dw0pw0",
            (2, 3, 16, 4),
            32 + 24 + 192,
        ),
    ],
)
def test_convolutions(read, primitive, problem, factors, elements):
    call = read(line(primitive, problem)).iloc[0]
    assert (call["matrix_flops"], call["bytes"]) == (2 * math.prod(factors), 4 * elements)


def test_a_backward_pass_is_its_own_operator_and_path(read):
    tensors = NEW.replace("wei", "diff_wei").replace("dst", "diff_dst")
    call = read(line("inner_product", "mb2ic8oc4", tensors, "backward_weights")).iloc[0]
    assert call[["operator", "matrix_flops", "bytes"]].tolist() == [
        "inner_product_backward_weights",
        128,
        224,
    ]
    assert "backward_weights" in call["code_path"]


@pytest.mark.parametrize(
    ("primitive", "problem", "tensors", "moved"),
    [
        ("reorder", "4x8", IN_OUT, 32 * 6),
        ("reorder", "4x8", "in:f32_nc out:s8_nc", 32 * 5),
        ("eltwise", "2x3x4x5", DATA, 120 * 8),
        ("softmax", "4x8", IN_OUT, 32 * 6),
        ("binary", "4x8:1x8", TWO_IN, 4 * (32 + 8 + 32)),
        ("binary", "4x8:1x8 4x8", TWO_IN, 4 * (32 + 8 + 32)),
        ("sum", "4x8", TWO_IN, 4 * 96),
        ("concat", "4x8:4x2", TWO_IN, 4 * 80),
        ("reduction", "4x8:4x1", IN_OUT, 32 * 4 + 4 * 2),
        ("batch_normalization", "mb2ic3ih4iw5", DATA, 120 * 8),
        (
            "pooling",
            "mb2ic3_ih4oh2kh2sh2dh0ph0_iw4ow2kw2sw2dw0pw0",
            IN_OUT + " ws:u8::blocked:ab::f0",
            96 * 4 + 24 * 2,
        ),
    ],
)
def test_the_bytes_of_the_rest(read, primitive, problem, tensors, moved):
    call = read(line(primitive, problem, tensors)).iloc[0]
    assert (call["matrix_flops"], call["bytes"]) == (0, moved)


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_line_cut_in_its_problem_is_not_read_as_an_older_line_with_a_time(read):
    whole = line("eltwise", "2048x16", DATA).replace(",,,", ",,alg:eltwise_relu,")
    cuts = [whole[:end] for end in range(20, whole.rindex(",") + 2)]
    assert read(whole, *cuts, line("reorder", "2048", IN_OUT).removesuffix(",0.5"))[
        "seconds"
    ].tolist() == [5e-4]


def test_products_inside_another_primitive_are_unknown_and_not_zero(read):
    assert read(line("rnn", "l1t2mb3sic4slc4dhc4dic4"))["matrix_flops"].isna().all()
