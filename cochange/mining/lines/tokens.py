"""A patch without its text: a sequence of 64-bit tokens, each tagged in its two highest bits.

FILE   opens one file's patch   its place among the raw entries of its commit; whether it is binary;
                                its depth; whether more than numbers and layout changes;
                                how many percent of its lines are only restyled
HUNK   opens a run of changes   how many old lines come before it; how many it removes
LINE   a line that it adds      its weight, its words and its checksum

A LINE is tagged RESTYLED instead if its hunk seems to change only layout.

The *checksum* leaves out white space. The *weight* counts letters and digits, up to 63. *Words* has
one of 24 bits set for each word, so that two lines can be compared for likeness.
"""

from __future__ import annotations

TOKEN = "<i8"
TOKEN_BYTES = 8
TAG_SHIFT = 62
LINE, HUNK, RESTYLED, FILE = 0, 1, -2, -1  # what is left of a token after the shift

HALF = 31  # the bits of each of a hunk's two numbers
LOW_HALF = 2**HALF - 1

# A patch's *depth*: the most that it seems to change. See `likeness`.
LAYOUT, COMMENTS, PROSE, CODE = range(4)
DEPTH_SHIFT, WORDING_SHIFT, PERCENT_SHIFT = HALF, HALF + 2, HALF + 3
NO_PERCENT = 127  # it changes no lines but imports

CHECKSUM = 2**32 - 1
WORDS_SHIFT, WORD_BITS = 32, 24
WEIGHT_SHIFT, MOST_WEIGHT = 56, 63


def join_answer(entries: bytes, tokens: bytes) -> bytes:
    """What the cache keeps of a commit: its fields and raw entries, and its patches' tokens."""
    return len(entries).to_bytes(TOKEN_BYTES) + entries + tokens


def split_answer(answer: bytes) -> tuple[bytes, bytes]:
    """The reverse of `join_answer`."""
    end = TOKEN_BYTES + int.from_bytes(answer[:TOKEN_BYTES])
    return answer[TOKEN_BYTES:end], answer[end:]
