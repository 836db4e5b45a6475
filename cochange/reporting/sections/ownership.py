"""Who knows the hotspots, and what would be lost if they left.

Knowledge is a finding only if a sign test shows that the person made more than half of the changes
alone. A second person is named if they made three commits there in the last year.
"""

from __future__ import annotations

from functools import cached_property, partial
from itertools import chain

import pandas as pd
from scipy.special import bdtrc

from cochange.analysis.changes import changes_of
from cochange.analysis.incidence import edits
from cochange.analysis.people.experts import REGULAR_VISITS, people_to_ask
from cochange.analysis.people.knowledge import knowledge, people_called, truck_factor, what_if
from cochange.analysis.people.owners import edits_source, file_credits, is_active_on_source
from cochange.analysis.recency import is_recent
from cochange.common.defaults import ACTIVE_DAYS, ALPHA
from cochange.common.pages.components import embedded
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PERCENT, TEXT, TWO_DECIMALS, Column, Table
from cochange.common.wording import counted
from cochange.history import History, by_arrival
from cochange.plot.people import FILES_DRAWN, draw_ownership
from cochange.reporting.columns import (
    ASK,
    FILE,
    OWNER,
    PEOPLES_COMMITS,
    PERSON,
    file_link,
    leaving_link,
)
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh
from cochange.views.leaving.data import FIELDS, leaving_data

_TEMPLATE = """\
<h2>Ownership</h2>
<p>Choose anyone, here or in a table, to see the files that would be left with nobody.</p>
{{ leaving }}
{{ show.figure(figures.ownership) }}
<h3>Who made the last year's changes to the hottest code</h3>
{{ show.table(tables.recent_owners) }}
<h3>Truck factor: {{ tables.truck_factor.length }}</h3>
{{ show.table(tables.truck_factor) }}
<h3>How the knowledge of the hotspots is spread</h3>
{{ show.table(tables.spread) }}
<h3>Files that nobody active knows</h3>
{{ show.table(tables.orphaned) }}
"""
_CAPTION = (
    "Who made the commits of the top hotspots. Active means a commit in the history's last year."
)
_TRUCK_FACTOR_COLUMNS = [
    Column("author", "Person", PERSON),
    Column("files", "Files they author", COUNT),
    Column("files_left", "Files with an author left, without them and those above", PERCENT),
    Column("active", "Active", TEXT),
]
_RECENT_COLUMNS = [
    FILE,
    Column("changes", "Changes", COUNT, "those that people made. A pull request is one."),
    Column("author", "Main author", PERSON),
    Column("share", "Their share", PERCENT, "the changes that they made with nobody else."),
    Column("second", "Next best to ask", PERSON),
]
_SPREAD_COLUMNS = [
    FILE,
    *OWNER,
    Column("active_share", "Share of active people", PERCENT),
    Column(
        "minor_contributors", "Minor contributors", COUNT, "people with under 5% of its commits."
    ),
    Column(
        "fragmentation",
        "Fragmentation",
        TWO_DECIMALS,
        "0 for one author, and near 1 for many with equal shares.",
    ),
]
_ORPHANED_COLUMNS = [FILE, PEOPLES_COMMITS, Column("owner", "Largest contributor", PERSON), ASK]

_TOP_HOTSPOTS = 20
_MOST_NAMES = 4  # in a longer list, the last of these places says how many others there are
_THREE_QUARTERS = 0.75


class Ownership(Section[Review]):
    id = "ownership"
    title = "Ownership"
    template = _TEMPLATE

    @cached_property
    def knowledge(self) -> pd.DataFrame:
        return knowledge(self.subject.history)

    @cached_property
    def spread(self) -> pd.DataFrame:
        """The knowledge of the hotspots, the hottest first."""
        known = pd.Index(self.knowledge["path"])
        paths = self.subject.hotspot_paths
        return self.knowledge.take(known.get_indexer_for(paths[paths.isin(known)].unique()))

    @cached_property
    def key_people(self) -> pd.DataFrame:
        return truck_factor(self.subject.history)

    @cached_property
    def at_work(self) -> pd.Series:
        """Each person's commits to source code in the last year, the busiest first."""
        history = self.subject.history
        credits = file_credits(history)
        credits = credits[(is_recent(history) & edits_source(history))[credits["commit"]]]
        return credits.groupby("author")["share"].sum().sort_values(ascending=False, kind="stable")

    @cached_property
    def is_key_person_here(self) -> pd.Series:
        """Whether each of the `key_people` changed the source or merged in the last year."""
        return is_active_on_source(self.subject.history, self.key_people["author"], ACTIVE_DAYS)

    @cached_property
    def active_key_people(self) -> list[str]:
        """The `key_people` who are still here, or else whoever does most of the work today."""
        here = self.key_people["author"][self.is_key_person_here]
        return here.head(_MOST_NAMES - 1).tolist() or self.at_work.index[:1].tolist()

    @cached_property
    def leaving(self) -> list[str]:
        """The people whose leaving is played through."""
        history = self.subject.history
        asked = [sorted(people_called(history, name)) for name in self.subject.options.without]
        named = [self.active_key_people, self.resting_on_one["author"].tolist()]
        return list(dict.fromkeys(chain(*(asked or named))))

    @cached_property
    def exposed(self) -> pd.DataFrame:
        return what_if(self.subject.history, self.leaving)

    @cached_property
    def resting_on_one(self) -> pd.DataFrame:
        """The `recent_owners` of the person who works nearly alone on the most of those files."""
        table = self.recent_owners
        is_surely_most = bdtrc(table["alone"] - 1, table["changes"], 0.5) < ALPHA  # a sign test
        alone = table[is_surely_most & (table["share"] >= _THREE_QUARTERS)]
        files = alone.groupby("author", sort=False).size()
        return alone[alone["author"].isin(files.nlargest(1).index)]

    @cached_property
    def recent_owners(self) -> pd.DataFrame:
        """For the hottest code, who made most of the last year's changes, and who comes next."""
        review = self.subject
        hottest = review.hot_code.head(_TOP_HOTSPOTS)[["path", "recent_commits"]]
        hottest = hottest.drop_duplicates("path")
        table = hottest.merge(_main_recent_authors(review.history, hottest["path"]), on="path")
        others = review.experts[review.experts["recent"] >= REGULAR_VISITS]
        others = others[others["author"] != others["path"].map(table.set_index("path")["author"])]
        return table.assign(second=table["path"].map(people_to_ask(others)))

    def figures(self) -> list[Sketch]:
        paths = self.spread["path"].head(FILES_DRAWN).tolist()
        draw = partial(draw_ownership, owners=self.subject.owners, paths=paths)
        return [Sketch("ownership", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        orphaned = self.subject.with_people_to_ask(self.spread[self.spread["orphaned"]])
        tables = [
            Table("owners", self.subject.owners),
            Table("knowledge", self.knowledge),
            Table("recent_owners", self.recent_owners, _RECENT_COLUMNS),
            Table("truck_factor", self.key_people, _TRUCK_FACTOR_COLUMNS),
            Table("spread", self.spread, _SPREAD_COLUMNS, saved=False, link_to="knowledge"),
            Table("orphaned", orphaned, _ORPHANED_COLUMNS, saved=False),
        ]
        if self.leaving:
            experts = self.subject.experts
            ask = people_to_ask(experts[~experts["author"].isin(self.leaving)])
            tables.append(Table("what_if", self.exposed.assign(ask=self.exposed["path"].map(ask))))
        return tables

    def findings(self) -> list[Finding]:
        return [*_rests_on_one(self.resting_on_one, len(self.recent_owners)), *self._truck_factor()]

    def values(self) -> dict[str, object]:
        review = self.subject
        data = leaving_data(review.history, first=self.leaving, code=review.code_paths)
        return {"leaving": embedded("cochange.views.leaving", data, id="leaving", fields=FIELDS)}

    def _left_with_nobody(self, people: list[str]) -> pd.DataFrame:
        """The source files that only these active people still know, by heat × complexity."""
        review = self.subject
        exposed = self.exposed if people == self.leaving else what_if(review.history, people)
        already = self.knowledge["path"][self.knowledge["orphaned"]]
        newly = exposed["path"][exposed["orphaned"] & ~exposed["path"].isin(already)]
        lost = review.about_code(review.hotspots[review.hotspots["path"].isin(newly)])
        if (lost["complexity"] == 1).fillna(False).all() and len(lost) < len(review.code_paths) / 2:
            return lost.head(0)  # a few files of constants need no heir
        burden = lost["heat"] * lost["complexity"].fillna(1)
        return lost.loc[burden.sort_values(ascending=False, kind="stable").index]

    def _truck_factor(self) -> list[Finding]:
        people, active = self.key_people, self.active_key_people
        if people.empty:
            return []
        parts = _key_people_in_words(people.assign(active=self.is_key_person_here))
        if active and not self.is_key_person_here.any():
            share = self.at_work.iloc[0] / self.at_work.sum()
            parts.append(
                f" Today {active[0]} makes more of its commits than anyone else, {share:.0%}."
            )
        code = self.subject.about_code(self.knowledge)
        if orphans := int(code["orphaned"].sum()):
            of_all = counted(len(code), "source file")
            parts.append(f" Nobody active knows {orphans:,} of the {of_all}.")
        advice, changes = "See under Ownership who could take their files on.", 0
        if active and len(lost := self._left_with_nobody(active)):
            files = f"{len(lost):,} more" if orphans else counted(len(lost), "source file")
            parts += [" If ", *listed(active, before_last=" and "), " left, "]
            parts += [leaving_link(files, active), " would have nobody active"]
            parts += [", such as " if len(lost) > 1 else ": ", file_link(lost["path"].iloc[0]), "."]
            advice = "Share those files out first."
            changes = lost["recent_changes"].max()
        return [Finding("Truck factor", parts, advice=[advice], weight=weigh(RISK, changes))]


def _key_people_in_words(people: pd.DataFrame) -> list[Part]:
    gone = people[~people["active"]]
    away = f" {'has' if len(gone) == 1 else 'have'} not worked on the source for a year."
    if len(gone) == len(people):
        return [
            f"The truck factor is {len(people)}, and that loss has happened: over half of the "
            "source files have no main author but ",
            *_names(people),
            f", who{away}",
        ]
    parts: list[Part] = [
        f"The truck factor is {len(people)}: without ",
        *_names(people.sort_values("active", ascending=False, kind="stable")),
        ", over half of the source files have no author who knows them well.",
    ]
    if len(gone):
        who = _names(gone) if len(people) <= _MOST_NAMES else [f"Of them, {len(gone)}"]
        parts += [" ", *who, away]
    return parts


def _names(people: pd.DataFrame) -> list[Part]:
    names = people["author"].tolist()
    if len(names) > _MOST_NAMES:
        named = names[: _MOST_NAMES - 1]
        names = [*named, f"{len(names) - len(named)} others"]
    return listed(names, before_last=" and ")


def _main_recent_authors(history: History, paths: pd.Series) -> pd.DataFrame:
    """path, changes, author, alone and share: who made most of a file's last year's changes.

    A change in which two people edited the file is neither's, since both then know of it.
    """
    files = history.files[history.files["alive"] & history.files["path"].isin(paths)]
    changes = changes_of(history)
    rows = edits(history, inherited=True)[["commit", "file"]]
    rows = rows[(is_recent(history) & ~changes.is_duplicate)[rows["commit"]]]
    rows = rows.merge(files[["file", "path"]], on="file").merge(file_credits(history), on="commit")
    rows["change"] = changes.lead[rows["commit"]]
    rows = rows.drop_duplicates(["path", "change", "author"])
    rows["alone"] = ~rows.duplicated(["path", "change"], keep=False)
    table = rows.groupby(["path", "author"], as_index=False)["alone"].sum()
    table["changes"] = rows.groupby("path")["change"].nunique().reindex(table["path"]).to_numpy()
    table["share"] = table["alone"] / table["changes"]
    table = table.sort_values(["share", "author"], ascending=[False, True], key=by_arrival(history))
    return table.drop_duplicates("path")


def _rests_on_one(theirs: pd.DataFrame, hottest: int) -> list[Finding]:
    if theirs.empty:
        return []
    first = theirs.iloc[0]
    parts: list[Part] = [
        leaving_link(first["author"], [first["author"]]),
        " made at least three quarters of the last year's changes to ",
    ]
    if len(theirs) > 1:
        parts.append(f"{len(theirs)} of the {hottest} hottest files, such as ")
    parts += [file_link(first["path"]), f" ({first['alone']:,} of {first['changes']:,} alone)."]
    advice = "Have a second person make or review its next changes."
    if pd.notna(first["second"]):
        advice += f" {first['second']} is best placed."
    weight = weigh(RISK, theirs["changes"].sum())
    return [Finding("Knowledge", parts, advice=[advice], weight=weight)]
