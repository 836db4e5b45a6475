"""Large files that change often: where most of the reading and most of the risk is."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pandas as pd

from cochange.analysis.changes import by_change
from cochange.analysis.incidence import edits, emptied, inheritance, note_cap
from cochange.analysis.people.owners import contributions
from cochange.analysis.recency import fading, is_recent
from cochange.classify.kinds import fix_kinds
from cochange.classify.roles import leave_aside
from cochange.common.errors import CochangeError
from cochange.common.grouping import aggregated
from cochange.common.memos import memoized
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.wording import counted, option, worded
from cochange.history import History, HistorySource, as_history

_COLUMNS = [
    *("path", "commits", "added", "deleted", "lines", "authors", "owner", "owner_share", "score"),
    *("complexity", "inherited_commits", "inherited_from", "recent_commits", "heat"),
    *("changes", "recent_changes", "fixes", "recent_fixes"),
]
HEAT_HALF_LIFE_DAYS = 270


def heat_of_edits(history: History, rows: pd.DataFrame) -> np.ndarray:
    """What each of some `edits`, with the inherited ones, adds to its file's heat.

    Of a change's edits to one file, only the one that adds most counts.
    """
    heat = fading(history, HEAT_HALF_LIFE_DAYS)[rows["commit"]] * rows["taken"].to_numpy()
    hottest_first = rows[["commit", "file"]].reset_index(drop=True).take(np.argsort(-heat))
    return heat * np.isin(np.arange(len(rows)), by_change(history, hottest_first).index)


def _activity(history: History, rows: pd.DataFrame) -> pd.DataFrame:
    """The counts and the heat of some `edits`, indexed by file."""
    recent = is_recent(history)[rows["commit"]]
    by_file = rows.assign(recent=recent, heat=heat_of_edits(history, rows)).groupby("file")
    table = by_file[["added", "deleted"]].sum(min_count=1).astype("Int64")

    def count(files: pd.Series) -> pd.Series:
        return files.value_counts().reindex(table.index, fill_value=0)

    rows = rows.assign(is_fix=fix_kinds(history)[rows["commit"]] != "")
    changes, recent_changes = by_change(history, rows), by_change(history, rows[recent])

    return table.assign(
        commits=by_file.size(),
        recent_commits=by_file["recent"].sum().astype("int64"),
        heat=by_file["heat"].sum(),
        changes=count(changes["file"]),
        recent_changes=count(recent_changes["file"]),
        fixes=count(changes["file"][changes["is_fix"]]),
        recent_fixes=count(recent_changes["file"][recent_changes["is_fix"]]),
    )


def _people(history: History, max_files: int) -> pd.DataFrame:
    """authors, owner and owner_share, indexed by file."""
    by_file = contributions(history, max_files=max_files).groupby("file")
    return aggregated(
        by_file,
        authors=("author", "size"),
        owner=("author", "first"),
        owner_share=("share", "first"),
    )


@memoized
def every_hotspot(history: History, max_files: int) -> pd.DataFrame:
    """`hotspots` by file, with those that are set aside."""
    rows = edits(history, max_files=max_files, inherited=True)
    table = _activity(history, rows).join(history.files[["path", "lines", "complexity"]])
    table = table.join(inheritance(history, max_files=max_files))
    table["inherited_commits"] = table["inherited_commits"].fillna(0).astype("int64")
    table["inherited_from"] = table["inherited_from"].astype("str").fillna("")
    table = table.join(_people(history, max_files))
    table["authors"] = table["authors"].fillna(0).astype("int64")
    table["lines"] = table["lines"].astype("Int64")
    table["score"] = table["commits"] * table["lines"]
    return table


@public
def hotspots(
    history: HistorySource,
    *,
    max_files: int = 0,
    keep_all: bool = False,
    by: Literal["score", "heat"] = "score",
) -> pd.DataFrame:
    """One row for each living file that was edited, the hottest first.

    A file that was split or copied from another inherits the past of the lines that it took.

    Parameters
    ----------
    history
        A source, or a History from `mine` or a reshape such as `select`.
    max_files
        Commits of more files are left out. By default every commit counts.
    keep_all
        Keep lock files, changelogs, translations, and generated, vendored and binary files.
    by
        The column to sort by: ``score`` for all time, or ``heat`` for today.

    Returns
    -------
    path
    commits, added, deleted
        The commits that edited it, and the lines that they added and deleted.
    lines
        Its size at the revision.
    authors, owner, owner_share
        How many people edited it; the one with the largest share of its commits; and that share.
    score
        commits × lines. Missing if the size is unknown.
    complexity
        One more than its branches at the revision. Missing if its language is unknown. A report
        calls a file hot code only from 5, and 1 for every 60 lines, unless no file passes.
    inherited_commits, inherited_from
        How many of ``commits`` are inherited, and from which paths.
    recent_commits
        Its commits in the history's last 365 days, without chores.
    heat
        Its changes without chores, each counting half as much for every 270 days of its age.
        An inherited commit counts by the part of its edit that fell on this file's lines.
    changes, recent_changes
        As ``commits`` and ``recent_commits``, but a pull request is one, and a duplicate none.
    fixes, recent_fixes
        Those of these changes whose first commit to the file mends a bug or makes it faster.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.hotspots(cc.mine("example:flexflow")).loc[0, "path"]
    'src/runtime/model.cc'
    """
    history = as_history(history)
    if not history.provenance.has_lines:
        raise CochangeError(
            "Hotspots need line counts, and this history was mined without. "
            + worded(command="Give the repository itself.", python="Mine it with lines=True.")
        )
    if by not in ("score", "heat"):
        raise CochangeError(f"Hotspots are sorted by 'score' or by 'heat', not by {by!r}.")
    table = every_hotspot(history, max_files)
    why_empty = "no commit edits a living file"
    if len(table):
        why_empty = f"every edited file was set aside ({option('keep_all', True)} keeps them)"
    if not keep_all:
        table = table[~leave_aside(history)[table.index]]

    unit = history.provenance.unit
    table = table[_COLUMNS].sort_values(
        [by, "commits", "path"], ascending=[False, False, True], ignore_index=True
    )
    note_cap(history, max_files)
    if unsized := int(table["score"].isna().sum()):
        note(f"No size is known for {counted(unsized, unit)}: those have no score.")
    return emptied(table, f"There are no hotspots: {why_empty}.")
