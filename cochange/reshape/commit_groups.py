"""One commit in the place of a ticket's, or of one author's in a day."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from cochange.common.notes import warn
from cochange.common.patterns import Searcher, expression
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.derived import regrouped, with_step
from cochange.history import (
    COMMITS,
    CREDITS,
    MERGE_CHANGES,
    REVIEWS,
    History,
    HistorySource,
    as_history,
)
from cochange.mining.identity.reviews import reviews
from cochange.reshape.components import summed_changes
from cochange.reshape.configuration import reshaped


def _tickets(commits: pd.DataFrame, ticket: str) -> pd.Series:
    """The ticket that each commit's message names, if any."""
    messages = (commits["subject"] + "\n" + commits["body"]).tolist()
    hits = Searcher().search(expression(ticket), messages)
    found = pd.Series([hit and (hit[hit.lastindex or 0] or None) for hit in hits], dtype="str")
    if found.isna().all():
        warn(
            f"No commit message matches the ticket pattern {ticket!r}, so no commits were grouped."
        )
    return found


def _grouped_credits(credits: pd.DataFrame, group_of: np.ndarray) -> pd.DataFrame:
    credits = credits.assign(commit=group_of[credits["commit"]])
    credits = credits.groupby(["commit", "author"], as_index=False)["share"].sum()
    credits["share"] /= credits.groupby("commit")["share"].transform("sum")
    return make_table(CREDITS, credits)


def _grouped_reviews(rows: pd.DataFrame, group_of: np.ndarray) -> pd.DataFrame:
    return make_table(REVIEWS, rows.assign(commit=group_of[rows["commit"]]).drop_duplicates())


@public
def group_commits(history: HistorySource, *, ticket: str | None = None) -> History:
    r"""A History in which related commits are one: an author's of one UTC day, or a ticket's.

    A group takes the hash, date and message of its last commit.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    ticket
        A regular expression, such as ``r"PROJ-\d+"``. Its first match in a message names the
        commit's ticket, and a commit with none stays alone.

    Returns
    -------
    History
        Each row of its ``commits`` is a group.

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> len(cc.group_commits(history).commits) < len(history.commits)
    True
    """
    history = as_history(history)
    old = history.commits
    if ticket is None:
        keys = old["author"] + old["time"].dt.strftime("\n%Y-%m-%d")
        rule = "author and day"
    else:
        keys = _tickets(old, ticket)
        rule = f"ticket, {ticket}"
    keys = keys.where((old["parents"] < 2) & ~old["ignored"])
    last_of_group = old["commit"].groupby(keys).transform("max").fillna(old["commit"])
    leaders, group_of = np.unique(last_of_group.to_numpy("int64"), return_inverse=True)

    changes = history.changes.assign(commit=group_of[history.changes["commit"]])
    changes = summed_changes(changes, history.files)
    edited = np.bincount(changes["commit"][changes["edited"]], minlength=len(leaders))
    largest_member = old["size"].groupby(group_of).max().to_numpy()
    size = np.maximum(edited, largest_member)  # a selection hides some of the files
    commits = old.take(leaders).assign(commit=np.arange(len(leaders)), size=size)
    grouped = replace(
        history,
        commits=make_table(COMMITS, commits),
        changes=changes,
        credits=_grouped_credits(history.credits, group_of),
        reviews=_grouped_reviews(reviews(history), group_of),
        merge_changes=make_table(MERGE_CHANGES),
        provenance=replace(history.provenance, has_merges=False, grouped=True),
    )
    step = f"Grouped {counted(len(old), 'commit')} into {len(leaders):,} (by {rule})."
    grouped = with_step(regrouped(grouped, commit_of=group_of), step)
    return reshaped(history, grouped, partial(group_commits, ticket=ticket))
