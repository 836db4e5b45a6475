"""The history of lines against git's own blame and line counts, on synthetic repositories."""

import re
from collections import Counter

import pandas as pd
import pytest
from random_repos import random_repo
from repos import DAY, START, Repo, assert_same, text

import cochange as cc
from cochange.mining.details import line_history

FORMATS = ["--object-format=sha1", "--object-format=sha256"]


def text_files(history):
    return history.files[history.files["alive"] & (history.files["kind"] == "text")]


def our_commits(history):
    """By path, the commit of each line, or "" where it is unknown."""
    paths = text_files(history)["path"]
    table = cc.blame_lines(history, {path: [range(1, 10**6)] for path in paths})
    return {path: table["hash"][table["path"] == path].fillna("").tolist() for path in paths}


def git_commits(repo, paths, revision="HEAD"):
    def blamed(path):
        out = repo.git("blame", "--porcelain", "-w", "-M", "-C", revision, "--", path)
        return re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ \d+", out)

    return {path: blamed(path) for path in paths}


def assert_sizes_are_right(history):
    sizes = dict(text_files(history)[["path", "lines"]].dropna().values)
    found = our_commits(history)
    assert {path: len(found[path]) for path in sizes} == sizes


@pytest.fixture(scope="module")
def tangled(tmp_path_factory):
    return random_repo(tmp_path_factory.mktemp("tangled") / "one", 0, binaries=False)


@pytest.mark.parametrize("seed", range(6))
def test_each_line_has_the_commit_that_git_blames(tmp_path, seed):
    repo = random_repo(tmp_path, seed, FORMATS[seed % 2], binaries=False)
    ours = our_commits(cc.mine(repo))
    assert ours == git_commits(repo, ours)


@pytest.mark.parametrize("seed", range(10, 16))
def test_line_counts_and_sizes_are_those_of_git(tmp_path, seed):
    repo = random_repo(tmp_path, seed, FORMATS[seed % 2])
    history = cc.mine(repo)
    assert_sizes_are_right(history)

    changes = history.changes.dropna(subset="added").query("added + deleted > 0")
    changes = changes.assign(hash=history.commits["hash"].to_numpy()[changes["commit"]])
    ours = {(row.hash, row.path): (row.added, row.deleted) for row in changes.itertuples()}
    theirs = {}
    for entry in repo.git("log", "-M", "--numstat", "-z", "--format=@%H").split("@")[1:]:
        commit, _, rows = entry.partition("\0")
        for added, deleted, path in re.findall(r"(\d+)\t(\d+)\t(?:\0[^\0]+\0)?([^\0]+)", rows):
            if added == deleted == "0":
                continue
            if (commit, path) in ours or repo.git("ls-tree", commit, path).startswith("100"):
                theirs[commit, path] = int(added), int(deleted)  # a symlink has no lines for us
    assert ours == theirs


@pytest.mark.parametrize("seed", range(2))
def test_a_cache_that_grew_with_the_commits_gives_what_a_cold_run_does(tmp_path, seed):
    repo = random_repo(tmp_path, seed)
    for commit in repo.git("rev-list", "--reverse", "HEAD").split()[10::10]:
        cc.mine(repo, rev=commit)
    grown, cold = cc.mine(repo), cc.mine(repo, cache=False)
    assert_same(grown, cold)
    assert our_commits(grown) == our_commits(cold)


@pytest.mark.parametrize("seed", range(2))
def test_lost_blobs_leave_sizes_right_and_are_read_once_they_arrive(tmp_path, seed):
    repo = random_repo(tmp_path, seed, binaries=False)
    whole = cc.mine(repo, cache=False)
    listing = repo.git("rev-list", "--objects", "HEAD").splitlines()
    blobs = [line.split()[0] for line in listing if line.endswith(".py")][seed % 9 :: 9]
    files = [repo.path / ".git" / "objects" / blob[:2] / blob[2:] for blob in blobs]
    for file in files:
        file.rename(file.with_suffix(".away"))
    assert_sizes_are_right(cc.mine(repo))
    for file in files:
        file.with_suffix(".away").rename(file)
    assert_same(cc.mine(repo), whole)
    assert our_commits(cc.mine(repo)) == our_commits(whole)


def test_only_the_lines_that_a_lost_version_may_have_brought_are_unknown(repo):
    first = repo.commit(files={"a.py": text("old", 2)})
    repo.commit(files={"a.py": text("old", 2) + text("lost", 1)})
    blob = repo.git("rev-parse", "HEAD:a.py")
    repo.commit(files={"a.py": text("old", 2) + text("lost", 1) + text("next", 1)})
    last = repo.commit("a.py")
    (repo.path / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    assert our_commits(cc.mine(repo)) == {"a.py": [first, first, "", "", last]}


def test_a_file_that_was_binary_and_then_empty_has_only_its_later_lines(repo):
    for content in (text("old"), b"\0", ""):
        repo.commit(files={"a.py": content})
    last = repo.commit(files={"a.py": text("new", 2)})
    assert our_commits(cc.mine(repo)) == {"a.py": [last, last]}


def test_a_merge_that_puts_another_history_in_a_folder_passes_its_lines_on(repo):
    repo.commit(files={"vendor/a.py": text("a")})
    repo.git("checkout", "-q", "--orphan", "upstream")
    upstream = repo.commit(files={"vendor/a.py": None, "a.py": text("a") + text("newer", 2)})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-s", "ours", "--no-commit", "--allow-unrelated-histories", "upstream")
    repo.commit(files={"vendor/a.py": text("a") + text("newer", 2)})
    ours = our_commits(cc.mine(repo))
    assert ours == git_commits(repo, ours) == {"vendor/a.py": [upstream] * 22}


def test_a_shallow_clone_knows_what_git_knows_but_for_its_boundary(tangled, tmp_path):
    shallow = Repo(tmp_path / "shallow")
    shallow.git("fetch", "-q", "--update-head-ok", "--depth=4", tangled.path.as_uri(), "main:main")
    boundary = (shallow.path / ".git" / "shallow").read_text().split()
    ours = our_commits(cc.mine(shallow))
    assert ours == {
        path: ["" if commit in boundary else commit for commit in commits]
        for path, commits in git_commits(shallow, ours).items()
    }


def authors(table):
    return {(row.path, row.author): row.lines for row in table.itertuples()}


def git_authors(repo, paths, revision="HEAD"):
    names = dict(line.split(" ", 1) for line in repo.git("log", "--format=%H %an").splitlines())
    blamed = git_commits(repo, paths, revision)
    return Counter((path, names[commit]) for path in paths for commit in blamed[path])


def test_a_saved_history_is_blamed_without_its_repository(tangled, tmp_path):
    cc.save(tangled, tmp_path / "saved")
    history = cc.mine(tmp_path / "saved")
    assert authors(cc.blame(history)) == git_authors(tangled, text_files(history)["path"])


def test_blame_at_an_earlier_date(tangled):
    moment = START + 25 * DAY
    revision = tangled.git("rev-list", "-1", "--first-parent", f"--until={moment}", "HEAD")
    for history in (cc.mine(tangled), cc.select(cc.mine(tangled), include="lib/")):
        then = cc.select(history, until=pd.Timestamp(moment, unit="s", tz="UTC"))
        assert authors(cc.blame(then)) == git_authors(tangled, text_files(then)["path"], revision)


def test_blame_in_a_subfolder(tangled):
    whole = authors(cc.blame(tangled, "lib/"))
    (tangled.path / "lib").mkdir()
    inside = authors(cc.blame(tangled.path / "lib"))
    assert {(f"lib/{path}", author): lines for (path, author), lines in inside.items()} == whole


def test_blame_over_several_repositories(tangled, tmp_path):
    repos = {"one": tangled, "two": random_repo(tmp_path / "two", 1, binaries=False)}
    joined = cc.mine(list(repos.values()))
    assert authors(cc.blame(joined)) == {
        (f"{name}/{path}", author): lines
        for name, repo in repos.items()
        for (path, author), lines in authors(cc.blame(repo)).items()
    }


def test_a_line_followed_backwards_is_the_one_that_a_replay_puts_there(tangled):
    lines = line_history(cc.mine(tangled.path).provenance.sources[0])
    for row in range(len(lines.row_bases)):
        replayed = lines.lines_after(row).tolist()
        assert [lines.line_at(row, place) for place in range(len(replayed) + 1)] == [*replayed, 0]
