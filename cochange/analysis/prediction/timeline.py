"""A history as arrays, and what was known of it at one moment.

A *step* is a commit that counts as evidence: it edits something and is within the cap on size. Everything that predicts
reads a `Moment`, which answers from earlier commits alone.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cochange.analysis.prediction.names import PATH_WORDS, WORDS, Names, rarity
from cochange.analysis.prediction.shared_words import NO_WORDS, Wording, Words
from cochange.common.errors import require_at_least
from cochange.history import History

GONE = -1
HORIZONS = (3, 30, 300, 3000)  # in steps


def _spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """``arange(start, start + length)`` for each pair, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


class Timeline:
    """Which files each step edited, and what each file was called when.

    ``files`` gives the file of each row of ``history.changes``. ``namings`` has rows of (commit, file, name) in order
    of commit: after that commit the file is called ``paths[name]``, or is `GONE`.
    """

    def __init__(
        self,
        history: History,
        files: np.ndarray,
        namings: np.ndarray,
        paths: list[str],
        max_files: int,
        wording: Wording | None,
    ) -> None:
        require_at_least(0, max_files=max_files)
        changes = history.changes
        commit = changes["commit"].to_numpy(np.int64)
        self.names, self.namings = Names(paths), namings
        self.size = int(max(files.max(initial=0), namings[:, 1].max(initial=0))) + 1
        self.end = len(history.commits)
        seen, first = np.unique(files, return_index=True)
        self.first_commit = np.full(
            self.size, -1
        )  # stays so for a file older than a shallow clone or a period
        self.first_commit[seen] = np.where(
            (changes["status"] == "A").to_numpy(bool)[first], commit[first], -1
        )

        edited = changes["edited"].to_numpy(bool)
        sweeps = history.commits["size"].to_numpy() > (max_files or np.inf)
        rows = np.flatnonzero(edited & ~sweeps[commit])
        rows = rows[np.unique(commit[rows] * self.size + files[rows], return_index=True)[1]]
        self.commits, steps, self.sizes = np.unique(
            commit[rows], return_inverse=True, return_counts=True
        )
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.members, self.rows, self.member_steps = files[rows], rows, steps

        self._stride = len(self.commits) + 1
        self._keys = np.sort(self.members * self._stride + steps)
        self._offsets = np.searchsorted(self._keys, np.arange(self.size) * self._stride)

        self.wording = wording or Wording()
        self._changes, self._hashes, self._row_files = changes, history.commits["hash"], files

    @functools.cached_property
    def _versions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A sorted key of file and commit, the hash and the path, for each change that left a file in place."""
        commit = self._changes["commit"].to_numpy(np.int64)
        keys = self._row_files * self.end + commit
        rows = np.flatnonzero(self._changes["status"] != "D")
        rows = rows[np.argsort(keys[rows], kind="stable")]
        return (
            keys[rows],
            self._hashes.to_numpy()[commit[rows]],
            self._changes["path"].to_numpy()[rows],
        )

    def versions_before(self, files: np.ndarray, commit: int) -> Iterator[tuple[str, str]]:
        """(hash, path) of the last change before the commit, for files that were alive then."""
        keys, hashes, paths = self._versions
        latest = np.searchsorted(keys, files * self.end + commit) - 1
        return zip(hashes[latest], paths[latest], strict=True)

    def files_of(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(position in ``steps``, file) for each file that each of the steps edited."""
        sizes = self.sizes[steps]
        return np.repeat(np.arange(len(steps)), sizes), self.members[
            _spans(self.starts[steps], sizes)
        ]

    def steps_of(
        self, files: np.ndarray, before: int, most: int | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(position in ``files``, step, how many later steps edited that file) for each file's latest steps."""
        ends = np.searchsorted(self._keys, files * self._stride + before)
        counts = ends - self._offsets[files]
        counts = counts if most is None else np.minimum(counts, most)
        at = _spans(ends - counts, counts)
        which = np.repeat(np.arange(len(files)), counts)
        return which, self._keys[at] % self._stride, ends[which] - 1 - at


def as_it_stands(history: History, max_files: int, wording: Wording | None = None) -> Timeline:
    """The timeline for predicting the next commit, with all that the History knows of renames."""
    alive = history.files[history.files["alive"]]
    namings = np.column_stack(
        [np.full(len(alive), -1), alive["file"].to_numpy(np.int64), np.arange(len(alive))]
    )
    files = history.changes["file"].to_numpy(np.int64)
    return Timeline(history, files, namings, alive["path"].tolist(), max_files, wording)


def as_it_happened(history: History, max_files: int, wording: Wording | None = None) -> Timeline:
    """The timeline for a replay. Files are identified anew, in order, from what each commit itself says.

    `History.files` will not do: its names, its order and what it takes for one file all depend on later commits.
    """
    changes = history.changes
    codes, paths = pd.factorize(pd.concat([changes["path"], changes["old_path"]]), sort=True)
    new, old = codes[: len(changes)], codes[len(changes) :]
    commit, status = changes["commit"].to_numpy(), changes["status"].to_numpy("U1")
    order = np.lexsort((new, commit))
    bounds = np.flatnonzero(np.diff(commit[order], prepend=-1, append=-1)).tolist()
    rows = list(zip(status[order].tolist(), new[order].tolist(), old[order].tolist(), strict=True))
    tracker = _Tracker()
    found: list[int] = []
    for start, stop in itertools.pairwise(bounds):
        found += tracker.apply(int(commit[order[start]]), rows[start:stop])
    files = np.empty(len(changes), np.int64)
    files[order] = found
    namings = np.array(tracker.namings, np.int64).reshape(-1, 3)
    return Timeline(history, files, namings, paths.tolist(), max_files, wording)


class _Tracker:
    """Follows paths through commits. A path remembers its last file, since a branch may edit it after a rename."""

    def __init__(self) -> None:
        self.last_at: dict[int, int] = {}
        self.name_of: list[int] = []
        self.namings: list[tuple[int, int, int]] = []

    def _name(self, commit: int, file: int, name: int) -> None:
        self.name_of[file] = name
        self.namings.append((commit, file, name))

    def _holder(self, name: int) -> int | None:
        file = self.last_at.get(name)
        return file if file is not None and self.name_of[file] == name else None

    def apply(self, commit: int, rows: list[tuple[str, int, int]]) -> list[int]:
        earlier = [
            None if status == "A" else self.last_at.get(new if old < 0 else old)
            for status, new, old in rows
        ]
        for (status, new, old), file in zip(
            rows, earlier, strict=True
        ):  # departures first: files can swap names
            if (
                status in "DR"
                and file is not None
                and self.name_of[file] == (new if old < 0 else old)
            ):
                self._name(commit, file, GONE)
        files = []
        for (status, new, _), file in zip(rows, earlier, strict=True):
            file = self._holder(new) if file is None else file
            if file is None:
                file = len(self.name_of)
                self.name_of.append(GONE)
            if status == "R" or (status != "D" and self.name_of[file] == GONE):
                if (holder := self._holder(new)) is not None:
                    self._name(commit, holder, GONE)
                self._name(commit, file, new)
                self.last_at[new] = file
            files.append(file)
        return files


@dataclass(frozen=True, eq=False)
class Query:
    """The files that were changed: those that the past knows, and the paths of all, with the new ones last."""

    files: np.ndarray
    paths: list[str]


class Moment:
    """What was known just before a step; by default, after the last."""

    def __init__(self, timeline: Timeline, step: int | None = None) -> None:
        self.timeline = timeline
        self.step = len(timeline.commits) if step is None else step
        self.commit = timeline.end if step is None else int(timeline.commits[step])
        namings = timeline.namings[: np.searchsorted(timeline.namings[:, 0], self.commit)]
        self.name = np.full(timeline.size, GONE)
        self.name[namings[:, 1]] = namings[:, 2]
        self.alive = self.name != GONE
        self.living = np.flatnonzero(self.alive)
        past = slice(timeline.starts[self.step])
        self.edits = np.bincount(timeline.members[past], minlength=timeline.size)
        self.last_step = np.full(timeline.size, -1)
        self.last_step[timeline.members[past]] = timeline.member_steps[past]

    def path(self, file: int) -> str:
        """What a living file is called."""
        return self.timeline.names.paths[self.name[file]]

    def words(self, files: np.ndarray) -> list[Words]:
        """What the files hold: at the revision, or in a replay as their last earlier change left them."""
        timeline, living = self.timeline, files[self.alive[files]]
        if not timeline.wording.at_hand:
            return [NO_WORDS] * len(files)
        if self.commit == timeline.end:
            versions: Iterator[tuple[str, str]] = (("", self.path(file)) for file in living)
        else:
            versions = timeline.versions_before(living, self.commit)
        return [
            timeline.wording.of(*next(versions)) if alive else NO_WORDS
            for alive in self.alive[files]
        ]

    def steps_of(
        self, files: np.ndarray, most: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`Timeline.steps_of`, up to this moment."""
        return self.timeline.steps_of(files, self.step, most)

    def votes(self, steps: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For every file, the total weight of those of the steps that edited it."""
        which, files = self.timeline.files_of(steps)
        return np.bincount(files, weights[which], self.timeline.size).astype(float, copy=False)

    def birth_steps(self, files: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step at or after each known file's first commit, and whether it is that very commit."""
        born, commits = self.timeline.first_commit[files], self.timeline.commits[: self.step]
        steps = np.searchsorted(commits, born)
        return steps, np.searchsorted(commits, born, side="right") > steps

    @functools.cached_property
    def activity(self) -> np.ndarray:
        """For each of the `HORIZONS` and each file, the share of recent steps that edited it."""
        timeline, rows = self.timeline, []
        for horizon in HORIZONS:
            first = max(self.step - 4 * horizon, 0)
            weights = np.exp((np.arange(first, self.step) - self.step) / horizon)
            files = timeline.members[timeline.starts[first] : timeline.starts[self.step]]
            totals = np.bincount(
                files, np.repeat(weights, timeline.sizes[first : self.step]), timeline.size
            )
            rows.append(totals / (weights.sum() + 1e-9))
        return np.array(rows)

    @functools.cached_property
    def spelling(self) -> np.ndarray:
        """The living files' rows of `Names`."""
        return self.timeline.names.rows[self.name[self.living]]

    @functools.cached_property
    def rarities(self) -> tuple[np.ndarray, np.ndarray]:
        """How rare each word is among the living files' names, and among their paths."""
        size = self.timeline.names.size
        return rarity(self.spelling[:, WORDS], size), rarity(self.spelling[:, PATH_WORDS], size)
