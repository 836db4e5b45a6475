"""The functions of a file, and the lines that a commit adds to and deletes from each, as PyDriller sees them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from cochange.mining.git.repository import Objects

_CLASS = re.compile(r"([ \t]*)class\s+(\w+)")


class Function(NamedTuple):
    """A function in one version of a file."""

    name: str
    start: int
    end: int
    lines: int  # of code
    complexity: int


def _parser_name(path: str) -> str:
    """A name from which lizard, PyDriller's parser, can tell the language."""
    return re.sub(
        r"\.(cu|cuh|hip|hh|hxx|inl|ipp|tcc|inc)$", ".cpp", re.sub(r"\.(src|in)$", "", path)
    )


def can_parse(path: str) -> bool:
    """Whether the file's language is known."""
    import lizard

    return lizard.get_reader_for(_parser_name(path)) is not None


def functions_in(path: str, text: str) -> list[Function]:
    """The functions in one version of a file. A Python method gets its class's name, as those of C++ and Java have."""
    import lizard

    found = lizard.analyze_file.analyze_source_code(_parser_name(path), text).function_list
    scope: list[str] = []
    if path.endswith(".py"):
        classes: list[tuple[int, str]] = []
        starts = {method.start_line for method in found}
        for number, line in enumerate(text.split("\n"), 1):
            opened = _CLASS.match(line)
            if opened or number in starts:
                indent = len(line) - len(line.lstrip())
                classes = [entry for entry in classes if entry[0] < indent] + (
                    [(indent, opened[2])] if opened else []
                )
            scope.append("".join(f"{name}." for _, name in classes))
    return [
        Function(
            "".join(scope[m.start_line - 1 : m.start_line]) + m.name,
            m.start_line,
            m.end_line,
            m.nloc,
            m.cyclomatic_complexity,
        )
        for m in found
    ]


def _tally(functions: list[Function], lines: list[tuple[int, str]]) -> Counter[str]:
    """How many of the lines lie in each function; in the innermost, where they nest."""
    owner = {
        n: f.name
        for f in sorted(functions, key=lambda f: f.start - f.end)
        for n in range(f.start, f.end + 1)
    }
    return Counter(owner[number] for number, _ in lines if number in owner)


class Driller:
    """PyDriller on the temporary git folder, whose config it is free to rewrite. Make one with `drill`."""

    def __init__(self, git: Any) -> None:
        self._git = git
        self._parsed: dict[tuple[str, str], list[Function]] = {}

    def _functions(self, path: str, blob: Any) -> list[Function]:
        if blob is None:
            return []
        key = (blob.hexsha, os.path.splitext(path)[1])
        if key not in self._parsed:  # one commit's "after" is the next one's "before"
            self._parsed[key] = functions_in(
                path, blob.data_stream.read().decode("utf-8", "ignore")
            )
        return self._parsed[key]

    def changes(
        self, commit: str, path: str, old_path: str | None
    ) -> list[tuple[str, str, int, int]]:
        """(function, status, added, deleted) for each function of ``path`` that the commit touches."""
        from git import NULL_TREE
        from pydriller import ModifiedFile

        after = self._git.repo.commit(commit)
        options = {"paths": [path, *filter(None, [old_path])], "create_patch": True}
        diffs = (
            after.parents[0].diff(after, **options)
            if after.parents
            else after.diff(NULL_TREE, **options)
        )
        result = []
        for diff in (diff for diff in diffs if diff.b_blob is not None and diff.b_path == path):
            lines = ModifiedFile(diff).diff_parsed
            old, new = self._functions(path, diff.a_blob), self._functions(path, diff.b_blob)
            added, deleted = _tally(new, lines["added"]), _tally(old, lines["deleted"])
            before, now = {f.name for f in old}, {f.name for f in new}
            for name in sorted(added | deleted):
                result.append(
                    (
                        name,
                        "A" if name not in before else "M" if name in now else "D",
                        added[name],
                        deleted[name],
                    )
                )
        return result


@contextmanager
def drill(objects: Objects) -> Iterator[Driller]:
    """A `Driller`. GitPython passes this process's variables on to git, so the block runs with the miner's."""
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
