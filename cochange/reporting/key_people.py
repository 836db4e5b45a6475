"""The findings on people: on whom the source rests, and what has lost those who knew it.

Each says what was counted, since nobody can see in git who "knows" a file. A file is named only if
it is complex and the claim is plain to see in it.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import pandas as pd
from scipy.special import bdtrc

from cochange.analysis.people.experts import REGULAR_VISITS, people_to_ask
from cochange.analysis.people.knowledge import (
    knowledge,
    known_files,
    people_called,
    truck_factor,
    what_if,
)
from cochange.analysis.people.owners import file_credits, is_active_on_source
from cochange.common.defaults import ACTIVE_DAYS, ALPHA
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.wording import counted
from cochange.history import by_arrival
from cochange.reporting.columns import file_link, leaving_link
from cochange.reporting.subject import Review
from cochange.reporting.weights import NEWS, RISK, weigh

_TOP_HOTSPOTS = 20
_FEW_PEOPLE = 3  # a larger truck factor is no risk
_THREE_QUARTERS = 0.75
_CLEAR_LEAD = 1.3
_ABOUT_HALF = 0.55  # the truck factor stops short of half where only minor authors are left
_LEAST_OF_THE_LINES = 1 / 3
_LEAST_AT_STAKE, _LEAST_OF_ONE = 0.1, 0.01  # also of the source's lines
_LEAST_ORPHANED = 1 / 4  # of the source's lines; every old project has some
_MOST_FOLDERS, _FEWEST_FILES, _LEAST_IN_A_FOLDER = 2, 3, 0.15
_KNOWS = "wrote a tenth of the lines or made five commits"


@dataclass(frozen=True)
class KeyPeople:
    """The tables and findings of the section on ownership."""

    review: Review

    @cached_property
    def knowledge(self) -> pd.DataFrame:
        """`cochange.knowledge`."""
        return knowledge(self.review.history)

    @cached_property
    def truck_factor(self) -> pd.DataFrame:
        """`cochange.truck_factor`."""
        return truck_factor(self.review.history)

    @cached_property
    def _is_here(self) -> pd.Series:
        """Whether each person of the `truck_factor` changed the source or merged in the year."""
        return is_active_on_source(self.review.history, self.truck_factor["author"], ACTIVE_DAYS)

    @cached_property
    def active(self) -> list[str]:
        """Those of the `truck_factor` who still work here, and if all do little, the busiest."""
        changes, people = self.review.last_year.changes_by_person, self.truck_factor["author"]
        here = people[people.isin(changes.index)].head(_FEW_PEOPLE).tolist()
        if not (changes[here] >= REGULAR_VISITS).any():
            here = list(dict.fromkeys([*changes.index[:1], *here]))[:_FEW_PEOPLE]
        return here or people[self._is_here].head(_FEW_PEOPLE).tolist()

    @cached_property
    def leaving(self) -> list[str]:
        """The people whose leaving is played through."""
        history = self.review.history
        asked = [sorted(people_called(history, name)) for name in self.review.options.without]
        named = [self.active, self._resting_on_one["author"].tolist()]
        return list(dict.fromkeys(chain(*(asked or named))))

    @cached_property
    def exposed(self) -> pd.DataFrame:
        """`cochange.what_if` of those `leaving`."""
        return what_if(self.review.history, self.leaving)

    @cached_property
    def recent_owners(self) -> pd.DataFrame:
        """For the hottest code, who made most of the last year's changes, and who comes next.

        A change in which two people edited the file is neither's alone, since both know of it.
        """
        review = self.review
        hottest = review.hot_code.head(_TOP_HOTSPOTS)[["path", "recent_commits"]]
        rows = review.last_year.credited
        rows = rows[rows["path"].isin(hottest["path"])]
        rows = rows.drop_duplicates(["path", "change", "author"])
        rows = rows.assign(alone=~rows.duplicated(["path", "change"], keep=False))
        table = rows.groupby(["path", "author"], as_index=False)["alone"].sum()
        table["changes"] = table["path"].map(rows.groupby("path")["change"].nunique()).astype(int)
        table["share"] = table["alone"] / table["changes"]
        table = table.sort_values(
            ["share", "author"], ascending=[False, True], key=by_arrival(review.history)
        )
        table = hottest.drop_duplicates("path").merge(table.drop_duplicates("path"), on="path")
        others = review.experts[review.experts["recent"] >= REGULAR_VISITS]
        others = others[others["author"] != others["path"].map(table.set_index("path")["author"])]
        return table.assign(second=table["path"].map(people_to_ask(others)))

    @cached_property
    def _resting_on_one(self) -> pd.DataFrame:
        """The `recent_owners` of the person who works nearly alone on the most of those files."""
        table, year = self.recent_owners, self.review.last_year
        is_surely_most = bdtrc(table["alone"] - 1, table["changes"], 0.5) < ALPHA  # a sign test
        alone = table[is_surely_most & (table["share"] >= _THREE_QUARTERS)]
        alone = alone.loc[[year.goes_on(year.focused(path)) for path in alone["path"]]]
        files = alone.groupby("author", sort=False).size()
        alone = alone[alone["author"].isin(files.nlargest(1).index)]
        return alone.sort_values("alone", ascending=False, kind="stable")

    @cached_property
    def _orphaned(self) -> pd.DataFrame:
        """The hotspots of the source files that nobody active knows."""
        code = self.review.about_code(self.review.hotspots)
        return code[code["path"].isin(self.knowledge["path"][self.knowledge["orphaned"]])]

    def findings(self) -> list[Finding]:
        """A key person's own files are told less loudly, and the only key person's not twice."""
        key, alone = self._key_people(), self._resting_on_one
        is_named = any(one.advice for one in key) and alone["author"].isin(self.active).all()
        if is_named and len(self.active) == 1:
            alone = alone.head(0)
        return [*key, *self._works_alone(alone, is_named=bool(is_named)), *self._unknown()]

    def _lines_of(self, people: list[str]) -> pd.DataFrame:
        """By path of source code: all its ``lines``, and ``theirs`` by blame and by writing both.

        Without the standing lines, their share of the commits stands in.
        """
        history, owners = self.review.history, self.review.owners
        table = self.review.about_code(self.review.hotspots).drop_duplicates("path")
        table = table.set_index("path")[["lines"]].fillna(1).astype(float)
        if history.surviving.empty:
            shares = owners[owners["author"].isin(people)].groupby("path")["share"].sum()
            return table.assign(theirs=table["lines"] * shares).fillna(0)
        credits = file_credits(history)
        rows = history.surviving.merge(credits[credits["author"].isin(people)], on="commit")
        paths = history.files["path"].array.take(rows["file"].to_numpy())
        theirs = rows[["lines", "written"]].mul(rows["share"], axis=0).groupby(paths).sum()
        return table.assign(theirs=theirs.min(axis=1)).fillna(0)

    def _key_people(self) -> list[Finding]:
        """The truck factor, and the files that rest on the `active` people."""
        is_few = self.active and self._is_here.sum() <= _FEW_PEOPLE
        lost = self._left_with_nobody(self.active) if is_few else self._orphaned.head(0)
        if (
            lost["lines"].sum()
            < _LEAST_AT_STAKE * self.review.about_code(self.review.hotspots)["lines"].sum()
        ):
            lost = lost.head(0)
        is_most = 2 * len(lost) >= max(1, len(self.review.code_paths))
        opening = self._truck_factor_in_words(is_borne_out=is_most)
        if not (opening or is_most):
            return []
        topic, parts = "Truck factor" if opening else "Key people", opening + self._busiest_today()
        if lost.empty:
            return [Finding(topic, parts, weight=weigh(RISK if is_few else NEWS, 0))]
        known = known_files(self.review.history)
        knowers = set(known["author"][known["knows"] & known["path"].isin(lost["path"])])
        holders = [person for person in self.active if person in knowers]
        parts += [" In ", leaving_link(counted(len(lost), "source file"), holders)]
        parts += [*self._example(lost), " nobody active but ", *_names(holders, " or ")]
        parts.append(f" {_KNOWS}.")
        advice = ["Have others make some of the next changes there."]
        weight = weigh(RISK, lost["recent_changes"].max())
        return [Finding(topic, parts, advice=advice, weight=weight)]

    def _truck_factor_in_words(self, *, is_borne_out: bool) -> list[Part]:
        """Nothing, if its people may owe their rank to tests or to many small files."""
        people = self.truck_factor
        if people.empty or (left := people["files_left"].iloc[-1]) > _ABOUT_HALF:
            return []
        lines = self._lines_of(people["author"].tolist()).sum()
        if lines["theirs"] < _LEAST_OF_THE_LINES * lines["lines"] and not is_borne_out:
            return []
        last = self._lines_of(people["author"].tolist()[-1:]).sum()
        if len(people) <= _FEW_PEOPLE and last["theirs"] < _LEAST_OF_ONE * last["lines"]:
            return []
        here, gone = (people["author"][one].tolist() for one in (self._is_here, ~self._is_here))
        parts: list[Part] = [
            f"The truck factor is {len(people)}: {'over' if left < 1 / 2 else 'about'} half of the "
            "files of code and tests have no main author but ",
            *_names(here + gone),
            ".",
        ]
        if gone:
            who = _names(gone) if len(people) <= _FEW_PEOPLE + 1 else [f"Of them, {len(gone)}"]
            has = "has" if len(gone) == 1 else "have"
            parts += [" ", *who, f" {has} not changed the source for a year."]
        return parts

    def _busiest_today(self) -> list[Part]:
        year = self.review.last_year
        if year.changes_by_person.empty:
            return []
        person, made = year.changes_by_person.index[0], year.changes_by_person.iloc[0]
        if made < REGULAR_VISITS:
            return []
        changes = counted(year.changes, "change")
        is_clear = made > _CLEAR_LEAD * year.changes_by_person.iloc[1:].head(1).sum()
        text = f" Of the last year's {changes} to the source, {person} made "
        text += f"the most, {made:,}" if is_clear else f"{made:,}"
        rare = year.changes_by_person.reindex(self.active).dropna()
        for other, few in rare[rare < REGULAR_VISITS].head(1).items():
            text += f", and {other} only {few:,.0f}"
        return [f"{text}."]

    def _left_with_nobody(self, people: list[str]) -> pd.DataFrame:
        """The hotspots of the source files that only these active people still know."""
        review = self.review
        exposed = self.exposed if people == self.leaving else what_if(review.history, people)
        newly = set(exposed["path"][exposed["orphaned"]]) - set(self._orphaned["path"])
        lost = review.about_code(review.hotspots[review.hotspots["path"].isin(newly)])
        if (lost["complexity"] == 1).fillna(False).all() and len(lost) < len(review.code_paths) / 2:
            return lost.head(0)  # a few files of constants need no heir
        return lost

    def _example(self, lost: pd.DataFrame) -> list[Part]:
        """Of the busy files that the `active` mostly wrote, that of most heat × complexity."""
        lines = self._lines_of(self.active)
        lost = lost[lost["path"].isin(lines.index[2 * lines["theirs"] >= lines["lines"]])]
        lost = lost[self.review.is_complex(lost) & (lost["recent_changes"] >= REGULAR_VISITS)]
        if lost.empty:
            return [","]
        path = lost["path"][(lost["heat"] * lost["complexity"].fillna(1)).idxmax()]
        return [", such as ", file_link(path), ","]

    def _works_alone(self, theirs: pd.DataFrame, *, is_named: bool) -> list[Finding]:
        if theirs.empty:
            return []
        first = theirs.iloc[0]
        parts: list[Part] = [
            leaving_link(first["author"], [first["author"]]),
            f" alone made {first['alone']:,} of the last year's {first['changes']:,} changes to ",
            file_link(first["path"]),
        ]
        if len(theirs) > 1:
            others = counted(len(theirs) - 1, "other hot file")
            parts.append(f", and three quarters or more of those to at least {others}")
        advice = ["Have a second person make some of the next changes there."]
        weight = weigh(NEWS if is_named else RISK, theirs["changes"].sum())
        return [Finding("Knowledge", [*parts, "."], advice=advice, weight=weight)]

    def _unknown(self) -> list[Finding]:
        """Much of the source that nobody active knows, or one such file that keeps changing."""
        review, orphaned, year = self.review, self._orphaned, self.review.last_year
        code = review.about_code(review.hotspots)
        complex_ones = orphaned[review.is_complex(orphaned)]
        busy = complex_ones.loc[[year.goes_on(year.focused(path)) for path in complex_ones["path"]]]
        is_much = orphaned["lines"].sum() >= _LEAST_ORPHANED * code["lines"].sum()
        if complex_ones.empty or not (is_much or len(busy)):
            return []
        parts: list[Part] = [
            f"In {len(orphaned):,} of the {counted(len(code), 'source file')}, nobody who has "
            f"worked on the source in the last year {_KNOWS}."
        ]
        parts += (folders := _worst_folders(orphaned["path"], code["path"]))
        if len(busy):
            first = busy.loc[busy["recent_changes"].idxmax()]
            changes = counted(first["recent_changes"], "change")
            parts += [" One of them, ", file_link(first["path"]), f", had {changes} in that year."]
        elif not folders:
            first = complex_ones.loc[complex_ones["complexity"].fillna(1).idxmax()]
            parts += [" The most complex of them is ", file_link(first["path"]), "."]
        advice = ["Agree on who looks after them."]
        weight = weigh(RISK, busy["recent_changes"].max() if len(busy) else 0)
        return [Finding("Lost knowledge", parts, advice=advice, weight=weight)]


def _worst_folders(lost: pd.Series, code: pd.Series) -> list[Part]:
    """The two separate folders under which most of some files lie, and few others."""
    theirs, sizes = (
        Counter(path[: slash.end()] for path in paths.tolist() for slash in re.finditer("/", path))
        for paths in (lost, code)
    )
    named: list[str] = []
    for folder, count in theirs.most_common():
        is_mostly_lost = count >= max(
            _FEWEST_FILES, sizes[folder] / 2, _LEAST_IN_A_FOLDER * len(lost)
        )
        is_a_part = sizes[folder] <= _THREE_QUARTERS * len(code)
        is_apart = not any(folder.startswith(one) or one.startswith(folder) for one in named)
        if is_mostly_lost and is_a_part and is_apart and len(named) < _MOST_FOLDERS:
            named.append(folder)
    parts: list[Part] = []
    for before, folder in zip([" That includes ", ", and "], named, strict=False):
        parts += [before, f"{theirs[folder]:,} of the {sizes[folder]:,} under ", Code(folder)]
    return [*parts, "."] if parts else []


def _names(names: list[str], before_last: str = " and ") -> list[Part]:
    if len(names) > _FEW_PEOPLE + 1:
        names = [*names[:_FEW_PEOPLE], f"{len(names) - _FEW_PEOPLE} others"]
    return listed(names, before_last=before_last)
