"""Which file was split from, copied from or merged out of which others, judged by their lines.

An *arrival* is a change that may bring another file's lines: a new file, or a file that grows in a
commit that deletes or guts another. Comparing each with every file of its time would take minutes,
so the search has two steps.

1. Index a few versions of each file: its first, its last, and each one that was about to lose many
   lines. The index says how many files ever held a line, and names the likeliest sources.
2. Compare the arrival with those sources as they were just before its commit.

Lines that many files hold are boilerplate, and are evidence of nothing. The sources must together
explain half of the other lines.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cochange.mining.columns import UNKNOWN, Changes
from cochange.mining.identity.fingerprints import Fingerprints, among
from cochange.mining.identity.inheritance import Ancestors, Ledger, Origin, ancestors_of, past_of

MIN_LINES = 5  # that an heir must share with a source
MIN_COPIED_LINES = 10  # the same, where the source keeps them, unless they are nearly all of it
NEARLY_ALL = 0.9
MIN_SHARE_OF_ONE = 0.15  # of the heir's lines, for each of its sources
MIN_SHARE_OF_ALL = 0.5  # the same, for all its sources together
MIN_SHARE_COPIED = 0.25  # of a source that keeps its lines; less is a borrowed snippet
MOST_HOLDERS = 10  # a line that more files have held is boilerplate
SCAFFOLD_LINES = 40  # a shorter copy may be no more than a frame to fill in
MOST_SCAFFOLD_HOLDERS = 3

_MOST_CANDIDATES = 8
_SAMPLE_LINES = 128
_LARGE_LOSS = 0.3  # of a file's lines, in one commit
_LIKELY_LOSS = 50  # lines; a guess at the same, for when sizes are not yet known
_GUTTED = 0.8
_LICENCE = re.compile(
    rb"(?i)(?:^|/)(?:licen[cs]e|copying|notice)(?:[-_]\w+)?(?:\.(?:txt|md|rst))?$"
)
_TEMPLATE = re.compile(rb"(?i)(?:^|[/_.-])(?:template|skeleton|boilerplate|scaffold)[^/]*$")
_TEST = re.compile(rb"(?:^|[/_.-])(?:tests?|specs?)[/_.-]|Tests?\.\w+$")


class _Candidate(NamedTuple):
    """A possible source, as it was just before an arrival."""

    file: int
    path: bytes
    past: np.ndarray
    blob: bytes
    blob_after: bytes  # what the arrival's commit leaves of it; empty if nothing


class _Arrival(NamedTuple):
    row: int
    lines: np.ndarray  # those that it brings, boilerplate aside
    holders: np.ndarray  # by line: how many files have held it
    size: int  # the heir's lines after it, boilerplate aside
    likely_sources: list[int]


def likely_blobs(changes: Changes) -> list[bytes]:
    """Most of the blobs that `find_origins` will ask for, guessed before files are identified."""
    is_last = np.zeros(len(changes), bool)
    _, from_the_end = np.unique(changes.path[::-1], return_index=True)
    is_last[len(changes) - 1 - from_the_end] = True
    is_last &= ~np.isin(changes.path, changes.old_path)
    is_deletion = changes.status == b"D"
    is_birth = (changes.status == b"A") & (changes.added >= MIN_LINES)
    is_loss = (changes.deleted - changes.added >= _LIKELY_LOSS) | is_deletion
    after = np.flatnonzero((is_birth | is_last) & ~is_deletion & (changes.added != UNKNOWN))
    before = np.flatnonzero(is_loss & (changes.deleted >= MIN_LINES))
    blobs = np.concatenate([changes.blob[after], changes.old_blob[before]])
    paths = np.concatenate([changes.path[after], changes.path[before]])
    return blobs[np.argsort(paths, kind="stable")].tolist()  # git reads a file's versions faster


def find_origins(ledger: Ledger, fingerprints: Fingerprints, heirs: set[int]) -> list[Origin]:
    """The origins that the contents show for these files, for their sources, and so on."""
    survey = _Survey(ledger)
    grown = ledger.changes.take(np.array(list(survey.growths), "int64"))
    indexed = [blob for _, blob in survey.versions]
    fingerprints.load([*indexed, *grown.old_blob.tolist(), *grown.blob.tolist()])
    index = _Index(survey.versions, fingerprints)
    rows = np.array([*survey.births, *survey.growths], "int64")
    ancestors = ancestors_of(ledger.commits, set(ledger.positions[rows].tolist()))
    origins: list[Origin] = []
    searched: set[int] = set()
    while heirs:
        searched |= heirs
        own_rows = rows[np.isin(ledger.files[rows], list(heirs))].tolist()
        arrivals = list(_arrivals(ledger, own_rows, survey, index, fingerprints))
        origins += _verified(ledger, arrivals, ancestors, fingerprints)
        heirs = {origin.source for origin in origins} - searched
    return origins


def _verified(
    ledger: Ledger,
    arrivals: list[_Arrival],
    ancestors: dict[int, Ancestors],
    fingerprints: Fingerprints,
) -> Iterator[Origin]:
    candidates = [
        _candidates(ledger, arrival, ancestors[ledger.positions[arrival.row]])
        for arrival in arrivals
    ]
    fingerprints.load(
        blob for some in candidates for one in some for blob in (one.blob, one.blob_after)
    )
    for arrival, some in zip(arrivals, candidates, strict=True):
        yield from _judge(ledger, arrival, some, fingerprints)


class _Survey:
    """What the line counts alone say: where to look for arrivals, and which versions to index."""

    def __init__(self, ledger: Ledger) -> None:
        self.births: list[int] = []  # rows
        self.growths: dict[int, list[int]] = {}  # row → the files that its commit empties
        self.versions: list[tuple[int, bytes]] = []  # (file, blob)
        self._ledger = ledger
        self._added = np.maximum(ledger.changes.added, 0)  # none where they are unknown
        self._deleted = np.maximum(ledger.changes.deleted, 0)
        self._is_addition = ledger.changes.status == b"A"
        self._sizes = self._sizes_before()
        self._find_births()
        self._find_losses()
        self._add_last_versions()
        self.versions.sort(key=lambda version: version[0])  # git reads a file's versions faster

    def _sizes_before(self) -> np.ndarray:
        """By row, roughly the file's lines before it: the sum of its earlier changes."""
        ledger = self._ledger
        growth = (self._added - self._deleted)[ledger.by_file]
        running = np.cumsum(growth) - growth
        file_start = ledger.file_starts[ledger.files[ledger.by_file]]
        sizes = np.empty_like(running)
        sizes[ledger.by_file] = running - running[file_start]
        return sizes

    def _index(self, rows: np.ndarray, blobs: np.ndarray) -> None:
        self.versions += zip(self._ledger.files[rows].tolist(), blobs[rows].tolist(), strict=True)

    def _find_births(self) -> None:
        rows = np.flatnonzero(self._is_addition & (self._added >= MIN_LINES) & (self._deleted == 0))
        self.births = rows.tolist()
        self._index(rows, self._ledger.changes.blob)

    def _find_losses(self) -> None:
        ledger, added, deleted = self._ledger, self._added, self._deleted
        lost = deleted - added
        smallest_birth = np.full(len(ledger.commits), np.inf)
        np.minimum.at(smallest_birth, ledger.positions[self.births], added[self.births])
        may_feed_a_birth = lost >= MIN_SHARE_OF_ONE * smallest_birth[ledger.positions]
        is_large = lost >= _LARGE_LOSS * self._sizes
        losses = np.flatnonzero((lost >= MIN_LINES) & (may_feed_a_birth | is_large))
        self._index(losses, ledger.changes.old_blob)
        emptied: dict[int, list[int]] = {}  # by commit: rows
        for row in np.flatnonzero((lost >= MIN_LINES) & (lost >= _GUTTED * self._sizes)).tolist():
            emptied.setdefault(ledger.positions[row], []).append(row)
        has_grown = (added >= MIN_LINES) & (added >= MIN_SHARE_OF_ONE * (self._sizes - lost))
        for row in np.flatnonzero(has_grown & np.isin(ledger.positions, list(emptied))).tolist():
            if not self._is_addition[row]:
                self.growths[row] = ledger.files[emptied[ledger.positions[row]]].tolist()

    def _add_last_versions(self) -> None:
        ledger = self._ledger
        ends = ledger.file_starts[1:][np.diff(ledger.file_starts) > 0]
        rows = ledger.by_file[ends - 1]
        has_text = (ledger.changes.added[rows] != UNKNOWN) & (ledger.changes.status[rows] != b"D")
        self._index(rows[has_text], ledger.changes.blob)


class _Index:
    """For each line, the files that held it in one of the indexed versions."""

    def __init__(self, versions: list[tuple[int, bytes]], fingerprints: Fingerprints) -> None:
        versions = list(dict.fromkeys(versions))
        prints = [fingerprints[blob] for _, blob in versions]
        files = np.array([file for file, _ in versions], "uint64")
        # A line in the upper half of a number, and a file in the lower: one sort orders both.
        pairs = np.concatenate([np.zeros(0, "uint64"), *prints]) << np.uint64(32)
        pairs |= np.repeat(files, np.array([len(lines) for lines in prints], "int64"))
        pairs.sort()
        pairs = pairs[_starts_of_runs(pairs)]
        lines = (pairs >> np.uint64(32)).astype("uint32")
        starts = _starts_of_runs(lines)
        counts = np.diff(starts, append=len(lines))
        is_shared = counts > 1  # most lines are one file's alone, and need not be looked up
        self._files = pairs.astype("uint32")
        self._lines = lines[starts[is_shared]]
        self._starts = starts[is_shared]
        self._counts = counts[is_shared]

    def holders(self, lines: np.ndarray) -> np.ndarray:
        """How many files have held each of a file's lines."""
        if not len(self._lines):
            return np.ones(len(lines), "int64")
        places = self._lines.searchsorted(lines)
        is_shared = self._lines.take(places, mode="clip") == lines
        return np.where(is_shared, self._counts.take(places, mode="clip"), 1)

    def likely_sources(self, lines: np.ndarray, *, heir: int) -> list[int]:
        """The other files that have held many of these lines, the one with the most first."""
        sample = lines[:_SAMPLE_LINES]  # checksums are as good as random, and so is this choice
        holders = self.holders(sample)
        is_telling = holders <= MOST_HOLDERS
        shared = sample[is_telling & (holders > 1)]
        needed = max(MIN_LINES, MIN_SHARE_OF_ONE * np.count_nonzero(is_telling))
        if len(shared) < needed:
            return []
        places = self._lines.searchsorted(shared)
        counts = self._counts[places]
        # Each line's files are one run of `_files`. These offsets lay the runs end to end.
        offsets = np.repeat(self._starts[places] - (np.cumsum(counts) - counts), counts)
        held = Counter(self._files[offsets + np.arange(len(offsets))].tolist())
        return [file for file, count in held.most_common() if count >= needed and file != heir]


def _starts_of_runs(values: np.ndarray) -> np.ndarray:
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return np.flatnonzero(is_start)


def _arrivals(
    ledger: Ledger, rows: list[int], survey: _Survey, index: _Index, fingerprints: Fingerprints
) -> Iterator[_Arrival]:
    """The arrivals for which the index knows a likely source."""
    for row in rows:
        lines = fingerprints[ledger.changes.blob[row]]
        if len(lines) < MIN_LINES or _LICENCE.search(ledger.path(row)):
            continue
        is_new = np.ones(len(lines), bool)
        if row in survey.growths:
            is_new = ~among(lines, fingerprints[ledger.changes.old_blob[row]])
        likely = index.likely_sources(lines[is_new], heir=ledger.files[row])
        if row in survey.growths:
            likely = [file for file in likely if file in survey.growths[row]]
        else:
            likely = [file for file in likely if ledger.rows_of_file(file)[0] < row]
        if likely:
            holders = index.holders(lines)
            is_telling = holders <= MOST_HOLDERS
            brought = is_telling & is_new
            yield _Arrival(row, lines[brought], holders[brought], is_telling.sum(), likely)


def _candidates(ledger: Ledger, arrival: _Arrival, ancestors: Ancestors) -> list[_Candidate]:
    """Those of the likely sources that existed before the arrival, even if deleted by then."""
    rows = ledger.rows_of_commit(ledger.positions[arrival.row])
    candidates = []
    for file in arrival.likely_sources:
        own_rows = ledger.rows_of_file(file)
        if own_rows[0] >= rows.start:
            continue
        past = past_of(ledger, file, ancestors)
        if not len(past):
            continue
        in_commit = own_rows[(own_rows >= rows.start) & (own_rows < rows.stop)]
        row = in_commit[0] if len(in_commit) else past[-1]
        old_blob, blob = bytes(ledger.changes.old_blob[row]), bytes(ledger.changes.blob[row])
        if ledger.changes.status[row] == b"D":
            before, after = old_blob, b""
        else:
            before, after = old_blob if len(in_commit) else blob, blob
        candidates.append(_Candidate(file, ledger.path(row), past, before, after))
    return candidates[:_MOST_CANDIDATES]


def _judge(
    ledger: Ledger, arrival: _Arrival, candidates: list[_Candidate], fingerprints: Fingerprints
) -> list[Origin]:
    """Take the source that explains most lines, then the best for the rest, and so on."""
    path = ledger.path(arrival.row)
    own_lines = fingerprints[ledger.changes.blob[arrival.row]]
    heir, position = int(ledger.files[arrival.row]), int(ledger.positions[arrival.row])
    offers = []
    for candidate in candidates:
        before, after = fingerprints[candidate.blob], fingerprints[candidate.blob_after]
        shared = among(arrival.lines, before)
        count = int(np.count_nonzero(shared))
        if count < MIN_LINES:
            continue
        share = min(1.0, among(before, own_lines).mean())
        is_moved = 2 * np.count_nonzero(among(arrival.lines[shared], after)) <= count
        holders = np.median(arrival.holders[shared])
        if is_moved or is_real_copy(
            path, candidate.path, lines=count, share=share, holders=holders
        ):
            origin = Origin(heir, candidate.file, position, candidate.past, share)
            offers.append((shared, is_moved, origin))
    origins = []
    unexplained = np.ones(len(arrival.lines), bool)
    while offers:
        # Between sources that explain as much, one that gave its lines away, or else the older.
        merits = [
            (np.count_nonzero(shared & unexplained), is_moved, len(origin.past))
            for shared, is_moved, origin in offers
        ]
        best = max(merits)
        if best[0] < max(MIN_LINES, MIN_SHARE_OF_ONE * arrival.size):
            break
        shared, _, origin = offers.pop(merits.index(best))
        unexplained &= ~shared
        origins.append(origin)
    explained = np.count_nonzero(~unexplained) / len(unexplained) if origins else 0
    # A deleted file that is written anew under its old name needs less evidence.
    namesakes = {one.file for one in candidates if one.path == path and not one.blob_after}
    is_revived = any(origin.source in namesakes for origin in origins)
    return origins if is_revived or explained >= MIN_SHARE_OF_ALL else []


def is_real_copy(
    heir: bytes, source: bytes, *, lines: int, share: float, holders: float = 2
) -> bool:
    """Whether lines that the source keeps are more than a snippet, a licence or a template.

    ``share`` is their part of the source, and ``holders`` how many files hold a typical one.
    """
    if lines < (MIN_LINES if share >= NEARLY_ALL else MIN_COPIED_LINES) or _LICENCE.search(heir):
        return False
    is_test = _TEST.search(heir) is not None
    is_from_template = _TEMPLATE.search(source) and not _TEMPLATE.search(heir)
    if lines >= SCAFFOLD_LINES:
        is_copied_again = holders > 2
        return not is_test or not (is_from_template or is_copied_again)
    is_scaffold = is_test or is_from_template or holders > MOST_SCAFFOLD_HOLDERS
    return share >= MIN_SHARE_COPIED and not is_scaffold
