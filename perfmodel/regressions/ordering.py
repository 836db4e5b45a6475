"""Putting measured commits in order: by the commit graph if there is one, else as best we can."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.schemas import make_table
from cochange.common.wording import counted, option
from cochange.git.graph import CommitGraph, graph_of
from cochange.git.repository import ask, decode
from perfmodel.regressions.hashes import is_hash, short
from perfmodel.regressions.tables import RESULTS, only_rows, whole_results

if TYPE_CHECKING:
    from cochange import History

_FIRST_DIGITS_OF_REAL_HASHES = 4  # numbered runs, such as 0000001, share their first digit
_DESCRIBED = re.compile(r".+-\d+-g([0-9a-f]{4,64})")  # as `git describe` names a commit


def with_skipped(history: History) -> History:
    """The History with the commits that its settings skip, since any may slow a benchmark."""
    is_as_mined = history.recipe is not None and not history.recipe.reshapes
    return history.whole if is_as_mined else history


def _dates(results: pd.DataFrame) -> pd.Series:
    """Each commit's date, in the order of the rows."""
    return results.groupby("commit", observed=True, sort=False)["time"].min()


def commits_by_date(results: pd.DataFrame) -> list[str]:
    """The measured commits by their dates.

    The rows' order settles ties and places a commit without a date. The dates tell whether the rows
    run from old to new or from new to old.
    """
    dates = _dates(results)
    gaps = dates.dropna().diff().dt.total_seconds()
    if np.sign(gaps).sum() < 0:
        dates = dates[::-1]
    return dates.ffill().bfill().sort_values(kind="stable").index.tolist()


def _tags(history: History) -> dict[str, str]:
    """The commit of each tag, if there is a repository to ask."""
    tags: dict[str, str] = {}
    for source in history.provenance.sources:
        if source.location and Path(source.location).is_dir():
            layout = "%(refname:lstrip=2) %(objectname) %(*objectname)"
            listed = decode(ask(source.location, "for-each-ref", f"--format={layout}", "refs/tags"))
            tags |= {line.split()[0]: line.split()[-1] for line in listed.splitlines()}
    return tags


def _rows_named(names: list[str], history: History) -> list[int | None]:
    """Each name's commit. A branch is no name for one, since it has moved on since it was run."""
    graph = graph_of(history)
    tags = {} if all(map(is_hash, names)) else _tags(history)
    rows = []
    for name in names:
        described = _DESCRIBED.fullmatch(name)
        untagged = described[1] if described else name
        rows.append(graph.find(tags.get(name.removeprefix("refs/tags/"), untagged)))
    return rows


def _with_full_hashes(results: pd.DataFrame, history: History) -> pd.DataFrame:
    graph = graph_of(history)
    column = results["commit"].cat
    rows = _rows_named(column.categories.tolist(), history)
    lacking = [name for name, row in zip(column.categories, rows, strict=True) if row is None]
    if len(lacking) == len(rows) and rows:
        raise CochangeError(
            f"The repository holds none of the {counted(len(rows), 'measured commit')}, such as "
            f"{short(lacking[0])}. Give the project that was measured, or leave the repository out."
        )
    spelled = [
        name if row is None else graph.hashes[row]
        for name, row in zip(column.categories, rows, strict=True)
    ]
    codes, names = pd.factorize(pd.Index(spelled, dtype="str"), sort=True)
    results = results.assign(commit=pd.Categorical.from_codes(codes[column.codes], names))
    if lacking:
        note(
            f"The history lacks {counted(len(lacking), 'measured commit')}, such as "
            f"{short(lacking[0])}. No step is sought there; fetch them, or name another revision."
        )
    return results


def in_commit_order(results: pd.DataFrame, history: History | None) -> pd.DataFrame:
    """Sort by commit, environment and benchmark, in place. What the history lacks goes last."""
    if history is None:
        commits = commits_by_date(results)
    else:
        history = with_skipped(history)
        results = _with_full_hashes(results, history)
        row_of = {name: row for row, name in enumerate(graph_of(history).hashes)}
        commits = sorted(commits_by_date(results), key=lambda name: row_of.get(name, len(row_of)))
    column = results["commit"].cat
    rank = pd.Index(commits).get_indexer(column.categories).astype(np.int32)[column.codes]
    order = np.lexsort((results["benchmark"].cat.codes, results["environment"].cat.codes, rank))
    for name in results:  # one at a time, since a copy of the whole would double the memory
        results[name] = results[name].array.take(order)
    return results


def _is_sorted_by_hash(commits: list[str]) -> bool:
    """Whether the commits stand as a folder's listing gives them, which says nothing of time."""
    if not all(is_hash(name) for name in commits):
        return False
    first_digits = {name[0] for name in commits}
    is_long = len(commits) > _FIRST_DIGITS_OF_REAL_HASHES + 1
    looks_random = is_long and len(first_digits) >= _FIRST_DIGITS_OF_REAL_HASHES
    return looks_random and commits == sorted(commits)


@dataclass(frozen=True)
class Timeline:
    """Results, and the order in which their commits are compared. Make one with `line_up`.

    ``lines`` holds each environment's commits, oldest first. With a History, hashes are spelled in
    full, and each commit of a line is an ancestor of the next. ``results`` holds the rows with a
    value, and ``failures`` those that failed. The commits of both are on the lines.
    """

    results: pd.DataFrame
    lines: dict[str, list[str]]
    history: History | None
    commits: list[str]  # those of all lines, oldest first
    failures: pd.DataFrame = field(default_factory=lambda: make_table(RESULTS))

    @cached_property
    def dates(self) -> pd.Series:
        """By commit, in order: its day in the History, or else in the results. "" if unknown."""
        if self.history is None:
            times = _dates(self.results).combine_first(_dates(self.failures)).reindex(self.commits)
        else:
            rows = list(map(graph_of(self.history).require, self.commits))
            times = self.history.commits["time"].take(rows).set_axis(self.commits)
        return times.dt.strftime("%Y-%m-%d").fillna("")

    def positions(self, environment: str) -> np.ndarray:
        """Each result's place on this environment's line, or -1 if it is not on it."""
        commits = self.results["commit"].cat
        line = pd.Index(self.lines[environment], dtype="str")
        positions = line.get_indexer(commits.categories)[commits.codes]
        return np.where(self.results["environment"] == environment, positions, -1)

    def results_in_order(self) -> pd.DataFrame:
        """The results that lie on a line, each environment's oldest first."""
        positions = np.full(len(self.results), -1)
        for environment in self.lines:
            positions = np.maximum(positions, self.positions(environment))
        rows = np.argsort(positions, kind="stable")
        return self.results.take(rows[positions[rows] >= 0])


def line_up(results: pd.DataFrame, history: History | None) -> Timeline:
    """Check the results, and order each environment's commits. What is left out gets a note."""
    results = whole_results(results)
    if history is None:
        commits = commits_by_date(results)
        lines = _lines_by_date(results, commits)
    else:
        history = with_skipped(history)
        results = _with_full_hashes(results, history)
        lines = _lines_in_graph(results, graph_of(history))
        commits = sorted(set().union(*lines.values()), key=graph_of(history).require)
    measured = results[~results["failed"]].reset_index(drop=True)
    _note_repeats(measured)
    return Timeline(measured, lines, history, commits, only_rows(results, results["failed"]))


def _note_repeats(results: pd.DataFrame) -> None:
    repeats = results.duplicated(["commit", "environment", "benchmark", "version"])
    if repeats.any():
        note(
            f"Measured again at the same commit: {counted(int(repeats.sum()), 'value')}, as of "
            f"{results['benchmark'][repeats].iloc[0]}. Such repeats count as their median."
        )


def _commits_by_environment(results: pd.DataFrame) -> dict[str, set[str]]:
    by_environment = results["commit"].groupby(results["environment"], observed=True)
    return {str(environment): set(commits.unique()) for environment, commits in by_environment}


def _lines_by_date(results: pd.DataFrame, commits: list[str]) -> dict[str, list[str]]:
    note(_order_note(results, commits))
    return {
        environment: [commit for commit in commits if commit in measured]
        for environment, measured in _commits_by_environment(results).items()
    }


def _lines_in_graph(results: pd.DataFrame, graph: CommitGraph) -> dict[str, list[str]]:
    """A branch beside the longest line is left out: a difference between branches is no step."""
    lines = {}
    beside = set()
    for environment, measured in _commits_by_environment(results).items():
        rows = {row for row in map(graph.find, measured) if row is not None}
        line = graph.longest_line(rows)
        beside |= rows - set(line)
        lines[environment] = [graph.hashes[row] for row in line]
    if beside:
        commits_beside = counted(len(beside), "measured commit")
        note(f"Left out: {commits_beside} on branches beside the measured line.")
    if graph.is_guessed:
        note("This history lacks some links between commits, so ranges there follow their order.")
    return lines


def _order_note(results: pd.DataFrame, commits: list[str]) -> str:
    repository = option("history", flag="--repo")
    advice = f"Give the repository ({repository}) to order them by the commit graph"
    dates = _dates(results)
    unsettled = int((dates.isna() | dates.duplicated(keep=False)).sum())
    if not unsettled:
        return f"Commits are ordered by date. {advice}, and to see what each step changed."
    if _is_sorted_by_hash(commits):
        raise CochangeError(
            f"Commits that have no dates and are sorted by hash are in no known order. {advice}."
        )
    if dates.nunique() > 1:
        return (
            f"Commits are ordered by date, and by their rows for the {unsettled:,} that share a "
            f"date or have none. {advice}."
        )
    return f"Commits are taken in the order given, oldest first. {advice}."
