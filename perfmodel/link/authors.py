"""From places in the code to who wrote them, and who to ask.

A *place* has a path, and may have a line and its function's first_line and last_line. It is
credited to the authors of the narrowest code that is known for it: its line, or else its function's
lines in equal parts, or else its file's commits. The *owner* of some places is whoever has most of
that credit. The person to *ask* is the active one who wrote most of the lines; if all of them have
left, the circle widens to the whole function, and then to the file's first active expert. Clean-up
commits, such as reformatting, give no credit.
"""

from __future__ import annotations

import pandas as pd

import cochange as cc
from cochange import History
from cochange.common.notes import collected, note
from cochange.common.wording import listing
from cochange.history import by_arrival
from perfmodel.experts import first_experts

LINE, FUNCTION, _FILE, _EXPERT = range(4)  # the circles, from the narrowest
_CREDIT = {
    "place": "int64",
    "circle": "int64",
    "author": "str",
    "share": "float64",
    "active": "bool",
    "is_coauthor": "bool",  # in a tie, a commit's own author comes first
    "hash": "str",  # of a line's last change
}
_SPAN = ["path", "first_line", "last_line"]
_NUMBERS = ["line", "first_line", "last_line"]


def credits_of(places: pd.DataFrame, history: History) -> pd.DataFrame:
    """Each author's share of each place in each circle."""
    places = places.reindex(columns=["path", *_NUMBERS]).astype(dict.fromkeys(_NUMBERS, "Int64"))
    places = places.rename_axis("place").reset_index()
    paths = set(places["path"])
    experts = first_experts(history, paths).reset_index().assign(share=1.0, active=True)
    circles = {
        _FILE: places.merge(_file_authors(history, paths)),
        _EXPERT: places.merge(experts),
    }
    if history.has_contents:
        lines = _blame(places, history)
        circles[LINE] = places.dropna(subset="line").merge(lines)
        circles[FUNCTION] = places.merge(_function_authors(places, lines))
    else:
        note("Blame needs the repository itself, so the people are those of whole files.")
    credits = pd.concat([part.assign(circle=circle) for circle, part in circles.items()])
    credits = credits.reindex(columns=list(_CREDIT)).reset_index(drop=True)
    return credits.assign(is_coauthor=credits["is_coauthor"].eq(True)).astype(_CREDIT)


def people_of(
    credits: pd.DataFrame, groups: pd.Series, weights: pd.Series, history: History
) -> pd.DataFrame:
    """owner, owner_share, owner_active, ask and authors_left for each group of places.

    ``groups`` and ``weights`` are indexed by place.
    """
    credits = credits.join(pd.DataFrame({"group": groups, "weight": weights}), on="place")
    credits = credits[credits["weight"] > 0]
    credits = credits.assign(credit=credits["weight"] * credits["share"])
    narrowest = credits.groupby("place")["circle"].transform("min")
    is_own = (credits["circle"] == narrowest) & (credits["circle"] != _EXPERT)

    wrote = _ranked(credits[is_own].assign(circle=LINE), history)
    first = wrote.drop_duplicates("group").set_index("group")
    whole = credits[is_own].drop_duplicates("place").groupby("group")["weight"].sum()
    nearest = credits.assign(circle=credits["circle"].mask(is_own, LINE))
    to_ask = _ranked(nearest[credits["active"] & (credits["circle"] != _FILE)], history)
    return pd.DataFrame(
        {
            "owner": first["author"],
            "owner_share": (first["credit"] / whole).clip(upper=1),
            "owner_active": first["active"],
            "ask": to_ask.drop_duplicates("group").set_index("group")["author"],
            "authors_left": ~wrote.groupby("group")["active"].any(),
        }
    )


def _ranked(credits: pd.DataFrame, history: History) -> pd.DataFrame:
    people = credits.groupby(["group", "circle", "author", "active"], as_index=False)
    sums = people.agg(credit=("credit", "sum"), is_coauthor=("is_coauthor", "all"))
    order = ["circle", "credit", "is_coauthor", "author"]
    return sums.sort_values(
        order, ascending=[name != "credit" for name in order], key=by_arrival(history)
    )


def _file_authors(history: History, paths: set[str]) -> pd.DataFrame:
    with collected():
        people = cc.owners(cc.select(history, paths=paths, skip_kinds="chore"))
    return people[["path", "author", "share", "active"]]


def _blame(places: pd.DataFrame, history: History) -> pd.DataFrame:
    """The credits of the places' lines, and of their functions' lines, by path and line."""
    ranges: dict[str, list[range]] = {}
    for path, line, first, last in places[["path", *_NUMBERS]].drop_duplicates().to_numpy():
        if pd.notna(last):
            ranges.setdefault(path, []).append(range(first, last + 1))
        if pd.notna(line):
            ranges.setdefault(path, []).append(range(line, line + 1))
    wanted = {path: list(dict.fromkeys(ranges[path])) for path in ranges}
    lines = cc.blame_lines(history, wanted, skip_chores=True)

    if failed := sorted(set(wanted) - set(lines["path"])):
        note(f"Cannot blame {listing(failed)}: the clone lacks the contents.")
    lines = lines.dropna(subset="author").drop_duplicates(["path", "line", "author"])
    return lines.assign(is_coauthor=lines.duplicated(["path", "line"])).astype({"line": "Int64"})


def _function_authors(places: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    """Each author's share of the lines of each function. A bot's lines are nobody's."""
    spans = places[_SPAN].dropna().drop_duplicates()
    numbers = [list(range(first, last + 1)) for _, first, last in spans.to_numpy()]
    spans = spans.assign(line=numbers).explode("line").astype({"line": "Int64"})
    people = spans.merge(lines).groupby([*_SPAN, "author", "active"], as_index=False)
    sums = people.agg(share=("share", "sum"), is_coauthor=("is_coauthor", "all"))
    return sums.assign(share=sums["share"] / (sums["last_line"] - sums["first_line"] + 1))
