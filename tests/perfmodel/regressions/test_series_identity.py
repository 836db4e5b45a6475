"""What a series, a value and a commit are. All results here are synthetic."""

import json
import random

import pandas as pd
import pytest
from written_results import COMMITS, data_js, google, notes, values

import cochange as cc
import perfmodel as pm
from perfmodel.regressions.ordering import line_up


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
        ("commit;benchmark;time_ms\na;b;840\nb;b;1.269", "1.269 can be read in two ways"),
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
