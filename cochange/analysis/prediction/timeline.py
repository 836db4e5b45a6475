"""A history as arrays, and what was known of it at one moment.

A *step* is a commit that counts as evidence: it edits something and is within the cap on size.
Steps and files are numbered from 0. A `Timeline` holds the table of which step edited which file,
sorted both ways, so that "the files of these steps" and "the latest steps of these files" are each
one array lookup::

    step 0: files 0, 2        members = [0, 2, 1, 0, 1]
    step 1: file 1            starts  = [0, 2, 3, 5]
    step 2: files 0, 1        sizes   = [2, 1, 2]

Everything that predicts reads a `KnownBefore`, which answers from earlier commits alone. That is
what keeps a backtest from seeing its own future.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cochange.analysis.prediction.identities import GONE, Identities, identify_in_order
from cochange.analysis.prediction.names import PATH_WORDS, WORDS, Names, rarity
from cochange.analysis.prediction.shared_words import NO_WORDS, Wording, Words
from cochange.common.errors import require_at_least
from cochange.history import History

HORIZONS = (3, 30, 300, 3000)
"""The spans of `KnownBefore.activity`, in steps."""

_HORIZONS_READ = 4  # a step further back than this many horizons weighs under 2%
_BEFORE_ALL = -1  # as a commit or a step


def _spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """``arange(start, start + length)`` for each pair, end to end."""
    offsets = np.cumsum(lengths) - lengths
    return np.repeat(starts - offsets, lengths) + np.arange(lengths.sum())


def _first_commits(changes: pd.DataFrame, files: np.ndarray, file_count: int) -> np.ndarray:
    """The commit that added each file. One that is older than a shallow clone or period has -1."""
    seen, first_rows = np.unique(files, return_index=True)
    was_added = (changes["status"] == "A").to_numpy(bool)[first_rows]
    first_commits = np.full(file_count, _BEFORE_ALL)
    first_commits[seen[was_added]] = changes["commit"].to_numpy(np.int64)[first_rows[was_added]]
    return first_commits


def _evidence_rows(history: History, files: np.ndarray, max_files: int) -> np.ndarray:
    """The rows of ``history.changes`` that count, by commit and then file, with each pair once."""
    commits = history.changes["commit"].to_numpy(np.int64)
    too_large = history.commits["size"].to_numpy() > (max_files or np.inf)
    rows = np.flatnonzero(history.changes["edited"].to_numpy(bool) & ~too_large[commits])
    pairs = commits[rows] * (files.max(initial=0) + 1) + files[rows]
    _, first_of_each = np.unique(pairs, return_index=True)
    return rows[first_of_each]


class Timeline:
    """Which files each step edited, and what each file was called when.

    Attributes
    ----------
    size, end
        The number of files, and of all commits.
    commits, sizes, starts
        For each step: its commit, how many files it edited, and where they start in ``members``.
    members, member_steps, rows
        For each edit, step by step: its file, its step, and its row of ``history.changes``.
    """

    def __init__(
        self, history: History, identities: Identities, max_files: int, wording: Wording | None
    ) -> None:
        require_at_least(0, max_files=max_files)
        files = identities.files
        self.names = Names(identities.paths)
        self.namings = identities.namings
        self.wording = wording or Wording()
        self.size = int(max(files.max(initial=0), self.namings[:, 1].max(initial=0))) + 1
        self.end = len(history.commits)
        self.first_commit = _first_commits(history.changes, files, self.size)

        self.rows = _evidence_rows(history, files, max_files)
        self.members = files[self.rows]
        self.commits, self.member_steps, self.sizes = np.unique(
            history.changes["commit"].to_numpy(np.int64)[self.rows],
            return_inverse=True,
            return_counts=True,
        )
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])

        # The same edits by file and then step, each as the one number file × stride + step.
        self._stride = len(self.commits) + 1
        self._by_file = np.sort(self.members * self._stride + self.member_steps)
        self._file_starts = np.searchsorted(self._by_file, np.arange(self.size) * self._stride)

        # Not the History itself, which a cache of timelines must not keep alive.
        self._changes = history.changes
        self._hashes = history.commits["hash"]
        self._row_files = files

    @functools.cached_property
    def _versions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each change but deletions: a sorted key of file and commit, the hash and the path."""
        commits = self._changes["commit"].to_numpy(np.int64)
        keys = self._row_files * self.end + commits
        rows = np.flatnonzero(self._changes["status"] != "D")
        rows = rows[np.argsort(keys[rows], kind="stable")]
        hashes = self._hashes.to_numpy()[commits[rows]]
        return keys[rows], hashes, self._changes["path"].to_numpy()[rows]

    def versions_before(self, files: np.ndarray, commit: int) -> Iterator[tuple[str, str]]:
        """(hash, path) of the last change before the commit, for files that were alive then."""
        keys, hashes, paths = self._versions
        latest = np.searchsorted(keys, files * self.end + commit) - 1
        return zip(hashes[latest], paths[latest], strict=True)

    def files_of(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(position in ``steps``, file) for each file that each of the steps edited."""
        sizes = self.sizes[steps]
        positions = np.repeat(np.arange(len(steps)), sizes)
        return positions, self.members[_spans(self.starts[steps], sizes)]

    def steps_of(
        self, files: np.ndarray, before: int, most: int | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The latest steps of each file, ``most`` at most, before the step ``before``.

        Each is given as (position in ``files``, step, how many later steps edited that file).
        """
        ends = np.searchsorted(self._by_file, files * self._stride + before)
        counts = ends - self._file_starts[files]
        if most is not None:
            counts = np.minimum(counts, most)
        edits = _spans(ends - counts, counts)
        positions = np.repeat(np.arange(len(files)), counts)
        later_edits = ends[positions] - 1 - edits
        return positions, self._by_file[edits] % self._stride, later_edits


def as_it_stands(history: History, max_files: int, wording: Wording | None = None) -> Timeline:
    """The timeline for predicting the next commit, with all that the History knows of renames."""
    alive = history.files[history.files["alive"]]
    namings = np.column_stack(
        [np.full(len(alive), _BEFORE_ALL), alive["file"].to_numpy(np.int64), np.arange(len(alive))]
    )
    files = history.changes["file"].to_numpy(np.int64)
    identities = Identities(files, namings, alive["path"].tolist())
    return Timeline(history, identities, max_files, wording)


def as_it_happened(history: History, max_files: int, wording: Wording | None = None) -> Timeline:
    """The timeline for a replay, in which files are identified without hindsight."""
    return Timeline(history, identify_in_order(history.changes), max_files, wording)


@dataclass(frozen=True, eq=False)
class Query:
    """The files that were changed."""

    files: np.ndarray  # those that the past knows
    paths: list[str]  # theirs, and then those of the new files


class KnownBefore:
    """What was known just before a step; by default, after the last.

    Attributes
    ----------
    name, alive, edits, last_step
        For each file: its name or `GONE`, whether it exists, how many steps edited it, and the
        last that did.
    living
        The files that exist.
    """

    def __init__(self, timeline: Timeline, step: int | None = None) -> None:
        self.timeline = timeline
        self.step = len(timeline.commits) if step is None else step
        self.commit = timeline.end if step is None else int(timeline.commits[step])

        # Where an assignment names a file twice, the later value stays.
        known_namings = np.searchsorted(timeline.namings[:, 0], self.commit)
        _, files, names = timeline.namings[:known_namings].T
        self.name = np.full(timeline.size, GONE)
        self.name[files] = names
        self.alive = self.name != GONE
        self.living = np.flatnonzero(self.alive)

        past = slice(timeline.starts[self.step])
        self.edits = np.bincount(timeline.members[past], minlength=timeline.size)
        self.last_step = np.full(timeline.size, _BEFORE_ALL)
        self.last_step[timeline.members[past]] = timeline.member_steps[past]

    def path(self, file: int) -> str:
        """What a living file is called."""
        return self.timeline.names.paths[self.name[file]]

    def words(self, files: np.ndarray) -> list[Words]:
        """What the files hold: at the revision, or in a replay as their last change left them."""
        wording = self.timeline.wording
        if not wording.at_hand:
            return [NO_WORDS] * len(files)
        is_alive = self.alive[files]
        versions: Iterator[tuple[str, str]]
        if self.commit == self.timeline.end:
            versions = (("", self.path(file)) for file in files[is_alive])
        else:
            versions = self.timeline.versions_before(files[is_alive], self.commit)
        found = iter(wording.of(list(versions)))
        return [next(found) if alive else NO_WORDS for alive in is_alive.tolist()]

    def steps_of(
        self, files: np.ndarray, most: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`Timeline.steps_of`, up to this moment."""
        return self.timeline.steps_of(files, self.step, most)

    def votes(self, steps: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For every file, the total weight of those of the steps that edited it."""
        positions, files = self.timeline.files_of(steps)
        return np.bincount(files, weights[positions], self.timeline.size).astype(float, copy=False)

    def birth_steps(self, files: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step at or after each file's first commit, and whether it is that very commit."""
        born = self.timeline.first_commit[files]
        commits = self.timeline.commits[: self.step]
        steps = np.searchsorted(commits, born)
        return steps, np.searchsorted(commits, born, side="right") > steps

    @functools.cached_property
    def activity(self) -> np.ndarray:
        """For each of the `HORIZONS` and each file, the share of recent steps that edited it."""
        return np.array([self._activity_within(horizon) for horizon in HORIZONS])

    def _activity_within(self, horizon: int) -> np.ndarray:
        timeline = self.timeline
        first = max(self.step - _HORIZONS_READ * horizon, 0)
        step_weights = np.exp((np.arange(first, self.step) - self.step) / horizon)
        files = timeline.members[timeline.starts[first] : timeline.starts[self.step]]
        edit_weights = np.repeat(step_weights, timeline.sizes[first : self.step])
        return np.bincount(files, edit_weights, timeline.size) / (step_weights.sum() + 1e-9)

    @functools.cached_property
    def spelling(self) -> np.ndarray:
        """The living files' rows of `Names`."""
        return self.timeline.names.rows[self.name[self.living]]

    @functools.cached_property
    def name_word_rarity(self) -> np.ndarray:
        """How rare each word is among the living files' names."""
        return rarity(self.spelling[:, WORDS], self.timeline.names.size)

    @functools.cached_property
    def path_word_rarity(self) -> np.ndarray:
        """How rare each word is among the living files' paths."""
        return rarity(self.spelling[:, PATH_WORDS], self.timeline.names.size)
