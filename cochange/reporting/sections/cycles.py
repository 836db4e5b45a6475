"""Cycles between modules, and imports against the layers."""

from __future__ import annotations

import posixpath
from functools import cached_property

import numpy as np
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
    Column("since", "Commit", Form("{:.10}".format, "text")),
]
_FEWEST_CROSSINGS = 3  # a cycle that hardly a change crosses costs nothing today
_MOST_CUTS = 10  # more is no task for a review, but the way in which the project is built
_LONGEST_CIRCLE = 3
_BY_DESIGN = r"\.pyx$|(?:^|/)__init__\.py$"  # a compiled twin, or a package that passes names on


class Cycles(Section[Review]):
    id = "cycles"
    title = "Cycles"
    template = _TEMPLATE
    is_apart = True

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
            f", which is declared to lie above it. {_crossed(first)} For one, ",
            *_in_words(first),
            ".",
        ]
        if len(breaches) > own:
            parts.append(f" Other layers have {counted(len(breaches) - own, 'such import')}.")
        advice = "Move what is imported down, or pass it in from above."
        weight = weigh(BREACH, first["crossings"])
        return [Finding("Layers", parts, rank=20, advice=[advice], weight=weight)]

    def _costliest_cycle(self) -> list[Finding]:
        """The first cycle that changes cross."""
        cycles = self.groups[self.groups["problem"] == "cycle"]
        breaches = self.cuts[self.cuts["problem"] == "layer"]
        told = set(zip(breaches["source"], breaches["target"], strict=True))
        for group in cycles["group"][cycles["to_cut"] <= _MOST_CUTS]:
            rows = self.imports[self.imports["group"] == group]
            cuts = rows[rows["cut"]]
            if told.issuperset(zip(cuts["source"], cuts["target"], strict=True)):
                continue
            circle = _circle(rows)
            if circle is None or circle["source"].str.contains(_BY_DESIGN).any():
                continue
            crossings = self._changes_between(rows, *circle["source_module"].head(2))
            if crossings >= _FEWEST_CROSSINGS:
                return [_cycle_finding(rows, circle, crossings)]
        return []

    def _changes_between(self, rows: pd.DataFrame, *modules: str) -> int:
        """The last year's changes, without sweeps, that edited both ends of an import of theirs."""
        year = self.subject.last_year
        own = rows[rows["source_module"].isin(modules) & rows["target_module"].isin(modules)]
        return year.count(set().union(*map(year.focused, own["source"], own["target"])))


def _cycle_finding(rows: pd.DataFrame, circle: pd.DataFrame, crossings: int) -> Finding:
    modules = [Code(module) for module in circle["source_module"]]
    parts = [
        *listed(modules, before_last=" and "),
        " import each other" + (": " if len(modules) == 2 else " in a circle: "),
        *_in_words(circle.iloc[0]),
    ]
    for _, row in circle.iloc[1:].iterrows():
        parts += ["; ", file_link(row["source"]), " imports ", file_link(row["target"])]
    parts.append(".")
    between = "them" if len(modules) == 2 else "the first two"
    parts.append(
        f" In the last year, at least {crossings:,} changes edited both ends of an import "
        f"between {between}."
    )
    # A language that compiles its files as one takes a cycle well, and has ties without imports.
    is_strict = files_are_modules(circle["source"].iloc[0])
    if (tangled := rows["source_module"].nunique()) > len(modules):
        parts.append(f" They are part of a tangle of at least {tangled} modules.")
    elif is_strict:
        parts.append(f" Cutting {counted(rows['cut'].sum(), 'import')} would end this cycle.")
    gravity = COST if is_strict else RISK
    advice = ["Decide which way the dependency should run."]
    weight = weigh(gravity, crossings)
    return Finding("Cycle", parts, rank=40, advice=advice, weight=weight)


def _circle(rows: pd.DataFrame) -> pd.DataFrame | None:
    """One of a cycle's imports to cut, and then those that lead back, as few as can be.

    The way must leave each module from the folder at which it entered. Otherwise the module may be
    a mere shelf of separate packages, none of which depends on itself.
    """
    starts, ends = (
        [
            module if path == module else posixpath.dirname(path)
            for path, module in zip(rows[end], rows[f"{end}_module"], strict=True)
        ]
        for end in ("source", "target")
    )
    ways = [[row] for row in np.flatnonzero(rows["cut"]).tolist()]
    steps: dict[str, dict[str, int]] = {}
    for row in np.flatnonzero(~rows["cut"]).tolist():
        steps.setdefault(starts[row], {}).setdefault(ends[row], row)
    for _ in range(_LONGEST_CIRCLE - 1):
        ways = [[*way, row] for way in ways for row in steps.get(ends[way[-1]], {}).values()]
        for way in ways:
            if ends[way[-1]] == starts[way[0]]:
                return rows.iloc[way]
    return None


def _crossed(row: pd.Series) -> str:
    changes = counted(row["crossings"], "change")
    return f"In the last year, {changes} edited both ends of such an import."


def _in_words(row: pd.Series) -> list[Part]:
    parts: list[Part] = [file_link(row["source"]), " imports ", file_link(row["target"])]
    if pd.notna(row["added"]):
        parts += [f" since {row['added']:%Y-%m-%d} (", Code(row["since"][:10]), ")"]
    return parts
