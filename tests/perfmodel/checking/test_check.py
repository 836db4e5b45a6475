"""`check` on synthetic repositories. Where a verdict matters, the command prints its own time."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import perfmodel as pm
from cochange.common.errors import CochangeError
from cochange.common.notes import notes_of
from perfmodel.checking import recording
from perfmodel.checking.verdict import judge
from perfmodel.running.journal import Journal
from perfmodel.running.metric import printed_value
from perfmodel.running.processes import Run
from perfmodel.running.rounds import Rounds

NUMBER = r"([\d.]+)"
LIBRARY = """\
def is_known(item, seen):
    return any(other == item for other in seen)


def unique(items):
    seen = []
    for item in items:
        if not is_known(item, seen[-1:]):
            seen.append(item)
    return seen
"""


def check(repo, command="cat time", **options):
    return pm.check(repo, command, **{"base": "main", "metric": NUMBER, "explain": False} | options)


def ratio(table):
    return table.attrs["measured"][0]["ratio"]


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_the_working_tree_is_compared_with_the_merge_base_and_left_alone(repo):
    repo.commit(files={"time": "2\n", "gone": "1\n", "same": "old\n", ".gitignore": "ignored\n"})
    repo.git("checkout", "-qb", "branch")
    repo.commit(files={"time": "3\n"})
    repo.git("checkout", "-q", "main")
    repo.commit(files={"time": "100\n"})
    repo.git("checkout", "-q", "branch")
    repo.write("staged", "10\n")
    repo.git("add", "staged")
    for name, text in {"time": "4\n", "new": "20\n", "ignored": "500\n", "copy": "old\n"}.items():
        repo.write(name, text)
    (repo.path / "gone").unlink()
    before = snapshot(repo.path)
    total = "cat time gone sta[g]ed ne[w] ignored 2>&- | awk '{sum += $1} END {print sum}'"
    table = check(repo, total)
    assert table.attrs["verdict"] == "slower" and ratio(table) == pytest.approx(34 / 3)
    assert snapshot(repo.path) == before
    assert ratio(check(repo, head="HEAD")) == pytest.approx(1.5)


def test_the_exit_status_tells_the_verdict(repo, cli, tmp_path):
    repo.commit(files={"time": "2\n"})
    options = ["check", repo, "--base", "main", "--metric", NUMBER, "--max-rounds", "6"]
    assert "Nothing was run" in cli("perfmodel", *options, "cat time").out
    repo.write("time", "3\n")
    slower = cli("perfmodel", *options, "--format", "markdown", "cat time")
    assert slower.status == 1 and slower.out.startswith("**Slower:** the working tree takes 1.50")
    assert cli("perfmodel", *options, "echo 1").status == 0
    noisy = cli("perfmodel", *options, f"echo >> {tmp_path}/runs; wc -l < {tmp_path}/runs")
    assert noisy.status == 3 and "The noise hides" in noisy.out


def test_a_new_script_runs_on_both_sides(repo):
    repo.commit(files={"time": "2\n"})
    repo.write("time", "3\n")
    repo.write("bench.sh", "#!/bin/sh\ncat time\n")
    (repo.path / "bench.sh").chmod(0o755)
    assert ratio(check(repo, ["./bench.sh"])) == pytest.approx(1.5)


def test_an_edited_file_in_the_user_s_own_tree_would_be_the_same_on_both_sides(repo):
    repo.commit(files={"time": "2\n"})
    repo.write("time", "3\n")
    with pytest.raises(CochangeError, match="Name it by its relative path"):
        check(repo, ["cat", repo.path / "time"])


def test_an_editable_install_does_not_give_both_sides_the_same_code(repo):
    repo.commit(files={"src/lib/__init__.py": "TIME = 2"})
    repo.write("src/lib/__init__.py", "TIME = 3")
    code = "import lib; print(lib.TIME)"
    env = os.environ | {"PYTHONPATH": str(repo.path / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    assert ratio(check(repo, [sys.executable, "-c", code], env=env)) == pytest.approx(1.5)
    forced = f"import sys; sys.path.insert(0, {env['PYTHONPATH']!r}); {code}"
    with pytest.raises(CochangeError, match="and not the clone's copy"):
        check(repo, [sys.executable, "-c", forced], env=env)


def test_each_benchmark_of_a_results_file_is_judged(repo):
    def results(**times):
        rows = [{"name": name, "stats": {"median": time}} for name, time in times.items()]
        return json.dumps({"machine_info": {}, "benchmarks": rows})

    repo.commit(files={"times": results(read=1, write=1, old=1)})
    repo.write("times", results(read=1, write=2))
    table = check(repo, "cp times out.json", results="out.json", metric=None)
    verdicts = [(row["benchmark"], row["verdict"]) for row in table.attrs["measured"]]
    assert verdicts == [("write", "slower"), ("read", "not slower")]
    assert any("Not checked: 1 benchmark" in text for text in notes_of(table))


def test_a_benchmark_that_the_change_breaks_is_no_pass(repo):
    repo.commit(files={"times": "benchmark,seconds,status\nread,1,ok\nwrite,1,ok\n"})
    repo.write("times", "benchmark,seconds,status\nread,1,ok\nwrite,,failed\n")
    with pytest.raises(CochangeError, match="breaks write"):
        check(repo, "cp times out.csv", results="out.csv", metric=None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("best: 560 usec per loop", "best: 1.12 msec per loop"),
        ("best: 90 docs/s", "best: 45 docs/s"),
        ("best: 9 s\nbest: 3 s", "best: 9 s\nbest: 6 s"),
    ],
)
def test_a_metric_is_read_with_its_unit(cli, repo, before, after):
    repo.commit(files={"time": before})
    repo.write("time", after)
    options = ["--base", "main", "--metric", r"best: ([\d.]+)", "--no-explain"]
    done = cli("perfmodel", "check", repo, *options, "cat time")
    assert done.status == 1 and "2.00 ×" in done.out


@pytest.mark.parametrize(
    ("metric", "output", "value"),
    [
        (r"took ([\d.]+)", "took 1m18.5s", 78.5),
        (r"([\d.]+)s", "took 1m18.5s", 78.5),
        (r"real\s+(\S+)", "real\t0m0.052s", 0.052),
        (r"(\S+)elapsed", "0.01user 1:02.50elapsed", 62.5),
        (r"took (.*)", "took 1:00:00.5", 3600.5),
        (r"([\d.]+) ops", "1,250 ops/s", 1 / 1250),
        (r"rate ([\d.]+)", "rate 1.25k docs/s", 1 / 1250),
        (r"([\d.]+) .B/s", "copied, 1.25 GB/s", 0.8e-9),
        (r"sec: +([\d.]+)", "Requests/sec:   800.00", 1 / 800),
        (r"fps=(\d+)", "frame=12 fps=50 q=1", 1 / 50),
        (r",(\d+)$", "parse,12,345", 345),
        (r"rate (\S+)", "miss rate 3e-2", 0.03),
    ],
)
def test_a_metric_takes_the_whole_amount(metric, output, value):
    assert printed_value(metric, output) == pytest.approx(value)


def test_a_metric_that_matches_several_benchmarks_is_refused(repo):
    repo.commit(files={"time": "parse 1\nprint 1\n"})
    repo.write("time", "parse 2\nprint 1\n")
    with pytest.raises(CochangeError, match="'parse' and 'print'"):
        check(repo)


def test_peak_memory(repo):
    repo.commit(files={"size": "40000000"})
    repo.write("size", "120000000")
    command = [sys.executable, "-S", "-c", "b'x' * int(open('size').read())"]
    (row,) = check(repo, command, metric=None, measure="memory").attrs["measured"]
    assert row["after"] - row["before"] == pytest.approx(80e6, rel=0.05)


def test_instructions_are_summed_over_kinds_of_core(repo, tmp_path):
    perf = tmp_path / "bin/perf"  # stands in for a machine that has counters
    perf.parent.mkdir()
    perf.write_text('#!/bin/sh\necho "# started\n$(cat time),,a\n5,,b\n<not counted>,,c" > "$6"\n')
    perf.chmod(0o755)
    repo.commit(files={"time": "5"})
    repo.write("time", "15")
    env = os.environ | {"PATH": f"{perf.parent}:{os.environ['PATH']}"}
    assert ratio(check(repo, metric=None, measure="instructions", env=env)) == pytest.approx(2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "nowhere"}, "no revision 'nowhere'"),
        ({"measure": "cpu"}, "Give only one"),
        ({"measure": "heat"}, "must be one of"),
        ({"metric": None, "results": "../out"}, "relative path"),
        ({"metric": None, "results": "."}, "outside its own folder"),
        ({"metric": None, "results": "out"}, "wrote no out"),
        ({"build": "echo 'a.c: error: no'; echo '^~'; false"}, r"exited with 1 \(a.c: error: no"),
    ],
)
def test_bad_input(repo, options, message):
    repo.commit(files={"time": "2"})
    repo.write("time", "3")
    with pytest.raises(CochangeError, match=message):
        check(repo, **options)


def test_the_wait_for_a_core_is_no_time_unless_the_command_s_own_threads_caused_it():
    assert Run(seconds=3, output=b"", queued=2, cpu=0.5).own_seconds == 1
    assert Run(seconds=3, output=b"", queued=2, cpu=3000).own_seconds == 3


@pytest.mark.parametrize(("slowdown", "fewest", "most"), [(1, 0, 2), (1.05, 90, 100)])
def test_synthetic_noise_is_no_slowdown_and_hides_none(slowdown, fewest, most):
    random = np.random.default_rng(0)

    def reading(side):
        level = slowdown if side == "new" else 1
        return {"values": {"": level * np.exp(0.03 * random.standard_t(3))}}

    checkouts = SimpleNamespace(reading=reading, keep_only=lambda sides: None)
    checks = [judge(Rounds(checkouts, Journal(), 100), "old", "new", 0.02) for _ in range(100)]
    assert fewest <= sum(measured.verdict == "slower" for (measured,) in checks) <= most


@pytest.fixture
def few_samples(monkeypatch):
    monkeypatch.setattr(recording, "_MOST_RUNS", 1)


def test_python_is_profiled_with_no_set_up(repo, cli, tmp_path, few_samples):
    bench = "import lib; lib.unique(range(1500)); print(1 if '-1:' in open('lib.py').read() else 9)"
    repo.commit(files={"lib.py": LIBRARY, "bench.py": bench})
    repo.write("lib.py", LIBRARY.replace("seen[-1:]", "seen  or '</pre>'[:0]"))
    page = tmp_path / "check.html"
    command = ["--", "env", "PYTHONPATH=.", sys.executable, "bench.py"]
    done = cli(
        "perfmodel", "check", repo, "--base", "main", "--metric", NUMBER, "-o", page, *command
    )
    assert done.status == 1 and "1. unique  lib.py:8" in done.out
    assert "1 → 1 calls. Changed: line 8. Line 8 is not yet committed" in " ".join(done.out.split())
    html = page.read_text()
    assert "flame-data" in html and "&lt;/pre&gt;" in html and str(tmp_path.parent) not in html


@pytest.mark.slow
def test_bisect_explains_native_code_through_perf(repo, tmp_path, few_samples):
    trial = ["perf", "record", "-N", "-e", "cpu-clock", "-o", tmp_path / "trial", "true"]
    if not (shutil.which("perf") and shutil.which("cc")) or subprocess.run(trial).returncode:
        pytest.skip("needs a C compiler, and perf with leave to record")
    source = """#include <stdio.h>
    void spin(int n) { for (volatile int i = 0; i < n; i++); }
    void work(void) {
        spin(STEPS);
    }
    int main(void) { work(); puts("TIME"); }
    """
    good = repo.commit(files={"a.c": source.replace("STEPS", "2000000").replace("TIME", "1")})
    bad = repo.commit(files={"a.c": source.replace("STEPS", "200000000").replace("TIME", "2")})
    table = pm.bisect(repo, "./a.out", good=good, build="cc -g a.c", metric=NUMBER)
    first = table.attrs["functions"][0]
    assert (first["function"], first["line"], first["commit"]) == ("work", 4, bad)
