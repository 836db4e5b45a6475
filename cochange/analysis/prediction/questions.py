"""The questions of a replay: a past commit, split into the part that is shown and the part to be found."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cochange.analysis.prediction.shared_words import Wording
from cochange.analysis.prediction.timeline import Moment, Query, Timeline, as_it_happened
from cochange.history import History

MOST_FILES = 30


@dataclass(frozen=True)
class Question:
    """One commit, and what was known before it."""

    moment: Moment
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
        """The steps that edit from ``least`` to `MOST_FILES` files which existed before and still do after."""
        return np.flatnonzero((self.known_counts >= least) & (self.known_counts <= MOST_FILES))

    def questions(self, steps: np.ndarray, seed: int) -> Iterator[Question]:
        """A question for each step. Its split depends on the seed and the commit's hash, and on nothing later."""
        timeline, paths = self.timeline, self.history.changes["path"]
        hashes = self.history.commits["hash"].to_numpy()[timeline.commits[steps]]
        for step, name in zip(steps.tolist(), hashes, strict=True):
            moment = Moment(timeline, step)
            span = slice(timeline.starts[step], timeline.starts[step + 1])
            members = timeline.members[span]
            draw = random.Random(
                f"{seed} {name}"
            ).random  # the one method whose sequence Python promises to keep
            known = np.array(sorted(members[self._known[span]], key=lambda _: draw()), np.int64)
            cut = 1 + int(draw() * (len(known) - 1))
            part, existed = known[:cut], members[self._existed[span]]
            new = [paths.iat[row] for row in timeline.rows[span][self._new[span]]]
            yield Question(
                moment,
                Query(part, [*map(moment.path, part)]),
                known[cut:],
                Query(existed, [*map(moment.path, existed), *new]),
            )


def _alive_before(timeline: Timeline, files: np.ndarray, commits: np.ndarray) -> np.ndarray:
    """Whether each file had a name just before its commit."""
    when, who, name = timeline.namings.T
    keys = who * (timeline.end + 1) + when
    order = np.argsort(keys, kind="stable")
    latest = np.searchsorted(keys[order], files * (timeline.end + 1) + commits) - 1
    return (
        (latest >= 0)
        & (np.append(who[order], -1)[latest] == files)
        & (np.append(name[order], -1)[latest] >= 0)
    )
