"""Findings on what the last years have added, each on a small synthetic repository."""

import pytest
from repos import text
from reviews import told

import cochange as cc
from cochange.reporting.sections.hotspots import Hotspots
from cochange.reporting.sections.trends import Trends

pytestmark = pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")


def work_after_five_releases(repo, *, days=12, last="Extend"):
    repo.import_commits([["a.py", "b.py", "c.py"]] * 5 + [["a.py", "b.py"]] * 39, days=days)
    repo.git("reset", "--hard")
    repo.commit("notes.md", message=last)
    for number, commit in enumerate(repo.git("rev-list", "--reverse", "HEAD").split()[:5]):
        repo.git("tag", f"v1.{number}", commit)


def test_a_year_of_untagged_work_is_told_with_gits_own_count_and_day(repo):
    work_after_five_releases(repo)
    day = repo.git("log", "-1", "--format=%cs", "v1.4")
    count = repo.git("rev-list", "--count", "v1.4..", "--", "a.py")
    finding = told(Trends, cc.mine(repo), "Unreleased work")
    assert f"beyond {day}. At least {count} changes to the source" in finding
    assert f"among {repo.git('rev-list', '--count', 'v1.4..')} commits in all" in finding
    assert "Other branches" not in finding


@pytest.mark.parametrize("is_merged", [False, True])
def test_an_old_series_that_is_still_released_is_told_unless_it_is_merged_in(repo, is_merged):
    work_after_five_releases(repo)
    repo.git("checkout", "-q", "-b", "stable", "v1.4")
    repo.git("tag", "v1.4.1", repo.commit("c.py"))
    day = repo.git("log", "-1", "--format=%cs")
    repo.git("checkout", "-q", "main")
    if is_merged:
        repo.merge("stable")
    finding = told(Trends, cc.mine(repo), "Unreleased work")
    assert (f"Other branches, last tagged on {day}," in finding) != is_merged
    assert bool(finding) != is_merged


@pytest.mark.parametrize(("backports", "is_named"), [(5, True), (25, False)])
def test_work_that_is_mostly_backported_has_not_piled_up(repo, backports, is_named):
    work_after_five_releases(repo)
    for number in range(25):
        repo.commit("a.py", message=f"Extend by {number}")
    repo.git("checkout", "-q", "-b", "stable", "v1.4")
    for number in range(backports):
        last = repo.commit("c.py", message=f"Extend by {number}")
    repo.git("tag", "v1.4.1", last)
    repo.git("checkout", "-q", "main")
    assert bool(told(Trends, cc.mine(repo), "Unreleased work")) == is_named


def test_a_tag_on_a_branch_that_left_lately_releases_the_work(repo):
    work_after_five_releases(repo)
    repo.git("checkout", "-q", "-b", "stable", "HEAD~2")
    repo.git("tag", "v2.0", repo.commit("notes.md"))
    repo.git("checkout", "-q", "main")
    assert not told(Trends, cc.mine(repo), "Unreleased work")


@pytest.mark.parametrize("how", [{"days": 8}, {"last": "Release 2.0.0"}], ids=str)
def test_work_of_under_a_year_or_with_missing_tags_is_not_unreleased(repo, how):
    work_after_five_releases(repo, **how)
    assert not told(Trends, cc.mine(repo), "Unreleased work")


@pytest.mark.parametrize(
    ("is_moved", "since", "expected"),
    [(False, None, "net/"), (True, None, ""), (True, "2021-06-01", "")],
    ids=["written", "moved", "moved, in a cut history"],
)
def test_a_folder_is_new_code_if_its_lines_are_new(repo, is_moved, since, expected):
    parts = {f"part{n}.py": text(f"part{n}", 200) for n in range(6)}
    old = {f"core/{n}.py": text(f"core{n}", 500) for n in range(4)}
    repo.commit(files=old | {f"old/{name}": lines for name, lines in parts.items() if is_moved})
    repo.commit("notes.md", days=500)
    for name, lines in parts.items():
        moved = {f"old/{name}": None} if is_moved else {}
        repo.commit(files={f"net/{name}": f"{lines}start = 1\n"} | moved, days=20)
    history = cc.select(cc.mine(repo), since=since)
    finding = told(Trends, history, "New code")
    assert finding.partition(" ")[0] == expected
    if expected:
        assert "its 1,206 lines date from the last year, in which it had 6 changes." in finding
        assert "Ada Lovelace wrote most of them." in finding


@pytest.mark.parametrize(("days_apart", "is_named"), [(30, True), (0.1, False)])
def test_one_days_work_does_not_keep_an_old_hotspot_current(repo, days_apart, is_named):
    for _ in range(9):
        repo.commit("a.py", days=60)
    repo.commit("a.py", days=400)
    for _ in range(2):
        repo.commit("a.py", days=days_apart)
    assert bool(told(Hotspots, cc.mine(repo), "Hotspot")) == is_named


def test_work_that_a_release_branch_has_copied_is_not_unreleased(repo):
    work_after_five_releases(repo)
    repo.git("checkout", "-q", "-b", "stable", "v1.4")
    for number in range(5, 10):
        repo.commit("c.py", message=f"[1.4] change {number} (#{number})")
    repo.git("tag", "v1.4.1")
    repo.git("checkout", "-q", "main")
    assert "At least 34 changes" in told(Trends, cc.mine(repo), "Unreleased work")


def test_a_broken_tag_costs_one_finding_and_is_told(repo, tmp_path):
    work_after_five_releases(repo)
    history = cc.mine(repo)
    (repo.path / ".git/refs/tags/v0.9").write_text("1" * 40 + "\n")
    written = cc.report(history, tmp_path / "review")
    assert any("cannot read all of the clone's tags" in note for note in written.notes)
    assert written.findings


def test_a_new_folder_stands_out_though_most_of_the_source_is_new(repo):
    repo.commit(files={f"core/{n}.py": text(f"core{n}", 500) for n in range(4)})
    repo.commit("notes.md", days=500)
    for n in range(6):
        files = {f"net/{n}.py": text(f"net{n}", 300), f"web/{n}.py": text(f"web{n}", 150)}
        repo.commit(files=files, days=20)
    assert told(Trends, cc.mine(repo), "New code").startswith("net/ is new")
