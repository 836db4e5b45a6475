import random
from collections import Counter

import pytest
from repos import Repo, commits_by_file, text

import cochange as cc


def counts(repo):
    return commits_by_file(cc.mine(repo))


def test_two_files_renamed_with_edits_are_one_pair(repo):
    repo.commit("A", "B")
    repo.commit("A", "B")
    repo.move("A", "A2")
    repo.move("B", "B2")
    repo.commit("A2", "B2")
    repo.commit("A2", "B2")
    assert cc.pairs(cc.mine(repo))[["file_a", "file_b", "shared"]].values.tolist() == [
        ["A2", "B2", 4]
    ]


@pytest.mark.parametrize("renaming", ["main", "side"])
def test_an_edit_on_one_branch_meets_a_rename_on_the_other(repo, renaming):
    repo.commit("a")
    repo.git("branch", "side")
    repo.git("checkout", renaming)
    repo.move("a", "b")
    repo.commit(files={"b": "first\n" + (repo.path / "b").read_text()})
    repo.git("checkout", "side" if renaming == "main" else "main")
    repo.commit("a")
    repo.git("checkout", "main")
    repo.merge("side")
    assert counts(repo) == {"b": 3}


def test_a_translation_is_a_rename_where_the_names_leave_no_doubt(repo):
    old = ["java/A.java", "a/index.js", "b/index.js", "two.c", "two.h", "look.css", "notes.txt"]
    new = ["kotlin/A.kt", "a/index.ts", "c/index.ts", "two.rs", "look.tsx", "notes.py"]
    repo.commit(files={path: text(path, 10) for path in old})
    repo.commit(files=dict.fromkeys(old) | {path: text(path, 7) for path in new})
    changes = cc.mine(repo).changes
    renames = changes[changes["status"] == "R"]
    assert renames[["old_path", "path", "added", "deleted"]].values.tolist() == [
        ["a/index.js", "a/index.ts", 7, 10],
        ["java/A.java", "kotlin/A.kt", 7, 10],
    ]
    assert [counts(repo)[path] for path in new] == [2, 2, 1, 1, 1, 1]


def test_a_reused_name_inherits_nothing(repo):
    repo.commit("a", "gone")
    repo.commit("a", "gone")
    repo.move("a", "b")
    repo.commit(files={"gone": None})
    repo.commit("a", "gone")
    assert counts(repo) == {"a": 1, "b": 2, "gone": 1}


def test_a_name_reused_on_a_branch_inherits_nothing(repo):
    repo.commit("a", "x")
    repo.commit("a", "x")
    repo.git("checkout", "-b", "side")
    repo.move("a", "b")
    repo.commit(files={"x": None})
    repo.commit("a", "x")
    repo.git("checkout", "main")
    repo.commit("other")
    repo.merge("side")
    assert counts(repo) == {"a": 1, "b": 2, "x": 1, "other": 1}


def test_chains_and_a_rename_back(repo):
    repo.commit("a")
    for old, new in ["ab", "bc", "ca"]:
        repo.move(old, new)
        repo.commit(new)
    assert counts(repo) == {"a": 4}


def test_a_moved_folder_keeps_its_history_and_is_no_co_change(repo):
    repo.commit("old/a.py", files={"old/__init__.py": "", "old/sub/__init__.py": ""})
    repo.commit("old/b.py")
    repo.move("old", "new")
    repo.commit()
    history = cc.mine(repo)
    assert commits_by_file(history) == {
        "new/a.py": 1,
        "new/b.py": 1,
        "new/__init__.py": 1,
        "new/sub/__init__.py": 1,
    }
    assert history.commits["size"].tolist() == [3, 1, 0]


def test_unrelated_empty_files_are_no_rename(repo):
    repo.commit("a")
    repo.commit(files={"a": ""})
    repo.commit(files={"a": None, "b": ""})
    assert counts(repo) == {"b": 1}


def test_a_subtree_keeps_its_history_and_its_readme_is_not_ours(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.edits = 100
    for _ in range(3):
        library.commit("README", "lib.c")
    repo.commit("README", "main.c")
    repo.git("fetch", str(library), "main:library")
    repo.git("merge", "-s", "ours", "--no-commit", "--allow-unrelated-histories", "library")
    repo.git("read-tree", "--prefix=ext/", "-u", "library")
    repo.commit()
    library.commit("lib.c", "new.c")
    repo.git("fetch", str(library), "main:library")
    repo.merge("library", "-X", "subtree=ext")
    repo.commit("ext/lib.c")
    assert counts(repo) == {
        "README": 1,
        "main.c": 1,
        "ext/README": 3,
        "ext/lib.c": 5,
        "ext/new.c": 1,
    }


def test_a_file_added_to_a_folder_that_the_other_branch_moved(repo):
    repo.commit("old/a", "old/b")
    repo.git("checkout", "-b", "side")
    repo.commit("old/c")
    repo.git("checkout", "main")
    repo.move("old", "new")
    repo.commit()
    repo.git("-c", "merge.directoryRenames=true", "merge", "--no-edit", "side")
    assert counts(repo) == {"new/a": 1, "new/b": 1, "new/c": 1}


def test_a_merge_that_keeps_both_new_names_has_two_files(repo):
    repo.commit("a")
    repo.git("checkout", "-b", "side")
    repo.move("a", "b")
    repo.commit()
    repo.git("checkout", "main")
    repo.move("a", "c")
    repo.commit()
    repo.git("merge", "side", check=False)
    repo.commit()
    repo.commit("b")
    repo.commit("b")
    assert counts(repo) == {"b": 2, "c": 1}


def test_a_file_picked_onto_two_branches_is_one(repo):
    repo.commit("base")
    repo.git("checkout", "-b", "side")
    repo.commit(files={"x": text("x")})
    repo.commit("x")
    repo.git("checkout", "main")
    repo.commit(files={"x": text("x")})
    repo.merge("side", "-X", "theirs")
    assert counts(repo) == {"base": 1, "x": 3}


def random_branches(seed):
    """A fast-import stream of a synthetic branching history, and each living file's true edits.

    A tree maps a file's true identity to its path and its edits. Few names are in use, so they are
    reused often.
    """
    rng = random.Random(seed)
    names = [f"{folder}/{name}" for folder in "xy" for name in "abcde"]
    trees, ancestors, stream, tips = {0: {}}, {0: set()}, [], [0, 0, 0]

    def merged(ours, theirs):
        common = ancestors[ours] & ancestors[theirs]
        base = max(common, default=0)
        if not base or base in (ours, theirs) or ancestors[base] != common:
            return None
        result = {}
        for file in trees[ours].keys() | trees[theirs].keys():
            was, *sides = (trees[at].get(file) for at in (base, ours, theirs))
            paths = {side and side[0] for side in sides}
            if len(paths := paths - {was and was[0]} or paths) > 1:
                return None
            if path := paths.pop():
                result[file] = (path, frozenset().union(*(side[1] for side in sides if side)))
        return result if len({path for path, _ in result.values()}) == len(result) else None

    for mark in range(1, 80):
        branch = rng.randrange(3)
        parents = [tips[branch]]
        if (
            rng.random() < 0.45
            and (tree := merged(parents[0], other := rng.choice(tips))) is not None
        ):
            parents.append(other)
        else:
            parents = [rng.choice(tips)] if rng.random() < 0.15 else parents
            tree = dict(trees[parents[0]])
            free = [name for name in names if name not in {path for path, _ in tree.values()}]
            file, action = rng.choice([*tree] or [None]), rng.choice("aaeeerrd")
            if free and (file is None or action == "a"):
                tree[mark] = (rng.choice(free), frozenset([mark]))
            elif free and action == "r":
                tree[file] = (rng.choice(free), tree[file][1])
            elif action == "d":
                del tree[file]
            else:
                tree[file] = (tree[file][0], tree[file][1] | {mark})
        trees[mark], ancestors[mark] = (
            tree,
            {mark}.union(*(ancestors[parent] for parent in parents)),
        )
        tips = [mark if at == branch or not tip else tip for at, tip in enumerate(tips)]
        stream.append(
            f"commit refs/heads/main\nmark :{mark}\n"
            f"committer A <a@example.org> {10**9 + mark} +0000\ndata 0\n"
        )
        stream += [
            f"{word} :{parent}\n"
            for word, parent in zip(["from", "merge"], parents, strict=False)
            if parent
        ]
        stream.append("deleteall\n")
        for file, (path, edits) in tree.items():
            content = text(f"file{file}.", 40) + "".join(f"{edit}\n" for edit in sorted(edits))
            stream.append(f"M 100644 inline {path}\ndata {len(content)}\n{content}\n")
    return "".join(stream), {path: len(edits) for path, edits in tree.values()}


@pytest.mark.parametrize("seed", range(25))
def test_random_branching_histories_match_the_true_identities(repo, seed):
    stream, truth = random_branches(seed)
    repo.git("fast-import", "--quiet", "--force", input=stream.encode())
    history = cc.mine(repo, lines=False, cache=False)
    assert commits_by_file(history) == truth
    assert max(Counter(history.files["path"][history.files["alive"]]).values(), default=1) == 1
