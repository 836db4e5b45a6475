"""Cycles between modules, and imports against the layers."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from cochange.analysis.structure.problems import can_judge, groups, rules_of, structure
from cochange.analysis.structure.rules import files_are_modules
from cochange.analysis.unread import none_found, unread_code
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, DATE, PATH, TEXT, Column, Form, Table
from cochange.common.wording import counted
from cochange.reporting.columns import FILE_PATH, file_link
from cochange.reporting.subject import Review
from cochange.reporting.weights import BREACH, COST, RISK, weigh

_TEMPLATE = """\
<h2>Cycles and layers</h2>
<p>Modules that import each other in a circle{% if has_layers %}, and imports against the layers \
of <code>cochange.toml</code>{% endif %}. Tests are not judged, and imports inside functions or \
for types alone make no cycle.{% if not has_layers %} To have layers checked too, list them under \
<code>layers</code> in <code>cochange.toml</code>.{% endif %}\
{% if unread %} Not checked, since we do not read them: {{ unread }}.{% endif %}</p>
{{ show.table(tables.import_problems) }}
{% if tables.imports_to_cut.length %}
<h3>The fewest imports to cut</h3>
{{ show.table(tables.imports_to_cut) }}
{% endif %}
"""
_GROUP = Column("group", "No.", COUNT)
_GROUP_COLUMNS = [
    _GROUP,
    Column("problem", "Problem", TEXT),
    Column("between", "Between", PATH),
    Column("imports", "Imports", COUNT),
    Column("to_cut", "To cut", COUNT),
    Column(
        "crossings",
        "Changes across",
        COUNT,
        "the changes of the last year that edited both ends of one of its imports.",
    ),
]
_CUT_COLUMNS = [
    _GROUP,
    Column("source", "File", FILE_PATH),
    Column("line", "Line", COUNT),
    Column("target", "Imports", FILE_PATH),
    Column("recent_shared", "Shared commits last year", COUNT),
    Column("added", "Since", DATE),
    Column("since", "Commit", Form(lambda name: name[:10], "text")),
]
_FEWEST_CROSSINGS = 3  # a cycle that hardly a change crosses costs nothing today
_MOST_CUTS = 10  # more is no task for a review, but the way in which the project is built
_MOST_NAMED = 3


class Cycles(Section[Review]):
    id = "cycles"
    title = "Cycles"
    template = _TEMPLATE

    def applies(self) -> bool:
        return can_judge(self.subject.history)

    @cached_property
    def imports(self) -> pd.DataFrame:
        history, options = self.subject.history, self.subject.options
        return structure(history, components=options.components, max_files=options.max_files)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return groups(self.imports)

    @cached_property
    def cuts(self) -> pd.DataFrame:
        return self.imports[self.imports["cut"]]

    def tables(self) -> list[Table]:
        return [
            Table("structure", self.imports),
            Table(
                "import_problems",
                self.groups,
                _GROUP_COLUMNS,
                if_empty=none_found(self.subject.history),
                saved=False,
                link_to="structure",
            ),
            Table("imports_to_cut", self.cuts, _CUT_COLUMNS, saved=False, link_to="structure"),
        ]

    def findings(self) -> list[Finding]:
        return [*self._worst_breach(), *self._costliest_cycle()]

    def values(self) -> dict[str, object]:
        history = self.subject.history
        return {"has_layers": rules_of(history).layered_settings, "unread": unread_code(history)}

    def _worst_breach(self) -> list[Finding]:
        breaches = self.cuts[self.cuts["problem"] == "layer"]
        if breaches.empty:
            return []
        first = breaches.iloc[0]
        own = int((breaches["group"] == first["group"]).sum())
        parts: list[Part] = [
            Code(first["source_module"]),
            f" has {counted(own, 'import')} from ",
            Code(first["target_module"]),
            f", which is declared to lie above it. {_crossed(first)} ",
            *_in_words(first),
        ]
        if len(breaches) > own:
            parts.append(f" Other layers have {counted(len(breaches) - own, 'such import')}.")
        advice = "Move what is imported down, or pass it in from above."
        weight = weigh(BREACH, first["crossings"])
        return [Finding("Layers", parts, rank=20, advice=[advice], weight=weight)]

    def _costliest_cycle(self) -> list[Finding]:
        cycles = self.groups[self.groups["problem"] == "cycle"]
        cycles = cycles[
            (cycles["crossings"] >= _FEWEST_CROSSINGS) & (cycles["to_cut"] <= _MOST_CUTS)
        ]
        breaches = self.cuts[self.cuts["problem"] == "layer"]
        told = set(zip(breaches["source"], breaches["target"], strict=True))
        for cycle in cycles.itertuples():
            rows = self.imports[self.imports["group"] == cycle.group]
            cuts = rows[rows["cut"]]
            if told.issuperset(zip(cuts["source"], cuts["target"], strict=True)):
                continue
            if _shared_where_cut(rows) < _FEWEST_CROSSINGS:
                continue
            modules = rows["source_module"].value_counts().index
            named: list[Part] = [Code(module) for module in modules[:_MOST_NAMED]]
            if len(modules) > len(named):
                named.append(counted(len(modules) - len(named), "other module"))
            parts = [
                *listed(named, before_last=" and "),
                " import each other" + (". " if len(modules) == 2 else " in a circle. "),
                f"{_crossed(rows.iloc[0])} Cutting {cycle.to_cut:,} of its ",
                f"{cycle.imports:,} imports would end the cycle. ",
                *_in_words(cuts.iloc[0]),
            ]
            advice = "Move what both sides need into a module of its own."
            # A language that compiles its files as one takes a cycle well, so it may be by design.
            gravity = COST if files_are_modules(cuts["source"].iloc[0]) else RISK
            weight = weigh(gravity, cycle.crossings)
            return [Finding("Cycle", parts, rank=40, advice=[advice], weight=weight)]
        return []


def _shared_where_cut(rows: pd.DataFrame) -> int:
    """A cycle's recent shared commits between the modules that its cuts would part.

    Its other imports stay, so the changes across them are no cost of the cycle.
    """
    ends = rows[["source_module", "target_module"]].apply(frozenset, axis=1)
    return int(rows["recent_shared"][ends.isin(set(ends[rows["cut"]]))].sum())


def _crossed(row: pd.Series) -> str:
    changes = counted(row["crossings"], "change")
    return f"In the last year, {changes} edited both ends of such an import."


def _in_words(row: pd.Series) -> list[Part]:
    parts: list[Part] = ["Start with ", file_link(row["source"]), ", which imports "]
    parts.append(file_link(row["target"]))
    if pd.notna(row["added"]):
        parts += [f" since {row['added']:%Y-%m-%d} (", Code(row["since"][:10]), ")"]
    return [*parts, "."]
