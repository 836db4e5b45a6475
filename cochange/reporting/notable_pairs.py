"""Which pairs the findings name. Two sections name pairs, and they should not name the same."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

import pandas as pd

from cochange.common.defaults import ALPHA
from cochange.common.pages.findings import Part
from cochange.history import last_time
from cochange.reporting.columns import file_link
from cochange.reporting.subject import Review

_STALE_DAYS = 730
_CANDIDATES = 50


class Pair(NamedTuple):
    """The part of a row of `cochange.pairs` that a finding tells."""

    file_a: str
    file_b: str
    shared: int
    commits_a: int
    commits_b: int

    @property
    def files(self) -> set[str]:
        """Both paths."""
        return {self.file_a, self.file_b}

    def in_words(self) -> list[Part]:
        """How often the two change together, seen from the file that changes less."""
        sides = sorted([(self.commits_a, self.file_a), (self.commits_b, self.file_b)])
        commits, rarer = sides[0]
        _, other = sides[1]
        lead = f"{self.shared:,} of the {commits:,} commits to "
        return [lead, file_link(rarer), " also changed ", file_link(other)]


def as_pairs(table: pd.DataFrame) -> list[Pair]:
    """The rows of a table of pairs."""
    return [Pair(*row) for row in table[list(Pair._fields)].itertuples(index=False)]


def strongest_pairs(review: Review, table: pd.DataFrame) -> list[Pair]:
    """The significant pairs of source code that are most worth acting on, the best first.

    A pair's strength is shared commits × Jaccard, doubled if its files are in different folders.
    Pairs that have not changed together for two years come after all others.
    """
    table = review.about_code(table[table["q_value"] < ALPHA])
    age = last_time(review.history.commits["time"]) - table["last_shared"]
    is_apart = [
        posixpath.dirname(file_a) != posixpath.dirname(file_b)
        for file_a, file_b in zip(table["file_a"], table["file_b"], strict=True)
    ]
    weight = 1 + pd.Series(is_apart, index=table.index, dtype=int)
    scored = table.assign(
        stale=age.dt.days > _STALE_DAYS,
        strength=table["shared"] * table["jaccard"] * weight,
    )
    ranked = scored.sort_values(["stale", "strength"], ascending=[True, False], kind="stable")
    return as_pairs(ranked.head(_CANDIDATES))


def hidden_pairs_to_name(review: Review) -> list[Pair]:
    """The strongest hidden pair, if any, and then the strongest that shares no file with it."""
    labelled = review.labelled_pairs
    if labelled is None:
        return []
    ranked = strongest_pairs(review, labelled[labelled["label"] == "hidden"])
    if not ranked:
        return []
    unrelated = [pair for pair in ranked if pair.files.isdisjoint(ranked[0].files)]
    return [ranked[0], *unrelated[:1]]
