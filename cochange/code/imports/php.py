"""PHP's classes, by their full names, and ``require`` and ``include`` of a written path."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside
from cochange.code.imports.links import (
    LOOSE,
    PLAIN,
    TYPE_ONLY,
    Link,
    line_ends,
    line_of,
    numbered,
    string_or_line_ends,
)

_COMMENT_OR_STRING = re.compile(
    r"""(?://|#(?!\[))[^\n]*|/\*.*?(?:\*/|\Z)|\?>.*?(?:<\?|\Z)"""
    r"""|("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')"""
    r"""|<<<[ ]*['"]?(\w++).*?(?:\n[ \t]*+\2\b|\Z)""",
    re.DOTALL,
)
_NAMESPACE = re.compile(r"\bnamespace\s+([\w\\]+)\s*[;{]")
_CLASS = re.compile(r"(?<![:$>])\b(?:class|interface|trait|enum)\s+(?!extends\b|implements\b)(\w+)")
_FUNCTION = re.compile(r"\nfunction\s+&?(\w+)")
_USE = re.compile(r"\buse\s+(?:function\s+|const\s+)?([\w\\\s,{}]++);")
_USED = re.compile(r"(?:function\s+|const\s+)?([\w\\]+)(?:\s+as\s+(\w+))?")
_NAME = re.compile(
    r"(?<![\w$\\])(?<!->)(?<!::)(?<!function )(?<!const )(?<!case )[\\A-Za-z_][\w\\]*+"
)
_REQUIRE = re.compile(r"""\b(?:require|include)(?:_once)?\b[^;\n]*?['"]([^'"\n]+\.php)['"]""")


def _code(text: str) -> str:
    return _COMMENT_OR_STRING.sub(line_ends, text)


def _namespace(code: str) -> str:
    found = _NAMESPACE.search(code)
    return f"{found[1]}\\" if found else ""


def _declarations(index: Index) -> dict[str, list[str]]:
    """By full name, the files that declare a class or a function."""
    files = defaultdict(list)
    for path in sorted(index.paths):
        if path.endswith(".php"):
            code = _code(index.text(path))
            for name in {*_CLASS.findall(code), *_FUNCTION.findall(code)}:
                files[_namespace(code) + name].append(path)
    return dict(files)


def _uses(head: str) -> Iterator[tuple[int, str, str]]:
    r"""(line, short name, full name) for each part of ``use A\B as C`` and ``use A\{B, C}``."""
    for line, match in numbered(_USE, head):
        prefix, _, listed = match[1].rpartition("{")
        for name, alias in _USED.findall(listed):
            yield line, alias or name.rpartition("\\")[2], (prefix.strip() + name).lstrip("\\")


def links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The files that this one requires, and those whose classes and functions it names."""
    for line, match in numbered(_REQUIRE, _COMMENT_OR_STRING.sub(string_or_line_ends, text)):
        name = match[1].lstrip("/")
        near = index.exact(beside(path, name))
        yield Link(line, near or index.ending(name), PLAIN if near or "/" in name else LOOSE)

    code, declared = _code(text), index.derived(_declarations)
    first_class = _CLASS.search(code)  # inside one, "use" names a trait like any other class
    start = first_class.start() if first_class else len(code)
    body = _NAMESPACE.sub(line_ends, _USE.sub(line_ends, code[:start])) + code[start:]
    names = set(_NAME.findall(body))
    first_parts = {name.partition("\\")[0] for name in names}
    full_names = {"": ""}  # a leading backslash starts from the top
    for line, short, full in _uses(code[:start]):
        full_names[short] = full
        yield Link(line, declared.get(full, ()), PLAIN if short in first_parts else TYPE_ONLY)
    namespace = _namespace(code)
    for name in names:
        first, slash, rest = name.partition("\\")
        full = (full_names.get(first, namespace + first) + slash + rest).lstrip("\\")
        if full in declared:
            yield Link(line_of(name, body), declared[full])
