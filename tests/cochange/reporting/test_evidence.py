"""Findings that a maintainer would reject, each on a small synthetic history."""

from dataclasses import replace

import pandas as pd
import pytest
from repos import synthetic_history
from reviews import NOTES, OPTIONS, told, with_complexity

import cochange as cc
from cochange.code.edits import edits_logic
from cochange.reporting.notable_pairs import Pair, hidden_pairs, shares_logic, strongest_pairs
from cochange.reporting.sections.cycles import Cycles
from cochange.reporting.sections.faults import Faults
from cochange.reporting.sections.hotspots import Hotspots
from cochange.reporting.sections.pairs import Pairs
from cochange.reporting.subject import Review


def among_other_work(commits):
    others = [[f"other/{n}.py", f"other/{n + 20}.py"] for n in range(12)]
    return [one for commit in commits for one in (*others, commit)]


def test_a_burst_on_simple_code_is_not_where_to_refactor():
    commits = [["quiet.py"]] + [["core.py"], ["sink.py"], ["sink.py"]] * 5
    history = with_complexity(
        synthetic_history(commits), {"quiet.py": 80, "core.py": 90, "sink.py": 8}
    )
    hotspot = told(Hotspots, history, "Hotspot")
    assert hotspot.startswith("core.py is among the hottest code") and "Also" not in hotspot


def test_a_release_may_spell_its_version_in_several_constants(repo):
    version = "<?php\nconst VERSION = '3.{0}.0{1}';\nconst ID = 3{0}00;\nconst EXTRA = '{1}';\n"
    repo.commit(files={"src/Env.php": version.format(1, "DEV")})
    repo.commit(files={"src/Env.php": version.format(1, "")}, message="Prepare the 3.1.0 release")
    repo.commit(files={"src/Env.php": version.format(2, "DEV")}, message="Bump version")
    repo.commit(files={"src/Env.php": version.format(2, "")}, message="Prepare the 3.2.0 release")
    assert cc.hotspots(repo)["recent_changes"].tolist() == [1]


@pytest.mark.parametrize("label", ["[1.4]", "[PR #7/0123abcd backport][1.4]"])
def test_an_adapted_backport_is_no_second_change(repo, label):
    repo.commit("a.py")
    repo.git("branch", "stable")
    repo.commit(files={"a.py": "new = 1\n"}, message="Reject null bytes (#7)")
    repo.git("switch", "-q", "stable")
    repo.commit(files={"a.py": "old = 1\n"}, message=f"{label} Reject null bytes (#9)")
    repo.git("switch", "-q", "-")
    repo.git("merge", "-q", "-s", "ours", "--no-commit", "stable")
    repo.commit(message="Merge branch 'stable'")
    assert cc.hotspots(repo)["recent_changes"].tolist() == [2]


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("cli-examples/src/main/java/Demo.java", "example"),
        ("_examples/clone/main.go", "example"),
        ("features/steps/server.rb", "test"),
    ],
)
def test_a_module_of_examples_and_cucumbers_steps_are_no_source(path, role):
    assert cc.files(synthetic_history([[path]]))["role"].tolist() == [role]


def test_the_headers_of_a_library_for_benchmarks_are_code():
    history = synthetic_history([["include/benchmark/state.h", "benchmark/run.cc"]])
    assert sorted(cc.files(history)["role"]) == ["code", "example"]


def test_a_file_that_has_cooled_is_no_hotspot():
    early = [["split.py"], ["split.py"], ["core.py"], *NOTES[:5]] * 30
    history = synthetic_history([["notes.md"]] * 9 + early + [["core.py"], *NOTES[:7]] * 15)
    assert told(Hotspots, history, "Hotspot").startswith("core.py is among")


def test_the_hotspot_is_complex_code_and_no_style_sheet():
    work = [["page.css"]] * 3 + [["form.py"]] * 3 + [["api.py"]] * 2
    history = with_complexity(synthetic_history(work * 5), {"form.py": 60, "api.py": 160})
    hotspot = told(Hotspots, history, "Hotspot")
    assert hotspot.startswith("api.py is among the hottest") and "css" not in hotspot


@pytest.mark.parametrize(("fixes", "is_named"), [(3, False), (4, True)])
def test_a_second_file_that_keeps_needing_fixes_is_named_with_them(fixes, is_named):
    history = synthetic_history([["main.py"], ["main.py"], ["reply.py"]] * 8)
    commits = history.commits.copy()
    commits.loc[commits.index[::-3][:fixes], "subject"] = "Fix a crash"
    finding = told(Faults, replace(history, commits=commits), "Fixes")
    expected = f"reply.py keeps needing fixes: by their messages, at least {fixes} of its 8 changes"
    assert finding.startswith(expected) == bool(finding) == is_named


def test_a_cycle_that_no_change_crosses_is_left_to_its_table(repo):
    repo.commit(files={"a/x.py": "import b.y\n", "b/y.py": "import a.x\n"})
    assert len(cc.structure(repo)) == 2 and not told(Cycles, cc.mine(repo), "Cycle")


def test_raising_the_version_in_a_source_file_is_no_work(repo):
    repo.commit(files={"main.go": 'const Version = "0.1.0"\n'})
    for minor in range(2, 5):
        for subject, suffix in ("Add version", ""), ("Set development version", "-dev (by hand)"):
            text = f'const Version = "0.{minor}.0{suffix}"\n'
            repo.commit(files={"main.go": text}, message=f"{subject} for 0.{minor}.0")
    assert cc.commits(repo)["kind"].value_counts()["release"] == 6


@pytest.mark.parametrize(("elsewhere", "is_named"), [(1, True), (40, False)])
def test_files_that_only_follow_larger_work_are_no_hidden_dependency(repo, elsewhere, is_named):
    repo.import_commits(
        among_other_work([["app/a.py", "web/b.py", f"c/{n}.py"] for n in range(14)])
    )
    repo.git("reset", "-q", "--hard")
    history = cc.mine(repo)
    added = history.changes["added"].mask(history.changes["path"].str.startswith("c/"), elsewhere)
    history = replace(history, changes=history.changes.assign(added=added))
    first = [pair.files for pair in hidden_pairs(Review(history, OPTIONS))[:1]]
    assert (first == [{"app/a.py", "web/b.py"}]) == is_named


@pytest.mark.parametrize(("files", "first"), [(30, "src/0.py"), (1, "tools/run.py")])
def test_a_helper_script_is_no_hotspot_unless_it_is_the_product(files, first):
    work = [["tools/run.py"], ["tools/run.py"], ["src/0.py"]] * 6
    history = synthetic_history([[f"src/{n}.py" for n in range(files)], *work])
    assert told(Hotspots, history, "Hotspot").startswith(first)


@pytest.mark.parametrize(("focused", "is_named"), [(7, False), (8, True)])
def test_wide_commits_do_not_make_a_pair_a_finding(focused, is_named):
    pair = ["app/a.py", "web/b.py"]
    wide = [[*pair, *(f"wide/{n}/{k}.py" for k in range(10))] for n in range(6)]
    history = synthetic_history(among_other_work(wide + [pair] * focused))
    assert ("app/a.py" in told(Pairs, history, "Coupling")) == is_named


def test_the_timeline_sees_the_modules_inside_a_package():
    history = synthetic_history([["src/pkg/io/a.py", "src/pkg/net/b.py"]] * 4)
    assert set(cc.timeline(history)["crossing"]) == {1}


def test_a_bundled_library_is_no_hotspot():
    history = synthetic_history([["lib/bundled/format.h"]] * 9 + [["lib/log.h"]] * 5)
    assert told(Hotspots, history, "Hotspot").startswith("lib/log.h")


@pytest.mark.parametrize(
    ("last_year", "is_named"),
    [
        ([["a.py"], *NOTES] * 5, True),
        ([["a.py"], *NOTES] * 4, False),
        ([["a.py"]] * 6, False),
        ([["a.py"], *NOTES] * 6 + NOTES * 22, False),
    ],
    ids=["steady", "seldom", "one sitting", "over"],
)
def test_a_hotspot_keeps_changing(last_year, is_named):
    history = synthetic_history([["a.py"]] * 9 + [["notes.md"]] * 1100 + last_year)
    assert bool(told(Hotspots, history, "Hotspot")) == is_named
    assert bool(told(Hotspots, history, "Quiet")) == (last_year.count(["a.py"]) == 4)


@pytest.mark.parametrize(
    ("partner", "complexity", "is_named"),
    [("io/b.h", 30, True), ("io/a-inl.h", 30, False), ("io/b.h", 1, False), ("b.d.ts", 30, False)],
)
def test_the_halves_of_one_unit_are_no_coupling(partner, complexity, is_named):
    history = synthetic_history(among_other_work([["io/a.h", partner]] * 9))
    history = with_complexity(history, {"io/a.h": 30, partner: complexity})
    assert ("io/a.h" in told(Pairs, history, "Coupling")) == is_named


@pytest.mark.parametrize(("long_ago", "is_named"), [(20, True), (60, False)])
def test_the_remnant_of_an_old_coupling_is_no_finding(long_ago, is_named):
    pair = ["app/a.py", "web/b.py"]
    commits = among_other_work([pair] * long_ago) + [["notes.md"]] * 400
    review = Review(synthetic_history(commits + among_other_work([pair] * 4)), OPTIONS)
    assert (set(pair) in [one.files for one in strongest_pairs(review)]) == is_named


@pytest.mark.parametrize(("hours_apart", "is_named"), [(0, False), (24, True)])
def test_fixes_of_one_sitting_are_no_lasting_trouble(hours_apart, is_named):
    history = synthetic_history([[f"{n}.py"] for n in range(20)] * 5 + [["bad.py"]] * 12)
    commits = history.commits.copy()
    commits.loc[100:, "subject"] = "Fix a crash"
    commits.loc[100:, "time"] = commits["time"][100] + pd.to_timedelta(range(12), "h") * hours_apart
    assert ("bad.py" in told(Faults, replace(history, commits=commits), "Faults")) == is_named


@pytest.mark.parametrize(("busy", "is_named"), [("b/y.py", False), ("c/z.py", True)])
def test_a_cycle_costs_only_where_it_would_be_cut(repo, busy, is_named):
    repo.import_commits([["a/x.py", busy]] * 5)
    repo.git("reset", "-q", "--hard")
    repo.commit(files={"a/x.py": "import b.y\n"})
    repo.commit(files={"b/y.py": "import c.z\n"})
    repo.commit(files={"c/z.py": "import a.x\n"})
    assert bool(told(Cycles, cc.mine(repo), "Cycle")) == is_named


@pytest.mark.parametrize(
    ("back", "is_named"), [("shelf/css/z.py", True), ("shelf/dev/z.py", False)]
)
def test_a_shelf_of_separate_packages_is_in_no_cycle(repo, back, is_named):
    repo.import_commits([["core/x.py", "shelf/css/y.py", back]] * 5)
    repo.git("reset", "-q", "--hard")
    repo.commit(files={"core/x.py": "import shelf.css.y\n", back: "import core.x\n"})
    finding = told(Cycles, cc.mine(repo), "Cycle")
    assert (f"{back} imports core/x.py" in finding) == bool(finding) == is_named


@pytest.mark.parametrize(
    ("path", "text", "is_logic"),
    [
        ("a.py", "try:\n    import NAME\nexcept ImportError:\n    NAME = None\nx = 1\n", False),
        ("a.py", "import NAME\nNAME.run()\n", True),
        ("a.ts", "import {\n  NAME,\n} from './b'\nrun()\n", False),
        ("a.go", 'import (\n\t"NAME"\n)\nvar x = 1\n', False),
        ("a.c", "#include <NAME.h>\nint x;\n", False),
        ("a.rs", "use b::c;\nfn NAME() {}\n", True),
    ],
)
def test_an_import_is_no_logic(path, text, is_logic):
    old, new = (text.replace("NAME", name).encode() for name in ("old", "new"))
    assert edits_logic(path, old, new) == is_logic


@pytest.mark.parametrize(("line", "is_shared"), [("import lib{}", False), ("x = {}", True)])
def test_renamed_imports_are_no_coupling(repo, line, is_shared):
    for n in range(5):
        repo.commit(files={f"{name}.py": f"{line.format(n)}\n{name} = 1\n" for name in "ab"})
    pair = Pair("a.py", "b.py", 4, 4)
    assert shares_logic(Review(cc.mine(repo), OPTIONS), pair) == is_shared
