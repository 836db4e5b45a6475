"""The lines that a commit adds to and deletes from each function. PyDriller reads the diffs."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from cochange.code.outlines import outline_of
from cochange.code.spans import Outline, Span
from cochange.git.repository import Objects

if TYPE_CHECKING:
    from git import Diff, IndexObject
    from pydriller import Git


class FunctionChange(NamedTuple):
    """What one commit does to one function."""

    name: str
    status: str  # A, M or D
    added: int  # lines
    deleted: int


def _tally(functions: list[Span], lines: list[tuple[int, str]]) -> Counter[str]:
    """How many of the lines lie in each function; in the innermost, where they nest."""
    longest_first = sorted(functions, key=lambda function: -len(function.lines))
    owners = {number: function.name for function in longest_first for number in function.lines}
    return Counter(owners[number] for number, _ in lines if number in owners)


def _changes_in(diff: Diff, old: list[Span], new: list[Span]) -> Iterator[FunctionChange]:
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
        self._parsed: dict[tuple[str, str], Outline] = {}

    def _parse(self, path: str, blob: IndexObject | None) -> Outline:
        if blob is None:
            return Outline(0, [], is_whole=True)
        key = (blob.hexsha, os.path.basename(path))
        if key not in self._parsed:  # one commit's "after" is the next one's "before"
            self._parsed[key] = outline_of(path, blob.data_stream.read())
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
