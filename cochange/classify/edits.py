"""Whether an edit is cosmetic: it changes only layout, comments or version numbers.

Both versions of a file are reduced, and then compared. `is_cosmetic` does that to the whole texts,
which is sure but slow. `may_be_cosmetic` looks at the changed lines alone, and rules most edits out
at once.
"""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

_DOUBLE = rb'"(?:[^"\\\n]++|\\.)*+"'
_SINGLE = rb"'(?:[^'\\\n]++|\\.)*+'"
_TRIPLE = rb'"""(?:[^"\\]++|\\.|"(?!""))*+"""' + rb"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
_RUST_RAW = rb'\br(?P<fence>#*)".*?"(?P=fence)'
_BLOCK = rb"/\*.*?\*/"
# A comment that a compiler or a shell obeys is code.
_SLASHES = rb"//(?!go:| ?\+build|/ *<reference)[^\n]*"
_HASH = rb"(?<![^\s])#(?!!)[^\n]*"
_DOCSTRING = rb"(?:(?<=:\n)|\A)(?:\s*+#[^\n]*+)*+\s*+[ru]?(?:" + _TRIPLE + rb")"


def _syntax(comment: bytes, string: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"(?P<string>%s)|%s" % (string, comment), re.DOTALL)


_C_COMMENT = _SLASHES + b"|" + _BLOCK
_QUOTED = _DOUBLE + b"|" + _SINGLE
_SYNTAXES = {
    "c cc cpp cxx h hh hpp hxx cu cuh inc inl m mm java kt kts scala groovy gradle cs swift dart"
    " php proto scss less zig": _syntax(_C_COMMENT, _TRIPLE + b"|" + _QUOTED),
    "js jsx mjs cjs ts tsx mts cts vue svelte go": _syntax(_C_COMMENT, _QUOTED + rb"|`[^`]*+`"),
    "rs": _syntax(_C_COMMENT, _RUST_RAW + rb'|"(?:[^"\\]++|\\.)*+"|\'(?:[^\'\\]|\\.)\''),
    "css": _syntax(_BLOCK, _QUOTED),
    "py pyi pyx pxd": _syntax(_DOCSTRING + rb"|#(?!!)[^\n]*", _TRIPLE + b"|" + _QUOTED),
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
    rb"""(?i)(?<![a-z_.-])_*(?:version|release)_*(?:["']?\s*[:=]?\s*["']?|>|: str = ")v?\d"""
)
_LAYOUT = b" \t\r\n\f'\",;\\"
_ALL_BRACKETS_ROUND = bytes.maketrans(b"[{]}", b"(())")
_COMMENT_MARK = re.compile(rb"^\s*(?:\*|--).*|(?://|#|/\*).*")
_LOOKS_LIKE_CODE = re.compile(rb"[;{}]\s*$|\w\(|\s[-+|]?=\s|^\s*(?:import|from \S+ import|use) ")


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


def _parts(text: bytes, suffix: str) -> _Parts:
    strings, comments = [], []

    def take_out(match: re.Match[bytes]) -> bytes:
        if match["string"] is None:
            comments.append(match[0])
            return b" "
        strings.append(match[0][1:-1] if suffix in _EITHER_QUOTE else match[0])
        return b"\0"

    code = _SYNTAX_OF[suffix].sub(take_out, text.replace(b"\r\n", b"\n"))
    return _Parts(code, strings, b"".join(comments).translate(None, _LAYOUT))


def _without_layout(code: bytes, suffix: str) -> bytes:
    code = _TRAILING_COMMA.sub(b"", code.replace(b"\\\n", b" "))
    if suffix in _OPTIONAL_SEMICOLON:
        code = _FINAL_SEMICOLON.sub(b"", code)
    return b"".join(code.split())


def version_change(removed: list[bytes], added: list[bytes]) -> str | None:
    """``release`` or ``dependencies`` if the lines differ in version numbers and nothing else."""
    if not added or len(removed) != len(added):
        return None
    for old, new in zip(removed, added, strict=True):
        if old == new or _VERSION.sub(b"", old) != _VERSION.sub(b"", new):
            return None
    if any(_NAMES_OUR_VERSION.search(line) for line in added):
        return "release"
    has_three_parts = all(re.search(rb"[\^~v=@\"']\d+\.\d+\.\d+(?![.\d])", line) for line in added)
    return "dependencies" if has_three_parts else None


def is_cosmetic(path: str, old: bytes, new: bytes) -> str | None:
    """``formatting``, ``comments`` or ``release`` if that is all that changed, and else None."""
    old_lines, new_lines = old.splitlines(), new.splitlines()
    if len(old_lines) == len(new_lines):
        changed = [pair for pair in zip(old_lines, new_lines, strict=True) if pair[0] != pair[1]]
        if changed and all(version_change([was], [now]) == "release" for was, now in changed):
            return "release"
    suffix = posixpath.splitext(path)[1].lower()
    if suffix not in _SYNTAX_OF:  # only white space at the ends of lines is sure to mean nothing
        return "formatting" if _filled_lines(old) == _filled_lines(new) else None
    before, after = _parts(old, suffix), _parts(new, suffix)
    if before.strings != after.strings:
        return None
    if _without_layout(before.code, suffix) != _without_layout(after.code, suffix):
        return None
    if suffix in _INDENTED and not _same_nesting(before.code, after.code):
        return None
    return "formatting" if before.comments == after.comments else "comments"


def may_be_cosmetic(path: str, removed: list[bytes], added: list[bytes]) -> bool:
    """Whether the changed lines leave it open. If not, `is_cosmetic` need not be asked."""
    if b"".join(removed).translate(None, _LAYOUT) == b"".join(added).translate(None, _LAYOUT):
        return True
    if posixpath.splitext(path)[1].lower() not in _SYNTAX_OF:
        return False
    old, new = ([_COMMENT_MARK.sub(b"", line) for line in lines] for lines in (removed, added))
    if b"".join(old).translate(None, _LAYOUT) == b"".join(new).translate(None, _LAYOUT):
        return True
    # What is left may be prose inside a docstring or a block comment.
    return not any(_LOOKS_LIKE_CODE.search(line) for line in set(old) ^ set(new))
