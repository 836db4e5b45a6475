"""Who wrote the lines that are there now, with people named as the History names them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cochange.analysis.incidence import emptied
from cochange.analysis.people.owners import is_active
from cochange.analysis.people.targets import Paths, named_files
from cochange.classify.kinds import is_chore
from cochange.classify.roles import leave_aside, set_aside
from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.git.blame import last_commits, surviving_lines
from cochange.history import History, HistorySource, as_history, by_arrival

BLAME = {"path": "str", "author": "str", "lines": "int64", "share": "float64", "active": "boolean"}


def _chosen_files(history: History, paths: Paths | None) -> pd.DataFrame:
    """The text files to blame. One that is set aside must be named itself."""
    if paths is None:
        chosen = ~leave_aside(history) & history.files["alive"].to_numpy()
    else:
        aside = set_aside(history)
        chosen = np.zeros(len(aside), bool)
        for path, files in named_files(history, paths).items():
            chosen[files] |= ~aside[files] if path.endswith("/") else True
    return history.files[chosen & (history.files["kind"] == "text")]


def _pasts(history: History, files: pd.DataFrame) -> dict[str, str]:
    """For each path, a text that changes whenever the file's history does."""
    if history.provenance.steps:  # commits may be missing, so only the revision is sure to tell
        revisions = " ".join(source.revision for source in history.provenance.sources)
        return dict.fromkeys(files["path"].tolist(), revisions)
    changes = history.changes[history.changes["file"].isin(files["file"])]
    hashes = pd.Series(history.commits["hash"].array.take(changes["commit"].to_numpy()))
    joined = hashes.groupby(changes["file"].to_numpy()).agg("".join).reindex(files["file"])
    return dict(zip(files["path"].tolist(), joined.fillna("").tolist(), strict=True))


def _authors_by_hash(history: History) -> pd.Series:
    """Each commit's author. A shallow clone's first commit stands for unknown earlier work."""
    commits = history.commits
    has_changes = commits["commit"].isin(history.changes["commit"])
    known = commits[has_changes | (commits["parents"] > 0) | (commits["size"] > 0)]
    return known.drop_duplicates("hash").set_index("hash")["author"]


@public
def blame(
    history: HistorySource, paths: Paths | None = None, *, active_days: int = ACTIVE_DAYS
) -> pd.DataFrame:
    """Who wrote the lines that are there now, each file's main author first.

    The counts are those of ``git blame -w -M -C`` with the revision's .git-blame-ignore-revs, with
    each person under one name. It needs the repository itself, and caches each file's answer.

    Parameters
    ----------
    history, active_days
        As in `owners`.
    paths
        Files, folders or patterns. By default every text file that `hotspots` does not set aside.

    Returns
    -------
    path, lines, active
    author
        Missing for lines from commits that the History lacks: those outside its period, or before
        the start of a shallow clone.
    share
        The author's part of the file's lines, from 0 to 1.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> authors = cc.blame(cc.mine("."), "README.md")
    """
    history = as_history(history)
    history.require_contents("Blame")
    files = _chosen_files(history, paths)
    pasts = _pasts(history, files)
    found: dict[str, dict[str, int]] = {}
    for source in history.provenance.sources:
        found |= surviving_lines(source, pasts)
    rows = [(path, commit, n) for path, lines in found.items() for commit, n in lines.items()]
    table = pd.DataFrame(rows, columns=["path", "hash", "lines"])
    table["author"] = _authors_by_hash(history).reindex(table["hash"]).array
    table = table.groupby(["path", "author"], as_index=False, dropna=False)["lines"].sum()
    table["share"] = table["lines"] / table.groupby("path")["lines"].transform("sum")
    active = is_active(history, table["author"], active_days).astype("boolean")
    table["active"] = active.where(table["author"].notna())
    table = table.sort_values(
        ["path", "lines", "author"], ascending=[True, False, True], key=by_arrival(history)
    )
    result = make_table(BLAME, table)
    if unread := len(pasts) - len(found):
        note(f"Cannot blame {counted(unread, 'file')}: the clone lacks versions.")
    if unowned := int(result["lines"][result["author"].isna()].sum()):
        note(f"No author for {counted(unowned, 'line')} from outside this history.")
    return emptied(result, "There is nothing to blame: none of these files has lines to read.")


def _credits_by_hash(history: History) -> pd.DataFrame:
    """hash, author, share, active, and main: whether this is the author and not a co-author."""
    credits = history.credits
    commits = history.commits.take(credits["commit"].to_numpy()).reset_index(drop=True)
    credits = credits.assign(hash=commits["hash"], main=credits["author"] == commits["author"])
    credits = credits[commits["size"] > 0].drop_duplicates(["hash", "author"])
    active = is_active(history, credits["author"], ACTIVE_DAYS)
    return credits.assign(active=active.astype("boolean"))


@public
def blame_lines(
    history: HistorySource, lines: Mapping[str, Sequence[range]], *, skip_chores: bool = False
) -> pd.DataFrame:
    """Who last changed some lines: a row for each line and co-author.

    Changes of white space and commits in .git-blame-ignore-revs are looked through. It needs the
    repository itself.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    lines
        Each path's ranges of line numbers, which start at 1.
    skip_chores
        Look through chores too (see `commits`), to whoever wrote a line before a clean-up.

    Returns
    -------
    path, line, hash
    author, share, active
        Missing where the commit counts for nobody: a bot's, a shallow clone's first, or one
        outside the History's period.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> cc.blame_lines(cc.mine("."), {"README.md": [range(1, 3)]})["line"].tolist()
    [1, 2]
    """
    history = as_history(history)
    history.require_contents("Blame")
    chores = history.commits["hash"][is_chore(history)].tolist() if skip_chores else []
    table = last_commits(history, lines, chores).merge(
        _credits_by_hash(history), on="hash", how="left"
    )
    table = table.sort_values(
        ["path", "line", "main", "author"], ascending=[True, True, False, True], ignore_index=True
    )
    return table[["path", "line", "hash", "author", "share", "active"]]
