"""Large files that change often: where most of the reading and most of the risk is."""

from __future__ import annotations

import pandas as pd

from cochange.analysis.incidence import cap_note, edits, emptied
from cochange.analysis.people.owners import contributions
from cochange.classify.roles import set_aside
from cochange.common.errors import CochangeError, counted, with_notes
from cochange.history import History


def hotspots(history: History, *, max_files: int = 0, keep_all: bool = False) -> pd.DataFrame:
    """One row for each living file that was edited, the highest score first.

    Every commit counts unless ``max_files`` sets a cap. Lock files, changelogs, translations, and generated, vendored
    and binary files are set aside unless ``keep_all``.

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
        Only in a History of functions: cyclomatic complexity at the revision.
    """
    if not history.provenance.has_lines:
        raise CochangeError(
            "Hotspots need line counts, and this history was mined without. Mine it with lines=True."
        )
    rows = edits(history, max_files=max_files)
    aside, aside_note = set_aside(history)
    groups = (rows if keep_all else rows[~aside[rows["file"]]]).groupby("file")
    table = (
        groups[["added", "deleted"]].sum(min_count=1).astype("Int64").assign(commits=groups.size())
    )
    people = contributions(history, max_files=max_files).groupby("file")
    table = table.join(history.files[["path", "lines", "complexity"]]).join(
        people.agg(
            authors=("author", "size"), owner=("author", "first"), owner_share=("share", "first")
        )
    )
    table = table.assign(
        authors=table["authors"].fillna(0).astype("int64"), lines=table["lines"].astype("Int64")
    )
    table["score"] = table["commits"] * table["lines"]
    columns = [
        "path",
        "commits",
        "added",
        "deleted",
        "lines",
        "authors",
        "owner",
        "owner_share",
        "score",
    ]
    columns += ["complexity"] * (history.provenance.unit == "function")
    table = table.sort_values(["score", "commits", "path"], ascending=[False, False, True])[columns]
    unsized = int(table["score"].isna().sum())
    with_notes(
        table := table.reset_index(drop=True),
        "" if keep_all else aside_note,
        cap_note(history, max_files),
        f"No size is known for {counted(unsized, history.provenance.unit)}: those come last, with no score."
        * bool(unsized),
    )
    reason = (
        "every edited file was set aside (--keep-all keeps them)"
        if len(rows)
        else "no commit edits a living file"
    )
    return emptied(table, f"There are no hotspots: {reason}.")
