import numpy as np
import pytest

import cochange as cc
from cochange.derived import subset
from cochange.git.graph import commits_up_to, graph_of


def test_the_example_is_split_by_its_stored_parents():
    assert commits_up_to(cc.mine("example:flexflow"), "df04a2f5b924").sum() == 222


@pytest.fixture
def merged(repo):
    repo.commit("a")
    repo.git("checkout", "-q", "-b", "side")
    repo.commit("b", author="Bo Brown <bo@example.org>")
    repo.commit("b")
    repo.git("checkout", "-q", "main")
    repo.commit("a")
    repo.merge("side")
    return repo


def test_a_saved_history_has_the_ancestors_that_git_lists(merged, tmp_path):
    cc.save(cc.mine(merged), tmp_path / "saved")
    saved = cc.mine(tmp_path / "saved")
    hashes = saved.commits["hash"]
    for commit in hashes:
        listed = merged.git("rev-list", commit).split()
        assert set(hashes[commits_up_to(saved, commit[:8])]) == set(listed)


def test_a_commit_that_was_left_out_does_not_cut_the_past_off(merged, tmp_path):
    history = cc.mine(merged)
    cc.save(subset(history, commits=history.commits["author"] != "Bo Brown"), tmp_path / "saved")
    assert commits_up_to(cc.mine(tmp_path / "saved"), merged.git("rev-parse", "side")).sum() == 2


@pytest.mark.parametrize("seed", range(5))
def test_a_selection_keeps_who_leads_to_whom(seed):
    history = cc.mine("example:flexflow")
    whole, random = graph_of(history), np.random.default_rng(seed)
    for share in (0.7, 0.2):
        history = subset(history, commits=random.random(len(history.commits)) < share)
        graph = graph_of(history)
        assert not graph.is_exact and not graph.is_guessed
        for row in range(0, len(graph.hashes), 7):
            ancestors = whole.ancestors(whole.require(graph.hashes[row]))
            assert graph.ancestors(row) == ancestors & set(graph.hashes)


def test_no_link_is_invented_where_a_history_was_cut():
    history = cc.mine("example:numpy-bench")
    assert sum(map(len, graph_of(history).parents)) == len(history.parents)
