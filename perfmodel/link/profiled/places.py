"""Where in a repository each frame of a profile is.

A frame with a file is placed by its path, and one without by its symbol. A path that agrees only in
its last name could be anybody's ``utils.py``, so the file must also define the frame's functions.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from cochange import History
from cochange.code.outlines import outlines
from cochange.code.spans import Outline, Span
from cochange.common.notes import note
from cochange.common.wording import listing
from perfmodel.link.profiled.symbols import Definition, Symbol, find_definitions, name_parts
from perfmodel.link.sources.paths import FileIndex
from perfmodel.profiles.frames import UNKNOWN, Frame
from perfmodel.profiles.profile import Profile

OUTSIDE = "(outside)"
AMBIGUOUS = "(ambiguous)"
NO_SYMBOL = "(unknown)"
UNPLACED = (OUTSIDE, AMBIGUOUS, NO_SYMBOL)

_SYSTEM_FILE = re.compile(
    r"/usr/(?:local/)?include/|/rustc/|<|node:"
    r"|.*[/\\](?:lib(?:64)?[/\\]python\d[\d.t]*|Python\d+[/\\]Lib)[/\\](?!(?:site|dist)-packages)"
)
_LIBRARY_FOLDER = re.compile(r".*[/\\](?:(?:site|dist)-packages|python\d[\d.t]*)[/\\]")
_NODE_PACKAGE = re.compile(r".*[/\\]node_modules[/\\](?:@[^/\\]+[/\\])?([^/\\]+)")
_NEVER_INLINED = (".go", ".js", ".mjs", ".cjs", ".ts")  # as their profilers name functions


class Place(NamedTuple):
    """Where a frame is."""

    path: str
    function: str
    origin: str = ""  # if it is not in the repository: its library or file, or the candidates
    line: int | None = None  # that ran
    first_line: int | None = None  # of the function
    last_line: int | None = None


def locate(profile: Profile, history: History | None) -> pd.DataFrame:
    """A row of `Place` for each frame. Without a History, files are taken as they were recorded."""
    if history is None:
        places = [_as_recorded(frame, has_lines=profile.has_lines) for frame in profile.frames]
    else:
        finder = _Finder(profile, history)
        places = [finder.place(frame) for frame in profile.frames]
        finder.note_problems()
    table = pd.DataFrame(places, columns=list(Place._fields))
    return table.astype(dict.fromkeys(["line", "first_line", "last_line"], "Int64"))


def with_short_paths(profile: Profile) -> Profile:
    """The profile with its files named from their library's folder, or from the one they share."""
    files = {frame.file: _LIBRARY_FOLDER.sub("", frame.file) for frame in profile.frames}
    own = [file for file in files.values() if file.startswith("/") and not _SYSTEM_FILE.match(file)]
    shared = posixpath.commonpath(map(posixpath.dirname, own)) + "/" if own else ""
    files |= {file: file.removeprefix(shared) for file in own}
    frames = tuple(frame._replace(file=files[frame.file]) for frame in profile.frames)
    return replace(profile, frames=frames)


def _as_recorded(frame: Frame, *, has_lines: bool, path: str = "") -> Place:
    path = path or frame.file or frame.module or NO_SYMBOL
    if has_lines:
        return Place(path, frame.function, line=frame.line)
    return Place(path, frame.function, first_line=frame.line)


class _Finder:
    def __init__(self, profile: Profile, history: History) -> None:
        self._history = history
        self._has_lines = profile.has_lines
        self._moved: set[str] = set()  # files whose functions are not at the recorded lines
        self._spans_by_name: dict[str, dict[str, list[Span]]] = {}

        frames_by_file: dict[str, list[Frame]] = defaultdict(list)
        for frame in profile.frames:
            if frame.file:
                frames_by_file[frame.file].append(frame)
        index = FileIndex(history)
        candidates = {file: _candidates(file, index, history.name) for file in frames_by_file}
        self._outlines: dict[str, Outline] = {}
        if history.has_contents:
            paths = set().union(*candidates.values())
            self._outlines = outlines(history, paths, as_compiled=True)
        self._paths = {
            file: self._confirmed(file, candidates[file], frames)
            for file, frames in frames_by_file.items()
        }

        self._symbols = {
            Symbol(frame.function, frame.module)
            for frame in profile.frames
            if self._needs_symbol(frame)
        }
        self._definitions: dict[Symbol, list[Definition]] = {}
        if history.has_contents:
            self._definitions = find_definitions(history, self._symbols)
        self._living = set(history.files.loc[history.files["alive"], "path"])

    def place(self, frame: Frame) -> Place:
        """Where one of the profile's frames is."""
        paths = self._paths.get(frame.file, [])
        if len(paths) > 1:
            paths = [path for path in paths if self._named(path, frame.function)] or paths
        if len(paths) == 1:
            return self._in_file(frame, paths[0])
        if self._needs_symbol(frame):
            found = self._definitions.get(Symbol(frame.function, frame.module), [])
            paths = list(dict.fromkeys(definition.path for definition in found))
            if len(paths) == 1 and paths[0] in self._living:
                longest = max((definition.span for definition in found), key=_length)
                return _within(Place(paths[0], frame.function), longest)
        if len(paths) > 1:
            return Place(AMBIGUOUS, frame.function, origin=listing(sorted(paths)))
        origin = frame.module or _LIBRARY_FOLDER.sub("", frame.file)
        if frame.function == UNKNOWN and not frame.file:
            return Place(NO_SYMBOL, frame.function, origin)
        return _as_recorded(frame, has_lines=self._has_lines, path=OUTSIDE)._replace(origin=origin)

    def note_problems(self) -> None:
        """Note what kept frames from being placed well."""
        if self._symbols and not self._history.has_contents:
            note(
                "A saved history holds no sources, so frames with only a symbol count as outside. "
                "Give the repository itself."
            )
        if self._moved:
            note(
                f"In {listing(sorted(self._moved))}, functions are not at the recorded lines, so "
                "the profile is of another revision. Give the one that ran, as REPO#REV."
            )

    def _needs_symbol(self, frame: Frame) -> bool:
        """Whether a frame has no file, or one that the build generated."""
        if frame.function == UNKNOWN or self._paths.get(frame.file):
            return False
        return not frame.file or (bool(frame.module) and not _SYSTEM_FILE.match(frame.file))

    def _confirmed(self, file: str, candidates: list[str], frames: list[Frame]) -> list[str]:
        """The candidates for a recorded file, less those that only share its name."""
        functions = {frame.function for frame in frames if _is_a_name(frame.function)}
        confirmed = []
        for path in candidates:
            shares_a_folder = _last_two(file) == _last_two(path) and "/" in path
            is_part_of_the_path = len(file) < len(path) and file.endswith(".py")
            path_is_proof = shares_a_folder and not is_part_of_the_path
            can_be_checked = functions and path in self._outlines
            if path_is_proof or not can_be_checked or self._holds(path, functions, frames):
                confirmed.append(path)
        return confirmed

    def _holds(self, path: str, functions: set[str], frames: list[Frame]) -> bool:
        defined = sum(bool(self._named(path, function)) for function in functions)
        if path.endswith(".py"):
            return 2 * defined >= len(functions)
        if path.endswith(_NEVER_INLINED):
            return bool(defined)
        # Compiled code is inlined, so a line may be recorded under its caller's symbol.
        last_line = max(frame.line or 0 for frame in frames)
        in_the_system = any(re.match(r"libc[-.]|ld-|\[", frame.module) for frame in frames)
        return bool(defined) or (last_line <= self._outlines[path].lines and not in_the_system)

    def _named(self, path: str, function: str) -> list[Span]:
        """The functions of a file whose last name is this one's."""
        if path not in self._spans_by_name:
            by_name = self._spans_by_name[path] = defaultdict(list)
            for span in self._outlines[path].functions if path in self._outlines else []:
                by_name[_last_name(span.name)].append(span)
        return self._spans_by_name[path].get(_last_name(function), [])

    def _in_file(self, frame: Frame, path: str) -> Place:
        place = _as_recorded(frame, has_lines=self._has_lines, path=path)
        if path not in self._outlines:
            return place
        named = self._named(path, frame.function) if _is_a_name(frame.function) else []
        around = [span for span in named if frame.line in span.lines]
        if around:
            return _within(place, min(around, key=_length))

        is_beyond_the_end = (frame.line or 0) > max(self._outlines[path].lines, 1)
        if is_beyond_the_end or (named and frame.line and path.endswith(".py")):
            self._moved.add(path)
            place = place._replace(line=None, first_line=None)
        named = [span for span in named if span.name == frame.function] or named
        return _within(place, named[0]) if len(named) == 1 else place


def _candidates(file: str, index: FileIndex, project: str) -> list[str]:
    package = _NODE_PACKAGE.match(file)  # any package may have a lib/index.js
    if _SYSTEM_FILE.match(file) or (package and package[1] != project):
        return []
    return index.ending_like(file) or index.by_last_folders(file)


def _within(place: Place, span: Span) -> Place:
    return place._replace(first_line=span.lines[0], last_line=span.lines[-1])


def _length(span: Span) -> int:
    return len(span.lines)


def _is_a_name(function: str) -> bool:
    """Not ``<module>``, ``<lambda>`` or the like, which no definition is called."""
    return function != UNKNOWN and not function.endswith(">") and not function.startswith("(")


def _last_name(function: str) -> str:
    parts = name_parts(function)
    return parts[-1] if parts else ""


def _last_two(path: str) -> list[str]:
    return re.split(r"[/\\]", path)[-2:]
