"""What an event's benchmarks, and the events before it, say about where to look."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfmodel.regressions.causes import BLAMING
from perfmodel.regressions.gate import with_earlier_steps
from perfmodel.regressions.names import class_of, function_of
from perfmodel.regressions.suspects.project import Project
from perfmodel.regressions.suspects.words import words_of
from perfmodel.regressions.tables import bounded

_MOST_BENCHMARKS = 200  # of an event; those that moved most
_WORDS_FOLLOWED = 8
_FEWEST_SHARED = 2  # once is no habit
_LONGEST_TELLING_RANGE = 30  # commits


@dataclass(frozen=True)
class Event:
    """An event that a commit may have caused."""

    number: int
    commits: np.ndarray
    moves: dict[str, float]  # each benchmark's log ratio

    @property
    def functions(self) -> dict[str, float]:
        """Each benchmark function's share of the movement."""
        largest: dict[str, float] = defaultdict(float)
        for benchmark, move in self.moves.items():
            function = function_of(benchmark)
            largest[function] = max(largest[function], abs(move))
        total = sum(largest.values()) or 1
        return {function: move / total for function, move in largest.items()}


def events_of(steps: pd.DataFrame, project: Project) -> list[Event]:
    """The events of a table of steps that a commit may have caused, by number."""
    table = with_earlier_steps(steps)
    table = table[table["cause"].isin(BLAMING)]
    table = table.assign(move=np.log(bounded(table["ratio"])))
    table = table.sort_values("move", key=np.abs, ascending=False, kind="stable")
    events = []
    for number, rows in table.drop_duplicates(["event", "benchmark"]).groupby("event"):
        commits = project.graph.between(rows["before_commit"].iat[0], rows["after_commit"].iat[0])
        largest = rows.head(_MOST_BENCHMARKS)
        moves = dict(zip(largest["benchmark"], largest["move"], strict=True))
        events.append(Event(int(str(number)), commits, moves))
    return events


class Habit(NamedTuple):
    """How closely each file has gone with the commits that bear one of the clues' words."""

    strength: np.ndarray  # 0 to 1
    word: np.ndarray  # the word with which it went most closely
    shared: np.ndarray  # the file's commits that bear that word


class Precedent(NamedTuple):
    """How far each file is implicated in earlier events."""

    strength: np.ndarray
    event: np.ndarray  # the one that implicates it most


class Precedents:
    """The files that changed in the ranges of events. A short range says more than a long one."""

    def __init__(self, events: list[Event], project: Project) -> None:
        self._file_count = len(project.is_source)
        self._entries = []
        for event in events:
            commits = event.commits[project.changes_code[event.commits]]
            if 0 < len(commits) <= _LONGEST_TELLING_RANGE:
                files = np.flatnonzero(project.edit_counts(commits) * project.is_source)
                functions = set(event.functions)
                classes = set(map(class_of, functions))
                self._entries.append((event, functions, classes, files))

    def before(self, event: Event) -> tuple[Precedent, Precedent]:
        """From the events that ended before this one began: of like benchmarks, and of any."""
        shares = event.functions
        classes = {function: class_of(function) for function in shares}
        alike, of_any = [], []
        for earlier, its_functions, its_classes, files in self._entries:
            if earlier.commits[-1] >= event.commits[0] or not len(files):
                continue
            same_function = sum(shares[one] for one in shares if one in its_functions)
            same_class = sum(shares[one] for one in shares if classes[one] in its_classes)
            # A large event moves any benchmark, so an overlap with it says less.
            focus = min(1, len(shares) / len(its_functions)) ** 0.5
            likeness = focus * (same_function + same_class) / 2
            alike.append((earlier.number, files, likeness / len(files)))
            of_any.append((earlier.number, files, 1 / len(files)))
        return self._summed(alike), self._summed(of_any)

    def _summed(self, blames: list[tuple[int, np.ndarray, float]]) -> Precedent:
        total = np.zeros(self._file_count)
        chief_event = np.zeros(self._file_count, int)
        for number, files, blame in sorted(blames, key=lambda entry: entry[2]):
            total[files] += blame
            chief_event[files] = number
        return Precedent(total, chief_event)


class Clues:
    """The words and files that point at one event's cause.

    ``name`` and ``source`` weigh the words of the benchmarks' names and of their code. A word
    weighs more the more of the movement it goes with, and the rarer it is in the project.
    """

    def __init__(
        self, event: Event, project: Project, precedents: Precedents, code: Mapping[str, str]
    ) -> None:
        self.event = event
        self._project = project
        shares = event.functions
        names: dict[str, set[str]] = defaultdict(set)
        for benchmark in event.moves:
            names[function_of(benchmark)] |= words_of(benchmark)
        sources = {one: set(words_of(code.get(one, ""))) - names[one] for one in shares}
        self.name = self._weighted(names, shares)
        self.source = self._weighted(sources, shares)

        self.first_commit = int(event.commits[0])
        self.earlier_edits = project.edit_counts_before(self.first_commit)
        self.by_subject = self._habit(project.commits_that_say)
        self.by_file_name = self._habit(project.commits_to_files_named)
        self.moved_these, self.moved_any = precedents.before(event)

    def _weighted(self, words: dict[str, set[str]], shares: dict[str, float]) -> dict[str, float]:
        totals: Counter[str] = Counter()
        for function, share in shares.items():
            totals.update(dict.fromkeys(words[function], share))
        return {
            word: math.sqrt(share) * self._project.rarity(word)
            for word, share in sorted(totals.items())
        }

    def _habit(self, commits_by_word: dict[str, np.ndarray]) -> Habit:
        """The cosine between a file's earlier commits and a word's, weighted over the words."""
        earlier = {}
        for word in self.name:
            commits = commits_by_word.get(word, np.empty(0, int))
            commits = commits[: np.searchsorted(commits, self.first_commit)]
            if len(commits) >= _FEWEST_SHARED:
                earlier[word] = commits
        words = sorted(earlier, key=lambda word: -self.name[word])[:_WORDS_FOLLOWED]
        file_count = len(self.earlier_edits)
        if not words:
            return Habit(np.zeros(file_count), np.full(file_count, ""), np.zeros(file_count, int))

        shared = np.array([self._project.edit_counts(earlier[word]) for word in words])
        word_counts = np.array([[len(earlier[word])] for word in words])
        cosines = shared / np.sqrt((word_counts + 1) * (self.earlier_edits + 1))
        weights = np.array([[self.name[word]] for word in words])
        weighted = np.where(shared >= _FEWEST_SHARED, weights * cosines, 0)
        best = weighted.argmax(axis=0)
        return Habit(
            strength=np.sqrt(weighted.sum(axis=0) / weights.sum()),
            word=np.array(words)[best],
            shared=shared[best, np.arange(file_count)],
        )
