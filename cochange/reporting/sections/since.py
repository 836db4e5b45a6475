"""Since the last review: what is new, what is resolved, and what got better or worse."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from cochange.analysis.people.knowledge import knowledge
from cochange.analysis.progress import Measure, count_measure, paths_today, work_measures
from cochange.analysis.structure.problems import can_judge, structure
from cochange.analysis.unread import unread_code
from cochange.code.imports import language_of
from cochange.common.defaults import MIN_SHARED
from cochange.common.notes import collected
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.pages.section import Section
from cochange.common.pages.tables import COUNT, PATH, TEXT, Column, Form, Table
from cochange.common.wording import counted
from cochange.history import History
from cochange.reporting.columns import FILE_PATH, file_link, pair_link
from cochange.reporting.notable_pairs import strongest_pairs, unexplained_pairs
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
_PROBLEMS = {  # in the order of their gravity, each with its plural
    "import against the layers": "imports against the layers",
    "dependency in a cycle": "dependencies in a cycle",
    "coupled pair": "coupled pairs",
    "file that nobody active knows": "files that nobody active knows",
}
_LAYER, _CYCLE, _PAIR, _EXPOSED = _PROBLEMS
_HOTSPOTS = 10
_REMNANT = 0.25  # a pair is resolved whose Jaccard has fallen to this part of what it was
_OPENING = math.inf  # the reader has asked for this, so it comes before all other findings


class _Event(NamedTuple):
    """A problem that is new or resolved. Paths are today's, where the file still lives."""

    state: str
    problem: str
    path: str
    other: str | None = None
    detail: str = ""


class Since(Section[Review]):
    id = "since"
    title = "Since the last review"
    template = _TEMPLATE

    def applies(self) -> bool:
        return bool(self.subject.options.compare)

    @cached_property
    def today(self) -> dict[str, str]:
        """Today's path for each path of then, unless the file is gone."""
        return paths_today(self.subject.earlier.history, self.subject.history).to_dict()

    @cached_property
    def imports(self) -> tuple[Measure, list[_Event]]:
        name = "imports to cut to end all cycles and breaches of layers"
        reviews = (self.subject.earlier, self.subject)
        if not all(can_judge(review.history) for review in reviews):
            return Measure(name, "this needs the repository itself"), []
        if not any(map(language_of, self.subject.code_paths)):
            return Measure(name, "we read the imports of none of this code"), []
        then, now = (_faulty_imports(review) for review in reviews)
        for end in ("source", "target"):
            then[end] = [self.today.get(path, path) for path in then[end]]
        events = [*_only_in(now, then, "new"), *_only_in(then, now, "resolved")]
        basis = "in the two revisions"
        if unread := unread_code(self.subject.history):
            basis += f", without {unread}"
        before, after = (
            len(table[table["cut"]].drop_duplicates(["source", "target"])) for table in (then, now)
        )
        return count_measure(name, basis, before, after), events

    @cached_property
    def exposed(self) -> tuple[Measure, list[_Event]]:
        earlier, review = self.subject.earlier, self.subject
        history = review.history
        if earlier.history.surviving.empty:  # both times must be judged by the same evidence
            history = replace(history, surviving=earlier.history.surviving)
        then, now = _exposed_files(earlier, earlier.history), _exposed_files(review, history)
        were = pd.Index([self.today.get(path, path) for path in then])
        events = [_Event("new", _EXPOSED, path) for path in now.difference(were, sort=False)]
        for path in were.difference(now, sort=False).intersection(review.code_paths):
            events.append(_Event("resolved", _EXPOSED, path, None, "someone active knows it now"))
        basis = f"of {counted(len(earlier.code_paths), 'source file')} before, "
        basis += f"and {len(review.code_paths):,} after"
        return count_measure(_PROBLEMS[_EXPOSED], basis, len(then), len(now)), events

    @cached_property
    def pair_events(self) -> list[_Event]:
        """A strong pair is new if it rose by more than chance, or is hidden and was no pair."""
        review = self.subject
        hidden = unexplained_pairs(review)
        strong = {frozenset(pair.files) for pair in strongest_pairs(review)}
        all_changes = {frozenset(pair.files): pair.shared_changes for pair in hidden}
        events = []
        for pair in review.about_code(review.pair_trends).itertuples():
            files = frozenset([pair.file_a, pair.file_b])
            is_young = all_changes.get(files, math.inf) - pair.changes_after <= 1
            is_new_and_hidden = is_young and pair.changes_after >= MIN_SHARED
            if is_new_and_hidden or (pair.trend == "rising" and files in strong):
                state = "new"
            elif pair.trend == "fading" and pair.jaccard_after <= _REMNANT * pair.jaccard_before:
                state = "resolved"
            else:
                continue
            shared = counted(pair.changes_before, "shared change")
            detail = f"{shared} before, {pair.changes_after:,} since"
            events.append(_Event(state, _PAIR, pair.file_a, pair.file_b, detail))
        return events

    @cached_property
    def hotspots(self) -> pd.DataFrame:
        """The hottest code of then, with its sizes then and today."""
        columns = ["path", "complexity", "lines"]
        then = self.subject.earlier.hot_code.head(_HOTSPOTS)[columns].add_suffix("_then")
        then["path"] = then["path_then"].map(self.today).astype("str")
        return then.merge(self.subject.hotspots[columns], on="path", how="left")

    @cached_property
    def measures(self) -> list[Measure]:
        review, options = self.subject, self.subject.options
        fixes, crossing = work_measures(
            review.history,
            review.periods,
            review.code_paths,
            max_files=options.max_files,
            **options.modules,
        )
        return [fixes, _complexity(self.hotspots), crossing, self.imports[0], self.exposed[0]]

    @cached_property
    def events(self) -> list[_Event]:
        events = [*self.imports[1], *self.pair_events, *self.exposed[1]]
        return sorted(events, key=lambda event: (event.state, list(_PROBLEMS).index(event.problem)))

    def tables(self) -> list[Table]:
        measures = pd.DataFrame(self.measures)
        spelled = pd.DataFrame(map(_spelled, self.measures))
        shown = measures.assign(before=spelled[0], after=spelled[1], interval=spelled[2])
        events = pd.DataFrame(self.events, columns=_Event._fields, dtype="str")
        return [
            Table("progress", measures),
            Table("shown_measures", shown, _MEASURE_COLUMNS, saved=False, link_to="progress"),
            Table("new_and_resolved", events, _EVENT_COLUMNS),
            Table("earlier_hotspots", self.hotspots, _HOTSPOT_COLUMNS),
        ]

    def findings(self) -> list[Finding]:
        at = self.subject.options.compare
        told: dict[str, list[Part]] = {}
        for state in ("new", "resolved"):
            told[state] = _events_in_words([one for one in self.events if one.state == state])
        for verdict in ("worse", "better"):
            sentences = [_in_words(one) for one in self.measures if one.verdict == verdict]
            told[verdict] = [" ".join(sentences)] if sentences else []
        if not any(told.values()):
            told["no change"] = [f"Nothing has changed since {at} by more than chance explains."]
        if unchecked := [one for one in self.measures if one.verdict == "not checked"]:
            told["not checked"] = [
                " ".join(f"{one.measure.capitalize()}: {one.basis}." for one in unchecked)
            ]
        return [Finding(topic.capitalize(), told[topic], weight=_OPENING) for topic in told]

    def values(self) -> dict[str, object]:
        return {"compare": self.subject.options.compare, "periods": self.subject.periods.said}


def _faulty_imports(review: Review) -> pd.DataFrame:
    """`cochange.structure`, with those imports first that would end their problem."""
    options = review.options
    with collected():  # the section on cycles has today's notes
        table = structure(
            review.history, components=options.components, dates=False, max_files=options.max_files
        )
    return table.sort_values("cut", ascending=False, kind="stable")


def _only_in(table: pd.DataFrame, other: pd.DataFrame, state: str) -> list[_Event]:
    """The breaches of layers, and the dependencies in cycles, that the other table lacks.

    A dependency is all the imports of one module by another. It goes by one of them, and stays the
    same one if its modules get other names.
    """
    files, modules = ["problem", "source", "target"], ["problem", "source_module", "target_module"]
    is_same_import, is_same_dependency = (
        pd.Series(table.set_index(key).index.isin(other.set_index(key).index), table.index)
        for key in (files, modules)
    )
    was_renamed = is_same_import.groupby([table[name] for name in modules]).transform("any")
    is_cycle = table["problem"] == "cycle"
    breaches = table[~is_cycle & ~is_same_import]
    cycles = table[is_cycle & ~is_same_dependency & ~was_renamed].drop_duplicates(modules)
    return [
        _Event(state, problem, row.source, row.target, f"{row.source_module} → {row.target_module}")
        for problem, rows in ((_LAYER, breaches), (_CYCLE, cycles))
        for row in rows.itertuples()
    ]


def _exposed_files(review: Review, history: History) -> pd.Index:
    """The source files that nobody active knows, the hottest first."""
    with collected():
        table = knowledge(history)
    code = review.code_hotspots["path"]
    return pd.Index(code[code.isin(table["path"][table["orphaned"]])])


def _complexity(hotspots: pd.DataFrame) -> Measure:
    name = "complexity of the earlier hotspots"
    living = hotspots.dropna(subset="complexity")
    if living.empty or living["complexity_then"].isna().any():
        return Measure(name, "it is not known for both revisions")
    basis = f"the {counted(len(living), 'file')} that were hottest then and still exist"
    return count_measure(name, basis, living["complexity_then"].sum(), living["complexity"].sum())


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


def _events_in_words(events: list[_Event]) -> list[Part]:
    """For each kind of problem, how many there are, and the first."""
    parts: list[Part] = []
    for problem, plural in _PROBLEMS.items():
        own = [event for event in events if event.problem == problem]
        if not own:
            continue
        first = own[0]
        link = Code if first.state == "resolved" and first.other else file_link
        ends = [link(path) for path in (first.path, first.other) if path]
        parts += [" " if parts else "", counted(len(own), problem, plural)]
        parts.append(", such as " if len(own) > 1 else ": ")
        parts += listed(ends, before_last=" and " if problem == _PAIR else " → ")
        if problem == _PAIR:
            parts += [" (", pair_link(first.detail, first.path, str(first.other)), ")"]
        parts.append(".")
    return parts
