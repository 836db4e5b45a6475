"""The search for the commit that made a command slower.

1. Check that the bad revision is slower than the good one.
2. Run the two ends and the commit between them in turns, until that commit is significantly nearer
   to one end. It then replaces that end. If the rounds run out first, the nearer end is a guess.
3. When the ends are neighbours, measure them afresh. The times that chose them would flatter the
   ratio, and a wrong turn earlier on shows here as no difference.
4. If the commit found is a merge, and its branch got slower too, search that branch.

The search keeps to one chain of parents at a time. A commit on an old branch may be slow for lack
of a later speed-up, which would mislead a search over the whole graph.
"""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cochange.common.notes import note
from perfmodel.checking.revisions import Revisions
from perfmodel.regressions.hashes import short
from perfmodel.running.checkouts import Untestable
from perfmodel.running.rounds import Comparison, Rounds

Verdict = Literal["found", "untestable", "noisy", "not slower"]


class Outcome(NamedTuple):
    """The commits that may have caused the slowdown, and the comparison across them."""

    verdict: Verdict
    commits: list[str]
    comparison: Comparison


@dataclass
class Search:
    """One bisection. ``report`` is told of each finding on the way."""

    revisions: Revisions
    rounds: Rounds
    threshold: float
    report: Callable[[str], None]

    def compare(self, old: str, new: str) -> Comparison:
        """Measure two revisions against each other."""
        measured = self.rounds.compare(old, new, self.threshold)
        self.report(
            f"{short(new)} takes {measured.ratio} as much as {short(old)}, "
            f"over {measured.rounds} rounds."
        )
        return measured

    def explain(self, overall: Comparison) -> Outcome:
        """Find the cause of the difference between a revision and its descendant."""
        if not overall.ratio.is_slower(self.threshold):
            is_clear = overall.ratio.high <= 1 + self.threshold
            return Outcome("not slower" if is_clear else "noisy", [], overall)

        whole_line = self.revisions.line(overall.old, overall.new)
        likely, proved = self._narrowed(whole_line)
        final = self.compare(likely[0], likely[-1])
        if final.ratio.is_slower():
            if len(likely) > 2:
                return Outcome("untestable", likely[1:], final)
            return self._inside_merge(final) or Outcome("found", [final.new], final)

        # A wrong turn, or many small steps. Fall back on what can be shown.
        wider = self.compare(proved[0], proved[-1])
        if wider.ratio.is_slower():
            return Outcome("noisy", proved[1:], wider)
        return Outcome("noisy", whole_line[1:], overall)

    def _narrowed(self, line: list[str]) -> tuple[list[str], list[str]]:
        """The shortest part of the line that holds the slowdown, with guesses and without."""
        proved_line = line
        has_guessed = False
        while (middle := _most_central(line, barred=self.rounds.journal.skipped)) is not None:
            commit = line[middle]
            try:
                is_slow, is_significant = self._judge(line[0], commit, line[-1])
            except Untestable as failure:
                if failure.commit != commit:
                    raise
                self.rounds.journal.skip(commit, str(failure))
                self.report(f"Skipped {short(commit)}: {failure}.")
                continue
            line = line[: middle + 1] if is_slow else line[middle:]
            has_guessed = has_guessed or not is_significant
            if not has_guessed:
                proved_line = line
            verb = "is" if is_significant else "seems"
            speed = "slow" if is_slow else "fast"
            self.report(f"{short(commit)} {verb} {speed}. Commits left: {len(line) - 1:,}.")
        return line, proved_line

    def _judge(self, old: str, commit: str, new: str) -> tuple[bool, bool]:
        """Whether most of the slowdown lies at or before ``commit``, and if significantly."""
        for before, between, after in self.rounds.growing_samples([old, commit, new]):
            against_halfway = self.rounds.ratio(between, np.sqrt(before * after))
            is_slow = against_halfway.estimate > 1
            if against_halfway.low > 1 or against_halfway.high < 1:
                return is_slow, True
            first_half = self.rounds.ratio(between, before)
            second_half = self.rounds.ratio(after, between)
            if first_half.is_slower() and second_half.is_slower():
                return is_slow, True  # either half holds a slowdown
        return is_slow, False

    def _inside_merge(self, at_merge: Comparison) -> Outcome | None:
        """The cause on a merged branch, if the commit is a merge and such a branch got slower."""
        merge = at_merge.new
        tips = [tip for tip in self.revisions.parents(merge) if tip != at_merge.old]
        for tip in tips:
            fork = self.revisions.fork_point(at_merge.old, tip)
            if fork is None or fork == tip:
                continue
            try:
                outcome = self.explain(self.compare(fork, tip))
            except Untestable as failure:
                self.rounds.journal.skip(failure.commit, str(failure))
                continue
            if outcome.commits:
                note(f"The slowdown came in with the merge {short(merge)}, at {at_merge.ratio}.")
                return outcome
        if tips:
            note(
                f"{short(merge)} is a merge, and its branch could not be shown to be slower on its "
                "own. The cause may be how the two sides combine."
            )
        return None


def _most_central(line: list[str], barred: Container[str]) -> int | None:
    """The position nearest the middle of the line, its ends aside."""
    positions = [at for at in range(1, len(line) - 1) if line[at] not in barred]
    return min(positions, key=lambda at: abs(2 * at - (len(line) - 1)), default=None)
