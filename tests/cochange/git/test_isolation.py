"""Nothing that a clone's configuration names may run. Each program here only leaves a marker."""

import os

import pytest
from repos import Repo

import cochange as cc
from cochange.common.notes import collected
from cochange.git.pending import pending_changes
from cochange.git.repository import ask

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a shell")

PROGRAMS = """filter.x.clean filter.x.smudge filter.y.process diff.x.textconv diff.x.command
diff.external core.fsmonitor core.pager pager.diff pager.log core.sshCommand core.askPass
core.alternateRefsCommand credential.helper gpg.program uploadpack.packObjectsHook""".split()  # noqa: SIM905


@pytest.fixture
def markers(tmp_path):
    (tmp_path / "markers").mkdir()
    return tmp_path / "markers"


@pytest.fixture
def users_config(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return tmp_path / "gitconfig"


def name_programs(repo, markers, config):
    for key in PROGRAMS:
        repo.git("config", "--file", str(config), key, f"touch {markers}/{key}; cat")
    for name in ("post-index-change", "reference-transaction", "post-checkout"):
        repo.write(f".git/hooks/{name}", f"#!/bin/sh\ntouch {markers}/{name}\n")
        (repo.path / ".git" / "hooks" / name).chmod(0o755)


def touch(*paths):
    for path in paths:
        os.utime(path, (1, 1))


@pytest.mark.parametrize("config", ["config", "included", "config.worktree"])
def test_no_program_of_the_clone_runs(repo, markers, cli, monkeypatch, config):
    attributes = {".gitattributes": "*.py filter=x diff=x\n*.c filter=y\n"}
    inner = Repo(repo.path / "inner")
    inner.commit("i.py", files=attributes)
    repo.commit(files=attributes)
    for _ in range(3):
        repo.commit("a.py", "b.py", "c.c")
    repo.git("config", "include.path", "included")
    repo.git("config", "extensions.worktreeConfig", "true")
    name_programs(repo, markers, repo.path / ".git" / config)
    name_programs(inner, markers, inner.path / ".git" / "config")
    repo.edit("a.py")
    touch(repo.path / "b.py", repo.path / "c.c", inner.path / "i.py")
    monkeypatch.chdir(repo)

    with collected() as notes:
        assert pending_changes(".").edited == ("a.py",)
    assert "1 file may only seem edited" in notes[0].text
    for command in (
        ["check"],
        ["check", "--base", "HEAD~2"],
        ["check", "--staged"],
        ["blame", "."],
    ):
        assert cli("cochange", *command).status == 0
    for _ in ("clone", "fetch"):
        assert len(cc.mine(repo.path.as_uri()).commits) == 4
    assert os.listdir(markers) == []
    repo.git("diff", check=False)
    assert os.listdir(markers)  # git itself does run them


def test_the_repository_itself_takes_only_questions(repo):
    with pytest.raises(NotImplementedError):
        ask(repo, "status")


def test_line_ends_and_ignored_files_are_read_as_the_clone_says(repo):
    repo.commit(files={"a.txt": "one\ntwo\n", "b.txt": "three\n"})
    repo.git("config", "core.autocrlf", "true")
    repo.git("update-index", "--split-index")
    repo.write(".git/info/exclude", "scratch\n")
    for path, content in {"a.txt": "one\r\ntwo\r\n", "b.txt": "four\r\n", "scratch": "x"}.items():
        repo.write(path, content)
    with collected() as notes:
        assert pending_changes(str(repo)).edited == ("b.txt",)
    assert notes == []


def test_the_users_own_filter_runs_whatever_the_clone_calls_it(repo, markers, users_config):
    repo.commit(files={".gitattributes": "*.bin filter=big\n", "a.bin": "A\n", "b.bin": "B\n"})
    users_config.write_text('[filter "big"]\nclean = tr a-z A-Z\nrequired\n')
    repo.git("config", "filter.big.clean", f"touch {markers}/ran; cat")
    repo.write("a.bin", "a\n")
    repo.write("b.bin", "c\n")
    assert pending_changes(str(repo)).edited == ("b.bin",)
    assert os.listdir(markers) == []


def test_a_sparse_linked_worktree_has_only_its_own_edits(repo, tmp_path):
    repo.commit("in/a.py", "out/b.py")
    linked = tmp_path / "linked"
    repo.git("worktree", "add", "-q", str(linked))
    repo.git("-C", str(linked), "sparse-checkout", "set", "--sparse-index", "in")
    (linked / "in" / "a.py").write_text("new\n")
    assert not (linked / "out").exists()
    assert pending_changes(str(linked)).edited == ("in/a.py",)
