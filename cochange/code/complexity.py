"""A file's complexity: one more than the branches outside its comments, strings and own tests.

It parses nothing, so it can run on every file that mining reads.
"""

from __future__ import annotations

import functools
import os
from typing import NamedTuple

import numpy as np

from cochange.code.languages import C_FAMILY
from cochange.code.rust_tests import without_tests
from cochange.common.compiling import compiled, loop


class _Syntax(NamedTuple):
    endings: str
    branches: str  # words; &&, || and " ? " are branches in every language
    comments: str  # what opens a comment of one line; /* … */ goes with //
    long_quotes: str = ""  # those whose string may hold line ends
    raw_quotes: str = ""  # those in whose string a backslash escapes nothing


_IN_BRACES = "if ifdef ifndef elif elseif for foreach while case catch"
_SYNTAXES = {
    "c": _Syntax(
        " ".join(C_FAMILY) + " .ipp .tcc .m .java .cs .kt .kts .scala .swift .dart .groovy .zig",
        _IN_BRACES,
        "//",
    ),
    "rust": _Syntax(".rs", "if for while match", "//", '"'),
    "go": _Syntax(".go", _IN_BRACES, "//", "`", "`"),
    "javascript": _Syntax(".js .jsx .mjs .cjs .ts .tsx .mts .cts", _IN_BRACES, "//", "`"),
    "php": _Syntax(".php", _IN_BRACES, "// #"),
    "python": _Syntax(".py .pyi .pyx .pxd .pxi .gd", "if elif for while except and or", "#"),
    "script": _Syntax(
        ".rb .pl .pm .sh .bash .r .jl .ex .exs",
        "if elif elsif elseif unless for foreach while until when rescue catch",
        "#",
    ),
    "lua": _Syntax(".lua", "if elseif for while until and or", "--"),
    "fortran": _Syntax(".f90 .f95 .f03 .f08", "if elseif do case and or", "!"),
}
_BY_ENDING = {end: name for name, syntax in _SYNTAXES.items() for end in syntax.endings.split()}
_END = int.from_bytes(b"end")
_LINE_END, _SPACE, _BACKSLASH, _SLASH, _STAR, _DOUBLE, _SINGLE = b"\n \\/*\"'"
_AND, _OR, _QUESTION = b"&|?"
_RAW, _OPEN, _CLOSE = b"R()"
_LONGEST_DELIMITER = 16
_LOWER_CASE = 32
_IS_IN_WORDS = np.array([chr(byte).isalnum() or byte == ord("_") for byte in range(256)])


def syntax_of(path: str) -> str:
    """The name of the file's family of languages, or "" if it is unknown."""
    name = path.lower().removesuffix(".in").removesuffix(".src")  # a template is like its product
    return _BY_ENDING.get(os.path.splitext(name)[1], "")


def complexity_of(content: bytes, syntax: str) -> int:
    """The complexity of a text in a syntax that `syntax_of` named."""
    if syntax == "rust":
        content = without_tests(content)
    text = np.frombuffer(content + b"\n\n\n", "uint8")  # so that a look ahead stays inside
    return 1 + int(_branches(text, *_tables(syntax)))


@functools.cache
def _tables(name: str) -> tuple[np.ndarray, ...]:
    """Its words, comment marks and quotes, as the numbers that their bytes spell."""
    return tuple(
        np.array([int.from_bytes(word.encode()) for word in words.split()], "int64")
        for words in _SYNTAXES[name][1:]
    )


@loop
def _holds(numbers: np.ndarray, wanted: int) -> bool:
    for number in numbers:  # noqa: SIM110
        if number == wanted:
            return True
    return False


@loop
def _after_string(text: np.ndarray, start: int, is_long: bool, is_raw: bool) -> int:
    """Where a string ends. A quote that nothing closes, such as a lifetime's, opens none."""
    quote = text[start]
    width = 3 if text[start + 1] == quote and text[start + 2] == quote else 1
    at = start + width
    while at < len(text) - 2 and (is_long or width > 1 or text[at] != _LINE_END):
        if text[at] == quote and text[at + width // 2] == quote and text[at + width - 1] == quote:
            return at + width
        at += 2 if text[at] == _BACKSLASH and not is_raw else 1
    return start + 1


@loop
def _after_raw_string(text: np.ndarray, quote: int) -> int:
    """Where C++'s ``R"delimiter(…)delimiter"`` ends, or ``quote`` if none starts there."""
    size = 0
    while text[quote + 1 + size] != _OPEN:
        if text[quote + 1 + size] <= _SPACE or size == _LONGEST_DELIMITER:
            return quote
        size += 1
    for at in range(quote + 2 + size, len(text) - size - 1):
        if text[at] == _CLOSE and text[at + 1 + size] == _DOUBLE:
            same = 0
            while same < size and text[at + 1 + same] == text[quote + 1 + same]:
                same += 1
            if same == size:
                return at + size + 2
    return quote


@compiled
def _branches(
    text: np.ndarray, words: np.ndarray, comments: np.ndarray, quotes: np.ndarray, raw: np.ndarray
) -> int:
    has_blocks = _holds(comments, _SLASH << 8 | _SLASH)
    count = at = last_word = 0
    while at < len(text) - 3:
        this, following = np.int64(text[at]), np.int64(text[at + 1])
        if this <= _SPACE:
            last_word = 0 if this == _LINE_END else last_word
            at += 1
        elif _IS_IN_WORDS[this]:
            word = 0
            while _IS_IN_WORDS[text[at]]:  # only its last eight letters stay
                word = word << 8 | text[at] | _LOWER_CASE
                at += 1
            count += _holds(words, word) and last_word != _END  # Fortran's "end if"
            last_word = word
            if word == _RAW | _LOWER_CASE and text[at - 1] == _RAW and text[at] == _DOUBLE:
                at = _after_raw_string(text, at) if has_blocks else at
        elif this == _DOUBLE or this == _SINGLE or _holds(quotes, this):  # noqa: SIM109
            at = _after_string(text, at, _holds(quotes, this), _holds(raw, this))
        elif _holds(comments, this) or _holds(comments, this << 8 | following):
            while text[at] != _LINE_END:
                at += 1
        elif has_blocks and this == _SLASH and following == _STAR:
            at += 4
            while at < len(text) and not (text[at - 2] == _STAR and text[at - 1] == _SLASH):
                at += 1
        else:
            count += this == following and (this == _AND or this == _OR)  # noqa: SIM109
            count += this == _QUESTION and following <= _SPACE and text[at - 1] == _SPACE
            at += 1
    return count
