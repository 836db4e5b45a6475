"""The findings of the architecture review, which is written into review/."""

from __future__ import annotations

from pathlib import Path

import cochange as cc
from cochange.common.pages.report import Report
from cochange.common.pages.section import Section
from perfmodel.reporting.performance_subject import Performance

_TEMPLATE = """\
<h2>Architecture review</h2>
<p>The whole of {{ name }} has <a href="review/index.html">its own page</a>, with the coupling \
graph, the hotspots and the ownership. Its findings:</p>
<ul class="findings">
{% for finding in review_findings %}
<li><a href="review/index.html#{{ finding.section }}">{{ finding.topic }}</a>\
<span>{{ finding.text }}</span></li>
{% endfor %}
</ul>
"""


class ArchitectureReview(Section[Performance]):
    id = "review"
    title = "Architecture review"
    template = _TEMPLATE

    _review: Report

    def applies(self) -> bool:
        return self.subject.history is not None

    def write_files(self, folder: Path) -> None:
        subject = self.subject
        self._review = cc.report(
            subject.repository,
            folder / "review",
            top=subject.top,
            addresses=subject.addresses,
            back_to="../index.html",
        )

    def values(self) -> dict[str, object]:
        return {"name": self.subject.repository.name, "review_findings": self._review.statements}
