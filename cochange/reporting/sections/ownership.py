"""Who knows the hotspots, and what would be lost if they left."""

from __future__ import annotations

from functools import cached_property, partial

import pandas as pd

from cochange.analysis.people.experts import people_to_ask
from cochange.common.pages.components import embedded
from cochange.common.pages.figures import Sketch
from cochange.common.pages.findings import Finding
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PERCENT, TEXT, TWO_DECIMALS, Column, Table
from cochange.plot.people import FILES_DRAWN, draw_ownership
from cochange.reporting.columns import (
    ASK,
    FILE,
    OWNER,
    PEOPLES_COMMITS,
    PERSON,
)
from cochange.reporting.key_people import KeyPeople
from cochange.reporting.people_findings import findings_on_people
from cochange.reporting.subject import Review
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


class Ownership(Section[Review]):
    id = "ownership"
    title = "Ownership"
    template = _TEMPLATE

    @cached_property
    def people(self) -> KeyPeople:
        return KeyPeople(self.subject)

    @cached_property
    def spread(self) -> pd.DataFrame:
        """The knowledge of the hotspots, the hottest first."""
        known = self.people.knowledge
        rows = pd.Index(known["path"]).get_indexer_for(self.subject.hotspot_paths.unique())
        return known.take(rows[rows >= 0])

    def figures(self) -> list[Sketch]:
        paths = self.spread["path"].head(FILES_DRAWN).tolist()
        draw = partial(draw_ownership, owners=self.subject.owners, paths=paths)
        return [Sketch("ownership", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        orphaned = self.subject.with_people_to_ask(self.spread[self.spread["orphaned"]])
        tables = [
            Table("owners", self.subject.owners),
            Table("knowledge", self.people.knowledge),
            Table("recent_owners", self.people.recent_owners, _RECENT_COLUMNS),
            Table("truck_factor", self.people.truck_factor, _TRUCK_FACTOR_COLUMNS),
            Table("spread", self.spread, _SPREAD_COLUMNS, saved=False, link_to="knowledge"),
            Table("orphaned", orphaned, _ORPHANED_COLUMNS, saved=False),
        ]
        if self.people.leaving:
            experts = self.subject.experts
            ask = people_to_ask(experts[~experts["author"].isin(self.people.leaving)])
            exposed = self.people.exposed
            tables.append(Table("what_if", exposed.assign(ask=exposed["path"].map(ask))))
        return tables

    def findings(self) -> list[Finding]:
        return findings_on_people(self.people)

    def values(self) -> dict[str, object]:
        review = self.subject
        data = leaving_data(review.history, first=self.people.leaving, code=review.code_paths)
        return {"leaving": embedded("cochange.views.leaving", data, id="leaving", fields=FIELDS)}
