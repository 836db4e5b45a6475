"""Questions with known answers for the ranking of suspects, from four projects' benchmark results.

An event whose range holds one commit names its own cause. Widening that range to ten commits, in
the order in which they landed, makes a question. The true commit takes each of the ten places in
turn. Events with a few commits make weaker questions, for training only: one of those is the cause.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import cochange as cc
import perfmodel as pm
from perfmodel.regressions.ordering import line_up
from perfmodel.regressions.suspects.clues import Clues, Event, Precedents, events_of
from perfmodel.regressions.suspects.diffs import read_diffs
from perfmodel.regressions.suspects.project import Project
from perfmodel.regressions.suspects.signals import diff_signals, history_signals

PROJECTS = {  # the GitHub repositories of the code and of its results
    "numpy": ("numpy/numpy", "pv/numpy-bench"),
    "scipy": ("scipy/scipy", "pv/scipy-bench"),
    "numba": ("numba/numba", "numba/numba-benchmark"),
    "pybamm": ("pybamm-team/PyBaMM", "pybamm-team/pybamm-bench"),
}
WIDTH = 10
_LONGEST_WEAK_RANGE = 8
_LEAST_LOCATED = 0.9
_CLEAR_RATIO = 1.2


class Case(NamedTuple):
    """One event's commits, with `WIDTH` - 1 others on either side."""

    project: str
    commit: str  # the range's last
    when: float  # where that lies among the project's measured commits, from 0 to 1
    is_confirmed: bool  # see _confirmed_events
    signals: pd.DataFrame  # a row for each commit
    in_range: np.ndarray

    @property
    def is_exact(self) -> bool:
        """Whether the cause is known."""
        return self.in_range.sum() == 1


def load(clones: Path, name: str) -> tuple[pd.DataFrame, cc.History]:
    """A project's results and history, from clones that are named as on GitHub."""
    code, results = (clones / repository.partition("/")[2] for repository in PROJECTS[name])
    return pm.read_results(results / "results"), cc.mine(code)


def _landing_order(results: pd.DataFrame, project: Project) -> tuple[list[int], list[int]]:
    """The commits of the measured period, as the first parents bring them in; and the measured."""
    graph = project.graph
    lines = line_up(results, project.history).lines.values()
    measured = sorted({graph.require(commit) for line in lines for commit in line})
    main_line = graph.main_line(measured[-1])
    start = max(bisect.bisect_right(main_line, measured[0]) - 1, 0)
    hashes = [graph.hashes[commit] for commit in main_line[start:]]
    landings = itertools.starmap(graph.between, itertools.pairwise(hashes))
    return np.concatenate(list(landings)).tolist(), measured


def _widened(
    events: list[Event], located: pd.Series, order: list[int]
) -> Iterator[tuple[Event, list[int]]]:
    """Each usable event, with its commits and their neighbours. A range counts once."""
    place = {commit: at for at, commit in enumerate(order)}
    seen = set()
    for event in events:
        commits = tuple(event.commits.tolist())
        is_usable = 0 < len(commits) <= _LONGEST_WEAK_RANGE and set(commits) <= place.keys()
        if not is_usable or commits in seen or located[event.number] < _LEAST_LOCATED:
            continue
        seen.add(commits)
        places = [place[commit] for commit in commits]
        start, stop = min(places) - (WIDTH - 1), max(places) + WIDTH
        if start >= 0 and stop <= len(order) and stop - start < 4 * WIDTH:
            yield event, order[start:stop]


def _confirmed_events(steps: pd.DataFrame, events: list[Event]) -> set[int]:
    """The events in which a benchmark moved by 20% or more in two environments.

    Many a lone step comes from the state of a machine, and its commit is then no true answer. The
    two steps must go the same way, in ranges that share a commit.
    """
    commits = {event.number: set(event.commits.tolist()) for event in events}
    columns = ["event", "benchmark", "environment", "ratio"]
    table = pd.DataFrame({name: steps[name].to_numpy() for name in columns})
    is_clear = np.log(table["ratio"]).abs() >= np.log(_CLEAR_RATIO)
    clear = table[is_clear & table["event"].isin(commits)].assign(is_slower=table["ratio"] > 1)
    pairs = clear.merge(clear, on=["benchmark", "is_slower"])
    pairs = pairs[pairs["environment_x"] != pairs["environment_y"]]
    pairs = pairs[["event_x", "event_y"]].drop_duplicates()
    return {one for one, other in pairs.itertuples(index=False) if commits[one] & commits[other]}


def cases_of(
    name: str, results: pd.DataFrame, steps: pd.DataFrame, history: cc.History
) -> list[Case]:
    """One project's cases. Their signals use nothing from the widened range's first commit on."""
    project = Project(history)
    events = events_of(steps, project)
    precedents = Precedents(events, project)
    order, measured = _landing_order(results, project)
    widened = list(_widened(events, steps.groupby("event")["located"].max(), order))
    diffs = dict(read_diffs(project, [commit for _, commits in widened for commit in commits]))
    code = steps.attrs.get("benchmark_code", {})
    confirmed = _confirmed_events(steps, events)
    cases = []
    for event, commits in widened:
        clues = Clues(Event(event.number, np.sort(commits), event.moves), project, precedents, code)
        rows = []
        for commit in commits:
            signals = history_signals(commit, project, clues)
            signals |= diff_signals(diffs.get(commit, []), clues.name, clues.source)
            rows.append({signal: float(found.value) for signal, found in signals.items()})
        last = event.commits[-1]
        cases.append(
            Case(
                project=name,
                commit=project.graph.hashes[last],
                when=np.searchsorted(measured, last) / len(measured),
                is_confirmed=event.number in confirmed,
                signals=pd.DataFrame(rows),
                in_range=np.isin(commits, event.commits),
            )
        )
    return cases
