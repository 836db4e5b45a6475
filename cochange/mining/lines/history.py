"""The history of every line, and the questions that it answers."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np
import numpy.lib.format as npy

from cochange.mining.lines.links import (
    COPIED,
    LEAST_COPIED,
    LEAST_MOVED,
    MERGED,
    MOVED,
    NEW,
    NO_LINE,
    UNSURE,
)
from cochange.mining.lines.tokens import WEIGHT_SHIFT

UNKNOWN_COMMIT = -1
_MOST_HEADER_BYTES = 1024


@dataclass(frozen=True, kw_only=True, eq=False)
class LineHistory:
    """Every line that was ever added to a repository, without its text.

    A *row* is one commit's change to one path, a row has *hunks*, and a hunk adds *lines*. Each is
    numbered in the order of the commits, parents first, and lines from 1. A ``first_`` array says
    where each item's parts start, and then where the last one's end. A merge has hunks only where
    it differs from all its parents, and a deletion has none. A change of white space is no change.
    """

    hashes: np.ndarray  # by commit, as bytes
    is_ignored: np.ndarray  # by commit: whether .git-blame-ignore-revs lists it
    paths: list[bytes]
    row_commits: np.ndarray
    row_paths: np.ndarray
    row_bases: np.ndarray  # the row that made the version which this one starts from, or -1
    first_hunks: np.ndarray  # by row
    starts: np.ndarray  # by hunk: how many lines of the old version come before it
    first_lines: np.ndarray  # by hunk
    first_removed: np.ndarray  # by hunk, in `removed`
    removed: np.ndarray  # lines
    neighbours: np.ndarray  # by hunk: the lines before and after it, or NO_LINE
    tokens: np.ndarray  # by line; see `tokens`
    is_restyled: np.ndarray  # by line: whether its hunk seems to change only layout
    earlier: np.ndarray  # by line: the one that it continues, or NO_LINE
    links: np.ndarray  # by line: how it does; see `links`
    moves_along: np.ndarray  # by line: whether it moved in one run with the line before it
    standing_paths: np.ndarray  # the files at the revision whose contents the clone holds
    first_standing: np.ndarray  # by such a file, in `standing`
    standing: np.ndarray  # their lines, from top to bottom
    fingerprints: np.ndarray  # see `resuming`

    @cached_property
    def line_rows(self) -> np.ndarray:
        """By line: the row that added it."""
        counts = np.diff(self.first_lines[self.first_hunks], prepend=0)
        return np.repeat(np.arange(-1, len(self.row_commits), dtype="int32"), counts)

    def files(self) -> Iterator[tuple[bytes, np.ndarray]]:
        """The path and the lines of each file at the revision whose contents the clone holds."""
        bounds = pairwise(self.first_standing.tolist())
        for path, (first, end) in zip(self.standing_paths.tolist(), bounds, strict=True):
            yield self.paths[path], self.standing[first:end]

    def lines_after(self, row: int) -> np.ndarray:
        """The lines of the version that a row made. This replays the file's earlier rows."""
        from cochange.mining.lines.edits import Hunks, version_after

        hunks = Hunks(self.first_hunks, self.starts, self.first_removed, self.first_lines)
        return version_after(int(row), hunks, self.row_bases)

    def line_at(self, row: int, place: int) -> int:
        """``lines_after(row)[place]``, or 0 beyond the end. Going backwards needs no compiler."""
        hunks, starts = self.first_hunks.item, self.starts.item
        lines, removed = self.first_lines.item, self.first_removed.item
        while row >= 0:
            for hunk in range(hunks(row), hunks(row + 1)):
                if place < starts(hunk):
                    break
                line = lines(hunk) + place - starts(hunk)
                if line < lines(hunk + 1):
                    return line
                place += removed(hunk + 1) - removed(hunk) - (lines(hunk + 1) - lines(hunk))
            row = self.row_bases.item(row)
        return 0

    def replaced_by(self, line: int) -> np.ndarray:
        """The lines that were removed by the hunk which added this one."""
        hunk = self._hunk_of(line)
        return self.removed[self.first_removed[hunk] : self.first_removed[hunk + 1]]

    def removed_in(self, row: int) -> Iterator[tuple[int, int]]:
        """Each line that a row removed, after its place in the old version."""
        for hunk in range(*self.first_hunks[row : row + 2]):
            lines = self.removed[self.first_removed[hunk] : self.first_removed[hunk + 1]]
            yield from enumerate(lines.tolist(), self.starts[hunk])

    def place_of(self, line: int) -> int:
        """How many lines come before this one, in the version that added it."""
        first, hunk = self.first_hunks[self.line_rows[line]], self._hunk_of(line)
        removed = self.first_removed[hunk] - self.first_removed[first]
        return int(self.starts[hunk] - removed + line - self.first_lines[first])

    def _hunk_of(self, line: int) -> int:
        return int(self.first_lines.searchsorted(line, side="right")) - 1

    def origins(self, lines: np.ndarray, ignored: np.ndarray | None = None) -> np.ndarray:
        """For each line, the earliest one that it is the same as, or a move, copy or restyling of.

        What a commit rewrote is looked through too, if ``ignored`` is true for that commit.
        """
        found, _ = self._followed(lines, COPIED, ignored)
        places = np.arange(len(found))
        while len(places := places[self.is_restyled[found[places]]]):
            current = found[places]
            # A line in the place of none, such as a blank one, goes with a neighbour.
            hunks = self.first_lines.searchsorted(current, side="right") - 1
            before, after = self.neighbours[hunks].T
            neighbour = np.where(before == NO_LINE, after, before)
            earlier = np.where(self.links[current] == NEW, neighbour, self.earlier[current])
            goes_on = (earlier != NO_LINE) & (self.links[current] != UNSURE)
            places = places[goes_on]
            found[places], _ = self._followed(earlier[goes_on], COPIED, ignored)
        return found

    def blamed(self, lines: np.ndarray, ignored: np.ndarray | None = None) -> np.ndarray:
        """`origins` as git blame has them, for lines that follow each other in a file.

        git looks for what is left of a moved block today, piece by piece. So a piece that later
        edits have made too short to tell stays with the commit that moved it.
        """
        found, steps = self._followed(lines, MERGED, ignored)
        places = np.arange(len(found))
        is_cut = np.zeros(len(found), bool)  # from the line before it
        while len(places := places[np.isin(self.links[found[places]], (MOVED, COPIED))]):
            moved = found[places]
            is_cut[places] |= (np.diff(places, prepend=-2) != 1) | (np.diff(moved, prepend=-2) != 1)
            is_cut[places] |= ~self.moves_along[moved] | (np.diff(steps[places], prepend=0) != 0)
            pieces = np.cumsum(is_cut[places])
            weights = np.bincount(pieces, self.tokens[moved] >> WEIGHT_SHIFT)[pieces]
            places = places[
                weights >= np.where(self.links[moved] == MOVED, LEAST_MOVED, LEAST_COPIED)
            ]
            sources = self.earlier[found[places]]
            found[places], steps[places] = self._followed(sources, MERGED, ignored)
        return found

    def _followed(
        self, lines: np.ndarray, loosest: int, ignored: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each line leads, and in how many steps.

        The steps are links up to the ``loosest``, and any link of an ignored commit.
        """
        found, steps = lines.copy(), np.zeros(len(lines), "int32")
        places = np.arange(len(found))
        while len(places):
            current = found[places]
            links = self.links[current]
            goes_on = links <= loosest
            if ignored is not None:
                goes_on |= (links < NEW) & ignored[self.row_commits[self.line_rows[current]]]
            places = places[goes_on]
            found[places] = self.earlier[current[goes_on]]
            steps[places] += 1
        return found, steps

    def commits_of(self, lines: np.ndarray) -> np.ndarray:
        """The commit that added each line, or `UNKNOWN_COMMIT` where the clone cannot tell."""
        commits = self.row_commits[self.line_rows[lines]]
        return np.where(self.links[lines] == UNSURE, UNKNOWN_COMMIT, commits)

    def past(self, lines: np.ndarray) -> np.ndarray:
        """These lines, and all that they continue in any way, in order."""
        generations = [np.unique(lines)]
        while len(generations[-1]):
            current = generations[-1]
            generations.append(np.unique(self.earlier[current[self.links[current] < NEW]]))
        every = np.unique(np.concatenate(generations))
        return every[every != NO_LINE]

    def to_parts(self) -> Iterator[bytes | memoryview]:
        """What the cache keeps: each array as NumPy would save it, but with no copy."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays["paths"] = np.frombuffer(b"".join(path + b"\0" for path in self.paths), "uint8")
        for array in map(np.ascontiguousarray, arrays.values()):
            header = io.BytesIO()
            npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
            yield header.getvalue()
            yield array.reshape(-1).view("uint8").data

    @classmethod
    def from_bytes(cls, content: memoryview, *, copy: bool = True) -> LineHistory:
        """From the parts, end to end. Compiled code can only work on a ``copy``."""
        arrays: dict = {}
        for field in fields(cls):
            header = io.BytesIO(content[:_MOST_HEADER_BYTES])
            npy.read_magic(header)
            shape, _, dtype = npy.read_array_header_1_0(header)
            array = np.ndarray(shape, dtype, content, offset=header.tell())
            content = content[header.tell() + array.nbytes :]
            arrays[field.name] = array.copy() if copy else array
        return cls(**arrays | {"paths": arrays["paths"].tobytes().split(b"\0")[:-1]})
