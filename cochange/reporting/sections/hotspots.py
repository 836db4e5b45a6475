"""The files where the work is today, and those that took over another file's past."""

from __future__ import annotations

from functools import partial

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
from cochange.reporting.growth import growing_file, grown_files
from cochange.reporting.own_tests import lines_of_own_tests
from cochange.reporting.pace import PACE
from cochange.reporting.recent_work import LONG_SILENCE_DAYS, SOME_FIXES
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
_CLEARLY_MORE = 1.2
_HOTTEST = 5  # by heat, of which the others are
_LEAST_OF_THE_WORK = 0.2  # of a file's changes and of their lines, for the person to ask


class Hotspots(Section[Review]):
    id = "hotspots"
    title = "Hotspots"
    template = _TEMPLATE

    def start_work(self) -> None:
        _ = self.subject.busy_code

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
        return [*self._hotspot(), *growing_file(self.subject)]

    def _hotspot(self) -> list[Finding]:
        review, code = self.subject, self.subject.busy_code
        if code.empty:
            return _no_hotspot(review)
        first, others = code.iloc[0], code.iloc[1:]
        is_hot = others["path"].isin(review.hot_code["path"].head(_HOTTEST))
        others = others[is_hot & (2 * others["own"] >= first["own"])].head(2)
        parts = _hottest_in_words(review, first)
        for before, file in zip([" Also hot: ", " and "], others.itertuples(), strict=False):
            parts += [before, file_link(file.path), f" ({file.own:,})"]
        told = code.loc[[first.name, *others.index]]
        parts += ["." * (not others.empty), *_most_changed(review, told)]
        advice = [_ADVICE, _who_to_ask(review, first["path"])]
        weight = weigh(COST, review.last_year.changes_by_path[first["path"]])
        return [Finding("Hotspot", parts, advice=advice, weight=weight)]


def _hottest_in_words(review: Review, file: pd.Series) -> list[Part]:
    work, path = review.lately, file["path"]
    last_years = review.last_year.changes_by_path[path]
    facts = f"{counted(file['own'], 'change')} in {work.period}"
    if work.years > 1:
        facts += f", {last_years:,} of them in the last"
    if pd.notna(file["lines"]):
        facts += f", on {counted(file['lines'], 'line')}"
    if pd.notna(file["complexity"]) and file["complexity"] > 1:
        facts += f" with a complexity of {file['complexity']:,}"
    is_first = path == review.hot_code["path"].iloc[0] and file["own"] == work.changes_by_path.max()
    among = "" if is_first else "among "
    parts: list[Part] = [file_link(path), f" is {among}the hottest code: {facts}."]
    if tests := lines_of_own_tests(review.history, [path])[0]:
        parts.append(f" Of those lines, {tests:,} are its own tests.")
    if (fixes := len(work.fixes(path))) >= SOME_FIXES:
        parts.append(f" By their messages, at least {fixes:,} of the changes were fixes.")
    if grown := grown_files(review).get(path):
        parts.append(f" It keeps growing: on {grown.day} it had {grown.lines_then:,} lines.")
    if work.years == 1 and (earlier := file["recent_changes"] - last_years) > 0:
        parts += [f" Its code had {earlier:,} more while in ", Code(file["inherited_from"]), "."]
    return parts


def _most_changed(review: Review, told: pd.DataFrame) -> list[Part]:
    """The file that a reader who counts changes would expect, unless those are mostly tidying."""
    work = review.lately
    path, changes = work.changes_by_path.idxmax(), work.changes_by_path.max()
    commits = work.substantial(path)
    is_busier = work.count(commits) >= told["substantial"].iloc[0]
    if not is_busier or changes < _CLEARLY_MORE * told["own"].max():
        return []
    parts: list[Part] = [" ", file_link(path), f" had more changes ({changes:,})"]
    if work.years > 1:
        return [*parts, f", {review.last_year.changes_by_path[path]:,} of them in the last year."]
    if not work.goes_on(commits):
        return [*parts, ", but few of late."]
    complexity = review.code_hotspots["complexity"][review.code_hotspots["path"] == path].iloc[0]
    return [*parts, "." if pd.isna(complexity) else f", and has a complexity of {complexity:,}."]


def _who_to_ask(review: Review, path: str) -> str:
    """A file's first expert, if they have done a good part of the last year's work on it."""
    rows, person = review.last_year.authored, review.person_to_ask.get(path)
    rows = rows[rows["path"] == path]
    theirs = rows[rows["author"] == person]
    changes, all_lines = theirs["change"].nunique(), rows.drop_duplicates("commit")["lines"].sum()
    if changes < max(REGULAR_VISITS, _LEAST_OF_THE_WORK * rows["change"].nunique()):
        return ""
    may_have_left = review.last_year.silence_of(person) >= LONG_SILENCE_DAYS
    if may_have_left or theirs["lines"].sum() < _LEAST_OF_THE_WORK * all_lines:
        return ""
    which = "its changes" if review.lately.years == 1 else "the last year's"
    return f" Ask {person}, who made {changes:,} of {which}."


def _no_hotspot(review: Review) -> list[Finding]:
    """That the code is at rest, if a whole year shows it."""
    most = review.last_year.changes_by_path.max()
    if ages(review.history).max(initial=0) < RECENT_DAYS or not most <= BUSY_CHANGES:
        return []
    facts = f"The source had {counted(review.last_year.changes, 'change')} in the last year"
    facts += f", and no file more than {most:,}, " if most > 1 else ", "
    advice = ["Refactor only where planned work needs it."]
    parts = [facts, "so there is no hotspot."]
    return [Finding("Quiet", parts, advice=advice, weight=weigh(NEWS, 0), about=PACE)]
