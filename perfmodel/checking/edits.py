"""The functions of two revisions: which is which, and which lines of each were edited.

A function is the same one if it has the same name in the same file, which git may have seen
renamed. Those that are left on each side are paired by the likeness of their code, which follows a
function that moved or was renamed. The lines outside all functions count as one more function, and
an edit to a constant or macro there also counts for the file's functions that use it.
"""

from __future__ import annotations

import difflib
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cochange.code.edits import cosmetic_kind
from cochange.code.outlines import can_outline, outline_of
from cochange.common.textfiles import to_text
from cochange.git.diffs import RENAME_LIMIT
from cochange.git.repository import GitFailed, Objects, decode
from cochange.git.snapshot import MAX_SOURCE_BYTES

TOP_LEVEL = "<module>"

_ALIKE = 0.6  # of two functions' words; half as much will do under the same name
_COSMETIC = ("formatting", "comments")
_MOST_PAIRS = 250_000  # beyond that, only namesakes are compared
_NO_CODE = re.compile(r"\s*(?:#(?![a-z])|//|/\*|\*(?:\s|/|$)|$)")
_DEFINITION = re.compile(r"\s*#\s*define\s+(\w+)|[\w\s*]*?(\w+)(?:\[\w*\])?\s*(?::[^=]+)?=(?!=)")
_WORD = re.compile(r"\w+")

Code = dict[int, str]  # lines by their numbers


class Function(NamedTuple):
    """A function at one revision."""

    path: str
    name: str
    number: int = 0  # among the file's namesakes


class Edit(NamedTuple):
    """How a function's code differs."""

    added: Code
    deleted: Code
    lines: list[int]  # in the newer revision: those added, or else where some were deleted


class SourceFile:
    """A file's functions at one revision."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._lines = to_text(content).replace("\r", "").split("\n")
        self.spans: dict[Function, range] = {}
        namesakes: Counter[str] = Counter()
        for span in outline_of(path, content, as_compiled=True).functions:
            self.spans[Function(path, span.name, namesakes[span.name])] = span.lines
            namesakes[span.name] += 1

    @cached_property
    def _holders(self) -> dict[int, Function]:
        widest_first = sorted(self.spans, key=lambda function: -len(self.spans[function]))
        return {line: function for function in widest_first for line in self.spans[function]}

    def at(self, line: int | None) -> Function:
        """The innermost function that holds a line."""
        return self._holders.get(line or 0, Function(self.path, TOP_LEVEL))

    def text(self, line: int) -> str:
        """A line, or "" beyond the end."""
        return "".join(self._lines[line - 1 : line])

    def code(self) -> dict[Function, Code]:
        """Each function's own lines, without those of the functions inside it."""
        code: dict[Function, Code] = {Function(self.path, TOP_LEVEL): {}}
        for number, text in enumerate(self._lines, 1):
            code.setdefault(self.at(number), {})[number] = text
        return code


class Edits:
    """What happened to each function between two revisions.

    Attributes
    ----------
    moved
        The present name of each earlier function of the changed files that still exists.
    edited, new, removed
        The functions whose code differs, with the new ones; the new ones; those that are gone.
    """

    def __init__(self, objects: Objects, old: str, new: str) -> None:
        self._objects = objects
        self._files: dict[tuple[str, str], SourceFile] = {}
        self._old, self._new = old, new
        changed = list(_changed_paths(objects, old, new))
        self._changed = {path for pair in changed for path in pair}
        self._renamed = {was: path for was, path in changed if was and path}
        before = self._code(old, [was for was, _ in changed])
        after = self._code(new, [path for _, path in changed])

        self.added_files = {path for was, path in changed if not was}
        self.left_out: set[str] = set()
        self.moved = self._paired(before, after)
        self.removed = before.keys() - self.moved.keys()
        self.new = after.keys() - self.moved.values()
        self.edited = {one: Edit(after[one], {}, list(after[one])) for one in self.new}
        for was, function in self.moved.items():
            if edit := _edit(function, after[function], was, before[was]):
                self.edited[function] = edit
        self._add_users_of_constants(after)

    def leave_out(self, paths: Iterable[str]) -> None:
        """Take new files for no part of the change, since the older revision ran with them too."""
        self.left_out.update(paths)
        self.new = {one for one in self.new if one.path not in self.left_out}
        self.edited = {one: e for one, e in self.edited.items() if one.path not in self.left_out}

    def file(self, commit: str, path: str) -> SourceFile:
        """A file at one of the two revisions."""
        key = (commit if path in self._changed else self._new, path)
        if key not in self._files:
            try:
                content = self._objects.run("cat-file", "blob", ":".join(key))
            except GitFailed:  # a submodule, or what a partial clone lacks
                content = b""
            self._files[key] = SourceFile(path, content[:MAX_SOURCE_BYTES])
        return self._files[key]

    def _code(self, commit: str, paths: list[str]) -> dict[Function, Code]:
        files = [self.file(commit, path) for path in paths if path and can_outline(path)]
        return {function: code for file in files for function, code in file.code().items()}

    def _paired(
        self, before: dict[Function, Code], after: dict[Function, Code]
    ) -> dict[Function, Function]:
        counts = [Counter(function[:2] for function in side) for side in (before, after)]
        pairs = {}
        for was in before:
            same = was._replace(path=self._renamed.get(was.path, was.path))
            if counts[0][was[:2]] == counts[1][same[:2]] and same in after:
                pairs[was] = same
        taken = set(pairs.values())
        gone = {one: _words(code) for one, code in before.items() if one not in pairs}
        come = {one: _words(code) for one, code in after.items() if one not in taken}
        for _, was, function in sorted(_likenesses(gone, come), reverse=True):
            if was not in pairs and function not in taken:
                pairs[was] = function
                taken.add(function)
        return pairs

    def _add_users_of_constants(self, after: dict[Function, Code]) -> None:
        for top, edit in list(self.edited.items()):
            if top.name != TOP_LEVEL or top in self.new:
                continue
            defined = {line: _name_defined(after[top], line) for line in edit.lines}
            for function, code in after.items():
                if function.path == top.path and function not in self.edited:
                    words = _words(code)
                    if lines := [line for line, name in defined.items() if name in words]:
                        added = {line: edit.added[line] for line in lines if line in edit.added}
                        self.edited[function] = Edit(added, {}, lines)


def _changed_paths(objects: Objects, old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each changed file's path on both sides; "" where it is absent."""
    diff = objects.run(
        "diff-tree", "-r", "-z", "--name-status", "-M", f"-l{RENAME_LIMIT}", old, new
    )
    fields = map(decode, diff.split(b"\0")[:-1])
    for status in fields:
        was = next(fields)
        path = next(fields) if status.startswith("R") else was
        yield "" if status == "A" else was, "" if status == "D" else path


def _words(code: Code) -> Counter[str]:
    return Counter(_WORD.findall("\n".join(code.values())))


def last_name(name: str) -> str:
    """A function's name without its class or namespace."""
    return re.split(r"::|\.", name)[-1]


def _likenesses(
    gone: dict[Function, Counter[str]], come: dict[Function, Counter[str]]
) -> Iterator[tuple[float, Function, Function]]:
    are_few = len(gone) * len(come) <= _MOST_PAIRS
    by_name: dict[str, list[Function]] = {}
    for function in come:
        by_name.setdefault(last_name(function.name), []).append(function)
    for was, words in gone.items():
        namesakes = by_name.get(last_name(was.name), [])
        for function in come if are_few else namesakes:
            if TOP_LEVEL in (was.name, function.name):
                continue
            size = words.total() + come[function].total()
            likeness = 2 * (words & come[function]).total() / max(size, 1)
            likeness += _ALIKE / 2 * (function in namesakes)
            if likeness >= _ALIKE:
                yield likeness, was, function


def _edit(function: Function, code: Code, was: Function, earlier: Code) -> Edit | None:
    """None if only the name, the comments or the layout differ."""
    old_name = re.compile(rf"\b{re.escape(last_name(was.name))}\b")
    old, new = (textwrap.dedent("\n".join(side.values())) for side in (earlier, code))
    old = old_name.sub(lambda _: last_name(function.name), old)
    if old == new or cosmetic_kind(function.path, old.encode(), new.encode()) in _COSMETIC:
        return None
    # If the lines differ only in their indentation, then that is the edit.
    for plain in (lambda text: "".join(text.split()), str.rstrip):
        old_lines, new_lines = (
            {n: plain(t) for n, t in zip(side, text.split("\n"), strict=False) if _is_code(t)}
            for side, text in ((earlier, old), (code, new))
        )
        matcher = difflib.SequenceMatcher(None, [*old_lines.values()], [*new_lines.values()])
        hunks = [hunk for tag, *hunk in matcher.get_opcodes() if tag != "equal"]
        if hunks:
            old_numbers, numbers = list(old_lines), list(new_lines) or [1]
            deleted = {n: earlier[n] for start, end, _, _ in hunks for n in old_numbers[start:end]}
            added = {n: code[n] for _, _, start, end in hunks for n in numbers[start:end]}
            gaps = [numbers[min(start, len(numbers) - 1)] for _, _, start, _ in hunks]
            return Edit(added, deleted, list(added) or gaps)
    return None


def _is_code(line: str) -> bool:
    return not _NO_CODE.match(line)


def _name_defined(code: Code, line: int) -> str | None:
    """The constant or macro in whose definition a line stands."""
    while code.get(line, "").strip():
        if found := _DEFINITION.match(code[line][:200]):
            return found[1] or found[2]
        line -= 1
    return None
