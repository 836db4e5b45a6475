"""bfloat16, float16 and int8 products, against float64 and int64 arithmetic."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

import perfmodel as pm
from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.policy import host_isa
from perfmodel.kernels.codegen.tiles import ISAS
from perfmodel.kernels.gemm import launch, matmul

KINDS = [("bfloat16",) * 2, ("float16",) * 2, ("int8",) * 2, ("bfloat16", "int8")]
PATHS = [  # m, n, k and the order of B; no size is a multiple of a vector or of a group
    (1, 37, 131, "F"),  # dot
    (7, 37, 131, "F"),
    (12, 83, 403, "C"),  # streamed
    (53, 83, 803, "F"),  # packed
    (53, 83, 803, "C"),
]


def numbers(shape, dtype, random):
    if dtype == "int8":
        return random.integers(-128, 128, shape, dtype)
    return random.standard_normal(shape).astype(dtype)


def laid_out(values, random):
    """The same matrix with other strides."""
    way = random.integers(5)
    if way == 0:
        return np.repeat(values, 2, axis=-1)[..., ::2]
    if way == 1:
        return np.flip(np.flip(values).copy())
    return values.mT.copy().mT if way < 4 else values


def assert_product(actual, a, b, scales=1.0):
    """Exact for integers. Else within float32's summing error, and one rounding."""
    if a.dtype == "int8":
        expected = (a.astype("int64") @ b.astype("int64")).astype("int32")
        np.testing.assert_array_equal(actual, expected, strict=True)
        return
    a, b = a.astype(float), b.astype(float) * scales
    limits = finfo(actual.dtype)
    rounding = float(limits.eps) / 2 * abs(a @ b) + float(limits.smallest_subnormal)
    assert actual.shape == (a @ b).shape
    assert np.all(abs(actual.astype(float) - a @ b) <= rounding + 1e-6 * (abs(a) @ abs(b)))


def scales_for(a, b, random):
    if a.dtype == b.dtype:
        return {}
    return {"scales": random.uniform(0.001, 0.02, b.shape[-1]).astype("float32")}


@pytest.mark.parametrize("left, right", [*KINDS, ("float32", "int8")])
def test_any_shape_batch_and_strides(left, right):
    random = np.random.default_rng(0)
    for _ in range(80):
        m = random.choice([1, 5, 8, 47, 70])
        n, k = random.integers(1, random.choice([10, 140, 700], 2))
        batch = [(), (), (2,), (3, 1)][random.integers(4)]
        a = laid_out(numbers((*batch, m, k), left, random), random)
        b = laid_out(numbers((*batch[::-1], k, max(n, 33)), right, random), random)
        options = scales_for(a, b, random)
        result = pm.gemm(a, b, **options)
        assert result.dtype == ("int32" if left == "int8" else left)
        assert_product(result, a, b, **options)
        assert pm.gemm(a, b, **options).tobytes() == result.tobytes()  # by the shortcut
        assert pm.gemm(a, b, threads=1, **options).tobytes() == result.tobytes()


@pytest.mark.parametrize("left, right", KINDS)
@pytest.mark.parametrize(
    "m, n, k, order",
    [(8, 300, 30001, "F"), (1, 9001, 2100, "F"), (12, 9001, 50, "C"), (1601, 300, 531, "F")],
)
def test_products_of_many_blocks(left, right, m, n, k, order):
    random = np.random.default_rng(1)
    a = numbers((m, k), left, random)
    b = np.asarray(numbers((k, n), right, random), order=order)
    options = scales_for(a, b, random)
    rows = slice(None, None, 16 if m > 100 else 1)
    assert_product(pm.gemm(a, b, **options)[rows], a[rows], b, **options)


def emulated(name, extension):
    return ISAS[name]._replace(extensions=frozenset({extension}), is_emulated=True)


@pytest.mark.parametrize(
    "isa, dtype",
    [
        (emulated("avx512", "vnni"), "int8"),
        (emulated("avx2", "vnni"), "int8"),
        (emulated("avx512", "bf16"), "bfloat16"),
        (ISAS["sse"], "int8"),
    ],
    ids=str,
)
def test_other_processors_kernels_with_their_instructions_spelled_out(isa, dtype):
    random = np.random.default_rng(2)
    for m, n, k, order in PATHS[1:] if isa.is_emulated else PATHS[1:2]:
        a = numbers((m, k), dtype, random)
        b = np.asarray(numbers((k, n), dtype, random), order=order)
        c = np.empty((m, n), "int32" if dtype == "int8" else dtype)
        launch.multiply(a, b, c, None, 1, isa)
        assert_product(c, a, b)


@pytest.mark.parametrize("isa", [host_isa(), emulated("avx2", "vnni")], ids=str)
@pytest.mark.parametrize("m, order", [(7, "F"), (12, "C"), (53, "F")])
def test_int8_never_saturates_at_the_greatest_depth(isa, m, order):
    rows, columns = np.resize([-128, 127], m), np.resize([127, -128, -128], 60)
    depth = 131_071
    a = np.repeat(rows.astype("int8")[:, None], depth, axis=1)
    b = np.asarray(np.repeat(columns.astype("int8")[None], depth, axis=0), order=order)
    c = np.empty((m, 60), "int32")
    launch.multiply(a, b, c, None, 2, isa)
    np.testing.assert_array_equal(c, np.outer(rows, columns) * depth)


@pytest.mark.parametrize("isa", [host_isa(), ISAS["sse"]], ids=str)
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_every_16_bit_number_is_widened_and_rounded_as_numpy_does(isa, dtype):
    isa = isa._replace(extensions=isa.extensions - {"bf16"})  # which takes subnormals for zero
    every = np.arange(2**16, dtype="uint16").view(dtype)[None]
    factors = np.array([[1], [1.5], [3], [0.37], [1000], [1e-3]], dtype)
    c = np.empty((len(factors), 2**16), dtype)
    launch.multiply(factors, every, c, None, 1, isa)
    with np.errstate(all="ignore"):
        expected = (factors.astype("float32") * every.astype("float32")).astype(dtype)
        np.testing.assert_array_equal(c.astype("float32"), expected.astype("float32"))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("m, n, k, order", PATHS)
def test_sums_are_float32_and_infinity_stays_in_its_column(dtype, m, n, k, order):
    a, b = np.ones((m, k), dtype), np.ones((k, n), dtype, order=order)
    b[0], b[-1, -1] = 4096, np.inf  # 4096 + 1 is 4096 in both types
    sums = pm.gemm(a, b, out=np.empty((m, n), "float32"))
    assert (sums[:, :-1] == 4095 + k).all() and (sums[:, -1] == np.inf).all()


@pytest.mark.parametrize("left, right", [("float16", "float16"), ("bfloat16", "int8")])
def test_silu_multiply_comes_after_the_scales(left, right):
    random = np.random.default_rng(3)
    a, b = numbers((7, 131), left, random), numbers((37, 131), right, random).T
    factor, options = numbers((7, 37), left, random), scales_for(a, b, random)
    x = a.astype(float) @ b.astype(float) * options.get("scales", 1)
    result = pm.gemm(a, b, silu_mul=factor, **options).astype(float)
    expected = x / (1 + np.exp(-x)) * factor.astype(float)
    np.testing.assert_allclose(result, expected, rtol=float(finfo(left).eps), atol=1e-5)


def test_scales_may_be_one_number_or_of_any_float_type():
    a, b = np.ones((1, 8), "float32"), np.ones((3, 8), "int8").T
    plain = np.full(3, 0.5, "float32")
    for scales in plain, 0.5, [0.5] * 3, plain.astype(bfloat16), plain[None], plain.repeat(2)[::2]:
        assert pm.gemm(a, b, scales=scales).tolist() == [[4, 4, 4]]


def test_a_shortcut_checks_what_may_differ_between_calls():
    a = np.arange(64, dtype="float32").reshape(8, 8)
    b, expected = a.copy(), a @ a
    pm.gemm(a, b, threads=1)
    for options in {"threads": True}, {"threads": 1, "out": np.empty((8, 8))}:
        with pytest.raises(CochangeError):
            pm.gemm(a, b, **options)
    for out in np.empty_like(a, order="F"), b[:], a:
        b[...] = a
        np.testing.assert_array_equal(pm.gemm(a, b, out=out, threads=1), expected)


def from_the_table(a, b, scales=None):
    result = matmul._recurring.multiply(matmul._recurring.address, a, b, scales, None, None)
    assert result is not None
    return result


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_tiny_product_that_recurs_is_right_each_time_and_leaks_nothing(dtype):
    random = np.random.default_rng(4)
    out = np.empty((9, 9), dtype)
    references = sys.getrefcount(out)
    for _ in range(4):
        a, b = numbers((9, 9), dtype, random), numbers((9, 18), dtype, random)
        for right in b[:, :9], b[:, 9:].T, b[::-1, ::2]:
            assert_product(pm.gemm(a, right), a, right)
            assert pm.gemm(a, right, out=out) is out
            assert_product(out, a, right)
    assert sys.getrefcount(out) == references
    fresh, usual = from_the_table(a, right), np.empty(1)
    assert sys.getrefcount(fresh) == sys.getrefcount(usual)

    before = a.copy()
    assert_product(pm.gemm(a, right, out=a), before, right)
    out.flags.writeable = False
    with pytest.raises(CochangeError, match="writeable"):
        pm.gemm(a, right, out=out)
    with pytest.raises(CochangeError, match="masked"):
        pm.gemm(np.ma.array(a), right)


@pytest.mark.parametrize("n", [131, 4001])  # tiny, and for the helpers
def test_a_scaled_product_that_recurs_reads_its_own_scales_and_leaks_nothing(n):
    random = np.random.default_rng(5)
    a, b = numbers((1, 131), "float32", random).round(), numbers((n, 131), "int8", random).T
    sums, out = a @ b.astype("float32"), np.empty((1, n), "float32")
    references = sys.getrefcount(out)
    for pause in 0, 0, 0, 0.02, 0, 0:  # after a pause, the helpers must be woken
        scales = random.integers(1, 5, n).astype("float32")
        time.sleep(pause)
        assert pm.gemm(a, b, scales=scales, out=out) is out
        np.testing.assert_array_equal(out, sums * scales)
        np.testing.assert_array_equal(pm.gemm(a, b, scales=scales), out)
    assert sys.getrefcount(out) == references
    fresh, usual = from_the_table(a, b, scales), np.empty(1)
    assert sys.getrefcount(fresh) == sys.getrefcount(usual)

    out[0] = scales
    np.testing.assert_array_equal(pm.gemm(a, b, scales=out[0], out=out), sums * scales)
    np.testing.assert_array_equal(pm.gemm(a, b, scales=scales[::-1]), sums * scales[::-1])
    for wrong in None, scales[1:]:
        with pytest.raises(CochangeError, match="scales"):
            pm.gemm(a, b, scales=wrong)


HALVES, BYTES = np.ones((3, 3), bfloat16), np.ones((3, 3), "int8")


@pytest.mark.parametrize(
    "a, b, options, message",
    [
        (HALVES, HALVES.astype("float16"), {}, "a is bfloat16 but b is float16"),
        (BYTES, HALVES, {}, "a is int8 but b is bfloat16"),
        (BYTES.astype("uint8"), BYTES, {}, "a is uint8"),
        (HALVES, BYTES, {}, "Pass the weights' scales"),
        (HALVES, BYTES, {"scales": [1, 2]}, "each of the 3 columns"),
        (HALVES, BYTES, {"scales": np.ones((3, 1))}, "each of the 3 columns"),
        (HALVES, BYTES, {"scales": "big"}, "real numbers"),
        (BYTES, BYTES, {"scales": 2}, "scales go with a float a"),
        (BYTES, BYTES, {"silu_mul": 2}, "needs a float result"),
        (BYTES, BYTES, {"out": BYTES.copy()}, "writeable int32 array"),
        (HALVES, HALVES, {"out": np.ones((3, 3))}, "bfloat16 or float32"),
        (np.ones(2**17, "int8"), np.ones(2**17, "int8"), {}, "may not fit an int32"),
    ],
)
def test_bad_input_is_refused_before_any_kernel_runs(monkeypatch, a, b, options, message):
    monkeypatch.delattr(matmul, "multiply")
    with pytest.raises(CochangeError, match=message):
        pm.gemm(a, b, **options)


@pytest.mark.skipif(
    host_isa().name != "avx512" and "vnni" not in host_isa().extensions,
    reason="this processor has no more than AVX2, so the tests above ran on that",
)
def test_with_the_processor_held_to_avx2():
    held = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "many_blocks or sums_are"]
    done = subprocess.run(command, env=os.environ | held, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
