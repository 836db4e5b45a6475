"""The interactive map of the files that change together.

The map is plain SVG: labels that make room for each other need their own code in any library, and
this adds no megabyte to a page and no import to a report.
"""

from __future__ import annotations

from cochange.common.pages.components import embedded
from cochange.common.pages.section import Section
from cochange.reporting.columns import PairLink
from cochange.reporting.subject import Review
from cochange.views.map.data import FIELDS, map_data

_TEMPLATE = """\
<h2>Coupling graph</h2>
<p>Files that change in the same commits. Choose a file, a pair or a cluster, here or anywhere on \
this page, for its people and its commits. The page's address follows what you see, so you can \
share it.</p>
{{ explorer }}
"""


class Graph(Section[Review]):
    id = "graph"
    title = "Coupling graph"
    template = _TEMPLATE

    def start_work(self) -> None:
        _ = self.subject.pairs

    def values(self) -> dict[str, object]:
        review = self.subject
        options = review.options
        parts = [part for finding in self.all_findings for part in finding.parts]
        data = map_data(
            review.history,
            review.pairs,
            ask=review.person_to_ask,
            max_files=options.max_files,
            named=[part.files for part in parts if isinstance(part, PairLink)],
            **options.modules,
        )
        return {"explorer": embedded("cochange.views.map", data, id="explorer", fields=FIELDS)}
