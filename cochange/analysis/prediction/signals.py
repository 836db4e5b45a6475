"""A shortlist of files for a query, and the numbers by which the ranker judges each.

Most signals are a vote: past commits are weighted in some way, and a file gets the share of the weight that edited it.
Ages count commits, not days, so a quiet year or a broken date changes nothing. The ranker is trained on exactly these
numbers: after any change here, run training/train_ranker.py.
"""

from __future__ import annotations

import numpy as np

from cochange.analysis.prediction import names
from cochange.analysis.prediction.shared_words import NO_WORDS, wording_signals
from cochange.analysis.prediction.timeline import HORIZONS, Moment, Query

SHORTLIST = 120
_LATEST = 300  # commits of each query file
_KIN = 16
_NEIGHBOURS = 10

Signals = dict[str, np.ndarray | float]


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest positive scores, highest first; of equal ones, the earliest."""
    held = np.flatnonzero(scores > 0)
    if len(held) > count:
        held = held[scores[held] >= np.partition(scores[held], -count)[-count]]
    return held[np.argsort(-scores[held], kind="stable")[:count]]


def _fading(moment: Moment, steps: np.ndarray, scale: float) -> np.ndarray:
    return 1 / (1 + (moment.step - 1 - steps) / scale)


def _log(values: np.ndarray | float) -> np.ndarray:
    return np.log1p(values) / 4


class _Evidence:
    """The latest commits of the query's files."""

    def __init__(self, moment: Moment, query: Query) -> None:
        which, steps, later = moment.steps_of(query.files, _LATEST)
        self.steps, column = np.unique(steps, return_inverse=True)
        self.later = np.full((max(len(query.files), 1), len(self.steps)), np.inf)
        self.later[which, column] = later
        self.holds = np.isfinite(self.later)
        self.overlap = self.holds.sum(axis=0)
        self.sizes = moment.timeline.sizes[self.steps]
        self.others = self.sizes - self.overlap
        self.small = 1 / np.sqrt(np.maximum(self.others, 1))
        self.alike = (self.overlap / max(len(query.files), 1)) ** 2
        self.fresh = _fading(moment, self.steps, 100)


def _kinship(moment: Moment, spelled: np.ndarray) -> np.ndarray:
    """How much each living file is named and placed like any of the paths."""
    living, size = moment.spelling, moment.timeline.names.size

    def shared(columns: int | slice) -> np.ndarray:
        held = np.zeros(size, bool)
        held[spelled[:, columns]] = True
        held[0] = False
        return held[living[:, columns]]

    weights = moment.rarities[0][living[:, names.WORDS]]
    words = np.einsum("fw,fw->f", weights, shared(names.WORDS)) / (np.einsum("fw->f", weights) + 4)
    near = np.einsum("fw->f", shared(names.ANCESTORS), dtype=float)
    likeness = np.zeros(moment.timeline.size)
    likeness[moment.living] = (1 + shared(names.SUFFIX) / 2) * (
        words + shared(names.CORE) + 0.6 * shared(names.FOLDER) + 0.03 * near
    )
    return likeness


def _through(moment: Moment, strengths: np.ndarray, count: int) -> np.ndarray:
    """What changed lately with the strongest few files, their own edits aside."""
    files = _best(strengths, count)
    which, steps, later = moment.steps_of(files, 20)
    weights = 0.9**later * _fading(moment, steps, 300) / np.sqrt(moment.timeline.sizes[steps])
    weights *= (strengths[files] / (np.bincount(which, weights, len(files)) + 0.2))[which]
    votes = moment.votes(steps, weights)
    votes[files] -= np.bincount(which, weights, len(files))
    return np.maximum(votes, 0) / (strengths[files].sum() + 1e-9)


def _births_like(moment: Moment, spelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps that added the files most like these new paths, and a weight for each."""
    steps, counts = moment.birth_steps(moment.living)
    strengths = (
        _kinship(moment, spelled)[moment.living] ** 2
        * counts
        * np.sqrt(_fading(moment, steps - 1, 300))
    )
    kin = _best(strengths, _KIN)
    steps, first = np.unique(steps[kin], return_index=True)
    return steps, strengths[kin][first]


def _wider_votes(
    moment: Moment, query: Query, evidence: _Evidence, spelled: np.ndarray
) -> dict[str, np.ndarray]:
    """The signals that are known for every file, from which the shortlist is drawn."""
    weights = evidence.alike * evidence.small * evidence.fresh
    direct = moment.votes(evidence.steps, weights) / (weights.sum() + 1e-3)
    kinship = _kinship(moment, spelled)
    direct[query.files] = kinship[query.files] = 0
    around = (evidence.steps[-60:, None] + [-2, -1, 1, 2]).ravel()
    nearby = np.repeat((evidence.alike * _fading(moment, evidence.steps, 20))[-60:], 4)
    inside = (around >= 0) & (around < moment.step)
    votes = {
        "direct": direct,
        "second_hand": _through(moment, direct, _NEIGHBOURS),
        "with_kin": _through(moment, kinship * np.sqrt(moment.activity[2] + 1e-4), _KIN),
        "adjacent": moment.votes(around[inside], nearby[inside]) / (nearby.sum() / 2 + 0.05),
        "with_births": np.zeros(moment.timeline.size),
        "kinship": kinship / 4,
    }
    if len(query.paths) > len(query.files):
        steps, weights = _births_like(moment, spelled[len(query.files) :])
        votes["with_births"] = moment.votes(steps, weights) / (weights.sum() + 0.1)
    return votes


def _co_change(moment: Moment, query: Query, evidence: _Evidence, files: np.ndarray) -> Signals:
    steps, holds, overlap = evidence.steps, evidence.holds, evidence.overlap
    slot = np.full(moment.timeline.size, -1)
    slot[files] = np.arange(len(files))
    which, members = moment.timeline.files_of(steps)
    edits = np.zeros((len(steps), len(files) + 1))
    edits[which, slot[members]] = 1
    edits = edits[:, :-1]
    signals: Signals = {}

    shared = holds @ edits
    signals["shared"] = _log(shared.max(axis=0))
    signals["partners"] = (shared > 0).mean(axis=0)
    signals["reverse"] = np.sqrt(shared.max(axis=0) / (moment.edits[files] + 1))
    by_file = {
        "confidence": (holds, 0.5),
        "last_few": (0.7**evidence.later, 0.3),
        "last_many": (0.95**evidence.later * evidence.small, 0.5),
        "lately": (holds * evidence.fresh * evidence.small, 0.2),
    }
    for name, (weights, doubt) in by_file.items():
        shares = weights @ edits / (weights.sum(axis=1, keepdims=True) + doubt)
        signals |= {
            f"{name}_most": shares.max(axis=0),
            f"{name}_mean": np.sqrt(shares.mean(axis=0)),
        }
    signals["confidence_least"] = np.sqrt(
        (shared / (holds.sum(axis=1, keepdims=True) + 0.5)).min(axis=0)
    )

    jaccard = overlap / (len(query.files) + evidence.others)
    whole, largest = overlap == len(query.files), overlap == overlap.max(initial=0)
    by_commit = {
        "whole": whole,
        "whole_lately": whole * evidence.fresh,
        "largest": largest,
        "similar": jaccard**2,
        "similar_lately": jaccard**2 * evidence.fresh,
        "similar_just_now": jaccard * _fading(moment, steps, 5),
    }
    weights = np.array(list(by_commit.values()), float)
    totals = weights.sum(axis=1)
    for name, votes, total, alone in zip(
        by_commit, weights @ edits, totals, weights @ (evidence.others == 0), strict=True
    ):
        signals[name] = votes / (total * 1.02 + 0.02)
        signals[f"{name}_if_more"] = np.sqrt(votes / (total - alone + 0.02))
        signals[f"{name}_weight"] = _log(10 * total)
        signals[f"{name}_alone"] = alone / (total + 0.02)

    recent = np.exp((steps - moment.step) / HORIZONS[2]) / (
        HORIZONS[2] * -np.expm1(-max(moment.step, 1) / HORIZONS[2])
    )
    signals["reverse_lately"] = np.minimum(recent @ edits / (moment.activity[2, files] + 1e-3), 1)
    latest = (edits * np.arange(1, len(steps) + 1)[:, None]).max(axis=0, initial=0).astype(int)
    at_latest = np.append(-1, steps)[latest]
    signals["shared_age"] = np.where(latest, _log(moment.step - at_latest), 3)
    signals["shared_last"] = (latest > 0) & (at_latest == moment.last_step[files])
    signals["shared_last_similar"] = np.append(0, jaccard)[latest]
    signals["since_shared"] = _log(
        np.append(_LATEST, np.minimum(evidence.later.min(axis=0), _LATEST))[latest]
    )
    signals["most_similar"] = (edits * jaccard[:, None]).max(axis=0, initial=0)
    signals["usual_size"] = _log(evidence.fresh @ evidence.sizes / (evidence.fresh.sum() + 1e-9))

    # The habit of changing some file of that folder or kind carries over to a file that never was the one.
    rows, outside = moment.timeline.names.rows, moment.alive.copy()
    outside[query.files] = False
    kept = outside[members]
    weights = (evidence.alike * evidence.fresh / np.maximum(evidence.others, 1))[which[kept]]
    for name, column in [("folder", names.FOLDER), ("suffix", names.SUFFIX)]:
        habit = np.bincount(
            rows[moment.name[members[kept]], column], weights, moment.timeline.names.size
        )
        signals[f"{name}_habit"] = np.sqrt(
            habit[rows[moment.name[files], column]] / (weights.sum() + 0.02)
        )
    return signals


def _likeness(moment: Moment, spelled: np.ndarray, new: int, files: np.ndarray) -> Signals:
    rows = moment.timeline.names.rows[moment.name[files]]
    same = spelled[:, None, :] == rows[None]
    folder, suffix, core = same[..., names.FOLDER], same[..., names.SUFFIX], same[..., names.CORE]
    words = names.cosine(spelled[:, names.WORDS], rows[:, names.WORDS], moment.rarities[0])
    path_words = names.cosine(
        spelled[:, names.PATH_WORDS], rows[:, names.PATH_WORDS], moment.rarities[1]
    )
    depths = np.count_nonzero(rows[:, names.ANCESTORS], axis=1)
    common = (same[..., names.ANCESTORS] & (rows[:, names.ANCESTORS] > 0)).sum(axis=2)
    distance = depths + np.count_nonzero(spelled[:, names.ANCESTORS], axis=1)[:, None] - 2 * common
    crowds = {
        name: np.bincount(moment.spelling[:, column])[rows[:, column]]
        for name, column in [("folder", names.FOLDER), ("core", names.CORE)]
    }
    return {
        "same_folder": folder.any(axis=0),
        "same_folder_share": folder.mean(axis=0),
        "same_suffix_share": suffix.mean(axis=0),
        "same_stem": same[..., names.STEM].any(axis=0),
        "same_base": same[..., names.BASE].any(axis=0),
        "same_core": core.any(axis=0),
        "same_core_share": core.mean(axis=0),
        "twin": (core & folder).any(axis=0),
        "sibling_share": (folder & suffix).mean(axis=0),
        "words_most": words.max(axis=0),
        "words_mean": words.mean(axis=0),
        "path_words_most": path_words.max(axis=0),
        "path_words_mean": path_words.mean(axis=0),
        "path_words_new": path_words[len(spelled) - new :].max(axis=0, initial=0),
        "distance_least": _log(distance.min(axis=0)),
        "distance_mean": _log(distance.mean(axis=0)),
        "at_top": depths == 0,
        "folder_crowd": _log(crowds["folder"]),
        "core_crowd": _log(crowds["core"]),
        "folders": len(set(spelled[:, names.FOLDER].tolist())) / len(spelled),
        "cores": len(set(spelled[:, names.CORE].tolist())) / len(spelled),
    }


def _standing(moment: Moment, query: Query, files: np.ndarray) -> Signals:
    first = moment.timeline.first_commit
    apart = np.abs(first[query.files][:, None] - first[files])
    idle = moment.step - moment.last_step
    own_idle, own_edits = idle[query.files], moment.edits[query.files]
    return {
        **{
            f"activity_{h}": np.sqrt(row)
            for h, row in zip(HORIZONS, moment.activity[:, files], strict=True)
        },
        "edits": _log(moment.edits[files]),
        "idle": _log(idle[files]),
        "age": _log(moment.commit - first[files]),
        "born_apart": _log(apart.min(axis=0, initial=10_000)),
        "idle_apart": _log(np.abs(own_idle[:, None] - idle[files]).min(axis=0, initial=10_000)),
        "idle_least": _log(own_idle.min(initial=10_000)),
        "idle_mean": _log(own_idle).sum() / max(len(query.files), 1),
        "edits_least": _log(own_edits.min() if len(own_edits) else 0),
        "edits_most": _log(own_edits.max(initial=0)),
        "size": _log(len(query.paths)),
        "is_one": len(query.paths) == 1,
        "new": 1 - len(query.files) / len(query.paths),
        "history": _log(min(moment.step, 10_000)),
        "files": _log(min(len(moment.living), 3000)),
    }


def _wording(moment: Moment, query: Query, files: np.ndarray) -> Signals:
    own = moment.words(query.files)
    others = moment.words(files) if any(words.size for words in own) else [NO_WORDS] * len(files)
    return wording_signals(own, others, [*query.paths[: len(own)], *map(moment.path, files)])


_RELATIVE = (
    "direct",
    "second_hand",
    "with_kin",
    "lately_most",
    "similar_just_now",
    "path_words_most",
    "activity_30",
)


def read_signals(
    moment: Moment, query: Query, allowed: np.ndarray
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """The shortlist among the ``allowed`` files, the signals' names, and their values with a row for each file.

    A signal that is the same for every file has a name that starts with ``query_``. Those with ``text_`` in their
    names are 0 where the contents are not at hand.
    """
    evidence = _Evidence(moment, query)
    spelled = moment.timeline.names.spell(query.paths)
    votes = _wider_votes(moment, query, evidence, spelled)
    activity = moment.activity
    promise = (
        3 * votes["direct"]
        + (votes["second_hand"] + votes["with_kin"] + votes["with_births"]) / 2
        + votes["adjacent"] / 8
        + votes["kinship"] ** 2
        + (activity[0] / 4 + activity[1] + activity[2]) / 4
        + 1e-9
    )
    files = _best(promise * allowed, SHORTLIST)
    if not len(files):
        return files, [], np.empty((0, 0))
    signals: Signals = {name: np.sqrt(values[files]) for name, values in votes.items()}
    signals |= _co_change(moment, query, evidence, files)
    signals |= _likeness(moment, spelled, len(query.paths) - len(query.files), files)
    signals |= _standing(moment, query, files)
    signals |= _wording(moment, query, files)
    for name in _RELATIVE:
        top = np.max(signals[name])
        signals |= {f"{name}_relative": signals[name] / (top + 1e-9), f"{name}_top": top}
    signals["place"] = _log(np.arange(len(files)))
    values = np.empty((len(signals), len(files)))
    for row, column in zip(values, signals.values(), strict=True):
        row[:] = column
    return (
        files,
        [name if np.ndim(value) else f"query_{name}" for name, value in signals.items()],
        values.T,
    )
