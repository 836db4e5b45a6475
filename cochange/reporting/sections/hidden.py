"""Pairs that change together though neither file imports the other."""

from __future__ import annotations

from cochange.analysis.unread import none_found, unread_code
from cochange.common.pages.findings import Finding, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, TEXT, Column, Table
from cochange.reporting.columns import (
    CONFIDENCES,
    LAST_SHARED,
    PAIR,
    RECENT_CHANGES,
    SHARED,
    SHARED_CHANGES,
    file_link,
)
from cochange.reporting.notable_pairs import (
    by_strength,
    group_of,
    hidden_pairs,
    live_pairs,
)
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_TEMPLATE = """\
<h2>Hidden dependencies</h2>
{% if "hidden" in tables %}
<p>Source files that still change together, more than by chance, though neither imports the other \
and nothing else explains it. To accept a pair, list it under <code>accept</code> in \
<code>cochange.toml</code>.\
{% if unread %} Not checked, since we do not read them: {{ unread }}.{% endif %}</p>
{{ show.table(tables.hidden_now) }}
<h3>Other pairs without an import</h3>
<p>The label says why each is to be expected, or is no longer of interest: {{ label_counts }}. \
Unknown means that we cannot read one of the two.</p>
{{ show.table(tables.explained) }}
{% else %}
<p>This needs the files' imports, which this history does not hold. Run the report on the \
repository itself.</p>
{% endif %}
"""
_COLUMNS = [*PAIR, RECENT_CHANGES, SHARED_CHANGES, SHARED, *CONFIDENCES, LAST_SHARED]
_EXPLAINED_COLUMNS = [
    *PAIR,
    RECENT_CHANGES,
    SHARED_CHANGES,
    Column("label", "Label", TEXT),
    Column("through", "Through", PATH),
]
_MOST_ALONG = 2
_ADVICE = "Read those changes for what the files repeat, or must keep in step."


class Hidden(Section[Review]):
    id = "hidden"
    title = "Hidden dependencies"
    template = _TEMPLATE
    is_apart = True

    def tables(self) -> list[Table]:
        labelled = self.subject.labelled_pairs
        if labelled is None:
            return []
        is_hidden = labelled["label"] == "hidden"
        live = by_strength(live_pairs(self.subject, labelled[is_hidden]))
        others = labelled.drop(live.index)
        return [
            Table("hidden", labelled),
            Table("hidden_now", live, _COLUMNS, if_empty=none_found(self.subject.history)),
            Table("explained", others, _EXPLAINED_COLUMNS, saved=False, link_to="hidden"),
        ]

    def findings(self) -> list[Finding]:
        ranked = hidden_pairs(self.subject)
        if not ranked:
            return []
        first = ranked[0]
        parts = [*first.in_words(self.subject), ". Yet neither imports or includes the other."]
        along = sorted(group_of(first, ranked) - first.files)
        if along:
            others = [file_link(path) for path in along[:_MOST_ALONG]]
            more = [f"{len(along) - len(others)} more"] if len(along) > len(others) else []
            parts += [
                " Both also change with ",
                *listed([*others, *more], before_last=" and "),
                ".",
            ]
        weight = weigh(COST, first.recent_changes)
        about = frozenset(first.files)
        return [Finding("Hidden dependency", parts, 15, [_ADVICE], weight=weight, about=about)]

    def values(self) -> dict[str, object]:
        labelled = self.subject.labelled_pairs
        if labelled is None:
            return {}
        counts = labelled["label"].value_counts(sort=False).drop("hidden", errors="ignore")
        in_words = ", ".join(f"{count:,} {label}" for label, count in counts.items())
        return {"label_counts": in_words or "none", "unread": unread_code(self.subject.history)}
