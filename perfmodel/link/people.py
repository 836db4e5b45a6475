"""What history says about some files: who knows them, how well, and what changes with them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

import pandas as pd

from cochange import History, experts, hotspots, knowledge, owners, pairs, select
from cochange.common.arguments import require_history
from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, CochangeWarning, with_notes
from cochange.common.notes import notes_of
from cochange.common.pair_tables import both_ways
from cochange.common.schemas import make_table
from perfmodel.link.tables import FILE_FACTS

MIN_CONFIDENCE = 0.25
"""A partner is in at least this share of a file's commits, and more often than by chance."""

_PARTNERS_NAMED = 3


def require_files(history: History) -> None:
    """Refuse what is not a History of files."""
    require_history(history)
    if history.provenance.unit != "file":
        raise CochangeError(
            f"Operators are linked to files, not to {history.provenance.unit}s. "
            "Give the files' history."
        )


def partners(
    history: History, paths: Iterable[str], *, least: float = MIN_CONFIDENCE
) -> pd.DataFrame:
    """The files that change with each of these, the surest first.

    The columns are path, partner, shared, commits and confidence. The confidence is the share of
    the path's commits that the partner is in, and is at least ``least``.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CochangeWarning)  # having no partner is an answer here
        every_pair = pairs(history)
    beyond_chance = every_pair[every_pair["q_value"] < ALPHA]
    table = both_ways(beyond_chance)[["path", "partner", "shared", "commits"]]
    table = table.assign(confidence=table["shared"] / table["commits"])
    table = table[table["path"].isin(list(paths)) & (table["confidence"] >= least)]
    table.attrs = {}
    return table.sort_values(
        ["path", "shared", "partner"], ascending=[True, False, True], ignore_index=True
    )


def file_facts(history: History, paths: Iterable[str]) -> pd.DataFrame:
    """`FILE_FACTS` for these living files, indexed by path."""
    chosen = select(history, paths=paths)
    table = chosen.files.set_index("path")[["lines"]]
    with warnings.catch_warnings():
        # A file that nobody edited has missing facts, and needs no warning.
        warnings.simplefilter("ignore", CochangeWarning)
        people = owners(chosen)
        to_ask = experts(chosen, top=0)
        table = table.join(knowledge(chosen, keep_all=True).set_index("path"))
        if history.provenance.has_lines:
            hot = hotspots(chosen, keep_all=True).set_index("path")
            table = table.assign(
                commits=hot["commits"],
                hotspot_score=hot["score"],
                churn=hot["added"] + hot["deleted"],
            )
    table = table.assign(
        owner_active=people.groupby("path")["active"].first(),
        ask=to_ask[to_ask["active"]].groupby("path")["author"].first(),
        changes_with=_partner_lists(history, table.index),
    )
    facts = make_table(FILE_FACTS, table.reindex(columns=list(FILE_FACTS))).set_axis(table.index)
    facts.attrs = {}
    return with_notes(facts, *notes_of(people))


def _partner_lists(history: History, paths: Iterable[str]) -> pd.Series:
    """For each path that has partners, a text such as ``a.h (90%), b.c (40%)``."""
    surest = partners(history, paths).groupby("path").head(_PARTNERS_NAMED)
    texts = surest["partner"] + surest["confidence"].map(" ({:.0%})".format).astype("str")
    return texts.groupby(surest["path"]).agg(", ".join)
