"""Who knows the hotspots, and what would be lost if they left."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from cochange import plot
from cochange.analysis.people.knowledge import knowledge, truck_factor, what_if
from cochange.common.pages.figures import Figure
from cochange.common.pages.findings import Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PERCENT, TEXT, TWO_DECIMALS, Column, Table
from cochange.reporting.columns import COMMITS, FILE, OWNER, file_link
from cochange.reporting.subject import Review

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>Ownership</h2>
{{ show.figure(figures.ownership) }}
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
_ORPHANED_COLUMNS = [FILE, COMMITS, Column("owner", "Largest contributor", TEXT)]
_WHAT_IF_COLUMNS = [
    FILE,
    COMMITS,
    Column("lost_share", "Share lost", PERCENT),
    Column("remaining_share", "Share left among active people", PERCENT),
    Column("successor", "Next best to ask", TEXT),
]

_ADVICE = "Have a second person make or review the next changes to the hotspots."
_FILES_DRAWN = 15
_TOP_HOTSPOTS = 20
_MOST_NAMES = 4  # in a longer list, the last of these places says how many others there are
_LOW_ACTIVE_SHARE = 0.25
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
        return self.subject.options.without or tuple(active.head(1))

    def figures(self) -> list[Figure]:
        draw = partial(_draw, self.subject.owners, self.spread["path"].head(_FILES_DRAWN))
        return [Figure("ownership", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        orphaned = self.spread[self.spread["orphaned"]]
        tables = [
            Table("owners", self.subject.owners),
            Table("knowledge", self.knowledge),
            Table("truck_factor", self.key_people, _TRUCK_FACTOR_COLUMNS),
            Table("spread", self.spread, _SPREAD_COLUMNS, saved=False, link_to="knowledge"),
            Table("orphaned", orphaned, _ORPHANED_COLUMNS, saved=False),
        ]
        if self.leaving:
            exposed = what_if(self.subject.history, self.leaving)
            tables.append(Table("what_if", exposed, _WHAT_IF_COLUMNS))
        return tables

    def findings(self) -> list[Finding]:
        if self.key_people.empty:
            return []
        hottest = self.subject.about_code(self.spread).head(_TOP_HOTSPOTS)
        parts = _truck_factor_in_words(self.key_people) + _risk_in_words(hottest)
        return [Finding("Knowledge", parts, rank=50, advice=[_ADVICE])]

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


def _truck_factor_in_words(key_people: pd.DataFrame) -> list[Part]:
    parts: list[Part] = [
        f"The truck factor is {len(key_people)}: without ",
        *_names(key_people),
        ", over half of the files have no author.",
    ]
    inactive = key_people[~key_people["active"]]
    if len(inactive):
        verb = "has" if len(inactive) == 1 else "have"
        parts += [" ", *_names(inactive), f" {verb} changed no code for a year."]
    return parts


def _risk_in_words(hottest: pd.DataFrame) -> list[Part]:
    """A hotspot whose authors have mostly left; or else, how many rest on one person."""
    deserted = hottest[hottest["active_share"] < _LOW_ACTIVE_SHARE]
    if len(deserted):
        first = deserted.iloc[0]
        return [
            " People who are still active made only ",
            f"{first['active_share']:.0%} of the commits to the hotspot ",
            file_link(first["path"]),
            ".",
        ]
    held_by_one = hottest[hottest["owner_share"] >= _THREE_QUARTERS]
    if len(held_by_one) and len(hottest) > 1:
        return [
            f" In {len(held_by_one)} of the top {len(hottest)} hotspots, "
            "one person made at least three quarters of the commits."
        ]
    return []
