"""The check for a CI job: has anything got slower since a revision, and stayed so?"""

from __future__ import annotations

import pandas as pd

import cochange as cc
from cochange.common.errors import CochangeError
from cochange.common.sources import split_source
from cochange.common.wording import counted
from cochange.git.graph import graph_of
from perfmodel.kernels.level_steps import MIN_LEVEL_RUNS
from perfmodel.regressions.causes import CODE
from perfmodel.regressions.hashes import as_measured
from perfmodel.regressions.ordering import commits_by_date


def reached_in_repository(revision: str, source: str, history: cc.History) -> set[str]:
    """The hashes of ``revision`` and its ancestors. ``history`` was mined from ``source``."""
    graph = graph_of(history)
    row = graph.find(revision)
    if row is not None:
        return graph.ancestors(row)
    place, _ = split_source(source)
    return set(cc.mine(place, rev=revision, lines=False).commits["hash"])


def reached_in_results(revision: str, results: pd.DataFrame) -> set[str]:
    """The measured commits up to and including ``revision``, which must be one of them."""
    commits = commits_by_date(results)
    if revision in commits:
        matches = [revision]
    else:
        matches = [commit for commit in commits if commit.startswith(revision.lower())]
    if len(matches) != 1:
        raise CochangeError(
            f"--since {revision} names no single measured commit. "
            "Give the repository with --repo to use a tag, a branch or any commit."
        )
    return set(commits[: commits.index(matches[0]) + 1])


def too_few_runs(results: pd.DataFrame, earlier: set[str]) -> str:
    """A warning if a pass would mean nothing, since hardly a later commit has been measured."""
    measured = set(results["commit"].unique())
    later = len(measured.difference(as_measured(earlier, measured)))
    if later >= MIN_LEVEL_RUNS:
        return ""
    return (
        f"Results cover only {counted(later, 'commit')} after that revision, and a new level "
        f"needs {MIN_LEVEL_RUNS}, so a slowdown there cannot be found yet."
    )


def failing(steps: pd.DataFrame) -> pd.DataFrame:
    """The slowdowns that the code caused and that are not known to have recovered."""
    return steps[_is_open_slowdown(steps) & (steps["cause"] == CODE)]


def excused(steps: pd.DataFrame) -> pd.DataFrame:
    """The slowdowns that would be `failing`, had they not been put down to the environment."""
    return steps[_is_open_slowdown(steps) & (steps["cause"] != CODE)]


def _is_open_slowdown(steps: pd.DataFrame) -> pd.Series:
    return (steps["ratio"] > 1) & ~steps["recovered"].fillna(False)
