"""The functions of a file, and the lines that a commit adds to and deletes from each.

PyDriller reads the diffs, and its parser lizard finds the functions.
"""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import TYPE_CHECKING, NamedTuple

from cochange.code.conditionals import with_balanced_branches
from cochange.git.repository import Objects

if TYPE_CHECKING:
    from git import Diff, IndexObject
    from lizard import FunctionInfo
    from lizard_languages.code_reader import CodeReader
    from pydriller import Git

_CLASS = re.compile(r"[ \t]*class\s+(\w+)")
_TEMPLATE_ENDING = re.compile(r"\.(src|in)$")
_CPP_ENDING = re.compile(r"\.(cu|cuh|hip|hh|hxx|inl|ipp|tcc|inc)$")
_HAS_PREPROCESSOR = re.compile(r"(?i)\.(c|h|cc|cpp|cxx|hpp|m|mm|cs|swift)$")


class Parse(NamedTuple):
    """The functions of one version of a file."""

    functions: list[Function]
    is_whole: bool  # false if the parser lost its way, so that some are missing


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


def parse(path: str, text: str) -> Parse:
    """The functions in one version of a file. A method's name starts with its class's."""
    name = _parser_name(path)
    if _HAS_PREPROCESSOR.search(name):
        text = with_balanced_branches(text)
    found, is_whole = _run_lizard(name, text)
    scopes = {}
    if path.endswith(".py"):  # lizard itself names the classes of C++ and Java
        scopes = _python_scopes(text, {function.start_line for function in found})
    functions = [
        Function(
            name=scopes.get(function.start_line, "") + function.name,
            start=function.start_line,
            end=function.end_line,
            lines=function.nloc,
            complexity=function.cyclomatic_complexity,
        )
        for function in found
    ]
    return Parse(functions, is_whole)


def _run_lizard(name: str, text: str) -> tuple[list[FunctionInfo], bool]:
    """lizard's functions, and whether it reached the end with none left open."""
    import lizard

    ended_in = []

    def note_the_end(tokens: Iterator[str], reader: CodeReader) -> Iterator[str]:
        yield from tokens
        ended_in.append(reader.context)

    analyzer = lizard.FileAnalyzer([*lizard.get_extensions([]), note_the_end])
    try:
        with redirect_stderr(io.StringIO()):  # where it reports code that nests too deeply
            found = analyzer.analyze_source_code(name, text).function_list
    except (IndexError, AttributeError, KeyError, TypeError, ValueError):  # on broken code
        return [], False
    if not ended_in:
        return found, False
    return found, ended_in[0].last_function is None and not ended_in[0].stacked_functions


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


def _changes_in(diff: Diff, old: list[Function], new: list[Function]) -> Iterator[FunctionChange]:
    from pydriller import ModifiedFile

    lines = ModifiedFile(diff).diff_parsed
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


class Driller:
    """PyDriller on the temporary git folder, whose config it may rewrite. Made by `drill`."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._parsed: dict[tuple[str, str], Parse] = {}

    def _parse(self, path: str, blob: IndexObject | None) -> Parse:
        if blob is None:
            return Parse([], is_whole=True)
        key = (blob.hexsha, os.path.splitext(path)[1])
        if key not in self._parsed:  # one commit's "after" is the next one's "before"
            self._parsed[key] = parse(path, blob.data_stream.read().decode("utf-8", "ignore"))
        return self._parsed[key]

    def changes(
        self, commit: str, path: str, old_path: str | None
    ) -> tuple[list[FunctionChange], bool]:
        """What the commit does to the functions of ``path``, and whether all could be parsed."""
        from git import NULL_TREE

        after = self._git.repo.commit(commit)
        paths = [path, old_path] if old_path else [path]
        if after.parents:
            diffs = after.parents[0].diff(after, paths=paths, create_patch=True)
        else:
            diffs = after.diff(NULL_TREE, paths=paths, create_patch=True)
        for diff in diffs:
            if diff.b_blob is not None and diff.b_path == path:
                old, new = self._parse(path, diff.a_blob), self._parse(path, diff.b_blob)
                changes = list(_changes_in(diff, old.functions, new.functions))
                return changes, old.is_whole and new.is_whole
        return [], True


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
