import pandas as pd
import pytest
from repos import synthetic_history, text

import cochange as cc
from cochange.analysis.progress import work_measures
from cochange.analysis.trends import periods

ADA, GRACE, ALAN = "Ada Lovelace", "Grace Hopper", "Alan Turing"


@pytest.fixture(scope="module")
def handed_over():
    """Synthetic: Ada wrote everything and left. Grace has worked on one file for 800 days since."""
    commits = [["src/old.py", "src/core.py"]] * 900 + [["src/core.py"], ["src/new.py"]] * 400
    return synthetic_history(commits, [ADA] * 900 + [GRACE] * 800)


def test_heat_halves_each_270_days_and_takes_nothing_from_chores(repo):
    repo.commit("a.py")
    repo.commit("a.py", days=270)
    repo.commit(files={"a.py": (repo.path / "a.py").read_text() + "\n"}, days=270)
    row = cc.hotspots(cc.mine(repo)).iloc[0]
    assert (row.commits, row.recent_commits, row.heat) == (3, 1, pytest.approx(0.25 + 0.5))


def test_heat_leads_to_what_changes_now(handed_over):
    assert cc.hotspots(handed_over)["path"].tolist() == ["src/core.py", "src/old.py", "src/new.py"]
    table = cc.hotspots(handed_over, by="heat")
    assert table["path"].tolist() == ["src/core.py", "src/new.py", "src/old.py"]
    assert table["recent_commits"].tolist() == [182, 183, 0]


def test_the_expert_is_who_is_still_here(handed_over):
    table = cc.experts(handed_over, ["./src/core.py", "src/old.py", "src"])
    assert table[["path", "author", "score"]].values.tolist() == [
        [path, author, score]
        for path in ("src/", "src/core.py", "src/old.py")
        for author, score in ((GRACE, 1), (ADA, 0))
    ]
    reasons = table.set_index(["path", "author"])["reason"]
    assert reasons["src/core.py", GRACE].startswith(
        "made 400 of its 1,300 commits, 182 in the last"
    )
    assert "inactive since 2023-03" in reasons["src/core.py", ADA]
    assert reasons["src/old.py", GRACE].startswith("no active person knows it well")


def test_a_busy_visitor_does_not_displace_the_keeper():
    commits = [["lib/a.py"]] * 12 + [["app/b.py"]] * 60 + [["lib/a.py"]]
    history = synthetic_history(commits, [GRACE] * 12 + [ADA] * 61)
    assert cc.experts(history, "lib/a.py")["author"].tolist() == [GRACE, ADA]


def test_an_unknown_path_is_refused_with_the_closest(handed_over):
    with pytest.raises(cc.CochangeError, match=r"closest: src/core\.py"):
        cc.experts(handed_over, "core.py")


def test_the_backtest_sees_only_the_past(handed_over):
    table = cc.backtest_recency(handed_over).set_index("check")
    assert table.loc["experts", ["cases", "hits", "baseline_hits"]].tolist() == [2, 2, 1]
    assert table.loc["heat", ["cases", "ratio"]].tolist() == [365, 1]
    # Cut before Grace's first commit, nothing can know of her.
    assert cc.backtest_recency(handed_over, days=800)["hits"].iloc[-1] == 0


def test_pairs_say_whether_they_still_change_together():
    early = [["a", "b"], ["c", "d"], ["e", "f"]] * 10
    later = [["a"], ["b"], ["e", "f"], ["x"]] * 100
    table = cc.pairs(synthetic_history(early + later)).set_index("file_a")
    assert table["status"].to_dict() == {"a": "stopped", "c": "dormant", "e": "current"}
    assert table["recent_shared"].to_dict() == {"a": 0, "c": 0, "e": 91}


def test_a_chore_keeps_no_pair_current_and_a_known_pair_says_so():
    history = synthetic_history([["a", "b"]] * 3 + [["x"]] * 400 + [["a", "b"]])
    history = cc.configure(history, kinds={"release": "change 403"}, accept=[("b", "a")])
    row = cc.pairs(history).iloc[0]
    assert (row.shared, row.chore_shared, row.status, row.accepted) == (4, 1, "dormant", True)


@pytest.mark.parametrize(("later", "verdict"), [(12, "could be chance"), (35, "worse")])
def test_a_change_in_crossing_commits_is_tested(later, verdict):
    inside, across = ["a/x"], ["a/x", "b/y"]
    commits = [across] * 10 + [inside] * 40 + [across] * later + [inside] * (50 - later)
    history = synthetic_history(commits)
    _, change = work_measures(
        history, periods(history, None), pd.Index(across), depth=1, components=None, max_files=30
    )
    assert (change.before, change.after, change.verdict) == (0.2, later / 50, verdict)


def test_an_heir_is_owned_and_known_by_the_author_of_its_forebear(repo):
    for lines in range(40, 46):
        repo.commit(files={"app.py": text("base", lines) + text("app", 60)})
    split = {"app.py": text("app", 60), "base.py": text("base", 45)}
    repo.commit(files=split, author=f"{GRACE} <grace@example.org>")
    history = cc.mine(repo)
    row = cc.hotspots(history).set_index("path").loc["base.py"]
    assert (row.commits, row.inherited_commits, row.inherited_from) == (7, 6, "app.py")
    assert row.owner == cc.experts(history, "base.py")["author"][0] == ADA
    assert cc.knowledge(history)["owner"].tolist() == [ADA, ADA]
    assert set(cc.hotspot_trend(history)["commits_before"]) == {4}


@pytest.mark.parametrize(
    "name",
    [
        *("pairs", "clusters", "hotspots", "owners", "knowledge", "truck_factor", "experts"),
        *("blame", "files", "commits", "misplaced", "structure_matrix", "timeline", "select"),
        *("coupling_trend", "hotspot_trend", "by_component", "group_commits", "cocommits"),
        *("configure", "backtest_recency", "mine", "authors"),
    ],
)
def test_a_table_in_place_of_a_history_is_refused(name):
    table = cc.pairs(synthetic_history([["a", "b"]] * 3))
    for wrong, said in [(table, "a table"), (None, "None"), (3, "type int"), (["a", 3], "int")]:
        with pytest.raises(cc.CochangeError, match=f"cannot be read from .*{said}"):
            getattr(cc, name)(wrong)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("hubs", "pairs"), ("coupling_graph", "pairs"), ("folder_agreement", "clusters")],
)
def test_a_function_of_a_table_says_which_it_wants(name, wanted):
    history = synthetic_history([["a", "b"]] * 3)
    function = getattr(cc, name)
    assert str(function(history)) == str(function(getattr(cc, wanted)(history)))
    for wrong in (cc.owners(history), cc.files(history)):
        with pytest.raises(cc.CochangeError, match=f"Give the result of cochange.{wanted}"):
            getattr(cc, name)(wrong)
