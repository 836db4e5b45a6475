"""Who to ask about a file today.

A person's standing is (knowledge of the file + half their share of its folder) × √presence.
Knowledge is their commits to the file, halving with each year. Presence is their commits anywhere,
halving with each month, so that it shows who is around now. Chores count for nothing.

Where no active person has edited a file, those who work nearest to it are named instead.
"""

from __future__ import annotations

import posixpath

import numpy as np
import pandas as pd

from cochange.analysis.incidence import edits, emptied
from cochange.analysis.people.owners import is_active, last_seen
from cochange.analysis.people.targets import Paths, named_files
from cochange.analysis.recency import fading, is_recent
from cochange.classify.kinds import is_chore
from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.errors import require_at_least
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.history import TIME, History, HistorySource, as_history, by_arrival

EXPERTS = {
    "path": "str",
    "author": "str",
    "score": "float64",
    "reason": "str",
    "active": "bool",
    "last_commit": TIME,
}
_KNOWLEDGE_HALF_LIFE_DAYS = 365
_PRESENCE_HALF_LIFE_DAYS = 30
_LEAST_PRESENCE = 1e-6  # so that people who left long ago are still told apart by their knowledge
_FOLDER_WEIGHT = 0.5
_NEIGHBOURS = 3


def _work(history: History, active_days: int) -> pd.DataFrame:
    """commit, file, author, weight and active, for each edit that is no chore."""
    credits = history.credits[~is_chore(history)[history.credits["commit"]]]
    credits = credits.assign(
        weight=credits["share"] * fading(history, _KNOWLEDGE_HALF_LIFE_DAYS)[credits["commit"]],
        active=is_active(history, credits["author"], active_days),
    )
    return edits(history, inherited=True)[["commit", "file"]].merge(credits, on="commit")


def _presence(history: History) -> pd.Series:
    credits = history.credits
    weights = credits["share"] * fading(history, _PRESENCE_HALF_LIFE_DAYS)[credits["commit"]]
    return weights.groupby(credits["author"]).sum().clip(lower=_LEAST_PRESENCE)


def _targets(history: History, paths: Paths | None) -> pd.DataFrame:
    """path and file: a row for each file that a path stands for."""
    if paths is None:
        return history.files.loc[history.files["alive"], ["path", "file"]]
    rows = [(path, file) for path, files in named_files(history, paths).items() for file in files]
    return make_table(
        {"path": "str", "file": "int32"}, pd.DataFrame(rows, columns=["path", "file"])
    )


def _editors(history: History, work: pd.DataFrame, targets: pd.DataFrame) -> pd.DataFrame:
    """What each person did to each target."""
    rows = targets.merge(work, on="file").drop_duplicates(["path", "commit", "author"])
    commit = rows["commit"].to_numpy()
    rows = rows.assign(
        recent=is_recent(history)[commit], time=history.commits["time"].array.take(commit)
    )
    table = rows.groupby(["path", "author"], as_index=False).agg(
        knowledge=("weight", "sum"),
        commits=("commit", "size"),
        recent=("recent", "sum"),
        last_commit=("time", "max"),
        active=("active", "first"),
    )
    return table.assign(of_all=table["path"].map(rows.groupby("path")["commit"].nunique()))


def _folder_shares(history: History, work: pd.DataFrame) -> pd.DataFrame:
    """folder, author, folder_share and active, by the commits to the files directly in a folder."""
    folders = pd.array(list(map(posixpath.dirname, history.files["path"].tolist())), dtype="str")
    rows = work.assign(folder=folders.take(work["file"].to_numpy()))
    rows = rows.drop_duplicates(["folder", "commit", "author"])
    table = rows.groupby(["folder", "author"], as_index=False).agg(
        weight=("weight", "sum"), active=("active", "first")
    )
    table["folder_share"] = table["weight"] / table.groupby("folder")["weight"].transform("sum")
    return table.drop(columns="weight")


def _neighbours(history: History, paths: list[str], shares: pd.DataFrame) -> pd.DataFrame:
    """For each path, the main active people of the nearest folder above it that has any."""
    present = shares[shares["active"]].sort_values(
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
    table = table.merge(present.groupby("folder").head(_NEIGHBOURS), on="folder")
    return table.assign(knowledge=0.0, commits=0, recent=0, of_all=0)


def rank_experts(history: History, paths: Paths | None, active_days: int) -> pd.DataFrame:
    """Every candidate for each path with a ``score``, the best first."""
    work = _work(history, active_days)
    targets = _targets(history, paths)
    shares = _folder_shares(history, work)
    editors = _editors(history, work, targets)
    folders = list(map(posixpath.dirname, editors["path"].tolist()))
    editors["folder"] = pd.array(folders, dtype="str")
    editors = editors.merge(shares.drop(columns="active"), on=["folder", "author"], how="left")
    looked_after = set(editors["path"][editors["active"]].tolist())
    orphans = [path for path in targets["path"].unique().tolist() if path not in looked_after]
    table = pd.concat([editors, _neighbours(history, orphans, shares)], ignore_index=True)

    knowledge = table["knowledge"] + _FOLDER_WEIGHT * table["folder_share"].fillna(0)
    presence = _presence(history).reindex(table["author"]).to_numpy()
    table["standing"] = (knowledge * np.sqrt(presence)).round(12)
    someone_is_active = table.groupby("path")["active"].transform("any")
    counts = table["standing"].where(table["active"] | ~someone_is_active, 0)
    table["score"] = (counts / counts.groupby(table["path"]).transform("sum")).fillna(0)
    return table.sort_values(
        ["path", "active", "standing", "author"],
        ascending=[True, False, False, True],
        key=by_arrival(history),
    )


def _reason(row: dict, seen: pd.Timestamp) -> str:
    if not row["commits"]:
        where = f"{row['folder']}/" if row["folder"] else "the top folder"
        return (
            f"no active person has edited it; does {row['folder_share']:.0%} of the work in {where}"
        )
    reason = f"made {row['commits']:,} of its {counted(row['of_all'], 'commit')}"
    if row["recent"]:
        reason += f", {row['recent']:,} in the last year"
    elif pd.notna(row["last_commit"]):
        reason += f", the last in {row['last_commit']:%Y-%m}"
    if pd.isna(seen):
        return reason
    return f"{reason}; {'last seen' if row['active'] else 'inactive since'} {seen:%Y-%m}"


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
    seen = last_seen(history).reindex(table["author"]).tolist()
    reasons = list(map(_reason, table.to_dict("records"), seen))
    result = make_table(EXPERTS, table.assign(reason=reasons))
    unknown = _targets(history, paths)["path"].nunique() - result["path"].nunique()
    if unknown and len(result):
        note(f"Nobody is known for {counted(unknown, 'path')}.")
    return emptied(result, "There are no experts: only bots and chores edited these files.")
