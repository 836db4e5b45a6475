"""The page of a profile: what takes the time, a flame graph, and tables down to the line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from cochange import History
from cochange.common.pages.draft import Draft
from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.pages.page import Page
from cochange.common.pages.provenance import history_provenance
from cochange.common.pages.report import Report
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, FINE_PERCENT, PATH, TEXT, Column, Form, Table
from perfmodel.link.profiled.change import AUTHORS_LEFT, HOT_AND_CHANGING
from perfmodel.link.profiled.flames import import_share
from perfmodel.link.profiled.places import UNPLACED, with_short_paths
from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.profiles.frames import UNKNOWN
from perfmodel.profiles.profile import Profile
from perfmodel.units import duration, percent
from perfmodel.views.flame import ANCHOR, flame_data, flame_html

_NOTABLE_IMPORTS = 0.1
_STYLE = "td.text, th { white-space: nowrap; }\n"

_FILE = Column("path", "File", PATH._replace(link=ANCHOR, unlinked=UNPLACED))
_FUNCTION = Column("function", "Function", PATH._replace(link=ANCHOR))
_LINE = Column("line", "Line", Form(str))
_COSTS = [
    Column("share", "Self", FINE_PERCENT, "the share that is spent in this code itself."),
    Column("self_seconds", "Self time", Form(duration)),
    Column("total_share", "Total", FINE_PERCENT, "with all that it calls."),
]
_OWNER = Column("owner", "Written by", TEXT)
_ASK = Column("ask", "Ask", TEXT)
_ORIGIN = Column("origin", "Library", PATH)


@dataclass
class Profiled:
    """What the sections share."""

    linked: LinkedProfile
    history: History | None

    @cached_property
    def functions(self) -> pd.DataFrame:
        return self.linked.rows("function")

    @cached_property
    def files(self) -> pd.DataFrame:
        return self.linked.rows("file")


def report_profile(
    profile: Profile, draft: Draft, *, history: History | None, top: int, charge_callers: bool
) -> Report:
    """What `perfmodel.report` writes when it is given a profile."""
    if history is None:
        profile = with_short_paths(profile)
    subject = Profiled(LinkedProfile(profile, history, charge_callers=charge_callers), history)
    formats = list(dict.fromkeys(recording.format for recording in profile.recordings))
    title = "Profile" if history is None else f"Profile of {history.name}"
    page = Page(title=title, subtitle=" · ".join([profile.size, *formats]), top=top, style=_STYLE)
    provenance = {
        "profile": {"size": profile.size, "formats": formats},
        "history": None if history is None else history_provenance(history),
        "options": {"top": top, "charge_callers": charge_callers},
    }
    sections = [Findings, Flame, Functions, Lines, Files, People]
    return draft.write(sections, subject, page, history=history, provenance=provenance)


def _table(name: str, rows: pd.DataFrame, *columns: Column) -> list[Table]:
    """A table without the columns that this profile leaves empty."""
    filled = [column for column in columns if rows[column.name].replace("", None).notna().any()]
    return [Table(name, rows, filled)]


def _hottest(topic: str, row: Any, what: list[Part], *, rank: int) -> Finding:
    advice = [f"Ask {row.ask}."] if pd.notna(row.ask) else []
    cost = f" takes {percent(row.share)} itself"
    if percent(row.total_share) != percent(row.share):
        cost += f", and {percent(row.total_share)} with what it calls"
    return Finding(topic, [*what, f"{cost}."], rank=rank, advice=advice)


class Findings(Section[Profiled]):
    id = "findings"
    title = "Findings"
    template = "<h2>Findings</h2>\n{{ show.findings(findings) }}\n{{ show.notes_of_run() }}\n"


class Flame(Section[Profiled]):
    id = "flame"
    title = "Flame graph"
    template = "<h2>Flame graph</h2>\n{{ flame }}\n"

    def findings(self) -> Iterator[Finding]:
        share = import_share(self.subject.linked.profile)
        if share >= _NOTABLE_IMPORTS:
            yield Finding("Imports", [f"Importing Python modules takes {percent(share)}."], rank=4)

    def values(self) -> Mapping[str, object]:
        return {"flame": flame_html(flame_data(self.subject.linked))}


class Functions(Section[Profiled]):
    id = "functions"
    title = "Functions"
    template = "<h2>Functions</h2>\n{{ show.table(tables.functions) }}\n"

    def tables(self) -> list[Table]:
        columns = [_FUNCTION, _FILE, _LINE, *_COSTS, _OWNER, _ASK, _ORIGIN]
        return _table("functions", self.subject.functions, *columns)

    def findings(self) -> Iterator[Finding]:
        functions = self.subject.functions
        first = next(functions.itertuples())
        yield _hottest("Hottest function", first, _named(first), rank=0)
        ours = functions[~functions["path"].isin(UNPLACED) & (functions["share"] > 0)]
        if self.subject.history is not None and first.path in UNPLACED and len(ours):
            row = next(ours.itertuples())
            yield _hottest("In the repository", row, _named(row), rank=1)


def _named(row: Any) -> list[Part]:
    file = row.origin if row.path in UNPLACED else row.path
    name = "Code without a symbol" if row.function == UNKNOWN else Code(row.function, ANCHOR)
    return [name, " in ", Code(file)] if file else [name]


class Lines(Section[Profiled]):
    id = "lines"
    title = "Lines"
    template = "<h2>Lines</h2>\n{{ show.table(tables.lines) }}\n"

    def applies(self) -> bool:
        return bool(self.subject.linked.frames["line"].notna().any())

    def tables(self) -> list[Table]:
        columns = [_FILE, _LINE, _FUNCTION, *_COSTS, _OWNER, _ASK, _ORIGIN]
        return _table("lines", self.subject.linked.rows("line"), *columns)


class Files(Section[Profiled]):
    id = "files"
    title = "Files"
    template = "<h2>Files</h2>\n{{ show.table(tables.files) }}\n"

    def tables(self) -> list[Table]:
        past = [Column("commits", "Commits", COUNT), Column("risk", "Risk", TEXT)]
        return _table("files", self.subject.files, _FILE, *_COSTS, _OWNER, _ASK, *past)

    def findings(self) -> Iterator[Finding]:
        risks = {
            HOT_AND_CHANGING: ("Hot and changing", ", a hotspot in history,"),
            AUTHORS_LEFT: ("Authors left", ", whose hot code's authors have all left,"),
        }
        files = self.subject.files
        for mark, (topic, aside) in risks.items():
            for row in files[files["risk"].str.contains(mark)].head(1).itertuples():
                yield _hottest(topic, row, [Code(row.path, ANCHOR), aside], rank=2)


class People(Section[Profiled]):
    id = "people"
    title = "People"
    template = """\
<h2>People</h2>
<p>Who wrote the code that ran. This says nothing about the quality of anyone's work.</p>
{{ show.table(tables.people) }}
"""

    def applies(self) -> bool:
        return bool(self.subject.functions["owner"].notna().any())

    def tables(self) -> list[Table]:
        active, files = Column("owner_active", "Active", TEXT), Column("path", "Files", PATH)
        return _table("people", self.subject.linked.rows("person"), _OWNER, *_COSTS, active, files)
