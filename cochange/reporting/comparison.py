"""What is better, worse, new and resolved since an earlier revision."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from cochange.analysis.people.experts import REGULAR_VISITS
from cochange.analysis.people.knowledge import knowledge, known_files
from cochange.analysis.progress import Measure, count_measure, paths_today, work_measures
from cochange.analysis.structure.comparison import (
    as_named_today,
    imports_to_cut,
    only_in,
    reshaped_modules,
    without_modules,
)
from cochange.analysis.structure.problems import can_judge, structure
from cochange.analysis.unread import unread_code
from cochange.code.imports import language_of
from cochange.common.defaults import MIN_SHARED
from cochange.common.grouping import sets_by
from cochange.common.notes import collected
from cochange.common.wording import counted
from cochange.git.snapshot import read_files
from cochange.history import History
from cochange.reporting.notable_pairs import strongest_pairs, unexplained_pairs
from cochange.reporting.subject import Review

PROBLEMS = {  # in the order of their gravity, each with its plural
    "import against the layers": "imports against the layers",
    "dependency in a cycle": "dependencies in a cycle",
    "dependency whose cycle now runs only through types or functions": (
        "dependencies whose cycle now runs only through types or functions"
    ),
    "coupled pair": "coupled pairs",
    "file that nobody active knows": "files that nobody active knows",
}
_LAYER, _CYCLE, _SOFTENED, PAIR, EXPOSED = PROBLEMS
_TO_CUT = "imports to cut to end all cycles and breaches of layers"
_ALL_TO_CUT = "imports to cut (with those for types or in functions)"
_HOTSPOTS = 10
_FEWEST_MOVED = 50  # lines that a file must have lost to have given any to a hotspot
_REMNANT = 0.25  # a pair is resolved whose Jaccard has fallen to this part of what it was


class Event(NamedTuple):
    """A problem that is new or resolved. Paths are today's, where the file still lives."""

    state: str
    problem: str
    path: str
    other: str | None = None
    detail: str = ""


@dataclass(frozen=True)
class Comparison:
    """The `measures` and the `events` between a review and its earlier one."""

    review: Review

    @cached_property
    def today(self) -> dict[str, str]:
        """Today's path for each path of then, unless the file is gone."""
        return paths_today(self.review.earlier.history, self.review.history).to_dict()

    @cached_property
    def imports(self) -> tuple[list[Measure], list[Event]]:
        """The imports to cut, and the breaches and the dependencies in cycles that came or went."""
        if not (can_judge(self.review.earlier.history) and can_judge(self.review.history)):
            return [Measure(_TO_CUT, "this needs the repository itself")], []
        if not any(map(language_of, self.review.code_paths)):
            return [Measure(_TO_CUT, "we read the imports of none of this code")], []
        basis = "in the two revisions"
        if unread := unread_code(self.review.history):
            basis += f", without {unread}"
        tables = self._structures(all_imports=False)
        reshaped = reshaped_modules(self.review.earlier.code_paths, self.review.code_paths)
        then, now = (without_modules(table, reshaped) for table in tables)
        is_comparable = len(then) + len(now) == sum(map(len, tables))
        if is_comparable:
            measures = [count_measure(_TO_CUT, basis, imports_to_cut(then), imports_to_cut(now))]
        else:
            measures = [Measure(_TO_CUT, "modules in a cycle became folders, or ceased to be")]
        ended, softened = only_in(then, now), then.head(0)
        if (ended["problem"] == "cycle").any():
            all_then, all_now = self._structures(all_imports=True)
            is_gone = ended.index.isin(only_in(then, all_now).index)
            ended, softened = ended[is_gone], ended[~is_gone]
            if len(softened) and is_comparable:
                counts = imports_to_cut(all_then), imports_to_cut(all_now)
                measures.append(count_measure(_ALL_TO_CUT, basis, *counts))
        events = [*_events(only_in(now, then), "new"), *_events(ended, "resolved")]
        return measures, events + _events(softened, "resolved", in_a_cycle=_SOFTENED)

    def _structures(self, *, all_imports: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`cochange.structure` of then and of now, both by today's paths."""
        options = self.review.options
        with collected():  # the section on cycles has today's notes
            then, now = (
                structure(
                    review.history,
                    components=options.components,
                    all_imports=all_imports,
                    dates=False,
                    max_files=options.max_files,
                )
                for review in (self.review.earlier, self.review)
            )
        return as_named_today(then, self.today), now

    @cached_property
    def exposed(self) -> tuple[Measure, list[Event]]:
        """The files that nobody active knows."""
        earlier, review = self.review.earlier, self.review
        history = review.history
        if earlier.history.surviving.empty:  # both times must be judged by the same evidence
            history = replace(history, surviving=earlier.history.surviving)
        then, now = _exposed_files(earlier, earlier.history), _exposed_files(review, history)
        were = pd.Index([self.today.get(path, path) for path in then])
        people = _People(review, history, self.today)
        new = [path for path in now.difference(were, sort=False) if people.have_left(path)]
        gone = were.difference(now, sort=False).intersection(review.code_paths).tolist()
        resolved = [path for path in gone if people.have_learnt(path)]
        events = [Event("new", EXPOSED, path) for path in new]
        detail = "someone active knows it now"
        events += [Event("resolved", EXPOSED, path, None, detail) for path in resolved]
        still = len(were.intersection(review.code_paths)) - len(resolved)
        basis = f"of {counted(len(earlier.code_paths), 'source file')} before, "
        basis += f"and {len(review.code_paths):,} after"
        if still + len(new) != len(now):
            basis += "; a sweep or a short visit changes nothing"
        return count_measure(PROBLEMS[EXPOSED], basis, len(then), still + len(new)), events

    @cached_property
    def pair_events(self) -> list[Event]:
        """A strong pair is new if it rose by more than chance, or is hidden and was no pair."""
        review = self.review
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
            if not files <= self.lived_then:
                detail = f"{counted(pair.changes_after, 'shared change')}; one of the files is new"
            events.append(Event(state, PAIR, pair.file_a, pair.file_b, detail))
        return events

    @cached_property
    def hotspots(self) -> pd.DataFrame:
        """The hottest code of then, with its sizes then and today."""
        columns = ["path", "complexity", "lines"]
        then = self.review.earlier.hot_code.head(_HOTSPOTS)[columns].add_suffix("_then")
        then["path"] = then["path_then"].map(self.today).astype("str")
        return then.merge(self.review.hotspots[columns], on="path", how="left")

    @cached_property
    def lived_then(self) -> set[str]:
        """Today's paths of the files that were there then."""
        files = self.review.earlier.history.files
        return set(files["path"][files["alive"]].map(self.today).dropna())

    @cached_property
    def has_moved(self) -> pd.Series:
        """Whether each of the `hotspots` owes its change in complexity to code that only moved.

        After a fall, a new file inherits from it, or it lost half of its lines and the source is
        no simpler. After a rise, most of its growth is lines that other files lost.
        """
        history, table = self.review.history, self.hotspots
        is_new = history.files["alive"] & ~history.files["path"].isin(self.lived_then)
        origins = history.inherited["origin"][is_new.to_numpy()[history.inherited["file"]]].unique()
        has_heirs = table["path"].isin(origins) | table["path_then"].isin(origins)
        loss = table["complexity_then"] - table["complexity"]
        then, now = (
            one.code_hotspots["complexity"].sum() for one in (self.review.earlier, self.review)
        )
        is_gutted = (2 * table["lines"] < table["lines_then"]) & (then - now < loss / 2)
        has_fallen_so = ((has_heirs | is_gutted) & (loss > 0)).fillna(False).astype(bool)
        return has_fallen_so | table["path"].isin(self._grown_by_moves(table[loss < 0]))

    def _grown_by_moves(self, hotspots: pd.DataFrame) -> list[str]:
        """Those of some `hotspots` that grew mostly by lines which other files lost."""
        review, earlier = self.review, self.review.earlier
        if hotspots.empty or not (review.history.has_contents and earlier.history.has_contents):
            return []
        sizes = earlier.code_hotspots.set_index("path")["lines"]
        sizes_now = review.hotspots.set_index("path")["lines"]
        shrinkage = sizes - sizes.index.map(self.today).map(sizes_now).fillna(0)
        givers = set(sizes.index[shrinkage.fillna(0) >= _FEWEST_MOVED])
        paths = givers.union(hotspots["path_then"])
        then = _distinct_lines(earlier.history, paths)
        now = _distinct_lines(review.history, {self.today.get(path) for path in paths})
        given = set().union(*(then[path] - now[self.today.get(path, "")] for path in givers))
        return [
            path
            for path, old in zip(hotspots["path"], hotspots["path_then"], strict=True)
            if 0 < len(now[path]) - len(then[old]) < 2 * len((now[path] - then[old]) & given)
        ]

    @cached_property
    def measures(self) -> list[Measure]:
        """In the order in which they are told."""
        review, options = self.review, self.review.options
        fixes, crossing = work_measures(
            review.history,
            review.periods,
            review.code_paths,
            max_files=options.max_files,
            **options.modules,
        )
        cuts, *all_cuts = self.imports[0]
        complexity = _complexity(self.hotspots, self.has_moved)
        return [fixes, complexity, crossing, cuts, self.exposed[0], *all_cuts]

    @cached_property
    def events(self) -> list[Event]:
        """The new ones first, and then by gravity."""
        events = [*self.imports[1], *self.pair_events, *self.exposed[1]]
        return sorted(events, key=lambda event: (event.state, list(PROBLEMS).index(event.problem)))


def _events(imports: pd.DataFrame, state: str, *, in_a_cycle: str = _CYCLE) -> list[Event]:
    problems = {"layer": _LAYER, "cycle": in_a_cycle}
    details = imports["source_module"] + " → " + imports["target_module"]
    return [
        Event(state, problems[str(row.problem)], row.source, row.target, detail)
        for row, detail in zip(imports.itertuples(), details, strict=True)
    ]


def _exposed_files(review: Review, history: History) -> pd.Index:
    """The source files that nobody active knows, the hottest first."""
    with collected():
        table = knowledge(history)
    code = review.code_hotspots["path"]
    return pd.Index(code[code.isin(table["path"][table["orphaned"]])])


class _People:
    """Tells a real loss or gain of knowledge from a share that only drifted over its bound."""

    def __init__(self, review: Review, history: History, today: Mapping[str, str]) -> None:
        with collected():
            then, now = known_files(review.earlier.history), known_files(history)
        then = then[then["knows"]].assign(path=then["path"].map(today))
        edits, changes = review.last_year.credited, review.last_year.changes_with_person
        self._here = set(changes.index)
        self._regulars = set(changes.index[changes >= REGULAR_VISITS])
        self._knew, self._edited = _by_path(then), _by_path(now)
        self._know = _by_path(now[now["active"] & now["knows"]])
        self._worked_on = _by_path(edits[edits["is_substantial"]])

    def have_left(self, path: str) -> bool:
        """Whether none is left of those who knew a file, or of a new one's authors."""
        return self._here.isdisjoint(self._knew[path] or self._edited[path])

    def have_learnt(self, path: str) -> bool:
        """Whether someone who knows a file now has worked on it, or has come back to stay."""
        returned = self._knew[path] & self._regulars
        return not self._know[path].isdisjoint(self._worked_on[path] | returned)


def _by_path(rows: pd.DataFrame) -> defaultdict[str, set[str]]:
    return defaultdict(set, sets_by(rows["path"], rows["author"]))


def _distinct_lines(history: History, paths: Container[str | None]) -> dict[str, set[bytes]]:
    """By path, without indentation. A file that is not there has none."""
    lines = defaultdict(set)
    for path, contents in read_files(history, paths.__contains__):
        lines[path] = set(map(bytes.strip, (contents or b"").splitlines()))
    return lines


def _complexity(hotspots: pd.DataFrame, has_moved: pd.Series) -> Measure:
    name = "complexity of the earlier hotspots"
    living = hotspots[~has_moved].dropna(subset="complexity")
    if living.empty or living["complexity_then"].isna().any():
        return Measure(name, "it is not known for both revisions")
    basis = f"the {counted(len(living), 'file')} that were hottest then and still exist"
    if has_moved.any():
        basis += f", without {has_moved.sum()} whose code moved between files"
    return count_measure(name, basis, living["complexity_then"].sum(), living["complexity"].sum())
