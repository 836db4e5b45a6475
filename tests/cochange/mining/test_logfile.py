import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import Repo, commits_by_file

import cochange as cc
from cochange.analysis.incidence import edits
from cochange.mining.logfile import unquoted

FORMS = {
    "default": [],
    "summary": ["--summary", "--decorate", "--color=always", "--pretty=fuller", "--date=iso"],
    "reverse": ["--reverse", "--date=raw"],
    "git2": ["--date=short", "--pretty=format:--%h--%ad--%aN"],
    "git": ["--date=short", "--pretty=format:[%h] %aN %ad %s"],
}


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("told"))
    repo.commit("src/a.py", "b é.py", "dead.py", message="Start 2020-01-01\n\n1\t2\tnot a file")
    repo.git("checkout", "-b", "side")
    repo.commit(
        "src/a.py", "b é.py", author="Grace Hopper <grace@example.org>", files={"logo": b"\0"}
    )
    repo.git("checkout", "main")
    repo.commit(files={"dead.py": None})
    repo.merge("side")
    repo.move("src/a.py", "src/deep/a.py")
    repo.move("b é.py", "c.py")
    repo.commit("c.py")
    repo.commit("src/deep/a.py", "c.py", "dead.py")
    return repo


@pytest.mark.parametrize("form", FORMS)
def test_a_log_tells_the_same_as_its_repository(told, tmp_path, form):
    (tmp_path / "log").write_text(told.git("log", "--numstat", *FORMS[form]), encoding="utf-8")
    from_log, from_git = cc.mine(tmp_path / "log"), cc.mine(told)
    assert commits_by_file(from_log) == commits_by_file(from_git)
    known = cc.hotspots(from_git).drop(columns="complexity")  # a log holds no contents
    assert cc.hotspots(from_log).drop(columns="complexity").equals(known)
    assert len([note for note in from_log.notes if "--parents" not in note]) == 1


@pytest.mark.parametrize(
    "save",
    [
        lambda log: log.replace("\n", "\r\n").encode("utf-16"),
        lambda log: gzip.compress(log.encode("utf-8-sig")),
        lambda log: f"```\n{log.expandtabs()}\n```\n".encode(),
    ],
)
def test_logs_as_people_save_them(told, tmp_path, save):
    (tmp_path / "log").write_bytes(save(told.git("log", "--numstat")))
    assert commits_by_file(cc.mine(tmp_path / "log")) == commits_by_file(cc.mine(told))


def test_unread_lines_are_counted_and_a_log_without_files_is_refused(told, tmp_path):
    (tmp_path / "log").write_text(told.git("log", "--numstat") + "\n12\t", encoding="utf-8")
    assert "Passed over 1 line" in cc.mine(tmp_path / "log").provenance.notes[0]
    (tmp_path / "log").write_text(told.git("log"), encoding="utf-8")
    with pytest.raises(cc.CochangeError, match="lists no files"):
        cc.mine(tmp_path / "log")


@given(st.binary(min_size=1))
def test_any_quoted_path_reads_back(path):
    assert (
        unquoted('"' + "".join(chr(b) if 35 <= b < 92 else f"\\{b:03o}" for b in path) + '"')
        == path
    )


def logged(repo, tmp_path, *options):
    (tmp_path / "log").write_text(repo.git("log", "--numstat", *options), encoding="utf-8")
    return cc.mine(tmp_path / "log")


@pytest.mark.parametrize("options", [[], ["--summary"], ["--reverse"], ["--reverse", "--summary"]])
def test_a_tip_with_the_oldest_date_does_not_turn_the_log_round(repo, tmp_path, options):
    repo.commit("a.py")
    repo.move("a.py", "b.py")
    repo.commit()
    repo.commit("b.py", days=-9)
    assert commits_by_file(logged(repo, tmp_path, *options)) == {"b.py": 2}


@pytest.mark.parametrize("options", [["-C"], ["-C", "--summary"]])
def test_a_copy_is_no_rename_and_inherits(repo, tmp_path, options):
    repo.commit("a.c")
    repo.commit("a.c")
    repo.commit("a.c", files={"b.c": (repo.path / "a.c").read_text()})
    from_log, from_git = logged(repo, tmp_path, *options), cc.mine(repo)
    assert commits_by_file(from_log) == {"a.c": 3, "b.c": 1}
    assert from_log.changes.equals(from_git.changes)
    assert from_log.inherited.equals(from_git.inherited)


def test_a_first_parent_log_shows_the_merged_files_and_credits_nobody(told, tmp_path):
    history = logged(told, tmp_path, "--summary", "--first-parent")
    assert commits_by_file(history).keys() == commits_by_file(cc.mine(told)).keys()
    assert len(history.credits) == len(history.commits) - 1
    assert "--first-parent" in history.provenance.notes[0]
    bare = logged(told, tmp_path, "--first-parent", "--diff-merges=off")
    assert "merged work is missing" in bare.provenance.notes[0]


def test_a_log_with_parents_has_the_graph(told, tmp_path):
    assert logged(told, tmp_path, "--parents").parents.equals(cc.mine(told).parents)
    assert logged(told, tmp_path).parents.empty


def random_repository(folder, seed):
    """Synthetic edits, renames, copies, deletions and merged branches, with some dates wrong."""
    rng, repo = random.Random(seed), Repo(folder)
    names = (f"{rng.choice(['', 'src/', 'src/é x/'])}f{number}.py" for number in range(99))
    paths = [next(names) for _ in range(4)]
    repo.commit(*paths)
    for step in range(12):
        action = rng.choice(["edit", "add", "rename", "copy", "delete", "branch"])
        path, other = rng.sample(paths, 2)
        details = {"author": f"Synthetic Person{rng.randrange(3)} <{step}@example.org>"}
        details["days"] = rng.choice([1, 1, 1, -3])
        if action == "branch":
            repo.git("checkout", "-q", "-b", f"side{step}")
            repo.commit(path, **details)
            repo.git("checkout", "-q", "main")
            repo.commit(other)
            repo.merge(f"side{step}")
            continue
        if action in ("add", "rename", "copy"):
            paths.append(next(names))
        if action == "add":
            repo.edit(paths[-1])
        elif action == "copy":
            repo.write(paths[-1], (repo.path / path).read_text())
            repo.edit(path)
        elif action == "rename":
            repo.move(path, paths[-1])
            paths.remove(path)
        elif action == "delete" and len(paths) > 3:
            (repo.path / path).unlink()
            paths.remove(path)
        repo.commit(other, **details)
    return repo


COMMON_OPTIONS = [
    ["--reverse"],
    ["--summary"],
    ["-C"],
    ["--topo-order"],
    ["--parents", "--abbrev-commit"],
    ["--graph", "--decorate"],
    ["--patch", "--stat"],
    ["--no-merges"],
    ["-m"],
    ["--raw"],
    ["--pretty=raw"],
    ["--pretty=fuller", "--date=iso-strict"],
]


@pytest.mark.parametrize("seed", range(4))
def test_random_repositories_give_the_same_through_any_log(tmp_path, seed):
    def facts(history):
        living = history.files[history.files["alive"]]
        rows = edits(history).merge(history.credits).merge(history.commits[["commit", "hash"]])
        rows = rows.assign(path=living["path"][rows["file"]].values, hash=rows["hash"].str[:7])
        touches = rows[["path", "hash", "author", "added", "deleted"]].values.tolist()
        return sorted(touches), living[["path", "lines"]].values.tolist()

    repo, rng = random_repository(tmp_path / "repo", seed), random.Random(seed)
    truth = facts(cc.mine(repo))
    for main in COMMON_OPTIONS:
        options = [*main, *rng.choice(COMMON_OPTIONS), *rng.choice(COMMON_OPTIONS)]
        if not {"--graph", "--reverse"} <= set(options):  # git refuses that
            assert facts(logged(repo, tmp_path, *options)) == truth, options


def test_one_latin_1_name_does_not_garble_the_others(tmp_path):
    names = [("Jörg Müller", "utf-8"), ("René", "cp1252"), ("Åsa Łęcka", "utf-8"), ("Ø", "cp1252")]
    entries = [
        f"--abc{number}--2020-01-0{number + 1}--{name}\n1\t0\ta.py\n\n".encode(encoding)
        for number, (name, encoding) in enumerate(names)
    ]
    (tmp_path / "log").write_bytes(b"".join(entries))
    assert cc.mine(tmp_path / "log").commits["author"].tolist() == [name for name, _ in names]
