"""What a series, a value and a commit are. All results here are synthetic."""

import json
import random

import pandas as pd
import pytest

import cochange as cc
import perfmodel as pm
from perfmodel.regressions.ordering import line_up

COMMITS = ["a1" * 20, "0b" * 20, "c3" * 20]
A = COMMITS[0]


@pytest.fixture
def read(tmp_path):
    """Write a file, or several by their names, and read them."""

    def written_and_read(content, name="run-abc1234", **options):
        for path, one in (content if name is None else {name: content}).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            text = one if isinstance(one, str) else json.dumps(one, indent=1)
            (tmp_path / path).write_text(text, encoding="utf-8")
        return pm.read_results(tmp_path, **options)

    return written_and_read


def values(results):
    """The first value of each benchmark that has one."""
    firsts = results.dropna(subset="value").drop_duplicates("benchmark")
    return pytest.approx(dict(zip(firsts["benchmark"], firsts["value"], strict=True)))


def failures(results):
    return results["benchmark"][results["failed"]].tolist()


def notes(results):
    return " ".join(results.attrs["notes"])


def data_js(tool, *runs):
    entries = [
        {
            "commit": {"id": commit},
            "tool": tool,
            "benches": [
                dict(zip(("name", "value", "unit", "extra"), row, strict=False)) for row in rows
            ],
        }
        for commit, rows in zip(COMMITS, runs, strict=False)
    ]
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': {'Suite': entries}})}"


def google(program, nanoseconds):
    row = {"name": "BM_a", "run_name": "BM_a", "real_time": nanoseconds}
    return {"context": {"executable": program}, "benchmarks": [row]}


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


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("benchmark,time_stddev_ms,time_mean_ms\nb,1,2000", {"b": 2}),
        ("benchmark,time_limit_s,seconds\nb,60,2", {"b": 2}),
        ("benchmark,min_s,mean_s,median_s\nb,1,3,2", {"b": 2}),
        (
            "benchmark,seconds,peak_memory_kb,instructions\nb,2,3,4",
            {"b": 2, "b[peak_memory]": 3e3, "b[instructions]": 4},
        ),
        ("name,value,unit\nb,2000,ms\nc,4,ops/s\nb,1,KiB", {"b": 2, "c": 0.25, "b[bytes]": 1024}),
        ("benchmark,time\nb,2000 ms\nc,3s", {"b": 2, "c": 3}),
        ("benchmark,size,seconds\nb,10,1\nb,20,2", {"b[size=10]": 1, "b[size=20]": 2}),
        (
            "benchmark,codec,seconds\nb,x,1\nb,y,2\nc,x,3",
            {"b[codec=x]": 1, "b[codec=y]": 2, "c": 3},
        ),
        ("benchmark,run,seconds\nb,1,1\nb,2,2", {"b": 1}),
        (
            "parse (ms),serve (ops/s),load,run_id,author\n2000,4,3,77,x",
            {"parse": 2, "serve": 0.25, "load": 3},
        ),
    ],
)
def test_the_columns_of_a_table(read, table, expected):
    header, *rows = table.split("\n")
    text = "\n".join([f"commit,{header}", *(f"{one},{row}" for one in COMMITS for row in rows)])
    results = read(text)
    assert expected == values(results) and set(results["commit"]) == set(COMMITS)


def test_a_host_is_an_environment_and_a_release_is_no_version(read):
    results = read("commit,version,host,benchmark,seconds\na,1.0,x,b,1\nb,1.1,y,b,timeout")
    assert results[["environment", "version", "failed"]].values.tolist() == [
        ["x", "", False],
        ["y", "", True],
    ]
    assert "not used: version" in notes(results)


def test_a_saved_table_survives_an_index_column_and_a_row_of_totals(read):
    saved = read("commit,name,value,unit\na,b,4096,B\na,c,failed,s\na,d,1,s")
    again = read(saved.to_csv() + ",Total,,,1.0\n")
    pd.testing.assert_frame_equal(again, saved)


def test_a_dataframe_keeps_its_parameters():
    table = pd.DataFrame({"commit": "a", "benchmark": "b", "size": [1, 2], "seconds": [3, 4]})
    assert values(pm.read_results(table)) == {"b[size=1]": 3, "b[size=2]": 4}
    assert list(table) == ["commit", "benchmark", "size", "seconds"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("commit,benchmark,time_ms,duration_s\na,b,1,2", "both time_ms and duration_s"),
        ("commit,benchmark,time_stddev_ms\na,b,1", "no column of times"),
        ("commit,name,cycles,hz\na,b,6,800", "no column of times"),
        ("commit;benchmark;seconds\na;b;1,234", "1,234 can be read in two ways"),
        ('commit,benchmark,seconds\na,b,1\nb,"b,1\nc,b,1\n', "line 3 opens a quote"),
        ('commit,benchmark,seconds\na,"b,1\nb,b,1\nc,"b,1\nd,b,1', "line 2 opens a quote"),
        ('commit,benchmark,seconds\na,b,1\nb,b,"1\n' + "c,b,1\n" * 30_000, "line 3 opens a quote"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_table_that_is_unclear_is_refused(read, table, message):
    with pytest.raises(cc.CochangeError, match=message):
        read(table)


@pytest.mark.parametrize(
    ("name", "commit"),
    [
        ("bench-649f3fb-18273645501.json", "649f3fb"),
        ("649f3fb/18273645501.json", "649f3fb"),
        ("20240131-1234567.json", "1234567"),
        ("v1.2-3-g649f3fb.json", "649f3fb"),
        ("18273645501.json", None),
        ("123e4567-e89b-12d3-a456-42661417400a.json", None),
        ("649f3fb-vs-abc1234.json", None),
    ],
)
def test_a_hash_is_a_commit_only_if_it_is_one(read, name, commit):
    if commit:
        assert read(google("b", 1), name)["commit"].tolist() == [commit]
    else:
        with pytest.raises(cc.CochangeError, match="commit"):
            read(google("b", 1), name)
    assert read(google("b", 1), name, commit="given")["commit"].tolist() == ["given"]


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-01-01", "2024-01-01", "2024-01-02", "2024-01-02"],
        ["1704067200", "1704067300", "1704067400", "1704067500"],
        ["12/01/2024", "13/01/2024", "01/02/2024", "02/02/2024"],
        [f"Mon Jan {day} 08:00:00 2024 +0100" for day in (1, 8, 15, 22)],
        ["2024-01-01", "", "2024-01-03", "2024-01-04"],
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_dates_tell_which_way_the_rows_run(read, dates, step):
    rows = [f"{commit},b,1,{date}" for commit, date in zip("wxyz", dates, strict=True)]
    results = read("\n".join(["commit,benchmark,seconds,date", *rows[::step]]))
    assert results["commit"].tolist() == line_up(results, None).lines[""] == list("wxyz")


def test_tags_and_described_names_are_commits_and_a_branch_is_none(repo):
    repo.import_commits([["a.py"]] * 3)
    history = cc.mine(repo)
    hashes = history.commits["hash"].tolist()
    repo.git("tag", "v1", hashes[0])
    repo.git("tag", "-a", "-m", "Second", "v2", hashes[1])
    repo.git("branch", "topic", hashes[0])
    names = [f"v2-1-g{hashes[2][:7]}", "v2", "topic", "v1"]
    table = pd.DataFrame({"commit": names, "benchmark": "b", "seconds": 1.0})
    assert pm.read_results(table, history)["commit"].tolist() == [*hashes, "topic"]


def _as_table(rows):
    return "\n".join(["commit,benchmark,codec,seconds", *(",".join(map(str, row)) for row in rows)])


def _as_data_js(rows):
    runs = [
        [(name, value, "s", f"threads: {trait}") for at, name, trait, value in rows if at == commit]
        for commit in COMMITS
    ]
    return data_js("customSmallerIsBetter", *runs)


def _as_google(rows):
    return "\n".join(
        json.dumps(
            {
                "context": {"commit": commit, "executable": f"p{trait}"},
                "benchmarks": [{"name": name, "real_time": value, "time_unit": "s"}],
            }
        )
        for commit, name, trait, value in rows
    )


def _as_hyperfine(rows):
    return "\n".join(
        json.dumps(
            {
                "results": [
                    {
                        "command": name,
                        "times": [value],
                        "parameters": {"commit": commit, "n": trait},
                    }
                ]
            }
        )
        for commit, name, trait, value in rows
    )


@pytest.mark.parametrize("layout", [_as_table, _as_data_js, _as_google, _as_hyperfine])
@pytest.mark.parametrize("seed", range(6))
def test_no_row_is_lost_or_pooled_without_a_note(read, layout, seed):
    chance = random.Random(seed)
    keys = [(commit, name, trait) for commit in COMMITS for name in "xy" for trait in (1, 2, 3)]
    keys = chance.sample(keys, 15) + chance.sample(keys, seed % 3)
    rows = [(*key, -1 if chance.random() < 0.1 else at + 1) for at, key in enumerate(keys)]
    results = read(layout(rows))
    source = {value: (commit, name, trait) for commit, name, trait, value in rows if value > 0}
    assert sorted(results["value"]) == sorted(source)
    lost = len(rows) - len(source)
    assert (f"{lost} that have no readable value" in notes(results)) == (lost > 0)

    cells = results.groupby(["commit", "benchmark"], observed=True)["value"].agg(list)
    assert all(len({source[value] for value in cell}) == 1 for cell in cells)
    is_pooled = any(len(cell) > 1 for cell in cells)
    assert ("count as their median" in notes(pm.find_regressions(results))) == is_pooled
