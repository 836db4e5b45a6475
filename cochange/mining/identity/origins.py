"""Which file was split from, copied from or merged out of which others, and which lines it took.

An *arrival* is a change that may bring another file's lines: a new file, or a file that grows in a
commit that deletes or guts another. The history of lines links only the files of one commit, and a
copy's source is often untouched or long deleted. So an index of every line's checksum names the
likeliest sources, and the arrival is compared with those as they were just before its commit.

Lines that many files hold are boilerplate, and are evidence of nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cochange.git.repository import Objects
from cochange.git.snapshot import read_blobs
from cochange.mining.identity.copies import LICENCE, MIN_LINES, is_real_copy, preamble_lines
from cochange.mining.identity.inheritance import Ancestors, Bequest, Ledger, ancestors_of, past_of
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.links import NO_LINE
from cochange.mining.lines.tokens import WEIGHT_SHIFT
from cochange.mining.pasts.walking import continued, edits_of
from cochange.mining.sorting import among, distinct, starts_of_runs

MIN_SHARE_OF_ONE = 0.15  # of the heir's lines, for each of its sources
MIN_SHARE_OF_ALL = 0.5  # the same, for all its sources together
MOST_HOLDERS = 10  # a line that more files have held is boilerplate

_LEAST_WEIGHT = 3  # letters and digits, for a line to be evidence
_MOST_CANDIDATES = 8
_SAMPLE_LINES = 128
_GUTTED = 0.8  # of a file's lines, lost in one commit
_NOTHING = np.zeros(0, "int32")


class _Source(NamedTuple):
    """A file that an arrival may have taken lines from."""

    file: int
    path: bytes
    before: np.ndarray  # its lines just before the arrival's commit
    after: np.ndarray  # what that commit leaves of them
    age: int  # its changes until then


class _Taking(NamedTuple):
    """The lines that an arrival took from one source."""

    row: int
    source: _Source
    copies: np.ndarray
    originals: np.ndarray


def bequests_of_lines(
    ledger: Ledger, lines: LineHistory, objects: Objects, heirs: set[int]
) -> list[Bequest]:
    """For these files, their sources and so on: the past of the lines that each took."""
    search = _Search(ledger, lines)
    takings: list[_Taking] = []
    searched: set[int] = set()
    while heirs:
        searched |= heirs
        takings += search.takings(heirs, objects)
        heirs = {taking.source.file for taking in takings} - searched
    return list(_bequests(search, takings)) if takings else []


def _bequests(search: _Search, takings: list[_Taking]) -> Iterator[Bequest]:
    ledger, lines = search.ledger, search.lines
    earlier = continued(lines, across_files=False)
    for taking in takings:
        earlier[taking.copies] = taking.originals
    positions = ledger.positions[[taking.row for taking in takings]]
    groups = [taking.originals for taking in takings]
    edits = edits_of(lines, groups, earlier, lines.row_commits.searchsorted(positions).tolist())
    sizes = np.diff((lines.first_lines + lines.first_removed)[lines.first_hunks])
    shares = (edits.added + edits.deleted) / sizes[edits.rows]
    bounds = edits.groups.searchsorted(np.arange(len(takings) + 1))
    for number, (taking, position) in enumerate(zip(takings, positions.tolist(), strict=True)):
        own = np.arange(bounds[number], bounds[number + 1])
        own = own[~search.is_merge[edits.rows[own]]]
        own = own[search.ancestors[position].include(lines.row_commits[edits.rows[own]])]
        rows = search.line_rows.searchsorted(edits.rows[own])
        yield Bequest(
            int(ledger.files[taking.row]), position, taking.source.path, rows, shares[own]
        )


class _Search:
    """Finds arrivals and their sources. Rows are the ledger's, unless a name says otherwise."""

    def __init__(self, ledger: Ledger, lines: LineHistory) -> None:
        self.ledger, self.lines = ledger, lines
        self.is_merge = ledger.commits.parent_counts[lines.row_commits] > 1  # by row of `lines`
        self.line_rows = np.flatnonzero(~self.is_merge)  # by row: its number in `lines`
        self._merged = np.flatnonzero(self.is_merge & (lines.row_bases >= 0))
        self._merged = self._merged[np.diff(lines.first_hunks)[self._merged] > 0]
        self._arrivals = _arrivals(ledger)
        positions = ledger.positions[list(self._arrivals)]
        self.ancestors = ancestors_of(ledger.commits, set(positions.tolist()))
        files = np.full(len(lines.row_commits) + 1, -1, "int32")  # the last is NO_LINE's
        files[self.line_rows] = ledger.files
        self._index = _Index(lines.tokens, files[lines.line_rows])

    def takings(self, heirs: set[int], objects: Objects) -> list[_Taking]:
        """What these files took from others. Only a likely heir's text is read."""
        ledger = self.ledger
        rows = [row for row in self._arrivals if ledger.files[row] in heirs]
        likely = {row: files for row in rows if (files := self._likely_sources(row))}
        if not likely:
            return []
        blobs = ledger.changes.blob[list(likely)].tolist()
        preambles = {blob: preamble_lines(text) for blob, text, _ in read_blobs(objects, blobs)}
        return [
            taking
            for (row, files), blob in zip(likely.items(), blobs, strict=True)
            for taking in self._judge(row, files, preambles.get(blob, 0))
        ]

    def _added_by(self, row: int) -> range:
        own = self.line_rows[row]
        return range(*self.lines.first_lines[self.lines.first_hunks[own : own + 2]])

    def _checksums(self, some: np.ndarray) -> np.ndarray:
        """The distinct checksums of those lines that are long enough to tell, sorted."""
        tokens = self.lines.tokens[some]
        return distinct(tokens[tokens >> WEIGHT_SHIFT >= _LEAST_WEIGHT].astype("uint32"))

    def _likely_sources(self, row: int) -> list[int]:
        ledger, added = self.ledger, self._added_by(row)
        checksums = self._checksums(np.arange(added.start, added.stop))
        likely = self._index.likely_sources(checksums, heir=ledger.files[row])
        if not likely or LICENCE.search(ledger.path(row)):
            return []
        if emptied := self._arrivals[row]:
            likely = [file for file in likely if file in emptied]
        first_row = ledger.first_rows[ledger.positions[row]]
        return [file for file in likely if ledger.rows_of_file(file)[0] < first_row]

    def _source(self, file: int, position: int, ancestors: Ancestors) -> _Source | None:
        """A file just before a commit, or as it last was if it had been deleted."""
        ledger, lines = self.ledger, self.lines
        past, own = past_of(ledger, file, ancestors), ledger.rows_of_file(file)
        if not len(past):
            return None
        in_commit = own[ledger.positions[own] == position]
        row = in_commit[0] if len(in_commit) else past[-1]
        version = self.line_rows[row]
        is_deleted = ledger.changes.status[row] == b"D"
        if is_deleted or len(in_commit):
            base = lines.row_bases[version]
            before = lines.lines_after(base) if base >= 0 else _NOTHING
            after = _NOTHING if is_deleted else lines.lines_after(version)
        else:  # a later merge may have brought the edits of two branches together
            merged = self._merged[lines.row_paths[self._merged] == lines.row_paths[version]]
            merged = merged[ancestors.include(lines.row_commits[merged])]
            before = after = lines.lines_after(merged.max(initial=version))
        return _Source(file, ledger.path(row), before, after, len(past))

    def _judge(self, row: int, files: list[int], preamble: int) -> list[_Taking]:
        """Take the source that explains most lines, then the best for the rest, and so on."""
        path, position = self.ledger.path(row), int(self.ledger.positions[row])
        whole = self.lines.lines_after(self.line_rows[row])
        body = whole[preamble:]
        is_added = body >= self._added_by(row).start
        checksums = self._checksums(body)
        telling = checksums[self._index.holders(checksums) <= MOST_HOLDERS]
        brought = telling[~among(telling, self._checksums(body[~is_added]))]
        needed = max(MIN_LINES, MIN_SHARE_OF_ONE * len(telling))
        if len(brought) < needed:
            return []
        offers = []
        for file in files[:_MOST_CANDIDATES]:
            if (source := self._source(file, position, self.ancestors[position])) is None:
                continue
            before = self._checksums(source.before)
            shared = among(brought, before)
            if (count := int(shared.sum())) < needed:
                continue
            kept = np.count_nonzero(among(brought[shared], self._checksums(source.after)))
            is_moved = 2 * kept <= count
            share = among(before, self._checksums(whole)).mean()
            holders = np.median(self._index.holders(brought[shared]))
            if is_moved or is_real_copy(
                path, source.path, lines=count, share=share, holders=holders
            ):
                offers.append((shared, is_moved, source))

        takings = []
        unexplained = np.ones(len(brought), bool)
        free = body[is_added]
        while offers:
            # Between sources that explain as much, one that gave its lines away, or else the older.
            merits = [
                (np.count_nonzero(shared & unexplained), is_moved, source.age)
                for shared, is_moved, source in offers
            ]
            if max(merits)[0] < needed:
                break
            shared, _, source = offers.pop(merits.index(max(merits)))
            originals = _originals(self.lines.tokens, free, source.before, brought[unexplained])
            is_taken = originals != NO_LINE
            takings.append(_Taking(row, source, free[is_taken], originals[is_taken]))
            free, unexplained = free[~is_taken], unexplained & ~shared
        # A deleted file that is written anew under its old name needs less evidence.
        is_revived = any(one.source.path == path and not len(one.source.after) for one in takings)
        return takings if is_revived or 1 - unexplained.mean() >= MIN_SHARE_OF_ALL else []


def _arrivals(ledger: Ledger) -> dict[int, list[int]]:
    """Row → the files that its commit empties, or none for a new file. Line counts tell."""
    added, deleted = np.maximum(ledger.changes.added, 0), np.maximum(ledger.changes.deleted, 0)
    lost = deleted - added
    running = np.cumsum(-lost[ledger.by_file]) + lost[ledger.by_file]
    sizes = np.empty_like(running)  # roughly the file's lines before each row
    sizes[ledger.by_file] = running - running[ledger.file_starts[ledger.files[ledger.by_file]]]
    emptied: dict[int, list[int]] = {}  # by commit
    for row in np.flatnonzero((lost >= MIN_LINES) & (lost >= _GUTTED * sizes)).tolist():
        emptied.setdefault(ledger.positions[row], []).append(ledger.files[row])
    is_new = ledger.changes.status == b"A"
    has_grown = (added >= MIN_SHARE_OF_ONE * (sizes - lost)) & np.isin(ledger.positions, [*emptied])
    rows = np.flatnonzero((added >= MIN_LINES) & (is_new | has_grown)).tolist()
    return {row: [] if is_new[row] else emptied[ledger.positions[row]] for row in rows}


def _originals(
    tokens: np.ndarray, copies: np.ndarray, source: np.ndarray, telling: np.ndarray
) -> np.ndarray:
    """For each copy, the source's line that it is, or NO_LINE.

    A telling line that the source holds once is an anchor. Any other, such as a blank line or a
    brace, is looked for at the same distance from the nearest anchor above it, or below it.
    """
    ours, theirs = tokens[copies].astype("uint32"), tokens[source].astype("uint32")
    known, first, counts = np.unique(theirs, return_index=True, return_counts=True)
    found = known.searchsorted(ours).clip(max=len(known) - 1)
    is_telling = (known[found] == ours) & among(ours, telling)
    originals = np.where(is_telling, source[first[found]], NO_LINE)
    anchors = np.flatnonzero(is_telling & (counts[found] == 1))
    if len(anchors):
        places = np.arange(len(copies))
        for nearest in (anchors.searchsorted(places), anchors.searchsorted(places, "right") - 1):
            anchor = anchors.take(nearest, mode="clip")
            there = (first[found[anchor]] + places - anchor).clip(0, len(source) - 1)
            originals = np.where(theirs[there] == ours, source[there], originals)
    return originals


class _Index:
    """For each checksum, the files that ever held such a line."""

    def __init__(self, tokens: np.ndarray, files: np.ndarray) -> None:
        """Both are by line. A line that a merge added has no file."""
        counts = (tokens >= _LEAST_WEIGHT << WEIGHT_SHIFT) & (files >= 0)
        # A line in the upper half of a number, and a file in the lower: one sort orders both.
        pairs = tokens[counts].view("uint64")
        pairs <<= np.uint64(32)
        pairs |= files[counts].view("uint32")
        pairs.sort()
        pairs = pairs[starts_of_runs(pairs)]
        lines = (pairs >> np.uint64(32)).astype("uint32")
        starts = starts_of_runs(lines)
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
