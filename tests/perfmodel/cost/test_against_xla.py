"""Generated operators and shapes, against XLA's own cost analysis, as StableHLO and as HLO."""

import math
import random

import pytest

import perfmodel as pm

jax = pytest.importorskip("jax")
lax = jax.lax
CASES = 12


def costs(function, *shapes):
    """Our totals, which both kinds of text must agree on, and XLA's."""
    arguments = [
        shape if hasattr(shape, "dtype") else jax.ShapeDtypeStruct(shape, "float32")
        for shape in shapes
    ]
    lowered = jax.jit(function).lower(*arguments)
    columns = ["matrix_flops", "flops", "bytes"]
    ours, other = (
        pm.cost_graph(text)[columns].sum(skipna=False).to_dict()
        for text in (lowered.as_text(), lowered.as_text("hlo"))
    )
    assert ours["matrix_flops"] == other["matrix_flops"]
    return ours, lowered.cost_analysis()


@pytest.mark.parametrize("seed", range(CASES))
def test_products(seed):
    dice = random.Random(seed)
    sizes = {label: dice.randint(2, 6) for label in "abcdefg"}
    batch, contracted = "ab"[: dice.randint(0, 2)], "cd"[: dice.randint(1, 2)]
    sides = [[*batch, *contracted, *free[: dice.randint(0, 2)]] for free in ("ef", "g")]
    for side in sides:
        dice.shuffle(side)
    axes = [
        [[side.index(label) for label in role] for side in sides] for role in (contracted, batch)
    ]
    shapes = [[sizes[label] for label in side] for side in sides]
    ours, theirs = costs(lambda x, y: lax.dot_general(x, y, axes), *shapes)
    assert (ours["flops"], ours["bytes"]) == (theirs["flops"], theirs["bytes accessed"])


@pytest.mark.parametrize("seed", range(CASES))
def test_convolutions_and_their_gradients(seed):
    """Without padding at the borders, which XLA leaves out and we count."""
    dice = random.Random(seed)
    groups, window = dice.randint(1, 2), (dice.randint(1, 3), dice.randint(1, 3))
    stride, dilation = dice.randint(1, 3), dice.randint(1, 2)
    shapes = [(2, 2 * groups, dice.randint(7, 12), 9), (3 * groups, 2, *window)]
    if seed % 2:  # transposed
        padding = [(dilation * (size - 1),) * 2 for size in window]
        options = {"window_strides": (1, 1), "padding": padding, "lhs_dilation": (stride, stride)}
    else:
        options = {"window_strides": (stride, stride), "padding": "VALID"}

    def forward(x, w):
        return lax.conv_general_dilated(
            x, w, rhs_dilation=(dilation, dilation), feature_group_count=groups, **options
        )

    def gradients(x, w, y):
        return jax.vjp(forward, x, w)[1](y)

    result = jax.eval_shape(forward, *(jax.ShapeDtypeStruct(each, "float32") for each in shapes))
    ours, theirs = costs(forward, *shapes)
    assert (ours["flops"], ours["bytes"]) == (theirs["flops"], theirs["bytes accessed"])
    backward, _ = costs(gradients, *shapes, result.shape)
    assert backward["matrix_flops"] == 2 * ours["matrix_flops"]


def test_padding_at_the_borders_counts():
    ours, theirs = costs(lambda x, w: lax.conv(x, w, (1,), "SAME"), (1, 1, 10), (1, 1, 3))
    assert (ours["flops"], theirs["flops"]) == (2 * 30, 2 * 28)


@pytest.mark.parametrize("name", ["add", "mul", "max", "div", "lt", "exp", "tanh", "sqrt", "neg"])
def test_elementwise(name):
    """XLA counts transcendental functions apart."""
    shapes = [(5, 7)] if name in ("exp", "tanh", "sqrt", "neg") else [(5, 7), (5, 7)]
    ours, theirs = costs(getattr(lax, name), *shapes)
    assert ours["flops"] == theirs.get("flops", 0) + theirs.get("transcendentals", 0)
    assert ours["bytes"] == theirs["bytes accessed"]


def test_a_reduction_counts_its_first_element():
    ours, theirs = costs(lambda x: x.sum(1), (5, 7))
    assert (ours["flops"], theirs["flops"]) == (5 * 7, 5 * 6)


def test_a_scatter_moves_only_its_updates():
    index = jax.ShapeDtypeStruct((1,), "int32")
    ours, _ = costs(lambda x, at, row: x.at[at].set(row), (4096, 1024), index, (1, 1024))
    assert math.isclose(ours["bytes"], 3 * 4096, rel_tol=0.01)


def test_a_grouped_product_shares_its_rows():
    text = """ENTRY main {
      x = f32[100,64] parameter(0)
      w = f32[8,64,32] parameter(1)
      rows = s32[8] parameter(2)
      ROOT y = f32[100,32] ragged-dot(x, w, rows), lhs_contracting_dims={1}, rhs_group_dims={0}
    }"""
    assert pm.cost_graph(text)["matrix_flops"].tolist() == [409_600]
