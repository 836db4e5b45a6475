"""Pairs that change together though neither file imports the other."""

from __future__ import annotations

from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import TEXT, Column, Table
from cochange.reporting.columns import CONFIDENCES, LAST_SHARED, PAIR, SHARED, file_link
from cochange.reporting.notable_pairs import hidden_pairs_to_name
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>Hidden dependencies</h2>
{% if "hidden" in tables %}
<p>Pairs that change together more than by chance, with no import or include either way: \
{{ label_counts }}. Only those labelled hidden have no visible reason; unknown means a language \
that is not read.</p>
{{ show.table(tables.hidden) }}
{% else %}
<p>This needs the files' contents, which this history does not hold. Run the report on the \
repository itself.</p>
{% endif %}
"""
_COLUMNS = [*PAIR, SHARED, *CONFIDENCES, LAST_SHARED, Column("label", "Label", TEXT)]
_MOST_NAMED = 2
_ADVICE = (
    "Read their shared commits. Move what they repeat into one place, "
    "or say in each file that the other must follow."
)


class Hidden(Section[Review]):
    id = "hidden"
    title = "Hidden dependencies"
    template = _TEMPLATE

    def tables(self) -> list[Table]:
        labelled = self.subject.labelled_pairs
        if labelled is None:
            return []
        return [Table("hidden", labelled, _COLUMNS)]

    def findings(self) -> list[Finding]:
        labelled = self.subject.labelled_pairs
        named = hidden_pairs_to_name(self.subject)
        if labelled is None or not named:
            return []
        parts = [*named[0].in_words(), ", yet neither imports or includes the other."]
        for pair in named[1:]:
            parts += [" Likewise ", file_link(pair.file_a), " and ", file_link(pair.file_b)]
            parts.append(f" ({pair.shared:,} commits).")
        total = int((labelled["label"] == "hidden").sum())
        if total > _MOST_NAMED:
            parts.append(f" {total:,} pairs are hidden in all.")
        return [Finding("Hidden dependency", parts, rank=30, advice=[_ADVICE])]

    def values(self) -> dict[str, object]:
        labelled = self.subject.labelled_pairs
        if labelled is None:
            return {}
        counts = labelled["label"].value_counts(sort=False)
        in_words = ", ".join(f"{count:,} {label}" for label, count in counts.items())
        return {"label_counts": in_words or "none"}
