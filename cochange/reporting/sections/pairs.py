"""The table of all files that change together."""

from __future__ import annotations

from cochange.analysis.coupling.hidden import stem
from cochange.common.defaults import ALPHA
from cochange.common.errors import counted, notes_of
from cochange.common.pages.findings import Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import Column, Form, Table
from cochange.reporting.columns import CONFIDENCES, LAST_SHARED, PAIR, Q_VALUE, SHARED
from cochange.reporting.notable_pairs import Pair, as_pairs, hidden_pairs_to_name, strongest_pairs
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>Pairs</h2>
<p>A q under {{ alpha }} means that the two files meet more often than their activity and the \
sizes of the commits explain.</p>
{{ show.table(tables.pairs) }}
"""
_LIFT = Column(
    "lift",
    "Lift",
    Form("{:,.1f}".format),
    "how many times as often the two meet as independent files would. Rare files get the highest.",
)
_COLUMNS = [*PAIR, SHARED, *CONFIDENCES, _LIFT, Q_VALUE, LAST_SHARED]
_ADVICE = "When you change one, look at the other."
_TIMES_AS_LONG = 4  # as the page's other tables


class Pairs(Section[Review]):
    id = "pairs"
    title = "Pairs"
    template = _TEMPLATE

    def tables(self) -> list[Table]:
        pairs = self.subject.pairs
        limit = _TIMES_AS_LONG * self.subject.options.top
        return [Table("pairs", pairs, _COLUMNS, limit=limit, if_empty=" ".join(notes_of(pairs)))]

    def findings(self) -> list[Finding]:
        advice = [_ADVICE] if len(self.subject.pairs) else []
        return [Finding("Coupling", _coupling_in_words(self.subject), rank=40, advice=advice)]

    def values(self) -> dict[str, object]:
        return {"alpha": ALPHA}


def _coupling_in_words(review: Review) -> list[Part]:
    pairs = review.pairs
    if pairs.empty:
        why_empty = notes_of(pairs)[-1]
        return [why_empty]
    significant = int((pairs["q_value"] < ALPHA).sum())
    if significant:
        candidates = strongest_pairs(review, pairs)
    else:
        candidates = as_pairs(review.shown_pairs.head(1))

    parts: list[Part] = []
    if candidates:
        parts += [*_first_fresh(review, candidates).in_words(), ". "]
    verb = "changes" if significant == 1 else "change"
    total = counted(len(pairs), "pair")
    parts.append(f"Of {total}, {significant:,} {verb} together more than by chance.")
    return parts


def _first_fresh(review: Review, candidates: list[Pair]) -> Pair:
    """The first pair that tells the reader something new, or else simply the first.

    Files of one stem, such as a source and its header, are no news. Nor are those that the finding
    on hidden dependencies has named.
    """
    named: set[str] = set()
    for pair in hidden_pairs_to_name(review):
        named |= _stems(pair)
    for pair in candidates:
        stems = _stems(pair)
        if len(stems) > 1 and stems.isdisjoint(named):
            return pair
    return candidates[0]


def _stems(pair: Pair) -> set[str]:
    return {stem(path) for path in pair.files}
