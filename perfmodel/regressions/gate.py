"""The check for a CI job: has anything got slower since a revision, and stayed so?"""

from __future__ import annotations

import json

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.wording import counted, option
from cochange.git.graph import commits_up_to, graph_of
from perfmodel.kernels.level_steps import MIN_LEVEL_RUNS
from perfmodel.regressions.causes import CODE
from perfmodel.regressions.ordering import Timeline, commits_by_date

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

    commits = commits_by_date(timeline.results)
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
    since: str, earlier: set[str], all_steps: pd.DataFrame, timeline: Timeline
) -> pd.DataFrame:
    """The steps after the ``earlier`` commits, with the verdict in ``attrs`` and in notes."""
    later = {commit for line in timeline.lines.values() for commit in line} - earlier
    if len(later) < MIN_LEVEL_RUNS:
        note(
            f"Results cover only {counted(len(later), 'commit')} after that revision, and a new "
            f"level needs {MIN_LEVEL_RUNS}, so a slowdown there cannot be found yet."
        )
    is_earlier = all_steps["after_commit"].isin(earlier)
    steps = all_steps[~is_earlier].reset_index(drop=True)
    excused = steps[_is_open_slowdown(steps) & (steps["cause"] != CODE)]
    if len(excused):
        note(
            f"The environment seems to have slowed {_extent(excused, since)}, which does not fail "
            f"the check: {excused.at[excused['ratio'].idxmax(), 'reason']}."
        )
    slowdowns = failing(steps)
    if len(slowdowns):
        note(f"The code has slowed {_extent(slowdowns, since)}.", first=True)
    steps.attrs["fails"] = not slowdowns.empty
    # As text, since pandas copies attrs in every operation. See `with_earlier_steps`.
    steps.attrs["earlier_steps"] = json.dumps(all_steps[is_earlier][EVENT_COLUMNS].to_dict("list"))
    return steps


def with_earlier_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """The `EVENT_COLUMNS` of the steps, and of those that `steps_since` left out before them."""
    earlier = json.loads(steps.attrs.get("earlier_steps", "{}"))
    columns = {name: [*earlier.get(name, ()), *steps[name]] for name in EVENT_COLUMNS}
    return pd.DataFrame(columns).astype({"ratio": "float64"})


def failing(steps: pd.DataFrame) -> pd.DataFrame:
    """The slowdowns that the code caused and that are not known to have recovered."""
    return steps[_is_open_slowdown(steps) & (steps["cause"] == CODE)]


def _is_open_slowdown(steps: pd.DataFrame) -> pd.Series:
    return (steps["ratio"] > 1) & ~steps["recovered"].fillna(False)


def _extent(slowdowns: pd.DataFrame, since: str) -> str:
    benchmarks = counted(slowdowns["benchmark"].nunique(), "benchmark")
    worst = slowdowns["ratio"].max() - 1
    return f"{benchmarks} since {since}, by up to {worst:.0%}"
