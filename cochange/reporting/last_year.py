"""The last year's work on source code: the evidence that a finding is about today."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr

from cochange.analysis.changes import changes_of
from cochange.analysis.coupling.currency import FOCUSED_FILES, focused_commits
from cochange.analysis.incidence import edits
from cochange.analysis.people.owners import file_credits
from cochange.analysis.recency import RECENT_DAYS, ages, is_recent
from cochange.classify.kinds import fix_kinds
from cochange.common.defaults import ALPHA
from cochange.history import History

SOME_FIXES = 4  # of one file in a year; fewer are no pattern
_FEWEST_WEEKS = 3
_WEEKS_IN_A_YEAR = 52
_A_GOOD_PIECE = 20  # lines added or deleted


@dataclass(frozen=True)
class LastYear:
    """Chores, duplicates and inherited edits are left out. ``code`` are the source files' paths."""

    history: History
    code: pd.Index

    @cached_property
    def edits(self) -> pd.DataFrame:
        """path, commit, change, lines, is_fix, and is_focused, which a wide sweep is not."""
        history, changes = self.history, changes_of(self.history)
        rows = edits(history)
        rows = rows[(is_recent(history) & ~changes.is_duplicate)[rows["commit"]]]
        commits = rows["commit"].to_numpy()
        rows = rows[["commit"]].assign(
            path=history.files["path"].array.take(rows["file"].to_numpy()),
            change=changes.lead[commits],
            lines=(rows["added"] + rows["deleted"]).fillna(1).astype("int64"),
            is_fix=fix_kinds(history)[commits] == "bug",
            is_focused=history.commits["size"].to_numpy()[commits] <= FOCUSED_FILES,
        )
        return rows[rows["path"].isin(self.code)]

    @cached_property
    def credited(self) -> pd.DataFrame:
        """`edits` with a row for each author."""
        return self.edits.merge(file_credits(self.history), on="commit")

    @cached_property
    def authored(self) -> pd.DataFrame:
        """`credited` without the co-authors, unless the author is a bot."""
        rows = self.credited
        commits = self.history.commits[["author", "bot"]].take(rows["commit"].to_numpy())
        return rows[(rows["author"] == commits["author"].array) | commits["bot"].to_numpy()]

    @cached_property
    def changes(self) -> int:
        """How many changes there were."""
        return self.edits["change"].nunique()

    @cached_property
    def changes_by_path(self) -> pd.Series:
        """How many changes each source file had."""
        return self.edits.groupby("path")["change"].nunique().reindex(self.code, fill_value=0)

    @cached_property
    def changes_by_person(self) -> pd.Series:
        """How many changes each person made, the busiest first."""
        counts = self.authored.groupby("author", sort=False)["change"].nunique()
        return counts.sort_values(ascending=False, kind="stable")

    def focused(self, path: str, *partners: str) -> set[int]:
        """A file's commits that are no sweeps; with partners, those that edit any of them too."""
        own = focused_commits(self.history).get(path, set()) if path in self.code else set()
        if not partners:
            return own
        return own & set().union(*(self.focused(partner) for partner in partners))

    def substantial(self, path: str) -> set[int]:
        """A file's commits that are `focused`, or that rewrite a good piece of it."""
        rows = self.edits[self.edits["path"] == path]
        return set(rows["commit"][rows["is_focused"] | (rows["lines"] >= _A_GOOD_PIECE)].tolist())

    def fixes(self, path: str) -> list[int]:
        """A file's `focused` commits that mend a bug and are the first of their change to it."""
        first = self.edits[self.edits["path"] == path].drop_duplicates("change")
        return first["commit"][first["is_focused"] & first["is_fix"]].tolist()

    def count(self, commits: Collection[int]) -> int:
        """How many changes some commits are part of."""
        return len(set(changes_of(self.history).lead[list(commits)]))

    @cached_property
    def _ages(self) -> np.ndarray:
        """In days. A history of under a year is stretched to one, so that the same rules hold."""
        days = ages(self.history)
        oldest = days.max(initial=0)
        return days * RECENT_DAYS / oldest if 0 < oldest < RECENT_DAYS else days

    def goes_on(self, commits: Collection[int], *, at_least: int = 0) -> bool:
        """Whether some commits are ``at_least`` so many changes, spread out, and not over."""
        days = self._ages[np.unique(changes_of(self.history).lead[list(commits)])]
        weeks = np.unique(days * _WEEKS_IN_A_YEAR // RECENT_DAYS)
        is_spread = len(weeks) >= _FEWEST_WEEKS or not self._ages.any()
        is_over = days.min(initial=np.inf) >= RECENT_DAYS / 2 or self._has_faded(days)
        return bool(len(days) >= at_least and is_spread and not is_over)

    @cached_property
    def _share_of_last_third(self) -> float:
        """The part of all changes that lies in the last third of the year."""
        return float(np.mean(self._ages[self.edits["change"].unique()] < RECENT_DAYS / 3))

    def _has_faded(self, days: np.ndarray) -> bool:
        """Whether the year's last third has under half its share of these, and not by chance."""
        lately, changes = np.count_nonzero(days < RECENT_DAYS / 3), np.sum(days < RECENT_DAYS)
        usual = self._share_of_last_third
        return bool(lately < changes * usual / 2 and bdtr(lately, changes, usual) < ALPHA)
