"""The files where the work is today, and those that took over another file's past."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from cochange.analysis.hotspots import HEAT_HALF_LIFE_DAYS
from cochange.analysis.people.experts import REGULAR_VISITS
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, TEXT, Column, Form, Table
from cochange.common.wording import counted
from cochange.plot.treemap import draw_hotspots
from cochange.reporting.columns import ALL_COMMITS, ASK, FILE, RECENT_CHANGES, file_link
from cochange.reporting.last_year import SOME_FIXES
from cochange.reporting.subject import BUSY_CHANGES, Review
from cochange.reporting.weights import COST, NEWS, weigh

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
_ADVICE = "Spend tests and review here, and see whether it can be made simpler."
_FILES_NAMED = 3
_LEAST_OF_THE_WORK = 0.2  # of a file's changes and of their lines, for the person to ask


class Hotspots(Section[Review]):
    id = "hotspots"
    title = "Hotspots"
    template = _TEMPLATE

    def start_work(self) -> None:
        _ = self.subject.hot_code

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
        review, code = self.subject, self.subject.busy_code
        if code.empty:
            return _no_hotspot(review)
        first, *others = (file for _, file in code.head(_FILES_NAMED).iterrows())
        others = [file for file in others if 2 * file["own"] >= first["own"]]
        parts = _hottest_in_words(review, first)
        for before, file in zip([" Also hot: ", " and "], others, strict=False):
            parts += [before, file_link(file["path"]), f" ({file['own']:,})"]
        advice = [_ADVICE, _who_to_ask(review, first["path"])]
        weight = weigh(COST, first["own"])
        return [Finding("Hotspot", [*parts, "." * bool(others)], advice=advice, weight=weight)]


def _hottest_in_words(review: Review, file: pd.Series) -> list[Part]:
    facts = f"{counted(file['own'], 'change')} in the last year"
    if pd.notna(file["lines"]):
        facts += f", on {counted(file['lines'], 'line')}"
    if pd.notna(file["complexity"]) and file["complexity"] > 1:
        facts += f" with a complexity of {file['complexity']:,}"
    has_most_heat = file["path"] == review.hot_code["path"].iloc[0]
    among = (
        "" if has_most_heat and file["own"] == review.last_year.changes_by_path.max() else "among "
    )
    parts: list[Part] = [file_link(file["path"]), f" is {among}the hottest code: {facts}."]
    if (fixes := len(review.last_year.fixes(file["path"]))) >= SOME_FIXES:
        parts.append(f" By their messages, at least {fixes:,} of the changes were fixes.")
    if (earlier := file["recent_changes"] - file["own"]) > 0:
        parts += [f" Its code had {earlier:,} more while in ", Code(file["inherited_from"]), "."]
    return parts


def _who_to_ask(review: Review, path: str) -> str:
    """The first expert who has done a good part of the last year's work on a file."""
    rows = review.last_year.authored.query("path == @path")
    theirs = rows.groupby("author").agg(changes=("change", "nunique"), lines=("lines", "sum"))
    all_work = [rows["change"].nunique(), rows.drop_duplicates("commit")["lines"].sum()]
    regulars = theirs[(theirs >= _LEAST_OF_THE_WORK * np.array(all_work)).all(axis=1)]
    regulars = regulars[regulars["changes"] >= REGULAR_VISITS]
    experts = review.experts["author"][review.experts["path"] == path]
    for person in experts[experts.isin(regulars.index)]:
        return f" Ask {person}, who made {regulars.at[person, 'changes']:,} of its changes."
    return ""


def _no_hotspot(review: Review) -> list[Finding]:
    """That the code is at rest, if a whole year shows it."""
    most = review.last_year.changes_by_path.max()
    if ages(review.history).max(initial=0) < RECENT_DAYS or not most <= BUSY_CHANGES:
        return []
    facts = f"The source had {counted(review.last_year.changes, 'change')} in the last year"
    facts += f", and no file more than {most:,}, " if most > 1 else ", "
    advice = ["Refactor only where planned work needs it."]
    parts = [facts, "so there is no hotspot."]
    return [Finding("Quiet", parts, advice=advice, weight=weigh(NEWS, 0))]
