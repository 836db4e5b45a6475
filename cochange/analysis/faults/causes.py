"""The commit that each fix mends."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cochange.analysis.incidence import emptied
from cochange.classify.kinds import fix_kinds
from cochange.common.arguments import texts_in
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note, warn
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, option, worded
from cochange.faults.finding import NOT_AT_HAND, find_causes, lifetimes, mending_commits
from cochange.git.graph import graph_of
from cochange.git.repository import resolve_from
from cochange.history import History, HistorySource, as_history

COLUMNS = {
    "fix": "str",
    "cause": "str",
    "probability": "float64",
    "evidence": "str",
    "kind": "str",
    "days": "float64",
    "path": "str",
    "reason": "str",
}


def _commit_named(history: History, name: str) -> int:
    """The row of a hash, or of any name that git knows in a single repository."""
    graph, (source, *others) = graph_of(history), history.provenance.sources
    row = graph.find(name)
    if row is None and history.has_contents and not others:
        row = graph.find(
            resolve_from(source.location, name, head=source.revision, name=source.name)
        )
    if row is None:
        raise CochangeError(f"This history has no commit {name}.")
    if graph.is_merge[row]:
        raise CochangeError(f"{name} is a merge. Give one of the commits that it brings.")
    return row


def _note_gaps(found: pd.DataFrame) -> None:
    is_unread = found["reason"] == NOT_AT_HAND
    if unread := int(is_unread.sum()):
        saving = worded(command="save it with mine --causes", python="anonymize it before saving")
        warn(
            f"{counted(unread, 'fix', 'fixes')} could not be traced without the files' contents. "
            f"Give the repository itself, or {saving}."
        )
    if lost := int((found["cause"].isna() & ~is_unread).sum()):
        note(f"No cause can be traced for {counted(lost, 'fix', 'fixes')}: see the column reason.")


@public
def causes(
    history: HistorySource,
    fixes: str | Iterable[str] | None = None,
    *,
    candidates: int = 1,
    ignore_named: bool = False,
) -> pd.DataFrame:
    """The commit that caused each fix, the newest fix first.

    A cause that the fix's message names is taken as it is. Any other is traced through the history
    of the fixed files' lines. The manual's page on accuracy says how often that is right.

    Parameters
    ----------
    history
        A source, or a History from `mine`. A cause can be older than a selected period.
    fixes
        Hashes or other names of commits. By default every fix, and every commit with a
        ``Fixes:`` trailer.
    candidates
        The most rows for each fix, the likeliest first. A named cause has no traced rivals.
    ignore_named
        Trace every fix, without reading any reference to a commit or a pull request.

    Returns
    -------
    fix, cause
        Full hashes. The cause is missing where none can be traced.
    probability
        That this is the cause, if the commit mends a fault at all. 1 for a named one.
    evidence
        named, revert or traced.
    kind
        bug or performance. Missing for any other commit, such as one that mends a typo.
    days
        From the cause to the fix, by their author dates.
    path
        The fixed file that points to the cause, as the fix spells it.
    reason
        What ``git show`` of the two commits bears out, or why there is no cause.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.causes("example:flexflow").columns.tolist()
    ['fix', 'cause', 'probability', 'evidence', 'kind', 'days', 'path', 'reason']
    """
    require_at_least(1, candidates=candidates)
    history = as_history(history)
    if history.provenance.grouped:
        raise CochangeError("A cause is that of one commit, and this history groups its commits.")
    if ignore_named:
        history.require_contents(f"Tracing with {option('ignore_named', True)}")
    elif candidates > 1 and not history.has_contents:
        note("Without its repository, a history knows only the likeliest traced cause of each fix.")
    kinds = fix_kinds(history)
    commits = mending_commits(history)
    if fixes is not None:
        names = texts_in(fixes, "commits", "hash", "fix")
        commits = np.unique([_commit_named(history, name) for name in names]).astype(int)

    found = find_causes(history, commits, most=candidates, ignore_named=ignore_named)
    found = found.sort_values("commit", ascending=False, kind="stable", ignore_index=True)
    _note_gaps(found)
    table = found.assign(
        fix=history.commits["hash"].array.take(found["commit"].to_numpy()),
        kind=pd.Series(kinds[found["commit"]], dtype="str").replace("", None),
        days=lifetimes(history, found),
    )
    return emptied(make_table(COLUMNS, table), "There are no causes: no commit is taken for a fix.")
