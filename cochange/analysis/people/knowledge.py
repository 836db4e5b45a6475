"""What would be lost if people left.

The truck factor follows Avelino's own tool (aserg-ufmg/Truck-Factor), which differs from the paper
in three ways. The commit that creates a file is not also a change to it. The creator need not reach
the base degree. Of the people removed, anyone who authors under a tenth as many files as the first
is dropped.

As in the tool, a rename is a change, neither co-authors nor inherited commits count, and of two
people with as many files the one with more changes goes first. The tool asks Linguist what is
source, and we go by roles and names. Unlike the tool, we leave out bots.
"""

from __future__ import annotations

import difflib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cochange.analysis.incidence import emptied
from cochange.analysis.people.owners import (
    contributions,
    file_credits,
    is_active,
    is_active_on_source,
    is_source,
    note_uncredited,
)
from cochange.classify.roles import leave_aside, roles
from cochange.code.paths import is_code
from cochange.common.arguments import texts_in
from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.errors import CochangeError
from cochange.common.grouping import aggregated
from cochange.common.memos import memoized
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.wording import counted, worded
from cochange.history import History, HistorySource, as_history, by_arrival
from cochange.mining.identity.people import find_person
from cochange.mining.identity.translations import is_translation

MINOR_SHARE = 0.05
_KNOWING_SHARE, _KNOWING_COMMITS = 0.1, 5  # of a file's lines, or to it: either is enough
_NOBODY = "There is nothing to know: no person edited a file that is alive and not set aside."


_BASE_AUTHORSHIP = 3.293
_NEAR_THE_TOP = 0.75
_LEAST_OF_THE_TOP_AUTHORS_FILES = 0.1
_OTHER_SOURCE = (  # markup, templates, grammars and build scripts, which Linguist also counts
    r"(?i)(?:\.(?:html?|erb|haml|slim|twig|jinja2?|[yl]|m4|ac|cmake|mk|rake|gemspec|gradle|bat"
    r"|feature)|akefile)$"
)


def _lines_written(history: History, table: pd.DataFrame) -> pd.Series:
    """For each row of `contributions`, the person's lines that still stand.

    Where those are unknown, or a translation has replaced them, all the lines that they added
    count, or else their commits.
    """
    rows = history.surviving.merge(file_credits(history), on="commit")
    lines = (rows["written"] * rows["share"]).groupby([rows["file"], rows["author"]]).sum()
    standing = table.join(lines.rename("lines"), on=["file", "author"])["lines"]
    renames = history.changes.dropna(subset="old_path")[["file", "old_path", "path"]]
    translated = [file for file, old, new in renames.to_numpy() if is_translation(old, new)]
    written = pd.Series(0.0, table.index)
    for measure in (table["credit"], table["added"], standing.mask(table["file"].isin(translated))):
        amounts = measure.astype("float64").fillna(0) * table["knows"]
        written = amounts.where(amounts.groupby(table["file"]).transform("sum") > 0, written)
    return written


def _knows(history: History, table: pd.DataFrame) -> pd.Series:
    """Whether each row of `contributions` is more than passing. A file's main writer's is."""
    written = _lines_written(history, table)
    by_file = written.groupby(table["file"])
    enough = np.minimum(_KNOWING_SHARE * by_file.transform("sum"), by_file.transform("max"))
    return table["knows"] & ((written >= enough) | (table["real_commits"] >= _KNOWING_COMMITS))


def known_files(
    history: History, active_days: int = ACTIVE_DAYS, *, keep_all: bool = False
) -> pd.DataFrame:
    """`contributions` to the files that are not set aside, with ``path`` and ``active``.

    Someone ``knows`` a file who wrote a tenth of its lines, or made five commits to it that are no
    chores or sweeps. Whoever now works only on other things, such as the docs, knows no source.
    """
    table = _with_knowledge(history, active_days)
    if not keep_all:
        table = table[~leave_aside(history)[table["file"]]]
    note_uncredited(history)
    return table


@memoized
def _with_knowledge(history: History, active_days: int) -> pd.DataFrame:
    table = contributions(history)
    active = is_active(history, table["author"], active_days)
    moved_on = active & ~is_active_on_source(history, table["author"], active_days)
    return table.assign(
        path=history.files["path"].array.take(table["file"].to_numpy()),
        active=active,
        knows=_knows(history, table) & ~(moved_on & is_source(history)[table["file"]]),
    )


@public
def knowledge(
    history: HistorySource, *, active_days: int = ACTIVE_DAYS, keep_all: bool = False
) -> pd.DataFrame:
    """How the knowledge of each file is spread, by path.

    Parameters
    ----------
    history, active_days
        As in `owners`.
    keep_all
        Keep the files that `hotspots` sets aside.

    Returns
    -------
    path, commits, authors, owner, owner_share
    minor_contributors
        People who wrote or co-wrote under 5% of its commits.
    fragmentation
        1 − Σ share²: 0 for one author, and towards 1 for many equal ones.
    active_share
        The share of its commits that active people wrote.
    orphaned
        Whether all have gone who know it: who wrote a tenth of it, or made five real commits.
        For source code, whoever no longer edits any source or merges has gone too.

    Examples
    --------
    >>> import cochange as cc
    >>> bool(cc.knowledge(cc.mine("example:flexflow"))["fragmentation"].max() < 1)
    True
    """
    history = as_history(history)
    rows = known_files(history, active_days, keep_all=keep_all)
    share = rows["share"]
    is_minor = rows["commits"] / rows["of_all"] < MINOR_SHARE
    rows = rows.assign(minor=is_minor, square=share**2, present=share * rows["active"])
    rows["orphaned"] = ~(rows["active"] & rows["knows"])
    table = aggregated(
        rows.groupby("file"),
        path=("path", "first"),
        commits=("credit", "sum"),
        authors=("author", "size"),
        owner=("author", "first"),
        owner_share=("share", "first"),
        minor_contributors=("minor", "sum"),
        fragmentation=("square", "sum"),
        active_share=("present", "sum"),
        orphaned=("orphaned", "all"),
    )
    table = table.assign(
        commits=table["commits"].round().astype("int64"),
        fragmentation=1 - table["fragmentation"],
        active_share=table["active_share"].clip(upper=1),
    )
    return emptied(table.reset_index(drop=True), _NOBODY)


def _source_files(history: History, files: pd.Series) -> pd.Series:
    """Those of the files that Avelino would keep, by Linguist. All, if none of them is source."""
    role = roles(history)[files]
    paths = history.files["path"].take(files)
    is_written = paths.map(is_code).to_numpy(bool) | paths.str.contains(_OTHER_SOURCE).to_numpy(
        bool
    )
    is_source = (role == "code") | (np.isin(role, ["test", "other"]) & is_written)
    if not is_source.any():
        return files
    if others := int((~is_source).sum()):
        note(f"Only source counts: left out {counted(others, 'file')} of docs, examples or data.")
    return files[is_source]


def _authorship(history: History, files: pd.Series) -> pd.DataFrame:
    """file, author, created, own (changes) and is_author, by Avelino et al. 2016.

    This follows Avelino's tool where it differs from the paper: creating a file is not also a
    change to it, and the creator need not reach the base degree. As in the tool, a rename is a
    change, and co-authors and inherited commits do not count.
    """
    changes = history.changes
    changes = changes[changes["file"].isin(files) & (changes["status"] != "D")]
    rows = changes.assign(
        author=history.commits["author"].array.take(changes["commit"].to_numpy()),
        created=changes["status"] == "A",
        changed=changes["status"] != "A",
    ).merge(history.credits, on=["commit", "author"])
    table = aggregated(
        rows.groupby(["file", "author"]), created=("created", "any"), own=("changed", "sum")
    ).reset_index()
    created, own = table["created"], table["own"]
    others = own.groupby(table["file"]).transform("sum") - own
    degree = _BASE_AUTHORSHIP + 1.098 * created + 0.164 * own - 0.321 * np.log1p(others)
    highest = degree.groupby(table["file"]).transform("max")
    is_author = (created | (degree >= _BASE_AUTHORSHIP)) & (degree > _NEAR_THE_TOP * highest)
    return table.assign(is_author=is_author)


def _files_lost_with_each(authors: pd.Series, authored: pd.DataFrame) -> np.ndarray:
    """How many files lose their last author with each person, if they leave in this order."""
    turn = pd.Series(pd.Index(authors).get_indexer(authored["author"]))
    last_turn = turn.groupby(authored["file"].to_numpy()).max()
    return np.bincount(last_turn, minlength=len(authors))


@public
def truck_factor(history: HistorySource) -> pd.DataFrame:
    """The people without whom over half of the source files have no author.

    The truck factor is the number of rows. As in Avelino's tool, nobody is listed who authors
    under a tenth as many files as the first person.

    Parameters
    ----------
    history
        A source, or a History from `mine` or a reshape such as `select`.

    Returns
    -------
    author, files
        The person, and how many files they author by Avelino et al.'s degree of authorship.
    files_left
        The share of files that still have an author without this person and those above.
    active
        Whether they committed in the history's last year.

    Examples
    --------
    >>> import cochange as cc
    >>> len(cc.truck_factor(cc.mine("example:flexflow")))
    2
    """
    history = as_history(history)
    files = _source_files(history, known_files(history)["file"].drop_duplicates())
    total = len(files)
    degrees = _authorship(history, files)
    authored = degrees[degrees["is_author"]]
    people = authored.groupby("author").size().reset_index(name="files")
    changes = (degrees["created"] + degrees["own"]).groupby(degrees["author"]).sum()
    people["changes"] = people["author"].map(changes)
    people["active"] = is_active(history, people["author"], ACTIVE_DAYS)
    people = people.sort_values(
        ["files", "changes", "author"],
        ascending=[False, False, True],
        key=by_arrival(history),
        ignore_index=True,
    ).drop(columns="changes")
    lost = _files_lost_with_each(people["author"], authored)
    left = lost.sum() - np.cumsum(lost)
    people.insert(2, "files_left", left / max(total, 1))
    half_still_had_one = 2 * (left + lost) >= total
    is_major = people["files"] >= _LEAST_OF_THE_TOP_AUTHORS_FILES * people["files"].max()
    table = people[half_still_had_one & is_major]
    if not total:
        return emptied(table, _NOBODY)
    if 2 * degrees["created"].sum() < total:
        return emptied(table, "There is no truck factor without the commits that began the files.")
    return emptied(table, "The truck factor is 0: under half of the files have an author.")


def people_called(history: History, name: str) -> set[str]:
    """The people with this name, alias or address. An unknown one is refused, with the closest."""
    found = find_person(history, name)
    if found:
        return found
    close = difflib.get_close_matches(name, history.credits["author"].unique().tolist())
    lister = worded(command="The authors command", python="cochange.authors")
    advice = f"The closest: {', '.join(close)}." if close else f"{lister} lists them."
    raise CochangeError(f"Nobody is called {name!r} in this history. {advice}")


@public
def what_if(
    history: HistorySource, people: str | Iterable[str], *, active_days: int = ACTIVE_DAYS
) -> pd.DataFrame:
    """The files that these people edited, the most exposed first if they left.

    Parameters
    ----------
    history, active_days
        As in `owners`.
    people
        One person or several, by any alias or address.

    Returns
    -------
    path, commits
    lost_share, remaining_share
        Their share of its commits, and that of the other active people who know it.
    successor, successor_share
        The active person who would then know it best; missing if there is none.
    orphaned
        Whether no active person who knows it, as in `knowledge`, would be left.

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.mine("example:flexflow")
    >>> bool(cc.what_if(history, cc.truck_factor(history)["author"])["orphaned"].any())
    True
    """
    history = as_history(history)
    rows = known_files(history, active_days)
    names = texts_in(people, "people", "author")
    leaving = {person for name in names for person in people_called(history, name)}
    gone = rows["author"].isin(leaving)

    theirs = rows[gone].groupby("file")
    table = aggregated(theirs, path=("path", "first"), lost_share=("share", "sum"))
    commits = rows.groupby("file")["credit"].sum().round().astype("int64")
    table.insert(1, "commits", commits.reindex(table.index))
    staying = rows[~gone & rows["active"] & rows["knows"]].groupby("file")
    successors = aggregated(
        staying,
        remaining_share=("share", "sum"),
        successor=("author", "first"),
        successor_share=("share", "first"),
    )
    table = table.join(successors)
    table["remaining_share"] = table["remaining_share"].fillna(0.0)
    table["orphaned"] = table["successor"].isna()
    table = table.sort_values(
        ["remaining_share", "commits", "path"], ascending=[True, False, True], ignore_index=True
    )
    return emptied(table, "They edited no living file.")
