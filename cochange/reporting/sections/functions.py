"""The functions inside the top hotspots, when they are asked for."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from cochange.analysis.coupling.pairs import pairs
from cochange.analysis.hotspots import hotspots
from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import PATH, PERCENT, Column, Table
from cochange.common.wording import counted
from cochange.reporting.columns import HOTSPOT, JACCARD_MEANING, Q_VALUE, RECENT_CHANGES, SHARED
from cochange.reporting.sections.hotspots import COMPLEXITY, HEAT
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_TEMPLATE = """\
<h2>Functions inside the top hotspots</h2>
{{ show.table(tables.function_hotspots) }}
<h3>Functions that change together</h3>
{{ show.table(tables.function_pairs) }}
"""
_HOTSPOT_COLUMNS = [
    Column("path", "Function", PATH),
    HEAT,
    RECENT_CHANGES,
    COMPLEXITY,
    *HOTSPOT,
]
_PAIR_COLUMNS = [
    Column("file_a", "Function", PATH),
    Column("file_b", "Partner", PATH),
    SHARED,
    Column("jaccard", "Jaccard", PERCENT, JACCARD_MEANING),
    Q_VALUE,
]


class Functions(Section[Review]):
    id = "functions"
    title = "Functions"
    template = _TEMPLATE

    def applies(self) -> bool:
        return self.subject.options.functions > 0

    @cached_property
    def hotspots(self) -> pd.DataFrame:
        return hotspots(self.subject.function_history, by="heat")

    def tables(self) -> list[Table]:
        options = self.subject.options
        history = self.subject.function_history
        together = pairs(history, min_shared=options.min_shared, max_files=options.max_files)
        return [
            Table("function_hotspots", self.hotspots, _HOTSPOT_COLUMNS),
            Table("function_pairs", together, _PAIR_COLUMNS),
        ]

    def findings(self) -> list[Finding]:
        current = self.hotspots[self.hotspots["recent_changes"] > 0]
        if current.empty:
            return []
        hottest = next(current.itertuples())
        parts: list[Part] = [
            Code(hottest.path),
            f" has {counted(hottest.recent_changes, 'change')} in the last year",
            f" and {hottest.changes:,} in all, on {counted(hottest.lines, 'line')}",
            f" with a complexity of {hottest.complexity}.",
        ]
        advice = ["Cover it with tests, and split it at its next change."]
        weight = weigh(COST, hottest.recent_changes)
        return [Finding("Hottest function", parts, advice=advice, weight=weight)]
