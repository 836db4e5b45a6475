import pandas as pd
import pytest

import cochange as cc
from cochange.classify.fixes import purposes
from cochange.classify.messages import kinds_of_messages
from cochange.code.edits import is_cosmetic
from cochange.mining.identity.people import is_bot

GRACE = "Grace Hopper <grace@example.org>"


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        ("release: v3.4.0-beta.2", "release"),
        ("Release 1.2.0", "release"),
        ("1.4.2", "release"),
        ("Prepare for release: v5.5.0 (#9643)", "release"),
        ("Bumped v5.1.0", "release"),
        ("Bump version to 0.3.1 [skip ci]", "release"),
        ("ci: version bump to 1.0.4", "release"),
        ("Release acme version 1.6.58", "release"),
        ("🤖 Release 0.32.0", "release"),
        ("release-1.34.5", "release"),
        ("Start development of Acme 13.4", "release"),
        ("Cut 1.5 seconds from the start", None),
        ("Release the lock before returning", None),
        ("Support Python 3.12", None),
        ("Bump left-pad from 1.0 to 1.1 (#12)", "dependencies"),
        ("Run black", "formatting"),
        ("Reformat with clang-format", "formatting"),
        ("MAINT: fix whitespace", "formatting"),
        ("Fix CS", "formatting"),
        ("Fix the formatting of dates", "fix"),
        ("Format dates in the user's zone", None),
        ("Fix typo in comment", "comments"),
        ("Add comments to the blog", None),
        ("chore: update sponsors [ci skip]", "housekeeping"),
        ("docs: fix anchor link in the guide", None),
        ("ci(windows): fix setting the token", None),
        ("fix: speed up the fan", "fix"),
        ("perf(io)!: fix the buffer's size", "performance"),
        ("net: fix a performance regression", "performance"),
        ("Speed up the parser", "performance"),
        ("Add a performance counter", None),
        ("Add a prefix option", None),
        ("Fix a typo in an error message", None),
        ("Simplify the loop without performance loss", None),
        ("Optimize the parser for size", None),
        ("Add optimized DGEMM kernel for Zen", "performance"),
        ("Fixes #12: Introduce a cache", None),
        ("Fix #12: streamline the code", None),
        ("Fix the walker's phpdoc", None),
        ("[client] fix incompatible-pointer-types", None),
        ("PDFBOX-1: Sonar fix", None),
        ("Fix log message", None),
        ("audit: detect incorrect case", None),
        ("card: fix -Wshorten-64-to-32 errors", None),
        ("BUG/MINOR: ssl: release the lock", "fix"),
        ("Add fixed-size arrays", None),
        ("tcp: avoid use-after-free on close", "fix"),
    ],
)
def test_a_subject_announces_a_kind(subject, kind):
    subjects = pd.Series([subject], dtype="str")
    said = [kind for kind, _, matched in purposes(subjects, subjects.str[:0]) if matched[0]]
    assert (kinds_of_messages(subjects)[0] or next(iter(said), None)) == kind


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        ("a.py", "f(a,'b')\n", 'f(\n    a,\n    "b",\n)\n', "formatting"),
        ("a.py", "if a:\n  b()\n  c()\n", "if a:\n    b()\n    c()\n", "formatting"),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", None),
        ("a.py", "x = a + u'b' 'c'\n", 'x = (\n    a\n    + "bc"\n)\n', "formatting"),
        ("a.py", "x = a * b + c\n", "x = a * (b + c)\n", None),
        ("a.py", "x = (a)\n", "x = (a,)\n", None),
        ("a.py", "x = 'a b'\n", "x = 'a  b'\n", None),
        ("a.py", "x = 1\n", "x = 1  # one\n", "comments"),
        ("a.py", 'def f():\n    """Old."""\n', 'def f():\n    """New."""\n', "comments"),
        ("a.py", 'q = """a"""\n', 'q = """b"""\n', None),
        ("a.py", 'u = "a#b"\n', 'u = "a#c"\n', None),
        ("a.py", '__version__ = "1.2.0"\n', '__version__ = "1.3.0rc1"\n', "release"),
        ("a.py", "rate = 0.5\n", "rate = 0.6\n", None),
        ("a.py", "if version > 1.5: pass\n", "if version > 1.6: pass\n", None),
        ("a.c", "/* a\n b */ int x;\n", "/* a\n c */ int x;\n", "comments"),
        ("a.c", "a;\n\nb; /*\n\nc;\n\nd; */\n\ne;", "a;\n\nb; /*\n\nx;\n\nd; */\n\ne;", "comments"),
        ("a.py", 'q = """\n\na # b\n\nc"""\n', 'q = """\n\na # x\n\nc"""\n', None),
        ("a.c", "a;\n\nb;\n\nc; /* */", "a; /*\n\nb;\n\nc; /* */", None),
        ("CMakeLists.txt", "needs(VERSION 3.0)\n", "needs(VERSION 2.8)\n", None),
        ("a.c", "#define N 1\n", "#define N 2\n", None),
        ("a.c", "f();\n", "// f();\n", None),
        ("a.js", 'get("http://a")\n', 'get("http://b")\n', None),
        ("a.go", "//go:build linux\n", "//go:build darwin\n", None),
        ("a.pyx", "# cython: boundscheck=False\n", "# cython: boundscheck=True\n", None),
        ("a.rs", 'f(r#"a " b"#); // x\n', 'f(r#"a " b"#); // y\n', "comments"),
        ("notes.txt", "a b\n", "ab\n", None),
    ],
)
def test_a_cosmetic_edit_is_told_from_a_real_one(path, old, new, kind):
    assert is_cosmetic(path, old.encode(), new.encode()) == kind


def test_diffs_and_files_give_kinds_that_no_subject_announces(repo):
    repo.commit(files={"a.c": "int f(){return 1;}\n", "package.json": '{"version": "1.0.0"}\n'})
    repo.commit(files={"a.c": "int f() {\n  return 1;\n}\n"})
    repo.commit(files={"a.c": "// One.\nint f() {\n  return 1;\n}\n"})
    repo.commit(files={"a.c": "// Two.\nint f() {\n  return 2;\n}\n"}, message="Update comments")
    repo.commit(files={"package.json": '{"version": "1.1.0"}\n'})
    repo.move("a.c", "b.c")
    repo.commit()
    repo.commit("yarn.lock")
    repo.commit("b.c", author="Automated Version Bump <bump@example.org>")
    expected = "change formatting comments change release move dependencies automated"
    for lines in (True, False):
        table = cc.commits(cc.mine(repo, lines=lines))
        assert table["kind"][::-1].tolist() == expected.split()
    assert table["reason"].iloc[-2] == "its diff changes only layout"


def newest_kind(source):
    return cc.commits(source)["kind"].iloc[0]


@pytest.mark.parametrize(
    ("subject", "path", "old", "new", "kind"),
    [
        ("Bump timeout from 5 to 10", "a.py", "wait = 5", "wait = 10", "change"),
        ("Bump timeout from 5 to 10", "server.yml", "wait: 5", "wait: 10", "change"),
        ("Bump pad from 5 to 10", "package.json", '"pad": "5"', '"pad": "10"', "dependencies"),
        ("Run black", "a.py", "f(a)", "f(b)", "change"),
        ("Run isort", "a.py", "import b\nimport a", "import a\nimport b", "formatting"),
        ("Release 1.3.0", "a.py", "V = (1, 2, 0)", "V = (1, 3, 0)", "release"),
        ("Release 1.3.0", "a.py", "assert a", "assert b", "change"),
        ("Fix typos", "a.py", "assert a", "assert b", "change"),
        ("Update copyright", "a.c", "f(a);", "f(b);", "change"),
        ("Fix a crash", "a.c", "f(a,b);", "f(a,\n  b);", "formatting"),
        ("Tidy", "a.py", "if a:\n  b()\n  c()", "if a:\n  b()\nc()", "change"),
        ("Tidy", "a.c", 'f("a b");', 'f("ab");', "change"),
        ("Tidy", "a.c", "/* One\n   way */\nf();", "/* Two\n   ways */\nf();", "comments"),
    ],
)
def test_the_diff_outranks_the_subject(repo, subject, path, old, new, kind):
    repo.commit(files={path: old + "\n"})
    repo.commit(files={path: new + "\n"}, message=subject)
    assert newest_kind(repo) == kind


@pytest.mark.parametrize(("files", "also_mends"), [(2, False), (12, True)])
def test_a_formatter_writes_nothing(repo, tmp_path, files, also_mends):
    def modules(template):
        texts = [[template % (file, line) for line in range(9)] for file in range(files)]
        return {f"m{file}.py": "".join(lines) for file, lines in enumerate(texts)}

    repo.commit(files=modules("f(%d, 'word%d')\n"))
    formatted = modules('f(\n    %d,\n    "word%d",\n)\n\n') | {"ruff.toml": "fix = true\n"}
    formatted["m0.py"] += "mended()\n" * also_mends
    repo.commit(files=formatted, author=GRACE, message="Switch the project's tools")
    history = cc.mine(repo)
    cc.save(history, tmp_path / "plain")
    cc.save(cc.anonymize(history), tmp_path / "anonymized")
    for source in (
        history,
        cc.mine(repo, lines=False),
        *map(tmp_path.joinpath, ["plain", "anonymized"]),
    ):
        assert cc.commits(source)["kind"].tolist() == ["formatting", "change"]
    written = history.surviving.groupby("commit")["written"].sum()
    assert written[0] >= 45 * files - 5 * also_mends


def test_restyled_lines_keep_their_writer_beside_a_real_edit(repo):
    middle = "".join(f"step{number}()\n" for number in range(4))
    repo.commit(files={"a.py": f"f('one', two)\n{middle}g(a)\n"})
    repo.commit(files={"a.py": f'f(\n  "one",\n  two,\n)\n{middle}g(b)\n'})
    history = cc.mine(repo)
    assert newest_kind(history) == "change"
    assert history.surviving[["lines", "written"]].values.tolist() == [[4, 8], [5, 1]]


def test_a_new_file_beside_a_moved_one_is_no_chore(repo):
    repo.commit(files={"a.py": "first = 1\n" * 9})
    moved = {"a.py": None, "lib/a.py": "first = 1\n" * 9, "lib/b.py": "second = 2\n" * 40}
    repo.commit(files=moved, message="Move a, and add b")
    assert cc.commits(repo)["kind"][0] == "change"


def test_a_selection_of_files_turns_no_commit_into_a_chore(repo):
    repo.commit("a.py", "yarn.lock")
    assert cc.commits(cc.select(cc.mine(repo), include="*.lock"))["kind"].tolist() == ["change"]


def test_a_formatter_does_not_hide_that_the_authors_have_gone(repo):
    repo.commit(files={"a.py": "x=1\n"})
    repo.commit(files={"a.py": "x = 1\n"}, author=GRACE, days=500)
    repo.commit("b.py", author=GRACE)
    assert cc.knowledge(repo)["orphaned"].tolist() == [True, False]
    assert cc.what_if(repo, "Ada Lovelace")["orphaned"].tolist() == [True]


def test_chores_make_nobody_active(repo):
    repo.commit("a.py", author=GRACE)
    repo.commit("a.py", days=500)
    repo.commit("BACKERS.md", author=GRACE, message="chore: update sponsors")
    repo.commit(files={"b.py": "x=1\n"})
    repo.commit(files={"b.py": "x = 1\n"}, author="Alan Turing <alan@example.org>")
    active = cc.owners(cc.mine(repo)).groupby("author")["active"].all().to_dict()
    assert active == {"Ada Lovelace": True, "Alan Turing": False, "Grace Hopper": False}


@pytest.mark.parametrize(
    "name", ["Automated Version Bump", "hugoreleaser", "Acme CI", "auto-release", "Mend Renovate"]
)
def test_programs_are_bots(name):
    assert is_bot(name, "x@example.org")


@pytest.mark.parametrize(
    ("address", "is_a_program"),
    [
        ("noreply@openai.com", True),
        ("codex@openai.com", True),
        ("1+Copilot@users.noreply.github.com", True),
        ("bot@example.org", True),
        ("ada@openai.com", False),
        ("claude@example.org", False),
        ("abbot@example.org", False),
    ],
)
def test_a_coding_agent_is_known_by_its_address(address, is_a_program):
    assert is_bot("Some Name", address) == is_a_program


def test_a_release_may_spell_its_version_in_many_lines(repo):
    for word in "alpha", "beta", "gamma", "delta":
        header = "".join(f'#define NAME_{n} "{word}"\n' for n in range(8))
        repo.commit(files={"acme.h": header}, message="Release acme version 1.6.0")
    assert newest_kind(cc.mine(repo)) == "release"


@pytest.mark.parametrize("name", ["Wei Ci", "Abbot", "Autumn Reed", "Ana Bump"])
def test_people_are_no_bots(name):
    assert not is_bot(name, "x@example.org")
