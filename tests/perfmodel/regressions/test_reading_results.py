"""The readers of benchmark results. Files written here are synthetic, in each tool's layout."""

import gzip
import json
import math
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cochange as cc
import perfmodel as pm
from perfmodel.quantities import quantity_of
from perfmodel.regressions import reading
from perfmodel.regressions.names import class_of, function_of

A, B = "a1" * 20, "0b" * 20
PARAMETERS = [["1", "2"], ["'x'", "<function f at 0x7f00>"]]


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def seconds_of(results):
    return results.set_index("benchmark")["seconds"].dropna().to_dict()


def notes(results):
    return " ".join(results.attrs["notes"])


def asv_run(commit, date, results, **more):
    about = {"commit_hash": commit, "date": date, "params": {"machine": "m"}, "env_name": "py"}
    return about | {"results": results} | more


@pytest.fixture
def asv(tmp_path):
    """One run in each format. The older commit's file is listed last."""
    folder = tmp_path / "results"
    suite = {"s.track_load": {"unit": "seconds", "code": "def track_load"}, "version": 2}
    write(folder / "benchmarks.json", suite)
    write(folder / "m" / "machine.json", {"machine": "m", "version": 1})
    first = {
        "s.time_plain": 0.5,
        "s.time_broken": None,
        "s.peakmem_plain": 1e9,
        "s.time_grid": {"params": PARAMETERS, "result": [1, 2, None, math.nan]},
    }
    versions = {"s.time_plain": "old"}
    write(folder / "m" / "a1.json", asv_run(A, 1e12, first, version=1, benchmark_version=versions))
    second = {"s.time_plain": [[0.7], [], "new"], "s.track_load": [[3.0]]}
    columns = ["result", "params", "version", "started_at"]
    write(folder / "m" / "0b.json", asv_run(B, 2e12, second, version=2, result_columns=columns))
    return folder


def test_asv_tells_when_a_run_was_made(tmp_path):
    first = asv_run(A, 1e12, {"s.time_a": 1}, version=1, started_at={"s.time_a": 1.5e12})
    columns = ["result", "started_at"]
    second = asv_run(B, 1.1e12, {"s.time_a": [[1], 1.6e12]}, version=2, result_columns=columns)
    files = write(tmp_path / "a.json", first), write(tmp_path / "b.json", second)
    assert pm.read_results(files)["run_started"].dt.year.tolist() == [2017, 2020]


def test_asv_in_both_formats(asv):
    results = pm.read_results(asv)
    assert results[["commit", "benchmark", "seconds", "version"]].dropna().values.tolist() == [
        [A, "s.time_grid(1, 'x')", 1, ""],
        [A, "s.time_grid(1, <function f>)", 2, ""],
        [A, "s.time_plain", 0.5, "old"],
        [B, "s.time_plain", 0.7, "new"],
        [B, "s.track_load", 3, ""],
    ]
    assert set(results["environment"]) == {"m/py"}
    assert results.attrs["benchmark_code"] == {"s.track_load": "def track_load"}
    failed = results["benchmark"][results["failed"]]
    assert failed.tolist() == ["s.time_broken", "s.time_grid(2, 'x')"]
    assert results.loc[0, ["value", "unit"]].tolist() == [1e9, "bytes"]
    assert "2 results that failed" in notes(results) and "1 that were skipped" in notes(results)


def test_damaged_and_foreign_files_are_counted_and_the_rest_is_read(asv):
    (asv / "m" / "cut.json").write_text((asv / "m" / "a1.json").read_text()[:90])
    write(asv / "m" / "odd.json", asv_run(B, 0, {"s.time_plain": 1.0, "s.time_x": "fast"}))
    write(asv / "m" / "later.json", asv_run(B, 0, {}, version=3))
    (asv / "README.md").write_text("Results")
    results = pm.read_results([asv, asv / "m" / "a1.json"])
    assert len(results) == 8
    for fact in ("3 files could not be read", "cut off", "format 3", "1 file held no results"):
        assert fact in notes(results)


def test_the_published_site_of_asv(tmp_path):
    index = {
        "revision_to_hash": {"3": A, "7": B},
        "revision_to_date": {"3": 1e12, "7": 2e12},
        "benchmarks": {"time_a": {"params": [["1", "2"]], "unit": "seconds"}, "time_b": {}},
    }
    write(tmp_path / "index.json", index)
    write(tmp_path / "graphs/summary/time_b.json", [[3, 99]])
    write(tmp_path / "graphs/os-x/machine-m/python-3.11/time_a.json", [[3, [1, None]], [7, [2, 3]]])
    write(tmp_path / "graphs/os-x/machine-m/python-3.12/time_b.json", [[7, 4]])
    assert pm.read_results(tmp_path).iloc[:, :4].values.tolist() == [
        [A, "time_a(1)", "m/python-3.11", 1],
        [B, "time_a(1)", "m/python-3.11", 2],
        [B, "time_a(2)", "m/python-3.11", 3],
        [B, "time_b", "m/python-3.12", 4],
    ]


def test_a_real_file_of_pytest_benchmark(samples):
    path = samples / "results" / "pytest_benchmark.json"
    document = json.loads(path.read_text())
    results = pm.read_results(path)
    medians = {one["fullname"]: one["stats"]["median"] for one in document["benchmarks"]}
    assert seconds_of(results) == medians
    assert set(results["commit"]) == {document["commit_info"]["id"]}


def test_a_real_file_of_google_benchmark(samples, tmp_path):
    document = json.loads((samples / "results" / "google_benchmark.json").read_text())
    rows = {row["name"]: row.get("real_time") for row in document["benchmarks"]}
    expected = {
        "BM_sum/64": rows["BM_sum/64"] * 1e-9,
        "BM_sum/4096": rows["BM_sum/4096"] * 1e-9,
        "BM_fill/repeats:3": rows["BM_fill/repeats:3_median"] * 1e-6,
    }
    results = pm.read_results(samples / "results" / "google_benchmark.json")
    assert seconds_of(results) == pytest.approx(expected)
    assert set(results["commit"]) == {"3f2a9c1d"}
    assert results["benchmark"][results["failed"]].tolist() == ["BM_broken"]

    del document["context"]["commit"]
    document["benchmarks"] = [row for row in document["benchmarks"] if "aggregate_name" in row]
    named = pm.read_results(write(tmp_path / "20240131-abc1234.json", document))
    assert named[["commit", "benchmark"]].values.tolist() == [["abc1234", "BM_fill/repeats:3"]]
    with pytest.raises(cc.CochangeError, match="names no commit"):
        pm.read_results(write(tmp_path / "runs" / "run.json", document))


@pytest.mark.parametrize(
    ("unit", "seconds"),
    [
        ("ns/iter", 4e-9),
        ("ms", 4e-3),
        ("ns/op\t 8 B/op", 4e-9),
        ("ops/sec", 0.25),
        ("iter/sec", 0.25),
        ("ops/ms", 0.25e-3),
        ("MB/s", 0.25e-6),
        ("requests per second", 0.25),
        ("Hz", 0.25),
        ("B/op", None),
        ("Percent", None),
    ],
)
def test_the_units_of_github_action_benchmark(tmp_path, unit, seconds):
    benches = [{"name": "x", "value": 4, "unit": unit}, {"name": "y", "value": 1, "unit": "s"}]
    run = {"commit": {"id": A, "timestamp": "2024-01-31T12:00:00+01:00"}, "benches": benches}
    data = {"lastUpdate": 0, "entries": {"Suite": [run]}}
    (tmp_path / "data.js").write_text(f"window.BENCHMARK_DATA = {json.dumps(data)};\n")
    results = pm.read_results(tmp_path / "data.js")
    assert seconds_of(results).get("x") == pytest.approx(seconds)
    assert results["time"].iloc[0] == pd.Timestamp("2024-01-31 11:00", tz="UTC")


@pytest.mark.parametrize(
    "content",
    [
        b"commit,benchmark,seconds\nv2,sort,0.0015\nv1,sort,0.002\nv0,sort,\n",
        "SHA;Name;Time (ms)\r\nv2;sort;1,5\r\nv1;sort;2\r\nv0;sort;n/a\r\n".encode("utf-16"),
        gzip.compress(
            b"commit\tbenchmark\tus\nv2\tsort\t1500\nv1\tsort\t2e3\nv0\tsort\t-\n", mtime=0
        ),
    ],
)
def test_a_table_as_people_save_it_keeps_its_order(tmp_path, content):
    (tmp_path / "table").write_bytes(content)
    results = pm.read_results(tmp_path / "table")
    assert results["commit"].tolist() == ["v2", "v1"]
    assert results["seconds"].tolist() == pytest.approx([0.0015, 0.002])
    assert "1 that have no readable value" in notes(results)


def test_a_date_that_could_be_read_in_two_ways_is_ignored_with_a_note(tmp_path):
    (tmp_path / "t.csv").write_text("commit,benchmark,seconds,date\na,b,1,01/02/2024\n")
    results = pm.read_results(tmp_path / "t.csv")
    assert results["time"].isna().all() and "'01/02/2024' were ignored" in notes(results)


@pytest.mark.parametrize("column", ["time", "ops/s", "tokens per second", "value"])
def test_a_column_without_a_unit_of_time_is_refused(tmp_path, column):
    (tmp_path / "t.csv").write_text(f"commit,benchmark,{column}\na,b,1\n")
    with pytest.raises(cc.CochangeError, match="no column of times with a unit"):
        pm.read_results(tmp_path / "t.csv")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "parquet"])
def test_what_results_writes_is_read_again(asv, cli, tmp_path, suffix):
    assert cli("perfmodel", "results", asv, "-o", tmp_path / f"all.{suffix}").status == 0
    pd.testing.assert_frame_equal(pm.read_results(tmp_path / f"all.{suffix}"), pm.read_results(asv))


def test_timing_logs_named_after_their_commits(samples, tmp_path):
    for name in ("10-abcdef2.log", "9-abcdef1.log"):
        shutil.copy(samples / "mkl_verbose.log", tmp_path / name)
    results = pm.read_results(tmp_path)
    medians = pm.read_calls(samples / "mkl_verbose.log").groupby(["operator", "shape"])["seconds"]
    assert results["commit"].unique().tolist() == ["abcdef1", "abcdef2"]
    assert sorted(results["seconds"][results["commit"] == "abcdef1"]) == sorted(medians.median())


JSON = st.recursive(
    st.none() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["result", "params", "name", "stats"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(value=JSON, key=st.sampled_from(["commit_hash", "date", "params", "results", "entry"]))
def test_any_value_in_any_field_is_read_or_refused_in_words(tmp_path_factory, value, key):
    document = asv_run(A, 1e12, {"time_a": value if key == "entry" else 1.0}) | {key: value}
    try:
        results = pm.read_results(write(tmp_path_factory.mktemp("run") / "run.json", document))
    except cc.CochangeError as error:
        assert "No benchmark results" in str(error)
    else:
        assert (results["failed"] ^ results["seconds"].between(0, math.inf, "neither")).all()


@pytest.mark.parametrize(
    ("name", "function", "group"),
    [
        ("a.B.time_c('x.y', 2)", "a.B.time_c", "a.B"),
        ("tests/test_a.py::test_b[1.5]", "tests/test_a.py::test_b", "tests/test_a.py"),
        ("BM_sum/64/threads:2", "BM_sum", "BM_sum"),
    ],
)
def test_relatives_are_told_from_names(name, function, group):
    assert (function_of(name), class_of(name)) == (function, group)


def test_results_of_any_size_are_told_from_a_trace(tmp_path):
    run = {"context": {"commit": A, "padding": " " * 21 * 2**20}, "benchmarks": []}
    assert reading.holds_results(write(tmp_path / "run.json", run))
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "ts": 1000, "dur": 200}
    assert not reading.holds_results(write(tmp_path / "trace.json", {"traceEvents": [event]}))
    with pytest.raises(cc.CochangeError, match="names no commit"):
        pm.read_results(tmp_path / "trace.json")
    named = write(tmp_path / "abcdef1.json", {"traceEvents": [event]})
    assert pm.read_results(named)[["commit", "seconds"]].values.tolist() == [["abcdef1", 2e-4]]


def test_colours_accents_and_unambiguous_dates_split_no_series(tmp_path):
    rows = [f"\x1b[32m{A}\x1b[0m,caf\u00e9,1,2024/03/01", f"{B},cafe\u0301,2,13.02.2024"]
    text = "\n".join(["commit,benchmark,seconds,date", *rows])
    (tmp_path / "saved.csv").write_text(text, encoding="utf-8")
    results = pm.read_results(tmp_path / "saved.csv")
    assert results["commit"].tolist() == [B, A] and set(results["benchmark"]) == {"caf\u00e9"}


def test_a_score_for_each_iteration_is_no_cost():
    assert quantity_of("Point/iter") is None
    assert quantity_of("Point/iter", more_is_better=True).is_inverse
    assert not quantity_of("misses/iter").is_inverse
