"""Small synthetic graphs whose costs can be checked by eye."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from cochange.common.errors import CochangeError, notes_of


def hlo(body, before=""):
    return f"HloModule m\n{before}\nENTRY main {{\n{body}\n}}\n"


def total(text, column="matrix_flops", **options):
    count = pm.cost_graph(pm.read_graph(text, **options))[column]
    return None if count.hasnans else count.sum()


def said(text, **options):
    return " ".join(notes_of(pm.cost_graph(pm.read_graph(text, **options))))


def while_loop(start, stop, step, direction):
    return hlo(
        f"x = f32[4,4] parameter(0)\ni = s32[] constant({start})\nn = s32[] constant({stop})\n"
        "t = (s32[], s32[], /*index=2*/f32[4,4]) tuple(i, n, x)\n"
        "ROOT w = (s32[], s32[], f32[4,4]) while(t), condition=test, body=step",
        f"""test {{
          t = (s32[], s32[], f32[4,4]) parameter(0)
          i = s32[] get-tuple-element(t), index=0
          n = s32[] get-tuple-element(t), index=1
          ROOT c = pred[] compare(i, n), direction={direction}
        }}
        step {{
          t = (s32[], s32[], f32[4,4]) parameter(0)
          i = s32[] get-tuple-element(t), index=0
          n = s32[] get-tuple-element(t), index=1
          x = f32[4,4] get-tuple-element(t), index=2
          by = s32[] constant({step})
          j = s32[] add(i, by)
          y = f32[4,4] dot(x, x), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
          ROOT r = (s32[], s32[], f32[4,4]) tuple(j, n, y)
        }}""",
    )


@given(
    st.integers(-9, 9),
    st.integers(-9, 9),
    st.integers(-3, 3),
    st.sampled_from(["LT", "LE", "GT", "GE", "NE", "EQ"]),
)
def test_trip_counts_match_running_the_loop(start, stop, step, direction):
    counter, trips = start, 0
    while getattr(counter, f"__{direction.lower()}__")(stop) and trips < 100:
        counter, trips = counter + step, trips + 1
    assert total(while_loop(start, stop, step, direction)) == (
        None if trips == 100 else 128 * trips
    )


def test_a_loop_that_depends_on_data_is_unknown_until_given():
    text = while_loop(0, 5, 1, "LT").replace("n = s32[] constant(5)", "n = s32[] parameter(1)")
    assert total(text) is None and "--trips" in said(text)
    assert total(text, trips=7) == 7 * 128


SCRIPTED = """graph(%x.1 : Tensor, %w.1 : Tensor, %n.1 : int):
  %yes : bool = prim::Constant[value=1]()
  %zero : int = prim::Constant[value=0]()
  %three : int = prim::Constant[value=3]()
  %y : Tensor = prim::Loop(%three, %yes, %x.1)
    block0(%i : int, %a : Tensor):
      %b : Tensor = prim::Loop(%n.1, %yes, %a)
        block0(%j : int, %c : Tensor):
          %d : Tensor = aten::matmul(%c, %w.1) # C:\\my models\\net.py:12:4
          -> (%yes, %d)
      -> (%yes, %b)
  return (%y)
"""


def test_a_scripted_graph_is_costed_from_the_given_shapes():
    assert total(SCRIPTED) is None
    graph = pm.read_graph(SCRIPTED, dims={"x": (2, 8), "w": "8x8:f16", "n": 5})
    row = pm.cost_graph(graph).iloc[0]
    assert (row["runs"], row["matrix_flops"], row["bytes"]) == (15, 15 * 256, 15 * (64 + 128 + 64))
    assert (row["source_file"], row["source_line"]) == ("C:\\my models\\net.py", 12)


def test_shapes_that_grow_in_a_loop_are_unknown():
    growing = (
        "%l : Tensor[] = prim::ListConstruct(%c, %c)\n"
        "%e : Tensor = aten::cat(%l, %zero)\n"
        "%d : Tensor = aten::matmul(%e"
    )
    text = SCRIPTED.replace("%d : Tensor = aten::matmul(%c", growing)
    assert total(text, dims={"x": (2, 8), "w": (8, 8), "n": 5}) is None


BRANCH = """graph(%x : Float(4, 4), %flag : bool):
  %y : Tensor = prim::If(%flag)
    block0():
      %a : Tensor = aten::mm(%x, %x)
      -> (%a)
    block1():
      -> (%x)
  %z : Tensor = aten::relu(%y)
  return (%z)
"""


def test_a_branch_is_taken_only_if_its_condition_is_known():
    assert [total(BRANCH, dims=dims) for dims in (None, {"flag": 1}, {"flag": 0})] == [None, 128, 0]
    assert pm.cost_graph(BRANCH)["flops"].iloc[-1] == 16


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


def convolution(stride, size):
    return f"""graph(%self : __torch__.Net, %x : Float(1, 3, 16, 16)):
      %weight : Tensor = prim::GetAttr[name="weight"](%self)
      %none : NoneType = prim::Constant()
      %one : int[] = prim::Constant[value=[1, 1]]()
      %stride : int[] = prim::Constant[value=[{stride}, {stride}]]()
      %groups : int = prim::Constant[value=1]()
      %y : Float(1, 8, {size}, {size}) = aten::conv2d(%x, %weight, %none, %stride, %one, %one, \
%groups)
      return (%y)
    """


def test_a_traced_convolutions_window_is_inferred_but_never_guessed():
    assert total(convolution(1, 16)) == 2 * 8 * 16 * 16 * 3 * 9
    assert total(convolution(2, 8)) is None  # windows of 3 and of 4 both give 8
    assert "weight float32[8x3x?x?]" in said(convolution(2, 8))
    assert total(convolution(2, 8), dims={"weight": (8, 3, 4, 4)}) == 2 * 8 * 8 * 8 * 3 * 16


DYNAMIC = """func.func @main(%arg0: !torch.vtensor<[?,?,16],f32>, %w: !torch.vtensor<[16,4],f32>)
    -> !torch.vtensor<[?,4],f32> {
  %s0 = torch.symbolic_int "s0" {min_val = 2, max_val = 99} : !torch.int
  %s1 = torch.symbolic_int "s1" {min_val = 2, max_val = 99} : !torch.int
  torch.bind_symbolic_shape %arg0, [%s0, %s1], affine_map<()[s0, s1] -> (s0, s1, 16)> : \
!torch.vtensor<[?,?,16],f32>
  %int-1 = torch.constant.int -1
  %int16 = torch.constant.int 16
  %0 = torch.prim.ListConstruct %int-1, %int16 : (!torch.int, !torch.int) -> !torch.list<int>
  %1 = torch.aten.view %arg0, %0 : !torch.vtensor<[?,?,16],f32>, !torch.list<int> -> \
!torch.vtensor<[?,16],f32>
  // %9 = torch.aten.mm %1, %w : !torch.vtensor<[?,16],f32>, !torch.vtensor<[16,4],f32> -> \
!torch.vtensor<[?,4],f32>
  %2 = torch.aten.mm %1, %w : !torch.vtensor<[?,16],f32>, !torch.vtensor<[16,4],f32>
    -> !torch.vtensor<[?,4],f32> loc(#loc2)
  return %2 : !torch.vtensor<[?,4],f32>
}
#loc1 = loc("http://host/net.py":7:3)
#loc2 = loc(callsite("forward"(#loc1) at "main.py":99:0))
"""


@pytest.mark.parametrize(
    ("dims", "rows"),
    [(3, 9), ({"s0": 2, "s1": 5}, 10), ({"arg0": "2x7x16"}, 14), ({"s0": 2, "?": 6}, 12)],
)
def test_dynamic_dimensions_follow_through_the_graph(dims, rows):
    assert total(DYNAMIC, dims=dims) == 2 * rows * 16 * 4


def test_dynamic_dimensions_are_unknown_until_given():
    assert total(DYNAMIC) is None and total(DYNAMIC, dims={"s0": 2}) is None
    assert pm.cost_graph(DYNAMIC).iloc[-1][["source_file", "source_line"]].tolist() == [
        "http://host/net.py",
        7,
    ]
    bounded = hlo("x = f32[<=8,4] parameter(0)\nROOT y = f32[<=8,4] negate(x)")
    assert (total(bounded, "flops"), total(bounded, "flops", dims=3)) == (32, 12)
    assert "<=N" in said(bounded)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dims": {"batch": 2}}, "no input or symbol 'batch'"),
        ({"dims": {"arg0": (2, 3, 4)}}, "cannot be 2x3x4"),
        ({"dims": {"arg0": "2xx"}}, "Cannot read"),
        ({"dims": -1}, "Cannot read"),
        ({"dims": 2.5}, "Cannot read"),
        ({"trips": -1}, "trips"),
        ({"entry": "other"}, "no graph 'other'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(CochangeError, match=message):
        pm.read_graph(DYNAMIC, **options)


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


def test_loops_and_branches_of_the_torch_dialect():
    tensor = "!torch.vtensor<[4,4],f32>"
    text = f"""func.func @main(%x: {tensor}, %flag: !torch.bool) -> {tensor} {{
      %true = torch.constant.bool true
      %int5 = torch.constant.int 5
      %0 = torch.prim.Loop %int5, %true, init(%x) {{
      ^bb0(%i: !torch.int, %y: {tensor}):
        %1 = torch.prim.If %flag -> ({tensor}) {{
          %2 = torch.aten.mm %y, %y : {tensor}, {tensor} -> {tensor}
          torch.prim.If.yield %2 : {tensor}
        }} else {{
          torch.prim.If.yield %y : {tensor}
        }}
        torch.prim.Loop.condition %true, iter(%1 : {tensor})
      }} : (!torch.int, !torch.bool, {tensor}) -> {tensor}
      return %0 : {tensor}
    }}"""
    assert [total(text, dims=dims) for dims in (None, {"flag": 1}, {"flag": 0})] == [
        None,
        5 * 128,
        0,
    ]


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
