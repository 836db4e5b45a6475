"""A headline claims only what the runs show. All results here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from benchmark_results import as_results, noise
from repos import Repo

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


def test_the_last_runs_decide_what_is_left(told):
    assert "gave 1.5 s: still 50% slower" in told([1] * 15 + [2] * 15 + [1.5] * 9, 1e-4)[0]
    assert "the very last is back" in told([1] * 15 + [2] * 15 + [1])[0]


@pytest.mark.parametrize(
    "levels",
    [
        [1] * 20 + [1.05] * 20,
        [1] * 10 + [1.15] * 12 + [1] * 12 + [1.15] * 12,
        [1] * 30 + [1.6, 1.6, 1.6, 1.6, 1] * 2 + [1.6, 1.6, 1] * 3 + [1.6] * 4,
    ],
    ids=["small", "a level that it had", "two kinds of runner"],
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


def test_a_slowdown_that_came_back_is_not_told_for_a_later_one(tmp_path):
    values = noise(12, 100)
    values[0, 10:] += 0.3
    values[:, 45:] -= 0.3
    values[:, 70:] += 0.6
    topics = [one.partition(":")[0] for one in pm.report(as_results(values), tmp_path).findings]
    assert topics == ["Overall", "Unclear", "Less plain"]


def test_a_range_that_gaps_widened_points_to_the_narrower_one(tmp_path):
    repo = Repo(tmp_path / "repo")
    commits = [repo.commit("src/sort.py") for _ in range(20)]
    values = noise(2, 20)
    values[:, 10:] += [[0.9], [0.5]]
    values[0, 8:12] = np.nan
    report = pm.report(as_results(values, commits), tmp_path / "page", history=repo.path)
    assert "Bisect its 5 commits. They hold those of event 2" in report.findings[1]


def test_no_commit_is_named_among_equals_and_the_page_counts_one_way(tmp_path):
    repo = Repo(tmp_path / "sorting" / "repo")
    commits = [repo.commit("src/sort.py") for _ in range(21)]
    values = noise(2, 16)
    values[0, 8:] += 0.5
    values[1, 3:] = np.nan
    results = as_results(values, commits[:8] + commits[13:])
    report = pm.report(results, tmp_path / "page", history=repo.path)
    assert report.findings[1].endswith("6 commits. The event ranks them, but no guess is safe.")
    assert "1 of 2 benchmarks with enough runs over 16 measured commits" in report.findings[0]
    page = report.page.read_text(encoding="utf-8")
    assert "2 benchmarks · 16 measured commits" in page and "the history of sorting" in page
