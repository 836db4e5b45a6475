"""How much is left of each step today, and whether it has recovered."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.regressions.causes import BLAMING, BROKEN, ENVIRONMENT, HARNESS
from perfmodel.regressions.defaults import LEFT_WHEN_RECOVERED
from perfmodel.regressions.detection import MIN_LEVEL_RUNS
from perfmodel.regressions.witnesses import Witness

_BRIEF_RUNS = 10


class _Span(NamedTuple):
    """The places between which one series was measured."""

    first: int
    last: int
    environment: str
    row: int
    is_current: bool
    level: float  # its last; NaN if it is too short to have one


def judge_recovery(steps: pd.DataFrame, witnesses: Mapping[str, Witness]) -> None:
    """Add ``ratio_today``, ``ends_a_dip`` and ``recovered``, which may be unknown.

    A step has recovered if today's level is three quarters of the way back, if later commits once
    brought it that far, or if a later environment saw them do so.
    """
    steps["ends_a_dip"] = _ends_a_dip(steps)
    left, is_undone = _within_each_series(steps, witnesses)
    left_today = left.copy()
    is_known = np.ones(len(steps), dtype=bool)
    spans = _spans(witnesses)
    by_series = steps.groupby(["environment", "row"]).indices
    ends, moves = steps["end"].to_numpy(), _moves_by_commits(steps)
    unexcused = steps["size"].fillna(0).to_numpy() - _excused(steps)
    none = np.empty(0, dtype=int)
    columns = ["benchmark", "environment", "row", "cause", "size", "end"]
    for at, (benchmark, environment, row, cause, size, end) in zip(
        np.flatnonzero(~is_undone), steps.loc[~is_undone, columns].to_numpy(), strict=True
    ):
        witness = witnesses[environment]
        own = next(one for one in spans[benchmark] if one[2:4] == (environment, row))
        if cause == BROKEN:
            is_undone[at] = any(one.last > witness.places[-1] for one in spans[benchmark])
            is_known[at] = not witness.is_retired
            continue
        # A mend in a series' last runs is too new to show there.
        seen_until = witness.places[max(witness.last_measured[row, -1] - MIN_LEVEL_RUNS + 1, 0)]
        # As within a series, one speed-up cannot mend each of several slowdowns in a row.
        fellows = by_series[environment, row]
        piled_up = max(1 + moves[fellows[fellows > at]].sum() / size, 1)
        sizes_there = {}
        for later in (one for one in spans[benchmark] if one.last > own.last):
            its = by_series.get((later.environment, later.row), none)
            sizes_there[later] = its_own_size = moves[its[ends[its] == end]].sum() or size
            to_mend = min(left[at] / size, piled_up) * its_own_size
            shares_left = (to_mend + moves[its[ends[its] > seen_until]].cumsum()) / its_own_size
            is_undone[at] |= (shares_left <= LEFT_WHEN_RECOVERED).any()
        is_known[at] = _is_followed_until_today(own, spans[benchmark], size)
        for earlier, later in itertools.pairwise(_relay(own, spans[benchmark])):
            its = by_series.get((later.environment, later.row), none)
            moved = unexcused[its[ends[its] > earlier.last]].sum()
            left_today[at] += moved * min(abs(size / sizes_there[later]), 1)
        is_undone[at] |= left_today[at] / size <= LEFT_WHEN_RECOVERED
    steps["ratio_today"] = np.exp(left_today)
    recovered = pd.Series(is_undone, index=steps.index, dtype="boolean")
    steps["recovered"] = recovered.where(is_undone | is_known)


def _ends_a_dip(steps: pd.DataFrame) -> pd.Series:
    """Whether each step only takes back a speed-up of a few runs.

    Such a level is neither a mend nor a standard to hold later ones against: often the machine had
    a lucky spell, or the code skipped its work.
    """
    previous = steps.groupby(["environment", "row"])[["size", "column"]].shift()
    is_brief = steps["column"] - previous["column"] < _BRIEF_RUNS
    return is_brief & (
        (steps["size"] + previous["size"]).abs() < LEFT_WHEN_RECOVERED * steps["size"]
    )


def _moves_by_commits(steps: pd.DataFrame) -> np.ndarray:
    """The part of each step that a commit made, and not all benchmarks' surroundings."""
    is_own = steps["cause"].isin(BLAMING) & ~steps["is_wide"]
    return (steps["size"] - steps["common"]).where(is_own, 0).fillna(0).to_numpy()


def _excused(steps: pd.DataFrame) -> np.ndarray:
    """The part of each step that a machine or a harness made, which is known to have changed."""
    causes = [steps["cause"] == HARNESS, steps["cause"] == ENVIRONMENT]
    return np.select(causes, [steps["size"], steps["common"]])


def _least_left(size: float, moves: np.ndarray, whole: np.ndarray) -> float:
    """The least share of a step that the later ones left, of which commits made ``moves``.

    The rest of their ``whole`` sizes may be a machine that comes and goes, so it counts only as a
    mend, and only as far as it lasts until today.
    """
    rest = (whole - moves).cumsum() / size
    return (1 + moves.cumsum() / size + np.maximum(rest, rest[-1]).clip(max=0)).min()


def _relay(own: _Span, spans: list[_Span]) -> Iterator[_Span]:
    """A series, and those that carry its benchmark on to its last run."""
    yield own
    while later := [span for span in spans if span.last > own.last]:
        own = min(later, key=lambda span: (max(span.first, own.last), -span.last))
        yield own


def _within_each_series(
    steps: pd.DataFrame, witnesses: Mapping[str, Witness]
) -> tuple[np.ndarray, np.ndarray]:
    """Today's level over that before each step, and whether the step was undone.

    A machine or a harness that is known to have changed mends no code, so its part is left out.
    """
    sizes, moves = steps["size"].fillna(0).to_numpy(), _moves_by_commits(steps)
    is_blamed = steps["cause"].isin(BLAMING).to_numpy()
    ends_a_dip = steps["ends_a_dip"].to_numpy()
    lasts = ~(
        ends_a_dip | np.roll(ends_a_dip, -1)
    )  # a series' steps stand in the order of its runs
    excused = _excused(steps)
    left = -np.log(steps["before"].to_numpy())
    is_undone = np.zeros(len(steps), dtype=bool)
    for (environment, row), rows in steps.groupby(["environment", "row"]).indices.items():
        witness = witnesses[environment]
        rows = rows[sizes[rows] != 0]
        left[rows] += witness.found.levels[row, witness.last_measured[row, -1]]
        left[rows] -= is_blamed[rows] * (excused[rows].sum() - excused[rows].cumsum())
        for number, at in enumerate(rows[:-1]):
            after = rows[number + 1 :]
            whole = sizes[after] - excused[after] * is_blamed[at]
            counts = lasts[after] | (sizes[at] < 0)
            later = (moves[after] if moves[at] else whole) * counts
            is_undone[at] = _least_left(sizes[at], later, whole * counts) <= LEFT_WHEN_RECOVERED
    left[sizes == 0] = np.nan
    return left, is_undone | (left / steps["size"].to_numpy() <= LEFT_WHEN_RECOVERED)


def _spans(witnesses: Mapping[str, Witness]) -> dict[str, list[_Span]]:
    """By benchmark, the earliest first."""
    spans = defaultdict(list)
    for environment, witness in witnesses.items():
        suite, places = witness.suite, witness.places
        for row in np.flatnonzero(witness.last_measured[:, -1] >= 0).tolist():
            first, last = places[[witness.first_measured[row], witness.last_measured[row, -1]]]
            level = witness.found.levels[row, witness.last_measured[row, -1]]
            span = _Span(first, last, environment, row, witness.is_current[row], level)
            spans[suite.benchmarks[row]].append(span)
    return {benchmark: sorted(own) for benchmark, own in spans.items()}


def _is_followed_until_today(own: _Span, spans: list[_Span], size: float) -> bool:
    """Whether later series leave no gap to hide a mend, or a current one is still at this level."""
    later = [span for span in spans if span.last > own.last]
    if any(span.is_current and abs(span.level - own.level) < abs(size) / 2 for span in later):
        return True
    for span in later:
        if span.environment != own.environment and span.first <= own.last < span.last:
            own = span._replace(is_current=span.is_current or own.is_current)
    return bool(own.is_current)
