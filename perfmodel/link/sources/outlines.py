"""The functions in a source file, and the lines that each spans."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

import lizard

from cochange import History, read_files

_LANGUAGE_OF = {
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
        return min(
            (span for span in self.functions if line in span.lines),
            key=lambda s: len(s.lines),
            default=None,
        )

    def named(self, name: str, line: int | None = None) -> list[Span]:
        """The function of this name, or each method of the class of this name. A line picks among overloads."""
        wanted = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        spans = [span for span in self.functions if wanted.search(span.name)]
        return [span for span in spans if line in span.lines] or spans


def outlines(history: History, paths: Iterable[str]) -> dict[str, Outline]:
    """The outline of each of the files that can be read."""
    found = {}
    for path, content in read_files(history, set(paths).__contains__):
        if content is not None:
            suffix = "." + path.removesuffix(".src").rpartition(".")[2]
            text = content.decode(errors="replace").replace("\r", "")
            parsed = lizard.analyze_file.analyze_source_code(
                f"file{_LANGUAGE_OF.get(suffix, suffix)}", text
            )
            spans = [
                Span(one.name, range(one.start_line, one.end_line + 1))
                for one in parsed.function_list
            ]
            found[path] = Outline(text.count("\n") + (text[-1:] not in ("", "\n")), spans)
    return found
