"""Each person's share of each file, by commits (Bird et al. 2011)."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.analysis.changes import changes_of
from cochange.analysis.incidence import edits, emptied
from cochange.analysis.recency import ages
from cochange.classify.kinds import is_chore
from cochange.classify.roles import roles_with_reasons
from cochange.common.defaults import A_GOOD_PIECE, ACTIVE_DAYS, FOCUSED_FILES
from cochange.common.errors import require_at_least
from cochange.common.grouping import aggregated
from cochange.common.membership import is_among
from cochange.common.memos import memoized
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.wording import counted
from cochange.history import (
    History,
    HistorySource,
    as_history,
    by_arrival,
    last_time,
)

_FEWEST_VISITS = 3  # someone who has left may still merge or revert once
_FEWEST_SOURCE_COMMITS = 20
_MOST_CO_AUTHORED = 50  # a commit's co-authors × its files


@memoized
def last_seen(history: History) -> pd.Series:
    """Each person's latest commit that is no chore, merges included. Missing if none has a date."""
    return _last_seen(history, ~is_chore(history))


def _last_seen(history: History, is_counted: np.ndarray) -> pd.Series:
    commits = history.commits
    rows = pd.concat([commits[["commit", "author"]], history.credits[["commit", "author"]]])
    rows = rows[is_counted[rows["commit"]]]
    times = commits["time"].where(commits["time"] <= last_time(commits["time"]))
    rows = rows.assign(time=times.array.take(rows["commit"].to_numpy()))
    return rows.groupby("author")["time"].max()


@memoized
def is_source(history: History) -> np.ndarray:
    """Whether each file, living or not, is source code. All are, in a history that has none."""
    is_code = (roles_with_reasons(history)["role"] == "code").to_numpy(bool)
    return is_code | (not is_code.any())


@memoized
def edits_source(history: History) -> np.ndarray:
    """Whether each commit changes source code."""
    return _edits_any(history, is_source(history))


def _edits_more_than_prose(history: History) -> np.ndarray:
    is_prose = roles_with_reasons(history)["role"].isin(["docs", "changelog"]).to_numpy()
    return _edits_any(history, ~is_prose)


def _edits_any(history: History, files: np.ndarray) -> np.ndarray:
    """Whether each commit changes a file that the mask keeps."""
    changes = history.changes
    return np.isin(history.commits["commit"], changes["commit"][files[changes["file"]]])


@memoized
def file_credits(history: History) -> pd.DataFrame:
    """``history.credits`` as they hold for each file of a commit.

    A large squash does not tell which co-author wrote which file, so it is its author's alone. If
    that is a bot, the co-authors are all that we know.
    """
    credits = history.credits
    if history.provenance.grouped:  # the people of a group are the authors of its commits
        return credits
    commits = history.commits[["author", "size"]].take(credits["commit"].to_numpy())
    is_author = credits["author"] == commits["author"].array
    by_commit = is_author.groupby(credits["commit"])
    claims = (by_commit.transform("size") - 1) * commits["size"].to_numpy()
    is_squash = (claims > _MOST_CO_AUTHORED) & by_commit.transform("any")
    return credits.assign(share=credits["share"].mask(is_squash, 1.0))[is_author | ~is_squash]


def is_swept(history: History, rows: pd.DataFrame) -> pd.Series:
    """Whether each of some `edits` is a light touch to an existing file, in a wide commit."""
    is_wide = history.commits["size"].to_numpy()[rows["commit"]] > FOCUSED_FILES
    is_light = (rows["added"] + rows["deleted"]).to_numpy(float, na_value=np.inf) < A_GOOD_PIECE
    return (rows["status"] != "A") & is_wide & is_light


@memoized
def contributions(history: History, *, max_files: int = 0) -> pd.DataFrame:
    """What each person did to each file, a file's largest share first.

    Columns: file, author, commits, credit (commits, split among co-authors), added, share, created,
    knows (did more than chores and sweeps, unless nobody did), real_commits (those that count for
    that), last_commit and of_all (the file's commits). A file has the past of its origins.
    """
    rows = edits(history, max_files=max_files, inherited=True)
    rows = rows.merge(file_credits(history), on="commit")
    is_work = ~is_swept(history, rows) & ~is_chore(history)[rows["commit"]]
    rows = rows.assign(
        added=rows["added"] * rows["share"],
        created=rows["status"] == "A",
        time=history.commits["time"].array.take(rows["commit"].to_numpy()),
    )
    rows["knows"] = is_work | ~is_work.groupby(rows["file"]).transform("any")
    groups = rows.groupby(["file", "author"])
    table = aggregated(
        groups,
        commits=("commit", "size"),
        credit=("share", "sum"),
        created=("created", "any"),
        knows=("knows", "any"),
        real_commits=("knows", "sum"),
        last_commit=("time", "max"),
    )
    table["added"] = groups["added"].sum(min_count=1).round().astype("Int64")
    table = table.reset_index()
    table["share"] = table["credit"] / table.groupby("file")["credit"].transform("sum")
    table["of_all"] = table["file"].map(rows.groupby("file")["commit"].nunique())
    table["rank"] = table["credit"].round(9)  # thirds must not break a tie by their last bit
    table = table.sort_values(
        ["file", "rank", "added", "author"],
        ascending=[True, False, False, True],
        ignore_index=True,
        key=by_arrival(history),
    )
    return table.drop(columns="rank")


def is_active(history: History, authors: pd.Series, active_days: int) -> pd.Series:
    """Whether each author did more than chores within ``active_days`` of the last commit.

    Work with no date counts as recent.
    """
    return is_among(authors, _active_people(history, active_days, on_source=False))


def is_active_on_source(history: History, authors: pd.Series, active_days: int) -> pd.Series:
    """As `is_active`, for edits to source code, and for regular merges, backports or reverts.

    If the source is nearly at rest, regular commits to anything but prose will do.
    """
    return is_among(authors, _active_people(history, active_days, on_source=True))


def _last_seen_on_source(history: History, active_days: int) -> pd.Series:
    commits = history.commits
    is_handling = (commits["parents"] > 1).to_numpy() | changes_of(history).is_duplicate
    is_elsewhere = commits["commit"].isin(history.changes["commit"]) & ~edits_source(history)
    is_work, is_lately = ~is_chore(history), ages(history) <= active_days
    # Where the source hardly changes, its maintainers are only seen at builds, tests and releases.
    is_quiet = np.sum(is_work & is_lately & edits_source(history)) < _FEWEST_SOURCE_COMMITS
    is_visit = is_handling | _edits_more_than_prose(history) if is_quiet else is_handling
    is_upkeep = is_handling | (is_visit & is_elsewhere.to_numpy())
    visits = commits["author"][is_visit & is_lately].value_counts()
    by_regular = commits["author"].isin(visits.index[visits >= _FEWEST_VISITS])
    return _last_seen(history, np.where(is_upkeep, by_regular, ~is_elsewhere) & is_work)


@memoized
def _active_people(history: History, active_days: int, *, on_source: bool) -> pd.Index:
    require_at_least(0, active_days=active_days)
    seen = _last_seen_on_source(history, active_days) if on_source else last_seen(history)
    idle_seconds = (last_time(history.commits["time"]) - seen).dt.total_seconds()
    return seen.index[~(idle_seconds > active_days * 86_400)]


def note_uncredited(history: History) -> None:
    """Say how many commits count for nobody, if any."""
    commits = history.commits
    has_edits = commits["size"].to_numpy() > 0
    parts = []
    if by_bots := int(commits["bot"].to_numpy()[has_edits].sum()):
        parts.append(f"{counted(by_bots, 'commit')} by bots")
    if ignored := int(commits["ignored"].to_numpy()[has_edits].sum()):
        parts.append(f"{counted(ignored, 'commit')} in .git-blame-ignore-revs")
    if parts:
        note(f"Ownership leaves out {' and '.join(parts)}.")


@public
def owners(history: HistorySource, *, active_days: int = ACTIVE_DAYS) -> pd.DataFrame:
    """One row for each living file and person who edited it, each file's owner first.

    Parameters
    ----------
    history
        A source, or a History from `mine` or a reshape such as `by_team`.
    active_days
        A person is active who made a commit that is no chore within this many days of the
        history's last commit.

    Returns
    -------
    path, author
    commits
        The file's commits that the person wrote or co-wrote.
    added
        Lines that they added. Co-authors split a commit's lines equally.
    share
        Their part of the file's commits, split likewise, so that a file's shares add up to 1.
    last_commit, active
        When they last edited the file, and whether they are still active anywhere.

    Examples
    --------
    >>> import cochange as cc
    >>> table = cc.owners(cc.mine("example:flexflow"))
    >>> round(float(table.loc[table["path"] == "include/model.h", "share"].sum()), 6)
    1.0
    """
    history = as_history(history)
    table = contributions(history)
    table["path"] = history.files["path"].array.take(table["file"].to_numpy())
    table["active"] = is_active(history, table["author"], active_days)
    table = table[["path", "author", "commits", "added", "share", "last_commit", "active"]]
    note_uncredited(history)
    return emptied(table, "There are no owners: no person edited any of these files.")
