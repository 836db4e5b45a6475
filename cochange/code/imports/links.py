"""What a language's reader gives: each place where a file names another."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

PLAIN = "plain"
DEFERRED = "deferred"  # inside a function, or loaded on demand
TYPE_ONLY = "type"  # only a type checker follows it
LOOSE = "loose"  # it may explain why two files change together, but proves no dependency
FIRM_KINDS = (PLAIN, DEFERRED, TYPE_ONLY)


class Link(NamedTuple):
    """An import, or the first use of a name where the language needs no import."""

    line: int
    files: Sequence[str]  # it means one of these, or none of the repository's
    kind: str = PLAIN


def numbered(
    pattern: re.Pattern[str], text: str, *, first: int = 1
) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match with its line. A line end that starts the match belongs to the line before."""
    line, counted_to = first, 0
    for match in pattern.finditer(text):
        line += text.count("\n", counted_to, match.start() + 1)
        counted_to = match.start() + 1
        yield line, match


def line_of(name: str, text: str) -> int:
    """The first line that holds a name of the text as a whole word."""
    at = text.find(name)
    while at > 0 and re.search(r"\w", text[at - 1] + text[at + len(name) : at + len(name) + 1]):
        at = text.find(name, at + 1)
    return text.count("\n", 0, max(at, 0)) + 1


def line_ends(match: re.Match[str]) -> str:
    """What stands in for removed text, so that lines keep their numbers."""
    return "\n" * match[0].count("\n") or " "


def string_or_line_ends(match: re.Match[str]) -> str:
    """The same for a pattern of comments and strings whose first group is a string to keep."""
    return match[1] or line_ends(match)
