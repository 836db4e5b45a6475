import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import Repo, commits_by_file

import cochange as cc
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
    assert cc.hotspots(from_log).equals(cc.hotspots(from_git))
    assert len(from_log.provenance.notes) == 1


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
