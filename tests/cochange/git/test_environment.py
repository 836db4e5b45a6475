"""Faults of the machine, and of git's defaults."""

import base64
import functools
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from repos import Repo, commits_by_file

import cochange as cc
from cochange.git.pending import pending_changes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a shell and resource limits")


@pytest.fixture
def bare(repo, tmp_path):
    for n in range(2):
        repo.commit(files={"a.py": f"def f():\n    return {n}\n"})
    folder = tmp_path / "served" / "project.git"
    repo.git("clone", "-q", "--bare", ".", str(folder))
    repo.git("--git-dir", str(folder), "update-server-info")
    return folder


@pytest.fixture
def strict_git(tmp_path, monkeypatch):
    """A git whose default is safe.bareRepository=explicit, as Git 3.0's will be."""
    wrapper = tmp_path / "bin" / "git"
    wrapper.parent.mkdir()
    real = shutil.which("git")
    wrapper.write_text(f'#!/bin/sh\nexec "{real}" -c safe.bareRepository=explicit "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        login = self.server.login
        if (
            not login
            or self.headers["Authorization"] == f"Basic {base64.b64encode(login).decode()}"
        ):
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="test"')
        return self.end_headers()


@pytest.fixture
def server(bare, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(QuietHandler, directory=bare.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.login = None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def url(bare, server):
    return f"http://127.0.0.1:{server.server_port}/{bare.name}"


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("ada:hunter2%40", b"ada:hunter2@"),
        ("ada:hunter2/#$x", b"ada:hunter2/#$x"),
        ("hunter2", b"hunter2:"),
    ],
)
def test_a_login_reaches_its_server_and_no_argument_or_file(
    server, url, tmp_path, monkeypatch, written, sent
):
    wrapper = tmp_path / "bin" / "git"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path / "cache"))
    server.login = sent
    private = url.replace("//", f"//{written}@")
    assert cc.mine_corpus([private], tmp_path / "corpus")["commits"].tolist() == [2]
    for _ in ("clone", "fetch"):
        assert cc.mine(private).notes == ()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_a_cached_url_follows_the_default_branch(repo, bare, url):
    assert commits_by_file(cc.mine(url)) == {"a.py": 2}
    repo.commit("b.py")
    repo.git("push", "-q", str(bare), "main:next")
    for branch, files in [("next", {"a.py": 2, "b.py": 1}), ("main", {"a.py": 2})]:
        repo.git("--git-dir", str(bare), "symbolic-ref", "HEAD", f"refs/heads/{branch}")
        repo.git("--git-dir", str(bare), "update-server-info")
        assert commits_by_file(cc.mine(url)) == commits_by_file(cc.mine(bare.as_uri())) == files
    repo.git("--git-dir", str(bare), "symbolic-ref", "HEAD", "refs/heads/unborn")
    with pytest.raises(cc.CochangeError, match="has no commits"):
        cc.mine(bare.as_uri())


def test_a_cached_url_follows_a_server_that_is_deepened_or_replaced(repo, bare, tmp_path):
    served = tmp_path / "served.git"
    repo.git("clone", "-q", "--bare", "--depth=1", bare.as_uri(), str(served))
    assert len(cc.mine(served.as_uri()).commits) == 1
    repo.git("--git-dir", str(served), "fetch", "-q", "--unshallow")
    assert len(cc.mine(served.as_uri()).commits) == 2
    shutil.rmtree(served)
    Repo(served, "--object-format=sha256").commit("other.py")
    assert commits_by_file(cc.mine(served.as_uri())) == {"other.py": 1}


@pytest.mark.parametrize("caller", ["command", "script"])
def test_sigterm_ends_a_clone_that_hangs(tmp_path, monkeypatch, caller):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/project.git"
        arguments = {
            "command": ["-m", "cochange", "authors", url],
            "script": ["-c", f"import cochange; cochange.mine({url!r})"],
        }
        with (
            subprocess.Popen([sys.executable, *arguments[caller]]) as run,
            silent.accept()[0] as git,
        ):
            run.terminate()
            git.settimeout(120)
            while git.recv(4096):  # until git's end closes the connection
                pass
    assert run.returncode == 143


def test_a_bare_repository_opens_under_a_strict_git(bare, strict_git):
    history = cc.mine(f"{bare}#main")
    assert commits_by_file(history) == {"a.py": 2}
    assert commits_by_file(cc.mine_functions(history, "a.py")) == {"a.py::f": 2}
    assert pending_changes(str(bare), base="main~1").edited == ("a.py",)


def test_a_url_is_cloned_and_then_fetched_under_a_strict_git(repo, bare, url, strict_git):
    assert commits_by_file(cc.mine(url)) == {"a.py": 2}
    repo.commit("a.py")
    repo.git("push", "-q", str(bare), "main")
    repo.git("--git-dir", str(bare), "update-server-info")
    for cache in (True, False):
        history = cc.mine(url, cache=cache)
        assert (commits_by_file(history), history.provenance.notes) == ({"a.py": 3}, ())
    with pytest.raises(cc.CochangeError, match=r"Cannot clone .* Check the URL"):
        cc.mine(url + "-missing")


@pytest.mark.parametrize("room", [0, 20, 4096])
def test_a_full_temporary_folder_is_not_blamed_on_the_clone(repo, room):
    """A limit on the size of files stands in for the full disk."""
    import resource

    repo.import_commits([["a", "b"]] * 50)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "cochange", "authors", repo, "--no-cache"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "is full" in done.stderr and "TMPDIR" in done.stderr and "clone" not in done.stderr


def test_an_unknown_extension_is_named(repo):
    repo.commit("a")
    knows_reftable = "extensions.refStorage" in repo.git("help", "--config")
    config = repo.path / ".git" / "config"
    header = "[core]\nrepositoryformatversion = 1\n[extensions]\n"
    config.write_text(header + "novelty = true\n")
    with pytest.raises(cc.CochangeError, match="extension found: novelty"):
        cc.mine(repo)
    if not knows_reftable:
        config.write_text(header + "refstorage = reftable\n")
        with pytest.raises(cc.CochangeError, match=r"reftable format.*git 2\.45"):
            cc.mine(repo)
