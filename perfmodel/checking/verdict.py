"""Whether the newer of two revisions is slower, in a command or in any of its benchmarks.

A benchmark is *slower* if its interval lies above 1 and its estimate reaches the threshold. It is
*not slower* if its estimate is below the threshold and its interval rules out twice that. Without
that margin, showing that the same code is the same would take hundreds of rounds.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.wording import counted, listing
from perfmodel.running.checkouts import Reading
from perfmodel.running.comparing import Ratio
from perfmodel.running.rounds import Rounds

Verdict = Literal["slower", "noisy", "not slower"]
FAILED = -1.0  # in place of a benchmark's time
_WORST_FIRST: tuple[Verdict, ...] = ("slower", "noisy", "not slower")


class Measured(NamedTuple):
    """A benchmark, or the whole command, on both sides."""

    name: str
    verdict: Verdict
    ratio: Ratio
    before: float  # the medians
    after: float
    rounds: int


def judge(rounds: Rounds, old: str, new: str, threshold: float) -> list[Measured]:
    """Run until one benchmark is slower or none is, or the rounds run out. The worst is first."""
    for readings in rounds.growing_readings([old, new]):
        names, left_out = _names(readings)
        measured = []
        for name in names:
            before, after = np.array([[one["values"][name] for one in pair] for pair in readings]).T
            ratio = rounds.ratio(after, before, among=len(names))
            medians = float(np.median(before)), float(np.median(after))
            measured.append(
                Measured(name, _verdict(ratio, threshold), ratio, *medians, len(before))
            )
        measured.sort(key=lambda one: (_WORST_FIRST.index(one.verdict), -one.ratio.estimate))
        if measured[0].verdict != "noisy":
            break
    if left_out:
        lacking = counted(len(left_out), "benchmark")
        note(f"Not checked: {lacking} that some runs or one side lacked: {listing(left_out)}.")
    return measured


def _verdict(ratio: Ratio, threshold: float) -> Verdict:
    if ratio.is_slower(threshold):
        return "slower"
    is_ruled_out = ratio.estimate <= 1 + threshold and ratio.high <= 1 + 2 * threshold
    return "not slower" if is_ruled_out else "noisy"


def _names(readings: list[list[Reading]]) -> tuple[list[str], list[str]]:
    """The benchmarks that every run has, and the others."""
    runs = [one["values"] for pair in readings for one in pair]
    each = [{name for name, value in values.items() if value != FAILED} for values in runs]
    worked = sorted(set.intersection(*each[::2]))
    if broken := [name for name in worked if all(new.get(name) == FAILED for new in runs[1::2])]:
        raise CochangeError(f"The change breaks {listing(broken)}, which worked before it.")
    shared = set.intersection(*each)
    others = sorted(set.union(*each) - shared)
    if not shared:
        raise CochangeError(f"No benchmark is in the results of every run: {listing(others)}.")
    return sorted(shared), others
