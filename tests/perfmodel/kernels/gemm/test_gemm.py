import ctypes
import mmap
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matrices import matrix, silu

import perfmodel as pm
from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.dtypes import PRECISIONS
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.kernels.codegen.tiles import ISAS
from perfmodel.kernels.gemm import matmul
from perfmodel.kernels.gemm.plan import plan_product
from perfmodel.kernels.gemm.problem import Problem

DTYPES = ["float32", "float64"]
LAYOUTS = ["rows", "columns", "gaps", "reversed", "padded", "unaligned", "repeated"]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


sizes = st.one_of(st.integers(0, 9), st.integers(10, 140))
layouts = st.sampled_from(LAYOUTS + 2 * LAYOUTS[:2])


@settings(max_examples=400)
@given(
    sizes, sizes, st.one_of(sizes, st.integers(250, 800)), st.sampled_from(DTYPES), layouts, layouts
)
def test_any_shape_and_strides_equal_numpy(m, n, k, dtype, left, right):
    a, b = matrix((m, k), dtype, left), matrix((k, n), dtype, right, seed=1)
    assert_same(pm.gemm(a, b, threads=1), a @ b)


@settings(max_examples=100)
@given(st.data(), sizes, sizes, sizes, layouts, layouts)
def test_batches_broadcast_as_in_numpy(data, m, n, k, left, right):
    batch = data.draw(st.lists(st.integers(0, 3), max_size=3))
    leads = [
        [data.draw(st.sampled_from([size, 1])) for size in batch][data.draw(st.integers(0, 2)) :]
        for _ in "ab"
    ]
    a, b = (
        matrix((*leads[0], m, k), "float32", left),
        matrix((*leads[1], k, n), "float32", right, seed=1),
    )
    assert_same(pm.gemm(a, b, threads=1), a @ b)
    factor = matrix((m, n), "float32", "columns", seed=2)
    fused = pm.gemm(a, b, silu_mul=factor, threads=1)
    np.testing.assert_allclose(fused, silu(a @ b) * factor, rtol=1e-6, atol=1e-30, strict=True)


@pytest.mark.parametrize(
    "left, right",
    [((9,), (9,)), ((9,), (9, 4)), ((3, 9), (9,)), ((9,), (2, 9, 4)), ((2, 3, 9), (9,))],
)
def test_vectors_follow_numpy(left, right):
    a, b = matrix(left, "float64"), matrix(right, "float64", seed=1)
    assert_same(pm.gemm(a, b), a @ b)
    np.testing.assert_allclose(
        pm.gemm(a, b, silu_mul=np.asarray(a @ b)), silu(a @ b) * (a @ b), rtol=1e-14, strict=True
    )


BLOCKED = [  # each spans several blocks of its path
    (8, 300, 30001, "columns", "dot"),
    (21, 1031, 500, "columns", "dot"),
    (7, 30011, 50, "rows", "streamed"),
    (1001, 40, 50, "rows", "streamed"),
    (131, 1100, 801, "rows", "packed"),
    (701, 70, 401, "columns", "packed"),
]


@pytest.mark.parametrize("m, n, k, layout, path", BLOCKED)
def test_large_products_on_all_threads(m, n, k, layout, path):
    order = {"rows": "kn", "columns": "nk"}[layout]
    problem = Problem(batch=1, m=m, n=n, k=k, layout=order, precision=PRECISIONS["float32"])
    plan = plan_product(problem, isa=host_isa(), threads=2, l1_bytes=2**15, l2_bytes=2**20)
    assert plan.path == path
    a, b = matrix((m, k), "float32", "columns"), matrix((k, n), "float32", layout, seed=1)
    assert_same(pm.gemm(a, b), a @ b)
    np.testing.assert_allclose(pm.gemm(a, b, silu_mul=2), silu(a @ b) * 2, rtol=1e-6, atol=1e-30)
    a = np.random.default_rng(0).standard_normal((m, k), "float32")
    assert_same(pm.gemm(a, b), pm.gemm(a, b, threads=1))


@pytest.mark.parametrize("threads", [3, 8, 24])
def test_more_threads_than_cores(threads):
    for m, n, k, layout, _ in BLOCKED[1:]:
        a, b, c = (
            matrix((m, k), "float32"),
            matrix((k, n), "float32", layout),
            np.full((m, n), np.nan, "float32"),
        )
        matmul.multiply(a, b, c, None, threads, host_isa())
        assert_same(c, a @ b)


@pytest.mark.parametrize("isa", [*ISAS.values(), ISAS["avx2"].for_zen()], ids=[*ISAS, "zen"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_tiles_of_every_instruction_set(isa, dtype):
    for m, n, k, layout in [
        (1, 37, 131, "columns"),
        (7, 37, 131, "columns"),
        (53, 83, 403, "columns"),
        (11, 83, 403, "rows"),
    ]:
        a, b, c = (
            matrix((m, k), dtype),
            matrix((k, n), dtype, layout, seed=1),
            np.empty((m, n), dtype),
        )
        matmul.multiply(a, b, c, None, 1, isa)
        assert_same(c, a @ b)
        matmul.multiply(a, b, c, a @ b, 1, isa)
        np.testing.assert_allclose(
            c, silu(a @ b) * (a @ b), rtol=8 * np.finfo(dtype).eps, atol=1e-30
        )


@settings(max_examples=100)
@given(
    st.integers(1, 60),
    st.integers(1, 70),
    st.integers(1, 300),
    st.sampled_from(DTYPES),
    st.sampled_from(LAYOUTS[:2]),
)
def test_nan_and_infinity_reach_only_their_own_results(m, n, k, dtype, layout):
    a, b = matrix((m, k), dtype), matrix((k, n), dtype, layout, seed=1)
    random = np.random.default_rng([m, n, k])
    for special in np.nan, np.inf, -np.inf:
        a[random.integers(m), random.integers(k)] = b[random.integers(k), random.integers(n)] = (
            special
        )
    a[-1, -1] = b[-1, -1] = np.inf  # beside the padding
    with np.errstate(invalid="ignore"):
        assert_same(pm.gemm(a, b, threads=1), (a[:, :, None] * b).sum(axis=1))


@pytest.mark.parametrize("dtype", DTYPES)
def test_silu_is_accurate_over_the_whole_range(dtype):
    limits = np.finfo(dtype)
    edge = 0.999 * np.log(limits.max)
    x = np.array(
        [
            *np.linspace(-edge, edge, 20001),
            -1e4,
            1e4,
            limits.min,
            limits.max,
            np.nan,
            np.inf,
            -np.inf,
        ],
        dtype,
    )
    fused = pm.gemm(np.ones((1, 1), dtype), x[None], silu_mul=1)[0]
    np.testing.assert_allclose(fused, silu(x), rtol=6 * limits.eps)


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_outside_the_operands_is_touched(at_end):
    def fenced(values):
        page = mmap.PAGESIZE
        size = -(-values.nbytes // page) * page
        room = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
        for fence in 0, size + page:
            assert (
                ctypes.CDLL(None).mprotect(
                    ctypes.c_void_p(room.ctypes.data + fence), ctypes.c_size_t(page), 0
                )
                == 0
            )
        start = page + at_end * (size - values.nbytes)
        inside = room[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
        inside[...] = values
        return inside

    for m, n, k in [
        (1, 1, 1),
        (1, 19, 35),
        (3, 67, 131),
        (7, 131, 67),
        (53, 83, 403),
        (301, 3, 301),
    ]:
        a, factor, out = (fenced(matrix(shape, "float32")) for shape in [(m, k), (m, n), (m, n)])
        for b in fenced(matrix((k, n), "float32")), fenced(matrix((n, k), "float32")).T:
            pm.gemm(a, b, silu_mul=factor, out=out)
            np.testing.assert_allclose(out, silu(a @ b) * factor, rtol=1e-6, atol=1e-30)


def test_out_may_be_strided_or_an_operand():
    a, b = matrix((70, 70), "float32"), matrix((70, 70), "float32", seed=1)
    expected, out = a @ b, matrix((70, 70), "float32", "gaps")
    assert pm.gemm(a, b, out=out) is out
    assert_same(out, expected)
    assert_same(pm.gemm(a, b, out=a), expected)


def test_python_threads_may_call_at_once():
    pairs = [
        (matrix((90, 200), "float32", seed=s), matrix((200, 150), "float32", seed=s))
        for s in range(16)
    ]
    pairs *= 4
    with ThreadPoolExecutor(4) as pool:
        for (a, b), c in zip(pairs, pool.map(lambda pair: pm.gemm(*pair), pairs), strict=True):
            assert_same(c, a @ b)


ONES = np.ones((3, 3), "float32")


@pytest.mark.parametrize(
    "a, b, options, message",
    [
        (ONES, ONES[:2], {}, "3 columns and b has 2 rows"),
        (np.ones((2, 3, 3)), np.ones((4, 3, 3)), {}, "batch axis"),
        (ONES, np.ones((3, 3)), {}, "a is float32 but b is float64"),
        (ONES.astype("float16"), ONES, {}, "a is float16"),
        (ONES, ONES.astype(ONES.dtype.newbyteorder()), {}, "float32 or float64"),
        ([[1, 2]], [[1], [2]], {}, "a is int"),
        ([[1.0], []], ONES, {}, "not an array"),
        (None, ONES, {}, "a is object"),
        (np.float32(2), ONES, {}, "scalar"),
        (np.ma.array(ONES, mask=True), ONES, {}, "masked"),
        (ONES, ONES, {"silu_mul": ONES[:2]}, "must broadcast"),
        (ONES, ONES, {"silu_mul": np.ones(3)}, "silu_mul is float64"),
        (ONES, ONES, {"out": ONES[:2]}, "out must be"),
        (ONES, ONES, {"out": np.broadcast_to(ONES, (3, 3))}, "writeable"),
        (ONES, ONES, {"threads": 0}, "threads"),
        (ONES, ONES, {"threads": 1.5}, "threads"),
    ],
)
def test_bad_input_is_refused_before_any_kernel_runs(monkeypatch, a, b, options, message):
    monkeypatch.delattr(matmul, "multiply")
    with pytest.raises(CochangeError, match=message):
        pm.gemm(a, b, **options)


SECOND_PROCESS = """
import os, numpy as np, perfmodel as pm
from numba.core import event
a = np.ones((200, 200), "float32")
with event.install_recorder("numba:run_pass") as passes:
    assert all(pm.gemm(a, a)[0, 0] == 200 for _ in range(3))
print(len(passes.buffer), flush=True)
if hasattr(os, "fork"):
    if os.fork() == 0:
        os._exit(any(pm.gemm(a, a)[0, 0] != 200 for _ in range(3)))
    assert os.wait()[1] == 0
"""


def test_a_second_process_compiles_nothing_and_may_fork():
    a = np.ones((200, 200), "float32")
    pm.gemm(a, a, threads=thread_count())
    done = subprocess.run(
        [sys.executable, "-c", SECOND_PROCESS], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout.strip()) == (0, "0"), done.stderr
