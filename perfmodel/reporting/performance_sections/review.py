"""The findings of the architecture review, which is written into review/."""

from __future__ import annotations

from pathlib import Path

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

    _folder: Path

    def applies(self) -> bool:
        return self.subject.history is not None

    def write_files(self, folder: Path) -> None:
        self._folder = folder / "review"  # filled by `values`, which is asked for last

    def values(self) -> dict[str, object]:
        assert self.subject.wait_for_review is not None
        review = self.subject.wait_for_review()
        for name, content in review.files.items():
            path = self._folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return {"name": self.subject.repository.name, "review_findings": review.findings}
