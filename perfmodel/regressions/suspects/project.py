"""A History, indexed for the questions that the signals ask. Commits and files are row numbers."""

from __future__ import annotations

import functools
import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

import cochange as cc
from cochange.git.graph import graph_of
from perfmodel.regressions.edits import SOURCE_ROLES, Edits
from perfmodel.regressions.suspects.words import words_of

_SWEEP = 30  # files; a larger commit says nothing of what belongs together
_COMMON_SHARE = 0.25  # of the source files
_FEWEST_FOR_COMMON = 5


class Change(NamedTuple):
    """One commit's change to one file."""

    file: int
    path: str
    lines: int  # added and deleted; 0 if they are unknown
    is_source: bool


def name_words(path: str) -> frozenset[str]:
    """The words of a file's name, without its suffixes."""
    return words_of(posixpath.basename(path).partition(".")[0])


class Project:
    """What the commits changed and said."""

    def __init__(self, history: cc.History) -> None:
        self.graph = graph_of(history)
        self.history = history
        self.subjects: list[str] = history.commits["subject"].fillna("").tolist()
        self.bodies: list[str] = history.commits["body"].fillna("").tolist()
        self.changes_code = Edits(history).changes_code

        files = cc.files(history, deleted=True)
        self.is_source = np.zeros(len(history.files), bool)
        self.is_source[files["file"][files["role"].isin(SOURCE_ROLES)]] = True

        changes = history.changes
        self._commits = changes["commit"].to_numpy()
        self._files = changes["file"].to_numpy()
        self._paths: list[str] = changes["path"].tolist()
        self._lines = (changes["added"] + changes["deleted"]).fillna(0).to_numpy(np.int64)
        self._starts = np.searchsorted(self._commits, np.arange(len(history.commits) + 1))

        is_focused = history.commits["size"].to_numpy() <= _SWEEP
        self._is_lesson = changes["edited"].to_numpy(bool) & is_focused[self._commits]
        lessons = self._commits[self._is_lesson], self._files[self._is_lesson]
        shape = len(history.commits), len(history.files)
        self._edits = sparse.csr_array((np.ones(len(lessons[0])), lessons), shape=shape)

    def changes_of(self, commit: int) -> list[Change]:
        """The largest first."""
        changes = []
        for row in range(self._starts[commit], self._starts[commit + 1]):
            file = int(self._files[row])
            lines = int(self._lines[row])
            changes.append(Change(file, self._paths[row], lines, bool(self.is_source[file])))
        return sorted(changes, key=lambda change: -change.lines)

    def edit_counts(self, commits: np.ndarray) -> np.ndarray:
        """How many of the commits edited each file, sweeping commits aside."""
        return np.bincount(self._edits[commits].indices, minlength=len(self.is_source))

    def edit_counts_before(self, commit: int) -> np.ndarray:
        """`edit_counts` of all earlier commits."""
        earlier = self._edits.indices[: self._edits.indptr[commit]]
        return np.bincount(earlier, minlength=len(self.is_source))

    @functools.cached_property
    def commits_that_say(self) -> dict[str, np.ndarray]:
        """By word, the commits whose subject holds it."""
        is_lesson = np.diff(self._edits.indptr) > 0
        commits = np.flatnonzero(is_lesson).tolist()
        return _commits_by_word((commit, words_of(self.subjects[commit])) for commit in commits)

    @functools.cached_property
    def commits_to_files_named(self) -> dict[str, np.ndarray]:
        """By word, the commits that edit a file with it in its name, be that a test or code."""
        words = functools.cache(name_words)
        rows = np.flatnonzero(self._is_lesson).tolist()
        return _commits_by_word((self._commits[row], words(self._paths[row])) for row in rows)

    @functools.cached_property
    def common_words(self) -> frozenset[str]:
        """The words of so many source paths, such as the package's name, that they say nothing."""
        paths = self.history.files["path"][self.is_source]
        uses = Counter(word for path in paths for word in words_of(path))
        least = max(_FEWEST_FOR_COMMON, _COMMON_SHARE * len(paths))
        return frozenset(word for word, count in uses.items() if count >= least)

    def rarity(self, word: str) -> float:
        """From 0, for a word of every commit's subject or file names, to 1 for a word of none."""
        uses = len(self.commits_that_say.get(word, ())) + len(
            self.commits_to_files_named.get(word, ())
        )
        most = 2 * len(self.subjects) + 2
        return 1 - math.log1p(uses) / math.log(most)


def _commits_by_word(entries: Iterable[tuple[int, frozenset[str]]]) -> dict[str, np.ndarray]:
    commits: dict[str, list[int]] = defaultdict(list)
    for commit, words in entries:
        for word in words:
            commits[word].append(commit)
    return {word: np.unique(holders) for word, holders in commits.items()}
