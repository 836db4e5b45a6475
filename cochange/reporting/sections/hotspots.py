"""The files where the work is today, and those that took over another file's past.

Simple code makes no finding: it needs half the median complexity of the ten hottest. The person to
ask is the first expert, if they made three commits to the file in the last year, or made one and
hold a third of the expertise.
"""

from __future__ import annotations

from functools import partial

import pandas as pd

from cochange.analysis.hotspots import HEAT_HALF_LIFE_DAYS
from cochange.analysis.people.experts import REGULAR_VISITS
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, TEXT, Column, Form, Table
from cochange.common.wording import counted
from cochange.plot.treemap import draw_hotspots
from cochange.reporting.columns import ALL_COMMITS, ASK, FILE, RECENT_CHANGES, file_link
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_TEMPLATE = """\
<h2>Hotspots</h2>
<p>The files where the work is now. Effort spent on making the large ones simpler is repaid \
soonest. Sort by Score for the hotspots of all time.</p>
{{ show.figure(figures.hotspots) }}
{{ show.table(tables.hotspots) }}
{% if tables.heirs.length %}
<h3>Files that were split or copied from others</h3>
<p>Their commits and owners include the past of the lines that they took.</p>
{{ show.table(tables.heirs) }}
{% endif %}
"""
_CAPTION = "The hottest files, by module."
HEAT = Column(
    "heat",
    "Heat",
    Form("{:,.1f}".format),
    f"its changes without chores, each counting half for every {HEAT_HALF_LIFE_DAYS} days of age.",
)
COMPLEXITY = Column("complexity", "Complexity", COUNT, "one more than the number of its branches.")
_COLUMNS = [
    FILE,
    HEAT,
    RECENT_CHANGES,
    ALL_COMMITS,
    Column("lines", "Lines", COUNT),
    COMPLEXITY,
    Column("score", "Score", COUNT, "all its commits × its lines."),
    Column("role", "Role", TEXT),
    ASK,
]
_HEIR_COLUMNS = [
    FILE,
    Column("inherited_from", "Came from", PATH),
    Column("inherited_commits", "Inherited commits", COUNT),
    Column("commits", "All commits", COUNT),
]
_FILES_NAMED = 3
_FILES_COMPARED = 10
_FEWEST_RECENT_CHANGES = 3
_FEWEST_FOR_A_HOTSPOT = 5  # changes in a whole year; with fewer, refactoring is not repaid
_CLEAR_EXPERT = 1 / 3  # of the expertise; with less, the first may be someone who passed by
_NOTABLE_INHERITANCE = 0.25  # of a file's commits


class Hotspots(Section[Review]):
    id = "hotspots"
    title = "Hotspots"
    template = _TEMPLATE

    def figures(self) -> list[Sketch]:
        review = self.subject
        draw = partial(
            draw_hotspots, table=review.hotspots, colour="heat", **review.options.modules
        )
        return [Sketch("hotspots", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        review = self.subject
        table = review.with_people_to_ask(review.hotspots)
        table = table.assign(role=table["path"].map(review.role_of))
        heirs = table[table["inherited_commits"] > 0]
        return [
            Table("hotspots", table, _COLUMNS),
            Table("heirs", heirs, _HEIR_COLUMNS, saved=False, link_to="hotspots"),
        ]

    def findings(self) -> list[Finding]:
        code = self.subject.hot_code
        hottest = _from_first_complex(code).head(_FILES_NAMED)
        has_a_whole_year = ages(self.subject.history).max(initial=0) >= RECENT_DAYS
        is_quiet = has_a_whole_year and code["recent_changes"].max() < _FEWEST_FOR_A_HOTSPOT
        if hottest.empty or is_quiet:
            return []
        first = hottest.iloc[0]
        parts = _hottest_in_words(first, of_all=first["path"] == code["path"].iloc[0])
        others = [file_link(path) for path in hottest["path"].iloc[1:]]
        if others:
            parts += [" Next: ", *listed(others, before_last=" and "), "."]
        advice = "Spend tests, review and refactoring here first."
        experts = self.subject.experts
        for best in experts[experts["path"] == first["path"]].head(1).itertuples():
            if best.recent >= (1 if best.score >= _CLEAR_EXPERT else REGULAR_VISITS):
                advice += f" Ask {best.author}."
        weight = weigh(COST, first["recent_changes"])
        return [Finding("Hotspot", parts, advice=[advice], weight=weight)]


def _from_first_complex(code: pd.DataFrame) -> pd.DataFrame:
    """The hot code that is still busy, from the first that is half as complex as is usual there."""
    complexity = code["complexity"].astype(float)
    is_simple = complexity < complexity.head(_FILES_COMPARED).median() / 2
    is_busy = code["recent_changes"] >= _FEWEST_RECENT_CHANGES
    worthy = code[is_busy & (is_busy & ~is_simple).cummax()]
    return worthy if len(worthy) else code


def _hottest_in_words(file: pd.Series, *, of_all: bool) -> list[Part]:
    facts = f"{counted(file['recent_changes'], 'change')} in the last year"
    facts += f" and {file['changes']:,} in all"
    if pd.notna(file["lines"]):
        facts += f", on {counted(file['lines'], 'line')}"
    if pd.notna(file["complexity"]) and file["complexity"] > 1:
        facts += f" with a complexity of {file['complexity']:,}"
    which = "code" if of_all else "code that is both complex and still busy"
    parts: list[Part] = [file_link(file["path"]), f" is the hottest {which}: {facts}."]
    if file["inherited_commits"] >= _NOTABLE_INHERITANCE * file["commits"]:
        parts += [" That includes the past of its code in ", Code(file["inherited_from"]), "."]
    return parts
