"""What has risen or faded from one period to the next."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from cochange import plot
from cochange.analysis.coupling.noise import without_set_aside
from cochange.analysis.trends import coupling_trend, crossing_trend, hotspot_trend, timeline
from cochange.common.pages.figures import Figure
from cochange.common.pages.findings import Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, FINE_PERCENT, PERCENT, TEXT, Column, Table
from cochange.reporting.columns import FILE, JACCARD_MEANING, PAIR, file_link
from cochange.reporting.subject import Review

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>{% if compare %}Before and after {{ compare }}{% else %}Is it getting worse?{% endif %}</h2>
{{ show.figure(figures.timeline) }}
<p>{{ periods }} Chores are left out. The surest trends come first; steady means that the \
difference could be chance.</p>
<h3>Files</h3>
{{ show.table(tables.hotspot_trend) }}
<h3>Pairs</h3>
{{ show.table(tables.coupling_trend) }}
"""
_CAPTION = (
    "The share of changes to source code that edit two modules or more. "
    "A larger dot stands for more changes."
)
_FILE_COLUMNS = [
    FILE,
    Column("changes_before", "Changes before", COUNT),
    Column("changes_after", "After", COUNT),
    Column("share_before", "Share of changes before", FINE_PERCENT),
    Column("share_after", "After", FINE_PERCENT),
    Column("trend", "Trend", TEXT),
]
_PAIR_COLUMNS = [
    *PAIR,
    Column("changes_before", "Shared changes before", COUNT),
    Column("changes_after", "After", COUNT),
    Column("jaccard_before", "Jaccard before", PERCENT, JACCARD_MEANING),
    Column("jaccard_after", "After", PERCENT),
    Column("trend", "Trend", TEXT),
]

_ADVICE = "Unless planned work explains it, look at the commits behind it."
_FEWEST_EARLIER_CHANGES = 3  # a file with fewer is new, not heating up


class Trends(Section[Review]):
    id = "trends"
    title = "Trends"
    template = _TEMPLATE

    @cached_property
    def timeline(self) -> pd.DataFrame:
        options = self.subject.options
        return timeline(self.subject.work_on_code, max_files=options.max_files, **options.modules)

    @cached_property
    def files(self) -> pd.DataFrame:
        options = self.subject.options
        return hotspot_trend(self.subject.work, at=options.compare, max_files=options.max_files)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        history = self.subject.work
        options = self.subject.options
        table = coupling_trend(
            history, at=options.compare, min_shared=options.min_shared, max_files=options.max_files
        )
        return without_set_aside(self.subject.history, table)

    def figures(self) -> list[Figure]:
        return [Figure("timeline", partial(_draw, self.timeline), _CAPTION)]

    def tables(self) -> list[Table]:
        return [
            Table("timeline", self.timeline),
            Table("hotspot_trend", self.files, _FILE_COLUMNS),
            Table("coupling_trend", self.pairs, _PAIR_COLUMNS),
        ]

    def findings(self) -> list[Finding]:
        review = self.subject
        options = review.options
        crossing = crossing_trend(
            review.work_on_code, review.periods, max_files=options.max_files, **options.modules
        )
        parts: list[Part] = []
        if crossing.significant:
            shares = (
                f"{crossing.after:.0%} of code changes cross modules, against {crossing.before:.0%}"
            )
            parts.append(f" {shares} before.")
        rising = review.about_code(self.files[self.files["trend"] == "rising"])
        parts += _heating_file(rising)
        pairs = review.about_code(self.pairs)
        parts += _changed_pair(pairs, trend="rising", verb="rose")
        if options.compare:
            parts += _changed_pair(pairs, trend="fading", verb="fell")
        if parts:
            lead = f"This has changed since {review.periods.turn}."
            return [Finding("Trend", [lead, *parts], advice=[_ADVICE])]
        if options.compare:
            nothing = f"Nothing has changed since {options.compare} by more than chance explains."
            return [Finding("Trend", [nothing], rank=70, advice=["Look again after more commits."])]
        return []

    def values(self) -> dict[str, object]:
        return {"compare": self.subject.options.compare, "periods": self.subject.periods.said}


def _draw(table: pd.DataFrame) -> Axes:
    return plot.timeline(table, by="changes")


def _heating_file(rising: pd.DataFrame) -> list[Part]:
    established = rising[rising["changes_before"] >= _FEWEST_EARLIER_CHANGES]
    if established.empty:
        return []
    file = next(established.itertuples())
    change = f"in {file.share_after:.1%} of changes, from {file.share_before:.1%}"
    return [" ", file_link(file.path), f" is heating up: {change}."]


def _changed_pair(pairs: pd.DataFrame, *, trend: str, verb: str) -> list[Part]:
    changed = pairs[(pairs["trend"] == trend) & (pairs["changes_before"] > 0)]
    if changed.empty:
        return []
    pair = next(changed.itertuples())
    change = f" {verb} from {pair.jaccard_before:.0%} to {pair.jaccard_after:.0%}."
    return [" The coupling of ", file_link(pair.file_a), " and ", file_link(pair.file_b), change]
