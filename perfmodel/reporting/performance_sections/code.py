"""The files that the time goes into and, given their repository, the people who know them."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.errors import counted
from cochange.common.pages.figures import Figure
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import (
    COUNT,
    FINE_PERCENT,
    PATH,
    PERCENT,
    TEXT,
    TWO_DECIMALS,
    Column,
    Form,
    Table,
)
from perfmodel import plot
from perfmodel.link.ranking import by_person
from perfmodel.link.tables import UNMAPPED
from perfmodel.reporting.look import DURATION, FILE, LOST, TIME, TIME_SPENT
from perfmodel.reporting.performance_subject import (
    FILES_TOLD,
    SMALLEST_SHARE_TOLD,
    LinkedCode,
    Performance,
)
from perfmodel.roofline import Roofline
from perfmodel.units import duration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = """\
<h2>{{ heading }}</h2>
<p>The files that the calls run through, from {{ map_name }}. To correct it, copy \
<a href="map.toml">map.toml</a>, edit the copy and give it with <code>--map</code>. Times add up \
to the log's total.\
{% if anonymized %} This history is anonymized, so people have pseudonyms.{% endif %}</p>
{{ show.notes(warnings, "warning") }}
{{ show.table(tables.files) }}
{% if reaches_owners %}
<h3>How well each file is known</h3>
{{ show.table(tables.known) }}
{{ show.figure(figures.ownership_roofline) }}
<h3>People</h3>
{{ show.table(tables.people) }}
<h3>Operators and functions</h3>
{{ show.table(tables.links) }}
{% endif %}
"""
_CAPTION = (
    "One point for each operator and shape, "
    "divided among the owners of the files that it runs through."
)
_ASK = Column("ask", "Ask", TEXT)
_OWNED_FILE_COLUMNS = [FILE, *TIME_SPENT, _ASK]
_PLAIN_FILE_COLUMNS = [FILE, Column("operators", "Operators", PATH), *TIME_SPENT]
_KNOWN_COLUMNS = [
    FILE,
    Column("owner", "Owner", TEXT),
    Column("owner_share", "Owner's share", PERCENT),
    Column("owner_active", "Owner active", TEXT),
    Column("active_share", "Share of active people", PERCENT),
    Column("authors", "People", COUNT),
    Column("fragmentation", "Fragmentation", TWO_DECIMALS),
    Column("hotspot_score", "Hotspot score", COUNT),
]
_PEOPLE_COLUMNS = [
    Column("ask", "Person to ask", TEXT),
    Column("seconds_lost", "Lost in code they know", DURATION),
    Column("share", "Share of all time", FINE_PERCENT),
    Column("files", "Files", PATH),
]
_LINK_COLUMNS = [
    Column("operator", "Operator", TEXT),
    FILE,
    Column("function", "Function", PATH),
    Column("line", "Line", Form(str)),
    TIME,
    LOST,
]
_FUNCTION_OWNER = Column("function_owner", "Last changed most of it", TEXT)

_NOTHING_MAPPED = (
    "None of the log's time could be tied to a source file. "
    "Give the operators' own repository, or a map."
)
_NEARLY_LEVEL = 0.95  # files with this much of the first one's time share its place


class WhoToAsk(Section[Performance]):
    id = "code"
    title = "Who to ask"
    template = _TEMPLATE

    def applies(self) -> bool:
        return self.subject.found_code is not None

    def figures(self) -> list[Figure]:
        performance = self.subject
        if not performance.reaches_owners:
            return []
        draw = partial(_draw, performance.calls, performance.code.links, performance.roofline)
        return [Figure("ownership_roofline", draw, _CAPTION)]

    def tables(self) -> list[Table]:
        links = self.subject.code.links
        files = self.subject.code.files
        if self.subject.reaches_owners:
            tables = [
                Table("files", files, _OWNED_FILE_COLUMNS),
                Table("known", files[files["owner"].notna()], _KNOWN_COLUMNS, saved=False),
                Table("links", links, _link_columns(links)),
            ]
        else:
            tables = [Table("files", files, _PLAIN_FILE_COLUMNS), Table("links", links)]
        if self.subject.history is not None:
            tables.append(Table("people", by_person(links), _PEOPLE_COLUMNS))
        return tables

    def write_files(self, folder: Path) -> None:
        self.subject.code.map.save(folder / "map.toml")

    def findings(self) -> list[Finding]:
        code = self.subject.code
        if code.mapped_files.empty:
            return [Finding("Who to ask", [_NOTHING_MAPPED], rank=30)]
        findings = [
            self._where(),
            Finding("Knowledge at risk", _owners_gone(code), rank=40),
            Finding("Unmapped", _unmapped_time(self.subject), rank=60),
        ]
        if code.map.note:
            findings.append(Finding("Caveat", [code.map.note], rank=80))
        return findings

    def values(self) -> dict[str, object]:
        operator_map = self.subject.code.map
        history = self.subject.history
        return {
            "heading": self.link_text(),
            "map_name": operator_map.name,
            "warnings": [operator_map.note] if operator_map.note else [],
            "anonymized": history is not None and history.provenance.anonymized,
            "reaches_owners": self.subject.reaches_owners,
        }

    def link_text(self) -> str:
        return "Files" if self.subject.history is None else self.title

    def _where(self) -> Finding:
        """The file with the most time, or those that tie for it, and who knows them."""
        code = self.subject.code
        seconds = code.ranked_files[code.measure.column]
        leading = code.ranked_files[seconds >= _NEARLY_LEVEL * seconds.iloc[0]]
        parts = _leading_files_in_words(code, leading)
        if self.subject.history is None:
            return Finding("Where", parts, rank=30)
        parts.append(_people_to_ask(leading.head(FILES_TOLD)))
        return Finding("Who to ask", parts, rank=30)


def _draw(calls: pd.DataFrame, links: pd.DataFrame, roofline: Roofline) -> Axes:
    return plot.ownership_roofline(calls, links, roofline)


def _link_columns(links: pd.DataFrame) -> list[Column]:
    if links["function_owner"].notna().any():
        return [*_LINK_COLUMNS, _FUNCTION_OWNER, _ASK]
    return [*_LINK_COLUMNS, _ASK]


def _first_paths(files: pd.DataFrame) -> list[Part]:
    """The end of a sentence that lists files."""
    paths = [Code(path) for path in files["path"].head(FILES_TOLD)]
    return [*listed(paths), ", …" if len(files) > FILES_TOLD else "."]


def _leading_files_in_words(code: LinkedCode, leading: pd.DataFrame) -> list[Part]:
    words = code.measure.words
    spent = duration(leading[code.measure.column].sum())
    if len(leading) > 1:
        lead = f"{spent} of the {words} runs through {len(leading):,} files: "
        return [lead, *_first_paths(leading)]
    parts: list[Part] = [f"The most {words}, {spent}, is in ", Code(leading["path"].item())]
    functions = leading["functions"].item()
    if functions:
        parts += [" (", Code(functions), ")"]
    return [*parts, "."]


def _people_to_ask(files: pd.DataFrame) -> str:
    names = files["ask"].dropna().unique()
    separator = "; " if any("," in name for name in names) else ", "
    people = separator.join(names)
    return f" Ask {people}." if people else " No active person knows that code."


def _owners_gone(code: LinkedCode) -> list[Part]:
    column = code.measure.column
    deserted = code.ranked_files[~code.ranked_files["owner_active"].fillna(True)]
    seconds = deserted[column].sum()
    if seconds <= 0:
        return []
    share = seconds / code.files[column].sum()
    if share < SMALLEST_SHARE_TOLD:
        return []
    lead = f"{share:.0%} of the {code.measure.words} is in {counted(len(deserted), 'file')}"
    return [f"{lead} whose top author is no longer active: ", *_first_paths(deserted)]


def _unmapped_time(performance: Performance) -> list[Part]:
    files = performance.code.files
    unmapped = files[files["path"] == UNMAPPED]
    if unmapped.empty or performance.seconds <= 0:
        return []
    spent = duration(unmapped["seconds"].item())
    return [f"{spent} ({unmapped['share'].item():.1%}) is tied to no file."]
