from dataclasses import replace

import pytest
from repos import synthetic_history, text

import cochange as cc
from cochange.analysis.hindsight import _as_it_was
from cochange.mining.identity.reviews import reviews

ADA, GRACE, ALAN = "Ada Lovelace", "Grace Hopper", "Alan Turing"
AS_GRACE, AS_ALAN = f"{GRACE} <grace@example.org>", f"{ALAN} <alan@example.org>"


@pytest.mark.parametrize("sweep", [[f"lib/{n}.py" for n in range(29)], []])
def test_a_busy_sweeper_is_not_the_one_to_ask(sweep):
    later = [[f"lib/{n % 29}.py"] if n % 100 else ["net/rx.py", *sweep] for n in range(1, 301)]
    history = synthetic_history([["net/rx.py"]] * 25 + later, [ADA] * 25 + [GRACE] * 300)
    assert cc.experts(history, "net/rx.py")["author"].tolist() == [ADA, GRACE]


def test_the_lines_that_stand_count_but_not_in_a_backtest(repo):
    repo.commit(files={"a.py": text("first", 60)})
    repo.commit(files={"a.py": text("second", 30)}, author=AS_GRACE)
    history = cc.mine(repo)
    first = cc.experts(history).iloc[0]
    assert first.author == GRACE
    assert first.reason.startswith("wrote 30 of its 30 lines; made 1 of its 2 commits")
    without = cc.experts(replace(history, surviving=history.surviving[:0]))
    assert without["author"].tolist() == [ADA, GRACE]
    assert _as_it_was(history, history.commits["commit"].to_numpy() > 0).surviving.empty


def test_a_selection_does_not_shrink_the_file(repo):
    repo.commit(files={"a.py": text("first", 60)})
    repo.commit(files={"a.py": text("first", 60) + text("second", 30)}, author=AS_GRACE, days=400)
    recent = cc.select(cc.mine(repo), since="1 month")
    assert cc.experts(recent)["reason"][0].startswith("wrote 30 of its 90 lines")


@pytest.fixture
def reviewed(repo):
    """Grace reviews four commits to a.py under several spellings, and never edits it."""
    repo.commit("b.py", author=AS_GRACE)
    repo.commit("b.py", author=AS_ALAN)
    for trailers in (
        f"Reviewed-by: {AS_GRACE}\nAcked-by: {AS_GRACE}",
        "acked-by: G. H. <Grace@example.org>",
        'Reviewed-by: "Hopper, Grace" <other@example.org>',
        f"Reviewed-by: {GRACE}\nReviewed-by: {ADA}\nAcked-by: No Body <nobody@example.org>",
        f"Reviewed-by: {GRACE} <alan@example.org>\nTested-by: {AS_ALAN}",
    ):
        repo.commit("a.py", message=f"Extend\n\n{trailers}")
    return cc.mine(repo)


def test_a_reviewer_is_recognized_under_any_alias(reviewed):
    assert reviews(reviewed).values.tolist() == [[commit, GRACE] for commit in range(2, 6)]
    table = cc.experts(reviewed, "a.py")
    assert table["author"].tolist() == [ADA, GRACE]
    assert table["reason"][1].startswith("reviewed 4 commits")


def test_reviews_outlive_the_messages_and_the_aliases(reviewed, tmp_path):
    cc.save(cc.anonymize(reviewed), tmp_path / "shared.cochange")
    shared = cc.experts(tmp_path / "shared.cochange", "a.py")
    assert shared["author"].tolist() == ["Author 3", "Author 1"]
    assert shared["score"].tolist() == cc.experts(reviewed, "a.py")["score"].tolist()
    teams = cc.by_team(reviewed, {ADA: "core", GRACE: "gate", ALAN: "gate"})
    assert cc.experts(teams, "a.py")["author"].tolist() == ["core", "gate"]
    assert len(reviews(cc.group_commits(reviewed, ticket="Extend"))) == 1


def test_a_history_of_bots_has_no_experts():
    with pytest.warns(cc.CochangeWarning, match="no experts"):
        assert cc.experts(synthetic_history([["a.py"]], ["dependabot[bot]"])).empty


def test_an_idle_passer_by_does_not_come_before_a_busy_regular():
    commits = [["a.py"]] * 4 + [[f"lib/{n % 29}.py"] for n in range(400)] + [["a.py"]] * 2
    history = synthetic_history(commits, [ADA] * 300 + [ALAN] * 104 + [GRACE] * 2)
    assert cc.experts(history, "a.py")["author"].iloc[0] == ADA


def test_editing_the_readme_keeps_nobody_the_expert_on_code():
    commits = [["a.py"]] * 20 + [["lib/b.py"]] * 800 + [["a.py"]] * 5 + [["README.md"]] * 3
    history = synthetic_history(commits, [ADA] * 20 + [ALAN] * 800 + [GRACE] * 5 + [ADA] * 3)
    first = cc.experts(history, ["a.py", "README.md"], top=1).set_index("path")["author"]
    assert first.to_dict() == {"README.md": ADA, "a.py": GRACE}
