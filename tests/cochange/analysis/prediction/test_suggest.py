import gc
import importlib
import json
import re
import weakref
from pathlib import Path

import numpy as np
import pytest

import cochange as cc
from cochange.analysis.prediction import names
from cochange.analysis.prediction.ranker import forward, parse_ranker
from cochange.common.notes import notes_of

pytestmark = pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")


@pytest.fixture(scope="module")
def history(habitual):
    return cc.mine(habitual)


def test_the_usual_partner_comes_first_with_its_counts(history):
    table = cc.suggest(history, ["src/parser.c"], top=4)
    assert table.columns.tolist() == ["path", "score", "reason"] and len(table) == 4
    assert (
        table["path"][0] == "src/grammar.y" and table["score"][0] > 0.7 and table["score"][1] < 0.2
    )
    assert table["reason"][0].startswith("in 14 of the 16 commits that changed src/parser.c")
    assert not notes_of(table)


def test_a_complete_change_gets_low_scores(history):
    assert cc.suggest(history, ["src/parser.c", "src/grammar.y"])["score"].max() < 0.2


@pytest.mark.parametrize(
    "path", ["src/parser.c", Path("src/parser.c"), ["./src//parser.c", "src\\parser.c"]]
)
def test_spellings_of_a_path(history, path):
    assert cc.suggest(history, path).equals(cc.suggest(history, ["src/parser.c"]))


def test_a_new_file_falls_back_on_its_folder_and_its_name(history):
    first = cc.suggest(history, ["ops/softmax.py"]).iloc[0]
    assert first["path"] == "ops/registry.txt" and first["reason"].startswith(
        "in 17 of the 17 commits that added"
    )
    first = cc.suggest(history, ["src/cache.h"]).iloc[0]
    assert first["path"] == "src/cache.c" and first["reason"].startswith("named like src/cache.h")


def test_a_new_file_in_a_new_folder_learns_from_its_namesakes(repo):
    repo.import_commits(
        [["menu.txt"], *([f"{name}/plugin.py", "menu.txt"] for name in ("cut", "copy", "paste"))]
    )
    first = cc.suggest(cc.mine(repo), "undo/plugin.py").set_index("path").loc["menu.txt"]
    assert first["reason"].startswith(
        "in 3 of the 3 commits that added one of the files named partly like undo/plugin.py"
    )


def test_a_namesakes_partner_says_whose_it_is(history):
    reasons = cc.suggest(history, "port/parser.rs").set_index("path")["reason"]
    assert reasons["src/grammar.y"].startswith(
        "in 14 of the 16 commits that changed src/parser.c, named partly like"
    )


def test_an_unknown_path_gets_its_closest_matches(history):
    with pytest.warns(cc.CochangeWarning, match="The closest: src/parser.c"):
        cc.suggest(history, ["src/parsr.c"])


def test_a_folder_stands_for_its_files(history):
    assert cc.suggest(history, "tests/").equals(cc.suggest(history, "tests/test_cache.c"))


def test_renamed_files_keep_their_habits_and_deleted_ones_are_not_suggested(project):
    project.move("src/grammar.y", "syntax/rules.y")
    project.move("src/parser.c", "syntax/reader.c")
    project.commit(files={"Makefile": None})
    history = cc.mine(project)
    table = cc.suggest(history, "src/parser.c")
    assert table["path"][0] == "syntax/rules.y" and notes_of(table) == (
        "src/parser.c is now syntax/reader.c.",
    )
    assert "Makefile" not in cc.suggest(history, "src/net.c", top=100)["path"].tolist()
    assert cc.suggest(history, "Makefile")["path"][0] == "src/net.c"


def test_short_and_empty_histories_say_so(repo):
    repo.commit()
    assert cc.suggest(cc.mine(repo), "a").empty
    repo.commit("a", "b")
    for history in (cc.mine(repo), cc.select(cc.mine(repo), since="2100")):
        table = cc.suggest(history, "a")
        assert table["path"].tolist() == ["b"] and "too short" in notes_of(table)[0]
    *_, own, inherited = notes_of(cc.suggest(history, ["a", "b"]))
    assert "no other file" in own and "No commit is dated since 2100" in inherited


def test_reasons_hold_on_a_real_history():
    history = cc.mine("example:flexflow")
    rows = history.changes[
        history.changes["edited"]
        & (history.commits["size"].to_numpy() <= 30)[history.changes["commit"]]
    ]
    living = history.files[history.files["alive"]]
    commits = {
        path: set(rows["commit"][rows["file"] == file])
        for file, path in living[["file", "path"]].values
    }
    table = cc.suggest(history, ["src/ops/linear.cu", "include/model.h"])
    assert table["score"].is_monotonic_decreasing
    for path, reason in table[["path", "reason"]].values:
        shared, total, changed = re.match(
            r"in (\d+) of the (\d+) commits that changed ([^,;]+)", reason
        ).groups()
        assert (int(shared), int(total)) == (
            len(commits[path] & commits[changed]),
            len(commits[changed]),
        )


def test_a_large_change_is_judged_in_parts(history):
    table = cc.suggest(history, ["src/parser.c", "ops", *(f"assets/{i}.png" for i in range(70))])
    assert table["path"][0] == "src/grammar.y" and table["path"].is_unique
    assert (
        not table["path"].str.startswith("ops/").any()
        and "30 or fewer at a time" in notes_of(table)[-1]
    )


def test_components_work_too(history):
    assert cc.suggest(cc.by_component(history, depth=1), "(top)")["path"][0] == "src"


def test_a_history_is_indexed_once_and_not_kept_alive(habitual, monkeypatch):
    history = cc.mine(habitual)
    cc.suggest(history, "src/net.c")
    monkeypatch.setattr(
        importlib.import_module("cochange.analysis.prediction.suggest"), "as_it_stands", None
    )
    assert cc.suggest(history, "src/parser.c")["path"][0] == "src/grammar.y"
    reference = weakref.ref(history)
    del history
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    "options",
    [{"paths": []}, {"paths": ""}, {"paths": "a", "top": 0}, {"paths": "a", "max_files": -1}],
)
def test_bad_options_are_refused(history, options):
    with pytest.raises(cc.CochangeError):
        cc.suggest(history, **options)


def test_the_command_takes_paths_as_the_shell_completes_them(cli, habitual, monkeypatch):
    monkeypatch.chdir(habitual.path.parent)
    for path in ("src/parser.c", "repo/src/parser.c", habitual.path / "src" / "parser.c"):
        done = cli("cochange", "suggest", "repo", path, "--top", 12, "--format", "json")
        assert (
            len(json.loads(done.out)) == 12
            and json.loads(done.out)[0]["path"] == "src/grammar.y"
            and not done.err
        )


@pytest.mark.parametrize(
    "twin", ["tests/test_http_server.py", "a/HTTPServerTest.java", "http-servers.spec.ts"]
)
def test_a_test_is_named_like_its_subject(twin):
    rows = names.Names(["src/http_server.go", twin, "src/http_client.go"]).rows[:, names.CORE]
    assert rows[0] == rows[1] != rows[2]


def test_a_version_1_ranker_is_read(samples):
    ranker = parse_ranker((samples.parent / "formats" / "ranker-v1.json").read_text())
    assert forward(ranker.order, np.array([[1.0, 2.0], [3.0, 0.0]])).tolist() == [2.5, 6.5]
