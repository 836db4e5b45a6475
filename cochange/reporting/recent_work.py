"""The work on source code of the last year or years: the evidence that a finding is about today."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr

from cochange.analysis.changes import changes_of
from cochange.analysis.incidence import edits
from cochange.analysis.people.owners import edits_source, file_credits
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.classify.kinds import fix_kinds, is_chore
from cochange.classify.messages import says
from cochange.classify.references import SAYS_REVERT
from cochange.common.defaults import A_GOOD_PIECE, ALPHA, FOCUSED_FILES
from cochange.common.grouping import sets_by
from cochange.common.membership import is_among
from cochange.common.pages.findings import Code, Part, listed
from cochange.history import History
from cochange.reporting.own_tests import of_tests_alone

SOME_FIXES = 4  # of one file; fewer are no pattern
_LEAST_OF_A_FIX = 0.2  # of its lines; with fewer, a place only follows what was mended elsewhere
LONG_SILENCE_DAYS = 150  # after which someone may have left
_BUILDING_DAYS = 45
_FEWEST_WEEKS = 3
_WEEKS_IN_A_YEAR = 52
_MOST_OF_THE_PACE = 0.75
_A_GOOD_PART = 0.1  # of a commit's lines
_COMMITS_NAMED = 3
_ONE_LINE = 2  # added and deleted
_LONG_SUBJECT = 40  # characters; a shorter one may recur by chance
_HASH_DIGITS = 10
PLAINLY_A_FIX = r"(?i)\b(?:fix|bug)"
_SAYS_REWRITE = r"(?i)\bre-?(?:implement|writ|design)"
# Real edits, which yet say nothing of how hard a file is to get right.
_SAYS_TIDYING = (
    r"(?i)^(?:style|chore)\b|\b(?:type[- ](?:annotation|hint|comment)s?|typing|mypy|noqa|clippy"
    r"|lint\w*|rubocop|compiler|(?:fix|silenc|suppress)\w* (?:\S+ ){0,3}warnings?|clean[- ]?ups?"
    r"|moderni[sz]e|bump|msrv|rename|revert|typos?"
    r"|phpstan|psalm|clang-tidy|code smells?|coverage|[ejt]slint|pylint|prettier|code ?style"
    r"|(?:migrat|convert|port|mov)\w* (?:\S+ ){0,4}to (?:ts|typescript|esm|es6|classes))\b"
    r"|^\w+\(types?\)|^(?:minor|slight|small) (?:refactor|edit|change|comment)"
    r"|\b(?:cosmetic|javadocs?|remove unused|update (?:the )?licen[cs]e)\b"
    r"|^fix\w* (?:[^\s,]+ ){0,5}tests?(?: \(#\d+\))?$"
    r"|^build\b[(:/]|\bfix\w* (?:the )?(?:build|compilation)\b"
    r"|^standard:|\b(?:cs|coding standards?)(?: fix\w*)?$"
)


@dataclass(frozen=True)
class RecentWork:
    """Chores, duplicates and inherited edits are left out. ``code`` are the source files' paths."""

    history: History
    code: pd.Index
    years: int

    @property
    def period(self) -> str:
        """The years in words."""
        return "the last year" if self.years == 1 else f"the last {self.years} years"

    @cached_property
    def edits(self) -> pd.DataFrame:
        """path, commit, change, lines, added, the commit's all_lines, and four marks.

        An edit may be a bug's fix. It is real unless it tidies, builds a new file or is gone. A
        real one is focused unless its commit is a wide sweep, and is substantial even then if much
        of the sweep falls on it.
        """
        history, changes = self.history, changes_of(self.history)
        is_work = ~is_chore(history) & ~changes.is_duplicate
        rows = edits(history)
        is_code = is_among(history.files["path"], self.code).to_numpy()[rows["file"]]
        is_recent = ages(history) < self.years * RECENT_DAYS
        rows = rows[(is_work & is_recent)[rows["commit"]] & is_code]
        rows = rows[~self._is_backport(rows)]
        commits = rows["commit"].to_numpy()
        lines = (rows["added"] + rows["deleted"]).fillna(1).to_numpy("int64")
        is_real = ~says(history.commits["subject"], _SAYS_TIDYING, is_recent)[commits]
        is_real &= ~(self._is_building(rows) | self._is_gone(rows))
        is_narrow = history.commits["size"].to_numpy()[commits] <= FOCUSED_FILES
        all_lines = np.bincount(commits, lines).astype("int64")[commits]
        least = np.maximum(A_GOOD_PIECE, _A_GOOD_PART * all_lines)
        return rows[["commit"]].assign(
            path=history.files["path"].array.take(rows["file"].to_numpy()),
            change=changes.lead[commits],
            lines=lines,
            added=rows["added"].fillna(0).to_numpy("int64"),
            all_lines=all_lines,
            is_fix=fix_kinds(history)[commits] == "bug",
            is_real=is_real,
            is_focused=is_real & is_narrow,
            is_substantial=is_real & (is_narrow | (lines >= least)),
        )

    def _is_backport(self, rows: pd.DataFrame) -> np.ndarray:
        """Whether each edit has the same long subject as an earlier fix of its file."""
        is_fix = fix_kinds(self.history)[rows["commit"]] == "bug"
        subjects = self.history.commits["subject"].take(rows["commit"][is_fix])
        titles = subjects.str.replace(r"( \(#\d+\))+$", "", regex=True)
        is_repeat = rows[["file"]][is_fix].assign(title=titles.array).duplicated().to_numpy()
        is_fix[is_fix] = is_repeat & (titles.str.len() >= _LONG_SUBJECT).to_numpy(bool)
        return is_fix

    def _is_gone(self, rows: pd.DataFrame) -> np.ndarray:
        """Whether each edit was reverted, or came before its file lost a third or was rewritten."""
        history, commits = self.history, rows["commit"].to_numpy()
        files, repeats = rows["file"].to_numpy(), history.grouping.dropna(subset="duplicate_of")
        is_revert = says(history.commits["subject"].take(repeats["commit"]), SAYS_REVERT)
        is_reverted = is_among(
            history.commits["hash"].take(commits), repeats["duplicate_of"][is_revert]
        )
        lost = (rows["deleted"] - rows["added"]).to_numpy(float, na_value=0, copy=True)
        left = history.files["lines"].to_numpy(float, na_value=np.inf)[files]
        is_rewrite = says(history.commits["subject"].take(commits), _SAYS_REWRITE)
        lost[is_rewrite] = rows["deleted"].to_numpy(float, na_value=0)[is_rewrite]
        is_gutting = lost >= np.maximum(left / 2, A_GOOD_PIECE)
        gutted = np.zeros(len(history.files), int)
        np.maximum.at(gutted, files[is_gutting], commits[is_gutting])
        return is_reverted.to_numpy() | (commits < gutted[files])

    def _is_building(self, rows: pd.DataFrame) -> np.ndarray:
        """Whether each edit falls in its file's first weeks, in a history of over a year."""
        days = ages(self.history)
        if days.max(initial=0) < RECENT_DAYS:
            return np.zeros(len(rows), bool)
        return self.file_ages[rows["file"]] - days[rows["commit"]] < _BUILDING_DAYS

    @cached_property
    def file_ages(self) -> np.ndarray:
        """The days since each file's first change."""
        changes, born = self.history.changes, np.zeros(len(self.history.files))
        np.maximum.at(born, changes["file"].to_numpy(), ages(self.history)[changes["commit"]])
        return born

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

    @cached_property
    def changes_with_person(self) -> pd.Series:
        """How many changes each person wrote or co-wrote."""
        return self.credited.groupby("author")["change"].nunique()

    def silence_of(self, person: str) -> float:
        """The days since someone last wrote or co-wrote any source; 0 if they never did here."""
        history, credits = self.history, file_credits(self.history)
        theirs = credits["commit"][credits["author"] == person].to_numpy()
        days = ages(history)[theirs[edits_source(history)[theirs]]]
        return float(days.min()) if len(days) else 0

    def _commits_by_path(self, is_chosen: pd.Series) -> dict[str, set[int]]:
        rows = self.edits[is_chosen]
        return sets_by(rows["path"], rows["commit"])

    @cached_property
    def focused_by_path(self) -> dict[str, set[int]]:
        """Each file's commits that are no sweeps."""
        return self._commits_by_path(self.edits["is_focused"])

    def focused(self, path: str, *partners: str) -> set[int]:
        """A file's commits that are no sweeps; with partners, those that edit any of them too."""
        own = self.focused_by_path.get(path, set())
        if not partners:
            return own
        return own & set().union(*(self.focused(partner) for partner in partners))

    @cached_property
    def _substantial(self) -> dict[str, set[int]]:
        return self._commits_by_path(self.edits["is_substantial"])

    def substantial(self, path: str) -> set[int]:
        """A file's commits that are `focused`, or that rewrite a good piece of it."""
        return self._substantial.get(path, set())

    @cached_property
    def fixes_by_path(self) -> dict[str, set[int]]:
        """Each file's `focused` commits that mend a bug there, each the first of its change.

        A file that only gains lines may just have got a helper, so it must hold most of the fix.
        """
        rows = self.edits
        is_first = ~rows.duplicated(["path", "change"])
        least = np.where(rows["added"] < rows["lines"], _LEAST_OF_A_FIX, 1 - _LEAST_OF_A_FIX)
        is_there = rows["lines"] >= least * rows["all_lines"]
        fixes = self._commits_by_path(is_first & is_there & rows["is_focused"] & rows["is_fix"])
        each = [(path, commit) for path in fixes for commit in sorted(fixes[path])]
        for path, commit in of_tests_alone(self.history, each):
            fixes[path].remove(commit)
        return fixes

    def centred(self, lines: Mapping[int, int], *, part: float = _LEAST_OF_A_FIX) -> set[int]:
        """Of commits with the lines that they edit in one place, those with that part there."""
        return {commit for commit in lines if lines[commit] >= part * self._all_lines[commit]}

    @cached_property
    def _all_lines(self) -> dict[int, int]:
        return dict(self.edits[["commit", "all_lines"]].to_numpy().tolist())

    @cached_property
    def lines(self) -> dict[tuple[str, int], int]:
        """The lines that were edited, by path and commit."""
        paths, commits, lines = (self.edits[name].tolist() for name in ("path", "commit", "lines"))
        return dict(zip(zip(paths, commits, strict=True), lines, strict=True))

    def fixes(self, path: str) -> set[int]:
        """One file's `fixes_by_path`."""
        return self.fixes_by_path.get(path, set())

    @cached_property
    def _leads(self) -> np.ndarray:
        return changes_of(self.history).lead

    def count(self, commits: Collection[int]) -> int:
        """How many changes some commits are part of."""
        return len(set(self._leads[list(commits)]))

    def count_of_last_year(self, commits: Collection[int]) -> int:
        """`count` of those that lie in the last year."""
        return self.count([commit for commit in commits if self._ages[commit] < RECENT_DAYS])

    def trouble(self, *kinds: Collection[int]) -> int:
        """The sum of the changes of each kind, where the last year weighs as much as all years."""
        return sum(
            self.count(own) + (self.years - 1) * self.count_of_last_year(own) for own in kinds
        )

    def count_lately(self, commits: Collection[int]) -> int:
        """`count` of those that lie in the last third of a year."""
        return int(np.sum(self._ages_of(commits) < RECENT_DAYS / 3))

    def occasions(self, commits: Iterable[int]) -> list[int]:
        """The first that is given of each change, and of each series of one person on one day."""
        table = self.history.commits[["author", "time"]].take(list(commits))
        table = table[~pd.Index(self._leads[table.index]).duplicated()]
        is_repeat = table.assign(time=table["time"].dt.floor("D")).duplicated()
        return table.index[~(is_repeat & self._ages.any())].tolist()

    def such_as(self, commits: Collection[int], *, surest: str = "") -> Sequence[Part]:
        """The hashes of the latest few `occasions`.

        Those whose subject matches ``surest`` come first, and one-line edits last.
        """
        subjects = self.history.commits["subject"]

        def rank(commit: int) -> tuple[bool, bool, float, int]:
            is_sure = re.search(surest, subjects[commit])
            return not is_sure, self._all_lines[commit] <= _ONE_LINE, self._ages[commit], -commit

        examples = self.occasions(sorted(commits, key=rank))[:_COMMITS_NAMED]
        hashes = self.history.commits["hash"].take(examples)
        return listed([Code(name[:_HASH_DIGITS]) for name in hashes], before_last=" and ")

    @cached_property
    def _ages(self) -> np.ndarray:
        """In days. A history of under a year is stretched to one, so that the same rules hold."""
        days = ages(self.history)
        oldest = days.max(initial=0)
        return days * RECENT_DAYS / oldest if 0 < oldest < RECENT_DAYS else days

    def _ages_of(self, commits: Collection[int]) -> np.ndarray:
        """The `_ages` of the changes that some commits are part of."""
        return self._ages[np.unique(self._leads[list(commits)])]

    def goes_on(self, commits: Collection[int], *, at_least: int = 0) -> bool:
        """Whether some commits are ``at_least`` so many changes, spread out, and not over.

        They must reach into the last half of a single year, or into the last of several.
        """
        days = self._ages_of(commits)
        weeks = np.unique(days * _WEEKS_IN_A_YEAR // RECENT_DAYS)
        is_spread = len(weeks) >= min(_FEWEST_WEEKS, at_least or _FEWEST_WEEKS)
        if len(days) < at_least or not (is_spread or not self._ages.any()):
            return False
        has_faded = any(self._has_faded(days, years * RECENT_DAYS) for years in {1, self.years})
        silence = min(self.years / 2, 1) * RECENT_DAYS
        return bool(days.min(initial=np.inf) < silence and not has_faded)

    def is_lasting(self, commits: Collection[int], *, at_least: int) -> bool:
        """Whether it `goes_on`, and the last year alone has changes on more than one day."""
        days = self._ages_of(commits)
        lately = days[days < RECENT_DAYS]
        is_current = len(lately) > 1 and (np.ptp(lately) >= 1 or not self._ages.any())
        return is_current and self.goes_on(commits, at_least=at_least)

    def keeps_pace(self, path: str) -> bool:
        """Whether the year's last third still has most of its share of a file's changes."""
        own = self._ages[self.edits["change"][self.edits["path"] == path].unique()]
        lately, usually = (np.mean(days < RECENT_DAYS / 3) for days in (own, self._ages_of_changes))
        return bool(lately >= _MOST_OF_THE_PACE * usually)

    @cached_property
    def _ages_of_changes(self) -> np.ndarray:
        return self._ages[self.edits["change"].unique()]

    def _has_faded(self, days: np.ndarray, period: int) -> bool:
        """Whether a period's last third has under half its share of these, and not by chance."""
        (lately, changes), (all_lately, all_changes) = (
            (int(np.sum(some < period / 3)), int(np.sum(some < period)))
            for some in (days, self._ages_of_changes)
        )
        usual = all_lately / max(all_changes, 1)
        return bool(lately < changes * usual / 2 and bdtr(lately, changes, usual) < ALPHA)
