import io

import pandas as pd
import pytest

import cochange as cc

INCLUDE = [
    part
    for glob in ["*.cc", "*.cu", "*.h", "*.py", "*.cmake", "*.inc"]
    for part in ("--include", glob)
]
EXCLUDE = [
    part
    for glob in ["examples/", "tests/", "bootcamp_demo/", "test_*"]
    for part in ("--exclude", glob)
]


def rows(table):
    return sorted(
        (*sorted([(a, of_a), (b, of_b)]), shared)
        for a, b, shared, of_a, of_b in table.values.tolist()
    )


def test_the_flexflow_table_is_reproduced(cli):
    done = cli(
        "cochange", "cocommits", "example:flexflow", "--since", "2021-01-24", *INCLUDE, *EXCLUDE
    )
    ours = pd.read_csv(io.StringIO(done.out), sep="\t")
    published = cc.read_cocommits("example:flexflow")
    assert len(ours) == 1892 and rows(ours) == rows(published)
    assert ours.columns.equals(published.columns) and ours["# same commits"].is_monotonic_decreasing
    assert cc.coupling_graph(published).number_of_nodes() == 81


def test_our_copy_holds_the_published_figures(outside):
    assert rows(cc.read_cocommits(outside / "flexflow-cocommits.tsv")) == rows(
        cc.read_cocommits("example:flexflow")
    )


def test_a_merge_counts_and_the_root_does_not(repo):
    repo.commit("a", "b")
    repo.git("checkout", "-b", "side")
    repo.commit("a")
    repo.commit("b")
    repo.git("checkout", "main")
    repo.merge("side")
    assert cc.cocommits(cc.mine(repo, merges=True)).values.tolist() == [["a", "b", 1, 2, 2]]
    with pytest.raises(cc.CochangeError, match="merges=True"):
        cc.cocommits(cc.mine(repo))


def test_a_table_from_a_spreadsheet_gives_a_graph(tmp_path, cli):
    header = "File 1;File 2;# Same Commits;# commits file 1;# commits file 2"
    text = f"Co-commits\r\n{header}\r\na;b;2;1.200;3\r\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-16", newline="")
    assert cc.read_cocommits(tmp_path / "t.csv").values.tolist() == [["a", "b", 2, 1200, 3]]
    assert (
        "2 nodes and 1 edge"
        in cli("cochange", "graph", tmp_path / "t.csv", "-o", tmp_path / "g.gexf").out
    )
    (tmp_path / "t.csv").write_text(text + "a;c;many;1;1\r\n", newline="")
    with pytest.raises(cc.CochangeError, match="Line 4"):
        cc.read_cocommits(tmp_path / "t.csv")


def test_a_log_cannot_count_merges_and_says_so(tmp_path):
    (tmp_path / "log").write_text(
        "--bbbb--2021-01-02--A\n1\t0\ta\n1\t0\tb\n\n--aaaa--2021-01-01--A\n1\t0\ta\n"
    )
    assert "merges are not counted" in cc.cocommits(cc.mine(tmp_path / "log")).attrs["notes"][0]


def test_until_gives_the_files_of_then(repo):
    repo.commit("notes.md")
    then = repo.commit("a.py", "b.py")
    day = repo.git("log", "-1", "--format=%as")
    repo.commit(files={"a.py": None, "b.py": "later"}, days=9)
    table = cc.cocommits(repo, until=pd.Timestamp(day) + pd.Timedelta(days=2))
    assert len(table) == 1 and table.equals(cc.cocommits(f"{repo}#{then}"))
