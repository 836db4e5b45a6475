"""Findings on people that a maintainer would reject, each on a small synthetic history."""

import pytest
from repos import synthetic_history, text
from reviews import NOTES, OPTIONS, told, with_complexity

import cochange as cc
from cochange.reporting.key_people import KeyPeople
from cochange.reporting.people_findings import _truck_factor_in_words
from cochange.reporting.sections.hotspots import Hotspots
from cochange.reporting.sections.ownership import Ownership
from cochange.reporting.subject import Review


def test_the_file_to_share_out_is_no_mere_constant():
    history = synthetic_history([["parser.py"]] * 3 + [["limit.py"]] * 9)
    history = with_complexity(history, {"parser.py": 40, "limit.py": 1})
    assert "such as parser.py" in told(Ownership, history, "Truck factor")


def test_a_file_of_constants_needs_no_heir():
    commits = [["a.py", "b.py"], ["a.py", "b.py", "limit.py"], ["limit.py"]]
    history = synthetic_history(commits, ["Nina", "Olga", "Olga"])
    history = with_complexity(history, {"a.py": 9, "b.py": 9, "limit.py": 1})
    people = KeyPeople(Review(history, OPTIONS))
    assert people.left_with_nobody(["Olga"]).empty
    assert len(people.left_with_nobody(["Olga", "Nina"])) == 3


@pytest.mark.parametrize(("own", "is_named"), [(6, False), (18, True)])
def test_knowledge_needs_enough_changes(own, is_named):
    commits = [[f"src/{n}.py" for n in range(9)]] + [["src/a.py"]] * (own + 2)
    history = synthetic_history(commits, ["Nina"] + ["Olga"] * own + ["Nina"] * 2)
    expected = f"Olga alone made {own} of the last year's {own + 2} changes to src/a.py."
    assert told(Ownership, history, "Knowledge").startswith(expected) == is_named


def test_a_lone_maintainer_is_one_finding():
    findings = Ownership(Review(synthetic_history([["a.py"]] * 18), OPTIONS)).findings()
    assert [finding.topic for finding in findings] == ["Truck factor"]


def test_the_author_of_tests_alone_is_no_key_person():
    commits = [[f"tests/{n}.cc" for n in range(5)], [f"lib/{n}.h" for n in range(6)]]
    commits += [[f"tests/own{n}.cc" for n in range(2)], [f"tests/third{n}.cc" for n in range(4)]]
    history = synthetic_history(commits, ["Olga", "Nina", "Nina", "Vera"])
    assert len(cc.truck_factor(history)) == 2
    findings = Ownership(Review(history, OPTIONS)).findings()
    assert [one.topic for one in findings] == ["Key people"] and "Olga" not in findings[0].text


@pytest.mark.parametrize("folder", ["tools/", "src/testing/"])
def test_a_count_of_source_files_says_that_it_lacks_many_helpers(folder):
    paths = [f"src/{n}.py" for n in range(8)] + [f"{folder}{n}.py" for n in "ab"]
    finding = told(Ownership, synthetic_history([paths] * 6), "Truck factor")
    assert finding.startswith(f"In 8 of the 8 source files (without 2 helpers, as in {folder})")


def test_a_truck_factor_does_not_count_on_someone_who_has_left():
    halves = [[f"src/{who}{n}.py" for n in range(9)] for who in "abc"]
    commits = [halves[0]] * 5 + [["notes.md"]] * 400 + halves[1:] * 5
    history = synthetic_history(commits, ["Olga"] * 405 + ["Nina", "Vera"] * 5)
    assert "Olga" in cc.truck_factor(history)["author"].tolist()
    assert _truck_factor_in_words(KeyPeople(Review(history, OPTIONS))) == []


def test_a_burst_that_is_over_carries_no_daily_work():
    old = [f"src/{n}.py" for n in range(10)]
    commits = [old] * 40 + [["notes.md"]] * 400 + [[old[n % 10]] for n in range(200)]
    authors = ["Olga"] * 440 + ["Nina"] * 90 + [f"Visitor {n}" for n in range(110)]
    assert not told(Ownership, synthetic_history(commits, authors), "Workload")


@pytest.mark.parametrize(("veras", "is_named"), [(6, True), (7, False)])
def test_whoever_carries_the_daily_work_is_named_though_they_hold_no_old_files(veras, is_named):
    old = [f"src/{n}.py" for n in range(10)]
    today = [[old[n % 10]] for n in range(18 + veras)]
    commits = [old] * 40 + [["notes.md"]] * 400 + today
    history = synthetic_history(commits, ["Olga"] * 440 + ["Vera"] * veras + ["Nina"] * 18)
    expected = (
        "Nina made 18 of the last year's 24 changes to the source, and nobody else more than 6."
    )
    finding = told(Ownership, history, "Workload")
    assert finding.startswith(expected) == bool(finding) == is_named


@pytest.mark.parametrize(("files", "is_named"), [(100, True), (101, False)])
def test_copying_a_library_in_makes_no_key_person(repo, files, is_named):
    people = [f"Person {name} <{name}@example.org>" for name in "abcde"]
    own = [(["src/a.c", "src/b.c"], person) for person in people * 5]
    library = [f"lib/{n}.c" for n in range(files)]
    repo.import_commits([*own, (library, "Olga Berg <olga@example.org>")])
    findings = Ownership(Review(cc.mine(repo), OPTIONS)).findings()
    assert any("Olga" in finding.text for finding in findings) == is_named


def test_a_newcomer_who_knows_no_file_holds_none():
    old = [[f"src/{n}.py" for n in range(9)]] * 40
    commits = old + [["notes.md"]] * 400 + [["src/0.py"]] + [["src/1.py"]] * 3
    history = synthetic_history(commits, ["Olga"] * 441 + ["Nina"] * 3)
    assert "nobody but Olga wrote" in told(Ownership, history, "Truck factor")


def test_signatures_of_releases_are_no_source():
    commits = [["a.c", "b.c"], [f"sig/{n}.asc" for n in range(30)]]
    history = synthetic_history(commits, ["Olga", "Nina"])
    assert cc.truck_factor(history)["author"].tolist() == ["Olga"]


@pytest.mark.parametrize(("founding", "advice"), [(2, "Ask Nina, who made 11"), (300, "")])
def test_the_person_to_ask_is_the_tables_and_has_done_some_of_the_last_years_work(founding, advice):
    commits = [["a.py"]] * founding + [["notes.md"]] * 400 + [["a.py"], *NOTES] * 12
    authors = ["Olga"] * (founding + 401) + ["Nina"] * (len(commits) - founding - 401)
    history = synthetic_history(commits, authors)
    is_first = Review(history, OPTIONS).person_to_ask["a.py"] == "Nina"
    hotspot = told(Hotspots, history, "Hotspot")
    assert ("Ask" in hotspot) == is_first == bool(advice) and advice in hotspot


def test_a_co_author_of_others_changes_does_not_work_alone(repo):
    olga = "Olga <olga@example.org>"
    for _ in range(7):
        repo.commit("a.py", author=olga)
    for _ in range(3):
        repo.commit("a.py", message=f"Extend\n\nCo-authored-by: {olga}")
    assert not told(Ownership, cc.mine(repo), "Knowledge")


@pytest.mark.parametrize(("lately", "is_named"), [("Nina", True), ("Olga", False)])
def test_someone_who_has_stepped_back_is_named_with_the_files_that_they_leave(lately, is_named):
    def years_work(second):
        turn = [("Nina", f"core/{n}.py") for n in range(27)]
        turn += [second] * 3 + [("Nina", "notes.md")] * 6
        return turn * 10

    hers = [("Olga", f"net/{n}.py") for n in range(3)] * 40
    commits = [*years_work(("Nina", "notes.md")), *hers, *[("Nina", "notes.md")] * 10]
    commits += years_work((lately, "core/0.py"))
    history = synthetic_history([[path] for _, path in commits], [who for who, _ in commits])
    finding = told(Ownership, history, "Handover")
    assert bool(finding) == is_named
    if is_named:
        assert finding.startswith("Olga made none of the last year's 300 changes to the source, ")
        assert "after 120 of the 390 in the 2 years before. In 3 files" in finding


def test_the_truck_factor_is_not_told_of_someone_whom_most_files_could_spare():
    own, shared = [f"own/{n}.py" for n in range(3)], [f"shared/{n}.py" for n in range(7)]
    history = synthetic_history([own + shared] * 9 + [shared] * 2, ["Olga"] * 9 + ["Nina"] * 2)
    assert cc.truck_factor(history)["author"].tolist() == ["Olga"]
    assert told(Ownership, history, "Key people").startswith("In 3 of the 10 source files")
    assert not told(Ownership, history, "Truck factor")


@pytest.mark.parametrize(("visits", "is_told"), [(1, True), (3, False)])
def test_files_that_only_a_rare_visitor_covers_are_told(visits, is_told):
    own, shared = [f"own/{n}.py" for n in range(4)], [f"shared/{n}.py" for n in range(6)]
    commits = [shared] * 6 + NOTES * 40 + [own + shared] * 9 + [shared[:1]] * visits
    authors = ["Nina"] * 6 + ["Olga"] * (len(commits) - 6 - visits) + ["Nina"] * visits
    finding = told(Ownership, synthetic_history(commits, authors), "Key people")
    assert finding.startswith("In 4 of the 10 source files")
    assert ("Nina, who had a hand in only 1 change then, makes it 10 files" in finding) == is_told


def test_a_key_person_who_still_commits_elsewhere_is_not_said_to_be_silent():
    commits = [["a.py"], *NOTES] * 50 + [["a.py"], *NOTES * 7] * 3 + [["tests/test_a.py"]]
    authors = ["Olga"] * 500 + [f"Visitor {n}" for n in range(len(commits) - 501)] + ["Olga"]
    finding = told(Ownership, synthetic_history(commits, authors), "Truck factor")
    assert "Olga made" in finding and "months" not in finding


def test_a_commit_made_as_one_of_a_pair_counts_as_someones_last():
    history = synthetic_history([["a.py"]] * 3, ["Olga Ek", "Olga Ek and Nina Ek", "Nina Ek"])
    last = KeyPeople(Review(history, OPTIONS)).last_commits
    assert last[["Olga Ek", "Nina Ek"]].tolist() == history.commits["time"][1:].tolist()


def test_a_surname_before_a_comma_is_no_second_person():
    history = synthetic_history([["a.py"]] * 2, ["Olga", "Ek, Olga"])
    assert KeyPeople(Review(history, OPTIONS)).last_commits["Olga"] == history.commits["time"][0]


@pytest.mark.parametrize(("others", "is_named"), [(5, True), (9, False)])
def test_no_example_is_a_file_of_which_another_wrote_nearly_a_tenth(repo, others, is_named):
    for turn in range(4):
        repo.commit(files={"a.py": text("own", 97 + turn)}, days=30)
    added = text("own", 100) + text("other", others)
    repo.commit(files={"a.py": added}, author="Nina Ek <nina@example.org>")
    finding = told(Ownership, cc.mine(repo), "Truck factor")
    assert "nobody but Ada Lovelace" in finding
    assert ("such as a.py" in finding) == is_named


def test_the_files_at_stake_are_given_a_name_though_none_is_busy():
    history = synthetic_history([["a.py", "b.py"]] * 6 + NOTES * 50 + [["c.py"]] * 2)
    history = with_complexity(history, {"a.py": 30, "b.py": 60, "c.py": 1})
    assert "such as b.py, nobody but" in told(Ownership, history, "Truck factor")


def test_a_go_package_of_helpers_for_tests_is_no_product():
    product = ["node.go", "log.go", "api/latest/types.go", "attest/sign.go"]
    history = synthetic_history([[*product, "nodetest/network.go"]] * 3)
    assert sorted(Review(history, OPTIONS).code_paths) == sorted(product)


@pytest.mark.parametrize(("silent_days", "is_named"), [(0, True), (200, False)])
def test_the_busiest_other_person_is_named_while_they_are_here(silent_days, is_named):
    own = [f"own/{n}.py" for n in range(4)]
    turn = [own, ["other.py"], *NOTES * 2]
    commits = NOTES * 40 + turn * 6 + [["notes.md"]] * silent_days + [own]
    authors = ["Nina" if paths == ["other.py"] else "Olga" for paths in commits]
    finding = told(Ownership, synthetic_history(commits, authors), "Truck factor")
    assert finding.startswith("In 4 of the 5 source files")
    assert ("The busiest of the others is Nina, with 6 changes." in finding) == is_named
