"""The functions of a file, and the lines that a commit adds to and deletes from each.

PyDriller reads the diffs, and its parser lizard finds the functions.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from cochange.mining.git.repository import Objects

if TYPE_CHECKING:
    from git import Diff, IndexObject
    from pydriller import Git

_CLASS = re.compile(r"[ \t]*class\s+(\w+)")
_TEMPLATE_ENDING = re.compile(r"\.(src|in)$")
_CPP_ENDING = re.compile(r"\.(cu|cuh|hip|hh|hxx|inl|ipp|tcc|inc)$")


class FunctionChange(NamedTuple):
    """What one commit does to one function."""

    name: str
    status: str  # A, M or D
    added: int  # lines
    deleted: int


class Function(NamedTuple):
    """A function in one version of a file."""

    name: str
    start: int
    end: int
    lines: int  # of code
    complexity: int


def _parser_name(path: str) -> str:
    """A name from which lizard can tell the language."""
    return _CPP_ENDING.sub(".cpp", _TEMPLATE_ENDING.sub("", path))


def can_parse(path: str) -> bool:
    """Whether the file's language is known."""
    import lizard

    return lizard.get_reader_for(_parser_name(path)) is not None


def functions_in(path: str, text: str) -> list[Function]:
    """The functions in one version of a file. A method's name starts with its class's."""
    import lizard

    found = lizard.analyze_file.analyze_source_code(_parser_name(path), text).function_list
    scopes = {}
    if path.endswith(".py"):  # lizard itself names the classes of C++ and Java
        scopes = _python_scopes(text, {function.start_line for function in found})
    return [
        Function(
            name=scopes.get(function.start_line, "") + function.name,
            start=function.start_line,
            end=function.end_line,
            lines=function.nloc,
            complexity=function.cyclomatic_complexity,
        )
        for function in found
    ]


def _python_scopes(text: str, starts: set[int]) -> dict[int, str]:
    """``Outer.Inner.`` for each line where a function starts: the classes around it."""
    scopes = {}
    classes: list[tuple[int, str]] = []  # the open ones, with their indents
    for number, line in enumerate(text.split("\n"), 1):
        opened = _CLASS.match(line)
        if not opened and number not in starts:
            continue
        indent = len(line) - len(line.lstrip())
        classes = [(depth, name) for depth, name in classes if depth < indent]
        if opened:
            classes.append((indent, opened[1]))
        scopes[number] = "".join(f"{name}." for _, name in classes)
    return scopes


def _tally(functions: list[Function], lines: list[tuple[int, str]]) -> Counter[str]:
    """How many of the lines lie in each function; in the innermost, where they nest."""
    longest_first = sorted(functions, key=lambda function: function.start - function.end)
    owners = {
        number: function.name
        for function in longest_first
        for number in range(function.start, function.end + 1)
    }
    return Counter(owners[number] for number, _ in lines if number in owners)


class Driller:
    """PyDriller on the temporary git folder, whose config it may rewrite. Made by `drill`."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._parsed: dict[tuple[str, str], list[Function]] = {}

    def _functions(self, path: str, blob: IndexObject | None) -> list[Function]:
        if blob is None:
            return []
        key = (blob.hexsha, os.path.splitext(path)[1])
        if key not in self._parsed:  # one commit's "after" is the next one's "before"
            self._parsed[key] = functions_in(
                path, blob.data_stream.read().decode("utf-8", "ignore")
            )
        return self._parsed[key]

    def changes(self, commit: str, path: str, old_path: str | None) -> list[FunctionChange]:
        """What the commit does to each function of ``path`` that it touches."""
        from git import NULL_TREE

        after = self._git.repo.commit(commit)
        paths = [path, old_path] if old_path else [path]
        if after.parents:
            diffs = after.parents[0].diff(after, paths=paths, create_patch=True)
        else:
            diffs = after.diff(NULL_TREE, paths=paths, create_patch=True)
        changes: list[FunctionChange] = []
        for diff in diffs:
            if diff.b_blob is not None and diff.b_path == path:
                changes += self._changes_in(diff, path)
        return changes

    def _changes_in(self, diff: Diff, path: str) -> Iterator[FunctionChange]:
        from pydriller import ModifiedFile

        lines = ModifiedFile(diff).diff_parsed
        old, new = self._functions(path, diff.a_blob), self._functions(path, diff.b_blob)
        added, deleted = _tally(new, lines["added"]), _tally(old, lines["deleted"])
        old_names = {function.name for function in old}
        new_names = {function.name for function in new}
        for name in sorted(added | deleted):
            if name not in old_names:
                status = "A"
            elif name not in new_names:
                status = "D"
            else:
                status = "M"
            yield FunctionChange(name, status, added[name], deleted[name])


@contextmanager
def drill(objects: Objects) -> Iterator[Driller]:
    """A `Driller`. GitPython gives git this process's variables, so the block runs with ours."""
    from pydriller import Git

    inherited = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(objects.env | {"GIT_LITERAL_PATHSPECS": "1", "GIT_FLUSH": "1"})
        git = Git(str(objects.folder))
        try:
            yield Driller(git)
        finally:
            git.repo.close()
    finally:
        os.environ.clear()
        os.environ.update(inherited)
