"""Since the last review: what is new, what is resolved, and what got better or worse."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from cochange.analysis.people.experts import REGULAR_VISITS
from cochange.analysis.people.knowledge import knowledge, known_files
from cochange.analysis.progress import Measure, count_measure, paths_today, work_measures
from cochange.analysis.structure.comparison import as_named_today, imports_to_cut, only_in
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
    "dependency whose cycle now runs only through types or functions": (
        "dependencies whose cycle now runs only through types or functions"
    ),
    "coupled pair": "coupled pairs",
    "file that nobody active knows": "files that nobody active knows",
}
_LAYER, _CYCLE, _SOFTENED, _PAIR, _EXPOSED = _PROBLEMS
_TO_CUT = "imports to cut to end all cycles and breaches of layers"
_ALL_TO_CUT = "imports to cut (with those for types or in functions)"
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
    def imports(self) -> tuple[list[Measure], list[_Event]]:
        if not (can_judge(self.subject.earlier.history) and can_judge(self.subject.history)):
            return [Measure(_TO_CUT, "this needs the repository itself")], []
        if not any(map(language_of, self.subject.code_paths)):
            return [Measure(_TO_CUT, "we read the imports of none of this code")], []
        basis = "in the two revisions"
        if unread := unread_code(self.subject.history):
            basis += f", without {unread}"
        then, now = self._structures(all_imports=False)
        measures = [count_measure(_TO_CUT, basis, imports_to_cut(then), imports_to_cut(now))]
        ended, softened = only_in(then, now), then.head(0)
        if (ended["problem"] == "cycle").any():
            all_then, all_now = self._structures(all_imports=True)
            is_gone = ended.index.isin(only_in(then, all_now).index)
            ended, softened = ended[is_gone], ended[~is_gone]
            if len(softened):
                counts = imports_to_cut(all_then), imports_to_cut(all_now)
                measures.append(count_measure(_ALL_TO_CUT, basis, *counts))
        events = [*_events(only_in(now, then), "new"), *_events(ended, "resolved")]
        return measures, events + _events(softened, "resolved", in_a_cycle=_SOFTENED)

    def _structures(self, *, all_imports: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`cochange.structure` of then and of now, both by today's paths."""
        options = self.subject.options
        with collected():  # the section on cycles has today's notes
            then, now = (
                structure(
                    review.history,
                    components=options.components,
                    all_imports=all_imports,
                    dates=False,
                    max_files=options.max_files,
                )
                for review in (self.subject.earlier, self.subject)
            )
        return as_named_today(then, self.today), now

    @cached_property
    def exposed(self) -> tuple[Measure, list[_Event]]:
        earlier, review = self.subject.earlier, self.subject
        history = review.history
        if earlier.history.surviving.empty:  # both times must be judged by the same evidence
            history = replace(history, surviving=earlier.history.surviving)
        then, now = _exposed_files(earlier, earlier.history), _exposed_files(review, history)
        were = pd.Index([self.today.get(path, path) for path in then])
        barely_known = were.intersection(_known_to_visitors_alone(review, history))
        now = now.union(barely_known, sort=False)
        events = [_Event("new", _EXPOSED, path) for path in now.difference(were, sort=False)]
        for path in were.difference(now, sort=False).intersection(review.code_paths):
            events.append(_Event("resolved", _EXPOSED, path, None, "someone active knows it now"))
        basis = f"of {counted(len(earlier.code_paths), 'source file')} before, "
        basis += f"and {len(review.code_paths):,} after"
        if len(barely_known):
            basis += f"; still with {len(barely_known):,} whose people only came back for a visit"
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
    def split_since(self) -> set[str]:
        """The paths from which files that are new since then took their code."""
        history = self.subject.history
        earlier = self.subject.earlier.history.files
        were = earlier["path"][earlier["alive"]].map(self.today)
        is_new = history.files["alive"] & ~history.files["path"].isin(were.dropna())
        return set(history.inherited["origin"][is_new.to_numpy()[history.inherited["file"]]])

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
        cuts, *all_cuts = self.imports[0]
        complexity = _complexity(self.hotspots, self.split_since)
        return [fixes, complexity, crossing, cuts, self.exposed[0], *all_cuts]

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


def _events(imports: pd.DataFrame, state: str, *, in_a_cycle: str = _CYCLE) -> list[_Event]:
    problems = {"layer": _LAYER, "cycle": in_a_cycle}
    details = imports["source_module"] + " → " + imports["target_module"]
    return [
        _Event(state, problems[str(row.problem)], row.source, row.target, detail)
        for row, detail in zip(imports.itertuples(), details, strict=True)
    ]


def _exposed_files(review: Review, history: History) -> pd.Index:
    """The source files that nobody active knows, the hottest first."""
    with collected():
        table = knowledge(history)
    code = review.code_hotspots["path"]
    return pd.Index(code[code.isin(table["path"][table["orphaned"]])])


def _known_to_visitors_alone(review: Review, history: History) -> pd.Index:
    """The files whose only active people made a change or two in the last year, and elsewhere."""
    edits = review.last_year.credited
    changes = edits.groupby("author")["change"].nunique()
    with collected():
        known = known_files(history)
    known = known[known["active"] & known["knows"]].set_index(["path", "author"], drop=False)
    is_visitor = known["author"].isin(changes.index[changes < REGULAR_VISITS])
    is_visitor &= ~known.index.isin(edits.set_index(["path", "author"]).index)
    return pd.Index(known["path"][is_visitor]).difference(known["path"][~is_visitor].tolist())


def _complexity(hotspots: pd.DataFrame, split: set[str]) -> Measure:
    """Code that moved to other files is no simpler for it."""
    name = "complexity of the earlier hotspots"
    living = hotspots.dropna(subset="complexity")
    if living.empty or living["complexity_then"].isna().any():
        return Measure(name, "it is not known for both revisions")
    was_split = living["path"].isin(split) & (living["complexity"] < living["complexity_then"])
    living = living[~was_split]
    basis = f"the {counted(len(living), 'file')} that were hottest then and still exist"
    if was_split.any():
        basis += f", without {was_split.sum()} whose code moved to new files"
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
