"""The files that the time goes into and, given their repository, the people who know them."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import pandas as pd

from cochange.common.pages.figures import Sketch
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
from cochange.common.wording import counted
from perfmodel.link.ranking import by_person
from perfmodel.link.tables import RECURRING, UNMAPPED
from perfmodel.plot.drawings.ownership import draw_ownership
from perfmodel.reporting.look import (
    ASK,
    DURATION,
    EFFICIENCY,
    FILE,
    SHARE,
    TIME,
    file_column,
    file_part,
    split_columns,
)
from perfmodel.reporting.performance_subject import (
    FILES_TOLD,
    SMALLEST_SHARE_TOLD,
    LinkedCode,
    Performance,
)
from perfmodel.units import duration

_TEMPLATE = """\
<h2>{{ heading }}</h2>
<p>The files that the calls run through, from {{ map_name }}. To correct it, copy \
<a href="map.toml">map.toml</a>, edit the copy and give it with <code>{{ option("map") }}</code>. \
Times add up to the log's total.\
{% if anonymized %} This history is anonymized, so people have pseudonyms.{% endif %}</p>
{{ show.notes(warnings, "warning") }}
{{ show.table(tables.files) }}
{% if reaches_owners %}
<h3>How well each file is known</h3>
{{ show.table(tables.known) }}
<h3>People</h3>
{{ show.table(tables.people) }}
{{ show.figure(figures.ownership_roofline) }}
<h3>Operators and functions</h3>
{{ show.table(tables.links) }}
{% endif %}
"""
_CAPTION = (
    "One point for each operator and shape, "
    "divided among the people to ask about the code that it runs through."
)
_LOST = Column(RECURRING, "Lost", DURATION, "In the calls that recur. A dash means unknown.")
_TIME_SPENT = [TIME, SHARE, _LOST, EFFICIENCY]
_FILE_IN_REVIEW = file_column(has_review=True)
_OWNED_FILE_COLUMNS = [_FILE_IN_REVIEW, *_TIME_SPENT, ASK]
_PLAIN_FILE_COLUMNS = [FILE, Column("operators", "Operators", PATH), *_TIME_SPENT]
_KNOWN_COLUMNS = [
    _FILE_IN_REVIEW,
    Column("owner", "Owner", TEXT),
    Column("owner_share", "Owner's share", PERCENT),
    Column("owner_active", "Owner active", TEXT),
    Column("active_share", "Share of active people", PERCENT),
    Column("authors", "People", COUNT),
    Column("fragmentation", "Fragmentation", TWO_DECIMALS),
    Column("commits", "All commits", COUNT),
    Column("hotspot_score", "Hotspot score", COUNT, "All commits × lines."),
]
_PEOPLE_COLUMNS = [
    Column("ask", "Person to ask", TEXT),
    Column(RECURRING, "Lost in code they know", DURATION),
    TIME,
    Column("share", "Share of all time", FINE_PERCENT),
    Column("files", "Files", PATH),
]
_LINK_COLUMNS = [
    Column("operator", "Operator", TEXT),
    _FILE_IN_REVIEW,
    Column("function", "Function", PATH),
    Column("line", "Line", Form(str)),
    TIME,
    _LOST,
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

    def figures(self) -> list[Sketch]:
        performance = self.subject
        if not performance.reaches_owners:
            return []
        links = performance.code.links
        draw = partial(draw_ownership, performance.explained, links, performance.roofline, by="ask")
        return [Sketch("ownership_roofline", draw, _CAPTION, is_narrow=True)]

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
        has_history = self.subject.history is not None
        parts = _leading_files_in_words(code, leading, has_history=has_history)
        links = code.links[code.links["path"].isin(leading["path"])]
        if "split" in links and (links["split"] == "guess").any():
            parts.append(" How a call's time divides among its files is a guess.")
        return Finding("Who to ask" if has_history else "Where", parts, rank=30)


def _link_columns(links: pd.DataFrame) -> list[Column]:
    columns = [*_LINK_COLUMNS, *split_columns(links)]
    if links["function_owner"].notna().any():
        columns.append(_FUNCTION_OWNER)
    return [*columns, ASK]


def _first_paths(files: pd.DataFrame) -> list[Part]:
    """The end of a sentence that lists files."""
    paths = [file_part(path, has_review=True) for path in files["path"].head(FILES_TOLD)]
    return [*listed(paths), ", …" if len(files) > FILES_TOLD else "."]


def _leading_files_in_words(
    code: LinkedCode, leading: pd.DataFrame, *, has_history: bool
) -> list[Part]:
    """Each file stands beside its own person, where there is a history to name one."""
    words = code.measure.words
    spent = duration(leading[code.measure.column].sum())
    if len(leading) == 1:
        file = leading.iloc[0]
        path = file_part(file["path"], has_review=has_history)
        parts: list[Part] = [f"The most {words}, {spent}, is in ", path]
        if file["functions"]:
            parts += [" (", Code(file["functions"]), ")"]
        if not has_history:
            return [*parts, "."]
        nobody = "No active person knows that code"
        return [*parts, f". {nobody}." if pd.isna(file["ask"]) else f". Ask {file['ask']}."]
    parts = [f"{spent} of the {words} runs through {len(leading):,} files: "]
    for file in leading.head(FILES_TOLD).itertuples():
        parts.append(file_part(file.path, has_review=has_history))
        if has_history:
            parts.append(" (nobody active)" if pd.isna(file.ask) else f" (ask {file.ask})")
        parts.append(", ")
    parts[-1] = ", …" if len(leading) > FILES_TOLD else "."
    return parts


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
