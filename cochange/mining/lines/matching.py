"""Which earlier line an added line continues. Lines are numbers, which ``tokens`` describes.

The searches are those of ``git blame -w -M -C``, and a last one for ignored commits.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cochange.common.compiling import loop
from cochange.mining.lines.checksums import FREE, checksums_of, slot_of, table_of
from cochange.mining.lines.diffing import differences
from cochange.mining.lines.links import MERGED, NEW, NO_LINE, REWRITTEN
from cochange.mining.lines.tokens import CHECKSUM, WEIGHT_SHIFT, WORD_BITS, WORDS_SHIFT

_MOST_CANDIDATES = 64  # places where a line that recurs is tried as the start of a move
_REACH = 16  # lines on either side in which the one that was rewritten is looked for


class Lines(NamedTuple):
    """Every line that any patch adds."""

    tokens: np.ndarray
    earlier: np.ndarray  # the line that it continues, or NO_LINE
    links: np.ndarray  # how it does
    opens_hunk: np.ndarray
    moves_along: np.ndarray  # whether it was moved or copied in one run with the line before it


@loop
def link_merged(lines: Lines, theirs: np.ndarray, new: np.ndarray, first: int) -> None:
    """Link the lines from ``first`` on that a merge has in common with another parent."""
    checksums = checksums_of(lines.tokens, theirs), checksums_of(lines.tokens, new)
    no_hints = np.zeros(len(theirs), np.bool_), np.zeros(len(new), np.bool_)
    removed, added = differences(*checksums, *no_hints)
    x = 0
    for y in range(len(new)):
        if added[y]:
            continue
        while removed[x]:
            x += 1
        if new[y] >= first and lines.links[new[y]] == NEW:
            lines.earlier[new[y]], lines.links[new[y]] = theirs[x], MERGED
        x += 1


@loop
def _continues(lines: Lines, line: int, source: int) -> bool:
    if source == NO_LINE or lines.links[line] != NEW:
        return False
    return lines.tokens[line] & CHECKSUM == lines.tokens[source] & CHECKSUM


@loop
def _run_around(lines: Lines, line: int, pool: np.ndarray, place: int) -> tuple[int, int, int]:
    """The first line, the end and the weight of the run in which a hunk agrees with the pool."""
    offset = place - line
    first, end = line, line + 1
    while not lines.opens_hunk[first] and _continues(lines, first - 1, pool[first - 1 + offset]):
        first -= 1
    while not lines.opens_hunk[end] and _continues(lines, end, pool[end + offset]):
        end += 1
    weight = 0
    for member in range(first, end):
        weight += lines.tokens[member] >> WEIGHT_SHIFT
    return first, end, weight


@loop
def unexplained(lines: Lines, first: int, end: int, least_weight: int) -> np.ndarray:
    """The new lines with words in them, in runs of at least this weight."""
    found, count, kept, weight = np.empty(end - first, np.int32), 0, 0, 0
    for line in range(first, end):
        if lines.opens_hunk[line] or lines.links[line] != NEW:
            count, weight = kept, 0
        if lines.links[line] == NEW and lines.tokens[line] >> WEIGHT_SHIFT:
            found[count] = line
            count += 1
            weight += lines.tokens[line] >> WEIGHT_SHIFT
            if weight >= least_weight:
                kept = count
    return found[:kept]


@loop
def link_moves(
    lines: Lines, seeds: np.ndarray, pool: np.ndarray, least_weight: int, link: int
) -> None:
    """Link the runs around these lines that the pool holds too. Of two, the weightier one wins.

    The pool is some versions of files, with NO_LINE before, between and after them.
    """
    table = table_of(lines.tokens, seeds)
    last_places = np.full(len(table), -1, np.int32)
    previous = np.empty(len(pool), np.int32)  # chains the places that have one checksum
    for place in range(len(pool) - 1, 0, -1):
        line = pool[np.uint64(place)]
        slot = slot_of(table, lines.tokens[np.uint64(line)] & CHECKSUM)
        if table[np.uint64(slot)] != FREE and line != NO_LINE:
            previous[place], last_places[slot] = last_places[slot], place

    runs = [(0, 0, 0, 0)]  # weight, first line, end, offset to the pool
    for seed in seeds:
        if seed < runs[-1][2]:
            continue
        best = (0, 0, 0, 0)
        place = last_places[slot_of(table, lines.tokens[seed] & CHECKSUM)]
        for _ in range(_MOST_CANDIDATES):
            if place < 0:
                break
            first, end, weight = _run_around(lines, seed, pool, place)
            if weight > best[0]:
                best = (weight, first, end, place - seed)
            place = previous[place]
        if best[0] >= least_weight:
            runs.append(best)

    for number in range(1, len(runs)):
        weight, first, end, offset = runs[number]
        if number + 1 < len(runs) and runs[number + 1][0] > weight:
            end = min(end, runs[number + 1][1])
        while first < end and lines.links[first] != NEW:
            first += 1
        weight = 0
        for line in range(first, end):
            weight += lines.tokens[line] >> WEIGHT_SHIFT
        for line in range(first, end if weight >= least_weight else first):
            lines.earlier[line], lines.links[line] = pool[line + offset], link
            lines.moves_along[line] = line > first


@loop
def _bits(words: int) -> int:
    count = 0
    while words:
        words &= words - 1
        count += 1
    return count


@loop
def link_rewrites(lines: Lines, first: int, end: int, removed: np.ndarray) -> None:
    """Link each new line of a hunk to the most alike of the nearby lines that the hunk removes."""
    all_words = 2**WORD_BITS - 1
    last = 0
    for line in range(first, end):
        if lines.links[line] != NEW:
            continue
        words = lines.tokens[line] >> WORDS_SHIFT & all_words
        expected = (line - first) * len(removed) // (end - first)
        best = -np.inf
        chosen = last
        for place in range(max(expected - _REACH, 0), min(expected + _REACH + 1, len(removed))):
            others = lines.tokens[removed[place]] >> WORDS_SHIFT & all_words
            likeness = _bits(words & others) / (1 + _bits(words | others)) - abs(place - last) / 200
            if likeness > best:
                best, chosen = likeness, place
        lines.earlier[line], lines.links[line], last = removed[chosen], REWRITTEN, chosen
