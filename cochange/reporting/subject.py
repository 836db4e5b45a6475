"""What an architecture review is about, and the tables that several of its sections need."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from cochange.analysis.coupling.hidden import label_pairs
from cochange.analysis.coupling.pairs import pairs
from cochange.analysis.hotspots import hotspots
from cochange.analysis.people.owners import owners
from cochange.analysis.trends import Periods
from cochange.classify.roles import roles
from cochange.common.errors import counted, notes_of
from cochange.history import History
from cochange.plot.explorer_data import without_set_aside
from cochange.reshape.groups import Components

_PATH_COLUMNS = ("path", "file_a", "file_b")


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

    @property
    def modules(self) -> Modules:
        """The keywords that say what a module is."""
        return {"depth": self.depth, "components": self.components}


@dataclass(frozen=True)
class Review:
    """A history under review. Each table is computed once, when a section first asks for it."""

    history: History
    options: Options
    periods: Periods

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`cochange.pairs`."""
        options = self.options
        return pairs(self.history, min_shared=options.min_shared, max_files=options.max_files)

    @cached_property
    def shown_pairs(self) -> pd.DataFrame:
        """The pairs without lock files, changelogs and whatever else is set aside."""
        return without_set_aside(self.history, self.pairs)

    @cached_property
    def labelled_pairs(self) -> pd.DataFrame | None:
        """`cochange.hidden`, if the history has the files' contents."""
        if not self.history.has_contents:
            return None
        return label_pairs(self.history, self.shown_pairs, self.options.max_files)

    @cached_property
    def hotspots(self) -> pd.DataFrame:
        """`cochange.hotspots`."""
        return hotspots(self.history)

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
        from cochange.mining.functions.history import mine_functions
        from cochange.mining.functions.parsing import can_parse

        self.history.require_contents("--functions")
        readable = [path for path in self.hotspot_paths.tolist() if can_parse(path)]
        hottest = readable[: self.options.functions]
        return mine_functions(self.history, hottest, cache=self.options.cache)

    @cached_property
    def filtered_out(self) -> list[str]:
        """Sentences on everything that the tables leave out."""
        history = self.history
        provenance = history.provenance
        merges = counted(int((history.commits["parents"] > 1).sum()), "merge")
        deleted = counted(int((~history.files["alive"]).sum()), f"deleted {provenance.unit}")
        notes = [*provenance.steps, f"Left out {merges} and {deleted}."]
        for table in (self.pairs, self.hotspots, self.owners):
            notes += notes_of(table)
        if self.options.functions:
            on_functions = self.function_history.provenance.notes
            notes += [note for note in on_functions if note not in provenance.notes]
        notes += provenance.notes
        return list(dict.fromkeys(notes))

    def about_code(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that a finding may be about: those whose files are all source code."""
        keep = np.ones(len(table), dtype=bool)
        for column in _PATH_COLUMNS:
            if column in table:
                keep &= self._code_paths.get_indexer(table[column]) >= 0
        return table[keep]

    @cached_property
    def _code_paths(self) -> pd.Index:
        """The hotspots that are source code, or all of them in a repository that has none."""
        role = pd.Series(roles(self.history), index=self.history.files["path"])
        code = self.hotspot_paths.intersection(role.index[role == "code"])
        return code if len(code) else self.hotspot_paths.unique()
