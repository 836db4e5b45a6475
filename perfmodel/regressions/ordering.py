"""Putting measured commits in order: by the commit graph if there is one, else as best we can."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, counted, with_notes
from perfmodel.regressions.commit_graph import CommitGraph
from perfmodel.regressions.hashes import is_hash, short

if TYPE_CHECKING:
    from cochange import History

_FIRST_DIGITS_OF_REAL_HASHES = 4  # numbered runs, such as 0000001, share their first digit


def commits_by_date(results: pd.DataFrame) -> list[str]:
    """The measured commits by their dates; or, if any lacks one, in the order of the rows."""
    dates = results.groupby("commit", observed=True, sort=False)["time"].min()
    if not dates.hasnans:
        dates = dates.sort_values(kind="stable")
    return dates.index.tolist()


def _with_full_hashes(results: pd.DataFrame, graph: CommitGraph) -> pd.DataFrame:
    column = results["commit"].cat
    rows = [graph.find(name) for name in column.categories]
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
        with_notes(
            results,
            f"The history lacks {counted(len(lacking), 'measured commit')}, such as "
            f"{short(lacking[0])}. No step is sought there; fetch them, or name another revision.",
        )
    return results


def in_commit_order(results: pd.DataFrame, history: History | None) -> pd.DataFrame:
    """The results by commit, environment and benchmark. Commits that the history lacks go last."""
    if history is None:
        commits = commits_by_date(results)
    else:
        graph = CommitGraph(history)
        results = _with_full_hashes(results, graph)
        row_of = {name: row for row, name in enumerate(graph.hashes)}
        commits = sorted(commits_by_date(results), key=lambda name: row_of.get(name, len(row_of)))
    column = results["commit"].cat
    rank = pd.Index(commits).get_indexer(column.categories)[column.codes]
    keys = (results["benchmark"].cat.codes, results["environment"].cat.codes, rank)
    return results.take(np.lexsort(keys)).reset_index(drop=True)


def _is_sorted_by_hash(commits: list[str]) -> bool:
    """Whether the commits stand as a folder's listing gives them, which says nothing of time."""
    if not all(is_hash(name) for name in commits):
        return False
    first_digits = {name[0] for name in commits}
    is_long = len(commits) > _FIRST_DIGITS_OF_REAL_HASHES + 1
    looks_random = is_long and len(first_digits) >= _FIRST_DIGITS_OF_REAL_HASHES
    return looks_random and commits == sorted(commits)


def lined_up(
    results: pd.DataFrame, graph: CommitGraph | None
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The results with full hashes and notes, and each environment's commits, oldest first.

    With a graph, each commit of a line is an ancestor of the next. A branch that was measured
    beside the line is left out, since a difference between two branches is no step.
    """
    if graph is not None:
        results = _with_full_hashes(results, graph)
    pairs = results[["environment", "commit"]].drop_duplicates()
    measured = {
        str(environment): set(rows["commit"])
        for environment, rows in pairs.groupby("environment", observed=True)
    }
    if graph is None:
        commits = commits_by_date(results)
        with_notes(results, _order_note(results, commits))
        lines = {name: [one for one in commits if one in own] for name, own in measured.items()}
        return results, lines
    lines = {}
    beside = set()
    for environment, own in measured.items():
        rows = {graph.find(name) for name in own} - {None}
        line = graph.longest_line(row for row in rows if row is not None)
        beside |= rows - set(line)
        lines[environment] = [graph.hashes[row] for row in line]
    if beside:
        commits_beside = counted(len(beside), "measured commit")
        with_notes(results, f"Left out: {commits_beside} on branches beside the measured line.")
    if not graph.is_exact:
        with_notes(results, "This history lacks its branches, so ranges follow its commits' order.")
    return results, lines


def _order_note(results: pd.DataFrame, commits: list[str]) -> str:
    advice = "Give the repository (--repo) to order them by the commit graph"
    if not results["time"].hasnans:
        return f"Commits are ordered by date. {advice}, and to see what each step changed."
    if _is_sorted_by_hash(commits):
        raise CochangeError(
            f"Commits that have no dates and are sorted by hash are in no known order. {advice}."
        )
    return f"Commits are taken in the order given, oldest first. {advice}."
