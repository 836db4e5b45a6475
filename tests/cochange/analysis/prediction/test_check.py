import json
import os
import re
import shlex
import sys

import pytest
from places import ROOT
from repos import Repo, text

import cochange as cc
from cochange.code.edits import is_cosmetic
from cochange.common.notes import collected
from cochange.git.pending import pending_changes


@pytest.fixture
def check(cli):
    return lambda *arguments: cli("cochange", "check", *arguments)


def forgotten(done):
    return [row["path"] for row in json.loads(done.out)]


def test_only_fail_above_fails(check, project):
    assert "no edits" in check(project).err
    project.edit("src/parser.c")
    done = check(project)
    assert (
        done.status == 0
        and "src/grammar.y\n       in 14 of the 16 commits that changed src/parser.c" in done.out
    )
    assert [check(project, "--fail-above", p).status for p in (0.5, 0.999)] == [1, 0]
    assert check(project, "--fail-above", 0.5, "--min-score", 1).status == 1
    project.edit("src/grammar.y")
    done = check(project, "--fail-above", 0.5)
    assert done.status == 0 and "Nothing seems forgotten" in done.out


def test_staged_leaves_out_the_rest(check, project):
    project.edit("src/parser.c")
    project.git("add", "-A")
    project.edit("src/grammar.y")
    assert forgotten(check(project, "--format", "json")) == []
    assert forgotten(check(project, "--staged", "--format", "json")) == ["src/grammar.y"]


def test_a_branch_is_judged_from_the_history_before_it(check, project, tmp_path):
    project.git("checkout", "-q", "-b", "topic")
    for _ in range(3):
        project.commit("src/parser.c")
    project.git("checkout", "-q", "main")
    project.commit("src/parser.c", "src/grammar.y", "README.md")
    project.git("checkout", "-q", "topic")
    project.git("clone", "-q", "--bare", ".", tmp_path / "bare")
    project.git("clone", "-q", "--no-checkout", ".", tmp_path / "unfilled")
    for source, base in [
        (project, "main"),
        (f"{project}#topic", "main"),
        (tmp_path / "bare", "main"),
        (tmp_path / "unfilled", "origin/main"),
        (f"{project.path.as_uri()}#topic", "main"),
    ]:
        (row,) = json.loads(check(source, "--base", base, "--format", "json").out)
        assert row["reason"].startswith("in 14 of the 16 commits")
    project.edit("src/grammar.y")
    assert forgotten(check(project, "--base", "main", "--format", "json")) == []


def test_each_kind_of_change(project):
    project.move("src/grammar.y", "src/rules.y")
    project.move("src/parser.c", "src/reader.c")
    project.edit("src/reader.c")
    project.write("src/ünï code.c", text("new"))
    (project.path / "Makefile").unlink()
    project.git("add", "-A")
    project.write("notes.txt", "scratch")
    (project.path / "README.md").chmod(0o755)
    os.utime(project.path / "src" / "net.c", (1, 1))
    with collected() as notes:
        pending = pending_changes(str(project))
    assert (pending.edited, pending.added) == (("Makefile", "src/parser.c"), ("src/ünï code.c",))
    assert dict(pending.renamed) == {"src/grammar.y": "src/rules.y", "src/parser.c": "src/reader.c"}
    assert "1 untracked path, such as notes.txt" in notes[0].text


def test_a_moved_file_is_suggested_by_its_new_name(check, project):
    project.git("mv", "src/grammar.y", "src/rules.y")
    project.edit("src/parser.c")
    assert forgotten(check(project, "--format", "json")) == ["src/rules.y"]


def test_a_new_file_brings_up_its_registry(check, project):
    project.edit("ops/softmax.py")
    project.git("add", "-N", ".")
    assert forgotten(check(project, "--format", "json")) == ["ops/registry.txt"]
    assert forgotten(check(project, "--format", "json", "--exclude", "*.py")) == []


def test_the_repository_is_not_written_to(check, project):
    def state():
        return {path: path.stat().st_mtime_ns for path in project.path.rglob("*")}

    project.edit("src/parser.c")
    os.utime(project.path / "README.md", (1, 1))  # git diff would refresh the index for this
    before = state()
    assert forgotten(check(project, "--format", "json")) == ["src/grammar.y"] and state() == before


def test_git_settings_change_nothing(check, project):
    for setting in [
        "diff.renames false",
        "diff.autoRefreshIndex false",
        "color.ui always",
        "diff.relative true",
    ]:
        project.git("config", *setting.split())
    project.edit("src/parser.c")
    assert pending_changes(str(project)).edited == ("src/parser.c",)


@pytest.mark.skipif(os.name != "posix", reason="Windows allows no such name")
def test_an_annotation_stands_at_the_changed_file_whatever_its_name(check, project):
    project.git("mv", "src/parser.c", "src/a,b:%\n.c")
    project.edit("src/a,b:%\n.c")
    out = check(project, "--format", "github").out
    assert " file=src/a%2Cb%3A%25%0A.c,line=" in out and "::src/grammar.y (" in out


@pytest.mark.skipif(os.name != "posix", reason="Windows allows no such name")
def test_names_stay_text_in_markdown_and_annotations(check, project, tmp_path):
    project.git("mv", "src/grammar.y", "src/a|b,c:%\n::error::<b>.y")
    project.edit("src/parser.c")
    (line,) = check(
        project.path / "src", "--format", "github", "--fail-above", 0.5
    ).out.splitlines()
    assert re.match(
        r"::error file=src/parser.c,line=\d+,title=Possibly forgotten::a\|b,c:%25", line
    )
    assert check(project, "-o", tmp_path / "out.md").out == ""
    assert r"| src/a\|b,c:%\\n::error::\<b\>.y | in 14 of" in (tmp_path / "out.md").read_text()


def test_a_merge_in_progress_is_not_checked(check, project):
    project.git("checkout", "-q", "-b", "topic")
    project.commit("src/parser.c")
    project.git("checkout", "-q", "main")
    project.merge("topic", "--no-commit")
    done = check(project, "--staged", "--fail-above", 0.5)
    assert done.status == 0 and "merge is in progress" in done.err


def test_the_first_commit_is_not_blocked(check, repo):
    assert check(repo, "--staged", "--fail-above", 0).status == 0
    assert check(repo).status == 2


def test_the_shipped_hook_blocks_a_real_commit(project):
    """``git commit -a`` stages into a temporary index, which the hook must follow."""
    entry = re.search("entry: (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1]
    hook = project.path / ".git" / "hooks" / "pre-commit"
    project.write(
        hook, f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m {entry} --fail-above=0.5\n"
    )
    hook.chmod(0o755)
    project.edit("src/parser.c")
    with pytest.raises(AssertionError, match=r"src/grammar\.y"):
        project.git("commit", "-a", "-m", "half of it")


def test_bad_input(check, project, tmp_path):
    project.git("branch", "old", "HEAD~5")
    project.git(
        "clone",
        "-q",
        "--depth=1",
        "--no-single-branch",
        project.path.as_uri(),
        tmp_path / "shallow",
    )
    for arguments, message in [
        ([project, "--base", "nowhere"], "no revision 'nowhere'"),
        ([project, "--fail-above", 80], "from 0 to 1"),
        ([f"{project}#main"], "--base"),
        (["example:flexflow"], "needs a clone"),
        ([Repo(tmp_path / "empty")], "empty repository"),
        ([tmp_path / "shallow", "--base", "origin/old"], "fetch-depth: 0"),
    ]:
        done = check(*arguments)
        assert (done.status, done.out) == (2, "") and message in done.err


def test_a_cosmetic_edit_forgets_nothing(check, project):
    before = (project.path / "src/parser.c").read_text()
    project.write("src/parser.c", "/* Parses. */\n" + before)
    for stage in (False, True):
        if stage:
            project.git("add", "-A")
        done = check(project, "--fail-above", 0.5)
        assert done.status == 0 and "1 file changed by a chore, such as src/parser.c" in done.err


@pytest.mark.parametrize(
    "subject", ["Bump timeout from 5 to 10", "Release 1.2.3", "Run black", "Ship it"]
)
def test_a_subject_excuses_no_real_edit(check, project, subject):
    project.commit(files={"cochange.toml": "[kinds]\nrelease = ['^Ship']\n"})
    project.git("checkout", "-qb", "topic")
    project.commit("src/parser.c", message=subject)
    assert check(project, "--base", "main", "--fail-above", 0.5).status == 1


def test_a_version_bump_excuses_no_other_number():
    old = b'version = "1.2"\ntimeout = 1.5\n'
    assert is_cosmetic("a.py", old, old.replace(b"1.2", b"1.3")) == "release"
    assert is_cosmetic("a.py", old, old.replace(b"1.", b"2.")) is None


def test_python_gives_what_the_command_does(check, project):
    project.git("checkout", "-qb", "topic")
    project.commit("src/parser.c", author="Grace Hopper <grace@example.org>")
    table = cc.check(project, base="main")
    (row,) = json.loads(check(project, "--base", "main", "--format", "json").out)
    assert table.to_dict("records") == [pytest.approx(row)] and row["path"] == "src/grammar.y"
    assert table.attrs["changed"] == ("src/parser.c",)
    assert [one["author"] for one in table.attrs["reviewers"]] == ["Ada Lovelace"]
    assert cc.check(project, base="main", exclude="*.y").empty
    with pytest.raises(cc.CochangeError, match="got a History"):
        cc.check(cc.mine(project))


def test_an_accepted_pair_does_not_fail(check, project):
    project.commit(files={"cochange.toml": 'accept = [["src/parser.c", "*.y"]]\n'})
    project.edit("src/parser.c")
    done = check(project, "--fail-above", 0.5)
    assert done.status == 0 and "src/grammar.y and src/parser.c are an accepted pair" in done.err


def test_reviewers_know_the_files_and_are_not_the_author(check, project):
    grace = "Grace Hopper <grace@example.org>"
    project.commit("src/parser.c", "src/grammar.y", author=grace)
    project.git("checkout", "-qb", "topic")
    project.commit("src/parser.c", author=grace)
    done = check(project, "--base", "main")
    assert "Suggested reviewers:\n  Ada Lovelace (src/parser.c: " in done.out
    assert "Grace" not in done.out
    assert "Ada" not in check(project, "--base", "main", "--reviewers", 0).out


def test_a_line_in_the_changelog_makes_no_reviewer(check, project):
    project.commit("CHANGES.md", author="Grace Hopper <grace@example.org>")
    project.git("checkout", "-qb", "topic")
    project.commit("src/parser.c", "src/grammar.y", "CHANGES.md", author="Al Bee <al@example.org>")
    done = check(project, "--base", "main")
    assert "Ada Lovelace" in done.out and "Grace" not in done.out


def test_sarif_points_at_a_line_of_the_diff_and_keeps_its_fingerprint(check, project):
    def result():
        log = json.loads(check(project, "--format", "sarif", "--reviewers", 0).out)
        (one,) = log["runs"][0]["results"]
        place = one["locations"][0]["physicalLocation"]
        uri, line = place["artifactLocation"]["uri"], place["region"]["startLine"]
        return uri, line, one["partialFingerprints"]

    parser = project.path / "src/parser.c"
    lines = parser.read_text().splitlines(keepends=True)
    (project.path / "a-first.c").write_text("int unrelated;\n")
    project.git("add", "a-first.c")
    parser.write_text("".join([*lines[:2], *lines[3:5], "int added = 1;\n", *lines[5:]]))
    uri, line, fingerprint = result()
    assert (uri, line) == ("src/parser.c", 5)
    parser.write_text("".join([*lines[:2], *lines[3:]]))
    assert result() == ("src/parser.c", 3, fingerprint)


def test_sarif(check, project, tmp_path):
    project.git("config", "user.name", "Grace Hopper")
    project.git("config", "user.email", "grace@example.org")
    project.move("src/grammar.y", "src/[my] grammar.y")
    project.commit()
    project.edit("src/parser.c")
    assert check(project, "--fail-above", 0.5, "-o", tmp_path / "check.sarif").status == 1
    log = json.loads((tmp_path / "check.sarif").read_text(encoding="utf-8"))
    (run,) = log["runs"]
    (result,) = run["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/parser.c"
    assert list(result["partialFingerprints"]) == ["primaryLocationLineHash"]
    place = result["relatedLocations"][0]["physicalLocation"]["artifactLocation"]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert place["uri"] == "src/%5Bmy%5D%20grammar.y"
    assert r"src/\[my\] grammar.y" in result["message"]["text"]
    assert [one["author"] for one in run["properties"]["reviewers"]] == ["Ada Lovelace"]
    if schema := os.environ.get("SARIF_SCHEMA"):  # OASIS's sarif-schema-2.1.0.json
        import jsonschema

        with open(schema, encoding="utf-8") as file:
            jsonschema.validate(log, json.load(file), format_checker=jsonschema.FormatChecker())
