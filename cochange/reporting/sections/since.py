"""Since the last review: what is new, what is resolved, and what got better or worse."""

from __future__ import annotations

import math
from functools import cached_property

import pandas as pd

from cochange.analysis.progress import Measure
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, TEXT, Column, Form, Table
from cochange.common.wording import counted
from cochange.reporting.columns import FILE_PATH, file_link, pair_link
from cochange.reporting.comparison import EXPOSED, PAIR, PROBLEMS, Comparison, Event
from cochange.reporting.subject import Review

_TEMPLATE = """\
<h2>Since {{ compare }}</h2>
{{ show.findings(findings | selectattr("section", "eq", section_id)) }}
<h3>Better or worse</h3>
<p>{{ periods }} Only source code counts, and no chores.</p>
{{ show.table(tables.shown_measures) }}
{% if tables.new_and_resolved.length %}
<h3>New and resolved</h3>
{{ show.table(tables.new_and_resolved) }}
{% endif %}
{% if tables.earlier_hotspots.length %}
<h3>What became of the hottest code of that time</h3>
{{ show.table(tables.earlier_hotspots) }}
{% endif %}
"""
_MEASURE_COLUMNS = [
    Column("measure", "Measure", TEXT),
    Column("verdict", "Verdict", TEXT),
    Column("before", "Before", Form(str)),
    Column("after", "After", Form(str)),
    Column(
        "interval",
        "Difference",
        Form(str),
        "for a share, its 95% interval in points. A count is exact, and much the same within 5%.",
    ),
    Column("basis", "Counted", TEXT),
]
_EVENT_COLUMNS = [
    Column("state", "State", TEXT),
    Column("problem", "What", TEXT),
    Column("path", "File", FILE_PATH),
    Column("other", "Other file", FILE_PATH),
    Column("detail", "Detail", TEXT),
]
_HOTSPOT_COLUMNS = [
    Column("path_then", "File then", PATH),
    Column("path", "Today", FILE_PATH),
    Column("complexity_then", "Complexity then", COUNT),
    Column("complexity", "Today", COUNT),
    Column("lines_then", "Lines then", COUNT),
    Column("lines", "Today", COUNT),
]
_OPENING = math.inf  # the reader has asked for this, so it comes before all other findings


class Since(Section[Review]):
    id = "since"
    title = "Since the last review"
    template = _TEMPLATE

    def applies(self) -> bool:
        return bool(self.subject.options.compare)

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.subject)

    def tables(self) -> list[Table]:
        measures = pd.DataFrame(self.comparison.measures)
        spelled = pd.DataFrame(map(_spelled, self.comparison.measures))
        shown = measures.assign(before=spelled[0], after=spelled[1], interval=spelled[2])
        events = pd.DataFrame(self.comparison.events, columns=Event._fields, dtype="str")
        return [
            Table("progress", measures),
            Table("shown_measures", shown, _MEASURE_COLUMNS, saved=False, link_to="progress"),
            Table("new_and_resolved", events, _EVENT_COLUMNS),
            Table("earlier_hotspots", self.comparison.hotspots, _HOTSPOT_COLUMNS),
        ]

    def findings(self) -> list[Finding]:
        at = self.subject.options.compare
        events, measures = self.comparison.events, self.comparison.measures
        told: dict[str, list[Part]] = {}
        for state in ("new", "resolved"):
            told[state] = _events_in_words([one for one in events if one.state == state])
        for verdict in ("worse", "better"):
            sentences = [_in_words(one) for one in measures if one.verdict == verdict]
            told[verdict] = [" ".join(sentences)] if sentences else []
        if not any(told.values()):
            told["no change"] = [f"Nothing has changed since {at} by more than chance explains."]
        if unchecked := [one for one in measures if one.verdict == "not checked"]:
            told["not checked"] = [
                " ".join(f"{one.measure.capitalize()}: {one.basis}." for one in unchecked)
            ]
        return [Finding(topic.capitalize(), told[topic], weight=_OPENING) for topic in told]

    def values(self) -> dict[str, object]:
        return {"compare": self.subject.options.compare, "periods": self.subject.periods.said}


def _spelled(measure: Measure) -> tuple[str | None, ...]:
    """Before, after and their difference."""
    if math.isnan(measure.before):
        return None, None, None
    if math.isnan(measure.low):
        return f"{measure.before:,}", f"{measure.after:,}", f"{measure.after - measure.before:+,}"
    interval = f"{100 * measure.low:+.1f} to {100 * measure.high:+.1f}"
    return f"{measure.before:.0%}", f"{measure.after:.0%}", interval


def _in_words(measure: Measure) -> str:
    before, after, interval = _spelled(measure)
    verb = "rose" if measure.verdict == "worse" else "fell"
    rest = "" if math.isnan(measure.low) else f" ({interval} points, with 95% confidence)"
    return f"{measure.measure.capitalize()} {verb} from {before} to {after}{rest}."


def _events_in_words(events: list[Event]) -> list[Part]:
    """For each kind of problem, how many there are, and the first."""
    parts: list[Part] = []
    for problem, plural in PROBLEMS.items():
        own = [event for event in events if event.problem == problem]
        if not own:
            continue
        first = own[0]
        link = Code if first.state == "resolved" and first.other else file_link
        ends = [link(path) for path in (first.path, first.other) if path]
        parts += [" " if parts else "", counted(len(own), problem, plural)]
        parts.append(", such as " if len(own) > 1 else ": ")
        parts += listed(ends, before_last=" and " if problem == PAIR else " → ")
        if problem == PAIR:
            parts += [" (", pair_link(first.detail, first.path, str(first.other)), ")"]
        parts.append(" (sweeps aside)." if problem == EXPOSED else ".")
    return parts
