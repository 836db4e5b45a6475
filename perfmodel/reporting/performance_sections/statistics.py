"""Whether efficiency goes with ownership."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, PERCENT, TEXT, TWO_DECIMALS, Column, Form, Table
from perfmodel import plot
from perfmodel.link.statistics.correlation import Correlation, correlate
from perfmodel.reporting.performance_subject import Performance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>Does efficiency go with ownership?</h2>
<p>{{ summary }}</p>
{{ show.figure(figures.correlation) }}
{{ show.table(tables.correlations) }}
{{ show.table(tables.units) }}
"""
_CAPTION = (
    "Rank correlations with their 95% intervals. "
    "A filled dot is significant after correction for the number of tests."
)
_SIGNED = Form("{:+.2f}".format)
_PROBABILITY = Form("{:.3g}".format)
_TEST_COLUMNS = [
    Column("measure", "Measure", TEXT),
    Column("controlled", "Size and churn fixed", TEXT),
    Column("rho", "ρ", _SIGNED),
    Column("low", "From", _SIGNED),
    Column("high", "To", _SIGNED),
    Column("p_value", "p", _PROBABILITY),
    Column("q_value", "q", _PROBABILITY),
]
_UNIT_COLUMNS = [
    Column("operators", "Operators", PATH),
    Column("files", "Their group of files", PATH),
    Column("efficiency", "Median efficiency", PERCENT),
    Column("owner_share", "Owner's share", PERCENT),
    Column("fragmentation", "Fragmentation", TWO_DECIMALS),
    Column("active_share", "Still active", PERCENT),
]


class Statistics(Section[Performance]):
    id = "statistics"
    title = "Ownership and speed"
    template = _TEMPLATE

    def applies(self) -> bool:
        return self.subject.has_code_and_history

    def is_shown(self) -> bool:
        return self.subject.reaches_owners and not self.correlation.tests.empty

    @cached_property
    def correlation(self) -> Correlation:
        return correlate(self.subject.code.links)

    def figures(self) -> list[Sketch]:
        draw = partial(_draw, self.correlation)
        return [Sketch("correlation", draw, _CAPTION, is_narrow=True, needs_matplotlib=True)]

    def tables(self) -> list[Table]:
        return [
            Table("correlations", self.correlation.tests, _TEST_COLUMNS),
            Table("units", self.correlation.units, _UNIT_COLUMNS, if_empty=""),
        ]

    def findings(self) -> list[Finding]:
        return [Finding("Ownership and speed", [self.correlation.summary[0]], rank=70)]

    def values(self) -> dict[str, object]:
        return {"summary": " ".join(self.correlation.summary)}


def _draw(correlation: Correlation) -> Axes:
    return plot.correlation(correlation)
