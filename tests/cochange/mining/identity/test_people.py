import pytest
from repos import Repo

import cochange as cc
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.identity.people import is_bot

ADA, GRACE = "Ada Lovelace <ada@example.org>", "Grace Hopper <grace@example.org>"


def people(repo, *authors, **options):
    repo.import_commits([(["a"], author) for author in authors])
    return cc.mine(repo, **options).commits["author"].tolist()


@pytest.mark.parametrize(
    "other",
    [
        "ada <ADA@example.org>",
        "Ubuntu <ada@example.org>",
        "countess <ada at example.org>",
        "adalovelace <7+adalovelace@users.noreply.github.com>",
        "ADA LOVELÄCE <other@example.org>",
        "Lovelace, Ada <other@example.org>",
        "ada.lovelace <other@example.org>",
    ],
)
def test_strong_evidence_merges(repo, other):
    assert people(repo, ADA, ADA, other) == ["Ada Lovelace"] * 3


def test_a_github_login_merges(repo):
    authors = [
        "Ada Lovelace <1+countess@users.noreply.github.com>",
        "A <countess@users.noreply.github.com>",
    ]
    assert set(people(repo, *authors, "countess <c@example.org>")) == {"Ada Lovelace"}


@pytest.mark.parametrize(
    "authors",
    [
        ["Ubuntu <ada@example.org>", "Ubuntu <grace@example.org>"],
        ["root <root@one>", "root <root@two>"],
        ["Your Name <a@example.org>", "Your Name <b@example.org>"],
        ["Ada Lovelace <root@localhost>", "Grace Hopper <root@localhost>"],
        ["Ada Lovelace <>", "Grace Hopper <>"],
        ["ada <one@example.org>", "ada <two@example.org>"],
        [
            f"{name} <team@example.org>"
            for name in ["Ada Lovelace", "Grace Hopper", "Alan Turing", "Emmy Noether"]
        ],
    ],
)
def test_weak_evidence_does_not(repo, authors):
    assert len(set(people(repo, *authors))) == len(authors)


def test_a_generic_name_does_not_bridge_two_people(repo):
    found = people(repo, ADA, "Ubuntu <ada@example.org>", "Ubuntu <grace@example.org>", GRACE)
    assert found == ["Ada Lovelace"] * 2 + ["Grace Hopper"] * 2


def test_merges_are_shown_and_can_be_overridden_or_turned_off(repo, tmp_path, cli):
    assert len(set(people(repo, ADA, "Ada Lovelace <byron@example.org>"))) == 1
    assert cli("cochange", "authors", repo).out.count("same full name") == 2
    assert cc.mine(repo, merge_aliases=False).commits["author"].nunique() == 2
    (tmp_path / "who").write_text("Ada Byron <byron@example.org>\r\n", encoding="utf-16")
    assert cc.mine(repo, aliases=tmp_path / "who").commits["author"].tolist() == [
        "Ada Lovelace",
        "Ada Byron",
    ]


@pytest.mark.parametrize("option", ["--bare", "--no-checkout"])
def test_the_mailmap_holds_without_a_work_tree(repo, tmp_path, option):
    repo.commit("a", author="x <old@example.org>")
    repo.commit(files={".mailmap": f"{ADA} <old@example.org>\n"})
    repo.git("clone", option, ".", str(tmp_path / "copy"))
    assert set(cc.mine(tmp_path / "copy").commits["author"]) == {"Ada Lovelace"}


def test_our_mailmap_agrees_with_gits(repo):
    lines = (
        "# c\nA <a@x>\n<new@x> <a@x>\nB <b@x> <OLD@x> # why\n"
        "C <c@x> Who <shared@x>\n<d@x> Else <shared@x>\n"
    )
    repo.commit(files={".mailmap": lines})
    for name, email in [
        ("q", "a@x"),
        ("q", "old@X"),
        ("WHO", "shared@x"),
        ("Else", "shared@x"),
        ("q", "shared@x"),
    ]:
        proper = Mailmap(lines).lookup(name, email) or ("", "")
        assert f"{proper[0] or name} <{proper[1] or email}>" == repo.git(
            "check-mailmap", f"{name} <{email}>"
        )


def test_co_authors_share_credit_through_the_mailmap(repo):
    repo.commit(files={".mailmap": f"{GRACE} <old@example.org>\n"})
    message = "Squash\n\n* one\nCO-AUTHORED-BY: g <old@example.org>\n"
    message += "* two\n\nCo-authored-by: Alan Turing\n"
    repo.commit(
        files={"a": "1\n" * 9}, message=f"{message}Co-authored-by: {GRACE}\nCo-authored-by: {ADA}"
    )
    table = cc.owners(cc.mine(repo)).query("path == 'a'")
    assert table["author"].tolist() == ["Ada Lovelace", "Alan Turing", "Grace Hopper"]
    assert table["share"].tolist() == pytest.approx([1 / 3] * 3)
    assert table["added"].tolist() == [3, 3, 3]


def test_bots_and_ignored_commits_own_nothing(repo):
    repo.commit("a")
    repo.commit("a", author="dependabot[bot] <1+dependabot[bot]@users.noreply.github.com>")
    reformat = repo.commit("a", author=GRACE)
    repo.commit(files={".git-blame-ignore-revs": f"\ufeff{reformat.upper()} # reformat\r\n"})
    table = cc.owners(cc.mine(repo))
    assert table.query("path == 'a'")[["author", "share"]].values.tolist() == [
        ["Ada Lovelace", 1.0]
    ]
    assert "1 commit by bots and 1 commit in .git-blame-ignore-revs" in table.attrs["notes"][0]


def test_a_name_that_ends_in_bot_is_no_bot():
    assert not is_bot("Henry Fox Talbot", "talbot@example.org")
    assert is_bot("Facebook Community Bot", "") and is_bot("PyTorch MergeBot", "")


def test_joined_repositories_share_their_people(repo, tmp_path):
    other = Repo(tmp_path / "more" / "repo")
    repo.commit("a")
    other.commit("a", author="ada <ada@example.org>", days=0.5)
    other.commit("b", author="Ubuntu <ubuntu@box>", days=5)
    history = cc.mine([repo, other])
    assert history.files["path"].tolist() == ["repo-2/a", "repo-2/b", "repo/a"]
    assert history.commits[["repository", "author"]].values.tolist() == [
        ["repo-2", "Ada Lovelace"],
        ["repo", "Ada Lovelace"],
        ["repo-2", "Ubuntu"],
    ]
    assert (
        history.changes["path"].tolist() == history.files["path"][history.changes["file"]].tolist()
    )


def test_flexflows_two_main_authors_are_two_people():
    top = cc.mine("example:flexflow").commits["author"].value_counts()
    assert top.iloc[1] > 400 > top.iloc[2]


def test_a_name_in_latin_1_is_the_same_person_as_in_utf_8(repo):
    stream = b""
    for number, encoding in enumerate(["latin-1", "utf-8"]):
        who = f"Authör One <{number}@example.org> {10**9 + number} +0000".encode(encoding)
        stream += b"commit refs/heads/main\ncommitter %s\ndata 4\ncaf\xe9\n" % who
        stream += b"M 100644 inline a.py\ndata 2\n%d\n\n" % number
    repo.git("fast-import", "--quiet", input=stream)
    commits = cc.mine(repo).commits
    assert commits[["author", "subject"]].values.tolist() == [["Authör One", "café"]] * 2
