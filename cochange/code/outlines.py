"""The functions in a source file, and the lines that each spans."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import lizard

from cochange.code.braces import brace_functions
from cochange.code.languages import C_FAMILY
from cochange.code.templates import template_functions
from cochange.git.snapshot import read_files
from cochange.history import History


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
    return {path: outline_of(path, content) for path, content in files if content is not None}


def outline_of(path: str, content: bytes) -> Outline:
    """A file's outline. Names are qualified, as in ``Grid::sweep`` and ``Encoder.step``."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r", "")
    lines = text.count("\n")
    if text and not text.endswith("\n"):
        lines += 1
    if path.endswith(".src"):
        return Outline(lines, [Span(*function) for function in template_functions(text)])
    if path.lower().endswith(C_FAMILY):
        return Outline(lines, [Span(*function) for function in brace_functions(text)])
    if path.endswith(".py") and (module := _parsed_python(text)):
        return Outline(lines, list(_python_functions(module.body)))

    suffix = path.rpartition(".")[2].replace("pyx", "py")
    parsed = lizard.analyze_file.analyze_source_code(f"file.{suffix}", text)
    functions = [
        Span(function.name, range(function.start_line, function.end_line + 1))
        for function in parsed.function_list
    ]
    return Outline(lines, functions)


def _parsed_python(text: str) -> ast.Module | None:
    """None for what this version of Python cannot parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _python_functions(statements: Iterable[ast.AST], scope: str = "") -> Iterator[Span]:
    """A function starts at its first decorator, as it does for a profiler."""
    for node in statements:
        inner_scope = scope
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            inner_scope = f"{scope}{node.name}."
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(part.lineno for part in (node, *node.decorator_list))
            yield Span(scope + node.name, range(first, (node.end_lineno or first) + 1))
        if not isinstance(node, ast.expr):
            yield from _python_functions(ast.iter_child_nodes(node), inner_scope)
