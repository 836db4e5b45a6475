"""How alike the two sides of a hunk are, as far as its own text can tell.

A hunk does not show whether it lies in a string or a comment, so these are hints. They settle that
most edits are real, mostly within a few bytes, and leave the rest to `cochange.code.edits`.
"""

from __future__ import annotations

import numpy as np

from cochange.common.compiling import loop
from cochange.mining.lines.tokens import CODE, COMMENTS, LAYOUT, PROSE

_NEWLINE, _SPACE, _PLUS, _MINUS, _BACKSLASH, _HASH, _SLASH, _STAR = b"\n +-\\#/*"
_DOT, _EQUALS, _OPEN, _BACKTICK, _PROMPT = b".=(`>"
_END = -1
# Two more levels beside the depths: layout where lines were also joined or split, and numbers.
_REWRAPPED, _NUMBERS = CODE, CODE + 1


def _among(members: bytes) -> np.ndarray:
    return np.array([byte in members for byte in range(256)])


def _ink(without: bytes) -> np.ndarray:
    """By byte: the one that it counts as, or 0 if it does not count."""
    return np.where(_among(without), 0, list(bytes(range(256)).replace(b"'", b'"')))


_DIGITS = b"0123456789"
_SPACING = b" \t\r\n\f,;\\"
_WRAPPING = _SPACING + b"()'\""
_INK = np.array(  # by level
    [_ink(without) for without in (_SPACING, _SPACING, _SPACING, _WRAPPING, _SPACING + _DIGITS)],
    "uint8",
)
_IS_BLANK, _IS_DIGIT, _ENDS_STATEMENT = _among(b" \t\r\n"), _among(_DIGITS), _among(b";{}")
IS_IN_WORD = np.array([bytes([byte]).isalnum() for byte in range(256)])
_IS_QUOTE, _IS_IN_VERSION = _among(b"'\""), IS_IN_WORD | _among(b".+-")
_IMPORTS = np.array([list(word.ljust(9, b"\0")) for word in (b"import ", b"from ", b"#include")])


@loop
def is_import(text: np.ndarray, at: int) -> bool:
    """Whether the line that starts here is one of those that formatters sort."""
    for word in range(len(_IMPORTS)):
        size = 0
        while _IMPORTS[word, size] and text[at + size] == _IMPORTS[word, size]:
            size += 1
        if not _IMPORTS[word, size]:
            return True
    return False


@loop
def _code_end(text: np.ndarray, start: int, end: int, level: int) -> int:
    """Where a line's code ends: at its comment, or at its start if it may be prose."""
    first = start
    while first < end and _IS_BLANK[text[first]]:
        first += 1
    if first == end or (text[first] == _STAR and _IS_BLANK[text[first + 1]]):
        return start
    if text[first] == text[first + 1] and (text[first] == _MINUS or text[first] == _PROMPT):
        return start
    is_code = is_import(text, first) or (text[first] == _HASH and IS_IN_WORD[text[first + 1]])
    is_code |= level == COMMENTS or (_IS_QUOTE[text[first]] and text[first] != text[first + 1])
    last = first - 1
    for at in range(first, end - 1):
        byte, before, after = text[at], text[at - 1], text[at + 1]
        if byte == _SLASH and (after == _SLASH or after == _STAR):  # noqa: SIM109
            break
        if byte == _HASH and not IS_IN_WORD[after]:
            break
        if byte == _BACKTICK and not is_code:
            return start
        is_code |= (byte == _OPEN and IS_IN_WORD[before]) or (byte == _EQUALS and after == _SPACE)
        last = last if _IS_BLANK[byte] else at
    return last + 1 if is_code or _ENDS_STATEMENT[text[last]] else start


@loop
def _next_ink(
    text: np.ndarray, at: int, stop: int, line_end: int, end: int, other: int, level: int
) -> tuple[int, int, int, int]:
    """One side's next byte that counts, and the new ``at``, ``stop`` and ``line_end``.

    The line counts up to ``stop``. Lines with the ``other`` side's sign do not count at all.
    """
    while True:
        while at < stop:
            ink = _INK[level, text[at]]
            at += 1
            if level == _NUMBERS and ink == _DOT and _IS_DIGIT[text[at - 2]]:
                while _IS_IN_VERSION[text[at]]:
                    at += 1
            elif ink:
                return int(np.int64(ink)), at, stop, line_end
        if line_end >= end:
            return _END, at, stop, line_end
        sign, at = text[line_end], line_end + 1
        while text[line_end] != _NEWLINE:
            line_end += 1
        line_end += 1
        if sign == other or sign == _BACKSLASH:  # noqa: SIM109
            stop = at
        elif level == COMMENTS or level == PROSE:  # noqa: SIM109
            stop = _code_end(text, at, line_end, level)
        else:
            stop = at if level != _NUMBERS and is_import(text, at) else line_end


@loop
def _agree(text: np.ndarray, start: int, end: int, level: int) -> bool:
    old = new = (np.int64(0), start, start, start)
    while old[0] == new[0] and old[0] != _END:
        old = _next_ink(text, old[1], old[2], old[3], end, np.int64(_PLUS), level)
        new = _next_ink(text, new[1], new[2], new[3], end, np.int64(_MINUS), level)
    return old[0] == new[0]


@loop
def is_restyled(text: np.ndarray, start: int, end: int, is_rewrapped: bool) -> bool:
    """Whether these lines of a patch change only layout, apart from imports."""
    return _agree(text, start, end, np.int64(_REWRAPPED if is_rewrapped else LAYOUT))


@loop
def is_renumbered(text: np.ndarray, start: int, end: int) -> bool:
    """Whether these lines of a patch change only numbers, versions and layout."""
    return _agree(text, start, end, np.int64(_NUMBERS))


@loop
def depth_of(text: np.ndarray, start: int, end: int, least: int) -> int:
    """The first level from ``least`` on at which the two sides of these lines agree."""
    for level in range(max(least, COMMENTS), CODE):
        if _agree(text, start, end, level):
            return level
    return CODE
