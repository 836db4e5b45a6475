"""What history says about the files that time was tied to: who knows them, how well, and what changes with them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

import pandas as pd

from cochange import History, hotspots, knowledge, owners, pairs, select
from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, CochangeWarning, notes_of, with_notes
from cochange.common.pair_tables import both_ways
from cochange.common.schemas import make_table
from perfmodel.link.tables import FILE_FACTS

MIN_CONFIDENCE = 0.25
"""A partner is in at least this share of a file's commits, and more often than chance would have it."""

_PARTNERS_NAMED = 3


def require_files(history: History) -> None:
    """Refuse what is not a History of files."""
    if not isinstance(history, History):
        raise CochangeError(
            f"Give a History, not {type(history).__name__}. Make one with cochange.mine(source)."
        )
    if history.provenance.unit != "file":
        raise CochangeError(
            f"Operators are linked to files, not to {history.provenance.unit}s. Give the files' history."
        )


def partners(
    history: History, paths: Iterable[str], *, least: float = MIN_CONFIDENCE
) -> pd.DataFrame:
    """path, partner, shared, commits, confidence: the files that change with each of these, the surest first."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CochangeWarning)  # having no partner is an answer here
        table = pairs(history)
    sides = both_ways(table[table["q_value"] < ALPHA])[["path", "partner", "shared", "commits"]]
    sides = sides.assign(confidence=sides["shared"] / sides["commits"])
    sides = sides[sides["path"].isin(list(paths)) & (sides["confidence"] >= least)]
    sides.attrs = {}
    return sides.sort_values(
        ["path", "shared", "partner"], ascending=[True, False, True], ignore_index=True
    )


def file_facts(history: History, paths: Iterable[str]) -> pd.DataFrame:
    """`FILE_FACTS` for these living files, indexed by path."""
    chosen = select(history, paths=paths)
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", CochangeWarning
        )  # a file that nobody edited has missing facts
        people, spread = owners(chosen), knowledge(chosen, keep_all=True).set_index("path")
        hot = (
            hotspots(chosen, keep_all=True).set_index("path")
            if history.provenance.has_lines
            else None
        )
    table = chosen.files.set_index("path")[["lines"]].join(spread)
    if hot is not None:
        table = table.assign(
            commits=hot["commits"], hotspot_score=hot["score"], churn=hot["added"] + hot["deleted"]
        )
    along = partners(history, table.index).groupby("path").head(_PARTNERS_NAMED)
    named = along["partner"] + along["confidence"].map(" ({:.0%})".format).astype("str")
    table = table.assign(
        owner_active=people.groupby("path")["active"].first(),
        ask=people[people["active"]].groupby("path")["author"].first(),
        changes_with=named.groupby(along["path"]).agg(", ".join),
    )
    facts = make_table(FILE_FACTS, table.reindex(columns=list(FILE_FACTS))).set_axis(table.index)
    facts.attrs = {}
    return with_notes(facts, *notes_of(people))
