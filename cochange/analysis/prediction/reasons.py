"""Why a file is suggested, as facts that `git log` or `git grep -i` confirms."""

from __future__ import annotations

import functools
import re

import numpy as np

from cochange.analysis.prediction import names
from cochange.analysis.prediction.shared_words import Concordance
from cochange.analysis.prediction.timeline import KnownBefore, Query
from cochange.common.wording import counted

_LATEST = 10
_RECENT = 50
_RARE = 4  # a word in more of the query's files and the shortlist than this is no reason
_SEVERAL = 5
_ALIKE = 0.5  # the least likeness of two names that is worth saying
_CLEARLY_MORE = 1.25
_MOST_FACTS = 2
# Long enough to be no accident. With digits, it might be a key.
_IDENTIFIER = re.compile(rb"[a-z_]{8,40}")


def _cautious_share(hits: np.ndarray, trials: np.ndarray | int) -> np.ndarray:
    """A share, discounted where it rests on few trials."""
    return hits / (trials + 2)


class Reasons:
    """The reasons for one query's suggestions, which come from the ``shortlist``.

    Each private method gives one kind of fact, or "" if it does not hold.
    """

    def __init__(self, moment: KnownBefore, query: Query, shortlist: np.ndarray) -> None:
        self._moment = moment
        self._query = query
        self._shortlist = shortlist
        self._query_words = moment.words(query.files)
        self._query_file, self._query_steps, self._later_edits = moment.steps_of(query.files)
        self._spelled = moment.timeline.names.spell(query.paths)

    def of(self, file: int) -> str:
        """One or two facts that speak for a living file, the strongest kinds first."""
        _, file_steps, _ = self._moment.steps_of(np.array([file]))
        spelled = self._moment.timeline.names.rows[self._moment.name[file]]
        together = self._together(file_steps)
        facts = _found(together, self._with_additions(file_steps), self._named_like(spelled))
        if len(facts) < _MOST_FACTS:
            facts += _found(self._worded_like(file))
        if len(facts) < _MOST_FACTS and not together:
            facts += _found(
                self._with_namesakes(file, file_steps),
                self._beside(spelled),
                self._lately(file_steps),
            )
        if not facts:
            return f"changed in {counted(len(file_steps), 'commit')}, none with these files"
        return "; ".join(facts[:_MOST_FACTS])

    def _together(self, file_steps: np.ndarray) -> str:
        met = np.isin(self._query_steps, file_steps)
        if not met.any():
            return ""
        met_lately = met & (self._later_edits < _LATEST)
        count = len(self._query.files)
        totals = np.bincount(self._query_file, minlength=count)
        shared = np.bincount(self._query_file[met], minlength=count)
        lately = np.bincount(self._query_file[met_lately], minlength=count)
        share_ever = _cautious_share(shared, totals)
        share_now = _cautious_share(lately, np.minimum(totals, _LATEST))

        best = int(np.argmax(np.maximum(share_ever, share_now)))
        commits = counted(totals[best], "commit")
        fact = f"in {shared[best]:,} of the {commits} that changed {self._query.paths[best]}"
        if share_now[best] > _CLEARLY_MORE * share_ever[best]:
            fact += f", and in {lately[best]} of the last {_LATEST}"
        return fact

    def _with_additions(self, file_steps: np.ndarray) -> str:
        moment = self._moment
        known = len(self._query.files)
        strongest = 0.0
        fact = ""
        for path, spelled in zip(self._query.paths[known:], self._spelled[known:], strict=True):
            kinds = {
                f"in {_folder(path)}": moment.spelling[:, names.FOLDER] == spelled[names.FOLDER],
                f"named partly like {path}": self._has_any_word(spelled[names.WORDS]),
            }
            for kind, is_alike in kinds.items():
                births, is_known = moment.birth_steps(moment.living[is_alike])
                births = np.unique(births[is_known])
                hits = np.isin(births, file_steps).sum()
                strength = float(_cautious_share(hits, len(births)))
                if hits > 1 and strength > strongest:  # once is no habit
                    strongest = strength
                    fact = (
                        f"in {hits:,} of the {len(births):,} commits "
                        f"that added one of the files {kind}"
                    )
        return fact

    def _has_any_word(self, words: np.ndarray) -> np.ndarray:
        """Whether each living file's name holds one of the words."""
        living_words = self._moment.spelling[:, names.WORDS]
        return np.isin(living_words, words[words != names.PADDING]).sum(axis=1) > 0

    def _named_like(self, spelled: np.ndarray) -> str:
        rarity = self._moment.name_word_rarity
        cosines = names.cosine(self._spelled[:, names.WORDS], spelled[None, names.WORDS], rarity)
        likeness = cosines[:, 0] + (self._spelled[:, names.CORE] == spelled[names.CORE])
        if likeness.max() < _ALIKE:
            return ""
        return f"named like {self._query.paths[int(likeness.argmax())]}"

    @functools.cached_property
    def _concordance(self) -> Concordance:
        return Concordance([*self._query_words, *self._moment.words(self._shortlist)])

    def _worded_like(self, file: int) -> str:
        """The rarest words that the file shares with one of the query's, if there are several."""
        if not any(words.size for words in self._query_words):
            return ""
        (words,) = self._moment.words(np.array([file]))
        holders = self._concordance.holders_of(words.codes)
        spelled = self._moment.timeline.wording.vocabulary.spell(words.codes)

        def most_telling_first(at: int) -> tuple[bool, int, int, bytes]:
            return b"_" not in spelled[at], holders[at], -len(spelled[at]), spelled[at]

        is_rare = (holders > 1) & (holders <= _RARE)
        rare = [at for at in np.flatnonzero(is_rare).tolist() if _IDENTIFIER.fullmatch(spelled[at])]
        rare.sort(key=most_telling_first)
        held = self._concordance.holds(words.codes[rare])[: len(self._query_words)]
        closest = int(held.sum(axis=1).argmax())
        shared = [spelled[rare[at]].decode() for at in np.flatnonzero(held[closest])]
        if len(shared) < _SEVERAL:
            return ""
        path = self._query.paths[closest]
        return f"shares rare words with {path}, such as {shared[0]} and {shared[1]}"

    def _with_namesakes(self, file: int, file_steps: np.ndarray) -> str:
        """The query has no commit with the file, but a file of a similar name may have."""
        moment = self._moment
        is_alike = self._has_any_word(self._spelled[:, names.WORDS])
        namesakes = moment.living[is_alike & (moment.living != file)]
        namesake, steps, _ = moment.steps_of(namesakes)
        totals = np.bincount(namesake, minlength=len(namesakes))
        shared = np.bincount(namesake[np.isin(steps, file_steps)], minlength=len(namesakes))
        strengths = np.where(shared > 1, _cautious_share(shared, totals), 0)
        if not strengths.any():
            return ""
        best = int(strengths.argmax())
        return (
            f"in {shared[best]:,} of the {totals[best]:,} commits that changed "
            f"{moment.path(namesakes[best])}, named partly like a changed file"
        )

    def _beside(self, spelled: np.ndarray) -> str:
        same = self._spelled[:, names.FOLDER] == spelled[names.FOLDER]
        if not same.any():
            return ""
        return f"in the same folder as {self._query.paths[int(same.argmax())]}"

    def _lately(self, file_steps: np.ndarray) -> str:
        span = min(_RECENT, self._moment.step)
        hits = int((file_steps >= self._moment.step - span).sum())
        return f"in {hits} of the last {counted(span, 'commit')}" if hits else ""


def _found(*facts: str) -> list[str]:
    return [fact for fact in facts if fact]


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1] or "the top folder"
