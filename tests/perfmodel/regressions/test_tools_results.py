"""What each benchmarking tool writes. All results here are synthetic."""

import json

import pytest
from written_results import COMMITS, A, data_js, failures, google, notes, values

import cochange as cc
from perfmodel.regressions.ordering import line_up


def pytest_run(commit, median, dirty=False):
    benchmarks = [{"name": "t", "stats": {"median": median}}]
    return {
        "machine_info": {},
        "commit_info": {"id": commit, "dirty": dirty},
        "benchmarks": benchmarks,
    }


@pytest.mark.parametrize(
    ("tool", "rows", "expected"),
    [
        (
            "go",
            [("B", 1, "s/op", "9 times\n1 procs"), ("B", 2, "s/op", "9 times\n4 procs")],
            {"B[s/op][1 procs]": 1, "B[s/op][4 procs]": 2},
        ),
        (
            "go",
            [("B", 5, "ns/op\t 64 B/op"), ("B - ns/op", 5, "ns/op"), ("B - B/op", 64, "B/op")],
            {"B": 5e-9, "B[B/op]": 64},
        ),
        (
            "go",
            [("B", 1e9, "ns/op"), ("C", 2e9, "ns/op"), ("B", 3e9, "ns/op")],
            {"B": 1, "C": 2, "B[#2]": 3},
        ),
        (
            "googlecpp",
            [("a_mean", 1, "s"), ("a_median", 2, "s"), ("a_stddev", 3, "s"), ("a_cv", 4, "s")],
            {"a": 2},
        ),
        (
            "googlecpp",
            [("a", 1, "s"), ("a", 3, "s"), ("a_BigO", None, "s"), ("b_mean", 5, "s")],
            {"a": 2, "b_mean": 5},
        ),
        ("customSmallerIsBetter", [("a", 2, "MB/s"), ("b", 3, "KiB")], {"a": 2e6, "b": 3072}),
        ("customBiggerIsBetter", [("a", 2, "kreq/s"), ("b", 4, "points")], {"a": 5e-4, "b": 0.25}),
        ("jmh", [("a", 4, "ops/s"), ("b", 2, "keys/s")], {"a": 0.25, "b": 0.5}),
    ],
)
def test_the_rows_of_github_action_benchmark(read, tool, rows, expected):
    results = read(data_js(tool, rows))
    assert expected == values(results) and len(results) == len(expected)


def test_a_go_series_goes_on_when_its_package_is_added_or_renamed(read):
    runs = [[(name, 1, "ns/op")] for name in ("B", "B (example.org/old/x)", "B (example.org/x)")]
    assert read(data_js("go", *runs))["benchmark"].tolist() == ["B"] * 3
    namesakes = [("B (example.org/x)", 1e9, "ns/op"), ("B (example.org/y)", 2e9, "ns/op")]
    assert values(read(data_js("go", namesakes))) == {"B[x]": 1, "B[y]": 2}


def test_a_prefix_makes_no_new_series_and_another_thing_counted_does(read):
    runs = ([("a", 1000, "req/s")], [("a", 1, "kreq/s")], [("a", 1, "kB/s")])
    results = read(data_js("customBiggerIsBetter", *runs))
    assert results["seconds"].tolist() == [1e-3] * 3
    assert results["version"].tolist() == ["", "", "per bytes"]


@pytest.mark.parametrize(
    ("programs", "names"),
    [(["./large", "./small"], ["large", "small"]), (["gcc/b", "clang/b"], ["gcc", "clang"])],
)
def test_namesakes_in_two_programs_are_two_series(read, programs, names):
    files = {f"{A}/{at}.json": google(one, 1e9 + at * 1e9) for at, one in enumerate(programs)}
    assert {f"BM_a[{names[0]}]": 1, f"BM_a[{names[1]}]": 2} == values(read(files, None))


def test_a_program_that_moves_stays_one_series(read):
    files = {f"{commit}.json": google(f"/build/{commit}/b", 1) for commit in COMMITS}
    assert read(files, None)["benchmark"].tolist() == ["BM_a"] * 3


def test_a_dirty_run_gives_way_only_to_a_clean_one(read):
    runs = [pytest_run(A, 1), pytest_run(A, 2, True), pytest_run(COMMITS[1], 3, True)]
    results = read("".join(json.dumps(run, indent=1) for run in runs))
    assert results["seconds"].tolist() == [1, 3] and "1 that come from uncommitted" in notes(
        results
    )


def test_asv_keeps_its_settings_and_its_site_repeats_nothing(read):
    columns = ["result", "params", "stats_number", "stats_repeat", "stats_q_25", "stats_q_75"]
    run = {
        "commit_hash": A,
        "version": 2,
        "env_name": "py",
        "params": {"machine": "m", "cpu": "Z", "ram": "16", "python": "3.11", "numpy": ""},
        "result_columns": columns,
        "results": {
            "track_a": [[10.0], [], [500], [7], [9.0], [10.349]],
            "time_b": [None, [["1", "2"]]],
        },
    }
    suite = {"track_a": {"unit": "ms"}}
    files = {
        "results/benchmarks.json": suite | {"version": 2},
        "results/m/run.json": run,
        "html/index.json": {"revision_to_hash": {"1": A}, "benchmarks": suite},
        "html/graphs/machine-m/track_a.json": [[1, 10.0]],
    }
    results = read(files, None)
    assert failures(results) == ["time_b(1)", "time_b(2)"] and len(results) == 3
    about = results.loc[2, ["seconds", "loops", "samples", "spread", "machine", "software"]]
    assert about.tolist() == [0.01, 500, 7, pytest.approx(0.1), "cpu=Z", "python=3.11"]
    assert line_up(results, None).failures["commit"].tolist() == [A, A]


def test_asv_s_own_measures_need_a_direction_and_runs_may_be_gathered_in_an_array(read):
    units = {"track_a": "Seconds (lower is better)", "track_b_speed": "unit", "track_c": "unit"}
    run = {"results": dict.fromkeys(units, 4.0), "env_name": "py"}
    files = {
        "benchmarks.json": {"version": 2} | {name: {"unit": unit} for name, unit in units.items()},
        "m/runs.json": [run | {"commit_hash": commit} for commit in COMMITS],
    }
    results = read(files, None)
    assert values(results) == {"track_a": 4, "track_b_speed": 0.25} and len(results) == 6
    assert "3 that are in a unit that does not say" in notes(results)


def test_the_runs_of_pytest_may_be_gathered_in_an_array(read):
    benchmarks = [{"name": "a", "fullname": "a", "stats": {"median": 2.0}}]
    run = {"machine_info": {}, "benchmarks": benchmarks}
    results = read([run | {"commit_info": {"id": commit}} for commit in COMMITS])
    assert results["commit"].tolist() == COMMITS


def test_pyperf_takes_a_process_for_a_sample(read):
    runs = [{"warmups": [[1, 9.0]]}, *({"values": [one, one + 2]} for one in (1, 2, 6))]
    about = {"name": "a", "loops": 8, "mem_max_rss": 4096, "commit_id": A}
    results = read({"version": "1.0", "metadata": about, "benchmarks": [{"runs": runs}]})
    assert values(results) == {"a": 3, "a[bytes]": 4096}
    assert results.loc[0, ["commit", "samples", "loops"]].tolist() == [A, 3, 8]


def test_hyperfine(read):
    commands = [
        {"command": "a", "times": [1, 2, 9], "exit_codes": [0, 0, 0], "parameters": {"n": "1"}},
        {"command": "a", "times": [4, 4], "parameters": {"n": "2"}},
        {"command": "b", "times": [0.1, 0.1], "exit_codes": [0, 1]},
        {"command": "fed1234/c", "median": 5, "parameters": {"commit": "fed1234"}},
    ]
    results = read({"results": commands})
    assert values(results) == {"a[n=1]": 2, "a[n=2]": 4, "{commit}/c": 5}
    assert failures(results) == ["b"] and set(results["commit"]) == {"abc1234", "fed1234"}


@pytest.mark.parametrize("cells", [("2000 ms", "3 s", "4e3"), ("2e3", "3000", "4000")])
def test_cells_may_repeat_the_unit_of_their_column(read, cells):
    table = "benchmark,time_ms\na,{}\nb,{}\nc,{}\n".format(*cells)
    assert values(read(table, "abc1234.csv")) == {"a": 2, "b": 3, "c": 4}


def test_hyperfines_csv(read):
    table = "command,mean,stddev,median,user,system,min,max\nsleep 2,3,1,2,0.1,0,1.5,9\n"
    assert values(read(table, "abc1234.csv")) == {"sleep 2": 2}


GO = """goos: linux
goarch: amd64
pkg: example.org/one
cpu: Synthetic
BenchmarkA-8   \t 100\t 1000000000 ns/op\t 3.5 MB/s\t 0 B/op
BenchmarkA-8   \t 100\t 3000000000 ns/op\t 1.2 MB/s\t 0 B/op
BenchmarkLoud-8 \tstarting 2 workers
      10\t 4000000000 ns/op
--- FAIL: BenchmarkB
pkg: example.org/two
BenchmarkA-8   \t 100\t 5000000000 ns/op
PASS
"""


@pytest.mark.parametrize("as_json", [False, True])
def test_go(read, as_json):
    pieces = [GO[at : at + 9] for at in range(0, len(GO), 9)]
    events = "\n".join(json.dumps({"Action": "output", "Output": piece}) for piece in pieces)
    results = read(events if as_json else GO)
    assert values(results) == {
        "BenchmarkA[example.org/one]": 2,
        "BenchmarkA[example.org/two]": 5,
        "BenchmarkA[B/op]": 0,
        "BenchmarkLoud": 4,
    }
    assert failures(results) == ["BenchmarkB"]
    assert results["machine"].iloc[0] == "cpu=Synthetic, procs=8"


def test_what_cargo_bench_prints(read):
    text = """test plain ... bench:   2,000,000,000 ns/iter (+/- 24)
test broken ... FAILED
short                   time:   [1.0 s 3.0 s 4.0 s]
                        thrpt:  [1.0 MiB/s 2.0 MiB/s 3.0 MiB/s]
a/very long name that takes a line
                        time:   [999.0 ms 1.5 s 2.0 s]
                 change:
                        time:   [-1.0% +0.5% +2.0%] (p = 0.60 > 0.05)
"""
    results = read(text)
    assert values(results) == {"plain": 2, "short": 3, "a/very long name that takes a line": 1.5}
    assert failures(results) == ["broken"]


def test_the_folder_and_the_messages_of_criterion(read):
    files = {f"{A}/criterion/report/index.html": "<html>"}
    for baseline, total in {"new": 8e9, "base": 1.0}.items():
        folder = f"{A}/criterion/g/f/{baseline}"
        files[f"{folder}/benchmark.json"] = {"full_id": "g/f", "directory_name": "g/f"}
        files[f"{folder}/estimates.json"] = {}
        files[f"{folder}/sample.json"] = {"iters": [2, 4], "times": [total, 2 * total]}
    message = {"reason": "benchmark-complete", "id": "h", "unit": "ns"}
    files[f"{A}/out"] = json.dumps(message | {"iteration_count": [2], "measured_values": [6e9]})
    results = read(files, None)
    assert values(results) == {"g/f": 4, "h": 3}
    assert results["commit"].tolist() == [A, A] and not notes(results)


def test_jmh_keeps_modes_and_parameters_apart(read):
    def result(mode, unit, **more):
        metric = {"score": 4, "scoreUnit": unit, "rawData": [[3, 3], [5, 5]]}
        return {"benchmark": "B.a", "mode": mode, "primaryMetric": metric} | more

    allocated = {"·gc.alloc.rate.norm": {"score": 24}}
    sized = result("avgt", "s/op", params={"n": "2"}, secondaryMetrics=allocated)
    results = read([result("thrpt", "ops/s"), result("avgt", "s/op"), sized])
    assert values(results) == {
        "B.a[thrpt]": 0.25,
        "B.a[avgt]": 4,
        "B.a(n=2)": 4,
        "B.a(n=2)[bytes]": 24,
    }
    assert results["samples"].max() == 2


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"HostEnvironmentInfo": {}, "Benchmarks": []}, "BenchmarkDotNet"),
        ([{"Julia": "1.9", "BenchmarkTools": "1.0.0"}, []], "BenchmarkTools.jl"),
        ("benchmark name     samples    iterations    estimated\n", "Catch2"),
        ("Benchmark   Mode  Cnt  Score   Error  Units\n", "JMH's text.*-rf json"),
        ("  Time (mean ± σ):  1.0 s ± 0.1 s\n", "hyperfine's text.*--export-json"),
    ],
)
def test_another_format_is_refused_by_its_name(read, content, name):
    with pytest.raises(cc.CochangeError, match=f"it is {name}"):
        read(content)
