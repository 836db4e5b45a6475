import random
import runpy
import subprocess
import sys
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from places import ROOT
from repos import text
from scipy.optimize import isotonic_regression
from scipy.stats import binomtest

import cochange as cc
from cochange.analysis.prediction.backtest import average_precision, headline
from cochange.analysis.prediction.baselines import BASELINES
from cochange.analysis.prediction.questions import Replay
from cochange.analysis.prediction.ranker import (
    decreasing_fit,
    parse_ranker,
    predict,
    shipped_ranker,
)
from cochange.analysis.prediction.shared_words import Wording, wording_of
from cochange.analysis.prediction.signals import read_signals
from cochange.analysis.prediction.timeline import KnownBefore, Query, as_it_happened
from cochange.common.notes import notes_of
from cochange.history import History

TRAINING = ROOT / "training"
synthetic = runpy.run_path(str(TRAINING / "synthetic_habits.py"))["history_of"]


def by_the_book(method, commits, query):
    """Each definition as it is published, on sets."""
    if method == "popularity":
        rules = [
            (n, 0, file)
            for file, n in Counter(file for commit in commits for file in commit).items()
        ]
    else:
        largest = max(len(commit & query) for commit in commits)
        antecedents = {
            "pairwise": [{file} for file in query],
            "rose": [query],
            "tarmaq": [commit & query for commit in commits if len(commit & query) == largest],
        }[method]
        rules = []
        for antecedent in antecedents:
            holding = [commit for commit in commits if antecedent <= commit]
            for file, n in Counter(file for commit in holding for file in commit).items():
                rules.append(
                    (n / len(holding), n, file)
                    if method == "pairwise"
                    else (n, n / len(holding), file)
                )
    ordered = sorted(rules, key=lambda rule: (-rule[0], -rule[1], rule[2]))
    return list(dict.fromkeys(file for *_, file in ordered if file not in query))[:10]


file_sets = st.sets(st.sampled_from("abcdefghijklmn"), min_size=1, max_size=6)


@given(st.lists(file_sets, min_size=1, max_size=25), file_sets)
def test_baselines_follow_their_definitions(commits, query):
    query = query & set().union(*commits) or commits[0]
    moment = KnownBefore(as_it_happened(synthetic(commits), 30))
    files = np.array([file for file in moment.living if moment.path(file) in query])
    for name, method in BASELINES.items():
        ranked = method(moment, Query(files, sorted(query)))[:10]
        assert [*map(moment.path, ranked)] == by_the_book(name, commits, query), name


@pytest.mark.parametrize(
    ("ranked", "answer", "expected"),
    [
        ("ab", "ab", 1),
        ("xaxb", "ab", 0.5),
        ("a", "ab", 0.5),
        ("", "a", 0),
        ("x" * 10 + "a", "a", 0),
    ],
)
def test_average_precision(ranked, answer, expected):
    assert average_precision(ranked, answer) == expected
    assert average_precision(range(10), range(25)) == 1


def everything_said(history, step):
    """The question at a step, and all that each method makes of it, by name."""
    with closing(wording_of(history)) as wording:
        (question,) = Replay(history, 30, wording).questions(np.array([step]), seed=0)
        moment, part = question.moment, question.part
        files, scores, _ = predict(moment, part)
        signals = read_signals(moment, question.whole, moment.alive)[2]
    rankings = [question.answer, files, *(method(moment, part) for method in BASELINES.values())]
    return (
        part.paths,
        [[*map(moment.path, files)] for files in rankings],
        scores.tolist(),
        signals.round(9).tolist(),
    )


def test_no_later_commit_changes_a_prediction(repo):
    """The future renames files tellingly, reuses and deletes names, and merges an older branch."""
    choose = random.Random(0)
    paths = [
        "src/lexer.c",
        "src/parser.c",
        "src/zoo.c",
        "lib/old.c",
        "doc/guide.md",
        "tests/check.c",
    ]
    repo.import_commits([paths, *(choose.sample(paths, 3) for _ in range(12))])
    repo.git("reset", "-q", "--hard")
    repo.git("branch", "side")
    repo.move("lib/old.c", "lib/new.c")
    repo.commit()
    past = repo.commit("src/lexer.c", "src/zoo.c", "lib/new.c", "doc/guide.md", "src/fresh.c")
    repo.move("src/zoo.c", "aaa/lexer.h")
    repo.move("doc/guide.md", "tests/test_lexer.c")
    repo.commit("src/lexer.c", files={"src/parser.c": None})
    repo.commit(files={"src/zoo.c": text("another"), "lib/old.c": text("reused")})
    repo.git("checkout", "-q", "side")
    repo.commit("tests/check.c", "src/lexer_twin.c")
    repo.git("checkout", "-q", "main")
    repo.merge("side")
    then, now = cc.mine(repo, rev=past), cc.mine(repo)
    assert "aaa/lexer.h" in now.files["path"].tolist()
    for step in Replay(then, 30).steps(2):
        assert everything_said(now, step) == everything_said(then, step)
    assert "aaa/lexer.h" not in str(everything_said(now, step))


def test_a_real_history_cut_short_predicts_the_same():
    whole = cc.mine("example:flexflow")
    replay = Replay(whole, 30)
    for step in replay.steps(2)[[40, 200, 330]]:
        changes = whole.changes[whole.changes["commit"] <= replay.timeline.commits[step]].assign(
            file=0
        )
        blind = History(whole.commits, changes, whole.files[:0], whole.credits[:0])
        assert everything_said(blind, step) == everything_said(whole, step)


def test_the_replay_follows_renames_and_keeps_a_reused_name_apart(repo):
    repo.commit("a", "b")
    repo.commit("a", "b")
    repo.move("a", "moved")
    repo.commit()
    repo.commit(files={"a": text("other"), "b": None})
    moment = KnownBefore(as_it_happened(cc.mine(repo), 30))
    assert {moment.path(file): moment.edits[file] for file in moment.living} == {"moved": 2, "a": 1}


def test_a_regular_history_is_predicted_perfectly_by_all_but_popularity():
    table = cc.backtest(synthetic([{f"{i % 8}x", f"{i % 8}y"} for i in range(88)])).set_index(
        "method"
    )
    assert table["queries"].tolist() == [40] * 5
    assert (
        (table.drop("popularity")[["map_at_10", "map_low", "hit_at_3", "vs_tarmaq"]] == 1)
        .all()
        .all()
    )
    assert table.loc["popularity", "map_at_10"] < 0.3
    assert table.loc["cochange", "hit_low"] == pytest.approx(
        binomtest(40, 40).proportion_ci(method="wilson").low, 1e-4
    )


def test_nothing_predicts_noise():
    choose, paths = random.Random(1), [f"f{i}" for i in range(60)]
    table = cc.backtest(synthetic([paths, *(choose.sample(paths, 2) for _ in range(400))]))
    assert table["hit_at_3"].max() < 0.11  # chance is 3 in 59


@pytest.fixture(scope="module")
def flexflow():
    return cc.mine("example:flexflow")


def test_ours_leads_on_flexflow(flexflow):
    table = cc.backtest(flexflow, queries=120)
    assert table["method"].tolist() == ["popularity", "pairwise", "rose", "tarmaq", "cochange"]
    assert table["map_at_10"].idxmax() == 4 and table["vs_low"][4] > 1
    assert (table["map_low"] < table["map_at_10"]).all() and (
        table["map_at_10"] < table["map_high"]
    ).all()
    assert f"MAP@10 is {table['map_at_10'][4]:.2f}" in headline(table)
    assert len(cc.plot.backtest(table).patches) == 5


def test_warnings_come_true_on_flexflow(flexflow):
    table = cc.calibration(flexflow)
    at = table.set_index("threshold").loc[0.8]
    assert at["warnings"] > 0 and at["came_true"] >= 0.75 and at["false_alarms"] < 0.05
    assert (
        table["warnings"].is_monotonic_decreasing and table["false_alarms"].is_monotonic_decreasing
    )
    assert cc.plot.calibration(table).lines[0].get_ydata()[7] == at["came_true"]


def test_the_seed_alone_decides_a_sample(flexflow):
    first, again, other = (cc.backtest(flexflow, queries=12, seed=seed) for seed in (0, 0, 1))
    assert first.equals(again) and not first.equals(other)
    assert "Asked about 12 of" in notes_of(first)[0]


@pytest.mark.parametrize("analysis", ["backtest", "calibration"])
def test_too_short_a_history_says_so(analysis):
    with pytest.warns(cc.CochangeWarning, match="too short"):
        table = getattr(cc, analysis)(synthetic([{"a", "b"}] * 5))
    assert table.empty and "it has 4 commits" in headline(table)


def test_the_command_needs_no_scikit_learn():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "cochange",
        "backtest",
        "example:flexflow",
        "--queries",
        "10",
    ]
    done = subprocess.run([*command, "--format", "csv"], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("method,queries,map_at_10,") and "sklearn" not in done.stderr


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_scores_are_smoothed_as_scipy_would(scores):
    assert decreasing_fit(np.array(scores)) == pytest.approx(
        isotonic_regression(scores, increasing=False).x
    )


def test_the_training_script_still_makes_a_ranker(monkeypatch):
    monkeypatch.syspath_prepend(TRAINING)
    script, choose = runpy.run_path(str(TRAINING / "train_ranker.py")), np.random.default_rng(0)
    cases = list(
        script["cases"](synthetic(script["habits"](3)), Wording(script["filler"](3)), choose, 12)
    )
    assert cases[0].signals == shipped_ranker().signals
    pytest.importorskip("torch")
    trained, shipped = parse_ranker(script["train"](cases, choose)), shipped_ranker()
    assert trained.signals == shipped.signals
    assert [w.shape for w, _ in trained.order + trained.chance] == [
        w.shape for w, _ in shipped.order + shipped.chance
    ]
