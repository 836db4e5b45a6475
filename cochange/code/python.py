"""The functions in Python source, by Python's own parser."""

from __future__ import annotations

import ast
import warnings
from dataclasses import dataclass

from cochange.code.spans import Found, Span

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BRANCHES = {
    *(ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While),
    *(ast.ExceptHandler, ast.match_case),
}
_LEAVES = {ast.Name, ast.Constant, ast.Load, ast.Store}


@dataclass
class _Function:
    name: str
    lines: range
    own_lines: set[int]  # without docstrings and inner functions
    branches: int = 0


def python_functions(text: str) -> Found | None:
    """None for what this version of Python cannot parse."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes in the parsed file
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    stripped = (line.lstrip() for line in text.split("\n"))
    code = {number for number, line in enumerate(stripped, 1) if line and line[0] != "#"}
    spans = [
        Span(found.name, found.lines, len(found.own_lines & code), 1 + found.branches)
        for found in _walk(module)
    ]
    return sorted(spans, key=lambda span: span.lines.start), True


def _walk(module: ast.Module) -> list[_Function]:
    """Every function. The walk has a stack of its own, since generated code nests deeply."""
    functions = []
    scopes: list[tuple[ast.AST, str, _Function]] = [(module, "", _Function("", range(0), set()))]
    while scopes:
        scope, prefix, function = scopes.pop()
        nodes = _children(scope)
        while nodes:
            node = nodes.pop()
            if isinstance(node, _FUNCTIONS):
                lines = _lines_of(node)
                inner = _Function(prefix + node.name, lines, set(lines))
                function.own_lines.difference_update(lines)
                functions.append(inner)
                scopes.append((node, f"{inner.name}.", inner))
            elif isinstance(node, ast.ClassDef):
                scopes.append((node, f"{prefix}{node.name}.", function))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                if isinstance(node.value.value, str) and node.lineno > function.lines.start:
                    function.own_lines.difference_update(_lines_of(node))
            else:
                function.branches += _branches(node)
                nodes += _children(node)
    return functions


def _children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but for the leaves, which are most of a tree."""
    children = []
    for value in vars(node).values():
        if type(value) is list:
            children += [part for part in value if isinstance(part, ast.AST)]
        elif type(value) not in _LEAVES and isinstance(value, ast.AST):
            children.append(value)
    return children


def _lines_of(node: ast.stmt) -> range:
    """A function starts at its first decorator, as it does for a profiler."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _branches(node: ast.AST) -> int:
    """Counted as lizard counts them, so that all languages compare."""
    if isinstance(node, ast.BoolOp):
        return len(node.values) - 1
    if isinstance(node, ast.comprehension):
        return 1 + len(node.ifs)
    if isinstance(node, ast.Try):
        return bool(node.finalbody)
    return type(node) in _BRANCHES
