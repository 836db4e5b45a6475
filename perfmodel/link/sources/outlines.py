"""The functions in a source file, and the lines that each spans."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

import lizard

from cochange import History, read_files

_PARSED_AS = {
    ".cu": ".cpp",
    ".cuh": ".cpp",
    ".hip": ".cpp",
    ".cl": ".c",
    ".hh": ".cpp",
    ".pyx": ".py",
}


class Span(NamedTuple):
    """A function, and its lines."""

    name: str
    lines: range


class Outline(NamedTuple):
    """A file's length and its functions."""

    lines: int
    functions: list[Span]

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


def outlines(history: History, paths: Iterable[str]) -> dict[str, Outline]:
    """The outline of each of the files that can be read."""
    files = read_files(history, set(paths).__contains__)
    return {path: _outline(path, content) for path, content in files if content is not None}


def _outline(path: str, content: bytes) -> Outline:
    suffix = "." + path.removesuffix(".src").rpartition(".")[2]  # loops.c.src is a template for C
    suffix = _PARSED_AS.get(suffix, suffix)
    text = content.decode(errors="replace").replace("\r", "")
    parsed = lizard.analyze_file.analyze_source_code(f"file{suffix}", text)
    functions = [
        Span(function.name, range(function.start_line, function.end_line + 1))
        for function in parsed.function_list
    ]
    lines = text.count("\n")
    if text and not text.endswith("\n"):
        lines += 1
    return Outline(lines, functions)
