"""The tokens of many patches, taken apart into hunks and lines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cochange.mining.lines.tokens import (
    CODE,
    DEPTH_SHIFT,
    FILE,
    HALF,
    HUNK,
    LINE,
    LOW_HALF,
    NO_PERCENT,
    PERCENT_SHIFT,
    RESTYLED,
    TAG_SHIFT,
    TOKEN,
    TOKEN_BYTES,
    WORDING_SHIFT,
)


class Patches(NamedTuple):
    """One patch for each file in each answer. A last, empty one stands for `NO_PATCH`."""

    answers: np.ndarray  # by patch: which answer holds it
    entries: np.ndarray  # its place among that answer's raw entries
    is_binary: np.ndarray
    depths: np.ndarray  # see `tokens`
    only_numbers: np.ndarray
    percents: np.ndarray
    first_hunks: np.ndarray
    end_hunks: np.ndarray
    starts: np.ndarray  # by hunk: the old lines before it
    removals: np.ndarray  # how many it removes
    first_lines: np.ndarray  # by hunk, and then the end
    lines: np.ndarray  # tokens
    is_restyled: np.ndarray  # by line

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """By patch: the lines added, and the lines deleted."""
        removed = np.concatenate([[0], np.cumsum(self.removals)])
        first, end = self.first_hunks, self.end_hunks
        return self.first_lines[end] - self.first_lines[first], removed[end] - removed[first]


def read_tokens(answers: Sequence[bytes]) -> Patches:
    """The patches in the tokens of each answer."""
    tokens = np.frombuffer(b"".join(answers), TOKEN)
    answer_ends = np.cumsum([len(answer) // TOKEN_BYTES for answer in answers], dtype="int64")
    tags = tokens.view("int8")[TOKEN_BYTES - 1 :: TOKEN_BYTES] >> TAG_SHIFT % 8  # the top bytes
    files, hunks = np.flatnonzero(tags == FILE), np.flatnonzero(tags == HUNK)
    is_line = (tags == LINE) | (tags == RESTYLED)
    lines = tokens[is_line]
    lines &= 2**TAG_SHIFT - 1
    lines_before = hunks - np.arange(len(hunks)) - files.searchsorted(hunks)

    owners = answer_ends.searchsorted(files, side="right")
    entries = (tokens[files] & LOW_HALF) >> 1
    # A file that changes its type has a patch that deletes it and one that adds it.
    is_own = (np.diff(owners, prepend=-1) != 0) | (np.diff(entries, prepend=-1) != 0)
    is_binary = np.zeros(np.count_nonzero(is_own) + 1, bool)
    is_binary[(np.cumsum(is_own) - 1)[tokens[files] & 1 == 1]] = True
    bounds = np.append(hunks.searchsorted(files[is_own]), [len(hunks), len(hunks)])
    own = tokens[files[is_own]]
    return Patches(
        answers=owners[is_own],
        entries=entries[is_own],
        is_binary=is_binary,
        depths=np.append(own >> DEPTH_SHIFT & CODE, CODE).astype("int8"),
        only_numbers=np.append(own >> WORDING_SHIFT & 1 == 0, False),
        percents=np.append(own >> PERCENT_SHIFT & NO_PERCENT, NO_PERCENT).astype("int8"),
        first_hunks=bounds[:-1],
        end_hunks=bounds[1:],
        starts=tokens[hunks] >> HALF & LOW_HALF,
        removals=tokens[hunks] & LOW_HALF,
        first_lines=np.append(lines_before, len(lines)),
        lines=lines,
        is_restyled=tags[is_line] == RESTYLED,
    )


def joined(first: Patches, second: Patches) -> Patches:
    """Both as one. The second's patches are numbered on from ``len(first.is_binary)``."""
    hunks = len(first.starts)
    second = second._replace(
        first_hunks=second.first_hunks + hunks,
        end_hunks=second.end_hunks + hunks,
        first_lines=second.first_lines[1:] + len(first.lines),
    )
    return Patches(*map(np.concatenate, zip(first, second, strict=True)))


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of some ranges, end to end; and where each range starts there, then the end."""
    bounds = np.concatenate([[0], np.cumsum(ends - starts)])
    numbers = np.repeat(starts - bounds[:-1], ends - starts)
    numbers += np.arange(bounds[-1])
    return numbers, bounds
