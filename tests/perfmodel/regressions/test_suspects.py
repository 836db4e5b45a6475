"""Ranking suspects in a real repository, with synthetic timings."""

import shutil

import numpy as np
import pandas as pd
import pytest
from places import ROOT
from repos import Repo

import cochange as cc
import perfmodel as pm
from cochange.common import progress
from cochange.common.errors import CochangeError
from cochange.common.notes import notes_of
from perfmodel.regressions.suspects.diffs import read_diffs
from perfmodel.regressions.suspects.model import merit, parse_model, shipped_model
from perfmodel.regressions.suspects.project import Project
from perfmodel.regressions.suspects.signals import Signal
from perfmodel.regressions.suspects.words import words_of

GRACE = "Grace Hopper <grace@example.org>"
CORE = "def dedupe(items):\n    return {}\n\n\ndef total(items):\n    return {}\n"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """One range of six commits, of which the largest has nothing to do with any benchmark."""
    repo = Repo(tmp_path_factory.mktemp("suspects"))
    at = {"start": repo.commit("lib/sorting.py", files={"lib/core.py": CORE.format(1, 1)})}
    for _ in range(4):
        repo.commit("lib/engine.py", "tests/test_parse.py", message="More work", author=GRACE)
        at["before"] = repo.commit("lib/network.py", message="More work")
    large = "".join(f"value_{line} = {line}\n" for line in range(150))
    at["docs"] = repo.commit("docs/sorting.md", message="Explain sorting")
    at["sort"] = repo.commit("lib/sorting.py", message="Handle ties")
    at["large"] = repo.commit(files={"lib/network.py": large}, message="Add retries")
    at["engine"] = repo.commit("lib/engine.py", message="Accept tabs", author=GRACE)
    at["dedupe"] = repo.commit(files={"lib/core.py": CORE.format(2, 1)}, message="Keep the order")
    at["after"] = repo.commit(files={"lib/core.py": CORE.format(2, 2)}, message="Round better")
    return repo, cc.mine(repo), at


def steps_of(at, benchmarks, before="before", after="after", **columns):
    fixed = {"before_commit": at[before], "after_commit": at[after], "ratio": 1.5, "cause": "code"}
    events = range(1, len(benchmarks) + 1)
    return pd.DataFrame({"benchmark": benchmarks, "event": events, **fixed, **columns})


def test_one_bar_follows_the_events_and_then_the_diffs(world, monkeypatch, capsys):
    _, history, at = world
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", 1e-9)
    monkeypatch.setattr(progress, "_REFRESH_SECONDS_IN_A_FILE", 0)
    pm.rank_suspects(steps_of(at, ["Suite.time_sort", "Suite.time_parse"]), history)
    shown = capsys.readouterr().err
    assert "Ranking suspects" in shown and " 1/14 " in shown and " 8/8 " in shown


@pytest.mark.parametrize(
    ("benchmark", "cause", "path", "fact"),
    [
        ("Suite.time_sort(100)", "sort", "lib/sorting.py", "'sort'"),
        ("BM_Dedupe/64", "dedupe", "lib/core.py", "dedupe in lib/core.py"),
        ("Suite.time_parse", "engine", "lib/engine.py", "4 of the 4 earlier commits"),
    ],
)
def test_the_related_commit_beats_the_largest(world, benchmark, cause, path, fact):
    _, history, at = world
    table = pm.rank_suspects(steps_of(at, [benchmark]), history, top=0)
    first = table.iloc[0]
    assert (first["commit"], first["paths"]) == (at[cause], path)
    assert fact in first["reason"]
    assert table["score"].sum() == pytest.approx(1, abs=1e-3)
    assert table.iloc[-1][["commit", "reason"]].tolist() == [at["docs"], "changes no code"]


def test_each_suspect_has_its_own_reason_and_none_quotes_the_package_s_name(repo):
    at = {"before": repo.commit(*(f"acme/{name}.py" for name in ("sort", *"abcde")))}
    for lines in range(1, 4):
        text = "".join(f"value_{lines}_{line} = {line}\n" for line in range(10 * lines))
        at["after"] = repo.commit(files={"acme/sort.py": text}, message="Sort it")
    reasons = pm.rank_suspects(steps_of(at, ["acme.time_sort"]), cc.mine(repo))["reason"]
    assert reasons.nunique() == 3 and not reasons.str.contains("'acme'").any()


def test_who_to_ask_is_the_expert_on_the_file(world):
    _, history, at = world
    assert pm.rank_suspects(steps_of(at, ["time_parse"]), history)["ask"][0] == "Grace Hopper"


def test_the_benchmark_s_source_points_at_what_it_calls(world):
    _, history, at = world
    steps = steps_of(at, ["time_it"])
    without = pm.rank_suspects(steps, history).set_index("commit")["score"]
    steps.attrs["benchmark_code"] = {"time_it": "def time_it(self):\n    lib.dedupe(self.data)"}
    gains = pm.rank_suspects(steps, history).set_index("commit")["score"] - without
    assert gains.index[gains > 0].tolist() == [at["dedupe"]]


def test_only_earlier_events_are_precedents(world):
    _, history, at = world
    hashes = history.commits["hash"]
    at = at | {"second": hashes[1]}
    earlier = steps_of(at, ["time_it"], "start", "second")
    steps = pd.concat([earlier, steps_of(at, ["time_it"], event=2)])
    table = pm.rank_suspects(steps, history)
    assert "event" not in table["reason"][0] and table["score"][0] == 1
    assert table["commit"][1] == at["engine"] and "also changed in event 1" in table["reason"][1]
    alone = pm.rank_suspects(steps, history, events=[2])
    assert alone.equals(table[table["event"] == 2].reset_index(drop=True))


def test_events_before_since_are_still_precedents(repo):
    hashes = [repo.commit(f"lib/part{at % 10}.py") for at in range(80)]
    seconds = np.repeat([1.0, 1.5, 3.0], [31, 30, 19]) + np.random.default_rng(0).normal(
        0, 1e-3, 80
    )
    results = pd.DataFrame({"commit": hashes, "benchmark": "time_it", "seconds": seconds})
    results = results.drop([60, 61, 62])
    later = pm.rank_suspects(pm.find_regressions(results, repo, since=hashes[40]), repo)
    assert later["commit"][0] == hashes[61] and "also changed in event" in later["reason"][0]
    assert later.equals(pm.rank_suspects(results, repo, events=later["event"]))


def test_diffs_are_read_whatever_the_clone_s_settings_and_the_files_names(repo):
    odd = 'lib/a "quoted" é.py'
    padding = "".join(f"value_{line} = {line}\n" for line in range(20))
    repo.commit(
        "lib/link.py", files={odd: CORE.format(1, 1), "lib/old.py": padding + CORE.format(1, 1)}
    )
    (repo.path / "lib/link.py").unlink()
    (repo.path / "lib/link.py").symlink_to("new.py")
    repo.git("add", "lib/link.py")
    repo.commit(
        files={
            odd: CORE.format(2, 1),
            "lib/old.py": None,
            "lib/new.py": padding + CORE.format(1, 2),
        }
    )
    (repo.path / ".git/info").mkdir(exist_ok=True)
    (repo.path / ".git/info/attributes").write_text("*.py -diff\n")
    repo.git("config", "diff.python.xfuncname", "^(value.*)$")
    diffs = dict(read_diffs(Project(cc.mine(repo)), [1]))[1]
    functions = {diff.path: list(diff.functions) for diff in diffs if diff.functions}
    assert functions == {odd: ["dedupe"], "lib/new.py": ["total"]}


def test_a_saved_anonymized_history_is_enough(world, tmp_path):
    _, history, at = world
    cc.save(cc.anonymize(history), tmp_path / "saved.cochange")
    table = pm.rank_suspects(steps_of(at, ["time_sort"]), cc.mine(tmp_path / "saved.cochange"))
    assert table["commit"][0] == at["sort"]
    assert "from the history alone" in " ".join(notes_of(table))


def test_a_diff_that_the_clone_lacks_costs_only_its_own_commit(world, tmp_path):
    repo, _, at = world
    shutil.copytree(repo.path, tmp_path / "copy")
    history = cc.mine(tmp_path / "copy")
    blob = repo.git("rev-parse", f"{at['large']}:lib/network.py")
    (tmp_path / "copy/.git/objects" / blob[:2] / blob[2:]).unlink()
    project = Project(history)
    rows = {name: project.graph.require(at[name]) for name in ("sort", "large", "engine", "after")}
    diffs = dict(read_diffs(project, rows.values()))
    assert set(diffs) == set(rows.values()) - {rows["large"]}
    assert list(diffs[rows["after"]][0].functions) == ["total"]
    table = pm.rank_suspects(steps_of(at, ["time_sort"]), history)
    assert "lacks the diffs of 1 commit" in notes_of(table)[0]


def test_events_without_suspects_and_bad_input(world):
    _, history, at = world
    steps = steps_of(at, ["time_sort"], cause="environment")
    table = pm.rank_suspects(steps, history)
    assert table.empty and "ask" in table and "the cause is not the code" in notes_of(table)[0]
    assert pm.rank_suspects(steps[:0], history).empty
    with pytest.raises(CochangeError, match="no event 7"):
        pm.rank_suspects(steps, history, events=[7])
    with pytest.raises(CochangeError, match="the steps that find_regressions returns"):
        pm.rank_suspects(history, steps)


def test_words():
    assert words_of("bench_core.time_countNonzero") == {"core", "count", "nonzero", "count_nonzero"}
    assert words_of("sorting sorted Sorts") == {"sort"}


def test_the_first_stored_model_still_opens():
    model = parse_model((ROOT / "tests/formats/suspects-v1.json").read_text(encoding="utf-8"))
    assert merit({"lines": Signal(2), "unheard_of": Signal(1)}, model.from_history) == 3
    assert np.isfinite(list(shipped_model().with_diffs.values())).all()
