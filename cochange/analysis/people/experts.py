"""Who to ask about a file today.

A person's standing is knowledge × availability.

Knowledge is their share of the file's work plus half their share of its lines, × n / (n + 1) for
their n commits and reviews there, plus a tenth of their share of its folder. Work is writing or
reviewing a commit. It weighs more the more lines the commit changed here and the fewer files
elsewhere, and it halves with every four years.

Availability is presence^¼ / √(10 + workload). Both count commits and reviews anywhere: presence
halves with every two months, and workload with every two years. So whoever sweeps the whole tree
gains nothing by being busy. For source code, presence counts only work on source code. Someone with
one or two visits is at most as available as the best of the active regulars. Chores count for
nothing.

Where the active people know next to nothing of a file, those who work nearest to it are named too.
"""

from __future__ import annotations

import posixpath

import numpy as np
import pandas as pd

from cochange.analysis.incidence import edits, emptied
from cochange.analysis.people.owners import (
    edits_source,
    file_credits,
    is_active,
    is_source,
    last_seen,
)
from cochange.analysis.people.targets import named_files
from cochange.analysis.recency import fading, is_recent
from cochange.classify.kinds import is_chore
from cochange.common.arguments import Paths
from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.errors import require_at_least
from cochange.common.membership import is_among
from cochange.common.memos import memoized
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.history import TIME, History, HistorySource, as_history, by_arrival
from cochange.mining.identity.reviews import reviews

EXPERTS = {
    "path": "str",
    "author": "str",
    "score": "float64",
    "reason": "str",
    "active": "bool",
    "last_commit": TIME,
}
_WORK_HALF_LIFE_DAYS = 4 * 365
_WORKLOAD_HALF_LIFE_DAYS = 2 * 365
_PRESENCE_HALF_LIFE_DAYS = 60
_LEAST_PRESENCE = 1e-6  # so that people who left long ago are still told apart by their knowledge
_LIGHT_WORKLOAD = 10  # commits; with fewer, a passer-by is hardly more available
_LINES_WEIGHT = 0.5
_FOLDER_WEIGHT = 0.1
_LEAST_KNOWLEDGE = 0.05
_NEIGHBOURS = 3
REGULAR_VISITS = 3  # with fewer commits to a file, a person has only passed by
_COUNTS = ["work", "lines", "commits", "recent", "reviews"]


def _deeds(history: History) -> pd.DataFrame:
    """commit, author, share and is_review: who wrote or reviewed each commit that is no chore."""
    written = file_credits(history).assign(is_review=False)
    rows = pd.concat([written, reviews(history).assign(share=1.0, is_review=True)])
    return rows[~is_chore(history)[rows["commit"]]]


def _availability(
    history: History, deeds: pd.DataFrame, targets: pd.DataFrame, table: pd.DataFrame
) -> pd.Series:
    """For each row of a table of candidates, how likely its person is to answer for its path."""
    person, people = table["author"].factorize()

    def total(rows: pd.DataFrame, half_life_days: int) -> pd.Series:
        weights = rows["share"] * fading(history, half_life_days)[rows["commit"]]
        sums = weights.groupby(rows["author"]).sum()
        return pd.Series(sums.reindex(people, fill_value=0).to_numpy()[person], table.index)

    about_source = is_among(table["path"], targets["path"][is_source(history)[targets["file"]]])
    on_source = total(deeds[edits_source(history)[deeds["commit"]]], _PRESENCE_HALF_LIFE_DAYS)
    presence = on_source.where(about_source, total(deeds, _PRESENCE_HALF_LIFE_DAYS))
    workload = total(deeds, _WORKLOAD_HALF_LIFE_DAYS)
    availability = presence.clip(lower=_LEAST_PRESENCE) ** 0.25 / np.sqrt(
        _LIGHT_WORKLOAD + workload
    )

    # Having little else to do must not lift a passer-by above those who know the file.
    is_regular = table["commits"] + table["reviews"] >= REGULAR_VISITS
    regulars = table.assign(availability=availability)[is_regular & table["active"]]
    regulars = regulars.assign(standing=regulars["knowledge"] * regulars["availability"])
    best = regulars.sort_values("standing").groupby("path")["availability"].last()
    return availability.clip(upper=table["path"].map(best).astype(float).mask(is_regular))


def _targets(history: History, paths: Paths | None) -> pd.DataFrame:
    """path and file: a row for each file that a path stands for."""
    if paths is None:
        return history.files.loc[history.files["alive"], ["path", "file"]]
    rows = [(path, file) for path, files in named_files(history, paths).items() for file in files]
    return make_table(
        {"path": "str", "file": "int32"}, pd.DataFrame(rows, columns=["path", "file"])
    )


def _edits(history: History) -> pd.DataFrame:
    """commit, file, taken, added and changed. A change of unknown size counts as one line."""
    rows = edits(history, inherited=True)
    added, deleted = rows["added"].fillna(1), rows["deleted"].fillna(0)
    sizes = {"added": added.astype("int64"), "changed": (added + deleted).astype("int64")}
    return rows[["commit", "file", "taken"]].assign(**sizes)


def _work(
    history: History, changes: pd.DataFrame, deeds: pd.DataFrame, targets: pd.DataFrame
) -> pd.DataFrame:
    """The deeds that touch each target, with ``path``, the lines ``added`` and their ``work``."""
    rows = targets.merge(changes, on="file").groupby(["path", "commit"], as_index=False)
    rows = rows[["taken", "added", "changed"]].sum().merge(deeds, on="commit")
    commit = rows["commit"].to_numpy()
    focus = rows["taken"] / history.commits["size"].to_numpy()[commit].clip(min=1)
    weight = np.log2(2 + rows["changed"]) * np.sqrt(focus.clip(upper=1))
    return rows.assign(work=rows["share"] * weight * fading(history, _WORK_HALF_LIFE_DAYS)[commit])


def _lines(
    history: History, work: pd.DataFrame, deeds: pd.DataFrame, targets: pd.DataFrame
) -> pd.DataFrame:
    """path, author and lines: those that survive, or else all that were ever added."""
    rows = work.rename(columns={"added": "written"})
    if len(history.surviving):
        rows = targets.merge(history.surviving, on="file").merge(deeds, on="commit")
    rows = rows[~rows["is_review"]]
    return rows[["path", "author"]].assign(lines=rows["written"] * rows["share"])


def _share(table: pd.DataFrame, column: str) -> pd.Series:
    return (table[column] / table.groupby("path")[column].transform("sum")).fillna(0)


def _acquainted(
    history: History, changes: pd.DataFrame, deeds: pd.DataFrame, targets: pd.DataFrame
) -> pd.DataFrame:
    """What each person did to each target, and the ``knowledge`` that it gives them."""
    work = _work(history, changes, deeds, targets)
    commit, wrote = work["commit"].to_numpy(), ~work["is_review"]
    counts = work[["path", "author", "work"]].assign(
        commits=wrote.astype("int64"),
        recent=(wrote & is_recent(history)[commit]).astype("int64"),
        reviews=work["is_review"].astype("int64"),
        last_commit=history.commits["time"].array.take(commit),
    )
    counts["last_commit"] = counts["last_commit"].where(wrote)
    groups = pd.concat([counts, _lines(history, work, deeds, targets)]).groupby(["path", "author"])
    table = groups[_COUNTS].sum().join(groups["last_commit"].max()).reset_index()
    table = table[table["work"] + table["lines"] > 0]
    part = _share(table, "work") + _LINES_WEIGHT * _share(table, "lines")
    visits = (table["commits"] + table["reviews"]).clip(lower=1)
    return table.assign(
        knowledge=part * visits / (visits + 1),  # one visit, however large, teaches less
        of_all=table["path"].map(work.groupby("path")["commit"].nunique()),
    )


def _folders(paths: pd.Series) -> pd.api.extensions.ExtensionArray:
    return pd.array(list(map(posixpath.dirname, paths.tolist())), dtype="str")


def _folder_shares(history: History, changes: pd.DataFrame, deeds: pd.DataFrame) -> pd.DataFrame:
    """folder, author and folder_share, by the work on the files directly in a folder."""
    folders = history.files[["file"]].assign(path=_folders(history.files["path"]))
    work = _work(history, changes, deeds, folders)
    table = work.groupby(["path", "author"], as_index=False)["work"].sum()
    table["folder_share"] = _share(table, "work")
    return table.drop(columns="work").rename(columns={"path": "folder"})


def _neighbours(history: History, paths: list[str], present: pd.DataFrame) -> pd.DataFrame:
    """For each path, the main active people of the nearest folder above it that has any."""
    present = present.sort_values(
        ["folder_share", "author"], ascending=[False, True], key=by_arrival(history)
    )
    staffed = set(present["folder"].tolist())
    nearest = []
    for path in paths:
        folder = posixpath.dirname(path)
        while folder and folder not in staffed:
            folder = posixpath.dirname(folder)
        nearest.append(folder)
    table = make_table({"path": "str", "folder": "str"}, {"path": paths, "folder": nearest})
    return table.merge(present.groupby("folder").head(_NEIGHBOURS), on="folder").assign(active=True)


def rank_experts(history: History, paths: Paths | None, active_days: int) -> pd.DataFrame:
    """Every candidate for each path with a ``score``, the best first."""
    changes, deeds, targets = _edits(history), _deeds(history), _targets(history, paths)
    shares = _folder_shares(history, changes, deeds)
    table = _acquainted(history, changes, deeds, targets)
    table = table.assign(
        folder=_folders(table["path"]), active=is_active(history, table["author"], active_days)
    ).merge(shares, on=["folder", "author"], how="left")
    looked_after = table["path"][table["active"] & (table["knowledge"] >= _LEAST_KNOWLEDGE)]
    orphans = targets["path"][~is_among(targets["path"], looked_after)].unique().tolist()
    present = shares[is_active(history, shares["author"], active_days)]
    table = pd.concat([table, _neighbours(history, orphans, present)])
    table = table.drop_duplicates(["path", "author"], ignore_index=True)
    table = table.fillna(dict.fromkeys([*_COUNTS, "of_all", "knowledge", "folder_share"], 0))

    knowledge = table["knowledge"] + _FOLDER_WEIGHT * table["folder_share"]
    table["standing"] = (knowledge * _availability(history, deeds, targets, table)).round(12)
    someone_is_active = table.groupby("path")["active"].transform("any")
    counts = table["standing"].where(table["active"] | ~someone_is_active, 0)
    table["score"] = (counts / counts.groupby(table["path"]).transform("sum")).fillna(0)
    return table.sort_values(
        ["path", "active", "standing", "author"],
        ascending=[True, False, False, True],
        key=by_arrival(history),
    )


@memoized
def active_experts(history: History) -> pd.DataFrame:
    """The active people who know each living file, the best first."""
    ranked = rank_experts(history, None, ACTIVE_DAYS)
    return ranked[ranked["active"]]


def people_to_ask(experts: pd.DataFrame) -> pd.Series:
    """The first of the experts of each path."""
    return experts.drop_duplicates("path").set_index("path")["author"]


def _reasons(history: History, table: pd.DataFrame, targets: pd.DataFrame) -> list[str]:
    has_lines = len(history.surviving) > 0  # else no reason may speak of a file's lines
    blamed = history.files[history.files["alive"] & has_lines]
    sizes = targets.merge(blamed[["file", "lines"]]).groupby("path")["lines"].sum()
    made = _deeds(history).query("not is_review")["author"].value_counts()
    facts = table.assign(
        size=table["path"].map(sizes),
        elsewhere=made.reindex(table["author"], fill_value=0).to_numpy() - table["commits"],
        seen=last_seen(history).reindex(table["author"]).array,
    )
    return list(map(_reason, facts.to_dict("records")))


def _reason(row: dict) -> str:
    if not row["knowledge"]:
        where = f"{row['folder']}/" if row["folder"] else "the top folder"
        share = row["folder_share"]
        return f"no active person knows it well; does {share:.0%} of the work in {where}"
    parts = []
    if row["lines"] >= 1 and pd.notna(row["size"]):
        parts.append(f"wrote {row['lines']:,.0f} of its {counted(int(row['size']), 'line')}")
    if row["commits"]:
        made = f"made {row['commits']:,.0f} of its {counted(int(row['of_all']), 'commit')}"
        if row["recent"]:
            made += f", {row['recent']:,.0f} in the last year"
        elif pd.notna(row["last_commit"]):
            made += f", the last in {row['last_commit']:%Y-%m}"
        if row["elsewhere"]:
            made += f", and {row['elsewhere']:,.0f} elsewhere"
        parts.append(made)
    if row["reviews"]:
        parts.append(f"reviewed {counted(int(row['reviews']), 'commit')}")
    if pd.notna(row["seen"]):
        parts.append(f"{'last seen' if row['active'] else 'inactive since'} {row['seen']:%Y-%m}")
    return "; ".join(parts)


@public
def experts(
    history: HistorySource,
    paths: Paths | None = None,
    *,
    top: int = 3,
    active_days: int = ACTIVE_DAYS,
) -> pd.DataFrame:
    """Who to ask about each path today: people who know it and are still around, the best first.

    Parameters
    ----------
    history, active_days
        As in `owners`.
    paths
        Files, folders or patterns such as ``src/*.c``. By default every living file.
    top
        The most people for each path; 0 for all.

    Returns
    -------
    path, author, reason
    score
        The person's part of the path's expertise, from 0 to 1. Someone who has left scores 0,
        unless everyone has.
    active, last_commit
        Whether they are still active anywhere, and when they last edited the path, if ever.

    Examples
    --------
    >>> import cochange as cc
    >>> table = cc.experts(cc.mine("example:flexflow"), "include/model.h")
    >>> len(table), bool(table["score"].is_monotonic_decreasing)
    (3, True)
    """
    history = as_history(history)
    require_at_least(0, top=top)
    table = rank_experts(history, paths, active_days)
    if top:
        table = table.groupby("path").head(top)
    targets = _targets(history, paths)
    result = make_table(EXPERTS, table.assign(reason=_reasons(history, table, targets)))
    unknown = targets["path"].nunique() - result["path"].nunique()
    if unknown and len(result):
        note(f"Nobody is known for {counted(unknown, 'path')}.")
    return emptied(result, "There are no experts: only bots and chores edited these files.")
