"""The check for a CI job: has anything got slower since a revision, and stayed so?"""

from __future__ import annotations

import json
from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.wording import counted, listing, option
from cochange.git.graph import commits_up_to, graph_of
from perfmodel.regressions.causes import BROKEN, CODE, FAILING
from perfmodel.regressions.defaults import FAIL, PASS, UNDECIDED
from perfmodel.regressions.detection import MIN_LEVEL_RUNS, MIN_RUNS
from perfmodel.regressions.events import is_open
from perfmodel.regressions.hashes import short
from perfmodel.regressions.ordering import Timeline
from perfmodel.regressions.witnesses import FIRMLY_LOCATED, Witness

EVENT_COLUMNS = ["event", "benchmark", "before_commit", "after_commit", "ratio", "cause"]
"""What the ranking of suspects needs to know of a step."""


def commits_before(since: str, timeline: Timeline) -> set[str]:
    """A revision and the commits that lead to it. Without a History, it must be a measured one."""
    history = timeline.history
    if history is not None:
        graph = graph_of(history)
        row = graph.find(since)
        if row is not None:
            return graph.ancestors(row)
        return set(history.commits["hash"][commits_up_to(history, since)])

    commits = timeline.commits
    matches = [commit for commit in commits if commit.startswith(since.lower())]
    if since in commits:
        matches = [since]
    if len(matches) != 1:
        raise CochangeError(
            f"{option('since', since)} names no single measured commit. Give the repository "
            f"({option('history', flag='--repo')}) to use a tag, a branch or any commit."
        )
    return set(commits[: commits.index(matches[0]) + 1])


def steps_since(
    since: str,
    earlier: set[str],
    all_steps: pd.DataFrame,
    unconfirmed: pd.DataFrame,
    witnesses: Collection[Witness],
) -> pd.DataFrame:
    """The steps after the ``earlier`` commits, with the verdict in ``attrs`` and in notes."""
    is_earlier = all_steps["after_commit"].isin(earlier)
    steps = all_steps[~is_earlier].reset_index(drop=True)
    unconfirmed = unconfirmed[~unconfirmed["after_commit"].isin(earlier)]
    bordering = _at_the_border(failing(all_steps[is_earlier]), earlier, witnesses)
    if len(bordering):
        note(
            f"{_name(bordering.iloc[0])} slowed {_by(bordering['ratio'].iloc[0])} at {since} or "
            "just after it, and the runs cannot tell which.",
            first=True,
        )
    runs = np.concatenate([[0], *(_runs_judged(witness, earlier) for witness in witnesses)])
    against = failing(steps)
    _note_what_is_let_pass(steps[is_open(steps)].drop(against.index), since)
    if len(unconfirmed):
        note(unconfirmed_in_words(unconfirmed), first=True)
    for cause in reversed(FAILING):
        if len(own := against[against["cause"] == cause]):
            note(_charge(own, cause, since), first=True)
    if 0 < runs.max() < MIN_LEVEL_RUNS:
        note(
            f"Results cover only {counted(runs.max(), 'commit')} after {since}, and a new level "
            f"needs {MIN_LEVEL_RUNS}, so only a slowdown far beyond the noise would show yet."
        )

    if len(against):
        verdict = FAIL
    elif not runs.any():
        verdict = UNDECIDED
        note(
            f"Nothing could be judged: no series of {MIN_RUNS} commits or more has a result "
            f"after {since}.",
            first=True,
        )
    elif len(unconfirmed) or len(bordering):
        verdict = UNDECIDED
    else:
        verdict = PASS
        judged = counted(int((runs > 0).sum()), "series", "series")
        note(f"Passed: no slowdown since {since} stands against the code, in {judged}.", first=True)
    steps.attrs |= {"verdict": verdict, "fails": verdict != PASS}
    # As text, since pandas copies attrs in every operation. See `with_earlier_steps`.
    steps.attrs["earlier_steps"] = json.dumps(all_steps[is_earlier][EVENT_COLUMNS].to_dict("list"))
    return steps


def _at_the_border(
    steps: pd.DataFrame, earlier: set[str], witnesses: Collection[Witness]
) -> pd.DataFrame:
    """The steps at the last of the earlier runs that may as well lie after it."""
    commits = (witness.suite.commits for witness in witnesses)
    last = [one for own in commits for one, later in pairwise(own) if later not in earlier]
    return steps[steps["run_after"].isin(last) & (steps["located"] < FIRMLY_LOCATED)]


def _runs_judged(witness: Witness, earlier: set[str]) -> np.ndarray:
    """How many values of each series were judged after the earlier commits."""
    is_later = [commit not in earlier for commit in witness.suite.commits]
    return (~np.isnan(witness.found.levels[:, is_later])).sum(axis=1)


def with_earlier_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """The `EVENT_COLUMNS` of the steps, and of those that `steps_since` left out before them."""
    earlier = json.loads(steps.attrs.get("earlier_steps", "{}"))
    columns = {name: [*earlier.get(name, ()), *steps[name]] for name in EVENT_COLUMNS}
    return pd.DataFrame(columns).astype({"ratio": "float64"})


def failing(steps: pd.DataFrame) -> pd.DataFrame:
    """The slowdowns and failures that stand, and that neither evidence nor the settings excuse."""
    return steps[is_open(steps) & steps["cause"].isin(FAILING) & ~steps["accepted"]]


def unconfirmed_in_words(unconfirmed: pd.DataFrame) -> str:
    """The slowest of the series whose newest runs are slow, and how many there are."""
    worst = unconfirmed.iloc[0]
    return (
        f"Unconfirmed: the newest runs are unusually slow in "
        f"{counted(len(unconfirmed), 'series', 'series')}, most of all in {_name(worst)}, "
        f"{_by(worst['ratio'])} from {short(worst['after_commit'])} on. "
        f"Measure more commits: {why_unconfirmed(worst)}."
    )


def why_unconfirmed(series: pd.Series) -> str:
    """Why its slow runs are no step yet."""
    if series["runs"] < MIN_LEVEL_RUNS:
        return f"a new level needs {MIN_LEVEL_RUNS}"
    return "a few earlier runs were as slow"


def _name(step: pd.Series) -> str:
    return str(step["benchmark"]) + f" in {step['environment']}" * bool(step["environment"])


def _charge(steps: pd.DataFrame, cause: str, since: str) -> str:
    if cause == BROKEN:
        first = steps.iloc[0]
        names = listing(steps["benchmark"].unique().tolist(), limit=3)
        return (
            f"Broken since {since}: {names}. {_name(first)} gives no result from "
            f"{short(first['after_commit'])} on: {first['reason']}."
        )
    if cause == CODE:
        return f"The code has slowed {_extent(steps, since)}."
    return f"Something has slowed {_extent(steps, since)}, and it may be the code: {_why(steps)}."


def _note_what_is_let_pass(steps: pd.DataFrame, since: str) -> None:
    if accepted := steps["accepted"].sum():
        note(f"The settings accept {counted(accepted, 'regression')} since {since}.")
    for cause, own in steps[~steps["accepted"]].groupby("cause"):
        note(
            f"The {cause} has slowed {_extent(own, since)}, which does not fail the check: "
            f"{_why(own)}."
        )


def _why(slowdowns: pd.DataFrame) -> str:
    return str(slowdowns.at[slowdowns["ratio"].idxmax(), "reason"])


def _extent(slowdowns: pd.DataFrame, since: str) -> str:
    benchmarks = counted(slowdowns["benchmark"].nunique(), "benchmark")
    return f"{benchmarks} since {since}, {_by(slowdowns['ratio'].max(), 'by up to')}"


def _by(ratio: float, by: str = "by") -> str:
    return "in a rise from 0" if np.isinf(ratio) else f"{by} {ratio - 1:,.0%}"
