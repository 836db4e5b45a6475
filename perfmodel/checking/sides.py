"""One revision's profile, with each frame placed in a function that both revisions know it by."""

from __future__ import annotations

import pstats
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import NamedTuple

import cochange as cc
from cochange.common.notes import collected, pass_on
from cochange.git.repository import borrow
from perfmodel.checking.edits import TOP_LEVEL, Edits, Function, last_name
from perfmodel.checking.revisions import Change
from perfmodel.link.profiled.places import UNPLACED, locate
from perfmodel.profiles.profile import Profile

_LOCAL_FOLDERS = re.compile(r".*[/\\](?:\w+-packages|python\d[\d.t]*|clone)[/\\]|.*[/\\]")
_LIBRARY = re.compile(r"[/\\](?:\w+-packages|python\d[\d.t]*|node_modules)[/\\]")


class Count(NamedTuple):
    """How often a function was called."""

    calls: int = 0
    from_outside: int = 0  # not by way of itself


class Calls:
    """The counts in cProfile's files."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._counts: dict[tuple[str, int, str], list[tuple[PurePath, Count]]] = defaultdict(list)
        stats = pstats.Stats(*map(str, files)).stats  # type: ignore[attr-defined]
        for (file, line, name), (from_outside, calls, *_) in stats.items():
            path = PurePath(file)
            self._counts[path.name, line, name].append((path, Count(calls, from_outside)))

    def of(self, function: Function, first_line: int) -> Count:
        """Of the namesakes at that line, the one whose path ends most like the function's."""
        path = PurePath(function.path)

        def shared_folders(entry: tuple[PurePath, Count]) -> int:
            ends = zip(entry[0].parts[::-1], path.parts[::-1], strict=False)
            return sum(one == other for one, other in ends)

        found = self._counts.get((path.name, first_line, last_name(function.name)), [])
        return max(found, key=shared_folders)[1] if found else Count()


class Recorded(NamedTuple):
    """What a profiler gave for one revision."""

    profile: Profile
    calls: Calls | None = None


@dataclass(frozen=True)
class Side:
    """A profile in its revision. Functions have the names that they have in the newer one."""

    profile: Profile
    functions: list[Function | None]  # of each frame; None outside the repository
    lines: list[tuple[int, str] | None]  # likewise: the number and text of the line that ran
    calls: dict[Function, Count]  # of the Python functions, if they were counted
    spans: dict[Function, range]
    product: set[str]  # the files that are no tests, documents or the like

    def renamed_profile(self) -> Profile:
        """The profile, with the repository's paths and names, and no folder of this machine."""
        frames = [
            frame._replace(function=known.name, file=known.path)
            if known
            else frame._replace(file=_LOCAL_FOLDERS.sub("", frame.file))
            for frame, known in zip(self.profile.frames, self.functions, strict=True)
        ]
        return replace(self.profile, frames=tuple(frames))


def sides_of(change: Change, edits: Edits, before: Recorded, after: Recorded) -> tuple[Side, Side]:
    """Both profiles, placed."""
    commits = change.old, change.new
    placed = [_placed(change, edits, change.old, before.profile)]
    unplaced = {
        "/" + frame.file.replace("\\", "/")
        for frame, function in zip(before.profile.frames, placed[0][0], strict=True)
        if function is None and not _LIBRARY.search(frame.file)
    }
    edits.leave_out(
        path for path in edits.added_files if any(file.endswith(f"/{path}") for file in unplaced)
    )
    placed.append(_placed(change, edits, change.new, after.profile))
    paths = {function.path for functions, _, _ in placed for function in functions if function}
    paths |= {function.path for function in edits.edited}
    paths |= {was.path for was, function in edits.moved.items() if function.path in paths}

    def side(at: int, recorded: Recorded, names: dict[Function, Function]) -> Side:
        functions, lines, product = placed[at]
        spans: dict[Function, range] = {}
        for path in paths:
            spans |= edits.file(commits[at], path).spans
        calls = {}
        if recorded.calls is not None:
            calls = {
                names.get(function, function): recorded.calls.of(function, span.start)
                for function, span in spans.items()
                if function.path.endswith(".py")
            }
        functions = [one and names.get(one, one) for one in functions]
        for function in functions:
            if function in calls and not calls[function].calls:
                del calls[function]  # it ran where calls are not counted: in a thread, or a fork
        spans = {names.get(function, function): span for function, span in spans.items()}
        return Side(recorded.profile, functions, lines, calls, spans, product)

    return side(0, before, edits.moved), side(1, after, {})


def _placed(
    change: Change, edits: Edits, commit: str, profile: Profile
) -> tuple[list[Function | None], list[tuple[int, str] | None], set[str]]:
    """Each frame's function and line, and the product's files."""
    with borrow(change.repository) as view:
        # Placing needs only the files, so the commit's past is cut off and not mined.
        (view.folder / "shallow").write_text(commit + "\n")
        if change.uncommitted is not None:
            change.uncommitted.lend_to(view.folder)
        with collected():
            history = cc.mine(view.folder, rev=commit, lines=False, checked_in=False, cache=False)
            files = cc.files(history)
        with collected() as notes:
            places = locate(profile, history)
    pass_on(one for one in notes if not one.is_repeat)

    functions: list[Function | None] = []
    lines: list[tuple[int, str] | None] = []
    for place in places.to_dict("records"):
        path, name, line, first_line = map(
            place.__getitem__, ["path", "function", "line", "first_line"]
        )
        has_line = line and path not in UNPLACED
        lines.append((line, edits.file(commit, path).text(line)) if has_line else None)
        if path in UNPLACED or path in edits.left_out:
            functions.append(None)
        elif place["last_line"] is not None:
            functions.append(edits.file(commit, path).at(first_line))
        elif name.endswith(">") and name != TOP_LEVEL:  # a lambda or a comprehension
            functions.append(edits.file(commit, path).at(line or first_line))
        else:  # in Python, the body of a module or a class
            functions.append(Function(path, TOP_LEVEL if path.endswith(".py") else name))
    return functions, lines, set(files.loc[files["role"] == "code", "path"])
