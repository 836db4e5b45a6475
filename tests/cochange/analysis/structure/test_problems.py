import itertools

import networkx as nx
import numpy as np
import pytest
from repos import Repo
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import cochange as cc
from cochange.analysis.structure import cuts
from cochange.analysis.structure.tangles import first_of_each_tangle
from cochange.reshape.imports import with_imports

LAYERS = 'layers = ["ui/", "core/", "base/"]\n'
BODY = "".join(f"value_{n} = compute({n})\n" for n in range(12))


def rows(table, *columns):
    return table[list(columns or ("problem", "source", "target"))].values.tolist()


@pytest.fixture(scope="module")
def layered(tmp_path_factory):
    """A breach that closes a cycle, and is then reworded, sorted, renamed and merged."""
    repo = Repo(tmp_path_factory.mktemp("layered"))
    repo.commit(
        files={
            "cochange.toml": LAYERS,
            "ui/page.py": "import core.model\n" + BODY,
            "ui/form.py": "import core.model\n",
            "core/model.py": "import os\nimport base.log\n",
            "core/ui/hint.py": "",
            "base/log.py": "def f():\n    pass\n",
            "base/tests/test_log.py": "import ui.page\n",
        }
    )
    repo.git("checkout", "-qb", "topic")
    added = repo.commit(
        files={"core/model.py": "import os\nfrom ui.page import a\nimport base.log\n"}
    )
    repo.git("checkout", "-q", "main")
    late = repo.commit(files={"base/log.py": "def f():\n    import core.ui.hint\n"})
    repo.merge("topic")
    repo.commit(files={"core/model.py": "import base.log\nimport os\nfrom ui.page import a, b\n"})
    repo.move("ui/page.py", "ui/view.py")
    repo.commit(files={"core/model.py": "import base.log\nimport os\nfrom ui.view import a, b\n"})
    for _ in range(3):
        repo.commit("core/model.py", "ui/view.py")
    return cc.mine(repo), added, late


def test_cycles_and_breaches_with_their_cost_and_first_commit(layered):
    history, added, late = layered
    table = cc.structure(history)
    assert rows(table, "problem", "source", "target", "line", "cut", "recent_shared", "group") == [
        ["layer", "core/model.py", "ui/view.py", 3, True, 4, 1],
        ["cycle", "core/model.py", "ui/view.py", 3, True, 4, 2],
        ["cycle", "ui/view.py", "core/model.py", 1, False, 4, 2],
        ["cycle", "ui/form.py", "core/model.py", 1, False, 1, 2],
        ["layer", "base/log.py", "core/ui/hint.py", 2, True, 1, 3],
    ]
    first = history.commits["hash"][0]
    assert table["since"].tolist() == [added, added, first, first, late]
    assert table["target_module"].iloc[-1] == "core/"


def test_a_saved_history_has_the_same_problems_without_dates(layered, tmp_path):
    cc.save(cc.anonymize(layered[0]), tmp_path / "saved.cochange")
    saved = cc.structure(tmp_path / "saved.cochange")
    assert rows(saved) == rows(cc.structure(with_imports(layered[0])))
    assert saved["since"].isna().all()


def test_a_shallow_clone_blames_no_commit_for_what_came_before_it(layered, repo):
    repo.git("clone", "-q", "--depth=2", f"file://{layered[0].provenance.sources[0].location}", "c")
    table = cc.structure(repo.path / "c")
    assert len(table) == 5 and table["since"].isna().all()


def test_options_and_accepted_pairs(layered):
    history = layered[0]
    assert len(cc.structure(history, all_imports=True).query("problem == 'cycle'")) == 5
    assert "cycle" not in set(cc.structure(history, components={"all": "*"})["problem"])
    accepted = cc.configure(history, accept=[("core/model.py", "ui/view.py")])
    assert rows(cc.structure(accepted)) == [["layer", "base/log.py", "core/ui/hint.py"]]


def test_what_makes_no_cycle(repo):
    repo.commit(
        files={
            "pkg/__init__.py": "from .a import A\nversion = 1",
            "pkg/a.py": "from pkg import version\nfrom . import b",
            "pkg/b.py": "if TYPE_CHECKING:\n    from .a import A\n",
            "web/a.ts": "import {b} from './b'",
            "web/b.ts": "import type {A} from './a'",
            "j/p/A.java": "package p; class A { B b; }",
            "j/p/B.java": "package p; class B { A a; }",
            "app/Main.swift": "",
            "py/one.py": "import py.two",
            "py/two.py": "import py.one",
            "j/q/C.java": "package q; import r.D;",
            "j/r/D.java": "package r; import q.C;",
        }
    )
    table = cc.structure(repo)
    assert set(table["source_module"]) == {"py/one.py", "py/two.py", "j/q/", "j/r/"}
    assert any("Not checked" in note and "1 Swift file" in note for note in table.attrs["notes"])


@pytest.mark.slow
def test_the_review_leads_with_a_breach(layered, tmp_path):
    history, added, _ = layered
    first = cc.report(history, tmp_path / "out").findings[0]
    assert first.startswith("Layers: core/ has 1 import from ui/") and added[:10] in first


@pytest.mark.slow
def test_a_language_that_is_not_read_is_named_and_never_none(repo, tmp_path):
    repo.import_commits([["a.swift", "b.swift"], ["c.swift"]] * 8)
    page = cc.report(repo, tmp_path / "out").page.read_text()
    assert page.count("3 Swift files") >= 2 and page.count("Not checked: we read") == 2


def test_a_package_under_src_is_not_one_module(repo):
    repo.import_commits([["src/pkg/a.py"], ["src/pkg/sub/b.py"], ["docs/a.md", "tests/t.py"]] * 3)
    assert {"src/pkg", "src/pkg/sub"} <= set(cc.structure_matrix(repo).index)


def test_bad_input_gets_one_message(cli, repo):
    repo.commit(files={"cochange.toml": 'layers = "ui/"'})
    done = cli("cochange", "structure", repo)
    assert done.status == 2 and "two or more" in done.err


@pytest.mark.parametrize("most_exact", [cuts.MOST_EXACT, 0])
def test_cuts_end_all_cycles_and_are_the_fewest(most_exact, monkeypatch):
    monkeypatch.setattr(cuts, "MOST_EXACT", most_exact)
    random = np.random.default_rng(1)
    for _ in range(15):
        edges = random.integers(0, 6, (20, 2))
        edges = edges[edges[:, 0] != edges[:, 1]]
        cut = cuts.edges_to_cut(*edges.T, np.ones(len(edges)))
        assert nx.is_directed_acyclic_graph(nx.DiGraph(edges[~cut].tolist()))
        places = np.array(list(itertools.permutations(range(6))))
        assert cut.sum() == (places[:, edges[:, 0]] > places[:, edges[:, 1]]).sum(axis=1).min()


def test_the_cached_dates_of_a_shallow_clone_do_not_outlive_its_deepening(repo, tmp_path):
    repo.commit(files={"a/x.py": "import b.y\n", "b/y.py": "import a.x\n"})
    first = repo.git("rev-parse", "HEAD")
    repo.commit("notes.md")
    repo.commit("notes.md")
    clone = tmp_path / "clone"
    repo.git("clone", "-q", "--depth", "2", repo.path.as_uri(), str(clone))
    assert cc.structure(clone)["since"].isna().all()
    repo.git("-C", str(clone), "fetch", "-q", "--unshallow")
    assert cc.structure(clone)["since"].tolist() == cc.structure(clone)["since"].tolist()
    assert set(cc.structure(clone)["since"]) == {first}


@pytest.mark.parametrize("seed", range(30))
def test_tangles_are_scipys_strong_components(seed):
    random = np.random.default_rng(seed)
    nodes = int(random.integers(1, 40))
    starts, ends = random.integers(nodes, size=(2, random.integers(2 * nodes)))
    graph = csr_array((np.ones(len(starts)), (starts, ends)), shape=(nodes, nodes))
    _, parts = connected_components(graph, connection="strong")
    expected = np.unique(parts, return_index=True)[1][parts]
    assert first_of_each_tangle(nodes, starts.tolist(), ends.tolist()).tolist() == list(expected)


def test_a_long_circle_is_one_tangle():
    ring = list(range(5000))
    assert not first_of_each_tangle(len(ring), ring, [*ring[1:], 0]).any()
