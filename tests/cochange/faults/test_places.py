"""Fixes by file, in the review and in check. All histories are synthetic."""

import numpy as np
import pandas as pd
import pytest
from repos import Repo
from sklearn.linear_model import PoissonRegressor

import cochange as cc
from cochange.analysis.faults.lives import direction
from cochange.analysis.faults.places import _expected, fixes_by_place, work_on_code

pytestmark = pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
ADA, GRACE = "Ada Lovelace <ada@example.org>", "Grace Hopper <grace@example.org>"


def project_in(folder):
    """One fix for two other changes everywhere, also in the busiest file."""
    commits = [([f"src/f{file}.py"], ADA, "Extend") for file in range(12) for _ in range(4)]
    commits += [([f"src/f{file}.py"], ADA, "Fix a crash") for file in range(12) for _ in range(2)]
    commits += [(["src/busy.py"], ADA, subject) for subject in ["Extend", "Tune", "Fix it"] * 12]
    commits += [(["src/brittle.py"], ADA, "Extend")] * 2
    commits += [(["src/brittle.py"], ADA, "Fix a crash")] * 16
    return Repo(folder / "repo").import_commits(commits, days=2)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = project_in(tmp_path_factory.mktemp("places"))
    repo.git("reset", "-q", "--hard")
    return repo


def test_hotspots_count_fixes(project):
    table = cc.hotspots(project).set_index("path")
    assert table.loc["src/busy.py", ["fixes", "recent_fixes", "changes"]].tolist() == [12, 12, 36]


def test_only_what_activity_does_not_explain_is_a_finding(project, tmp_path):
    cc.save(cc.anonymize(project), tmp_path / "shared.cochange")
    written = cc.report(tmp_path / "shared.cochange", tmp_path / "review")
    (finding,) = [one for one in written.findings if one.startswith("Faults")]
    assert "16 of the 18 changes to src/brittle.py" in finding and "busy" not in finding
    files = pd.read_csv(tmp_path / "review/tables/fixes_by_file.csv").set_index("path")
    assert files.loc["src/brittle.py", "written_share"] == pytest.approx(16 / 52)


@pytest.mark.parametrize(
    ("fixes", "word"), [([40, 10], "rising"), ([10, 40], "falling"), ([22, 20], "steady")]
)
def test_a_trend_needs_more_than_chance(fixes, word):
    assert direction(pd.Series(fixes), pd.Series([100, 100])) == word


def test_check_remarks_on_brittle_and_unfamiliar_code(project, cli):
    project.git("switch", "-qc", "topic")
    project.commit("src/brittle.py", "src/busy.py", author=GRACE)
    project.git("switch", "-qc", "own", "main")
    project.commit("src/busy.py")
    project.git("switch", "-q", "main")
    done = cli("cochange", "check", f"{project}#topic", "--base", "main")
    assert done.status == 0 and "src/brittle.py needed 16 fixes" in done.out
    assert "no earlier edit by the change's author to src/brittle.py, src/busy.py" in done.out
    assert cc.check(f"{project}#own", base="main").attrs["remarks"] == ()


def test_fixes_that_fall_at_random_make_nothing_stand_out(project):
    history = cc.mine(project)
    work, paths = work_on_code(history, 30), history.files["path"]
    for seed in range(5):
        shuffled = work.assign(is_fix=np.random.default_rng(seed).permutation(work["is_fix"]))
        assert not fixes_by_place(history, shuffled, paths)["stands_out"].any()


def test_the_expectation_is_that_of_a_poisson_regression():
    random = np.random.default_rng(0)
    lines, changes = random.integers(10, 3000, 2000), random.integers(0, 60, 2000)
    fixes = random.poisson(0.1 * lines**0.5 * (1 + changes) ** 0.4)
    terms = np.log1p(np.column_stack([lines, changes]))
    oracle = PoissonRegressor(alpha=0, tol=1e-8).fit(terms, fixes).predict(terms)
    assert _expected(fixes, lines, changes) == pytest.approx(oracle, rel=0.01)


@pytest.mark.parametrize("checked_in", [True, False])
def test_a_projects_own_rule_replaces_ours(repo, tmp_path, checked_in):
    listed = repo.commit("a.py", message="Handle zero")
    repo.commit("a.py", message="Fix the layout")
    repo.commit("a.py", message="BUG-7 handle one")
    repo.commit("a.py", message="Speed up parsing")
    files = {
        "cochange.toml": "[fixes]\nbug = ['^BUG-\\d', 'bugs.csv']\n",
        "bugs.csv": f"Issue;Commit\r\n3;https://example.org/c/{listed[:9]}\r\n4;{'0' * 40}\r\n",
    }
    repo.commit(files=files)
    history = cc.mine(repo)
    if not checked_in:
        with pytest.warns(cc.CochangeWarning, match="lacks 1 fix"):
            history = cc.mine(repo, config=repo.path / "cochange.toml", checked_in=False)
    cc.save(history, tmp_path / "saved.cochange")
    kinds = cc.commits(tmp_path / "saved.cochange")["kind"].tolist()
    assert kinds == ["change", "performance", "fix", "change", "fix"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (None, "must be committed"),
        ("commit\n", "lists no commit"),
        ("commit,sha\n", "Keep only"),
        ("commit\n1.2E+07\n", "no hash"),
    ],
)
def test_a_faulty_list_of_fixes_is_refused(repo, cli, text, fault):
    lists = {"bugs.csv": text} if text else {}
    repo.commit("a.py", files={"cochange.toml": "[fixes]\nbug = 'bugs.csv'\n", **lists})
    done = cli("cochange", "causes", repo)
    assert done.status == 2 and fault in done.err
