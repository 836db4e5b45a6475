"""The words in the lines that commits changed, and in the functions that hold those lines."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cochange.common.textfiles import to_text
from cochange.git.repository import Objects, decode
from cochange.git.shards import diff_trees
from cochange.git.snapshot import objects_of
from perfmodel.regressions.suspects.project import Project
from perfmodel.regressions.suspects.words import words_of

_MOST_LINES = 2000  # of one file's diff
_LONGEST_LINE = 300
_COMMITS_AT_A_TIME = 100
_ATTRIBUTES = b"*.py diff=python\n*.pyx diff=python\n*.rs diff=rust\n*.go diff=golang\n"
_FLAGS = ("--patch", "--unified=0", "-M", "--no-ext-diff", "--no-textconv")
_RAW_ENTRY = re.compile(rb":[0-9a-f ]+ (?:R\d+\0[^\0]*|([A-Z]))\0([^\0]*)\0")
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


def _hunks_by_path(answer: bytes) -> dict[str, bytes]:
    """The hunks of each file in git's answer on one commit."""
    listing, *patches = re.split(rb"[\0\n]diff --git ", answer)
    paths = []
    for status, path in _RAW_ENTRY.findall(listing + b"\0"):
        paths += [decode(path)] * (2 if status == b"T" else 1)  # a new type is removed and added
    hunks = (patch.partition(b"\n@@")[2] for patch in patches)
    return {path: b"@@" + own for path, own in zip(paths, hunks, strict=True) if own}


def _first_lines(hunks: bytes) -> list[str]:
    lines = [line[:_LONGEST_LINE] for line in hunks.split(b"\n", _MOST_LINES)[:_MOST_LINES]]
    return [line.rstrip("\r") for line in to_text(b"\n".join(lines)).split("\n")]


def _answers(
    objects: Objects, hashes: list[str], patterns: list[str]
) -> Iterator[tuple[bytes, bytes]]:
    """Each readable commit, with its diff. git stops at a file that the clone lacks."""
    (objects.folder / "info").mkdir(exist_ok=True)
    (objects.folder / "info" / "attributes").write_bytes(_ATTRIBUTES)
    flags = [*_FLAGS, "--", *patterns]
    left = [name.encode() for name in hashes]
    while left:
        answers, failure = diff_trees(objects, left[:_COMMITS_AT_A_TIME], flags)
        left = [name for name in left if name not in answers]
        if failure:  # at the next commit, or just after it
            answers |= diff_trees(objects, [left.pop(0)], flags)[0]
        yield from answers.items()


def read_diffs(project: Project, commits: Iterable[int]) -> Iterator[tuple[int, list[FileDiff]]]:
    """Each commit that can be read, with the diffs of its source files."""
    history = project.history
    sources = {
        commit: [change.path for change in project.changes_of(commit) if change.is_source]
        for commit in sorted(set(commits), reverse=True)  # the order that git's packs favour
    }
    yield from ((commit, []) for commit in sources if not sources[commit])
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
        with objects_of(source) as objects:
            patterns = [f"*{suffix}" for suffix in suffixes]
            for name, answer in _answers(objects, list(wanted), patterns):
                commit = wanted[name.decode()]
                hunks = _hunks_by_path(answer)
                in_git = {path: source.path_in_repository(path) for path in sources[commit]}
                diffs = [
                    _file_diff(path, _first_lines(hunks[spelled]))
                    for path, spelled in in_git.items()
                    if spelled in hunks
                ]
                yield commit, diffs
