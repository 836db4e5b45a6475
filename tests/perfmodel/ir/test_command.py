"""The cost command, predictions and the fusion plot."""

import json
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

import perfmodel as pm
from cochange.common.errors import CochangeError, CochangeWarning
from cochange.common.notes import notes_of

SYNTHETIC = SimpleNamespace(
    label="a synthetic machine",
    peak_flops={"float32": 1e11}.get,
    bandwidth=lambda: 1e10,
    overhead=lambda: 1e-6,
)


def test_rows_go_to_stdout_and_totals_to_stderr(cli, samples):
    shown = cli("perfmodel", "cost", samples / "torchscript_mlp.txt", "--format", "json")
    rows = json.loads(shown.out)
    assert [(row["operator"], row["matrix_flops"], row["source_line"]) for row in rows] == [
        ("aten::linear", 33_554_432, 134),
        ("aten::gelu", 0, 6),
        ("aten::linear", 33_554_432, 134),
    ]
    assert "aten::linear 2, aten::gelu 1" in shown.err and "67,108,864 matrix FLOPs" in shown.err


def test_options(cli):
    arguments = [
        "cost",
        "example:recurrent",
        "--by",
        "total",
        "--machine",
        "example:reference",
        "--format",
        "json",
    ]
    (unknown,), (known,) = (
        json.loads(cli("perfmodel", *arguments, *dim).out)
        for dim in ([], ["--dim", "arg0=50x8x256"])
    )
    assert (unknown["matrix_flops"], unknown["seconds"], unknown["bound"]) == (None, None, None)
    assert known["matrix_flops"] == 629_145_600 and 0 < known["fused_seconds"] < known["seconds"]


@pytest.mark.parametrize(
    "arguments", [["absent.hlo"], ["example:absent"], ["example:recurrent", "--dim", "x"], ["."]]
)
def test_bad_input_is_one_message(cli, arguments):
    shown = cli("perfmodel", "cost", *arguments)
    assert (shown.status, shown.out, shown.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("by", ["operator", "kind", "line", "kernel", "total"])
def test_every_grouping_keeps_the_totals(samples, by):
    rows, groups = (
        pm.cost_graph(samples / "torch_attention.mlir", machine=SYNTHETIC, by=key)
        for key in (None, by)
    )
    assert groups["operators"].sum() == len(rows)
    for column in ("flops", "bytes", "fused_bytes", "seconds", "fused_seconds"):
        assert groups[column].sum() == pytest.approx(rows[column].sum(), rel=1e-12)


@pytest.mark.parametrize("by", [None, "operator", "total"])
def test_a_graph_without_operators_has_the_same_columns(samples, by):
    empty = pm.cost_graph("graph(%x : Float(2)):\nreturn (%x)", machine=SYNTHETIC, by=by)
    assert list(empty) == list(pm.cost_graph(samples / "torch_mlp.mlir", machine=SYNTHETIC, by=by))
    assert empty["flops"].sum() == 0


def test_predictions_by_hand(samples):
    table = pm.cost_graph(samples / "jax_mlp.stablehlo.mlir", machine=SYNTHETIC).query(
        "kind != 'view'"
    )
    product, wide = 1e-6 + 2 * 64 * 128 * 512 / 1e11, 4 * 64 * 512
    assert table["bound"].tolist() == ["compute", "memory", "memory", "compute"]
    assert table["seconds"].tolist() == pytest.approx(
        [product, 1e-6 + (2 * wide + 2048) / 1e10, 1e-6 + 2 * wide / 1e10, product]
    )
    assert table["fused_seconds"].sum() == pytest.approx(
        2 * product + 1e-6 + (2 * wide + 2048) / 1e10
    )


def test_a_product_in_a_type_without_a_peak_has_no_time(samples):
    table = pm.cost_graph(
        (samples / "jax_mlp.unopt.hlo").read_text().replace("f32", "bf16"), machine=SYNTHETIC
    )
    assert table["seconds"].isna().tolist() == (table["kind"] == "matmul").tolist()
    assert "no peak for bfloat16" in " ".join(notes_of(table))


def test_names_stay_text_in_a_notebook():
    graph = pm.read_graph(
        'func.func @"<img src=x>"(%x: tensor<2xf32>) {\nreturn %x : tensor<2xf32>\n}'
    )
    assert "&lt;img" in graph._repr_html_() and "<img" not in graph._repr_html_()


def test_the_plot_puts_each_point_at_its_intensity_and_speed(samples):
    path = samples / "jax_elementwise.stablehlo.mlir"
    ax = pm.plot.fusion(path, "example:reference", measured={"unfused": 2e-3, "fused": 5e-4})
    points = {
        line.get_label(): line.get_xydata()[0].tolist()
        for line in ax.lines
        if "measured" in line.get_label()
    }
    flops = 7 * 256 * 1024 + 2 * 1024
    unfused, fused = points.values()
    assert unfused == pytest.approx([flops / pm.cost_graph(path)["bytes"].sum(), flops / 2e6])
    assert fused == pytest.approx([flops / (4 * 513 * 1024), flops / 5e5])
    live = pm.plot.fusion(path, "example:reference")
    assert sum("measured" in line.get_label() for line in live.lines) == 2
    with pytest.warns(CochangeWarning, match="Only predictions"):
        pm.plot.fusion("example:transformer", "example:reference")
    with pytest.raises(CochangeError, match="dims="):
        pm.plot.fusion("example:recurrent", "example:reference")
    plt.close("all")
