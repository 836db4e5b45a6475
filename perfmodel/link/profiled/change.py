"""Time against change: which hot code is also changed often, and which has lost its authors."""

from __future__ import annotations

import math

import pandas as pd

import cochange as cc
from cochange import History
from cochange.common.notes import collected, note
from cochange.common.wording import listing

HOT_SHARE = 0.05
"""Code is hot from this share of the self time."""

HOTSPOT_PART = 0.1
"""A file is a hotspot if its score is in this top part of the repository's files."""

HOT_AND_CHANGING = "hot and changing"
AUTHORS_LEFT = "hot, authors left"

_LEAST_COMMITS = 3  # however small the repository


def change_facts(history: History) -> pd.DataFrame:
    """commits, hotspot_score, hotspot_rank and is_hotspot, indexed by path."""
    if not history.provenance.has_lines:
        return pd.DataFrame(columns=["commits", "hotspot_score", "hotspot_rank", "is_hotspot"])
    with collected():  # these notes are of the whole repository
        every_file = cc.hotspots(history, keep_all=True).set_index("path")
        ranked = cc.hotspots(history).set_index("path")
    rank = ranked["score"].astype(float).rank(ascending=False, method="min")
    is_at_the_top = rank <= math.ceil(HOTSPOT_PART * len(ranked))
    return pd.DataFrame(
        {
            "commits": every_file["commits"],
            "hotspot_score": every_file["score"],
            "hotspot_rank": rank,
            "is_hotspot": is_at_the_top & (ranked["commits"] >= _LEAST_COMMITS),
        }
    )


def risks(table: pd.DataFrame) -> pd.Series:
    """For each row: `HOT_AND_CHANGING`, `AUTHORS_LEFT`, both or ""."""
    is_hot = table["share"] >= HOT_SHARE
    marks = {
        HOT_AND_CHANGING: is_hot & table["is_hotspot"].eq(True).fillna(False),
        AUTHORS_LEFT: is_hot & table["authors_left"].eq(True).fillna(False),
    }
    rows = pd.DataFrame(marks).astype(bool).to_numpy()
    texts = ["; ".join(mark for mark, on in zip(marks, row, strict=True) if on) for row in rows]
    return pd.Series(texts, index=table.index, dtype="str")


def note_risks(table: pd.DataFrame) -> None:
    """Note each kind of risk that a profile's table of files holds."""
    sentences = {
        HOT_AND_CHANGING: "Hot at run time, and a hotspot in history",
        AUTHORS_LEFT: "Hot, and all who wrote the hot code have left",
    }
    for mark, sentence in sentences.items():
        marked = table[table["risk"].str.contains(mark, regex=False)]
        shares = marked.set_index("path")["share"]
        if len(shares):
            files = [f"{path} ({share:.0%})" for path, share in shares.items()]
            note(f"{sentence}: {listing(files)}.")
