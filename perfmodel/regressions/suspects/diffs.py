"""The words in the lines that commits changed, and in the functions that hold those lines."""

from __future__ import annotations

import posixpath
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cochange.common.progress import progress
from perfmodel.regressions.git import start_git
from perfmodel.regressions.hashes import FULL_HASH
from perfmodel.regressions.suspects.project import Project
from perfmodel.regressions.suspects.words import words_of

_MOST_LINES = 2000  # of one file's diff
_LONGEST_LINE = 300
_ATTRIBUTES = "*.py diff=python\n*.pyx diff=python\n*.rs diff=rust\n*.go diff=golang\n"
_DIFF = (
    *("diff-tree", "--stdin", "--always", "--root", "-r", "-p", "-U0", "-M"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--no-prefix", "--diff-algorithm=myers"),
)
_COMMENT = re.compile(r"\s*($|#(\s|$)|//|/\*|\*(\s|/|$)|>>>)")
_DEFINITION = re.compile(r"\s*(?:\w+ )?(?:def|cdef|cpdef|class|fn|func|function)\s+([^(:{]+)")
_CALLED = re.compile(r"([\w@]+)\s*\(")


class FileDiff(NamedTuple):
    """What one commit changed in one source file, comments aside."""

    path: str
    functions: dict[str, frozenset[str]]  # the words of each, by name
    words: frozenset[str]
    lines: int


def _function_in(heading: str) -> str:
    found = _DEFINITION.match(heading) or _CALLED.search(heading)
    return found[1].split()[-1] if found and found[1].strip() else ""


def _file_diff(path: str, lines: list[str]) -> FileDiff:
    functions = []
    code = []
    heading = ""
    for line in lines:
        if line.startswith("@@"):
            heading = line[2:].partition("@@")[2]
        elif line.startswith(("+", "-")) and not _COMMENT.match(line, 1):
            code.append(line[1:])
            if _DEFINITION.match(line, 1):
                heading = line[1:]  # git's heading is the function before this one
            if heading:
                functions.append(_function_in(heading))
                heading = ""
    by_name = {name: words_of(name) for name in functions if name}
    return FileDiff(path, by_name, words_of("\n".join(code)), len(code))


def _split(output: Iterable[bytes]) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Each commit's hash, with the lines of its diff by path. The last may be cut short."""
    commit = ""
    files: dict[str, list[str]] = {}
    lines: list[str] = []
    is_in_header = False
    path = ""
    for raw in output:
        line = raw[:_LONGEST_LINE].decode(errors="replace").rstrip("\r\n")
        if FULL_HASH.fullmatch(line):
            if commit:
                yield commit, files
            commit, files = line, {}
        elif line.startswith("diff --git"):
            is_in_header = True
        elif is_in_header and line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null":
            path = line[4:].rstrip("\t")
        elif is_in_header and line.startswith("@@"):
            is_in_header = False
            lines = files.setdefault(path, [line])
        elif not is_in_header and len(lines) < _MOST_LINES:
            lines.append(line)
    if commit:
        yield commit, files


def _diffs(
    folder: Path, hashes: list[str], patterns: list[str]
) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """git stops at a commit whose contents the clone lacks, and is then started again after it."""
    with tempfile.TemporaryDirectory() as scratch:
        attributes = Path(scratch, "attributes")
        attributes.write_text(_ATTRIBUTES, encoding="utf-8")
        settings = ["-c", f"core.attributesFile={attributes}", "-c", "core.quotePath=false"]
        asked = Path(scratch, "commits")
        while hashes:
            asked.write_text("".join(f"{name}\n" for name in hashes), encoding="utf-8")
            arguments = [*settings, *_DIFF, "--", *patterns]
            done = 0
            with (
                asked.open("rb") as stdin,
                start_git(folder, *arguments, stdin=stdin, stderr=subprocess.DEVNULL) as git,
            ):
                assert git.stdout is not None
                last = None
                for entry in _split(git.stdout):
                    if last is not None:
                        yield last
                    last = entry
                    done += 1
            if not git.returncode:
                if last is not None:
                    yield last
                return
            hashes = hashes[max(done, 1) :]


def read_diffs(project: Project, commits: Iterable[int]) -> dict[int, list[FileDiff]]:
    """The diffs of the commits' source files. A commit that cannot be read has no entry."""
    history = project.history
    sources = {
        commit: [change.path for change in project.changes_of(commit) if change.is_source]
        for commit in sorted(set(commits), reverse=True)  # the order that git's packs favour
    }
    diffs: dict[int, list[FileDiff]] = {commit: [] for commit in sources if not sources[commit]}
    repositories = history.commits["repository"].to_numpy()
    for source in history.provenance.sources:
        is_only = len(history.provenance.sources) == 1
        wanted = {
            project.graph.hashes[commit]: commit
            for commit in sources
            if sources[commit] and (is_only or repositories[commit] == source.name)
        }
        paths = {path for commit in wanted.values() for path in sources[commit]}
        suffixes = sorted({posixpath.splitext(path)[1] for path in paths})
        found = _diffs(Path(source.location), list(wanted), [f"*{suffix}" for suffix in suffixes])
        for name, files in progress(found, what="Reading diffs", unit="commits", total=len(wanted)):
            commit = wanted[name]
            in_git = {path: source.path_in_repository(path) for path in sources[commit]}
            diffs[commit] = [
                _file_diff(path, files[spelled])
                for path, spelled in in_git.items()
                if spelled in files
            ]
    return diffs
