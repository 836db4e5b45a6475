"""Timing revisions in turns, for as many rounds as it takes to tell them apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cochange.git.repository import Repository
from perfmodel.running.checkouts import WHOLE, Checkouts, Reading
from perfmodel.running.comparing import RISK, Ratio, looks, ratio_of
from perfmodel.running.journal import Journal, work_folder
from perfmodel.running.processes import open_runner
from perfmodel.running.recipe import Recipe


class Comparison(NamedTuple):
    """Two revisions, measured in turns."""

    old: str
    new: str
    ratio: Ratio
    before: float  # the median times
    after: float
    rounds: int


@dataclass
class Rounds:
    """Runs the rounds that the journal does not hold yet. Make one with `open_rounds`."""

    checkouts: Checkouts
    journal: Journal
    max_rounds: int

    def compare(self, old: str, new: str, threshold: float) -> Comparison:
        """Run two revisions until the newer is clearly slower, or clearly not by ``threshold``."""
        for before, after in self.growing_samples([old, new]):
            ratio = self.ratio(after, before)
            if ratio.is_slower(threshold) or ratio.high <= 1 + threshold:
                break
        return Comparison(old, new, ratio, np.median(before), np.median(after), len(before))

    def growing_samples(self, commits: Sequence[str]) -> Iterator[np.ndarray]:
        """At each look, the times so far, with a row for each commit."""
        for rounds in self.growing_readings(commits):
            yield np.array([[one["values"][WHOLE] for one in readings] for readings in rounds]).T

    def growing_readings(self, commits: Sequence[str]) -> Iterator[list[list[Reading]]]:
        """At each look, the rounds so far, with a reading for each commit."""
        for count in looks(self.max_rounds):
            while len(self.journal.rounds(commits)) < count:
                self._run_round(commits)
            yield self.journal.rounds(commits)[:count]

    def ratio(self, new: np.ndarray, old: np.ndarray, *, among: int = 1) -> Ratio:
        """The ratio at one look. It shares the risk of error with all looks at ``among`` ratios."""
        return ratio_of(new, old, risk=RISK / len(looks(self.max_rounds)) / among)

    def _run_round(self, commits: Sequence[str]) -> None:
        self.checkouts.keep_only(commits)
        first = len(self.journal.rounds(commits)) % len(commits)  # each goes first in its turn
        taken = {one: self.checkouts.reading(one) for one in [*commits[first:], *commits[:first]]}
        self.journal.add_round(commits, [taken[commit] for commit in commits])


@contextmanager
def open_rounds(
    repository: Repository, recipe: Recipe, ends: Sequence[str], *, max_rounds: int, fresh: bool
) -> Iterator[Rounds]:
    """Rounds that go on where an interrupted run of the same recipe and ``ends`` stopped."""
    question = [str(repository.folder), repository.subfolder, *ends, repr(recipe)]
    with (
        work_folder(question, recipe.surroundings(), fresh=fresh) as folder,
        open_runner() as runner,
    ):
        checkouts = Checkouts(repository, recipe, runner, folder / "checkouts")
        yield Rounds(checkouts, Journal(folder / "journal.json"), max_rounds)
