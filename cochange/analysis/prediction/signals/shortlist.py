"""Votes that are cheap enough for every living file, and the shortlist that is drawn from them.

``direct``       it changed with the query's files
``second_hand``  it changed with the files that did
``with_kin``     it changed with the query's *kin*: the files that are named and placed alike
``adjacent``     it changed just before or after the query's files
``with_births``  it changed when the kin of the query's new files were added
``kinship``      it is kin itself
"""

from __future__ import annotations

import numpy as np

from cochange.analysis.prediction import names
from cochange.analysis.prediction.signals.evidence import TINY, Evidence, fading
from cochange.analysis.prediction.timeline import KnownBefore, Query

SHORTLIST = 120
_KIN = 16  # files
_PARTNERS = 10  # files that pass their votes on
_COMMITS_OF_A_PARTNER = 20
_LONG_MEMORY = 300  # steps
_NEIGHBOURING_STEPS = [-2, -1, 1, 2]
_COMMITS_WITH_NEIGHBOURS = 60


def wide_votes(
    moment: KnownBefore, query: Query, evidence: Evidence, spelled: np.ndarray
) -> dict[str, np.ndarray]:
    """Each vote for every file. ``spelled`` holds the query's rows of `Names`."""
    weights = evidence.coverage * evidence.smallness * evidence.freshness
    direct = moment.votes(evidence.steps, weights) / (weights.sum() + 1e-3)
    direct[query.files] = 0
    kinship = _kinship(moment, spelled)
    kinship[query.files] = 0
    _, _, long_activity, _ = moment.activity
    return {
        "direct": direct,
        "second_hand": _passed_on(moment, direct, _PARTNERS),
        "with_kin": _passed_on(moment, kinship * np.sqrt(long_activity + 1e-4), _KIN),
        "adjacent": _adjacent(moment, evidence),
        "with_births": _with_births(moment, spelled[len(query.files) :]),
        "kinship": kinship / 4,
    }


def shortlist(moment: KnownBefore, votes: dict[str, np.ndarray], allowed: np.ndarray) -> np.ndarray:
    """The most promising of the ``allowed`` files, best first."""
    indirect = votes["second_hand"] + votes["with_kin"] + votes["with_births"]
    short_activity, medium_activity, long_activity, _ = moment.activity
    activity = short_activity / 4 + medium_activity + long_activity
    promise = (
        3 * votes["direct"]
        + indirect / 2
        + votes["adjacent"] / 8
        + votes["kinship"] ** 2
        + activity / 4
        + TINY  # a file without any vote may still fill the list
    )
    return _best(promise * allowed, SHORTLIST)


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest positive scores, highest first; of equal ones, the earliest."""
    positions = np.flatnonzero(scores > 0)
    if len(positions) > count:
        lowest_kept = np.partition(scores[positions], -count)[-count]
        positions = positions[scores[positions] >= lowest_kept]
    return positions[np.argsort(-scores[positions], kind="stable")[:count]]


def _kinship(moment: KnownBefore, spelled: np.ndarray) -> np.ndarray:
    """How much each living file is named and placed like any of the spelled paths."""
    living = moment.spelling

    def matches(columns: int | slice) -> np.ndarray:
        wanted = np.zeros(moment.timeline.names.size, bool)
        wanted[spelled[:, columns]] = True
        wanted[names.PADDING] = False
        return wanted[living[:, columns]]

    # einsum adds up short rows faster than sum does.
    rarities = moment.name_word_rarity[living[:, names.WORDS]]
    matched_rarity = np.einsum("fw,fw->f", rarities, matches(names.WORDS))
    word_share = matched_rarity / (np.einsum("fw->f", rarities) + 4)
    common_folders = np.einsum("fw->f", matches(names.ANCESTORS), dtype=float)
    closeness = (
        word_share + matches(names.CORE) + 0.6 * matches(names.FOLDER) + 0.03 * common_folders
    )
    kinship = np.zeros(moment.timeline.size)
    kinship[moment.living] = (1 + matches(names.SUFFIX) / 2) * closeness
    return kinship


def _passed_on(moment: KnownBefore, strengths: np.ndarray, count: int) -> np.ndarray:
    """What changed lately with the ``count`` strongest files, their own edits aside."""
    voters = _best(strengths, count)
    voter, steps, later_edits = moment.steps_of(voters, _COMMITS_OF_A_PARTNER)
    recency = 0.9**later_edits * fading(moment, steps, half_at=_LONG_MEMORY)
    weights = recency / np.sqrt(moment.timeline.sizes[steps])

    # Each voter shares its strength out among its commits.
    voter_totals = np.bincount(voter, weights, len(voters))
    weights *= (strengths[voters] / (voter_totals + 0.2))[voter]

    votes = moment.votes(steps, weights)
    votes[voters] -= np.bincount(voter, weights, len(voters))
    return np.maximum(votes, 0) / (strengths[voters].sum() + TINY)


def _adjacent(moment: KnownBefore, evidence: Evidence) -> np.ndarray:
    """One piece of work is often split over commits that follow each other."""
    latest = slice(-_COMMITS_WITH_NEIGHBOURS, None)
    steps = (evidence.steps[latest, None] + _NEIGHBOURING_STEPS).ravel()
    own_weights = evidence.coverage * fading(moment, evidence.steps, half_at=20)
    weights = np.repeat(own_weights[latest], len(_NEIGHBOURING_STEPS))
    in_the_past = (steps >= 0) & (steps < moment.step)
    return moment.votes(steps[in_the_past], weights[in_the_past]) / (weights.sum() / 2 + 0.05)


def _with_births(moment: KnownBefore, new_paths: np.ndarray) -> np.ndarray:
    """A new file has no past, but the commits that added its kin show what it will need."""
    if not len(new_paths):
        return np.zeros(moment.timeline.size)
    births, is_known = moment.birth_steps(moment.living)
    recency = np.sqrt(fading(moment, births - 1, half_at=_LONG_MEMORY))
    strengths = _kinship(moment, new_paths)[moment.living] ** 2 * is_known * recency
    kin = _best(strengths, _KIN)
    steps, strongest = np.unique(births[kin], return_index=True)
    weights = strengths[kin][strongest]
    return moment.votes(steps, weights) / (weights.sum() + 0.1)
