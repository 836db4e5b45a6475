import math
import random
from collections import Counter

import pytest
from repos import synthetic_history, text

import cochange as cc
from cochange.code.paths import role_by_path

ADA, GRACE, ALAN = "Ada Lovelace", "Grace Hopper", "Alan Turing"


def test_hotspots_are_commits_times_lines_and_say_what_was_set_aside(repo):
    for n in range(3):
        noise = dict.fromkeys(
            ["package-lock.json", "vendor/x.c", "CHANGELOG.md"], text("noise", 500 + n)
        )
        repo.commit(
            files={"big.py": text("big", 100 + n), "small.py": text("small", 1 + n), **noise}
        )
    repo.commit(files={"small.py": text("small", 2)}, author=f"{GRACE} <grace@example.org>")
    table = cc.hotspots(cc.mine(repo))
    assert table.loc[:, :"score"].values.tolist() == [
        ["big.py", 3, 102, 0, 102, 1, ADA, 1.0, 306],
        ["small.py", 4, 3, 1, 2, 2, ADA, 0.75, 8],
    ]
    assert table.attrs["notes"] == (
        "Set aside: 1 lock file (package-lock.json); 1 vendored (vendor/x.c); "
        "1 changelog (CHANGELOG.md).",
    )
    assert len(cc.hotspots(cc.mine(repo), keep_all=True)) == 5


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("src/history.py", "code"),
        ("kernel/lock.c", "code"),
        ("src/latest.c", "code"),
        ("app/news/views.py", "code"),
        ("web/yarn.lock", "lock file"),
        ("api/user_pb2.py", "generated"),
        ("doc/release/2.0-notes.rst", "changelog"),
        ("src/FooTest.java", "test"),
        ("CMakeLists.txt", "other"),
    ],
)
def test_roles(path, role):
    assert role_by_path(path).name == role


def test_knowledge_and_what_if():
    commits = [["old"], ["old"], *[["own"]] * 400, *[["both"]] * 21]
    history = synthetic_history(commits, [ALAN] * 2 + [ADA] * 420 + [GRACE])
    table = cc.knowledge(history).set_index("path")
    assert table["orphaned"].to_dict() == {"both": False, "old": True, "own": False}
    assert table.loc["both", "minor_contributors"] == 1
    assert table.loc["both", "fragmentation"] == pytest.approx(1 - (20 / 21) ** 2 - (1 / 21) ** 2)
    exposed = cc.what_if(history, "ada lovelace")
    assert exposed[["path", "orphaned"]].values.tolist() == [["own", True], ["both", True]]
    assert cc.what_if(history, GRACE)["successor"].tolist() == [ADA]
    with pytest.raises(cc.CochangeError, match="closest: Ada Lovelace"):
        cc.what_if(history, "Ada Lovelance")


def test_knowing_a_file_takes_a_tenth_of_its_lines_or_five_commits(repo):
    grace = f"{GRACE} <grace@example.org>"
    names = ["passed.py", "shared.py", "tended.py", "undone.py"]
    repo.commit(files={name: text(name, 100) for name in names})
    for name, lines in zip(names, [2, 20, 1, 50], strict=True):
        repo.commit(files={name: text(name, 100) + text("more", lines)}, author=grace)
    for lines in range(2, 6):
        repo.commit(files={"tended.py": text("tended.py", 100) + text("more", lines)}, author=grace)
    repo.commit(files={"undone.py": text("undone.py", 101)})
    table = cc.what_if(repo, ADA)
    assert sorted(table["path"][table["orphaned"]]) == ["passed.py", "undone.py"]


def test_a_translator_does_not_displace_the_author(repo):
    repo.commit(files={"A.java": text("java", 50)})
    repo.commit(files={"A.java": None, "A.kt": text("kt", 40)}, author=f"{GRACE} <g@example.org>")
    assert cc.what_if(repo, GRACE)["successor"].tolist() == [ADA]
    assert cc.truck_factor(repo)["author"][0] == ADA


@pytest.mark.parametrize("seed", range(6))
def test_the_truck_factor_matches_the_steps_of_avelinos_tool(seed):
    rng = random.Random(seed)
    commits = [[f"f{rng.randrange(30)}"] for _ in range(150)]
    authors = [f"synthetic{rng.randrange(8)}" for _ in commits]
    authored = {}
    for file in {paths[0] for paths in commits}:
        who = [author for paths, author in zip(commits, authors, strict=True) if paths[0] == file]
        creator, *changers = who
        degree = {}
        for a in who:
            own = changers.count(a)
            others = len(changers) - own
            degree[a] = 3.293 + 1.098 * (a == creator) + 0.164 * own - 0.321 * math.log(1 + others)
        authored[file] = {
            a
            for a, d in degree.items()
            if (d >= 3.293 or a == creator) and d / max(degree.values()) > 0.75
        }
    removed = []
    while sum(bool(people) for people in authored.values()) >= len(authored) / 2:
        removed.append(
            min(
                Counter(a for people in authored.values() for a in people).items(),
                key=lambda e: (-e[1], -authors.count(e[0]), authors.index(e[0])),
            )
        )
        authored = {file: people - {removed[-1][0]} for file, people in authored.items()}
    table = cc.truck_factor(synthetic_history(commits, authors))
    assert list(zip(table["author"], table["files"], strict=True)) == removed


def test_flexflows_truck_factor_is_two(cli):
    assert (
        len(cli("cochange", "truck-factor", "example:flexflow", "--format", "csv").out.splitlines())
        == 1 + 2
    )


def test_creating_a_file_is_no_change_and_the_creator_needs_no_base_degree():
    # Ada's degree is 4.391 − 0.321·ln(1 + 40) = 3.20: under the base, but over 0.75 of any other.
    visitors = [f"Visitor Number{n}" for n in range(40)]
    history = synthetic_history([["a"]] * 41, [ADA, *visitors])
    assert cc.truck_factor(history)["author"].tolist() == [ADA]
    # Grace's 3.293 + 0.164 is over 0.75 of Ada's 4.391 − 0.321·ln(2) only without Ada's creation.
    assert len(cc.truck_factor(synthetic_history([["a"]] * 2, [ADA, GRACE]))) == 2


def test_the_truck_factor_drops_those_with_a_tenth_of_the_top_authors_files():
    commits = [[f"a{n}" for n in range(11)]] + [[f"b{n}"] for n in range(20)]
    history = synthetic_history(commits, [ADA] + [f"Visitor Number{n}" for n in range(20)])
    assert cc.truck_factor(history)["author"].tolist() == [ADA]


def test_the_truck_factor_counts_source_files_only():
    others = ["docs/a.py", "examples/b.py", "c.json", "tests/d.txt", "LICENSE", ".travis.yml"]
    history = synthetic_history([["a.py", "Makefile", "lib/b.pas"], others], [ADA, GRACE])
    assert cc.truck_factor(history)[["author", "files"]].values.tolist() == [[ADA, 3]]
    assert cc.truck_factor(synthetic_history([others], [GRACE]))["files"].tolist() == [6]


@pytest.mark.parametrize(("other_files", "authors"), [(0, 41), (60, 1)])
def test_co_authors_of_a_large_squash_are_no_authors_of_its_files(repo, other_files, authors):
    for _ in range(3):
        repo.commit("tiny.py")
    trailers = "".join(f"Co-authored-by: Writer W{n} <w{n}@example.org>\n" for n in range(40))
    pages = [f"page{n}.py" for n in range(other_files)]
    repo.commit("tiny.py", *pages, message=f"Next version\n\n{trailers}")
    row = cc.knowledge(repo).set_index("path").loc["tiny.py"]
    assert (row.commits, row.authors, row.minor_contributors) == (4, authors, 0)
