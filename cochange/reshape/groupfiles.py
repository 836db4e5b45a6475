"""The two files in which users name their components and their teams.

Either is a table with a header, whose other columns are passed over, or lines of two values. A cell
may list several patterns or people. Whether it does is decided later, against the History, since a
path or a name can hold a comma or a space too.
"""

from __future__ import annotations

import os
import re
import unicodedata

from cochange.common.errors import CochangeError
from cochange.common.sources import locate
from cochange.common.textfiles import read_text, split_table

File = str | os.PathLike[str]
_LIMIT = 2**22
# The headings that a column may have. Where a table has several, the earlier one is taken.
_COMPONENT = (
    *("component", "components", "component_name", "subsystem", "module", "layer", "group"),
    *("area", "name"),
)
_GLOB = (
    *("glob", "globs", "pattern", "patterns", "path", "paths", "file", "files", "folder"),
    *("folders", "directory", "directories"),
)
_TEAM = ("team", "teams", "team_name", "squad", "group", "department", "name")
_ADDRESS = ("email", "e_mail", "email_address", "emails")
_AUTHOR = (
    *("author", "authors", "author_name", "person", "people", "member", "members", "developer"),
    *("full_name", "name", *_ADDRESS),
)

_NOT_A_ROW = re.compile(r'\s*"?(#|//|sep=.$|```)')  # a comment, Excel's hint, a Markdown fence
_TABLE_RULE = re.compile(r"\s*\|?( *:?-+:? *\|)+( *:?-+:? *)?$")
_OUTSIDE_QUOTES = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
# "C#" and "Team #2" hold no comment.
_COMMENT = re.compile(r"[ \t](?:#(?!\d)|// )" + _OUTSIDE_QUOTES + ".*")
_SEPARATORS = ("=>", "->", "\t", ": ", ";", ",", ":", "=", r"\s")
_LONGEST_LINE = 2000
_WINDOWS_SLASH = re.compile(r"\\(?![ #!\[\]?])")  # a backslash that escapes nothing


def composed(text: str) -> str:
    """The text with each accented letter as one character. macOS often saves two."""
    return unicodedata.normalize("NFC", text)


def _looks_like_a_glob(cell: str) -> bool:
    return any(mark in cell for mark in "*/\\.")


def _without_comment(line: str) -> str:
    if _NOT_A_ROW.match(line) or _TABLE_RULE.match(line[:_LONGEST_LINE]):
        return ""
    return _COMMENT.sub("", line) if len(line) <= _LONGEST_LINE else line


def _split(line: str) -> list[str]:
    """The two cells of a line: by the first separator that gives two, or a name and its globs."""
    splits = []
    for separator in _SEPARATORS:
        pieces = re.split(separator + _OUTSIDE_QUOTES, line[:_LONGEST_LINE])
        cells = [piece.strip().strip('"') for piece in pieces]
        filled = [cell for cell in cells if cell]
        if len(filled) == 2:
            return filled
        splits.append(filled)
    for name, *globs in filter(None, splits):
        if globs and not _looks_like_a_glob(name) and all(map(_looks_like_a_glob, globs)):
            return [name, ", ".join(globs)]
    return [line]


def _columns(header: list[str], first: tuple[str, ...], second: tuple[str, ...]) -> list[int]:
    """The positions of two different columns with these headings; none if there are no two."""
    for right in (key for key in second if key in header):
        for left in (key for key in first if key in header and key != right):
            return [header.index(left), header.index(right)]
    return []


def _rows(
    path: File, first: tuple[str, ...], second: tuple[str, ...]
) -> tuple[list[str], list[list[str]]]:
    """The header, if any, and the rows. A row is its two values, and then all of its cells."""
    typed = composed(read_text(locate(path).path, limit=_LIMIT)).replace("\xa0", " ").split("\n")
    lines = [_without_comment(line) for line in typed]
    header, table = split_table("\n".join(lines), lambda keys: bool(_columns(keys, first, second)))
    found = []
    if header:
        left, right = _columns(header, first, second)
        for number, cells in table:
            # A list in the last column spills over into further cells unless it is quoted.
            last = len(header) - 1
            cells = [*cells[:last], ", ".join(filter(None, cells[last:]))]
            found.append((number, [cells[left], cells[right]], cells))
    else:
        filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" ,;\t")]
        found = [(number, _split(line.strip()), []) for number, line in filled]
    for number, values, _ in found:
        if len(values) != 2 or not all(values):
            shown = typed[number - 1].strip()[:80]
            message = f"Line {number} of {os.fspath(path)} needs two values: {shown!r}."
            if not header:
                message += f" With further columns, add a header: {first[0]}, {second[0]}, …"
            raise CochangeError(message)
    if not found:
        raise CochangeError(
            f"{os.fspath(path)} has no rows. Give it one line for each pattern or person."
        )
    return header, [values + cells for _, values, cells in found]


def read_components(path: File) -> list[tuple[str, str]]:
    """(component, its cell of globs) in the file's order."""
    header, rows = _rows(path, _COMPONENT, _GLOB)
    globs_on_the_left = sum(_looks_like_a_glob(row[0]) for row in rows)
    globs_on_the_right = sum(_looks_like_a_glob(row[1]) for row in rows)
    name, globs = (1, 0) if not header and globs_on_the_left >= globs_on_the_right else (0, 1)
    return [(row[name], _WINDOWS_SLASH.sub("/", row[globs])) for row in rows]


def listed_globs(cell: str) -> list[str]:
    """The globs of a cell that lists several: ``a/, b/`` or ``a/ b/`` or ``*.{c,h}``."""
    globs = []
    for piece in re.findall(r"(?:\{[^{}]*\}|\\ |[^\s,;|])+", cell):
        braces = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", piece)
        if braces is None:
            globs.append(piece)
        else:
            globs += [braces[1] + choice.strip() + braces[3] for choice in braces[2].split(",")]
    return globs


def read_memberships(path: File, *, with_addresses: bool = False) -> list[tuple[str, str]]:
    """(author, team) for each row. A team keeps the letter case of its first row.

    ``with_addresses`` spells an author as ``Name <address>`` where the table has both columns.
    """
    memberships = []
    spellings: dict[str, str] = {}
    header, rows = _rows(path, _AUTHOR, _TEAM)
    address_columns = [header.index(key) for key in _ADDRESS if key in header]
    for author, typed, *cells in rows:
        address = cells[address_columns[0]] if with_addresses and address_columns else ""
        if address and address != author:
            author = f"{author} <{address}>"
        plain = unicodedata.normalize("NFKC", typed).casefold().rstrip(".")
        memberships.append((author, spellings.setdefault(plain, typed)))
    return memberships


def read_teams(path: File, *, with_addresses: bool = False) -> dict[str, str]:
    """Author → team, from `read_memberships`. Nobody may be in two."""
    teams: dict[str, str] = {}
    for author, team in read_memberships(path, with_addresses=with_addresses):
        if teams.setdefault(author, team) != team:
            raise CochangeError(
                f"{os.fspath(path)} puts {author} in both {teams[author]} and {team}. Keep one."
            )
    return teams
