"""What a headline may claim: only what the runs on either side of a step, and the last ones, show.

The table of steps compares long levels, at the likeliest place. A reader who looks at the series
sees a few runs, which may creep, scatter or have come back. So one test serves every slowdown:

- It is plain: `LEAST_SIZE` or more, with the runs on each side keeping to their own level.
- It lasts: it never came back for long, and its newest runs are slow, in any later series too.
- It is `LARGE` if its runs overlap, nothing measures it now, or the results cannot tell its cause.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.regressions.causes import NEW_LOOPS, UNCLEAR, UNRECORDED
from perfmodel.regressions.detection import MIN_FUNCTIONS, MIN_LEVEL_RUNS, groups_of
from perfmodel.regressions.edits import NO_EDITS
from perfmodel.regressions.levels.gaps import row_medians
from perfmodel.regressions.levels.noise import MAD_TO_SCALE
from perfmodel.regressions.names import function_of
from perfmodel.regressions.steps import Judgement
from perfmodel.regressions.tables import or_zero
from perfmodel.regressions.witnesses import Witness

LEAST_SIZE = 0.2  # machines drift by less, and so does compiled code with its layout
LARGE = 0.5  # shared runners differ by less
LEAST_COUNTED = 0.1  # of the other steps in a range
WEEKS = 14  # days, in which a machine or its packages may change unrecorded
_RUNS = 10  # on each side
_LAST_RUNS = 5
_HABIT_RUNS = 30  # on each side, in which a series must keep away from the other level
_MOST_STRAYS = 0.1  # the share of them that may lie there; twice as many with the runs' slowness
_MOST_OVERLAP = 1  # runs beyond the middle of a step that is not large
_NEAR = 0.25  # of a step: a run so near to a level lies on it
_MOST_TRIED = 50  # of an event's steps


class Ending(NamedTuple):
    """The last runs of one series."""

    environment: str
    version: str
    commit: str
    place: int
    values: np.ndarray

    @property
    def median(self) -> float:
        return float(np.median(self.values))


class Claim(NamedTuple):
    """One step, as its runs show it. ``before`` and ``after`` are medians of a few."""

    step: pd.Series
    start: str  # the commits between which it surely lies
    end: str
    measured_ends: tuple[str, str]  # those of its own series, to which the figures belong
    before: float
    after: float
    own: Ending
    newest: Ending  # of any environment and version
    days_apart: float  # of the runs at its two ends; NaN if unknown
    doubt: str  # why the results cannot tell its cause
    is_shared: bool  # the doubt is that most benchmarks moved
    others_share: float = 0.0  # of the other benchmark functions, those with a step in its range

    @property
    def ratio(self) -> float:
        return self.after / self.before if self.before else np.inf


def plainest(steps: pd.DataFrame, found: Judgement) -> Claim | None:
    """The claim for one event's slowdowns, if any of them passes the test.

    It is the largest, unless another of a third of its size tells more of today, or of the place.
    """
    large = steps[steps["ratio"] >= 1 + LEAST_SIZE * 3 / 4]  # its runs may show a little more
    largest = np.minimum(large["ratio"], large["ratio_today"])
    tried = pd.Series(largest).nlargest(_MOST_TRIED).index
    claims = [claim for _, step in steps.loc[tried].iterrows() if (claim := _claim(step, found))]

    def weakness(claim: Claim) -> tuple[bool, int, bool]:
        is_placed = (claim.start, claim.end) == tuple(claim.step[["before_commit", "after_commit"]])
        return bool(claim.doubt), -claim.own.place, not is_placed

    alike = (claim for claim in claims if claim.ratio**3 >= claims[0].ratio)
    claim = min(alike, key=weakness, default=None)
    if claim is None:
        return None
    claim = _with_its_range(claim, found)
    return None if claim.doubt and claim.ratio < 1 + LARGE else claim


def largest_still_slow(steps: pd.DataFrame, found: Judgement) -> pd.Series | None:
    """The largest of the steps whose benchmark's newest runs are slow too."""
    left = steps["ratio_today"].clip(upper=steps["ratio"])
    for _, step in steps.loc[left.nlargest(_MOST_TRIED).index].iterrows():
        newest = newest_runs(series_of(step["benchmark"], found.witnesses.values()))
        if newest.median > (step["before"] + step["after"]) / 2:
            return step
    return None


def _with_its_range(claim: Claim, found: Judgement) -> Claim:
    """The claim with what the other steps in its range say, and then the repository."""
    step, steps = claim.step, found.steps
    suite = found.witnesses[step["environment"]].suite
    ends = step["run_before"], step["run_after"], claim.start, claim.end
    columns = [suite.commits.index(end) for end in ends if end in suite.commits]
    is_there = steps["run_after"].isin(suite.commits[min(columns) + 1 : max(columns) + 1])
    is_there &= steps["environment"] == step["environment"]
    there = steps.loc[is_there, ["benchmark", "ratio", "reason"]]

    is_measured = ~np.isnan(suite.log_values[:, columns[1]])
    others = set(suite.functions[is_measured]) - {function_of(step["benchmark"])}
    stepped = there["benchmark"][(there["ratio"] - 1).abs() >= LEAST_COUNTED]
    moved = len(others.intersection(map(function_of, stepped)))
    claim = claim._replace(others_share=moved / max(len(others), 1))
    if not claim.doubt and claim.days_apart >= WEEKS and moved > max(len(others) / 2, 1):
        doubt = f"{moved:,} of the {len(others):,} other benchmark functions moved there too"
        claim = claim._replace(doubt=doubt, is_shared=True)
    if len(looped := there[there["reason"].str.startswith(NEW_LOOPS)]):
        benchmark, reason = looped.iloc[0][["benchmark", "reason"]]
        doubt = f"the harness changed there (in {benchmark}, {reason})"
        return claim._replace(doubt="; ".join(filter(None, [doubt, claim.doubt])), is_shared=False)
    if claim.doubt or not found.edits:
        return claim
    return claim._replace(doubt=found.edits.out_of_reach(claim.start, claim.end, step["benchmark"]))


def series_of(benchmark: str, witnesses: Iterable[Witness]) -> list[tuple[Witness, int]]:
    """The benchmark's row in each environment and version that has a value of it."""
    return [
        (witness, row)
        for witness in witnesses
        for row in np.flatnonzero(witness.suite.benchmarks == benchmark).tolist()
        if witness.last_measured[row, -1] >= 0
    ]


def newest_runs(series: list[tuple[Witness, int]]) -> Ending:
    """Those of the series that measured the latest commit; of several, the best."""
    endings = (_ending(witness, row) for witness, row in series)
    return max(endings, key=lambda ending: (ending.place, -ending.median))


def _ending(witness: Witness, row: int) -> Ending:
    """Up to `_LAST_RUNS`, and none from before the series' last step."""
    suite = witness.suite
    last_step = np.flatnonzero(witness.found.steps[row]).max(initial=0)
    runs = np.flatnonzero(~np.isnan(suite.log_values[row]))
    runs = runs[runs >= last_step][-_LAST_RUNS:]
    values = or_zero(np.exp(suite.log_values[row, runs]), suite.zeros[row])
    commit, place = suite.commits[runs[-1]], witness.places[runs[-1]]
    return Ending(suite.environment, suite.versions[row], commit, place, values)


def _claim(step: pd.Series, found: Judgement) -> Claim | None:
    witness = found.witnesses[step["environment"]]
    suite, levels, calm = witness.suite, witness.found.levels, witness.found.values
    is_own = (suite.benchmarks == step["benchmark"]) & (suite.versions == step["version"])
    row, column = int(is_own.argmax()), suite.commits.index(step["run_after"])
    runs = np.flatnonzero(~np.isnan(calm[row]))
    series = _Series(suite.log_values[row, runs], calm[row, runs], levels[row, runs])
    at = int(np.searchsorted(runs, column))
    first, last = series.beyond_a_ramp(at, *np.searchsorted(runs, witness.runs_around(row, column)))
    if (sides := series.plain_sides(at, first, last)) is None:
        return None

    earlier, later = (series.measured[side] for side in sides)
    old, new = float(np.median(earlier)), float(np.median(later))
    rise = new - old
    everywhere = series_of(step["benchmark"], found.witnesses.values())
    own, newest = _ending(witness, row), newest_runs(everywhere)
    if newest.place <= own.place:
        newest = own
    since = [series.measured[sides[1][0] :]]
    since += [one.suite.log_values[its, one.places > own.place] for one, its in everywhere]
    if (
        own.median < np.exp(old + max(_NEAR * rise, np.log1p(LEAST_SIZE / 2)))
        or newest.median < min(np.exp(old + rise / 2), own.median)
        or any(_stayed_under(values, old + _NEAR * rise) for values in since)
    ):
        return None

    returns = int((later < old + _NEAR * rise).sum())
    shared = _others_moved(witness, row, [runs[side] for side in sides], rise)
    doubt = (
        (step["reason"] if step["cause"] == UNCLEAR else "")
        or shared
        or f"{returns} of the {len(later)} runs after it gave the old value" * bool(returns)
        or _moves_by_itself(step, found.steps, rise)
    )
    middle = old + rise / 2
    overlap = (earlier > middle).sum() + (later < middle).sum()
    is_clean = overlap <= _MOST_OVERLAP and series.measured[-1] > middle
    if rise < np.log1p(LARGE) and (doubt or not is_clean or pd.isna(step["recovered"])):
        return None
    start, end = ends = suite.commits[runs[first]], suite.commits[runs[last]]
    if (first, last) == (at - 1, at):  # another environment may have narrowed it
        start, end = step["before_commit"], step["after_commit"]
    before, after = or_zero(np.exp([old, new]), suite.zeros[row]).tolist()
    days = abs(suite.started[runs[last]] - suite.started[runs[first]]) / np.timedelta64(1, "D")
    is_shared = bool(doubt) and (doubt == shared or doubt.endswith(UNRECORDED))
    return Claim(step, start, end, ends, before, after, own, newest, days, doubt, is_shared)


def _stayed_under(values: np.ndarray, bound: float) -> bool:
    """Whether a series came back for a while, so that what stands now is another step."""
    return bool((pd.Series(values).dropna().rolling(_RUNS).median() < bound).any())


def _others_moved(witness: Witness, row: int, sides: list[np.ndarray], rise: float) -> str:
    """In words, if most other benchmark functions moved half as far there."""
    suite = witness.suite
    before, after = (row_medians(suite.log_values[:, side]) for side in sides)
    functions = suite.functions
    is_other = (functions != functions[row]) & (suite.units == suite.units[row])
    moves = (
        pd.Series((after - before)[is_other])
        .groupby(groups_of(functions[is_other]))
        .median()
        .dropna()
    )
    moved = int((moves > rise / 2).sum())
    if len(moves) < MIN_FUNCTIONS - 1 or moved <= len(moves) / 2:
        return ""
    by = f"{np.expm1(rise / 2):,.0%}"
    return f"{moved:,} of the {len(moves):,} other benchmark functions rose by over {by} there too"


def _moves_by_itself(step: pd.Series, steps: pd.DataFrame, rise: float) -> str:
    """In words, if the benchmark has moved half as far where no code changed."""
    if not (is_idle := steps["reason"] == NO_EDITS).any():
        return ""
    is_own = (steps["benchmark"] == step["benchmark"]) & (
        steps["environment"] == step["environment"]
    )
    own = steps.loc[is_idle & is_own, ["ratio", "event"]]
    alike = own[np.abs(np.log(own["ratio"].clip(1e-9, 1e9))) > rise / 2]
    if alike.empty:
        return ""
    ratio, event = alike["ratio"].iloc[0], alike["event"].iloc[0]
    return f"it also moved by {ratio - 1:+,.0%} in event {event}, where no code changed"


class _Series(NamedTuple):
    """The logarithms of one series, without gaps. ``at`` is a step's first run at its new level."""

    measured: np.ndarray
    calm: np.ndarray  # less the slowness of each run
    levels: np.ndarray

    def _level_of(self, run: int) -> np.ndarray:
        """The runs that share a run's level."""
        stretch = np.cumsum(np.diff(self.levels, prepend=self.levels[0]) != 0)
        return np.flatnonzero(stretch == stretch[run])

    def beyond_a_ramp(self, at: int, first: int, last: int) -> tuple[int, int]:
        """Two runs around a step, moved apart until each lies on its level."""
        old, new = self._level_of(at - 1)[-_RUNS:], self._level_of(at)[:_RUNS]
        noise = MAD_TO_SCALE * np.median(np.abs(self.calm - self.levels)[np.r_[old, new]])
        off = max(_NEAR * (self.levels[at] - self.levels[at - 1]), 3 * noise)
        while first > old[0] and self.calm[first] > np.median(self.calm[old]) + off:
            first -= 1
        while last < new[-1] and self.calm[last] < np.median(self.calm[new]) - off:
            last += 1
        return first, last

    def plain_sides(self, at: int, first: int, last: int) -> tuple[np.ndarray, np.ndarray] | None:
        """A few runs up to ``first``, and a few from ``last`` on, if the step is plain."""
        old, new = self._level_of(at - 1), self._level_of(at)
        if first < old[0] or last > new[-1]:  # it cannot be told from the step beside it
            return None
        old = old[: max(first + 1 - old[0], MIN_LEVEL_RUNS)][-_HABIT_RUNS:]
        new = new[min(last - at, len(new) - MIN_LEVEL_RUNS) :][:_HABIT_RUNS]
        sides = old[-_RUNS:], new[:_RUNS]
        before, after = (np.median(self.measured[side]) for side in sides)
        if (rise := after - before) < np.log1p(LEAST_SIZE):
            return None
        for values, most in ((self.calm, _MOST_STRAYS), (self.measured, 2 * _MOST_STRAYS)):
            shares = (values - before) / rise
            if max((shares[old] > 1 - _NEAR).mean(), (shares[new] < _NEAR).mean()) > most:
                return None
        return sides
