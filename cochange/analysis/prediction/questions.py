"""The questions of a replay: a past commit, split into a shown part and a part to be found."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cochange.analysis.prediction.identities import GONE
from cochange.analysis.prediction.shared_words import Wording
from cochange.analysis.prediction.timeline import KnownBefore, Query, Timeline, as_it_happened
from cochange.history import History

MOST_FILES = 30


@dataclass(frozen=True)
class Question:
    """One commit, and what was known before it."""

    moment: KnownBefore
    part: Query  # a random part of the known files; all of them if there is only one
    answer: np.ndarray  # the other known files
    whole: Query  # all that the commit changed, new and deleted files too


class Replay:
    """A history to be asked about, commit by commit."""

    def __init__(self, history: History, max_files: int, wording: Wording | None = None) -> None:
        self.history = history
        self.timeline: Timeline = as_it_happened(history, max_files, wording)
        timeline = self.timeline
        status = history.changes["status"].to_numpy("U1")[timeline.rows]
        commits = timeline.commits[timeline.member_steps]
        self._existed = _alive_before(timeline, timeline.members, commits)
        self._known = self._existed & ((status == "M") | (status == "R"))
        self._new = ~self._existed & (status != "D")
        self.known_counts = np.bincount(
            timeline.member_steps[self._known], minlength=len(timeline.commits)
        )

    def steps(self, least: int) -> np.ndarray:
        """The steps that edit from ``least`` to `MOST_FILES` files which exist before and after."""
        return np.flatnonzero((self.known_counts >= least) & (self.known_counts <= MOST_FILES))

    def questions(self, steps: np.ndarray, seed: int) -> Iterator[Question]:
        """A question for each step. Its split depends on the seed and the commit's hash alone."""
        hashes = self.history.commits["hash"].to_numpy()[self.timeline.commits[steps]]
        paths = self.history.changes["path"]
        for step, commit_hash in zip(steps.tolist(), hashes, strict=True):
            yield self._question(step, random.Random(f"{seed} {commit_hash}"), paths)

    def _question(self, step: int, generator: random.Random, paths: pd.Series) -> Question:
        timeline = self.timeline
        moment = KnownBefore(timeline, step)
        edits = slice(timeline.starts[step], timeline.starts[step + 1])
        files = timeline.members[edits]

        # random() is the one method whose sequence Python promises to keep.
        shuffled = sorted(files[self._known[edits]], key=lambda _: generator.random())
        cut = 1 + int(generator.random() * (len(shuffled) - 1))
        shown, hidden = np.split(np.array(shuffled, np.int64), [cut])

        existed = files[self._existed[edits]]
        new_paths = [paths.iat[row] for row in timeline.rows[edits][self._new[edits]]]
        return Question(
            moment=moment,
            part=Query(shown, [*map(moment.path, shown)]),
            answer=hidden,
            whole=Query(existed, [*map(moment.path, existed), *new_paths]),
        )


def _alive_before(timeline: Timeline, files: np.ndarray, commits: np.ndarray) -> np.ndarray:
    """Whether each file had a name just before its commit."""
    naming_commits, named_files, names = timeline.namings.T
    stride = timeline.end + 1
    keys = named_files * stride + naming_commits
    order = np.argsort(keys, kind="stable")
    latest = np.searchsorted(keys[order], files * stride + commits) - 1
    # Where there is no earlier naming, -1 picks the appended value.
    is_same_file = np.append(named_files[order], -1)[latest] == files
    has_name = np.append(names[order], GONE)[latest] != GONE
    return is_same_file & has_name
