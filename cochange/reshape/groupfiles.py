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


def _two_columns(
    path: str | os.PathLike[str], first: set[str], second: set[str]
) -> tuple[list[tuple[str, str]], bool]:
    """The rows of two named columns, and whether a header said which is which."""
    lines = read_text(path, limit=_LIMIT).split("\n")
    text = "\n".join(
        "" if re.match(r'\s*"?(#|sep=.$|```)', line) else line.replace("\xa0", " ")
        for line in lines
    )
    header, rows = split_table(text, lambda keys: bool(first & set(keys) and second & set(keys)))
    if header:
        columns = [
            next(at for at, key in enumerate(header) if key in names) for names in (first, second)
        ]
        found = [(number, [cells[at] for at in columns]) for number, cells in rows]
    else:
        found = [
            (number, _split(line.strip()))
            for number, line in enumerate(text.split("\n"), 1)
            if line.strip(" ,;\t")
        ]
    for number, cells in found:
        if len(cells) != 2 or not all(cells):
            raise CochangeError(
                f"Line {number} of {os.fspath(path)} needs two values: {lines[number - 1].strip()[:80]!r}."
            )
    if not found:
        raise CochangeError(
            f"{os.fspath(path)} has no rows. Give it one line for each pattern or person."
        )
    return [(cells[0], cells[1]) for _, cells in found], bool(header)


def _split(line: str) -> list[str]:
    for separator in ("=>", "\t", ";", ",", ":", "=", r"\s"):
        cells = [
            cell.strip().strip('"')
            for cell in re.split(rf'{separator}(?=(?:[^"]*"[^"]*")*[^"]*$)', line[:2000])
        ]
        if len(cells := list(filter(None, cells))) == 2:
            return cells
    return [line]


def read_components(path: str | os.PathLike[str]) -> list[tuple[str, str]]:
    """(component, glob) in the file's order, from a CSV with those columns or lines like ``src/ops/ => ops``."""
    rows, headed = _two_columns(path, _COMPONENT, _GLOB)
    left, right = (sum(bool(re.search(r"[*/\\.]", row[at])) for row in rows) for at in (0, 1))
    if not headed and left >= right:
        rows = [(name, glob) for glob, name in rows]
    return [
        (name, re.sub(r"\\(?![ #!\[\]?])", "/", glob)) for name, glob in rows
    ]  # a Windows path, but no escape


def read_teams(path: str | os.PathLike[str]) -> dict[str, str]:
    """Author → team, from a CSV with those two columns. A team keeps the letter case of its first row."""
    teams: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for author, typed in _two_columns(path, _AUTHOR, _TEAM)[0]:
        team = spellings.setdefault(typed.casefold(), typed)
        if teams.setdefault(author, team) != team:
            raise CochangeError(
                f"{os.fspath(path)} puts {author} in both {teams[author]} and {team}. Keep one."
            )
    return teams
