"""The verdict: what fails a check, what is excused, and what cannot be judged. All is synthetic."""

import re

import numpy as np
import pandas as pd
import pytest
from benchmark_results import as_results, benchmark_name, noise, places
from repos import Repo

import cochange as cc
import perfmodel as pm


def runs_of(results):
    return results["commit"].str.removeprefix("run").astype(int)


def check(results, since="run2", **options):
    steps = pm.find_regressions(results, since=since, **options)
    return steps, steps.attrs["verdict"], " ".join(steps.attrs["notes"])


def in_environments(**values):
    return pd.concat(as_results(own).assign(environment=name) for name, own in values.items())


def dated(results):
    return results.assign(time=pd.to_datetime(runs_of(results), unit="D", utc=True))


@pytest.mark.parametrize(("benchmarks", "runs"), [(1, 12), (1, 60), (6, 20), (40, 12), (40, 60)])
def test_a_slowdown_of_the_last_three_commits_fails(benchmarks, runs):
    values = noise(benchmarks, runs)
    assert check(as_results(values))[1] == "pass"
    values[0, -3:] += np.log(1.2)
    steps, verdict, _ = check(as_results(values))
    assert (places(steps), verdict) == ({(0, runs - 3)}, "fail")


@pytest.mark.parametrize("spikes", [[-2], [-3], [-2, -5], [-2, -3], [-6, -1]])
@pytest.mark.parametrize(("before", "after"), [(6, 6), (10, 4), (15, 10)])
def test_slow_runs_before_a_slowdown_do_not_let_it_pass(before, after, spikes):
    values = noise(1, before + after, scale=0.02)
    values[0, before + np.array(spikes)] += np.log(2)
    assert check(as_results(values[:, : before - 1]), since="run0")[1] != "fail"
    values[0, before:] += np.log(2)
    assert check(as_results(values))[1] in (["fail"] if len(spikes) == 1 else ["fail", "undecided"])


def test_three_very_slow_runs_after_a_spike_do_not_pass():
    values = np.log([[92, 88, 87, 331, 87, 430, 432, 435]])
    assert check(as_results(values), since="run4")[1] != "pass"


def test_a_step_that_may_lie_after_the_revision_does_not_pass():
    values = noise(1, 60, scale=0.03)
    values[0, 39:] += np.log([1.43] + [2] * 20)
    assert check(as_results(values), since="run39")[1] != "pass"
    assert check(as_results(values), since="run45")[1] == "pass"


def test_a_brief_step_of_everything_is_told_by_its_own_size():
    values = noise(40, 40)
    values[:, 20:24] += np.log(2)
    reasons = " ".join(check(as_results(values))[0]["reason"])
    (percent,) = set(re.findall(r"typically by \+(\d+)%", reasons))
    assert 97 <= int(percent) <= 103


def test_steps_close_together_are_each_found():
    values = noise(4, 30)
    for run, ratio in {10: 1.2, 13: 1.3, 17: 0.8, 21: 1.5}.items():
        values[0, run:] += np.log(ratio)
    assert places(check(as_results(values))[0]) == {(0, 10), (0, 13), (0, 17), (0, 21)}


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize("benchmarks", [1, 20])
def test_slow_newest_runs_are_unconfirmed_and_do_not_pass(runs, benchmarks):
    values = noise(20, 30)
    values[:benchmarks, -runs:] += np.log(1.3)
    steps, verdict, notes = check(as_results(values))
    assert steps.empty and verdict == "undecided" and steps.attrs["fails"]
    assert f"in {benchmarks} series" in notes and f"from run{30 - runs} on" in notes


def test_a_check_that_judged_nothing_does_not_pass(cli, tmp_path):
    assert check(as_results(noise(4, 20)), since="run19")[1] == "undecided"
    as_results(noise(4, 5)).to_csv(tmp_path / "short.csv", index=False)
    assert cli("perfmodel", "regressions", tmp_path / "short.csv").status == 3
    assert cli("perfmodel", "regressions", tmp_path / "short.csv", "--since", "run1").status == 3


def test_when_everything_slows_only_evidence_excuses_it():
    values = noise(12, 40)
    values[:, 20:] += np.log(2)
    results = as_results(values)
    runs = runs_of(results)

    def judged(results):
        steps, verdict, _ = check(results)
        return set(steps["cause"]), verdict

    assert judged(results) == ({"unclear"}, "fail")
    for column in ("machine", "software"):
        changed = results.assign(**{column: np.where(runs < 20, "a=1, b=1", "a=2, b=1")})
        assert judged(changed) == ({"environment"}, "pass")
    assert judged(results.assign(machine="host=" + runs.astype(str))) == ({"unclear"}, "fail")
    assert judged(in_environments(a=values, b=noise(12, 40, seed=1))) == ({"environment"}, "pass")
    assert judged(in_environments(a=values, b=values)) == ({"unclear"}, "fail")
    ended = noise(12, 40, seed=1)
    ended[:, 19:] = np.nan
    assert judged(in_environments(a=values, b=ended)) == ({"unclear"}, "fail")


def test_new_software_does_not_excuse_one_benchmark():
    values = noise(12, 40)
    values[0, 20:] += np.log(2)
    results = as_results(values)
    steps, verdict, _ = check(
        results.assign(software=np.where(runs_of(results) < 20, "a=1", "a=2"))
    )
    assert verdict == "fail" and "from a=1 to a=2" in steps["reason"][0]


@pytest.mark.parametrize(
    ("slowdown", "loops", "cause"), [(3, 1, "harness"), (100, 1000, "code"), (1e6, 1, "code")]
)
def test_fewer_loops_are_the_harness_unless_the_slowdown_explains_them(slowdown, loops, cause):
    values = noise(1, 30)
    values[0, 15:] += np.log(slowdown)
    results = as_results(values)
    results["loops"] = np.where(runs_of(results) < 15, 100_000, loops)
    assert check(results)[0]["cause"].tolist() == [cause]


def test_a_benchmark_that_stops_giving_results_is_broken():
    results = as_results(noise(4, 30))
    is_first = results["benchmark"] == benchmark_name(0)
    is_late = is_first & (runs_of(results) >= 22)
    rates = results[~is_late].assign(version="per items")
    for stopped in (results.assign(failed=is_late), results[~is_late], rates):
        steps, verdict, notes = check(stopped)
        assert (places(steps), steps["cause"][0], verdict) == ({(0, 22)}, "broken", "fail")
        assert f"{benchmark_name(0)} gives no result from run22 on" in notes
    assert check(results.assign(failed=is_late), since="run23")[1] == "pass"
    flaky = results.assign(failed=is_first & runs_of(results).isin([8, 15, 29]))
    renamed = results.assign(benchmark=results["benchmark"].mask(is_late, "new"))
    assert check(flaky)[1] == check(renamed)[1] == "pass"


@pytest.mark.parametrize(
    ("earlier", "since", "is_broken"),
    [(0, 1, True), (1, 3, True), (4, 3, False), (4, 8, False), (4, 9, True), (20, 11, True)],
)
def test_a_flaky_benchmark_must_fail_for_longer_than_it_used_to(earlier, since, is_broken):
    results = as_results(noise(2, 45))
    fails = runs_of(results).isin([*range(12, 12 + earlier), *range(45 - since, 45)])
    steps = check(results.assign(failed=fails & (results["benchmark"] == benchmark_name(0))))[0]
    assert steps["cause"].tolist() == ["broken"] * is_broken


def test_an_outage_of_long_ago_excuses_no_break():
    results = as_results(noise(2, 60))
    fails = runs_of(results).isin([*range(8, 16), 57, 58, 59])
    steps = check(results.assign(failed=fails & (results["benchmark"] == benchmark_name(0))))[0]
    assert steps["cause"].tolist() == ["broken"]


def test_one_regression_is_one_event_placed_by_the_densest():
    dense, sparse, flat = (noise(8, 80, seed=seed) for seed in range(3))
    dense[0, 42:] += 0.4
    sparse[:2, 42:] += 0.3
    sparse[:, np.arange(80) % 5 > 0] = np.nan
    steps = pm.find_regressions(dated(in_environments(dense=dense, sparse=sparse, flat=flat)))
    assert steps["run_after"].tolist() == ["run42", "run45", "run45"]
    (event,) = pm.regression_events(steps).to_dict("records")
    assert (event["before_commit"], event["after_commit"]) == ("run41", "run42")
    assert (event["environments_seen"], event["environments_flat"]) == (2, 1)


def test_what_another_environment_did_not_see_ranks_lower():
    a, b = noise(8, 60), noise(8, 60, seed=1)
    a[0, 20:] += 0.4
    a[4, 40:] += 0.3
    b[4, 40:] += 0.3
    events = pm.regression_events(in_environments(a=a, b=b))
    assert events[["after_commit", "environments_flat"]].values.tolist() == [
        ["run40", 0],
        ["run20", 1],
    ]


@pytest.mark.parametrize(
    ("start", "mend", "recovered"),
    [(30, -0.3, True), (45, -0.3, True), (30, 0, False), (45, 0, pd.NA)],
)
def test_a_later_environment_tells_what_became_of_a_slowdown(start, mend, recovered):
    old, new = noise(4, 80), noise(4, 80, seed=1)
    old[0, 20:] += 0.3
    old[:, 40:] = new[:, :start] = np.nan
    new[0, 60:] += mend
    steps = pm.find_regressions(dated(in_environments(old=old, new=new)))
    assert steps.query("ratio > 1")["recovered"].tolist()[0] is recovered


def test_recovery_goes_by_today_s_level_less_a_known_change_of_machine():
    values = noise(12)
    values[0, 20:] += 0.3
    values[:, 60:] -= 0.3
    results = as_results(values)
    known = results.assign(machine=np.where(runs_of(results) < 60, "cpu=old", "cpu=new"))
    assert check(results)[1] == "pass" and check(known)[1] == "fail"
    assert check(known)[0]["ratio_today"][0] == pytest.approx(np.exp(0.3), rel=0.02)


def test_the_end_of_a_brief_dip_is_no_headline_yet_fails_a_check_from_within_it(tmp_path):
    values = noise(4, 40)
    values[0, 20:23] -= 7
    values[1, 10:] += 0.3
    values[1, 30:] += 1
    findings = pm.report(as_results(values), tmp_path).findings
    assert [benchmark_name(1) in finding for finding in findings[1:]] == [True, True]
    assert "between run9 and run10" in findings[2]
    assert check(as_results(values[:1]), since="run21")[1] == "fail"


def test_a_brief_dip_is_no_mend():
    values = noise(4, 60)
    values[0, 20:] += 0.3
    values[0, 40:44] -= 0.3
    events = pm.regression_events(as_results(values))
    assert events.query("still_slower > 0")["after_commit"].tolist() == ["run20"]


def test_an_unexplained_speed_up_that_lasts_is_a_mend_in_any_environment():
    old, new = noise(12, 80), noise(12, 80, seed=1)
    old[0, 20:] += 0.3
    old[:, 40:] = new[:, :30] = np.nan
    new[:, 60:] -= 0.3
    steps = pm.find_regressions(dated(in_environments(old=old, new=new)))
    assert steps.query("ratio > 1")["recovered"].tolist() == [True]


@pytest.mark.parametrize(("slowed_again", "recovered"), [(1, True), (12, False)])
def test_a_machine_that_comes_and_goes_mends_nothing(slowed_again, recovered):
    values = noise(12, 80)
    values[0, 20:] += 0.3
    values[:, 40:] -= 0.3
    values[:slowed_again, 60:] += 0.3
    steps = pm.find_regressions(as_results(values))
    assert steps.query("after_commit == 'run20'")["recovered"].tolist() == [recovered]


def test_new_loops_for_most_benchmarks_explain_the_rest():
    values = noise(12, 30)
    values[:, 15:] += 0.2
    results = as_results(values)
    is_slow = results["benchmark"] == benchmark_name(0)
    results["loops"] = np.where((runs_of(results) < 15) & ~is_slow, 1000, 1)
    assert check(results)[0]["cause"].tolist() == ["harness"] * 12


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("project"))
    settings = '[benchmarks]\nthresholds = { "*.Class1.*" = 0.5 }\n'
    repo.commit("benchmarks/sorting.py", files={"cochange.toml": settings})
    edits = {
        5: ["docs/theme/layout.js", "doc_requirements.txt"],
        8: ["benchmarks/sorting.py"],
        11: ["pyproject.toml"],
        14: ["src/sort.py", "benchmarks/sorting.py"],
        16: ["src/prompts/system.md"],
    }
    hashes = [repo.commit(*edits.get(number, ["src/sort.py"])) for number in range(22)]
    return cc.mine(repo), hashes


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (5, "environment"),
        (8, "harness"),
        (11, "unclear"),
        (14, "unclear"),
        (16, "unclear"),
        (17, "code"),
    ],
)
def test_what_a_range_edits_decides_its_cause(project, run, cause, tmp_path):
    history, hashes = project
    values = noise(4, 22)
    values[0, run:] += 0.4
    results = as_results(values, hashes).replace(benchmark_name(0), "time_sort")
    report = pm.report(results, tmp_path, history=history)
    assert pd.read_csv(tmp_path / "tables/steps.csv")["cause"].tolist() == [cause]
    assert ("; ask " in " ".join(report.findings)) == (cause == "code")


def test_the_settings_accept_a_regression_and_set_a_threshold(project, tmp_path):
    history, hashes = project
    values = noise(8, 22)
    values[[0, 4], 17:] += 0.3
    results, config = as_results(values, hashes), tmp_path / "more.toml"

    def accepting(benchmark, commit, history=history):
        entry = f'{{ benchmark = "{benchmark}", commit = "{commit[:8]}" }}'
        config.write_text(f"[benchmarks]\naccept = [{entry}]\n")
        return check(results, hashes[0], history=history, config=config)

    steps, verdict, _ = accepting("suite.Class0.time_0", hashes[17])
    assert (steps["accepted"].tolist(), verdict) == ([True], "pass")
    assert accepting("suite.Class0.time_0", hashes[16])[1] == "fail"
    assert "matches no benchmark" in accepting("other", hashes[17])[2]
    assert accepting("*", hashes[17], history=None)[1] == "pass"
    config.write_text("[benchmarks]\nthresholds = { a.b = 0.1 }\n")
    with pytest.raises(cc.CochangeError, match=r"In more\.toml: write each name in quotes"):
        pm.find_regressions(results, config=config)
