"""Graphs that are very large, very deep or damaged."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from cochange.common.errors import CochangeError


def hlo(body, before=""):
    return f"HloModule m\n{before}\nENTRY main {{\n{body}\n}}\n"


def total(text, column="matrix_flops", **options):
    count = pm.cost_graph(pm.read_graph(text, **options))[column]
    return None if count.hasnans else count.sum()


def calls(depth, each):
    functions = ["f0 {\nx = f32[2] parameter(0)\ny = f32[2] negate(x)\n}"]
    for level in range(depth):
        inner = "".join(f"y{n} = f32[2] call(x), to_apply=f{level}\n" for n in range(each))
        functions.append(f"f{level + 1} {{\nx = f32[2] parameter(0)\n{inner}}}")
    return hlo(
        f"x = f32[2] parameter(0)\ny = f32[2] call(x), to_apply=f{depth}", "\n".join(functions)
    )


def test_long_chains_and_deep_calls_need_no_recursion():
    chain = "".join(f"v{n + 1} = f32[2] negate(v{n})\n" for n in range(20_000))
    table = pm.cost_graph(hlo(f"v0 = f32[2] parameter(0)\n{chain}"))
    assert (table["flops"].sum(), table["fused_bytes"].sum()) == (40_000, 16)
    assert total(calls(3000, 1), "flops") == 2
    assert total(calls(5, 3), "flops") == 2 * 3**5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (calls(40, 2), "over 2,000,000"),
        (calls(1, 1).replace("to_apply=f0", "to_apply=f1"), "calls itself"),
        (hlo(f"x = {'(' * 5000}f32[]{')' * 5000} parameter(0)"), "nests over 100"),
        ("func.func @f() {\n" + '"a.b"() ({\n' * 5000, "nests over 100"),
        (
            hlo(
                "t0 = () tuple()\n"
                + "".join(f"t{n + 1} = () tuple(t{n}, t{n})\n" for n in range(60))
            ),
            "nests over",
        ),
        ("just\nwords\n", "holds no IR. Give a TorchScript"),
    ],
    ids=["too many calls", "recursion", "deep type", "deep regions", "doubling tuples", "no IR"],
)
def test_refusals(text, message):
    with pytest.raises(CochangeError, match=message):
        pm.read_graph(text)


def test_counts_beyond_64_bits_are_unknown():
    size = 2**31
    text = hlo(
        f"x = f32[{size},{size}] parameter(0)\n"
        + "".join(f"y{n} = f32[{size},{size}] negate(x)\n" for n in range(5))
    )
    assert total(text, "bytes") is None
    assert pm.cost_graph(text, by="total")["flops"].isna().all()


@given(st.data())
def test_damaged_text_gives_a_table_or_a_clear_error(samples, data):
    name = data.draw(st.sampled_from(sorted(path.name for path in samples.glob("*_mlp*"))))
    tokens = re.findall(r"\w+|\W", (samples / name).read_text())
    for _ in range(3):
        tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(
            st.sampled_from(["", "(", "}", "?", "-1", "\n"])
        )
    try:
        table = pm.cost_graph("".join(tokens))
    except CochangeError as error:
        assert "holds no" in str(error)
    else:
        assert (table["flops"].dropna().to_numpy(np.int64) >= 0).all()
