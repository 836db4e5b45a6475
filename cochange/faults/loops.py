"""The compiled loops of tracing: over a file's text, a line's past, and the model's trees."""

from __future__ import annotations

import numpy as np

from cochange.common.compiling import compiled, loop

_NEWLINE, _TAB, _SPACE, _UNDERSCORE = b"\n\t _"
_OTHER, _DIGIT, _LOWER, _UPPER, _JOINER = range(5)
_CLASSES = np.zeros(256, "int8")
_CLASSES[48:58], _CLASSES[97:123], _CLASSES[65:91] = _DIGIT, _LOWER, _UPPER
_CLASSES[_UNDERSCORE] = _JOINER
_SLOTS = 2**13
_CASE_BIT = 32


@loop
def _mixed(word: int, byte: int) -> int:
    return (word * 1_000_003 + (byte | _CASE_BIT)) & 0xFFFFFFFFFF


@compiled
def find_words(text: np.ndarray, words: np.ndarray) -> np.ndarray:
    """(line, word) for each time that a text has one of the words, whole or as part of a name.

    ``words`` has one in each line. Case does not count. Both end in a newline.
    """
    keys, numbers = np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64)
    word = number = 0
    for byte in words:
        if byte != _NEWLINE:
            word = _mixed(word, byte)
            continue
        keys[word % (_SLOTS - 1)], numbers[word % (_SLOTS - 1)] = word, number
        word, number = 0, number + 1

    found = np.empty((len(text) + 1, 2), np.int32)
    count = line = whole = part = before = 0
    for byte in text:
        kind = int(_CLASSES[byte])
        if part and (kind in (_OTHER, _JOINER) or (kind == _UPPER and before == _LOWER)):
            if (part != whole or kind != _OTHER) and keys[part % (_SLOTS - 1)] == part:
                found[count, 0], found[count, 1] = line, numbers[part % (_SLOTS - 1)]
                count += 1
            part = 0
        if kind != _OTHER:
            whole = _mixed(whole, byte)
            part = part if kind == _JOINER else _mixed(part, byte)
        elif whole:
            if keys[whole % (_SLOTS - 1)] == whole:
                found[count, 0], found[count, 1] = line, numbers[whole % (_SLOTS - 1)]
                count += 1
            whole = 0
        line += byte == _NEWLINE
        before = kind
    return found[:count]


@compiled
def first_ink(text: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each line's start, the place of its first byte that is no indentation."""
    places = np.empty(len(starts), np.int64)
    for line in range(len(starts)):
        at = starts[line]
        while text[at] == _SPACE or text[at] == _TAB:
            at += 1
        places[line] = at
    return places


@compiled
def sum_of_trees(
    rows: np.ndarray, roots: np.ndarray, features: np.ndarray, values: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Each row's sum of leaves. A node's left child follows it, and a leaf has no right one."""
    sums = np.zeros(len(rows))
    for row in range(len(rows)):
        for node in roots:
            while right[node]:
                node = node + 1 if rows[row, features[node]] <= values[node] else right[node]
            sums[row] += values[node]
    return sums
