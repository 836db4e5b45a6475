"""The table of all files that change together."""

from __future__ import annotations

import re

from cochange.code.paths import stem
from cochange.common.defaults import ALPHA
from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import Column, Form, Table
from cochange.reporting.columns import (
    CONFIDENCES,
    LAST_SHARED,
    PAIR,
    Q_VALUE,
    RECENT_CHANGES,
    SHARED,
    SHARED_CHANGES,
    STATUS,
)
from cochange.reporting.notable_pairs import (
    Pair,
    hidden_pairs,
    is_at_the_heart,
    strongest_pairs,
)
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh

_TEMPLATE = """\
<h2>Pairs</h2>
<p>All files that change together, those with the most shared changes in the last year first. \
A name leads to the commits of its pair.</p>
{{ show.table(tables.by_recency) }}
<h3>Pairs that stopped changing together</h3>
<p>Both files still change, but no longer in the same changes.</p>
{{ show.table(tables.stopped) }}
"""
_LIFT = Column(
    "lift",
    "Lift",
    Form("{:,.1f}".format),
    "how many times as often the two meet as independent files would. Rare files get the highest.",
)
_COLUMNS = [*PAIR, RECENT_CHANGES, SHARED_CHANGES, SHARED, *CONFIDENCES, _LIFT, Q_VALUE, STATUS]
_STOPPED_COLUMNS = [*PAIR, SHARED_CHANGES, LAST_SHARED]
_ADVICE = "Read those changes, and ask whether both files had to be edited each time."
_SECOND_HALF = re.compile(r"[-_](inl|impl|internal|private|fwd)$")  # as in a.h and a-inl.h
_FEWEST_CENTRED = 8
_TIMES_AS_LONG = 4  # as the page's other tables


class Pairs(Section[Review]):
    id = "pairs"
    title = "Pairs"
    template = _TEMPLATE
    is_apart = True

    def tables(self) -> list[Table]:
        pairs = self.subject.pairs
        limit = _TIMES_AS_LONG * self.subject.options.top
        by_recency = pairs.sort_values("recent_changes", ascending=False, kind="stable")
        shown = self.subject.shown_pairs
        stopped = shown[(shown["status"] == "stopped") & (shown["q_value"] < ALPHA)]
        return [
            Table("pairs", pairs),
            Table(
                "by_recency",
                by_recency,
                _COLUMNS,
                limit=limit,
                if_empty=self.subject.why_no_pairs() if pairs.empty else "",
                saved=False,
                link_to="pairs",
            ),
            Table("stopped", stopped, _STOPPED_COLUMNS, saved=False, link_to="pairs"),
        ]

    def findings(self) -> list[Finding]:
        review = self.subject
        if review.pairs.empty:
            return [Finding("Coupling", [review.why_no_pairs()])]
        pair = _first_fresh(review, strongest_pairs(review))
        if pair is None:
            return []
        weight = weigh(RISK, pair.recent_changes)
        parts, about = [*pair.in_words(review), "."], frozenset(pair.files)
        return [Finding("Coupling", parts, advice=[_ADVICE], weight=weight, about=about)]


def _first_fresh(review: Review, candidates: list[Pair]) -> Pair | None:
    """The first pair that tells the reader something new.

    Files of one stem, such as a source and its header, are no news. Nor are files that the
    finding on hidden dependencies has named.
    """
    hidden = hidden_pairs(review)
    named = _stems(hidden[0]) if hidden else set()
    for pair in candidates:
        stems = _stems(pair)
        is_news = len(stems) > 1 and stems.isdisjoint(named)
        if is_news and is_at_the_heart(review, pair, at_least=_FEWEST_CENTRED):
            return pair
    return None


def _stems(pair: Pair) -> set[str]:
    return {_SECOND_HALF.sub("", stem(path)) for path in pair.files}
