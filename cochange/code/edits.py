"""Whether an edit is cosmetic: it changes only layout, comments or version numbers.

Both versions of a file are reduced, and then compared.
"""

from __future__ import annotations

import ast
import functools
import posixpath
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_DOUBLE = rb'"(?:[^"\\\n]++|\\.)*+"'
_SINGLE = rb"'(?:[^'\\\n]++|\\.)*+'"
_TRIPLE = rb'"""(?:[^"\\]++|\\.|"(?!""))*+"""' + rb"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
_RUST_RAW = rb'\br(?P<fence>#*)".*?"(?P=fence)'
_BLOCK = rb"/\*(?:[^*]++|\*(?!/))*+\*/"
# A comment that a compiler or a shell obeys is code.
_SLASHES = rb"//(?!go:| ?\+build|/ *<reference)[^\n]*"
_HASH = rb"(?<![^\s])#(?!!)[^\n]*"
_PYTHON_HASH = rb"#(?!!| *(?:cython|distutils) *:| *pythran export)[^\n]*"
_DOCSTRING = rb"(?:(?<=:\n)|\A)(?:\s*+%s)*+\s*+[ru]?(?:%s)" % (_PYTHON_HASH, _TRIPLE)


def _syntax(comment: bytes, string: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"(%s)|(%s)" % (string, comment), re.DOTALL)


_C_COMMENT = _SLASHES + b"|" + _BLOCK
_QUOTED = _DOUBLE + b"|" + _SINGLE
_SYNTAXES = {
    "c cc cpp cxx h hh hpp hxx cu cuh inc inl m mm java kt kts scala groovy gradle cs swift dart"
    " php proto scss less zig": _syntax(_C_COMMENT, _TRIPLE + b"|" + _QUOTED),
    "js jsx mjs cjs ts tsx mts cts vue svelte go": _syntax(_C_COMMENT, _QUOTED + rb"|`[^`]*+`"),
    "rs": _syntax(_C_COMMENT, _RUST_RAW + rb'|"(?:[^"\\]++|\\.)*+"|\'(?:[^\'\\]|\\.)\''),
    "css": _syntax(_BLOCK, _QUOTED),
    "py pyi pyx pxd": _syntax(_DOCSTRING + b"|" + _PYTHON_HASH, _TRIPLE + b"|" + _QUOTED),
    "rb sh bash zsh pl pm r jl ex exs cmake toml yml yaml": _syntax(_HASH, _QUOTED),
    "sql lua hs": _syntax(rb"--[^\n]*", _QUOTED),
    "json": _syntax(rb"(?!)", _DOUBLE),
}
_SYNTAX_OF = {
    f".{suffix}": syntax for suffixes, syntax in _SYNTAXES.items() for suffix in suffixes.split()
}
_INDENTED = {".py", ".pyi", ".pyx", ".pxd", ".yml", ".yaml", ".hs"}
_EITHER_QUOTE = {".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".css"}
_OPTIONAL_SEMICOLON = {".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue"}

_TRAILING_COMMA = re.compile(rb",(?=\s*[\]}])|,(?=[ \t\r]*\n\s*\))")
_FINAL_SEMICOLON = re.compile(rb";(?=[ \t\r]*(?:\n|\Z))")
_VERSION = re.compile(
    rb"\d+(?:\.\d+)+(?:[-+.]?(?:a|b|rc|dev|alpha|beta|pre|snapshot)[.\d]*)*", re.I
)
_NAMES_OUR_VERSION = re.compile(  # as in `version = "1.2"`, `<version>1.2` or `VERSION 1.2`
    rb"""(?i)(?<![a-z_.(-])_*(?:version|release)_*(?:["']?\s*[:=]?\s*["']?|>|: str = ")v?\d"""
)
_PINNED = re.compile(rb"[\^~v=@\"']\d+\.\d+\.\d+(?![.\d])")
_IMPORT = re.compile(  # a whole statement, also one whose brackets span lines
    rb"(?m)^[ \t]*(?:(?:pub )?use|import|using|require(?:_relative|_once)?|# *include|export \*)"
    rb"[ \t](?:[^\n({]|\([^)]*\)|\{[^}]*\})*\n"
)
_FROM_IMPORT = re.compile(rb"(?m)^[ \t]*from \S+ import (?:\([^)]*\)|.*)")
_LAYOUT = b" \t\r\n\f'\",;\\"
_ALL_BRACKETS_ROUND = bytes.maketrans(b"[{]}", b"(())")


def _indentation(code: bytes) -> list[int]:
    """How deeply each statement is nested, whatever the width of a level."""
    widths = [0]
    depths = []
    open_brackets = 0
    continued = False
    for line in code.translate(_ALL_BRACKETS_ROUND).expandtabs().splitlines():
        if line.strip() and open_brackets <= 0 and not continued:
            width = len(line) - len(line.lstrip())
            widths = [outer for outer in widths if outer < width] + [width]
            depths.append(len(widths))
        open_brackets += line.count(b"(") - line.count(b")")
        continued = line.endswith(b"\\")
    return depths


def _same_nesting(old: bytes, new: bytes) -> bool:
    return _filled_lines(old) == _filled_lines(new) or _indentation(old) == _indentation(new)


def _filled_lines(text: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.rstrip, text.splitlines())))


class _Parts(NamedTuple):
    """A text taken apart. ``code`` has a NUL for each string, and no comments."""

    code: bytes
    strings: list[bytes]
    comments: bytes  # without layout


def _plain(suffix: str) -> bytes:
    """A part of a line in which no string or comment can start."""
    opener = {".rs": b"r", ".sql": b"-", ".lua": b"-", ".hs": b"-"}.get(suffix, b"")
    return rb"""[^"'`/#\n%s]++""" % opener


@functools.cache
def _code_and_token(suffix: str) -> re.Pattern[bytes]:
    """Code up to a string, a comment or the end. A search would try for those at every byte."""
    token = _SYNTAX_OF[suffix].pattern
    return re.compile(rb"((?:%s\n?|.)*?)(?:%s|\Z)" % (_plain(suffix), token), re.DOTALL)


def _parts(text: bytes, suffix: str) -> _Parts:
    found = _code_and_token(suffix).findall(text.replace(b"\r\n", b"\n"))
    code, strings, *_, comments = zip(*found, strict=True)
    marks = [b"\0" if one[1] else b" " if one[-1] else b"" for one in found]
    inside = slice(1, -1) if suffix in _EITHER_QUOTE else slice(None)
    return _Parts(
        b"".join(map(bytes.__add__, code, marks)),
        [string[inside] for string in strings if string],
        b"".join(comments).translate(None, _LAYOUT),
    )


@functools.cache
def _block(suffix: str) -> re.Pattern[bytes]:
    """Text up to an empty line and an unindented word, outside of any string or comment."""
    plain, token = _plain(suffix), _SYNTAX_OF[suffix].pattern
    return re.compile(rb"(?:%s|\n(?!\n[A-Za-z@])|%s|[^\n])*\n{0,2}" % (plain, token), re.DOTALL)


def _without_common_blocks(old: bytes, new: bytes, suffix: str) -> tuple[bytes, bytes]:
    """Both texts without the blocks that they start and end with, which saves most of the work."""
    start = 0
    for block in _block(suffix).finditer(old):
        if not new.startswith(old[start : block.end() + 1], start) or block.end() == len(old):
            break
        start = block.end()

    def rests(text: bytes) -> Iterator[int]:
        return (len(text) - block.end() for block in _block(suffix).finditer(text, start))

    # Go on in the text that lags, until what is left of both is equal.
    old_ends, new_ends = rests(old), rests(new)
    old_rest, new_rest = next(old_ends), next(new_ends)
    while old_rest != new_rest or not new.endswith(old[len(old) - old_rest :]):
        if old_rest > new_rest:
            old_rest = next(old_ends)
        else:
            new_rest = next(new_ends)
    return old[start : len(old) - old_rest], new[start : len(new) - new_rest]


def _without_layout(code: bytes, suffix: str) -> bytes:
    code = _TRAILING_COMMA.sub(b"", code.replace(b"\\\n", b" "))
    if suffix in _OPTIONAL_SEMICOLON:
        code = _FINAL_SEMICOLON.sub(b"", code)
    return b"".join(code.split())


def _version_change(old: bytes, new: bytes) -> str | None:
    old_lines, new_lines = old.splitlines(), new.splitlines()
    if len(old_lines) != len(new_lines):
        return None
    changed = [pair for pair in zip(old_lines, new_lines, strict=True) if pair[0] != pair[1]]
    if not changed or any(_VERSION.sub(b"", was) != _VERSION.sub(b"", now) for was, now in changed):
        return None
    ours = [_NAMES_OUR_VERSION.search(now) for _, now in changed]
    if not all(own or _PINNED.search(now) for own, (_, now) in zip(ours, changed, strict=True)):
        return None
    return "release" if any(ours) else "dependencies"


def _letters(parts: _Parts) -> bytes:
    return (parts.code + b"".join(parts.strings)).translate(None, _LAYOUT + b"()\0uU")


def _same_python(old: bytes, new: bytes) -> bool:
    """Whether Python reads both alike, as it does after brackets are added or strings joined."""

    def meaning(text: bytes) -> str:
        tree = ast.parse(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant):
                node.kind = None
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""  # a docstring
        return ast.dump(tree)

    with warnings.catch_warnings(action="ignore"):
        try:
            return meaning(old) == meaning(new)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False


def _same_code(before: _Parts, after: _Parts, suffix: str) -> bool:
    return (
        before.strings == after.strings
        and _without_layout(before.code, suffix) == _without_layout(after.code, suffix)
        and (suffix not in _INDENTED or _same_nesting(before.code, after.code))
    )


def has_syntax(path: str) -> bool:
    """Whether the file's comments and strings can be told from its code."""
    return posixpath.splitext(path)[1].lower() in _SYNTAX_OF


def cosmetic_kind(path: str, old: bytes, new: bytes) -> str | None:
    """formatting, comments, release or dependencies if that is all that changed, and else None."""
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in _SYNTAX_OF:
        old, new = _without_common_blocks(old, new, suffix)
    if kind := _version_change(old, new):
        return kind
    if suffix not in _SYNTAX_OF:  # only white space at the ends of lines is sure to mean nothing
        return "formatting" if _filled_lines(old) == _filled_lines(new) else None
    before, after = _parts(old, suffix), _parts(new, suffix)
    if _same_code(before, after, suffix) or (
        suffix == ".py" and _letters(before) == _letters(after) and _same_python(old, new)
    ):
        return "formatting" if before.comments == after.comments else "comments"
    return None


def is_cosmetic(path: str, old: bytes, new: bytes) -> str | None:
    """The same, but a new version of a dependency is a real edit."""
    kind = cosmetic_kind(path, old, new)
    return None if kind == "dependencies" else kind


def _python_without_imports(text: bytes) -> bytes:
    """Without the top-level imports, and the ``try`` or ``if`` around them."""
    with warnings.catch_warnings(action="ignore"):
        try:
            statements = ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return text
    lines = text.splitlines(keepends=True)
    for statement in reversed(statements):
        first = statement.body[0] if isinstance(statement, ast.Try | ast.If) else statement
        if isinstance(first, ast.Import | ast.ImportFrom):
            del lines[statement.lineno - 1 : statement.end_lineno]
    return b"".join(lines)


def without_comments_and_imports(path: str, text: bytes) -> bytes:
    """The rest of a file's text. Nothing, if its language is unknown."""
    suffix = posixpath.splitext(path)[1].lower()
    if suffix not in _SYNTAX_OF:
        return b""
    found = _code_and_token(suffix).findall(text.replace(b"\r\n", b"\n"))
    code = b"".join(code + string for code, string, *_ in found)
    return _FROM_IMPORT.sub(b"", _IMPORT.sub(b"", code))


def edits_logic(path: str, old: bytes, new: bytes) -> bool:
    """Whether an edit changes more than imports, and more than is cosmetic."""
    is_python = path.endswith((".py", ".pyi"))
    strip = _python_without_imports if is_python else functools.partial(_IMPORT.sub, b"")
    return not is_cosmetic(path, strip(old), strip(new))
