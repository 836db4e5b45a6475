"""The two files in which users name their components and their teams."""

from __future__ import annotations

import os
import re

from cochange.common.errors import CochangeError
from cochange.common.textfiles import read_text, split_table

_LIMIT = 2**22
_COMPONENT = {"component", "components", "component_name", "module", "name", "group", "layer"}
_GLOB = {"glob", "globs", "pattern", "patterns", "path", "paths", "file", "files", "folder"}
_TEAM = {"team", "teams", "team_name", "group", "squad"}
_AUTHOR = {
    "author",
    "authors",
    "author_name",
    "name",
    "person",
    "member",
    "developer",
    "email",
    "e_mail",
}


_NOT_A_ROW = re.compile(r'\s*"?(#|sep=.$|```)')  # a comment, Excel's hint, a Markdown fence
_SEPARATORS = ("=>", "\t", ";", ",", ":", "=", r"\s")
_OUTSIDE_QUOTES = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
_LONGEST_LINE = 2000
_WINDOWS_SLASH = re.compile(r"\\(?![ #!\[\]?])")  # a backslash that escapes nothing


def _split(line: str) -> list[str]:
    """The two cells of a line, by the first separator that gives two."""
    for separator in _SEPARATORS:
        pieces = re.split(separator + _OUTSIDE_QUOTES, line[:_LONGEST_LINE])
        cells = [piece.strip().strip('"') for piece in pieces]
        filled = [cell for cell in cells if cell]
        if len(filled) == 2:
            return filled
    return [line]


def _two_columns(
    path: str | os.PathLike[str], first: set[str], second: set[str]
) -> tuple[list[tuple[str, str]], bool]:
    """The rows of two named columns, and whether a header said which is which."""
    typed = read_text(path, limit=_LIMIT).split("\n")
    lines = ["" if _NOT_A_ROW.match(line) else line.replace("\xa0", " ") for line in typed]

    def is_header(keys: list[str]) -> bool:
        return not first.isdisjoint(keys) and not second.isdisjoint(keys)

    header, rows = split_table("\n".join(lines), is_header)
    if header:
        left = next(at for at, key in enumerate(header) if key in first)
        right = next(at for at, key in enumerate(header) if key in second)
        found = [(number, [cells[left], cells[right]]) for number, cells in rows]
    else:
        filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" ,;\t")]
        found = [(number, _split(line.strip())) for number, line in filled]
    for number, cells in found:
        if len(cells) != 2 or not all(cells):
            shown = typed[number - 1].strip()[:80]
            raise CochangeError(f"Line {number} of {os.fspath(path)} needs two values: {shown!r}.")
    if not found:
        raise CochangeError(
            f"{os.fspath(path)} has no rows. Give it one line for each pattern or person."
        )
    return [(cells[0], cells[1]) for _, cells in found], bool(header)


def _looks_like_a_glob(cell: str) -> bool:
    return any(mark in cell for mark in "*/\\.")


def read_components(path: str | os.PathLike[str]) -> list[tuple[str, str]]:
    """(component, glob) in the file's order, from a CSV or from lines like ``src/ops/ => ops``."""
    rows, has_header = _two_columns(path, _COMPONENT, _GLOB)
    globs_on_the_left = sum(_looks_like_a_glob(left) for left, _ in rows)
    globs_on_the_right = sum(_looks_like_a_glob(right) for _, right in rows)
    if not has_header and globs_on_the_left >= globs_on_the_right:
        rows = [(name, glob) for glob, name in rows]
    return [(name, _WINDOWS_SLASH.sub("/", glob)) for name, glob in rows]


def read_teams(path: str | os.PathLike[str]) -> dict[str, str]:
    """Author → team, from a CSV with those columns. A team keeps the case of its first row."""
    teams: dict[str, str] = {}
    spellings: dict[str, str] = {}
    rows, _ = _two_columns(path, _AUTHOR, _TEAM)
    for author, typed in rows:
        team = spellings.setdefault(typed.casefold(), typed)
        if teams.setdefault(author, team) != team:
            raise CochangeError(
                f"{os.fspath(path)} puts {author} in both {teams[author]} and {team}. Keep one."
            )
    return teams
