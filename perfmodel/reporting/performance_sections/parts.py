"""The time of each phase of the run and of each module of the model."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from cochange.common.pages.findings import Code, Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, TEXT, Column, Table
from perfmodel.findings.cuts import CUTS, names_of
from perfmodel.reporting.look import CALLS, TIME_SPENT
from perfmodel.reporting.performance_subject import Performance, summed
from perfmodel.units import duration, percent

_TEMPLATE = """\
<h2>Where in the model</h2>
{% for table in tables.values() %}
{{ show.table(table) }}
{% endfor %}
<p class="caption">The roofline can be filtered by these. For a report on one of them alone, give \
<code>{{ option("phase") }}</code> or <code>{{ option("module") }}</code>.</p>
"""
_UNNAMED = "(none)"
_LARGEST = Column("finding", "Largest finding", TEXT)


class ModelParts(Section[Performance]):
    id = "parts"
    title = "Where in the model"
    template = _TEMPLATE

    def applies(self) -> bool:
        return bool(self.by_cut)

    @cached_property
    def by_cut(self) -> dict[str, pd.DataFrame]:
        """The tables of phases and of modules, where the log names more than one."""
        calls = self.subject.assessed
        return {cut: _parts(calls, cut) for cut in CUTS if len(names_of(calls, cut)) > 1}

    def tables(self) -> list[Table]:
        return [
            Table(f"{cut}s", rows, [Column(cut, cut.title(), PATH), CALLS, *TIME_SPENT, _LARGEST])
            for cut, rows in self.by_cut.items()
        ]

    def findings(self) -> list[Finding]:
        lost = self.subject.seconds_lost
        if "phase" not in self.by_cut or not lost > 0:
            return []
        phases = self.by_cut["phase"]
        worst = phases.loc[phases["seconds_lost"].idxmax()]
        if worst["phase"] == _UNNAMED:
            return []
        lead = f"{percent(worst['seconds_lost'] / lost)} of the lost time is in the phase "
        rest = f", which takes {duration(worst['seconds'])}."
        return [Finding("Where in the model", [lead, Code(worst["phase"]), rest], rank=25)]


def _parts(calls: pd.DataFrame, cut: str) -> pd.DataFrame:
    lost = calls.groupby([cut, "finding"], as_index=False)["seconds_lost"].sum()
    lost = lost[lost["seconds_lost"] > 0].sort_values("seconds_lost", kind="stable")
    largest = lost.drop_duplicates(cut, keep="last")[[cut, "finding"]]
    table = summed(calls, [cut]).merge(largest, how="left")
    return table.assign(**{cut: table[cut].astype("str").replace("", _UNNAMED)})
