import re
from collections import Counter

import pytest
from repos import Repo, text

import cochange as cc

GRACE, ALAN = "Grace Hopper <grace@example.org>", "Alan Turing <alan@example.org>"


@pytest.fixture
def reworked(repo):
    """Ada writes, Grace moves half of it to a new file and adds to it, and Alan reformats."""
    repo.commit(files={"a.py": text("kept") + text("moved"), "yarn.lock": "x\n"})
    split = {"a.py": text("kept"), "lib/b.py": text("moved") + text("new", 5)}
    repo.commit(files=split, author=GRACE)
    sweep = repo.commit(files={"a.py": text("kept").replace("\n", ";\n")}, author=ALAN)
    repo.commit(files={".git-blame-ignore-revs": f"# style\n{sweep}\n"}, author=ALAN)
    return repo


def test_blame_follows_moves_and_ignored_commits_as_git_does(reworked):
    table = cc.blame(cc.mine(reworked), ["a.py", "lib"])
    assert table.values.tolist() == [
        ["a.py", "Ada Lovelace", 20, 1.0, True],
        ["lib/b.py", "Ada Lovelace", 20, 0.8, True],
        ["lib/b.py", "Grace Hopper", 5, 0.2, True],
    ]
    flags = ["--line-porcelain", "-C", "--ignore-revs-file", ".git-blame-ignore-revs"]
    for path, rows in table.groupby("path"):
        by_git = Counter(re.findall("(?m)^author (.*)", reworked.git("blame", *flags, path)))
        assert dict(zip(rows["author"], rows["lines"], strict=True)) == by_git


def test_an_extended_cache_blames_as_a_cold_run_does(reworked):
    assert "yarn.lock" not in cc.blame(reworked)["path"].tolist()
    reworked.commit("a.py", author=GRACE)
    assert cc.blame(reworked).equals(cc.blame(cc.mine(reworked, cache=False)))


def test_lines_from_before_a_shallow_clone_have_no_author(reworked, tmp_path):
    Repo(tmp_path / "host").git("clone", "-q", "--depth", "1", reworked.path.as_uri(), "shallow")
    table = cc.blame(cc.mine(tmp_path / "host" / "shallow"), "a.py")
    assert table["author"].isna().all()
    assert "No author for 20 lines" in table.attrs["notes"][0]


def test_the_commands(reworked, cli):
    out = cli("cochange", "blame", reworked, "lib/b.py", "--format", "csv").out
    assert out.splitlines()[:2] == [
        "path,author,lines,share,active",
        "lib/b.py,Ada Lovelace,20,0.8,True",
    ]
    out = cli("cochange", "experts", reworked, "a.py", "lib/", "--people", 1, "--format", "csv").out
    assert [line.split(",")[0] for line in out.splitlines()] == ["path", "a.py", "lib/"]
    assert "needs the files' contents" in cli("cochange", "blame", "example:numpy-bench").err


def test_blame_lines_can_look_through_chores(repo):
    repo.commit(files={"a.py": "greet('you')\n"})
    repo.commit(files={"a.py": 'greet("you")\n'}, author=ALAN)
    history, first_line = cc.mine(repo), {"a.py": [range(1, 2)]}
    assert cc.blame_lines(history, first_line)["author"].tolist() == ["Alan Turing"]
    assert cc.blame_lines(history, first_line, skip_chores=True)["author"][0] == "Ada Lovelace"


def test_the_list_that_the_clones_config_names_is_looked_through(repo):
    repo.commit(files={"s.py": text("item")})
    reworded = repo.commit(files={"s.py": text("item").replace("\n", " # x\n")}, author=GRACE)
    repo.commit(files={"tools/skip": reworded})
    assert cc.blame(repo, "s.py")["author"].tolist() == ["Grace Hopper"]
    repo.git("config", "blame.ignoreRevsFile", "./tools/skip")
    assert cc.blame(repo, "s.py")["author"].tolist() == ["Ada Lovelace"]
    assert "Grace" not in repo.git("blame", "s.py")
    repo.git("config", "blame.ignoreRevsFile", "absent")
    assert "holds no absent" in cc.mine(repo).notes[0]
