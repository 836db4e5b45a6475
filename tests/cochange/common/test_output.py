import csv
import io
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import synthetic_history

import cochange as cc
from cochange.analysis.coupling.graph import write_graph
from cochange.common import tables
from cochange.common.leftovers import remove_leftovers
from cochange.common.output import atomic_file, atomic_folder, write_text
from cochange.common.tables import render_table


def visible_files(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name[0] != "."}


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_a_full_disk_under_stdout_is_an_error(tmp_path, unbuffered):
    resource = pytest.importorskip("resource")
    with open(tmp_path / "out", "w") as out:
        done = subprocess.run(
            [sys.executable, "-m", "cochange", "hotspots", "example:flexflow", "--top", "20"],
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 2
    assert done.stderr.endswith("error: Cannot write all of the output: File too large.\n")


@given(st.lists(st.text('a\r\n\t,"').map("x{}".format), min_size=1), st.sampled_from(",\t"))
def test_any_text_survives_csv_and_tsv(paths, delimiter):
    text = render_table(pd.DataFrame({"path": paths, "n": 1}), "csv" if delimiter == "," else "tsv")
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    assert rows == [["path", "n"], *([path, "1"] for path in paths)]
    assert text.startswith(f"path{delimiter}n\n")


@pytest.mark.parametrize("format", ["table", "csv", "tsv", "json", "markdown"])
def test_a_long_table_of_categories_reads_the_same_in_pieces(monkeypatch, format):
    table = pd.DataFrame({"name": ["a", None, "b", "c", "=1+longest"], "n": [1, 2, 3, 4, 50_000]})
    whole = render_table(table, format)
    assert ("'=1" in whole) == (format == "csv")
    monkeypatch.setattr(tables, "ROWS_AT_A_TIME", 2)
    pieces = list(tables.table_in_pieces(table.astype({"name": "category"}), format))
    assert len(pieces) >= 3 and "".join(pieces) == whole


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_characters_that_xml_cannot_hold_are_spelled_out(tmp_path, suffix):
    history = synthetic_history([["a\uffff.py", "b\ufffe.py"]] * 3)
    write_graph(cc.coupling_graph(cc.pairs(history)), tmp_path / f"graph.{suffix}")
    graph = getattr(nx, f"read_{suffix}")(tmp_path / f"graph.{suffix}")
    assert set(graph) == {r"a\uffff.py", r"b\ufffe.py"}


def test_runs_into_one_folder_leave_the_whole_output_of_one(tmp_path):
    writers = ["a", "b", "c", "d"]
    all_written = Barrier(len(writers))

    def output_of(writer):
        return dict.fromkeys([writer, *map(str, range(40))], writer)

    def write(writer):
        with atomic_folder(tmp_path / "out") as staging:
            for name, text in output_of(writer).items():
                (staging / name).write_text(text)
            all_written.wait(30)

    for _ in ("a new folder", "an earlier output"):
        with ThreadPoolExecutor(len(writers)) as threads:
            list(threads.map(write, writers))
        assert visible_files(tmp_path / "out") in map(output_of, writers)


def test_what_a_killed_run_left_is_removed_by_the_next(tmp_path):
    script = """
import os
from cochange.common.output import atomic_file, atomic_folder
with atomic_file("table.csv"), atomic_folder("out") as staging:
    (staging / "index.html").touch()
    os._exit(9)
"""
    root = os.path.dirname(os.path.dirname(cc.__file__))
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": root}
    )
    assert len(list(tmp_path.rglob("*.partial*"))) == 2
    write_text(tmp_path / "table.csv", "whole")
    with atomic_folder(tmp_path / "out") as staging:
        (staging / "index.html").touch()
    assert not list(tmp_path.rglob("*.partial*"))


def test_only_abandoned_files_of_ours_are_removed(tmp_path):
    old, recent = ".00000000-1-0123456789ab.partial", ".00000000-1-ba9876543210.partial"
    for name in (old, recent, "download.partial"):
        (tmp_path / name).touch()
    last_month = time.time() - 30 * 24 * 3600
    for name in (old, "download.partial"):
        os.utime(tmp_path / name, (last_month, last_month))
    with atomic_file(tmp_path / "table.csv") as being_written:
        remove_leftovers(tmp_path)
        assert set(os.listdir(tmp_path)) == {recent, "download.partial", being_written.name}
