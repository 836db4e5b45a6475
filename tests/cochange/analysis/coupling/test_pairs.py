import itertools
import json
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import synthetic_history
from scipy import stats

import cochange as cc
from cochange.common.statistics import q_values


@pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
@given(
    st.lists(st.sets(st.sampled_from("abcdefg")), min_size=1, max_size=25),
    st.integers(0, 5),
    st.integers(1, 3),
)
def test_counts_match_brute_force(commits, cap, least):
    kept = {
        at: files for at, files in enumerate(commits) if files and (not cap or len(files) <= cap)
    }
    own = Counter(file for files in kept.values() for file in files)
    both = Counter(
        pair for files in kept.values() for pair in itertools.combinations(sorted(files), 2)
    )
    history = synthetic_history([sorted(files) for files in commits])
    table = cc.pairs(history, min_shared=least, max_files=cap)
    assert {(r.file_a, r.file_b): r.shared for r in table.itertuples()} == {
        p: n for p, n in both.items() if n >= least
    }
    for r in table.itertuples():
        a, b = own[r.file_a], own[r.file_b]
        assert (r.commits_a, r.commits_b, r.confidence_ab, r.confidence_ba) == (
            a,
            b,
            r.shared / a,
            r.shared / b,
        )
        assert (r.jaccard, r.lift) == pytest.approx(
            (r.shared / (a + b - r.shared), r.shared * len(kept) / a / b)
        )
        assert (
            r.last_shared
            == history.commits["time"][
                max(at for at, f in kept.items() if {r.file_a, r.file_b} <= f)
            ]
        )
        assert 0 <= r.q_value <= 1


def test_merges_and_deleted_files_are_left_out_and_one_window_gives_every_count(repo):
    for _ in range(3):
        repo.commit("a", "b", "dead")
    repo.git("checkout", "-b", "side")
    repo.commit("a")
    repo.commit("b")
    repo.git("checkout", "main")
    repo.commit(files={"dead": None})
    repo.merge("side")
    columns = ["file_a", "file_b", "shared", "commits_a"]
    assert cc.pairs(cc.mine(repo))[columns].values.tolist() == [["a", "b", 3, 4]]
    assert cc.pairs(cc.select(cc.mine(repo), since="2020-09-16"), min_shared=1)[
        columns
    ].values.tolist() == [["a", "b", 1, 2]]


def uncoupled(seed, files=200, commits=3000):
    """Synthetic commits of very uneven sizes over files of very uneven activity."""
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(1, files + 1) ** 0.9
    sizes = np.minimum(rng.zipf(1.5, commits), 30)
    return [
        [f"f{n}" for n in rng.choice(files, size, replace=False, p=weights / weights.sum())]
        for size in sizes
    ]


@pytest.mark.parametrize(("seed", "files"), [(0, 200), (1, 40), (2, 1000)])
def test_no_coupling_is_not_significant(seed, files):
    assert (cc.pairs(synthetic_history(uncoupled(seed, files)))["q_value"] < 0.05).mean() <= 0.001


def test_planted_pairs_are_significant_whatever_min_shared():
    planted = [tuple(sorted((f"f{n}", f"f{n + 1}"))) for n in range(60, 180, 2)]
    history = synthetic_history(uncoupled(3) + [list(pair) for pair in planted] * 15)
    q = cc.pairs(history).set_index(["file_a", "file_b"])["q_value"]
    assert (q[planted] < 0.05).mean() >= 0.95
    assert (q.drop(planted) < 0.05).mean() <= 0.001
    assert (
        cc.pairs(history, min_shared=10)
        .set_index(["file_a", "file_b"])["q_value"][planted]
        .equals(q[planted])
    )


def test_the_correction_is_scipys():
    p = np.random.default_rng(0).random(50) ** 4
    assert q_values(p, 80) == pytest.approx(
        stats.false_discovery_control(np.r_[p, np.ones(30)])[:50]
    )


def test_evidence_lists_the_commits_behind_a_row():
    history = cc.mine("example:flexflow")
    top = cc.pairs(history).iloc[0]
    table = cc.evidence(history, top.file_a, top.file_b)
    assert (len(table), table["time"][0]) == (top.shared, top.last_shared)
    with pytest.raises(cc.CochangeError, match=r"closest: include/model\.h"):
        cc.evidence(history, "model.h", top.file_b)


def test_a_huge_commit_is_reported_and_refused_without_a_cap():
    history = synthetic_history([[f"f{n}" for n in range(20_000)]] + [["f1", "f2"]] * 3)
    assert "the largest has 20,000" in cc.pairs(history).attrs["notes"][0]
    with pytest.raises(cc.CochangeError, match="too many for memory"):
        cc.pairs(history, max_files=0)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"min_shared": 9}, "min_shared=9: the most that two files share is 3"),
        ({"max_files": 1}, "max_files=1"),
    ],
)
def test_an_empty_result_names_its_threshold_and_keeps_its_columns(options, reason):
    history = synthetic_history([["a", "b"]] * 3)
    with pytest.warns(cc.CochangeWarning, match=reason):
        assert cc.pairs(history, **options).dtypes.equals(cc.pairs(history).dtypes)


def test_every_format_holds_the_same_rows(cli, tmp_path):
    wanted = cc.pairs(cc.mine("example:flexflow")).head(5)
    readers = {
        "csv": pd.read_csv,
        "tsv": lambda path: pd.read_csv(path, sep="\t"),
        "parquet": pd.read_parquet,
    }
    for suffix, read in readers.items():
        assert (
            cli(
                "cochange", "pairs", "example:flexflow", "--top", 5, "-o", tmp_path / f"t.{suffix}"
            ).status
            == 0
        )
        assert read(tmp_path / f"t.{suffix}")["lift"].tolist() == pytest.approx(
            wanted["lift"].tolist(), rel=1e-14
        )
    records = json.loads(
        cli("cochange", "pairs", "example:flexflow", "--top", 5, "--format", "json").out
    )
    assert [record["q_value"] for record in records] == wanted["q_value"].tolist()


def test_graph_files(repo, cli, tmp_path):
    repo.import_commits([['a "x".py', "<b>&.py"]] * 3)
    for suffix, read in [("graphml", nx.read_graphml), ("gexf", nx.read_gexf)]:
        cli("cochange", "graph", repo, "-o", tmp_path / f"g.{suffix}")
        assert read(tmp_path / f"g.{suffix}").edges['a "x".py', "<b>&.py"]["weight"] == 3
    cli("cochange", "graph", repo, "-o", tmp_path / "g.dot")
    assert '"<b>&amp;.py" -- "a \\"x\\".py"' in (tmp_path / "g.dot").read_text()
    assert cli("cochange", "graph", repo, "-o", tmp_path / "g.png").status == 2
