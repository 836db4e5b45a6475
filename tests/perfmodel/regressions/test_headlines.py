"""A headline claims only what the runs show. All results here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from benchmark_results import as_results, benchmark_name, noise
from repos import Repo

import cochange as cc
import perfmodel as pm


@pytest.fixture
def told(tmp_path):
    """The findings after the first, for a series of these levels with a little noise."""

    def findings(levels, scale=0.005):
        values = noise(1, len(levels), scale=scale) + np.log(levels)
        return pm.report(as_results(values), tmp_path).findings[1:]

    return findings


def test_a_ramp_is_told_from_its_foot_to_its_top(told):
    (finding,) = told([1] * 20 + [1.3, 1.55] + [2] * 20)
    assert "between run19 and run22" in finding and "1 s became 2 s" in finding


def test_a_speed_up_is_not_called_costly(tmp_path):
    values = noise(8, 30)
    values[:, 15:] -= 1
    machines = as_results(values)["commit"].str.removeprefix("run").astype(int) >= 15
    results = as_results(values).assign(machine=machines.map({False: "cpu=old", True: "cpu=new"}))
    assert "The largest, a speed-up" in pm.report(results, tmp_path).findings[-1]


def test_the_last_runs_decide_what_is_left(told):
    assert "gave a median of 1.5 s" in told([1] * 15 + [2] * 15 + [1.5] * 9, 1e-4)[0]
    assert "the very last gave 1 s" in told([1] * 15 + [2] * 15 + [1], 1e-4)[0]


@pytest.mark.parametrize(
    "levels",
    [
        [1] * 20 + [1.15] * 20,
        [1] * 20 + [1.3, 1.3, 1] + [1.3] * 20,
        [1] * 20 + [1.3] * 20 + [1],
        [1] * 30 + [1.6, 1.6, 1.6, 1.6, 1] * 2 + [1.6, 1.6, 1] * 3 + [1.6] * 4,
    ],
    ids=["small", "the old level returns", "back at the last run", "two kinds of runner"],
)
def test_what_is_not_plain_is_counted_and_is_no_headline(told, levels):
    assert [finding.partition(":")[0] for finding in told(levels)] == ["Less plain"]


def test_the_environment_that_is_still_measured_speaks(tmp_path):
    old, new = noise(1, 60, scale=1e-4), noise(1, 60, scale=1e-4)
    old[0, 20:] += np.log(2)
    new[0, 20:] += np.log(1.5)
    old[0, 30:] = np.nan
    both = [as_results(old).assign(environment="old"), as_results(new).assign(environment="new")]
    results = pd.concat(both)
    results["time"] = pd.to_datetime(results["commit"].str[3:].astype(int), unit="D", utc=True)
    assert "got 50% slower" in pm.report(results, tmp_path).findings[1]


def test_a_size_is_told_of_the_range_over_which_it_was_measured(tmp_path):
    sparse, dense = noise(1, 60, scale=1e-4), noise(1, 60, scale=1e-4)
    sparse[0, 20:] += np.log(9)
    dense[0, 20:] += np.log(4)
    sparse[0, 17:24] = np.nan
    both = [as_results(sparse).assign(environment="a"), as_results(dense).assign(environment="b")]
    results = pd.concat(both)
    results["time"] = pd.to_datetime(results["commit"].str[3:].astype(int), unit="D", utc=True)
    finding = pm.report(results, tmp_path).findings[1]
    assert "800% slower between run16 and run24" in finding
    assert "Other runs narrow the range to between run19 and run20." in finding


def test_a_slowdown_that_came_back_is_not_told_for_a_later_one(tmp_path):
    values = noise(12, 100)
    values[0, 10:] += 0.3
    values[:, 45:] -= 0.3
    values[:, 70:] += 0.6
    topics = [one.partition(":")[0] for one in pm.report(as_results(values), tmp_path).findings]
    assert topics == ["Overall", "Unclear", "Less plain"]


def in_series(tmp_path, **levels):
    """The findings by topic, for one benchmark's levels in each ``environment`` or version."""
    rows = [
        (f"run{run}", "sort", name.partition("_")[0], name, level, level is None, run)
        for name, own in levels.items()
        for run, level in enumerate(own)
        if level != 0
    ]
    columns = ["commit", "benchmark", "environment", "version", "seconds", "failed", "time"]
    results = pd.DataFrame(rows, columns=columns)
    results["seconds"] *= np.exp(noise(1, len(rows), scale=1e-4)[0])
    results["time"] = pd.to_datetime(results["time"], unit="D", utc=True)
    return dict(one.split(": ", 1) for one in pm.report(results, tmp_path).findings)


STEP, UNMEASURED = [2] * 10 + [6] * 10, [0] * 20


@pytest.mark.parametrize(
    ("later", "where"), [("a_2", "a later version of the benchmark"), ("b", "b")]
)
def test_a_slowdown_is_followed_into_a_later_series(tmp_path, later, where):
    told = in_series(tmp_path, a=STEP, **{later: UNMEASURED + [5.5] * 30})
    assert "got 200% slower between run9 and run10" in told["Slowdown"]
    assert (
        f"In {where}, the last 5 runs, up to a commit dated 1970-02-19, gave a median of 5.5"
        in told["Slowdown"]
    )
    assert "Slowdown" not in in_series(tmp_path, a=STEP, **{later: UNMEASURED + [2.4] * 30})


@pytest.mark.parametrize(("size", "topic"), [(3, "Slowdown"), (1.3, "Less plain")])
def test_a_large_slowdown_leads_though_nothing_measures_it_now(tmp_path, size, topic):
    values = noise(2, 40)
    values[0, 10:] += np.log(size)
    values[0, 20:] = np.nan
    results = as_results(values).assign(version="1")
    (finding,) = pm.report(results, tmp_path).findings[1:]
    assert finding.startswith(topic)
    assert ("no result at the 20 commits measured since" in finding) == (topic == "Slowdown")


def test_what_broke_in_one_environment_is_told_with_the_other_s_results(tmp_path):
    told = in_series(tmp_path, old=[1] * 10 + [None] * 5, new=[2] * 15)["Broken"]
    assert "results in old between run9 and run10" in told and "failed in 5 of 5 later runs" in told
    assert "In new, its last 5 runs, up to a commit dated 1970-01-15, gave a median of 2 s" in told


def test_slow_last_runs_are_not_new_if_their_machine_has_measured_on(tmp_path):
    stale = {"pc/main": [1] * 20 + [2]}
    assert "Unconfirmed" not in in_series(tmp_path, **stale, **{"pc/next": [1] * 25})
    told = in_series(tmp_path, **stale, **{"mac/next": [1] * 25})["Unconfirmed"]
    assert "last run in pc/main" in told and "In mac/next, its last 5 runs" in told


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Only ``unused.py`` is beyond the benchmark's imports. The 21st commit changes no code."""
    repo = Repo(tmp_path_factory.mktemp("project"))
    files = {"benchmarks/suite.py": "from lib import api\n", "lib/api.py": "import lib.sort\n"}
    repo.commit("lib/__init__.py", "lib/sort.py", "lib/unused.py", files=files)
    paths = {5: "lib/unused.py", 20: "README.md"}
    commits = [repo.commit(files={paths.get(n, "lib/sort.py"): f"x = {n}\n"}) for n in range(26)]
    return cc.mine(repo), commits


@pytest.mark.parametrize(
    ("steps", "topic", "words"),
    [
        ({10: 1.3}, "Slowdown", "Check its only commit"),
        ({5: 1.3}, "Less plain", "30% slower"),
        ({5: 2}, "Unclear", "from benchmarks/suite.py to what changed, lib/unused.py"),
        ({10: 2, 20: 1.7}, "Unclear", "also moved by +70% in event 2, where no code changed"),
    ],
)
def test_a_range_that_may_be_innocent_is_not_blamed(project, tmp_path, steps, topic, words):
    history, commits = project
    values = noise(1, len(commits), scale=1e-4)
    for run, size in steps.items():
        values[0, run:] += np.log(size)
    finding = pm.report(as_results(values, commits), tmp_path, history=history).findings[1]
    assert finding.startswith(topic) and words in finding
    assert "; ask " not in finding


def of_functions(values, commits=None):
    """Results in which each benchmark is a function of its own, and the first is ``time_sort``."""
    results = as_results(values, commits).replace(benchmark_name(0), "time_sort")
    return results.assign(benchmark=results["benchmark"].str.replace("(", "_"))


@pytest.mark.parametrize(
    ("name", "others", "environments", "asks"),
    [
        ("time_sort", 0, "a", True),
        ("time_parse", 0, "a", False),
        ("time_sort", 3, "a", False),
        ("time_parse", 3, "ab", True),
    ],
)
def test_a_person_is_named_only_on_evidence(project, tmp_path, name, others, environments, asks):
    history, commits = project
    values = noise(8, len(commits), scale=1e-4)
    values[: 1 + others, 10:] += 0.3
    values[0, 10:] += 0.5
    results = of_functions(values, commits).replace("time_sort", name)
    results = pd.concat(results.assign(environment=one) for one in environments)
    finding = pm.report(results, tmp_path, history=history).findings[1]
    assert finding.startswith("Slowdown") and f"only commit, {commits[10][:10]}" in finding
    assert ("; ask " in finding) == asks != ("back to back" in finding)


@pytest.mark.parametrize(("days", "topic"), [(0, "Slowdown"), (30, "Unclear")])
def test_most_benchmarks_jump_between_runs_weeks_apart(tmp_path, days, topic):
    values = noise(8, 30, scale=1e-4)
    values[:5, 15:] += 0.2
    values[0, 15:] += 1
    results = of_functions(values)
    is_later = results["commit"].str[3:].astype(int) >= 15
    results["run_started"] = pd.to_datetime(is_later * days, unit="D", utc=True)
    finding = pm.report(results, tmp_path).findings[1]
    assert finding.startswith(topic)
    assert ("30 days apart" in finding) == ("4 of the 7 other" in finding) == bool(days)


def test_a_new_harness_counts_for_all_that_show_it_and_is_told_of_the_rest(tmp_path):
    values = noise(12, 30, scale=1e-4)
    values[:4, 15:] += np.log([[3], [1.7], [2], [2]])
    results = of_functions(values)
    loops = dict(zip(results["benchmark"].unique(), [1, 8, 900, 900], strict=False))
    is_earlier = results["commit"].str[3:].astype(int) < 15
    results["loops"] = results["benchmark"].map(loops).where(is_earlier, 1)
    finding = pm.report(results, tmp_path).findings[1]
    causes = pd.read_csv(tmp_path / "tables/steps.csv")["cause"]
    assert causes.tolist() == ["code", "harness", "harness", "harness"]
    assert finding.startswith("Unclear: time_sort") and "timing went from 900 to 1" in finding


def test_one_later_speed_up_does_not_mend_each_of_several_slowdowns(tmp_path):
    earlier, later = [1] * 10 + [2] * 10 + [4] * 10, [0] * 30 + [4] * 10 + [2] * 10
    told = in_series(tmp_path, a=earlier, b=later)
    assert "got 100% slower between run9 and run10" in told["Slowdown"]
    steps = pd.read_csv(tmp_path / "tables/steps.csv").set_index("after_commit")
    assert steps["recovered"]["run20"] is True


def test_a_step_that_most_benchmarks_share_is_unclear(tmp_path):
    values = noise(12, 40)
    values[:8, 20:] += np.log(2)
    finding = pm.report(of_functions(values), tmp_path).findings[1]
    assert "Shared code, such as an import at start-up, can do that, and so can a mach" in finding
    assert finding.startswith("Unclear") and "7 of the 11 other benchmark functions" in finding


def test_plain_slowdowns_beyond_the_first_are_named(tmp_path):
    values = noise(20, 40)
    values[0, 10:] += np.log(3)
    values[8, 20:] += np.log(2)
    more = pm.report(as_results(values), tmp_path, top=1).findings[2]
    assert more.startswith("More: 1 further plain slowdown") and "slower in event 2" in more


def test_no_commit_is_named_among_equals_and_the_page_counts_one_way(tmp_path):
    repo = Repo(tmp_path / "sorting")
    commits = [repo.commit("src/sort.py") for _ in range(21)]
    values = noise(2, 16)
    values[0, 8:] += 0.5
    values[1, 3:] = np.nan
    results = as_results(values, commits[:8] + commits[13:])
    report = pm.report(results, tmp_path / "page", history=repo.path)
    assert report.findings[1].endswith("Bisect its 6 commits; the event ranks the suspects.")
    assert "1 of 2 benchmarks with enough runs over 16 measured commits" in report.findings[0]
    page = report.page.read_text(encoding="utf-8")
    assert "2 benchmarks · 16 measured commits" in page and "the history of sorting" in page
