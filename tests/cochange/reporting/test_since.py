"""What a review says of the time since an earlier one, on a synthetic repository."""

import pandas as pd
import pytest
from repos import Repo

import cochange as cc
from cochange.analysis.progress import share_measure

OLGA, NINA = "Olga <olga@example.org>", "Nina <nina@example.org>"


def branches(count):
    return "".join(f"if case == {n}:\n    run({n})\n" for n in range(count))


@pytest.fixture(scope="module")
def quarter(tmp_path_factory):
    """After v1, Nina simplifies the engine, ends one cycle, renames another and begins a third.

    Her changes stop crossing modules, and are now fixes. Olga, who wrote legacy.py, has left.
    """
    repo = Repo(tmp_path_factory.mktemp("quarter") / "repo")
    repo.commit(files={"legacy.py": "kept = 1\n"}, author=OLGA)
    cycles = {"a.py": "import b\n", "b.py": "import a\n", "c.py": "x = 1\n", "d.py": "import c\n"}
    repo.commit(files=cycles | {"e.py": "import f\n", "f.py": "import e\n"}, author=NINA)
    for n in range(12):
        files = {"core/engine.py": branches(30 + n), "ui/view.py": f"show(view_{n})\n"}
        repo.commit(files=files, author=NINA, message="Add a case")
    repo.git("tag", "v1")
    repo.git("mv", "e.py", "g.py")
    files = {"a.py": "y = 2\n", "c.py": "import d\n", "f.py": "import g\n"}
    repo.commit(files=files, author=NINA, days=360)
    for n in range(12):
        repo.commit(files={"core/engine.py": branches(21 - n)}, author=NINA, message="Fix a crash")
    return repo


@pytest.fixture(scope="module")
def written(quarter, tmp_path_factory):
    return cc.report(quarter, tmp_path_factory.mktemp("out"), compare="v1", depth=1)


def test_the_review_opens_with_what_is_new_resolved_worse_and_better(written):
    new, resolved, worse, better = written.findings[:4]
    assert new.startswith("New: 2 dependencies in a cycle") and "c.py" in new
    assert "1 file that nobody active knows: legacy.py" in new
    assert resolved.startswith("Resolved: 2 dependencies in a cycle") and "a.py" in resolved
    assert "core/engine.py and ui/view.py (12 shared changes before, 0 since)" in resolved
    assert worse.startswith(
        "Worse: Changes that are fixes by their messages rose from 0% to 92% (+"
    )
    assert better.startswith("Better: Complexity of the earlier hotspots fell from 42 to 11.")
    assert "Changes that cross modules fell from 86% to 0% (-" in better and "look" not in better
    page = written.page.read_text("utf-8")
    assert page.index('<section id="since">') < page.index('<section id="findings">')


def test_a_renamed_problem_is_neither_new_nor_resolved(written):
    events = pd.read_csv(written.page.parent / "tables" / "new_and_resolved.csv")
    assert not events["path"].isin(["e.py", "f.py", "g.py"]).any()


def test_without_the_repository_what_needs_it_is_not_checked(quarter, tmp_path):
    cc.save(cc.mine(quarter), tmp_path / "saved.cochange")
    at = quarter.git("rev-parse", "v1").strip()
    written = cc.report(tmp_path / "saved.cochange", tmp_path / "out", compare=at)
    [unchecked] = [one for one in written.findings if one.startswith("Not checked")]
    assert "Complexity" in unchecked and "cycles" in unchecked
    assert any(one.startswith("Worse: Changes that are fixes") for one in written.findings)


@pytest.mark.parametrize(
    ("before", "after", "interval", "verdict"),
    [
        ((48, 80), (56, 70), (0.0524, 0.3339), "worse"),
        ((0, 20), (0, 10), (-0.1611, 0.2775), "could be chance"),
    ],
)
def test_the_interval_of_a_difference_is_newcombes(before, after, interval, verdict):
    periods = (pd.Series(range(trials)) < hits for hits, trials in (before, after))
    measure = share_measure("fixes", *periods)
    assert (measure.low, measure.high) == pytest.approx(interval, abs=1e-4)
    assert measure.verdict == verdict


def test_a_cycle_that_only_became_one_of_types_is_told_as_such(repo, tmp_path):
    files = {"a.ts": "import { B } from './b'\n", "b.ts": "import { A } from './a'\n"}
    repo.commit(files=files)
    repo.commit(files={"c.ts": "export const c = 1\n"}, days=400)
    repo.git("tag", "v1")
    repo.commit(files={"b.ts": "import type { A } from './a'\n"}, days=400)
    resolved = cc.report(repo, tmp_path / "out", compare="v1").findings[0]
    assert resolved.startswith("Resolved: 2 dependencies whose cycle now runs only through types")
    progress = pd.read_csv(tmp_path / "out" / "tables" / "progress.csv")
    cuts = progress[progress["measure"].str.startswith("imports to cut")]
    assert cuts[["before", "after"]].values.tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(("visits", "is_resolved"), [(1, False), (3, True)])
def test_one_visit_does_not_make_an_old_file_known_again(repo, tmp_path, visits, is_resolved):
    repo.commit("legacy.py", author=OLGA)
    repo.commit("app.py", author=NINA, days=400)
    repo.commit("app.py", author=NINA, days=400)
    repo.git("tag", "v1")
    repo.commit("app.py", author=NINA, days=300)
    for _ in range(visits):
        repo.commit("app.py", author=OLGA, days=20)
    findings = " ".join(cc.report(repo, tmp_path / "out", compare="v1").findings)
    assert ("Resolved: 1 file that nobody active knows: legacy.py" in findings) == is_resolved
    assert ("Better: Files that nobody active knows fell" in findings) == is_resolved


def progress_since_v1(repo, folder):
    cc.report(repo, folder, compare="v1")
    return pd.read_csv(folder / "tables" / "progress.csv").set_index("measure")


@pytest.mark.parametrize("is_split", [True, False], ids=["split", "joined"])
def test_code_that_only_moved_changes_no_complexity(repo, tmp_path, is_split):
    first, second = (
        "".join(f"if {name}_condition_{n}:\n    handle_{name}_case({n})\n" for n in range(30))
        for name in ("first", "second")
    )
    whole, apart = {"engine.py": first + second}, {"engine.py": first, "parts.py": second}
    repo.commit(files={**(whole if is_split else apart), "other.py": branches(20)})
    repo.git("tag", "v1")
    repo.commit(files=apart if is_split else {**whole, "parts.py": None}, days=30)
    row = progress_since_v1(repo, tmp_path / "out").loc["complexity of the earlier hotspots"]
    assert row["verdict"] == "much the same" and "without 1 whose code moved" in row["basis"]


def test_a_dependency_follows_its_folder_into_another(repo, tmp_path):
    files = {"p/__init__.py": "", "p/core/a.py": "import p.old.b\n", "p/new/c.py": "c = 1\n"}
    repo.commit(files=files | {"p/old/b.py": "import p.core.a\n" + branches(9)})
    repo.git("tag", "v1")
    repo.git("mv", "p/old/b.py", "p/new/b.py")
    moved = {"p/core/a.py": "a = 1\n", "p/core/d.py": "import p.new.c\n"}
    repo.commit(files=moved, days=30)
    findings = cc.report(repo, tmp_path / "out", compare="v1").findings
    assert not any("in a cycle" in finding for finding in findings)


def test_a_share_of_a_few_changes_gets_no_verdict():
    few, many = pd.Series([True] * 3 + [False] * 2), pd.Series([True] * 7 + [False] * 83)
    assert share_measure("fixes", few, many).verdict == "could be chance"
    assert share_measure("fixes", pd.concat([few] * 4), many).verdict == "better"


def test_a_rust_module_that_became_a_folder_makes_no_new_cycle(repo, tmp_path):
    error = "use crate::net::wire::Frame;\n"
    files = {
        "src/lib.rs": "mod error;\nmod net;\n",
        "src/net/wire.rs": "use crate::error::Error;\n",
    }
    repo.commit(files={**files, "src/error.rs": error})
    repo.git("tag", "v1")
    repo.commit(files={"src/error.rs": None, "src/error/mod.rs": error}, days=30)
    assert len(cc.structure(repo)) == 2
    findings = cc.report(repo, tmp_path / "out", compare="v1").findings
    assert not any(one.startswith(("New", "Worse")) for one in findings)
    assert "modules in a cycle became folders" in " ".join(findings)


def test_a_hotspot_whose_code_was_written_anew_elsewhere_is_no_simpler(repo, tmp_path):
    repo.commit(files={"engine.py": branches(60), "other.py": branches(40).replace("if", "while")})
    repo.git("tag", "v1")
    rewritten = "".join(f"for item_{n} in queue:\n    pass\n" for n in range(55))
    repo.commit(files={"engine.py": branches(5), "parts.py": rewritten}, days=30)
    row = progress_since_v1(repo, tmp_path / "out").loc["complexity of the earlier hotspots"]
    assert row["verdict"] == "much the same" and "without 1 whose code moved" in row["basis"]


def test_a_wide_sweep_makes_no_file_known(repo, tmp_path):
    old = {f"old{n}.py": f"value = {n}\n" for n in range(12)}
    repo.commit(files=old, author=OLGA)
    repo.commit("app.py", author=NINA, days=400)
    repo.git("tag", "v1")
    header = "".join(f"NOTICE_{n} = 'some words'\n" for n in range(25))
    repo.commit(files={path: header + text for path, text in old.items()}, author=NINA, days=30)
    row = progress_since_v1(repo, tmp_path / "out").loc["files that nobody active knows"]
    assert row[["before", "after"]].tolist() == [12, 12]
    assert not cc.knowledge(repo)["orphaned"].any()
