"""Real IR with known totals, counted apart from the readers."""

import gzip
import html
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import perfmodel as pm
from cochange.common.notes import notes_of

JAX = ["stablehlo.mlir", "unopt.hlo", "opt.hlo"]
MATRIX_FLOPS = {
    **dict.fromkeys(
        ["torchscript_mlp.txt", "torchscript_mlp_typed.txt", "torch_mlp.mlir"], 67_108_864
    ),
    **dict.fromkeys(
        ["torchscript_attention.txt", "torchscript_attention_typed.txt", "torch_attention.mlir"],
        41_943_040,
    ),
    **{f"jax_mlp.{form}": 16_777_216 for form in JAX},
    **{f"jax_scan.{form}": 10_485_760 for form in JAX},
    **{f"jax_elementwise.{form}": 0 for form in JAX},
}


@pytest.mark.parametrize(("name", "expected"), MATRIX_FLOPS.items())
def test_matrix_flops_are_exact_and_nothing_is_unknown(samples, name, expected):
    table = pm.cost_graph(pm.read_graph(samples / name))
    assert table["matrix_flops"].sum() == expected
    assert table[["matrix_flops", "flops", "bytes", "fused_bytes"]].notna().all(axis=None)
    assert 0 < table["fused_bytes"].sum() <= table["bytes"].sum()


@pytest.mark.parametrize("model", ["mlp", "attention"])
def test_untyped_weights_cost_what_typed_ones_do(samples, model):
    untyped, typed = (
        pm.cost_graph(samples / f"torchscript_{model}{end}.txt") for end in ("", "_typed")
    )
    pd.testing.assert_frame_equal(untyped.drop(columns="name"), typed.drop(columns="name"))


def test_bytes_of_the_mlp_by_hand(samples):
    table = pm.cost_graph(samples / "torchscript_mlp.txt")
    narrow, wide, weight = 256 * 128, 256 * 512, 128 * 512
    assert (table["bytes"] // 4).tolist() == [
        narrow + weight + 512 + wide,
        2 * wide,
        wide + weight + 128 + narrow,
    ]
    assert table["flops"].tolist() == [2 * 256 * weight + wide, wide, 2 * 256 * weight + narrow]


@pytest.mark.parametrize("form", JAX[:2])
def test_a_fused_elementwise_graph_moves_only_its_inputs_and_output(samples, form):
    table = pm.cost_graph(samples / f"jax_elementwise.{form}")
    assert table["flops"].sum() == 7 * 256 * 1024 + 2 * 1024
    assert table["fused_bytes"].sum() == 4 * (2 * 256 * 1024 + 1024)
    assert table["kernel"].nunique() == 1


def test_optimised_hlo_keeps_the_compilers_kernels_and_stack_frames(samples):
    assert pm.cost_graph(samples / "jax_elementwise.opt.hlo")["kernel"].nunique() == 2
    table = pm.cost_graph(samples / "jax_scan.opt.hlo").set_index("operator")
    assert table.loc["dot", ["source_file", "source_line", "runs"]].tolist() == [
        "gen/gen_jax.py",
        7,
        10,
    ]
    assert table.loc["compare", "runs"] == 11


def test_equation_of_state(outside):
    graph = pm.read_graph(outside / "equation-of-state.torchscript.txt")
    table = pm.cost_graph(graph)
    assert (len(table), table["flops"].sum()) == (344, 370_049_524)
    census = {
        "mul": 195,
        "add": 95,
        "sub": 31,
        "div": 8,
        "reciprocal": 6,
        "pow": 5,
        "log": 2,
        "sqrt": 2,
    }
    assert Counter(table["operator"].str.removeprefix("aten::")) == census
    assert table["fused_bytes"].sum() == 8 * (3 * 204 * 204 * 26 + 26)
    result = pm.compile_graph(graph)([5, 0.5, 9], [10, -2, 18], [500, 100, 950])
    np.testing.assert_allclose(
        result, [0.48091449150308563, -0.09415976962380057, 1.8399518366590968], rtol=1e-7
    )


def test_pytorch_xla_dump(outside):
    graph = pm.read_graph(outside / "simple-model.hlo.txt")
    table = pm.cost_graph(graph)
    assert table["source_line"].tolist() == [17, 18, 19, 19]
    assert set(table["source_file"]) == {"test_dynamo.py"}
    assert pm.compile_graph(graph)(0.5, 2.0) == pytest.approx(np.sin(0.5) + np.cos(2.0))


def test_cut_off_fragments_give_what_they_hold(outside, cli):
    graph = pm.read_graph(outside / "torch-mlir-fragments.txt")
    held = graph.contents()
    assert (held["graph"].nunique(), held["whole"].any()) == (4, False)
    assert held.loc[held["role"] == "literal", "shape"].tolist() == [
        "1000",
        "1000x1024",
        "1024",
        "1024x576",
        "576",
        "576",
    ]
    assert pm.cost_graph(graph, by="total").empty
    shown = cli("perfmodel", "cost", outside / "torch-mlir-fragments.txt")
    assert shown.status == 0 and "?x3x?x?" in shown.out and "no total cost exists" in shown.err


def test_examples_by_hand():
    tokens = 4 * 256
    block = 2 * tokens * 512 * (1536 + 512 + 3 * 1408) + 4 * tokens * 256 * 512
    assert pm.cost_graph("example:transformer")["matrix_flops"].sum() == block
    table = pm.cost_graph(pm.read_graph("example:recurrent", dims=8))
    assert table["matrix_flops"].sum() == 50 * 2 * 8 * (256 + 512) * 1024
    assert table["fused_bytes"].notna().all()
    assert set(table["source_file"].dropna()) == {"data/remake_graphs.py"}


def each_line(change):
    return lambda text: "\n".join(
        change(number, line) for number, line in enumerate(text.split("\n"), 1)
    ).encode()


SAVED = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "crlf and bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "colours": each_line(lambda _, line: f"\x1b[32m{line}\x1b[0m"),
    "ci": each_line(lambda _, line: f"2024-05-01T10:00:00.1234567Z {line}"),
    "docker": each_line(lambda _, line: f"train-1  | {line}"),
    "jit log": each_line(lambda _, line: f"[DUMP graph_executor.cpp:683] {line}"),
    "glog": each_line(lambda _, line: f"I0501 10:00:00.123456  4242 dump.cc:12] {line}"),
    "other output": each_line(
        lambda _, line: f"{line}\nEpoch 3: loss = 0.25, 12% done (warming up)"
    ),
    "blank lines": each_line(lambda _, line: f"{line}  \n"),
    "no indentation": each_line(lambda _, line: line.strip()),
    "line numbers": each_line(lambda number, line: f"{number:6}\t{line}"),
    "listing": each_line(lambda _, line: f"| {line} | |"),
    "markdown": lambda text: f"Here is my graph:\n\n```mlir\n{text}\n```\nThanks!".encode(),
    "web page": lambda text: (
        f"<pre><code>{html.escape(text).replace('  ', ' &nbsp;')}</code></pre>".encode()
    ),
    "repr": lambda text: repr(text).encode(),
    "json": lambda text: json.dumps(text).encode(),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize(
    "name",
    ["torchscript_attention.txt", "jax_scan.opt.hlo", "jax_scan.stablehlo.mlir", "torch_mlp.mlir"],
)
def test_a_file_as_people_save_it_reads_the_same(samples, tmp_path, name, how):
    (tmp_path / "saved").write_bytes(SAVED[how]((samples / name).read_text()))
    saved, clean = pm.cost_graph(tmp_path / "saved"), pm.cost_graph(samples / name)
    pd.testing.assert_frame_equal(saved, clean)
    assert notes_of(saved) == notes_of(clean)


@pytest.mark.parametrize(
    "name",
    ["torchscript_mlp.txt", "jax_mlp.opt.hlo", "jax_scan.unopt.hlo", "jax_mlp.stablehlo.mlir"],
)
def test_a_cut_off_file_never_gives_a_smaller_total(samples, name):
    text = (samples / name).read_text()
    full = pm.cost_graph(text)["flops"].sum()
    cut_off = 0
    for end in range(text.index("\n", 150) + 1, len(text), len(text) // 40):
        graph = pm.read_graph(text[:end])
        if graph.whole:
            flops = pm.cost_graph(graph)["flops"]
            assert flops.hasnans or flops.sum() == full
        else:
            cut_off += 1
            assert "cut off" in " ".join(graph.notes) or "no total" in " ".join(graph.notes)
    assert cut_off > 20


@pytest.mark.parametrize("name", ["jax_mlp.opt.hlo", "torch_mlp.mlir", "torchscript_mlp.txt"])
def test_a_dropped_or_doubled_line_never_changes_the_total_silently(samples, name):
    lines = (samples / name).read_text().splitlines()
    expected = pm.cost_graph(samples / name)["matrix_flops"].sum()
    for position, line in enumerate(lines):
        if " = " not in line:
            continue
        for copies in ([], [line, line]):
            text = "\n".join(lines[:position] + copies + lines[position + 1 :])
            graph = pm.read_graph(text)
            assert not graph.whole or pm.cost_graph(graph)["matrix_flops"].sum() == expected
            assert graph.whole or graph.notes
