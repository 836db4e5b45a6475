"""Fused kernels against formulas written out in NumPy."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from scipy import special

import perfmodel as pm
from cochange.common.errors import CochangeError, CochangeWarning

RANDOM = np.random.default_rng(0)
compiled = functools.cache(pm.compile_graph)


def hlo(*lines):
    return "\n".join(["HloModule m", "ENTRY main {", *lines, "}"])


def each(operators, dtype, arity=1):
    """One output for each operator, on the same inputs."""
    operands = ", ".join(f"p{n}" for n in range(arity))
    return hlo(
        *(f"p{n} = {dtype}[] parameter({n})" for n in range(arity)),
        *(f"r{n} = {dtype}[] {name}({operands})" for n, name in enumerate(operators)),
        f"ROOT all = () tuple({', '.join(f'r{n}' for n in range(len(operators)))})",
    )


def formula(x, y):
    return np.cos(x) * y + np.exp(-x * x) / (1 + y * y)


@pytest.mark.parametrize("form", ["stablehlo.mlir", "unopt.hlo", "opt.hlo"])
def test_each_format_gives_the_formula(samples, form):
    x, y = RANDOM.normal(size=(256, 1024)).astype("f4"), RANDOM.normal(size=1024).astype("f4")
    kernel = compiled(samples / f"jax_elementwise.{form}")
    for result in (kernel(x, y), kernel.unfused(x, y)):
        assert result.dtype == np.float32
        np.testing.assert_allclose(result, formula(x.astype("f8"), y.astype("f8")), atol=2e-6)


@given(
    mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=19),
    st.sampled_from([1, -1, 2]),
    st.booleans(),
)
def test_any_shapes_and_strides(shapes, step, fortran):
    def array(shape):
        whole = np.array(
            RANDOM.normal(size=[abs(step) * n for n in shape]), order="F" if fortran else "C"
        )
        return whole[(*[slice(None, None, step)] * len(shape), ...)]

    x, y = map(array, shapes.input_shapes)
    results = compiled(each(["subtract", "divide"], "f64", 2))(x, y)
    np.testing.assert_array_equal(results[0], x - y, strict=True)
    np.testing.assert_array_equal(results[1], x / y, strict=True)


@pytest.mark.parametrize(
    "shapes",
    [
        [(301, 1001), (1001,)],
        [(40, 300, 26), (26,)],
        [(40, 300, 26), (40, 1, 26)],
        [(5000, 1), (67,)],
    ],
)
def test_large_arrays_from_several_threads_at_once(shapes):
    x, y = (RANDOM.normal(size=shape) for shape in shapes)
    kernel = compiled(each(["subtract", "divide"], "f64", 2))
    with ThreadPoolExecutor(3) as pool:
        for difference, _ in pool.map(lambda _: kernel(x, y), range(3)):
            np.testing.assert_array_equal(difference, x - y)


FUNCTIONS = {  # the reference, and the units in the last place that are allowed
    **{
        "exponential": (np.exp, 2),
        "exponential-minus-one": (np.expm1, 3),
        "log": (np.log, 2),
        "tanh": (np.tanh, 4),
    },
    **{
        "log-plus-one": (np.log1p, 3),
        "sine": (np.sin, 3),
        "cosine": (np.cos, 3),
        "erf": (special.erf, 12),
    },
}


@pytest.mark.parametrize(("spelling", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_vector_functions_over_the_whole_range(spelling, dtype):
    limits = np.finfo(dtype)
    sizes = np.exp(RANDOM.uniform(np.log(limits.smallest_subnormal), np.log(limits.max), 5000))
    edges = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, limits.max, limits.tiny]
    near = [RANDOM.uniform(-reach, reach, 5000) for reach in (1, 30, 750)]
    x = np.concatenate([*near, np.arange(5000) * np.pi / 2, sizes, -sizes, edges]).astype(dtype)
    for result, (name, (reference, allowed)) in zip(
        compiled(each(FUNCTIONS, spelling))(x), FUNCTIONS.items(), strict=True
    ):
        with np.errstate(all="ignore"):
            expected = reference(x.astype(np.float64)).astype(dtype)
        finite = np.isfinite(expected)
        np.testing.assert_array_equal(result[~finite], expected[~finite], err_msg=name)
        np.testing.assert_array_equal(
            np.signbit(result[finite]), np.signbit(expected[finite]), err_msg=name
        )
        np.testing.assert_array_max_ulp(result[finite], expected[finite], allowed)


def test_integer_division_never_traps():
    smallest = -(2**31)
    quotient, rest = compiled(each(["divide", "remainder"], "s32", 2))(
        [7, -7, 7, smallest], [2, 2, 0, -1]
    )
    assert (quotient.tolist(), rest.tolist()) == ([3, -3, -1, smallest], [1, -1, 7, 0])


def test_half_precision_rounds_after_each_operator():
    x, y = (
        (RANDOM.normal(size=3000) * 10.0 ** RANDOM.integers(-6, 3, 3000)).astype("f2"),
        RANDOM.normal(size=3000).astype("f2") * 300,
    )
    text = hlo(
        "x = f16[] parameter(0)",
        "y = f16[] parameter(1)",
        "p = f16[] multiply(x, y)",
        "s = f16[] add(p, x)",
    )
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(compiled(text)(x, y), x * y + x, strict=True)


def test_broadcasts_along_any_axis_and_outputs_of_several_shapes():
    kernel = compiled(
        hlo(
            *["x = f64[4,4] parameter(0)", "y = f64[4] parameter(1)"],
            "rows = f64[4,4] broadcast(y), dimensions={0}",
            "columns = f64[4,4] broadcast(y), dimensions={1}",
            "flipped = f64[4,4]{0,1} bitcast(x)",
            "a = f64[4,4] multiply(flipped, rows)",
            "b = f64[4,4] subtract(a, columns)",
            "c = f64[4] negate(y)",
            "d = f64[3,4] broadcast(c), dimensions={1}",
            "ROOT all = () tuple(b, c, d)",
        )
    )
    for size in (4, 37):
        x, y = RANDOM.normal(size=(size, size)), RANDOM.normal(size=size)
        for run in (kernel, kernel.unfused):
            for result, expected in zip(
                run(x, y), [x.T * y[:, None] - y, -y, np.tile(-y, (3, 1))], strict=True
            ):
                np.testing.assert_array_equal(result, expected, strict=True)
    with pytest.raises(CochangeError, match="moves the axes of y"):
        kernel(x, x)


SCRIPTED = """graph(%self : __torch__.M, %x : Tensor, %y : Tensor, %a : float):
  %two : int = prim::Constant[value=2]()
  %b : float = aten::mul(%a, %two)
  %z : Tensor = aten::sub(%x, %y, %b)
  %same : Tensor = aten::relu_(%z)
  %r : Tensor = aten::div(%z, %two)
  return (%r)
"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_untyped_graph_takes_its_arguments_types_with_alpha_and_in_place(dtype):
    x, y = RANDOM.normal(size=(2, 50)).astype(dtype)
    before = x.copy()
    np.testing.assert_array_equal(
        compiled(SCRIPTED)(x, y, 1.5), np.maximum(x - 3 * y, 0) / 2, strict=True
    )
    np.testing.assert_array_equal(x, before)


def test_torch_dialect_with_a_literal():
    tensor = "!torch.vtensor<[?,2],f32>"
    literal = 'dense<"0x0000803F000000C0"> : tensor<2xf32>'
    text = f"""func.func @main(%x: {tensor}) -> {tensor} {{
      %w = torch.vtensor.literal({literal}) : !torch.vtensor<[2],f32>
      %none = torch.constant.str "none"
      %0 = torch.aten.mul.Tensor %x, %w : {tensor}, !torch.vtensor<[2],f32> -> {tensor}
      %1 = torch.aten.gelu %0, %none : {tensor}, !torch.str -> {tensor}
      return %1 : {tensor}
    }}"""
    x = RANDOM.normal(size=(99, 2))
    np.testing.assert_allclose(
        compiled(text)(x), x * [1, -2] * special.ndtr(x * [1, -2]), atol=1e-6
    )


def test_the_example_prices_options():
    spot, strike, volatility, years = (
        100.0,
        RANDOM.uniform(50, 150, (9, 1)),
        0.2,
        np.linspace(0.1, 3, 5),
    )
    spread = volatility * np.sqrt((1 + np.sqrt(2 / np.pi * 252) * 0.002 / volatility) * years)
    upper = (np.log(spot / strike) + 0.02 * years) / spread + spread / 2
    price = spot * np.exp(-0.01 * years) * special.ndtr(upper) - strike * np.exp(
        -0.03 * years
    ) * special.ndtr(upper - spread)
    np.testing.assert_allclose(
        compiled("example:options")(spot, strike, volatility, years), price, rtol=1e-9
    )


def scripted(*lines):
    return "\n".join(
        [
            "graph(%x : Float(4, 4)):",
            "%zero : int = prim::Constant[value=0]()",
            *lines,
            "return (%y)",
        ]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            scripted("%a : Tensor = aten::mm(%x, %x)", "%y : Tensor = aten::sum(%a)"),
            "aten::mm, aten::sum",
        ),
        (scripted("%y : Tensor = mine::relu(%x)"), "mine::relu"),
        (
            scripted("%n : int = aten::size(%x, %zero)", "%y : Tensor = aten::div(%x, %n)"),
            "aten::size",
        ),
        (
            scripted(
                "%w : Float(4) = prim::Constant[value=<Tensor>]()",
                "%y : Tensor = aten::mul(%x, %w)",
            ),
            "value of w",
        ),
        (
            scripted(
                "%v : Tensor = aten::t(%x)",
                "%u : Tensor = aten::neg_(%v)",
                "%y : Tensor = aten::neg(%x)",
            ),
            "has views",
        ),
        (scripted("%y : Tensor = aten::bitwise_not(%x)"), "invert on float32"),
        (scripted("%y : Tensor = aten::neg(%lost)"), "never defined"),
        (hlo("x = f32[2,3] parameter(0)", "y = f32[3,2] reshape(x)"), "reshape that merges"),
        (each(["negate"], "c64"), "complex64"),
    ],
    ids=range(9),
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(CochangeError, match=message):
        pm.compile_graph(text)


def test_loops_are_refused_by_name(samples):
    with pytest.raises(CochangeError, match="while"):
        pm.compile_graph(samples / "jax_scan.unopt.hlo")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([1], "takes 2 inputs"),
        ([[1, 2], [1, 2, 3]], "do not broadcast"),
        ([0.5, 1], "not float64"),
        (["a", 1], "takes plain"),
        ([2**40, 1], "cannot"),
    ],
)
def test_bad_inputs(inputs, message):
    with pytest.raises(CochangeError, match=message):
        compiled(each(["divide", "remainder"], "s32", 2))(*inputs)


def test_text_of_the_file_stays_text(tmp_path):
    name = f"__import__('pathlib').Path('{tmp_path.as_posix()}/ran').touch()"
    kernel = pm.compile_graph(
        f'func.func @"{name}"(%os.system: tensor<f32>) {{\n'
        f'%0 = stablehlo.negate %os.system : tensor<f32> loc("{name}":1:1)\n'
        "return %0 : tensor<f32>\n}"
    )
    assert kernel(2) == -2 and not (tmp_path / "ran").exists()
    assert pickle.loads(pickle.dumps(kernel))(3) == -3


def test_a_constant_that_was_printed_rounded_is_pointed_out():
    text = scripted(
        "%c : Double(device=cpu) = prim::Constant[value={0.176777}]()",
        "%y : Tensor = aten::mul(%x, %c)",
    )
    with pytest.warns(CochangeWarning, match="six digits"):
        kernel = pm.compile_graph(text)
    assert kernel(np.float32(2)) == np.float32(0.353554)
    assert "six digits" in kernel.notes[-1] and "six digits" in repr(kernel)
