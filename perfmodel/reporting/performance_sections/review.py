"""The findings of the architecture review, which is written into review/."""

from __future__ import annotations

from pathlib import Path

from cochange.common.pages.section import Section
from perfmodel.reporting.embedded_review import Review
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

    _review: Review

    def applies(self) -> bool:
        return self.subject.history is not None

    def write_files(self, folder: Path) -> None:
        assert self.subject.wait_for_review is not None
        self._review = self.subject.wait_for_review()
        for name, content in self._review.files.items():
            path = folder / "review" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def values(self) -> dict[str, object]:
        return {"name": self.subject.repository.name, "review_findings": self._review.findings}
