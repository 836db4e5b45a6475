"""One file that a fix changes, as it was before: how much each line has to do with the fix."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from cochange.faults.loops import find_words, first_ink
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.links import COPIED, MERGED, NO_LINE, REWRITTEN
from cochange.mining.lines.patches import spans
from cochange.mining.lines.tokens import CHECKSUM, WEIGHT_SHIFT, WORD_BITS, WORDS_SHIFT

WEIGHTS = (
    "removed",  # the fix removes or changes it
    "dropped",  # and it is code that does not come back elsewhere
    "hunks",  # each hunk spreads one unit over its removed lines, or else over its two neighbours
    "above",  # it stands right above lines that are only added
    "below",
    "close",  # it fades within a few lines of a hunk
    "around",  # it fades within a screen
    "function",  # it is in a function that the fix changes
    "heading",  # it opens such a function
    "lost_words",  # it has a rare word that the fix takes out
    "new_words",  # or puts in
    "hunk_words",  # or has on both sides
    "subject_words",
    "message_words",
    "local_words",  # it has a word of any of these kinds, in a changed function
    "first_word",  # it is the oldest line with a word that the fix takes out or puts in
    "first_said",  # or with a word of its message
)
_COLUMN = {name: column for column, name in enumerate(WEIGHTS)}
_NAME = re.compile(rb"[A-Za-z_]\w{2,}")
_COMMENTS = np.frombuffer(b"/** *\n*/*\t//# #\n", "<u2")
_HEADINGS = np.frombuffer(b"def funcpublprivprotpub asynstat", "<u4")
_MOST_WORDS = 150  # of each kind
_MOST_LINES_OF_A_WORD = 40
_MOST_STEPS = 30  # back through a line's rewrites


class Site(NamedTuple):
    """The lines of a file before a fix, from top to bottom."""

    row: int  # the fix's
    lines: np.ndarray
    distances: np.ndarray  # to the nearest hunk: 0 in it, 1 next to it
    hunks: np.ndarray  # which one that is
    weights: np.ndarray  # by line and `WEIGHTS`
    names: set[bytes]  # in the lines that the fix changes, and in their functions' headings
    added: np.ndarray  # the fix's new lines
    sources: np.ndarray  # for each line that it changes, the form that brought the changed words


class _Text:
    """A file's lines. If it is not the text of so many lines, they are all blank."""

    def __init__(self, text: bytes, count: int) -> None:
        text = text if text.endswith(b"\n") else text + b"\n"
        self.text = text if text.count(b"\n") == count else b"\n" * count
        self.bytes = np.frombuffer(self.text + b"\n\n\n\n", "uint8")
        self.bounds = np.append(0, np.flatnonzero(self.bytes == ord("\n"))[:count] + 1)
        ink = first_ink(self.bytes, self.bounds[:-1])
        self._is_flush = ink == self.bounds[:-1]
        self._openings = np.ndarray(len(self.text), "<u4", self.bytes, strides=(1,))[ink]
        self.is_comment = (self._openings.astype("<u2")[:, None] == _COMMENTS).any(axis=1)

    def is_heading(self) -> np.ndarray:
        """Whether each line seems to open a function or another definition, in any language."""
        first = self._openings & 0xFF | ord(" ")
        is_label = self.bytes[self.bounds[1:] - 2] == ord(":")
        opens = self._is_flush & (first >= ord("a")) & (first <= ord("z")) & ~is_label
        return opens | (self._openings[:, None] == _HEADINGS).any(axis=1)

    def names(self, places: np.ndarray) -> set[bytes]:
        """The names in these lines, but for comments."""
        places = places[~self.is_comment[places]][:_MOST_WORDS]
        bounds = zip(self.bounds[places].tolist(), self.bounds[places + 1].tolist(), strict=True)
        return set(_NAME.findall(b"".join(self.text[start:end] for start, end in bounds).lower()))


def words_of(lines: LineHistory, some: np.ndarray) -> np.ndarray:
    """The bits of each line's words."""
    return lines.tokens[some] >> WORDS_SHIFT & 2**WORD_BITS - 1


def forms(lines: LineHistory, some: np.ndarray) -> np.ndarray:
    """Three rows of lines: these as last written; before any move; and as first recognisable."""
    found = np.empty((3, len(some)), some.dtype)
    current = some.copy()
    for form, loosest in enumerate((MERGED, COPIED, REWRITTEN)):
        places = np.flatnonzero(lines.links[current] <= loosest)
        while len(places):
            own = current[places]
            earlier = lines.earlier[own]
            words, others = words_of(lines, own), words_of(lines, earlier)
            is_alike = 2 * np.bitwise_count(words & others) >= np.bitwise_count(words | others)
            places = places[is_alike]
            current[places] = earlier[is_alike]
            places = places[lines.links[current[places]] <= loosest]
        found[form] = current
    return found


def _sources(lines: LineHistory, added: np.ndarray) -> np.ndarray:
    """Go back from each rewritten line, while the words that the fix changes stay as they are."""
    added = added[lines.links[added] == REWRITTEN]
    current = lines.earlier[added]
    before = words_of(lines, current)
    changed = before ^ words_of(lines, added)
    for _ in range(_MOST_STEPS):
        earlier = lines.earlier[current]
        goes_on = (earlier != NO_LINE) & ((words_of(lines, earlier) ^ before) & changed == 0)
        if not goes_on.any():
            break
        current = np.where(goes_on, earlier, current)
    return current[changed != 0]


def _weigh_words(
    weights: np.ndarray, text: _Text, ages: np.ndarray, kinds: dict[str, set[bytes]]
) -> None:
    """Each word spreads one unit over the lines that have it."""
    kinds = {kind: set(sorted(own)[:_MOST_WORDS]) for kind, own in kinds.items()}
    words = sorted(set().union(*kinds.values()))
    listed = np.frombuffer(b"".join(word + b"\n" for word in words), "uint8")
    places, numbers = find_words(text.bytes, listed).T
    counts = np.bincount(numbers)[numbers]
    is_rare = counts <= _MOST_LINES_OF_A_WORD
    places, numbers, counts = places[is_rare], numbers[is_rare], counts[is_rare]
    counts = counts * (1 + text.is_comment[places])
    oldest = np.full(len(words), np.inf)
    np.minimum.at(oldest, numbers, ages[places].astype(float))
    is_first = ages[places] == oldest[numbers]

    def add(name: str, values: np.ndarray) -> None:
        weights[:, _COLUMN[name]] += np.bincount(places, values, len(weights))

    is_of = {
        kind: np.array([w in own for w in words], bool)[numbers] for kind, own in kinds.items()
    }
    for kind, chosen in is_of.items():
        add(kind, chosen / counts)
    add("local_words", (weights[places, _COLUMN["function"]] > 0) / np.sqrt(counts))
    add("first_word", is_first * (is_of["lost_words"] | is_of["new_words"]) / np.sqrt(counts))
    add("first_said", is_first * (is_of["subject_words"] + is_of["message_words"] / 2) / counts)


def site_of(
    lines: LineHistory, row: int, texts: tuple[bytes, ...], said: dict[str, set[bytes]]
) -> Site | None:
    """None if the file was empty. ``texts`` are it before and after; ``said`` is in the message."""
    old = lines.lines_after(lines.row_bases[row])
    if not len(old):
        return None
    first, end = lines.first_hunks[row : row + 2]
    starts = lines.starts[first:end].astype("int64")
    removals = np.diff(lines.first_removed[first : end + 1])
    additions = np.diff(lines.first_lines[first : end + 1])
    removed, _ = spans(starts, starts + removals)
    added = np.arange(lines.first_lines[first], lines.first_lines[end])
    new_starts = starts + np.cumsum(additions - removals) - (additions - removals)
    before = _Text(texts[0], len(old))
    after = _Text(texts[1], len(old) + len(added) - len(removed))

    places = np.arange(len(old))
    following = starts.searchsorted(places, side="right")
    to_next = np.append(starts, np.inf)[following] - places
    from_last = places - np.append(-np.inf, starts + removals - 1)[following]
    distances = np.maximum(np.minimum(to_next, from_last), 0)
    hunks = following - (from_last <= to_next)

    has_ink = lines.tokens[old] >> WEIGHT_SHIFT > 0
    ink = np.where(has_ink, np.where(before.is_comment, 0.3, 1), 0.05)
    inked = np.flatnonzero(has_ink) if has_ink.any() else places
    following = inked.searchsorted(starts[removals == 0])
    above, below = inked.take(following - 1, mode="clip"), inked.take(following, mode="clip")
    is_heading = before.is_heading()
    functions = np.cumsum(is_heading)
    is_inside = np.isin(functions, functions[np.append(removed, above)])
    stays = np.isin(lines.tokens[old[removed]] & CHECKSUM, lines.tokens[added] & CHECKSUM)

    weights = np.zeros((len(old), len(WEIGHTS)))
    for name, where, values in (
        ("removed", removed, 1),
        ("dropped", removed, ~stays & (ink[removed] == 1)),
        ("hunks", removed, 1 / np.repeat(removals, removals)),
        ("hunks", np.append(above, below), 0.5),
        ("above", above, 1),
        ("below", below, 1),
        ("close", ..., np.exp(-distances / 3)),
        ("around", ..., np.exp(-distances / 20)),
        ("function", ..., is_inside / np.bincount(functions)[functions]),
        ("heading", ..., is_inside & is_heading),
    ):
        weights[where, _COLUMN[name]] += values * ink[where]

    lost, new = before.names(removed), after.names(spans(new_starts, new_starts + additions)[0])
    changed = {"lost_words": lost - new, "new_words": new - lost, "hunk_words": lost & new}
    _weigh_words(weights, before, old, changed | said)
    names = lost | new | before.names(np.flatnonzero(is_inside & is_heading))
    return Site(row, old, distances, hunks, weights, names, added, _sources(lines, added))
