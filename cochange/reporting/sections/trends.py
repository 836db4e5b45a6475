"""What has risen or faded from one period to the next."""

from __future__ import annotations

from functools import cached_property, partial

import pandas as pd

from cochange.analysis.recency import RECENT_DAYS
from cochange.analysis.trends import file_trends, timeline
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, FINE_PERCENT, PERCENT, TEXT, Column, Table
from cochange.plot.structure import draw_timeline
from cochange.reporting.columns import FILE, JACCARD_MEANING, PAIR, file_link, pair_link
from cochange.reporting.new_code import new_code
from cochange.reporting.notable_pairs import strongest_pairs
from cochange.reporting.pace import slowing
from cochange.reporting.subject import Review
from cochange.reporting.unreleased import unreleased
from cochange.reporting.weights import RISK, weigh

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
_LEAST_AGE = 1.5 * RECENT_DAYS  # a younger file missed most of the year that it is compared with
_LEAST_RISE = 2  # its share alone also rises when the rest of the project slows down


class Trends(Section[Review]):
    id = "trends"
    title = "Trends"
    template = _TEMPLATE
    is_apart = True

    @cached_property
    def timeline(self) -> pd.DataFrame:
        options = self.subject.options
        return timeline(self.subject.work_on_code, max_files=options.max_files, **options.modules)

    @cached_property
    def files(self) -> pd.DataFrame:
        review = self.subject
        return file_trends(review.work, review.periods_of_work, review.options.max_files)

    def figures(self) -> list[Sketch]:
        draw = partial(draw_timeline, table=self.timeline, by="changes")
        return [Sketch("timeline", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        return [
            Table("timeline", self.timeline),
            Table("hotspot_trend", self.files, _FILE_COLUMNS),
            Table("coupling_trend", self.subject.pair_trends, _PAIR_COLUMNS),
        ]

    def findings(self) -> list[Finding]:
        review = self.subject
        return [*self._rising(), *new_code(review), *unreleased(review), *slowing(review)]

    def _rising(self) -> list[Finding]:
        review = self.subject
        if review.options.compare:  # the section that opens the page tells them
            return []
        worse = [self._heating_file(), self._tightening_pair()]
        parts = [part for words, _ in worse for part in words]
        if not parts:
            return []
        cap = review.options.max_files
        parts.append(f" This compares the time since {review.periods.turn} with as long before")
        parts.append(f", without changes of over {cap} files." if cap else ".")
        weight = weigh(RISK, max(changes for _, changes in worse))
        return [Finding("Trend", parts, advice=[_ADVICE], weight=weight)]

    def _heating_file(self) -> tuple[list[Part], int]:
        """A sentence if there is one, and by how many changes the file has risen."""
        rising = self.files[
            (self.files["trend"] == "rising")
            & (self.files["changes_before"] >= _FEWEST_EARLIER_CHANGES)
            & self.files["path"].isin(self.subject.hot_code["path"])
            & (self.files["changes_after"] >= _LEAST_RISE * self.files["changes_before"])
        ]
        year = self.subject.last_year
        own = year.changes_by_path[rising["path"]].to_numpy()  # not inherited
        is_old = year.file_ages >= min(_LEAST_AGE, year.file_ages.max(initial=0) * 3 / 4)
        rising = rising[rising["changes_after"] <= own]
        for file in rising[rising["path"].isin(year.history.files["path"][is_old])].itertuples():
            if not (year.goes_on(year.substantial(file.path)) and year.keeps_pace(file.path)):
                continue
            change = f"from {file.changes_before:,} changes to {file.changes_after:,}, "
            change += f"or from {file.share_before:.1%} to {file.share_after:.1%} of all"
            words: list[Part] = [" ", file_link(file.path), f" is heating up: {change}."]
            return words, max(0, file.changes_after - file.changes_before)
        return [], 0

    def _tightening_pair(self) -> tuple[list[Part], int]:
        """Likewise for a pair that is strong today."""
        review = self.subject
        strong = [pair.files for pair in strongest_pairs(review)]
        trends = review.pair_trends
        for pair in trends[
            (trends["trend"] == "rising") & (trends["changes_before"] > 0)
        ].itertuples():
            if {pair.file_a, pair.file_b} in strong:
                share = f"{pair.jaccard_after:.0%} of their changes"
                words: list[Part] = [" ", file_link(pair.file_a), " and ", file_link(pair.file_b)]
                words += [" now share ", pair_link(share, pair.file_a, pair.file_b)]
                words.append(f", from {pair.jaccard_before:.0%}.")
                return words, max(0, pair.changes_after - pair.changes_before)
        return [], 0

    def values(self) -> dict[str, object]:
        return {"compare": self.subject.options.compare, "periods": self.subject.periods.said}
