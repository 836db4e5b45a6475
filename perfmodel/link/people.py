"""What history says about some files: who knows them, how well, and what changes with them."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

import cochange as cc
from cochange import History
from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError
from cochange.common.memos import memoized
from cochange.common.notes import collected, pass_on
from cochange.common.pair_tables import both_ways
from cochange.common.schemas import make_table
from cochange.history import HistorySource, as_history
from perfmodel.experts import first_experts
from perfmodel.link.tables import FILE_FACTS

MIN_CONFIDENCE = 0.25
"""A partner is in at least this share of a file's commits, and more often than by chance."""

_PARTNERS_NAMED = 3


def require_files(source: HistorySource) -> History:
    """A source's History, which must be of files."""
    history = as_history(source)
    if history.provenance.unit != "file":
        raise CochangeError(
            f"Operators are linked to files, not to {history.provenance.unit}s. "
            "Give the files' history."
        )
    return history


@memoized
def _beyond_chance(history: History) -> pd.DataFrame:
    with collected():  # having no partner is an answer here
        every_pair = cc.pairs(history)
    table = both_ways(every_pair[every_pair["q_value"] < ALPHA])
    return table[["path", "partner", "shared", "commits"]]


def partners(
    history: History, paths: Iterable[str], *, least: float = MIN_CONFIDENCE
) -> pd.DataFrame:
    """The files that change with each of these, the most often first.

    The columns are path, partner, shared, commits and confidence. The confidence is the share of
    the path's commits that the partner is in, and is at least ``least``.
    """
    table = _beyond_chance(history)
    table = table.assign(confidence=table["shared"] / table["commits"])
    table = table[table["path"].isin(list(paths)) & (table["confidence"] >= least)]
    return table.sort_values(
        ["path", "shared", "partner"], ascending=[True, False, True], ignore_index=True
    )


def file_facts(history: History, paths: Iterable[str]) -> pd.DataFrame:
    """`FILE_FACTS` for these living files, indexed by path."""
    with collected():
        chosen = cc.select(history, paths=paths)
    with collected() as notes:
        people = cc.owners(chosen)
    # A file that nobody edited has missing facts, and needs no warning.
    pass_on(one for one in notes if not (one.is_warning or one.is_repeat))
    table = chosen.files.set_index("path")[["lines"]]
    with collected():
        table = table.join(cc.knowledge(chosen, keep_all=True).set_index("path"))
        if history.provenance.has_lines:
            hot = cc.hotspots(chosen, keep_all=True).set_index("path")
            table = table.assign(
                commits=hot["commits"],
                hotspot_score=hot["score"],
                churn=hot["added"] + hot["deleted"],
            )
    table = table.assign(
        owner_active=people.groupby("path")["active"].first(),
        ask=first_experts(chosen),
        changes_with=_partner_lists(history, table.index),
    )
    return make_table(FILE_FACTS, table.reindex(columns=list(FILE_FACTS))).set_axis(table.index)


def _partner_lists(history: History, paths: Iterable[str]) -> pd.Series:
    """For each path that has partners, a text such as ``a.h (90%), b.c (40%)``."""
    closest = partners(history, paths).groupby("path").head(_PARTNERS_NAMED)
    texts = closest["partner"] + closest["confidence"].map(" ({:.0%})".format).astype("str")
    return texts.groupby(closest["path"]).agg(", ".join)
