"""Loops and branches, in small synthetic graphs whose costs can be checked by eye."""

from hypothesis import given
from hypothesis import strategies as st
from small_graphs import hlo, said, total

import perfmodel as pm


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
    assert total(text) is None and "the option trips" in said(text)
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
