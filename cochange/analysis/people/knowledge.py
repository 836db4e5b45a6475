"""What would be lost if people left."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cochange.analysis.incidence import emptied
from cochange.analysis.people.owners import contributions, credit_note, is_active
from cochange.classify.roles import set_aside
from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.errors import CochangeError, with_notes
from cochange.history import History
from cochange.mining.identity.people import find_person

MINOR_SHARE = 0.05
_NOBODY = "There is nothing to know: no person edited a file that is alive and not set aside."


def _authorship(
    history: History, active_days: int = ACTIVE_DAYS, *, keep_all: bool = False
) -> pd.DataFrame:
    """`contributions` to the files that are not set aside, with ``active`` and ``authors_it`` (Avelino et al. 2016)."""
    aside, note = (np.zeros(len(history.files), bool), "") if keep_all else set_aside(history)
    table = contributions(history)
    table = table[~aside[table["file"]]]
    others = table.groupby("file")["credit"].transform("sum").round() - table["commits"]
    degree = 3.293 + 1.098 * table["created"] + 0.164 * table["commits"] - 0.321 * np.log1p(others)
    table = table.assign(
        path=history.files["path"].array.take(table["file"].to_numpy()),
        active=is_active(history, table["author"], active_days),
        authors_it=(degree >= 3.293)
        & (degree > 0.75 * degree.groupby(table["file"]).transform("max")),
    )
    return with_notes(table, note, credit_note(history))


def knowledge(
    history: History, *, active_days: int = ACTIVE_DAYS, keep_all: bool = False
) -> pd.DataFrame:
    """How the knowledge of each file is spread, by path. Files are set aside as in `hotspots`, unless ``keep_all``.

    Returns
    -------
    path, commits, authors, owner, owner_share
    minor_contributors
        People with under 5% of its commits.
    fragmentation
        1 − Σ share²: 0 for one author, and towards 1 for many equal ones.
    active_share
        The share of the people who committed anything within ``active_days`` of the last commit.
    orphaned
        Whether everyone who edited it has gone.
    """
    rows = _authorship(history, active_days, keep_all=keep_all)
    share = rows["share"]
    rows = rows.assign(
        minor=share < MINOR_SHARE - 1e-12, square=share**2, present=share * rows["active"]
    )
    table = rows.groupby("file").agg(
        path=("path", "first"),
        commits=("credit", "sum"),
        authors=("author", "size"),
        owner=("author", "first"),
        owner_share=("share", "first"),
        minor_contributors=("minor", "sum"),
        fragmentation=("square", "sum"),
        active_share=("present", "sum"),
    )
    table = table.assign(
        commits=table["commits"].round().astype("int64"),
        fragmentation=1 - table["fragmentation"],
        active_share=table["active_share"].clip(upper=1),
        orphaned=table["active_share"] == 0,
    )
    return emptied(with_notes(table.reset_index(drop=True), *rows.attrs["notes"]), _NOBODY)


def truck_factor(history: History) -> pd.DataFrame:
    """The people without whom over half of the files have no author; the truck factor is the number of rows.

    Returns
    -------
    author, files
        The person, and how many files they author by Avelino et al.'s degree of authorship.
    files_left
        The share of files that still have an author without this person and those above.
    active
        Whether they committed in the history's last year.
    """
    rows = _authorship(history)
    total, authored = rows["file"].nunique(), rows[rows["authors_it"]]
    people = authored.groupby("author", as_index=False).agg(
        files=("file", "size"), active=("active", "first")
    )
    people = people.sort_values(["files", "author"], ascending=[False, True]).reset_index(drop=True)
    place = pd.Series(people.index, people["author"]).reindex(authored["author"]).to_numpy()
    lost = np.bincount(
        pd.Series(place).groupby(authored["file"].to_numpy()).max(), minlength=len(people)
    )
    left = lost.sum() - np.cumsum(lost)
    people.insert(2, "files_left", left / max(total, 1))
    table = with_notes(people[2 * (left + lost) >= total], *rows.attrs["notes"])
    return emptied(
        table,
        "The truck factor is 0: under half of the files have an author." if total else _NOBODY,
    )


def what_if(
    history: History, people: str | Iterable[str], *, active_days: int = ACTIVE_DAYS
) -> pd.DataFrame:
    """The files that these people edited, the most exposed first if they left. Name them by any alias or address.

    Returns
    -------
    path, commits
    lost_share, remaining_share
        Their share of its commits, and that of the other active people.
    successor, successor_share
        The active person who would then know it best; missing if there is none.
    orphaned
        Whether no active person who edited it would be left.
    """
    rows = _authorship(history, active_days)
    leaving = set()
    for name in [people] if isinstance(people, str) else people:
        if not (found := find_person(history, name)):
            close = difflib.get_close_matches(name, history.credits["author"].unique().tolist())
            advice = (
                f"The closest: {', '.join(close)}." if close else "The authors command lists them."
            )
            raise CochangeError(f"Nobody is called {name!r} in this history. {advice}")
        leaving |= found
    gone = rows["author"].isin(leaving)
    table = rows[gone].groupby("file").agg(path=("path", "first"), lost_share=("share", "sum"))
    table.insert(
        1,
        "commits",
        rows.groupby("file")["credit"].sum().round().astype("int64").reindex(table.index),
    )
    staying = rows[~gone & rows["active"]].groupby("file")
    table = table.join(
        staying.agg(
            remaining_share=("share", "sum"),
            successor=("author", "first"),
            successor_share=("share", "first"),
        )
    )
    table = table.assign(
        remaining_share=table["remaining_share"].fillna(0.0), orphaned=table["successor"].isna()
    )
    table = table.sort_values(["remaining_share", "commits", "path"], ascending=[True, False, True])
    return emptied(
        with_notes(table.reset_index(drop=True), *rows.attrs["notes"]),
        "They edited no living file.",
    )
