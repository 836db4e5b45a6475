import pytest
from repos import Repo, text
from reviews import told

import cochange as cc
from cochange.reporting.sections.codeowners import CodeOwners

ADA = "Ada Lovelace <1+countess@users.noreply.github.com>"
BOB = "Bob Moved <bob@example.org>"
EVE = "Eve Gone <eve@example.org>"
RULES = """\
/core/ @countess @eve
/pay/ eve@example.org
/api/ @bob
/web/ @shop/front
/half/ @eve @stranger
/nothing/ @bob
/old/ @bob
/core/x.py @bob
/Pay/ @bob
core/x.py @countess
/free/
"""


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("owned"))
    folders = ["core", "pay", "api", "web", "half", "tools"]
    repo.import_commits([(["pay/a.py", "old/a.py", "core/x.py", "free/a.py"], EVE)])
    repo.git("reset", "--hard")
    repo.move("old/a.py", "new/a.py")
    repo.commit(files={".github/CODEOWNERS": RULES, "CODEOWNERS": "* @unread"}, author=EVE)
    repo.commit("core/a.py", author=BOB, days=400)
    for _ in range(5):
        repo.commit(*(f"{folder}/a.py" for folder in folders), author=ADA)
    return cc.mine(repo)


def by_pattern(table, *columns):
    cells = table.set_index("pattern")[list(columns)].astype(object)
    return cells.where(cells.notna(), None).apply(tuple, axis=1).to_dict()


def test_each_rule_gets_a_status_and_a_line(history):
    table = cc.codeowners(history)
    assert by_pattern(table, "status", "files", "declared_share", "suggestion") == {
        "/core/": ("fits", 1, 5 / 6, "/core/ @countess"),
        "/pay/": ("stale", 1, 0, "/pay/ @countess"),
        "/api/": ("stale", 1, 0, "/api/ @bob @countess"),
        "/web/": ("unknown", 1, None, None),
        "/half/": ("unknown", 1, None, "/half/ @stranger"),
        "/nothing/": ("unused", 0, None, "# /nothing/ @bob"),
        "/old/": ("unused", 0, None, "/new/a.py @bob"),
        "/core/x.py": ("unused", 0, None, "# /core/x.py @bob"),
        "/Pay/": ("unused", 0, None, "/pay/a.py @bob"),
        "core/x.py": ("fits", 1, None, None),
        "/free/": ("unowned", 1, None, None),
        "/tools/": ("unowned", 1, None, "/tools/ @countess"),
    }
    assert any("Not read: CODEOWNERS" in note for note in table.attrs["notes"])


def test_teams_identify_owners_and_may_overlap(history, tmp_path):
    teams = tmp_path / "teams.csv"
    teams.write_text("author,team\nAda Lovelace,front\nAda Lovelace,@stranger\n")
    found = by_pattern(cc.codeowners(history, teams=teams), "status", "declared_share")
    assert found["/web/"] == found["/half/"] == ("fits", 1)
    in_teams = cc.by_team(history, {"Ada Lovelace": "front", BOB: "back", EVE: "back"})
    assert by_pattern(cc.codeowners(in_teams), "status")["/web/"] == ("fits",)


def test_a_selection_makes_no_rule_unused(history):
    table = cc.codeowners(cc.select(history, include="pay/"))
    assert "/api/" not in set(table["pattern"]) and table["pattern"][0] == "/pay/"


def test_whoever_merges_takes_part(repo):
    repo.commit("a.py", files={"CODEOWNERS": "* @bob"}, author=BOB)
    repo.git("checkout", "-qb", "topic")
    repo.commit("a.py", author=ADA, days=400)
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--no-ff", "-m", "Merge pull request #1 from fork/x", "topic", author=BOB)
    assert by_pattern(cc.codeowners(repo), "status", "declared_share") == {"*": ("fits", 1)}
    repo.write("other", "* @fork")
    assert cc.codeowners(repo, file=repo.path / "other")["status"].tolist() == ["fits"]


@pytest.mark.slow
def test_the_review_tells_of_owners_unless_it_is_anonymous(history, tmp_path):
    findings = " ".join(cc.report(history, tmp_path / "named").findings)
    assert "/pay/ belongs to" in findings and "came from Ada Lovelace" in findings
    hidden = cc.report(cc.anonymize(history), tmp_path / "anonymous")
    assert "countess" not in hidden.page.read_text()


def test_no_file_is_no_clean_result(cli, repo):
    repo.commit("a.py")
    done = cli("cochange", "codeowners", repo)
    assert done.status == 2 and "--file" in done.err


def test_an_empty_file_leaves_all_unowned(history, tmp_path):
    (tmp_path / "CODEOWNERS").write_text("")
    table = cc.codeowners(history, file=tmp_path / "CODEOWNERS")
    assert set(table["status"]) == {"unowned"} and len(table) == 6


@pytest.mark.parametrize("is_new", [False, True])
def test_an_absent_owner_is_not_told_of_if_the_file_was_lately_written(repo, is_new):
    rules = {"CODEOWNERS": "* @countess eve@example.org\n"}
    repo.commit("a.py", files=None if is_new else rules, author=EVE)
    repo.commit("a.py", files=rules, author=ADA, days=400)
    assert bool(told(CodeOwners, cc.mine(repo), "Stale owner")) != is_new


def test_a_wide_commit_that_rewrites_a_folder_counts_towards_its_new_owner(repo):
    repo.commit(files={"CODEOWNERS": "/pay/ eve@example.org\n", "pay/a.py": ""}, author=EVE)
    repo.commit("notes.md", author=BOB, days=400)
    for turn in range(3):
        wide = {f"core/{n}.py": f"x = {turn}\n" for n in range(12)}
        repo.commit(files=wide | {"pay/a.py": text(f"pay{turn}", 30)}, author=ADA)
    for _ in range(2):
        repo.commit("pay/a.py", author=BOB)
    table = cc.codeowners(repo).set_index("pattern")
    assert table.loc["/pay/", "main_authors"] == "Ada Lovelace and Bob Moved"
