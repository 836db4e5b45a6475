"""Who knows the hotspots, and what would be lost if they left."""

from __future__ import annotations

from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

import pandas as pd

from cochange import plot
from cochange.analysis.incidence import edits
from cochange.analysis.people.knowledge import knowledge, people_called, truck_factor, what_if
from cochange.analysis.people.owners import file_credits
from cochange.analysis.recency import is_recent
from cochange.common.pages.figures import Figure
from cochange.common.pages.findings import Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PERCENT, TEXT, TWO_DECIMALS, Column, Table
from cochange.history import History, by_arrival
from cochange.plot.explorer_data import people_to_ask
from cochange.reporting.columns import ASK, COMMITS, FILE, OWNER, file_link
from cochange.reporting.subject import Review

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>Ownership</h2>
{{ show.figure(figures.ownership) }}
<h3>Who made the last year's commits to the hottest code</h3>
{{ show.table(tables.recent_owners) }}
<h3>Truck factor: {{ tables.truck_factor.length }}</h3>
{{ show.table(tables.truck_factor) }}
<h3>How the knowledge of the hotspots is spread</h3>
{{ show.table(tables.spread) }}
<h3>Files whose authors have all gone</h3>
{{ show.table(tables.orphaned) }}
{% if "what_if" in tables %}
<h3>If {{ leaving }} left</h3>
{{ show.table(tables.what_if) }}
{% endif %}
"""
_CAPTION = (
    "Who made the commits of the top hotspots. Active means a commit in the history's last year."
)
_TRUCK_FACTOR_COLUMNS = [
    Column("author", "Person", TEXT),
    Column("files", "Files they author", COUNT),
    Column("files_left", "Files with an author left, without them and those above", PERCENT),
    Column("active", "Active", TEXT),
]
_RECENT_COLUMNS = [
    FILE,
    Column("recent_commits", "Commits", COUNT),
    Column("author", "Main author", TEXT),
    Column("share", "Their share", PERCENT),
    Column("second", "Next best to ask", TEXT),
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
_ORPHANED_COLUMNS = [FILE, COMMITS, Column("owner", "Largest contributor", TEXT), ASK]
_WHAT_IF_COLUMNS = [
    FILE,
    COMMITS,
    Column("lost_share", "Share lost", PERCENT),
    Column("remaining_share", "Share left among active people", PERCENT),
    ASK,
]

_FILES_DRAWN = 15
_TOP_HOTSPOTS = 20
_MOST_NAMES = 4  # in a longer list, the last of these places says how many others there are
_FEWEST_COMMITS_TO_STAND_IN = 2
_FEWEST_RECENT_COMMITS = 4  # a share of fewer says little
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
    def leaving(self) -> tuple[str, ...]:
        """The people whose leaving is played through."""
        active = self.key_people["author"][self.key_people["active"]]
        history = self.subject.history
        named = [sorted(people_called(history, name)) for name in self.subject.options.without]
        return tuple(dict.fromkeys(chain(*named))) or tuple(active.head(1))

    @cached_property
    def recent_owners(self) -> pd.DataFrame:
        """For the hottest code, who made most of the last year's commits, and who comes next."""
        review = self.subject
        hottest = review.hot_code.head(_TOP_HOTSPOTS)[["path", "recent_commits"]].drop_duplicates(
            "path"
        )
        table = hottest.merge(_main_recent_authors(review.history, hottest["path"]), on="path")
        others = review.experts[review.experts["commits"] >= _FEWEST_COMMITS_TO_STAND_IN]
        others = others[others["author"] != others["path"].map(table.set_index("path")["author"])]
        return table.assign(second=table["path"].map(people_to_ask(others)))

    def figures(self) -> list[Figure]:
        draw = partial(_draw, self.subject.owners, self.spread["path"].head(_FILES_DRAWN))
        return [Figure("ownership", draw, _CAPTION)]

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
            exposed = what_if(self.subject.history, self.leaving)
            experts = self.subject.experts
            exposed["ask"] = exposed["path"].map(
                people_to_ask(experts[~experts["author"].isin(self.leaving)])
            )
            tables.append(Table("what_if", exposed, _WHAT_IF_COLUMNS))
        return tables

    def findings(self) -> list[Finding]:
        return [*_rests_on_one(self.recent_owners), *_truck_factor(self.key_people)]

    def values(self) -> dict[str, object]:
        return {"leaving": " and ".join(self.leaving)}


def _draw(owners: pd.DataFrame, paths: pd.Series) -> Axes:
    return plot.ownership(owners, paths)


def _names(people: pd.DataFrame) -> list[Part]:
    names = people["author"].tolist()
    if len(names) > _MOST_NAMES:
        named = names[: _MOST_NAMES - 1]
        names = [*named, f"{len(names) - len(named)} others"]
    return listed(names, before_last=" and ")


def _main_recent_authors(history: History, paths: pd.Series) -> pd.DataFrame:
    """path, author and share: who made most of each file's commits in the last year."""
    files = history.files[history.files["alive"] & history.files["path"].isin(paths)]
    rows = edits(history, inherited=True)[["commit", "file"]]
    rows = rows[is_recent(history)[rows["commit"]]].merge(files[["file", "path"]], on="file")
    commits = rows.groupby("path").size()
    credited = rows.merge(file_credits(history), on="commit")
    table = credited.groupby(["path", "author"], as_index=False)["share"].sum()
    table["share"] /= commits.reindex(table["path"]).to_numpy()
    table = table.sort_values(["share", "author"], ascending=[False, True], key=by_arrival(history))
    return table.drop_duplicates("path")


def _rests_on_one(hottest: pd.DataFrame) -> list[Finding]:
    """The person who works nearly alone on the most of the hottest files."""
    is_busy = hottest["recent_commits"] >= _FEWEST_RECENT_COMMITS
    alone = hottest[is_busy & (hottest["share"] >= _THREE_QUARTERS)]
    if alone.empty:
        return []
    person = alone["author"].mode().iloc[0]
    theirs = alone[alone["author"] == person]
    first = theirs.iloc[0]
    parts: list[Part] = [f"{person} made at least three quarters of the last year's commits to "]
    if len(theirs) > 1:
        parts.append(f"{len(theirs)} of the {len(hottest)} hottest files, such as ")
    parts += [file_link(first["path"]), "."]
    advice = "Have a second person make or review its next changes."
    if pd.notna(first["second"]):
        advice += f" {first['second']} is best placed."
    return [Finding("Knowledge", parts, rank=50, advice=[advice])]


def _truck_factor(key_people: pd.DataFrame) -> list[Finding]:
    if key_people.empty:
        return []
    parts: list[Part] = [
        f"The truck factor is {len(key_people)}: without ",
        *_names(key_people),
        ", over half of the source files have no author who knows them well.",
    ]
    advice = "See under Ownership which files would be exposed, and share those out first."
    inactive = key_people[~key_people["active"]]
    if len(inactive):
        verb = "has" if len(inactive) == 1 else "have"
        parts += [" ", *_names(inactive), f" {verb} made no commit for a year, chores aside."]
        advice = "See under Ownership which files have lost all their authors, and find them one."
    return [Finding("Truck factor", parts, rank=55, advice=[advice])]
