"""Generated operators and shapes, against PyTorch's FLOP counter, its tensors and its schemas."""

import random

import pytest

import perfmodel as pm
from perfmodel.cost.aten.names import aten_name
from perfmodel.cost.aten.outputs import split_outputs
from perfmodel.cost.values import Value

torch = pytest.importorskip("torch")
F = torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore")
CASES = 25


def traced(tmp_path, steps):
    """The calls of each step, from one trace in which the steps are the phases."""
    with torch.profiler.profile(record_shapes=True) as profile:
        for number, step in enumerate(steps):
            with torch.profiler.record_function(str(number)):
                step()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    calls = pm.read_calls(tmp_path / "trace.json")
    return [calls[calls["phase"] == str(number)] for number in range(len(steps))]


def counted(step):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        step()
    return counter.get_total_flops()


def leaf(*shape):
    return torch.randn(shape, requires_grad=True)


def product(dice):
    b, c, m, n, k = (dice.randint(2, 7) for _ in range(5))
    function, *shapes = dice.choice(
        [
            (torch.mm, (m, k), (k, n)),
            (torch.bmm, (b, m, k), (b, k, n)),
            (torch.addmm, (n,), (m, k), (k, n)),
            (torch.baddbmm, (b, m, n), (b, m, k), (b, k, n)),
            (torch.matmul, (b, 1, m, k), (c, k, n)),
            (torch.matmul, (b, m, k), (k, n)),
            (F.linear, (b, m, k), (n, k), (n,)),
            (lambda x, y: torch.einsum("bcmk,bkn->bcnm", x, y), (b, c, m, k), (b, k, n)),
            (lambda x, y: torch.tensordot(x, y, 2), (m, b, k), (b, k, n)),
        ]
    )
    operands = [leaf(*shape) for shape in shapes]
    return (lambda: function(*operands)), 1


def convolution(dice):
    rank, groups = dice.randint(1, 3), dice.choice([1, 1, 2])
    ins, outs = groups * dice.randint(1, 3), groups * dice.randint(1, 3)
    window = [dice.randint(1, 3) for _ in range(rank)]
    source = leaf(dice.randint(1, 2), ins, *(dice.randint(6, 8) for _ in range(rank)))
    options = {"stride": dice.randint(1, 3), "padding": dice.randint(0, 2), "groups": groups}
    options["dilation"] = dice.randint(1, 2)
    if dice.random() < 0.5:
        function, weight = getattr(F, f"conv{rank}d"), leaf(outs, ins // groups, *window)
    else:
        function, weight = getattr(F, f"conv_transpose{rank}d"), leaf(ins, outs // groups, *window)
        options["output_padding"] = dice.randrange(options["stride"])
    return (lambda: function(source, weight, **options)), groups


@pytest.mark.parametrize("generate", [product, convolution])
def test_matrix_flops_forward_and_backward(tmp_path, generate):
    dice = random.Random(0)
    steps, expected = [], []
    for _ in range(CASES):
        forward, groups = generate(dice)

        def both(forward=forward):
            forward().sum().backward()

        once = counted(forward)
        # A deliberate difference: PyTorch leaves the groups out of the weights' gradient.
        expected += [once, counted(both) - (groups - 1) * once]
        steps += [forward, both]
    ours = [calls["matrix_flops"].sum(skipna=False) for calls in traced(tmp_path, steps)]
    assert ours == expected


def test_bytes_are_those_of_the_tensors(tmp_path):
    dice = random.Random(0)
    steps, expected = [], []
    for _ in range(CASES):
        m, n = dice.randint(2, 9), dice.randint(2, 9)
        dtype = dice.choice([torch.float32, torch.bfloat16, torch.float64])
        x, y, row = (torch.randn(shape).to(dtype) for shape in [(m, n), (m, n), (n,)])
        function, *operands = dice.choice(
            [
                (torch.add, x, row),
                (torch.exp, x),
                (torch.lt, x, y),
                (torch.where, x > 0, x, y),
                (torch.addcmul, x, y, row),
                (torch.mm, x, y.T.contiguous()),
                (lambda x, **out: torch.amax(x, 1, **out), x),
                (lambda x, **out: torch.cumsum(x, 1, **out), x),
                (lambda x, y, **out: torch.cat([x, y], 1, **out), x, y),
            ]
        )
        result = function(*operands)
        steps.append(lambda f=function, operands=operands, out=result: f(*operands, out=out))
        expected.append(sum(tensor.nbytes for tensor in [*operands, result]))
    ours = [calls["bytes"].max(skipna=False) for calls in traced(tmp_path, steps)]
    assert ours == expected


def test_out_is_told_from_the_inputs_in_every_schema():
    wrong = []
    for schema in torch._C._jit_get_all_schemas():
        # max(x, out=y) looks just like max(x, y).
        if not schema.name.startswith("aten::") or schema.overload_name == "unary_out":
            continue
        name = aten_name(schema.name)
        is_tensor = [str(arg.type) in ("Tensor", "Optional[Tensor]") for arg in schema.arguments]
        args = [Value(form="tensor" if tensor else "scalar") for tensor in is_tensor]
        has_rule = split_outputs(name, [Value() for _ in range(9)])[1]
        by_argument = zip(schema.arguments, is_tensor, strict=True)
        outputs = sum(arg.is_out and tensor for arg, tensor in by_argument)
        if has_rule and len(split_outputs(name, args)[1]) != outputs:
            wrong.append(str(schema))
    assert not wrong, "\n".join(wrong)


def test_updates_in_place_move_what_they_update(tmp_path):
    cache, row, at = torch.zeros(512, 64), torch.ones(1, 64), torch.tensor([7])
    spread = at.expand(1, 64).contiguous()
    steps = [
        lambda: cache.index_copy_(0, at, row),
        lambda: cache.index_put_((at,), row),
        lambda: cache.index_add_(0, at, row),
        lambda: cache.index_fill_(0, at, 1.0),
        lambda: cache.scatter_(0, spread, row),
        lambda: cache[at],
        lambda: cache.index_copy(0, at, row),
    ]
    *in_place, copied = (calls["bytes"].sum(skipna=False) for calls in traced(tmp_path, steps))
    assert all(row.nbytes <= moved <= 5 * row.nbytes for moved in in_place), in_place
    assert copied >= 2 * cache.nbytes


def test_quantised_products(tmp_path):
    m, n, k = 4, 32, 64
    source, quantization = torch.randn(m, k), torch.ao.quantization
    plain = torch.nn.Sequential(torch.nn.Linear(k, n))
    dynamic = quantization.quantize_dynamic(plain, {torch.nn.Linear}, torch.qint8)
    static = torch.ao.nn.quantized.Linear(k, n)
    integers = torch.quantize_per_tensor(source, 0.1, 0, torch.quint8)
    weights, scales = torch.ones(n, k, dtype=torch.int8), torch.ones(n)
    packed = torch._convert_weight_to_int4pack_for_cpu(weights.int(), 1)
    group_scales = torch.ones(2, n, 2)
    steps = [
        lambda: dynamic(source),
        lambda: static(integers),
        lambda: torch._weight_int8pack_mm(source, weights, scales),
        lambda: torch._weight_int4pack_mm_for_cpu(source, packed, 32, group_scales),
    ]
    products = [calls[calls["kind"] == "matmul"] for calls in traced(tmp_path, steps)]
    assert [calls["matrix_flops"].sum() for calls in products] == [2 * m * n * k] * 4
    assert [calls["weight_dtype"].item() for calls in products] == ["int8"] * 3 + ["int4"]
    floats = 4 * m * (k + n)
    assert [calls["bytes"].item() for calls in products] == [
        floats + n * k,
        m * (k + n) + n * k,
        floats + n * k + scales.nbytes,
        floats + n * k // 2 + group_scales.nbytes,
    ]


def test_a_list_has_the_type_of_the_tensors_before_it(tmp_path):
    source = torch.randn(4, 8)
    steps = [lambda: torch.cat([source.bfloat16()] * 2, 1), lambda: torch.cat([source + 1] * 2, 1)]
    joins = [calls[calls["operator"] == "aten::cat"] for calls in traced(tmp_path, steps)]
    assert [calls["bytes"].item() for calls in joins] == [256, 512]
