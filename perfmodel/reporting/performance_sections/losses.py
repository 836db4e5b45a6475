"""Where the time is lost, and why."""

from __future__ import annotations

from functools import cached_property, partial

import pandas as pd

from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import TEXT, Column, Form, Table
from cochange.common.wording import listing, worded
from perfmodel.findings.options import Option, options_worth_trying
from perfmodel.plot.drawings.losses import draw_losses
from perfmodel.reporting.look import CALLS, FINDING_ANCHOR, LOST, AnchoredFinding
from perfmodel.reporting.performance_subject import SMALLEST_SHARE_TOLD, Performance
from perfmodel.roofline.descriptions import Row
from perfmodel.units import duration

_TEMPLATE = """\
<h2>Where the time is lost</h2>
{% if "losses" in figures %}{{ show.figure(figures.losses) }}{% endif %}
{% if recurring.length %}
{{ show.table(recurring) }}
{% endif %}
{% if options %}
<h3>What a change could save</h3>
<p>These are alternatives, which add up neither with each other nor with the losses. \
<code>{{ measurer }}</code> measures them.</p>
<ul class="notes">
{% for option in options %}<li><b>{{ option.title }}.</b> {{ option.evidence }}</li>{% endfor %}
</ul>
{% endif %}
{% if paid_once.length %}
<h3>Paid once, and not in every step</h3>
{{ show.table(paid_once) }}
{% endif %}
"""
_CAPTION = "Each call's lost time goes to one finding, so the bars add up."
_COLUMNS = [
    Column("finding", "Finding", TEXT),
    LOST,
    CALLS,
    Column("anchor", "Its calls and files", Form(str, link=f"#{FINDING_ANCHOR}")),
    Column("evidence", "Evidence", TEXT),
]
_LOSSES_TOLD = 3
_OPERATORS_TOLD = 3


class Losses(Section[Performance]):
    id = "losses"
    title = "Lost time"
    template = _TEMPLATE

    def is_shown(self) -> bool:
        return not self.subject.losses.empty

    @cached_property
    def anchored(self) -> pd.DataFrame:
        losses = self.subject.losses
        return losses.assign(anchor=range(1, len(losses) + 1))

    @cached_property
    def options(self) -> list[Option]:
        subject = self.subject
        recurs = ~subject.assessed["one_off"].to_numpy()
        return options_worth_trying(subject.calls, recurs, subject.machine, subject.findings)

    def figures(self) -> list[Sketch]:
        return [
            Sketch("losses", partial(draw_losses, self.subject.losses), _CAPTION, is_narrow=True)
        ]

    def tables(self) -> list[Table]:
        return [Table("findings", self.subject.findings)]

    def findings(self) -> list[Finding]:
        losses = self.anchored
        is_large = losses["seconds_lost"] >= SMALLEST_SHARE_TOLD * self.subject.verdict.recurring
        is_told = (is_large | (losses.index == 0)) & losses["seconds_saved"].isna()
        recurring = losses[~losses["one_off"] & is_told]
        paid_once = losses[losses["one_off"] & is_large]
        findings: list[Finding] = []
        advice = self.subject.findings.head(_LOSSES_TOLD).dropna(subset="seconds_saved")
        for row in advice.to_dict("records"):
            findings.append(self._told(row, f"{duration(row['seconds_saved'])} to save", rank=19))
        for row in recurring.head(_LOSSES_TOLD).to_dict("records"):
            findings.append(self._told(row, f"{duration(row['seconds_lost'])} lost", rank=20))
        for row in paid_once.to_dict("records"):
            findings.append(self._told(row, f"{duration(row['seconds_lost'])} lost once", rank=22))
        if self.options:
            best = self.options[0]
            findings.append(Finding("Worth trying", [f"{best.title}. {best.evidence}"], rank=23))
        return findings

    def _told(self, row: Row, topic: str, *, rank: int) -> Finding:
        """A finding with its operators. It leads to its calls, if it holds any."""
        sentences = [f"{row['finding']}.", row["advice"], row["evidence"]]
        operators = listing(row["operators"].split(", "), limit=_OPERATORS_TOLD)
        sentences.append(operators and f"In {operators}.")
        numbers = self.anchored["anchor"][self.anchored["finding"] == row["finding"]]
        anchor = f"{FINDING_ANCHOR}{numbers.item()}" if len(numbers) else self.id
        return AnchoredFinding(topic, [" ".join(filter(None, sentences))], rank, anchor=anchor)

    def values(self) -> dict[str, object]:
        one_off = self.anchored["one_off"]
        views = {"recurring": self.anchored[~one_off], "paid_once": self.anchored[one_off]}
        tables = {
            name: Table(name, rows, _COLUMNS, saved=False, link_to="findings")
            for name, rows in views.items()
        }
        measurer = worded(command="perfmodel replay --savings", python="perfmodel.replay_savings")
        return {"options": self.options, "measurer": measurer, **tables}
