import pytest

import cochange as cc
from cochange.mining.functions.parsing import Driller


def source(load=0, save=0, other=0):
    return (
        f"class A:\n    def run(self):\n        if self:\n            return {load}\n\n"
        f"class B:\n    def run(self):\n        return {save}\n\n"
        f"def other():\n    return {other}\n"
    )


@pytest.fixture
def coded(repo):
    for n in range(4):
        repo.commit(files={"old.py": source(n, n)})
    repo.move("old.py", "pkg/new.py")
    repo.commit("notes.txt")
    repo.commit("notes.txt")
    repo.commit(files={"pkg/new.py": source(3, 3, 1)}, author="Grace Hopper <grace@example.org>")
    return repo


def test_functions_have_pairs_hotspots_and_owners_across_a_rename(coded, monkeypatch):
    visited, real = [], Driller.changes
    monkeypatch.setattr(
        Driller, "changes", lambda self, *given: visited.append(given) or real(self, *given)
    )
    inside = cc.mine_functions(cc.mine(coded), "pkg/new.py", cache=False)
    assert len(visited) == 5
    assert cc.pairs(inside)[["file_a", "file_b", "shared"]].values.tolist() == [
        ["pkg/new.py::A.run", "pkg/new.py::B.run", 4]
    ]
    assert cc.hotspots(inside)[
        ["path", "commits", "lines", "complexity", "authors"]
    ].values.tolist() == [
        ["pkg/new.py::A.run", 4, 3, 2, 1],
        ["pkg/new.py::B.run", 4, 2, 1, 1],
        ["pkg/new.py::other", 2, 2, 1, 2],
    ]


def test_a_subfolder_sees_the_same(coded):
    assert cc.hotspots(cc.mine_functions(cc.mine(coded.path / "pkg"), "new.py"))[
        "commits"
    ].tolist() == [4, 4, 2]


def test_pydrillers_changed_methods_agree_on_cuda(repo):
    from pydriller import Repository

    for a, b in [(0, 0), (1, 0), (2, 1), (2, 2)]:
        code = f"int f(int x) {{\n  return {a};\n}}\n\nvoid K::g() {{\n  h({b});\n}}\n"
        repo.commit(files={"k.cu": code, "k.cpp": code})
    ours = cc.mine_functions(cc.mine(repo), "k.cu").changes
    commits = enumerate(Repository(str(repo)).traverse_commits())
    theirs = {
        (at, f"k.cu::{m.name}")
        for at, c in commits
        for f in c.modified_files
        for m in f.changed_methods
    }
    assert set(zip(ours["commit"], ours["path"], strict=True)) == theirs


def test_the_command_and_its_refusals(coded, cli):
    assert cli("cochange", "functions", coded, "pkg").out.count("A.run") == 2
    assert "The closest: pkg/new.py" in cli("cochange", "functions", coded, "new.py").err
    assert "unknown language" in cli("cochange", "functions", coded, "notes.txt").err
    assert (
        "repository itself"
        in cli("cochange", "functions", "example:flexflow", "include/model.h").err
    )
