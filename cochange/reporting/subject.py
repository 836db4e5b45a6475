"""What an architecture review is about, and the tables that several of its sections need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from cochange.analysis.changes import by_change
from cochange.analysis.coupling.hidden import Explanations, can_label, explain_pairs, label_pairs
from cochange.analysis.coupling.noise import without_noise, without_set_aside
from cochange.analysis.coupling.pairs import pairs, significant_pairs
from cochange.analysis.faults.places import YEARS
from cochange.analysis.hotspots import hotspots
from cochange.analysis.incidence import edits
from cochange.analysis.inventory import files
from cochange.analysis.people.experts import active_experts, people_to_ask
from cochange.analysis.people.owners import owners
from cochange.analysis.progress import as_it_was, comparable_periods
from cochange.analysis.recency import RECENT_DAYS, ages, is_recent
from cochange.analysis.trends import Periods, pair_trends, periods
from cochange.classify.kinds import is_chore
from cochange.common.membership import is_among
from cochange.common.memos import ahead
from cochange.common.notes import collected, texts_of
from cochange.common.wording import counted, option
from cochange.derived import subset
from cochange.history import History
from cochange.reporting.own_tests import lines_of_own_tests
from cochange.reporting.product import product_files
from cochange.reporting.recent_work import RecentWork
from cochange.reshape.components import Components, warn_of_idle_patterns

_PATH_COLUMNS = ("path", "file_a", "file_b")

_LEAST_COMPLEXITY = 5  # of a file that counts as hot code
_MOST_LINES_PER_BRANCH = 60
_FILES_COMPARED = 10
BUSY_CHANGES = 5  # in a whole year; with fewer, refactoring is not repaid
_BUSY_FOR_YEARS, _STILL_WARM = 8, 3  # changes in all of them, and in the last
_MOST_BUSY = 20
_TYPES = (".d.ts", ".pyi")


class Modules(TypedDict):
    """The keywords that say what a module is."""

    depth: int
    components: Components | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `cochange.report`."""

    min_shared: int
    max_files: int
    depth: int
    components: Components | None
    compare: str | None
    functions: int
    without: tuple[str, ...]
    cache: bool
    top: int
    addresses: bool

    @property
    def modules(self) -> Modules:
        """The keywords that say what a module is."""
        return {"depth": self.depth, "components": self.components}


@dataclass(frozen=True, eq=False)
class Review:
    """A history under review. Each table is computed once, when a section first asks for it."""

    history: History
    options: Options

    def read_what_was_asked_for(self) -> None:
        """Do first what the options name, so that its faults come early and its notes in view."""
        warn_of_idle_patterns(self.history, self.options.components)
        if self.options.compare:
            _ = self.periods
        if self.options.functions:
            _ = self.function_history

    @cached_property
    def work(self) -> History:
        """The history without its chores, and without the graph, which takes long to mend."""
        history = replace(self.history, parents=self.history.parents.head(0))
        return subset(history, commits=~is_chore(self.history))

    @cached_property
    def work_on_code(self) -> History:
        """`work` on source code alone. A test in another folder is no second module."""
        is_code = is_among(self.work.files["path"], self.code_paths)
        return subset(self.work, files=is_code.to_numpy())

    @cached_property
    def periods(self) -> Periods:
        """The two periods that the trends compare."""
        at = self.options.compare
        return comparable_periods(self.history, at) if at else periods(self.history, None)

    @cached_property
    def periods_of_work(self) -> Periods:
        """`periods`, as masks of the commits of `work`."""
        is_work = ~is_chore(self.history)
        before, after = self.periods.masks
        return self.periods._replace(masks=(before[is_work], after[is_work]))

    @cached_property
    def pair_trends(self) -> pd.DataFrame:
        """`cochange.coupling_trend` of `work`, without the files that are set aside."""
        options = self.options
        table = pair_trends(self.work, self.periods_of_work, options.min_shared, options.max_files)
        return without_set_aside(self.history, table)

    @cached_property
    def earlier(self) -> Review:
        """The review at the revision that this one is compared with."""
        with collected():  # these notes would be about the past
            earlier = Review(as_it_was(self.history, str(self.options.compare)), self.options)
            _ = earlier.hot_code
        return earlier

    @cached_property
    def files(self) -> pd.DataFrame:
        """`cochange.files`."""
        return files(self.history)

    @cached_property
    def role_of(self) -> pd.Series:
        """The role of each living path."""
        return self.files.drop_duplicates("path").set_index("path")["role"]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`cochange.pairs`."""
        options = self.options
        return pairs(self.history, min_shared=options.min_shared, max_files=options.max_files)

    def why_no_pairs(self) -> str:
        """What `cochange.pairs` warns of where it finds none."""
        options = self.options
        with collected() as notes:  # they have been told once
            pairs(self.history, min_shared=options.min_shared, max_files=options.max_files)
        return " ".join(texts_of(one for one in notes if one.is_warning))

    @cached_property
    def shown_pairs(self) -> pd.DataFrame:
        """The pairs without files that are set aside, and without those that chores made."""
        return without_noise(self.history, self.pairs)

    @cached_property
    def explanations(self) -> Explanations | None:
        """Why the pairs change together, if the history knows what its files import."""
        history, max_files = self.history, self.options.max_files
        if not can_label(history):
            return None
        table = significant_pairs(history, min_shared=self.options.min_shared, max_files=max_files)
        return explain_pairs(history, without_set_aside(history, table), max_files)

    @cached_property
    def labelled_pairs(self) -> pd.DataFrame | None:
        """`cochange.hidden`, if there are `explanations`."""
        if self.explanations is None:
            return None
        return label_pairs(self.history, self.shown_pairs, self.explanations)

    @cached_property
    def last_year(self) -> RecentWork:
        """The last year's work on the `code_paths`."""
        return RecentWork(self.history, self.code_paths, 1)

    @cached_property
    def last_years(self) -> RecentWork:
        """That of the last three years, or of as many as there are."""
        years = min(YEARS, int(ages(self.history).max(initial=0) // RECENT_DAYS) + 1)
        return RecentWork(self.history, self.code_paths, years) if years > 1 else self.last_year

    @property
    def can_read_changes(self) -> bool:
        """Whether the lines that each commit wrote into each file are at hand."""
        facts = self.history.provenance
        is_plain = facts.unit == "file" and facts.has_lines and not facts.grouped
        return is_plain and self.history.has_contents

    @cached_property
    def recent_changes(self) -> pd.Series:
        """For each path, its changes of the last year that count for pairs."""
        history, max_files = self.history, self.options.max_files
        rows = edits(history, max_files=max_files)
        rows = by_change(history, rows[is_recent(history)[rows["commit"]]], max_files=max_files)
        return history.files["path"].take(rows["file"]).value_counts()

    @cached_property
    def hotspots(self) -> pd.DataFrame:
        """`cochange.hotspots`, by heat."""
        return hotspots(self.history, by="heat")

    @cached_property
    def code_hotspots(self) -> pd.DataFrame:
        """The `hotspots` that are source code."""
        return self.about_code(self.hotspots)

    @cached_property
    def programs(self) -> pd.DataFrame:
        """The `code_hotspots` without style sheets and their like, whose complexity is unknown.

        All of them, where it is mostly unknown.
        """
        is_known = self.code_hotspots["complexity"].notna()
        return self.code_hotspots[is_known | (is_known.mean() <= 1 / 2)]

    @cached_property
    def hot_code(self) -> pd.DataFrame:
        """The hotspots that are source code and were worked on in the last year.

        Docstrings, tables, types and lists of imports are left out, unless there is nothing else.
        """
        code = self.code_hotspots[self.code_hotspots["recent_changes"] > 0]
        is_long = (code["lines"] > _MOST_LINES_PER_BRANCH * code["complexity"]).fillna(False)
        lines = code["lines"].copy()
        lines[is_long] -= lines_of_own_tests(self.history, code["path"][is_long].tolist())
        least = (lines / _MOST_LINES_PER_BRANCH).clip(lower=_LEAST_COMPLEXITY)
        is_plain = (code["complexity"] < least).fillna(False) | code["path"].str.endswith(_TYPES)
        return code if is_plain.all() else code[~is_plain]

    def is_complex(self, hotspots: pd.DataFrame) -> pd.Series:
        """Whether each has half the median complexity of the hottest code, or none that we know."""
        usual = self.hot_code["complexity"].head(_FILES_COMPARED).astype(float).median()
        return ~(hotspots["complexity"].astype(float) < usual / 2)

    @cached_property
    def _busiest(self) -> tuple[RecentWork, pd.DataFrame]:
        of_a_year = self._busy_in(self.last_year)
        if not (of_a_year["substantial"] > BUSY_CHANGES).any():
            of_years = self._busy_in(self.last_years)
            is_warm = of_years["path"].map(self.last_year.changes_by_path) >= _STILL_WARM
            if len(plain := of_years[is_warm & (of_years["substantial"] >= _BUSY_FOR_YEARS)]):
                return self.last_years, plain
        return self.last_year, of_a_year

    @property
    def lately(self) -> RecentWork:
        """The `last_year`; or the `last_years`, if only they show plainly where the work is."""
        return self._busiest[0]

    @property
    def busy_code(self) -> pd.DataFrame:
        """The complex `hot_code` that keeps changing `lately`, with its ``own`` changes.

        The first has the most `RecentWork.trouble` × √complexity.
        """
        return self._busiest[1]

    def _busy_in(self, work: RecentWork) -> pd.DataFrame:
        code = self.hot_code[self.hot_code.index.isin(self.programs.index)]
        code = code.assign(own=work.changes_by_path[code["path"]].to_numpy())
        code = code[(code["own"] >= BUSY_CHANGES) & self.is_complex(code)]
        paths = code["path"].tolist()
        code = code.assign(substantial=[work.count(work.substantial(path)) for path in paths])
        troubles = [work.trouble(work.substantial(path), work.fixes(path)) for path in paths]
        burden = np.array(troubles) * np.sqrt(code["complexity"].astype(float).fillna(1))
        code = code.loc[burden.sort_values(ascending=False, kind="stable").index[:_MOST_BUSY]]
        commits = list(map(work.substantial, code["path"]))
        lasts = np.array([work.is_lasting(own, at_least=BUSY_CHANGES) for own in commits], bool)
        if lasts.any():  # a file that has slowed may still be ahead of the first that has not
            lately = np.array([work.count_lately(own) for own in commits])
            lasts |= lately >= max(lately[lasts][0], BUSY_CHANGES)
        return code[lasts]

    @cached_property
    def wait_for_experts(self) -> Callable[[], None]:
        """Asking for this begins the `experts` on the other core."""
        return ahead(active_experts, self.history)

    @cached_property
    def experts(self) -> pd.DataFrame:
        """The active people who know each living file, the best first."""
        self.wait_for_experts()
        return active_experts(self.history)

    @cached_property
    def person_to_ask(self) -> pd.Series:
        """The first of the `experts` of each path."""
        return people_to_ask(self.experts)

    def with_people_to_ask(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of paths, with the column ``ask``."""
        return table.assign(ask=table["path"].map(self.person_to_ask))

    @cached_property
    def hotspot_paths(self) -> pd.Index:
        """The paths of the hotspots, the hottest first."""
        return pd.Index(self.hotspots["path"])

    @cached_property
    def owners(self) -> pd.DataFrame:
        """`cochange.owners`."""
        return owners(self.history)

    @cached_property
    def function_history(self) -> History:
        """The history of the functions inside the top hotspots."""
        from cochange.code.outlines import can_outline
        from cochange.mining.functions.history import mine_functions

        self.history.require_contents(option("functions", self.options.functions))
        readable = [path for path in self.hotspot_paths.tolist() if can_outline(path)]
        hottest = readable[: self.options.functions]
        return mine_functions(self.history, hottest, cache=self.options.cache)

    @cached_property
    def filtered_out(self) -> list[str]:
        """Sentences on the commits and files that no table holds."""
        history = self.history
        provenance = history.provenance
        merges = counted(int((history.commits["parents"] > 1).sum()), "merge")
        deleted = counted(int((~history.files["alive"]).sum()), f"deleted {provenance.unit}")
        return [*provenance.steps, f"Left out {merges} and {deleted}."]

    def about_code(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that a finding may be about: those whose files are all source code."""
        keep = np.ones(len(table), dtype=bool)
        for column in _PATH_COLUMNS:
            if column in table:
                keep &= self.code_paths.get_indexer(table[column]) >= 0
        return table[keep]

    @cached_property
    def code_paths(self) -> pd.Index:
        """The hotspots that are the product's source code, or all in a repository that has none."""
        code = self.hotspots[self.hotspots["path"].map(self.role_of) == "code"]
        code = product_files(self.history, code)
        return pd.Index(code["path"] if len(code) else self.hotspot_paths).unique()
