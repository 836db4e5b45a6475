"""The study of which commits need fixes, on synthetic projects whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from places import ROOT
from repos import Repo, synthetic_history

import cochange as cc
import perfmodel as pm
from cochange.common.notes import notes_of
from perfmodel.regressions.risk.fixes import OUTCOMES, gather_fixes
from perfmodel.regressions.risk.likelihoods import StratumRates
from perfmodel.regressions.risk.ratios import TRAITS
from perfmodel.regressions.risk.traced import study_fixes


def synthetic_commits(seed, count=12_000):
    """Only `unfamiliar` has an effect, and only on `mended`. Every other trait is a trap.

    Hotspots are young, so that their faults are not found yet. Fragmented files are busy, which is
    a risk. Large commits miss partners, and are a risk too.
    """
    random = np.random.default_rng(seed)
    days, files = random.integers(1, 1500, count), random.geometric(0.5, count)
    recent = random.geometric(0.1, count)
    commits = pd.DataFrame(
        {
            "project": random.integers(12, size=count),
            "month": (1500 - days) // 30,
            "days": days,
            "files": files,
            "added": files * random.geometric(0.1, count),
            "recent_commits": recent,
            "hotspot": random.random(count) > days / 1500,
            "fragmented": random.random(count) < recent / 25,
            "unfamiliar": random.random(count) < 0.3,
            "missing_partner": random.random(count) < 1 - 0.75**files,
        }
    ).assign(deleted=1, new_files=0, lines_before=100, established=True)
    rates = 0.02 * (files * (1 + recent) * days / 1500) ** 0.5
    return commits.assign(
        mended=random.random(count) < rates * np.where(commits["unfamiliar"], 2, 1),
        bug=random.random(count) < rates,
    )


def test_the_fit_and_its_error_are_those_of_a_poisson_regression_with_dummies():
    commits = synthetic_commits(0, 1500).sort_values("project")
    design = np.column_stack([np.log(commits["files"]), commits["unfamiliar"]])
    outcomes, days, months = (commits[name].to_numpy() for name in ("mended", "days", "month"))
    starts = np.unique(commits["project"], return_index=True)[1]
    ours = StratumRates(outcomes, design, starts, days).estimate(np.zeros(2), months)

    dummies = np.column_stack([pd.get_dummies(commits["project"]), design])
    model = sm.GLM(outcomes, dummies, sm.families.Poisson(), exposure=days)
    plain, clustered = model.fit(), model.fit(cov_type="cluster", cov_kwds={"groups": months})
    assert ours.log_ratio == pytest.approx(plain.params[-1], abs=1e-4)
    assert ours.error == pytest.approx(max(plain.bse[-1], clustered.bse[-1]), rel=0.01)


def test_a_planted_effect_is_found_and_size_activity_and_youth_give_none():
    commits = synthetic_commits(1)
    raw = commits.groupby("hotspot")["bug"].mean()
    assert raw[True] < 0.8 * raw[False]
    table = study_fixes(commits, ["mended", "bug"], shuffles=10).set_index(["outcome", "trait"])
    planted = [("mended", "unfamiliar"), ("mended/bug", "unfamiliar")]
    assert table.index[table["p_holm"] < 0.025].tolist() == planted
    assert (table["low"][planted] < 2).all() and (table["high"][planted] > 2).all()
    assert table.loc["mended", "shuffled_alarms"].mean() < 0.15


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Each file is written, and then edited once. Returns it, and each file's first commit."""
    repo = Repo(tmp_path_factory.mktemp("risk"))
    messages = {
        "regressed": "Fix a performance regression in parsing",
        "named": "Speed up parsing\n\nFixes: {}",
        "faster": "Speed up parsing\n\nThere is no performance regression for short texts.",
        "crashed": "Fix a crash in parsing",
        "extended": "Accept tabs",
        "hasty": "Speed up lexing",
    }
    causes = {}
    for name, message in messages.items():
        causes[name] = repo.commit(files={f"{name}.py": f"{name} = old()\n"}, message=f"Add {name}")
        files, days = {f"{name}.py": f"{name} = new(x)\n"}, 0.1 if name == "hasty" else 3
        repo.commit(files=files, message=message.format(causes[name]), days=days)
    repo.commit("README.md", days=5)
    return repo, causes


def test_each_kind_of_later_commit_is_its_own_outcome(project):
    repo, causes = project
    commits = gather_fixes(cc.mine(repo), sample=100, seed=0).commits.set_index("hash")
    found = {
        name: [outcome for outcome in OUTCOMES if commits.loc[cause, outcome]]
        for name, cause in causes.items()
    }
    assert found == {
        "regressed": ["mended"],
        "named": ["mended", "mended_named"],
        "faster": ["sped_up"],
        "crashed": ["bug"],
        "extended": ["edited"],
        "hasty": [],
    }


def test_a_small_project_without_benchmarks_gets_no_estimate_and_the_reason(project):
    table = pm.regression_risk(history=project[0])
    assert table["trait"].tolist()[:4] == list(TRAITS) and table["rate_ratio"].isna().all()
    assert any("2 were mended, and 1 sped up" in note for note in notes_of(table))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"results": "."}, "Name the project"),
        ({"history": ".", "environment": "i7"}, "none were given"),
        ({"history": synthetic_history([["a.py"]])}, "cannot be traced"),
    ],
)
def test_a_call_that_cannot_be_answered_says_why(options, message):
    with pytest.raises(cc.CochangeError, match=message):
        pm.regression_risk(**options)


def test_the_recorded_estimates_follow_from_the_recorded_commits():
    commits = pd.read_parquet(ROOT / "data/regression-risk.fixes.commits.parquet")
    recorded = pd.read_csv(ROOT / "data/regression-risk.fixes.estimates.csv")
    columns = ["rate_ratio", "low", "high"]
    expected = recorded.loc[recorded["outcome"] == "mended", columns].to_numpy()
    assert study_fixes(commits, ["mended"])[columns].to_numpy() == pytest.approx(expected, rel=1e-3)
