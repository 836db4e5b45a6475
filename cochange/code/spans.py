"""What every way of finding functions gives."""

from __future__ import annotations

import re
from typing import NamedTuple


class Span(NamedTuple):
    """A function. Its size and complexity leave out any other span inside it."""

    name: str  # with what it is defined in: Grid::sweep, Encoder.step
    lines: range
    code_lines: int  # those that are neither blank nor only a comment
    complexity: int  # cyclomatic: one more than its branches


class Outline(NamedTuple):
    """A file's length and its functions."""

    lines: int
    functions: list[Span]
    is_whole: bool  # false if the parser lost its way, so that functions may be missing

    def at(self, line: int) -> Span | None:
        """The innermost function that holds a line."""
        around = [span for span in self.functions if line in span.lines]
        return min(around, key=lambda span: len(span.lines), default=None)

    def named(self, name: str, line: int | None = None) -> list[Span]:
        """The function of this name, or each method of this class. A line picks among overloads."""
        whole_name = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        spans = [span for span in self.functions if whole_name.search(span.name)]
        around_the_line = [span for span in spans if line in span.lines]
        return around_the_line or spans


Found = tuple[list[Span], bool]
"""A text's functions, and whether all of it could be parsed."""
