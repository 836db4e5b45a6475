"""The syntax of each format, in small synthetic graphs whose costs can be checked by eye."""

import json
import re

import pytest
from small_graphs import hlo, said, total

import perfmodel as pm


def test_subgraphs_of_the_fuser_are_inlined():
    text = """graph(%x : Tensor):
      %t : Float(8, strides=[1], device=cpu), %ok : bool = prim::TypeCheck[types=[Float(8, \
strides=[1])]](%x)
      %y : Tensor = prim::If(%ok)
        block0():
          %a : Float(8) = prim::TensorExprGroup_0(%t)
          -> (%a)
        block1():
          %f : Function = prim::Constant[name="fallback_function", fallback=1]()
          %b : Tensor = prim::CallFunction(%f, %x)
          -> (%b)
      return (%y)
    with prim::TensorExprGroup_0 = graph(%x : Float(8)):
      %s : Float(8) = aten::sin(%x)
      %c : Float(8) = aten::cos(%s)
      return (%c)
    """
    assert (total(text, "flops"), total(text, "bytes"), total(text, "fused_bytes")) == (16, 128, 64)


def test_products_inside_library_calls():
    numbers = {"lhs_contracting_dimensions": ["2"], "rhs_contracting_dimensions": ["2"]}
    numbers |= {"lhs_batch_dimensions": ["0"], "rhs_batch_dimensions": ["0"]}
    config = json.dumps({"gemm_backend_config": {"dot_dimension_numbers": numbers}})
    for spelled in (config, json.dumps(config)):
        text = hlo(
            "%a = bf16[3,4,5]{2,1,0:T(8,128)} parameter(0)\n%b = bf16[3,6,5]{2,1,0} parameter(1)\n"
            "ROOT %add.1 = (bf16[3,4,6]{2,1,0}, s8[4096]{0}) "
            "custom-call(bf16[3,4,5]{2,1,0} %a, %b),\n"
            f'  custom_call_target="__cublas$gemm", backend_config={spelled}'
        )
        assert (total(text), total(text, "bytes")) == (2 * 3 * 4 * 5 * 6, 2 * (60 + 90 + 72))


@pytest.mark.parametrize(
    ("target", "result", "operands"),
    [("Forward", 2, "0, p1"), ("BackwardInput", 0, "2, p1"), ("BackwardFilter", 1, "0, p2")],
)
def test_cudnn_convolutions_cost_the_same_in_each_direction(target, result, operands):
    types = ["f32[2,3,8,8]", "f32[5,3,3,3]", "f32[2,5,6,6]"]
    text = hlo(
        "".join(f"p{n} = {kind} parameter({n})\n" for n, kind in enumerate(types))
        + f"y = ({types[result]}, u8[0]) custom-call(p{operands}), window={{size=3x3}}, "
        + "dim_labels=bf01_oi01->bf01, "
        + f'custom_call_target="__cudnn$conv{target}"'
    )
    assert total(text) == 2 * (2 * 5 * 6 * 6) * 27


def test_generic_syntax_over_several_lines():
    text = """func.func @main(%a: tensor<2x3x4xf32>, %b: tensor<2x4x5xf32>, %z: tensor<f32>) -> \
tensor<2x3xf32> {
      %c = stablehlo.constant dense<[
        [1.0, 2.0]
      ]> : tensor<1x2xf32>
      %0 = "stablehlo.dot_general"(%a, %b) {
        dot_dimension_numbers = #stablehlo.dot<
          lhs_batching_dimensions = [0],
          rhs_batching_dimensions = [0],
          lhs_contracting_dimensions = [2],
          rhs_contracting_dimensions = [1]
        >
      } : (tensor<2x3x4xf32>, tensor<2x4x5xf32>) -> tensor<2x3x5xf32>
      %1 = "mhlo.reduce"(%0, %z) ({
      ^bb0(%x: tensor<f32>, %y: tensor<f32>):
        %2 = "mhlo.add"(%x, %y) : (tensor<f32>, tensor<f32>) -> tensor<f32>
        "mhlo.return"(%2) : (tensor<f32>) -> ()
      }) {dimensions = dense<2> : tensor<1xi64>} : (tensor<2x3x5xf32>, tensor<f32>) -> \
tensor<2x3xf32>
      func.return %1 : tensor<2x3xf32>
    }"""
    assert pm.cost_graph(text)["flops"].tolist() == [240, 30]
    assert pm.read_graph(text).whole


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (
            "graph(%x : Float(4)):\n%y : Float(4) = aten::invented(%x)\nreturn (%y)",
            "aten::invented",
        ),
        ("graph(%x : Float(4)):\n%y : Float(4) = mine::relu(%x)\nreturn (%y)", "mine::relu"),
        (
            "graph(%m : __torch__.M):\n"
            '%y : Tensor = prim::CallMethod[name="forward"](%m)\nreturn (%y)',
            "CallMethod",
        ),
        (
            hlo('x = f32[4] parameter(0)\ny = f32[4] custom-call(x), custom_call_target="mine"'),
            "custom-call mine",
        ),
        (hlo("x = f32[4] parameter(0)\ny = f32[4] fusion(x), calls=absent"), "absent"),
        (
            "func.func @f(%x: tensor<4xf32>) {\n"
            "%0 = tosa.abs %x : tensor<4xf32>\nreturn %0 : tensor<4xf32>\n}",
            "tosa.abs",
        ),
    ],
)
def test_unknown_operators_are_listed_and_never_free(text, name):
    assert [
        total(text, column) for column in ("matrix_flops", "flops", "bytes", "fused_bytes")
    ] == [None] * 4
    assert name in said(text)
    assert pm.cost_graph(text, by="total")["flops"].isna().all()


def test_fusion_never_joins_across_a_product():
    text = hlo(
        "x = f32[4,4] parameter(0)\na = f32[4,4] sine(x)\n"
        "b = f32[4,4] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n"
        "c = f32[4,4] add(a, b)\nd = f32[4,4] multiply(c, a)"
    )
    table = pm.cost_graph(text)
    assert table["kernel"].tolist() == [1, 2, 3, 3]
    assert (table["fused_bytes"] // 64).tolist() == [2, 2, 2, 1]


def test_several_graphs_are_never_added_up():
    text = "".join(hlo(f"x = f32[{n}] parameter(0)\ny = f32[{n}] negate(x)") for n in (3, 5))
    assert (total(text, "flops"), total(text, "flops", entry=2)) == (3, 5)
    assert "first whole graph of 2" in said(text)


def test_an_unreadable_line_is_shown_and_ends_the_total(samples):
    text = re.sub(r"(dot\(x\.1), .*", r"\1Epoch 3", (samples / "jax_mlp.unopt.hlo").read_text())
    assert "1 line that could not be read" in said(text) and "Epoch 3" in said(text)
    assert pm.cost_graph(text, by="total").empty
