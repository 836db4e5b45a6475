"""The import graph through the cache, against the graph of the files themselves."""

import pytest

import cochange as cc
from cochange.code.imports import Imports
from cochange.code.imports.stored import import_graph
from cochange.common.notes import collected, texts_of
from cochange.git import snapshot

FILES = {
    "a.py": "import b\nimport c\n",
    "b.py": "def f():\n    import a\n",
    "x.c": "int shared(void) {\n}\n",
    "y.c": "static int own(void) { shared(); }\n",
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def answers(graph):
    facts = [(graph.can_read(path), graph.of(path), graph.dependencies(path)) for path in FILES]
    return facts, graph.calls("y.c", "x.c"), graph.calls("x.c", "y.c")


def cached_answers(history):
    with import_graph(history) as graph:
        return answers(graph)


def test_a_later_run_reads_no_file_while_the_sources_stay(repo, monkeypatch):
    repo.commit(files=FILES)
    expected = answers(Imports.at_revision(cc.mine(repo)))
    assert cached_answers(cc.mine(repo)) == expected
    repo.commit("notes.txt")
    history = cc.mine(repo)
    monkeypatch.setattr(snapshot, "read_blobs", None)
    assert cached_answers(history) == expected


@pytest.mark.parametrize("change", [{"c.py": ""}, {"x.c": "static int shared(void) {\n}\n"}])
def test_an_answer_follows_a_change_to_another_file(repo, change):
    repo.commit(files=FILES)
    before = cached_answers(cc.mine(repo))
    repo.commit(files=change)
    history = cc.mine(repo)
    assert before != cached_answers(history) == answers(Imports.at_revision(history))


def test_a_note_is_given_on_every_run(repo):
    repo.commit(files={"package.json": "{", "app.js": "import x from 'x'"})
    history = cc.mine(repo)
    for _ in range(2):
        with collected() as notes, import_graph(history) as graph:
            graph.of("app.js")
        assert texts_of(notes)[0].startswith("package.json cannot be parsed")


def test_nothing_is_kept_without_the_cache(repo, cache):
    repo.commit(files=FILES)
    cached_answers(cc.mine(repo, cache=False))
    assert not cache.exists()
