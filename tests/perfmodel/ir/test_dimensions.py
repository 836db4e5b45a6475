"""Sizes that a graph leaves open: inferred, given by the user, or unknown."""

import pytest
from small_graphs import hlo, said, total

import perfmodel as pm
from cochange.common.errors import CochangeError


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
