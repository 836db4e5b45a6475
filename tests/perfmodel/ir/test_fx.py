"""Printed FX graphs. The samples are PyTorch 2.13's, of one small network with attention."""

import numpy as np
import pytest

import perfmodel as pm
from cochange.common.notes import notes_of

# A convolution, the projection to queries, keys and values, two products of attention, the head.
MATRIX_FLOPS = 2 * 2 * (16 * 16 * 48 + 16 * 16 * 48 + 2 * 16**3 + 16 * 10)
INPUT = {"x": (2, 3, 16, 16)}
WEIGHTS = {
    "p_conv_weight": (16, 3, 4, 4),
    "p_qkv_weight": (48, 16),
    "p_qkv_bias": (48,),
    "p_head_weight": (10, 16),
    **dict.fromkeys(["p_conv_bias", "p_norm_weight", "p_norm_bias"], (16,)),
}


def totals(source, **options):
    table = pm.cost_graph(pm.read_graph(source, **options), by="total")
    return table[["matrix_flops", "flops", "bytes", "fused_bytes"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "dims"),
    [
        ("export_net_dynamic", 2),
        ("export_net_dynamic", {"s77": 2}),
        ("export_net_dynamic", INPUT),
        ("export_net_listing", INPUT | WEIGHTS),
        ("fx_net", INPUT),
        ("dynamo_net", None),
    ],
)
def test_every_way_of_printing_costs_the_same(samples, name, dims):
    expected = totals(samples / "export_net.txt")
    assert expected[0][0] == MATRIX_FLOPS
    assert totals(samples / f"{name}.txt", dims=dims) == expected


def test_source_lines_and_logger_prefixes(samples):
    lines = (samples / "export_net.txt").read_text().splitlines()
    prefix = "V0101 10:00:00.123000 77 torch/_dynamo/output_graph.py:1983] [0/0] [__graph_code] "
    table = pm.cost_graph("\n".join(prefix + line for line in lines))
    products = table[table["operator"] == "aten.matmul.default"]
    assert products[["source_file", "source_line"]].to_numpy().tolist() == [["model.py", 13]] * 2


def test_wrapped_blocks_are_inlined_and_a_branch_is_unknown(samples):
    table = pm.cost_graph(samples / "export_branches.txt")
    assert table[table["kind"] == "matmul"]["flops"].fillna(-1).tolist() == [128, 128, -1]


def test_what_is_not_shown_is_unknown(samples):
    dynamic = pm.cost_graph(samples / "export_net_dynamic.txt", by="total")
    assert dynamic["matrix_flops"].isna().all()
    code = (samples / "fx_net.txt").read_text().partition("\n)\n")[2]
    table = pm.cost_graph(pm.read_graph(code, dims=INPUT))
    assert table["kind"].tolist().count("unknown") == 4
    assert "calls modules whose operators it does not show" in " ".join(notes_of(table))


def test_damage_leaves_no_total(samples):
    text = (samples / "export_net.txt").read_text()
    line = next(line for line in text.splitlines(keepends=True) if " matmul: " in line)
    for damaged in (line * 2, "", line[:60] + "\n"):
        assert totals(text.replace(line, damaged)) == []
    assert totals(text.partition(line)[0]) == []


def test_the_text_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    text = f"""def forward(self, x: "f32[open({str(marker)!r}, 'w')]"):
        y: "f32[9**9**9]" = open({str(marker)!r}, 'w');  x = None
        return (y,)"""
    assert pm.cost_graph(text)["kind"].tolist() == ["unknown"]
    assert not marker.exists()


def test_an_elementwise_graph_compiles():
    text = """def forward(self, x: "f32[4]"):
        sin: "f32[4]" = torch.ops.aten.sin.default(x)
        add: "f32[4]" = torch.ops.aten.add.Tensor(sin, x, alpha = 2);  sin = x = None
        return (add,)"""
    x = np.arange(4, dtype="float32")
    result = pm.compile_graph(pm.read_graph(text)).unfused(x)
    np.testing.assert_allclose(result, np.sin(x) + 2 * x, rtol=1e-6)
