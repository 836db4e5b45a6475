"""The table of suspects."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

import cochange as cc
from cochange.common.arguments import require_kind, values_in
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted, listing
from cochange.history import HistorySource, as_history
from perfmodel.experts import first_experts
from perfmodel.regressions.causes import BLAMING
from perfmodel.regressions.gate import EVENT_COLUMNS
from perfmodel.regressions.inputs import ResultsSource, as_steps, as_table
from perfmodel.regressions.ordering import with_skipped
from perfmodel.regressions.suspects.clues import Clues, Event, Precedents, events_of
from perfmodel.regressions.suspects.diffs import read_diffs
from perfmodel.regressions.suspects.model import Weights, merit, shipped_model
from perfmodel.regressions.suspects.project import Change, Project
from perfmodel.regressions.suspects.signals import (
    NAME_MATCHES,
    Signal,
    diff_signals,
    history_signals,
)
from perfmodel.regressions.tables import require_columns

if TYPE_CHECKING:
    from tqdm import tqdm

COLUMNS = {
    "event": "int32",
    "commit": "str",
    "author": "str",
    "subject": "str",
    "paths": "str",
    "score": "float64",
    "reason": "str",
    "ask": "str",
}
NO_CODE = "changes no code"
_SHORTLIST = 30  # the commits of a range whose diffs are read
_PATHS_SHOWN = 3
_FACTS_SHOWN = 2
_OF_PATHS = ("file_name", "folder_name", "test_name")  # the most specific first


class _Suspect(NamedTuple):
    commit: int
    signals: dict[str, Signal]
    score: float


@public
def rank_suspects(
    steps: ResultsSource,
    history: HistorySource,
    *,
    top: int = 5,
    events: Iterable[int] | None = None,
) -> pd.DataFrame:
    """Rank the commits in each event's range by how likely they are to have caused it.

    Parameters
    ----------
    steps
        What `find_regressions` returns, or the results that it takes. Only events whose cause is
        ``code`` or ``unclear`` have suspects.
    history
        The measured project, or its whole History. If the repository is at hand, the commits' diffs
        are read too.
    top
        The most commits to name for each event; 0 for all.
    events
        Rank only these events. The others still tell what moved each benchmark before.

    Returns
    -------
    DataFrame
        By ``event``, the likeliest ``commit`` first, with its ``author`` and ``subject``. ``paths``
        names up to three of its files, the most telling first. ``score`` is the probability that it
        is the cause, if one commit of the range is. ``reason`` gives facts that git can confirm.
        ``ask`` is who knows the first of the paths best today, and is missing if it is gone.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> history = cc.mine("example:numpy-bench")
    >>> steps = pm.find_regressions(pm.read_results("example:numpy-bench"), history)
    >>> pm.rank_suspects(steps, history, events=[1], top=1)["event"].tolist()
    [1]
    """
    require_at_least(0, top=top)
    steps, history = as_table(steps), with_skipped(as_history(history))
    steps = as_steps(steps, history)
    require_columns(steps, EVENT_COLUMNS, wanted="the steps that find_regressions returns")
    numbers = values_in(steps["event"] if events is None else events, "events", "event")
    for number in numbers:
        require_kind(Integral, "numbers of events", events=number)
    wanted = set(numbers)
    if unknown := wanted.difference(steps["event"]):
        raise CochangeError(f"The steps have no event {min(unknown)}.")

    # One bar for all stages: each alone is often too short for a bar of its own to appear.
    with progress(what="Ranking suspects", unit="steps") as bar:
        project = Project(history)
        known = events_of(steps, project)
        chosen = [event for event in known if event.number in wanted and len(event.commits)]
        judge = _Judge(project, Precedents(known, project), steps.attrs.get("benchmark_code", {}))
        rows = [
            row
            for event, suspects in zip(chosen, judge.rank(chosen, bar), strict=True)
            for row in judge.rows(event, suspects[: top or None])
        ]
        table = pd.DataFrame(rows, columns=[*list(COLUMNS)[:-1], "file"])
        table["ask"] = _who_to_ask(history, table["file"])
    if others := wanted.difference(steps["event"][steps["cause"].isin(BLAMING)]):
        note(f"No suspects for {counted(len(others), 'event')}: the cause is not the code.")
    return make_table(COLUMNS, table)


class _Judge:
    """Ranks ranges from the history, and then their likeliest commits by their diffs too."""

    def __init__(self, project: Project, precedents: Precedents, code: dict[str, str]) -> None:
        self._project = project
        self._precedents = precedents
        self._code = code
        self._model = shipped_model()
        history = project.history
        self._has_diffs = history.has_contents and not history.provenance.grouped
        self._hashes = project.graph.hashes
        self._authors = history.commits["author"].tolist()
        if not self._has_diffs:
            note("Suspects were judged from the history alone, without their diffs.")

    def rank(self, events: list[Event], bar: tqdm) -> list[list[_Suspect]]:
        """The suspects of each event, the likeliest first. An event is a step, and so is a diff."""
        shortlists = (min(len(event.commits), _SHORTLIST) for event in events)
        bar.total = len(events) + self._has_diffs * sum(shortlists)
        clues = []
        ranked = []
        for event in events:
            found = Clues(event, self._project, self._precedents, self._code)
            signals = {
                commit: history_signals(commit, self._project, found)
                for commit in event.commits.tolist()
            }
            clues.append((found.name, found.source))
            ranked.append(_scored(signals, self._model.from_history))
            bar.update()
        if not self._has_diffs:
            return ranked

        listed = {suspect.commit for suspects in ranked for suspect in suspects[:_SHORTLIST]}
        bar.total = len(events) + len(listed)  # ranges may share commits
        diffs = {}
        for commit, own in read_diffs(self._project, listed):
            diffs[commit] = own
            bar.update()
        if unread := listed - diffs.keys():
            note(
                f"The clone lacks the diffs of {counted(len(unread), 'commit')}, so their events "
                "were judged from the history alone."
            )
        for at, (name, source) in enumerate(clues):
            shortlist, rest = ranked[at][:_SHORTLIST], ranked[at][_SHORTLIST:]
            if any(suspect.commit in unread for suspect in shortlist):
                continue
            signals = {
                suspect.commit: suspect.signals | diff_signals(diffs[suspect.commit], name, source)
                for suspect in shortlist
            }
            share = 1 - sum(suspect.score for suspect in rest)
            both = _scored(signals, self._model.with_diffs, total=share) + rest
            ranked[at] = sorted(both, key=lambda suspect: -suspect.score)
        return ranked

    def rows(self, event: Event, suspects: list[_Suspect]) -> list[tuple[object, ...]]:
        """The table's columns, with the number of the most telling file in place of ``ask``."""
        told: set[str] = set()
        return [self._row(event, suspect, told) for suspect in suspects]

    def _row(self, event: Event, suspect: _Suspect, told: set[str]) -> tuple[object, ...]:
        """A fact that was ``told`` of a likelier suspect gives way to one that sets this apart."""
        commit = suspect.commit
        has_diff = "code_lines" in suspect.signals
        weights = self._model.with_diffs if has_diff else self._model.from_history
        common = self._project.common_words
        signals = {name: signal.told(common) for name, signal in suspect.signals.items()}
        evidence = _evidence(signals, weights)
        changes = _most_telling_first(self._project.changes_of(commit), evidence)
        facts = list(dict.fromkeys(signal.fact for signal in evidence))
        facts[1:] = sorted(facts[1:], key=told.__contains__)[: _FACTS_SHOWN - 1]
        told.update(facts)
        if len(event.commits) == 1:
            facts.insert(0, "the only commit in the range")
        if not self._project.changes_code[commit]:
            facts.append(NO_CODE)
        return (
            event.number,
            self._hashes[commit],
            self._authors[commit],
            self._project.subjects[commit],
            listing([change.path for change in changes], limit=_PATHS_SHOWN),
            round(suspect.score, 4),
            "; ".join(facts) or "changes no source file, but may change the build",
            changes[0].file if changes and self._project.changes_code[commit] else -1,
        )


def _scored(
    signals: dict[int, dict[str, Signal]], weights: Weights, total: float = 1
) -> list[_Suspect]:
    """The commits with probabilities that add up to ``total``, the likeliest first."""
    merits = np.array([merit(own, weights) for own in signals.values()])
    scores = total * np.exp(merits - np.logaddexp.reduce(merits))
    suspects = map(_Suspect, signals, signals.values(), scores.tolist())
    return sorted(suspects, key=lambda suspect: (-suspect.score, suspect.commit))


def _evidence(signals: dict[str, Signal], weights: Weights) -> list[Signal]:
    """The signals that have a fact to show: the weightiest first, but mere size last."""
    shared = weights.get("named", 0)
    weights = weights | {name: weights.get(name, 0) + shared for name in NAME_MATCHES}
    telling = [name for name, signal in signals.items() if signal.fact and weights.get(name, 0) > 0]
    telling.sort(key=lambda name: -weights[name] * signals[name].value)
    repeats = [name for name in _OF_PATHS if name in telling][1:]  # one of these says enough
    evidence = [signals[name] for name in telling if name not in ("lines", *repeats)]
    return [*evidence, signals["lines"]] if signals["lines"].fact else evidence


def _most_telling_first(changes: list[Change], evidence: list[Signal]) -> list[Change]:
    pointed_at = list(dict.fromkeys(signal.path for signal in evidence))

    def place(change: Change) -> tuple[int, bool]:
        is_pointed_at = change.path in pointed_at
        rank = pointed_at.index(change.path) if is_pointed_at else len(pointed_at)
        return rank, not change.is_source

    return sorted(changes, key=place)


def _who_to_ask(history: cc.History, files: pd.Series) -> pd.Series:
    living = history.files[history.files["alive"]]
    paths = files.map(dict(zip(living["file"], living["path"], strict=True)))
    asked = paths.dropna().unique().tolist()
    if not asked:
        return pd.Series(None, files.index, dtype="str")
    return paths.map(
        first_experts(cc.configure(history), asked)
    )  # without bots and skipped commits
