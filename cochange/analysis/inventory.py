"""What a History holds, and what each thing was taken for."""

from __future__ import annotations

import pandas as pd

from cochange.analysis.changes import with_changes
from cochange.classify.kinds import kinds_with_reasons
from cochange.classify.roles import roles_with_reasons
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.history import TIME, History, HistorySource, as_history

FILES = {"path": "str", "role": "str", "reason": "str", "file": "int32"}
COMMITS = {
    "hash": "str",
    "time": TIME,
    "author": "str",
    "subject": "str",
    "kind": "str",
    "reason": "str",
    "chore": "bool",
    "commit": "int32",
    "change": "str",
    "duplicate_of": "str",
}


@public
def files(history: HistorySource, *, deleted: bool = False) -> pd.DataFrame:
    """What each file was taken for, and why, by path.

    Parameters
    ----------
    history
        A source, or a History from `mine` or `configure`, which corrects roles.
    deleted
        Also list the files that no longer exist, each under its last path.

    Returns
    -------
    path, reason
    role
        code, test, docs, example or other; or one that `hotspots` sets aside: generated, vendored,
        lock file, changelog, translation, binary, symlink or submodule.
    file
        Its row in ``history.files``.

    Examples
    --------
    >>> import cochange as cc
    >>> roles = cc.files(cc.mine("example:flexflow")).set_index("path")
    >>> roles.loc["include/model.h", ["role", "reason"]].tolist()
    ['code', 'its name has .h']
    """
    history = as_history(history)
    table = history.files.join(roles_with_reasons(history))
    if not deleted:
        table = table[table["alive"]]
    return make_table(FILES, table.sort_values(["path", "file"]))


@public
def authors(history: HistorySource) -> pd.DataFrame:
    """Each name and address in a history, the person that it was taken for, and why.

    Parameters
    ----------
    history
        A source, or a History from `mine`, whose ``aliases`` overrides these decisions.

    Returns
    -------
    author, name, email, reason
    commits
        Those under this name and address in the whole repository, whatever was selected.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> cc.authors(".").columns.tolist()
    ['author', 'name', 'email', 'commits', 'reason']
    """
    history = as_history(history, lines=False)
    if history.provenance.anonymized:
        raise CochangeError(
            "This history is anonymized, so it holds no names or addresses. "
            "Give the repository itself."
        )
    if history.provenance.steps or any(one.subfolder for one in history.provenance.sources):
        note("The commits of each name and address are those in the whole repository.")
    people = {*history.commits["author"], *history.credits["author"]}
    return history.aliases[history.aliases["author"].isin(people)].reset_index(drop=True)


def _note_unread_diffs(history: History) -> None:
    at_hand = any(source.location for source in history.provenance.sources)
    if not (at_hand or len(history.diffs) or len(history.verdicts)):
        note("No diffs are at hand, so commits are judged by their subjects and files alone.")


@public
def commits(history: HistorySource, *, all_diffs: bool = False) -> pd.DataFrame:
    """What each commit was taken for, and why, the newest first.

    Parameters
    ----------
    history
        A source, or a History from `mine` or `configure`, which corrects kinds.
    all_diffs
        Has no effect: every commit's diff is read.

    Returns
    -------
    hash, time, author, subject, reason
    kind
        change, fix, performance or merge; or a chore: release, dependencies, formatting, comments,
        move, housekeeping or automated.
    chore
        Whether the kind is a chore. Chores add no heat, and make nobody active or an expert.
    commit
        Its row in ``history.commits``.
    change
        One value for all commits of a pull request: the hash of its merge or its last commit.
    duplicate_of
        For a cherry-pick, a backport or a revert, the hash of the original. Otherwise missing.

    Examples
    --------
    >>> import cochange as cc
    >>> table = cc.commits(cc.mine("example:flexflow"))
    >>> table.loc[table["kind"] == "merge", "reason"].unique().tolist()
    ['it has several parents']
    """
    history = as_history(history)
    _note_unread_diffs(history)
    table = with_changes(history).join(kinds_with_reasons(history))
    return make_table(COMMITS, table[list(COMMITS)][::-1])
