"""The first screen: the three findings most worth discussing, and then the others."""

from __future__ import annotations

from cochange.common.pages.section import Section
from cochange.reporting.subject import Review

_TEMPLATE = """\
{% set findings = findings | rejectattr("section", "eq", "since") | list %}
<h2>Most worth discussing</h2>
{{ show.findings(findings[:3], "lead") }}
{% if not findings %}<p>Nothing in the last year of this history stands out.</p>{% endif %}
{% if findings[3:] %}
<h3>Other findings</h3>
{{ show.findings(findings[3:]) }}
{% endif %}
{{ show.notes_of_run() }}
"""


class Findings(Section[Review]):
    id = "findings"
    title = "Findings"
    template = _TEMPLATE
