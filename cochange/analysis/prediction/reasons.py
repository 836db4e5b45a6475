"""Why a file is suggested, as facts that `git log` or `git grep -i` confirms."""

from __future__ import annotations

import functools
import re

import numpy as np

from cochange.analysis.prediction import names
from cochange.analysis.prediction.shared_words import Concordance
from cochange.analysis.prediction.timeline import Moment, Query
from cochange.common.errors import counted

_LATEST = 10
_RECENT = 50
_RARE = 4  # a word in more of the query's files and the shortlist than this is no reason
_SEVERAL = 5
_IDENTIFIER = re.compile(
    rb"[a-z_]{8,40}"
)  # long enough to be no accident; with digits, it might be a key


def _surely(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """A share, discounted where it rests on few trials."""
    return hits / (trials + 2)


class Reasons:
    """The reasons for one query's suggestions, which come from the ``shortlist``."""

    def __init__(self, moment: Moment, query: Query, shortlist: np.ndarray) -> None:
        self._moment, self._query, self._shortlist = moment, query, shortlist
        self._own_words = moment.words(query.files)
        self._which, self._steps, self._later = moment.steps_of(query.files)
        self._spelled = moment.timeline.names.spell(query.paths)

    def of(self, file: int) -> str:
        """One or two facts that speak for a living file."""
        own = self._moment.steps_of(np.array([file]))[1]
        spelled = self._moment.timeline.names.rows[self._moment.name[file]]
        facts = [
            fact
            for fact in (self._together(own), self._with_additions(own), self._named_like(spelled))
            if fact
        ]
        if len(facts) < 2:
            facts += filter(None, [self._worded_like(file)])
        if len(facts) < 2 and not self._together(own):
            facts += filter(
                None, [self._with_namesakes(file, own), self._beside(spelled), self._lately(own)]
            )
        return (
            "; ".join(facts[:2])
            or f"changed in {counted(len(own), 'commit')}, none with these files"
        )

    def _together(self, own: np.ndarray) -> str:
        met, count = np.isin(self._steps, own), len(self._query.files)
        if not met.any():
            return ""
        totals, shared, lately = (
            np.bincount(self._which[kept], minlength=count)
            for kept in (slice(None), met, met & (self._later < _LATEST))
        )
        ever, now = _surely(shared, totals), _surely(lately, np.minimum(totals, _LATEST))
        at = int(np.argmax(np.maximum(ever, now)))
        fact = f"in {shared[at]:,} of the {counted(totals[at], 'commit')} that changed {self._query.paths[at]}"
        return fact + f", and in {lately[at]} of the last {_LATEST}" * bool(
            now[at] > 1.25 * ever[at]
        )

    def _with_additions(self, own: np.ndarray) -> str:
        moment, known = self._moment, len(self._query.files)
        strongest, fact = 0.0, ""
        for path, spelled in zip(self._query.paths[known:], self._spelled[known:], strict=True):
            words = spelled[names.WORDS]
            for kind, alike in [
                (f"in {_folder(path)}", moment.spelling[:, names.FOLDER] == spelled[names.FOLDER]),
                (
                    f"named partly like {path}",
                    np.isin(moment.spelling[:, names.WORDS], words[words > 0]).any(axis=1),
                ),
            ]:
                steps, counts = moment.birth_steps(moment.living[alike])
                steps = np.unique(steps[counts])
                hits = np.isin(steps, own).sum()
                if (
                    hits > 1
                    and (strength := float(_surely(hits, np.array(len(steps))))) > strongest
                ):  # once is no habit
                    strongest = strength
                    fact = f"in {hits:,} of the {len(steps):,} commits that added one of the files {kind}"
        return fact

    def _named_like(self, spelled: np.ndarray) -> str:
        likeness = names.cosine(
            self._spelled[:, names.WORDS], spelled[None, names.WORDS], self._moment.rarities[0]
        )[:, 0]
        likeness += self._spelled[:, names.CORE] == spelled[names.CORE]
        return (
            f"named like {self._query.paths[int(likeness.argmax())]}"
            if likeness.max() >= 0.5
            else ""
        )

    @functools.cached_property
    def _concordance(self) -> Concordance:
        return Concordance([*self._own_words, *self._moment.words(self._shortlist)])

    def _worded_like(self, file: int) -> str:
        """The rarest words that the file shares with one of the query's, if there are several."""
        if not any(words.size for words in self._own_words):
            return ""
        (words,) = self._moment.words(np.array([file]))
        holders, spelled = self._concordance.holders_of(words.codes), words.spelled.split()
        rare = [
            at
            for at in np.flatnonzero((holders > 1) & (holders <= _RARE))
            if _IDENTIFIER.fullmatch(spelled[at])
        ]
        rare.sort(
            key=lambda at: (b"_" not in spelled[at], holders[at], -len(spelled[at]), spelled[at])
        )
        held = self._concordance.holds(np.arange(len(self._own_words)), words.codes[rare])
        closest = int(held.sum(axis=1).argmax())
        shared = [spelled[rare[at]].decode() for at in np.flatnonzero(held[closest])]
        if len(shared) < _SEVERAL:
            return ""
        return f"shares rare words with {self._query.paths[closest]}, such as {shared[0]} and {shared[1]}"

    def _with_namesakes(self, file: int, own: np.ndarray) -> str:
        """The query has no commit with the file, but a file of a similar name may have."""
        moment, words = self._moment, self._spelled[:, names.WORDS]
        alike = np.isin(moment.spelling[:, names.WORDS], words[words > 0]).any(axis=1) & (
            moment.living != file
        )
        which, steps, _ = moment.steps_of(moment.living[alike])
        totals, shared = (
            np.bincount(kept, minlength=alike.sum()) for kept in (which, which[np.isin(steps, own)])
        )
        strengths = _surely(shared, totals) * (shared > 1)
        if not strengths.any():
            return ""
        at = int(strengths.argmax())
        namesake = moment.path(moment.living[alike][at])
        return f"in {shared[at]:,} of the {totals[at]:,} commits that changed {namesake}, named partly like a changed file"

    def _beside(self, spelled: np.ndarray) -> str:
        same = self._spelled[:, names.FOLDER] == spelled[names.FOLDER]
        return (
            f"in the same folder as {self._query.paths[int(same.argmax())]}" if same.any() else ""
        )

    def _lately(self, own: np.ndarray) -> str:
        span = min(_RECENT, self._moment.step)
        hits = int((own >= self._moment.step - span).sum())
        return f"in {hits} of the last {counted(span, 'commit')}" if hits else ""


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1] or "the top folder"
