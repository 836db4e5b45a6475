"""The calls under their roofs, each finding's calls and files, and the fit of each code path."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from cochange.common.pages.figures import Figure
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, PERCENT, TEXT, Column, Table
from perfmodel import plot
from perfmodel.reporting.look import (
    ASK,
    BANDWIDTH,
    CALLS,
    DURATION,
    FLOP_RATE,
    LOST,
    SHAPES_IN_WORDS,
    TIME,
    file_column,
    split_columns,
)
from perfmodel.reporting.performance_subject import Performance
from perfmodel.reporting.roofline_chart import SCRIPT, chart_data
from perfmodel.roofline import Roofline
from perfmodel.units import duration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>Roofline</h2>
<p>A call under the slope is held back by memory, and one under the flat part by arithmetic. Its \
distance below the roof is time lost. {{ shapes_in_words }}</p>
{% for number in range(details | length + 1) %}<span id="finding-{{ number }}"></span>{% endfor %}
<div class="chart" hidden>
<div class="controls">
<label>Finding<select name="finding"><option value="0">All calls</option></select></label>
<label>Phase<select name="phase"><option value="">All</option></select></label>
<label>Module<select name="module"><option value="">All</option></select></label>
<label>Type<select name="dtype"><option value="">All</option></select></label>
<label>Operator, shape or path<input name="search" type="search" autocomplete="off"></label>
<label>Axes<select name="view"><option value="flops">FLOP/s by intensity</option>\
<option value="bytes">Bandwidth by size</option></select></label>
</div>
{% for detail in details %}
<div class="about-finding" data-finding="{{ loop.index }}" hidden>
<h3>{{ detail.heading }}</h3>
<p>{{ detail.evidence }}</p>
</div>
{% endfor %}
<div class="plot">
<svg tabindex="0" role="application" aria-label="The roofline. The arrow keys step through the \
shapes, the most lost time first, and Enter opens the finding."></svg>
<div class="tip" role="status"></div>
</div>
<ul class="legend"></ul>
<p class="caption status" aria-live="polite"></p>
<p class="caption">A circle is one shape, and grows with its time. A hollow one is paid once. A \
dashed roof is only a lower bound. Point at a circle, or use the arrow keys; click it or press \
Enter for its finding.</p>
{% for detail in details %}
{% if detail.files %}
<div data-finding="{{ loop.index }}" hidden>
<h3>The files of this finding</h3>
{{ show.table(detail.files) }}
</div>
{% endif %}
{% endfor %}
<div class="chosen">
<h3>These calls</h3>
<div class="scroll" tabindex="0"><table>
<thead><tr><th class="path">Operator</th><th class="path">Shape</th><th class="text">Type</th>\
<th class="number">Calls</th><th class="number">Time</th><th class="number">Lost</th>\
<th class="number">Efficiency</th></tr></thead>
<tbody></tbody>
</table></div>
<p class="caption"></p>
</div>
<script type="application/json">{{ chart | tojson }}</script>
</div>
<script>{{ script }}</script>
<details><summary>The roofline as a figure for print</summary>
{{ show.figure(figures.roofline) }}
</details>
{% if tables.fit.length %}
<h3>What each code path typically achieves</h3>
{{ show.table(tables.fit) }}
{% endif %}
"""
_CAPTION = (
    "Each call, by code path. A dashed roof is only a lower bound; "
    "a thin one is what that path typically achieves."
)
_COLUMNS = [
    Column("code_path", "Code path", PATH),
    Column("kind", "Kind", TEXT),
    Column("dtype", "Type", TEXT),
    CALLS,
    TIME,
    Column(
        "bandwidth",
        "Fitted bandwidth",
        BANDWIDTH,
        "In the fit every shape counts about equally. A finding's average rate is all bytes over "
        "all time, in which the long calls count for more, so the two differ a little. A dash "
        "means that no call reaches this roof.",
    ),
    Column(
        "bandwidth_low",
        "Bandwidth is at least",
        BANDWIDTH,
        "The lower end of the 95% interval or, after a dash, the best rate seen. Likewise for "
        "the peak.",
    ),
    Column("peak_flops", "Fitted peak", FLOP_RATE),
    Column("peak_flops_low", "Peak is at least", FLOP_RATE),
    Column("overhead", "Overhead", DURATION, "The fixed cost of one call."),
    Column("median_error", "Fit error", PERCENT),
]


class _Detail(NamedTuple):
    """What the page shows of a finding once it is chosen."""

    heading: str
    evidence: str
    files: Table | None


class Roofs(Section[Performance]):
    id = "roofline"
    title = "Roofline"
    template = _TEMPLATE

    def is_shown(self) -> bool:
        return bool((self.subject.assessed["bytes"] > 0).any()) or not self.subject.losses.empty

    def figures(self) -> list[Figure]:
        draw = partial(_draw, self.subject.calls, self.subject.roofline)
        return [Figure("roofline", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        roofline = self.subject.roofline
        tables = [Table("fit", roofline.groups, _COLUMNS), Table("ceilings", roofline.ceilings)]
        if self.subject.found_code is not None:
            tables.append(Table("finding_files", self.subject.files_of_findings))
        return tables

    def values(self) -> dict[str, object]:
        performance = self.subject
        return {
            "chart": chart_data(performance.explained, performance.losses, performance.roofline),
            "script": SCRIPT,
            "shapes_in_words": SHAPES_IN_WORDS,
            "details": [self._detail(loss) for _, loss in performance.losses.iterrows()],
        }

    def _detail(self, loss: pd.Series) -> _Detail:
        when = ", once" if loss["one_off"] else ""
        heading = f"{loss['finding']}: {duration(loss['seconds_lost'])} lost{when}"
        performance = self.subject
        if performance.found_code is None:
            return _Detail(heading, loss["evidence"], files=None)
        files = performance.files_of_findings
        has_review = performance.history is not None
        columns = [file_column(has_review=has_review)]
        if has_review:
            columns.append(ASK)
        columns += [LOST, Column("function", "Function", PATH), *split_columns(files)]
        rows = files[files["finding"] == loss["finding"]]
        table = Table("files_of_a_finding", rows, columns, saved=False, link_to="finding_files")
        return _Detail(heading, loss["evidence"], table)


def _draw(calls: pd.DataFrame, roofline: Roofline) -> Axes:
    return plot.roofline(calls, roofline)
