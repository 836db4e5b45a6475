"""Findings on what recurs in the last years' changes, each on a small synthetic history."""

from dataclasses import replace

import pytest
from repos import synthetic_history
from reviews import NOTES, OPTIONS, told, with_complexity

import cochange as cc
from cochange.common.pages.findings import Code
from cochange.reporting.sections.faults import Faults
from cochange.reporting.sections.hotspots import Hotspots
from cochange.reporting.sections.ownership import Ownership
from cochange.reporting.sections.structure import Structure
from cochange.reporting.sections.trends import Trends
from cochange.reporting.subject import Review


def history_of(*entries):
    """Each entry is a commit's subject and its paths."""
    history = synthetic_history([paths for _, *paths in entries])
    subjects = [subject for subject, *_ in entries]
    return replace(history, commits=history.commits.assign(subject=subjects))


def test_a_quiet_projects_hotspot_is_told_over_three_years():
    history = synthetic_history([["a.py"], *NOTES * 11] * 12)
    hotspot = told(Hotspots, history, "Hotspot")
    assert "10 changes in the last 3 years, 3 of them in the last" in hotspot


def test_tidying_makes_no_hotspot():
    typing, work = ("Update type annotations", "web.py"), ("Limit the headers", "http.py")
    hotspot = told(Hotspots, history_of(*[typing, typing, work] * 6), "Hotspot")
    assert hotspot.startswith("http.py") and "web.py" not in hotspot


def test_building_a_new_file_makes_no_hotspot():
    building = [["new.py"], ["new.py"], ["old.py"], ["notes.md"]] * 10
    history = synthetic_history([["old.py"], *NOTES * 50, *building])
    assert told(Hotspots, history, "Hotspot").startswith("old.py")


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        ("Fix use-after-free in close", "a memory error"),
        ("Fix heap-buffer-overflow in read", "a memory error"),
        ("fix: deadlock on shutdown", "a race or a deadlock"),
        ("Fix a race in the tests", None),
        ("Add recovery from a panic", None),
        ("Fix the log message on a panic", None),
        ("Fix the trace of a brace", None),
        ("Fix a leak on panic by closing later", None),
        ("Fix a panic on close", "a crash"),
        ("fix(types): export what a crash returns", None),
    ],
)
def test_one_kind_of_fault_that_recurs_is_named_with_its_file(subject, kind):
    history = history_of(*[(subject, "pool.c"), ("Extend", "main.c")] * 6)
    finding = told(Faults, history, "Recurring faults")
    assert bool(finding) == bool(kind)
    if kind:
        assert f"6 changes in the last year mended {kind}" in finding
        assert "6 centred on pool.c" in finding


@pytest.mark.parametrize(
    ("path", "elsewhere", "is_named"),
    [("dev.js", ["tests/a.js"], True), ("dev.js", [], False), ("dev.rs", ["tests/a.js"], False)],
)
def test_fixes_without_tests_stand_out_only_where_others_have_them(path, elsewhere, is_named):
    history = history_of(*[("Fix a path", path), ("Fix a header", "core.js", *elsewhere)] * 6)
    finding = told(Faults, history, "Untested fixes")
    assert (
        finding.startswith(f"In the last year, 6 of the 6 fixes that centred on {path}") == is_named
    )
    assert bool(finding) == is_named


def test_a_file_that_only_follows_a_fix_is_not_said_to_need_it():
    history = history_of(*[("Fix a crash", "api.h", "core.c"), ("Extend", "main.c")] * 6)
    added = history.changes["added"].mask(history.changes["path"] == "core.c", 40)
    work = Review(replace(history, changes=history.changes.assign(added=added)), OPTIONS).last_year
    assert (len(work.fixes("core.c")), len(work.fixes("api.h"))) == (6, 0)


@pytest.mark.parametrize(
    ("subject", "is_named"),
    [
        ("Prevent SQL injection in limit", True),
        ("fix: a quoted key is injectable", True),
        ("Make the clock injectable", False),
        ("Merge commit from fork", True),
        ("Limit the parts of a form, against DoS", True),
        ("Fix dependency injection in plugins", False),
        ("Support DOS line ends", False),
        ("Add a test for CVE-2020-1", False),
    ],
)
def test_three_security_holes_are_a_finding(subject, is_named):
    history = history_of(*[(subject, "form.c"), ("Extend", "main.c")] * 3)
    finding = told(Faults, history, "Security fixes")
    assert ("3 changes in the last year closed a security hole" in finding) == is_named
    assert bool(finding) == is_named


def test_a_file_that_only_gains_a_helper_is_not_said_to_need_the_fix():
    history = history_of(*[("Fix a crash", "util.h", "core.c"), ("Extend", "main.c")] * 6)
    deleted = (history.changes["path"] == "core.c").astype(history.changes["deleted"].dtype)
    history = replace(history, changes=history.changes.assign(deleted=deleted))
    work = Review(history, OPTIONS).last_year
    assert (len(work.fixes("core.c")), len(work.fixes("util.h"))) == (6, 0)


@pytest.mark.parametrize(("lately", "is_named"), [(2, True), (4, False)])
def test_a_file_that_has_cooled_again_is_not_heating_up(lately, is_named):
    def days(count, every):
        return [["app.py"] if day % every == 0 else [f"lib/{day % 7}.py"] for day in range(count)]

    history = synthetic_history(days(400, 40) + days(244, 2) + days(121, lately))
    assert ("app.py is heating up" in told(Trends, history, "Trend")) == is_named


def test_a_file_that_is_little_over_a_year_old_is_not_heating_up():
    def days(count, every):
        return [["app.py"] if day % every == 0 else [f"lib/{day % 7}.py"] for day in range(count)]

    history = synthetic_history(days(700, 701)[1:] + days(30, 4) + days(365, 2))
    assert "app.py is heating up" not in told(Trends, history, "Trend")


@pytest.mark.parametrize(("files", "is_named"), [(4, True), (3, False)])
def test_a_feature_that_takes_four_files_each_time_is_a_ripple(files, is_named):
    group = ["api.py", "client.py", "pipeline.py", "protocol.py"][:files]
    history = synthetic_history([group, ["client.py"], ["pipeline.py"], ["protocol.py"]] * 6)
    expected = "at least 6 of the 6 changes to api.py also edited all of client.py, pipeline.py and"
    assert (expected in told(Structure, history, "Ripple")) == is_named


@pytest.mark.parametrize(
    ("usual", "last", "is_named"), [(30, 5, True), (30, 20, False), (90, 30, False)]
)
def test_work_that_has_dwindled_is_told_with_the_years_before(usual, last, is_named):
    years = [[["a.py"]] * busy + [["notes.md"]] * (365 - busy) for busy in [usual] * 5 + [last]]
    finding = told(Trends, synthetic_history([day for year in years for day in year]), "Slowing")
    expected = "5 changes in the last year. Going back, the years before had 30, 30, 30 and 30."
    assert (expected in finding) == bool(finding) == is_named


@pytest.mark.parametrize(
    ("path", "is_product"),
    [
        ("singleheader/amalgamate.py", False),
        ("sponsors.py", False),
        ("src/pkg/testutils/primer.py", False),
        ("pkg/coverage.sh", False),
        ("src/pkg/activate.sh", True),
        ("main.py", True),
        ("ext/speedups.c", True),
    ],
)
def test_helpers_beside_the_source_are_not_the_product(path, is_product):
    history = synthetic_history([[f"src/pkg/{n}.py" for n in range(30)], [path]])
    assert (path in Review(with_complexity(history, {}), OPTIONS).code_paths) == is_product


def test_the_namesake_with_nearly_all_commits_keeps_the_plain_name(repo):
    for address in ["one@example.org"] * 6 + ["two@example.net"]:
        repo.commit("a.py", author=f"Olga <{address}>")
    assert cc.owners(repo)["author"].tolist() == ["Olga", "Olga <two@example.net>"]


def test_a_key_person_who_has_fallen_silent_is_said_to_have_and_is_not_asked():
    commits = [["a.py"], *NOTES] * 50 + [["a.py"], *NOTES * 7] * 3
    authors = ["Olga"] * 500 + [f"Visitor {n}" for n in range(len(commits) - 500)]
    history = synthetic_history(commits, authors)
    assert "Olga has made no commit for over 6 months." in told(Ownership, history, "Truck factor")
    hotspot = told(Hotspots, history, "Hotspot")
    assert hotspot.startswith("a.py") and "Ask" not in hotspot


def test_what_came_before_a_file_was_emptied_is_no_evidence(repo):
    for turn in range(8):
        repo.commit(files={"a.py": "".join(f"x{n} = {turn}\n" for n in range(60))}, days=9)
    assert told(Hotspots, cc.mine(repo), "Hotspot")
    repo.commit(files={"a.py": "x0 = 7\n"})
    assert not told(Hotspots, cc.mine(repo), "Hotspot")


def test_an_owner_who_merges_by_rebasing_takes_part(repo):
    olga = "Olga Berg <olga@example.org>"
    repo.commit(files={"CODEOWNERS": "/a.py olga@example.org\n"}, author=olga)
    for _ in range(6):
        repo.edit("a.py")
        repo.git("add", "-A")
        repo.git("commit", "-qm", "Extend", "--author", "Nina Holm <nina@example.org>", author=olga)
    rule = cc.codeowners(repo).set_index("pattern").loc["/a.py"]
    assert (rule["status"], rule["declared_share"]) == ("fits", 1)


def test_what_is_internal_to_one_kotlin_module_makes_no_cycle_with_another(repo):
    app = "package shop\ninternal fun check() = Options()\n"
    common = "package shop\nclass Options { fun run() = check() }\n"
    repo.commit(files={"app/src/shop/util.kt": app, "common/src/shop/Options.kt": common})
    assert cc.structure(repo).empty


@pytest.mark.parametrize(
    ("body", "is_named"),
    [
        ("The length could wrap.\n\nCVE: 2031-1234\nSigned-off-by: Nina", True),
        ("Security: CVE-2031-1234", True),
        ("It took quadratic time. Fixes CVE-2031-1234.", True),
        ("An unquoted path allowed command injection.", True),
        ("This is not open to\nprototype pollution, but a map is plainer.", False),
        ("Another library had that fault, see CVE-2031-1234 for it.", False),
        ("We decided against a CVE ID.", False),
        ("Bounds checks go, in decoding and path traversal.", False),
        ("Use the newer parser.\n\nRefs: GHSA-aaaa-bbbb-cccc", False),
        (f"A server. {'It has a feature. ' * 60}It guards against path traversal.", False),
    ],
    ids=range(10),
)
def test_a_body_tells_of_a_security_hole_unless_it_only_mentions_one(body, is_named):
    history = history_of(*[("Check the length", "form.c"), ("Extend", "main.c")] * 3)
    history = replace(history, commits=history.commits.assign(body=[body, ""] * 3))
    assert bool(told(Faults, history, "Security fixes")) == is_named


@pytest.mark.parametrize(
    ("fixed", "extended", "is_named"),
    [("abc", "core/0.c", True), ("aaa", "core/0.c", False), ("abc", "net/a.c", False)],
    ids=["spread", "one file", "only busy"],
)
def test_a_small_folder_with_most_of_the_fixes_is_named(fixed, extended, is_named):
    files = [f"core/{n}.c" for n in range(27)] + [f"net/{name}.c" for name in "abc"]
    turn = [*(("Fix a wait", f"net/{name}.c") for name in fixed), ("Fix a sum", "core/1.c")]
    history = history_of(("Begin", *files), *[*turn, ("Extend", extended)] * 3)
    finding = told(Faults, history, "Faulty folder")
    expected = "net/ has 10% of the source's lines. Yet by their messages, 9 of the 12 fixes"
    assert finding.startswith(expected) == is_named
    assert bool(finding) == is_named


@pytest.mark.parametrize(
    ("subject", "body", "is_named"),
    [
        ("Prevent a directory traversal", "", True),
        ("Stop the directory traversal when cancelled", "", False),
        ("Increase the pattern", "It could be useful against smuggling.", False),
    ],
)
def test_a_walk_or_an_option_closes_no_security_hole(subject, body, is_named):
    history = history_of(*[(subject, "form.c"), ("Extend", "main.c")] * 3)
    history = replace(history, commits=history.commits.assign(body=[body, ""] * 3))
    assert bool(told(Faults, history, "Security fixes")) == is_named


def test_examples_are_the_plainest_fixes_and_no_two_of_one_series():
    history = history_of(*[("Fix a sum", "a.c")] * 3, ("Count properly", "a.c"))
    times = history.commits["time"].take([0, 1, 1, 3]).array
    history = replace(history, commits=history.commits.assign(time=times))
    examples = Review(history, OPTIONS).last_year.such_as(range(4), surest="Fix")[::2]
    assert examples == [Code(name[:10]) for name in history.commits["hash"][[2, 0, 3]]]


def test_a_backport_with_another_patch_is_no_further_fix():
    long = "Fix the order in which the settings are loaded"
    subjects = [f"{long} (#1)", f"{long} (#2)", "Fix a crash", "Fix a crash"]
    history = history_of(*[(subject, "a.c") for subject in subjects])
    assert Review(history, OPTIONS).last_year.fixes("a.c") == {0, 2, 3}


def test_a_file_that_has_slowed_but_is_still_ahead_is_the_hotspot():
    early, late = [["old.py"]] * 5, [["old.py"], ["new.py"], *NOTES[:6]]
    others = [[f"other{n % 40}.py"] for n in range(60)]
    history = synthetic_history(
        [["old.py", "new.py"], *NOTES * 30, *early * 30, *late * 6, *others]
    )
    work = Review(history, OPTIONS).last_year
    assert not work.goes_on(work.substantial("old.py"))
    assert told(Hotspots, history, "Hotspot").startswith("old.py")


def test_a_far_busier_file_that_has_cooled_is_named_beside_the_hotspot():
    early, late = [["old.py"]] * 3 + [["new.py"], *NOTES], [["new.py"], *NOTES * 3]
    history = synthetic_history([["old.py", "new.py"], *NOTES * 30, *early * 12, *late * 7])
    hotspot = told(Hotspots, history, "Hotspot")
    assert (
        hotspot.startswith("new.py") and "old.py had more changes (36), but few of late." in hotspot
    )


def test_a_busier_file_of_three_years_is_told_with_its_last_year():
    both, quiet = [["logic.py"], ["table.py"], ["table.py"]], NOTES * 10
    history = synthetic_history([*quiet, *[*both, *quiet] * 12])
    history = with_complexity(history, {"logic.py": 90, "table.py": 2})
    hotspot = told(Hotspots, history, "Hotspot")
    assert "11 changes in the last 3 years, 3 of them in the last" in hotspot
    assert "table.py had more changes (22), 6 of them in the last year." in hotspot


@pytest.mark.parametrize(("extra", "is_named"), [([["table.py"]], True), ([], False)])
def test_a_busier_file_that_is_too_simple_to_be_the_hotspot_is_named(extra, is_named):
    history = synthetic_history([["logic.py"], ["table.py"], *extra, *NOTES] * 8)
    history = with_complexity(history, {"logic.py": 90, "table.py": 2})
    hotspot = told(Hotspots, history, "Hotspot")
    assert hotspot.startswith("logic.py") and ("table.py" in hotspot) == is_named
    assert ("table.py had more changes (16), and has a complexity of 2." in hotspot) == is_named


@pytest.mark.parametrize(
    ("subject", "fixes"), [("Fix the config rewrite test (#12)", 0), ("Fix rewrite, add a test", 6)]
)
def test_mending_a_test_is_no_fix_of_the_source(subject, fixes):
    history = history_of(*[(subject, "debug.c"), ("Extend", "main.c")] * 6)
    assert len(Review(history, OPTIONS).last_year.fixes("debug.c")) == fixes


@pytest.mark.parametrize(("others", "is_named"), [([], True), ([*"bcdefg"], False)])
def test_fixes_that_only_pass_through_a_file_make_it_no_faulty_one(others, is_named):
    quiet = [("Extend", f"{name}.py") for name in [*"bcdefg", *range(30)]]
    fix = ("Fix a crash", "a.py", *(f"{name}.py" for name in others))
    finding = told(Faults, history_of(*[*quiet, fix, fix] * 6), "Faults")
    assert ("a.py" in finding) == is_named
