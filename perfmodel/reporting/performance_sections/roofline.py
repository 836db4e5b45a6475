"""The calls under their roofs, each finding's calls and files, and the fit of each code path."""

from __future__ import annotations

from functools import partial

from cochange.common.pages.components import embedded
from cochange.common.pages.figures import Sketch
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, PERCENT, TEXT, Column, Table
from perfmodel.plot.drawings.roofline import draw_roofline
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
from perfmodel.views.roofline import FIELDS, RooflineChart

_TEMPLATE = """\
<h2>Roofline</h2>
<p>A call under the slope is held back by memory, and one under the flat part by arithmetic. Its \
distance below the roof is time lost. {{ shapes_in_words }}</p>
{{ chart }}
<p class="caption">As files: <a href="figures/roofline.svg">the roofline for print</a>\
{% if "finding_files" in tables %}, and \
<a href="tables/finding_files.csv">the files of all findings</a>{% endif %}.</p>
{% if tables.fit.length %}
<h3>What each code path typically achieves</h3>
{{ show.table(tables.fit) }}
{% endif %}
"""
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


class Roofs(Section[Performance]):
    id = "roofline"
    title = "Roofline"
    template = _TEMPLATE
    is_apart = True

    def is_shown(self) -> bool:
        return bool((self.subject.assessed["bytes"] > 0).any()) or not self.subject.losses.empty

    def figures(self) -> list[Sketch]:
        draw = partial(draw_roofline, self.subject.explained, self.subject.roofline)
        return [Sketch("roofline", draw)]

    def tables(self) -> list[Table]:
        roofline = self.subject.roofline
        tables = [Table("fit", roofline.groups, _COLUMNS), Table("ceilings", roofline.ceilings)]
        if self.subject.found_code is not None:
            tables.append(Table("finding_files", self.subject.files_of_findings))
        return tables

    def values(self) -> dict[str, object]:
        performance = self.subject
        chart = RooflineChart(performance.explained, performance.losses, performance.roofline)
        data = chart.data(self._files_by_finding())
        return {
            "chart": embedded("perfmodel.views.roofline", data, id="chart", fields=FIELDS),
            "shapes_in_words": SHAPES_IN_WORDS,
        }

    def _files_by_finding(self) -> dict[str, Table]:
        performance = self.subject
        if performance.found_code is None:
            return {}
        files = performance.files_of_findings
        has_review = performance.history is not None
        columns = [file_column(has_review=has_review)]
        if has_review:
            columns.append(ASK)
        columns += [LOST, Column("function", "Function", PATH), *split_columns(files)]
        return {
            str(title): Table("files", rows.head(performance.top), columns)
            for title, rows in files.groupby("finding")
        }
