"""The study of which commits cause regressions, on synthetic projects whose truth is known."""

import runpy

import numpy as np
import pandas as pd
import pytest
from places import ROOT
from repos import synthetic_history
from scipy.optimize import minimize
from scipy.stats import norm

import perfmodel as pm
from cochange.common.errors import CochangeError, CochangeWarning
from cochange.common.notes import notes_of
from perfmodel.regressions.risk.likelihoods import Estimate, RangeRates
from perfmodel.regressions.risk.measured import pool, study_cohorts
from perfmodel.regressions.risk.ranges import Cohort
from perfmodel.regressions.risk.ratios import TRAITS, ratio_rows


def cohort(seed, hotspot_ratio, ranges=800):
    """Large commits have every trait more often, and cause more regressions."""
    random = np.random.default_rng(seed)
    owner = np.repeat(np.arange(ranges), random.integers(1, 8, ranges))
    files = random.geometric(0.5, len(owner))
    traits = {trait: random.random(len(owner)) < 1 - 0.75**files for trait in TRAITS}
    commits = pd.DataFrame({"range": owner, "lines": 9 * files, "files": files, **traits})
    rates = 0.03 * files * np.where(commits["hotspot"], hotspot_ratio, 1)
    slower = np.bincount(owner, random.poisson(rates)) > 0
    unknown = pd.array([None] * ranges, "boolean")
    outcomes = {"slower": slower, "faster": unknown, "confirmed": unknown, "unfiltered": unknown}
    return Cohort(pd.DataFrame({"range": range(ranges), "benchmarks": 50, **outcomes}), commits)


def test_the_fit_is_the_maximum_that_a_general_optimiser_finds():
    ranges, commits = cohort(0, 2)
    design = np.column_stack([np.ones(len(commits)), np.log(commits["files"]), commits["hotspot"]])
    slower = ranges["slower"].to_numpy()

    def surprise(coefficients):
        escape = np.exp(-np.bincount(commits["range"], np.exp(design @ coefficients)))
        return -np.log(np.where(slower, 1 - escape, escape)).sum()

    model = RangeRates(slower, design, np.searchsorted(commits["range"], ranges["range"]))
    assert model.peak(np.zeros(3)) == pytest.approx(minimize(surprise, [-3, 0, 0]).x, abs=1e-3)


def test_a_planted_effect_is_found_and_size_alone_gives_none():
    cohorts = {name: cohort(seed, 3) for seed, name in enumerate("abc")}
    table = study_cohorts(cohorts, shuffles=0).query("project == 'pooled'").set_index("trait")
    assert table["low"]["hotspot"] < 3 < table["high"]["hotspot"]
    assert (table["p_holm"] < 0.05).tolist() == [True, False, False, False]


def test_p_values_are_calibrated_without_an_effect():
    cohorts = {str(seed): cohort(seed, 1, 300) for seed in range(20)}
    table = study_cohorts(cohorts, shuffles=1).query("project != 'pooled'")
    assert 0.005 < (table["p_value"] < 0.05).mean() < 0.09
    assert 0.005 < table["shuffled_alarms"].mean() < 0.09


def test_pooling_and_holm_by_hand():
    # Q = 8 on one degree of freedom, so the variance between projects is 7 / 4.
    assert pool([Estimate(0, 0.5), Estimate(2, 0.5), Estimate()])[:2] == pytest.approx((1, 1))
    # Projects that agree better than chance do not narrow the interval.
    assert pool([Estimate(1, 0.5), Estimate(1, 0.5)])[:2] == pytest.approx((1, 0.5 / 2**0.5))
    estimates = [Estimate(norm.isf(p / 2), 1) for p in (0.04, 0.01, np.nan, 0.03)]
    adjusted = ratio_rows("slower", estimates)["p_holm"].tolist()
    assert adjusted == pytest.approx([0.09, 0.04, np.nan, 0.09], nan_ok=True)


def project(commit_count):
    """A commit to the hot file slows one benchmark six times as often as any other."""
    random = np.random.default_rng(0)
    is_hot = random.random(commit_count) < 0.3
    paths = [["hot.py"] if hot else [f"{random.integers(400)}.py"] for hot in is_hot]
    history = synthetic_history(paths)
    levels = np.zeros((commit_count, 60))
    causes = np.flatnonzero(random.random(commit_count) < np.where(is_hot, 0.3, 0.05))
    for number, commit in enumerate(causes):
        levels[commit:, number % 60] += 0.4
    tables = []
    for environment, every in [("first", 2), ("second", 3)]:
        seconds = np.exp(levels + random.normal(0, 0.01, levels.shape))
        wide = pd.DataFrame(seconds, history.commits["hash"].rename("commit"))[::every]
        long = wide.add_prefix("time_").melt(
            var_name="benchmark", value_name="seconds", ignore_index=False
        )
        tables.append(long.reset_index().assign(environment=environment))
    return pd.concat(tables), history


def test_one_call_from_results_to_rate_ratios():
    with pytest.warns(CochangeWarning, match="Some traits cannot be judged"):
        table = pm.regression_risk(*project(900), shuffles=5)
    hotspot = table[table["trait"] == "hotspot"].set_index("outcome")
    assert hotspot["low"]["slower"] > 2 and hotspot["low"]["confirmed"] > 2
    assert hotspot["with_outcome"]["confirmed"] > 0.9 * hotspot["with_outcome"]["slower"]
    assert np.isnan(hotspot["rate_ratio"]["faster"])
    assert any("that second covers, it confirms" in note for note in notes_of(table))


def test_a_short_history_gives_no_estimate_and_says_why():
    results, history = project(24)
    with pytest.warns(CochangeWarning, match="10 ranges with a regression"):
        assert pm.regression_risk(results, history)["rate_ratio"].isna().all()
    with pytest.raises(CochangeError, match="Choose from 'first', 'second'"):
        pm.regression_risk(results, history, environment="third")


def test_the_recorded_estimates_follow_from_the_recorded_commits():
    fitted = runpy.run_path(str(ROOT / "paper/regression_risk.py"))["measured"]()
    recorded = pd.read_csv(ROOT / "data/regression-risk.estimates.csv")
    assert fitted["rate_ratio"].tolist() == pytest.approx(
        recorded["rate_ratio"].tolist(), rel=1e-3, nan_ok=True
    )
