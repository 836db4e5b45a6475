"""Who wrote the code that the time is spent in.

Each frame's time is credited to the authors of the narrowest code that is known for it: its line,
or else its function's lines in equal parts, or else its file's commits. The *owner* of some frames
is whoever has most of that credit. The person to *ask* is the active one who has most; if all of
them have left, the circle widens to the whole function, and then to the file. Clean-up
commits, such as reformatting, give no credit.
"""

from __future__ import annotations

import warnings

import pandas as pd

import cochange as cc
from cochange import History
from cochange.common.errors import CochangeWarning
from cochange.common.wording import counted, listing

MAX_BLAMED_FILES = 40
"""Only this many files are blamed, those with most time. Blame takes up to seconds a file."""

_LINE, _FUNCTION, _FILE = range(3)  # the circles, from the narrowest
_CREDIT = ["frame", "circle", "author", "share", "active"]
_SPAN = ["path", "first_line", "last_line"]


def credits_of(places: pd.DataFrame, history: History) -> tuple[pd.DataFrame, list[str]]:
    """Each author's share of each frame in each circle; and notes.

    ``places`` are frames in the repository, with their ``own`` and ``total`` time.
    """
    frames = places.rename_axis("frame").reset_index()
    parts = [frames.merge(_file_authors(history, set(frames["path"]))).assign(circle=_FILE)]
    if history.has_contents:
        lines, notes = _blame(frames, history)
        with_line = frames.dropna(subset="line")
        parts.append(with_line.merge(lines, on=["path", "line"]).assign(circle=_LINE))
        parts.append(frames.merge(_function_authors(frames, lines)).assign(circle=_FUNCTION))
    else:
        notes = ["Blame needs the repository itself, so the people are those of whole files."]
    credits = pd.concat([part[_CREDIT] for part in parts], ignore_index=True)
    credits = credits.astype({"active": bool, "share": float, "frame": int})
    narrowest = credits.groupby("frame")["circle"].transform("min")
    return credits.assign(is_narrowest=credits["circle"] == narrowest), notes


def people_of(credits: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """owner, owner_share, owner_active, ask and authors_left for each ``group`` of frames.

    Frames count by their ``own`` time, or by their ``total`` time in a group that has none.
    """
    has_own_time = frames.groupby("group")["own"].transform("sum") > 0
    weight = frames["own"].where(has_own_time, frames["total"])
    credits = credits.join(frames[["group"]].assign(weight=weight), on="frame")
    credits = credits[credits["weight"] > 0]
    credits = credits.assign(credit=credits["weight"] * credits["share"])

    wrote = _ranked(credits[credits["is_narrowest"]].assign(circle=_LINE))
    first = wrote.drop_duplicates("group").set_index("group")
    wider = _ranked(credits[~credits["is_narrowest"]])
    everyone = pd.concat([wrote, wider], ignore_index=True)
    ask = everyone[everyone["active"]].drop_duplicates("group").set_index("group")["author"]
    return pd.DataFrame(
        {
            "owner": first["author"],
            "owner_share": first["credit"] / wrote.groupby("group")["credit"].sum(),
            "owner_active": first["active"],
            "ask": ask,
            "authors_left": ~wrote.groupby("group")["active"].any(),
        }
    )


def _ranked(credits: pd.DataFrame) -> pd.DataFrame:
    keys = ["group", "circle", "author", "active"]
    sums = credits.groupby(keys, as_index=False)["credit"].sum()
    return sums.sort_values(["circle", "credit", "author"], ascending=[True, False, True])


def _file_authors(history: History, paths: set[str]) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=CochangeWarning):
        people = cc.owners(cc.select(history, paths=paths, skip_kinds="chore"))
    return people[["path", "author", "share", "active"]]


def _blame(frames: pd.DataFrame, history: History) -> tuple[pd.DataFrame, list[str]]:
    """path, line, author, share and active for the frames' lines and functions; and notes."""
    times = frames.groupby("path")[["own", "total"]].sum()
    paths = times.sort_values(["own", "total"], ascending=False).index
    wanted = {}
    for path in paths[:MAX_BLAMED_FILES]:
        own = frames[frames["path"] == path]
        spans = own[["first_line", "last_line"]].dropna().drop_duplicates().to_numpy()
        ranges = [range(first, last + 1) for first, last in spans]
        ranges += [range(line, line + 1) for line in own["line"].dropna().unique()]
        if ranges:
            wanted[path] = ranges
    lines = cc.blame_lines(history, wanted, skip_chores=True)

    notes = []
    if failed := sorted(set(wanted) - set(lines["path"])):
        notes.append(f"git blame failed on {listing(failed)}: the clone lacks earlier versions.")
    if len(paths) > MAX_BLAMED_FILES:
        coolest = counted(len(paths) - MAX_BLAMED_FILES, "file")
        notes.append(f"In the {coolest} with least time, the people are those of the whole file.")
    lines = lines.dropna(subset="author").drop_duplicates(["path", "line", "author"])
    return lines[["path", "line", "author", "share", "active"]].astype({"line": "Int64"}), notes


def _function_authors(frames: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    """Each author's share of the lines of each function."""
    spans = frames[_SPAN].dropna().drop_duplicates()
    numbers = [list(range(first, last + 1)) for _, first, last in spans.to_numpy()]
    spans = spans.assign(line=numbers).explode("line").astype({"line": "Int64"})
    keys = [*_SPAN, "author", "active"]
    shares = spans.merge(lines).groupby(keys, as_index=False)["share"].sum()
    return shares.assign(share=shares["share"] / shares.groupby(_SPAN)["share"].transform("sum"))
