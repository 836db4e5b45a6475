"""From the text of patches to `tokens`.

An answer of git holds six fields of the commit, its raw entries, a NUL, and a patch for each file.
A patch's ``index`` line names its two blobs, and so tells which entry it belongs to.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from cochange.common.compiling import compiled, loop
from cochange.mining.lines.likeness import (
    IS_IN_WORD,
    depth_of,
    is_import,
    is_renumbered,
    is_restyled,
)
from cochange.mining.lines.tokens import (
    CHECKSUM,
    DEPTH_SHIFT,
    FILE,
    HALF,
    HUNK,
    LINE,
    LOW_HALF,
    MOST_WEIGHT,
    NO_PERCENT,
    PERCENT_SHIFT,
    RESTYLED,
    TAG_SHIFT,
    TOKEN,
    WEIGHT_SHIFT,
    WORD_BITS,
    WORDING_SHIFT,
    WORDS_SHIFT,
    join_answer,
)

_FIELDS = 6
_NUL, _NEWLINE, _SPACE, _PLUS, _MINUS, _AT, _COLON, _COMMA, _ZERO = b"\0\n +-@:,0"
_DIFF, _INDEX, _BINARY, _RENAMED, _RETYPED = b"diBRT"  # by their first letters
_BLOBS_IN_ENTRY = len(":100644 100644 ")
_BLOBS_IN_INDEX = len("index ")
_IS_INK = np.array([byte not in b" \t\r" for byte in range(256)], "int64")
_IS_IN_WORD = IS_IN_WORD.astype("int64")
_DEPTH, _WORDING, _CHANGED, _RESTYLED = range(4)  # the places in a tally
_MIX = 0x2545F4914F6CDD1D


@loop
def _after(text: np.ndarray, at: int, end: int, byte: int) -> int:
    """The place after the next such byte."""
    while at < end and text[np.uint64(at)] != byte:
        at += 1
    return min(at + 1, end)


@loop
def _entries(text: np.ndarray, at: int, end: int, hash_size: int) -> tuple[list[int], int]:
    """Where each raw entry's old blob stands, and where the entries end."""
    for _ in range(_FIELDS):
        at = _after(text, at, end, _NUL)
    if at < end and text[at] == _NEWLINE:
        at += 1
    entries = []
    while at < end and text[at] == _COLON:
        entries.append(at + _BLOBS_IN_ENTRY)
        is_rename = text[at + _BLOBS_IN_ENTRY + 2 * hash_size + 2] == _RENAMED
        for _ in range(3 if is_rename else 2):
            at = _after(text, at, end, _NUL)
    return entries, at


@loop
def _same(text: np.ndarray, one: int, other: int, size: int) -> bool:
    offset = 0
    while offset < size and text[one + offset] == text[other + offset]:
        offset += 1
    return offset == size


@loop
def _entry_of(text: np.ndarray, index: int, entries: list[int], first: int, hash_size: int) -> int:
    """The first entry from ``first`` on with the blobs of this index line.

    A file that changes its type has two patches, each with one of its blobs. It is found again by
    the second, since that is looked for from the entry before.
    """
    for entry in range(max(first - 1, 0), len(entries)):
        at = entries[entry]
        same_old = _same(text, index, at, hash_size)
        same_new = _same(text, index + hash_size + 2, at + hash_size + 1, hash_size)
        if text[at + 2 * hash_size + 2] == _RETYPED:
            if (same_old and entry >= first) or (same_new and entry < first):
                return entry
        elif same_old and same_new and entry >= first:
            return entry
    return len(entries)


@loop
def _lines_before(text: np.ndarray, at: int) -> int:
    """From ``@@ -a,b``: the old lines before the hunk. An empty range names the line before it."""
    at += len("@@ -")
    number = 0
    while text[at] != _COMMA and text[at] != _SPACE:
        number = 10 * number + text[at] - _ZERO
        at += 1
    is_empty = text[at] == _COMMA and text[at + 1] == _ZERO
    return number if is_empty else number - 1


@loop
def _line_token(text: np.ndarray, start: int, end: int) -> int:
    """The token of a line that ends in a newline. There is no branch, since none is predictable."""
    checksum = weight = word = words = was_in_word = 0
    for at in range(start, end):
        byte = text[np.uint64(at)]
        in_word = _IS_IN_WORD[byte]
        checksum = checksum * 1_000_003 + byte if _IS_INK[byte] else checksum
        weight += in_word
        bit = ((word * _MIX >> 32) & CHECKSUM) * WORD_BITS >> 32
        words |= (was_in_word & ~in_word) << bit
        word = (word * 31 + byte) * in_word
        was_in_word = in_word
    checksum = (checksum * _MIX >> 32) & CHECKSUM
    return min(weight, MOST_WEIGHT) << WEIGHT_SHIFT | words << WORDS_SHIFT | checksum


@loop
def _judge_hunk(
    text: np.ndarray, start: int, end: int, tokens: np.ndarray, imports: int, tally: np.ndarray
) -> None:
    """Add what follows one ``@@`` line to its patch's tally, and tag its lines if restyled."""
    removed = added = 0
    for token in tokens:
        removed += token & LOW_HALF if token >> TAG_SHIFT == HUNK else 0
        added += token >> TAG_SHIFT == LINE
    tally[_CHANGED] += removed + added - imports
    only_layout = is_restyled(text, start, end, removed != added)
    if only_layout:
        tally[_RESTYLED] += removed + added - imports
    if only_layout and not imports:
        for place in range(len(tokens)):
            if tokens[place] >> TAG_SHIFT == LINE:
                tokens[place] |= RESTYLED << TAG_SHIFT
    else:
        if not (tally[_WORDING] or is_renumbered(text, start, end)):
            tally[_WORDING] = 1
        tally[_DEPTH] = depth_of(text, start, end, tally[_DEPTH])


@loop
def _scan_patches(
    text: np.ndarray, at: int, end: int, entries: list[int], hash_size: int, tokens: np.ndarray
) -> int:
    """Write the tokens of one commit, and return how many there are."""
    count = next_entry = old_line = 0
    hunk = -1  # the token of the run of changes that is open
    in_header = True
    # Of the open patch, and of its last @@ line. They are no literals, so as to compile once.
    file = first_token = body = imports = int(np.int64(0))
    tally = np.zeros(4, np.int64)
    while at <= end:
        sign = text[at] if at < end else _DIFF
        line_end = _after(text, at, end, _NEWLINE) if at < end else end + 1
        if not in_header and (sign == _DIFF or sign == _AT):  # noqa: SIM109
            _judge_hunk(text, body, at, tokens[first_token:count], imports, tally)
        if sign == _DIFF:
            if not in_header:
                changed = tally[_CHANGED]
                percent = 100 * tally[_RESTYLED] // changed if changed else NO_PERCENT
                tokens[file] |= tally[_DEPTH] << DEPTH_SHIFT | percent << PERCENT_SHIFT
                tokens[file] |= tally[_WORDING] << WORDING_SHIFT
                tally[_DEPTH] = tally[_WORDING] = tally[_CHANGED] = tally[_RESTYLED] = 0
            in_header = True
        elif sign == _AT:
            in_header, hunk, old_line = False, -1, _lines_before(text, at)
            first_token, body, imports = count, line_end, 0
        elif in_header:
            if sign == _INDEX:
                entry = _entry_of(text, at + _BLOBS_IN_INDEX, entries, next_entry, hash_size)
                tokens[count] = FILE << TAG_SHIFT | entry << 1
                file, count, next_entry = count, count + 1, entry + 1
            elif sign == _BINARY and count:
                tokens[count - 1] |= 1
        elif sign == _SPACE:
            hunk, old_line = -1, old_line + 1
        elif sign == _PLUS or sign == _MINUS:  # noqa: SIM109
            imports += is_import(text, at + 1)
            if hunk < 0:
                tokens[count] = HUNK << TAG_SHIFT | old_line << HALF
                hunk, count = count, count + 1
            if sign == _MINUS:
                tokens[hunk] += 1
                old_line += 1
            else:
                tokens[count] = _line_token(text, at + 1, line_end)
                count += 1
        at = line_end
    return count


@compiled
def scan(
    text: np.ndarray, starts: np.ndarray, ends: np.ndarray, hash_size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All tokens of the answers at these places; and where each one's tokens, and entries, end."""
    newlines = 0
    for at in range(len(text)):
        newlines += text[at] == _NEWLINE
    tokens = np.empty(2 * newlines + 2, np.int64)  # a line gives at most a HUNK and a LINE
    token_ends, entry_ends = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    count = 0
    for answer in range(len(starts)):
        entries, at = _entries(text, starts[answer], ends[answer], hash_size)
        count += _scan_patches(text, at + 1, ends[answer], entries, hash_size, tokens[count:])
        token_ends[answer], entry_ends[answer] = count, at
    return tokens[:count], token_ends, entry_ends


def without_text(output: bytes, starts: list[int], ends: list[int], hash_size: int) -> list[bytes]:
    """Each answer with tokens in the place of its patches; see `tokens.split_answer`."""
    text = np.frombuffer(output, "uint8")
    places = np.array(starts, "int64"), np.array(ends, "int64")
    tokens, token_ends, entry_ends = scan(text, *places, hash_size)
    packed = tokens.astype(TOKEN, copy=False).data
    bounds = pairwise([0, *token_ends.tolist()])
    return [
        join_answer(output[start:entries_end], packed[first:end].tobytes())
        for start, entries_end, (first, end) in zip(
            starts, entry_ends.tolist(), bounds, strict=True
        )
    ]
