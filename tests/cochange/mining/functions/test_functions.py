import random

import pytest
from repos import commits_by_file

import cochange as cc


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


def test_functions_have_pairs_hotspots_and_owners_across_a_rename(coded):
    inside = cc.mine_functions(cc.mine(coded), "pkg/new.py", cache=False)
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


@pytest.mark.parametrize("condition", ["#ifdef FAST", "#if 0", "# if A /* { */"])
def test_branches_that_each_open_a_brace_lose_no_function(repo, condition):
    for n in range(3):
        first = f"{condition}\n  if (x > 1) {{\n#elif B\n  if (x) {{\n#else\n  if (x > 2) {{\n"
        first = f"int first(int x) {{\n{first}#endif\n    return {n};\n  }}\n  return 0;\n}}\n"
        others = [f"int {name}(int x) {{\n  return x + {n};\n}}\n" for name in ("fast", "slow")]
        repo.commit(files={"p.c": f"{first}#ifdef FAST\n{others[0]}#else\n{others[1]}#endif\n"})
    inside = cc.mine_functions(cc.mine(repo), "p.c")
    assert commits_by_file(inside) == {"p.c::fast": 3, "p.c::first": 3, "p.c::slow": 3}
    assert not inside.provenance.notes


@pytest.mark.parametrize("name, start", [("b.c", "int f()"), ("b.go", "func f()")])
def test_a_file_that_cannot_be_parsed_is_counted_and_named(repo, cli, name, start):
    repo.commit(files={"a.py": source(), name: f"{start} {{\n  if (x) {{\n  return 1;\n}}\n"})
    shown = cli("cochange", "functions", repo, "a.py", name, "--show", "hotspots")
    assert f"Could not parse 1 file ({name})" in shown.err
    assert "A.run" in shown.out


def function(name, steps=range(6)):
    return f"def {name}():\n" + "".join(f"    {name}_step_number({n})\n" for n in steps) + "\n\n"


def test_a_function_keeps_its_past_when_it_moves_but_a_copy_starts_afresh(repo):
    stays = function("stays", range(30))
    for steps in (range(6), [0, 1, 4, 5]):  # the second commit only removes lines
        repo.commit(files={"a.py": function("f", steps) + stays, "b.py": function("g", steps)})
    moved = function("f", steps) + function("g", steps)
    repo.commit(files={"a.py": stays, "b.py": None, "c.py": moved + function("new", range(30))})
    repo.commit(files={"a.py": stays + stays.replace("def stays", "def copy")})
    found = commits_by_file(cc.mine_functions(cc.mine(repo), ["a.py", "c.py"]))
    assert found == {"a.py::stays": 1, "a.py::copy": 1, "c.py::f": 3, "c.py::g": 3, "c.py::new": 1}


def test_the_hottest_function_is_the_one_of_today(repo, cli):
    for n in range(6):
        repo.commit(files={"a.py": source(n, n)})
    for n in (1, 2):
        repo.commit(files={"a.py": source(5, 5, n)}, days=1000)
    shown = cli("cochange", "functions", repo, "a.py", "--show", "hotspots", "--format", "csv")
    assert shown.out.splitlines()[1].startswith("a.py::other,3,")


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_give_the_commits_of_git_log_l(repo, seed):
    rng = random.Random(seed)
    steps = {name: list(range(12)) for name in ("one", "two", "three")}
    for number in range(100, 115):
        repo.commit(files={"a.py": "".join(function(*item) for item in steps.items())})
        own = steps[rng.choice(sorted(steps))]
        place = rng.randrange(1, len(own) - 2)
        removed, added = rng.choice([(0, 1), (1, 0), (1, 1), (2, 1)])
        own[place : place + removed] = [number] * added
    inside = cc.mine_functions(cc.mine(repo), "a.py")
    hashes = inside.commits["hash"]
    for name in steps:
        theirs = repo.git("log", "-s", "--format=%H", f"-L/def {name}/,/(11)/:a.py").split()
        ours = inside.changes["commit"][inside.changes["path"] == f"a.py::{name}"]
        assert set(hashes[ours]) == set(theirs)
