"""Findings that read the code itself, each on a small synthetic repository."""

import random
import subprocess

import pandas as pd
import pytest
from reviews import OPTIONS, told

import cochange as cc
from cochange.code.repeats import RUN, lines_in_runs, runs_of, telling_lines, written_lines
from cochange.reporting.sections.faults import Faults
from cochange.reporting.sections.hotspots import Hotspots
from cochange.reporting.sections.knots import Knots
from cochange.reporting.sections.twins import RepeatedCode
from cochange.reporting.subject import Review


def function(name, branches, tag=0, indent="    "):
    cases = (
        f"{indent}if {name}_flag_{n}:\n{indent}    total += {name}_{n}()\n" for n in range(branches)
    )
    return f"def {name}():\n{indent}total = start({tag})\n{''.join(cases)}{indent}return total\n\n"


def test_a_complex_function_has_the_changes_that_git_log_gives_it(repo):
    for turn in range(7):
        text = function("calm", 30) + function("parse", 20, turn) + function("tiny", 2, turn)
        repo.commit(files={"a.py": text}, message="Fix a crash" if turn > 4 else "Extend", days=9)
    log = repo.git("log", "-s", "--format=%H", "-L:parse:a.py").split()
    finding = told(Knots, cc.mine(repo), "Complex function")
    assert finding.startswith("parse in a.py has 43 lines with a complexity of 21")
    assert f"at least {len(log)} times" in finding
    assert f"include {log[0][:10]} and {log[1][:10]}." in finding


def test_a_fix_that_mostly_edits_other_functions_is_no_example(repo):
    for turn in range(7):
        others = function("read", 1, turn) + function("write", 1, turn)
        text = function("parse", 20, turn) + others
        repo.commit(files={"a.py": text}, message="Fix a crash", days=9)
    finding = told(Knots, cc.mine(repo), "Complex function")
    assert finding.startswith("parse in a.py") and "fixes" not in finding


def test_a_function_that_others_changes_pass_through_is_no_finding(repo):
    for turn in range(7):
        elsewhere = "".join(f"value_{n} = {turn}\n" for n in range(30))
        repo.commit(files={"a.py": function("parse", 20, turn), "b.py": elsewhere}, days=9)
    review = Review(cc.mine(repo), OPTIONS)
    assert Knots(review).tables()[0].rows["changes"].tolist() == [7]
    assert not Knots(review).findings()


def test_a_function_whose_changes_are_mostly_wide_says_that_it_lacks_them(repo):
    for turn in range(13):
        wide = {f"lib/{n}.py": f"x = {turn}\n" for n in range(10 * (turn % 3 > 0))}
        repo.commit(files={"a.py": function("parse", 20, turn), **wide}, days=9)
    finding = told(Knots, cc.mine(repo), "Complex function")
    assert "at least 5 times in the last year, not counting commits of over 10 files." in finding


def test_a_closure_counts_for_the_function_around_it(repo):
    branches = "".join(f"\t\tif flag{n} {{\n\t\t\tstep{n}()\n\t\t}}\n" for n in range(20))
    for turn in range(5):
        closure = f"\tgo func() {{\n\t\tstart({turn})\n{branches}\t}}()\n"
        repo.commit(files={"a.go": f"package a\n\nfunc Loop() {{\n{closure}}}\n"}, days=9)
    finding = told(Knots, cc.mine(repo), "Complex function")
    assert finding.startswith("Loop in a.go has 65 lines with a complexity of 21")


@pytest.mark.parametrize("is_the_same", [True, False])
def test_copies_are_a_finding_if_the_same_edits_go_into_both(repo, tmp_path, is_the_same):
    hashes = []
    for turn in range(5):
        files = {
            "fixed.py": "# One licence\nimport os\n" + function("limit", 25, turn),
            "sliding.py": function("limit", 25, turn if is_the_same else -turn - 1, indent="\t"),
        }
        hashes.append(repo.commit(files=files, days=9)[:10])
        repo.commit(f"other{turn}.py")
    written = cc.report(repo, tmp_path / "cold")
    table = pd.read_csv(tmp_path / "cold" / "tables" / "repeated_code.csv")
    assert table["repeated_changes"].tolist() == [4 if is_the_same else 0]
    about_them = [one for one in written.findings if "sliding.py have at least 53 lines" in one]
    assert len(about_them) == is_the_same
    if is_the_same:
        assert f"such as {hashes[4]}, {hashes[3]} and {hashes[2]}." in about_them[0]
        assert not any(one.startswith(("Hidden", "Coupling")) for one in written.findings)
    assert cc.report(repo, tmp_path / "warm").page.read_bytes() == written.page.read_bytes()


@pytest.mark.parametrize("is_the_same", [True, False])
def test_two_folders_of_copies_are_one_finding(repo, is_the_same):
    def both(name, turn):
        other = turn if is_the_same else -turn
        texts = function(name, 12, turn), function(name, 12, other)
        return dict(zip([f"v5/io/{name}.py", f"v6/io/{name}.py"], texts, strict=True))

    names = ["read", "write", "seek", "close"]
    repo.commit(files={path: text for name in names for path, text in both(name, 0).items()})
    for name in names:
        repo.commit(files=both(name, 1), days=9)
    finding = told(RepeatedCode, cc.mine(repo), "Repeated code")
    expected = "v5/ and v6/ hold at least 4 pairs of files that are mostly alike"
    assert finding.startswith(expected) == ("at least 4 changes" in finding) == is_the_same


def test_shared_comments_and_imports_are_no_repeated_code(repo):
    head = "".join(f"# Clause {n} of the licence\nfrom package import name{n}\n" for n in range(40))
    for turn in range(5):
        repo.commit(files={f"{name}.py": head + function(name, 9, turn) for name in ("one", "two")})
    assert RepeatedCode(Review(cc.mine(repo), OPTIONS)).tables()[0].rows.empty


def test_lines_in_common_agree_with_a_plain_search():
    rng = random.Random(0)
    for _ in range(200):
        a, b = ([b"statement%d" % rng.randrange(2) for _ in range(rng.randrange(14))] for _ in "ab")
        text = b"|".join(b) + b"|"
        starts = [n for n in range(len(a) - RUN + 1) if b"|".join(a[n : n + RUN]) + b"|" in text]
        expected = len({start + step for start in starts for step in range(RUN)})
        assert len(lines_in_runs(a, set(runs_of(a)) & set(runs_of(b)))) == expected
        assert telling_lines("a.c", b" // note\r\n  ".join(a)) == a


def test_a_report_leaves_the_repository_as_it_was(repo, tmp_path):
    for turn in range(5):
        repo.commit(files=dict.fromkeys(["a.py", "b.py"], function("parse", 25, turn)), days=9)
    listing = ["find", repo.path, "-type", "f", "-printf", "%p %T@\n"]
    before = subprocess.check_output(listing)
    assert any(one.startswith("Repeated") for one in cc.report(repo, tmp_path / "out").findings)
    assert subprocess.check_output(listing) == before


@pytest.mark.parametrize(
    ("manifest", "says"),
    [("Cargo.toml", "[package]\npublish = false\n"), ("package.json", '{"private": true}')],
)
@pytest.mark.parametrize(("others", "is_product"), [(12, False), (3, True)])
def test_only_a_small_package_that_is_never_published_is_not_the_product(
    repo, manifest, says, others, is_product
):
    code = dict.fromkeys([*(f"engine/{n}.js" for n in range(others)), "ui/a.js"], function("f", 9))
    repo.commit(files=code | {f"ui/{manifest}": says, f"engine/{manifest}": ""})
    paths = Review(cc.mine(repo), OPTIONS).code_paths
    assert ("ui/a.js" in paths, len(paths)) == (is_product, others + is_product)


def test_an_import_of_rusts_first_edition_is_dated_before_its_rewording(repo):
    files = {"src/lib.rs": "mod format;\nmod time;\n", "src/time.rs": "pub struct Clock;\n"}
    first = repo.commit(files=files | {"src/format.rs": "use time::Clock;\npub struct Line;\n"})
    repo.commit(files={"src/format.rs": "use crate::time::Clock;\npub struct Line;\n"})
    repo.commit(files={"cochange.toml": 'layers = ["src/time.rs", "src/format.rs"]\n'})
    assert cc.structure(repo)["since"].tolist() == [first]


def steps(first, last):
    return "".join(function(f"step_{n}", 20) for n in range(first, last))


@pytest.mark.parametrize(
    ("added", "is_named"),
    [
        (lambda turn: steps(20, 21 + turn), True),
        (lambda turn: steps(20, 32) + f"limit = {turn}\n", False),
        (lambda turn: "".join(f"name_{n} = {n}\n" for n in range(50 * turn)), False),
    ],
    ids=["steadily", "at once", "only a table"],
)
def test_a_large_file_that_keeps_growing_is_told_with_its_earlier_size(repo, added, is_named):
    start = repo.commit(files={"a.py": steps(0, 20)})
    for turn in range(12):
        repo.commit(files={"a.py": steps(0, 20) + added(turn)}, days=30 if turn else 900)
    hotspot = told(Hotspots, cc.mine(repo), "Hotspot")
    day = repo.git("log", "-1", "--format=%as", start)
    lines = len(repo.git("blame", start, "--", "a.py").splitlines())
    assert (f"It keeps growing: on {day} it had {lines} lines." in hotspot) == is_named
    assert ("growing" in hotspot) == is_named


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_hot_rust_file_says_how_much_of_it_is_tests(repo, line_end):
    tests = "#[cfg(test)]\nmod tests {\n    fn a() {\n    if b {} }\n}\n"
    for turn in range(12):
        code = "fn f() {\n" + "    if a { g() }\n" * (9 + turn) + "}\n"
        repo.commit(
            files={"a.rs": (code + tests + "fn g() {\n}\n").replace("\n", line_end)}, days=20
        )
    hotspot = told(Hotspots, cc.mine(repo), "Hotspot")
    assert "on 29 lines with a complexity of 21. Of those lines, 5 are its own tests." in hotspot


def test_long_tests_do_not_make_a_rust_file_pass_for_a_table(repo):
    tests = "#[cfg(test)]\nmod tests {\n" + "    fn a() {}\n" * 2000 + "}\n"
    for turn in range(8):
        code = "fn f() {\n" + "    if a { g() }\n" * (9 + turn) + "}\n"
        calm = {"b.rs": code} if turn < 2 else {}
        repo.commit(files={"a.rs": code + tests, **calm}, days=20)
    assert told(Hotspots, cc.mine(repo), "Hotspot").startswith("a.rs is the hottest code")


def test_a_growing_file_that_is_not_the_hotspot_is_a_finding_of_its_own(repo):
    repo.commit(files={"a.py": steps(0, 20), "hot.py": steps(0, 60)})
    for turn in range(12):
        files = {"a.py": steps(0, 21 + turn), "hot.py": steps(0, 60) + f"limit = {turn}\n"}
        repo.commit(files=files, days=30 if turn else 900)
    finding = told(Hotspots, cc.mine(repo), "Growth")
    assert finding.startswith("a.py keeps growing: from 880 lines on ")
    assert "to 1,408, and from a complexity of 401 to 641." in finding


def test_one_burst_of_changes_is_no_steady_growth(repo):
    repo.commit(files={"a.py": steps(0, 20)})
    for turn, days in enumerate([900, 100, 100, 100, *[4] * 9, 60]):
        repo.commit(files={"a.py": steps(0, 21 + turn)}, days=days)
    hotspot = told(Hotspots, cc.mine(repo), "Hotspot")
    assert hotspot.startswith("a.py") and "growing" not in hotspot


@pytest.mark.parametrize(("subject", "fixes"), [("Reimplement the steps", 0), ("Extend", 3)])
def test_fixes_from_before_a_rewrite_no_longer_count(repo, subject, fixes):
    repo.commit(files={"a.py": function("old", 40)})
    for turn in range(3):
        repo.commit(files={"a.py": function("old", 40, turn + 1)}, message="Fix a crash", days=50)
    repo.commit(files={"a.py": "".join(f"new_{n} = {n}\n" for n in range(80))}, message=subject)
    assert len(Review(cc.mine(repo), OPTIONS).last_year.fixes("a.py")) == fixes


def test_a_functions_changes_from_before_its_split_no_longer_count(repo):
    for turn in range(6):
        repo.commit(files={"a.py": function("check", 90, turn) + steps(0, 20)}, days=20)
    assert told(Knots, cc.mine(repo), "Complex function").startswith("check")
    repo.commit(files={"a.py": function("check", 40, 5) + steps(0, 20)}, days=20)
    assert not told(Knots, cc.mine(repo), "Complex function")


def test_a_traits_signatures_are_no_code_in_common():
    text = (
        b"fn store(\n    first: Register,\n    second: Register,\n) -> Result {\n    emit_it();\n}"
    )
    assert telling_lines("a.rs", text) == [b"emit_it();"]


def test_stock_lines_make_no_edit_the_same():
    old = [b"@Override", b"returnthis;"] * 5
    assert written_lines(old, [*old, b"@Override", b"own();", b"returnthis;"]) == {b"own();"}


def test_the_earlier_size_is_that_of_the_branch_then_and_not_of_a_commit_that_landed_later(repo):
    repo.commit(files={"a.py": steps(0, 20)})
    written = repo.git("log", "-1", "--format=%aI")
    repo.commit(files={"a.py": steps(0, 21)}, days=900)
    repo.git("commit", "--amend", "--no-edit", f"--date={written}")
    for turn in range(12):
        repo.commit(files={"a.py": steps(0, 22 + turn)}, days=30)
    assert "it had 880 lines." in told(Hotspots, cc.mine(repo), "Hotspot")


@pytest.mark.parametrize(("copy", "is_named"), [("_sync/pool.py", False), ("pool.py", True)])
def test_a_copy_that_is_named_as_unasync_names_it_is_no_repeated_code(repo, copy, is_named):
    for turn in range(5):
        copies = dict.fromkeys(["_async/pool.py", copy], function("take", 20, turn))
        repo.commit(files=copies, days=9)
    assert bool(told(RepeatedCode, cc.mine(repo), "Repeated code")) == is_named


def test_a_fix_that_only_edits_a_rust_files_own_tests_is_no_fix_of_it(repo):
    def file(code, tests):
        return (
            f"fn f() {{ g({code}) }}\n#[cfg(test)]\nmod tests {{\n    fn t() {{ h({tests}) }}\n}}\n"
        )

    repo.commit(files={"old.rs": file(0, 0)})
    real = repo.commit(files={"old.rs": file(1, 1)}, message="Fix a crash")
    repo.commit(files={"old.rs": file(1, 2)}, message="Fix another crash")
    repo.commit(files={"old.rs": None, "new.rs": file(1, 2)})
    history = cc.mine(repo)
    fixes = Review(history, OPTIONS).last_year.fixes("new.rs")
    assert history.commits["hash"][list(fixes)].tolist() == [real]


@pytest.mark.parametrize("title", ["[CVE-2031-1] Check the length", "Check the length"])
def test_a_security_hole_may_be_named_only_in_its_pull_requests_title(repo, title):
    repo.commit(files={"a.py": steps(0, 9)})
    for turn in range(3):
        repo.git("checkout", "-b", f"topic{turn}")
        text = steps(0, 10 + turn)
        fix = repo.commit(files={"a.py": text}, message=f"Check length {turn}", days=20)
        repo.commit(files={"a.py": text + "a = 1\nb = 2\nc = 3\n"}, message="Apply suggestions")
        repo.git("checkout", "-")
        message = f"Merge pull request #{turn + 1} from ada/topic{turn}\n\n{title}"
        repo.git("merge", "--no-ff", f"topic{turn}", "-m", message)
    finding = told(Faults, cc.mine(repo), "Security fixes")
    assert ("at least 3 changes" in finding and "merge's title" in finding) == ("CVE" in title)
    assert (fix[:10] in finding) == ("CVE" in title)
