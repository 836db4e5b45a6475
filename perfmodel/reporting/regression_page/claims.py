"""What a headline may claim: only what the runs on either side of a step, and the last ones, show.

The table of steps compares long levels, at the likeliest place. A reader who looks at the series
sees a few runs, which may creep, scatter or have come back. So a slowdown leads the page only if
it is plain there too, and it is told in those runs' own figures.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.regressions.defaults import LEFT_WHEN_RECOVERED
from perfmodel.regressions.detection import MIN_LEVEL_RUNS
from perfmodel.regressions.levels.noise import MAD_TO_SCALE
from perfmodel.regressions.tables import or_zero
from perfmodel.regressions.witnesses import Witness

LEAST_SIZE = 0.1  # machines drift by less, and so does compiled code with its layout
_PLAIN_SIZE = 0.2  # a smaller step needs a second environment, or calm runs
_CALM = 6.0  # the step, in the noise's standard deviations
_RUNS = 10  # on each side
_LAST_RUNS = 5
_HABIT_RUNS = 30  # on each side, in which a series must keep away from the other level
_MOST_STRAYS = 0.1  # the share of them that may lie there; twice as many with the runs' slowness
_NEAR = 0.25  # of a step: a run so near to a level lies on it
_MOST_TRIED = 50  # of an event's steps


class Claim(NamedTuple):
    """One step, as its runs show it. ``before``, ``after`` and ``last`` are medians of a few."""

    step: pd.Series
    start: str  # the commits between which it surely lies
    end: str
    before: float
    after: float
    last: float
    last_commit: str
    is_superseded: bool  # another environment or version has measured later commits
    is_newest_back: bool  # too new a mend to count

    @property
    def is_placed(self) -> bool:
        """Whether it lies in its event's range, for which the suspects are ranked."""
        return (self.start, self.end) == (self.step["before_commit"], self.step["after_commit"])

    @property
    def ratio(self) -> float:
        return self.after / self.before if self.before else np.inf

    @property
    def ratio_last(self) -> float:
        return self.last / self.before if self.before else np.inf


def plainest(steps: pd.DataFrame, witnesses: dict[str, Witness]) -> Claim | None:
    """The claim for one event's standing slowdowns, if any of them is plain to see.

    It is the largest, unless another of a third of its size tells more of today, or of the place.
    """
    largest = np.minimum(steps["ratio"], steps["ratio_today"]).nlargest(_MOST_TRIED)
    largest = largest[steps["ratio"][largest.index] >= 1 + LEAST_SIZE / 2]
    tried = (_claim(steps.loc[at], witnesses) for at in largest.index)
    claims = [claim for claim in tried if claim]
    large = (one for one in claims if one.ratio**3 >= claims[0].ratio)
    return min(large, key=lambda one: (one.is_superseded, not one.is_placed), default=None)


def _claim(step: pd.Series, witnesses: dict[str, Witness]) -> Claim | None:
    witness = witnesses[step["environment"]]
    suite, found = witness.suite, witness.found
    is_own = (suite.benchmarks == step["benchmark"]) & (suite.versions == step["version"])
    row, column = int(is_own.argmax()), suite.commits.index(step["run_after"])
    runs = np.flatnonzero(~np.isnan(found.values[row]))
    series = _Series(suite.log_values[row, runs], found.values[row, runs], found.levels[row, runs])
    at = int(np.searchsorted(runs, column))
    first, last = series.beyond_a_ramp(at, *np.searchsorted(runs, witness.runs_around(row, column)))
    figures = series.figures(at, first, last, is_witnessed=step["environments_seen"] > 1)
    if figures is None:
        return None

    start, end = suite.commits[runs[first]], suite.commits[runs[last]]
    if (first, last) == (at - 1, at):  # another environment may have narrowed it
        start, end = step["before_commit"], step["after_commit"]
    before, after, today = or_zero(np.exp(figures), suite.zeros[row]).tolist()
    return Claim(
        step=step,
        start=start,
        end=end,
        before=before,
        after=after,
        last=today,
        last_commit=suite.commits[runs[-1]],
        is_superseded=witness.places[runs[-1]] < _last_place(step["benchmark"], witnesses),
        is_newest_back=series.measured[-1] - figures[0] < _NEAR * (figures[1] - figures[0]),
    )


def _last_place(benchmark: str, witnesses: dict[str, Witness]) -> int:
    return max(
        witness.places[last]
        for witness in witnesses.values()
        for last in witness.last_measured[witness.suite.benchmarks == benchmark, -1]
        if last >= 0
    )


class _Series(NamedTuple):
    """The logarithms of one series, without gaps. ``at`` is a step's first run at its new level."""

    measured: np.ndarray
    calm: np.ndarray  # less the slowness of each run
    levels: np.ndarray

    def _level_of(self, run: int) -> np.ndarray:
        """The runs that share a run's level."""
        stretch = np.cumsum(np.diff(self.levels, prepend=self.levels[0]) != 0)
        return np.flatnonzero(stretch == stretch[run])

    def _noise(self, runs: np.ndarray) -> float:
        return MAD_TO_SCALE * float(np.median(np.abs(self.calm[runs] - self.levels[runs])))

    def beyond_a_ramp(self, at: int, first: int, last: int) -> tuple[int, int]:
        """Two runs around a step, moved apart until each lies on its level."""
        old, new = self._level_of(at - 1)[-_RUNS:], self._level_of(at)[:_RUNS]
        size = self.levels[at] - self.levels[at - 1]
        off = max(_NEAR * size, 3 * self._noise(np.r_[old, new]))
        while first > old[0] and self.calm[first] > np.median(self.calm[old]) + off:
            first -= 1
        while last < new[-1] and self.calm[last] < np.median(self.calm[new]) - off:
            last += 1
        return first, last

    def figures(self, at: int, first: int, last: int, *, is_witnessed: bool) -> list[float] | None:
        """The medians up to ``first``, from ``last`` on and at the end, if the step is plain."""
        old, new = self._level_of(at - 1), self._level_of(at)
        old = old[: max(first + 1 - old[0], MIN_LEVEL_RUNS)][-_HABIT_RUNS:]
        new = new[min(last - at, len(new) - MIN_LEVEL_RUNS) :][:_HABIT_RUNS]
        sides = old[-_RUNS:], new[:_RUNS], self._level_of(-1)[-_LAST_RUNS:]
        before, after, today = (float(np.median(self.measured[side])) for side in sides)
        rise, noise = after - before, self._noise(np.r_[sides[:2]])

        if rise < np.log1p(_PLAIN_SIZE):
            if rise < np.log1p(LEAST_SIZE) or (rise < _CALM * noise and not is_witnessed):
                return None
            old = np.arange(old[-1] + 1)[-_HABIT_RUNS:]  # a small step must reach a new level
        for values, most in ((self.calm, _MOST_STRAYS), (self.measured, 2 * _MOST_STRAYS)):
            shares = (values - before) / rise
            if max((shares[old] > 1 - _NEAR).mean(), (shares[new] < _NEAR).mean()) > most:
                return None
        since = pd.Series(self.measured[new[0] :]).rolling(_RUNS).median()
        if (since - before < _NEAR * rise).any():  # it came back, so what stands is another step
            return None
        is_left = today - before >= max(LEFT_WHEN_RECOVERED * rise, 2 * noise, LEAST_SIZE / 2)
        return [before, after, today] if is_left else None
