"""Fresh IR and traces from PyTorch and JAX, against their own FLOP counts and results."""

import math
import re

import numpy as np
import pytest

import perfmodel as pm

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return (3 * RANDOM.normal(size=shape)).astype("float32")


def assert_same(results, expected):
    for position, (ours, theirs) in enumerate(zip(results, map(np.asarray, expected), strict=True)):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), position
        np.testing.assert_allclose(ours, theirs, rtol=3e-5, atol=3e-6, err_msg=f"output {position}")


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def jax():
    return pytest.importorskip("jax")


MODELS = {
    "convolutions": lambda nn: (
        nn.Sequential(
            *[
                nn.Conv2d(3, 8, 3, padding=1),
                nn.BatchNorm2d(8),
                nn.ReLU(),
                nn.MaxPool2d(3, 2, 1, ceil_mode=True),
            ],
            *[
                nn.Conv2d(8, 8, 3, dilation=2),
                nn.ConvTranspose2d(8, 4, 4, 2, 1),
                nn.Upsample(scale_factor=2),
            ],
            *[nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 5)],
        ),
        (2, 3, 20, 20),
    ),
    "groups": lambda nn: (nn.Conv1d(4, 6, 5, groups=2).requires_grad_(False), (2, 4, 31)),
    "transformer": lambda nn: (nn.TransformerEncoderLayer(32, 4, 64), (10, 2, 32)),
    "gru": lambda nn: (nn.GRU(8, 16, 2, bidirectional=True), (5, 3, 8)),
}


@pytest.mark.parametrize("name", MODELS)
def test_torch_flops(torch, tmp_path, name):
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    model, shape = MODELS[name](torch.nn)
    model, x = model.eval(), torch.randn(shape)

    def step():
        result = model(x)[0].sum()
        return result.backward if result.requires_grad else lambda: None

    with sdpa_kernel(SDPBackend.MATH):
        with FlopCounterMode(display=False) as counter:
            backward = step()
            forward = counter.get_total_flops()
            backward()
        with torch.profiler.profile(record_shapes=True) as profile:
            step()()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    assert pm.read_calls(tmp_path / "trace.json")["matrix_flops"].sum() == counter.get_total_flops()

    traced = torch.jit.trace(model, x, check_trace=False)
    assert pm.cost_graph(str(traced.inlined_graph))["matrix_flops"].sum(skipna=False) == forward
    frozen = str(torch.jit.freeze(traced).graph)
    graph = pm.read_graph(frozen, dims={re.findall(r"%([\w.]+) :", frozen)[1]: shape})
    assert pm.cost_graph(graph)["matrix_flops"].sum(skipna=False) == forward


def as_graphs(torch, function, *inputs):
    """The text of TorchScript, and of an exported program."""
    model = type("Model", (torch.nn.Module,), {"forward": lambda self, *args: function(*args)})()
    return [str(torch.jit.trace(model, inputs).graph), str(torch.export.export(model, inputs))]


def traced_calls(torch, tmp_path, function):
    with torch.profiler.profile(record_shapes=True) as profile:
        function()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    return pm.read_calls(tmp_path / "trace.json")


@pytest.mark.parametrize("path", [[0, 1, 0, 1, 0, 1], [2, 3, 1, 2, 0, 1], [2, 1, 0, 2, 1, 0], None])
def test_einsum_follows_its_path(torch, tmp_path, path):
    inputs = [torch.ones(shape) for shape in [(5, 30), (30, 7), (7, 11), (11, 2)]]

    def chain(*factors):
        return torch.ops.aten.einsum("ij,jk,kl,lm->im", list(factors), path=path)

    done = traced_calls(torch, tmp_path, lambda: chain(*inputs))["matrix_flops"].sum()
    for text in as_graphs(torch, chain, *inputs):
        assert pm.cost_graph(text)["matrix_flops"].sum() == done


@pytest.mark.parametrize(("queries", "keys"), [(40, 40), (24, 40), (40, 24)])
def test_causal_attention_costs_only_the_pairs_that_it_sees(torch, tmp_path, queries, keys):
    inputs = [torch.ones(2, 3, length, 16, requires_grad=True) for length in (queries, keys)]
    forward = 2 * 3 * int(torch.ones(queries, keys).tril().sum()) * 4 * 16

    def attend(query, key):
        return torch.nn.functional.scaled_dot_product_attention(query, key, key, is_causal=True)

    calls = traced_calls(torch, tmp_path, lambda: attend(*inputs).sum().backward())
    assert calls["matrix_flops"].sum() == 3.5 * forward
    for text in as_graphs(torch, attend, *inputs):
        assert pm.cost_graph(text)["matrix_flops"].sum() == forward


@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr"])
def test_a_sparse_tensor_is_not_costed_as_a_dense_one(torch, tmp_path, layout):
    sparse, dense = torch.eye(500).to_sparse(layout=getattr(torch, layout)), torch.ones(500, 4)
    calls = traced_calls(torch, tmp_path, lambda: (sparse @ dense, sparse * 2, sparse + sparse))
    assert calls["flops"].max() < 500 * 500 and calls["bytes"].max() < 500 * 500
    assert calls["flops"][calls["operator"] == "aten::addmm"].isna().all()


def test_a_power_that_only_copies_is_counted_once(torch, tmp_path):
    x = torch.ones(1000)
    assert traced_calls(torch, tmp_path, lambda: x**1)["bytes"].sum() == 2 * x.nbytes


def test_torch_results(torch):
    unary = """abs neg sqrt rsqrt exp exp2 expm1 log log2 log1p sin tan asin atan sinh
        tanh asinh sigmoid erf erfc floor round frac sign reciprocal isnan isinf relu
        nan_to_num logical_not"""
    binary = """sub div pow atan2 maximum fmin remainder fmod floor_divide copysign logaddexp xlogy
        ne le logical_xor"""
    activations = """gelu silu mish elu selu celu softplus relu6 leaky_relu hardtanh hardsigmoid
        hardswish logsigmoid"""

    def function(x, y, i):
        return (
            *(getattr(torch, name)(x) for name in unary.split()),
            *(getattr(torch, name)(x[:, None], y) for name in binary.split()),
            *(getattr(torch.nn.functional, name)(y) for name in activations.split()),
            *(
                y * i,
                i / 2,
                i // 3,
                -i % -4,
                i**3,
                i << 2,
                i > 0.5,
                y.long(),
                y.masked_fill(i > 1, -1),
            ),
            *(
                torch.add(y, i, alpha=2),
                torch.where(i > 0, y, 2.0),
                2**y,
                (y.bfloat16() * 3).float(),
            ),
        )

    arrays = (
        np.r_[normal(20), np.float32([0, np.nan, np.inf, -np.inf, 2.5])],
        normal(9),
        RANDOM.integers(-9, 9, 9),
    )
    tensors = tuple(map(torch.from_numpy, arrays))
    kernel = pm.compile_graph(str(torch.jit.trace(function, tensors, check_trace=False).graph))
    assert_same(kernel(*arrays), function(*tensors))


def texts(lowered):
    generic = lowered.compiler_ir().operation.get_asm(
        print_generic_op_form=True, enable_debug_info=True
    )
    return [
        lowered.as_text(debug_info=True),
        generic,
        lowered.as_text("hlo", debug_info=True),
        lowered.compile().as_text(),
    ]


def jaxpr_flops(jaxpr):
    """Matrix FLOPs, counted on JAX's own representation."""
    flops = 0
    for equation in jaxpr.eqns:
        options = equation.params
        if equation.primitive.name == "dot_general":
            depth = math.prod(
                equation.invars[0].aval.shape[axis] for axis in options["dimension_numbers"][0][0]
            )
            flops += 2 * equation.outvars[0].aval.size * depth
        elif equation.primitive.name == "conv_general_dilated":
            kernel = equation.invars[1].aval
            flops += (
                2
                * equation.outvars[0].aval.size
                * kernel.size
                // kernel.shape[options["dimension_numbers"].rhs_spec[0]]
            )
        inner = [
            getattr(value, "jaxpr", value) for value in options.values() if hasattr(value, "eqns")
        ]
        flops += options.get("length", 1) * sum(map(jaxpr_flops, inner))
    return flops


def test_jax_flops_with_nested_loops_gradients_and_dynamic_sizes(jax):
    def loss(x, kernel, weight):
        x = jax.lax.conv_general_dilated(
            x, kernel, (1,), "SAME", dimension_numbers=("NWC", "WIO", "NWC")
        )
        x = jax.nn.softmax(jax.numpy.einsum("bqd,bkd->bqk", x, x)) @ x

        def outer(state, _):
            return jax.lax.fori_loop(
                2, 7, lambda _, inner: jax.numpy.tanh(inner @ weight), state
            ), None

        return jax.lax.scan(outer, x, length=3)[0].sum()

    function, arrays = (
        jax.jit(jax.grad(loss, (1, 2))),
        (normal(2, 10, 3), normal(3, 3, 8), normal(8, 8)),
    )
    expected = jaxpr_flops(jax.make_jaxpr(function)(*arrays).jaxpr)
    symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 10, 3"), "float32")
    for text in [
        *texts(function.lower(*arrays)),
        jax.export.export(function)(symbolic, *arrays[1:]).mlir_module(),
    ]:
        table = pm.cost_graph(pm.read_graph(text, dims=2))
        assert table["matrix_flops"].sum(skipna=False) == expected
        assert (
            table.loc[table["kind"] == "matmul", "source_file"]
            .str.endswith("test_frameworks.py")
            .all()
        )


def test_jax_results(jax):
    def function(x, y, i):
        numpy = jax.numpy
        return [
            *(
                x.T * y[:, None] - y,
                jax.nn.gelu(x),
                jax.nn.softplus(x),
                x % y,
                x**y,
                numpy.round(x),
                numpy.sign(x),
            ),
            *(
                numpy.where(x > y, x, 1),
                y * np.arange(6, dtype="float32"),
                i // (i - 1),
                i >> 1,
                i.astype("uint8") // 3,
            ),
        ]

    arrays = normal(6, 6), normal(6), RANDOM.integers(-9, 9, 40, dtype="int32")
    for text in texts(jax.jit(function).lower(*arrays)):
        assert_same(pm.compile_graph(text)(*arrays), function(*map(jax.numpy.asarray, arrays)))
