"""The first screen: from each section, what is most worth acting on."""

from __future__ import annotations

from cochange.common.pages.section import Section
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>Findings</h2>
{{ show.findings(findings) }}
{% if not findings %}<p>Nothing in the last year of this history stands out.</p>{% endif %}
{{ show.notes_of_run() }}
"""


class Findings(Section[Review]):
    id = "findings"
    title = "Findings"
    template = _TEMPLATE
