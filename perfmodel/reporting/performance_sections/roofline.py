"""The calls under their roofs, and the fit of each code path."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.pages.figures import Figure
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, PERCENT, TEXT, Column, Table
from perfmodel import plot
from perfmodel.reporting.look import BANDWIDTH, CALLS, DURATION, FLOP_RATE, TIME
from perfmodel.reporting.performance_subject import Performance
from perfmodel.roofline import Roofline

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>Roofline</h2>
<p>A call under the slope is held back by memory, and one under the flat part by arithmetic. Its \
distance below the dark roof is time lost.</p>
{{ show.figure(figures.roofline) }}
<h3>What each code path typically achieves</h3>
{{ show.table(tables.fit) }}
{% if tables.fit.length %}
<p class="caption">A dash means that the path's calls never reach that roof. "At least" is then \
the best rate seen, and otherwise the lower end of the 95% interval.</p>
{%- endif %}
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
    Column("bandwidth", "Bandwidth", BANDWIDTH),
    Column("bandwidth_low", "At least", BANDWIDTH),
    Column("peak_flops", "Peak", FLOP_RATE),
    Column("peak_flops_low", "At least", FLOP_RATE),
    Column("overhead", "Overhead", DURATION),
    Column("median_error", "Fit error", PERCENT),
]


class Roofs(Section[Performance]):
    id = "roofline"
    title = "Roofline"
    template = _TEMPLATE

    def figures(self) -> list[Figure]:
        draw = partial(_draw, self.subject.calls, self.subject.roofline)
        return [Figure("roofline", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        roofline = self.subject.roofline
        return [
            Table("fit", roofline.groups, _COLUMNS, if_empty="Nothing could be fitted."),
            Table("ceilings", roofline.ceilings),
        ]


def _draw(calls: pd.DataFrame, roofline: Roofline) -> Axes:
    return plot.roofline(calls, roofline)
