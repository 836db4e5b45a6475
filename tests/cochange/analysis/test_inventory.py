from repos import text

import cochange as cc

GRACE = "Grace Hopper <grace@example.org>"


def test_files_lists_the_living_files_with_their_roles(repo):
    repo.commit("src/a.py", "tests/test_a.py", "gone.py", files={"logo.png": b"\0\1"})
    repo.commit(files={"gone.py": None})
    table = cc.files(cc.mine(repo))
    assert table[["path", "role"]].values.tolist() == [
        ["logo.png", "binary"],
        ["src/a.py", "code"],
        ["tests/test_a.py", "test"],
    ]


def test_read_files_gives_the_revision_and_not_the_working_tree(repo):
    repo.commit(files={"a.py": "same\n", "b.py": "same\n", "c.txt": "other\n"})
    history = cc.mine(repo)
    repo.write("a.py", "not committed\n")
    found = dict(cc.read_files(history, lambda path: path.endswith(".py")))
    assert found == {"a.py": b"same\n", "b.py": b"same\n"}


def test_select_by_paths_takes_names_literally_and_keeps_their_past(repo):
    repo.commit("old.py", "a1.py", "sub/a[1].py")
    repo.move("old.py", "a[1].py")
    repo.commit()
    chosen = cc.select(cc.mine(repo), paths=["a[1].py", "missing.py"])
    assert chosen.files["path"].tolist() == ["a[1].py"]
    assert chosen.changes["path"].tolist() == ["old.py", "a[1].py"]


def test_blame_lines_looks_through_white_space_and_splits_co_authors(repo):
    first = repo.commit(files={"a.py": text("a", 2)})
    message = "add\n\nCo-authored-by: Alan Turing <alan@example.org>"
    second = repo.commit(files={"a.py": text("a", 3)}, author=GRACE, message=message)
    repo.commit(files={"a.py": text("a", 3).replace(" ", "  ")}, author=GRACE)
    table = cc.blame_lines(cc.mine(repo), {"a.py": [range(2, 4)]})
    assert table[["line", "hash", "author", "share"]].values.tolist() == [
        [2, first, "Ada Lovelace", 1.0],
        [3, second, "Grace Hopper", 0.5],
        [3, second, "Alan Turing", 0.5],
    ]
