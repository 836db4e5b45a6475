"""What the readers of every kind of input have in common."""

import gzip
import os
import threading

import pytest

import perfmodel as pm
from cochange import CochangeError
from cochange.common import readers
from cochange.common.sources import data_folder, locate

SAMPLES = {
    "mkl_verbose.log": lambda source: pm.read_calls(source)["seconds"].sum(),
    "onnxruntime_net.json": lambda source: pm.read_calls(source)["seconds"].sum(),
    "jax_mlp.opt.hlo": lambda source: pm.cost_graph(source)["flops"].sum(),
    "profiles/stacks.perf.txt": lambda source: pm.read_profile(source).seconds,
    "profiles/python.prof": lambda source: pm.read_profile(source).seconds,
    "results/pytest_benchmark.json": lambda source: pm.read_results(source)["seconds"].sum(),
    data_folder() / "numpy-bench.results.parquet": lambda source: len(pm.read_results(source)),
}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", SAMPLES, ids=os.path.basename)
def test_a_gzipped_pipe_reads_like_the_file(samples, tmp_path, name):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    content = gzip.compress((samples / name).read_bytes(), 1)
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    assert SAMPLES[name](pipe) == SAMPLES[name](samples / name)


@pytest.mark.parametrize(
    ("read", "formats"),
    [
        (pm.read_calls, "MKL_VERBOSE=1.*PyTorch trace"),
        (pm.read_graph, "HLO.*MLIR"),
        (pm.read_profile, "cProfile.*folded stacks"),
        (pm.read_results, "asv.*Google Benchmark"),
    ],
)
def test_an_unknown_format_is_refused_by_naming_ours(tmp_path, read, formats):
    (tmp_path / "letter.txt").write_text("Dear reader,\nthis is only prose.\n")
    with pytest.raises(CochangeError, match=f"letter.txt.* Give .*{formats}"):
        read(tmp_path / "letter.txt")


def test_pieces_make_up_the_text_and_a_limit_is_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "PIECE_CHARACTERS", 10)
    text = "".join("x" * (number % 9) + "\n" for number in range(200))
    (tmp_path / "lines").write_text(text)
    place = locate(tmp_path / "lines")
    with readers.open_input(place, clean=str.upper) as file:
        pieces = list(file.pieces(80))
    assert "".join(pieces) == text.upper() and all(piece.endswith("\n") for piece in pieces)
    with readers.open_input(place) as file:
        assert file.text(len(text)) == text
    with readers.open_input(place) as file, pytest.raises(CochangeError, match="the limit"):
        file.text(len(text) - 1)


def test_a_plot_of_results_takes_their_source(tmp_path):
    synthetic = tmp_path / "results.csv"
    synthetic.write_text("commit,benchmark,seconds\nabcdef1,sgemm/64,2e-5\nabcdef2,sgemm/64,1e-5\n")
    from_source = pm.plot.gemm_path(synthetic)
    from_table = pm.plot.gemm_path(pm.read_results(synthetic))
    assert from_source.dataLim.bounds == from_table.dataLim.bounds
