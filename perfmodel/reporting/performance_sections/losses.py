"""Where the time is lost, and why."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.pages.figures import Figure
from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import TEXT, Column, Table
from perfmodel import plot
from perfmodel.reporting.look import CALLS, LOST
from perfmodel.reporting.performance_subject import SMALLEST_SHARE_TOLD, Performance
from perfmodel.units import duration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>Where the time is lost</h2>
{% if "losses" in figures %}{{ show.figure(figures.losses) }}{% endif %}
{{ show.table(tables.findings) }}
"""
_CAPTION = "Each call's lost time goes to one finding, so the bars add up."
_COLUMNS = [Column("finding", "Finding", TEXT), LOST, CALLS, Column("evidence", "Evidence", TEXT)]
_LOSSES_TOLD = 4


class Losses(Section[Performance]):
    id = "losses"
    title = "Lost time"
    template = _TEMPLATE

    def figures(self) -> list[Figure]:
        if self.subject.losses.empty:
            return []
        return [Figure("losses", partial(_draw, self.subject.losses), _CAPTION)]

    def tables(self) -> list[Table]:
        return [Table("findings", self.subject.losses, _COLUMNS, if_empty="No loss was found.")]

    def findings(self) -> list[Finding]:
        losses = self.subject.losses
        is_large = losses["seconds_lost"] >= SMALLEST_SHARE_TOLD * self.subject.seconds
        is_largest = losses.index == 0
        findings = []
        for loss in losses[is_large | is_largest].head(_LOSSES_TOLD).itertuples():
            topic = f"{duration(loss.seconds_lost)} lost"
            findings.append(Finding(topic, [f"{loss.finding}. {loss.evidence}"], rank=20))
        return findings


def _draw(losses: pd.DataFrame) -> Axes:
    return plot.losses(losses)
