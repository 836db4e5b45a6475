"""Who wrote the lines that are there now, with people named as the History names them.

Where it differs from git: among equal earlier lines we choose one when a block is written, and git
for each piece that is left today. For a line that an ignored commit rewrote, git guesses its
forerunner by pairs of letters in the whole file, and we by words in the hunk.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.analysis.incidence import emptied
from cochange.analysis.people.owners import is_active
from cochange.analysis.people.targets import named_files
from cochange.classify.kinds import is_chore
from cochange.classify.roles import leave_aside, set_aside
from cochange.common.arguments import Paths, require_kind
from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.history import History, HistorySource, as_history, by_arrival
from cochange.mining.details import line_history
from cochange.mining.lines.surviving import living_files, surviving_table

BLAME = {"path": "str", "author": "str", "lines": "int64", "share": "float64", "active": "boolean"}
_LAST_COMMITS = {"path": "str", "line": "int64", "hash": "str"}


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


def _with_surviving(history: History) -> History:
    """The History with its surviving lines, which it lacks if it was rewound or has no counts."""
    if len(history.surviving):
        return history
    history.require_contents("Blame")
    sizes, tables = history.files["lines"].copy(), []
    for source in history.provenance.sources:
        lines = line_history(source)
        tables.append(surviving_table(history, source, lines))
        found = dict(living_files(history, source, lines))
        sizes[list(found)] = [len(own_lines) for own_lines in found.values()]
    return replace(history, files=history.files.assign(lines=sizes), surviving=pd.concat(tables))


@public
def blame(
    history: HistorySource, paths: Paths | None = None, *, active_days: int = ACTIVE_DAYS
) -> pd.DataFrame:
    """Who wrote the lines that are there now, each file's main author first.

    The counts are those of ``git blame -w -M -C`` with the revision's .git-blame-ignore-revs, with
    each person under one name. The manual's page on people says where the two differ.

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
        Missing for lines from commits that the History lacks: those outside its period, or those
        that a shallow or partial clone cannot tell.
    share
        The author's part of the file's lines, from 0 to 1.

    Examples
    --------
    Inside a repository:

    >>> import cochange as cc
    >>> authors = cc.blame(cc.mine("."), "README.md")
    """
    history = _with_surviving(as_history(history))
    files = _chosen_files(history, paths)
    rows = history.surviving[history.surviving["file"].isin(files["file"])]
    rows = rows.assign(author=history.commits["author"].array.take(rows["commit"].to_numpy()))
    known = rows.groupby("file")["lines"].sum().reindex(files["file"], fill_value=0)
    rest = files.assign(lines=(files["lines"] - known.to_numpy()).fillna(0), author=None)
    table = pd.concat([rows, rest])[["file", "author", "lines"]].astype({"author": "str"})
    table = table[table["lines"] > 0]
    table["path"] = history.files["path"].array.take(table["file"].to_numpy())
    table = table.groupby(["path", "author"], as_index=False, dropna=False)["lines"].sum()
    table["share"] = table["lines"] / table.groupby("path")["lines"].transform("sum")
    active = is_active(history, table["author"], active_days).astype("boolean")
    table["active"] = active.where(table["author"].notna())
    table = table.sort_values(
        ["path", "lines", "author"], ascending=[True, False, True], key=by_arrival(history)
    )
    result = make_table(BLAME, table)
    if unread := int(files["lines"].isna().sum()):
        note(f"Cannot blame {counted(unread, 'file')}: the clone lacks the contents.")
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


def _last_commits(
    history: History, wanted: Mapping[str, Sequence[range]], also_ignored: pd.Series
) -> pd.DataFrame:
    """path, line and hash for those of the wanted lines that are there."""
    paths = history.files["path"].tolist()
    parts = []
    for source in history.provenance.sources:
        lines = line_history(source)
        ignored = lines.is_ignored | np.isin(lines.hashes, also_ignored.to_numpy("S"))
        hashes = np.array([*lines.hashes, None], object)  # the last is for an unknown commit
        for file, own_lines in living_files(history, source, lines):
            if not wanted.get(paths[file]):
                continue
            numbers = np.arange(1, len(own_lines) + 1)
            asked = np.any(
                [(numbers >= one.start) & (numbers < one.stop) for one in wanted[paths[file]]],
                axis=0,
            )
            commits = lines.commits_of(lines.blamed(own_lines, ignored))[asked]
            names = [name and name.decode() for name in hashes[commits]]
            parts.append(pd.DataFrame({"path": paths[file], "line": numbers[asked], "hash": names}))
    return make_table(_LAST_COMMITS, pd.concat(parts) if parts else None)


@public
def blame_lines(
    history: HistorySource, lines: Mapping[str, Sequence[range]], *, skip_chores: bool = False
) -> pd.DataFrame:
    """Who last changed some lines: a row for each line and co-author.

    Changes of white space, moves, and commits in .git-blame-ignore-revs are looked through. It
    needs the repository itself.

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
    path, line
    hash
        Missing where a shallow or partial clone cannot tell.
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
    require_kind(Mapping, "a dict from paths to ranges", lines=lines)
    history.require_contents("Blame")
    chores = history.commits["hash"][is_chore(history) & skip_chores]
    table = _last_commits(history, lines, chores).merge(
        _credits_by_hash(history), on="hash", how="left"
    )
    table = table.sort_values(
        ["path", "line", "main", "author"], ascending=[True, True, False, True], ignore_index=True
    )
    return table[["path", "line", "hash", "author", "share", "active"]]
