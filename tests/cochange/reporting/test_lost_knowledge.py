"""Which source nobody active knows, each case on a small synthetic history."""

from dataclasses import replace

import pytest
from repos import synthetic_history, text
from reviews import NOTES, told, with_complexity

import cochange as cc
from cochange.reporting.sections.hotspots import Hotspots
from cochange.reporting.sections.ownership import Ownership


def test_a_founder_who_only_edits_the_readme_has_left_the_source():
    founding = [[f"src/{n}.py" for n in range(9)]] * 3
    commits = founding + [["notes.md"]] * 400 + [["src/0.py"], ["src/1.py"], ["README.md"]]
    history = synthetic_history(commits, ["Olga"] * 403 + ["Nina"] * 2 + ["Olga"])
    assert told(Ownership, history, "Lost knowledge").startswith("In 7 of the 9 source files")
    assert "Olga" not in told(Hotspots, history, "Hotspot")


def test_files_whose_writers_have_gone_are_told_with_the_one_that_still_changes():
    commits = [["old.py", "idle.py"]] * 90 + [["notes.md"]] * 400 + [["old.py"], *NOTES] * 5
    authors = ["Olga"] * 90 + [f"Visitor {n}" for n in range(len(commits) - 90)]
    finding = told(Ownership, synthetic_history(commits, authors), "Lost knowledge")
    assert finding.startswith("In 2 of the 2 source files") and "old.py, had 5 changes" in finding


@pytest.mark.parametrize(("merges", "has_left"), [(1, True), (3, False)])
def test_one_merge_does_not_bring_a_founder_back(repo, merges, has_left):
    olga = "Olga <olga@example.org>"
    repo.commit("old.py", author=olga)
    repo.commit("new.py", days=800)
    for n in range(merges):
        repo.git("switch", "-qc", f"topic{n}")
        repo.commit("new.py")
        repo.git("switch", "-q", "-")
        repo.git("merge", "-q", "--no-ff", "--no-commit", f"topic{n}")
        repo.commit(author=olga, message="Merge")
    assert cc.knowledge(repo).set_index("path").at["old.py", "orphaned"] == has_left


def test_lost_knowledge_counts_all_that_lies_under_a_folder():
    old = [f"src/old/{folder}/{n}.py" for folder in "ab" for n in range(4)]
    commits = [old] * 3 + [["notes.md"]] * 400 + [[f"src/new/{n}.py" for n in range(5)]]
    history = synthetic_history(commits, ["Olga"] * 3 + ["Nina"] * 401)
    assert "That includes 8 of the 8 under src/old/." in told(Ownership, history, "Lost knowledge")


@pytest.mark.parametrize("still_releases", [False, True])
def test_knowledge_is_lost_with_the_last_commit_of_its_holder(still_releases):
    commits = [["a.c", "b.c"]] * 3 + [["notes.md"]] * 400 + [["CHANGELOG.md"]]
    authors = ["Olga"] * 3 + ["Nina"] * 400 + ["Olga" if still_releases else "Nina"]
    history = synthetic_history(commits, authors)
    finding = told(Ownership, history, "Lost knowledge")
    last = f"known to Olga, whose last commit was on {history.commits['time'][2]:%Y-%m-%d}."
    assert not finding if still_releases else last in finding


@pytest.mark.parametrize(("files", "is_lost"), [(10, False), (11, True)])
def test_sweeps_teach_nobody_a_file(files, is_lost):
    paths = [f"src/{n}.py" for n in range(files)]
    commits = [paths] + [["notes.md"]] * 400 + [paths] * 6
    history = synthetic_history(commits, ["Olga"] * 401 + ["Nina"] * 6)
    assert cc.knowledge(history).set_index("path").at["src/0.py", "orphaned"] == is_lost


def test_whoever_imported_the_code_is_not_said_to_have_known_it():
    history = synthetic_history([["a.c", "b.c"]] + [["notes.md"]] * 400, ["Olga"] + ["Nina"] * 400)
    finding = told(Ownership, history, "Lost knowledge")
    assert finding.startswith("In 2 of the 2 source files") and "Olga" not in finding


def test_a_file_of_unknown_complexity_is_not_called_the_most_complex():
    commits = [["a.proto", "b.go"]] + [["notes.md"]] * 400 + [["c.go"]]
    history = synthetic_history(commits, ["Olga"] * 401 + ["Nina"])
    finding = told(Ownership, with_complexity(history, {"b.go": 2, "c.go": 90}), "Lost knowledge")
    assert finding.startswith("In 2 of the 3 source files") and "most complex" not in finding


def test_editing_the_readme_keeps_no_source_file_known():
    commits = [["old.py"]] + [["notes.md"]] * 400 + [["new.py"], ["README.md"]]
    table = cc.knowledge(synthetic_history(commits, ["Olga"] * 401 + ["Nina", "Olga"]))
    assert table["path"][table["orphaned"]].tolist() == ["old.py"]


@pytest.mark.parametrize(("visits", "is_named"), [(0, True), (4, False)])
def test_a_folder_that_an_active_person_often_works_in_is_not_named_as_lost(visits, is_named):
    old, core = ([f"{folder}/{n}.py" for n in range(5)] for folder in ("old", "core"))
    commits = [old] * 6 + [old] * visits + [["notes.md"]] * 400 + [core] * 3
    history = synthetic_history(commits, ["Olga"] * 6 + ["Nina"] * (len(commits) - 6))
    added = history.changes["added"].mask(history.changes["commit"] == 0, 100)
    history = replace(history, changes=history.changes.assign(added=added))
    finding = told(Ownership, history, "Lost knowledge")
    assert finding.startswith("In 5 of the 10 source files")
    assert ("5 of the 5 under old/" in finding) == is_named


@pytest.mark.parametrize(("others_work", "is_lost"), [(2, False), (30, True)])
def test_a_maintainer_at_upkeep_still_knows_a_source_that_is_at_rest(others_work, is_lost):
    founding = [[f"src/{n}.py" for n in range(9)]] * 3 + [["notes.md"]] * 400
    commits = founding + [["src/0.py"]] * others_work + [["build.yml"]] * 3
    authors = ["Olga"] * 3 + ["Nina"] * (400 + others_work) + ["Olga"] * 3
    assert cc.knowledge(synthetic_history(commits, authors))["orphaned"].any() == is_lost


@pytest.mark.parametrize("committer", ["Ada Lovelace", "Nina Ek"])
def test_knowledge_is_not_lost_while_the_founder_applies_the_patches(repo, committer):
    repo.commit(*(f"src/{n}.py" for n in range(9)))
    who = f"{committer} <{committer.split()[0].lower()}@example.org>"
    for days in (400, 9, 9):
        repo.commit("src/new.py", days=days, author=who)
        repo.git("commit", "--amend", "--no-edit", "--author=Nina <nina@example.org>", author=who)
    assert bool(told(Ownership, cc.mine(repo), "Lost knowledge")) == (committer == "Nina Ek")


@pytest.mark.parametrize("reverts", [1, 3])
def test_one_revert_does_not_bring_back_someone_who_has_left(repo, reverts):
    repo.commit(files={"old.py": text("old", 50)}, author="Olga Ek <olga@example.org>")
    for turn in range(reverts):
        repo.commit(files={"new.py": text("new", 50 + turn)}, days=400)
    for turn in range(reverts):
        tried = repo.commit(files={f"try{turn}.py": text(f"try{turn}", 5)}, message=f"Try {turn}")
        message = f'Revert "Try {turn}"\n\nThis reverts commit {tried}.'
        repo.commit(
            files={f"try{turn}.py": None}, message=message, author="Olga Ek <olga@example.org>"
        )
    orphaned = cc.knowledge(cc.mine(repo)).set_index("path")["orphaned"]
    assert orphaned["old.py"] == (reverts == 1)
